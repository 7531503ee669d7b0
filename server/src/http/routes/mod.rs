//! The handlers of every address, and the routers that lead to them.

pub(super) mod access;
pub(super) mod app;
mod caching;
mod counting;
mod datasets;
mod openapi;
mod probes;
pub(super) mod router;
mod target;
mod web;
