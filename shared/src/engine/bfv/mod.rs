//! The engines built on BFV: `sealpir`, `mulpir`, `xpir` and `vectorized`. See `docs/bfv.md`.
//!
//! [`scheme`] is the encryption. [`cube`] and [`vectorized`] each turn a query into selectors,
//! which are encryptions of 0 or 1. The selectors pick one of the [`entries`] from a table that is
//! stored as a matrix of plaintexts. Each of those modules cites the papers that it follows.

mod client;
mod cube;
mod entries;
mod format;
#[cfg(feature = "server")]
mod matrix;
#[cfg(feature = "server")]
mod planning;
#[doc(hidden)]
pub mod scheme;
#[cfg(feature = "server")]
mod service;
#[cfg(all(test, feature = "server"))]
mod testing;
mod vectorized;

use super::registry::Implementation;

pub(super) const ENGINES: &[Implementation] = &[
    Implementation::new("sealpir", &cube::Variant::Seal),
    Implementation::new("mulpir", &cube::Variant::Mul),
    Implementation::new("xpir", &cube::Variant::X),
    Implementation::new("vectorized", &vectorized::Vectorized),
];
