//! What a Golem does about others who use its wallet or its key, and what it tells its owner.

use golem_core::format::money;
use golem_core::{Amount, Span};
use golem_heartbeat::Command;
use golem_mortality::Cause;

use super::executor::{LiveExecutor, WalletView};
use super::findings::Aftermath;
use crate::chain_event::ChainEvent;
use crate::context::HostContext;
use crate::entry::{JournalInput, Topic};
use crate::state::State;

/// Cash may be out of the wallet for this long before the books follow, or a rule would rebalance on a passing dip.
const DIP: Span = Span::from_seconds(20);

impl LiveExecutor {
    /// Pauses a Golem that would otherwise buy back what its owner sold, or buy beside another.
    pub(super) fn act_on(&self, context: &mut HostContext, aftermath: &Aftermath) {
        if aftermath.recovered > 0 && !aftermath.has_rival && was_dissolved_too_soon(context.state()) {
            context.notice(
                "it was dissolved before it knew what it held, so a successor is born only to close that",
            );
            context.submit(JournalInput::Begin);
            context.submit(JournalInput::Command(Command::Dissolve));
        }
        if !context.state().is_alive() || !(aftermath.was_sold || aftermath.has_rival) {
            return;
        }
        if !context.state().engine().is_paused() {
            context.submit(JournalInput::Command(Command::Pause));
        }
        let (resume, revoke) = (context.command("resume"), context.command("revoke"));
        if aftermath.was_sold {
            let words = format!(
                "you have sold its tokens, so it is paused and buys nothing back; to let it trade again, run `{resume}`"
            );
            let proceeds = aftermath.proceeds_kept.map(|kept| {
                format!(". The proceeds are yours, and `{} {kept}` hands them to it", context.command("fund"))
            });
            context.alert(Topic::Sold, Some(words + &proceeds.unwrap_or_default()));
        }
        if aftermath.has_rival {
            context.alert(Topic::Writer, Some(format!(
                "another folder is trading with its key, so this one is paused: it buys nothing, and sends an exit only if the other \
                 does not. Stop one of them, and to trade with this one, run `{resume}`. If you have no other, run `{revoke}`"
            )));
        }
    }

    /// Follows the cash in the owner's wallet, and keeps the alerts about its tokens true. Returns whether it may sign.
    pub(super) fn watch_sharing(&mut self, context: &mut HostContext, view: &WalletView) -> bool {
        if !(context.state().engine().is_paused() && context.state().is_alive()) {
            context.alert(Topic::Sold, None);
            context.alert(Topic::Writer, None);
        }
        let is_mined = context.state().chain().pending.front().is_some_and(|first| first.nonce < view.nonce);
        if self.reconciler.is_sure && !is_mined && !self.account.has_own_wallet() {
            self.follow_cash(context, view);
            context.alert(Topic::Taken, taken_warning(context, view));
        }
        let state = context.state();
        let wants_to_send = state.alerts.contains_key(&Topic::Writer) && !state.open_orders().is_empty();
        !self.writer.gives_way(wants_to_send, view.now) && self.reconciler.is_sure
    }

    /// The owner spends their own cash first. What they take of the Golem's is its again when the wallet has it.
    fn follow_cash(&mut self, context: &mut HostContext, view: &WalletView) {
        let cash = context.state().portfolio().cash();
        let short = context.state().chain().shortfall.unwrap_or(Amount::zero(cash.token()));
        let change = (cash + short).min(view.holdings.tokens[0]) - cash;
        if change.units() >= 0 {
            self.reconciler.covered_at = view.now;
        }
        if change.is_positive() {
            context.notice(format!("{} is back in the wallet, and is the Golem's again", money(change)));
            context.submit_chain(ChainEvent::Shortfall(change));
        } else if change.units() < 0 && view.now - self.reconciler.covered_at >= DIP {
            context.notice(format!("{} went out, and is booked as a withdrawal", money(-change)));
            context.submit_chain(ChainEvent::Shortfall(change));
        }
        let short = context.state().chain().shortfall.filter(|_| context.state().is_alive());
        let warning = short.map(|short| {
            format!(
                "your {} lacks {} of the Golem's cash, so it trades with less until that is back; to lower its capital for \
                 good, run `{} -{short}`",
                if self.account.has_account() { "trading account" } else { "wallet" },
                money(short),
                context.command("fund")
            )
        });
        context.alert(Topic::Cash, warning);
    }
}

/// Whether it died at once for holding nothing, and has just found that it does. A line that has anchored its end is over,
/// and what its key has done since is another's.
fn was_dissolved_too_soon(state: &State) -> bool {
    let (books, lives) = (state.portfolio(), state.tracker().lives().len());
    let holds_any = books.has_liquidity_or_loans()
        || books.holdings().iter().any(|holding| holding.balance.is_positive());
    let has_ended = state.chain().totals.anchored.is_some_and(|(_, deaths)| deaths == lives);
    state.death() == Some(Cause::Dissolved) && holds_any && !has_ended
}

/// Tokens that were taken to be the Golem's may have been the owner's, if the wallet still has as many.
fn taken_warning(context: &HostContext, view: &WalletView) -> Option<String> {
    let state = context.state();
    let baseline = state.chain().baseline.as_ref().filter(|_| state.is_alive())?;
    let warnings = baseline.tokens.iter().filter_map(|standing| {
        let (gone, token) = (standing.claim.departed(view.now), standing.outside.token());
        let spare = gone.min(view.holdings.wallet_balance(token) - state.portfolio().balance(token));
        spare.is_positive().then(|| {
            format!(
                "{} left your wallet and is taken to have been the Golem's, so its exits cover that much less; if it \
                 was your own that left, run `{} {spare} {token}`",
                money(gone),
                context.command("fund")
            )
        })
    });
    warnings.reduce(|all, next| format!("{all}. {next}"))
}
