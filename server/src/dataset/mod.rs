//! Datasets on disk: build, store, open and verify.
//!
//! A dataset is a folder with one [`Manifest`], which lists immutable segments named by their
//! hash. A [`Writer`] adds segments beside the live version and replaces the manifest with one
//! rename. A [`Dataset`] maps the segments of the version that it finds.

pub mod build;
mod durable;
mod key_file;
mod manifest;
mod open;
mod segment;
mod served;
mod writer;

pub use key_file::{KeyFile, OprfSeed};
pub(crate) use manifest::Stamp;
pub use manifest::{Contents, Manifest};
pub use open::Dataset;
pub(crate) use open::name_of;
pub(crate) use served::Served;
pub use writer::{Writer, rollback};
