//! Keeps the books in line with the wallet, whoever has moved its tokens.
//!
//! A Golem's own trades change its books and the chain alike, and so leave the baseline as it is. Only when the
//! balances drift from that are the logs read, to find out who did what.

use golem_core::{Span, Token};
use golem_custody::{HistorySearch, Holdings};
use golem_evm::ChainError;

use super::executor::{LiveExecutor, WalletView};
use super::findings::{Findings, tokens};
use super::reconciler::Search;
use crate::chain_event::ChainEvent;
use crate::chain_record::FloatState;
use crate::context::HostContext;
use crate::entry::Topic;
use crate::error::Error;
use crate::state::State;

/// The logs only say how the balances came about, and the books must not wait for them for good.
const LONGEST_SEARCH: Span = Span::from_seconds(600);
/// While no order can be sent, a search may be this long without progress.
const LONGEST_DOUBT: Span = Span::from_seconds(30);
/// A node that lags by a block or two is no news.
const QUIET_FAILURE: Span = Span::from_seconds(5);
/// With an exit due, the balances are booked after this long, whatever is still unread.
const LONGEST_SEARCH_BEFORE_EXIT: Span = Span::from_seconds(10);
/// How often the journal is told how far the books are known to be right.
const CHECKPOINT_EVERY: Span = Span::HOUR;

/// How the chain differs from what the journal accounts for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Drift {
    None,
    /// Tokens have moved, and the books are still safe to trade on.
    Harmless,
    /// The books may lack a trade, or hold tokens that are no longer the Golem's.
    Doubtful,
}

/// Whether the Golem has itself sent all of this token back to its owner. The books still have it, and no search finds
/// that transaction, since the journal knows it.
fn is_returned(state: &State, holdings: &Holdings, token: Token) -> bool {
    state.chain().totals.float == FloatState::Returned && !holdings.of(token).is_positive()
}

impl LiveExecutor {
    /// Books whatever the journal lacks. Returns whether the books now agree with the wallet.
    pub(super) fn reconcile(&mut self, context: &mut HostContext, view: &WalletView) -> Result<bool, Error> {
        let record = context.state().chain();
        // With a transaction mined, a difference may be the Golem's own doing. A float cannot tell that from the logs.
        if record.pending.front().is_some_and(|first| first.nonce < view.nonce || self.account.is_float()) {
            self.reconciler.is_sure |= record.unread_below(view.nonce).is_empty();
            return Ok(true);
        }
        let mut drift = self.drift(context.state(), &view.holdings, view.nonce);
        self.reconciler.is_sure = drift < Drift::Doubtful;
        let has_exit =
            context.state().open_orders().iter().any(|open| open.order.is_exit && open.hold().is_none());
        if drift == Drift::None {
            self.note_balance(context, view);
        } else if has_exit && drift == Drift::Harmless && self.account.has_own_wallet() {
            // The exit goes first, since nothing that the logs could say would change it.
        } else if let Some(findings) = self.investigate(context, view, drift)? {
            // The books and the balances must be of one chain.
            if self.undo_reorg(context, view)?
                || self.chain.rpc.block(findings.block.number)?.hash != findings.block.hash
            {
                self.reconciler.forget();
                return Ok(false);
            }
            let aftermath = self.book_findings(context, view, &findings);
            self.act_on(context, &aftermath);
            self.reconciler.forget();
            drift = self.drift(context.state(), &view.holdings, view.nonce);
            self.reconciler.is_sure = drift < Drift::Doubtful;
        }
        if self.reconciler.search.is_none() {
            context.alert(Topic::Books, None);
            context.alert(Topic::BooksInDoubt, None);
        } else if !self.account.has_own_wallet() {
            // More tokens in the owner's wallet can hide a sale of the Golem's, until the transfers have been read.
            self.reconciler.is_sure = false;
        }
        Ok(drift == Drift::None)
    }

