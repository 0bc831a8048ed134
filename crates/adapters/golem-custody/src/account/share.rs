//! A Golem's share of its owner's account: what it is, and the owner's transactions that change it.

use alloy_primitives::{I256, U256};
use golem_core::format::money;
use golem_core::{Amount, Price, Token};
use golem_evm::abi::Erc20;
use golem_evm::{BlockHeader, Call, ChainError, PlannedTx, Rpc, to_units};
use golem_venues::MarketSnapshot;

use crate::abi::{Annex, PolicyCage, Terms};
use crate::account::annex::AnnexState;
use crate::account::holdings::{Holdings, cash_share};
use crate::account::wallet::Account;
use crate::grant::bounds::Bounds;
use crate::grant::gas::GasBudget;
use crate::trading_account::shared_balance;

fn signed(amount: Amount) -> I256 {
    I256::unchecked_from(amount.units())
}

/// What a change in a share does, in words.
fn describe(changes: &[Amount]) -> String {
    let list = |sign: i128| {
        let chosen = changes.iter().filter(|change| change.units().signum() == sign);
        Some(Vec::from_iter(chosen.map(|change| money(change.abs()))).join(" and "))
            .filter(|words| !words.is_empty())
    };
    match (list(1), list(-1)) {
        (Some(given), Some(taken)) => format!("hand the Golem {given}, and take {taken} out of its share"),
        (Some(given), None) => format!("hand the Golem {given}"),
        (None, Some(taken)) => format!("take {taken} out of the Golem's share"),
        (None, None) => "leave the Golem's share as it is".into(),
    }
}

impl Account {
    /// Changes what PolicyCage counts as the Golem's by these signed amounts, of the quote token and of one other. No
    /// token moves. Under an earlier cage a share can only be lowered.
    pub fn adjust_share(&self, [cash, held]: [Amount; 2]) -> Result<PlannedTx, ChainError> {
        let (cage, terms) = self.cage_terms()?;
        let (terms, token) = (terms.clone(), self.venue.address(held.token()));
        let call = if self.is_current() {
            Call::new(
                cage,
                &PolicyCage::adjustShareCall { terms, cash: signed(cash), token, held: signed(held) },
            )
        } else if cash.is_positive() || held.is_positive() {
            return Err(ChainError::Input("a grant for earlier contracts must be renewed first".into()));
        } else {
            Call::new(
                cage,
                &PolicyCage::reclaimCall { terms, cash: to_units(-cash), token, held: to_units(-held) },
            )
        };
        Ok(self.by_delegator(PlannedTx::new(describe(&[cash, held]), call)))
    }

    /// Removes these quote tokens, and these of one other token, from what PolicyCage counts as the Golem's. A
    /// trading account sends them to its owner.
    pub fn reclaim(&self, [cash, held]: [Amount; 2]) -> Result<PlannedTx, ChainError> {
        let txs = [vec![self.adjust_share([-cash, -held])?], self.release_txs(&[cash, held])].concat();
        Ok(self.combine(txs).remove(0))
    }

    /// Takes out of the share what PolicyCage counts as the Golem's, although its owner has sold or moved it.
    pub fn square_share(&self, surplus: Amount) -> Result<PlannedTx, ChainError> {
        let what = format!("take the {} that you have sold or moved out of its share", money(surplus));
        Ok(PlannedTx { what, ..self.adjust_share([Amount::zero(self.venue.quote), -surplus])? })
    }

    /// Changes the share by a signed amount of one token, and puts these bounds in force, in one transaction. A
    /// trading account sends its owner what is taken out.
    pub fn resize_share(&self, change: Amount, bounds: &Bounds) -> Result<PlannedTx, ChainError> {
        let (cage, terms) = self.cage_terms()?;
        let (cash, held) = match change.token() == self.venue.quote {
            true => (change, Amount::zero(self.venue.base)),
            false => (Amount::zero(self.venue.quote), change),
        };
        let funded = signed(bounds.capital - self.grant.capital());
        let call = PolicyCage::fundCall {
            terms: terms.clone(),
            cash: signed(cash),
            token: self.venue.address(held.token()),
            held: signed(held),
            sizing: PolicyCage::Sizing { funded, limits: bounds.limits() },
        };
        let resizing = self.by_delegator(PlannedTx::new(describe(&[change]), Call::new(cage, &call)));
        // A share stops at zero, so without this a trade that lands first would leave only the limits cut.
        let account = self.trading_account().filter(|_| change.units() < 0);
        let check = account.map(|account| account.require_free(self.venue.address(change.token()), -change));
        let txs = [resizing].into_iter().chain(check).chain(self.release_txs(&[-change]));
        Ok(self.combine(txs.collect()).remove(0))
    }

    /// Moves these tokens and this ether from the owner's wallet into their trading account, if the grant is from one.
    pub fn deposit(&self, rpc: &Rpc, tokens: Amount, wei: u128) -> Result<Vec<PlannedTx>, ChainError> {
        let Some(account) = self.trading_account() else { return Ok(Vec::new()) };
        account.deposit(rpc, &rpc.head()?, (self.venue.address(tokens.token()), tokens), wei)
    }

    /// Sends the owner's tokens to a float's wallet.
    pub fn add_to_float(&self, tokens: Amount) -> PlannedTx {
        let call = Erc20::transferCall { to: self.grant.key(), amount: to_units(tokens) };
        let what = format!("send {} to the Golem's wallet", money(tokens));
        PlannedTx::new(what, Call::new(self.venue.address(tokens.token()), &call))
    }

