//! Finds a key's rows, and its value in them. A layout knows no engine.

use crate::Result;
use crate::table::{Fetch, Params, Shape};

/// A key as layouts see it: 32 uniform bytes. It is secret, so it has no `Debug`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyHash(pub [u8; 32]);

/// The client's half of a layout.
pub trait Layout: Send + Sync {
    /// The table that it reads, with `tables` and `fetches` both 1.
    fn shape(&self) -> Shape;

    /// How many fetches [`Layout::locate`] gives, whatever the key.
    fn fetches_per_key(&self) -> u32;

    /// The rows that may hold the key.
    fn locate(&self, key: &KeyHash) -> Vec<Fetch>;

    /// The key's value, from the results of its fetches in order. Damage is an error, not `None`.
    fn read(&self, key: &KeyHash, rows: &[Vec<u8>]) -> Result<Option<Vec<u8>>>;
}

/// A layout as a manifest names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayoutSpec {
    /// `buckets`, `fuse`, `cuckoo` or `array`.
    pub name: String,
    /// Everything that the client needs to find a key.
    pub params: Params,
}
