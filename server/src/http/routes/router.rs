//! Which handler answers which address, and the layers that stand before them.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::access::{self, Gate};
use super::app::App;
use super::web::WebFolder;
use super::{datasets, openapi, probes};
use crate::http::observe;
use crate::http::options::Options;
use crate::http::problem::Problem;
use crate::http::serving::hosted::Hosted;

/// Every route of the main address.
pub(crate) fn public(app: &Arc<App>, options: &Options) -> Result<Router> {
    let gate = Arc::new(Gate::new(&options.access)?);
    let is_shard = app.datasets.iter().any(|hosted| hosted.manifest().shard.is_some());
    let lookups = if is_shard {
        OpenApiRouter::new().routes(routes!(datasets::part))
    } else {
        OpenApiRouter::new()
            .routes(routes!(datasets::query))
            .routes(routes!(datasets::keys))
            .routes(routes!(datasets::oprf))
    };
    let (api, specification) = lookups
        .routes(routes!(datasets::hint))
        .routes(routes!(datasets::manifests))
        .routes(routes!(datasets::manifest))
        .route_layer(from_fn_with_state(gate, access::admit))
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
        .layer(access::cors(&options.access.allow_origin))
        .layer(from_fn(observe::requests))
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
fn secrets(app: &App, options: &Options) -> Vec<PathBuf> {
    let files = [&options.access.token_file, &options.access.tls_key].into_iter().flatten();
    let folder = |hosted: &Arc<Hosted>| hosted.source.folder().map(PathBuf::from);
    files.cloned().chain(app.datasets.iter().filter_map(folder)).collect()
}
