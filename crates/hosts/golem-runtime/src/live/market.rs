//! A chain, as the feed and the executor that the driver runs a Golem on.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use golem_core::{Span, Timestamp};
use golem_custody::Bounds;
use golem_defi::Order;
use golem_driver::{Executor, MarketFeed};
use golem_evm::{AddressBook, Fork, RepeatedReads};
use golem_facts::OrderUpdate;
use golem_market_data::{Activity, Ohlc};
use golem_portfolio::{Asset, Candles, HoldReason, OrderId};
use golem_safety::Permit;
use golem_venues::{ExtraToken, MarketSnapshot};

use super::bars::BarBuilder;
use super::executor::{LiveExecutor, Progress, WalletView};
use super::exit_cost::ExitCostWatch;
use super::exits::{self, ExitWatch};
use super::pace::Pace;
use super::paper::PaperExecutor;
use super::prices::{self, PriceWatch};
use super::rounds::{ATTEND_EVERY, Rounds};
use super::settings::Chain;
use crate::chain_event::ChainEvent;
use crate::context::HostContext;
use crate::ending::{Ending, Until};
use crate::entry::JournalInput;
use crate::error::Error;
use crate::latest::{LatestLook, LatestPrice};
use crate::state::State;

/// How long open orders have to settle after a signal, and after the last of `--ticks`.
const SETTLE_AFTER_SIGNAL: Duration = Duration::from_secs(12);
const SETTLE_AFTER_TICKS: Duration = Duration::from_secs(300);
/// How often a dying Golem with an order open is asked for more.
const HASTEN_EVERY: Span = Span::from_seconds(20);

enum ChainExecutor {
    Paper(PaperExecutor),
    Live(Box<LiveExecutor>),
}

/// The block that this round's orders are carried out at.
struct Round {
    snapshot: MarketSnapshot,
    /// `None` on paper.
    wallet: Option<WalletView>,
}

pub(crate) struct ChainMarket {
    chain: Chain,
    executor: ChainExecutor,
    bars: BarBuilder,
    rounds: Rounds,
    pace: Pace,
    repeated_reads: RepeatedReads,
    prices: PriceWatch,
    exits: ExitWatch,
    exit_cost: ExitCostWatch,
    until: Until,
    /// `None` until the chain has been found to be the Golem's own.
    fork: Option<Fork>,
    /// `None` once the executor has done all that it can at the last block that was read.
    round: Option<Round>,
    /// When the host began to shut down, by the chain's clock. It then makes no more bars.
    settling_since: Option<Duration>,
    /// When a dying Golem was last asked for its orders.
    hastened_at: Timestamp,
}

impl ChainMarket {
    /// Needs no answer from the chain, so that a Golem can restart while its node is down.
    pub(crate) fn resume(mut chain: Chain, state: &State, until: Until) -> Result<Self, Error> {
        let (origin, trading) = (&state.chain().origin, state.trading());
        if (origin.chain_id, trading.interval()) != (chain.venue.book.chain_id, chain.tick) {
            let name = AddressBook::name(origin.chain_id);
            return Err(Error::fixed_at_birth(format_args!(
                "on {name} with a tick of {}",
                trading.interval()
            )));
        }
        chain.venue = chain.venue.for_market(trading.strategy().market())?;
        chain.venue.check_lists(&ExtraToken::among(trading.strategy().instruments()))?;
        if let Some(moved) = state.chain().assets.iter().find(|known| !assets(&chain, state).contains(known))
        {
            let address = golem_evm::Address::from(moved.address);
            return Err(Error::fixed_at_birth(format_args!("with its {} at {address}", moved.token)));
        }
        chain.rpc = chain.rpc.stopped_by(until.stop.clone());
        chain.history = None;
        let executor = match (origin.parties, &chain.custody) {
            (None, None) => ChainExecutor::Paper(PaperExecutor::default()),
            (Some(parties), Some(custody)) => {
                ChainExecutor::Live(Box::new(LiveExecutor::new(&chain, custody, parties)?))
            }
            (None, Some(_)) => return Err(Error::fixed_at_birth("on paper")),
            (Some(_), None) => return Err(Error::fixed_at_birth("live")),
        };
        let last_tick =
            trading.last_bar().filter(|_| state.tracker().ticks() > 0).map(|bar| bar.time + chain.tick);
        let bars = BarBuilder::new(chain.tick, last_tick);
        Ok(Self {
            chain,
            executor,
            bars,
            rounds: Rounds::new(),
            pace: Pace::default(),
            repeated_reads: RepeatedReads::default(),
            prices: PriceWatch::default(),
            exits: ExitWatch::default(),
            exit_cost: ExitCostWatch::default(),
            until,
            fork: None,
            round: None,
            settling_since: None,
            hastened_at: Timestamp::default(),
        })
    }

