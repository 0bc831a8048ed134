//! Everything that a Golem looks at, read in one call at one block.

use alloy_primitives::{Address, I256, U256};
use alloy_sol_types::SolCall;
use golem_core::{Amount, Price, Span, Timestamp};

use crate::abi::{
    Anchors, Annex, Erc20, Feed, Manager, Multicall, PolicyCage, Pool, Terms, Warden, getL1FeeUpperBoundCall,
};
use crate::grant::Paper;
use crate::venue::amount;
use crate::{Account, ChainError, Header, Rpc, Venue};

/// The size in bytes of the largest transaction that a Golem sends, a move through PolicyCage.
const LARGEST_TRANSACTION: u64 = 4_200;

/// A feed's answer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reading {
    /// The price.
    pub price: Price,
    /// When it was set.
    pub time: Timestamp,
}

/// The market at one block. A feed that did not answer is `None`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sight {
    /// The block.
    pub block: Header,
    /// The pool's price.
    pub pool: Price,
    /// ETH in dollars.
    pub oracle: Option<Reading>,
    /// USDC in dollars.
    pub dollar: Option<Reading>,
    /// Since when the sequencer has been up, or `None` if it is not known to be. With no feed, since 1970.
    pub sequencer_up: Option<Timestamp>,
    /// The most that Base would charge, in wei, for posting one transaction to Ethereum.
    pub l1_fee: u128,
}

/// A Golem's own state at one block.
#[derive(Clone, Debug)]
#[non_exhaustive]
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
    pub cage: Option<Cage>,
    /// What is in its Annex, if it has one.
    pub annex: Option<crate::Annexed>,
}

/// What is left of a grant's limits in the present period.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Cage {
    /// How many swaps and moves it has seen, in all periods.
    pub(crate) swaps: U256,
    /// For purchases.
    pub turnover: Amount,
    /// For purchases without notice.
    pub unannounced: Amount,
    /// For gas, in wei.
    pub gas: u128,
    /// The purchase that has been announced to the Warden.
    pub notice: Option<Notice>,
}

/// A purchase that has been announced.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Notice {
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

/// Calls to make together, each of which gives a ticket for its answer.
#[derive(Default)]
struct Questions(Vec<Multicall::Ask>);
struct Ticket<C>(usize, std::marker::PhantomData<C>);
struct Answers(Vec<Multicall::Answer>);

impl Questions {
    fn add<C: SolCall>(&mut self, target: Address, call: C) -> Ticket<C> {
        self.0.push(Multicall::Ask { target, allowFailure: true, data: call.abi_encode().into() });
        Ticket(self.0.len() - 1, std::marker::PhantomData)
    }

    fn ask(self, venue: &Venue, rpc: &Rpc, block: &Header) -> Result<Answers, ChainError> {
        rpc.call(venue.book.multicall, &Multicall::aggregate3Call { asks: self.0 }, block).map(Answers)
    }
}

impl Answers {
    fn get<C: SolCall>(&self, ticket: &Ticket<C>) -> Option<C::Return> {
        C::abi_decode_returns(&self.0.get(ticket.0).filter(|answer| answer.success)?.data).ok()
    }

    fn need<C: SolCall>(&self, ticket: &Ticket<C>, what: &str) -> Result<C::Return, ChainError> {
        self.get(ticket).ok_or_else(|| ChainError::Unanswered(format!("{what} cannot be read")))
    }
}

