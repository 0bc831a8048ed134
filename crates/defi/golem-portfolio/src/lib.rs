//! The trading model: instruments, a portfolio of positions in them, orders, and the one simulated fill.
//!
//! Nothing here decides anything, and nothing here knows the engine. The same types serve a backtest and a live
//! Golem, and the journal stores them, so their field names are part of its format.
//!
//! - A [`Portfolio`] changes only by a [`Receipt`], a [`Posting`] or new prices. Each is a fact in the journal.
//! - An order has one [`OrderState`], which only [`OrderState::after`] moves.
//! - Money is an integer with its token. Floats appear only in a [`Valuation`], in sizing liquidity and in slippage.
//!
//! ```
//! use golem_core::{Amount, Share};
//! use golem_portfolio::{Costs, Instrument, Market, Portfolio, Receipt, Side};
//!
//! let market = Market::parse("ETH/USDC").unwrap();
//! let usdc = |text| Amount::parse(text, market.quote).unwrap();
//! let mut portfolio = Portfolio::new(usdc("10000"), &[Instrument::traded(market)]);
//! let free = Costs::flat(Share::default(), Share::default(), usdc("0"));
//! let fill = free.fill(market, Side::Buy, usdc("5000"), "2500".parse()?).unwrap();
//! portfolio.settle(&Receipt::Fill(fill));
//!
//! let position = portfolio.holding(market.base).position;
//! assert_eq!(position.quantity.to_string(), "2");
//! assert_eq!(position.entry_price(), Some(2500.0));
//! # Ok::<(), golem_core::MoneyError>(())
//! ```

mod candles;
mod costs;
mod fee_estimate;
mod grant;
mod instrument;
mod intrabar;
mod liquidation;
mod liquidity;
mod loan;
mod movement;
mod order;
mod portfolio;
mod position;
mod posting;
mod reasons;
mod simulator;
mod swap;
mod totals;
mod undo;
mod value;

pub use candles::Candles;
pub use costs::Costs;
pub use fee_estimate::FeeEstimate;
pub use grant::{EXIT_HALVINGS, GrantLimits, GrantUsage};
pub use instrument::{Asset, Instrument, InstrumentId, Market, token_named};
pub use intrabar::{IntrabarPrices, PathPoint, PriceBounds};
pub use liquidation::Liquidation;
pub use liquidity::{LiquidityPosition, PoolTerms, Range};
pub use loan::{Loan, LoanTerms};
pub use movement::{Move, MoveKind};
pub use order::{
    Execution, IllegalTransition, OpenOrder, OrderBook, OrderEvent, OrderId, OrderKind, OrderState,
    PlacedOrder, PriceTrigger, Receipt,
};
pub use portfolio::{Holding, Portfolio, Valuation};
pub use position::Position;
pub use posting::{GasPayment, Posting, TxHash};
pub use reasons::{HoldReason, Infeasible, OrderError};
pub use simulator::Simulator;
pub use swap::{Fill, MAX_ORDER, Side, Swap};
pub use totals::{CostsPaid, Earnings};
pub use undo::UndoPoint;
pub use value::{pair_value, signed_value};
