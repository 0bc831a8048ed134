//! What an owner sends so that a new grant can be used, and so that the one before it cannot.

use alloy_eips::eip7702::constants::EIP7702_DELEGATION_DESIGNATOR;
use alloy_primitives::U256;
use golem_core::format::money;
use golem_evm::abi::Erc20;
use golem_evm::{AddressBook, BlockHeader, Call, ChainError, PlannedTx, Rpc, ether, to_units, usdc};
use golem_venues::uniswap::v4_router;

use crate::abi::PolicyCage;
use crate::account::wallet::Account;
use crate::contracts::{annex_contract, policy_cage};
use crate::grant::signed::{Grant, GrantKind};

/// A dollar. A wallet with no more than this holds no float.
const DUST: u128 = 1_000_000;

impl Account {
    /// The transactions that the owner must still send before the grant can be used. `gas` is the wei that the key
    /// should have.
    pub fn setup_txs(&self, rpc: &Rpc, gas: u128) -> Result<Vec<PlannedTx>, ChainError> {
        self.setup_with(rpc, gas, None)
    }

    /// The same with an `allowance` for running costs, which a trading account is given the USDC for and accepts too.
    pub fn setup_with(
        &self,
        rpc: &Rpc,
        gas: u128,
        allowance: Option<&Grant>,
    ) -> Result<Vec<PlannedTx>, ChainError> {
        let (book, head) = (&self.venue.book, rpc.head()?);
        // PolicyCage is too large to share a transaction.
        let cage = (self.grant.kind().is_caged() && self.is_current()).then(|| policy_cage(book));
        let mut txs = Vec::from_iter(cage.map(|cage| cage.deployment(rpc, &head)).transpose()?.flatten());
        let mut provision = match self.trading_account() {
            Some(account) if !self.grant.is_signed(rpc, book, &head)? => {
                Some(self.provision(&account, rpc, &head, allowance)?)
            }
            _ => None,
        };
        if let Some(provision) = &mut provision {
            txs.append(&mut provision.deposits);
        }
        txs.extend(self.deployments(rpc, &head)?.into_iter().map(|tx| self.by_delegator(tx)));
        txs.extend(match self.grant.kind() {
            GrantKind::Account => None,
            GrantKind::Cage | GrantKind::Float => self.account_upgrade(rpc, &head)?,
            GrantKind::Permit => self.permit2_approval(rpc, &head)?,
        });
        if self.awaits_carry_over(rpc, &head)? {
            txs.extend(self.carry_over("carry the Golem's tokens and proceeds into the new PolicyCage"));
        }
        if let Some(provision) = provision {
            txs.extend(self.approval(format!("give the key {} its grant", self.grant.key()), &self.grant));
            txs.extend(
                allowance.and_then(|grant| self.approval("allow it to pay for hosting".into(), grant)),
            );
            txs.extend(self.listing("set its capital aside"));
            txs.extend(provision.check);
        }
        txs.extend(self.gas_tx(rpc, gas)?);
        Ok(self.combine(txs))
    }

    /// Brings the key up to `gas` wei, if it has under half of that.
    pub fn gas_tx(&self, rpc: &Rpc, gas: u128) -> Result<Option<PlannedTx>, ChainError> {
        let key = self.grant.key();
        let has = rpc.balance(key, &rpc.head()?)?;
        Ok((has < gas / 2).then(|| {
            let what = format!("send the key {} for gas", money(ether(gas - has)));
            self.by_delegator(PlannedTx::new(what, Call::payment(key, gas - has)))
        }))
    }

    /// Tells PolicyCage of the grant, so that its capital cannot be handed to another Golem before it has traded. A
    /// trading account does that as it accepts the grant.
    pub fn listing_tx(&self, rpc: &Rpc) -> Result<Option<PlannedTx>, ChainError> {
        let (Ok((cage, terms)), false) = (self.cage_terms(), self.has_account()) else { return Ok(None) };
        let (head, owner) = (rpc.head()?, self.grant.delegator());
        let is_listed = !rpc.code(cage, &head)?.is_empty()
            && rpc.call(cage, &PolicyCage::isListedCall { owner, terms: terms.clone() }, &head)?;
        Ok(self.listing("record the Golem's share of your account").filter(|_| !is_listed))
    }

    fn listing(&self, what: &str) -> Option<PlannedTx> {
        let (cage, terms) = self.cage_terms().ok()?;
        let call = Call::new(cage, &PolicyCage::listCall { terms: terms.clone() });
        Some(self.by_delegator(PlannedTx::new(what, call)))
    }

    /// Ends an earlier grant to the same key, and leaves this one working. A trading account sends its owner any capital
    /// that this one does without, and has nothing left to send once the earlier grant has ended.
    pub fn supersede_txs(&self, earlier: &Self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
        let Ok((cage, terms)) = self.cage_terms() else {
            return Ok(earlier.ending_txs(rpc)?.into_iter().take(1).collect());
        };
        if self.has_account() && earlier.is_current() && self.first_serial(rpc, &rpc.head()?)? >= terms.serial
        {
            return Ok(Vec::new());
        }
        let mut txs = Vec::from_iter(earlier.end_carried_grant(rpc)?);
        let call = PolicyCage::revokeBeforeCall { name: terms.name, serial: terms.serial };
        let ending = Call::new(earlier.grant.cage().unwrap_or(cage), &call);
        txs.push(self.by_delegator(PlannedTx::new("end the earlier grant", ending)));
        txs.extend(self.carry_over("carry over any trade that it made meanwhile"));
        txs.extend(self.release_txs(&[earlier.grant.capital() - self.grant.capital()]));
        Ok(self.combine(txs))
    }

