//! Transactions for an owner's own wallet to send, in the form that the pages take them.

use bardo_owner::describe_lack_of_ether;
use golem_custody::TxWatch;
use golem_evm::{Address, B256, PlannedTx};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::Error;
use crate::core::Core;

pub(crate) type Facts = Vec<(String, String)>;

pub(crate) fn facts<L: ToString>(lines: impl IntoIterator<Item = (L, String)>) -> Facts {
    lines.into_iter().map(|(label, text)| (label.to_string(), text)).collect()
}

/// What an owner's wallet is to send, in order.
#[derive(Serialize, ToSchema)]
pub(crate) struct WalletPlan {
    /// Each has `what` and a `transaction`.
    #[schema(value_type = Vec<Object>)]
    to_send: Vec<Value>,
    /// What `/v1/plans/progress` takes, to say from the chain how many have been mined.
    #[schema(value_type = Object)]
    watch: TxWatch,
    /// Whether the owner is a contract, whose transactions may wait for more signers.
    may_queue: bool,
    /// Why the wallet may be unable to pay for them.
    lack_of_ether: Option<String>,
    /// The number and hash of a block, if the chain is a local one. That has a public chain's id, and a wallet which
    /// is on the public one lacks this block.
    #[schema(value_type = Option<Vec<Object>>)]
    local_block: Option<(u64, B256)>,
}

impl WalletPlan {
    pub(crate) fn lacks_ether(&self) -> bool {
        self.lack_of_ether.is_some()
    }
}

impl Core {
    pub(crate) fn wallet_plan(&self, owner: Address, txs: &[PlannedTx]) -> Result<WalletPlan, Error> {
        let head = self.rpc.head()?;
        Ok(WalletPlan {
            to_send: txs.iter().map(|tx| tx.to_json(owner)).collect(),
            watch: TxWatch::start(&self.rpc, &self.venue.book, owner, txs)?,
            may_queue: self.rpc.is_contract(owner, &head)?,
            lack_of_ether: describe_lack_of_ether(&self.rpc, owner, txs)?,
            local_block: (!txs.is_empty() && self.rpc.is_local()).then_some((head.number, head.hash)),
        })
    }
}
