//! The report's sections on what traders read first: the result, round trips, months, markets and drawdowns.

use golem_core::format::{change, count, duration, grouped, money, number, percent, setting};
use golem_core::{Span, Timestamp};
use golem_results::MonthResult;
use maud::{Markup, html};

use super::Report;
use super::axes::MONTHS;
use super::document::{or_dash, table, tile, tone};

/// A month's cell is at its darkest for a change of this size, unless another month's is larger.
const LEAST_FULL_SHADE: f64 = 0.05;

fn ratio(value: Option<f64>) -> String {
    or_dash(value, |value| grouped(value, 2))
}

fn signed(amount: f64) -> String {
    format!("{}{}", if amount > 0.0 { "+" } else { "" }, number(amount))
}

impl Report<'_> {
    pub(super) fn result(&self) -> Markup {
        let (summary, trips) = (self.summary, &self.summary.round_trips);
        let (own, hold) = (summary.net_return, summary.change(summary.hold_equity));
        let beside = |label, own, hold| tile(label, ratio(own), "", format!("holding {}", ratio(hold)));
        let [yearly, hold_yearly] =
            [summary.yearly_return, summary.hold_yearly_return].map(|rate| or_dash(rate, change));
        let liquidated = summary.lending.as_ref().map(|result| result.liquidated);
        html! {
            section {
                @if let Some(loss) = liquidated.filter(|loss| loss.is_positive()) {
                    p.notice { b { "Liquidated. " } "That cost " (money(loss)) ". The chart marks when, and Lending below has the details." }
                }
                p.lead {
                    (money(summary.capital)) " became " b class=(tone(own)) { (money(summary.final_equity)) } " after every cost. "
                    @if summary.deposits.units() != 0 {
                        "That includes " (money(summary.deposits)) " of net deposits, which the return and the charts leave aside. "
                    }
                    (self.holding()) " would have left " b { (money(summary.hold_equity)) } "."
                }
                @if let Some(lead) = summary.lead_over_hold { p.muted { (lead.words()) } }
                div.tiles {
                    (tile("Return", change(own), tone(own), format!("holding {}", change(hold))))
                    (tile("Yearly return", yearly, summary.yearly_return.map_or("", tone), format!("holding {hold_yearly}")))
                    (tile("Worst drawdown", percent(summary.max_drawdown), "", format!("holding {}", percent(summary.hold_max_drawdown))))
                    @if trips.count > 0 {
                        (tile("Win rate", or_dash(trips.win_rate, percent), "", format!("of {}", count(trips.count, "round trip"))))
                    } @else {
                        (tile("Fills", grouped(summary.trades as f64, 0), "", "no round trip closed".into()))
                    }
                    (beside("Sharpe ratio", summary.sharpe, summary.hold_sharpe))
                    (beside("Sortino ratio", summary.sortino, summary.hold_sortino))
                    (beside("Calmar ratio", summary.calmar, summary.hold_calmar))
                    (tile("Costs", number(summary.costs.total().to_f64()), "", format!("{}, all counted", summary.capital.token())))
                }
            }
        }
    }

    /// How its ratios were worked out.
    pub(super) fn ratio_terms(&self) -> String {
        format!(
            "Ratios are yearly, by elapsed time, over a risk-free rate of {}. A dash is one that would mean nothing here. \
             Volatility was {} a year, and {} of equity was invested on average.",
            setting(self.summary.risk_free_rate),
            or_dash(self.summary.volatility, percent),
            percent(self.summary.exposure),
        )
    }

    pub(super) fn round_trips(&self) -> Markup {
        let trips = &self.summary.round_trips;
        let both = |one: String, other: String| format!("{one} / {other}");
        let figures = [
            (
                "Won / lost",
                both(grouped(trips.wins as f64, 0), grouped((trips.count - trips.wins) as f64, 0)),
            ),
            ("Profit", money(trips.profit)),
            ("Profit factor", ratio(trips.profit_factor)),
            ("Average return", or_dash(trips.average_return, change)),
            (
                "Average win / loss",
                both(or_dash(trips.average_win, change), or_dash(trips.average_loss, change)),
            ),
            ("Best / worst", both(or_dash(trips.best, change), or_dash(trips.worst, change))),
            (
                "Average / worst excursion",
                both(or_dash(trips.average_excursion, percent), or_dash(trips.worst_excursion, percent)),
            ),
            (
                "Average / longest held",
                both(
                    or_dash(trips.average_holding_seconds, duration),
                    or_dash(trips.longest_holding_seconds, duration),
                ),
            ),
        ];
        let exits = trips.by_exit.iter().map(|exit| {
            let won = percent(exit.wins as f64 / exit.count.max(1) as f64);
            vec![exit.name.to_string(), grouped(exit.count as f64, 0), won, signed(exit.profit.to_f64())]
        });
        html! {
            @if trips.count > 0 {
                section {
                    h2 { "Round trips" }
                    p.muted {
                        "A round trip runs from no position in a market to none again. Its excursion is how far it was under water at its worst. "
                        @if trips.open > 0 { "These figures leave out " (count(trips.open, "open one")) "." }
                    }
                    div.pair {
                        dl.figures { @for (name, value) in figures { dt { (name) } dd { (value) } } }
                        (table(&["Closed by", "Round trips", "Won", "Profit"], exits))
                    }
                }
            }
        }
    }

    pub(super) fn months(&self) -> Markup {
        let months = &self.summary.months;
        let full_shade = months.iter().map(|month| month.net_return.abs()).fold(LEAST_FULL_SHADE, f64::max);
        let compounded = |year: &[MonthResult], of: fn(&MonthResult) -> f64| {
            year.iter().map(|month| 1.0 + of(month)).product::<f64>() - 1.0
        };
        html! {
            @if months.len() > 1 {
                section {
                    h2 { "By month" }
                    p.muted { "Under each return is that of holding." }
                    div.scroll { table.months {
                        thead { tr { th {} @for name in MONTHS { th { (name) } } th { "Year" } } }
                        tbody { @for year in months.chunk_by(|one, other| one.year == other.year) {
                            tr {
                                th { (year[0].year) }
                                @for (number, name) in (1..).zip(MONTHS) {
                                    @match year.iter().find(|month| month.month == number) {
                                        Some(month) => (month_cell(month, name, full_shade)),
                                        None => td {},
                                    }
                                }
                                td data-name="Year" {
                                    b { (change(compounded(year, |month| month.net_return))) }
                                    small { (change(compounded(year, |month| month.hold_return))) }
                                }
                            }
                        } }
                    } }
                }
            }
        }
    }

    pub(super) fn markets(&self) -> Markup {
        let rows = self.summary.markets.iter().map(|market| {
            vec![
                market.market.clone(),
                signed(market.profit.to_f64()),
                grouped(market.trades as f64, 0),
                grouped(market.round_trips as f64, 0),
                or_dash(market.win_rate, percent),
                change(market.hold_return),
            ]
        });
        html! {
            @if self.summary.markets.len() > 1 {
                section {
                    h2 { "By market" }
                    (table(&["Market", "Profit", "Fills", "Round trips", "Won", "Holding it"], rows))
                }
            }
        }
    }

    pub(super) fn drawdowns(&self) -> Markup {
        let summary = self.summary;
        let is_brief = summary.end - summary.start < Span::from_seconds(30 * Span::DAY.seconds());
        let when = |time: Timestamp| if is_brief { time.minute() } else { time.date() };
        html! {
            @if !summary.drawdowns.is_empty() {
                section {
                    h2 { "Worst drawdowns" }
                    div.scroll { table.dated {
                        thead { tr { @for name in ["Depth", "Peak", "Trough", "Recovered", "Lasted"] { th { (name) } } } }
                        tbody { @for fall in &summary.drawdowns {
                            tr data-from=(fall.peak) data-to=(fall.recovered.unwrap_or(summary.end)) {
                                td.loss { button { (percent(fall.depth)) } }
                                td { (when(fall.peak)) }
                                td { (when(fall.trough)) }
                                td { (fall.recovered.map_or("not yet".into(), when)) }
                                td { (duration(fall.duration_seconds)) }
                            }
                        } }
                    } }
                }
            }
        }
    }
}

fn month_cell(result: &MonthResult, name: &str, full_shade: f64) -> Markup {
    let MonthResult { year, month, net_return, hold_return } = *result;
    let (from, to) = (
        format!("{year:04}-{month:02}"),
        format!("{:04}-{:02}", year + i16::from(month / 12), month % 12 + 1),
    );
    let shade = format!("--heat:{:.0}%", 45.0 * (net_return.abs() / full_shade).sqrt());
    html! {
        td class=(tone(net_return)) style=(shade) data-name=(name) data-from=(from) data-to=(to) {
            button { (change(net_return)) small { (change(hold_return)) } }
        }
    }
}
