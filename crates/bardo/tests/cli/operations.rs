//! What an operator's tools are told, and backups of a Golem and of a relay.

use std::collections::BTreeSet;

use bardo_http::ApiClient;
use serde_json::Value;

use crate::process::eventually;
use crate::stack::{CONFIG, Stack};
use crate::{Desk, free_port, text};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

fn names(text: &str) -> BTreeSet<&str> {
    text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '_')
        .filter(|word| word.starts_with("bardo_"))
        .collect()
}

#[test]
fn every_metric_that_an_alert_names_is_served_and_requests_are_traced_and_logged() {
    let (mut desk, collector) = (Desk::new(), tiny_http::Server::http("127.0.0.1:0").unwrap());
    let stack = Stack::with(&desk, " --set pool.size=0");
    desk.1.extend([("BARDO_LOG", "json"), ("OTEL_BSP_SCHEDULE_DELAY", "100")]);
    let models = " --set inference.base_url=http://127.0.0.1:9/v1 --set inference.model=m --set inference.input_price=1 --set inference.output_price=1";
    let services = [("compute", " --set pool.size=0 --set dev.tethered=true --set chain.confirmations=1"), ("styx", ""), ("gateway", models)].map(|(service, more)| {
        let (port, rpc, traces) = (free_port(), text(&stack.about["rpc_url"]), collector.server_addr());
        let (process, about) = desk.serve(&format!(
            "{service} serve --rpc {rpc} --listen 127.0.0.1:0 --set metrics.listen=127.0.0.1:{port} --set log.requests=true --set traces.url=http://{traces}{more}"
        ));
        let [site, metrics] = [text(&about["url"]), format!("http://127.0.0.1:{port}")].map(|url| ApiClient::new(&url).unwrap());
        assert_eq!(["/ready", "/health", "/metrics"].map(|path| site.send(site.get(path)).unwrap().status), [200, 200, 404]);
        (process, about, site, metrics)
    });
    let (_, about, compute, _) = &services[0];
    stack.ask("anvil_setBalance", serde_json::json!([about["treasury"], "0xde0b6b3a7640000"]));
    let bought = desk.json(&format!(
        "deploy --strategy dev/STRATEGY.md --tick 1s --hours 1 --yes --owner-key dev/owner.key --compute {}",
        compute.origin()
    ));
    let status = compute.get(&format!("/v1/machines/{}/status", text(&bought["name"])));
    compute.send(status.header("traceparent", format!("00-{TRACE}-00f067aa0ba902b7-01"))).unwrap();

    // OTLP is protobuf, in which ids and names stand as they are.
    let (mut spans, session) = (Vec::new(), alloy_primitives::hex::decode(text(&bought["session"])).unwrap());
    let wanted = [
        &alloy_primitives::hex::decode(TRACE).unwrap()[..],
        &session[..16],
        b"GET /v1/machines/{name}/status",
        b"provision start_heartbeat",
        b"bardo-compute",
    ]
    .map(<[u8]>::to_vec);
    eventually("the spans", || {
        let mut request = collector.try_recv().unwrap()?;
        assert_eq!(request.url(), "/v1/traces");
        request.as_reader().read_to_end(&mut spans).unwrap();
        request.respond(tiny_http::Response::empty(200)).unwrap();
        wanted.iter().all(|bytes| spans.windows(bytes.len()).any(|window| window == bytes)).then_some(())
    });
    let log = Vec::from_iter(
        desk.read("service.log").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    assert!(log.iter().any(|line| line["trace_id"] == TRACE
        && line["route"] == "/v1/machines/{name}/status"
        && line["status"] == 200));

    let run = desk.run(&format!("run {CONFIG} --dir g --ticks 2 --set metrics.file=mine.prom"));
    assert!(
        run.stderr.lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["level"].is_string())
            && run.stderr.contains("is born")
    );
    let served = String::from_iter(
        services.iter().map(|(.., metrics)| metrics.open(metrics.get("/metrics")).unwrap().text().unwrap()),
    ) + &desk.read("mine.prom");
    let lines = [
        "bardo_compute_golems{status=\"ready\"} 1",
        "bardo_compute_ledger_usdc{account=\"revenue\"} 0.05",
        "bardo_golem_alive{golem=\"mine\"} 1",
    ];
    assert!(
        lines.iter().all(|line| served.contains(line)) && !served.contains(&text(&bought["name"])),
        "{served}"
    );
    let (served, alerted) = (names(&served), names(include_str!("../../../../deploy/alerts.yml")));
    assert!(alerted.len() > 15 && alerted.is_subset(&served), "{:?}", alerted.difference(&served));
}

