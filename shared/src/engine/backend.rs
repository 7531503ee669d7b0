//! The server's half of an engine. Building and answering use the current rayon pool.

use std::any::Any;

use super::{Cost, Segment, SegmentSink, Setup};
use crate::table::{Params, Rows, Shape};
use crate::{ErrorKind, Result};

/// One way in which an engine can serve a shape.
#[derive(Clone, Debug)]
pub struct Offer {
    /// What to build with.
    pub params: Params,
    /// What it will cost.
    pub cost: Cost,
}

/// What a build leaves beside its segments.
pub struct Built {
    /// The parameters to publish: those asked for, unless the data needs more precision.
    pub params: Params,
    /// What every client downloads first, if anything.
    pub hint: Vec<u8>,
}

/// A client's evaluation keys, in the form that their engine works with.
pub struct Keys {
    /// The engine's own type. It serves every table with the same setup.
    pub parsed: Box<dyn Any + Send + Sync>,
    /// The memory that they hold.
    pub memory_bytes: usize,
}

/// One query to answer.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Untrusted bytes.
    pub query: &'a [u8],
    /// The keys that came before it, on an engine that has them.
    pub keys: Option<&'a Keys>,
}

/// The server's half of an engine.
pub trait Backend: Sync {
    /// The most bytes in a table that the engine takes.
    fn max_bytes(&self) -> u64 {
        Shape::MAX_BYTES
    }

    /// The ways worth comparing to serve a shape, found quickly. None when it cannot: it does
    /// not sum rows, read several tables or make several fetches, or the table is too large.
    fn offers(&self, shape: &Shape) -> Vec<Offer>;

    /// The offers that keep to a researcher's named settings. An unknown name is an error.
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

    /// Takes up the segments of a build, checking their lengths but copying nothing large.
    fn open(&self, setup: &Setup, segments: Vec<Segment>) -> Result<Box<dyn Answerer>>;

    /// Updates and shards, on an engine whose segments are independent of one another.
    fn blocks(&self) -> Option<&dyn Blocks> {
        None
    }
}

/// Tables in service.
pub trait Answerer: Send + Sync {
    /// Parses uploaded evaluation keys.
    fn load_keys(&self, _upload: &[u8]) -> Result<Keys> {
        Err(ErrorKind::InvalidQuery.because("this dataset takes no evaluation keys"))
    }

    /// Answers each job, in one pass over the tables where the engine can. A malformed job
    /// fails alone.
    fn answer(&self, jobs: &[Job]) -> Vec<Result<Vec<u8>>>;
}

/// One of the machines that share a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// Which, from 0.
    pub index: u32,
    /// Of how many.
    pub count: u32,
}

impl Shard {
    /// Whether this machine holds a segment.
    pub fn holds(self, segment: usize) -> bool {
        segment % self.count as usize == self.index as usize
    }
}

/// What independent segments allow.
pub trait Blocks: Sync {
    /// Rows in a sheet: a run of rows, the same in every table, that has its own segments.
    fn sheet_rows(&self, setup: &Setup) -> Result<u64>;

    /// A sheet's rows, table after table, read back from all the segments of a build.
    fn read_sheet(&self, setup: &Setup, segments: &[Segment], sheet: u64) -> Result<Vec<u8>>;

    /// Writes those of a sheet's segments anew that differ with these rows, which are in the
    /// order of [`Blocks::read_sheet`]. Gives the parameters to publish, as a build does; of
    /// those of several sheets, the greatest serve all.
    fn rebuild_sheet(
        &self,
        setup: &Setup,
        segments: &[Segment],
        sheet: u64,
        rows: &[u8],
        out: &dyn SegmentSink,
    ) -> Result<Params>;

    /// Takes up the segments that a shard holds, in order. Its answers are parts for `merge`.
    fn open_shard(
        &self,
        setup: &Setup,
        shard: Shard,
        segments: Vec<Segment>,
    ) -> Result<Box<dyn Answerer>>;

    /// The length of a shard's part of one answer.
    fn part_bytes(&self, setup: &Setup, shard: Shard) -> Result<u64>;

    /// The answer to a query, from every shard's part in order. It needs no segment.
    fn merge(&self, setup: &Setup, query: &[u8], parts: &[&[u8]]) -> Result<Vec<u8>>;
}
