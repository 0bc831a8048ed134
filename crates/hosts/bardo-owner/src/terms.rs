//! What an owner chooses about a grant, and the unsigned grant that follows from it.

use bardo_compute_api::CustodyMode;
use golem_core::{Amount, Price, Span};
use golem_custody::{Account, Bounds, GasBudget, GrantKind, Offer};
use golem_defi::{Override, Strategy};
use golem_evm::{Address, PrivyWallet};
use golem_portfolio::GrantLimits;
use golem_runtime::StrategyFile;

use crate::context::GrantContext;
use crate::error::OwnerError;

/// An owner's choices. One that is left out keeps the earlier grant's value, or else takes a default.
#[derive(Clone, Default)]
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
    pub(crate) fn apply_to(&self, mut bounds: Bounds) -> Bounds {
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
        terms.length.or(hosted.and_then(|hosted| hosted.grant_length)).unwrap_or(GrantLimits::USUAL_LENGTH)
    }

    /// The wei that the owner gives the key. A sponsored key behind PolicyCage needs none, since it can draw more.
    pub(crate) fn gas_wei(&self, terms: &GrantTerms, account: &Account) -> Result<u128, OwnerError> {
        if let Some(gas) = terms.gas {
            return Ok(gas.units().unsigned_abs());
        }
        if !account.is_float() && self.hosted.as_ref().is_some_and(|hosted| hosted.is_sponsored) {
            return Ok(0);
        }
        let capital = account.bounds_in_force(&self.rpc, &self.rpc.head()?)?.capital;
        Ok(GasBudget::new(capital, self.ether_price()?).key)
    }

    fn ether_price(&self) -> Result<Price, OwnerError> {
        Ok(self.venue.snapshot(&self.rpc, &self.rpc.head()?)?.pool)
    }

    /// The Golem's strategy, with these overrides.
    pub(crate) fn strategy(&self, overrides: &[Override]) -> Result<Strategy, OwnerError> {
        Ok(StrategyFile::new(self.setup.settings.strategy_path(), overrides.to_vec()).load()?)
    }

    /// Draws up the grant that `owner` would sign. `overrides` are the strategy's.
    pub(crate) fn offer(
        &self,
        terms: &GrantTerms,
        owner: Address,
        overrides: &[Override],
    ) -> Result<Offer, OwnerError> {
        // Without its key, the last grant has nothing to pass on.
        let is_key_known = self.setup.settings.is_key_remote() || self.setup.settings.custody.key.exists();
        let key = is_key_known.then(|| self.golem_key(owner)).transpose()?;
        let last = self
            .last
            .as_ref()
            .filter(|last| (last.grant().owner(), Some(last.grant().key())) == (owner, key));
        let renewed = last.filter(|last| !last.grant().is_marked_revoked()).or(self.earlier.as_ref());
        let grant_kind = self.choose_kind(terms, renewed)?;

        // A renewal changes only what it is told to.
        let price = self.ether_price()?;
        let kept = renewed.map(|renewed| renewed.renewal_bounds(&self.rpc, price)).transpose()?;
        let capital = match terms.capital.or(kept.map(|bounds| bounds.capital)) {
            Some(capital) => capital,
            None => self.first_capital(last, overrides)?,
        };
        if !(0.000_001..=1e12).contains(&capital.to_f64()) || self.length(terms) > Span::YEAR {
            return Err(OwnerError::Input(
                "a grant needs some capital, up to a trillion USDC, and lasts at most 365d".into(),
            ));
        }
        let mut bounds =
            kept.map_or_else(|| Bounds::sized(capital, price), |kept| kept.resized(capital, price));
        if let Ok(strategy) = self.strategy(overrides) {
            bounds = bounds.covering(&strategy, &self.venue)?;
        }
        let parties = (owner, key.map_or_else(|| self.golem_key(owner), Ok)?);
        let bounds = terms.limits.apply_to(bounds);
        let mut offer = Offer::new(&self.rpc, &self.venue, grant_kind, parties, bounds, self.length(terms))?;
        if let Some(last) = last {
            offer = last.renewed_by(offer, &self.rpc)?;
        }
        self.check_renews(offer.draft())?;
        Ok(offer)
    }

    /// The strategy's capital, with whatever was added to it under a grant that has been revoked.
    fn first_capital(&self, revoked: Option<&Account>, overrides: &[Override]) -> Result<Amount, OwnerError> {
        let path = self.setup.settings.strategy_path();
        if !path.exists() {
            return Err(OwnerError::Input(format!(
                "there is no {} to take the capital from; give --capital",
                path.display()
            )));
        }
        let strategy = self.strategy(overrides)?;
        self.venue.clone().for_market(strategy.market())?;
        let Some(revoked) = revoked else { return Ok(strategy.capital()) };
        let funded =
            revoked.bounds_in_force(&self.rpc, &self.rpc.head()?)?.capital - revoked.grant().capital();
        Ok(Some(strategy.capital() + funded).filter(|sum| sum.is_positive()).unwrap_or(strategy.capital()))
    }

    pub(crate) fn choose_kind(
        &self,
        terms: &GrantTerms,
        renewed: Option<&Account>,
    ) -> Result<GrantKind, OwnerError> {
        let (mode, custody) = (self.setup.custody_mode()?, &self.setup.settings.custody);
        let is_embedded = mode == CustodyMode::Embedded;
        let grant_kind = match renewed.map(|renewed| renewed.grant().kind()) {
            // The float of a Privy wallet from version 0.1.0 is renewed as it is.
            Some(GrantKind::Permit) if is_embedded => GrantKind::Permit,
            _ if mode.has_account() => GrantKind::Account,
            _ if terms.float || renewed.is_some_and(Account::is_float) => GrantKind::Float,
            _ => GrantKind::Cage,
        };
        let is_old_wallet = || PrivyWallet::read(&custody.key).is_ok_and(|wallet| !wallet.can_redeem());
        let complaint = if terms.float && self.setup.settings.is_key_remote() {
            GrantTerms::NO_REMOTE_FLOAT
        } else if terms.float && grant_kind == GrantKind::Account {
            "a trading account needs no float; leave --float out, or set custody.mode to delegation or local_key"
        } else if is_embedded && grant_kind == GrantKind::Account && is_old_wallet() {
            "the Golem's Privy wallet was made by an earlier Bardo, and its policy cannot trade through a trading account; set custody.key to a new file"
        } else if terms.self_extend.is_some() && self.hosted.is_none() {
            "--self-extend is only for a hosted Golem"
        } else if !grant_kind.is_caged() && terms.limits != CageLimits::default() {
            "a float has no PolicyCage, so those limits would not hold; leave them out"
        } else {
            return Ok(grant_kind);
        };
        Err(OwnerError::Input(complaint.into()))
    }
}
