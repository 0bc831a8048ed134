//! The terms of a grant.

use bardo_owner::{CageLimits, GrantTerms};
use golem_core::{Amount, Span};
use golem_settings::{parse_dollars, parse_ether};

#[derive(clap::Args)]
#[command(next_help_heading = "The grant")]
pub(crate) struct GrantTermsArgs {
    /// The USDC that the Golem may trade with [default: the last grant's, or the strategy's capital]
    #[arg(long, value_name = "USDC", value_parser = parse_dollars)]
    capital: Option<Amount>,
    /// How long the grant lasts [default: 30d, or an hour longer than a hosted Golem's paid time]
    #[arg(long = "for", value_name = "TIME")]
    length: Option<Span>,
    /// The ether to bring the key up to now, for gas [default: 0.2% of the capital, from 0.002 to 0.1; none where a host
    /// gives it gas]
    #[arg(long, value_name = "ETH", value_parser = parse_ether)]
    gas: Option<Amount>,
    /// Let a hosted Golem spend up to this much of its profit a day on more hosting
    #[arg(long, value_name = "USDC", value_parser = parse_dollars)]
    self_extend: Option<Amount>,
    /// Move the capital to the key's own hot wallet, for a wallet that signs only stock ERC-7715 permissions
    #[arg(long)]
    float: bool,
    #[command(flatten)]
    limits: CageLimitsArgs,
}

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "PolicyCage's limits")]
struct CageLimitsArgs {
    /// The most that purchases may spend in a day [default: 5 times the capital]
    #[arg(long, value_name = "USDC", value_parser = parse_dollars)]
    turnover: Option<Amount>,
    /// The loss to bad prices and fees in a day at which purchases stop [default: 1% of the capital]
    #[arg(long, value_name = "USDC", value_parser = parse_dollars)]
    loss: Option<Amount>,
    /// How far from the oracle a purchase may be, fee included [default: 100]
    #[arg(long, value_name = "BPS", value_parser = clap::value_parser!(u32).range(1..=2_000))]
    band_bps: Option<u32>,
    /// How far from the oracle a sale may be, fee included [default: 300]
    #[arg(long, value_name = "BPS", value_parser = clap::value_parser!(u32).range(1..=2_000))]
    exit_band_bps: Option<u32>,
    /// What purchases may spend in a day before each must be announced [default: twice the capital]
    #[arg(long, value_name = "USDC", value_parser = parse_dollars)]
    unannounced: Option<Amount>,
    /// How long an announced purchase waits [default: 10m]
    #[arg(long, value_name = "TIME")]
    notice: Option<Span>,
    /// The ether that the key may draw for gas in a day [default: 0.1% of the capital, from 0.001 to 0.05]
    #[arg(long, value_name = "ETH", value_parser = parse_ether)]
    daily_gas: Option<Amount>,
    /// Let it provide liquidity and lend [default: if its strategy does]
    #[arg(long)]
    positions: bool,
    /// The most that it may owe [default: the capital if its strategy borrows, and otherwise 0]
    #[arg(long, value_name = "USDC", value_parser = parse_dollars)]
    max_debt: Option<Amount>,
}

impl GrantTermsArgs {
    pub(crate) fn terms(&self) -> GrantTerms {
        let CageLimitsArgs {
            turnover,
            loss,
            band_bps,
            exit_band_bps,
            unannounced,
            notice,
            daily_gas,
            positions,
            max_debt,
        } = self.limits;
        let limits = CageLimits {
            turnover,
            loss,
            band_bps,
            exit_band_bps,
            unannounced,
            notice,
            daily_gas,
            positions,
            max_debt,
        };
        let &Self { capital, length, gas, self_extend, float, .. } = self;
        GrantTerms { capital, length, gas, self_extend, float, limits }
    }
}
