//! Reads a Golem's balances and what is left of its limits.

use alloy_primitives::{I256, U256};
use golem_core::{Amount, Span, Timestamp, Token};
use golem_evm::abi::{Anchors, Erc20, Multicall};
use golem_evm::{
    BlockHeader, ChainError, ReadBatch, ReadHandle, ReadResults, Rpc, to_amount, to_timestamp, to_units,
};

use crate::abi::{Annex, Manager, PolicyCage, Terms, Warden};
use crate::account::annex::AnnexState;
use crate::account::wallet::Account;
use crate::contracts::warden;
use crate::grant::bounds::Bounds;
use crate::grant::gas::GasBudget;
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
    /// All that the wallet has of the quote token, the base token and then each other one, whoever's it is.
    pub in_wallet: Vec<Amount>,
    /// What PolicyCage counts as the Golem's of each of those, even if the wallet has less. A float's is all there is.
    pub share: Vec<Amount>,
    /// The limits in force: the grant's, unless its owner has since changed its capital.
    pub bounds: Bounds,
    /// The block in which PolicyCage last changed its share, or zero if that is not known.
    pub last_booked: u64,
    /// For each token that it may sell, the wallet's balance as it would be if no Golem had traded.
    pub(crate) untraded: Vec<(Token, I256)>,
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
    /// The wei that may be drawn at this block if an exit needs it. Drawing more than `gas` stops the period's
    /// purchases.
    pub exit_gas: u128,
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
pub(super) fn cash_share(terms: &Terms, books: &PolicyCage::Books) -> U256 {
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
    sizing: ReadHandle<PolicyCage::sizingOfCall>,
    last_booked: ReadHandle<PolicyCage::lastBookedCall>,
    untraded: Vec<ReadHandle<PolicyCage::untradedCall>>,
}

