//! Tests through the real binary. They share one crate, because each one costs a link.

#![allow(dead_code)]

mod server;
mod support;
