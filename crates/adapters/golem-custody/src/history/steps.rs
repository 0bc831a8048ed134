//! What a transaction did to a Golem's tokens, step by step.

use alloy_primitives::Address;
use alloy_sol_types::{SolCall, SolValue};
use golem_core::{Amount, Price, Token};
use golem_evm::{EventLog, to_amount};
use golem_portfolio::{Move, MoveKind, Range};

use crate::abi::{self, Annex, Delegation, Manager, TradingAccount};
use crate::account::annex::{loan_amounts, orient_ticks, pair_amounts};
use crate::account::wallet::Account;
use crate::history::bookings::Cause;
use crate::history::wallet_tx::{Actor, WalletTx};

/// One thing that was done.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// The key, or the owner's `bardo exit`, traded the Golem's tokens.
    Swap {
        /// What left the wallet.
        paid: Amount,
        /// What came in.
        received: Amount,
    },
    /// Tokens went into or out of its Annex.
    Move(Move),
    /// The owner changed what PolicyCage counts as the Golem's, by this much.
    Adjustment(Amount),
    /// Tokens came into the wallet or left it, and PolicyCage took no part.
    Transfer(HandTransfer),
}

/// What one transaction did to the wallet's balance of one token.
#[derive(Clone, Copy, Debug)]
pub struct HandTransfer {
    /// The change: negative for tokens that left.
    pub amount: Amount,
    /// Where they went or came from.
    pub counterparty: Address,
    /// The quote tokens that came in for them, if it was a sale.
    pub proceeds: Option<Amount>,
    /// All that the wallet then had, if that is known.
    pub(super) balance_after: Option<Amount>,
}

/// The Annex numbers its moves in the order of [`MoveKind`].
pub(super) fn move_kind(number: u8) -> Option<MoveKind> {
    use MoveKind::{Borrow, Collect, Deleverage, Provide, Redeem, Repay, Supply, Withdraw};
    [Provide, Withdraw, Collect, Supply, Redeem, Borrow, Repay, Deleverage].get(usize::from(number)).copied()
}

/// The move that a key's calldata asks PolicyCage for.
fn move_asked(calldata: &[u8]) -> Option<abi::Move> {
    let contexts = Manager::redeemDelegationsCall::abi_decode(calldata).ok()?.contexts;
    let delegations = Vec::<Delegation>::abi_decode(contexts.first()?).ok()?;
    Some(<(abi::Order, abi::Move)>::abi_decode(&delegations.first()?.caveats.first()?.args).ok()?.1)
}

impl Account {
    /// A transaction's steps, in order. `price` is the main market's at the time, which its moves are valued at.
    pub fn steps(&self, tx: &WalletTx, price: Price) -> Vec<Step> {
        match tx.actor {
            Actor::Key(_) => self.key_steps(tx, price),
            Actor::Sibling => Vec::new(),
            Actor::Owner if self.has_own_wallet() => self.hand_transfers(tx),
            Actor::Owner => self.owner_steps(tx, price),
        }
    }

    fn key_steps(&self, tx: &WalletTx, price: Price) -> Vec<Step> {
        let logs = &tx.receipt.logs;
        if let Some(event) = logs.iter().find_map(|log| log.decode(self.annex()?)) {
            let moved = move_asked(&tx.sent.input).and_then(|asked| {
                let [lower, upper] = orient_ticks(&self.venue, [asked.lower.as_i32(), asked.upper.as_i32()]);
                let range = (lower < upper).then_some(Range { lower, upper });
                Some(Move { range, ..self.move_made(move_kind(asked.kind)?, &event, price) })
            });
            return Vec::from_iter(moved.map(Step::Move));
        }
        let cash = self.change(logs, self.venue.quote);
        let mut changes = self.tradable().map(|token| self.change(logs, token));
        match changes.find(|held| held.units().signum() * cash.units().signum() < 0) {
            Some(held) if held.is_positive() => vec![Step::Swap { paid: -cash, received: held }],
            Some(held) => vec![Step::Swap { paid: -held, received: cash }],
            None => self.hand_transfers(tx),
        }
    }

    fn move_made(&self, kind: MoveKind, event: &Annex::Moved, price: Price) -> Move {
        let is_pools = matches!(kind, MoveKind::Provide | MoveKind::Withdraw | MoveKind::Collect);
        Move {
            fees: pair_amounts(&self.venue, event.fees),
            liquidity: event.liquidity,
            loan: (!is_pools).then(|| loan_amounts(&self.venue, event.loans)),
            ..Move::new(kind, pair_amounts(&self.venue, event.tokens), price)
        }
    }

