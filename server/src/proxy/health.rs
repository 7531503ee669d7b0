//! Whether the proxy can reach its server. Only the start and the probes ask, and never a lookup,
//! so these requests tell the server nothing of any key.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use tokio::time::timeout;

use super::catalog::{self, Catalog, Purpose};
use super::observe;
use crate::http::Problem;

/// A server that takes longer than this to list its datasets counts as down.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Health {
    catalog: Arc<Catalog>,
    /// Held during a check, so that probes which arrive meanwhile share its result.
    latest: Arc<Mutex<Latest>>,
    pub is_stopping: AtomicBool,
}

#[derive(Default)]
struct Latest {
    ended: Option<Instant>,
    /// Why the proxy is not ready, and why `/range` cannot work.
    error: Option<String>,
    range_error: Option<String>,
}

impl Health {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, latest: Arc::default(), is_stopping: false.into() }
    }

    pub async fn check(&self) -> Result<(), Problem> {
        if self.is_stopping.load(Ordering::Relaxed) {
            return Err(Problem::stopping());
        }
        let is_up = timeout(PATIENCE, self.is_up()).await.unwrap_or(false);
        observe::server_is_up(is_up);
        // Anyone may probe, so the server's address and its datasets stay in the log.
        let detail = "the server is down or slow, or lacks a dataset; see the proxy's log";
        is_up.then_some(()).ok_or_else(|| Problem::unavailable("server-unavailable", detail))
    }

    async fn is_up(&self) -> bool {
        let (asked, catalog) = (Instant::now(), self.catalog.clone());
        let mut latest = self.latest.clone().lock_owned().await;
        let checking = tokio::task::spawn_blocking(move || {
            if latest.ended.is_none_or(|ended| ended < asked) {
                latest.renew(&catalog);
            }
            latest.error.is_none()
        });
        checking.await.unwrap_or(false)
    }
}

impl Latest {
    /// Asks the server, and logs what has changed.
    fn renew(&mut self, catalog: &Catalog) {
        let checked = catalog.list().and_then(|listed| {
            catalog.check_complete(&listed)?;
            Ok(catalog::choose(listed, &Purpose::Range { ntlm: false }).err())
        });
        let error = checked.as_ref().err().map(ToString::to_string);
        match &error {
            _ if error == self.error => {}
            Some(error) => tracing::error!(error, "not ready"),
            None => tracing::info!("ready again"),
        }
        if let Ok(range_error) = checked {
            let why = range_error.map(|error| error.to_string());
            if why.is_some() && why != self.range_error {
                tracing::warn!(
                    why,
                    "/range will answer 400. Clients of the Pwned Passwords API, such as Django's \
                     validators, then accept breached passwords"
                );
            }
            self.range_error = why;
        }
        (self.error, self.ended) = (error, Some(Instant::now()));
    }
}
