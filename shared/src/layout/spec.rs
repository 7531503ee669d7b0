//! The client's half of a layout, how a manifest names one, and the checks that all layouts share.

use crate::Result;
use crate::error::ensure;
use crate::table::{Fetch, Params, Shape};

use super::key::KeyHash;

pub(super) const BUCKETS: &str = "buckets";
pub(super) const FUSE: &str = "fuse";
pub(super) const CUCKOO: &str = "cuckoo";
pub(super) const ARRAY: &str = "array";
pub(super) const ORDERED: &str = "ordered";

/// The name of every layout.
pub const NAMES: &[&str] = &[BUCKETS, FUSE, CUCKOO, ARRAY, ORDERED];

/// The most bytes in a value.
pub const MAX_VALUE_BYTES: u32 = 16 << 20;

/// The largest count or rank that a table of fingerprints holds.
pub const MAX_NUMBER: u64 = (1 << 48) - 1;

/// The client's half of a layout.
pub trait Layout: Send + Sync {
    /// The table that it reads, with `tables` and `fetches` both 1.
    fn shape(&self) -> Shape;

    /// How many fetches [`Layout::locate`] gives, whatever the key.
    fn fetches_per_key(&self) -> u32;

    /// The rows that may hold the key. It takes the same time for every key.
    fn locate(&self, key: &KeyHash) -> Vec<Fetch>;

    /// The key's value, from the results of its fetches in order. Damage is an error, not `None`.
    fn read(&self, key: &KeyHash, rows: &[Vec<u8>]) -> Result<Option<Vec<u8>>>;

    /// Itself, if it is the layout that has a directory.
    #[cfg(feature = "kinds")]
    #[doc(hidden)]
    fn as_ordered(&self) -> Option<&super::Ordered> {
        None
    }
}

/// A layout as a manifest names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayoutSpec {
    /// One of [`NAMES`].
    pub name: String,
    /// Everything that the client needs to find a key.
    pub params: Params,
}

/// Whether a layout's keys are positions, from [`index_key`](super::index_key), and not hashes.
pub(crate) fn is_positional(spec: &LayoutSpec) -> bool {
    spec.name == ARRAY
}

/// Whether a layout gives a key one run of rows, and a greater key never an earlier one.
#[cfg(feature = "kinds")]
pub(crate) fn keeps_hash_order(spec: &LayoutSpec) -> bool {
    spec.name == BUCKETS
}

/// Refuses a manifest's parameters unless a condition on them holds.
pub(super) fn in_range(holds: bool) -> Result<()> {
    ensure!(holds, InvalidManifest, "the layout's parameters are out of range");
    Ok(())
}

/// Splits the parameters into the first `N` and the rest.
pub(super) fn leading<const N: usize>(params: &Params) -> Result<([u64; N], &[u64])> {
    let (head, rest) = params.0.split_at(N.min(params.0.len()));
    Ok((Params(head.to_vec()).exactly()?, rest))
}

/// Refuses a row unless a condition on it holds. Every kind of damage has the same message, so
/// that a logged error reveals nothing of what was decoded.
pub(crate) fn intact(holds: bool) -> Result<()> {
    ensure!(holds, InvalidAnswer, "a row of the answer is damaged");
    Ok(())
}
