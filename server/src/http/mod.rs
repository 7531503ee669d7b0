//! The HTTP server.
//!
//! - `net` accepts connections and reads request bodies, within limits.
//! - `routes` checks each request and turns its result into a response.
//! - `serving` holds each dataset's version, and the threads that answer its queries.
//! - `lifecycle` starts them all in a `daemon`, which the proxy also uses, and stops them.
//! - `mount` gives the routes to another program instead.
//!
//! Imports run one way: from `lifecycle` to `routes`, `serving` and `net`, in that order.

pub(crate) mod daemon;
mod lifecycle;
pub mod mount;
pub(crate) mod net;
pub(crate) mod observe;
mod options;
pub(crate) mod origins;
mod problem;
mod reload;
mod routes;
mod serving;

pub(crate) use lifecycle::{gateway, serve};
pub(crate) use options::{Options, Shutdown};
pub(crate) use problem::Problem;
pub(crate) use serving::folders::FolderOptions;
pub(crate) use serving::shards::ShardOptions;
