//! The HTTP server.
//!
//! A request passes the `listener`, then `access`, and reaches its handler in `routes`. That reads
//! a bounded `body` and hands it to the dataset's `scheduler`, whose threads do the `work`.

mod access;
mod app;
mod body;
mod caching;
mod folders;
mod hosted;
mod key_cache;
mod lifecycle;
mod listener;
mod observe;
mod openapi;
mod options;
mod probes;
mod problem;
mod rate;
mod routes;
mod scheduler;
mod shards;
mod tls;
mod version;
mod web;
mod work;
mod write_timeout;

pub(crate) use folders::FolderOptions;
pub(crate) use lifecycle::{gateway, serve};
pub(crate) use options::Options;
pub(crate) use problem::Problem;
pub(crate) use shards::ShardOptions;
