//! The store and the HTTP server.

mod access;
mod keys;
mod load;
mod published;
pub mod remote;
mod routes;
mod shards;
mod store;
mod versions;
mod web;
