//! Gives an idle connection more time than an unfinished request.
//!
//! Hyper has one timeout for both. It must be short, or slow clients would hold every connection.
//! But a load balancer keeps idle connections for minutes, and gives its client a 502 if the server
//! closes one just as a request goes into it.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep};

use super::fair_pool::FairPool;

/// The timer of one connection. Hyper starts it each time that it begins to wait for a request.
pub(super) struct HeadTimer {
    rules: Arc<Rules>,
    has_served: AtomicBool,
}

pub(super) struct Rules {
    pub header_timeout: Duration,
    pub idle_timeout: Duration,
    /// How many reads of the connection have brought bytes.
    pub reads: Arc<AtomicU64>,
    /// While most of these are taken, an idle connection gets only the header timeout.
    pub connections: Arc<FairPool>,
}

impl HeadTimer {
    pub fn new(rules: Rules) -> Self {
        Self { rules: rules.into(), has_served: false.into() }
    }
}

impl hyper::rt::Timer for HeadTimer {
    fn sleep(&self, _: Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        let Rules { header_timeout, idle_timeout, ref reads, .. } = *self.rules;
        let idle = (self.has_served.swap(true, Ordering::Relaxed))
            .then(|| Idle { since: Instant::now(), reads: reads.load(Ordering::Relaxed) });
        let first = if idle.is_some() { header_timeout.min(idle_timeout) } else { header_timeout };
        Box::pin(Wait { rules: self.rules.clone(), idle, sleep: Box::pin(sleep(first)) })
    }

    fn sleep_until(&self, _: std::time::Instant) -> Pin<Box<dyn hyper::rt::Sleep>> {
        self.sleep(self.rules.header_timeout)
    }
}

struct Wait {
    rules: Arc<Rules>,
    /// Until the next request's first byte arrives.
    idle: Option<Idle>,
    sleep: Pin<Box<Sleep>>,
}

struct Idle {
    since: Instant,
    reads: u64,
}

impl hyper::rt::Sleep for Wait {}

impl Future for Wait {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        let Self { rules, idle, sleep } = self.get_mut();
        if idle.take_if(|idle| idle.reads != rules.reads.load(Ordering::Relaxed)).is_some() {
            sleep.as_mut().reset(Instant::now() + rules.header_timeout);
        }
        loop {
            ready!(sleep.as_mut().poll(context));
            let Some(Idle { since, .. }) = idle else { return Poll::Ready(()) };
            let left = rules.idle_timeout.saturating_sub(since.elapsed());
            let is_crowded = rules.connections.used() * 4 > rules.connections.capacity() * 3;
            if left.is_zero() || is_crowded {
                return Poll::Ready(());
            }
            sleep.as_mut().reset(Instant::now() + left.min(rules.header_timeout));
        }
    }
}
