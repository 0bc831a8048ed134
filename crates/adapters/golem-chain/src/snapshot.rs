//! Everything that a Golem looks at, read in one call at one block.

use alloy_primitives::{Address, I256, U256};
use golem_core::{Amount, Price, Span, Timestamp, Token};
use golem_defi::Other;

use crate::abi::{
    Anchors, Annex, Erc20, Feed, Manager, Multicall, PolicyCage, Terms, Warden, getL1FeeUpperBoundCall,
};
use crate::grant::SignedGrant;
use crate::multicall::{Questions, Ticket};
use crate::venue::amount;
use crate::{Account, AddressBook, BlockHeader, Bounds, ChainError, Rpc, Venue};

/// The size in bytes of the largest transaction that a Golem sends, a move through PolicyCage.
const LARGEST_TRANSACTION: u64 = 4_700;

/// A feed's answer.
#[derive(Clone, Copy, Debug)]
pub struct OraclePrice {
    /// The price.
    pub price: Price,
    /// When it was set.
    pub time: Timestamp,
}

/// The market at one block. A feed that did not answer is `None`.
#[derive(Clone, Debug)]
pub struct MarketSnapshot {
    /// The block.
    pub block: BlockHeader,
    /// The pool's price.
    pub pool: Price,
    /// ETH in dollars.
    pub oracle: Option<OraclePrice>,
    /// USDC in dollars.
    pub dollar: Option<OraclePrice>,
    /// Since when the sequencer has been up, or `None` if it is not known to be. With no feed, since 1970.
    pub sequencer_up: Option<Timestamp>,
    /// The most that Base would charge, in wei, for posting one transaction to Ethereum.
    pub l1_fee: u128,
    /// Each listed token's feed, in dollars.
    listed: Vec<(Address, OraclePrice)>,
}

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
    pub annex: Option<crate::AnnexState>,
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

pub(crate) fn moment(seconds: U256) -> Timestamp {
    Timestamp::from_unix(seconds.saturating_to::<i64>().min(253_402_300_799))
}

impl Venue {
    /// Reads the market.
    pub fn look(&self, rpc: &Rpc, block: &BlockHeader) -> Result<MarketSnapshot, ChainError> {
        let (book, mut questions) = (&self.book, Questions::default());
        let pool = self.main_pool().ask(book, &mut questions);
        let mut ask = |feed| {
            (questions.add(feed, Feed::latestRoundDataCall {}), questions.add(feed, Feed::decimalsCall {}))
        };
        let feeds = [book.eth_feed, book.usdc_feed].map(&mut ask);
        let listed = book.listed.iter().map(|listing| listing.feed).filter(|feed| !feed.is_zero());
        let listed = Vec::from_iter(listed.map(|feed| (feed, ask(feed))));
        let sequencer = questions.add(book.sequencer_feed, Feed::latestRoundDataCall {});
        let l1_fee =
            questions.add(book.gas_oracle, getL1FeeUpperBoundCall { size: U256::from(LARGEST_TRANSACTION) });
        let answers = questions.ask(self, rpc, block)?;

        let reading = |(round, decimals): (Ticket<Feed::latestRoundDataCall>, Ticket<Feed::decimalsCall>)| {
            let (round, decimals) = (answers.get(&round)?, answers.get(&decimals)?);
            Some(OraclePrice {
                price: format!("{}e-{decimals}", round.answer).parse().ok()?,
                time: moment(round.updatedAt),
            })
        };
        let [oracle, dollar] = feeds.map(reading);
        let up = answers.get(&sequencer).filter(|round| round.answer.is_zero() && !round.startedAt.is_zero());
        let pool = pool.read(&answers).and_then(|depth| self.price(depth.root));
        Ok(MarketSnapshot {
            block: block.clone(),
            pool: pool.ok_or_else(|| {
                ChainError::Unanswered(format!("there is no {} with a price", self.describe()))
            })?,
            oracle,
            dollar,
            listed: listed
                .into_iter()
                .filter_map(|(feed, tickets)| Some((feed, reading(tickets)?)))
                .collect(),
            sequencer_up: if book.sequencer_feed.is_zero() {
                Some(Timestamp::from_unix(0))
            } else {
                up.map(|round| moment(round.startedAt))
            },
            l1_fee: match book.gas_oracle.is_zero() {
                true => 0,
                false => answers.need(&l1_fee, "the L1 fee")?.saturating_to::<u64>().into(),
            },
        })
    }
}

