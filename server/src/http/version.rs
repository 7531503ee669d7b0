//! One version of a dataset, ready to answer.

use std::path::Path;

use anyhow::Result;
use axum::body::Bytes;
use serde_json::Value;
use unasked_core::engine::Segment;
use unasked_core::protocol::{Id, Service};

use crate::dataset::Dataset;

pub(super) struct Version {
    pub dataset: Dataset,
    pub service: Service,
    /// The manifest that clients get.
    pub served: Value,
    /// The descriptor's hash, which outlives changes to the data.
    shape: blake3::Hash,
}

/// Names evaluation keys in the cache, so that none reach a table that they were not made for.
pub(super) type KeysName = (blake3::Hash, Id);

impl Version {
    pub fn new(dataset: Dataset, key_folder: Option<&Path>) -> Result<Self> {
        let service = dataset.service(key_folder)?;
        let shape = blake3::hash(&dataset.manifest().contents.descriptor);
        Ok(Self { served: dataset.manifest().served(dataset.name()), shape, service, dataset })
    }

    pub fn keys_name(&self, keys: Id) -> KeysName {
        (self.shape, keys)
    }

    /// The hint, sent straight from its mapping.
    pub fn hint(&self) -> Option<Bytes> {
        struct Mapped(Segment);
        impl AsRef<[u8]> for Mapped {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        self.dataset.hint().map(|hint| Bytes::from_owner(Mapped(hint)))
    }
}
