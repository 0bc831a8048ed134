//! The tables of a run's result. Each fits 80 columns, and is empty if it has nothing to say.

use bardo_console::screen::table;
use console::style;
use golem_core::format::{change, duration, grouped, money, number, percent, setting};
use golem_core::{Amount, Span, Timestamp, Untrusted};
use golem_results::{Drawdown, MarketResult, MonthResult, RuleResult, Summary};

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const MARKETS_SHOWN: usize = 12;
const DRAWDOWNS_SHOWN: usize = 3;
/// A shallower drawdown would print as 0.0%.
const LEAST_DRAWDOWN: f64 = 0.0005;

/// A change, in green or red.
pub(crate) fn toned(ratio: f64) -> String {
    in_tone(change(ratio), ratio)
}

fn in_tone(text: String, value: f64) -> String {
    if value < 0.0 { style(text).red() } else { style(text).green() }.to_string()
}

/// A ratio such as Sharpe's, which may have no meaning.
pub(crate) fn ratio(ratio: Option<f64>) -> String {
    ratio.map_or("n/a".into(), |ratio| grouped(ratio, 2))
}

fn profit(amount: Amount) -> String {
    let sign = if amount.is_positive() { "+" } else { "" };
    in_tone(format!("{sign}{}", number(amount.to_f64())), amount.to_f64())
}

fn whole(count: u64) -> String {
    grouped(count as f64, 0)
}

fn aside(text: impl std::fmt::Display) -> String {
    format!("  {}\n", style(text).dim())
}

/// The strategy's figures, and those of holding.
pub(crate) fn beside_holding(summary: &Summary) -> String {
    let row = |name: &str, figures: [Option<f64>; 2], show: fn(f64) -> String| {
        let [own, hold] = figures.map(|figure| figure.map_or("n/a".into(), show));
        figures.iter().any(Option::is_some).then(|| vec![name.into(), own, hold])
    };
    let plain = |figure| grouped(figure, 2);
    let sharpe = format!("Sharpe, over {} risk-free", setting(summary.risk_free_rate));
    let rows = [
        Some(vec!["Final equity".into(), money(summary.final_equity), money(summary.hold_equity)]),
        row("Return", [summary.net_return, summary.change(summary.hold_equity)].map(Some), toned),
        row("Yearly return", [summary.yearly_return, summary.hold_yearly_return], toned),
        row("Deepest drawdown", [summary.max_drawdown, summary.hold_max_drawdown].map(Some), percent),
        row("Yearly volatility", [summary.volatility, summary.hold_volatility], percent),
        row(&sharpe, [summary.sharpe, summary.hold_sharpe], plain),
        row("Sortino", [summary.sortino, summary.hold_sortino], plain),
        row("Calmar", [summary.calmar, summary.hold_calmar], plain),
    ];
    let (from, holding) =
        (format!("From {}", money(summary.capital)), format!("Holding {}", summary.hold_name));
    table(1, &[&from, "This strategy", &holding], rows.into_iter().flatten())
}

/// What each rule, exit and limit did, and then the gates, if there are any.
pub(crate) fn rules(summary: &Summary) -> String {
    let by_exit = &summary.round_trips.by_exit;
    let rules = summary.rules.iter().map(|rule| (&rule.name, rule.trades, rule.shadow_gain));
    let mut senders =
        Vec::from_iter(rules.chain(summary.exits.iter().map(|exit| (&exit.name, exit.trades, None))));
    // A liquidator or a transfer closes a round trip without any order.
    for closer in by_exit {
        if senders.iter().all(|&(name, ..)| *name != closer.name) {
            senders.push((&closer.name, 0, None));
        }
    }
    let (has_trips, has_shadows) = (!by_exit.is_empty(), !summary.rules_only);
    let rows = senders.into_iter().map(|(name, fills, shadow_gain)| {
        let mut row = vec![short(name), whole(fills)];
        if has_trips {
            let closed = by_exit.iter().find(|closer| closer.name == *name);
            let cells = closed.map(|closed| [whole(closed.count), whole(closed.wins), profit(closed.profit)]);
            row.extend(cells.unwrap_or_default());
        }
        row.extend(shadow_gain.map(toned));
        row
    });
    let mut header = vec!["Rule", "Fills"];
    header.extend(["Closed", "Won", "Profit"].into_iter().filter(|_| has_trips));
    header.extend(has_shadows.then_some("Shadow record"));
    let legend = [
        has_trips.then_some("Closed: the round trips that it ended."),
        has_shadows.then_some("Shadow record: what the rule added."),
    ];
    let legend = Vec::from_iter(legend.into_iter().flatten()).join(" ");
    let legend = if legend.is_empty() { legend } else { aside(legend) };
    table(1, &header, rows) + &legend + &gates(&summary.rules)
}

