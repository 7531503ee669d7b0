//! The server's half of an engine. Building and answering use the current rayon pool.

use std::any::Any;
use std::ops::Range;

use super::{Cost, Segment, SegmentSink, Setup};
use crate::table::{Params, Rows, Shape};
use crate::{ErrorKind, Result};

/// The sheets that a query chooses among when it reveals nothing.
pub(crate) const ALL_SHEETS: Range<usize> = 0..usize::MAX;

/// One way in which an engine can serve a shape.
#[derive(Clone, Debug)]
pub struct Offer {
    /// What to build with.
    pub params: Params,
    /// What it will cost.
    pub cost: Cost,
}

/// What a build produces besides its segments.
pub struct Built {
    /// The parameters to publish: those asked for, unless the data needs more precision.
    pub params: Params,
    /// What every client downloads first, if anything.
    pub hint: Vec<u8>,
}

/// A client's evaluation keys, in the form that their engine works with.
pub struct Keys {
    /// The keys in the engine's own type. They work for any table with the same setup.
    pub parsed: Box<dyn Any + Send + Sync>,
    /// The memory that they hold.
    pub memory_bytes: usize,
}

/// One query to answer.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Untrusted bytes.
    pub query: &'a [u8],
    /// The client's evaluation keys, on an engine that uses them.
    pub keys: Option<&'a Keys>,
}

/// The server's half of an engine.
pub trait Backend: Sync {
    /// The most bytes in a table that the engine takes.
    fn max_bytes(&self) -> u64 {
        Shape::MAX_BYTES
    }

    /// The ways to serve a shape that are worth comparing, found quickly. The list is empty if the
    /// table is too large, or needs sums of rows, several tables or several fetches that this
    /// engine does not support.
    fn offers(&self, shape: &Shape) -> Vec<Offer>;

    /// The same for a busy server, with each query's share of a pass for its time.
    fn offers_under_load(&self, shape: &Shape) -> Vec<Offer> {
        self.offers(shape)
    }

    /// The offers that agree with a researcher's named settings. An unknown name is an error.
    fn tuned_offers(&self, shape: &Shape, settings: &[(String, u64)]) -> Result<Vec<Offer>> {
        match settings.first() {
            None => Ok(self.offers(shape)),
            Some((name, _)) => {
                Err(ErrorKind::InvalidInput.because(format!("this engine has no setting {name:?}")))
            }
        }
    }

    /// Preprocesses tables into segments, numbered from 0 without a gap. The same arguments give
    /// the same segments on any CPU and thread count.
    fn build(&self, setup: &Setup, rows: &dyn Rows, out: &dyn SegmentSink) -> Result<Built>;

    /// Opens the segments of a build. It checks their lengths, but copies nothing large.
    fn open(&self, setup: &Setup, segments: Vec<Segment>) -> Result<Box<dyn Answerer>>;

    /// Updates and shards, on an engine whose segments are independent of one another.
    fn blocks(&self) -> Option<&dyn Blocks> {
        None
    }
}

/// Opened tables, ready to answer queries.
pub trait Answerer: Send + Sync {
    /// Parses uploaded evaluation keys.
    fn load_keys(&self, _upload: &[u8]) -> Result<Keys> {
        Err(ErrorKind::InvalidQuery.because("this dataset takes no evaluation keys"))
    }

    /// Answers each job, in one pass over the tables where the engine can. A malformed job
    /// does not affect the others.
    fn answer(&self, jobs: &[Job]) -> Vec<Result<Vec<u8>>>;

    /// The same for queries that were [narrowed](super::Prepared::narrow) to these sheets.
    fn answer_within(&self, jobs: &[Job], _sheets: Range<usize>) -> Vec<Result<Vec<u8>>> {
        vec![Err(ErrorKind::Unsupported.because("this engine has no sheets")); jobs.len()]
    }
}

/// One of the machines that share a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// This machine's number, from 0.
    pub index: u32,
    /// The number of machines.
    pub count: u32,
}

impl Shard {
    /// Whether this machine holds a segment.
    pub fn holds(self, segment: usize) -> bool {
        segment % self.count as usize == self.index as usize
    }
}

/// Updates in place and sharding, which an engine can offer if its segments are independent.
pub trait Blocks: Sync {
    /// The number of rows in a sheet. A sheet is a range of consecutive rows, the same in every
    /// table, that shares its segments with no other sheet.
    fn sheet_rows(&self, setup: &Setup) -> Result<u64>;

    /// Reads a sheet's rows back, table after table. `segments` are all those of the build.
    fn read_sheet(&self, setup: &Setup, segments: &[Segment], sheet: u64) -> Result<Vec<u8>>;

    /// Rebuilds a sheet from these rows, which are in the order of [`Blocks::read_sheet`], and
    /// writes only the segments that change. Gives the parameters that this sheet needs.
    fn rebuild_sheet(
        &self,
        setup: &Setup,
        segments: &[Segment],
        sheet: u64,
        rows: &[u8],
        out: &dyn SegmentSink,
    ) -> Result<Params>;

    /// Parameters that serve every sheet that either of these serves. Both come from one table:
    /// from its build, or from [`Blocks::rebuild_sheet`].
    fn merge_params(&self, first: &Params, second: &Params) -> Result<Params>;

    /// Opens the segments that a shard holds, in order. Its answers are parts for `merge`.
    fn open_shard(
        &self,
        setup: &Setup,
        shard: Shard,
        segments: Vec<Segment>,
    ) -> Result<Box<dyn Answerer>>;

    /// The length of a shard's part of one answer from these sheets. It is 0 if it holds none.
    fn part_bytes(&self, setup: &Setup, shard: Shard, sheets: Range<usize>) -> Result<u64>;

    /// The answer to a query, from every shard's part in order. It needs no segment.
    fn merge(
        &self,
        setup: &Setup,
        query: &[u8],
        sheets: Range<usize>,
        parts: &[&[u8]],
    ) -> Result<Vec<u8>>;
}
