//! What an owner sends, with no Bardo server, to veto a purchase or end a grant.

use alloy_primitives::{Address, U256};
use golem_evm::abi::Erc20;
use golem_evm::{Call, ChainError, PlannedTx, Rpc};

use crate::abi::{Manager, Permit2, PolicyCage, Terms, Warden};
use crate::account::wallet::Account;
use crate::contracts::warden;
use crate::grant::signed::SignedGrant;

impl Account {
    /// Ends the grant for good, and empties its Annex. It fails unless a simulation shows that all of that can be done.
    pub fn revocation(&self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
        Ok([self.ending_txs(rpc)?, self.close_annex_txs(rpc)?].concat())
    }

    /// Ends the grant for good, and does nothing else.
    pub fn ending_txs(&self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
        let (book, owner, head) = (&self.venue.book, self.grant.delegator(), rpc.head()?);
        Ok(match &self.grant.signed {
            _ if self.grant.is_for_vault() => {
                return Err(ChainError::Input(
                    "this grant is a vault's; its curator ends it with `bardo vault dismiss`".into(),
                ));
            }
            SignedGrant::Cage { cage, terms, .. } => {
                // Serials are times, so this also ends any later grant whose file is elsewhere.
                let first =
                    rpc.call(*cage, &PolicyCage::firstSerialCall { owner, name: terms.name }, &head)?;
                let serial = first
                    .max(terms.serial)
                    .max(U256::from(rpc.clock().elapsed().as_millis()))
                    .saturating_add(U256::ONE);
                let call = Call::new(*cage, &PolicyCage::revokeBeforeCall { name: terms.name, serial });
                [self.by_delegator(PlannedTx::new("end every grant to this key", call))]
                    .into_iter()
                    .chain(self.end_carried_grant(rpc)?)
                    .collect()
            }
            SignedGrant::Float { delegation, .. } => {
                let hash = self.grant.delegation_hash().expect("a float has a delegation");
                let done =
                    rpc.call(book.delegation_manager, &Manager::disabledDelegationsCall { hash }, &head)?;
                let call = Call::new(
                    book.delegation_manager,
                    &Manager::disableDelegationCall { delegation: delegation.clone() },
                );
                Vec::from_iter((!done).then(|| self.by_delegator(PlannedTx::new("end the permission", call))))
            }
            SignedGrant::Permit { permit, .. } => {
                let call = Permit2::invalidateUnorderedNoncesCall {
                    word: permit.nonce >> 8,
                    mask: U256::ONE << permit.nonce.byte(0),
                };
                let mut txs = vec![PlannedTx::new("end the permit", Call::new(book.permit2, &call))];
                // A larger allowance is one that the owner gave for their own use.
                let left =
                    rpc.call(book.usdc, &Erc20::allowanceCall { owner, spender: book.permit2 }, &head)?;
                if !left.is_zero() && left <= permit.amount {
                    txs.push(PlannedTx::new(
                        "end Permit2's approval",
                        Call::new(
                            book.usdc,
                            &Erc20::approveCall { spender: book.permit2, amount: U256::ZERO },
                        ),
                    ));
                }
                txs
            }
        })
    }

    /// Whether it is a Permit2 grant whose nonce has been used or cancelled, so that it can take nothing more from the
    /// owner.
    pub fn is_used_up(&self, rpc: &Rpc) -> Result<bool, ChainError> {
        let SignedGrant::Permit { permit, .. } = &self.grant.signed else { return Ok(false) };
        let call = Permit2::nonceBitmapCall { owner: self.grant.delegator(), word: permit.nonce >> 8 };
        Ok(rpc.call(self.venue.book.permit2, &call, &rpc.head()?)?.bit(permit.nonce.byte(0).into()))
    }

    pub(crate) fn cage_terms(&self) -> Result<(Address, &Terms), ChainError> {
        match &self.grant.signed {
            SignedGrant::Cage { cage, terms, .. } => Ok((*cage, terms)),
            SignedGrant::Float { .. } | SignedGrant::Permit { .. } => Err(ChainError::Input(
                "only a grant through PolicyCage allows that; `bardo revoke` brings a float back".into(),
            )),
        }
    }

    /// Cancels the purchase that has been announced.
    pub fn veto(&self) -> Result<PlannedTx, ChainError> {
        let (cage, terms) = self.cage_terms()?;
        let call = Warden::cancelCall { owner: self.grant.delegator(), golem: terms.golem, name: terms.name };
        Ok(self.by_delegator(PlannedTx::new("cancel the announced purchase", Call::new(warden(cage), &call))))
    }
}
