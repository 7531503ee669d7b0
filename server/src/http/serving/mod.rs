//! The datasets in service: where their versions come from, and the threads that answer queries.
//!
//! The `roster` finds them in `folders` or, on a `gateway`, on the `shards`. Each is `hosted`, and
//! takes each `version` from its `source`. Its `scheduler` gathers waiting requests into passes of
//! `work`.

mod folder;
pub(super) mod folders;
pub(super) mod gateway;
pub(super) mod hosted;
pub(super) mod key_cache;
pub(super) mod roster;
pub(super) mod scheduler;
mod shard_client;
pub(super) mod shards;
pub(super) mod source;
pub(super) mod version;
pub(super) mod work;
