//! What a host tells readers of the present: its latest prices, and the exits and limits in force.

use golem_core::Untrusted;
use golem_core::format::{money, number, setting};
use golem_defi::RestingExit;
use golem_portfolio::Valuation;
use golem_safety::Limit;
use golem_scene::Outlook;

use super::State;
use crate::entry::Topic;

/// The alerts under which no stop can act, each with a clause that says why.
const BLOCKING: [(Topic, &str); 5] = [
    (Topic::Chain, "it cannot read the chain"),
    (Topic::BooksInDoubt, "its tokens have moved, and it cannot yet read how"),
    (Topic::Exit, "its exit is stuck"),
    (Topic::StopNotReady, "they are still warming up"),
    (Topic::Parted, "the pool and the oracle disagree"),
];

fn describe_exit(exit: &RestingExit) -> Untrusted {
    let level = match (exit.price, exit.time) {
        (Some(price), _) => format!("at {}", number(price)),
        (None, time) => format!("at {} UTC", time.unwrap_or_default().minute()),
    };
    let fired = if exit.is_triggered { ", and has been set off" } else { "" };
    format!("{} sells {} {level}{fired}", exit.kind, exit.asset).into()
}

impl State {
    pub(crate) fn outlook(&self) -> Outlook {
        let (strategy, look) = (self.trading().strategy(), self.latest.as_ref());
        let prices = Outlook {
            priced_at: look.map(|look| look.time),
            prices: look.map(|look| look.market_prices(strategy.instruments())).unwrap_or_default(),
            has_stop: Some(strategy.has_stop() || self.engine().limits().bounds_loss()),
            end_of_line: Some(strategy.end_of_line().into()),
            ..Outlook::default()
        };
        if !self.is_alive() {
            return prices;
        }
        let alerted = BLOCKING.into_iter().find(|(topic, _)| self.alerts.contains_key(topic));
        let held = look.and_then(|look| look.exit_blocked.as_ref()).map(|reason| reason.to_string().into());
        Outlook {
            exits: self.describe_exits(),
            limits: self.describe_limits(),
            exit_blocked: alerted.map(|(_, cause)| Untrusted::new(cause)).or(held),
            halt: self.describe_halt(),
            warm_up: self.trading().warm_up_left(),
            ..prices
        }
    }

    /// The levels that rest on its positions. With none, what its strategy says of exits.
    fn describe_exits(&self) -> Vec<Untrusted> {
        let resting = self.trading().resting_exits();
        if !resting.is_empty() {
            return resting.iter().map(describe_exit).collect();
        }
        let trading = self.trading();
        let written = trading.strategy().exit_sentences();
        let words = match trading.last_bar().filter(|_| self.chain.is_some()) {
            _ if !written.is_empty() => format!("none has a level now. {}", written.join(" ")),
            _ if self.engine().limits().bounds_loss() => "none besides its limits".into(),
            _ if !trading.strategy().has_stop() => "none: its strategy has no stop".into(),
            Some(bar) => {
                let next_close = bar.time + trading.interval() + trading.interval();
                format!("none inside the bar; its rules are next read at {} UTC", next_close.minute())
            }
            None => "none inside the bar; its rules are read at each close".into(),
        };
        vec![words.into()]
    }

    /// Which limit has stopped it and what ends that, if one has.
    fn describe_halt(&self) -> Option<Untrusted> {
        let limit = self.engine().halted_by()?;
        let until = self.engine().halted_until();
        let until = until.map_or(String::new(), |until| format!("until {} UTC, or ", until.minute()));
        Some(format!("{limit} has stopped it. It buys nothing {until}until you loosen that limit.").into())
    }

    fn describe_limits(&self) -> Vec<Untrusted> {
        let (engine, portfolio) = (self.engine(), self.portfolio());
        let limits = engine.limits();
        let has_debt = portfolio.debt().is_positive();
        let settings = [
            (Limit::MaxDrawdown, limits.max_drawdown.map(setting)),
            (Limit::MaxDailyLoss, limits.max_daily_loss.map(setting)),
            (Limit::MaxPosition, limits.max_position.map(setting)),
            (Limit::MaxOrder, limits.max_order.map(money)),
            (Limit::MaxOrdersPerDay, limits.max_orders_per_day.map(|most| most.to_string())),
            (Limit::MinHealth, has_debt.then(|| self.trading().strategy().lending().min_health.to_string())),
        ];
        // The floor leaves out deposits and withdrawals, and the equity that an owner sees does not.
        let scale =
            portfolio.equity().map_or(1.0, |equity| equity.to_f64() / Valuation::of(portfolio).equity());
        let floor = engine.loss_floor(self.now()).filter(|_| scale.is_finite());
        let describe = |(limit, value): (Limit, Option<String>)| {
            let level = match floor {
                _ if engine.halted_by() == Some(limit) => ", which has stopped it".into(),
                Some((nearest, equity)) if nearest == limit => {
                    format!(", which sells at an equity of {}", number(equity * scale))
                }
                _ => String::new(),
            };
            let key = limit.to_string();
            Some(format!("{} {}{level}", key.trim_start_matches("limits."), value?).into())
        };
        settings.into_iter().filter_map(describe).collect()
    }
}