    fn drift(&self, state: &State, holdings: &Holdings, nonce: u64) -> Drift {
        let (record, books) = (state.chain(), state.portfolio());
        let Some(baseline) = record.baseline.as_ref().filter(|baseline| !baseline.is_adopting) else {
            return Drift::Doubtful;
        };
        let drift_in = |token: Token| {
            if self.account.has_own_wallet() {
                let is_even = self.awaits_capital(state) || holdings.of(token) == books.balance(token);
                return if is_even { Drift::None } else { Drift::Harmless };
            }
            let Some(standing) = self.comparable(baseline).and_then(|baseline| baseline.of(token)) else {
                return Drift::Doubtful;
            };
            let outside =
                if token == books.cash().token() { standing.outside } else { holdings.outside(token) };
            // An owner who takes a surplus out and hands as much back leaves the share as it was.
            let may_be_handed_back = standing.claim.surplus.is_positive()
                && holdings.last_booked > record.booked_to().max(record.checked_to());
            if may_be_handed_back
                || holdings.share_in(token) != Some(books.balance(token) + standing.claim.surplus)
                || outside < standing.outside
            {
                Drift::Doubtful
            } else if outside > standing.outside {
                Drift::Harmless
            } else {
                Drift::None
            }
        };
        match record.unread_below(nonce).is_empty() {
            true => tokens(state, holdings).into_iter().map(drift_in).max().unwrap_or(Drift::None),
            false => Drift::Doubtful,
        }
    }

    /// Moves the point that a search would start from.
    fn note_balance(&mut self, context: &mut HostContext, view: &WalletView) {
        let (head, reconciler) = (&view.snapshot.block, &mut self.reconciler);
        reconciler.search = None;
        let earlier = reconciler.balanced_unconfirmed.get_or_insert_with(|| head.clone());
        if !head.confirms(earlier, self.chain.confirmations) {
            return;
        }
        let earlier = std::mem::replace(earlier, head.clone());
        let block = if head.confirms(head, self.chain.confirmations) { head.number } else { earlier.number };
        reconciler.balanced_at = Some(block);
        let record = context.state().chain();
        let is_due = view.now - reconciler.checkpoint_at >= CHECKPOINT_EVERY || record.has_booked_many();
        if is_due && block > record.checked_to() {
            reconciler.checkpoint_at = view.now;
            context.submit_chain(ChainEvent::Checked(block));
        }
    }

    /// Reads on in the chain's history. `None` while there is nothing sure to book.
    fn investigate(
        &mut self,
        context: &mut HostContext,
        view: &WalletView,
        drift: Drift,
    ) -> Result<Option<Findings>, Error> {
        let (state, rpc, block) = (context.state(), self.chain.rpc.clone(), self.confirmed(view)?);
        let record = state.chain();
        let after = record.checked_to().max(self.reconciler.balanced_at.unwrap_or(0));
        if block.number < record.booked_to().max(record.checked_to()) {
            return Ok(None);
        }
        let holdings = self.account.holdings(&rpc, &block)?;
        let nonce = (!record.unread_below(view.nonce).is_empty())
            .then(|| rpc.nonce(self.parties.key, &block))
            .transpose()?;
        if self.drift(state, &holdings, nonce.unwrap_or(0)) == Drift::None {
            return Ok(None);
        }
        let mut search = self.reconciler.search.take().unwrap_or_else(|| Search {
            history: HistorySearch::after(after),
            began: view.now,
            furthest: (0, view.now),
        });
        if !self.needs_transfers(state, &holdings) {
            search.history.skip_transfers(block.number);
        }
        let nonces = record.unread_below(nonce.unwrap_or(0));
        let read =
            search.history.advance(&self.account, &rpc, &block, &nonces, |hash| record.has_booked(hash));
        let mut findings = Findings {
            transactions: search.history.transactions(&block, &holdings),
            lacks_nonces: nonces.iter().any(|&nonce| !search.history.has_nonce(nonce)),
            is_whole: false,
            block,
            holdings,
            nonce,
        };
        let error = match read {
            Ok(()) if self.explains(state, &findings) => {
                findings.is_whole = true;
                return Ok(Some(findings));
            }
            // A node that lags leaves logs out and says nothing, and a reorg can move them to earlier blocks.
            Ok(()) => {
                (search.history, self.reconciler.balanced_at) =
                    (HistorySearch::after(record.checked_to()), None);
                ChainError::Unanswered("the logs do not add up to the balances".into())
            }
            Err(error) => error,
        };
        let blocks_orders = drift == Drift::Doubtful || !self.account.has_own_wallet();
        if self.is_overdue(&mut search, blocks_orders) {
            return Ok(Some(findings));
        }
        let (topic, outdated) = match blocks_orders {
            true => (Topic::BooksInDoubt, Topic::Books),
            false => (Topic::Books, Topic::BooksInDoubt),
        };
        if view.now - search.began >= QUIET_FAILURE && !state.alerts.contains_key(&topic) {
            let mut words = format!("its tokens have moved, and the transfer cannot be read yet: {error}");
            if blocks_orders {
                words +=
                    &format!(". It sends nothing until it knows; `{}` sells now", context.command("exit"));
            }
            context.alert(outdated, None);
            context.alert(topic, Some(words));
        }
        self.reconciler.search = Some(search);
        Ok(None)
    }

