//! Paper trading on a chain: each swap fills at what the real pools would pay, and costs the strategy's `costs.gas`.

use golem_core::Timestamp;
use golem_driver::Permits;
use golem_evm::{ChainError, Fork};
use golem_facts::OrderUpdate;
use golem_portfolio::{
    Execution, Fill, Infeasible, OpenOrder, OrderError, OrderEvent, OrderKind, Receipt, Swap,
};
use golem_venues::MarketSnapshot;

use super::executor::Progress;
use super::guards;
use super::settings::Chain;
use super::withdrawals::{is_stale, withdraw_all};
use crate::context::HostContext;
use crate::error::Error;
use crate::state::State;

#[derive(Default)]
pub(super) struct PaperExecutor {
    pub(super) permits: Permits,
}

impl PaperExecutor {
    /// Gives up the orders that an outage has kept past their tick, so that the next can decide afresh.
    pub(super) fn before_tick(context: &mut HostContext, now: Timestamp) {
        withdraw_all(context, |open, state| is_stale(open, state, now).then_some(OrderError::NotSent));
    }

    /// Fills or fails the first open order.
    pub(super) fn poll(
        &mut self,
        chain: &Chain,
        state: &State,
        fork: &mut Fork,
        snapshot: &MarketSnapshot,
    ) -> Result<Progress, Error> {
        let Some(open) = state.open_orders().first() else {
            return Ok(Progress::Done { is_busy: state.engine().is_dying() });
        };
        let time = chain.rpc.clock().now();
        let event = match self.fill(chain, state, fork, snapshot, open)? {
            Ok(receipt) => {
                OrderEvent::Filled(Box::new(Execution { time: time.max(state.now()), receipt, gas: None }))
            }
            Err(error) => OrderEvent::Failed(error),
        };
        Ok(Progress::Update(OrderUpdate::of(open, event)))
    }

    /// The outer error is the node's, and the order is then tried again.
    fn fill(
        &mut self,
        chain: &Chain,
        state: &State,
        fork: &mut Fork,
        snapshot: &MarketSnapshot,
        open: &OpenOrder,
    ) -> Result<Result<Receipt, OrderError>, ChainError> {
        if is_stale(open, state, chain.rpc.clock().now()) {
            return Ok(Err(OrderError::NotSent));
        }
        let Some(permit) = self.permits.take(open.id, &state.core) else {
            return Ok(Err(OrderError::Halted));
        };
        let (simulator, order) = (state.trading().simulator(), permit.redeem().kind);
        match order {
            OrderKind::Move(_) => {
                Ok(simulator.fill(&order, state.portfolio(), snapshot.pool).map_err(Into::into))
            }
            OrderKind::Swap(swap) => match simulator.payable(&swap, state.portfolio()) {
                Ok(pay) => quote(chain, state, fork, snapshot, Swap { pay, ..swap }),
                Err(lack) => Ok(Err(lack.into())),
            },
        }
    }
}

fn quote(
    chain: &Chain,
    state: &State,
    fork: &mut Fork,
    snapshot: &MarketSnapshot,
    swap: Swap,
) -> Result<Result<Receipt, OrderError>, ChainError> {
    let (portfolio, gas) = (state.portfolio(), state.trading().simulator().costs.gas);
    let is_main_pool = swap.asset() == chain.venue.base;
    let mid = portfolio.holding(swap.asset()).price.filter(|_| !is_main_pool).unwrap_or(snapshot.pool);
    let hop_gas_cost = guards::hop_gas_cost(snapshot, portfolio.worth(swap.pay).to_f64());
    let (route, received) = match chain.venue.best_route(fork, swap.pay, swap.expected.token(), hop_gas_cost)
    {
        Ok(best) => best,
        Err(ChainError::Reverts(reason)) => return Ok(Err(OrderError::Rejected(reason))),
        Err(error) => return Err(error),
    };
    let covers_gas = received.token() != gas.token() || received > gas;
    let fill =
        Fill::observed(swap.side, swap.pay, received, mid, route.fee_share()).ok().filter(|_| covers_gas);
    Ok(fill.map(|fill| Receipt::Fill(fill.with_gas(gas))).ok_or(Infeasible::BelowGas.into()))
}
