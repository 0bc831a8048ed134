//! Simulates a call, and bids for its gas.

use golem_core::Span;
use golem_evm::{Call, ChainError, Fees, Fork, Simulated};
use golem_portfolio::{HoldReason, Infeasible};

use super::executor::{LiveExecutor, WalletView};
use super::guards;
use crate::chain_event::TxPurpose;
use crate::state::State;

/// A swap reverts if it has not landed in this long.
pub(super) const DEADLINE: Span = Span::from_seconds(120);
/// Replacements stop outbidding at these multiples of the going fee.
const EXIT_FEE_CAP: u128 = 100;
const ENTRY_FEE_CAP: u128 = 20;

/// A transaction that has been simulated, and that the key can pay for.
pub(super) struct Draft {
    pub(super) purpose: TxPurpose,
    pub(super) simulated: Simulated,
    pub(super) fees: Fees,
}

/// Why there is no draft.
pub(super) enum DraftError {
    /// It must not be sent now.
    Held(HoldReason),
    /// The chain did not answer.
    Chain(ChainError),
}

impl From<ChainError> for DraftError {
    fn from(error: ChainError) -> Self {
        match error {
            ChainError::Reverts(reason) => Self::Held(HoldReason::WouldRevert(reason)),
            error => Self::Chain(error),
        }
    }
}

impl From<HoldReason> for DraftError {
    fn from(reason: HoldReason) -> Self {
        Self::Held(reason)
    }
}

impl From<Infeasible> for DraftError {
    fn from(reason: Infeasible) -> Self {
        Self::Held(reason.into())
    }
}

/// What a draft is made from.
pub(super) struct TxContext<'a> {
    pub(super) state: &'a State,
    pub(super) view: &'a WalletView,
    pub(super) fork: &'a mut Fork,
}

impl LiveExecutor {
    /// Simulates a call and prices it. One that reduces risk skips the gas breaker, and may spend the gas reserve.
    pub(super) fn draft(
        &self,
        tx: &mut TxContext<'_>,
        purpose: TxPurpose,
        call: Call,
        reduces_risk: bool,
    ) -> Result<Draft, DraftError> {
        let WalletView { snapshot, holdings, nonce, .. } = tx.view;
        let record = tx.state.chain();
        let going = Fees::at(snapshot.block.base_fee);
        if !reduces_risk {
            if self.refused_receipt.is_some() {
                return Err(HoldReason::NoReceipts.into());
            }
            guards::gas_price(snapshot, record.median_fee(), self.chain.gas_breaker)?;
        }
        let call = self.writer.tag(&purpose, self.parties.key, snapshot.block.number).attach(call);
        let simulated = match tx.fork.simulate_on_node(self.account.grant().key(), call) {
            Err(ChainError::Reverts(reason)) if reason.is(Simulated::CANNOT_PAY) => {
                return Err(if reduces_risk { HoldReason::NoGas } else { HoldReason::OnlyExitGas }.into());
            }
            outcome => outcome?,
        };

        let fee_cap = if reduces_risk { EXIT_FEE_CAP } else { ENTRY_FEE_CAP };
        let replaced = record.pending.front().filter(|pending| pending.nonce == *nonce);
        let mut fees = match replaced.map(|pending| pending.latest().fees) {
            Some(last) if last.most > going.most * fee_cap => last,
            Some(last) => going.outbidding(last),
            None => going,
        };
        let keeps_reserve = !reduces_risk && tx.state.is_alive();
        let reserve = if keeps_reserve { guards::reserve(snapshot, record.median_fee()) } else { 0 };
        let affordable =
            holdings.gas.saturating_sub(reserve + snapshot.l1_fee) / u128::from(simulated.gas_limit());
        fees.most = fees.most.min(affordable);
        fees.tip = fees.tip.min(fees.most);
        match reduces_risk {
            true if fees.most <= snapshot.block.base_fee => Err(HoldReason::NoGas.into()),
            false if fees.most < going.most => Err(HoldReason::OnlyExitGas.into()),
            _ => Ok(Draft { purpose, simulated, fees }),
        }
    }
}
