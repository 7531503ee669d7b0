//! Fetches rows without the server learning which. An engine knows no layout.
//!
//! [`Engine`] is the client's half and [`Backend`] the server's. [`registry`] lists them all.

#[cfg(feature = "server")]
mod backend;
#[cfg(feature = "bfv")]
mod bfv;
mod client;
#[cfg(all(test, feature = "server"))]
mod conformance;
#[cfg(feature = "server")]
mod cost;
#[cfg(feature = "kinds")]
mod download;
#[cfg(feature = "group")]
mod group;
#[cfg(feature = "hinted")]
mod hinted;
mod packed;
pub mod registry;
#[cfg(feature = "server")]
mod segment;

#[cfg(feature = "server")]
pub(crate) use backend::ALL_SHEETS;
#[cfg(feature = "server")]
#[doc(hidden)]
pub use backend::{Answerer, Backend, Blocks, Built, Offer};
#[cfg(feature = "server")]
pub use backend::{Job, Keys, Shard};
#[cfg(all(feature = "server", feature = "bfv"))]
#[doc(hidden)]
pub use bfv::scheme as bfv_scheme;
pub use client::Sizes;
#[doc(hidden)]
pub use client::{Engine, Pending, Prepared, Querier, Setup, Work};
#[cfg(feature = "server")]
pub use cost::{Cost, Goal};
#[cfg(feature = "server")]
pub use segment::{AlignedBytes, MemorySink, Segment, SegmentSink};
