//! Encodes a swap for a router.

use alloy_primitives::aliases::U24;
use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::{SolCall, SolValue};

use super::abi::{Router, V4};
use crate::uniswap::route::Route;

/// A swap of an exact amount.
#[derive(Clone, Copy, Debug)]
pub struct ExactInput {
    /// The token that is paid.
    pub token_in: Address,
    /// The token that is bought.
    pub token_out: Address,
    /// The pools to go through.
    pub route: Route,
    /// How much is paid.
    pub amount_in: U256,
    /// It reverts if it would yield less than this.
    pub min_out: U256,
    /// It reverts after this Unix time.
    pub deadline: U256,
}

impl ExactInput {
    /// The calldata for SwapRouter02.
    pub fn v3_calldata(&self, recipient: Address) -> Bytes {
        let mut path = (self.token_in, U24::saturating_from(self.route.fee)).abi_encode_packed();
        if let Some((hop, fee)) = self.route.hop {
            path.extend((hop, U24::saturating_from(fee)).abi_encode_packed());
        }
        path.extend(self.token_out);
        let swap = Router::ExactInput {
            path: path.into(),
            recipient,
            amountIn: self.amount_in,
            amountOutMinimum: self.min_out,
        };
        let calls = [Router::refundETHCall {}.abi_encode(), Router::exactInputCall { swap }.abi_encode()];
        Router::multicallCall { deadline: self.deadline, calls: calls.map(Bytes::from).into() }
            .abi_encode()
            .into()
    }

    /// The calldata for Bardo's V4 router, which pays its caller.
    pub fn v4_calldata(&self) -> Bytes {
        let call = V4::swapCall {
            tokenIn: self.token_in,
            tokenOut: self.token_out,
            fee: U24::saturating_from(self.route.fee),
            amountIn: self.amount_in,
            minOut: self.min_out,
            deadline: self.deadline,
        };
        call.abi_encode().into()
    }
}
