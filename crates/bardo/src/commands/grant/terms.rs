//! What an owner chooses about a grant.

use golem_core::{Amount, Span};
use golem_custody::{Account, Bounds, GrantKind, Offer};
use golem_defi::Override;
use golem_evm::Address;
use golem_runtime::StrategyFile;

use super::Table;
use crate::commands::revoke::{dollars, ethers};
use crate::config::CustodyMode;
use crate::inputs::BadInput;

/// In wei.
const USUAL_GAS: u128 = 2_000_000_000_000_000;

#[derive(clap::Args)]
#[command(next_help_heading = "The grant")]
pub(crate) struct Terms {
    /// The USDC that the Golem may trade with [default: the last grant's, or the strategy's capital]
    #[arg(long, value_name = "USDC", value_parser = dollars)]
    capital: Option<Amount>,
    /// How long the grant lasts
    #[arg(long = "for", value_name = "TIME", default_value = "30d")]
    pub(super) length: Span,
    /// The ether to bring the key up to now, for gas [default: 0.002, or none where a host gives it gas]
    #[arg(long, value_name = "ETH", value_parser = ethers)]
    gas: Option<Amount>,
    /// Let a hosted Golem spend up to this much of its profit a day on more hosting
    #[arg(long, value_name = "USDC", value_parser = dollars)]
    pub(crate) self_extend: Option<Amount>,
    /// Move the capital to the key's wallet, for a wallet that signs only stock ERC-7715 permissions
    #[arg(long)]
    pub(crate) float: bool,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "PolicyCage's limits")]
struct Limits {
    /// The most that purchases may spend in a day [default: 5 times the capital]
    #[arg(long, value_name = "USDC", value_parser = dollars)]
    turnover: Option<Amount>,
    /// The loss to bad prices and fees in a day at which purchases stop [default: 1% of the capital]
    #[arg(long, value_name = "USDC", value_parser = dollars)]
    loss: Option<Amount>,
    /// How far from the oracle a purchase may be, fee included [default: 100]
    #[arg(long, value_name = "BPS", value_parser = clap::value_parser!(u32).range(1..=2_000))]
    band_bps: Option<u32>,
    /// The same for a sale [default: 300]
    #[arg(long, value_name = "BPS", value_parser = clap::value_parser!(u32).range(1..=2_000))]
    exit_band_bps: Option<u32>,
    /// What purchases may spend in a day before each must be announced [default: twice the capital]
    #[arg(long, value_name = "USDC", value_parser = dollars)]
    unannounced: Option<Amount>,
    /// How long an announced purchase waits [default: 10m]
    #[arg(long, value_name = "TIME")]
    notice: Option<Span>,
    /// The ether that the key may draw for gas in a day [default: 0.001]
    #[arg(long, value_name = "ETH", value_parser = ethers)]
    daily_gas: Option<Amount>,
    /// Let it provide liquidity and lend [default: if its strategy does]
    #[arg(long)]
    positions: bool,
    /// The most that it may owe [default: the capital if its strategy borrows, and otherwise 0]
    #[arg(long, value_name = "USDC", value_parser = dollars)]
    max_debt: Option<Amount>,
}

impl Limits {
    fn over(&self, mut bounds: Bounds) -> Bounds {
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

impl Terms {
    pub(crate) const NO_FLOAT: &str =
        "a hosted or deployed Golem cannot hold a float, since its key is destroyed with its machine";

    pub(crate) fn is_given(&self) -> bool {
        self.capital.is_some() || self.gas.is_some() || self.float || self.limits != Limits::default()
    }

    /// The wei that the owner gives the key. One that has a sponsor and PolicyCage draws the rest as it needs it.
    pub(super) fn gas(&self, table: &Table, purse: GrantKind) -> u128 {
        let needs_none = purse == GrantKind::Cage && table.host.as_ref().is_some_and(|host| host.gives_gas);
        self.gas.map_or(if needs_none { 0 } else { USUAL_GAS }, |gas| gas.units().unsigned_abs())
    }

    pub(crate) fn offer(
        &self,
        table: &Table,
        owner: Address,
        overrides: &[Override],
    ) -> anyhow::Result<Offer> {
        let purse = match table.config.custody_mode()? {
            CustodyMode::Embedded => GrantKind::Permit,
            _ if self.float || table.earlier.as_ref().is_some_and(Account::is_float) => GrantKind::Float,
            CustodyMode::Delegation | CustodyMode::LocalKey => GrantKind::Cage,
        };
        if purse == GrantKind::Float && (table.host.is_some() || table.config.address.is_some()) {
            return Err(BadInput(Self::NO_FLOAT.into()).into());
        }
        if self.self_extend.is_some() && table.host.is_none() {
            return Err(BadInput("--self-extend is only for a hosted Golem".into()).into());
        }
        if purse != GrantKind::Cage && self.limits != Limits::default() {
            return Err(BadInput(
                "a float has no PolicyCage, so those limits would not hold; leave them out".into(),
            )
            .into());
        }
        // A renewal changes only what it is told to.
        let earlier = table.earlier.as_ref().map(|earlier| earlier.grant().bounds());
        let capital = match self.capital.or(earlier.map(|bounds| bounds.capital)) {
            Some(capital) => capital,
            None if table.config.strategy().exists() => {
                let strategy = StrategyFile::new(table.config.strategy(), overrides.to_vec()).load()?;
                table.venue.clone().for_market(strategy.market())?;
                strategy.capital()
            }
            None => {
                return Err(BadInput(format!(
                    "there is no {} to take the capital from; give --capital",
                    table.config.strategy().display()
                ))
                .into());
            }
        };
        if !(0.000_001..=1e12).contains(&capital.to_f64()) || self.length > Span::YEAR {
            return Err(BadInput(
                "a grant needs some capital, up to a trillion USDC, and lasts at most 365d".into(),
            )
            .into());
        }
        let mut bounds = earlier.unwrap_or_else(|| Bounds::new(capital));
        bounds.capital = capital;
        if let Ok(strategy) = StrategyFile::new(table.config.strategy(), overrides.to_vec()).load() {
            bounds = bounds.covering(&strategy, &table.venue)?;
        }
        let offer = Offer::new(
            &table.rpc,
            &table.venue,
            purse,
            (owner, table.key(owner)?),
            self.limits.over(bounds),
            self.length,
        )?;
        table.check_renews(offer.draft()).map(|()| offer)
    }
}
