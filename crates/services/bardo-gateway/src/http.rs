//! The routes.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Uri};
use axum::middleware::from_fn_with_state;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use bardo_gateway_api::{AccountBalance, BilledCall, PARTLY_PAID, TokenAllowance, UsageReport};
use bardo_serve::{
    BearerClaims, Error, Limiter, PaymentAcceptor, PaymentDue, SettledPayment, bearer, limit, parse,
};
use bardo_sql::params;
use golem_core::format::money;
use golem_core::{Amount, Timestamp};
use golem_evm::{B256, usdc};
use serde_json::{Value, json};

use crate::answer::{self, OpenAiError};
use crate::calls::ModelCall;
use crate::core::Core;
use crate::settings::check_account;
use crate::tab::{PARTS, Tab};

type App = Arc<Core>;

const EMBEDDINGS: &str = "/v1/embeddings";
/// A part of a tab is not worth its gas under this many millionths of a dollar.
const LEAST_PART: u64 = 10_000;

fn dollars(millionths: u64) -> String {
    Amount::from_units(millionths.into(), usdc(0).token()).to_string()
}

fn balance(account: &str, tab: &Tab, core: &Core) -> AccountBalance {
    AccountBalance {
        account: account.to_owned().into(),
        billed: dollars(tab.billed).into(),
        paid: dollars(tab.paid).into(),
        owed: dollars(tab.owed()).into(),
        credit: dollars(core.settings.credit).into(),
    }
}

impl Core {
    /// Takes the payment that a request carries, and then fails if the account owes `too_much`. A tab may have grown
    /// since it was quoted, so a payment is taken for what it is, and any excess stays to the account's credit.
    fn collect(
        &self,
        account: &str,
        headers: &HeaderMap,
        path: &str,
        too_much: u64,
    ) -> Result<Result<Option<SettledPayment>, PaymentDue>, Error> {
        let quote = |amount| self.payments.quote(amount, path, "Tokens beyond an allowance");
        let least = self.tab(account)?.owed().clamp(1, LEAST_PART);
        let offered = PaymentAcceptor::offered(headers)?;
        let paid = offered.map(|payment| {
            self.payments.take(&payment, quote(payment.signed().authorization.amount().max(least)), account)
        });
        Ok(match (paid.transpose()?.transpose(), self.tab(account)?.owed()) {
            (Ok(None), owed) if owed >= too_much => {
                let message = format!(
                    "{account} owes {}; pay it with x402, or with `bardo gateway pay {account}`",
                    money(usdc(owed.into()))
                );
                Err(PaymentDue::new(quote(owed), "payment_required", message))
            }
            (Ok(Some(_)), owed) if owed >= too_much.max(self.settings.credit) => {
                Err(PaymentDue::new(quote(owed), PARTLY_PAID, "that was only a part of the tab"))
            }
            (paid, _) => paid,
        })
    }
}

