//! What can be read from a series of bars: indicators, a volatility forecast and the market's regime.
//!
//! Everything here is fed one bar at a time and costs the same for each, so it cannot look ahead and a
//! long window is as cheap as a short one.
//!
//! ```
//! use golem_ta::{Indicator, IndicatorKind};
//!
//! let mut average = Indicator::new(IndicatorKind::Sma, 2);
//! assert_eq!(average.push(10.0), None);
//! assert_eq!(average.push(20.0), Some(15.0));
//! ```

mod activity;
mod average;
mod bar;
mod indicator;
mod regime;
mod season;
mod situation;
mod volatility;

pub use activity::{Activity, Interest, Leg};
pub use bar::Bar;
pub use indicator::{Indicator, IndicatorKind};
pub use regime::{Regime, RegimeDetector};
pub use situation::SituationModel;
pub use volatility::{Horizon, VolatilityModel};
