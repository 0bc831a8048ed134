//! Conversions between the chain's integers and amounts or times.

use alloy_primitives::U256;
use golem_core::{Amount, Timestamp, Token};

/// The last second of the year 9999.
const LATEST_TIME: i64 = 253_402_300_799;

/// This many wei.
pub fn ether(wei: u128) -> Amount {
    to_amount(U256::from(wei), Token::new("ETH", 18).expect("it is a token"))
}

/// This many millionths of a USDC.
pub fn usdc(units: u128) -> Amount {
    to_amount(U256::from(units), Token::new("USDC", 6).expect("it is a token"))
}

/// This many of a token's smallest unit. It saturates, because an unlimited allowance is larger than any `Amount`.
pub fn to_amount(units: U256, token: Token) -> Amount {
    Amount::from_units(units.saturating_to::<i128>().min(Amount::MAX_UNITS), token)
}

/// An amount as a contract takes it. A negative one becomes zero.
pub fn to_units(amount: Amount) -> U256 {
    U256::from(amount.units().max(0))
}

/// A contract's Unix time. It saturates, because contracts write "never" as a huge number.
pub fn to_timestamp(seconds: U256) -> Timestamp {
    Timestamp::from_unix(seconds.saturating_to::<i64>().min(LATEST_TIME))
}
