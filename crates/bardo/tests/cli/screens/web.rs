//! The dashboard in Chromium, and its routes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use bardo_http::{ApiClient, Method};
use serde_json::{Value, json};

use super::{TITLE, running};
use crate::process::Running;
use crate::{Desk, provided, script};

pub(super) fn serve(desk: &Desk) -> (Running, String) {
    let mut server =
        desk.command(env!("CARGO_BIN_EXE_bardo"), "web g --json").stdout(Stdio::piped()).spawn().unwrap();
    let about =
        serde_json::Deserializer::from_reader(server.stdout.take().unwrap()).into_iter::<Value>().next();
    (Running(server), about.unwrap().unwrap()["url"].as_str().unwrap().into())
}

/// Each event's name, id and data.
fn events(site: &ApiClient, query: &str) -> impl Iterator<Item = (String, u64, Value)> + use<> {
    let lines = BufReader::new(site.open(site.get(&format!("/v1/events?{query}"))).unwrap()).lines();
    let mut values = lines.filter_map(|line| Some(line.unwrap().split_once(": ")?.1.to_owned()));
    std::iter::from_fn(move || {
        Some((values.next()?, values.next()?.parse().unwrap(), values.next()?.parse().unwrap()))
    })
}

#[test]
fn the_dashboard_shows_steers_and_outlasts_a_lost_connection() {
    let Some(_) = provided("BARDO_TEST_CHROMIUM") else { return };
    let (desk, _host) = running();
    let (server, url) = serve(&desk);
    let output =
        script("node", "dashboard.js").args([&url, &server.0.id().to_string(), TITLE]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(desk.json("status g")["summary"]["lives"][0]["cause"], "dissolved");
}

#[test]
fn only_its_own_pages_with_the_token_are_served_and_money_needs_a_confirmation() {
    let (desk, _host) = running();
    let (_server, url) = serve(&desk);
    let (origin, token) = url.split_once("/#").unwrap();
    let site = ApiClient::new(origin).unwrap();
    let post = |body: Value| site.json(Method::POST, "/v1/actions", &body);
    let kill = || post(json!({ "verb": "kill", "confirmed": true }));
    let refused = [
        (site.get("/v1/events"), 401),
        (kill().bearer_auth(&token[1..]), 401),
        (kill().bearer_auth(token).header("origin", "http://elsewhere.example"), 403),
        (kill().bearer_auth(token).header("host", "elsewhere.example"), 403),
        (post(json!({ "verb": "kill" })).bearer_auth(token), 428),
        (post(json!({ "verb": "edit" })).bearer_auth(token), 400),
        (post(json!({ "verb": "steer", "words": "a".repeat(20_000) })).bearer_auth(token), 413),
        (site.get("/v1/events?topics=secrets").bearer_auth(token), 400),
    ];
    for (at, (request, status)) in refused.into_iter().enumerate() {
        assert_eq!(site.send(request).unwrap().status, status, "request {at}");
    }
    assert!(desk.json("status g")["golem"].is_object());
}

#[test]
fn a_stream_starts_from_a_snapshot_and_resumes_on_another_server_with_each_trade_once() {
    let (desk, mut host) = running();
    let connect = |after: &str| {
        let (server, url) = serve(&desk);
        let (origin, token) = url.split_once("/#").unwrap();
        (events(&ApiClient::new(origin).unwrap(), &format!("token={token}{after}")), server)
    };
    let (mut stream, server) = connect("");
    let (name, _, scene) = stream.next().unwrap();
    assert!(name == "scene" && scene["version"] == 1 && scene["title"].as_str().unwrap().contains(TITLE));
    let is_trade = |(name, _, beat): &(String, u64, Value)| name == "beat" && beat["kind"] == "trade";
    let mut trades = Vec::from_iter(stream.filter(is_trade).take(2));
    drop(server);
    desk.await_tick_after(desk.ticks() + 10);
    host.signal("TERM");
    desk.ok("kill g");
    let (stream, _server) = connect(&format!("&after={}", trades[1].1));
    trades.extend(stream.take_while(|(.., beat)| beat["kind"] != "death").filter(is_trade));
    let rows = desk.rows("g/trades.csv").split_off(scene["counts"]["fills"].as_u64().unwrap() as usize);
    let streamed = Vec::from_iter(trades.iter().map(|(.., beat)| beat["time"].as_str().unwrap()));
    assert_eq!(streamed, Vec::from_iter(rows.iter().map(|row| &row["time"])));
    assert_eq!(connect("&after=1").0.next().unwrap().0, "gap");
}
