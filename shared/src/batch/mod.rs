//! Many keys for the price of a few.
//!
//! A *round* is the engine queries that serve a fixed number of keys: one key on an ordinary
//! dataset, a whole batch on one that was built for batches. A batch either spreads the table
//! over buckets by a cuckoo code and fetches one row from each, or uses an engine's own ability
//! to make several fetches in one query. [`crate::protocol`] does all of this by itself.

mod arrange;
mod batching;
#[cfg(feature = "server")]
mod bound;
mod code;
mod per_table;
mod schedule;
#[cfg(all(test, feature = "server"))]
mod tests;

pub(crate) use arrange::Sources;
pub(crate) use batching::Batching;
pub use batching::MAX_KEYS;
#[cfg(feature = "server")]
pub use bound::buckets_for;
#[cfg(feature = "server")]
pub use code::{BucketRows, Code};
pub(crate) use per_table::step;
