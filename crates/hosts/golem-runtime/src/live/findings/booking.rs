//! What one pass over the chain's findings works with, and the entries that each part of it makes.

use golem_core::format::{count, money};
use golem_core::{Amount, Price, Share, Timestamp, Token};
use golem_custody::{Claim, Holdings, WalletTx};
use golem_evm::{B256, BlockHeader};
use golem_portfolio::{Fill, Side};
use golem_venues::{ExtraToken, MarketSnapshot};

use crate::chain_event::{ChainEvent, OutsideTransfer};
use crate::context::HostContext;
use crate::live::executor::{LiveExecutor, WalletView};
use crate::live::guards;
use crate::state::State;

/// What the chain shows at a block that is deep enough to book from, and how it came to that.
pub(crate) struct Findings {
    pub(crate) block: BlockHeader,
    pub(crate) holdings: Holdings,
    /// The key's next nonce, if it has sent anything that the journal lacks.
    pub(crate) nonce: Option<u64>,
    pub(crate) transactions: Vec<WalletTx>,
    /// Whether the key has sent anything that was not found.
    pub(crate) lacks_nonces: bool,
    /// Whether the search came to its end.
    pub(crate) is_whole: bool,
}

/// The tokens that are both in the books and in the grant, the quote token first.
pub(crate) fn tokens(state: &State, holdings: &Holdings) -> Vec<Token> {
    let books = state.portfolio();
    let tokens = holdings.share.iter().map(|share| share.token());
    tokens.filter(|&token| token == books.cash().token() || books.find(token).is_some()).collect()
}

/// What the owner is to be told once everything is booked.
#[derive(Default)]
pub(crate) struct Aftermath {
    /// The orders that were recovered.
    pub(crate) recovered: u64,
    /// Whether the owner has sold some of its position.
    pub(crate) was_sold: bool,
    /// What those sales brought that is not the Golem's to spend.
    pub(crate) proceeds_kept: Option<Amount>,
    /// Whether its key has placed an order from elsewhere since this process began.
    pub(crate) has_rival: bool,
    /// Whether its key has sent anything that no Golem signed.
    pub(super) has_stranger: bool,
}

/// One pass over the findings. It makes no request that can fail, so it books all or, in a crash, nothing.
pub(super) struct Booking<'a> {
    pub(super) executor: &'a LiveExecutor,
    pub(super) context: &'a mut HostContext,
    pub(super) view: &'a WalletView,
    pub(super) findings: &'a Findings,
    /// For each token that is reconciled, the quote token first.
    pub(super) claims: Vec<Claim>,
    pub(super) is_adopting: bool,
    /// The market at the transaction that is being booked, if the node still has it.
    pub(super) past: Option<MarketSnapshot>,
    /// The tokens whose price in the books is now one of the past.
    pub(super) marked: Vec<(Token, Price)>,
    pub(super) aftermath: Aftermath,
}

impl Booking<'_> {
    /// Books a deposit, or a withdrawal of no more than the books hold.
    pub(super) fn transfer(&mut self, time: Timestamp, hash: Option<B256>, amount: Amount, is_return: bool) {
        let amount = -(-amount).min(self.own(amount.token()));
        if amount.units() == 0 {
            return;
        }
        let books = self.context.state().portfolio();
        let is_newborn = books.fills() == 0 && books.time_weighted_return().is_none();
        let is_opening = (self.is_adopting && hash.is_none())
            || (is_newborn && self.executor.account.grant().is_for_vault());
        if amount.token() != self.quote() {
            self.mark(time, amount.token(), self.price(amount.token()));
        } else if is_opening {
            return self.context.submit_chain(ChainEvent::OpeningBalance(amount));
        }
        let what = match amount.is_positive() {
            _ if is_return => "came back, and is the Golem's again",
            true => "came in, and is booked as a deposit",
            false => "went out, and is booked as a withdrawal",
        };
        self.context.notice(format!("{} {what}", money(amount.abs())));
        self.context.submit_chain(ChainEvent::Transferred(OutsideTransfer { time, amount, hash, is_return }));
    }

    pub(super) fn tell(&mut self) {
        if self.aftermath.recovered > 0 {
            let orders = count(self.aftermath.recovered, "order");
            self.context.notice(format!(
                "the chain shows {orders} of its key's that this folder lacked; its books now have all"
            ));
        }
        if (self.aftermath.has_stranger || self.findings.lacks_nonces) && !self.view.holdings.revoked {
            let revoke = self.context.command("revoke");
            self.context.notice(format!(
                "the Golem's key has sent a transaction from elsewhere; if that was neither you nor this Golem, run `{revoke}`"
            ));
        }
    }

    /// A swap of these amounts. Nothing says what the market's price was, so it has no slippage.
    pub(super) fn fill(&self, paid: Amount, received: Amount, fee: Share) -> Option<Fill> {
        if !paid.is_positive() || !received.is_positive() {
            return None;
        }
        let side = if paid.token() == self.quote() { Side::Buy } else { Side::Sell };
        let (base, quote) = if side == Side::Buy { (received, paid) } else { (paid, received) };
        let rough = Price::nearest(quote.to_f64() / base.to_f64(), 12).ok()?;
        let price = Fill::observed(side, paid, received, rough, fee).ok()?.price;
        Fill::observed(side, paid, received, price, fee)
            .ok()
            .map(|fill| Fill { slippage: Amount::zero(quote.token()), ..fill })
    }

    /// Gives the books the price and the time of what is booked next.
    pub(super) fn mark(&mut self, time: Timestamp, token: Token, price: Option<Price>) {
        let Some(price) = price else { return };
        self.marked.retain(|(marked, _)| *marked != token);
        self.marked.push((token, price));
        self.context.submit_chain(ChainEvent::Marked(time, token, price));
    }

    /// A token's price at the transaction that is being booked, or else the nearest that is known.
    pub(super) fn price(&self, token: Token) -> Option<Price> {
        let last_booked = self.marked.iter().find(|(marked, _)| *marked == token).map(|&(_, price)| price);
        let then = self.past.as_ref().and_then(|snapshot| self.price_in(snapshot, token));
        then.or(last_booked).or_else(|| self.price_in(&self.view.snapshot, token))
    }

    pub(super) fn price_in(&self, snapshot: &MarketSnapshot, token: Token) -> Option<Price> {
        let (venue, bounds, time) = (&self.executor.chain.venue, &self.executor.bounds, snapshot.block.time);
        if token == venue.base {
            return Some(guards::mark(snapshot, bounds, time));
        }
        let is_refuge = self.context.state().portfolio().holding(token).instrument.is_refuge;
        Some(snapshot.price_of(&venue.book, ExtraToken { token, is_refuge }, bounds.oracle_age, time)?.price)
    }

    pub(super) fn claim(&mut self, token: Token) -> &mut Claim {
        self.claims
            .iter_mut()
            .find(|claim| claim.surplus.token() == token)
            .expect("the token is in the books")
    }

    pub(super) fn own(&self, token: Token) -> Amount {
        self.context.state().portfolio().balance(token)
    }

    pub(super) fn quote(&self) -> Token {
        self.executor.chain.venue.quote
    }
}
