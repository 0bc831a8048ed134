//! What needs neither a token nor a payment.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use golem_defi::Template;
use golem_evm::{Address, Bytes, ether};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::Sent;
use super::{After, App, Problem, Reply};
use crate::Error;
use crate::settings::{MOST_HOURS, TIERS};
use crate::views::{Page, Public, dollars, time};

/// These cost less than counting them would.
pub(super) fn free() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(health)).routes(routes!(pricing)).routes(routes!(status))
}

pub(super) fn limited() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(discover))
        .routes(routes!(templates))
        .routes(routes!(challenge))
        .routes(routes!(login))
}

#[derive(Serialize, ToSchema)]
struct Health {
    ok: bool,
    /// Whether this is the instance that settles and provisions.
    leader: bool,
    version: &'static str,
}

/// Whether this instance is up.
#[utoipa::path(get, path = "/health", responses((status = 200, body = Health)))]
async fn health(State(app): State<App>) -> Json<Health> {
    Json(Health { ok: true, leader: app.core.is_leader(), version: env!("CARGO_PKG_VERSION") })
}

#[derive(Serialize, ToSchema)]
struct Tier {
    name: &'static str,
    /// In USDC.
    price_per_hour: String,
    /// The same in millionths.
    micro_usdc_per_hour: u64,
    cpus: u32,
    memory_mb: u32,
}

#[derive(Serialize, ToSchema)]
struct Pricing {
    tiers: Vec<Tier>,
    min_hours: u64,
    max_hours: u64,
    regions: Vec<String>,
    network: String,
    asset: String,
    pay_to: String,
    custody: Vec<&'static str>,
    /// The length of a bar, unless a purchase names another.
    tick: String,
    /// Whether a newborn's windows are filled from the operator's price history.
    has_history: bool,
    /// The ether that a live Golem's key is given.
    sponsored_gas: String,
    /// The relay that a Golem joins once it has a pass.
    styx_url: Option<String>,
    /// The gateway of a Golem that is bought with a model.
    gateway_url: Option<String>,
}

/// Prices, and what is on offer.
#[utoipa::path(get, path = "/v1/pricing", responses((status = 200, body = Pricing)))]
async fn pricing(State(app): State<App>) -> Json<Pricing> {
    let (core, settings, book) = (&app.core, &app.core.settings, &app.core.venue.book);
    let tier = |((name, (cpus, memory_mb), _), price)| Tier {
        name,
        price_per_hour: dollars(price),
        micro_usdc_per_hour: price,
        cpus,
        memory_mb,
    };
    Json(Pricing {
        tiers: TIERS.into_iter().zip(settings.prices).map(tier).collect(),
        min_hours: 1,
        max_hours: MOST_HOURS,
        regions: settings.regions(),
        network: format!("eip155:{}", book.chain_id),
        asset: book.usdc.to_string(),
        pay_to: core.address().to_string(),
        custody: ["delegation", "local_key"]
            .into_iter()
            .chain(core.privy.as_ref().map(|_| "embedded"))
            .collect(),
        tick: settings.tick.to_string(),
        has_history: settings.history.is_some(),
        sponsored_gas: ether(settings.gas.into()).to_string(),
        styx_url: settings.styx.clone(),
        gateway_url: settings.gateway_url.clone(),
    })
}

/// How a Golem stands.
#[utoipa::path(get, path = "/v1/machines/{name}/status", params(("name" = String, Path)), responses((status = 200, body = Public), (status = 404, body = Problem)))]
async fn status(State(app): State<App>, Path(name): Path<String>) -> Result<Response, Error> {
    match app.core.board.status(&app.core, &name) {
        Some(json) => Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response()),
        None => Ok(Json(app.run(move |core| core.read(|txn| txn.public(&name))).await?).into_response()),
    }
}

/// The living Golems.
#[utoipa::path(get, path = "/v1/golems", params(After), responses((status = 200, body = Page)))]
async fn discover(State(app): State<App>, Query(page): Query<After>) -> Reply<Page> {
    app.run(move |core| core.read(|txn| txn.living(core, &page.after.unwrap_or_default()))).await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct Example {
    name: &'static str,
    about: &'static str,
    text: &'static str,
}

/// Strategies to start from.
#[utoipa::path(get, path = "/v1/templates", responses((status = 200, body = Vec<Example>)))]
async fn templates() -> Json<Vec<Example>> {
    Json(
        Template::ALL
            .iter()
            .map(|one| Example { name: one.name(), about: one.about(), text: one.text() })
            .collect(),
    )
}

#[derive(Deserialize, ToSchema)]
struct Claim {
    #[schema(value_type = String)]
    address: Address,
}

#[derive(Serialize, ToSchema)]
struct Challenge {
    nonce: String,
    /// ERC-4361 text, for `personal_sign` within five minutes.
    message: String,
}

/// Begins a sign-in.
#[utoipa::path(post, path = "/v1/auth/challenge", request_body = Claim, responses((status = 200, body = Challenge), (status = 400, body = Problem)))]
async fn challenge(State(app): State<App>, Sent(claim): Sent<Claim>) -> Json<Challenge> {
    let (nonce, message) = app.core.challenge(claim.address);
    Json(Challenge { nonce, message })
}

#[derive(Deserialize, ToSchema)]
struct Proof {
    #[schema(value_type = String)]
    address: Address,
    nonce: String,
    #[schema(value_type = String)]
    signature: Bytes,
}

#[derive(Serialize, ToSchema)]
struct Login {
    token: String,
    expires_at: String,
}

/// Ends a sign-in, with a bearer token that lasts a day.
#[utoipa::path(post, path = "/v1/auth/login", request_body = Proof, responses((status = 200, body = Login), (status = 401, body = Problem)))]
async fn login(State(app): State<App>, Sent(proof): Sent<Proof>) -> Reply<Login> {
    let (token, expires) =
        app.run(move |core| core.sign_in(proof.address, &proof.nonce, &proof.signature)).await?;
    Ok(Json(Login { token, expires_at: time(expires) }))
}
