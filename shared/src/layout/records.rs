//! The keys and values that a table is built from.

use super::builder::does_not_fit;
use super::census::Census;
use super::key::KeyHash;
use crate::Result;
use crate::error::ensure;

/// Takes one key and its value.
pub type Visit<'a> = dyn FnMut(&KeyHash, &[u8]) -> Result<()> + 'a;

/// Takes some records, each as its key's first two big-endian words, and its number or else 0.
pub type VisitRun<'a> = dyn FnMut(&[[u64; 3]]) -> Result<()> + 'a;

/// Records that can be read several times.
pub trait Records {
    /// Visits every record, the same each time, in rising order of key and with no key twice.
    fn scan(&self, visit: &mut Visit) -> Result<()>;

    /// The same for a table of fingerprints, in runs of records. A source that holds them in this
    /// form saves a call for each.
    #[doc(hidden)]
    fn scan_fingerprints(&self, visit: &mut VisitRun) -> Result<()> {
        self.scan(&mut |key, value| {
            let number = match value.try_into().map(u64::from_le_bytes) {
                Ok(number @ 1..) => number,
                _ if value.is_empty() => 0,
                _ => return Err(does_not_fit()),
            };
            visit(&[[key.lead(), key.tag(), number]])
        })
    }
}

/// Records that are held in memory.
pub struct MemoryRecords(Vec<(KeyHash, Vec<u8>)>);

impl MemoryRecords {
    /// Sorts the records. Equal ones merge, and a key with two values is an error.
    pub fn new(mut records: Vec<(KeyHash, Vec<u8>)>) -> Result<Self> {
        records.sort_unstable_by_key(|record| record.0);
        records.dedup();
        let distinct = records.windows(2).all(|pair| pair[0].0 != pair[1].0);
        ensure!(distinct, InvalidInput, "a key has two different values");
        Ok(Self(records))
    }

    /// Their census, as keys with values of any length.
    pub fn census(&self) -> Census {
        let mut census = Census::values();
        self.0.iter().for_each(|(_, value)| census.add_values(value.len(), 1));
        census
    }
}

impl Records for MemoryRecords {
    fn scan(&self, visit: &mut Visit) -> Result<()> {
        self.0.iter().try_for_each(|(key, value)| visit(key, value))
    }
}

/// Records whose order is checked as they are read, since a builder would silently lose a key
/// that came out of order.
pub(super) struct InOrder<'a>(pub &'a dyn Records);

impl Records for InOrder<'_> {
    fn scan(&self, visit: &mut Visit) -> Result<()> {
        let mut last = None;
        self.0.scan(&mut |key, value| {
            let rising = last.replace(*key) < Some(*key);
            ensure!(rising, InvalidInput, "the keys are not sorted and distinct");
            visit(key, value)
        })
    }

    fn scan_fingerprints(&self, visit: &mut VisitRun) -> Result<()> {
        let mut last = None;
        self.0.scan_fingerprints(&mut |run| {
            let rising =
                run.iter().all(|&[lead, tag, _]| last.replace((lead, tag)) < Some((lead, tag)));
            ensure!(rising, InvalidInput, "the keys are not sorted and distinct");
            visit(run)
        })
    }
}
