//! Collects values, under keys or by position.

use std::path::Path;

use anyhow::{Result, ensure};
use memmap2::MmapMut;
use unasked_core::layout::{Census, KeyHash, MAX_VALUE_BYTES, Records, Visit, index_key};

use super::scratch::Log;
use super::sorter::{HELD_BYTES, Sorter, to_bytes, to_words};
use super::staged::Staged;

/// Keys and their values, in any order.
pub struct Keyed {
    /// Each entry is the key's four words, and then the start and end of its value in the log.
    sorter: Sorter<6>,
    log: Log,
    fingerprints: bool,
}

impl Keyed {
    /// An empty table, whose temporary files go in `scratch`.
    pub fn new(scratch: &Path) -> Result<Self> {
        Self::with_memory(scratch, HELD_BYTES)
    }

    /// An empty set of keys with empty values, to be kept as compressed fingerprints.
    pub fn fingerprints(scratch: &Path) -> Result<Self> {
        Ok(Self { fingerprints: true, ..Self::new(scratch)? })
    }

    pub(super) fn with_memory(scratch: &Path, held_bytes: usize) -> Result<Self> {
        let (sorter, log) = (Sorter::new(scratch, held_bytes), Log::new(scratch)?);
        Ok(Self { sorter, log, fingerprints: false })
    }

    /// Adds a record.
    pub fn add(&mut self, key: KeyHash, value: &[u8]) -> Result<()> {
        let most = if self.fingerprints { 0 } else { MAX_VALUE_BYTES as usize };
        ensure!(value.len() <= most, "a value has {} bytes; the most is {most}", value.len());
        let [a, b, c, d] = to_words(&key.0);
        let start = self.log.append(value)?;
        self.sorter.push([a, b, c, d, start, start + value.len() as u64])
    }

    /// Sorts the records. Equal ones merge, and a key with two different values is an error.
    pub fn finish(self) -> Result<Staged> {
        let Self { mut sorter, log, fingerprints } = self;
        let (log, added) = (log.finish()?, sorter.len());
        let mut census = Census::values();
        sorter.sort(&|_, _, _| {}, |entries| {
            let mut agree = true;
            entries.dedup_by(|later, kept| {
                let repeats = later[..4] == kept[..4];
                agree &= !repeats || value(&log, later) == value(&log, kept);
                repeats
            });
            ensure!(agree, "a key has two different values");
            entries.iter().for_each(|entry| census.add_values(value(&log, entry).len(), 1));
            Ok(())
        })?;
        let records = sorter.len();
        Ok(Staged {
            census: if fingerprints { Census::fingerprints(records) } else { census },
            records,
            merged: added - records,
            disk_bytes: sorter.disk_bytes() + log.len() as u64,
            originals: None,
            source: Box::new(SortedValues { sorter, log }),
        })
    }
}

fn value<'a>(log: &'a [u8], &[.., start, end]: &[u64; 6]) -> &'a [u8] {
    &log[start as usize..end as usize]
}

struct SortedValues {
    sorter: Sorter<6>,
    log: MmapMut,
}

impl Records for SortedValues {
    fn scan(&self, visit: &mut Visit) -> unasked_core::Result<()> {
        self.sorter.scan(|entries| {
            entries.iter().try_for_each(|entry @ &[a, b, c, d, ..]| {
                visit(&KeyHash(to_bytes([a, b, c, d])), value(&self.log, entry))
            })
        })
    }
}

/// Records of one length, in order.
pub struct Array {
    log: Log,
    record_bytes: u32,
}

impl Array {
    /// An empty array, whose temporary file goes in `scratch`.
    pub fn new(scratch: &Path, record_bytes: u32) -> Result<Self> {
        let in_range = (1..=MAX_VALUE_BYTES).contains(&record_bytes);
        ensure!(in_range, "a record has 1 to {MAX_VALUE_BYTES} bytes, not {record_bytes}");
        Ok(Self { log: Log::new(scratch)?, record_bytes })
    }

    /// Adds the next record.
    pub fn add(&mut self, record: &[u8]) -> Result<()> {
        let (has, needs) = (record.len(), self.record_bytes as usize);
        ensure!(has == needs, "a record has {has} bytes, and should have {needs}");
        self.log.append(record).map(drop)
    }

    /// Ends the array.
    pub fn finish(self) -> Result<Staged> {
        let log = self.log.finish()?;
        let disk_bytes = log.len() as u64;
        let records = disk_bytes / u64::from(self.record_bytes);
        let source = Box::new(Positioned { log, record_bytes: self.record_bytes as usize });
        let census = Census::array(records, self.record_bytes);
        Ok(Staged { source, census, records, merged: 0, disk_bytes, originals: None })
    }
}

struct Positioned {
    log: MmapMut,
    record_bytes: usize,
}

impl Records for Positioned {
    fn scan(&self, visit: &mut Visit) -> unasked_core::Result<()> {
        let mut records = (0..).zip(self.log.chunks(self.record_bytes));
        records.try_for_each(|(index, record)| visit(&index_key(index), record))
    }
}