    /// From now on a run only sees the open orders and transactions through. What is left stays in the journal.
    pub(crate) fn stop_observing(&mut self) {
        self.settling_since = Some(self.chain.rpc.clock().elapsed());
        self.rounds.restart();
    }

    fn ending(&self, state: &State) -> Option<Ending> {
        let Some(since) = self.settling_since else { return self.until.reached(state) };
        let patience = if self.until.is_stopped() { SETTLE_AFTER_SIGNAL } else { SETTLE_AFTER_TICKS };
        let is_late = self.chain.rpc.clock().elapsed() >= since + patience;
        let (orders, has_pending) = (state.open_orders(), !state.chain().pending.is_empty());
        let is_settled = orders.is_empty() && !(state.is_alive() && has_pending);
        // A held exit may wait for hours, and the next start tries it again.
        let is_blocked = self.rounds.has_begun()
            && !has_pending
            && orders.iter().all(|open| open.hold().is_some())
            && orders.iter().any(|open| open.order.is_exit);
        (is_late || is_settled || is_blocked).then_some(Ending::Stopped)
    }

    /// Nothing is stamped later than a tick that is due, or that tick would be late too.
    fn stamp(&self, context: &mut HostContext) {
        let now = self.chain.rpc.clock().now();
        context.time = if context.state().is_alive() { now.min(self.bars.due()) } else { now };
    }

    fn attend(&self, context: &mut HostContext) -> Result<(), Error> {
        self.stamp(context);
        context.attend()
    }

    /// Waits for the next round. A command from the owner brings it forward.
    fn pause(&mut self, context: &mut HostContext) -> Result<(), Error> {
        let clock = self.chain.rpc.clock();
        let (start, seq) = (clock.elapsed(), context.state().seq);
        let engine = context.state().engine();
        let calm = if engine.has_exit_to_send() { Span::default() } else { engine.periods().gamma };
        let idle_pause =
            self.pace.pause(calm).min(Duration::from_secs(self.chain.tick.seconds().unsigned_abs()));
        let end = start + self.rounds.next_pause(context.state(), start, idle_pause, self.bars.due());
        // A clock that is set back must not stretch the wait.
        while (start..end).contains(&clock.elapsed())
            && context.state().seq == seq
            && self.ending(context.state()).is_none()
        {
            clock.sleep(end.saturating_sub(clock.elapsed()).min(ATTEND_EVERY));
            self.attend(context)?;
        }
        Ok(())
    }

    /// Reads the latest block. A wallet that cannot be read stops this round's orders, but does not cost a bar.
    fn read_block(
        &mut self,
        context: &mut HostContext,
    ) -> Result<(MarketSnapshot, Result<Option<WalletView>, Error>), Error> {
        let (rpc, head) = (self.chain.rpc.clone(), self.chain.rpc.head()?);
        if self.fork.is_none() {
            context.state().chain().origin.check(&rpc)?;
            self.fork = Some(Fork::new(&rpc, &head)?);
        }
        let mut reads = std::mem::take(&mut self.repeated_reads);
        let outcome = rpc.read_ahead(&mut reads, &head, || {
            let snapshot = self.chain.venue.snapshot(&rpc, &head)?;
            self.stamp(context);
            if context.state().chain().assets.is_empty() {
                context.submit_chain(ChainEvent::Assets(assets(&self.chain, context.state())));
            }
            let wallet = self.read_wallet(context, &snapshot);
            Ok((snapshot, wallet))
        });
        self.repeated_reads = reads;
        outcome
    }

    /// Keeps the tools of a model from using up an endpoint's rate limit while an exit needs it.
    fn put_exits_first(&self, state: &State) {
        if state.open_orders().iter().any(|open| open.order.is_exit && open.hold().is_none()) {
            self.chain.rpc.reserve_for_exit();
        }
    }