async fn call(
    State(core): State<App>,
    uri: Uri,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, OpenAiError> {
    let (caller, body) = (BearerClaims::read(&core.secret, &bearer(&headers)?)?, parse::<Value>(body)?);
    let (account, is_embedding) = (caller.sub.clone(), uri.path() == EMBEDDINGS);
    let (is_streamed, wants_usage) =
        (body["stream"] == true, body["stream_options"]["include_usage"] == true);
    let call = ModelCall::admit(&core, caller, body, is_embedding)?;
    let receipt =
        match core.run(move |core| core.collect(&account, &headers, uri.path(), core.settings.credit)).await?
        {
            Ok(paid) => paid.map(|paid| paid.receipt),
            Err(due) => return Ok(due.into_response()),
        };
    let head = json!({ "id": format!("chatcmpl-{}", &B256::random().to_string()[2..26]), "created": core.now().unix(), "model": call.model() });
    // An answer has a bounded size, so a slow caller need not hold the provider up.
    let (sender, parts) = tokio::sync::mpsc::unbounded_channel();
    tokio::task::spawn_blocking(move || call.run(&sender));
    let response = match (is_embedding, is_streamed) {
        (true, _) => answer::embeddings(head, parts).await,
        (_, true) => answer::streamed(head, parts, wants_usage).await,
        _ => answer::whole(head, parts).await,
    };
    Ok((AppendHeaders(receipt), response.map_err(OpenAiError)).into_response())
}

async fn models(State(core): State<App>) -> Json<Value> {
    let models = core.models.iter().map(|model| {
        let [input, output] = [model.prices.input, model.prices.output].map(dollars);
        json!({ "id": model.name, "object": "model", "created": 0, "owned_by": "bardo", "input_price": input, "output_price": output, "in_allowance": model.is_allowed })
    });
    Json(json!({ "object": "list", "data": Vec::from_iter(models) }))
}

/// The caller's tab, its allowance and its last 200 calls.
async fn usage(State(core): State<App>, headers: HeaderMap) -> Result<Json<UsageReport>, OpenAiError> {
    let caller = BearerClaims::read(&core.secret, &bearer(&headers)?)?;
    let read = move |core: &Core| {
        let tab = core.tab(&caller.sub)?;
        let query = "SELECT time, model, input, output, allowed, parts FROM calls WHERE account = ?1 ORDER BY time DESC LIMIT 200";
        let rows = core.db.read(|sql| sql.rows(query, params![&caller.sub]))?;
        let call = |row: &bardo_sql::Row| {
            let (parts, dollar) = (row.int(5).unsigned_abs(), PARTS * 1_000_000);
            BilledCall {
                time: Timestamp::from_unix(row.int(0)),
                model: row.text(1).into(),
                prompt_tokens: row.int(2),
                completion_tokens: row.int(3),
                allowed_tokens: row.int(4),
                cost: format!("{}.{:012}", parts / dollar, parts % dollar),
            }
        };
        let allowance = TokenAllowance {
            tokens_a_day: core.settings.allowance(&caller.scope),
            tier: caller.scope,
            used_today: tab.allowed,
        };
        Ok(Json(UsageReport {
            balance: balance(&caller.sub, &tab, core),
            allowance,
            calls: rows.iter().map(call).collect(),
        }))
    };
    Ok(core.run(read).await?)
}

async fn tab(
    State(core): State<App>,
    Path(account): Path<String>,
) -> Result<Json<AccountBalance>, OpenAiError> {
    check_account(&account)?;
    Ok(core.run(move |core| Ok(Json(balance(&account, &core.tab(&account)?, core)))).await?)
}

/// Anyone may pay.
async fn pay(
    State(core): State<App>,
    Path(account): Path<String>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, OpenAiError> {
    check_account(&account)?;
    let settle = move |core: &Core| {
        if core.tab(&account)?.billed == 0 {
            return Ok(Json(balance(&account, &core.tab(&account)?, core)).into_response());
        }
        Ok(match core.collect(&account, &headers, uri.path(), 1)? {
            Ok(paid) => (
                AppendHeaders(paid.map(|paid| paid.receipt)),
                Json(balance(&account, &core.tab(&account)?, core)),
            )
                .into_response(),
            Err(due) => due.into_response(),
        })
    };
    Ok(core.run(settle).await?)
}

async fn health(State(core): State<App>) -> Result<Json<Value>, OpenAiError> {
    Ok(core.run(|core| core.tab("").map(|_| Json(json!({ "status": "ok" })))).await?)
}

pub(crate) fn routes(core: App) -> Router {
    Router::new()
        .route("/v1/chat/completions", post(call))
        .route(EMBEDDINGS, post(call))
        .route("/v1/models", get(models))
        .route("/v1/usage", get(usage))
        .route("/v1/tabs/{account}", get(tab).post(pay))
        .layer(from_fn_with_state(Limiter::new(&core.settings.common), limit))
        .route("/health", get(health))
        .fallback(async || {
            OpenAiError(Error::refused(
                404,
                "not_found",
                "there is no such route; a client's base URL ends in /v1",
            ))
        })
        .with_state(core)
}
