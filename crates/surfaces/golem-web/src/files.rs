//! The pages' files, which are part of the program.

use axum::Router;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const HTML: &str = "text/html; charset=utf-8";
const COMPUTE_PAGE: &str = include_str!("page/compute/index.html");

fn headers(kind: &'static str) -> [(HeaderName, &'static str); 5] {
    [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ]
}

macro_rules! files {
    ($($name:literal),+) => { [$((concat!("/", $name), include_str!(concat!("page/", $name)))),+] };
}

fn serve<S: Clone + Send + Sync + 'static>(
    own: impl IntoIterator<Item = (&'static str, &'static str)>,
) -> Router<S> {
    let shared =
        files!("style.css", "dialog.js", "dom.js", "editor.js", "panels.js", "viewer.js", "wallet.js");
    shared.into_iter().chain(own).fold(Router::new(), |router, (path, text)| {
        let kind = match path.rsplit_once('.') {
            Some((_, "css")) => "text/css; charset=utf-8",
            Some(_) => "text/javascript; charset=utf-8",
            None => HTML,
        };
        router.route(path, get((headers(kind), text)))
    })
}

pub(crate) fn dashboard_pages<S: Clone + Send + Sync + 'static>() -> Router<S> {
    serve(files!("dashboard.js").into_iter().chain([("/", include_str!("page/index.html"))]))
}

pub(crate) fn signing_pages() -> Router {
    serve(
        files!("sign/app.js", "sign/style.css")
            .into_iter()
            .chain([("/", include_str!("page/sign/index.html"))]),
    )
}

/// The routes of Bardo Compute's pages, which use its API from the same origin.
pub fn compute_pages<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let pages = ["/", "/deploy", "/billing", "/golems", "/golems/{name}", "/public/{name}"];
    let parts = files!(
        "compute/style.css",
        "compute/api.js",
        "compute/app.js",
        "compute/deploy.js",
        "compute/extend.js",
        "compute/golem.js",
        "compute/grant.js",
        "compute/hosting.js",
        "compute/lists.js",
        "compute/model.js",
        "compute/money.js",
        "compute/parts.js",
        "compute/pay.js",
        "compute/plans.js",
        "compute/saved.js",
        "compute/wallet.js"
    );
    serve(pages.map(|path| (path, COMPUTE_PAGE)).into_iter().chain(parts))
}

/// The answer to an unknown address of Bardo Compute, if it is a person's browser that asks.
pub fn missing_compute_page(request: &HeaderMap) -> Option<Response> {
    let wants_page = request.get(header::ACCEPT)?.to_str().ok()?.contains("text/html");
    wants_page.then(|| (StatusCode::NOT_FOUND, headers(HTML), COMPUTE_PAGE).into_response())
}
