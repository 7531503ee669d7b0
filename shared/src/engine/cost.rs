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
    /// Bytes that the reference machine, a 2 GHz Skylake Xeon, reads from memory in a millisecond.
    pub const READ_BYTES_PER_MS: f64 = 10e6;

    /// Lower is better.
    ///
    /// Bytes and time trade in proportions: a goal says how many percent more bytes are worth
    /// one percent less time. Time hardly matters below the delay of a network. In the balance,
    /// each of the two matters more once it is large enough for a user to notice. Memory
    /// counts a little under every goal.
    pub fn score(&self, goal: Goal) -> f64 {
        const LOOKUPS_PER_SETUP: f64 = 100.0;
        const NETWORK_MS: f64 = 5.0;
        const NOTICEABLE_MS: f64 = 800.0;
        const NOTICEABLE_BYTES: f64 = 2e6;
        const NOTICEABLE_MEMORY: f64 = 64e6;
        let Sizes { query, answer, hint, keys } = self.sizes;
        let bytes = (query + answer) as f64 + (hint + keys) as f64 / LOOKUPS_PER_SETUP;
        let time = (self.server_ms + NETWORK_MS).ln();
        let memory = (self.memory_bytes as f64 + NOTICEABLE_MEMORY).ln();
        bytes.ln()
            + 0.25 * memory
            + match goal {
                Goal::Bytes => 0.2 * time,
                Goal::Time => 8.0 * time,
                Goal::Balanced => {
                    1.3 * time
                        + 3.8 * (self.server_ms / NOTICEABLE_MS).ln_1p()
                        + 4.0 * (bytes / NOTICEABLE_BYTES).ln_1p()
                }
            }
    }
}
