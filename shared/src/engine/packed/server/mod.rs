//! The server's half: preprocess blocks once, then scan, pack and select for each query.

mod answer;
mod block;
pub(super) mod noise;
mod offers;
mod poly;
mod preprocess;
mod select;
mod sheets;

use super::Packed;
use super::grid::Grid;
use crate::Result;
use crate::engine::{Answerer, Backend, Blocks, Built, Offer, Segment, SegmentSink, Setup};
use crate::table::{Rows, Shape};

impl Backend for Packed {
    fn offers(&self, shape: &Shape) -> Vec<Offer> {
        offers::for_shape(*shape)
    }

    fn build(&self, setup: &Setup, rows: &dyn Rows, out: &dyn SegmentSink) -> Result<Built> {
        let grid = Grid::of(setup)?;
        let params =
            preprocess::write_blocks(&grid, &setup.seed, &block::all(&grid), rows, &[], out)?;
        Ok(Built { params, hint: Vec::new() })
    }

    fn open(&self, setup: &Setup, segments: Vec<Segment>) -> Result<Box<dyn Answerer>> {
        let grid = Grid::of(setup)?;
        let blocks = answer::Scanner::new(grid, block::all(&grid), segments)?;
        Ok(Box::new(answer::Table { blocks, selector: select::Selector::new(grid, &setup.seed) }))
    }

    fn blocks(&self) -> Option<&dyn Blocks> {
        Some(self)
    }
}
