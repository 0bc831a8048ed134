//! What an owner sends, with no Bardo server, to set a grant up, narrow it and end it.

use alloy_eips::eip7702::constants::EIP7702_DELEGATION_DESIGNATOR;
use alloy_primitives::{Address, U256};
use golem_core::Amount;
use golem_core::format::money;
use golem_evm::abi::Erc20;
use golem_evm::{AddressBook, Call, ChainError, PlannedTx, Rpc, ether, to_units};
use golem_venues::uniswap::v4_router;

use crate::abi::{Manager, Permit2, PolicyCage, Terms, Warden};
use crate::account::wallet::Account;
use crate::contracts::{annex_contract, policy_cage, warden};
use crate::grant::signed::{GrantKind, SignedGrant};

impl Account {
    /// The transactions that the owner must still send before the grant can be used. `gas` is the wei that the key
    /// should have.
    pub fn setup_txs(&self, rpc: &Rpc, gas: u128) -> Result<Vec<PlannedTx>, ChainError> {
        let (book, grant) = (&self.venue.book, &self.grant);
        let head = rpc.head()?;
        let mut txs = Vec::new();
        let cage = (grant.kind() == GrantKind::Cage).then(|| policy_cage(book));
        let router = v4_router(book)
            .filter(|router| grant.terms().is_some_and(|terms| terms.market.routerV4 == router.address()));
        for contract in cage.into_iter().chain(router).chain([AddressBook::anchors_contract()]) {
            txs.extend(contract.deployment(rpc, &head)?);
        }
        if let Some(annex) = self.annex()
            && rpc.code(annex, &head)?.is_empty()
        {
            txs.extend(annex_contract(&self.venue, grant.owner(), grant.key()).deployment(rpc, &head)?);
        }
        let code = rpc.code(grant.owner(), &head)?;
        if grant.kind() == GrantKind::Permit {
            let call = Call::new(
                book.usdc,
                &Erc20::approveCall { spender: book.permit2, amount: to_units(grant.capital()) },
            );
            if rpc.call(
                book.usdc,
                &Erc20::allowanceCall { owner: grant.owner(), spender: book.permit2 },
                &head,
            )? < to_units(grant.capital())
            {
                txs.push(PlannedTx::new(
                    format!("approve Permit2 for exactly {}", money(grant.capital())),
                    call,
                ));
            }
        } else if code.is_empty() {
            txs.push(PlannedTx {
                what: "make your account a MetaMask smart account (EIP-7702)".into(),
                call: None,
            });
        } else if let Some(other) = code
            .strip_prefix(&EIP7702_DELEGATION_DESIGNATOR)
            .filter(|code| *code != book.smart_account.as_slice())
        {
            return Err(ChainError::Input(format!(
                "the owner's account runs the code at {}, which is not MetaMask's; use another account, or embedded custody",
                alloy_primitives::hex::encode_prefixed(other)
            )));
        }
        let has = rpc.balance(grant.key(), &head)?;
        if has < gas / 2 {
            txs.push(PlannedTx::new(
                format!("send the key {} for gas", money(ether(gas - has))),
                Call::payment(grant.key(), gas - has),
            ));
        }
        Ok(txs)
    }

    /// Ends an earlier grant to the same key, and leaves this one working.
    pub fn supersede_txs(&self, earlier: &Self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
        match (&self.grant.signed, &earlier.grant.signed) {
            (SignedGrant::Cage { cage, terms, .. }, SignedGrant::Cage { cage: same, .. }) if cage == same => {
                let call = PolicyCage::revokeBeforeCall { name: terms.name, serial: terms.serial };
                Ok(vec![PlannedTx::new("end the earlier grant", Call::new(*cage, &call))])
            }
            _ => Ok(earlier.revocation(rpc)?.into_iter().take(1).collect()),
        }
    }

    /// Ends the grant for good, and empties its Annex.
    pub fn revocation(&self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
        let (book, owner, head) = (&self.venue.book, self.grant.owner(), rpc.head()?);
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
                [PlannedTx::new("end every grant to this key", call)]
                    .into_iter()
                    .chain(self.close_annex_txs(rpc)?)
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
                Vec::from_iter((!done).then(|| PlannedTx::new("end the permission", call)))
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
        let call = Permit2::nonceBitmapCall { owner: self.grant.owner(), word: permit.nonce >> 8 };
        Ok(rpc.call(self.venue.book.permit2, &call, &rpc.head()?)?.bit(permit.nonce.byte(0).into()))
    }

    fn cage_terms(&self) -> Result<(Address, &Terms), ChainError> {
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
        let call = Warden::cancelCall { owner: self.grant.owner(), golem: terms.golem, name: terms.name };
        Ok(PlannedTx::new("cancel the announced purchase", Call::new(warden(cage), &call)))
    }

    /// Removes these quote tokens, and these of one other token, from what PolicyCage counts as the Golem's.
    pub fn reclaim(&self, [cash, held]: [Amount; 2]) -> Result<PlannedTx, ChainError> {
        let (cage, terms) = self.cage_terms()?;
        let call = PolicyCage::reclaimCall {
            terms: terms.clone(),
            cash: to_units(cash),
            token: self.venue.address(held.token()),
            held: to_units(held),
        };
        Ok(PlannedTx::new(
            format!("take {} and {} out of the Golem's share", money(cash), money(held)),
            Call::new(cage, &call),
        ))
    }
}
