//! Plain HTTP lookups, for programs in any language.
//!
//! The proxy runs on the caller's own machine and does the client's work. It sees every key, so
//! it logs nothing and keeps no result.

mod catalog;
mod guard;
mod lists;
mod range;
mod routes;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, Method};
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use tower_http::cors::{AllowHeaders, CorsLayer};

use self::catalog::Catalog;
use self::guard::Allowed;
use crate::client::Client;
use crate::http::Problem;

/// What the proxy serves, and to whom. Start from [`Options::default`].
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The datasets to use, if not all of the server's.
    pub datasets: Vec<String>,
    /// Names that callers may use for the proxy, beside `localhost` and loopback addresses.
    pub allow_hosts: Vec<String>,
    /// Origins whose pages may call it.
    pub allow_origins: Vec<String>,
}

/// The proxy's routes, to serve with axum.
pub fn router(client: Client, options: Options) -> Result<Router> {
    let origins = options.allow_origins.iter().map(|origin| {
        let value = HeaderValue::from_str(&origin.trim_end_matches('/').to_ascii_lowercase()).ok();
        let value = value.filter(|_| origin.contains("://"));
        value.with_context(|| format!("{origin:?} is not an origin, such as https://example.org"))
    });
    let origins = origins.collect::<Result<Vec<_>>>()?;
    let cors = (CorsLayer::new().allow_origin(origins.clone()))
        .allow_methods([Method::GET, Method::POST])
        .allow_headers(AllowHeaders::mirror_request());
    let allowed = Allowed { hosts: options.allow_hosts, origins };
    let lists = Router::new()
        .route("/lookup/{dataset}", post(lists::lookup))
        .route("/has/{dataset}", post(lists::has))
        .route("/search/{dataset}", post(lists::search))
        .layer(DefaultBodyLimit::max(lists::MAX_BODY_BYTES));
    Ok(lists
        .route("/check", post(routes::check))
        .route("/lookup/{dataset}/{*key}", get(routes::lookup))
        .route("/range/{prefix}", get(routes::range))
        .route("/healthz", get(async || "ok"))
        .fallback(routes::unknown)
        .method_not_allowed_fallback(async || Problem::wrong_method())
        .layer(DefaultBodyLimit::max(routes::MAX_BODY_BYTES))
        .layer(cors)
        .layer(from_fn_with_state(Arc::new(allowed), guard::guard))
        .with_state(Arc::new(Catalog::new(client, options.datasets))))
}