impl Venue {
    /// Reads the market.
    pub fn look(&self, rpc: &Rpc, block: &Header) -> Result<Sight, ChainError> {
        let (book, mut questions) = (&self.book, Questions::default());
        let pool = questions.add(self.pool(), Pool::slot0Call {});
        let feeds = [book.eth_feed, book.usdc_feed].map(|feed| {
            (questions.add(feed, Feed::latestRoundDataCall {}), questions.add(feed, Feed::decimalsCall {}))
        });
        let sequencer = questions.add(book.sequencer_feed, Feed::latestRoundDataCall {});
        let l1_fee =
            questions.add(book.gas_oracle, getL1FeeUpperBoundCall { size: U256::from(LARGEST_TRANSACTION) });
        let answers = questions.ask(self, rpc, block)?;

        let [oracle, dollar] = feeds.map(|(round, decimals)| {
            let (round, decimals) = (answers.get(&round)?, answers.get(&decimals)?);
            Some(Reading {
                price: format!("{}e-{decimals}", round.answer).parse().ok()?,
                time: moment(round.updatedAt),
            })
        });
        let up = answers.get(&sequencer).filter(|round| round.answer.is_zero() && !round.startedAt.is_zero());
        let pool = answers.get(&pool).and_then(|slot| self.price(slot.sqrtPrice));
        Ok(Sight {
            block: block.clone(),
            pool: pool.ok_or_else(|| {
                ChainError::Unanswered(format!("there is no pool with a price at {}", self.pool()))
            })?,
            oracle,
            dollar,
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

fn share(terms: &Terms, books: &PolicyCage::Books) -> U256 {
    I256::from_raw(terms.capital).saturating_add(books.proceeds).max(I256::ZERO).into_raw()
}

impl Account {
    /// Reads the Golem's own state.
    pub fn holdings(&self, rpc: &Rpc, block: &Header) -> Result<Holdings, ChainError> {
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
        let caged = match &grant.paper {
            Paper::Cage { cage, terms, .. } => Some((
                terms,
                questions.add(*cage, PolicyCage::booksOfCall { owner, terms: Terms::clone(terms) }),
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
            annex: annex
                .map(|annex| answers.need(&annex, "its Annex").map(|standing| venue.annexed(standing)))
                .transpose()?,
        };
        if let Some((terms, books, first, notice)) = caged {
            let books = answers.need(&books, "PolicyCage")?;
            holdings.tokens = [
                cash.0.min(amount(share(terms, &books), venue.quote)),
                held.0.min(amount(books.held, venue.base)),
            ];
            holdings.revoked |= answers.need(&first, "PolicyCage")? > terms.serial;
            holdings.cage = Some(self.cage(terms, &books, answers.need(&notice, "the Warden")?, block.time));
        }
        Ok(holdings)
    }

    /// The quote and base tokens that PolicyCage's books give the key, if earlier grants to it have changed them.
    pub(crate) fn carried(&self, rpc: &Rpc, block: &Header) -> Result<Option<[Amount; 2]>, ChainError> {
        let Paper::Cage { cage, terms, .. } = &self.grant.paper else { return Ok(None) };
        if rpc.code(*cage, block)?.is_empty() {
            return Ok(None);
        }
        let books = rpc.call(
            *cage,
            &PolicyCage::booksOfCall { owner: self.grant.owner(), terms: Terms::clone(terms) },
            block,
        )?;
        let tokens = [amount(share(terms, &books), self.venue.quote), amount(books.held, self.venue.base)];
        Ok((!books.proceeds.is_zero() || !books.held.is_zero()).then_some(tokens))
    }

    fn cage(
        &self,
        terms: &Terms,
        books: &PolicyCage::Books,
        notice: Warden::noticesReturn,
        now: Timestamp,
    ) -> Cage {
        let left = |limit: U256, used| {
            if now >= moment(books.periodEnd) { limit } else { limit.saturating_sub(used) }
        };
        let (limits, quote) = (&terms.limits, self.venue.quote);
        let ready = moment(notice.givenAt.saturating_add(limits.notice));
        Cage {
            swaps: books.swaps,
            turnover: amount(left(limits.turnover, books.turnover), quote),
            unannounced: amount(left(limits.unannounced, books.unannounced), quote),
            gas: left(limits.gas, books.gas).saturating_to(),
            notice: (!notice.amount.is_zero()).then(|| Notice {
                amount: amount(notice.amount, quote),
                ready,
                lapses: ready + Span::HOUR,
            }),
        }
    }
}