fn short(name: &Untrusted) -> String {
    console::truncate_str(&name.to_string(), 22, "…").into()
}

fn gates(rules: &[RuleResult]) -> String {
    let row = |rule: &RuleResult| {
        let gate = match rule.gate_open {
            None => "none".into(),
            Some(0.0) => "never opened".into(),
            Some(open) => format!("open {}", percent(open)),
        };
        let evidence = rule.peak_evidence.zip(rule.threshold).filter(|_| rule.gated);
        let evidence = evidence.map(|(peak, threshold)| match peak >= threshold {
            true => format!("passed {threshold:.0}"),
            false => format!("{} of {threshold:.0}", grouped(peak, 1)),
        });
        vec![short(&rule.name), gate, whole(rule.held_back), evidence.unwrap_or_default()]
    };
    let rows = Vec::from_iter(rules.iter().filter(|rule| rule.gated || rule.held_back > 0).map(row));
    if rows.is_empty() {
        return String::new();
    }
    format!("\n{}", table(2, &["Rule", "Gate", "Ticks held back", "Peak evidence"], rows))
}

/// Each market's part, the largest profits and losses first.
pub(crate) fn markets(summary: &Summary) -> String {
    if summary.markets.len() < 2 {
        return String::new();
    }
    let mut markets = Vec::from_iter(&summary.markets);
    markets.sort_by_key(|market| std::cmp::Reverse(market.profit.abs().units()));
    let row = |market: &&MarketResult| {
        vec![
            market.market.clone(),
            whole(market.trades),
            whole(market.round_trips),
            market.win_rate.map(percent).unwrap_or_default(),
            profit(market.profit),
            toned(market.hold_return),
        ]
    };
    let header = ["Market", "Fills", "Round trips", "Win rate", "Profit", "Holding it"];
    let more = markets.get(MARKETS_SHOWN..).filter(|rest| !rest.is_empty());
    table(1, &header, markets.iter().take(MARKETS_SHOWN).map(row))
        + &more.map(|rest| aside(format!("and {} more, which --json lists", rest.len()))).unwrap_or_default()
}

/// The deepest drawdowns, with their dates.
pub(crate) fn drawdowns(summary: &Summary) -> String {
    let is_short = summary.end - summary.start < Span::days(7);
    let when = |time: Timestamp| if is_short { time.minute() } else { time.date() };
    let row = |fall: &Drawdown| {
        let recovered = fall.recovered.map_or("not yet".into(), when);
        vec![
            percent(fall.depth),
            when(fall.peak),
            when(fall.trough),
            recovered,
            duration(fall.duration_seconds),
        ]
    };
    let shown = summary.drawdowns.iter().filter(|fall| fall.depth >= LEAST_DRAWDOWN).take(DRAWDOWNS_SHOWN);
    let rows = Vec::from_iter(shown.map(row));
    if rows.is_empty() {
        return String::new();
    }
    table(4, &["Drawdown", "Peak", "Trough", "Recovered", "Lasted"], rows)
}

/// A row for each year, with the return of each month, of the year, and of holding in that year.
pub(crate) fn months(summary: &Summary) -> String {
    if summary.months.len() < 2 {
        return String::new();
    }
    let header = String::from_iter(MONTHS.map(|name| format!("{name:>5}")));
    let years = summary.months.chunk_by(|a, b| a.year == b.year).map(|year| {
        let cell = |month: i8| match year.iter().find(|result| result.month == month) {
            Some(result) => points(result.net_return, 5),
            None => " ".repeat(5),
        };
        let total = |of: fn(&MonthResult) -> f64| {
            points(year.iter().map(|month| 1.0 + of(month)).product::<f64>() - 1.0, 6)
        };
        let (own, hold) = (total(|month| month.net_return), total(|month| month.hold_return));
        format!("  {:<5}{}{own}{hold}\n", year[0].year, String::from_iter((1..=12).map(cell)))
    });
    aside(format!("In % {header}  Year  Held")) + &String::from_iter(years)
}

/// A change in percent, as short as `-3.4` or `+128`, at the right of a cell.
fn points(ratio: f64, width: usize) -> String {
    let points = ratio * 100.0;
    let text = match points.abs() {
        ..0.05 => return format!("{:>width$}", 0),
        ..9.95 => format!("{points:+.1}"),
        _ => format!("{points:+.0}"),
    };
    in_tone(format!(" {text:>0$}", width - 1), ratio)
}
