//! What an owner chooses about a grant, and the unsigned grant that follows from it.

use bardo_compute_api::CustodyMode;
use golem_core::{Amount, Span};
use golem_custody::{Account, Bounds, GrantKind, Offer};
use golem_defi::Override;
use golem_evm::Address;
use golem_runtime::StrategyFile;

use crate::context::GrantContext;
use crate::error::OwnerError;

const DEFAULT_GAS_WEI: u128 = 2_000_000_000_000_000;

/// An owner's choices. One that is left out keeps the earlier grant's value, or else takes a default.
#[derive(Clone)]
pub struct GrantTerms {
    /// The USDC that the Golem may trade with.
    pub capital: Option<Amount>,
    /// How long the grant lasts.
    pub length: Option<Span>,
    /// The ether to bring the key up to, for gas.
    pub gas: Option<Amount>,
    /// The most of its profit that a hosted Golem may spend in a day on more hosting.
    pub self_extend: Option<Amount>,
    /// Whether the capital moves to the key's own hot wallet, outside PolicyCage.
    pub float: bool,
    /// PolicyCage's limits.
    pub limits: CageLimits,
}

/// The limits that PolicyCage enforces on chain.
#[derive(Clone, Default, PartialEq)]
pub struct CageLimits {
    /// The most that purchases may spend in a day.
    pub turnover: Option<Amount>,
    /// The loss to bad prices and fees in a day at which purchases stop.
    pub loss: Option<Amount>,
    /// How far from the oracle a purchase may be.
    pub band_bps: Option<u32>,
    /// How far from the oracle a sale may be.
    pub exit_band_bps: Option<u32>,
    /// What purchases may spend in a day before each must be announced.
    pub unannounced: Option<Amount>,
    /// How long an announced purchase waits.
    pub notice: Option<Span>,
    /// The ether that the key may draw for gas in a day.
    pub daily_gas: Option<Amount>,
    /// Whether to allow liquidity and lending even if the strategy has neither.
    pub positions: bool,
    /// The most that the Golem may owe.
    pub max_debt: Option<Amount>,
}

impl CageLimits {
    fn apply_to(&self, mut bounds: Bounds) -> Bounds {
        bounds.turnover = self.turnover.unwrap_or(bounds.turnover);
        bounds.loss = self.loss.unwrap_or(bounds.loss);
        bounds.band = self.band_bps.unwrap_or(bounds.band);
        bounds.exit_band = self.exit_band_bps.unwrap_or(bounds.exit_band);
        bounds.unannounced = self.unannounced.unwrap_or(bounds.unannounced);
        bounds.notice = self.notice.unwrap_or(bounds.notice);
        bounds.gas = self.daily_gas.map_or(bounds.gas, |gas| gas.units().unsigned_abs());
        bounds.debt = self.max_debt.unwrap_or(bounds.debt);
        bounds.positions |= self.positions || bounds.debt.is_positive();
        bounds
    }
}

impl GrantTerms {
    /// Why [`Self::float`] is refused for a Golem that runs elsewhere.
    pub const NO_REMOTE_FLOAT: &str =
        "a hosted or deployed Golem cannot hold a float, since its key is destroyed with its machine";

    /// Whether the capital, the gas, the kind of grant or any limit has been chosen.
    pub fn has_choices(&self) -> bool {
        self.capital.is_some() || self.gas.is_some() || self.float || self.limits != CageLimits::default()
    }
}

impl GrantContext {
    /// How long the grant lasts. A hosted key's ends with its machine, unless that may extend itself.
    pub(crate) fn length(&self, terms: &GrantTerms) -> Span {
        let hosted = self.hosted.as_ref().filter(|_| terms.self_extend.is_none());
        terms.length.or(hosted.and_then(|hosted| hosted.grant_length)).unwrap_or(Span::days(30))
    }

    /// The wei that the owner gives the key. A sponsored key behind PolicyCage needs none, since it can draw more.
    pub(crate) fn gas_wei(&self, terms: &GrantTerms, grant_kind: GrantKind) -> u128 {
        let needs_none =
            grant_kind == GrantKind::Cage && self.hosted.as_ref().is_some_and(|hosted| hosted.is_sponsored);
        terms.gas.map_or(if needs_none { 0 } else { DEFAULT_GAS_WEI }, |gas| gas.units().unsigned_abs())
    }

    /// Draws up the grant that `owner` would sign. `overrides` are the strategy's.
    pub(crate) fn offer(
        &self,
        terms: &GrantTerms,
        owner: Address,
        overrides: &[Override],
    ) -> Result<Offer, OwnerError> {
        let grant_kind = self.choose_kind(terms)?;
        let strategy_path = self.setup.settings.strategy_path();
        let load_strategy = || StrategyFile::new(strategy_path.clone(), overrides.to_vec()).load();
        // A renewal changes only what it is told to.
        let earlier = self.earlier.as_ref().map(|earlier| earlier.grant().bounds());
        let capital = match terms.capital.or(earlier.map(|bounds| bounds.capital)) {
            Some(capital) => capital,
            None if strategy_path.exists() => {
                let strategy = load_strategy()?;
                self.venue.clone().for_market(strategy.market())?;
                strategy.capital()
            }
            None => {
                return Err(OwnerError::Input(format!(
                    "there is no {} to take the capital from; give --capital",
                    strategy_path.display()
                )));
            }
        };
        if !(0.000_001..=1e12).contains(&capital.to_f64()) || self.length(terms) > Span::YEAR {
            return Err(OwnerError::Input(
                "a grant needs some capital, up to a trillion USDC, and lasts at most 365d".into(),
            ));
        }
        let mut bounds = earlier.unwrap_or_else(|| Bounds::new(capital));
        bounds.capital = capital;
        if let Ok(strategy) = load_strategy() {
            bounds = bounds.covering(&strategy, &self.venue)?;
        }
        let parties = (owner, self.golem_key(owner)?);
        let offer = Offer::new(
            &self.rpc,
            &self.venue,
            grant_kind,
            parties,
            terms.limits.apply_to(bounds),
            self.length(terms),
        )?;
        self.check_renews(offer.draft())?;
        Ok(offer)
    }

    fn choose_kind(&self, terms: &GrantTerms) -> Result<GrantKind, OwnerError> {
        let grant_kind = if self.setup.custody_mode()? == CustodyMode::Embedded {
            GrantKind::Permit
        } else if terms.float || self.earlier.as_ref().is_some_and(Account::is_float) {
            GrantKind::Float
        } else {
            GrantKind::Cage
        };
        let complaint = if grant_kind == GrantKind::Float && self.setup.settings.is_key_remote() {
            GrantTerms::NO_REMOTE_FLOAT
        } else if terms.self_extend.is_some() && self.hosted.is_none() {
            "--self-extend is only for a hosted Golem"
        } else if grant_kind != GrantKind::Cage && terms.limits != CageLimits::default() {
            "a float has no PolicyCage, so those limits would not hold; leave them out"
        } else {
            return Ok(grant_kind);
        };
        Err(OwnerError::Input(complaint.into()))
    }
}