    /// The delegator's balance of a token, and how much of it is in the shares of its Golems, this one included.
    pub fn owners_balance(
        &self,
        rpc: &Rpc,
        token: Token,
        block: &BlockHeader,
    ) -> Result<[Amount; 2], ChainError> {
        shared_balance(
            rpc,
            &self.venue.book,
            self.grant.delegator(),
            (self.venue.address(token), token),
            block,
        )
    }

    /// PolicyCage lets the tokens of a grant that has ended be handed to another Golem, and goes on counting them as
    /// this one's too. So it keeps only what the grants in force leave.
    pub(super) fn give_way_if_ended(
        &self,
        holdings: &mut Holdings,
        rpc: &Rpc,
        block: &BlockHeader,
    ) -> Result<(), ChainError> {
        let ((cage, terms), owner) = (self.cage_terms()?, self.grant.delegator());
        let has_expired = self.grant.expiry() <= block.time;
        if !self.is_current() || !(has_expired || holdings.revoked) {
            return Ok(());
        }
        // A grant that was ended in some other way, or was renewed, is still among those that claim the tokens.
        let later = Terms { serial: terms.serial.saturating_add(U256::ONE), ..terms.clone() };
        let first = rpc.call(cage, &PolicyCage::firstSerialCall { owner, name: terms.name }, block)?;
        if !(has_expired || first > terms.serial)
            || rpc.call(cage, &PolicyCage::isListedCall { owner, terms: later }, block)?
        {
            return Ok(());
        }
        for held in holdings.tokens.iter_mut().chain(&mut holdings.others).filter(|held| held.is_positive()) {
            let [balance, claimed] = self.owners_balance(rpc, held.token(), block)?;
            *held = (*held).min(balance - claimed.min(balance));
        }
        Ok(())
    }

    /// The grant's bounds, as its owner has resized them since. It works for a draft too.
    pub fn bounds_in_force(&self, rpc: &Rpc, block: &BlockHeader) -> Result<Bounds, ChainError> {
        match self.cage_terms() {
            Ok((cage, terms)) if self.is_current() && !rpc.code(cage, block)?.is_empty() => {
                let call = PolicyCage::sizingOfCall { owner: self.grant.delegator(), terms: terms.clone() };
                Ok(self.resized_by(&rpc.call(cage, &call, block)?))
            }
            _ => Ok(self.grant.bounds()),
        }
    }

    /// The bounds that a renewal keeps.
    pub fn renewal_bounds(&self, rpc: &Rpc, ether_price: Price) -> Result<Bounds, ChainError> {
        let mut bounds = self.bounds_in_force(rpc, &rpc.head()?)?;
        // The earlier contracts came with one default for every capital, which could not pay for a dear exit.
        if !self.is_current() && bounds.gas == GasBudget::LEAST.daily {
            bounds.gas = GasBudget::new(bounds.capital, ether_price).daily;
        }
        Ok(bounds)
    }

    /// What is in its Annex, if it has one that has been deployed.
    pub(super) fn annex_state(
        &self,
        rpc: &Rpc,
        block: &BlockHeader,
    ) -> Result<Option<AnnexState>, ChainError> {
        match self.annex() {
            Some(annex) if !rpc.code(annex, block)?.is_empty() => {
                Ok(Some(AnnexState::new(&self.venue, rpc.call(annex, &Annex::standingCall {}, block)?)))
            }
            _ => Ok(None),
        }
    }

    /// The worth of these tokens and of what is in its Annex, less its debt, in the quote token. A token with no fresh
    /// price counts for nothing.
    pub fn worth(&self, tokens: &[Amount], annex: Option<AnnexState>, snapshot: &MarketSnapshot) -> Amount {
        let (quote, bounds) = (self.venue.quote, self.grant.bounds());
        let mut all = tokens.to_vec();
        if let Some(annex) = annex {
            all.extend([annex.loan.collateral, annex.loan.lent, -annex.loan.debt]);
            all.extend(
                annex
                    .liquidity_at(snapshot.pool)
                    .iter()
                    .flat_map(|position| position.tokens(snapshot.pool.to_f64())),
            );
        }
        let value = |amount: Amount| {
            let price = match bounds.others.into_iter().flatten().find(|other| other.token == amount.token())
            {
                _ if amount.token() == quote => return Some(amount),
                Some(other) => {
                    snapshot.price_of(&self.venue.book, other, bounds.oracle_age, snapshot.block.time)?.price
                }
                None => snapshot.pool,
            };
            price.value(amount, quote).ok()
        };
        all.into_iter().filter_map(value).fold(Amount::zero(quote), |sum, value| sum + value)
    }

    /// What PolicyCage counts, or will count, as this key's: the quote token, and then each of [`Self::tradable`].
    /// `None` if that is just the grant's capital.
    pub(super) fn carried_over(
        &self,
        rpc: &Rpc,
        block: &BlockHeader,
    ) -> Result<Option<Vec<Amount>>, ChainError> {
        let Ok((cage, terms)) = self.cage_terms() else { return Ok(None) };
        let cage = match self.grant.carried_from() {
            Some(earlier) if self.awaits_carry_over(rpc, block)? => earlier,
            _ => cage,
        };
        if rpc.code(cage, block)?.is_empty() {
            return Ok(None);
        }
        let owner = self.grant.delegator();
        let books = rpc.call(cage, &PolicyCage::booksOfCall { owner, terms: terms.clone() }, block)?;
        let held = rpc.call(cage, &PolicyCage::heldOfCall { owner, terms: terms.clone() }, block)?;
        let has_changed = !books.proceeds.is_zero() || held.iter().any(|units| !units.is_zero());
        has_changed.then(|| self.share_of(cash_share(terms, &books), &held)).transpose()
    }
}
