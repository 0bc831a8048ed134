//! The terminal, the dashboard and alerts, each on a running Golem.

mod alerts;
mod art;
mod chats;
mod editing;
pub(crate) mod terminal;
mod unguarded;
mod web;

use crate::Desk;
use crate::process::Running;

const TITLE: &str = "<img src=x onerror=alert()> *a*";
const RUN: &str = "run --replay prices.csv --dir g";
/// It trades on most ticks, and its names would clear a terminal or run a script.
const RULES: &str = r#"
```toml
market = "ETH/USDC"
capital = 1000

[[rule]]
name = "<b>up</b>\u001b[2J"
when = "ret(1h) > 0"
do = "target 50%"

[[rule]]
name = "down"
do = "target 10%"

[limits]
max_position = "90%" # the owner's note
```
"#;

/// A Golem in `g` that has a past, and is running.
fn running() -> (Desk, Running) {
    let desk = Desk::new();
    desk.write("STRATEGY.md", &format!("# `{TITLE}`\n{RULES}"));
    desk.ok("data simulate --out prices.csv --bars 3000 --lifelike");
    desk.ok(&format!("{RUN} --ticks 300"));
    let host = desk.start(&format!("{RUN} --pace 200ms"));
    desk.await_tick_after(300);
    (desk, host)
}