impl MarketSnapshot {
    /// The oracle's price of one of a strategy's other tokens in USDC, if its feeds are fresh. Only that of a refuge
    /// allows for USDC being off its peg.
    pub fn price_of(
        &self,
        book: &AddressBook,
        other: Other,
        bounds: &Bounds,
        now: Timestamp,
    ) -> Option<OraclePrice> {
        let feed = book.listing(other.token.symbol())?.feed;
        let (_, own) = self
            .listed
            .iter()
            .find(|(listed, own)| *listed == feed && now - own.time <= bounds.age_of(other))?;
        if !other.is_refuge {
            return Some(*own);
        }
        let dollar = self.dollar.filter(|dollar| now - dollar.time <= Bounds::DOLLAR_AGE)?;
        Some(OraclePrice {
            price: Price::nearest(own.price.to_f64() / dollar.price.to_f64(), 12).ok()?,
            time: dollar.time,
        })
    }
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

fn share(terms: &Terms, books: &PolicyCage::Books) -> U256 {
    I256::from_raw(terms.capital).saturating_add(books.proceeds).max(I256::ZERO).into_raw()
}

impl Account {
    /// Reads the Golem's own state.
    pub fn holdings(&self, rpc: &Rpc, block: &BlockHeader) -> Result<Holdings, ChainError> {
        let (venue, grant, mut questions) = (&self.venue, &self.grant, Questions::default());
        let (book, key, owner) = (&venue.book, grant.key(), grant.owner());
        let gas = questions.add(book.multicall, Multicall::getEthBalanceCall { owner: key });
        let tokens = [venue.quote, venue.base].map(|token| {
            let balance = questions.add(venue.address(token), Erc20::balanceOfCall { owner: self.wallet() });
            (
                token,
                balance,
                questions
                    .add(venue.address(token), Erc20::allowanceCall { owner: key, spender: book.router }),
            )
        });
        let in_key = [venue.quote, venue.base]
            .map(|token| (token, questions.add(venue.address(token), Erc20::balanceOfCall { owner: key })));
        let registry = questions.add(book.identity_registry, Erc20::balanceOfCall { owner: key });
        let anchors =
            questions.add(self.anchors, Anchors::anchorsOfCall { key, skip: U256::ZERO, most: U256::ZERO });
        let disabled = grant
            .delegation_hash()
            .map(|hash| questions.add(book.delegation_manager, Manager::disabledDelegationsCall { hash }));
        let caged = match &grant.signed {
            SignedGrant::Cage { cage, terms, .. } => Some((
                terms,
                questions.add(*cage, PolicyCage::booksOfCall { owner, terms: Terms::clone(terms) }),
                questions.add(*cage, PolicyCage::heldOfCall { owner, terms: Terms::clone(terms) }),
                Vec::from_iter(
                    terms
                        .others
                        .iter()
                        .map(|other| questions.add(other.token, Erc20::balanceOfCall { owner })),
                ),
                questions.add(*cage, PolicyCage::firstSerialCall { owner, name: terms.name }),
                questions.add(cage.create(1), Warden::noticesCall { owner, golem: key, name: terms.name }),
            )),
            _ => None,
        };
        let annex = self.annex().map(|annex| questions.add(annex, Annex::standingCall {}));
        let answers = questions.ask(venue, rpc, block)?;

        let [cash, held] = tokens.map(|(token, balance, allowance)| -> Result<_, ChainError> {
            let what = format!("the {token} balance");
            Ok((
                amount(answers.need(&balance, &what)?, token),
                amount(answers.need(&allowance, &what)?, token),
            ))
        });
        let (cash, held) = (cash?, held?);
        let [own_cash, own_held] = in_key.map(|(token, balance)| {
            answers.need(&balance, "the key's tokens").map(|units| amount(units, token))
        });
        let mut holdings = Holdings {
            in_key: [own_cash?, own_held?],
            has_identity: answers.get(&registry).is_some_and(|count| !count.is_zero()),
            gas: answers.need(&gas, "the key's ether")?.saturating_to(),
            tokens: [cash.0, held.0],
            approved: [cash.1, held.1],
            revoked: grant.is_marked_revoked()
                || disabled
                    .map_or(Ok(false), |disabled| answers.need(&disabled, "the delegation manager"))?,
            has_registry: answers.get(&registry).is_some(),
            has_anchors: answers.get(&anchors).is_some(),
            cage: None,
            others: Vec::new(),
            annex: annex
                .map(|annex| answers.need(&annex, "its Annex").map(|standing| venue.annexed(standing)))
                .transpose()?,
        };
        if let Some((terms, books, own, others, first, notice)) = caged {
            let (books, own) = (answers.need(&books, "PolicyCage")?, answers.need(&own, "PolicyCage")?);
            let own = |at: usize| {
                own.get(at).copied().ok_or_else(|| ChainError::Unanswered("PolicyCage cannot be read".into()))
            };
            for (at, (other, balance)) in grant.bounds().others.into_iter().flatten().zip(&others).enumerate()
            {
                let balance = answers.need(balance, &format!("the {} balance", other.token))?;
                holdings.others.push(amount(balance.min(own(at + 1)?), other.token));
            }
            holdings.tokens = [
                cash.0.min(amount(share(terms, &books), venue.quote)),
                held.0.min(amount(own(0)?, venue.base)),
            ];
            holdings.revoked |= answers.need(&first, "PolicyCage")? > terms.serial;
            holdings.cage = Some(self.cage(terms, &books, answers.need(&notice, "the Warden")?, block.time));
        }
        Ok(holdings)
    }

    /// The quote and base tokens that PolicyCage's books give the key, if earlier grants to it have changed them.
    pub(crate) fn carried(&self, rpc: &Rpc, block: &BlockHeader) -> Result<Option<[Amount; 2]>, ChainError> {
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
            amount(share(terms, &books), self.venue.quote),
            amount(held.first().copied().unwrap_or_default(), self.venue.base),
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
            if now >= moment(books.periodEnd) { limit } else { limit.saturating_sub(used) }
        };
        let (limits, quote) = (&terms.limits, self.venue.quote);
        let ready = moment(notice.givenAt.saturating_add(limits.notice));
        CageAllowance {
            swaps: books.swaps,
            turnover: amount(left(limits.turnover, books.turnover), quote),
            unannounced: amount(left(limits.unannounced, books.unannounced), quote),
            gas: left(limits.gas, books.gas).saturating_to(),
            notice: (!notice.amount.is_zero()).then(|| PurchaseNotice {
                amount: amount(notice.amount, quote),
                ready,
                lapses: ready + Span::HOUR,
            }),
        }
    }
}
