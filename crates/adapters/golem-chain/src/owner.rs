//! What an owner does on chain, with no Bardo server: set a grant up, trim it, and end it.

use std::time::Duration;

use alloy_consensus::{SignableTransaction, TxEip7702};
use alloy_eips::eip7702::Authorization;
use alloy_eips::eip7702::constants::EIP7702_DELEGATION_DESIGNATOR;
use alloy_primitives::{Address, B256, U256};
use golem_core::Amount;
use golem_core::format::money;

use crate::abi::{Erc20, Manager, Permit2, PolicyCage, Terms, Warden};
use crate::book::DEPLOYER;
use crate::grant::SignedGrant;
use crate::venue::units;
use crate::{Account, AddressBook, Call, ChainError, Fees, Fork, GrantKind, Rpc, SignedTx, Signer, ether};

const PATIENCE: Duration = Duration::from_secs(120);
/// Two approvals, two tokens, and ether for the owner and a sponsor.
const MOST_RETURNS: usize = 6;
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// One transaction for an owner to send.
#[derive(Clone, Debug)]
pub struct PlannedTx {
    /// What it does, in words.
    pub what: String,
    /// The call, or `None` for the EIP-7702 authorization, which a wallet makes in its own way.
    pub call: Option<Call>,
}

impl PlannedTx {
    /// Its words, and its transaction as `eth_sendTransaction` takes it.
    pub fn to_json(&self, from: Address) -> serde_json::Value {
        serde_json::json!({ "what": self.what, "transaction": self.call.as_ref().map(|call| call.to_json(from)) })
    }

    pub(crate) fn new(what: impl Into<String>, call: Call) -> Self {
        Self { what: what.into(), call: Some(call) }
    }
}

/// Someone other than the owner who gave a key its gas, and gets back what is left of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Sponsor {
    /// Their account.
    pub address: Address,
    /// What they gave.
    pub wei: u64,
}

