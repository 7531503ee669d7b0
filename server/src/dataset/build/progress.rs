//! Tells the caller how far a build has come.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use unasked_core::Result;
use unasked_core::engine::SegmentSink;
use unasked_core::layout::{Records, Visit, VisitRun};

use super::staged::Staged;

/// Called with the stage, the work done in it, and its total work. A stage may start again.
pub type Progress<'a> = &'a (dyn Fn(Stage, u64, u64) + Sync);

/// A step of a build, after the input has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Sorting the records and merging repeats.
    Sorting,
    /// Settling the layout's size and seeds.
    Fitting,
    /// Writing the table.
    Filling,
    /// Signing its rows.
    Signing,
    /// Writing the ledger.
    Recording,
    /// The engine's work, from the table to segments.
    Preprocessing,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sorting => "sorting",
            Self::Fitting => "sizing the table",
            Self::Filling => "filling the table",
            Self::Signing => "signing",
            Self::Recording => "writing the ledger",
            Self::Preprocessing => "preprocessing",
        })
    }
}

/// Records that report progress as they are scanned.
pub(super) struct CountedRecords<'a> {
    records: &'a dyn Records,
    stage: Stage,
    total: u64,
    progress: Progress<'a>,
}

impl<'a> CountedRecords<'a> {
    pub fn new(staged: &'a Staged, stage: Stage, progress: Progress<'a>) -> Self {
        Self { records: &*staged.source, stage, total: staged.census.records(), progress }
    }

    /// Runs a scan, which says how many records it is about to visit each time.
    fn counting(&self, scan: impl FnOnce(&mut dyn FnMut(usize)) -> Result<()>) -> Result<()> {
        let (mut done, mut next_report) = (0, 0);
        scan(&mut |records| {
            if done >= next_report {
                (self.progress)(self.stage, done, self.total);
                next_report = done + self.total.div_ceil(1000);
            }
            done += records as u64;
        })?;
        (self.progress)(self.stage, self.total, self.total);
        Ok(())
    }
}

impl Records for CountedRecords<'_> {
    fn scan(&self, visit: &mut Visit) -> Result<()> {
        self.counting(|count| {
            self.records.scan(&mut |key, value| {
                count(1);
                visit(key, value)
            })
        })
    }

    fn scan_fingerprints(&self, visit: &mut VisitRun) -> Result<()> {
        self.counting(|count| {
            self.records.scan_fingerprints(&mut |run| {
                count(run.len());
                visit(run)
            })
        })
    }
}

/// A sink that reports progress as segments are written.
pub(super) struct CountedSink<'a> {
    sink: &'a dyn SegmentSink,
    bytes: AtomicU64,
    expected_bytes: u64,
    progress: Progress<'a>,
}

impl<'a> CountedSink<'a> {
    pub fn new(sink: &'a dyn SegmentSink, expected_bytes: u64, progress: Progress<'a>) -> Self {
        progress(Stage::Preprocessing, 0, expected_bytes);
        Self { sink, bytes: AtomicU64::new(0), expected_bytes, progress }
    }
}

impl SegmentSink for CountedSink<'_> {
    fn put(&self, index: usize, bytes: &[u8]) -> Result<()> {
        self.sink.put(index, bytes)?;
        let done = bytes.len() as u64 + self.bytes.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        (self.progress)(Stage::Preprocessing, done.min(self.expected_bytes), self.expected_bytes);
        Ok(())
    }
}
