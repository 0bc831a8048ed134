//! Searches, the field, the library of skills, and listings.

use alloy_primitives::keccak256;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use bardo_serve::{Error, JsonBody, PaymentAcceptor, PaymentDue};
use bardo_styx_api::{
    FieldTrail, FieldTrails, ListingRequest, MarketListing, MarketListings, SearchFilter, SearchRequest,
    SearchResults, SharedSkills, WithdrawnListing,
};
use golem_core::{Span, Timestamp, Untrusted};
use golem_ta::SituationModel;
use serde::Deserialize;
use serde_json::json;

use super::{App, Reply, SignedInOwner};
use crate::admission::REPUTED;
use crate::core::encode;
use crate::lethe::{MarketTrail, PACES};
use crate::search;

const SEARCH: &str = "/v1/styx/search";
/// A payment whose answer was lost buys the same search again for this long.
const REPEATABLE: Span = Span::HOUR;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route(SEARCH, post(find))
        .route("/v1/styx/bloom", get(bloom))
        .route("/v1/styx/field", get(field))
        .route("/v1/styx/skills", get(skills))
        .route("/v1/styx/listings", get(listings).post(offer))
        .route("/v1/styx/listings/{id}", delete(withdraw))
}

/// The search is made first, so that none that fails is paid for.
async fn find(
    State(core): State<App>,
    SignedInOwner(owner): SignedInOwner,
    headers: HeaderMap,
    JsonBody(query): JsonBody<SearchRequest>,
) -> Result<Response, Error> {
    core.run(move |core| {
        let hits = || Ok::<_, Error>(Json(SearchResults { hits: core.search(&owner.to_string(), &query)? }));
        let Some(payments) = &core.payments else { return Ok(hits()?.into_response()) };
        let quote = search::checked_terms(&query)
            .map(|_| payments.quote(core.settings.price, SEARCH, "A search of Styx"))?;
        let Some(payment) = PaymentAcceptor::offered(&headers)? else {
            return Ok(PaymentDue::new(
                quote,
                "payment_required",
                "pay with x402, and send this request again",
            )
            .into_response());
        };
        let hits = hits()?;
        Ok(
            match payments.take(&payment, quote.clone(), &keccak256(encode(&(owner, &query))).to_string())? {
                Ok(paid) if paid.age <= REPEATABLE => (AppendHeaders([paid.receipt]), hits).into_response(),
                Ok(_) => PaymentDue::new(
                    quote,
                    "invalid_exact_evm_nonce_already_used",
                    "that payment has been used",
                )
                .into_response(),
                Err(due) => due.into_response(),
            },
        )
    })
    .await
}

async fn bloom(State(core): State<App>, SignedInOwner(owner): SignedInOwner) -> Reply<SearchFilter> {
    core.run(move |core| Ok(Json(SearchFilter { bloom: core.bloom(&owner.to_string())? }))).await
}

async fn skills(State(core): State<App>, SignedInOwner(owner): SignedInOwner) -> Reply<SharedSkills> {
    core.run(move |core| Ok(Json(SharedSkills { skills: core.skills(&owner.to_string())? }))).await
}

fn describe(MarketTrail { market, pace, trail }: MarketTrail, now: Timestamp) -> FieldTrail {
    let sort = json!(trail.scent.sign.sort());
    FieldTrail {
        market: market.into(),
        pace: PACES.get(pace).map(ToString::to_string),
        sort: Untrusted::new(sort.as_str().expect("it is a word")),
        scent: trail.scent,
        text: trail.describe(&SituationModel::FEATURES).into(),
        laid: trail.laid,
        confirmations: trail.confirmations,
        half_life_seconds: trail.half_life().seconds(),
        strength: trail.strength(now),
    }
}

async fn field(State(core): State<App>, SignedInOwner(owner): SignedInOwner) -> Reply<FieldTrails> {
    core.run(move |core| {
        let closed = || {
            format!(
                "Lethe is for owners of a Golem that this relay's reviewers have scored {REPUTED} or more"
            )
        };
        let field = core
            .db
            .read(|sql| core.field_for(sql, &owner.to_string()))?
            .ok_or_else(|| Error::refused(403, "no_reputation", closed()))?;
        let trails = field.into_iter().map(|laid| describe(laid, core.now())).collect();
        Ok(Json(FieldTrails { trails }))
    })
    .await
}

#[derive(Deserialize)]
struct Before {
    before: Option<u64>,
}

async fn listings(State(core): State<App>, Query(page): Query<Before>) -> Reply<MarketListings> {
    core.run(move |core| {
        Ok(Json(MarketListings { listings: core.listings(page.before.unwrap_or(u64::MAX))? }))
    })
    .await
}

async fn offer(
    State(core): State<App>,
    SignedInOwner(owner): SignedInOwner,
    JsonBody(offer): JsonBody<ListingRequest>,
) -> Reply<MarketListing> {
    core.run(move |core| Ok(Json(core.list(owner, &offer)?))).await
}

async fn withdraw(
    State(core): State<App>,
    SignedInOwner(owner): SignedInOwner,
    Path(id): Path<u64>,
) -> Reply<WithdrawnListing> {
    core.run(move |core| core.unlist(owner, id).map(|()| Json(WithdrawnListing { withdrawn: id }))).await
}
