//! What an owner's wallet pays for and signs.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, Query, State};
use bardo_compute_api::{GolemDetail, GrantUpload, PayerRole, PaymentReceipt, PurchaseRequest};
use bardo_sql::{Row, params};
use golem_custody::TxWatch;
use golem_evm::B256;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::{JsonBody, SignedInOwner, parse};
use super::owner::detail;
use super::{After, App, Problem, Reply};
use crate::Error;
use crate::core::{Core, decode};
use crate::grants::{GrantPreview, GrantRequest};
use crate::leftovers::ExitPreview;
use crate::offers::PurchasePreview;
use crate::plans::{AccountPreview, ActionPreview, GrantStanding, OwnerAction};
use crate::sale::{self, Sale};
use crate::views::PAGE;

/// No plan comes near this size, and each transaction in one costs a read of the chain.
const LARGEST_WATCH: usize = 8 << 10;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(preview))
        .routes(routes!(payments))
        .routes(routes!(standing, grant))
        .routes(routes!(offer))
        .routes(routes!(exit))
        .routes(routes!(on_chain))
        .routes(routes!(plan))
        .routes(routes!(progress))
        .routes(routes!(account))
}

/// Says what a purchase would do and cost, and what stands in its way. It buys nothing.
#[utoipa::path(post, path = "/v1/previews", request_body = PurchaseRequest, security(("owner" = [])), responses((status = 200, body = PurchasePreview), (status = 400, body = Problem)))]
async fn preview(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    JsonBody(wanted): JsonBody<PurchaseRequest>,
) -> Reply<PurchasePreview> {
    app.run(move |core| core.preview(owner, wanted)).await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct Charge {
    golem: Option<String>,
    /// Whether the caller owns that Golem.
    is_own_golem: bool,
    /// Whether the money was the caller's: from their wallet, or drawn from it by their Golem.
    is_own_money: bool,
    #[serde(flatten)]
    receipt: PaymentReceipt,
}

/// Up to 200 payments that the caller made, or that anyone made for their Golems, newest first. `after` is how many
/// to skip.
#[utoipa::path(get, path = "/v1/payments", params(After), security(("owner" = [])), responses((status = 200, body = Vec<Charge>)))]
async fn payments(
    State(app): State<App>,
    SignedInOwner(caller): SignedInOwner,
    Query(page): Query<After>,
) -> Reply<Vec<Charge>> {
    // A sale's id begins with its payer.
    let query = "SELECT sales.doc, COALESCE(owner, '') FROM sales LEFT JOIN golems ON name = golem WHERE id IN (\
                 SELECT id FROM sales WHERE id BETWEEN ?2 AND ?3 \
                 UNION SELECT id FROM sales JOIN golems ON name = golem WHERE owner = ?1\
                 ) ORDER BY sales.created DESC, id LIMIT ?4 OFFSET ?5";
    let [first, last] = [0, u8::MAX].map(|byte| sale::id(caller, B256::repeat_byte(byte)));
    let (address, skip) = (caller.to_string(), page.number()?.unwrap_or(0).max(0));
    let read = move |core: &Core| {
        let rows =
            core.read(|txn| Ok(txn.sql.rows(query, params![&address, &first, &last, PAGE, skip])?))?;
        let charge = |row: &Row| {
            let sale: Sale = decode(row.text(0))?;
            let is_own_golem = row.text(1) == address;
            let is_own_money = sale.payer == caller || (is_own_golem && sale.role == PayerRole::Itself);
            Ok(Charge { golem: sale.golem.clone(), is_own_golem, is_own_money, receipt: sale.into() })
        };
        rows.iter().map(charge).collect()
    };
    app.run(read).await.map(Json)
}

/// Draws up a grant for the owner's wallet to sign.
#[utoipa::path(post, path = "/v1/machines/{name}/grant/offer", params(("name" = String, Path)), request_body = GrantRequest, security(("owner" = [])), responses((status = 200, body = GrantPreview), (status = 403, body = Problem), (status = 409, body = Problem)))]
async fn offer(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    JsonBody(wanted): JsonBody<GrantRequest>,
) -> Reply<GrantPreview> {
    app.run(move |core| core.offer_grant(&core.read(|txn| txn.owned(&name, owner))?, &wanted)).await.map(Json)
}

/// Its grant, what that still needs on chain, and what would end it.
#[utoipa::path(get, path = "/v1/machines/{name}/grant", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = GrantPreview), (status = 403, body = Problem), (status = 404, body = Problem)))]
async fn standing(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<GrantPreview> {
    app.run(move |core| core.standing_grant(&core.read(|txn| txn.owned(&name, owner))?)).await.map(Json)
}

/// The transactions with which its owner's wallet sells all that it holds. They need no Golem and no oracle.
#[utoipa::path(get, path = "/v1/machines/{name}/exit", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = ExitPreview), (status = 403, body = Problem), (status = 404, body = Problem), (status = 409, body = Problem)))]
async fn exit(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<ExitPreview> {
    app.run(move |core| core.preview_exit(&core.read(|txn| txn.owned(&name, owner))?)).await.map(Json)
}

/// Gives a live Golem its grant, or renews it.
#[utoipa::path(put, path = "/v1/machines/{name}/grant", params(("name" = String, Path)), request_body = GrantUpload, security(("owner" = [])), responses((status = 200, body = GolemDetail), (status = 400, body = Problem), (status = 403, body = Problem)))]
async fn grant(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    JsonBody(grants): JsonBody<GrantUpload>,
) -> Reply<GolemDetail> {
    app.run(move |core| core.accept(owner, &name, &grants).and_then(|()| detail(core, &name, owner))).await
}

/// How its grant stands on chain.
#[utoipa::path(get, path = "/v1/machines/{name}/grant/standing", params(("name" = String, Path)), security(("owner" = [])), responses((status = 200, body = GrantStanding), (status = 403, body = Problem)))]
async fn on_chain(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
) -> Reply<GrantStanding> {
    app.run(move |core| core.grant_standing(&core.read(|txn| txn.owned(&name, owner))?)).await.map(Json)
}

/// The transactions with which its owner's wallet funds it, reclaims from it, vetoes it or revokes its grant.
#[utoipa::path(post, path = "/v1/machines/{name}/plans", params(("name" = String, Path)), request_body = OwnerAction, security(("owner" = [])), responses((status = 200, body = ActionPreview), (status = 400, body = Problem), (status = 403, body = Problem), (status = 409, body = Problem)))]
async fn plan(
    State(app): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(name): Path<String>,
    body: Result<Bytes, BytesRejection>,
) -> Reply<ActionPreview> {
    app.run(move |core| core.plan_action(&core.read(|txn| txn.owned(&name, owner))?, &parse(body)?))
        .await
        .map(Json)
}

#[derive(Serialize, ToSchema)]
struct PlanProgress {
    /// How many of its transactions the chain shows.
    mined: usize,
}

/// How far a plan has come, given its `watch`. It needs no transaction's hash, which a multisig wallet does not give.
#[utoipa::path(post, path = "/v1/plans/progress", request_body = Object, security(("owner" = [])), responses((status = 200, body = PlanProgress), (status = 400, body = Problem)))]
async fn progress(
    State(app): State<App>,
    SignedInOwner(_): SignedInOwner,
    body: Result<Bytes, BytesRejection>,
) -> Reply<PlanProgress> {
    if body.as_ref().is_ok_and(|body| body.len() > LARGEST_WATCH) {
        return Err(Error::Input("that is not the `watch` of a plan".into()));
    }
    let watch: TxWatch = parse(body)?;
    app.run(move |core| Ok(PlanProgress { mined: watch.mined(&core.rpc)? })).await.map(Json)
}

/// The owner's trading account, and the transaction that withdraws all in it that is no Golem's.
#[utoipa::path(get, path = "/v1/account", security(("owner" = [])), responses((status = 200, body = AccountPreview)))]
async fn account(State(app): State<App>, SignedInOwner(owner): SignedInOwner) -> Reply<AccountPreview> {
    app.run(move |core| core.preview_account(owner)).await.map(Json)
}
