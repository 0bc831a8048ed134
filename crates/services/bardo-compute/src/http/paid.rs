//! The two routes that take an x402 payment, and the one that says what became of it.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use bardo_compute_api::{
    ExtensionReply, ExtensionRequest, HostedStatus, PaymentFate, PaymentPurpose, PaymentState, PurchaseReply,
    PurchaseRequest,
};
use bardo_serve::{PaymentAcceptor, PaymentDue};
use bardo_x402::{Payment, Quote};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guards::parse;
use super::{App, Problem, Reply};
use crate::Error;
use crate::checkout::QuotedSale;
use crate::core::{Core, timestamp};
use crate::sale::Sale;

/// How long a request waits for its outcome. The sale goes on without it.
const PATIENCE: Duration = Duration::from_secs(25);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(buy)).routes(routes!(extend)).routes(routes!(fate, withdraw))
}

enum Checkout {
    Sold(Box<(Sale, Payment)>),
    /// The quote, with a name and a reason for not taking a payment.
    Due(Quote, &'static str, String),
}

/// A payment that is known gets its first result, whatever else the request says.
fn checkout(
    core: &Core,
    headers: &HeaderMap,
    offer: impl FnOnce() -> Result<QuotedSale, Error>,
) -> Result<Checkout, Error> {
    let Some(payment) = PaymentAcceptor::offered(headers)? else {
        return Ok(Checkout::Due(
            offer()?.quote,
            "payment_required",
            "pay with x402, and send this request again".into(),
        ));
    };
    let (earlier, offer) =
        (|| core.earlier(&payment).ok().flatten().filter(|sale| sale.state != PaymentState::Failed), offer());
    let sale = match (earlier(), offer) {
        (Some(sale), _) => sale,
        // A concurrent request with the same payment may just have used the last of the capacity.
        (None, Err(error)) => earlier().ok_or(error)?,
        (None, Ok(offer)) => match core.sell(&offer, &payment) {
            Err(Error::Refused { status: 402, code, message }) => {
                return Ok(Checkout::Due(offer.quote, code, message));
            }
            sale => sale?,
        },
    };
    Ok(Checkout::Sold(Box::new((sale, payment))))
}

fn challenge(quote: &Quote, code: &'static str, message: String) -> Response {
    PaymentDue::new(quote.clone(), code, message).into_response()
}

/// Takes a payment for this purpose and Golem, waits until its sale has left the `waiting` states, and answers.
async fn conclude(
    app: &App,
    answer: Checkout,
    (purpose, golem): (PaymentPurpose, Option<&str>),
    waiting: &[PaymentState],
    reply: impl FnOnce(Sale) -> Response,
) -> Result<Response, Error> {
    let (sale, payment) = match answer {
        Checkout::Due(quote, code, message) => return Ok(challenge(&quote, code, message)),
        Checkout::Sold(sold) => *sold,
    };
    let (name, id) = (sale.golem.unwrap_or_default(), sale.id);
    let is_for_other = sale.purpose != purpose || golem.is_some_and(|golem| golem != name);
    if is_for_other && sale.state != PaymentState::Failed {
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
        PaymentState::Failed => {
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
        PaymentState::Refunded => {
            Error::refused(410, "refunded", format!("the payment is refunded: {reason}")).into_response()
        }
        _ => reply(sale),
    };
    Ok((AppendHeaders(receipt), response).into_response())
}

/// Buys a Golem. The payer is its owner.
#[utoipa::path(post, path = "/v1/machines", request_body = PurchaseRequest, responses(
    (status = 202, body = PurchaseReply, description = "It is paid for, and will start or be refunded"),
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
        let status = if sale.state == PaymentState::Pending {
            HostedStatus::Paying
        } else {
            HostedStatus::Provisioning
        };
        (
            StatusCode::ACCEPTED,
            Json(PurchaseReply {
                name: sale.golem.unwrap_or_default(),
                status,
                ttl_seconds: sale.seconds,
                payment: sale.id,
            }),
        )
            .into_response()
    };
    conclude(&app, answer, (PaymentPurpose::Purchase, None), &[PaymentState::Pending], reply).await
}

/// Adds time to a Golem. Anyone may pay.
#[utoipa::path(post, path = "/v1/machines/{name}/extend", params(("name" = String, Path)), request_body = ExtensionRequest, responses(
    (status = 200, body = ExtensionReply, description = "Its machine has taken the time"),
    (status = 202, body = ExtensionReply, description = "It will be honoured or refunded; send the same payment again to learn which"),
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
        .run(move |core| {
            checkout(core, &headers, || core.offer_time(&wanted, &parse::<ExtensionRequest>(body)?))
        })
        .await?;
    let reply = |sale: Sale| {
        let status = if sale.expires.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED };
        (
            status,
            Json(ExtensionReply {
                name: name.clone(),
                expires_at: sale.expires.map(timestamp),
                added_seconds: sale.seconds,
                payment: sale.id,
            }),
        )
            .into_response()
    };
    conclude(
        &app,
        answer,
        (PaymentPurpose::Extension, Some(&name)),
        &[PaymentState::Pending, PaymentState::Settled],
        reply,
    )
    .await
}

fn payment_in(headers: &HeaderMap) -> Result<Payment, Error> {
    PaymentAcceptor::offered(headers)?
        .ok_or_else(|| Error::Input("give the payment in PAYMENT-SIGNATURE".into()))
}

/// Says what has become of the payment in PAYMENT-SIGNATURE. It never takes it.
#[utoipa::path(get, path = "/v1/payment/status", responses((status = 200, body = PaymentFate), (status = 400, body = Problem)))]
async fn fate(State(app): State<App>, headers: HeaderMap) -> Reply<PaymentFate> {
    app.run(move |core| core.payment_fate(&payment_in(&headers)?)).await.map(Json)
}

/// Withdraws the payment in PAYMENT-SIGNATURE, unless it has arrived, and says what has become of it.
#[utoipa::path(delete, path = "/v1/payment/status", responses((status = 200, body = PaymentFate), (status = 400, body = Problem)))]
async fn withdraw(State(app): State<App>, headers: HeaderMap) -> Reply<PaymentFate> {
    app.run(move |core| core.withdraw_payment(&payment_in(&headers)?)).await.map(Json)
}