impl Account {
    /// What the chain still lacks before the grant can be used, with `gas` as the wei that the key should have.
    pub fn preparations(&self, rpc: &Rpc, gas: u128) -> Result<Vec<PlannedTx>, ChainError> {
        let (book, grant, head, mut txs) = (&self.venue.book, &self.grant, rpc.head()?, Vec::new());
        let cage = (grant.kind() == GrantKind::Cage)
            .then(|| ("PolicyCage and the Warden", book.cage(), book.cage_code()));
        let has_v4 = grant.terms().is_some_and(|terms| terms.market.routerV4 == book.router_v4())
            && !book.pool_manager.is_zero();
        let router = has_v4.then(|| ("a router for Uniswap V4", book.router_v4(), book.router_v4_code()));
        for (name, address, code) in cage.into_iter().chain(router).chain([(
            "Anchors",
            AddressBook::anchors(),
            AddressBook::anchors_code(),
        )]) {
            if rpc.code(address, &head)?.is_empty() {
                let data = [B256::ZERO.to_vec(), code].concat().into();
                txs.push(PlannedTx::new(
                    format!("deploy {name} (unaudited) at {address}"),
                    Call { to: DEPLOYER, value: 0, data },
                ));
            }
        }
        if let Some(annex) = self.annex()
            && rpc.code(annex, &head)?.is_empty()
        {
            let (salt, code) = self.venue.annex_code((grant.owner(), grant.key()));
            let call = Call { to: DEPLOYER, value: 0, data: [salt.to_vec(), code].concat().into() };
            txs.push(PlannedTx::new(format!("deploy the Golem's Annex (unaudited) at {annex}"), call));
        }
        let code = rpc.code(grant.owner(), &head)?;
        if grant.kind() == GrantKind::Permit {
            let call = Call::new(
                book.usdc,
                &Erc20::approveCall { spender: book.permit2, amount: units(grant.capital()) },
            );
            if rpc.call(
                book.usdc,
                &Erc20::allowanceCall { owner: grant.owner(), spender: book.permit2 },
                &head,
            )? < units(grant.capital())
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
    pub fn superseding(&self, earlier: &Self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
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
                    .chain(self.emptying(rpc)?)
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

    /// Whether it is a permit that has been drawn or ended, and so can take nothing more from the owner.
    pub fn is_used_up(&self, rpc: &Rpc) -> Result<bool, ChainError> {
        let SignedGrant::Permit { permit, .. } = &self.grant.signed else { return Ok(false) };
        let call = Permit2::nonceBitmapCall { owner: self.grant.owner(), word: permit.nonce >> 8 };
        Ok(rpc.call(self.venue.book.permit2, &call, &rpc.head()?)?.bit(permit.nonce.byte(0).into()))
    }

    fn caged(&self) -> Result<(Address, &Terms), ChainError> {
        match &self.grant.signed {
            SignedGrant::Cage { cage, terms, .. } => Ok((*cage, terms)),
            _ => Err(ChainError::Input(
                "only a grant through PolicyCage allows that; `bardo revoke` brings a float back".into(),
            )),
        }
    }

    /// Cancels the purchase that has been announced.
    pub fn veto(&self) -> Result<PlannedTx, ChainError> {
        let (cage, terms) = self.caged()?;
        let call = Warden::cancelCall { owner: self.grant.owner(), golem: terms.golem, name: terms.name };
        Ok(PlannedTx::new("cancel the announced purchase", Call::new(cage.create(1), &call)))
    }

    /// Takes these quote tokens, and these of another kind, out of the Golem's share.
    pub fn reclaim(&self, [cash, held]: [Amount; 2]) -> Result<PlannedTx, ChainError> {
        let (cage, terms) = self.caged()?;
        let call = PolicyCage::reclaimCall {
            terms: terms.clone(),
            cash: units(cash),
            token: self.venue.address(held.token()),
            held: units(held),
        };
        Ok(PlannedTx::new(
            format!("take {} and {} out of the Golem's share", money(cash), money(held)),
            Call::new(cage, &call),
        ))
    }

    /// What the key itself sends to give everything back: approvals ended, a float's tokens, and then its ether.
    /// Each depends on the last, so there is one at a time, until `None`.
    pub fn next_return(&self, rpc: &Rpc, sponsor: Option<Sponsor>) -> Result<Option<PlannedTx>, ChainError> {
        let head = rpc.head()?;
        let holdings = self.holdings(rpc, &head)?;
        if let Some(approved) = holdings.approved.into_iter().find(|approved| approved.is_positive()) {
            return Ok(Some(PlannedTx::new(
                format!("end the router's approval for {}", approved.token()),
                self.approve(Amount::zero(approved.token())),
            )));
        }
        if let Some(tokens) = holdings.in_key.into_iter().find(|tokens| tokens.is_positive()) {
            return Ok(Some(PlannedTx::new(format!("return {}", money(tokens)), self.sweep(tokens))));
        }
        let cost = 200_000 * Fees::at(head.base_fee).most + self.venue.look(rpc, &head)?.l1_fee;
        // A Golem that is still to hand its identity over needs gas for that.
        let chores = if holdings.has_identity && sponsor.is_none() { 8 * cost } else { 0 };
        // The owner's part goes first, so that being cut off and starting again pays nobody twice.
        let shares = [(self.grant.owner(), sponsor.map_or(chores, |sponsor| sponsor.wei.into()))];
        let mut shares = shares.into_iter().chain(sponsor.map(|sponsor| (sponsor.address, 0)));
        Ok(shares.find_map(|(to, kept)| {
            let wei = holdings.gas.checked_sub(kept + cost).filter(|&spare| spare > cost)?;
            Some(PlannedTx::new(format!("return {} of gas", money(ether(wei))), Call::payment(to, wei)))
        }))
    }

    /// Sends all that [`Self::next_return`] asks for, and tells `each` of it.
    pub fn give_back(
        &self,
        rpc: &Rpc,
        key: &Signer,
        sponsor: Option<Sponsor>,
        mut each: impl FnMut(&PlannedTx, B256),
    ) -> Result<(), ChainError> {
        for _ in 0..MOST_RETURNS {
            let Some(tx) = self.next_return(rpc, sponsor)? else { break };
            each(&tx, TxSender::new(rpc, &self.venue.book, key).run(&tx)?);
        }
        Ok(())
    }
}

/// Someone at a terminal, who sends one transaction at a time and waits for it.
pub struct TxSender<'a> {
    rpc: &'a Rpc,
    book: &'a AddressBook,
    signer: &'a Signer,
}

impl<'a> TxSender<'a> {
    /// Sends with this signer.
    pub fn new(rpc: &'a Rpc, book: &'a AddressBook, signer: &'a Signer) -> Self {
        Self { rpc, book, signer }
    }

    /// Simulates a transaction, sends it, and returns its hash once it has succeeded.
    pub fn run(&self, tx: &PlannedTx) -> Result<B256, ChainError> {
        let (rpc, from) = (self.rpc, self.signer.address());
        let head = rpc.head()?;
        let (nonce, fees) = (rpc.nonce(from, &head)?, Fees::at(head.base_fee));
        let signed = match &tx.call {
            Some(call) => self.signer.sign(
                Fork::new(rpc, &head)?.simulate(from, call.clone(), rpc.clock().now())?,
                nonce,
                fees,
            )?,
            None => self.upgrade(nonce, fees)?,
        };
        // Any other failure leaves it unknown whether the transaction arrived.
        if let Err(refusal @ ChainError::Refused(_)) = rpc.broadcast(&signed.raw) {
            return Err(refusal);
        }
        let (sent, mut wait) = (rpc.clock().elapsed(), LOOK_EVERY);
        while rpc.clock().elapsed() < sent + PATIENCE {
            match rpc.receipt(signed.hash) {
                Ok(Some(receipt)) if !receipt.succeeded() => {
                    return Err(ChainError::Reverts(format!("transaction {} reverted", signed.hash).into()));
                }
                Ok(Some(receipt)) => {
                    // The next transaction reads the head, which must have this one in it.
                    rpc.has_reached(receipt.block_number);
                    return Ok(signed.hash);
                }
                _ => rpc.clock().sleep(wait),
            }
            wait = (wait * 2).min(Duration::from_secs(1));
        }
        Err(ChainError::Unanswered(format!(
            "transaction {} has not landed in two minutes, and still may",
            signed.hash
        )))
    }

    fn upgrade(&self, nonce: u64, fees: Fees) -> Result<SignedTx, ChainError> {
        let Signer::Local(key) = self.signer else {
            return Err(ChainError::Input("a Privy wallet cannot be an owner".into()));
        };
        // The sender's nonce has moved on by the time that its authorization is read.
        let authorization = Authorization {
            chain_id: U256::from(self.book.chain_id),
            address: self.book.smart_account,
            nonce: nonce + 1,
        };
        let signature = key.sign(&authorization.signature_hash());
        let transaction = TxEip7702 {
            chain_id: self.book.chain_id,
            nonce,
            gas_limit: 100_000,
            max_fee_per_gas: fees.most,
            max_priority_fee_per_gas: fees.tip,
            to: key.address(),
            authorization_list: vec![authorization.into_signed(signature)],
            ..TxEip7702::default()
        };
        let signature = key.sign(&transaction.signature_hash());
        Ok(SignedTx::new(transaction.into_signed(signature)))
    }
}
