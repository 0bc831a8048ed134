//! The report's sections on money: the result, the trades and the costs.

use golem_core::format::{change, count, grouped, money, number, percent};
use maud::{Markup, html};

use super::axes::Unit;
use super::chart::Chart;
use super::{Report, table, tile, tone};

impl Report<'_> {
    pub(super) fn result(&self) -> Markup {
        let (summary, sketch, period) = (self.summary, self.sketch, self.period());
        let market = self.outline.market();
        let (own, hold) = (summary.net_return, summary.change(summary.hold_equity));
        let ratio = |ratio: Option<f64>| ratio.map_or("n/a".into(), |ratio| grouped(ratio, 2));
        let holding = format!("Holding {}", summary.hold_name);
        let equity = Chart::new(format!("Equity in {}", market.quote), period, Unit::Number)
            .level(summary.capital.to_f64())
            .line("hold", &holding, sketch.series(|column| column.hold))
            .line("own", "This strategy", sketch.series(|column| column.equity));
        let drawdown = Chart::new("Drawdown: the fall from the last peak", period, Unit::Percent)
            .small()
            .line("hold", &holding, sketch.series(|column| -column.hold_drawdown))
            .area("own", "This strategy", sketch.series(|column| -column.drawdown));
        html! {
            section {
                p.lead {
                    (money(summary.capital)) " became " b class=(tone(own)) { (money(summary.final_equity)) } " after every cost. "
                    @if summary.deposits.units() != 0 {
                        "That includes " (money(summary.deposits)) " of net deposits, which the return and the charts leave aside. "
                    }
                    (holding) " would have left " b { (money(summary.hold_equity)) } "."
                }
                div.tiles {
                    (tile("Return", change(own), tone(own), format!("holding {}", change(hold))))
                    (tile("Worst drawdown", percent(summary.max_drawdown), "", format!("holding {}", percent(summary.hold_max_drawdown))))
                    (tile("Sharpe ratio", ratio(summary.sharpe), "", format!("holding {}", ratio(summary.hold_sharpe))))
                    (tile("Fills", grouped(summary.trades as f64, 0), "", format!("{} invested on average", percent(summary.exposure))))
                    (tile("Costs", number(summary.costs.total().to_f64()), "", format!("{}, all counted", market.quote)))
                }
                (equity.render())
                (drawdown.render())
            }
        }
    }

    pub(super) fn trades(&self) -> Markup {
        let (summary, sketch) = (self.summary, self.sketch);
        let chart = Chart::new(format!("Price of {}", summary.market), self.period(), Unit::Number)
            .line("hold", "Close", sketch.series(|column| column.price))
            .dots("gain buy", "Buy", sketch.buys.clone())
            .dots("loss sell", "Sell", sketch.sells.clone());
        html! {
            section {
                h2 { "Trades" }
                p.muted {
                    (count(summary.trades, "fill")) " and " (count(summary.refusals, "refusal")) ". "
                    @if (sketch.buys.len() + sketch.sells.len()) < summary.trades as usize { "Fills that are close together share a dot, and only this market's are drawn. " }
                    "For the reason behind any of them, run " code { "bardo why DIR TIME" } "."
                }
                (chart.render())
            }
        }
    }

    pub(super) fn holdings(&self) -> Markup {
        let rows = self.summary.positions.iter().map(|position| {
            let amounts = [position.worth, position.unrealised, position.realised]
                .map(|amount| number(amount.to_f64()));
            let entry = position.entry_price.map_or("–".into(), number);
            [position.asset.clone(), number(position.quantity.to_f64()), entry]
                .into_iter()
                .chain(amounts)
                .collect()
        });
        html! {
            @if !self.summary.positions.is_empty() {
                section {
                    h2 { "Positions" }
                    p.muted { "At the last close, in " (self.outline.market().quote) ". Profit is by average cost, after swap fees and before gas." }
                    (table(&["Asset", "Held", "Entry price", "Worth", "Open profit", "Realised profit"], rows))
                }
            }
        }
    }

    pub(super) fn positions(&self) -> Markup {
        let summary = self.summary;
        html! {
            @if let Some(result) = summary.liquidity {
                @let [fees, loss, costs, net] = [result.fees, result.impermanent_loss, result.costs, result.net].map(|amount| amount.to_f64());
                section {
                    h2 { "Liquidity" }
                    @if result.estimated {
                        p.notice { b { "Estimated fees. " } "Candles do not say what a pool traded. Run this on the pool's own file before you trust it." }
                    }
                    div.tiles {
                        (tile("Fees", grouped(fees, 2), "", format!("in range {} of the time", percent(result.in_range))))
                        (tile("Impermanent loss", grouped(loss, 2), "", "against holding the same tokens".into()))
                        (tile("Costs", grouped(costs, 2), "", count(result.positions, "position")))
                        (tile("Net", grouped(net, 2), tone(net), format!("{}, from providing alone", result.net.token())))
                    }
                    (self.ranges())
                }
            }
            @if let Some(result) = summary.lending {
                section { h2 { "Lending" } ul { @for line in result.words() { li { (line) } } } }
            }
        }
    }

    fn ranges(&self) -> Markup {
        let chart = Chart::new("The price, and the range that it provided in", self.period(), Unit::Number);
        // A very wide range would flatten the price.
        let [low, high] = [0, 1].map(|end| {
            self.sketch.series(|column| column.range[end].clamp(column.price / 2.0, column.price * 2.0))
        });
        chart
            .band("own", "Its range", low, high)
            .line("hold", "Close", self.sketch.series(|column| column.price))
            .render()
    }

    pub(super) fn costs(&self) -> Markup {
        let summary = self.summary;
        let quote = self.outline.market().quote.to_string();
        let costs = summary.costs.named().into_iter().chain([("total", summary.costs.total())]).map(
            |(name, cost)| {
                vec![name.into(), number(cost.to_f64()), percent(cost.to_f64() / summary.capital.to_f64())]
            },
        );
        let tiers = summary.break_even.iter().map(|tier| {
            let capital = tier.capital.map_or("never pays".into(), |capital| grouped(capital.to_f64(), 0));
            vec![tier.tier.into(), number(tier.hosting.to_f64()), capital]
        });
        html! {
            section.pair {
                div {
                    h2 { "Every cost" }
                    (table(&["Cost", &quote, "Of starting capital"], costs))
                }
                div {
                    h2 { "Capital to break even on hosting" }
                    @if let Some(cheapest) = summary.break_even.first() {
                        (table(&["Tier", "Hosting, whole period", "Capital needed"], tiers))
                        p.muted {
                            @if cheapest.capital.is_some() {
                                "At this period's return, less capital than this would not have paid for hosting and gas."
                            } @else {
                                "The strategy made nothing before hosting, so no amount of capital would have paid for it."
                            }
                        }
                    } @else {
                        p.muted { "Hosting is priced in dollars, and this market is quoted in " (quote) "." }
                    }
                }
            }
        }
    }
}
