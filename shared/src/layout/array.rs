//! Records of one length, fetched by position. Record `i` is row `i`.

use super::grid::Grid;
use super::{KeyHash, Layout, in_range};
use crate::Result;
use crate::table::{Fetch, Params, Shape};

pub(super) const NAME: &str = "array";

pub(super) struct Array {
    grid: Grid,
    pub record_bytes: usize,
}

impl Array {
    pub fn parse(params: &Params) -> Result<Self> {
        let [records, row_bytes, pieces, record_bytes] = params.exactly()?;
        let grid = Grid::parse(records, row_bytes, pieces)?;
        in_range(record_bytes <= row_bytes)?;
        Ok(Self { grid, record_bytes: record_bytes as usize })
    }
}

impl Layout for Array {
    fn shape(&self) -> Shape {
        self.grid.shape()
    }

    fn fetches_per_key(&self) -> u32 {
        self.grid.pieces
    }

    /// An index past the end fetches the last record, so that it looks like any other.
    fn locate(&self, key: &KeyHash) -> Vec<Fetch> {
        self.grid.fetches(&[key.lead().min(self.grid.rows - 1)])
    }

    fn read(&self, key: &KeyHash, rows: &[Vec<u8>]) -> Result<Option<Vec<u8>>> {
        let mut record = self.grid.join(1, rows)?;
        record.truncate(self.record_bytes);
        Ok((key.lead() < self.grid.rows).then_some(record))
    }
}

#[cfg(feature = "server")]
pub(super) use server::candidates;

#[cfg(feature = "server")]
mod server {
    use super::super::LayoutSpec;
    use super::super::build::{Builder, Records, misfit, spec};
    use super::*;

    impl Array {
        fn spec(&self) -> LayoutSpec {
            let Grid { rows, row_bytes, pieces } = self.grid;
            spec(NAME, [rows, row_bytes as u64, pieces.into(), self.record_bytes as u64])
        }
    }

    pub fn candidates(records: u64, record_bytes: usize) -> Vec<LayoutSpec> {
        let grids = Grid::whole(records, record_bytes).with_cuts();
        grids.map(|grid| Array { grid, record_bytes }.spec()).collect()
    }

    impl Builder for Array {
        fn fit(&self, _: &dyn Records) -> Result<LayoutSpec> {
            Ok(self.spec())
        }

        fn fill(&self, records: &dyn Records, table: &mut [u8]) -> Result<()> {
            records.scan(&mut |key, record| {
                if key.lead() >= self.grid.rows || record.len() != self.record_bytes {
                    return Err(misfit());
                }
                self.grid.row_mut(table, key.lead())[..record.len()].copy_from_slice(record);
                Ok(())
            })
        }
    }
}
