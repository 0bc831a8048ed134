//! `bardo status` for a hosted Golem.

use bardo_client::{ComputeClient, VisibleGolem};
use bardo_compute_api::{GolemDetail, HostedSummary};
use bardo_console::screen::{Screen, facts, heading};
use golem_core::format::count;
use golem_links::describe_time_left;

use super::remote_status::{alarm_in, from_afar};
use crate::output::json_text;

type Facts = Vec<(&'static str, String)>;

/// Without the owner's key, it shows what anyone may see.
pub(crate) fn show(compute: &ComputeClient, name: &str, screen: Screen) -> anyhow::Result<()> {
    let golem = compute.visible(name)?;
    screen.show(&golem, || match &golem {
        VisibleGolem::Public(summary) => heading(name) + &facts(summary_facts(summary, "")),
        VisibleGolem::Owned(detail) => {
            detail.golem.as_ref().map(alarm_in).unwrap_or_default()
                + &heading(name)
                + &facts(detail_facts(detail))
        }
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
    if let Some(status) = &golem.golem {
        let how = if status["live"].is_null() { "on paper" } else { "live" };
        lines.push(("Strategy", format!("{}, {how}", json_text(&status["title"]))));
        // The first state is its machine's.
        let relabel = |(label, text)| (if label == "State" { "Golem" } else { label }, text);
        lines.extend(from_afar(status).into_iter().map(relabel));
    }
    lines.extend(golem.ending.as_ref().map(|ending| ("Its end", ending.to_string())));
    let grant_ends = golem.grant_ends.filter(|_| !golem.public.status.is_final());
    lines.extend(grant_ends.map(|ends| ("Grant", format!("until {} UTC", ends.minute()))));
    lines.extend(golem.key.map(|key| ("Key", key.to_string())));
    lines.extend(refunds(golem));
    lines
}
