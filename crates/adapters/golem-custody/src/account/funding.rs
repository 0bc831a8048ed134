//! Moves capital and gas between the owner and the key.

use alloy_primitives::{Bytes, U256};
use alloy_sol_types::{SolCall, SolValue};
use golem_core::Amount;
use golem_evm::abi::Erc20;
use golem_evm::{Call, to_units};

use crate::abi::Order;
use crate::abi::{Permit2, TokenPermissions};
use crate::account::wallet::{Account, SINGLE};
use crate::grant::signed::SignedGrant;

/// PolicyCage's kind of order for drawing gas.
const REFUEL: u8 = 2;

impl Account {
    /// Draws the capital from the owner into the key's wallet. `None` under PolicyCage, where the tokens stay with the
    /// owner.
    pub fn fund(&self, cash: Amount) -> Option<Call> {
        let (book, key) = (&self.venue.book, self.grant.key());
        match &self.grant.signed {
            SignedGrant::Cage { .. } => None,
            SignedGrant::Float { delegation, .. } => {
                let transfer =
                    Bytes::from(Erc20::transferCall { to: key, amount: to_units(cash) }.abi_encode());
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
                    details: Permit2::Details { to: key, requestedAmount: to_units(cash) },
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

    /// Sends tokens from a float back to the owner.
    pub fn sweep(&self, tokens: Amount) -> Call {
        Call::new(
            self.venue.address(tokens.token()),
            &Erc20::transferCall { to: self.grant.owner(), amount: to_units(tokens) },
        )
    }
}
