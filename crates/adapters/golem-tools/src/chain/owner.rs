//! The privileged tools, which sign with the owner's key. None can send tokens to an address that its caller chose.

use std::sync::{Arc, Mutex, PoisonError};

use golem_context::Permission::{Safety, Vault};
use golem_evm::{PlannedTx, Signer, TxSender, usdc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::connection::ChainTools;
use super::reader::BlockReader;
use super::values::TokenAmount;
use super::vaults::{Sum, Which};
use crate::{Nothing, Tool, ToolError, ToolErrorKind, ToolTier};

#[derive(Serialize, JsonSchema)]
struct Done {
    what: String,
    transaction: String,
}

#[derive(Serialize, JsonSchema)]
struct Sent {
    sent: Vec<Done>,
}

#[derive(Deserialize, JsonSchema)]
struct WithdrawalArgs {
    #[serde(flatten)]
    which: Which,
    /// Everything, if it is left out.
    usdc: Option<TokenAmount>,
    /// Take a share of each of its tokens, which always works.
    #[serde(default)]
    in_kind: bool,
}

/// One call at a time, since they share the key's nonce.
#[derive(Clone)]
struct Key(Arc<Mutex<Signer>>);

impl Key {
    fn send(
        &self,
        reader: &BlockReader<'_>,
        txs: impl FnOnce(golem_evm::Address) -> Result<Vec<PlannedTx>, ToolError>,
    ) -> Result<Sent, ToolError> {
        let signer = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let send = |tx: PlannedTx| {
            let hash = TxSender::new(reader.rpc, reader.book, &signer).run(&tx);
            reader.forget();
            // Never `unavailable`, which invites a second try at what may yet land.
            let hash =
                hash.map_err(|error| ToolErrorKind::Refused.because(format!("cannot {}: {error}", tx.what)))?;
            Ok(Done { what: tx.what, transaction: hash.to_string() })
        };
        Ok(Sent { sent: txs(signer.address())?.into_iter().map(send).collect::<Result<_, ToolError>>()? })
    }
}

impl ChainTools {
    /// The privileged tools that act with this key.
    pub fn owner_tools(&self, owner: Signer) -> Vec<Tool> {
        let key = Key(Arc::new(Mutex::new(owner)));
        let [depositor, leaver] = [key.clone(), key.clone()];
        let tools = [
            self.tool("vault_deposit", Vault, "Put the owner's USDC into a vault of which they are the curator.", move |reader, sum: Sum| {
                depositor.send(reader, |owner| {
                    // Holding shares proves nothing, since anyone can be sent some.
                    let vault = sum.which.open(reader)?;
                    match vault.standing()?.curator == owner {
                        true => Ok(vault.deposit(owner, sum.usdc.of(usdc(0).token())?)?),
                        false => Err(ToolErrorKind::Refused.because("that is a stranger's vault; the owner can use `bardo vault deposit`")),
                    }
                })
            }),
            self.tool("vault_withdraw", Vault, "Take the owner's money out of a vault, into their own account.", move |reader, leaving: WithdrawalArgs| {
                let assets = leaving.usdc.as_ref().map(|figure| figure.of(usdc(0).token())).transpose()?;
                leaver.send(reader, |owner| Ok(vec![leaving.which.open(reader)?.withdrawal(owner, assets, leaving.in_kind)?]))
            }),
            self.tool("grant_revoke", Safety, "End the Golem's grant for good, and take back its liquidity and loans. No stop watches its tokens afterwards.", move |reader, _: Nothing| {
                let account = reader.account()?;
                key.send(reader, |owner| match account.grant().owner() == owner && !account.is_float() {
                    true => Ok(account.revocation(reader.rpc)?),
                    false => Err(ToolErrorKind::Refused.because("that is a float, or another owner's grant; use `bardo revoke`")),
                })
            }),
        ];
        tools.map(|tool| tool.in_tier(ToolTier::Privileged)).into()
    }
}
