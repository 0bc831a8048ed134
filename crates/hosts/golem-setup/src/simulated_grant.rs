//! The grant that a backtest under a Golem's settings is held to.

use golem_core::Amount;
use golem_custody::{Bounds, Grant};
use golem_defi::Strategy;
use golem_portfolio::GrantLimits;

use crate::GolemSetup;
use crate::error::SetupError;

impl GolemSetup {
    /// The limits of the grant in `custody.grant`, or the default ones if custody is chosen and nothing is granted yet. It
    /// reads only the file, and no chain.
    pub fn simulated_grant(&self, strategy: &Strategy) -> Result<Option<GrantLimits>, SetupError> {
        let custody = &self.settings.custody;
        if !custody.grant.exists() {
            return Ok(custody.mode.map(|_| GrantLimits::usual(strategy.capital())));
        }
        let (grant, market) = (Grant::read(&custody.grant)?, strategy.market());
        let misfit = match market.is_in_dollars() {
            true => grant.bounds().misfit(strategy).map(|reason| reason.to_string()),
            false => Some(format!("it is in USDC, and the market is quoted in {}", market.quote)),
        };
        if let Some(misfit) = misfit {
            return Err(SetupError::Input(format!(
                "{} does not fit the strategy: {misfit}",
                custody.grant.display()
            )));
        }
        let Bounds { capital, period, turnover, loss, band, exit_band, unannounced, notice, debt, .. } =
            grant.bounds();
        let in_quote = |amount: Amount| Amount::nearest(amount.to_f64(), market.quote);
        // Without PolicyCage, a Golem keeps to the bands by itself, and nothing counts its purchases.
        let counted = |limit: Amount| match grant.kind().is_caged() {
            true => in_quote(limit),
            false => Amount::from_units(Amount::MAX_UNITS, market.quote),
        };
        Ok(Some(GrantLimits {
            capital: in_quote(capital),
            length: grant.expiry() - grant.issued(),
            period,
            turnover: counted(turnover),
            loss: counted(loss),
            band,
            exit_band,
            unannounced: counted(unannounced),
            notice,
            debt: in_quote(debt),
        }))
    }
}
