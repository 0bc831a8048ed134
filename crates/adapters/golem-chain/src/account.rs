//! The calls that a Golem's key makes under its grant, and what their receipts mean.

use std::ops::RangeInclusive;

use alloy_primitives::aliases::U24;
use alloy_primitives::{Address, B256, Bytes, U256};
use alloy_sol_types::{SolCall, SolEvent, SolValue};
use golem_core::{Amount, Timestamp, Token};
use golem_defi::Side;
use golem_safety::Permit;
use serde_json::json;

use crate::abi::{
    self, Delegation, Erc20, Execution, Manager, Order, Permit2, Router, TokenPermissions, V4, Warden,
};
use crate::grant::SignedGrant;
use crate::venue::{amount, units};
use crate::{AddressBook, Call, ChainError, EventLog, Grant, Holdings, Route, Rpc, TxReceipt, Venue};

/// A stop waits while the logs are searched.
const SEARCH: std::time::Duration = std::time::Duration::from_secs(5);
/// PolicyCage's kinds of order.
const BUY: u8 = 0;
const SELL: u8 = 1;
const REFUEL: u8 = 2;
/// ERC-7579's modes for one call, and for a batch that reverts whole.
const SINGLE: B256 = B256::ZERO;
const BATCH: B256 =
    alloy_primitives::b256!("0x0100000000000000000000000000000000000000000000000000000000000000");

/// Tokens that came into a wallet, or below zero went out.
#[derive(Clone, Copy, Debug)]
pub struct WalletTransfer {
    /// How many.
    pub amount: Amount,
    /// In which transaction.
    pub transaction: B256,
}

/// A grant, and the pool that it is used in.
#[derive(Clone, Debug)]
pub struct Account {
    pub(crate) venue: Venue,
    pub(crate) grant: Grant,
    pub(crate) anchors: Address,
}

impl Account {
    /// Fails if the grant is for another chain or pool.
    pub fn new(venue: Venue, grant: Grant) -> Result<Self, ChainError> {
        grant.check_fits(&venue)?;
        Ok(Self { venue, grant, anchors: AddressBook::anchors() })
    }

    /// The pool.
    pub fn venue(&self) -> &Venue {
        &self.venue
    }

    /// The grant.
    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    /// Whether the tokens are in the key's own wallet, and not in the owner's.
    pub fn is_float(&self) -> bool {
        !matches!(self.grant.signed, SignedGrant::Cage { .. })
    }

    /// Whether all that is in the wallet is the Golem's to trade: it is a float or a vault.
    pub fn has_own_wallet(&self) -> bool {
        self.is_float() || self.grant.is_for_vault()
    }

    /// The wallet that holds the tokens.
    pub fn wallet(&self) -> Address {
        if self.is_float() { self.grant.key() } else { self.grant.owner() }
    }

    /// A swap of `pay`, or of what the permit allows if that is less. Under PolicyCage it can follow only the
    /// swaps that `holdings` has seen. Without a permit there is none:
    ///
    /// ```compile_fail,E0308
    /// fn unchecked(account: golem_chain::Account, order: golem_defi::Order, holdings: golem_chain::Holdings) {
    ///     account.swap(&order, &holdings, account.venue().direct(), holdings.tokens, Default::default());
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// If the permit is for a move.
    pub fn swap(
        &self,
        permit: &Permit<golem_defi::Order>,
        holdings: &Holdings,
        route: Route,
        [pay, least]: [Amount; 2],
        deadline: Timestamp,
    ) -> Call {
        let (venue, wanted) = (&self.venue, permit.action().swap().expect("the permit is for a swap"));
        let ([from, to], terms) =
            ([wanted.pay, wanted.expected].map(|tokens| venue.address(tokens.token())), self.grant.terms());
        let [fee, second_fee] = [route.fee, route.hop.map_or(0, |(_, fee)| fee)].map(U24::saturating_from);
        // What the terms do not name has no number, and PolicyCage then refuses the calls.
        let number = |place: Option<usize>| U256::from(place.map_or(0, |place| place + 1));
        let asset =
            terms.and_then(|terms| terms.others.iter().position(|other| [from, to].contains(&other.token)));
        let hop = terms
            .zip(route.hop)
            .and_then(|(terms, (hop, _))| terms.market.hops.iter().position(|known| *known == hop));
        let order = Order {
            kind: if wanted.side == Side::Sell { SELL } else { BUY },
            amountIn: units(pay.min(wanted.pay)),
            minOut: units(least).max(U256::ONE),
            deadline: U256::from(deadline.unix()),
            turn: holdings.cage.map_or(U256::ZERO, |cage| cage.swaps),
            asset: number(asset),
            route: abi::Route { isV4: route.is_v4, fee, hop: number(hop), secondFee: second_fee },
        };
        let Order { amountIn: paid, minOut: least, deadline, .. } = order;
        let call = match terms.filter(|_| route.is_v4) {
            Some(terms) => Call::new(
                terms.market.routerV4,
                &V4::swapCall { tokenIn: from, tokenOut: to, fee, amountIn: paid, minOut: least, deadline },
            ),
            None => {
                let between =
                    route.hop.map(|(hop, _)| (hop, second_fee).abi_encode_packed()).unwrap_or_default();
                let path = [(from, fee).abi_encode_packed(), between, to.to_vec()].concat().into();
                let swap = Router::ExactInput {
                    path,
                    recipient: self.wallet(),
                    amountIn: paid,
                    amountOutMinimum: least,
                };
                let calls =
                    [Router::refundETHCall {}.abi_encode(), Router::exactInputCall { swap }.abi_encode()];
                Call::new(
                    venue.book.router,
                    &Router::multicallCall { deadline, calls: calls.map(Bytes::from).into() },
                )
            }
        };
        let approval = Call::new(from, &Erc20::approveCall { spender: call.to, amount: paid });
        self.through_cage(order.abi_encode(), vec![approval, call.clone()]).unwrap_or(call)
    }

