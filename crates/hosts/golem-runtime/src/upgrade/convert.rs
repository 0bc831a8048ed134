//! Version 1's types, as today's.

use golem_core::{Amount, Timestamp};
use golem_defi::Revision;
use golem_evm::ether;
use golem_facts::OrderUpdate;
use golem_market_data::{Activity, Interest, Ohlc};
use golem_portfolio::{
    Candles, Execution, Fill, GasPayment, InstrumentId, LiquidityPosition, Loan, Move, OrderBook, OrderError,
    OrderEvent, OrderId, Portfolio, Receipt, TxHash,
};

use super::v1;
use crate::chain_event::{Attempt, ChainEvent, MinedTx, NonceOutcome, Origin, Parties, TxPurpose};
use crate::entry::{Genesis, JournalInput};

pub(super) fn genesis(v1::Genesis { setup, strategy, interval, origin }: v1::Genesis) -> Genesis {
    let parties = |v1::Parties { owner, key, purse, anchors }| Parties {
        owner,
        key,
        grant_kind: purse,
        account: None,
        anchors,
    };
    let origin = origin.map(|old| Origin {
        chain_id: old.chain_id,
        genesis: old.genesis,
        block: old.block,
        nanos: old.nanos,
        parties: old.parties.map(parties),
        parent: old.parent,
    });
    Genesis { setup, strategy, interval, origin }
}

/// `orders` are those that were open before the entry, which came at `now`.
pub(super) fn input(entry: v1::Entry, now: Timestamp, orders: &OrderBook) -> JournalInput {
    match entry {
        v1::Entry::Begin => JournalInput::Begin,
        v1::Entry::Bar(bar) => JournalInput::Market(bar.into()),
        v1::Entry::Busy(bar, old) => JournalInput::Market(Candles {
            bar,
            watched: Vec::new(),
            activity: Some(Box::new(activity(old))),
        }),
        v1::Entry::Outcome(id, result) => {
            let event = match result {
                Ok(old) => {
                    OrderEvent::Filled(Box::new(Execution { time: now, receipt: receipt(old), gas: None }))
                }
                Err(words) => OrderEvent::Failed(OrderError::Rejected(words)),
            };
            let sender = orders.get(OrderId(id)).map(|open| open.order.sender.clone()).unwrap_or_default();
            JournalInput::Order(OrderUpdate { id: OrderId(id), sender, event })
        }
        v1::Entry::Command(command) => JournalInput::Command(command),
        v1::Entry::Revise(old) => {
            let closes = [(InstrumentId(0), old.closes)].into();
            JournalInput::Revise(Box::new(Revision { strategy: old.strategy, closes }))
        }
        v1::Entry::Hasten => JournalInput::Hasten,
        v1::Entry::Inherit(heritage) => JournalInput::Inherit(heritage),
        v1::Entry::Equip(setup) => JournalInput::Equip(setup),
        v1::Entry::Reported(id, response) => JournalInput::Reported(id, response),
        v1::Entry::Steer(steer) => JournalInput::Steer(steer),
        v1::Entry::Import(archive) => JournalInput::Import(archive),
        v1::Entry::Join(reach) => JournalInput::Join(reach),
        v1::Entry::Post(post) => JournalInput::Post(post),
        v1::Entry::Chain(step) => JournalInput::Chain(Box::new(chain_event(*step))),
        v1::Entry::Alert(topic, text) => JournalInput::Alert(topic, text),
    }
}

fn activity(old: v1::Activity) -> Activity {
    Activity {
        is_first_missing: false,
        legs: old.legs,
        liquidity: None,
        interest: old.interest.map(|old| Interest {
            lent: old.lent,
            debt: old.debt,
            collateral: old.pledged,
        }),
        others: old
            .others
            .into_iter()
            .map(|prices| prices.map(|[open, close]| Ohlc::between(open, close)))
            .collect(),
    }
}

fn receipt(old: v1::Receipt) -> Receipt {
    match old {
        v1::Receipt::Fill(old) => Receipt::Fill(fill(old)),
        v1::Receipt::Move(old) => Receipt::Move(moved(old)),
    }
}

pub(super) fn fill(v1::Fill { side, paid, received, price, fee, slippage, gas }: v1::Fill) -> Fill {
    Fill { side, paid, received, price, fee, slippage, gas }
}

