//! What browsers are served: the [`Dashboard`] of one Golem, the pages of Bardo Compute, and the streams behind both;
//! and the page through which a command reaches its owner's [`BrowserWallet`].
//!
//! The pages load nothing from elsewhere, and put text on the screen only as text.

mod dashboard;
mod files;
mod loopback;
mod published;
mod signing;
mod streams;

pub use dashboard::Dashboard;
pub use files::{compute_pages, missing_compute_page};
pub use published::card;
pub use signing::{BrowserWallet, PageLink, PageOptions};
pub use streams::{Broadcast, StreamQuery};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

const MAX_BODY: usize = 16 << 10;

fn refuse(status: StatusCode, message: impl Into<String>) -> Response {
    (status, Json(serde_json::json!({ "message": message.into() }))).into_response()
}
