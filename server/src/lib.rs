//! The `unasked` program as a library: build datasets, serve them, and look keys up in them.
//!
//! [`import`] reads users' files, [`dataset`] builds and stores them, and [`http`] serves them.
//! [`client`] and [`proxy`] are the other end. The cryptography is in [`unasked_core`].

pub mod cli;
pub mod client;
pub mod dataset;
pub mod http;
pub mod import;
pub mod proxy;
