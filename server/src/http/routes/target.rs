//! The steps that the handlers of a dataset share: find it, read the message, and queue the work.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::StatusCode;
use axum::http::request::Parts;
use unasked_core::ErrorKind;
use unasked_core::protocol::{FRAME_BYTES, Route};

use super::app::{App, Phase};
use crate::dataset::Loaded;
use crate::http::net::body::Upload;
use crate::http::net::caller::Caller;
use crate::http::problem::Problem;
use crate::http::serving::hosted::Hosted;
use crate::http::serving::scheduler::Answered;
use crate::http::serving::version::Version;
use crate::http::serving::work::{Action, Work};

/// How long a request waits for a server that is starting, before it is told to retry.
const START_PATIENCE: Duration = Duration::from_secs(5);

/// The dataset that a request's address names, and the version if it names one.
pub(crate) struct Target {
    pub app: Arc<App>,
    pub hosted: Arc<Hosted>,
    pub version_id: Option<String>,
    /// The OPRF elements that the client says its call still needs, or 0.
    pub left: usize,
    pub caller: Caller,
}

impl FromRequestParts<Arc<App>> for Target {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let Some(hosted) = dataset_of(parts, app).await else {
            app.check_listed()?;
            let detail = "the server has no dataset of that name; /v1/datasets lists them";
            return Err(Problem::new(StatusCode::NOT_FOUND, "dataset-not-found", detail));
        };
        let options = parts.uri.query().unwrap_or_default().split('&');
        let option = |start| options.clone().find_map(|option| option.strip_prefix(start));
        let version_id = option("version=").map(Into::into);
        let left = option("left=").and_then(|digits| digits.parse().ok()).unwrap_or(0);
        let caller = parts.extensions.remove().ok_or_else(Problem::internal)?;
        Ok(Self { app: app.clone(), hosted, version_id, left, caller })
    }
}

/// The dataset that a request's address names. An app that mounts the routes may put parameters
/// of its own before that name.
pub(super) async fn dataset_of(parts: &mut Parts, app: &App) -> Option<Arc<Hosted>> {
    let parameters = RawPathParams::from_request_parts(parts, &()).await.ok()?;
    app.datasets.named(parameters.iter().last()?.1)
}

impl Target {
    /// The version to answer from, once it is loaded.
    pub async fn version(&self) -> Result<Arc<Version>, Problem> {
        let mut phase = self.app.phase.subscribe();
        let started = phase.wait_for(|phase| *phase != Phase::Starting);
        let _ = tokio::time::timeout(START_PATIENCE, started).await;
        let live = self.hosted.live().ok_or_else(Problem::starting)?;
        let version = match &self.version_id {
            None => live,
            Some(id) => self.hosted.version(id).ok_or_else(|| {
                ErrorKind::StaleShape.because("the dataset has changed; fetch its manifest again")
            })?,
        };
        if version.loaded().is_none_or(Loaded::is_intact) {
            Ok(version)
        } else {
            Err(Problem::damaged())
        }
    }

    /// Reads a message, of a length that the version in service can take.
    pub async fn receive(
        &self,
        route: Route,
        body: Body,
    ) -> Result<(Arc<Version>, Arc<Upload>), Problem> {
        let version = self.version().await?;
        // The frame is checked before the length and the route. A client with an old manifest may
        // get both wrong, and must hear that its manifest is stale.
        let limit_for = |frame: &[u8]| {
            version.service.check_frame(route, frame)?;
            version.service.limit(route).ok_or_else(|| no_such_route(route.name()))
        };
        let body = self.app.bodies.read(&self.caller, body, FRAME_BYTES, limit_for).await?;
        Ok((version, body.into()))
    }

    pub async fn work(
        &self,
        version: Arc<Version>,
        body: Arc<Upload>,
        action: Action,
    ) -> Result<Answered, Problem> {
        let key_cache = self.app.keys.clone();
        let work = Work { action, body, version, key_cache };
        self.caller.unless_displaced(self.hosted.scheduler.submit(&self.caller, work)?).await
    }
}

pub(super) fn no_such_route(route: &str) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "not-found", format!("this dataset has no {route} route"))
}
