//! A run's result for the terminal.

use std::path::Path;

use bardo_console::screen::{facts, heading};
use bardo_user::shell_path;
use console::style;
use golem_core::format::{count, duration, grouped, money, number, percent};
use golem_core::{Amount, Span, Untrusted};
use golem_results::Summary;

pub(crate) use crate::result_tables::toned;
use crate::{learning, result_tables};

pub(crate) fn simulated_label(simulated: bool) -> String {
    let label = style("SIMULATED MARKET: the prices are made up, and say nothing about real ones.").yellow();
    if simulated { format!("{label}\n") } else { String::new() }
}

/// Where a backtest's files are, or how to get them.
pub(crate) fn files(out: Option<&Path>) -> Vec<(&'static str, String)> {
    match out {
        Some(out) => vec![
            ("Report", shell_path(&out.join("report.html"))),
            ("Reasons", format!("bardo why {} [TIME]", shell_path(out))),
        ],
        None => vec![("Report", "add --out DIR for the report, the trades and the testaments".into())],
    }
}

/// `next` is what to look at or do afterwards.
pub(crate) fn render(title: &Untrusted, summary: &Summary, next: Vec<(&'static str, String)>) -> String {
    let mode = if summary.rules_only { ", rules only" } else { "" };
    let (bars, start, end) = (count(summary.bars as u64, "bar"), summary.start.date(), summary.end.date());
    let mut text = heading(title);
    text += &format!(
        "{}, {bars} of {}, {start} to {end}{mode}\n",
        summary.describe_markets(),
        summary.interval_seconds
    );
    text += &simulated_label(summary.simulated);

    let headlines = [
        ("Luck", summary.lead_over_hold.map(|lead| lead.words())),
        ("Round trips", Some(summary.round_trips.words().join("\n")).filter(|words| !words.is_empty())),
    ];
    let headlines = facts(headlines.into_iter().filter_map(|(label, text)| Some((label, text?))));
    let sections = [
        result_tables::beside_holding(summary),
        headlines,
        result_tables::rules(summary),
        result_tables::markets(summary),
        result_tables::drawdowns(summary),
        result_tables::months(summary),
    ];
    text.extend(sections.iter().filter(|section| !section.is_empty()).map(|section| format!("\n{section}")));

    let changed = summary.interventions;
    let details = [
        ("Trading", trading(summary)),
        ("Transfers", transfers(summary)),
        ("Positions", summary.describe_positions()),
        ("Liquidity", summary.liquidity.map(|result| result.words().join("\n"))),
        ("Lending", summary.lending.as_ref().map(|result| result.words().join("\n"))),
        ("Costs", costs(summary)),
        ("Capacity", summary.capacity.map(|capacity| capacity.words().join("\n"))),
        ("Live", summary.live.as_ref().map(|live| live.words().join("\n")).filter(|words| !words.is_empty())),
        ("Forecasts", forecasts(summary).filter(|_| changed.reads_forecasts)),
        ("Memory", summary.mind.as_ref().filter(|_| changed.memory > 0).and_then(learning::memory)),
        ("Dreams", summary.mind.as_ref().filter(|_| changed.tunings > 0).and_then(learning::dreams)),
        ("Model", learning::model(summary)),
        ("Lives", lives(summary).filter(|_| changed.mortality > 0 || has_ended(summary))),
        ("Hosting", hosting(summary)),
    ];
    text + "\n" + &facts(details.into_iter().filter_map(|(label, text)| Some((label, text?))).chain(next))
}

fn has_ended(summary: &Summary) -> bool {
    summary.lives.last().is_some_and(|life| life.died.is_some())
}

fn is_brief(summary: &Summary) -> bool {
    summary.end - summary.start < Span::DAY
}

fn trading(summary: &Summary) -> Option<String> {
    let refusals = if summary.refusals > 0 {
        format!(", {}", count(summary.refusals, "refusal"))
    } else {
        String::new()
    };
    Some(format!(
        "{}{refusals}; {} invested on average",
        count(summary.trades, "fill"),
        percent(summary.exposure)
    ))
}

pub(crate) fn transfers(summary: &Summary) -> Option<String> {
    let (net, none) = (summary.deposits, Amount::zero(summary.deposits.token()));
    let (size, way) = if net.is_positive() { (net, "in") } else { (none - net, "out") };
    size.is_positive().then(|| format!("{} has gone {way}, which the return leaves aside", money(size)))
}

fn costs(summary: &Summary) -> Option<String> {
    let paid = summary.costs.named().into_iter().filter(|(_, cost)| cost.units() != 0);
    let parts: Vec<String> = paid.map(|(name, cost)| format!("{name} {}", number(cost.to_f64()))).collect();
    Some(if parts.is_empty() {
        "none".into()
    } else {
        format!("{}: {}", money(summary.costs.total()), parts.join(", "))
    })
}

fn forecasts(summary: &Summary) -> Option<String> {
    // A watched market's category is its name, a colon and the horizon.
    let own = summary.forecasts.iter().filter(|score| !score.category.to_string().contains(':'));
    let lines: Vec<String> = own
        .filter_map(|score| {
            let ratio = score
                .score_ratio
                .map_or(String::new(), |ratio| format!(", error {ratio:.2} of the naive baseline's"));
            Some(format!("{} held {} (aim 90%){ratio}", score.category, percent(score.coverage?)))
        })
        .collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn lives(summary: &Summary) -> Option<String> {
    let mut spans: Vec<_> = summary.lives.iter().filter_map(|life| Some(life.died? - life.born)).collect();
    spans.sort();
    (!summary.rules_only).then(|| match spans.get(spans.len() / 2) {
        Some(&median) => format!(
            "{}; {} died, with a median life of {}",
            count(summary.lives.len() as u64, "Golem"),
            grouped(spans.len() as f64, 0),
            duration(median)
        ),
        None => "1 Golem, alive at the end".into(),
    })
}

fn hosting(summary: &Summary) -> Option<String> {
    let cheapest = summary.break_even.first().filter(|_| !is_brief(summary))?;
    Some(match cheapest.capital {
        Some(capital) => format!(
            "the {} tier breaks even from {} {} of capital",
            cheapest.tier,
            grouped(capital.to_f64(), 0),
            capital.token()
        ),
        None => "no capital would have paid for it: there was no gain".into(),
    })
}
