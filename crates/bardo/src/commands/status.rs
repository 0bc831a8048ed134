//! `bardo status`

use std::path::Path;

use bardo_client::RelayClient;
use bardo_console::screen::{Screen, facts, heading};
use console::style;
use golem_core::format::{count, duration, money, number, percent};
use golem_custody::GrantKind;
use golem_evm::AddressBook;
use golem_heartbeat::CorticalState;
use golem_runtime::{OnChain, OrderStatus, Status};
use golem_setup::describe_state;
use serde_json::Value;

use crate::learning;
use crate::output::json_text;
use crate::summary::{simulated_label, toned, transfers};

pub(crate) fn run(folder: &Path, screen: Screen) -> anyhow::Result<()> {
    let status = Status::read(folder)?;
    screen.show(&status, || render(&status))
}

/// The Golem itself answers, so it must be connected.
pub(crate) fn relayed(relay: &RelayClient, name: &str, screen: Screen) -> anyhow::Result<()> {
    let status: Value = serde_json::from_str(&relay.command(name, "status", "")?)?;
    let lines = || from_afar(&status).into_iter().chain([("More", format!("bardo attach {name}"))]);
    screen.show(&status, || heading(json_text(&status["title"])) + &facts(lines()))
}

/// The main lines of a status that has come as JSON.
pub(crate) fn from_afar(status: &Value) -> Vec<(&'static str, String)> {
    let (summary, golem) = (&status["summary"], &status["golem"]);
    let host = if status["running"] == true { "running" } else { "not running" };
    let state = match (golem.is_null(), golem["paused"] == true) {
        (true, _) => "dead".into(),
        (_, true) => format!("{host}, paused"),
        _ => format!("{host}, {}", json_text(&golem["phase"])),
    };
    let figure = |amount: &Value| number(json_text(amount).parse().unwrap_or(0.0));
    let market = json_text(&summary["market"]);
    let (base, quote) = market.split_once('/').unwrap_or_default();
    let lines = [
        ("State", state),
        (
            "As of",
            format!(
                "{}, after {} and {}",
                json_text(&status["time"]),
                golem_core::format::count(summary["bars"].as_u64().unwrap_or(0), "tick"),
                golem_core::format::count(summary["trades"].as_u64().unwrap_or(0), "fill")
            ),
        ),
        (
            "Equity",
            format!(
                "{} {quote} ({})",
                figure(&summary["final_equity"]),
                toned(summary["net_return"].as_f64().unwrap_or(0.0))
            ),
        ),
        ("Holds", format!("{} {base}, and {} {quote}", figure(&status["held"]), figure(&status["cash"]))),
    ];
    lines
        .into_iter()
        .chain(status["alerts"].as_array().into_iter().flatten().map(|alert| ("Alert", json_text(alert))))
        .collect()
}

