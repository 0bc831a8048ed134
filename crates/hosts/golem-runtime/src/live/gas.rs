//! Keeps enough ether in the key to get out, also when gas is dear.

use golem_core::Span;
use golem_core::format::money;
use golem_custody::GasBudget;
use golem_defi::Strategy;
use golem_evm::{ChainError, Fork, ether};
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

/// The wei that a key starts with, for this capital.
fn usual_gas(view: &WalletView) -> u128 {
    GasBudget::new(view.holdings.bounds.capital, view.snapshot.pool).key
}

/// What the key needs, if anything, and the wei that it should have.
fn need(state: &State, view: &WalletView) -> Option<(GasNeed, u128)> {
    let (has, snapshot) = (view.holdings.gas, &view.snapshot);
    let exit = if has_position(state) { ExitGas::of(state.trading().strategy()).cost(snapshot) } else { 0 };
    let least = (2 * exit).max(4 * guards::reserve(snapshot, state.chain().median_fee()));
    let usual = usual_gas(view);
    let need = match has {
        _ if has < exit => GasNeed::Dire,
        _ if has < least => GasNeed::Urgent,
        _ if has < usual / 2 => GasNeed::Early,
        _ => return None,
    };
    Some((need, usual.max(2 * least)))
}

/// As much of what the key lacks as its grant lets it draw, in wei.
fn allowed(state: &State, view: &WalletView, need: GasNeed, wanted: u128) -> u128 {
    let (has, Some(cage)) = (view.holdings.gas, view.holdings.cage) else { return 0 };
    let exit = ExitGas::of(state.trading().strategy()).cost(&view.snapshot);
    // Going past the daily allowance stops that day's purchases, so only a position in need does it.
    let must_overdraw = need > GasNeed::Early && has_position(state) && has + cage.gas < 2 * exit;
    wanted.saturating_sub(has).min(if must_overdraw { cage.exit_gas } else { cage.gas })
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
        let allowed = allowed(state, view, need, wanted);
        let spare = self.owners_spare_ether(state, view, need, allowed)?;
        let is_worth_its_gas = |wei: u128| wei > 2 * REFUEL_GAS * view.snapshot.block.base_fee;
        let cause = match self.account.refuel(allowed.min(spare)) {
            None => "its grant lets it draw none",
            Some(_) if !is_worth_its_gas(allowed) => "its grant lets it draw no more today",
            Some(_) if !is_worth_its_gas(spare) => "your account has too little ether for it to draw",
            Some(call) => {
                let is_urgent = need > GasNeed::Early;
                match self.draft(&mut TxContext { state, view, fork }, TxPurpose::Refuel, call, is_urgent) {
                    Ok(draft) => return Ok(Some(draft)),
                    Err(DraftError::Held(HoldReason::WouldRevert(_))) => "the chain refuses it more",
                    Err(DraftError::Held(_)) => "it has too little left to draw more",
                    Err(DraftError::Chain(error)) => return Err(error.into()),
                }
            }
        };
        self.next_refuel_at = view.now + Span::HOUR;
        let alert = (need > GasNeed::Early).then(|| self.gas_alert(context, view, need, wanted, cause));
        context.alert(Topic::Gas, alert);
        Ok(None)
    }

    /// What the owner's account can give, and still pay for `bardo exit` itself. Nothing is read if nothing may be drawn.
    fn owners_spare_ether(
        &self,
        state: &State,
        view: &WalletView,
        need: GasNeed,
        allowed: u128,
    ) -> Result<u128, ChainError> {
        if allowed == 0 {
            return Ok(0);
        }
        let has = self.chain.rpc.balance(self.account.grant().delegator(), &view.snapshot.block)?;
        let kept = match need {
            // Its owner pays from their own wallet.
            _ if self.account.has_account() => 0,
            GasNeed::Early => usual_gas(view),
            GasNeed::Urgent | GasNeed::Dire => {
                2 * ExitGas::of(state.trading().strategy()).cost(&view.snapshot)
            }
        };
        Ok(has.saturating_sub(kept))
    }

    fn gas_alert(
        &self,
        context: &HostContext,
        view: &WalletView,
        need: GasNeed,
        wanted: u128,
        cause: &str,
    ) -> String {
        let (what, otherwise) = match need {
            GasNeed::Dire => ("may not be able to pay for a stop", way_out(context)),
            GasNeed::Early | GasNeed::Urgent => ("is low on gas", String::new()),
        };
        // Whole doublings, so that the words do not change with every block's fee.
        let enough = ether(usual_gas(view) * wanted.div_ceil(usual_gas(view)).next_power_of_two());
        let (key, fund) = (self.parties.key, context.command("fund"));
        format!(
            "the key {what}, and {cause}. Bring {key} up to {}, as `{fund} --gas {enough}` does{otherwise}",
            money(enough)
        )
    }
}
