//! Datasets on disk: build, update, store, open, verify and publish.
//!
//! - `store` is a dataset's folder: its manifest, its segments and the one writer that changes them.
//! - `keys` holds the secret keys, which lie outside that folder.
//! - `remote` copies datasets to and from object storage.
//! - `build` and `update` make new versions, and `rollback` returns to the one before.
//! - `signer` signs them, for a dataset that has a publisher.

pub mod build;
mod keys;
mod notes;
mod remote;
mod rollback;
mod signer;
mod store;
#[cfg(test)]
mod tests;
pub mod update;

#[allow(unused_imports, reason = "only the fuzzers name the module")]
pub use keys::key_file;
pub use keys::key_file::KeyFile;
pub use keys::sign_key;
pub use notes::{Choices, Counts, Notes, Optimize, PasswordNotes, Precision, SyncNotes};
pub use remote::{Bucket, Compare, Mirror, StoreOptions};
pub use rollback::{checked_previous, rollback};
pub use signer::{Expiry, Signer, renew};
pub use store::ledger;
pub(crate) use store::loaded::Loaded;
pub(crate) use store::manifest::BATCH;
pub use store::manifest::{Contents, Manifest};
pub use store::open::Dataset;
pub(crate) use store::open::name_of;
pub(crate) use store::scrub::Scrubber;
pub(crate) use store::served::{Manifests, Served};
pub use store::writer::Writer;
