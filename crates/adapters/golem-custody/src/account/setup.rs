//! What an owner sends so that a new grant can be used, and so that the one before it cannot.

use alloy_eips::eip7702::constants::EIP7702_DELEGATION_DESIGNATOR;
use golem_core::format::money;
use golem_evm::abi::Erc20;
use golem_evm::{AddressBook, BlockHeader, Call, ChainError, PlannedTx, Rpc, ether, to_units};
use golem_venues::uniswap::v4_router;

use crate::abi::PolicyCage;
use crate::account::wallet::Account;
use crate::contracts::{annex_contract, policy_cage};
use crate::grant::signed::GrantKind;

impl Account {
    /// The transactions that the owner must still send before the grant can be used. `gas` is the wei that the key
    /// should have.
    pub fn setup_txs(&self, rpc: &Rpc, gas: u128) -> Result<Vec<PlannedTx>, ChainError> {
        let head = rpc.head()?;
        let mut txs = self.deployments(rpc, &head)?;
        txs.extend(match self.grant.kind() {
            GrantKind::Permit => self.permit2_approval(rpc, &head)?,
            GrantKind::Cage | GrantKind::Float => self.account_upgrade(rpc, &head)?,
        });
        if self.awaits_carry_over(rpc, &head)? {
            txs.extend(self.carry_over("carry the Golem's tokens and proceeds into the new PolicyCage"));
        }
        txs.extend(self.gas_tx(rpc, gas)?);
        Ok(txs)
    }

    /// Brings the key up to `gas` wei, if it has under half of that.
    pub fn gas_tx(&self, rpc: &Rpc, gas: u128) -> Result<Option<PlannedTx>, ChainError> {
        let key = self.grant.key();
        let has = rpc.balance(key, &rpc.head()?)?;
        Ok((has < gas / 2).then(|| {
            let what = format!("send the key {} for gas", money(ether(gas - has)));
            PlannedTx::new(what, Call::payment(key, gas - has))
        }))
    }

    /// Tells PolicyCage of the grant, so that its capital cannot be handed to another Golem before it has traded.
    pub fn listing_tx(&self, rpc: &Rpc) -> Result<Option<PlannedTx>, ChainError> {
        let Ok((cage, terms)) = self.cage_terms() else { return Ok(None) };
        let (head, owner) = (rpc.head()?, self.grant.owner());
        let is_listed = !rpc.code(cage, &head)?.is_empty()
            && rpc.call(cage, &PolicyCage::isListedCall { owner, terms: terms.clone() }, &head)?;
        let call = Call::new(cage, &PolicyCage::listCall { terms: terms.clone() });
        Ok((!is_listed).then(|| PlannedTx::new("record the Golem's share of your account", call)))
    }

    /// Ends an earlier grant to the same key, and leaves this one working.
    pub fn supersede_txs(&self, earlier: &Self, rpc: &Rpc) -> Result<Vec<PlannedTx>, ChainError> {
        let Ok((cage, terms)) = self.cage_terms() else {
            return Ok(earlier.ending_txs(rpc)?.into_iter().take(1).collect());
        };
        let mut txs = Vec::from_iter(earlier.end_carried_grant(rpc)?);
        let call = PolicyCage::revokeBeforeCall { name: terms.name, serial: terms.serial };
        txs.push(PlannedTx::new(
            "end the earlier grant",
            Call::new(earlier.grant.cage().unwrap_or(cage), &call),
        ));
        txs.extend(self.carry_over("carry over any trade that it made meanwhile"));
        Ok(txs)
    }

    /// Ends the grant under an earlier PolicyCage that this one took over from, if that was left undone.
    pub(super) fn end_carried_grant(&self, rpc: &Rpc) -> Result<Option<PlannedTx>, ChainError> {
        let (Some(cage), Some(terms)) = (self.grant.carried_from(), self.grant.terms()) else {
            return Ok(None);
        };
        let (owner, name, serial) = (self.grant.owner(), terms.name, terms.serial);
        let first = rpc.call(cage, &PolicyCage::firstSerialCall { owner, name }, &rpc.head()?)?;
        let call = Call::new(cage, &PolicyCage::revokeBeforeCall { name, serial });
        Ok((first < serial).then(|| PlannedTx::new("end its grant under the earlier contracts", call)))
    }

    /// Whether the grant takes over books from an earlier PolicyCage, which have yet to be copied or have changed since.
    pub fn awaits_carry_over(&self, rpc: &Rpc, block: &BlockHeader) -> Result<bool, ChainError> {
        let Some(earlier) = self.grant.carried_from() else { return Ok(false) };
        let ((cage, terms), owner) = (self.cage_terms()?, self.grant.owner());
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
        Some(PlannedTx::new(what, Call::new(cage, &call)))
    }

    fn deployments(&self, rpc: &Rpc, head: &BlockHeader) -> Result<Vec<PlannedTx>, ChainError> {
        let (book, grant) = (&self.venue.book, &self.grant);
        let cage = (grant.kind() == GrantKind::Cage && self.is_current()).then(|| policy_cage(book));
        let router = v4_router(book)
            .filter(|router| grant.terms().is_some_and(|terms| terms.market.routerV4 == router.address()));
        let annex = Some(annex_contract(&self.venue, grant.owner(), grant.key()))
            .filter(|annex| self.annex() == Some(annex.address()));
        let contracts = cage.into_iter().chain(router).chain([AddressBook::anchors_contract()]).chain(annex);
        contracts.filter_map(|contract| contract.deployment(rpc, head).transpose()).collect()
    }

    fn permit2_approval(&self, rpc: &Rpc, head: &BlockHeader) -> Result<Option<PlannedTx>, ChainError> {
        let (book, capital) = (&self.venue.book, self.grant.capital());
        let allowance = Erc20::allowanceCall { owner: self.grant.owner(), spender: book.permit2 };
        let approval = Erc20::approveCall { spender: book.permit2, amount: to_units(capital) };
        Ok((rpc.call(book.usdc, &allowance, head)? < to_units(capital)).then(|| {
            let what = format!("approve Permit2 for exactly {}", money(capital));
            PlannedTx::new(what, Call::new(book.usdc, &approval))
        }))
    }

    fn account_upgrade(&self, rpc: &Rpc, head: &BlockHeader) -> Result<Option<PlannedTx>, ChainError> {
        let code = rpc.code(self.grant.owner(), head)?;
        let delegate = code.strip_prefix(&EIP7702_DELEGATION_DESIGNATOR);
        if let Some(other) = delegate.filter(|code| *code != self.venue.book.smart_account.as_slice()) {
            return Err(ChainError::Input(format!(
                "the owner's account runs the code at {}, which is not MetaMask's; use another account, or embedded custody",
                alloy_primitives::hex::encode_prefixed(other)
            )));
        }
        let what = "make your account a MetaMask smart account (EIP-7702)".into();
        Ok(code.is_empty().then_some(PlannedTx { what, call: None }))
    }
}
