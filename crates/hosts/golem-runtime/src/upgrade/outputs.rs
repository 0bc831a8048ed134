//! What version 1 recorded of its decisions, as scripts for today's engine.

use std::collections::{BTreeMap, BTreeSet};

use golem_core::{Amount, Untrusted};
use golem_defi::{Order, Trading};
use golem_facts::{RuleOutline, source_named};
use golem_heartbeat::{EffectId, RecordedAction, Script, Source};
use golem_mortality::Cause;
use golem_portfolio::{Move, MoveKind, OrderKind, PlacedOrder, Receipt, Side, Swap};
use golem_store::Upgrade;

use super::{convert, v1};
use crate::codec::decode;
use crate::error::Error;
use crate::post::Said;

/// An order, of which version 1 kept only a digest, and then a line in the books if it filled.
struct OldOrder {
    id: u64,
    digest: [i128; 2],
    filled: Option<Box<(Untrusted, Receipt)>>,
}

/// What one input caused.
#[derive(Default)]
pub(super) struct Caused {
    order: Option<OldOrder>,
    /// The text of a testament.
    pub(super) testament: Option<String>,
    pub(super) said: Vec<Said>,
}

/// All of a file's outputs.
pub(super) struct Outputs {
    /// What each input caused, by its number. Most caused nothing.
    pub(super) by_input: BTreeMap<u64, Caused>,
    /// The id of every order.
    pub(super) orders: BTreeSet<u64>,
    /// How many lines of the books are fills or moves.
    pub(super) executions: usize,
}

pub(super) fn read_all(upgrade: &Upgrade<'_>) -> Result<Outputs, Error> {
    let mut executions = 0;
    let (store, mut all) = (upgrade.store, BTreeMap::<u64, Caused>::new());
    upgrade.outputs::<Error>(|output| {
        match output.kind.as_str() {
            v1::ORDER => {
                let (id, digest) = decode(store, &output.body)?;
                all.entry(output.seq).or_default().order = Some(OldOrder { id, digest, filled: None });
            }
            v1::TESTAMENT => {
                all.entry(output.seq).or_default().testament =
                    Some(decode::<v1::Testament>(store, &output.body)?.text);
            }
            v1::WORD => all.entry(output.seq).or_default().said.push(decode(store, &output.body)?),
            v1::LINE => {
                let filled = match decode(store, &output.body)? {
                    v1::Line::Trade(trade, _) => (trade.rule, Receipt::Fill(convert::fill(trade.fill))),
                    v1::Line::Move(movement, _) => {
                        (movement.rule, Receipt::Move(convert::moved(movement.moved)))
                    }
                    v1::Line::Gas(_)
                    | v1::Line::Transfer(_)
                    | v1::Line::Liquidation(_)
                    | v1::Line::Struck(_) => {
                        return Ok(());
                    }
                };
                executions += 1;
                // There was one order at a time. After a reorg a line can be of an earlier one, which is passed over.
                let last = all.range_mut(..output.seq).rev().find_map(|(_, caused)| caused.order.as_mut());
                if let Some(order) = last.filter(|order| order.could_have_done(&filled.1)) {
                    order.filled.get_or_insert(Box::new(filled));
                }
            }
            other => {
                return Err(store
                    .damaged(format_args!("it has an output of the unknown kind {other:?}"))
                    .into());
            }
        }
        Ok(())
    })?;
    let orders = all.values().filter_map(|caused| Some(caused.order.as_ref()?.id)).collect();
    Ok(Outputs { by_input: all, orders, executions })
}

impl Caused {
    pub(super) fn script(&self, trading: &Trading, rules: &[RuleOutline]) -> Script<Order> {
        Script {
            actions: self.order.iter().map(|order| order.recorded(trading, rules)).collect(),
            death: self.testament.as_deref().and_then(cause_in),
            allows_heir: true,
        }
    }
}

/// A testament's wording is all that version 1 kept of the cause.
fn cause_in(testament: &str) -> Option<Cause> {
    const CAUSES: [(&str, Cause); 8] = [
        ("its credit ran out", Cause::Economic),
        ("its forecasts stopped fitting the world", Cause::Epistemic),
        ("chance, which grows with age", Cause::Stochastic),
        ("it reached its tick limit", Cause::Hayflick),
        ("its owner killed it", Cause::Killed),
        ("its owner dissolved it", Cause::Dissolved),
        ("its grant or its hosting was ending", Cause::Expired),
        ("its grant was revoked or had run out", Cause::Revoked),
    ];
    let (_, rest) = testament.split_once("Cause of death: ")?;
    CAUSES.into_iter().find(|(words, _)| rest.starts_with(words)).map(|(_, cause)| cause)
}

impl OldOrder {
    /// The last byte of a digest's first number is 0 for a purchase, 1 for a sale, and more for each kind of move.
    fn side(&self) -> Option<Side> {
        [Side::Buy, Side::Sell].get(self.digest[0] as u8 as usize).copied()
    }

    fn could_have_done(&self, receipt: &Receipt) -> bool {
        match receipt {
            Receipt::Fill(fill) => {
                let swap = Swap { side: fill.side, pay: fill.paid, expected: fill.received, capped_by: None };
                OrderKind::Swap(swap).digest()[0] == self.digest[0]
            }
            Receipt::Move(moved) => OrderKind::Move(*moved).digest()[0] == self.digest[0],
        }
    }

    fn recorded(&self, trading: &Trading, rules: &[RuleOutline]) -> RecordedAction<Order> {
        let by = self.filled.as_ref().and_then(|filled| source_named(&filled.0, rules));
        let action = self.kind(trading).map(|kind| {
            let is_exit = match kind {
                OrderKind::Swap(swap) => {
                    swap.side == Side::Sell || trading.portfolio().holding(swap.asset()).instrument.is_refuge
                }
                OrderKind::Move(moved) => {
                    !matches!(moved.kind, MoveKind::Provide | MoveKind::Supply | MoveKind::Borrow)
                }
            };
            let rule = if let Some(Source::Rule(rule)) = by { Some(rule) } else { None };
            let sender = Untrusted::default();
            trading.recorded_order(&PlacedOrder {
                kind,
                is_exit,
                needs_sales: false,
                sender,
                rule,
                follows: None,
                trigger_price: None,
            })
        });
        RecordedAction { id: EffectId(self.id), by, digest: self.digest, action }
    }

    /// The order, for when today's engine would not have sent the very same. A swap's digest has its token, its side and
    /// what it pays. A move is known only if it filled.
    fn kind(&self, trading: &Trading) -> Option<OrderKind> {
        let receipt = self.filled.as_ref().map(|filled| filled.1);
        let Some(side) = self.side() else {
            let Receipt::Move(moved) = receipt? else { return None };
            return Some(OrderKind::Move(Move { loan: None, ..moved }));
        };
        trading.portfolio().holdings().iter().find_map(|holding| {
            let market = holding.instrument.market;
            let (paid, received) =
                if side == Side::Buy { (market.quote, market.base) } else { (market.base, market.quote) };
            let pay = Amount::from_units(self.digest[1], paid);
            let simulated =
                holding.price.and_then(|price| trading.simulator().costs.fill(market, side, pay, price).ok());
            let expected = simulated.map_or(Amount::from_units(1, received), |fill| fill.received);
            Some(OrderKind::Swap(Swap { side, pay, expected, capped_by: None }))
                .filter(|kind| kind.digest() == self.digest)
        })
    }
}
