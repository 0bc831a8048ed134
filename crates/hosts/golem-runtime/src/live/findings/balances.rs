//! Squares the books with the balances, once the transactions are booked.

use golem_core::{Amount, Token, Untrusted};
use golem_custody::Claim;
use golem_defi::UNKNOWN_SENDER;
use golem_portfolio::{Execution, Receipt};

use super::booking::{Aftermath, Booking, Findings};
use crate::chain_event::{Baseline, ChainEvent, TokenStanding};

impl Booking<'_> {
    /// The balances are the truth, so whatever the transactions leave unexplained is booked with no transaction's name.
    pub(super) fn finish(mut self, losses: &[Amount]) -> Aftermath {
        let Findings { block, holdings, .. } = self.findings;
        if !self.executor.awaits_capital(self.context.state()) {
            if self.findings.lacks_nonces && !self.findings.is_whole {
                self.infer_fill();
            }
            for &gone in
                losses.iter().filter(|gone| gone.is_positive() && !self.executor.account.has_own_wallet())
            {
                let own = self.own(gone.token());
                let change = self.claim(gone.token()).after_loss(own, gone, block.time);
                self.transfer(block.time, None, change, false);
            }
            for token in Vec::from_iter(self.claims.iter().map(|claim| claim.surplus.token())) {
                let change = self.rest(token);
                self.transfer(block.time, None, change, false);
            }
        }
        for (token, _) in std::mem::take(&mut self.marked) {
            self.mark(self.view.now, token, self.price_in(&self.view.snapshot, token));
        }
        let standing = |claim: Claim| TokenStanding::new(holdings, self.own(claim.surplus.token()), claim);
        let baseline = Baseline {
            block: block.number,
            tokens: self.claims.iter().cloned().map(standing).collect(),
            is_current_cage: self.executor.account.is_current(),
            is_adopting: false,
        };
        let read = self.findings.transactions.iter().map(|tx| tx.sent.hash).collect();
        self.context.submit_chain(ChainEvent::Reconciled { baseline, read, nonce: self.findings.nonce });
        self.tell();
        self.aftermath
    }

    /// By how much the books must still change to hold what the chain shows.
    fn rest(&mut self, token: Token) -> Amount {
        let (holdings, own) = (&self.findings.holdings, self.own(token));
        let is_cash = token == self.quote();
        // The owner's wallet can be short of cash for a while, which is booked apart.
        let there = if is_cash && !self.executor.account.has_own_wallet() {
            holdings.share[0]
        } else {
            holdings.of(token)
        };
        if self.executor.account.has_own_wallet() {
            return there - own;
        }
        let carried_over = there - own - self.claim(token).surplus;
        match self.is_adopting && !is_cash && carried_over.is_positive() {
            true => carried_over,
            false => (there - own).min(Amount::zero(token)),
        }
    }

    /// With no logs to go by, a key that has traded one token has made one fill, at the price that the balances give.
    fn infer_fill(&mut self) {
        let (account, holdings) = (&self.executor.account, &self.findings.holdings);
        let change = |claim: &Claim| {
            let token = claim.surplus.token();
            let there = holdings
                .share_in(token)
                .filter(|_| !account.has_own_wallet())
                .map(|share| share - claim.surplus);
            there.unwrap_or(holdings.of(token)) - self.own(token)
        };
        let changes = Vec::from_iter(self.claims.iter().map(change).filter(|change| change.units() != 0));
        let fee = self.executor.chain.venue.fee_share();
        let fill = match changes[..] {
            [cash, held] if cash.token() == self.quote() && held.is_positive() => self.fill(-cash, held, fee),
            [cash, held] if cash.token() == self.quote() => self.fill(-held, cash, fee),
            _ => None,
        };
        let Some(fill) = fill else { return };
        let execution = Execution { time: self.findings.block.time, receipt: Receipt::Fill(fill), gas: None };
        self.mark(execution.time, fill.quantity().token(), Some(fill.price));
        self.context.submit_chain(ChainEvent::Executed(Untrusted::new(UNKNOWN_SENDER), Box::new(execution)));
        self.aftermath.recovered += 1;
    }
}
