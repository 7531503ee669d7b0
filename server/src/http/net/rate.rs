//! Limits on how much one client may ask over time.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use unasked_core::protocol::MAX_LOOKUP_KEYS;

use super::caller::ClientId;
use crate::http::options::{Quota, Rate};
use crate::http::problem::Problem;

/// How long a call that is larger than a whole allowance may spend on waiting for more.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// What one request costs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Charge {
    pub amount: usize,
    /// What its call still needs, this request included, if the client has said so.
    pub left: usize,
    /// Raises the size of a full allowance to this. The rate at which it refills stays.
    pub least_burst: u32,
}

impl From<usize> for Charge {
    fn from(amount: usize) -> Self {
        Self { amount, ..Self::default() }
    }
}

/// What each client has left. An allowance refills evenly, so one number describes it: the moment
/// at which it will be full again (the generic cell rate algorithm).
pub(crate) struct Allowances {
    quota: Option<Quota>,
    full_at: Mutex<HashMap<ClientId, Instant>>,
}

impl Allowances {
    pub fn new(rate: Rate) -> Self {
        Self { quota: rate.0, full_at: Mutex::default() }
    }

    /// Runs `work` at a cost. If the server turns out too busy for it, the client
    /// has gained nothing and gets the amount back.
    pub async fn charge<T>(
        &self,
        client: ClientId,
        charge: impl Into<Charge>,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let amount = self.spend(client, charge.into())?;
        let outcome = work.await;
        if outcome.as_ref().is_err_and(Problem::is_unavailable) {
            self.refund(client, amount);
        }
        outcome
    }

    /// Takes all of a request's amount from a client's allowance, or none of it. A call that could
    /// not finish is refused before it spends anything, with a wait that is enough for all of it.
    fn spend(&self, client: ClientId, charge: Charge) -> Result<u32, Problem> {
        let [amount, left] = [charge.amount, charge.left.max(charge.amount)]
            .map(|it| it.min(MAX_LOOKUP_KEYS) as u32);
        let Some(Quota { burst, refill }) = self.quota else { return Ok(amount) };
        let burst = burst.max(charge.least_burst);
        let limited = |detail| Problem::new(StatusCode::TOO_MANY_REQUESTS, "rate-limited", detail);
        if amount > burst || refill * left.saturating_sub(burst) > LONGEST_WAIT {
            // No wait would help, so none is named.
            let (what, asked) = if amount > burst { ("request", amount) } else { ("call", left) };
            return Err(limited(format!(
                "the {what} asks for {asked} at once, and the limit never allows more than {burst}"
            )));
        }
        let (mut clients, now) = (self.clients(), Instant::now());
        let owed =
            clients.get(&client).map_or(Duration::ZERO, |&at| at.saturating_duration_since(now));
        let wait_for = |amount: u32| (owed + refill * amount).saturating_sub(refill * burst);
        let wait = wait_for(if wait_for(left) > LONGEST_WAIT { left.min(burst) } else { amount });
        if !wait.is_zero() {
            return Err(limited("this client has asked too much for now".into()).retry_after(wait));
        }
        clients.insert(client, now + owed + refill * amount);
        Ok(amount)
    }

    fn refund(&self, client: ClientId, amount: u32) {
        if let (Some(quota), Some(full_at)) = (self.quota, self.clients().get_mut(&client)) {
            *full_at = full_at.checked_sub(quota.refill * amount).unwrap_or_else(Instant::now);
        }
    }

    /// Forgets the clients whose allowance is full again.
    pub fn sweep(&self) {
        let (mut clients, now) = (self.clients(), Instant::now());
        clients.retain(|_, full_at| *full_at > now);
        clients.shrink_to_fit();
    }

    fn clients(&self) -> MutexGuard<'_, HashMap<ClientId, Instant>> {
        self.full_at.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use axum::response::IntoResponse;

    use super::*;

    #[test]
    fn the_wait_that_a_call_is_told_is_enough_for_all_of_it() {
        let allowances = Allowances::new("1000/hour".parse().unwrap());
        let client = ClientId::from(std::net::IpAddr::from([192, 0, 2, 1]));
        allowances.spend(client, 900.into()).unwrap();
        let refusal = allowances.spend(client, Charge { amount: 32, left: 600, least_burst: 0 });
        let response = refusal.unwrap_err().into_response();
        let seconds: u64 = response.headers()["retry-after"].to_str().unwrap().parse().unwrap();
        assert!((1790..=1800).contains(&seconds), "{seconds}");
    }

    #[test]
    fn a_subscriber_cannot_escape_by_changing_address() {
        let allowances = Allowances::new("3/day".parse().unwrap());
        let spend = |address: &str, amount: usize| {
            allowances
                .spend(address.parse::<std::net::IpAddr>().unwrap().into(), amount.into())
                .map(drop)
                .map_err(|problem| problem.code())
        };
        assert_eq!(spend("2001:db8::1", 2), Ok(()));
        assert_eq!(spend("2001:db8::2", 2), Err("rate-limited"));
        assert_eq!(spend("2001:db8::3", 1), Ok(()));
        assert_eq!(spend("2001:db8:0:1::1", 3), Ok(()));
        assert_eq!(spend("192.0.2.1", 3), Ok(()));
        allowances.sweep();
        assert_eq!(spend("::ffff:192.0.2.1", 1), Err("rate-limited"));
        assert_eq!(spend("192.0.2.2", 4), Err("rate-limited"));
    }
}
