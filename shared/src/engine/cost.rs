//! What an offer costs, and how offers compare.

use super::Sizes;

/// Predicted costs. Sizes are exact; times are estimates for one core of a reference machine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// Bytes on the wire.
    pub sizes: Sizes,
    /// Bytes in all segments.
    pub memory_bytes: u64,
    /// The server's time for one query.
    pub server_ms: f64,
    /// A native client's time to make one query and decode its answer.
    pub client_ms: f64,
    /// The time to preprocess.
    pub build_ms: f64,
}

/// What the operator wants least of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// Neither at much cost to the other.
    #[default]
    Balanced,
    /// Bytes on the wire.
    Bytes,
    /// The server's time.
    Time,
}

impl Cost {
    /// Bytes that the reference machine reads from memory in a millisecond.
    pub const READ_BYTES_PER_MS: f64 = 30e6;

    /// Lower is better.
    ///
    /// Bytes and time trade in proportions: a goal says how many percent more bytes are worth
    /// one percent less time. Time matters more as it grows, and hardly at all below the delay
    /// of a network.
    pub fn score(&self, goal: Goal) -> f64 {
        const LOOKUPS_PER_SETUP: f64 = 100.0;
        const NETWORK_MS: f64 = 5.0;
        let (time_weight, patience_ms) = match goal {
            Goal::Balanced => (1.65, 250.0),
            Goal::Bytes => (0.3, f64::INFINITY),
            Goal::Time => (7.5, f64::INFINITY),
        };
        let Sizes { query, answer, hint, keys } = self.sizes;
        let bytes = (query + answer) as f64 + (hint + keys) as f64 / LOOKUPS_PER_SETUP;
        let impatience =
            (self.server_ms / patience_ms).min(2.0 * (1.0 + self.server_ms / 1e3).ln() + 1.5);
        bytes.ln() + time_weight * (self.server_ms + NETWORK_MS).ln() + impatience
    }
}
