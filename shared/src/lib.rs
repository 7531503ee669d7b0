//! Single-server private information retrieval: bytes in, bytes out, and no I/O.
//!
//! A dataset is a kind over a [`layout`] over an [`engine`]. The kind turns a question into keys.
//! The layout turns a key into the rows of a [`table`] that hold it. The engine fetches those rows
//! without the server learning which. [`protocol`] joins the three, and is where a program starts.
//!
//! Hidden items serve this project's own server and benchmarks, and may change in any release.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod batch;
mod codec;
mod content;
pub mod engine;
mod error;
// A browser's module uses only what its own engines need of the kernels and the arithmetic.
#[cfg_attr(not(feature = "server"), allow(dead_code))]
#[doc(hidden)]
pub mod kernel;
pub mod layout;
#[cfg_attr(not(feature = "server"), allow(dead_code))]
#[doc(hidden)]
pub mod math;
pub mod password;
pub mod protocol;
pub mod table;
#[doc(hidden)]
pub mod text;
#[cfg(feature = "vault")]
pub mod vault;

pub use error::{Error, ErrorKind, Result};

// Only the server's half of `group` uses this, and Cargo cannot tie a dependency to two features.
#[cfg(all(feature = "group", not(feature = "server")))]
use dashu_int as _;
// Likewise, only the key rules use this.
#[cfg(all(feature = "unicode", not(feature = "kinds")))]
use idna as _;
// The tests depend on this crate itself, only to turn on its feature `test-seed`.
#[cfg(test)]
use unasked_core as _;
