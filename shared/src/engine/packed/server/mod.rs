//! The server's half: preprocess blocks once, then scan, pack and select for each query.

mod block;
pub(super) mod noise;
mod offers;
mod poly;
mod preprocess;
pub(super) mod received;
pub(super) mod scan;
pub(super) mod select;
mod sheets;

use std::ops::Range;

use self::offers::Bound;
use self::scan::Scanner;
use self::select::Selector;
use super::Packed;
use super::geometry::Geometry;
use crate::Result;
use crate::engine::{
    ALL_SHEETS, Answerer, Backend, Blocks, Built, Job, Offer, Segment, SegmentSink, Setup,
};
use crate::table::{Rows, Shape};

impl Backend for Packed {
    fn offers(&self, shape: &Shape) -> Vec<Offer> {
        offers::for_shape(*shape, Bound::Memory)
    }

    fn offers_under_load(&self, shape: &Shape) -> Vec<Offer> {
        offers::for_shape(*shape, Bound::Arithmetic)
    }

    fn build(&self, setup: &Setup, rows: &dyn Rows, out: &dyn SegmentSink) -> Result<Built> {
        let geometry = Geometry::of(setup)?;
        let params = preprocess::write_blocks(
            &geometry,
            &setup.seed,
            &block::all(&geometry),
            rows,
            &[],
            out,
        )?;
        Ok(Built { params, hint: Vec::new() })
    }

    fn open(&self, setup: &Setup, segments: Vec<Segment>) -> Result<Box<dyn Answerer>> {
        let geometry = Geometry::of(setup)?;
        let scanner = Scanner::new(geometry, block::all(&geometry), segments)?;
        Ok(Box::new(WholeTable { scanner, selector: Selector::new(geometry, &setup.seed) }))
    }

    fn blocks(&self) -> Option<&dyn Blocks> {
        Some(self)
    }
}

/// A table whose blocks are all on this machine.
struct WholeTable {
    scanner: Scanner,
    selector: Selector,
}

impl Answerer for WholeTable {
    fn answer(&self, jobs: &[Job]) -> Vec<Result<Vec<u8>>> {
        self.answer_within(jobs, ALL_SHEETS)
    }

    fn answer_within(&self, jobs: &[Job], sheets: Range<usize>) -> Vec<Result<Vec<u8>>> {
        self.scanner.answer(jobs, sheets, |query, blocks| self.selector.answer(query, blocks))
    }
}