impl<'a> CageReads<'a> {
    fn add(batch: &mut ReadBatch, grant: &'a Grant) -> Option<Self> {
        let SignedGrant::Cage { cage, terms, .. } = &grant.signed else { return None };
        let owner = grant.delegator();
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
            sizing: batch.add(*cage, PolicyCage::sizingOfCall { owner, terms: Terms::clone(terms) }),
            last_booked: batch.add(*cage, PolicyCage::lastBookedCall { owner, terms: Terms::clone(terms) }),
            untraded: [terms.market.base]
                .into_iter()
                .chain(terms.others.iter().map(|other| other.token))
                .map(|token| batch.add(*cage, PolicyCage::untradedCall { owner, token }))
                .collect(),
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
            in_wallet: vec![cash.0, held.0],
            share: vec![cash.0, held.0],
            bounds: grant.bounds(),
            last_booked: 0,
            untraded: Vec::new(),
            annex: annex
                .map(|annex| {
                    results.need(&annex, "its Annex").map(|standing| AnnexState::new(venue, standing))
                })
                .transpose()?,
        };
        if let Some(cage) = cage {
            self.apply_cage(&mut holdings, &cage, &results, block)?;
            self.give_way_if_ended(&mut holdings, rpc, block)?;
        }
        Ok(holdings)
    }

    /// Narrows the owner's balances to what PolicyCage counts as the Golem's, and adds what is left of its limits.
    fn apply_cage(
        &self,
        holdings: &mut Holdings,
        reads: &CageReads<'_>,
        results: &ReadResults,
        block: &BlockHeader,
    ) -> Result<(), ChainError> {
        let terms = reads.terms;
        holdings.last_booked = results.get(&reads.last_booked).map_or(0, |block| block.saturating_to());
        // Empty books would be read as a withdrawal of the whole position.
        if holdings.last_booked == 0 && self.grant.carried_from().is_some() {
            return Err(ChainError::Unanswered(
                "its position has not been carried into the new PolicyCage; `bardo grant` does that".into(),
            ));
        }
        let books = results.need(&reads.books, "PolicyCage")?;
        let held = results.need(&reads.held, "PolicyCage")?;
        for (token, balance) in self.tradable().skip(1).zip(&reads.other_balances) {
            holdings
                .in_wallet
                .push(to_amount(results.need(balance, &format!("the {token} balance"))?, token));
        }
        holdings.share = self.share_of(cash_share(terms, &books), &held)?;
        let within_wallet = holdings.share.iter().zip(&holdings.in_wallet).map(|(own, all)| (*own).min(*all));
        let mut within_wallet = Vec::from_iter(within_wallet);
        holdings.others = within_wallet.split_off(2);
        holdings.tokens = [within_wallet[0], within_wallet[1]];
        holdings.revoked |= results.need(&reads.first_serial, "PolicyCage")? > terms.serial;
        // An earlier cage has neither of these calls.
        if self.is_current() {
            holdings.bounds = self.resized_by(&results.need(&reads.sizing, "PolicyCage")?);
            for (token, read) in self.tradable().zip(&reads.untraded) {
                holdings.untraded.push((token, results.need(read, "PolicyCage")?));
            }
        }
        let notice = results.need(&reads.notice, "the Warden")?;
        holdings.cage = Some(self.cage_allowance(&holdings.bounds, books, notice, block));
        Ok(())
    }

    /// The base token, and then the others in the order of the terms.
    pub fn tradable(&self) -> impl Iterator<Item = Token> {
        let others = self.grant.bounds().others.into_iter().flatten().map(|other| other.token);
        [self.venue.base].into_iter().chain(others)
    }

    /// PolicyCage's figures as amounts: the quote token, and then each of [`Self::tradable`].
    pub(super) fn share_of(&self, cash: U256, held: &[U256]) -> Result<Vec<Amount>, ChainError> {
        if held.len() != self.tradable().count() {
            return Err(ChainError::Unanswered("PolicyCage cannot be read".into()));
        }
        let held = held.iter().zip(self.tradable()).map(|(units, token)| to_amount(*units, token));
        Ok([to_amount(cash, self.venue.quote)].into_iter().chain(held).collect())
    }

    /// The grant's bounds, with what its owner has since added to the capital and the limits that came with that.
    pub(super) fn resized_by(&self, sizing: &PolicyCage::Sizing) -> Bounds {
        let signed = self.grant.bounds();
        let capital = I256::from_raw(to_units(signed.capital)).saturating_add(sizing.funded).max(I256::ZERO);
        Bounds {
            capital: to_amount(capital.into_raw(), self.venue.quote),
            ..signed.with_limits(&sizing.limits)
        }
    }

    fn cage_allowance(
        &self,
        bounds: &Bounds,
        mut books: PolicyCage::Books,
        notice: Warden::noticesReturn,
        block: &BlockHeader,
    ) -> CageAllowance {
        if block.time >= to_timestamp(books.periodEnd) {
            (books.turnover, books.unannounced, books.gas) = (U256::ZERO, U256::ZERO, U256::ZERO);
        }
        let quote = self.venue.quote;
        let left = |limit: Amount, used| to_amount(to_units(limit).saturating_sub(used), quote);
        let drawn: u128 = books.gas.saturating_to();
        let for_exits = if self.is_current() { GasBudget::for_exits(bounds.gas, block.base_fee) } else { 0 };
        let ready = to_timestamp(notice.givenAt) + bounds.notice;
        CageAllowance {
            swaps: books.swaps,
            turnover: if drawn > bounds.gas {
                Amount::zero(quote)
            } else {
                left(bounds.turnover, books.turnover)
            },
            unannounced: left(bounds.unannounced, books.unannounced),
            gas: bounds.gas.saturating_sub(drawn),
            exit_gas: bounds.gas.saturating_add(for_exits).saturating_sub(drawn),
            notice: (!notice.amount.is_zero()).then(|| PurchaseNotice {
                amount: to_amount(notice.amount, quote),
                ready,
                lapses: ready + Span::HOUR,
            }),
        }
    }
}
