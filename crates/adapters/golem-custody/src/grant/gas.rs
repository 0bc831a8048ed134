//! How much ether a Golem of a given size is allowed for gas.

use golem_core::{Amount, Price};

/// Defaults are whole multiples of 0.001 ether, so that they are easy to read.
const STEP: u128 = 1_000_000_000_000_000;

/// The default ether for a key, in wei.
///
/// It grows with the capital, since a large position is worth a dear exit and a small one is not. At 3,000 USDC to
/// the ether, a Golem of 50,000 can pay for a stop at 30 gwei before it draws anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GasBudget {
    /// What the key is given at the start: 0.2% of the capital.
    pub key: u128,
    /// What it may draw in a day: half of that.
    pub daily: u128,
}

impl GasBudget {
    /// That of the smallest Golem.
    pub const LEAST: Self = Self { key: 2 * STEP, daily: STEP };
    /// However large the capital, a hot key holds no more than twice this many steps.
    const MOST_STEPS: f64 = 50.0;
    /// PolicyCage's `EXIT_GAS`.
    const EXIT_GAS: u128 = 4_000_000;
    /// PolicyCage's `EXIT_GAS_FACTOR`: exits may draw up to this many days' allowance more when gas is dear.
    pub(crate) const EXIT_FACTOR: u128 = 30;

    /// For this capital, at this price of ether.
    pub fn new(capital: Amount, ether_price: Price) -> Self {
        let daily_ether = capital.to_f64() / 1_000.0 / ether_price.to_f64();
        let steps = (daily_ether * 1_000.0).ceil().clamp(1.0, Self::MOST_STEPS);
        let daily = steps as u128 * STEP;
        Self { key: 2 * daily, daily }
    }

    /// What PolicyCage lets a key draw past its daily limit. It is a quarter short, since the base fee may fall before
    /// the transaction lands.
    pub(crate) fn for_exits(daily: u128, base_fee: u128) -> u128 {
        (Self::EXIT_GAS / 4 * 3).saturating_mul(base_fee).min(daily.saturating_mul(Self::EXIT_FACTOR))
    }
}
