//! What the handlers share, and the routers that lead to them.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;
use tokio::sync::watch;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::access::{self, Gate};
use super::body::BodyReader;
use super::hosted::Hosted;
use super::key_cache::KeyCache;
use super::observe::{self, Metrics};
use super::rate::Allowances;
use super::version::{KeysName, Version};
use super::web::WebFolder;
use super::{Options, Problem, openapi, probes, routes};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// The datasets are being verified, which also brings them into memory.
    Starting,
    Serving,
    /// Still answering, while a load balancer learns to look elsewhere.
    Stopping,
}

pub(super) struct App {
    pub datasets: Vec<Arc<Hosted>>,
    pub phase: watch::Sender<Phase>,
    pub bodies: BodyReader,
    pub keys: Arc<KeyCache<KeysName>>,
    pub requests_allowed: Allowances,
    pub elements_allowed: Allowances,
    pub metrics: Option<Metrics>,
}

impl App {
    pub fn new(versions: Vec<Version>, options: &Options) -> Result<Self> {
        let Options { access, limits, .. } = options;
        let metrics = options.admin_listen.is_some().then(Metrics::start).transpose()?;
        let host = |version| Hosted::new(version, options).map(Arc::new);
        Ok(Self {
            datasets: versions.into_iter().map(host).collect::<Result<_>>()?,
            phase: watch::Sender::new(Phase::Starting),
            bodies: BodyReader::new(limits.body_memory, limits.body_timeout),
            keys: Arc::new(KeyCache::new(limits.key_cache, limits.key_cache_time)),
            requests_allowed: Allowances::new(access.rate_limit),
            elements_allowed: Allowances::new(access.oprf_rate_limit),
            metrics,
        })
    }

    /// Frees what has expired.
    pub fn sweep(&self) {
        self.keys.sweep();
        self.requests_allowed.sweep();
        self.elements_allowed.sweep();
        if let Some(metrics) = &self.metrics {
            metrics.sweep();
        }
    }

    pub fn public_router(self: &Arc<Self>, options: &Options) -> Result<Router> {
        let gate = Arc::new(Gate::new(&options.access)?);
        let is_shard = self.datasets.iter().any(|hosted| hosted.live().manifest.shard.is_some());
        let lookups = if is_shard {
            OpenApiRouter::new().routes(routes!(routes::part))
        } else {
            OpenApiRouter::new()
                .routes(routes!(routes::query))
                .routes(routes!(routes::hint))
                .routes(routes!(routes::keys))
                .routes(routes!(routes::oprf))
        };
        let (api, specification) = lookups
            .routes(routes!(routes::manifests))
            .routes(routes!(routes::manifest))
            .route_layer(from_fn_with_state(gate, access::admit))
            .routes(routes!(probes::healthz))
            .routes(routes!(probes::readyz))
            .split_for_parts();
        let needs_token = options.access.token_file.is_some();
        let api = api.route("/openapi.json", openapi::route(specification, needs_token)?);
        let router = match &options.web {
            None => api.fallback(async || Problem::not_found()),
            Some(folder) => {
                let web =
                    WebFolder::new(folder, options.web_policy.clone(), self.secrets(options))?;
                api.fallback(move |request: Request| web.clone().respond(request))
            }
        };
        Ok(router
            .method_not_allowed_fallback(async || Problem::wrong_method())
            .layer(access::cors(&options.access.allow_origin))
            .layer(from_fn(observe::requests))
            .with_state(self.clone()))
    }

    pub fn admin_router(self: &Arc<Self>) -> Router {
        Router::new()
            .route("/metrics", get(probes::metrics))
            .route("/healthz", get(probes::healthz))
            .route("/readyz", get(probes::readyz))
            .fallback(async || Problem::not_found())
            .method_not_allowed_fallback(async || Problem::wrong_method())
            .with_state(self.clone())
    }

    /// What `--web` must not send. It knows OPRF keys by their contents, wherever they lie.
    fn secrets(&self, options: &Options) -> Vec<PathBuf> {
        let files = [&options.access.token_file, &options.access.tls_key].into_iter().flatten();
        let folder = |hosted: &Arc<Hosted>| Some(hosted.live().dataset()?.folder().to_owned());
        files.cloned().chain(self.datasets.iter().filter_map(folder)).collect()
    }
}
