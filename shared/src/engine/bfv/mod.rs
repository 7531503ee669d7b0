//! The engines built on BFV: `sealpir`, `mulpir`, `xpir` and `vectorized`. See `docs/bfv.md`.
//!
//! [`scheme`] is the encryption. [`cube`] and [`vectorized`] turn a query into selectors, which
//! pick one of the [`entries`] from a table that is stored as a matrix of plaintexts.

mod client;
mod cube;
mod entries;
mod format;
#[cfg(feature = "server")]
mod matrix;
#[cfg(feature = "server")]
mod planning;
mod scheme;
#[cfg(feature = "server")]
mod service;
#[cfg(all(test, feature = "server"))]
mod testing;
mod vectorized;

use super::registry::Code;

pub(super) const ENGINES: &[Code] = &[
    Code::new("sealpir", &cube::Variant::Seal),
    Code::new("mulpir", &cube::Variant::Mul),
    Code::new("xpir", &cube::Variant::X),
    Code::new("vectorized", &vectorized::Vectorized),
];
