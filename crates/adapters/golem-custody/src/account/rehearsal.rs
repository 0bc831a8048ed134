//! Tries a real trade under a grant in revm, so that one which can never trade is refused before anything is paid.

use alloy_eips::eip7702::constants::EIP7702_DELEGATION_DESIGNATOR;
use alloy_primitives::{Bytes, U256};
use alloy_sol_types::SolCall;
use golem_core::{Amount, Span, Timestamp};
use golem_evm::abi::Erc20;
use golem_evm::{BlockHeader, Call, ChainError, Fork, PlannedTx, Rpc, is_revert, to_amount, to_units, usdc};
use golem_portfolio::Side;
use golem_venues::uniswap::ExactInput;

use crate::abi::{PolicyCage, SmartAccount};
use crate::account::holdings::cash_share;
use crate::account::wallet::{Account, BATCH, encode_batch};
use crate::grant::signed::GrantKind;

/// The most USDC that the trial spends, in its smallest unit. It is too little to move a pool.
const TRIAL: u128 = 10_000_000;
/// PolicyCage's refusals that come of the market or of the day's use, and so pass.
const PASSING: [&str; 8] = [
    "OutsideTheBand(uint256)",
    "NoFreshPrice()",
    "SequencerDown()",
    "NotFilled()",
    "TurnoverSpent()",
    "LossSpent()",
    "GasSpent()",
    "NotAnnounced()",
];
const ADVICE: &str = "Set custody.mode = \"account\", which works from any wallet";

impl Account {
    /// Has the key redeem the grant through the delegation manager, on top of the owner's `setup`, and sends nothing.
    /// It fails with [`ChainError::Input`] if the grant can never trade, and returns what stops a trade just now.
    ///
    /// A delegation that awaits its signature cannot be redeemed, so only its account is tried.
    pub fn rehearse(&self, rpc: &Rpc, setup: &[PlannedTx]) -> Result<Option<String>, ChainError> {
        if self.grant.kind() == GrantKind::Permit || !self.is_current() {
            return Ok(None);
        }
        let (head, key) = (rpc.head()?, self.grant.key());
        let now = rpc.clock().now().max(head.time);
        let mut fork = self.after_setup(rpc, &head, setup, now)?;
        let is_delegation = !self.has_account() && !self.grant.is_for_vault();
        if is_delegation && !self.obeys_manager(&mut fork, now)? {
            return Err(ChainError::Input(format!(
                "this grant could never trade: {} is a contract wallet, such as a Safe or a Base Account, that the delegation manager cannot act through. {ADVICE}",
                self.grant.owner()
            )));
        }
        let is_unsigned = self.grant.delegation().is_some_and(|delegation| delegation.signature.is_empty());
        if self.is_float() || (is_delegation && is_unsigned) {
            return Ok(None);
        }
        let Some((trial, fee)) = self.trial(&mut fork, now)? else { return Ok(None) };
        let reason = match fork.simulate(key, trial, now) {
            Ok(_) => return Ok(None),
            Err(ChainError::Reverts(reason)) => reason,
            Err(error) => return Err(error),
        };
        // A fee is in millionths, and a band in ten-thousandths.
        let band = self.grant.bounds().band;
        if is_revert(&reason, "OutsideTheBand(uint256)") && band.saturating_mul(100) <= fee {
            return Err(ChainError::Input(format!(
                "this grant could never buy: the pool's fee alone uses up its band of {band} basis points; raise --band-bps"
            )));
        }
        if PASSING.iter().any(|error| is_revert(&reason, error)) {
            return Ok(Some(reason.to_string()));
        }
        let advice = if is_delegation { format!(". {ADVICE}") } else { String::new() };
        Err(ChainError::Input(format!("this grant cannot trade: in a simulation, {reason}{advice}")))
    }

