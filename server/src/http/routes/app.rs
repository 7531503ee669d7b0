//! The state that the handlers share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::watch;

use crate::http::net::answer::AnswerMemory;
use crate::http::net::body::BodyReader;
use crate::http::net::rate::Allowances;
use crate::http::observe::{self, Metrics};
use crate::http::options::{Options, Rate};
use crate::http::problem::Problem;
use crate::http::serving::hosted::Hosting;
use crate::http::serving::key_cache::KeyCache;
use crate::http::serving::roster::Roster;
use crate::http::serving::source::Finder;
use crate::http::serving::version::KeysName;

const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The datasets are being read into memory and verified.
    Starting,
    Serving,
    /// Still answering, while a load balancer learns to look elsewhere.
    Stopping,
}

pub(crate) struct App {
    pub datasets: Arc<Roster>,
    pub phase: watch::Sender<Phase>,
    pub bodies: BodyReader,
    pub answers: AnswerMemory,
    pub keys: Arc<KeyCache<KeysName>>,
    pub requests_allowed: Allowances,
    pub elements_allowed: Allowances,
    /// Whether the operator has set that limit.
    pub has_own_oprf_limit: bool,
    /// By the dataset's name.
    pub min_reveal_bits: HashMap<String, u8>,
    pub metrics: Option<Metrics>,
}

impl App {
    pub fn new(finder: Box<dyn Finder>, options: &Options) -> Result<Arc<Self>> {
        let Options { access, limits, .. } = options;
        let metrics = options.admin_listen.is_some().then(Metrics::start).transpose()?;
        observe::abandoned(0);
        let hosting = Hosting {
            threads: options.threads(),
            queue: limits.queue.get(),
            pass_size: limits.pass_size.get(),
            reload_interval: options.reload_interval,
        };
        Ok(Arc::new(Self {
            datasets: Roster::new(finder, hosting, options.wait),
            phase: watch::Sender::new(Phase::Starting),
            bodies: BodyReader::new(limits.body_memory, limits.body_timeout),
            answers: AnswerMemory::new(limits.answer_memory.unwrap_or(limits.body_memory)),
            keys: Arc::new(KeyCache::new(limits.key_cache, limits.key_cache_time)),
            requests_allowed: Allowances::new(access.rate_limit),
            elements_allowed: Allowances::new(
                access.oprf_rate_limit.unwrap_or(Rate::DEFAULT_FOR_OPRF),
            ),
            has_own_oprf_limit: access.oprf_rate_limit.is_some(),
            min_reveal_bits: access.min_reveal_bits.iter().cloned().collect(),
            metrics,
        }))
    }

    /// Blocks until the datasets are loaded, and then lets queries in.
    pub fn start(self: &Arc<Self>) -> Result<()> {
        let app = Arc::downgrade(self);
        std::thread::Builder::new().name("sweep".into()).spawn(move || {
            while app.upgrade().map(|app| app.sweep()).is_some() {
                std::thread::sleep(SWEEP_INTERVAL);
            }
        })?;
        self.datasets.start()?;
        self.phase.send_modify(|phase| {
            if *phase == Phase::Starting {
                *phase = Phase::Serving;
            }
        });
        Ok(())
    }

    /// An error while it cannot yet say which datasets there are.
    pub fn check_listed(&self) -> Result<(), Problem> {
        let is_waiting = self.datasets.waits && *self.phase.borrow() == Phase::Starting;
        if is_waiting { Err(Problem::starting()) } else { Ok(()) }
    }

    /// Frees what has expired.
    fn sweep(&self) {
        self.keys.sweep();
        self.requests_allowed.sweep();
        self.elements_allowed.sweep();
        if let Some(metrics) = &self.metrics {
            metrics.sweep();
        }
    }
}