pub(super) fn moved(v1::Move { kind, tokens, fees, range, liquidity, price, gas, loans }: v1::Move) -> Move {
    Move { kind, tokens, fees, range, liquidity, price, gas, loan: loans.map(loan) }
}

fn loan([collateral, lent, debt]: [Amount; 3]) -> Loan {
    Loan { collateral, lent, debt }
}

fn liquidity(v1::Position { range, liquidity, deposited, owed }: v1::Position) -> LiquidityPosition {
    LiquidityPosition { range, liquidity, deposited, owed }
}

fn chain_event(step: v1::Step) -> ChainEvent {
    match step {
        v1::Step::Signed(nonce, v1::Attempt { purpose: old, signed, fees, block, time, deadline }) => {
            ChainEvent::Signed(nonce, Attempt { purpose: purpose(old), signed, fees, block, time, deadline })
        }
        v1::Step::Closed(v1::Closing { block, hash, landing }) => ChainEvent::Resolved(NonceOutcome {
            block,
            block_hash: hash,
            mined: landing.map(mined),
            is_unreadable: false,
        }),
        v1::Step::Reorged(count) => ChainEvent::Reorged(count),
        v1::Step::Transfer(amount, hash) => ChainEvent::Transfer(amount, hash),
        v1::Step::Opening(amount) => ChainEvent::OpeningBalance(amount),
        v1::Step::Foreign(nonce) => ChainEvent::ForeignNonce(nonce),
        v1::Step::BaseFees(fees) => ChainEvent::BaseFees(fees),
        v1::Step::Granted(ends) => ChainEvent::Granted(ends),
        v1::Step::Unannounced => ChainEvent::Unannounced,
        v1::Step::Positions(position, loans, price) => {
            ChainEvent::Annex(position.map(liquidity), loan(loans), price)
        }
    }
}

fn purpose(old: v1::Purpose) -> TxPurpose {
    match old {
        v1::Purpose::Swap { order, rule, side, asset, mid, fee, noticed } => TxPurpose::Swap {
            order: OrderId(order),
            sender: rule,
            side,
            asset,
            mid,
            fee,
            was_announced: noticed,
        },
        v1::Purpose::Move { order, rule, wanted, noticed } => {
            let wanted = Box::new(moved(*wanted));
            TxPurpose::Move { order: OrderId(order), sender: rule, wanted, was_announced: noticed }
        }
        v1::Purpose::Approve => TxPurpose::Approve,
        v1::Purpose::Unapprove => TxPurpose::Unapprove,
        v1::Purpose::Announce => TxPurpose::Announce,
        v1::Purpose::Refuel => TxPurpose::Refuel,
        v1::Purpose::Fund => TxPurpose::Fund,
        v1::Purpose::Sweep => TxPurpose::Sweep,
        v1::Purpose::Register(generation) => TxPurpose::Register(generation),
        v1::Purpose::Describe(fingerprint) => TxPurpose::Describe(fingerprint),
        v1::Purpose::Bequeath => TxPurpose::Bequeath,
        v1::Purpose::Anchor(deaths) => TxPurpose::Anchor(deaths),
        v1::Purpose::Void => TxPurpose::Cancel,
    }
}

fn mined(v1::Landing { paid, time, succeeded, receipt: old, agent }: v1::Landing) -> MinedTx {
    let gas = GasPayment { hash: TxHash(paid.hash.0), amount: ether(paid.wei), worth: paid.worth };
    MinedTx { gas, time, succeeded, receipt: old.map(receipt), agent }
}

/// Whether a portfolio holds exactly what version 1's books did.
pub(super) fn holds_the_same(portfolio: &Portfolio, old: v1::Books) -> bool {
    let balances = [old.held].into_iter().chain(old.others.into_iter().flatten().map(|stake| stake.held));
    let loan = loan([old.pledged, old.lent, old.debt]);
    portfolio.cash() == old.cash
        && portfolio.fills() == old.fills
        && portfolio.holdings().iter().map(|holding| holding.balance).eq(balances)
        && portfolio.loan_in(loan.market()) == loan
        && portfolio.liquidity_in(loan.market()).copied() == old.position.map(liquidity)
}
