//! Acts on exits and loss limits between ticks, on paper and live.

use golem_core::{Span, Timestamp};
use golem_driver::TradingSession;
use golem_portfolio::{HoldReason, IntrabarPrices, OpenOrder};

use super::prices::way_out;
use crate::context::HostContext;
use crate::entry::Topic;

/// How soon an exit whose order came to nothing is sent again.
const RETRY_EVERY: Span = Span::from_seconds(2);
/// An exit that has not filled in this long is stuck, whatever the cause.
const STUCK_AFTER: Span = Span::from_seconds(60);
/// Prices cross a moving average to and fro inside most bars, so only a fall of this share is worth telling.
const STEEP_FALL: f64 = 0.03;

#[derive(Default)]
pub(super) struct ExitWatch {
    /// When it last gave the engine prices.
    acted_at: Timestamp,
    /// Since when some exit has been wanted, and how many orders had filled by then.
    waiting: Option<(Timestamp, u64)>,
}

impl ExitWatch {
    /// Gives the engine these prices if they bear on a decision. Most do not, and are left out of the journal.
    pub(super) fn act(&mut self, context: &mut HostContext, prices: IntrabarPrices) {
        let (core, now) = (context.core(), context.now());
        if !core.acts_inside_bars() || !context.state().is_alive() {
            return;
        }
        let must_retry = core.engine().has_exit_to_send() && now - self.acted_at >= RETRY_EVERY;
        if prices.is_at_close || must_retry || core.trading().is_moved_by(&prices, now, core.loss_floor(now))
        {
            self.acted_at = now;
            context.observe_intrabar(now, prices);
        }
    }

    /// Tells the owner of an exit that is not getting done: a rule's sale, a stop's, a limit's or a death's.
    pub(super) fn alert(&mut self, context: &mut HostContext, now: Timestamp) {
        let state = context.state();
        let exits = || state.open_orders().iter().filter(|open| open.order.is_exit);
        let is_wanted = state.is_alive() && (exits().next().is_some() || state.engine().has_exit_to_do());
        let fills = state.portfolio().fills();
        // An exit that takes several sales is not stuck for as long as they fill.
        let waiting = self.waiting.filter(|&(_, filled)| filled == fills).unwrap_or((now, fills));
        self.waiting = is_wanted.then_some(waiting);
        // These outlast a restart: an order's own age, and that of the transaction which it waits behind.
        let ahead = state.chain().pending.front().filter(|_| is_wanted).map(|first| first.attempts[0].time);
        let ages =
            exits().map(|open| open.placed_at).chain(ahead).chain(self.waiting.map(|(since, _)| since));
        let is_overdue = ages.min().is_some_and(|since| now - since >= STUCK_AFTER);

        let held = exits().find_map(|open| Some((open, open.hold().filter(|why| is_blocking(why))?)));
        let words = match (held, exits().next()) {
            (Some((open, why)), _) => Some(format!("{} is stuck: {why}", name(open))),
            _ if !is_wanted => None,
            // A held order is placed afresh at each tick, and the alert stands through that.
            _ if !is_overdue || state.alerts.contains_key(&Topic::Exit) => return,
            (None, Some(open)) => {
                Some(format!("{} is stuck: its transaction has not been mined", name(open)))
            }
            (None, None) => Some("its exit is stuck: its tokens cannot be freed or sold".to_owned()),
        };
        let alert = words.map(|words| words + &way_out(context));
        context.alert(Topic::Exit, alert);
    }
}

/// Tells the owner when the price has fallen well past a rule's stop, which waits for the next tick.
pub(super) fn alert_of_waiting_rule(
    context: &mut HostContext,
    prices: &IntrabarPrices,
    next_tick: Timestamp,
) {
    let state = context.state();
    let can_wait =
        state.is_alive() && state.open_orders().is_empty() && state.trading().interval() > STUCK_AFTER;
    let rule =
        state.trading().rule_that_would_sell(prices, STEEP_FALL).filter(|_| can_wait && !prices.is_at_close);
    let alert = rule.map(|rule| {
        format!(
            "the price has fallen past its rule “{}”, which is not read until {} UTC. A stop in [exits] would not wait{}",
            rule.name(),
            next_tick.minute(),
            way_out(context),
        )
    });
    context.alert(Topic::RuleWaits, alert);
}

/// Tells the owner of a position whose only stops cannot act yet.
pub(super) fn alert_of_unready_stop(context: &mut HostContext) {
    let state = context.state();
    let stop = state.trading().stop_not_ready(state.engine().limits()).filter(|_| state.is_alive());
    let alert = stop.map(|stop| {
        format!(
            "its stop “{stop}” cannot act until its windows are full. Give it chain.history, or a fixed stop in [exits]{}",
            way_out(context)
        )
    });
    context.alert(Topic::StopNotReady, alert);
}

fn is_blocking(reason: &HoldReason) -> bool {
    *reason != HoldReason::AwaitingSale
}

fn name(exit: &OpenOrder) -> String {
    format!("its exit “{}”", exit.order.sender)
}
