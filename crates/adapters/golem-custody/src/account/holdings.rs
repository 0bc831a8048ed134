//! Reads a Golem's balances and what is left of its limits.

use alloy_primitives::{I256, U256};
use golem_core::{Amount, Span, Timestamp, Token};
use golem_evm::abi::{Anchors, Erc20, Multicall};
use golem_evm::{BlockHeader, ChainError, ReadBatch, Rpc, to_amount, to_timestamp};

use crate::abi::{Annex, Manager, PolicyCage, Terms, Warden};
use crate::account::annex::AnnexState;
use crate::account::wallet::Account;
use crate::contracts::warden;
use crate::grant::signed::SignedGrant;

/// A Golem's own state at one block.
#[derive(Clone, Debug)]
pub struct Holdings {
    /// The key's ether, in wei.
    pub gas: u128,
    /// The quote and base tokens that the key could trade.
    pub tokens: [Amount; 2],
    /// How much of each the router may take from a float.
    pub approved: [Amount; 2],
    /// What is in the key's own wallet, whatever the grant.
    pub in_key: [Amount; 2],
    pub(crate) has_identity: bool,
    /// Whether the owner has ended the grant on chain.
    pub revoked: bool,
    /// Whether there is an identity registry.
    pub has_registry: bool,
    /// Whether there is a contract for anchors.
    pub has_anchors: bool,
    /// What PolicyCage has left to allow.
    pub cage: Option<CageAllowance>,
    /// What is in its Annex, if it has one.
    pub annex: Option<AnnexState>,
    /// The other tokens that the key could trade.
    pub others: Vec<Amount>,
}

/// What is left of a grant's limits in the present period.
#[derive(Clone, Copy, Debug)]
pub struct CageAllowance {
    /// How many swaps and moves it has seen, in all periods.
    pub(crate) swaps: U256,
    /// For purchases.
    pub turnover: Amount,
    /// For purchases without notice.
    pub unannounced: Amount,
    /// For gas, in wei.
    pub gas: u128,
    /// The purchase that has been announced to the Warden.
    pub notice: Option<PurchaseNotice>,
}

/// A purchase that has been announced.
#[derive(Clone, Copy, Debug)]
pub struct PurchaseNotice {
    /// The most that it may spend.
    pub amount: Amount,
    /// When it may go ahead.
    pub ready: Timestamp,
    /// When it no longer may.
    pub lapses: Timestamp,
}

impl Holdings {
    /// How many of a token the key could trade.
    pub fn of(&self, token: Token) -> Amount {
        self.tokens
            .iter()
            .chain(&self.others)
            .copied()
            .find(|held| held.token() == token)
            .unwrap_or(Amount::zero(token))
    }
}

/// The quote tokens that are the Golem's: its capital, plus what its trades have brought in.
fn cash_share(terms: &Terms, books: &PolicyCage::Books) -> U256 {
    I256::from_raw(terms.capital).saturating_add(books.proceeds).max(I256::ZERO).into_raw()
}