    /// PolicyCage's record has the key's trades and the owner's calls. Plain transfers matter only if they changed something.
    fn needs_transfers(&self, state: &State, holdings: &Holdings) -> bool {
        let baseline = state.chain().baseline.as_ref().and_then(|baseline| self.comparable(baseline));
        let has_moved = |&token: &Token| match baseline.and_then(|baseline| baseline.of(token)) {
            Some(standing) => holdings.outside(token) != standing.outside,
            None => true,
        };
        if self.account.has_own_wallet() {
            // With even books only a nonce is unread, and that is found in far fewer requests than all the logs since.
            let is_even = |&token: &Token| {
                holdings.of(token) == state.portfolio().balance(token) || is_returned(state, holdings, token)
            };
            let is_new = state.chain().baseline.as_ref().is_none_or(|baseline| baseline.is_adopting);
            return is_new || !tokens(state, holdings).iter().all(is_even);
        }
        !self.account.is_current() || tokens(state, holdings)[1..].iter().any(has_moved)
    }

    /// Whether the transactions account for all that could be the key's doing or a loss of the Golem's tokens.
    fn explains(&self, state: &State, findings: &Findings) -> bool {
        let tokens = tokens(state, &findings.holdings);
        if !self.account.has_own_wallet() {
            return tokens[1..]
                .iter()
                .all(|&token| !self.unexplained_loss(state, findings, token).is_positive());
        }
        let adds_up = |&token: &Token| {
            let changes = findings.transactions.iter().map(|tx| self.account.changes(&tx.receipt, token)[1]);
            let expected = changes.fold(state.portfolio().balance(token), |sum, change| sum + change);
            expected == findings.holdings.of(token) || is_returned(state, &findings.holdings, token)
        };
        let is_drawn = findings.holdings.tokens.iter().any(|held| held.is_positive());
        match self.awaits_capital(state) {
            _ if !findings.lacks_nonces => true,
            true => !is_drawn || !findings.transactions.is_empty(),
            false => tokens.iter().all(adds_up),
        }
    }

    fn is_overdue(&self, search: &mut Search, blocks_orders: bool) -> bool {
        let now = self.chain.rpc.clock().now();
        if search.history.progress() > search.furthest.0 {
            search.furthest = (search.history.progress(), now);
        }
        let longest = if self.reconciler.is_exit_due && blocks_orders {
            LONGEST_SEARCH_BEFORE_EXIT
        } else {
            LONGEST_SEARCH
        };
        now - search.began > longest || (blocks_orders && now - search.furthest.1 > LONGEST_DOUBT)
    }
}