#[test]
fn a_service_whose_database_has_gone_is_healthy_and_not_ready() {
    let (Some(database), desk) = (crate::new_postgres(), Desk::new()) else { return };
    let stack = Stack::with(&desk, " --set pool.size=0");
    let (_service, about) = desk.serve(&format!(
        "compute serve --rpc {} --listen 127.0.0.1:0 --set pool.size=0 --set database={database}",
        text(&stack.about["rpc_url"])
    ));
    let (site, (server, name)) =
        (ApiClient::new(&text(&about["url"])).unwrap(), database.rsplit_once('/').unwrap());
    let status = |path| site.send(site.get(path)).unwrap().status;
    assert_eq!(status("/ready"), 200);
    let db = bardo_sql::Db::open(&format!("{server}/postgres").into(), &[]).unwrap();
    db.read(|sql| sql.execute(format!("DROP DATABASE {name} WITH (FORCE)").leak(), &[])).unwrap();
    eventually("it to be unready", || (status("/ready") == 503).then_some(()));
    assert_eq!(status("/health"), 200);
}

#[test]
fn a_restored_relay_is_sent_again_what_it_lost_and_a_restored_live_golem_buys_nothing_until_it_is_told() {
    let (desk, port) = (Desk::new(), free_port());
    let stack = Stack::with(&desk, " --set pool.size=0");
    let serve = |dir: &str| {
        desk.serve(&format!(
            "styx serve --dir {dir} --rpc {} --listen 127.0.0.1:{port}",
            text(&stack.about["rpc_url"])
        ))
        .0
    };
    let entries = |dir: &str| {
        let db =
            bardo_sql::Db::open(&desk.path(&format!("{dir}/styx.db")).display().to_string().into(), &[""])
                .unwrap();
        let rows = db
            .read(|sql| sql.rows("SELECT frame FROM entries WHERE topic IS NULL ORDER BY id", &[]))
            .unwrap();
        Vec::from_iter(
            rows.iter().map(|row| serde_json::from_str::<Value>(row.text(0)).unwrap()["sealed"].to_string()),
        )
    };
    desk.strategy("rule = [{ name = 'buy', do = 'buy 20', every = '2s' }]");
    let run =
        |dir: &str| desk.start(&format!("run {CONFIG} --dir {dir} --set styx.url=http://127.0.0.1:{port}"));
    let (mut relay, mut golem) = (serve("first"), run("g"));
    eventually("an entry", || entries("first").pop());
    desk.ok("styx backup --dir first --out styx.gz");
    desk.ok("backup g --out g.tar.gz");
    let backed_up = entries("first").len();
    eventually("two more", || (entries("first").len() >= backed_up + 2).then_some(()));
    relay.signal("KILL");
    let acknowledged = entries("first");
    desk.ok("styx restore styx.gz --dir second");
    assert!(entries("second").len() < acknowledged.len());
    let _relay = serve("second");
    let now = eventually("the lost entries", || {
        Some(entries("second")).filter(|now| now.starts_with(&acknowledged))
    });
    assert_eq!(BTreeSet::from_iter(&now).len(), now.len());

    golem.signal("TERM");
    desk.fails("restore g.tar.gz --dir g", 2, "is not empty");
    desk.fails("restore styx.gz --dir back", 2, "not a Golem's backup");
    assert!(
        desk.ok("restore g.tar.gz --dir back").contains("It is paused")
            && desk.read("back/STRATEGY.md").contains("buy 20")
    );
    let (purchases, before) = (stack.payments(stack.at("owner"), "usdc").len(), desk.json("status back"));
    let (_golem, ticks) = (run("back"), before["summary"]["bars"].as_u64().unwrap());
    eventually("five ticks", || {
        (desk.json("status back")["summary"]["bars"].as_u64().unwrap() > ticks + 5).then_some(())
    });
    assert_eq!(stack.payments(stack.at("owner"), "usdc").len(), purchases);
    desk.ok("resume back");
    eventually("a purchase", || (stack.payments(stack.at("owner"), "usdc").len() > purchases).then_some(()));
    desk.ok("replay back");
}
