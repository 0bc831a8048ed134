//! What needs neither a token nor a payment.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bardo_compute_api::{
    ChallengeRequest, CustodyMode, GolemPage, HostedSummary, LoginChallenge, LoginRequest, LoginToken,
    Pricing, TierOffer,
};
use golem_context::Roster;
use golem_defi::Template;
use golem_evm::ether;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::JsonBody;
use super::{After, App, Problem, Reply};
use crate::core::timestamp;
use crate::settings::{MOST_HOURS, TIERS};
use crate::views::dollars;
use crate::{Error, archetypes};

/// Routes with no rate limit, since serving them is cheaper than counting requests.
pub(super) fn free() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(health)).routes(routes!(pricing)).routes(routes!(status))
}

pub(super) fn limited() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(discover))
        .routes(routes!(templates))
        .routes(routes!(challenge))
        .routes(routes!(login, logout))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Health)]
struct InstanceHealth {
    ok: bool,
    /// Whether this is the instance that settles and provisions.
    leader: bool,
    version: &'static str,
}

/// Whether this instance is up.
#[utoipa::path(get, path = "/health", responses((status = 200, body = InstanceHealth)))]
async fn health(State(app): State<App>) -> Json<InstanceHealth> {
    Json(InstanceHealth { ok: true, leader: app.core.is_leader(), version: env!("CARGO_PKG_VERSION") })
}

/// Prices, and what is on offer.
#[utoipa::path(get, path = "/v1/pricing", responses((status = 200, body = Pricing)))]
async fn pricing(State(app): State<App>) -> Json<Pricing> {
    let (core, settings, book) = (&app.core, &app.core.settings, &app.core.venue.book);
    let tier = |((name, (cpus, memory_mb), _), price)| TierOffer {
        name: String::from(name),
        price_per_hour: dollars(price).into(),
        micro_usdc_per_hour: price,
        cpus,
        memory_mb,
    };
    Json(Pricing {
        tiers: TIERS.into_iter().zip(settings.prices).map(tier).collect(),
        min_hours: 1,
        max_hours: MOST_HOURS,
        regions: settings.regions(),
        network: format!("eip155:{}", book.chain_id).into(),
        asset: book.usdc.to_string(),
        pay_to: core.address().to_string(),
        custody: [CustodyMode::Account, CustodyMode::Delegation, CustodyMode::LocalKey]
            .into_iter()
            .chain(core.privy.as_ref().map(|_| CustodyMode::Embedded))
            .collect(),
        tick: settings.tick.to_string(),
        has_history: core.has_history(),
        sponsored_gas: ether(settings.gas.into()).to_string(),
        styx_url: settings.styx.clone(),
        gateway_url: settings.gateway_url.clone().map(Into::into),
        archetypes: archetypes::offers(),
        model_providers: settings.model_providers(),
    })
}

/// How a Golem stands.
#[utoipa::path(get, path = "/v1/machines/{name}/status", params(("name" = String, Path)), responses((status = 200, body = HostedSummary), (status = 404, body = Problem)))]
async fn status(State(app): State<App>, Path(name): Path<String>) -> Result<Response, Error> {
    match app.core.statuses.get(&name, app.core.committed.count()) {
        Some(json) => Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response()),
        None => Ok(Json(app.run(move |core| core.read(|txn| txn.public(&name))).await?).into_response()),
    }
}

/// The living Golems.
#[utoipa::path(get, path = "/v1/golems", params(After), responses((status = 200, body = GolemPage)))]
async fn discover(State(app): State<App>, Query(page): Query<After>) -> Reply<GolemPage> {
    app.run(move |core| core.read(|txn| txn.living(core, &page.after.unwrap_or_default()))).await.map(Json)
}

#[derive(Serialize, ToSchema)]
#[schema(as = Example)]
struct StrategyTemplate {
    name: &'static str,
    about: &'static str,
    text: &'static str,
    /// The archetype that suits it. None is needed for it to do what it says.
    archetype: Option<&'static str>,
}

/// Strategies to start from.
#[utoipa::path(get, path = "/v1/templates", responses((status = 200, body = Vec<StrategyTemplate>)))]
async fn templates() -> Json<Vec<StrategyTemplate>> {
    Json(
        Template::ALL
            .iter()
            .map(|one| StrategyTemplate {
                name: one.name(),
                about: one.about(),
                text: one.text(),
                archetype: Roster::built_in().find(|name| *name == one.name()),
            })
            .collect(),
    )
}

/// Begins a sign-in.
#[utoipa::path(post, path = "/v1/auth/challenge", request_body = ChallengeRequest, responses((status = 200, body = LoginChallenge), (status = 400, body = Problem)))]
async fn challenge(
    State(app): State<App>,
    JsonBody(claim): JsonBody<ChallengeRequest>,
) -> Json<LoginChallenge> {
    let (nonce, message) = app.core.challenge(claim.address);
    Json(LoginChallenge { nonce, message })
}

/// Ends a sign-in, with a bearer token that lasts a day.
#[utoipa::path(post, path = "/v1/auth/login", request_body = LoginRequest, responses((status = 200, body = LoginToken), (status = 401, body = Problem)))]
async fn login(State(app): State<App>, JsonBody(proof): JsonBody<LoginRequest>) -> Reply<LoginToken> {
    let (token, expires) =
        app.run(move |core| core.sign_in(proof.address, &proof.nonce, &proof.signature)).await?;
    Ok(Json(LoginToken { token, expires_at: timestamp(expires) }))
}

/// Ends the bearer token that it is sent with.
#[utoipa::path(delete, path = "/v1/auth/login", responses((status = 204), (status = 401, body = Problem)))]
async fn logout(State(app): State<App>, headers: HeaderMap) -> Result<StatusCode, Error> {
    let token = bardo_serve::bearer(&headers)?;
    app.run(move |core| core.sign_out(&token)).await.map(|()| StatusCode::NO_CONTENT)
}
