//! The operator's routes. Each change is in the audit log, with who made it.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Query, State};
use bardo_compute_api::{HostedStatus, HostedSummary, PaymentReceipt, PaymentState};
use bardo_sql::params;
use golem_core::Amount;
use golem_evm::{B256, usdc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::{Admin, JsonBody};
use super::{After, App, Problem, Reply};
use crate::Error;
use crate::events::ServiceEvent;
use crate::ledger::LedgerAccount;
use crate::sale::Payout;
use crate::views::{PAGE, dollars, time};

pub(super) fn routes() -> OpenApiRouter<App> {
    let reads = OpenApiRouter::new().routes(routes!(stats)).routes(routes!(audit)).routes(routes!(ledger));
    reads.routes(routes!(terminate)).routes(routes!(refund)).routes(routes!(sweep))
}

#[derive(Serialize, ToSchema)]
struct Stats {
    /// How many have each status.
    golems: BTreeMap<String, i64>,
    warm_machines: i64,
    open_payments: i64,
    open_payouts: i64,
    /// Each account's balance. `treasury` and `reorged` together equal the others.
    ledger: BTreeMap<&'static str, String>,
    /// The block at which `treasury` is the balance on chain.
    ledger_block: u64,
    /// What a sweep may take.
    sweepable: String,
}

/// The fleet and the books.
#[utoipa::path(get, path = "/v1/admin/stats", security(("admin" = [])), responses((status = 200, body = Stats), (status = 403, body = Problem)))]
async fn stats(State(app): State<App>, _: Admin) -> Reply<Stats> {
    app.run(|core| {
        let statuses =
            core.read(|txn| Ok(txn.sql.rows("SELECT status, COUNT(*) FROM golems GROUP BY status", &[])?))?;
        // In a transaction, so that the balances are of one moment.
        core.write_volatile(|txn| {
            Ok(Json(Stats {
                golems: statuses.iter().map(|row| (row.text(0).into(), row.int(1))).collect(),
                warm_machines: txn
                    .sql
                    .count("SELECT COUNT(*) FROM machines WHERE golem IS NULL AND seen IS NOT NULL", &[])?,
                open_payments: txn.sql.count("SELECT COUNT(*) FROM sales WHERE open = 1", &[])?,
                open_payouts: txn.sql.count("SELECT COUNT(*) FROM payouts WHERE open = 1", &[])?,
                ledger: LedgerAccount::ALL
                    .into_iter()
                    .map(|account| Ok((account.name(), dollars(txn.balance(account)?))))
                    .collect::<Result<_, Error>>()?,
                ledger_block: txn.meta("cursor")?.unwrap_or(0),
                sweepable: dollars(txn.free()?),
            }))
        })
    })
    .await
}

/// The audit log, 200 events at a time from the first.
#[utoipa::path(get, path = "/v1/admin/audit", params(After), security(("admin" = [])), responses((status = 200, body = Vec<ServiceEvent>), (status = 403, body = Problem)))]
async fn audit(State(app): State<App>, _: Admin, Query(page): Query<After>) -> Reply<Vec<ServiceEvent>> {
    app.run(move |core| core.read(|txn| txn.events(page.number()?.unwrap_or(0)))).await.map(Json)
}

#[derive(Serialize, ToSchema)]
#[schema(as = Entry)]
struct LedgerEntry {
    id: i64,
    time: String,
    debit: String,
    credit: String,
    amount: String,
    /// The payment, payout or transfer behind it.
    cause: String,
}

/// The ledger, 200 entries at a time from the first.
#[utoipa::path(get, path = "/v1/admin/ledger", params(After), security(("admin" = [])), responses((status = 200, body = Vec<LedgerEntry>), (status = 403, body = Problem)))]
async fn ledger(State(app): State<App>, _: Admin, Query(page): Query<After>) -> Reply<Vec<LedgerEntry>> {
    let after = page.number()?.unwrap_or(0);
    let rows = app
        .run(move |core| {
            core.read(|txn| {
                Ok(txn
                    .sql
                    .rows("SELECT * FROM entries WHERE id > ?1 ORDER BY id LIMIT ?2", params![after, PAGE])?)
            })
        })
        .await?;
    let entry = |row: &bardo_sql::Row| LedgerEntry {
        id: row.int(0),
        time: time(row.int(1)),
        debit: row.text(2).into(),
        credit: row.text(3).into(),
        amount: dollars(row.int(4)),
        cause: row.text(5).into(),
    };
    Ok(Json(rows.iter().map(entry).collect()))
}

/// Ends a Golem, and refunds the time that it has left.
#[utoipa::path(delete, path = "/v1/admin/machines/{name}", params(("name" = String, Path)), security(("admin" = [])), responses((status = 200, body = HostedSummary), (status = 403, body = Problem)))]
async fn terminate(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(name): Path<String>,
) -> Reply<HostedSummary> {
    app.run(move |core| {
        core.write(|txn| {
            txn.change(&name, |txn, golem| {
                golem.check_not_ending()?;
                txn.emit("admin.destroyed", Some(golem), json!({ "admin": admin }))?;
                txn.end(golem, HostedStatus::Destroyed, "the operator destroyed it")?;
                txn.refund_rest(golem, txn.now, "the operator destroyed it")
            })?;
            txn.public(&name).map(Json)
        })
    })
    .await
}

/// Refunds the whole of a payment that was delivered. The Golem keeps its time.
#[utoipa::path(post, path = "/v1/admin/payments/{id}/refund", params(("id" = String, Path)), security(("admin" = [])), responses((status = 200, body = PaymentReceipt), (status = 403, body = Problem), (status = 409, body = Problem)))]
async fn refund(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(id): Path<String>,
) -> Reply<PaymentReceipt> {
    app.run(move |core| {
        core.write(|txn| {
            let sale = txn.known_sale(&id)?;
            // A payment that is not delivered yet is refunded, if need be, by its own saga.
            let amount = if sale.state == PaymentState::Delivered { sale.amount } else { 0 };
            txn.with_golem(sale, |txn, sale, golem| {
                txn.refund(amount, sale, golem.as_deref(), "the operator refunded it")
            })?;
            txn.emit("admin.refunded", None, json!({ "admin": admin, "payment": id }))?;
            Ok(Json(txn.known_sale(&id)?.into()))
        })
    })
    .await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Sweep)]
