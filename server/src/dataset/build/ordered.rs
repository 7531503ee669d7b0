//! Collects records that come sorted and distinct, as those of a ledger do.

use std::path::Path;

use anyhow::Result;
use memmap2::MmapMut;
use unasked_core::layout::{Census, KeyHash, Records, Visit};

use super::scratch::Log;
use super::staged::Staged;
use crate::dataset::ledger;

/// Takes the census of a dataset from its stored values. Each kind does this in its own way.
pub type CensusOf<'a> = &'a dyn Fn(&mut dyn Iterator<Item = &[u8]>) -> Census;

pub struct Ordered {
    log: Log,
    encoded: Vec<u8>,
}

impl Ordered {
    pub fn new(scratch: &Path) -> Result<Self> {
        Ok(Self { log: Log::new(scratch)?, encoded: Vec::new() })
    }

    pub fn add(&mut self, key: &KeyHash, value: &[u8]) -> Result<()> {
        self.encoded.clear();
        ledger::encode(key, value, &mut self.encoded);
        self.log.append(&self.encoded).map(drop)
    }

    /// `records` is the number that users see. With full hashes, one entry holds many records.
    pub fn finish(self, census_of: CensusOf, records: u64) -> Result<Staged> {
        let log = Logged(self.log.finish()?);
        let census = census_of(&mut ledger::decode(&log.0).flatten().map(|(_, value)| value));
        let disk_bytes = log.0.len() as u64;
        Ok(Staged {
            source: Box::new(log),
            census,
            records,
            merged: 0,
            disk_bytes,
            originals: None,
        })
    }
}

struct Logged(MmapMut);

impl Records for Logged {
    fn scan(&self, visit: &mut Visit) -> unasked_core::Result<()> {
        ledger::decode(&self.0).flatten().try_for_each(|(key, value)| visit(&key, value))
    }
}
