//! The `unasked` program, and a [`client`] for its servers. Another program can also `build` a
//! dataset, and `mount` the server's routes.
//!
//! Inside, `import` reads users' files as rows, `kinds` turns rows into entries, and `dataset` builds
//! and stores them; `pipeline` runs those three in order. `http` serves the result.
//! `client` and `proxy` are the other end. The cryptography is in [`unasked_core`].

#![warn(missing_docs)]

#[cfg(feature = "server")]
mod bench;
#[cfg(feature = "server")]
pub mod build;
#[cfg(feature = "server")]
mod cli;
// The command line and the proxy use more of it than is public.
#[cfg_attr(not(feature = "server"), allow(dead_code))]
pub mod client;
#[cfg(feature = "server")]
mod dataset;
#[cfg(feature = "server")]
mod duration;
#[cfg(feature = "server")]
mod error;
#[cfg(feature = "server")]
mod format;
#[cfg(all(feature = "server", any(test, fuzzing)))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "server")]
mod http;
#[cfg(feature = "server")]
mod import;
#[cfg(feature = "server")]
mod kinds;
#[cfg(feature = "server")]
mod pipeline;
#[cfg(feature = "server")]
mod proxy;
#[cfg(feature = "server")]
mod signals;
#[cfg(feature = "server")]
mod size;
#[cfg(feature = "server")]
mod sync;

// Only the program uses it.
#[cfg(all(feature = "server", target_env = "musl"))]
use mimalloc as _;

#[cfg(feature = "server")]
#[doc(hidden)]
pub use cli::main;
#[cfg(feature = "server")]
pub use error::Error;
#[cfg(feature = "server")]
pub use http::mount;
