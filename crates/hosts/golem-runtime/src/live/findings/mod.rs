//! Books what the chain shows and the journal lacks: the key's own trades, and what the owner has done.

mod balances;
mod booking;
mod key;
mod owner;

use booking::Booking;
pub(super) use booking::{Aftermath, Findings, tokens};
use golem_core::{Amount, Token};
use golem_custody::{Actor, Claim, HandTransfer, Step, WalletTx};

use super::executor::{LiveExecutor, WalletView};
use crate::context::HostContext;
use crate::state::State;

/// After this long spent asking for the prices of the past, the nearest that are known will do.
const PRICE_PATIENCE: std::time::Duration = std::time::Duration::from_secs(4);

impl LiveExecutor {
    pub(super) fn book_findings(
        &self,
        context: &mut HostContext,
        view: &WalletView,
        findings: &Findings,
    ) -> Aftermath {
        let state = context.state();
        let baseline = state.chain().baseline.as_ref();
        let tokens = tokens(state, &findings.holdings);
        let claim = |&token: &Token| {
            baseline
                .and_then(|baseline| baseline.of(token))
                .map_or(Claim::new(Amount::zero(token)), |known| known.claim.clone())
        };
        let losses =
            Vec::from_iter(tokens[1..].iter().map(|&token| self.unexplained_loss(state, findings, token)));
        let mut booking = Booking {
            claims: tokens.iter().map(claim).collect(),
            is_adopting: baseline.is_some_and(|baseline| baseline.is_adopting),
            executor: self,
            context,
            view,
            findings,
            past: None,
            marked: Vec::new(),
            aftermath: Aftermath::default(),
        };
        let (rpc, venue) = (&self.chain.rpc, &self.chain.venue);
        let give_up = rpc.clock().elapsed() + PRICE_PATIENCE;
        for tx in findings.transactions.iter().filter(|tx| tx.actor != Actor::Sibling) {
            booking.past =
                (rpc.clock().elapsed() < give_up).then(|| venue.snapshot(rpc, &tx.block).ok()).flatten();
            booking.transaction(tx);
        }
        booking.past = None;
        booking.finish(&losses)
    }

    /// How much of a token has left the owner's wallet in no transaction that was found.
    pub(crate) fn unexplained_loss(&self, state: &State, findings: &Findings, token: Token) -> Amount {
        let baseline = state.chain().baseline.as_ref().and_then(|baseline| self.comparable(baseline));
        let Some(standing) = baseline.and_then(|baseline| baseline.of(token)) else {
            return Amount::zero(token);
        };
        let changes = findings.transactions.iter().map(|tx| self.account.outside_change(tx, token));
        changes.fold(standing.outside, |sum, change| sum + change) - findings.holdings.outside(token)
    }
}

impl Booking<'_> {
    fn transaction(&mut self, tx: &WalletTx) {
        let price = self.price(self.executor.chain.venue.base).expect("the main pool has a price");
        let mut steps = self.executor.account.steps(tx, price);
        steps.retain(|step| self.is_in_books(step));
        match tx.actor {
            Actor::Key(tag) => self.key_transaction(tx, tag, &steps),
            Actor::Owner | Actor::Sibling => steps.iter().for_each(|step| self.owner_step(tx, step)),
        }
    }

    /// A grant can name tokens that the strategy does not trade.
    fn is_in_books(&self, step: &Step) -> bool {
        let is_known =
            |amount: &Amount| self.claims.iter().any(|claim| claim.surplus.token() == amount.token());
        match step {
            Step::Swap { paid, received } => is_known(paid) && is_known(received),
            Step::Move(_) => true,
            Step::Adjustment(amount) | Step::Transfer(HandTransfer { amount, .. }) => is_known(amount),
        }
    }
}
