//! What can be read from a market: indicators, a volatility forecast, its regime, its shape, and what is odd in it.
//!
//! Each model is fed one bar or event at a time and costs the same for each, so it cannot look ahead and a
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
mod signals;
mod situation;
mod topology;
mod triage;
mod volatility;

pub use activity::{Activity, Interest, Leg};
pub use bar::{Bar, Ohlc, Volume};
pub use indicator::{Indicator, IndicatorKind};
pub use regime::{Regime, RegimeDetector};
pub use signals::Signals;
pub use situation::SituationModel;
pub use topology::Diagram;
pub use triage::{Habits, Happening, Oddity, Triage};
pub use volatility::{Horizon, VolatilityModel};
