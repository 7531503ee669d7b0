//! Single-server private information retrieval: bytes in, bytes out, and no I/O.
//!
//! A dataset is a [`layout`] over an [`engine`]. The layout turns a key into the rows of a
//! [`table`] that hold it; the engine fetches those rows without the server learning which.
//! [`protocol`] joins the two, and is where a program starts.
//!
//! Hidden items serve this project's own server and benchmarks, and may change in any release.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod batch;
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
#[cfg(feature = "vault")]
pub mod vault;

pub use error::{Error, ErrorKind, Result};
