//! The service's own metrics.

use bardo_monitor::Gauges;
use bardo_sql::params;

use crate::Error;
use crate::core::Core;
use crate::fleet::SILENCE;
use crate::ledger::LedgerAccount;

const LIVING: [&str; 5] = ["paying", "provisioning", "ready", "dead", "ending"];

pub(crate) fn read(core: &Core, gauges: &mut Gauges) -> Result<(), Error> {
    gauges.set(("compute_leader", "Whether this instance leads"), &[], core.is_leader().into());
    gauges.set(
        ("compute_golems_limit", "The most Golems that there may be"),
        &[],
        core.settings.caps[2] as f64,
    );
    core.read(|txn| {
        let statuses =
            txn.sql.rows("SELECT status, COUNT(*) FROM golems WHERE live = 1 GROUP BY status", &[])?;
        for status in LIVING {
            let count = statuses.iter().find(|row| row.text(0) == status).map_or(0, |row| row.int(1));
            gauges.set(("compute_golems", "Golems that have not ended"), &[("status", status)], count as f64);
        }
        let (now, oldest) = (txn.now, txn.sql.count("SELECT MIN(created) FROM sales WHERE open = 1", &[])?);
        let counts = [
            (
                "compute_golems_silent",
                "Golems whose machine has stopped reporting",
                txn.sql.count(
                    "SELECT COUNT(*) FROM golems WHERE live = 1 AND seen < ?1",
                    params![now - SILENCE],
                )?,
            ),
            (
                "compute_golems_overdue",
                "Golems that have a machine two minutes after their expiry",
                txn.sql.count(
                    "SELECT COUNT(*) FROM golems WHERE live = 1 AND expires < ?1",
                    params![now - 120_000],
                )?,
            ),
            (
                "compute_warm_machines",
                "Booted machines with no Golem",
                txn.sql.count(
                    "SELECT COUNT(*) FROM machines WHERE golem IS NULL AND seen > ?1",
                    params![now - SILENCE],
                )?,
            ),
            (
                "compute_open_payment_seconds",
                "The age of the oldest payment that has not settled",
                if oldest > 0 { (now - oldest) / 1_000 } else { 0 },
            ),
            (
                "compute_open_payouts",
                "Refunds and sweeps that have not landed",
                txn.sql.count("SELECT COUNT(*) FROM payouts WHERE open = 1", &[])?,
            ),
            (
                "compute_ledger_block",
                "The block at which the ledger equals the chain",
                txn.meta("cursor")?.unwrap_or(0),
            ),
            (
                "compute_ledger_lag_seconds",
                "The age of that block",
                txn.cursor_block()?.map_or(0, |(_, time)| (now / 1_000 - time.unix()).max(0)),
            ),
            (
                "compute_recovering",
                "Whether it is waiting for its machines after a restore",
                txn.is_recovering()?.into(),
            ),
        ];
        counts.into_iter().for_each(|(name, help, count)| gauges.set((name, help), &[], count as f64));
        LedgerAccount::ALL.into_iter().try_for_each(|account| {
            txn.balance(account).map(|balance| {
                gauges.set(
                    ("compute_ledger_usdc", "An account's balance"),
                    &[("account", account.name())],
                    balance as f64 / 1e6,
                )
            })
        })
    })
}
