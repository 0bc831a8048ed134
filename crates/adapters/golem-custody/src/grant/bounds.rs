//! The limits of a grant.

use alloy_primitives::{Address, U256};
use golem_core::{Amount, Price, Span};
use golem_defi::Strategy;
use golem_evm::{AddressBook, ChainError, to_amount, to_timestamp, to_units};
use golem_portfolio::{GrantLimits, HoldReason};
use golem_venues::{ExtraToken, OraclePrice, Venue};

use crate::abi;
use crate::grant::gas::GasBudget;

/// The limits of a grant. Amounts are in USDC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// What the Golem may trade with.
    pub capital: Amount,
    /// The period over which turnover, losses and gas are counted.
    pub period: Span,
    /// The most that purchases may spend in a period.
    pub turnover: Amount,
    /// Purchases stop once swaps have lost this much against the oracle's price in a period.
    pub loss: Amount,
    /// The most that a purchase may lose against the oracle's price, in basis points.
    pub band: u32,
    /// The most that a sale may lose against the oracle's price, in basis points.
    pub exit_band: u32,
    /// What purchases may spend in a period without notice.
    pub unannounced: Amount,
    /// How long ahead any further purchase must be announced.
    pub notice: Span,
    /// The wei that the key may draw for gas in a period.
    pub gas: u128,
    /// The age at which the oracle's price is stale.
    pub oracle_age: Span,
    /// How long the sequencer must have been up before a purchase.
    pub grace: Span,
    /// Whether it may provide liquidity and lend, through an Annex.
    pub positions: bool,
    /// The most that it may borrow.
    pub debt: Amount,
    /// The tokens that it may hold besides WETH.
    pub others: [Option<ExtraToken>; ExtraToken::MAX],
}

impl Bounds {
    pub(super) fn assets(&self, book: &AddressBook) -> Result<Vec<abi::Asset>, ChainError> {
        let asset = |other: &ExtraToken| {
            let listing = book.listing(other.token.symbol());
            let listing = listing
                .ok_or_else(|| ChainError::Input(format!("{} is not listed on this chain", other.token)))?;
            let peg = if other.is_refuge { book.usdc_feed } else { Address::ZERO };
            Ok(abi::Asset {
                token: listing.token,
                feed: listing.feed,
                maxAge: seconds(OraclePrice::max_age(*other, self.oracle_age)),
                peg,
            })
        };
        self.others.iter().flatten().map(asset).collect()
    }

    /// Why these bounds would hold up every order of some rule of a strategy, if they would.
    pub fn misfit(&self, strategy: &Strategy) -> Option<HoldReason> {
        let mut tokens = ExtraToken::among(strategy.instruments()).into_iter();
        match tokens.find(|token| !self.others.contains(&Some(*token))) {
            Some(ExtraToken { token, is_refuge }) => Some(HoldReason::TokenNotGranted { token, is_refuge }),
            None => (!self.positions && !strategy.only_swaps()).then_some(HoldReason::OnlySwapsGranted),
        }
    }

    /// Widens the bounds to the tokens, positions and loans that a strategy needs. No token is dropped, since the Golem
    /// may still hold it.
    pub fn covering(mut self, strategy: &Strategy, venue: &Venue) -> Result<Self, ChainError> {
        self.positions |= !strategy.only_swaps();
        let wanted = ExtraToken::among(strategy.instruments());
        venue.check_lists(&wanted)?;
        for other in &wanted {
            let place =
                self.others.iter_mut().find(|known| known.is_none_or(|known| known.token == other.token));
            *place.ok_or_else(|| {
                ChainError::Input("the grant has no room for another token; use a new key".into())
            })? = Some(*other);
        }
        if strategy.borrows() && !self.debt.is_positive() {
            self.debt = self.capital;
        }
        Ok(self)
    }

    /// The same bounds for another capital, with each limit that is an amount kept in proportion.
    pub fn resized(mut self, capital: Amount, ether_price: Price) -> Self {
        if capital == self.capital || !self.capital.is_positive() {
            return Self { capital, ..self };
        }
        for limit in [&mut self.turnover, &mut self.loss, &mut self.unannounced, &mut self.debt] {
            let units = to_units(*limit).saturating_mul(to_units(capital)) / to_units(self.capital);
            *limit = to_amount(units, capital.token());
        }
        let [before, after] = [self.capital, capital].map(|size| GasBudget::new(size, ether_price).daily);
        let gas = U256::from(self.gas) * U256::from(after) / U256::from(before);
        Self { capital, gas: gas.saturating_to(), ..self }
    }

    /// Its limits, as PolicyCage takes them.
    pub(crate) fn limits(&self) -> abi::Limits {
        abi::Limits {
            period: seconds(self.period),
            turnover: to_units(self.turnover),
            loss: to_units(self.loss),
            band: U256::from(self.band),
            exitBand: U256::from(self.exit_band),
            unannounced: to_units(self.unannounced),
            notice: seconds(self.notice),
            gas: U256::from(self.gas),
            debt: to_units(self.debt),
        }
    }

    pub(crate) fn with_limits(self, limits: &abi::Limits) -> Self {
        let cash = |units| to_amount(units, self.capital.token());
        Self {
            period: span(limits.period),
            turnover: cash(limits.turnover),
            loss: cash(limits.loss),
            band: limits.band.saturating_to(),
            exit_band: limits.exitBand.saturating_to(),
            unannounced: cash(limits.unannounced),
            notice: span(limits.notice),
            gas: limits.gas.saturating_to(),
            debt: cash(limits.debt),
            ..self
        }
    }

    /// The default limits for this capital, with gas to match it at this price of ether.
    pub fn sized(capital: Amount, ether_price: Price) -> Self {
        Self { gas: GasBudget::new(capital, ether_price).daily, ..Self::new(capital) }
    }

    /// The default limits for this capital, with the least gas.
    pub fn new(capital: Amount) -> Self {
        let GrantLimits { period, turnover, loss, band, exit_band, unannounced, notice, .. } =
            GrantLimits::usual(capital);
        Self {
            capital,
            period,
            turnover,
            loss,
            band,
            exit_band,
            unannounced,
            notice,
            gas: GasBudget::LEAST.daily,
            oracle_age: Span::HOUR,
            grace: Span::HOUR,
            positions: false,
            others: [None; ExtraToken::MAX],
            debt: Amount::zero(capital.token()),
        }
    }
}

pub(super) fn span(seconds: U256) -> Span {
    Span::from_seconds(to_timestamp(seconds).unix())
}

pub(super) fn seconds(span: Span) -> U256 {
    U256::from(span.seconds().max(0))
}
