//! A dataset in service. One thread follows its new versions, and another watches its health, so
//! that a slow download never delays the news of a fault.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use arc_swap::ArcSwapOption;
use unasked_core::protocol::Route;

use super::scheduler::Scheduler;
use super::source::Source;
use super::version::Version;
use super::work::Work;
use crate::dataset::Served;
use crate::http::observe;
use crate::http::problem::Problem;

const MAX_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// A failed attempt may have read a whole table. The pause after it is this many times as long as
/// it took, up to the limit.
const RETRY_PAUSE_FACTOR: u32 = 10;
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(30);
/// A gateway asks after its version every second, so a version that none has asked for in this
/// time can be freed.
const KEEP_REPLACED: Duration = Duration::from_secs(60);

/// The settings that every dataset is served with.
#[derive(Clone, Copy)]
pub(crate) struct Hosting {
    pub threads: usize,
    pub queue: usize,
    pub pass_size: usize,
    pub reload_interval: Duration,
}

/// The pause after an attempt that began at `start`.
pub(super) fn retry_pause(interval: Duration, start: Instant, has_failed: bool) -> Duration {
    let pause = (start.elapsed() * RETRY_PAUSE_FACTOR).min(MAX_RETRY_PAUSE);
    if has_failed { interval.max(pause) } else { interval }
}

pub(crate) struct Hosted {
    pub name: String,
    pub scheduler: Arc<Scheduler<Work>>,
    pub source: Box<dyn Source>,
    reload_interval: Duration,
    /// Empty until the first version is loaded.
    live: ArcSwapOption<Version>,
    /// Only on a shard, whose gateway stays on a version until every shard has the next.
    replaced: Mutex<Option<Replaced>>,
    /// What the latest check found, if anything.
    fault: ArcSwapOption<Problem>,
}

struct Replaced {
    version: Arc<Version>,
    last_used: Instant,
}

impl Hosted {
    pub fn new(source: Box<dyn Source>, hosting: Hosting) -> Result<Arc<Self>> {
        let Hosting { threads, queue, pass_size, reload_interval } = hosting;
        Ok(Arc::new(Self {
            name: source.first_manifest().name.clone(),
            scheduler: Scheduler::new(threads, queue, pass_size)?,
            source,
            reload_interval,
            live: ArcSwapOption::empty(),
            replaced: Mutex::default(),
            fault: ArcSwapOption::empty(),
        }))
    }

    /// The version for new requests. It stays usable for as long as it is held.
    pub fn live(&self) -> Option<Arc<Version>> {
        self.live.load_full()
    }

    pub fn manifest(&self) -> Served {
        self.live().as_ref().map_or(self.source.first_manifest(), |live| &live.manifest).clone()
    }

    /// The version of this id, if it is still served.
    pub fn version(&self, id: &str) -> Option<Arc<Version>> {
        self.live().filter(|live| live.id() == id).or_else(|| {
            let mut replaced = self.replaced();
            let replaced = replaced.as_mut().filter(|replaced| replaced.version.id() == id)?;
            replaced.last_used = Instant::now();
            Some(replaced.version.clone())
        })
    }

    /// Why this dataset keeps the server from being ready, if it does.
    pub fn fault(&self) -> Option<Problem> {
        self.fault.load().as_deref().cloned()
    }

    /// Loads the first version, and starts the threads that look after the dataset from then on.
    pub fn start(self: &Arc<Self>) -> Result<()> {
        self.put_in_service(self.source.load_first()?);
        let mut logged = None;
        self.check(&mut logged);
        let interval = self.reload_interval.min(MAX_CHECK_INTERVAL);
        self.repeat("watch", interval, move |hosted| {
            hosted.check(&mut logged);
            hosted.replaced().take_if(|old| old.last_used.elapsed() > KEEP_REPLACED);
            interval
        })?;
        let mut logged = None;
        self.repeat("follow", Duration::ZERO, move |hosted| hosted.follow(&mut logged))
    }

    /// Takes steps on a thread until the dataset is dropped. Each gives the pause before the next.
    fn repeat(
        self: &Arc<Self>,
        thread: &str,
        mut pause: Duration,
        mut step: impl FnMut(&Self) -> Duration + Send + 'static,
    ) -> Result<()> {
        let hosted = Arc::downgrade(self);
        std::thread::Builder::new().name(thread.into()).spawn(move || {
            loop {
                sleep(pause);
                let Some(hosted) = hosted.upgrade() else { return };
                pause = step(&hosted);
            }
        })?;
        Ok(())
    }

    /// Puts a new version in service once it is verified. One that fails changes nothing.
    fn follow(&self, logged: &mut Option<String>) -> Duration {
        let start = Instant::now();
        let error = self.reload().err().map(|error| format!("{error:#}"));
        if error.is_some() && error != *logged {
            tracing::warn!(dataset = self.name, error, "keeping the version in service");
        }
        observe::is_behind(&self.name, error.is_some());
        *logged = error;
        retry_pause(self.reload_interval, start, logged.is_some())
    }

    fn reload(&self) -> Result<()> {
        let Some(before) = self.live() else { return Ok(()) };
        let Some(next) = self.source.successor(&before)? else { return Ok(()) };
        // A new manifest for the same version must not push out the one that a gateway is on.
        if before.manifest.shard.is_some() && before.id() != next.id() {
            *self.replaced() = Some(Replaced { version: before, last_used: Instant::now() });
        }
        self.put_in_service(next);
        Ok(())
    }

    fn put_in_service(&self, version: Version) {
        let live = Arc::new(version);
        self.live.store(Some(live.clone()));
        let (version, records) = (live.id(), live.manifest.records);
        tracing::info!(dataset = self.name, version, records, "serving");
        observe::loaded(&live.manifest);
        let routes = [Route::Query, Route::Keys, Route::Oprf].into_iter();
        match live.manifest.shard {
            Some(_) => observe::expect_requests(&self.name, "part"),
            None => (routes.filter(|&route| live.service.limit(route).is_some()))
                .for_each(|route| observe::expect_requests(&self.name, route.name())),
        }
    }

    /// Looks for a fault, and logs what has changed since the one that was `logged`.
    fn check(&self, logged: &mut Option<String>) {
        let fault = self.live().and_then(|live| self.source.check(&live).err());
        let error = fault.as_ref().map(|fault| format!("{:#}", fault.cause));
        match &error {
            _ if error == *logged => {}
            Some(error) => tracing::error!(dataset = self.name, error, "not ready"),
            None => tracing::info!(dataset = self.name, "ready again"),
        }
        *logged = error;
        observe::is_ready(&self.name, fault.is_none());
        self.fault.store(fault.map(|fault| Arc::new(fault.problem)));
    }

    fn replaced(&self) -> MutexGuard<'_, Option<Replaced>> {
        self.replaced.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        observe::withdrawn(&self.name);
    }
}