    /// Brings the books up to a block. On paper there is no wallet.
    fn read_wallet(
        &mut self,
        context: &mut HostContext,
        snapshot: &MarketSnapshot,
    ) -> Result<Option<WalletView>, Error> {
        let ChainExecutor::Live(executor) = &mut self.executor else { return Ok(None) };
        let wallet = executor.catch_up(context, snapshot)?;
        let is_tick_due = self.settling_since.is_none() && self.chain.rpc.clock().now() >= self.bars.due();
        executor.watch_positions(
            context,
            &wallet,
            is_tick_due || is_settlement_due(context.state(), self.hastened_at, self.chain.rpc.clock().now()),
        );
        Ok(Some(wallet))
    }

    /// Takes in a block's prices, and says what is wrong with them.
    fn read_prices(&mut self, context: &mut HostContext, snapshot: &MarketSnapshot) -> LatestLook {
        let wallet = self.round.as_ref().and_then(|round| round.wallet.as_ref());
        let (bounds, exit_blocked) = match &self.executor {
            ChainExecutor::Live(executor) => {
                (executor.bounds, wallet.and_then(|view| executor.exit_blocked(view)))
            }
            ChainExecutor::Paper(_) => (Bounds::new(context.state().trading().strategy().capital()), None),
        };
        let instruments = context.state().trading().strategy().instruments();
        let mut look = self.prices.read(instruments, &self.chain, snapshot, &bounds);
        let unpriced = prices::unpriced(context.state(), &look);
        look.exit_blocked = exit_blocked.or(unpriced.map(|_| HoldReason::StaleOracle));
        context.golem.state.latest = Some(look.clone());
        look
    }

    /// Whether the chain shows a change in its tokens that the books do not have yet.
    fn is_behind(&self) -> bool {
        matches!(&self.executor, ChainExecutor::Live(live) if !live.reconciler.is_sure)
    }

    /// Acts on the exits, and sets the pace by how near the next one is.
    fn watch_exits(&mut self, context: &mut HostContext, look: &LatestLook, is_close: bool) {
        let prices = prices::for_exits(look, is_close);
        // A limit would count a loss on tokens that have been sold already.
        let can_act = self.settling_since.is_none() && !self.is_behind();
        if can_act {
            self.exits.act(context, prices.clone());
        }
        exits::alert_of_unready_stop(context);
        exits::alert_of_waiting_rule(context, &prices, self.bars.due());
        let core = &context.state().core;
        let distance = core.trading().distance_to_exit(&prices, core.loss_floor(context.now()));
        let is_at_exit = distance.is_some_and(|distance| distance <= 0.0) && !core.engine().has_exit_to_do();
        if let ChainExecutor::Live(live) = &mut self.executor {
            live.reconciler.is_exit_due = distance.is_some_and(|distance| distance <= 0.0)
                || core.orders().open().iter().any(|open| open.order.is_exit)
                || (!live.reconciler.is_sure && core.trading().rule_that_would_sell(&prices, 0.0).is_some());
        }
        look.prices[0].pool.into_iter().for_each(|pool| self.pace.see(pool, distance));
        self.prices.alert(context, look, can_act && is_at_exit && look.lost_peg.is_none());
    }

    /// Adds the block's prices to the bar that is being made, and returns the period if that closes it.
    fn close_period(&mut self, state: &State, look: &LatestLook) -> Option<Candles> {
        let must_wait = matches!(&self.executor, ChainExecutor::Live(live) if !live.can_decide(state));
        if self.settling_since.is_some() || !state.is_alive() || must_wait {
            return None;
        }
        let (main, further) = look.prices.split_first()?;
        let bar = self.bars.see(self.chain.rpc.clock().now(), main.mark?)?;
        let candle = |price: &LatestPrice| price.mark.map(|mark| Ohlc::between(mark, mark));
        let others = Vec::from_iter(further.iter().map(candle));
        let activity = (!others.is_empty()).then(|| Box::new(Activity { others, ..Activity::default() }));
        Some(Candles { activity, ..bar.into() })
    }
}

/// Whether to ask a dying Golem for its last orders without waiting for a tick. An order that is held in one market must
/// not keep the others from being sold.
fn is_settlement_due(state: &State, last: Timestamp, now: Timestamp) -> bool {
    state.engine().is_dying() && (!state.engine().is_busy() || now - last >= HASTEN_EVERY)
}

