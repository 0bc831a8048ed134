//! The two routes that take an x402 payment.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use bardo_serve::{Due, Till};
use bardo_x402::{Payment, Quote};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::parse;
use super::{App, Problem};
use crate::Error;
use crate::core::Core;
use crate::sale::{Purpose, Sale, State as Saga};
use crate::shop::{Extension, Offer, Purchase};
use crate::views::time;

/// How long a request waits for its outcome. The sale goes on without it.
const PATIENCE: Duration = Duration::from_secs(25);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(buy)).routes(routes!(extend))
}

enum Answer {
    Sold(Box<(Sale, Payment)>),
    /// The quote, with a name and a reason for not taking a payment.
    Due(Quote, &'static str, String),
}

/// A payment that is known gets its first result, whatever else the request says.
fn checkout(
    core: &Core,
    headers: &HeaderMap,
    offer: impl FnOnce() -> Result<Offer, Error>,
) -> Result<Answer, Error> {
    let Some(payment) = Till::offered(headers)? else {
        return Ok(Answer::Due(
            offer()?.quote,
            "payment_required",
            "pay with x402, and send this request again".into(),
        ));
    };
    let (earlier, offer) =
        (|| core.earlier(&payment).ok().flatten().filter(|sale| sale.state != Saga::Failed), offer());
    let sale = match (earlier(), offer) {
        (Some(sale), _) => sale,
        // Its twin may just have taken the last place.
        (None, Err(error)) => earlier().ok_or(error)?,
        (None, Ok(offer)) => match core.sell(&offer, &payment) {
            Err(Error::Refused { status: 402, code, message }) => {
                return Ok(Answer::Due(offer.quote, code, message));
            }
            sale => sale?,
        },
    };
    Ok(Answer::Sold(Box::new((sale, payment))))
}

fn challenge(quote: &Quote, code: &'static str, message: String) -> Response {
    Due::new(quote.clone(), code, message).into_response()
}

/// Takes a payment for this purpose and Golem, waits until its sale has left the `waiting` states, and answers.
async fn conclude(
    app: &App,
    answer: Answer,
    (purpose, golem): (Purpose, Option<&str>),
    waiting: &[Saga],
    reply: impl FnOnce(Sale) -> Response,
) -> Result<Response, Error> {
    let (sale, payment) = match answer {
        Answer::Due(quote, code, message) => return Ok(challenge(&quote, code, message)),
        Answer::Sold(sold) => *sold,
    };
    let (name, id) = (sale.golem.unwrap_or_default(), sale.id);
    if sale.purpose != purpose || golem.is_some_and(|golem| golem != name) {
        return Err(Error::refused(
            409,
            "payment_used",
            format!("that payment was for something else of {name}'s, and buys nothing more"),
        ));
    }
    let sale = app
        .until(
            (&name, PATIENCE),
            move |core| core.read(|txn| txn.known_sale(&id)),
            |sale| !waiting.contains(&sale.state),
        )
        .await?;
    let (reason, receipt) = (
        sale.reason.clone().unwrap_or_default(),
        sale.transaction.map(|hash| payment.receipt(app.core.venue.book.chain_id, hash)),
    );
    let response = match sale.state {
        Saga::Failed => {
            let quote = Quote::new(
                app.core.usdc(),
                app.core.address(),
                sale.amount,
                &app.core.settings.url,
                "Hosting for a Golem",
            );
            challenge(
                &quote,
                "invalid_transaction_state",
                format!("the payment did not settle: {reason}. If it ever does, it is refunded"),
            )
        }
        Saga::Refunded => {
            Error::refused(410, "refunded", format!("the payment is refunded: {reason}")).into_response()
        }
        _ => reply(sale),
    };
    Ok((AppendHeaders(receipt), response).into_response())
}

#[derive(Serialize, ToSchema)]
struct Bought {
    name: String,
    /// `provisioning`, or `paying` if the chain has not settled it yet.
    status: &'static str,
    /// How long it will live from its first heartbeat.
    ttl_seconds: u64,
    payment: String,
}

/// Buys a Golem. The payer is its owner.
#[utoipa::path(post, path = "/v1/machines", request_body = Purchase, responses(
    (status = 202, body = Bought, description = "It is paid for, and will start or be refunded"),
    (status = 400, body = Problem, description = "The request is wrong, and nothing was charged"),
    (status = 402, description = "The x402 challenge: version 2 in PAYMENT-REQUIRED, and version 1 in the body"),
    (status = 409, body = Problem, description = "The owner is at their cap, and nothing was charged"),
    (status = 410, body = Problem, description = "It could not start, and the payment is refunded"),
    (status = 503, body = Problem, description = "There is no room, and nothing was charged"),
))]
async fn buy(
    State(app): State<App>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Error> {
    let answer = app.run(move |core| checkout(core, &headers, || core.offer_golem(parse(body)?))).await?;
    let reply = |sale: Sale| {
        let status = if sale.state == Saga::Pending { "paying" } else { "provisioning" };
        (
            StatusCode::ACCEPTED,
            Json(Bought {
                name: sale.golem.unwrap_or_default(),
                status,
                ttl_seconds: sale.seconds,
                payment: sale.id,
            }),
        )
            .into_response()
    };
    conclude(&app, answer, (Purpose::Purchase, None), &[Saga::Pending], reply).await
}

#[derive(Serialize, ToSchema)]
struct Extended {
    name: String,
    /// Null in a 202.
    expires_at: Option<String>,
    added_seconds: u64,
    payment: String,
}

/// Adds time to a Golem. Anyone may pay.
#[utoipa::path(post, path = "/v1/machines/{name}/extend", params(("name" = String, Path)), request_body = Extension, responses(
    (status = 200, body = Extended, description = "Its machine has taken the time"),
    (status = 202, body = Extended, description = "It will be honoured or refunded; send the same payment again to learn which"),
    (status = 402, description = "The x402 challenge"),
    (status = 404, body = Problem),
    (status = 410, body = Problem, description = "The Golem has ended, and any payment is refunded"),
))]
async fn extend(
    State(app): State<App>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Error> {
    let wanted = name.clone();
    let answer = app
        .run(move |core| checkout(core, &headers, || core.offer_time(&wanted, &parse::<Extension>(body)?)))
        .await?;
    let reply = |sale: Sale| {
        let status = if sale.expires.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED };
        (
            status,
            Json(Extended {
                name: name.clone(),
                expires_at: sale.expires.map(time),
                added_seconds: sale.seconds,
                payment: sale.id,
            }),
        )
            .into_response()
    };
    conclude(&app, answer, (Purpose::Extension, Some(&name)), &[Saga::Pending, Saga::Settled], reply).await
}
