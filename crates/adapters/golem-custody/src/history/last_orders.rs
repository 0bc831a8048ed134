//! Finds when each of a strategy's rules last had an order filled with this key.

use std::time::Duration;

use golem_core::Timestamp;
use golem_evm::{BlockHeader, ChainError, Rpc};

use crate::account::wallet::Account;
use crate::history::bookings::Cause;
use crate::history::tag::{TxKind, TxTag};

const PATIENCE: Duration = Duration::from_secs(30);

impl Account {
    /// For each rule's name, when its last order filled, if that was after `since`. It reads PolicyCage's record, newest
    /// first, so a float has none.
    pub fn last_orders(
        &self,
        rpc: &Rpc,
        head: &BlockHeader,
        names: &[String],
        since: Timestamp,
    ) -> Result<Vec<Option<Timestamp>>, ChainError> {
        let ids = Vec::from_iter(names.iter().map(|name| TxKind::sender_id(self.grant.key(), name)));
        let (mut times, give_up) = (vec![None; ids.len()], rpc.clock().elapsed() + PATIENCE);
        let mut block = self.last_booked(rpc, head)?;
        while block > 0 && times.contains(&None) && rpc.clock().elapsed() < give_up {
            let time = rpc.block(block)?.time;
            if time < since {
                break;
            }
            let found = self.booked_in(rpc, block)?;
            for order in
                found.bookings.iter().filter(|booking| matches!(booking.cause, Cause::Swap | Cause::Move))
            {
                let tag = TxTag::read(&rpc.transaction(order.transaction)?.input);
                if let Some(TxKind::Order { sender, .. }) = tag.map(|tag| tag.kind)
                    && let Some(rule) = ids.iter().position(|&id| id == sender)
                {
                    times[rule].get_or_insert(time);
                }
            }
            block = found.previous;
        }
        Ok(times)
    }
}
