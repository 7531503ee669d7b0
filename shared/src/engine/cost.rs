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
    /// A balance of bytes on the wire and the server's time.
    #[default]
    Balanced,
    /// Bytes on the wire.
    Bytes,
    /// The server's time.
    Time,
    /// The time of a busy server, whose queries share passes over the table. On an engine that
    /// models this, [`Cost::server_ms`] is then one query's share of a full pass.
    Load,
}

impl Cost {
    /// Bytes that the reference machine, a 2 GHz Skylake Xeon, reads from memory in a millisecond.
    pub const READ_BYTES_PER_MS: f64 = 10e6;

    /// The bytes that a server holds in memory: the segments and any hint.
    #[doc(hidden)]
    pub fn held_bytes(&self) -> u64 {
        self.memory_bytes.saturating_add(self.sizes.hint)
    }

    /// The bytes that a lookup moves, with its share of what a client moves only once.
    #[doc(hidden)]
    pub fn traffic(&self) -> f64 {
        const LOOKUPS_PER_SETUP: f64 = 100.0;
        let Sizes { query, answer, hint, keys } = self.sizes;
        (query + answer) as f64 + (hint + keys) as f64 / LOOKUPS_PER_SETUP
    }

    /// The cost of several such queries to one table.
    pub(crate) fn repeated(self, times: u32) -> Self {
        let [query, answer] = [self.sizes.query, self.sizes.answer].map(|n| n * u64::from(times));
        Self {
            sizes: Sizes { query, answer, ..self.sizes },
            server_ms: self.server_ms * f64::from(times),
            client_ms: self.client_ms * f64::from(times),
            ..self
        }
    }

    /// How costly this is under a goal. Lower is better.
    ///
    /// The score is a sum of logarithms, so a weight says how many percent more bytes are worth
    /// one percent less time or memory. A server's time matters little below the delay of a
    /// network or, under load, below the time to handle a request. The balanced goal also weighs
    /// bytes and time more heavily once they are large enough for a user to notice. Memory counts
    /// only a little here, since the planner limits it by a rule of its own.
    pub fn score(&self, goal: Goal) -> f64 {
        const NETWORK_MS: f64 = 5.0;
        const REQUEST_MS: f64 = 0.2;
        const NOTICEABLE_MS: f64 = 800.0;
        const NOTICEABLE_BYTES: f64 = 2e6;
        const NOTICEABLE_MEMORY: f64 = 64e6;
        let bytes = self.traffic();
        let time = (self.server_ms + NETWORK_MS).ln();
        let memory = (self.memory_bytes as f64 + NOTICEABLE_MEMORY).ln();
        bytes.ln()
            + 0.25 * memory
            + match goal {
                Goal::Bytes => 0.2 * time,
                Goal::Time => 8.0 * time,
                Goal::Load => 8.0 * (self.server_ms + REQUEST_MS).ln(),
                Goal::Balanced => {
                    1.3 * time
                        + 3.8 * (self.server_ms / NOTICEABLE_MS).ln_1p()
                        + 4.0 * (bytes / NOTICEABLE_BYTES).ln_1p()
                }
            }
    }
}