    /// Whether a revocation or a later grant has ended this one. It works for a draft too.
    pub fn is_superseded(&self, rpc: &Rpc, block: &BlockHeader) -> Result<bool, ChainError> {
        Ok(self.first_serial(rpc, block)? > self.cage_terms()?.1.serial)
    }

    /// The lowest serial that still works for its key.
    fn first_serial(&self, rpc: &Rpc, block: &BlockHeader) -> Result<U256, ChainError> {
        let ((cage, terms), owner) = (self.cage_terms()?, self.grant.delegator());
        match rpc.code(cage, block)?.is_empty() {
            true => Ok(U256::ZERO),
            false => rpc.call(cage, &PolicyCage::firstSerialCall { owner, name: terms.name }, block),
        }
    }

    /// Ends the grant under an earlier PolicyCage that this one took over from, if that was left undone.
    pub(super) fn end_carried_grant(&self, rpc: &Rpc) -> Result<Option<PlannedTx>, ChainError> {
        let (Some(cage), Some(terms)) = (self.grant.carried_from(), self.grant.terms()) else {
            return Ok(None);
        };
        let (owner, name, serial) = (self.grant.delegator(), terms.name, terms.serial);
        let first = rpc.call(cage, &PolicyCage::firstSerialCall { owner, name }, &rpc.head()?)?;
        let call = Call::new(cage, &PolicyCage::revokeBeforeCall { name, serial });
        let ending = PlannedTx::new("end its grant under the earlier contracts", call);
        Ok((first < serial).then(|| self.by_delegator(ending)))
    }

    /// Whether the grant takes over books from an earlier PolicyCage, which have yet to be copied or have changed since.
    pub fn awaits_carry_over(&self, rpc: &Rpc, block: &BlockHeader) -> Result<bool, ChainError> {
        let Some(earlier) = self.grant.carried_from() else { return Ok(false) };
        let ((cage, terms), owner) = (self.cage_terms()?, self.grant.delegator());
        let last_booked = PolicyCage::lastBookedCall { owner, terms: terms.clone() };
        if rpc.code(cage, block)?.is_empty() || rpc.call(cage, &last_booked, block)?.is_zero() {
            return Ok(true);
        }
        let is_unused =
            rpc.call(cage, &PolicyCage::firstSerialCall { owner, name: terms.name }, block)? < terms.serial;
        let books = PolicyCage::booksOfCall { owner, terms: terms.clone() };
        Ok(is_unused && rpc.call(earlier, &books, block)?.swaps > rpc.call(cage, &books, block)?.swaps)
    }

    fn carry_over(&self, what: &str) -> Option<PlannedTx> {
        let (cage, terms) = self.cage_terms().ok()?;
        let call = PolicyCage::carryOverCall { terms: terms.clone(), earlier: self.grant.carried_from()? };
        Some(self.by_delegator(PlannedTx::new(what, Call::new(cage, &call))))
    }

    fn deployments(&self, rpc: &Rpc, head: &BlockHeader) -> Result<Vec<PlannedTx>, ChainError> {
        let (book, grant) = (&self.venue.book, &self.grant);
        let router = v4_router(book)
            .filter(|router| grant.terms().is_some_and(|terms| terms.market.routerV4 == router.address()));
        let annex = Some(annex_contract(&self.venue, grant.delegator(), grant.key()))
            .filter(|annex| self.annex() == Some(annex.address()));
        let contracts = router.into_iter().chain([AddressBook::anchors_contract()]).chain(annex);
        contracts.filter_map(|contract| contract.deployment(rpc, head).transpose()).collect()
    }

    /// Only for a renewed float that has been sent back. A wallet that still has its float must not draw a second.
    fn permit2_approval(&self, rpc: &Rpc, head: &BlockHeader) -> Result<Option<PlannedTx>, ChainError> {
        let (book, capital) = (&self.venue.book, self.grant.capital());
        let allowance = Erc20::allowanceCall { owner: self.grant.owner(), spender: book.permit2 };
        if rpc.call(book.usdc, &allowance, head)? >= to_units(capital) {
            return Ok(None);
        }
        let held = self.worth(&self.holdings(rpc, head)?.in_key, None, &self.venue.snapshot(rpc, head)?);
        let approval = Erc20::approveCall { spender: book.permit2, amount: to_units(capital) };
        Ok((held <= usdc(DUST)).then(|| {
            let what = format!("approve Permit2 for exactly {}", money(capital));
            PlannedTx::new(what, Call::new(book.usdc, &approval))
        }))
    }

    fn account_upgrade(&self, rpc: &Rpc, head: &BlockHeader) -> Result<Option<PlannedTx>, ChainError> {
        let code = rpc.code(self.grant.delegator(), head)?;
        let delegate = code.strip_prefix(&EIP7702_DELEGATION_DESIGNATOR);
        if let Some(other) = delegate.filter(|code| *code != self.venue.book.smart_account.as_slice()) {
            return Err(ChainError::Input(format!(
                "the owner's account runs the code at {}, which is not MetaMask's; set custody.mode = \"account\", which works from any wallet",
                alloy_primitives::hex::encode_prefixed(other)
            )));
        }
        let what = "make your account a MetaMask smart account (EIP-7702)".into();
        Ok(code.is_empty().then_some(PlannedTx { what, call: None }))
    }
}
