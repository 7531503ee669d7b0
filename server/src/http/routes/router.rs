//! Which handler answers which address, and the layers that stand before them.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::access::{self, Gate};
use super::app::App;
use super::web::{Secrets, WebFolder};
use super::{counting, datasets, openapi, probes};
use crate::http::options::Options;
use crate::http::problem::Problem;

/// The routes under `/v1`. Each expects a `Caller` among the request's extensions.
fn api(app: &App) -> OpenApiRouter<Arc<App>> {
    let lookups = if app.datasets.finder.is_shard() {
        OpenApiRouter::new().routes(routes!(datasets::part))
    } else {
        OpenApiRouter::new()
            .routes(routes!(datasets::query))
            .routes(routes!(datasets::keys))
            .routes(routes!(datasets::oprf))
    };
    lookups
        .routes(routes!(datasets::hint))
        .routes(routes!(datasets::manifests))
        .routes(routes!(datasets::manifest))
}

/// The routes under `/v1` alone, for another program to mount.
pub(crate) fn mountable(app: &Arc<App>) -> Router {
    Router::from(api(app))
        .method_not_allowed_fallback(async || Problem::wrong_method())
        .with_state(app.clone())
}

/// Every route of the main address.
pub(crate) fn public(app: &Arc<App>, gate: Gate, options: &Options) -> Result<Router> {
    let (api, specification) = api(app)
        .route_layer(from_fn_with_state(Arc::new(gate), access::admit))
        .routes(routes!(probes::healthz))
        .routes(routes!(probes::readyz))
        .split_for_parts();
    let needs_token = options.access.token_file.is_some();
    let api = api.route("/openapi.json", openapi::route(specification, needs_token)?);
    let router = match &options.web {
        None => api.fallback(async || Problem::not_found()),
        Some(folder) => {
            let web = WebFolder::new(folder, options.web_policy.clone(), secrets(app, options))?;
            api.fallback(move |request: Request| web.clone().respond(request))
        }
    };
    Ok(router
        .method_not_allowed_fallback(async || Problem::wrong_method())
        .layer(access::cors(options.access.allow_origin.clone()))
        .layer(from_fn_with_state(app.clone(), counting::count))
        .with_state(app.clone()))
}

/// The routes of `--admin-listen`.
pub(crate) fn admin(app: &Arc<App>) -> Router {
    Router::new()
        .route("/metrics", get(probes::metrics))
        .route("/healthz", get(probes::healthz))
        .route("/readyz", get(probes::readyz))
        .fallback(async || Problem::not_found())
        .method_not_allowed_fallback(async || Problem::wrong_method())
        .with_state(app.clone())
}

/// What `--web` must not send. Key files are not listed, as it recognises those by their contents.
fn secrets(app: &App, options: &Options) -> Secrets {
    let files = [options.access.token_file.clone(), options.access.tls_key.clone()];
    let datasets = app.datasets.clone();
    Arc::new(move || files.iter().flatten().cloned().chain(datasets.finder.folders()).collect())
}
