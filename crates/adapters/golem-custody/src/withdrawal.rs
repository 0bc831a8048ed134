//! An owner's withdrawal from their trading account, which needs no grant and no Golem.

use alloy_primitives::{Address, U256, keccak256};
use golem_core::format::money;
use golem_core::{Amount, Token};
use golem_evm::{Call, ChainError, Fork, PlannedTx, Rpc, ether, to_amount};
use golem_venues::{ExtraToken, Venue};

use crate::abi::{Annex, PolicyCage};
use crate::account::annex::AnnexState;
use crate::contracts::{annex_contract, policy_cage};
use crate::trading_account::TradingAccount;

/// What can be taken out of a trading account. Ether is named ETH.
#[derive(Clone, Debug, Default)]
pub struct Withdrawal {
    /// What goes to the owner's wallet.
    pub taken: Vec<Amount>,
    /// What stays, because it is a Golem's share or its gas.
    pub kept: Vec<Amount>,
    /// The one transaction that does it, unless there is nothing to do.
    pub transaction: Option<PlannedTx>,
}

impl TradingAccount {
    /// Takes out what no Golem has a claim on, of every token that the address book lists. With `takes_shares` it takes
    /// the Golems' shares and gas as well.
    pub fn withdrawal(&self, rpc: &Rpc, takes_shares: bool) -> Result<Withdrawal, ChainError> {
        self.withdrawal_after_revoking(rpc, &[], takes_shares)
    }

    /// The same, in a transaction that first ends every grant to these keys. That needs none of the grants' files.
    pub fn withdrawal_after_revoking(
        &self,
        rpc: &Rpc,
        keys: &[Address],
        takes_shares: bool,
    ) -> Result<Withdrawal, ChainError> {
        let (head, mut withdrawal, mut txs) = (rpc.head()?, Withdrawal::default(), Vec::new());
        if !self.is_open(rpc, &head)? {
            return Ok(withdrawal);
        }
        let (cage, mut revoked) = (policy_cage(&self.book).address(), Fork::new(rpc, &head)?);
        for &key in keys {
            let (name, now) = (keccak256(key), U256::from(rpc.clock().elapsed().as_millis()));
            let first = rpc.call(cage, &PolicyCage::firstSerialCall { owner: self.address, name }, &head)?;
            // Serials are times.
            let serial = first.max(now).saturating_add(U256::ONE);
            let call = Call::new(cage, &PolicyCage::revokeBeforeCall { name, serial });
            revoked.act_as(self.address)?;
            drop(revoked.apply(self.address, call.clone(), head.time)?);
            txs.push(self.execute(PlannedTx::new(format!("end every grant to the key {key}"), call)));
        }
        let what = |amount| format!("send {} to your wallet", money(amount));
        for (symbol, listing) in self.book.tokens() {
            let Some(token) = known_token(symbol) else { continue };
            if rpc.code(listing.token, &head)?.is_empty() {
                continue;
            }
            let [balance, mut claimed] = self.balance(rpc, (listing.token, token), &head)?;
            if !keys.is_empty() && claimed.is_positive() {
                let call = PolicyCage::claimedCall { owner: self.address, token: listing.token };
                claimed = to_amount(revoked.view(cage, &call)?, token);
            }
            let kept = if takes_shares { Amount::zero(token) } else { claimed.min(balance) };
            let taken = balance - kept;
            withdrawal.kept.extend(kept.is_positive().then_some(kept));
            if taken.is_positive() {
                withdrawal.taken.push(taken);
                txs.push(match takes_shares {
                    true => self.withdraw(what(taken), listing.token),
                    false => self.release(what(taken), listing.token, None),
                });
            }
        }
        let gas = ether(rpc.balance(self.address, &head)?);
        if gas.is_positive()
            && (takes_shares || self.unrevoked_keys(rpc, &head)?.iter().all(|key| keys.contains(key)))
        {
            withdrawal.taken.push(gas);
            txs.push(self.withdraw(what(gas), Address::ZERO));
        } else if gas.is_positive() {
            withdrawal.kept.push(gas);
        }
        withdrawal.transaction = self.combine(txs).pop();
        Ok(withdrawal)
    }

    /// The Annex of a key's grants in this pool, if a range or a loan is in it.
    pub fn open_annex(&self, rpc: &Rpc, venue: &Venue, key: Address) -> Result<Option<Address>, ChainError> {
        let (annex, head) = (annex_contract(venue, self.address, key).address(), rpc.head()?);
        if rpc.code(annex, &head)?.is_empty() {
            return Ok(None);
        }
        let state = AnnexState::new(venue, rpc.call(annex, &Annex::standingCall {}, &head)?);
        Ok((!state.is_empty()).then_some(annex))
    }
}

fn known_token(symbol: &str) -> Option<Token> {
    match symbol {
        "USDC" => Token::new(symbol, 6).ok(),
        "WETH" => Token::new(symbol, 18).ok(),
        _ => ExtraToken::parse(symbol, false).map(|extra| extra.token),
    }
}
