//! What a Golem's journal records, and the books that it adds up to.
//!
//! A [`Fact`] says what happened, in terms that need no engine to read. Books, summaries, screens, the ledger, reports
//! and `why` are all folds over facts, for a backtest and a live Golem alike. So no later version has to decide the
//! past again in order to show it.
//!
//! These types, and those inside them, are a stored format. A new field needs a default, and a new variant or any
//! other change needs a new version of `golem.db`.
//!
//! ```
//! use golem_core::{Amount, Timestamp};
//! use golem_facts::{Books, Fact};
//! use golem_portfolio::{Instrument, Market, Posting};
//!
//! let market = Market::parse("ETH/USDC").unwrap();
//! let usdc = |text| Amount::parse(text, market.quote).unwrap();
//! let mut books = Books::new(usdc("100"), &[Instrument::traded(market)]);
//! books.apply(Timestamp::from_unix(0), &Fact::Posted(Posting::Hosting(usdc("0.05"))));
//! assert_eq!(books.portfolio.equity(), Ok(usdc("99.95")));
//! ```

mod books;
mod decision;
mod fact;
mod outline;
mod sender;

pub use books::Books;
pub use decision::{Decision, GradedForecast};
pub use fact::{Epoch, Fact, LifeEvent, MindEvent, OrderUpdate};
pub use outline::{Outline, OutlineChange, RuleOutline, Setup};
pub use sender::{sender_name, sender_names, source_named};
