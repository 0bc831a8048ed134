//! A live Golem's liquidity and loans: sending their moves, and watching them between ticks.

use golem_core::{Amount, Timestamp};
use golem_custody::Bounds;
use golem_defi::{Move, MoveKind, Other, Strategy};

use super::Chain;
use super::guards;
use super::orders::LONGEST_WAIT;
use super::record::{Purpose, Step};
use super::sending::{Bench, DEADLINE, Draft, Hold};
use super::trader::{Trader, View, step};
use crate::desk::Desk;
use crate::state::{Entry, Topic};

const NO_ANNEX: &str =
    "its grant lets it only swap; `bardo grant --positions` lets it do more, but not with a float or a vault";

pub(super) fn unlisted(other: Other) -> String {
    let role = if other.is_refuge { "shelter in" } else { "hold" };
    format!(
        "its grant does not let it {role} {}; `bardo grant` with this strategy does, under PolicyCage",
        other.token
    )
}

impl Chain {
    /// Why a strategy's positions could not be had here. `bounds` are those of its grant, if it is live.
    pub fn misfit(&self, strategy: &Strategy, bounds: Option<Bounds>) -> Option<String> {
        let provides = strategy.provides() && strategy.pool().fee != self.venue.fee_share();
        let is_unlisted =
            |other: &&Other| bounds.is_some_and(|bounds| !bounds.others.contains(&Some(**other)));
        if let Some(other) = strategy.others().iter().find(is_unlisted) {
            return Some(unlisted(*other));
        }
        match bounds.map(|bounds| bounds.positions) {
            _ if provides => Some(
                "the strategy's pool.fee_bps is not the chain.pool_fee_bps that it would trade in".into(),
            ),
            Some(false) if !strategy.only_swaps() => {
                Some(format!("the strategy provides, lends or borrows, and {NO_ANNEX}"))
            }
            Some(_) if strategy.uses_lender() && self.venue.book.lender.is_zero() => Some(
                "the strategy needs Aave, which Bardo knows of only on Base; set addresses.lender".into(),
            ),
            _ => None,
        }
    }
}

impl Trader {
    pub(super) fn plan_move(&self, bench: &mut Bench<'_>, wanted: Move) -> Result<Draft, Hold> {
        let (state, view) = (bench.state, bench.view);
        let ((order, permit), rule) = state.order().zip(state.sender()).expect("an order is in flight");
        let (is_exit, trading, [cash, held]) =
            (permit.action().is_exit(), state.engine.domain(), view.holdings.tokens);
        if let Some(misfit) = self.chain.misfit(trading.strategy(), Some(self.bounds)).filter(|_| !is_exit) {
            return Err(Hold::Because(misfit));
        } else if state.record().facts.swaps.holds(view.now, LONGEST_WAIT[usize::from(!is_exit)]) {
            return Err("its last orders all reverted, and it is waiting before it spends more gas".into());
        } else if !is_exit {
            guards::price(&view.snapshot, &self.bounds, view.now, false)?;
            guards::peg(&view.snapshot, view.now, !self.chain.venue.book.usdc_feed.is_zero())?;
        }
        let (books, mut noticed) = (trading.books(), false);
        let mut most =
            if wanted.pays() { [held.min(books.held), cash.min(books.cash)] } else { wanted.tokens };
        if wanted.kind == MoveKind::Provide && wanted.tokens[1].min(most[1]).is_positive() {
            (most[1], noticed) =
                match self.allow_purchase(bench, view.holdings.cage, wanted.tokens[1].min(most[1]))? {
                    Ok(allowed) => allowed,
                    Err(announcement) => return Ok(announcement),
                };
        } else if wanted.kind == MoveKind::Borrow {
            // A little under, since the debt that it has grows meanwhile.
            most[1] = self.bounds.debt - books.debt.scale(1_001, 1_000) - Amount::from_units(2, cash.token());
            if most[1] <= wanted.tokens[1].scale(1, 100) {
                return Err("the grant's limit on debt has been reached".into());
            }
        }
        let call =
            self.account.annex_move(permit, &view.holdings, most, view.now + DEADLINE).ok_or(NO_ANNEX)?;
        self.draft(bench, Purpose::Move { order, rule, wanted: Box::new(wanted), noticed }, call, is_exit)
    }

    /// Brings the books up to the Annex when a tick is due or a loan is in danger, and in danger acts at once.
    pub(super) fn watch_positions(&mut self, desk: &mut Desk, view: &View, is_tick_due: bool) {
        let state = &desk.golem.state;
        let (books, lending) = (*state.engine.domain().books(), state.engine.domain().strategy().lending());
        // With a transaction out, a difference may be the Golem's own doing.
        let is_known =
            state.record().open.is_empty() && view.snapshot.block.number >= state.record().booked_to();
        let Some(annex) = view.holdings.annex.filter(|_| is_known) else { return };
        if !books.has_positions() && annex.is_empty() {
            desk.alert(Topic::Loan, None);
            return;
        }
        let mark = guards::mark(&view.snapshot, &self.bounds, view.now);
        let oracle = guards::price(&view.snapshot, &self.bounds, view.now, true).unwrap_or(mark);
        let own = lending.health(&books, oracle.to_f64());
        let is_sick = own < lending.min_health && state.is_alive();
        let is_exiting = state.order().is_some_and(|(_, permit)| permit.action().is_exit());
        let is_dying = state.engine.is_dying() && !state.engine.is_busy();
        let must_act = is_sick && !is_exiting && view.now - self.rescued >= LONGEST_WAIT[0];
        if must_act
            && let Some((id, _)) = state.order().filter(|(id, _)| !state.is_signed(*id, Timestamp::default()))
        {
            desk.submit(Entry::Outcome(id, Err(golem_core::Untrusted::new("its loan came first"))));
        }
        if (is_tick_due || must_act || is_dying) && !desk.golem.state.engine.is_busy() {
            step(
                desk,
                Step::Positions(annex.position(mark), annex.loans, if must_act { oracle } else { mark }),
            );
        }
        if must_act {
            self.rescued = view.now;
            desk.submit(Entry::Hasten);
        }
        let is_worse = annex.loans[2].is_positive() && own.is_finite() && annex.health < 0.95 * own;
        let warning = match () {
            () if is_worse => Some(
                "the lender rates its loan lower than it does; check lending.liquidation_threshold".into(),
            ),
            () if is_sick => {
                Some(format!("its loan's health is under {}; at 1 it is liquidated", lending.min_health))
            }
            () if !desk.golem.state.is_alive() && !annex.is_empty() => Some(
                "it has left liquidity or a loan with nobody to watch it; `bardo revoke` takes them back"
                    .into(),
            ),
            () => None,
        };
        desk.alert(Topic::Loan, warning);
    }
}
