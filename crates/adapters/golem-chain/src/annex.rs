//! A Golem's Annex: the contract, its owner's alone, that holds its liquidity and its loans.

use alloy_primitives::aliases::I24;
use alloy_primitives::{Address, B256, U256, keccak256};
use alloy_sol_types::SolValue;
use golem_core::format::money;
use golem_core::{Amount, Price, Timestamp};
use golem_defi::{Move, MoveKind, Order, Position, Range, Step};
use golem_safety::Permit;
use uniswap_v3_sdk::utils::get_sqrt_ratio_at_tick;

use crate::abi::{self, Annex, Erc20};
use crate::book::{DEPLOYER, compiled};
use crate::venue::{amount, units};
use crate::{Account, Call, ChainError, Holdings, PlannedTx, Rpc, TxReceipt, Venue};

/// PolicyCage's kind of order for a move.
const MOVE: u8 = 3;

/// What an Annex holds at one block.
#[derive(Clone, Copy, Debug)]
pub struct AnnexState {
    range: Option<Range>,
    liquidity: u128,
    fees: [Amount; 2],
    /// What is pledged, lent and owed.
    pub loans: [Amount; 3],
    /// The lender's own figure.
    pub health: f64,
}

impl AnnexState {
    /// Its liquidity, with the pool at this price.
    pub fn position(&self, price: Price) -> Option<Position> {
        self.range.map(|range| Position::found(range, self.liquidity, self.fees, price.to_f64()))
    }

    /// Whether it holds and owes nothing.
    pub fn is_empty(&self) -> bool {
        self.range.is_none() && !self.loans.iter().any(|balance| balance.is_positive())
    }
}

impl Venue {
    /// The salt and the code of the Annex for this owner and key, which fix its address.
    pub(crate) fn annex_code(&self, (owner, key): (Address, Address)) -> (B256, Vec<u8>) {
        let arguments = (owner, self.book.weth, self.book.usdc, self.book.lender, self.pool()).abi_encode();
        let code = match self.is_v4 {
            true => [
                compiled(include_str!("../../../../contracts/artifacts/AnnexV4.hex")),
                arguments,
                self.fee.abi_encode(),
            ]
            .concat(),
            false => {
                [compiled(include_str!("../../../../contracts/artifacts/AnnexV3.hex")), arguments].concat()
            }
        };
        (keccak256(key), code)
    }

    pub(crate) fn annex(&self, parties: (Address, Address)) -> Address {
        let (salt, code) = self.annex_code(parties);
        DEPLOYER.create2_from_code(salt, code)
    }

    /// From ticks that rise with the price to the pool's own, or back.
    fn turned(&self, [lower, upper]: [i32; 2]) -> [i32; 2] {
        if self.is_base_first() { [lower, upper] } else { [-upper, -lower] }
    }

    fn pair(&self, [base, quote]: [U256; 2]) -> [Amount; 2] {
        [amount(base, self.base), amount(quote, self.quote)]
    }

    fn loans(&self, [pledged, lent, debt]: [U256; 3]) -> [Amount; 3] {
        [amount(pledged, self.base), amount(lent, self.quote), amount(debt, self.quote)]
    }

    pub(crate) fn annexed(&self, standing: Annex::Standing) -> AnnexState {
        let [lower, upper] = self.turned([standing.lower.as_i32(), standing.upper.as_i32()]);
        AnnexState {
            range: (standing.liquidity > 0).then_some(Range { lower, upper }),
            liquidity: standing.liquidity,
            fees: self.pair(standing.fees),
            loans: self.loans(standing.loans),
            health: f64::from(standing.health) / 1e18,
        }
    }
}

impl Account {
    /// Its Annex, if its grant lets it do more than swap.
    pub fn annex(&self) -> Option<Address> {
        Some(self.grant.terms()?.market.annex).filter(|annex| !annex.is_zero())
    }