    /// Lets the router take exactly this much from a float. Zero ends an approval.
    pub fn approve(&self, allowed: Amount) -> Call {
        Call::new(
            self.venue.address(allowed.token()),
            &Erc20::approveCall { spender: self.venue.book.router, amount: units(allowed) },
        )
    }

    /// Sends tokens from a float back to the owner.
    pub fn sweep(&self, tokens: Amount) -> Call {
        Call::new(
            self.venue.address(tokens.token()),
            &Erc20::transferCall { to: self.grant.owner(), amount: units(tokens) },
        )
    }

    /// Draws a float from the owner. `None` under PolicyCage, where the tokens stay with the owner.
    pub fn fund(&self, cash: Amount) -> Option<Call> {
        let (book, key) = (&self.venue.book, self.grant.key());
        match &self.grant.signed {
            SignedGrant::Cage { .. } => None,
            SignedGrant::Float { delegation, .. } => {
                let transfer = Bytes::from(Erc20::transferCall { to: key, amount: units(cash) }.abi_encode());
                Some(self.redeem(
                    delegation.clone(),
                    SINGLE,
                    (book.usdc, U256::ZERO, transfer).abi_encode_packed(),
                ))
            }
            SignedGrant::Permit { permit, signature } => {
                let permitted = TokenPermissions { token: book.usdc, amount: permit.amount };
                let call = Permit2::permitTransferFromCall {
                    permit: Permit2::Permit {
                        permitted,
                        nonce: permit.nonce,
                        deadline: U256::from(self.grant.expiry().unix()),
                    },
                    details: Permit2::Details { to: key, requestedAmount: units(cash) },
                    owner: self.grant.owner(),
                    signature: signature.clone(),
                };
                Some(Call::new(book.permit2, &call))
            }
        }
    }

    /// Draws ether for gas from the owner. Only PolicyCage allows it.
    pub fn refuel(&self, wei: u128) -> Option<Call> {
        let order = Order { kind: REFUEL, amountIn: U256::from(wei), minOut: U256::ONE, ..Order::default() };
        self.through_cage(order.abi_encode(), vec![Call::payment(self.grant.key(), wei)])
    }

    /// Gives the Warden notice of a purchase. Only PolicyCage asks for it.
    pub fn announce(&self, cash: Amount) -> Option<Call> {
        let SignedGrant::Cage { cage, terms, .. } = &self.grant.signed else { return None };
        Some(Call::new(
            cage.create(1),
            &Warden::announceCall { owner: self.grant.owner(), name: terms.name, amount: units(cash) },
        ))
    }

    /// Does nothing, so as to use up the nonce of a transaction that is no longer wanted.
    pub fn void(&self) -> Call {
        Call::payment(Address::ZERO, 0)
    }

    pub(crate) fn through_cage(&self, order: Vec<u8>, calls: Vec<Call>) -> Option<Call> {
        let SignedGrant::Cage { delegation, .. } = &self.grant.signed else { return None };
        let mut delegation = delegation.clone();
        delegation.caveats[0].args = order.into();
        let execution =
            |call: Call| Execution { target: call.to, value: U256::from(call.value), callData: call.data };
        Some(self.redeem(
            delegation,
            BATCH,
            calls.into_iter().map(execution).collect::<Vec<_>>().abi_encode(),
        ))
    }

    fn redeem(&self, delegation: Delegation, mode: B256, calls: Vec<u8>) -> Call {
        let contexts = vec![vec![delegation].abi_encode().into()];
        Call::new(
            self.venue.book.delegation_manager,
            &Manager::redeemDelegationsCall { contexts, modes: vec![mode], calls: vec![calls.into()] },
        )
    }

    /// By how much a transaction changed the wallet's quote tokens, and those of `asset`.
    pub fn changes(&self, receipt: &TxReceipt, asset: Token) -> [Amount; 2] {
        [self.venue.quote, asset].map(|token| {
            receipt
                .logs
                .iter()
                .filter_map(|log| self.change(log, token))
                .fold(Amount::zero(token), |sum, change| sum + change)
        })
    }

    fn change(&self, log: &EventLog, token: Token) -> Option<Amount> {
        let transfer: Erc20::Transfer = log.decode(self.venue.address(token))?;
        let sign = i128::from(transfer.to == self.wallet()) - i128::from(transfer.from == self.wallet());
        Some(Amount::from_units(sign * amount(transfer.amount, token).units(), token))
    }

    /// Every transfer of a token into the wallet in these blocks, and then every one out of it.
    pub fn movements(
        &self,
        rpc: &Rpc,
        token: Token,
        blocks: RangeInclusive<u64>,
    ) -> Result<Vec<WalletTransfer>, ChainError> {
        let (event, wallet, mut found) =
            (Erc20::Transfer::SIGNATURE_HASH, self.wallet().into_word(), Vec::new());
        for topics in [json!([event, null, wallet]), json!([event, wallet])] {
            let logs = rpc.logs(
                json!({ "address": self.venue.address(token), "topics": topics }),
                blocks.clone(),
                SEARCH,
            )?;
            let movement = |log: &EventLog| {
                Some(WalletTransfer { amount: self.change(log, token)?, transaction: log.transaction })
            };
            found.extend(logs.iter().filter_map(movement).filter(|movement| movement.amount.units() != 0));
        }
        Ok(found)
    }
}