/// The contracts that the settings give the Golem's tokens.
fn assets(chain: &Chain, state: &State) -> Vec<Asset> {
    let bases = state.trading().strategy().instruments().iter().map(|instrument| instrument.base());
    let asset = |token| Asset {
        token,
        chain_id: chain.venue.book.chain_id,
        address: chain.venue.address(token).into(),
    };
    [chain.venue.quote].into_iter().chain(bases).map(asset).collect()
}

impl MarketFeed<HostContext> for ChainMarket {
    type Ending = Ending;

    fn wait(&mut self, context: &mut HostContext) -> Result<ControlFlow<Ending>, Error> {
        context.commit()?;
        if self.rounds.has_begun() {
            if !self.rounds.is_busy && !context.state().is_alive() {
                return Ok(Break(Ending::Dead));
            }
            self.pause(context)?;
        }
        self.attend(context)?;
        Ok(self.ending(context.state()).map_or(Continue(()), Break))
    }

    fn look(&mut self, context: &mut HostContext) -> Result<Option<(Timestamp, Candles)>, Error> {
        self.rounds.begin(context.state().seq);
        self.put_exits_first(context.state());
        let (snapshot, wallet) = match self.read_block(context) {
            Ok(read) => read,
            Err(error) => return self.rounds.fail(context, error).map(|()| None),
        };
        match wallet {
            Ok(wallet) => self.round = Some(Round { snapshot: snapshot.clone(), wallet }),
            Err(error) => self.rounds.fail(context, error)?,
        }
        let now = self.chain.rpc.clock().now();
        let must_hasten = !self.is_behind() && is_settlement_due(context.state(), self.hastened_at, now);
        // The reads may have been slow, and a kill in that time must still send nothing.
        context.answer_requests()?;
        let look = self.read_prices(context, &snapshot);
        let Some(candles) = self.close_period(context.state(), &look) else {
            self.watch_exits(context, &look, false);
            if must_hasten {
                self.hastened_at = now;
                context.submit(JournalInput::Hasten);
            }
            return Ok(None);
        };
        match &self.executor {
            ChainExecutor::Paper(_) => PaperExecutor::before_tick(context, self.chain.rpc.clock().now()),
            ChainExecutor::Live(executor) => {
                let wallet = self.round.as_ref().and_then(|round| round.wallet.as_ref());
                executor.before_tick(context, &snapshot, wallet);
            }
        }
        // An edit waits for a moment with no order open, and this may be the only one.
        if context.has_edit() {
            context.attend()?;
        }
        context.time = candles.bar.time + self.chain.tick;
        self.watch_exits(context, &look, true);
        Ok(Some((context.time, candles)))
    }
}

impl Executor<HostContext> for ChainMarket {
    fn submit(&mut self, id: OrderId, permit: Permit<Order>) {
        match &mut self.executor {
            ChainExecutor::Paper(executor) => executor.permits.insert(id, permit),
            ChainExecutor::Live(executor) => executor.permits.insert(id, permit),
        }
    }

    fn poll(&mut self, context: &mut HostContext) -> Result<Option<(Timestamp, OrderUpdate)>, Error> {
        self.stamp(context);
        self.put_exits_first(context.state());
        let (Some(Round { snapshot, wallet }), Some(fork)) = (&self.round, &mut self.fork) else {
            return Ok(None);
        };
        // The tick is on record before any slow call is made for its orders.
        context.commit()?;
        fork.pin(&snapshot.block);
        let progress = match &mut self.executor {
            ChainExecutor::Paper(executor) => executor.poll(&self.chain, context.state(), fork, snapshot),
            ChainExecutor::Live(executor) => {
                let wallet = wallet.as_ref().expect("a live round has read the wallet");
                executor.poll(context, fork, wallet, self.settling_since.is_some())
            }
        };
        match progress {
            Ok(Progress::Update(update)) => return Ok(Some((context.now(), update))),
            Ok(Progress::Done { is_busy }) => {
                self.rounds.succeed(context, is_busy);
                if let Some(look) = context.state().latest.clone().filter(|_| self.settling_since.is_none()) {
                    // A quote that fails costs only a warning, and the next is due in minutes.
                    _ = self.exit_cost.check(context, &self.chain.venue, fork, &look);
                }
            }
            Err(error) => self.rounds.fail(context, error)?,
        }
        self.exits.alert(context, self.chain.rpc.clock().now());
        self.round = None;
        Ok(None)
    }
}
