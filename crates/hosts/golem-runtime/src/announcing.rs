//! What a host writes into the journal only so that the owner is sent it: a halt, a start, a stop and an end.

use golem_core::format::money;

use crate::context::HostContext;
use crate::entry::{Announcement, JournalInput};

impl HostContext {
    /// Called before each commit, so that a halt and the news of it are written together.
    pub(crate) fn announce_halt(&mut self) {
        let is_halted = self.state().engine().cortical_state().is_some_and(|golem| golem.halted);
        if self.was_halted.replace(is_halted) == Some(false) && is_halted {
            let text = format!(
                "a loss limit has been reached, so it sells what it holds and opens nothing new; see `{}`",
                self.command("status")
            );
            self.notice(text.clone());
            self.submit(JournalInput::Announce(Announcement::Halted, text));
        }
    }

    pub(crate) fn announce_start(&mut self) {
        self.announce_halt();
        if let Some(position) = self.position_on_chain().filter(|_| self.state().is_alive()) {
            let text = format!("it is running again, with {position}");
            self.submit(JournalInput::Announce(Announcement::Running, text));
        }
    }

    /// Returns what is to be said if the line has ended with real tokens whose stop can no longer work.
    pub(crate) fn announce_end(&mut self) -> Option<String> {
        let (state, position) = (self.state(), self.position_on_chain()?);
        if state.is_alive() {
            let run = self.command("run --dir");
            let text =
                format!("it has been stopped with {position}, and no stop works until it runs again: {run}");
            self.submit(JournalInput::Announce(Announcement::Stopped, text));
            return None;
        }
        let has_stop = state.trading().strategy().has_stop() || state.portfolio().debt().is_positive();
        if !state.tracker().outline().setup.live || !has_stop {
            return None;
        }
        let exit = self.command("exit");
        let text =
            format!("the line has ended with {position}, and its stops no longer work. To sell now: {exit}");
        self.submit(JournalInput::Announce(Announcement::Unguarded, text.clone()));
        Some(text)
    }

    /// What it holds that a fall in price could cost it, in words. Dust that no sale would pay for is left out.
    fn position_on_chain(&self) -> Option<String> {
        self.state().chain.as_ref()?;
        let (portfolio, gas) = (self.state().portfolio(), self.state().trading().strategy().costs().gas);
        let holdings = portfolio.holdings().iter().filter(|holding| !holding.instrument.is_refuge);
        let tokens =
            holdings.map(|holding| holding.balance).filter(|&balance| portfolio.worth(balance) > gas);
        let mut parts = Vec::from_iter(tokens.map(money));
        let pledged = portfolio.loans().iter().map(|loan| loan.collateral);
        let pledged = pledged.filter(|&tokens| tokens.is_positive() && portfolio.worth(tokens) > gas);
        parts.extend(pledged.map(|tokens| format!("{} pledged", money(tokens))));
        parts.extend((!portfolio.liquidity().is_empty()).then(|| "a range of liquidity".into()));
        parts
            .extend(portfolio.debt().is_positive().then(|| format!("a debt of {}", money(portfolio.debt()))));
        (!parts.is_empty()).then(|| parts.join(" and "))
    }
}
