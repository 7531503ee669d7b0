//! Connections, request bodies, and the limits on what clients may take. Nothing here knows of
//! datasets.

pub(super) mod answer;
pub(super) mod body;
pub(super) mod caller;
pub(super) mod fair_pool;
mod head_timer;
pub(crate) mod listener;
pub(super) mod rate;
mod socket;
pub(crate) mod tls;
mod watched_stream;
