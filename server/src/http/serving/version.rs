//! One version of a dataset, ready to answer.

use std::sync::Arc;

use anyhow::Result;
use axum::body::Bytes;
use unasked_core::batch::MAX_KEYS;
use unasked_core::engine::{Segment, Shard, Sizes};
use unasked_core::protocol::{FRAME_BYTES, Id, Service};

use super::shards::Shards;
use crate::dataset::{BATCH, Loaded, Served};
use crate::http::problem::Problem;

pub(crate) struct Version {
    pub manifest: Served,
    pub service: Service,
    pub table: Table,
    /// The lengths of the messages for one round of queries.
    sizes: Sizes,
    /// The descriptor's hash, which stays the same when only the data changes.
    shape: blake3::Hash,
}

/// Where the rows are.
pub(crate) enum Table {
    Local(Box<Loaded>),
    /// With the hint, which a gateway serves from a copy of its own.
    Remote(Arc<Shards>, Option<Bytes>),
}

/// Names evaluation keys in the cache, so that none reach a table that they were not made for.
pub(crate) type KeysName = (blake3::Hash, Id);

impl Version {
    pub fn new(manifest: Served, service: Service, table: Table) -> Result<Self> {
        let (sizes, shape) = (service.descriptor().sizes()?, blake3::hash(&manifest.descriptor));
        Ok(Self { manifest, service, table, sizes, shape })
    }

    pub fn loaded(&self) -> Option<&Loaded> {
        match &self.table {
            Table::Local(loaded) => Some(loaded),
            Table::Remote(..) => None,
        }
    }

    pub fn id(&self) -> String {
        hex::encode(self.manifest.version)
    }

    /// For a set, the keys in the batch that it was built for. Any other kind gives 0.
    pub fn set_batch(&self) -> u32 {
        let built_for = self.manifest.details.get(BATCH).and_then(|keys| keys.as_u64());
        built_for.map_or(0, |keys| keys.min(MAX_KEYS.into()) as u32)
    }

    pub fn keys_name(&self, keys: Id) -> KeysName {
        (self.shape, keys)
    }

    /// The length of the reply to a well-formed request of queries, at most.
    pub fn reply_bytes(&self, request: &[u8]) -> Result<usize, Problem> {
        if let Some([index, count]) = self.manifest.shard {
            return Ok(self.service.part_bytes(request, Shard { index, count })?);
        }
        let [query, answer] =
            [self.sizes.query, self.sizes.answer].map(|n| n as usize - FRAME_BYTES);
        Ok(FRAME_BYTES + (request.len() - FRAME_BYTES).div_ceil(query) * answer)
    }

    /// The hint. All downloads share the one copy.
    pub fn hint(&self) -> Option<Bytes> {
        struct Shared(Segment);
        impl AsRef<[u8]> for Shared {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        match &self.table {
            Table::Local(loaded) => loaded.hint().map(|hint| Bytes::from_owner(Shared(hint))),
            Table::Remote(_, hint) => hint.clone(),
        }
    }
}
