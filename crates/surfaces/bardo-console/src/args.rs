//! The flags that both programs take.

use clap::ValueEnum;
use golem_defi::Override;
use golem_market_data::{ColumnMap, DateOrder, DecimalMark, ReadOptions};
use golem_setup::PriceReader;

use crate::user::ConsoleUser;

/// `--set`
#[derive(clap::Args)]
pub struct SetArgs {
    /// Override a setting of the strategy, such as params.fast=12h or costs.fee_bps=30
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
}

/// The flags of a Golem that lives in a folder
#[derive(clap::Args)]
pub struct StartArgs {
    /// Override a setting of the strategy or of golem.toml, such as limits.max_drawdown=10%, at this start and later ones
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
    /// End an earlier --set, so that the file decides again
    #[arg(long, value_name = "KEY")]
    pub unset: Vec<String>,
    /// For a service manager: alert if it cannot start, and exit 0 once its line has ended, so as not to be restarted
    #[arg(long)]
    pub service: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum DateOrderArg {
    /// 01/02/2024 is 1 February
    Dmy,
    /// 01/02/2024 is 2 January
    Mdy,
    /// 24/02/01 is 1 February 2024
    Ymd,
}

#[derive(Clone, Copy, ValueEnum)]
enum DecimalMarkArg {
    /// 1.234 is a little over one
    Point,
    /// 1,234 is a little over one
    Comma,
}

/// How to read a price file that could mean two things.
#[derive(clap::Args)]
#[command(next_help_heading = "For a price file that could mean two things")]
pub struct ReadArgs {
    /// Whether dates put the day, the month or the year first
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrderArg>,
    /// The decimal mark
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMarkArg>,
    /// The market to take from a folder, a workbook or a table of several [default: the strategy's]
    #[arg(long, value_name = "SYMBOL")]
    symbol: Option<String>,
    /// Which column is which, by name or by place from 1, as in time=Datum,close=5; the fields are time or close_time, open, high, low, close, volume or quote_volume, and symbol
    #[arg(long, value_name = "FIELD=COLUMN,…")]
    columns: Option<ColumnMap>,
}

impl ReadArgs {
    /// What the flags say.
    pub fn options(&self) -> ReadOptions {
        let date_order = self.date_order.map(|order| match order {
            DateOrderArg::Dmy => DateOrder::DayFirst,
            DateOrderArg::Mdy => DateOrder::MonthFirst,
            DateOrderArg::Ymd => DateOrder::YearFirst,
        });
        let decimal = self.decimal.map(|mark| match mark {
            DecimalMarkArg::Point => DecimalMark::Point,
            DecimalMarkArg::Comma => DecimalMark::Comma,
        });
        let (symbol, columns) = (self.symbol.clone(), self.columns.clone().unwrap_or_default());
        ReadOptions { date_order, decimal, symbol, columns, ..ReadOptions::default() }
    }

    /// A reader of price files that follows the flags, and prints its notes.
    pub fn reader(&self) -> PriceReader {
        PriceReader { options: self.options(), user: ConsoleUser::asking() }
    }
}
