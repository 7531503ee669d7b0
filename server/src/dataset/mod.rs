//! Datasets on disk: build, update, store, open, verify and publish.
//!
//! A dataset is a folder with one [`Manifest`], which lists immutable segments named by their
//! hash. A [`Writer`] adds segments beside the live version and replaces the manifest with one
//! rename. A [`Dataset`] maps the segments of the version that it finds.

mod bucket;
pub mod build;
mod durable;
pub mod key_file;
pub mod ledger;
mod manifest;
mod notes;
mod open;
mod segment;
mod served;
pub mod sign_key;
#[cfg(test)]
mod tests;
pub mod update;
mod writer;

pub use bucket::{Bucket, Mirror};
pub use key_file::KeyFile;
pub(crate) use manifest::Stamp;
pub use manifest::{Contents, Manifest};
pub use notes::{Choices, Notes, Optimize};
pub use open::Dataset;
pub(crate) use open::name_of;
pub(crate) use served::Served;
pub use writer::{Writer, rollback};