struct SweepRequest {
    /// In USDC. Without it, all that is not owed to anyone.
    amount: Option<String>,
}

/// Sends earnings to `treasury.sweep_to`, and never anywhere else.
#[utoipa::path(post, path = "/v1/admin/sweep", request_body = SweepRequest, security(("admin" = [])), responses((status = 200, body = SweepRequest), (status = 403, body = Problem), (status = 409, body = Problem)))]
async fn sweep(
    State(app): State<App>,
    Admin(admin): Admin,
    JsonBody(wanted): JsonBody<SweepRequest>,
) -> Reply<SweepRequest> {
    let asked = wanted
        .amount
        .map(|amount| {
            Amount::parse(&amount, usdc(0).token()).map_err(|error| Error::Input(format!("`amount` {error}")))
        })
        .transpose()?;
    app.run(move |core| {
        let to = core.settings.sweep_to.filter(|to| *to != core.address() && !to.is_zero());
        let to = to.ok_or_else(|| Error::refused(409, "no_destination", "set treasury.sweep_to first"))?;
        core.write(|txn| {
            if txn.spares_strangers()? {
                return Err(Error::refused(
                    409,
                    "recovering",
                    "nothing is swept for an hour after a restore, since more may yet be owed",
                ));
            }
            let free = txn.free()?;
            let amount = asked
                .map_or(Some(free), |asked| asked.units().try_into().ok())
                .filter(|amount| (1..=free).contains(amount));
            let amount = amount.ok_or_else(|| {
                Error::refused(
                    409,
                    "not_free",
                    format!("the treasury has {} USDC that is not owed to anyone", dollars(free)),
                )
            })?;
            txn.owe(LedgerAccount::Operator, &Payout { nonce: B256::random(), to, amount, sale: None })?;
            txn.emit("admin.swept", None, json!({ "admin": admin, "to": to, "amount": dollars(amount) }))?;
            Ok(Json(SweepRequest { amount: Some(dollars(amount)) }))
        })
    })
    .await
}