    /// The chain as the owner's transactions would leave it.
    fn after_setup(
        &self,
        rpc: &Rpc,
        head: &BlockHeader,
        setup: &[PlannedTx],
        now: Timestamp,
    ) -> Result<Fork, ChainError> {
        let (owner, mut fork) = (self.grant.owner(), Fork::new(rpc, head)?);
        if setup.is_empty() {
            return Ok(fork);
        }
        let mut code = rpc.code(owner, head)?;
        fork.act_as(owner)?;
        for tx in setup {
            let Some(call) = tx.call.clone() else {
                code = [&EIP7702_DELEGATION_DESIGNATOR[..], self.venue.book.smart_account.as_slice()]
                    .concat()
                    .into();
                continue;
            };
            drop(fork.apply(owner, call, now).map_err(|error| match error {
                ChainError::Reverts(reason) => {
                    ChainError::Reverts(format!("you could not {}: {reason}", tx.what).into())
                }
                other => other,
            })?);
        }
        fork.set_code(owner, code)?;
        Ok(fork)
    }

    /// Whether the delegator makes a call that the manager asks of it. A wallet's fallback may take any call and do
    /// nothing, so this looks for the call's effect.
    fn obeys_manager(&self, fork: &mut Fork, now: Timestamp) -> Result<bool, ChainError> {
        let (book, owner, mut fork) = (&self.venue.book, self.grant.delegator(), fork.clone());
        let (spender, amount) = (self.grant.key(), U256::from(now.unix()));
        let approval = Call::new(book.usdc, &Erc20::approveCall { spender, amount });
        let calls = Bytes::from(encode_batch(vec![approval]));
        let data = SmartAccount::executeFromExecutorCall { mode: BATCH, calls }.abi_encode();
        fork.act_as(book.delegation_manager)?;
        match fork.apply(book.delegation_manager, Call::encoded(owner, data.into()), now) {
            Ok(_) => Ok(fork.view(book.usdc, &Erc20::allowanceCall { owner, spender })? == amount),
            Err(ChainError::Reverts(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// A small purchase, or with no cash a sale. With neither it draws a wei, which is redeemed in the same way. It
    /// comes with its pool's fee.
    fn trial(&self, fork: &mut Fork, now: Timestamp) -> Result<Option<(Call, u32)>, ChainError> {
        let ((cage, terms), owner, book) = (self.cage_terms()?, self.grant.delegator(), &self.venue.book);
        let books = fork.view(cage, &PolicyCage::booksOfCall { owner, terms: terms.clone() })?;
        let held = fork.view(cage, &PolicyCage::heldOfCall { owner, terms: terms.clone() })?;
        let mut own = |token, share: U256| {
            fork.view(token, &Erc20::balanceOfCall { owner }).map(|balance| balance.min(share))
        };
        let cash = to_amount(own(book.usdc, cash_share(terms, &books))?, self.venue.quote);
        let cash = cash.min(usdc(TRIAL)).min(self.grant.bounds().unannounced);
        let held = to_amount(own(book.weth, held.first().copied().unwrap_or_default())?, self.venue.base);
        // Dust would round to nothing, and be refused for that.
        let (side, pay, bought) = if cash >= usdc(TRIAL / 100) {
            (Side::Buy, cash, self.venue.base)
        } else if held >= Amount::nearest(0.001, self.venue.base) {
            (Side::Sell, Amount::nearest(0.001, self.venue.base), self.venue.quote)
        } else {
            let (rpc, head) = fork.pinned();
            let has_ether = rpc.balance(owner, head)? > 0;
            return Ok(self.refuel(1).filter(|_| has_ether).map(|call| (call, 0)));
        };
        let route = self.best_route(fork, pay, bought, 0.0).map_or(self.venue.direct(), |(route, _)| route);
        let swap = ExactInput {
            token_in: self.venue.address(pay.token()),
            token_out: self.venue.address(bought),
            route,
            amount_in: to_units(pay),
            min_out: U256::ONE,
            deadline: U256::from((now + Span::HOUR).unix()),
        };
        Ok(Some((self.swap_call(&swap, side, books.swaps, None), route.fee)))
    }
}