    /// An exit empties the Annex and then sells. Whatever else it changed in the share is an adjustment.
    fn owner_steps(&self, tx: &WalletTx, price: Price) -> Vec<Step> {
        let logs = &tx.receipt.logs;
        let bookings =
            Vec::from_iter(logs.iter().filter_map(|log| self.booking_in(log)).filter(|one| one.is_own));
        let changes = |cause| {
            let bookings = bookings.iter().filter(move |booking| booking.cause == cause);
            bookings.flat_map(|booking| booking.held.into_iter().chain([booking.cash]))
        };
        let reclaimed = logs.iter().filter_map(|log| self.reclaimed_in(log));
        let adjustments = changes(Cause::Adjustment).chain(reclaimed).filter(|change| change.units() != 0);
        let mut steps = Vec::from_iter(adjustments.map(Step::Adjustment));
        let (moves, after_moves) = self.annex_steps(logs, price);
        let is_exit = changes(Cause::Exit).next().is_some();
        if !is_exit && moves.is_empty() {
            return self.hand_transfers(tx).into_iter().chain(steps).collect();
        }
        let sales = if is_exit { self.sales(after_moves) } else { Vec::new() };
        let moved = moves.iter().flat_map(Move::wallet_change);
        let traded =
            Vec::from_iter(moved.chain(sales.iter().flat_map(|&(paid, received)| [-paid, received])));
        let rest = |token: Token| {
            let booked = changes(Cause::Exit).chain(traded.iter().map(|&change| -change));
            booked
                .filter(|change| change.token() == token)
                .fold(Amount::zero(token), |sum, change| sum + change)
        };
        let rests = self.tradable().chain([self.venue.quote]).map(rest).filter(|rest| rest.units() != 0);
        let (gains, losses): (Vec<_>, Vec<_>) = rests.partition(|rest| rest.is_positive());
        steps.extend(gains.into_iter().map(Step::Adjustment));
        steps.extend(moves.into_iter().map(Step::Move));
        steps.extend(sales.into_iter().map(|(paid, received)| Step::Swap { paid, received }));
        steps.extend(losses.into_iter().map(Step::Adjustment));
        steps
    }

    /// The moves that its Annex names in these logs, and the logs that follow its last.
    fn annex_steps<'a>(&self, logs: &'a [EventLog], price: Price) -> (Vec<Move>, &'a [EventLog]) {
        let (mut moves, mut kind, mut rest) = (Vec::new(), None, logs);
        let Some(annex) = self.annex() else { return (moves, rest) };
        for (place, log) in logs.iter().enumerate() {
            if let Some(acting) = log.decode::<Annex::Acting>(annex) {
                kind = move_kind(acting.kind);
            } else if let Some(event) = log.decode(annex) {
                moves.extend(kind.take().map(|kind| self.move_made(kind, &event, price)));
                rest = &logs[place + 1..];
            }
        }
        (moves, rest)
    }

    /// What was paid and received in each of a run of sales.
    fn sales(&self, logs: &[EventLog]) -> Vec<(Amount, Amount)> {
        let paid =
            logs.iter().filter_map(|log| self.tradable().find_map(|token| self.transfer_in(log, token)));
        let received = logs.iter().filter_map(|log| self.transfer_in(log, self.venue.quote));
        // Anyone can send the Annex tokens, which come out with the rest.
        let received = received.filter(|transfer| Some(transfer.counterparty) != self.annex());
        let paid = paid.map(|transfer| -transfer.amount).filter(|paid| paid.is_positive());
        paid.zip(received.map(|transfer| transfer.amount).filter(|received| received.is_positive())).collect()
    }

    /// What a transaction moved by hand. A trading account says which tokens left out of nobody's share, and those that
    /// come in as they are handed to a Golem are its adjustment. Neither is any concern of a sibling's.
    fn hand_change(&self, tx: &WalletTx, token: Token) -> Amount {
        let (logs, mut change) = (&tx.receipt.logs, self.unbooked_change(tx, token));
        if !self.has_account() {
            return change;
        }
        let releases = logs.iter().filter_map(|log| log.decode::<TradingAccount::Released>(self.wallet()));
        for release in releases.filter(|release| release.token == self.venue.address(token)) {
            change += to_amount(release.amount, token);
        }
        let bookings = logs.iter().filter_map(|log| self.booking_in(log));
        let adjusted =
            bookings.filter(|booking| booking.cause == Cause::Adjustment).filter_map(|one| one.held);
        for handed in adjusted.filter(|held| held.token() == token && held.is_positive()) {
            if change.is_positive() {
                change -= handed.min(change);
            }
        }
        change
    }

    /// In the owner's wallet, quote tokens come and go as the owner's own, and are left out.
    fn hand_transfers(&self, tx: &WalletTx) -> Vec<Step> {
        let (logs, quote) = (&tx.receipt.logs, self.venue.quote);
        let tokens = self.has_own_wallet().then_some(quote).into_iter().chain(self.tradable());
        let changes = tokens.map(|token| self.hand_change(tx, token));
        let changes = Vec::from_iter(changes.filter(|net| net.units() != 0));
        let is_one_sale = matches!(changes[..], [only] if !only.is_positive() && only == self.change(logs, only.token()) && !self.has_own_wallet());
        let proceeds = Some(self.change(logs, quote)).filter(|cash| is_one_sale && cash.is_positive());
        let transfer = |amount: Amount| {
            let mut parts = logs.iter().filter_map(|log| self.transfer_in(log, amount.token()));
            let counterparty =
                parts.find(|part| part.amount.is_positive() == amount.is_positive())?.counterparty;
            let balance_after = tx.balances_after.iter().copied().find(|all| all.token() == amount.token());
            Some(Step::Transfer(HandTransfer { amount, counterparty, proceeds, balance_after }))
        };
        changes.into_iter().filter_map(transfer).collect()
    }
}
