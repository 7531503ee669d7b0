//! The state that the handlers share.

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::watch;

use crate::http::net::answer::AnswerMemory;
use crate::http::net::body::BodyReader;
use crate::http::net::rate::Allowances;
use crate::http::observe::Metrics;
use crate::http::options::{Options, Rate};
use crate::http::serving::hosted::Hosted;
use crate::http::serving::key_cache::KeyCache;
use crate::http::serving::source::Source;
use crate::http::serving::version::KeysName;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The datasets are being read into memory and verified.
    Starting,
    Serving,
    /// Still answering, while a load balancer learns to look elsewhere.
    Stopping,
}

pub(crate) struct App {
    pub datasets: Vec<Arc<Hosted>>,
    pub phase: watch::Sender<Phase>,
    pub bodies: BodyReader,
    pub answers: AnswerMemory,
    pub keys: Arc<KeyCache<KeysName>>,
    pub requests_allowed: Allowances,
    pub elements_allowed: Allowances,
    /// Whether the operator has set that limit.
    pub has_own_oprf_limit: bool,
    pub metrics: Option<Metrics>,
}

impl App {
    pub fn new(sources: Vec<Box<dyn Source>>, options: &Options) -> Result<Self> {
        let Options { access, limits, .. } = options;
        let metrics = options.admin_listen.is_some().then(Metrics::start).transpose()?;
        let host = |source| Hosted::new(source, options).map(Arc::new);
        Ok(Self {
            datasets: sources.into_iter().map(host).collect::<Result<_>>()?,
            phase: watch::Sender::new(Phase::Starting),
            bodies: BodyReader::new(limits.body_memory, limits.body_timeout),
            answers: AnswerMemory::new(limits.answer_memory.unwrap_or(limits.body_memory)),
            keys: Arc::new(KeyCache::new(limits.key_cache, limits.key_cache_time)),
            requests_allowed: Allowances::new(access.rate_limit),
            elements_allowed: Allowances::new(
                access.oprf_rate_limit.unwrap_or(Rate::DEFAULT_FOR_OPRF),
            ),
            has_own_oprf_limit: access.oprf_rate_limit.is_some(),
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
}