    /// The move that a permit allows, of no more than `most` base and quote tokens. `None` without an Annex, or for a
    /// swap's permit.
    pub fn shift(
        &self,
        permit: &Permit<Order>,
        holdings: &Holdings,
        most: [Amount; 2],
        deadline: Timestamp,
    ) -> Option<Call> {
        let (Step::Move(wanted), annex) = (permit.action().step, self.annex()?) else { return None };
        let [base, quote] = [0, 1].map(|at| wanted.tokens[at].min(most[at]));
        let ticks = self.venue.turned(wanted.range.map_or([0; 2], |range| [range.lower, range.upper]));
        let [lower, upper] = ticks.map(I24::unchecked_from);
        let roots = [get_sqrt_ratio_at_tick(lower).ok()?, get_sqrt_ratio_at_tick(upper).ok()?];
        let moved = abi::Move {
            kind: wanted.kind as u8,
            base: units(base),
            quote: units(quote),
            lower,
            upper,
            roots,
        };
        let act = Call::new(annex, &Annex::actCall { wanted: moved.clone() });
        let none = |tokens: Amount| self.let_annex_take(Amount::zero(tokens.token()));
        let calls = match wanted.pays() {
            true => vec![self.let_annex_take(base), self.let_annex_take(quote), act, none(base), none(quote)],
            false => vec![act],
        };
        let (deadline, turn) = (U256::from(deadline.unix()), holdings.cage?.swaps);
        let order = abi::Order { kind: MOVE, deadline, turn, ..Default::default() };
        self.through_cage((order, moved).abi_encode(), calls)
    }

    fn let_annex_take(&self, tokens: Amount) -> Call {
        let spender = self.annex().expect("the caller has checked");
        Call::new(self.venue.address(tokens.token()), &Erc20::approveCall { spender, amount: units(tokens) })
    }

    /// What a transaction that was sent for this move did.
    pub fn moved(&self, receipt: &TxReceipt, wanted: &Move, price: Price) -> Option<Move> {
        let event: Annex::Moved = receipt.logs.iter().find_map(|log| log.decode(self.annex()?))?;
        let mut moved = Move::new(wanted.kind, self.venue.pair(event.tokens), price);
        (moved.fees, moved.range, moved.liquidity) =
            (self.venue.pair(event.fees), wanted.range, event.liquidity);
        moved.loans = Some(self.venue.loans(event.loans))
            .filter(|_| !matches!(wanted.kind, MoveKind::Provide | MoveKind::Withdraw | MoveKind::Collect));
        Some(moved)
    }

    /// What the owner sends to empty the Annex. Any debt is repaid from their account.
    pub fn emptying(&self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
        let held = self.holdings(rpc, &rpc.head()?)?.annex.filter(|held| !held.is_empty());
        let Some((annex, held)) = self.annex().zip(held) else { return Ok(Vec::new()) };
        let (debt, close) = (held.loans[2], Call::new(annex, &Annex::closeCall {}));
        let close = PlannedTx::new("take back all that is in the Golem's Annex", close);
        let most = debt.scale(1_001, 1_000) + Amount::from_units(10, debt.token());
        // Apart, so that a lender that cannot pay does not keep the liquidity too.
        let wanted = abi::Move {
            kind: MoveKind::Withdraw as u8,
            base: U256::ZERO,
            quote: U256::ZERO,
            lower: I24::ZERO,
            upper: I24::ZERO,
            roots: Default::default(),
        };
        let has_both = held.range.is_some() && held.loans.iter().any(|balance| balance.is_positive());
        let first = has_both.then(|| {
            PlannedTx::new("take back the Golem's liquidity", Call::new(annex, &Annex::actCall { wanted }))
        });
        let rest = match debt.is_positive() {
            false => vec![close],
            true => vec![
                PlannedTx::new(
                    format!("let its Annex repay a debt of {} from your account", money(debt)),
                    self.let_annex_take(most),
                ),
                close,
                PlannedTx::new("end that approval", self.let_annex_take(Amount::zero(debt.token()))),
            ],
        };
        Ok(first.into_iter().chain(rest).collect())
    }
}
