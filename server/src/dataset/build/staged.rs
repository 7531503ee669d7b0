//! What every collector produces.

use unasked_core::layout::{Blocks, Census, FalsePositives, Records};

/// Sorted, distinct records. Dropping them removes their temporary files.
pub struct Staged {
    pub(super) source: Box<dyn Records + Send + Sync>,
    pub(super) census: Census,
    pub(super) records: u64,
    pub(super) merged: u64,
    pub(super) disk_bytes: u64,
    /// The records that these were derived from, which the ledger keeps in their place.
    pub(super) originals: Option<Box<Staged>>,
}

impl Staged {
    /// The rows of an ordered table that were packed from these records.
    pub fn packed_as(self, blocks: Blocks) -> Self {
        let Self { records, merged, disk_bytes, .. } = self;
        let (census, originals) = (blocks.census(), Some(Box::new(self)));
        Self { source: Box::new(blocks), census, records, merged, disk_bytes, originals }
    }

    /// The same fingerprints, for a table with this rate of false positives.
    pub fn allowing(self, limit: FalsePositives) -> Self {
        Self { census: self.census.allowing(limit), ..self }
    }

    /// The records, in the order of their keys.
    pub fn source(&self) -> &dyn Records {
        &*self.source
    }

    /// What an update starts from.
    pub(super) fn for_ledger(&self) -> &Self {
        self.originals.as_deref().unwrap_or(self)
    }

    /// What the planner sees. With full hashes, its records are the ranges.
    pub fn census(&self) -> &Census {
        &self.census
    }

    /// How many records the dataset will have.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// How many repeats were folded into another record.
    pub fn merged(&self) -> u64 {
        self.merged
    }
}
