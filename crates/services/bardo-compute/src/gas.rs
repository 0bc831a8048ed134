//! Stops sales while the treasury cannot pay the gas that they need.

use std::sync::atomic::Ordering::Relaxed;

use bardo_serve::{GasLevel, GasReading};
use serde_json::json;

use crate::Error;
use crate::core::Core;

impl Core {
    /// Reads the treasury's ether. When that runs out, the leader tells the audit log and the webhook.
    pub(crate) fn watch_gas(&self) -> Result<GasReading, Error> {
        let gas = GasReading::take(&self.rpc, self.address(), &self.rpc.head()?)?;
        let is_empty = gas.level == GasLevel::Empty;
        if !self.is_unfunded.swap(is_empty, Relaxed) && is_empty && self.is_leader() {
            let data = json!({ "treasury": gas.payer, "message": gas.warning() });
            self.write(|txn| txn.emit("payment.no_gas", None, data))?;
        }
        Ok(gas)
    }

    /// A facilitator pays for settling, but a live Golem's key is still lent its gas by the treasury.
    pub(crate) fn check_has_gas(&self, is_live: bool) -> Result<(), Error> {
        let needs_gas = self.settings.facilitator.is_none() || (is_live && self.settings.gas > 0);
        if needs_gas && self.is_unfunded.load(Relaxed) && self.watch_gas()?.level == GasLevel::Empty {
            return Err(Error::refused(
                503,
                "no_gas",
                "this service has no ether to pay gas with; tell its operator",
            ));
        }
        Ok(())
    }
}
