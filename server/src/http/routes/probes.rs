//! Health probes and metrics.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::response::IntoResponse;

use super::app::{App, Phase};
use crate::dataset::Loaded;
use crate::http::net::listener::Peer;
use crate::http::observe::{self, Metrics};
use crate::http::problem::{self, Problem};

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "health", responses(
    (status = 200, description = "It is", body = str),
))]
pub(crate) async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether to send this server queries
#[utoipa::path(get, path = "/readyz", tag = "health", responses(
    (status = 200, description = "Every dataset is verified and in memory", body = str),
    (status = 503, description = "It is starting, stopping or full, a file is damaged, or a shard \
        is down", body = Problem,
        content_type = problem::MEDIA_TYPE),
))]
pub(crate) async fn readyz(
    State(app): State<Arc<App>>,
    Extension(peer): Extension<Peer>,
) -> Result<&'static str, Problem> {
    match *app.phase.borrow() {
        Phase::Starting => Err(Problem::starting()),
        Phase::Serving if peer.over_limit => Err(Problem::too_many_connections()),
        Phase::Serving => {
            app.datasets.all().iter().find_map(|hosted| hosted.fault()).map_or(Ok("ready\n"), Err)
        }
        Phase::Stopping => Err(Problem::stopping()),
    }
}

pub(crate) async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    observe::memory(
        app.bodies.bytes_held(),
        app.answers.bytes_held(),
        app.keys.bytes_held(),
        Loaded::total_bytes(),
    );
    for hosted in app.datasets.all().iter() {
        observe::queue_length(&hosted.name, hosted.scheduler.waiting());
    }
    app.metrics.as_ref().map(Metrics::render).ok_or_else(Problem::not_found)
}
