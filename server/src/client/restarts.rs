//! How often a client follows a server to a new descriptor within a call.
//!
//! Each restart shows the server the same keys at work under a descriptor of its choice, so an
//! honest server needs few and a prying one should get few.

use std::time::{Duration, Instant};

use unasked_core::protocol::STALE_RETRIES;

use super::fork::PerProcess;

/// The wait before each restart of a call. The first refusal most often means only that a kept
/// manifest is old. Another means that replicas behind one address disagree, and they need time to
/// catch up.
pub(super) const RESTART_DELAYS: [Duration; STALE_RETRIES as usize] =
    [Duration::ZERO, Duration::from_millis(400), Duration::from_millis(1500)];
const BURST: u32 = 10;
const REFILL: Duration = Duration::from_secs(5);

/// Holds the time at which the budget will be whole again.
pub(super) struct RestartBudget(PerProcess<Instant>);

impl RestartBudget {
    pub fn new() -> Self {
        Self(PerProcess::new(Instant::now(), |parent| parent.copied().unwrap_or_else(Instant::now)))
    }

    /// Takes one restart, if there is one left.
    pub fn spend(&self, now: Instant) -> bool {
        let mut full_at = self.0.lock();
        let later = now.max(*full_at) + REFILL;
        let is_allowed = later - now <= BURST * REFILL;
        if is_allowed {
            *full_at = later;
        }
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_budget_refills_by_itself() {
        let (budget, start) = (RestartBudget::new(), Instant::now());
        let allowed = |seconds| {
            (0..99).filter(|_| budget.spend(start + Duration::from_secs(seconds))).count()
        };
        assert_eq!([0, 4, 5, 20, 1000].map(allowed), [10, 0, 1, 3, 10]);
    }
}
