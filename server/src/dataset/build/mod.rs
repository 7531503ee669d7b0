//! Builds a version of a dataset from entries: hashed keys with their values.
//!
//! A collector ([`Passwords`], [`Keyed`] or [`Array`]) takes entries in any order and sorts them
//! in bounded memory. [`write_version`] then plans the dataset, lays out its table, has the engine
//! preprocess that into segments, and puts the version in service.

mod feeder;
mod keyed;
mod needs;
mod ordered;
mod passwords;
mod planning;
#[cfg(test)]
mod planning_tests;
mod progress;
mod scratch;
mod sorter;
mod staged;
mod table;
#[cfg(test)]
mod tests;
mod version;

pub use keyed::{Array, Keyed};
pub use needs::Needs;
pub(super) use ordered::Ordered;
pub use passwords::Passwords;
pub use planning::{candidates, choose_layout, table_bytes, with_headroom};
pub use progress::{Progress, Stage};
pub use staged::Staged;
pub use table::TableWriter;
pub use version::{Built, Recipe, write_version};
