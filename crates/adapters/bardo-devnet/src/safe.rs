//! Safe 1.5, the makers' own code at its usual addresses, as an owner's wallet that is a contract.

use alloy_primitives::{Address, B256, Bytes, U256, address};
use alloy_sol_types::{SolCall, SolValue};
use golem_evm::Rpc;
use serde_json::json;

use crate::abi::Safe as Abi;
use crate::addresses::OPERATOR;
use crate::devnet::send;
use crate::packages::Packages;
use crate::{Devnet, DevnetError};

const SINGLETON: Address = address!("0xEdd160fEBBD92E350D4D398fb636302fccd67C7e");
const PROXY_FACTORY: Address = address!("0x14F2982D601c9458F93bd70B218933A6f8165e7b");
const FALLBACK_HANDLER: Address = address!("0x3EfCBb83A4A7AfcB4F68D501E2c2203a38be77f4");

impl Devnet {
    pub(crate) fn deploy_safe_contracts(&self, packages: &Packages) -> Result<(), DevnetError> {
        let contracts = [
            (SINGLETON, "SafeL2.json"),
            (PROXY_FACTORY, "SafeProxyFactory.json"),
            (FALLBACK_HANDLER, "CompatibilityFallbackHandler.json"),
        ];
        contracts.into_iter().try_for_each(|(address, file)| {
            self.construct(OPERATOR, address, packages.code(file, "\"bytecode\"", |_| String::new())?, vec![])
        })
    }
}

/// A Safe on a local chain, with one of that chain's accounts as its only signer.
pub struct Safe {
    rpc: Rpc,
    signer: Address,
    /// Where it is.
    pub address: Address,
}

impl Safe {
    /// Deploys one on the chain that `rpc` reaches. It holds nothing yet.
    pub fn deploy(rpc: &Rpc, signer: Address) -> Result<Self, DevnetError> {
        let setup = Abi::setupCall {
            owners: vec![signer],
            threshold: U256::ONE,
            to: Address::ZERO,
            data: Bytes::new(),
            fallbackHandler: FALLBACK_HANDLER,
            paymentToken: Address::ZERO,
            payment: U256::ZERO,
            paymentReceiver: Address::ZERO,
        };
        let salt = U256::from(rpc.nonce(signer, &rpc.head()?)?);
        let create =
            Abi::createProxyWithNonceCall { singleton: SINGLETON, setup: setup.abi_encode().into(), salt };
        let data = Bytes::from(create.abi_encode());
        let address: B256 =
            rpc.request("eth_call", json!([{ "to": PROXY_FACTORY, "data": data }, "latest"]))?;
        send(rpc, signer, PROXY_FACTORY, 0, &data)?;
        Ok(Self { rpc: rpc.clone(), signer, address: Address::from_word(address) })
    }

    /// Has the Safe make a call, and waits until that has succeeded. Its signer pays for the gas.
    pub fn send(&self, to: Address, wei: u128, data: &[u8]) -> Result<(), DevnetError> {
        // A signature of type 1 is the approval of a signer who is also the transaction's sender.
        let signatures = [(self.signer, U256::ZERO).abi_encode(), vec![1]].concat();
        let call = Abi::execTransactionCall {
            to,
            value: U256::from(wei),
            data: Bytes::copy_from_slice(data),
            operation: 0,
            safeTxGas: U256::ZERO,
            baseGas: U256::ZERO,
            gasPrice: U256::ZERO,
            gasToken: Address::ZERO,
            refundReceiver: Address::ZERO,
            signatures: signatures.into(),
        };
        send(&self.rpc, self.signer, self.address, 0, &call.abi_encode())
    }
}
