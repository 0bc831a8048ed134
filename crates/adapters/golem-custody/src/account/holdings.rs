//! Reads a Golem's balances and what is left of its limits.

use alloy_primitives::{I256, U256};
use golem_core::{Amount, Span, Timestamp, Token};
use golem_evm::abi::{Anchors, Erc20, Multicall};
use golem_evm::{BlockHeader, ChainError, ReadBatch, ReadHandle, ReadResults, Rpc, to_amount, to_timestamp};

use crate::abi::{Annex, Manager, PolicyCage, Terms, Warden};
use crate::account::annex::AnnexState;
use crate::account::wallet::Account;
use crate::contracts::warden;
use crate::grant::signed::{Grant, SignedGrant};

/// A Golem's balances and remaining limits at one block.
#[derive(Clone, Debug)]
pub struct Holdings {
    /// The key's ether, in wei.
    pub gas: u128,
    /// The quote and base tokens that the key could trade.
    pub tokens: [Amount; 2],
    /// The router's allowances for the key's own quote and base tokens.
    pub approved: [Amount; 2],
    /// The quote and base tokens in the key's own wallet, under any kind of grant.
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
    /// What purchases may still spend.
    pub turnover: Amount,
    /// What purchases may still spend without being announced.
    pub unannounced: Amount,
    /// The wei that may still be drawn for gas.
    pub gas: u128,
    /// The purchase that has been announced to the Warden.
    pub notice: Option<PurchaseNotice>,
}

/// A purchase that has been announced.
#[derive(Clone, Copy, Debug)]
pub struct PurchaseNotice {
    /// The most that it may spend.
    pub amount: Amount,
    /// When the waiting period ends.
    pub ready: Timestamp,
    /// When the notice expires.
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

/// The reads in a batch that only a grant through PolicyCage needs.
struct CageReads<'a> {
    terms: &'a Terms,
    books: ReadHandle<PolicyCage::booksOfCall>,
    held: ReadHandle<PolicyCage::heldOfCall>,
    other_balances: Vec<ReadHandle<Erc20::balanceOfCall>>,
    first_serial: ReadHandle<PolicyCage::firstSerialCall>,
    notice: ReadHandle<Warden::noticesCall>,
}

impl<'a> CageReads<'a> {
    fn add(batch: &mut ReadBatch, grant: &'a Grant) -> Option<Self> {
        let SignedGrant::Cage { cage, terms, .. } = &grant.signed else { return None };
        let owner = grant.owner();
        Some(Self {
            terms,
            books: batch.add(*cage, PolicyCage::booksOfCall { owner, terms: Terms::clone(terms) }),
            held: batch.add(*cage, PolicyCage::heldOfCall { owner, terms: Terms::clone(terms) }),
            other_balances: terms
                .others
                .iter()
                .map(|other| batch.add(other.token, Erc20::balanceOfCall { owner }))
                .collect(),
            first_serial: batch.add(*cage, PolicyCage::firstSerialCall { owner, name: terms.name }),
            notice: batch
                .add(warden(*cage), Warden::noticesCall { owner, golem: grant.key(), name: terms.name }),
        })
    }
}

impl Account {
    /// Reads the Golem's own state.
    pub fn holdings(&self, rpc: &Rpc, block: &BlockHeader) -> Result<Holdings, ChainError> {
        let (venue, grant) = (&self.venue, &self.grant);
        let (book, key) = (&venue.book, grant.key());
        let mut batch = ReadBatch::default();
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
        let cage = CageReads::add(&mut batch, grant);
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
        if let Some(cage) = cage {
            self.apply_cage(&mut holdings, &cage, &results, block.time)?;
        }
        Ok(holdings)
    }

    /// Narrows the owner's balances to what PolicyCage counts as the Golem's, and adds what is left of its limits.
    fn apply_cage(
        &self,
        holdings: &mut Holdings,
        reads: &CageReads<'_>,
        results: &ReadResults,
        now: Timestamp,
    ) -> Result<(), ChainError> {
        let (venue, terms) = (&self.venue, reads.terms);
        let books = results.need(&reads.books, "PolicyCage")?;
        // The base token comes first, and then the other tokens in the order of the terms.
        let held = results.need(&reads.held, "PolicyCage")?;
        let held = |index: usize| {
            held.get(index).copied().ok_or_else(|| ChainError::Unanswered("PolicyCage cannot be read".into()))
        };
        let others = self.grant.bounds().others.into_iter().flatten();
        for (index, (other, balance)) in others.zip(&reads.other_balances).enumerate() {
            let balance = results.need(balance, &format!("the {} balance", other.token))?;
            holdings.others.push(to_amount(balance.min(held(index + 1)?), other.token));
        }
        let [quote, base] = holdings.tokens;
        holdings.tokens = [
            quote.min(to_amount(cash_share(terms, &books), venue.quote)),
            base.min(to_amount(held(0)?, venue.base)),
        ];
        holdings.revoked |= results.need(&reads.first_serial, "PolicyCage")? > terms.serial;
        holdings.cage =
            Some(self.cage_allowance(terms, &books, results.need(&reads.notice, "the Warden")?, now));
        Ok(())
    }

    /// The quote and base tokens that PolicyCage counts as this key's, if trades under earlier grants have changed
    /// them.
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

    fn cage_allowance(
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
