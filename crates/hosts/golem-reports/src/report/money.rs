//! The report's sections on positions, liquidity, loans and costs.

use golem_core::format::{count, grouped, number, percent};
use maud::{Markup, html};

use super::Report;
use super::document::{table, tile, tone};

impl Report<'_> {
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
            @if let Some(result) = &summary.liquidity {
                @let [fees, loss, costs, net] = [result.fees, result.impermanent_loss, result.costs, result.net].map(|amount| amount.to_f64());
                section {
                    h2 { "Liquidity" }
                    div.tiles {
                        (tile("Fees", grouped(fees, 2), "", format!("in range {} of the time", percent(result.in_range))))
                        (tile("Impermanent loss", grouped(loss, 2), "", "against holding the same tokens".into()))
                        (tile("Costs", grouped(costs, 2), "", count(result.positions, "position")))
                        (tile("Net", grouped(net, 2), tone(net), format!("{}, from providing alone", result.net.token())))
                    }
                    ul { @for line in result.words() { li { (line) } } }
                }
            }
            @if let Some(result) = &summary.lending {
                section { h2 { "Lending" } ul { @for line in result.words() { li { (line) } } } }
            }
            @if let Some(capacity) = &summary.capacity {
                section { h2 { "Capacity" } ul { @for line in capacity.words() { li { (line) } } } }
            }
            @if let Some(lines) = summary.live.as_ref().map(|live| live.words()).filter(|lines| !lines.is_empty()) {
                section { h2 { "If it had been live" } ul { @for line in lines { li { (line) } } } }
            }
        }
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
