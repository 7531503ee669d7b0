//! Which of the proxy's handlers answers which address.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::Method;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::catalog::Catalog;
use super::guard::{Allowed, guard};
use super::health::Health;
use super::{lists, observe, routes};
use crate::http::Problem;
use crate::http::observe::Metrics;

/// Every route of the main address.
pub(super) fn public(catalog: Arc<Catalog>, probes: Router, allowed: Arc<Allowed>) -> Router {
    let for_lists = DefaultBodyLimit::max(lists::MAX_BODY_BYTES);
    let lookups = [
        ("/check", post(routes::check).layer(DefaultBodyLimit::max(routes::MAX_BODY_BYTES))),
        ("/lookup/{dataset}", post(lists::lookup).layer(for_lists)),
        ("/has/{dataset}", post(lists::has).layer(for_lists)),
        ("/search/{dataset}", post(lists::search).layer(for_lists)),
        ("/lookup/{dataset}/{*key}", get(routes::lookup)),
        ("/range/{prefix}", get(routes::range)),
    ];
    observe::describe(lookups.iter().map(|(path, _)| *path));
    let lookups = lookups.into_iter().fold(Router::new(), |router, (path, handler)| {
        router.route(path, handler.route_layer(from_fn(observe::lookups)))
    });
    let origins = allowed.clone();
    let cors = CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| origins.has_origin(origin)))
        .allow_methods([Method::GET, Method::POST])
        .allow_headers(AllowHeaders::mirror_request());
    lookups
        .with_state(catalog)
        .merge(probes)
        .fallback(routes::unknown)
        .method_not_allowed_fallback(async || Problem::wrong_method())
        .layer(cors)
        .layer(from_fn_with_state(allowed, guard))
}

/// The routes of `--admin-listen`, which the main address has too.
pub(super) fn probes(health: Arc<Health>, metrics: Arc<Metrics>) -> Router {
    let scraped = health.clone();
    let scrape = async move || {
        let _ = scraped.check().await;
        metrics.render()
    };
    Router::new()
        .route("/healthz", get(async || "ok"))
        .route("/readyz", get(async move || health.check().await.map(|()| "ready")))
        .route("/metrics", get(scrape))
}
