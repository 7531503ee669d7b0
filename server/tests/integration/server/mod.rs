//! The store and the HTTP server.

mod access;
mod damage;
mod fairness;
mod folders;
mod keys;
mod load;
mod published;
pub mod remote;
mod routes;
mod s3;
mod shards;
mod store;
pub mod tls;
mod versions;
mod web;
