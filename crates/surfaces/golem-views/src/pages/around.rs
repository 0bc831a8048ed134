//! What lies around a Golem: protocols, costs, its siblings and Hermes.

use golem_core::format::{change, grouped, number, percent};
use golem_scene::Scene;
use golem_watch::PoolView;

use super::parts::or_dash;
use crate::{Body, LabeledValue, PanelRow, TableRow, Tone, ViewState};

const POOLS: usize = 100;
const ANOMALIES: usize = 3;

/// A pool's pair and fee, or else its address.
pub fn pool_name(pool: &PoolView) -> String {
    match pool.pair.as_ref().zip(pool.fee_bps) {
        Some((pair, fee)) => {
            format!("{pair} {}%{}", fee / 100.0, if pool.listed { "" } else { " (unlisted)" })
        }
        None if pool.address.is_zero() => "the pool".into(),
        None => pool.address.to_string(),
    }
}

pub(super) fn protocols(view_state: &ViewState, scene: &Scene) -> Vec<PanelRow> {
    let results = scene.money.results.iter().map(|words| LabeledValue::new("", words));
    let own = Body::lines(results, "It only swaps, so it has nothing in a pool or with a lender.");
    let own = PanelRow::new(0, [own.titled("Its liquidity and loans", 1)]);
    let Some(view) = &view_state.surroundings.chain else {
        let help = "Run `bardo watch --config golem.toml`, and give the same --config here, to see the chain's pools, the lender's rates and what is unusual.";
        return vec![own, PanelRow::new(1, [Body::empty(help).titled("The chain", 1)])];
    };
    let pools = view.pools.iter().take(POOLS).zip(0..).map(|(pool, key)| {
        let odd =
            view.anomalies.iter().filter(|odd| odd.pool == pool.address && odd.is_notable()).take(ANOMALIES);
        let odd = odd.map(|odd| {
            LabeledValue::new(
                odd.time.minute(),
                format!("{}, {:.1} nats of surprise", odd.oddity.words(), odd.surprise),
            )
        });
        let detail = [LabeledValue::new("Address", pool.address)].into_iter().chain(odd).collect();
        let regime = pool.regime.clone().unwrap_or_else(|| "-".into());
        let cells = [
            pool_name(pool),
            regime,
            or_dash(pool.price, number),
            grouped(pool.swaps as f64, 0),
            grouped(pool.heat, 1),
        ];
        TableRow::new(key, if pool.followed { Tone::Plain } else { Tone::Dim }, cells, detail)
    });
    let pools =
        Body::table(&["Pool", "Regime", "Price", "Swaps", "Heat"], 0, pools, "No pool has been seen yet.");
    let rates = view.reserves.iter().map(|reserve| {
        LabeledValue::new(
            &reserve.token,
            format!("{} to lend, {} to borrow", percent(reserve.supply_rate), percent(reserve.borrow_rate)),
        )
    });
    vec![
        own,
        PanelRow::new(
            1,
            [pools.titled(format!("Pools at block {}, {} UTC", view.block, view.time.minute()), 1)],
        ),
        PanelRow::new(0, [Body::lines(rates, "No rate has been seen yet.").titled("The lender", 1)]),
    ]
}

pub(super) fn fleet(view_state: &ViewState, scene: &Scene) -> Vec<PanelRow> {
    let (costs, quote) = (&scene.money.costs, &scene.money.quote);
    let total: f64 = costs.iter().map(|(_, cost)| cost).sum();
    let width = grouped(total, 2).len();
    let costs = costs.iter().map(|(name, cost)| {
        LabeledValue::new(name, format!("{:>width$}", grouped(*cost, 2))).metered(cost / total)
    });
    let members = view_state.surroundings.fleet.iter().zip(0..).map(|(member, key)| {
        let money = |at: usize, show| or_dash(member.money.map(|money| money[at]), show);
        let cells =
            [member.name.clone(), member.state.clone(), money(0, number), money(1, change), money(2, number)];
        TableRow::new(
            key,
            if view_state.name.is(&member.name) { Tone::Accent } else { Tone::Plain },
            cells,
            Vec::new(),
        )
    });
    let heard = scene.hearsay.iter().map(|(label, words)| LabeledValue::new(label, words));
    let heard = Body::lines(heard, "It keeps to itself. `bardo styx join` lets it learn from its siblings.");
    let members = Body::table(
        &["Golem", "State", "Equity", "Return", "Costs"],
        1,
        members,
        "No other Golem has been found.",
    );
    vec![
        PanelRow::new(
            0,
            [Body::lines(costs, "").titled(format!("This line's costs: {} {quote}", number(total)), 1)],
        ),
        PanelRow::new(1, [members.titled("Your Golems", 1)]),
        PanelRow::new(u16::from(!scene.hearsay.is_empty()), [heard.titled("From Styx", 1)]),
    ]
}

pub(super) fn hermes(view_state: &ViewState) -> Vec<PanelRow> {
    let talks = view_state.talks.iter().enumerate().rev().map(|(key, (question, answer))| {
        TableRow::new(
            key as u64,
            Tone::Plain,
            [question.clone()],
            answer.lines().map(|line| LabeledValue::new("", line)).collect(),
        )
    });
    let talks = Body::table(
        &["You asked"],
        0,
        talks,
        "Ask, and Hermes answers from the records of every Golem that you have run here.",
    );
    let rule = view_state
        .scene
        .as_ref()
        .and_then(|scene| scene.rules.first())
        .map_or("a rule".into(), |rule| format!("“{}”", rule.name));
    let ideas = [
        LabeledValue::new("Ask", "What have they learned?"),
        LabeledValue::new("Ask", format!("When did {rule} lose?")),
        LabeledValue::new("Ask", "What did the last to die say should change?"),
        LabeledValue::new("Tell one", format!("@{} the news is out at noon", view_state.name)),
        LabeledValue::new("Tell all", "@all be wary until Monday"),
    ];
    vec![
        PanelRow::new(1, [talks.titled("Meta Hermes", 1)]),
        PanelRow::new(0, [Body::lines(ideas, "").titled("Things to try", 1)]),
    ]
}
