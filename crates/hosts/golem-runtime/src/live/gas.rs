//! Keeps enough ether in the key to get out, also when gas is dear.

use golem_core::Span;
use golem_core::format::money;
use golem_custody::GasBudget;
use golem_defi::Strategy;
use golem_evm::{Fork, ether};
use golem_portfolio::HoldReason;
use golem_venues::MarketSnapshot;

use super::draft::{Draft, DraftError, TxContext};
use super::executor::{LiveExecutor, WalletView};
use super::guards;
use super::orders::LONGEST_EXIT_BACKOFF;
use super::prices::{has_position, way_out};
use crate::chain_event::TxPurpose;
use crate::context::HostContext;
use crate::entry::Topic;
use crate::error::Error;
use crate::state::State;

/// More gas than drawing ether takes.
const REFUEL_GAS: u128 = 300_000;
/// An owner who lacks all that is asked for may have this share of it, or the next.
const PARTS: [u128; 3] = [1, 4, 16];

/// What it takes for a strategy to sell everything.
#[derive(Clone, Copy)]
pub(super) struct ExitGas {
    transactions: u128,
}

impl ExitGas {
    /// A sale in each market, and the steps that free tokens from a pool or a lender.
    pub(super) fn of(strategy: &Strategy) -> Self {
        let markets = strategy.instruments().iter().filter(|instrument| !instrument.is_refuge).count();
        let freeing = usize::from(strategy.provides()) + if strategy.borrows() { 3 } else { 0 };
        Self { transactions: (markets + freeing) as u128 }
    }

    /// In wei, at this block's fees.
    pub(super) fn cost(self, snapshot: &MarketSnapshot) -> u128 {
        self.transactions * (guards::EXIT_GAS * snapshot.block.base_fee + snapshot.l1_fee)
    }

    /// The highest base fee, in wei, at which this many wei pay for it.
    pub(super) fn highest_fee(self, wei: u128, snapshot: &MarketSnapshot) -> u128 {
        (wei / self.transactions).saturating_sub(snapshot.l1_fee) / guards::EXIT_GAS
    }
}

/// How much the key needs more ether.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum GasNeed {
    /// It is under half of what a Golem of its size starts with. The time to draw more is while gas is cheap.
    Early,
    /// A further rise in the fee would leave it unable to get out.
    Urgent,
    /// It may not be able to get out now.
    Dire,
}

/// What the key needs, if anything, and the wei that it should have.
fn need(state: &State, view: &WalletView) -> Option<(GasNeed, u128)> {
    let (has, snapshot) = (view.holdings.gas, &view.snapshot);
    let exit = if has_position(state) { ExitGas::of(state.trading().strategy()).cost(snapshot) } else { 0 };
    let least = (2 * exit).max(4 * guards::reserve(snapshot, state.chain().median_fee()));
    let usual = GasBudget::new(view.holdings.bounds.capital, snapshot.pool).key;
    let need = match has {
        _ if has < exit => GasNeed::Dire,
        _ if has < least => GasNeed::Urgent,
        _ if has < usual / 2 => GasNeed::Early,
        _ => return None,
    };
    Some((need, usual.max(2 * least)))
}

/// The wei to draw, unless the grant allows too few to be worth their own gas.
fn draw(state: &State, view: &WalletView, need: GasNeed, wanted: u128) -> Option<u128> {
    let (has, cage) = (view.holdings.gas, view.holdings.cage?);
    let exit = ExitGas::of(state.trading().strategy()).cost(&view.snapshot);
    // Going past the daily allowance stops that day's purchases, so only a position in need does it.
    let must_overdraw = need > GasNeed::Early && has_position(state) && has + cage.gas < 2 * exit;
    let amount = wanted.saturating_sub(has).min(if must_overdraw { cage.exit_gas } else { cage.gas });
    Some(amount).filter(|&amount| amount > 2 * REFUEL_GAS * view.snapshot.block.base_fee)
}

/// Whether a key with this many wei may be too poor for even one sale at this block's fees.
pub(super) fn cannot_pay_for_a_sale(wei: u128, snapshot: &MarketSnapshot) -> bool {
    wei < ExitGas { transactions: 1 }.cost(snapshot)
}

impl LiveExecutor {
    /// Draws ether from the owner, if the key needs it at least this much. The owner is told when it is needed and
    /// cannot be had.
    pub(super) fn draft_refuel(
        &mut self,
        context: &mut HostContext,
        fork: &mut Fork,
        view: &WalletView,
        at_least: GasNeed,
    ) -> Result<Option<Draft>, Error> {
        let state = context.state();
        let Some((need, wanted)) = need(state, view).filter(|_| state.is_alive() && !view.holdings.revoked)
        else {
            context.alert(Topic::Gas, None);
            return Ok(None);
        };
        let is_resting = need == GasNeed::Early && view.now < self.next_refuel_at;
        if need < at_least
            || is_resting
            || state.chain().totals.chore_reverts.holds(view.now, LONGEST_EXIT_BACKOFF)
        {
            return Ok(None);
        }
        let mut refusal = None;
        for amount in
            draw(state, view, need, wanted).into_iter().flat_map(|amount| PARTS.map(|part| amount / part))
        {
            let call = self.account.refuel(amount).expect("there is a cage");
            match self.draft(
                &mut TxContext { state, view, fork },
                TxPurpose::Refuel,
                call,
                need > GasNeed::Early,
            ) {
                Ok(draft) => return Ok(Some(draft)),
                Err(DraftError::Held(reason)) => refusal = Some(reason),
                Err(DraftError::Chain(error)) => return Err(error.into()),
            }
        }
        self.next_refuel_at = view.now + Span::HOUR;
        let alert = (need > GasNeed::Early).then(|| self.gas_alert(context, view, need, refusal));
        context.alert(Topic::Gas, alert);
        Ok(None)
    }

    fn gas_alert(
        &self,
        context: &HostContext,
        view: &WalletView,
        need: GasNeed,
        refusal: Option<HoldReason>,
    ) -> String {
        let cause = match refusal {
            Some(HoldReason::WouldRevert(_)) => "your account has too little ether for it to draw",
            Some(_) => "it has too little left to draw more",
            None if view.holdings.cage.is_some() => "its grant lets it draw no more today",
            None => "its grant lets it draw none",
        };
        let (what, otherwise) = match need {
            GasNeed::Dire => ("may not be able to pay for a stop", way_out(context)),
            GasNeed::Early | GasNeed::Urgent => ("is low on gas", String::new()),
        };
        let more = money(ether(GasBudget::new(view.holdings.bounds.capital, view.snapshot.pool).key));
        let (key, fund) = (self.parties.key, context.command("fund"));
        format!("the key {what}, and {cause}. Send {more} to {key}, or run `{fund} --gas`{otherwise}")
    }
}
