//! Moves liquidity and loans through a Golem's Annex.

use alloy_primitives::U256;
use alloy_primitives::aliases::I24;
use alloy_sol_types::SolValue;
use golem_core::{Amount, Price, Timestamp};
use golem_defi::Order;
use golem_evm::abi::Erc20;
use golem_evm::{Call, TxReceipt, to_units};
use golem_portfolio::{Move, MoveKind, OrderKind};
use golem_safety::Permit;
use uniswap_v3_sdk::utils::get_sqrt_ratio_at_tick;

use crate::abi;
use crate::abi::Annex;
use crate::account::annex::{loan_amounts, orient_ticks, pair_amounts};
use crate::account::holdings::Holdings;
use crate::account::wallet::Account;

/// PolicyCage's kind of order for a move.
const MOVE: u8 = 3;

impl Account {
    /// Redeems a permit for the call of its move, capped at `most` base and quote tokens. `None` without an Annex, or
    /// if the permit is for a swap.
    pub fn annex_move(
        &self,
        permit: Permit<Order>,
        holdings: &Holdings,
        most: [Amount; 2],
        deadline: Timestamp,
    ) -> Option<Call> {
        let (OrderKind::Move(wanted), annex) = (permit.redeem().kind, self.annex()?) else { return None };
        let [base, quote] = [0, 1].map(|at| wanted.tokens[at].min(most[at]));
        let ticks =
            orient_ticks(&self.venue, wanted.range.map_or([0; 2], |range| [range.lower, range.upper]));
        let [lower, upper] = ticks.map(I24::unchecked_from);
        let roots = [get_sqrt_ratio_at_tick(lower).ok()?, get_sqrt_ratio_at_tick(upper).ok()?];
        let moved = abi::Move {
            kind: wanted.kind as u8,
            base: to_units(base),
            quote: to_units(quote),
            lower,
            upper,
            roots,
        };
        let act = Call::new(annex, &Annex::actCall { wanted: moved.clone() });
        let none = |tokens: Amount| self.approve_annex(Amount::zero(tokens.token()));
        let calls = match wanted.pays() {
            true => vec![self.approve_annex(base), self.approve_annex(quote), act, none(base), none(quote)],
            false => vec![act],
        };
        let (deadline, turn) = (U256::from(deadline.unix()), holdings.cage?.swaps);
        let order = abi::Order { kind: MOVE, deadline, turn, ..Default::default() };
        self.through_cage((order, moved).abi_encode(), calls)
    }

    fn approve_annex(&self, tokens: Amount) -> Call {
        let spender = self.annex().expect("the caller has checked");
        Call::new(
            self.venue.address(tokens.token()),
            &Erc20::approveCall { spender, amount: to_units(tokens) },
        )
    }

    /// Reads what a move actually did from its receipt.
    pub fn moved(&self, receipt: &TxReceipt, wanted: &Move, price: Price) -> Option<Move> {
        let event: Annex::Moved = receipt.logs.iter().find_map(|log| log.decode(self.annex()?))?;
        let mut moved = Move::new(wanted.kind, pair_amounts(&self.venue, event.tokens), price);
        (moved.fees, moved.range, moved.liquidity) =
            (pair_amounts(&self.venue, event.fees), wanted.range, event.liquidity);
        moved.loan = Some(loan_amounts(&self.venue, event.loans))
            .filter(|_| !matches!(wanted.kind, MoveKind::Provide | MoveKind::Withdraw | MoveKind::Collect));
        Some(moved)
    }
}