fn render(status: &Status) -> String {
    let summary = &status.summary;
    let price = status.price.map_or(String::new(), |price| format!(" at {}", number(price.to_f64())));
    let is_in_flight = status.orders.iter().any(|order| order.reason.is_none());
    let in_flight = if is_in_flight { "; an order is in flight" } else { "" };
    let holds = match summary.others.is_empty() {
        true => format!("{}{price}, and {}", money(status.held), money(status.cash)),
        false => format!("{} in cash, besides its positions", money(status.cash)),
    };
    let (own, hold) = (toned(summary.net_return), toned(summary.change(summary.hold_equity)));
    let mut lines = vec![
        ("State", describe_state(status)),
        ("As of", format!("{} UTC, after {}", status.time.minute(), count(summary.bars as u64, "tick"))),
        ("Equity", format!("{} ({own}); holding would be {hold}", money(summary.final_equity))),
        ("Holds", format!("{holds}{in_flight}")),
        ("Trading", format!("{}, {} of costs", count(summary.trades, "fill"), money(summary.costs.total()))),
    ];
    lines.extend(transfers(summary).map(|words| ("Transfers", words)));
    lines.extend(status.golem.map(|golem| ("Life", life(&golem))));
    let mind = [
        ("Positions", summary.describe_positions()),
        ("Orders", open_orders(status)),
        ("Liquidity", summary.liquidity.map(|result| result.words().join("\n"))),
        ("Lending", summary.lending.map(|result| result.words().join("\n"))),
        ("Feels", status.golem.as_ref().and_then(feeling)),
        ("Held back", summary.mind.as_ref().and_then(learning::holding).filter(|_| status.golem.is_some())),
        ("Memory", summary.mind.as_ref().and_then(learning::memory)),
        ("Dreams", summary.mind.as_ref().and_then(learning::dreams)),
        ("Model", learning::model(summary)),
    ];
    lines.extend(mind.into_iter().filter_map(|(label, text)| Some((label, text?))));
    let heard = status.styx.iter().map(|styx| {
        Vec::from_iter(styx.lines().iter().take(4).map(|(label, words)| format!("{label}: {words}")))
    });
    lines.extend(heard.map(|heard| ("Styx", heard.join("\n"))));
    let on_chain = status.live.iter().flat_map(on_chain);
    // Only a living Golem follows what becomes of its grant.
    lines.extend(on_chain.filter(|(label, _)| *label != "Grant" || status.golem.is_some()));
    lines.extend(status.alerts.iter().map(|alert| ("Alert", style(alert).yellow().to_string())));
    let how = if status.live.is_some() { "live" } else { "on paper" };
    let place = status.chain_id.map_or(String::new(), |id| match summary.simulated {
        true => " on a local chain".into(),
        false => format!(" on {}", AddressBook::name(id)),
    });
    heading(format_args!("{}: {} {how}{place}", status.title, summary.describe_markets()))
        + &simulated_label(summary.simulated)
        + &facts(lines)
}

fn open_orders(status: &Status) -> Option<String> {
    let line = |open: &OrderStatus| {
        let reason = open.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
        format!("{}, from “{}”; {}{reason}", open.order, open.rule, open.state)
    };
    (!status.orders.is_empty()).then(|| Vec::from_iter(status.orders.iter().map(line)).join("\n"))
}

fn life(golem: &CorticalState) -> String {
    let [economic, epistemic, age] =
        [golem.clocks.economic, golem.clocks.epistemic, golem.clocks.stochastic].map(percent);
    let (generation, lived, vitality) = (golem.generation, duration(golem.age), percent(golem.vitality));
    format!(
        "generation {generation}, {lived} old; {}, vitality {vitality} (credit {economic}, forecasts {epistemic}, youth {age})",
        golem.phase
    )
}

fn feeling(golem: &CorticalState) -> Option<String> {
    let affect = golem.affect?;
    let wary = affect.unease.map_or(String::new(), |why| {
        format!("; rules with gate or heed will not buy for now, since at the last tick {why}")
    });
    Some(format!("{}{wary}", affect.label))
}

fn on_chain(live: &OnChain) -> Vec<(&'static str, String)> {
    let place = if live.grant_kind == GrantKind::Cage {
        "the tokens stay with their owner"
    } else {
        "the tokens are in the key's wallet"
    };
    let foreign = format!(
        "{} from its key did not come from this Golem",
        count(live.foreign_transactions, "transaction")
    );
    let lines = [
        ("Owner", Some(live.owner.to_string())),
        ("Key", Some(format!("{}, which has spent {} on gas", live.key, money(live.gas_spent)))),
        ("Grant", live.grant_ends.map(|ends| format!("until {} UTC; {place}", ends.minute()))),
        (
            "Identity",
            Some(live.agent_id.map_or("not registered yet".into(), |id| format!("ERC-8004 agent {id}"))),
        ),
        ("Pending", live.pending.map(|hash| hash.to_string())),
        ("Note", (live.foreign_transactions > 0).then_some(foreign)),
    ];
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}
