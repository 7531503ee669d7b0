//! What independent blocks allow: rebuilding one sheet, and sharing a table among machines.

use super::super::Packed;
use super::super::grid::Grid;
use super::super::ring::{DEGREE, Q};
use super::answer::{Query, Scanner, check_segments};
use super::block::{self, Block, Parts};
use super::preprocess;
use super::select::{Ciphertext, Selector};
use crate::engine::{Answerer, Blocks, Job, Segment, SegmentSink, Setup, Shard};
use crate::kernel::matrix;
use crate::math::bits;
use crate::table::{FlatRows, Params, Rows, Shape};
use crate::{ErrorKind, Result};

/// A part holds the mask and body of each of the shard's blocks, unrounded.
const PART_BITS: u32 = 48;

impl Blocks for Packed {
    fn sheet_rows(&self, setup: &Setup) -> Result<u64> {
        Grid::of(setup).map(|grid| grid.lane_rows * grid.lanes as u64)
    }

    fn read_sheet(&self, setup: &Setup, segments: &[Segment], sheet: u64) -> Result<Vec<u8>> {
        let grid = Grid::of(setup)?;
        check_segments(&grid, &block::all(&grid), segments)?;
        let Sheet { first_row, shape, blocks } = Sheet::new(&grid, sheet)?;
        let row_bytes = shape.row_bytes as usize;
        let mut rows = vec![0; shape.bytes() as usize];
        for block in blocks {
            let data = &segments[block.segment][Parts::new(&grid, block.width).data];
            let pieces = block.pieces(&grid);
            matrix::read_rows(grid.height(), data, |offset, bytes| {
                for (piece, row) in pieces.iter().filter_map(|piece| piece.at(offset)) {
                    let place = (u64::from(piece.table) * shape.rows + row - first_row) as usize;
                    let out = &mut rows[place * row_bytes..][piece.row_bytes.clone()];
                    out.copy_from_slice(&bytes[piece.first_column..][..piece.row_bytes.len()]);
                }
            });
        }
        Ok(rows)
    }

    fn rebuild_sheet(
        &self,
        setup: &Setup,
        segments: &[Segment],
        sheet: u64,
        rows: &[u8],
        out: &dyn SegmentSink,
    ) -> Result<Params> {
        let grid = Grid::of(setup)?;
        let Sheet { first_row, shape, blocks } = Sheet::new(&grid, sheet)?;
        ErrorKind::InvalidInput
            .unless(rows.len() as u64 == shape.bytes(), "the rows do not fill the sheet")?;
        let rows = RowsFrom { first_row, rows: FlatRows { shape, bytes: rows } };
        preprocess::write_blocks(&grid, &setup.seed, &blocks, &rows, segments, out)
    }

    fn open_shard(
        &self,
        setup: &Setup,
        shard: Shard,
        segments: Vec<Segment>,
    ) -> Result<Box<dyn Answerer>> {
        let grid = Grid::of(setup)?;
        Ok(Box::new(ShardTable(Scanner::new(grid, held(&grid, shard), segments)?)))
    }

    fn part_bytes(&self, setup: &Setup, shard: Shard) -> Result<u64> {
        let values = held(&Grid::of(setup)?, shard).into_iter().map(|block| DEGREE + block.width);
        Ok(values.sum::<usize>() as u64 * u64::from(PART_BITS / 8))
    }

    fn merge(&self, setup: &Setup, query: &[u8], parts: &[&[u8]]) -> Result<Vec<u8>> {
        let grid = Grid::of(setup)?;
        let query = Query::new(&grid, query)?;
        ErrorKind::InvalidAnswer.unless(!parts.is_empty(), "no shard has answered")?;
        let mut values = Vec::new();
        for (part, index) in parts.iter().zip(0..) {
            let expected = self.part_bytes(setup, Shard { index, count: parts.len() as u32 })?;
            ErrorKind::InvalidAnswer
                .unless(part.len() as u64 == expected, "a shard's part has the wrong length")?;
            values
                .push(bits::unpack(part, PART_BITS).map(|x| Q.reduce_once(x)).collect::<Vec<_>>());
        }
        let mut unread: Vec<&[u64]> = values.iter().map(Vec::as_slice).collect();
        let ciphertexts = block::all(&grid).into_iter().map(|block| {
            let part = &mut unread[block.segment % parts.len()];
            let (mask, body) = part[..DEGREE + block.width].split_at(DEGREE);
            *part = &part[DEGREE + block.width..];
            Ciphertext { mask, body }
        });
        Ok(Selector::new(grid, &setup.seed).answer(query, &ciphertexts.collect::<Vec<_>>()))
    }
}

fn held(grid: &Grid, shard: Shard) -> Vec<Block> {
    block::all(grid).into_iter().filter(|block| shard.holds(block.segment)).collect()
}

struct ShardTable(Scanner);

impl Answerer for ShardTable {
    fn answer(&self, jobs: &[Job]) -> Vec<Result<Vec<u8>>> {
        self.0.answer(jobs, |_, ciphertexts| {
            let values = ciphertexts.iter().flat_map(|block| block.mask.iter().chain(block.body));
            let mut part = Vec::new();
            bits::pack(values.copied(), PART_BITS, &mut part);
            part
        })
    }
}

struct Sheet {
    first_row: u64,
    shape: Shape,
    blocks: Vec<Block>,
}

impl Sheet {
    fn new(grid: &Grid, sheet: u64) -> Result<Self> {
        ErrorKind::InvalidInput
            .unless(sheet < grid.sheets as u64, "the table has no such sheet")?;
        let full = grid.lane_rows * grid.lanes as u64;
        let first_row = sheet * full;
        let blocks = block::all(grid).into_iter().filter(|block| block.sheet as u64 == sheet);
        let shape = Shape { rows: full.min(grid.shape.rows - first_row), ..grid.shape };
        Ok(Self { first_row, shape, blocks: blocks.collect() })
    }
}

struct RowsFrom<'a> {
    first_row: u64,
    rows: FlatRows<'a>,
}

impl Rows for RowsFrom<'_> {
    fn row(&self, table: u32, row: u64) -> &[u8] {
        self.rows.row(table, row - self.first_row)
    }
}
