//! Tests through the real binary. They share one crate, because each one costs a link.

#![allow(unused_crate_dependencies, reason = "the library uses them")]

mod bench;
mod breaches;
mod cases;
mod client;
mod commands;
mod compatibility;
mod cost;
mod inputs;
mod kinds;
mod library;
mod planning;
mod proxy;
mod recipe;
mod relay;
mod scenarios;
mod server;
mod sidecar;
#[cfg(unix)]
mod signals;
mod signatures;
mod support;
mod sync;
mod updates;
