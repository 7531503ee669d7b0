//! Finds a key's rows in a table, and its value in those rows. A layout knows no engine.
//!
//! A client [`open`]s the layout that a manifest names. A server takes a `Census` of its records,
//! lets the planner choose among their `candidates`, and then calls `fit` and `fill`.
//!
//! `spec` and `builder` define the client's and the server's half of a layout. The five layouts
//! implement them, and `registry` and `build` choose among those by name. `docs/layouts.md`
//! specifies the bytes.

mod array;
pub(crate) mod bits;
mod buckets;
#[cfg(feature = "server")]
mod build;
#[cfg(feature = "server")]
mod builder;
#[cfg(feature = "server")]
mod census;
mod cuckoo;
mod entries;
mod fuse;
mod key;
#[cfg(feature = "kinds")]
mod ordered;
#[cfg(feature = "server")]
mod records;
mod registry;
mod rows;
mod spec;
#[cfg(all(test, feature = "server"))]
mod tests;

#[cfg(feature = "server")]
pub(crate) use buckets::fingerprint_edit::Editor;
#[cfg(feature = "server")]
pub use build::{build, candidates, fill, fit, fit_for_signing, record_bytes, working_bytes};
#[cfg(feature = "server")]
#[doc(hidden)]
pub use build::{fit_fingerprints, holds_fingerprints};
#[cfg(feature = "server")]
pub use census::Census;
#[cfg(feature = "server")]
#[doc(hidden)]
pub use census::{Demand, FalsePositives};
#[cfg(feature = "server")]
pub use fuse::sizing::fuse_spec;
pub use key::{KeyHash, index_key};
#[cfg(feature = "server")]
pub use ordered::build::Blocks;
#[cfg(feature = "server")]
pub(crate) use ordered::build::{Block, separator};
#[cfg(feature = "kinds")]
pub(crate) use ordered::{Directory, Ordered};
#[cfg(feature = "server")]
#[doc(hidden)]
pub use records::VisitRun;
#[cfg(feature = "server")]
pub use records::{MemoryRecords, Records, Visit};
pub use registry::open;
#[cfg(feature = "kinds")]
pub(crate) use spec::keeps_hash_order;
pub use spec::{Layout, LayoutSpec, MAX_NUMBER, MAX_VALUE_BYTES, NAMES};
pub(crate) use spec::{intact, is_positional};
