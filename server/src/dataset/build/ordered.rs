//! Collects records that come sorted and distinct, as those of a ledger do.

use std::path::Path;

use anyhow::Result;
use memmap2::MmapMut;
use unasked_core::layout::{Census, KeyHash, Records, Visit};
use unasked_core::protocol::Content;

use super::Staged;
use super::scratch::Log;
use crate::dataset::ledger;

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

    /// `records` is their number as users count them.
    pub fn finish(self, content: &Content, records: u64) -> Result<Staged> {
        let log = Logged(self.log.finish()?);
        let (census, disk_bytes) = (log.census(content), log.0.len() as u64);
        Ok(Staged { source: Box::new(log), census, records, merged: 0, disk_bytes })
    }
}

struct Logged(MmapMut);

impl Logged {
    fn census(&self, content: &Content) -> Census {
        let values = ledger::decode(&self.0).flatten().map(|(_, value)| value);
        match content {
            Content::Passwords(scheme) if !scheme.full_hashes => scheme
                .census_of(values.map(|value| (value.try_into().map_or(1, u64::from_le_bytes), 1))),
            Content::Credentials(_) => Census::fingerprints(values.count() as u64),
            Content::Array => {
                let (count, length) = values.fold((0, 0), |(count, _), one| (count + 1, one.len()));
                Census::array(count, length as u32)
            }
            _ => {
                let mut census = Census::values();
                values.for_each(|value| census.add_values(value.len(), 1));
                census
            }
        }
    }
}

impl Records for Logged {
    fn scan(&self, visit: &mut Visit) -> unasked_core::Result<()> {
        ledger::decode(&self.0).flatten().try_for_each(|(key, value)| visit(&key, value))
    }
}
