//! `bardo status`

use std::path::Path;

use bardo_client::RelayClient;
use bardo_console::screen::{Screen, facts, heading};
use golem_core::Timestamp;
use golem_core::format::{count, duration, money, percent};
use golem_custody::GrantKind;
use golem_evm::{AddressBook, Clock, SystemClock};
use golem_heartbeat::CorticalState;
use golem_runtime::{OnChain, Status};
use golem_scene::Scene;
use golem_setup::{describe_state, read_status};
use serde_json::Value;

use super::remote_status::{alarm, alarm_in, concern_line, from_afar};
use crate::learning;
use crate::output::json_text;
use crate::summary::{simulated_label, toned, transfers};

pub(crate) fn run(folder: &Path, screen: Screen) -> anyhow::Result<()> {
    let status = read_status(folder)?;
    screen.show(&status, || render(&status))
}

/// The Golem itself answers, so it must be connected.
pub(crate) fn relayed(relay: &RelayClient, name: &str, screen: Screen) -> anyhow::Result<()> {
    let status: Value = serde_json::from_str(&relay.command(name, "status", "")?)?;
    let lines = || from_afar(&status).into_iter().chain([("More", format!("bardo attach {name}"))]);
    screen.show(&status, || alarm_in(&status) + &heading(json_text(&status["title"])) + &facts(lines()))
}

fn render(status: &Status) -> String {
    let (summary, assessment) = (&status.present, &status.assessment);
    let is_in_flight = status.orders.iter().any(|order| order.reason.is_none());
    let in_flight = if is_in_flight { "; an order is in flight" } else { "" };
    let holds = match summary.others.is_empty() {
        true => {
            let position = status.position.clone().unwrap_or_else(|| money(status.held));
            format!("{position}, and {}", money(status.cash))
        }
        false => format!("{} in cash, besides its positions", money(status.cash)),
    };
    let (own, hold) = (toned(status.net_return), toned(status.hold_return));
    let mut lines = vec![("State", describe_state(status))];
    let concerns = assessment.concerns.iter();
    lines.extend(
        concerns.filter_map(|concern| concern_line(concern.topic, concern.is_unguarded, &concern.text)),
    );
    lines.push((
        "As of",
        format!("{} UTC, after {}", status.time.minute(), count(summary.bars as u64, "tick")),
    ));
    lines.extend(status.outlook.describe_prices(SystemClock.now()).map(|prices| ("Price", prices)));
    lines.push(("Equity", format!("{} ({own}); holding would be {hold}", money(status.equity))));
    lines.extend(transfers(summary).map(|words| ("Transfers", words)));
    lines.push(("Holds", format!("{holds}{in_flight}")));
    lines.extend(status.outlook.facts());
    lines.push((
        "Trading",
        format!("{}, {} of costs", count(summary.trades, "fill"), money(summary.costs.total())),
    ));
    lines.extend(status.golem.map(|golem| ("Life", life(&golem, &assessment.condition))));
    let mind = [
        ("Positions", summary.describe_positions()),
        ("Liquidity", summary.liquidity.map(|result| result.words().join("\n"))),
        ("Lending", summary.lending.as_ref().map(|result| result.words().join("\n"))),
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
    lines.extend(status.live.iter().flat_map(|live| on_chain(live, &status.scene)));
    let how = if status.live.is_some() { "live" } else { "on paper" };
    let place = status.chain_id.map_or(String::new(), |id| match summary.simulated {
        true => " on a local chain".into(),
        false => format!(" on {}", AddressBook::name(id)),
    });
    let first = if assessment.is_unguarded { alarm(&assessment.verdict) } else { String::new() };
    first
        + &heading(format_args!("{}: {} {how}{place}", status.title, summary.describe_markets()))
        + &simulated_label(summary.simulated)
        + &facts(lines)
}

fn life(golem: &CorticalState, condition: &str) -> String {
    let [economic, epistemic, age] =
        [golem.clocks.economic, golem.clocks.epistemic, golem.clocks.stochastic].map(percent);
    let (generation, lived, vitality) = (golem.generation, duration(golem.age), percent(golem.vitality));
    format!(
        "generation {generation}, {lived} old; {condition}, vitality {vitality} (credit {economic}, forecasts {epistemic}, youth {age})"
    )
}

fn feeling(golem: &CorticalState) -> Option<String> {
    let affect = golem.affect?;
    let wary = affect.unease.map_or(String::new(), |why| {
        format!("; rules with gate or heed will not buy for now, since at the last tick {why}")
    });
    Some(format!("{}{wary}", affect.label))
}

fn on_chain(live: &OnChain, scene: &Scene) -> Vec<(&'static str, String)> {
    let place = match live.grant_kind {
        GrantKind::Account => {
            "the tokens are in their owner's trading account, until `bardo revoke` or `bardo withdraw`"
        }
        GrantKind::Cage => "the tokens stay with their owner",
        GrantKind::Float | GrantKind::Permit => "the tokens are in the key's wallet",
    };
    let foreign = format!(
        "{} from its key did not come from this Golem",
        count(live.foreign_transactions, "transaction")
    );
    let grant = |ends: Timestamp| match scene.grant_fate(SystemClock.now()) {
        Some("revoked") => "revoked".into(),
        Some(_) => format!("ended at {} UTC", ends.minute()),
        None => format!("until {} UTC; {place}", ends.minute()),
    };
    let lines = [
        ("Owner", Some(live.owner.to_string())),
        ("Account", live.account.map(|account| account.to_string())),
        ("Key", Some(format!("{}, which has spent {} on gas", live.key, money(live.gas_spent)))),
        ("Grant", scene.grant_ends.map(grant)),
        (
            "Identity",
            Some(live.agent_id.map_or("not registered yet".into(), |id| format!("ERC-8004 agent {id}"))),
        ),
        ("Pending", live.pending.map(|hash| hash.to_string())),
        ("Note", (live.foreign_transactions > 0).then_some(foreign)),
    ];
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}
