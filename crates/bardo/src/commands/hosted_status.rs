//! `bardo status` for a hosted Golem.

use bardo_client::{ComputeClient, VisibleGolem};
use bardo_compute_api::{GolemDetail, HostedSummary};
use bardo_console::screen::{Screen, facts, heading};
use console::style;
use golem_core::format::{change, count, grouped, percent};
use golem_links::describe_time_left;
use serde_json::Value;

use crate::output::json_text;

type Facts = Vec<(&'static str, String)>;

/// Without the owner's key, it shows what anyone may see.
pub(crate) fn show(compute: &ComputeClient, name: &str, screen: Screen) -> anyhow::Result<()> {
    let golem = compute.visible(name)?;
    screen.show(&golem, || {
        heading(name)
            + &facts(match &golem {
                VisibleGolem::Public(summary) => summary_facts(summary, ""),
                VisibleGolem::Owned(detail) => detail_facts(detail),
            })
    })
}

pub(crate) fn refunds(golem: &GolemDetail) -> Facts {
    let refunded = golem.payments.iter().filter(|payment| !payment.refunded.is("0"));
    Vec::from_iter(refunded.map(|payment| {
        let sent =
            payment.refund_transaction.as_ref().map_or("on its way".into(), |hash| format!("sent in {hash}"));
        ("Refund", format!("{} USDC to {}, {sent}", payment.refunded, payment.payer))
    }))
}

fn summary_facts(golem: &HostedSummary, remarks: &str) -> Facts {
    let ticks = count(golem.ticks.unsigned_abs(), "tick");
    let mut lines = vec![
        ("State", format!("{}{remarks}", golem.status)),
        ("Machine", format!("{} in {}, after {ticks}", golem.tier, golem.region)),
    ];
    lines.extend(describe_time_left(golem).map(|left| ("Time left", left)));
    lines
}

fn detail_facts(golem: &GolemDetail) -> Facts {
    let mut remarks = golem.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
    if golem.is_silent {
        remarks += "; its machine is not answering";
    }
    if golem.key.is_some() && !golem.has_grant && !golem.public.status.is_final() {
        remarks += "; it waits for your grant";
    }
    let mut lines = summary_facts(&golem.public, &remarks);
    lines.extend(golem.golem.as_ref().and_then(trading_facts).unwrap_or_default());
    lines.extend(golem.key.map(|key| ("Key", key.to_string())));
    lines.extend(refunds(golem));
    lines
}

/// The lines that come from the Golem's own status, which the service passes on without reading it.
fn trading_facts(status: &Value) -> Option<Facts> {
    let summary = &status["summary"];
    let number = |value: &Value| value.as_str()?.parse::<f64>().ok();
    let (equity, capital) = (number(&summary["final_equity"])?, number(&summary["capital"])?);
    let own = change((equity - number(&summary["deposits"])?) / capital - 1.0);
    let hold = change(number(&summary["hold_equity"])? / capital - 1.0);
    let (held, cash) = (grouped(number(&status["held"])?, 4), grouped(number(&status["cash"])?, 2));
    let how = if status["live"].is_null() { "on paper" } else { "live" };
    let mut lines = vec![
        ("Strategy", format!("{}, {how}", json_text(&status["title"]))),
        ("Equity", format!("{} USDC ({own}); holding would be {hold}", grouped(equity, 2))),
        (
            "Holds",
            format!("{held} ETH and {cash} USDC, after {}", count(summary["trades"].as_u64()?, "fill")),
        ),
    ];
    let life = &status["golem"];
    if let Some(vitality) = life["vitality"].as_f64().map(percent) {
        let (generation, phase) = (json_text(&life["generation"]), json_text(&life["phase"]));
        let paused = if life["paused"] == true { ", paused" } else { "" };
        lines.push(("Life", format!("generation {generation}, {phase}, vitality {vitality}{paused}")));
    }
    lines.extend(
        status["alerts"]
            .as_array()?
            .iter()
            .map(|alert| ("Alert", style(json_text(alert)).yellow().to_string())),
    );
    Some(lines)
}