impl Account {
    /// Reads the Golem's own state.
    pub fn holdings(&self, rpc: &Rpc, block: &BlockHeader) -> Result<Holdings, ChainError> {
        let (venue, grant, mut batch) = (&self.venue, &self.grant, ReadBatch::default());
        let (book, key, owner) = (&venue.book, grant.key(), grant.owner());
        let gas = batch.add(book.multicall, Multicall::getEthBalanceCall { owner: key });
        let tokens = [venue.quote, venue.base].map(|token| {
            let balance = batch.add(venue.address(token), Erc20::balanceOfCall { owner: self.wallet() });
            (
                token,
                balance,
                batch.add(venue.address(token), Erc20::allowanceCall { owner: key, spender: book.router }),
            )
        });
        let in_key = [venue.quote, venue.base]
            .map(|token| (token, batch.add(venue.address(token), Erc20::balanceOfCall { owner: key })));
        let registry = batch.add(book.identity_registry, Erc20::balanceOfCall { owner: key });
        let anchors =
            batch.add(self.anchors, Anchors::anchorsOfCall { key, skip: U256::ZERO, most: U256::ZERO });
        let disabled = grant
            .delegation_hash()
            .map(|hash| batch.add(book.delegation_manager, Manager::disabledDelegationsCall { hash }));
        let cage_terms = match &grant.signed {
            SignedGrant::Cage { cage, terms, .. } => Some((
                terms,
                batch.add(*cage, PolicyCage::booksOfCall { owner, terms: Terms::clone(terms) }),
                batch.add(*cage, PolicyCage::heldOfCall { owner, terms: Terms::clone(terms) }),
                Vec::from_iter(
                    terms.others.iter().map(|other| batch.add(other.token, Erc20::balanceOfCall { owner })),
                ),
                batch.add(*cage, PolicyCage::firstSerialCall { owner, name: terms.name }),
                batch.add(warden(*cage), Warden::noticesCall { owner, golem: key, name: terms.name }),
            )),
            SignedGrant::Float { .. } | SignedGrant::Permit { .. } => None,
        };
        let annex = self.annex().map(|annex| batch.add(annex, Annex::standingCall {}));
        let results = batch.run(book, rpc, block)?;

        let [cash, held] = tokens.map(|(token, balance, allowance)| -> Result<_, ChainError> {
            let what = format!("the {token} balance");
            Ok((
                to_amount(results.need(&balance, &what)?, token),
                to_amount(results.need(&allowance, &what)?, token),
            ))
        });
        let (cash, held) = (cash?, held?);
        let [own_cash, own_held] = in_key.map(|(token, balance)| {
            results.need(&balance, "the key's tokens").map(|units| to_amount(units, token))
        });
        let mut holdings = Holdings {
            in_key: [own_cash?, own_held?],
            has_identity: results.get(&registry).is_some_and(|count| !count.is_zero()),
            gas: results.need(&gas, "the key's ether")?.saturating_to(),
            tokens: [cash.0, held.0],
            approved: [cash.1, held.1],
            revoked: grant.is_marked_revoked()
                || disabled
                    .map_or(Ok(false), |disabled| results.need(&disabled, "the delegation manager"))?,
            has_registry: results.get(&registry).is_some(),
            has_anchors: results.get(&anchors).is_some(),
            cage: None,
            others: Vec::new(),
            annex: annex
                .map(|annex| {
                    results.need(&annex, "its Annex").map(|standing| AnnexState::new(venue, standing))
                })
                .transpose()?,
        };
        if let Some((terms, books, own, others, first, notice)) = cage_terms {
            let (books, own) = (results.need(&books, "PolicyCage")?, results.need(&own, "PolicyCage")?);
            let own = |at: usize| {
                own.get(at).copied().ok_or_else(|| ChainError::Unanswered("PolicyCage cannot be read".into()))
            };
            for (at, (other, balance)) in grant.bounds().others.into_iter().flatten().zip(&others).enumerate()
            {
                let balance = results.need(balance, &format!("the {} balance", other.token))?;
                holdings.others.push(to_amount(balance.min(own(at + 1)?), other.token));
            }
            holdings.tokens = [
                cash.0.min(to_amount(cash_share(terms, &books), venue.quote)),
                held.0.min(to_amount(own(0)?, venue.base)),
            ];
            holdings.revoked |= results.need(&first, "PolicyCage")? > terms.serial;
            holdings.cage = Some(self.cage(terms, &books, results.need(&notice, "the Warden")?, block.time));
        }
        Ok(holdings)
    }

    /// The quote and base tokens that PolicyCage's books give the key, if earlier grants to it have changed them.
    pub(crate) fn carried_over(
        &self,
        rpc: &Rpc,
        block: &BlockHeader,
    ) -> Result<Option<[Amount; 2]>, ChainError> {
        let SignedGrant::Cage { cage, terms, .. } = &self.grant.signed else { return Ok(None) };
        if rpc.code(*cage, block)?.is_empty() {
            return Ok(None);
        }
        let books = rpc.call(
            *cage,
            &PolicyCage::booksOfCall { owner: self.grant.owner(), terms: Terms::clone(terms) },
            block,
        )?;
        let held = rpc.call(
            *cage,
            &PolicyCage::heldOfCall { owner: self.grant.owner(), terms: Terms::clone(terms) },
            block,
        )?;
        let tokens = [
            to_amount(cash_share(terms, &books), self.venue.quote),
            to_amount(held.first().copied().unwrap_or_default(), self.venue.base),
        ];
        Ok((!books.proceeds.is_zero() || tokens[1].is_positive()).then_some(tokens))
    }

    fn cage(
        &self,
        terms: &Terms,
        books: &PolicyCage::Books,
        notice: Warden::noticesReturn,
        now: Timestamp,
    ) -> CageAllowance {
        let left = |limit: U256, used| {
            if now >= to_timestamp(books.periodEnd) { limit } else { limit.saturating_sub(used) }
        };
        let (limits, quote) = (&terms.limits, self.venue.quote);
        let ready = to_timestamp(notice.givenAt.saturating_add(limits.notice));
        CageAllowance {
            swaps: books.swaps,
            turnover: to_amount(left(limits.turnover, books.turnover), quote),
            unannounced: to_amount(left(limits.unannounced, books.unannounced), quote),
            gas: left(limits.gas, books.gas).saturating_to(),
            notice: (!notice.amount.is_zero()).then(|| PurchaseNotice {
                amount: to_amount(notice.amount, quote),
                ready,
                lapses: ready + Span::HOUR,
            }),
        }
    }
}
