//! What independent blocks allow: rebuilding one sheet, and sharing a table among machines.

use std::ops::Range;

use super::super::Packed;
use super::super::geometry::Geometry;
use super::super::params::{DEGREE, Q, Q_BITS};
use super::block::{self, Block, SegmentRanges};
use super::preprocess;
use super::received::Query;
use super::scan::{Ciphertext, Scanner, check_segments};
use super::select::Selector;
use crate::Result;
use crate::engine::{ALL_SHEETS, Answerer, Blocks, Job, Segment, SegmentSink, Setup, Shard};
use crate::error::ensure;
use crate::kernel::matrix;
use crate::math::bits;
use crate::table::{FlatRows, Params, Rows, Shape};

/// A shard's part of an answer holds the mask and body of each of its blocks, still modulo `q`.
const PART_BITS: u32 = Q_BITS;

impl Blocks for Packed {
    fn sheet_rows(&self, setup: &Setup) -> Result<u64> {
        Geometry::of(setup).map(|geometry| geometry.sheet_rows())
    }

    fn read_sheet(&self, setup: &Setup, segments: &[Segment], sheet: u64) -> Result<Vec<u8>> {
        let geometry = Geometry::of(setup)?;
        check_segments(&geometry, &block::all(&geometry), segments)?;
        let Sheet { first_row, shape, blocks } = Sheet::new(&geometry, sheet)?;
        let row_bytes = shape.row_bytes as usize;
        let mut rows = vec![0; shape.bytes() as usize];
        for block in blocks {
            let data = &segments[block.segment][SegmentRanges::new(&geometry, block.width).data];
            let slices = block.slices(&geometry);
            matrix::read_rows(geometry.height(), data, |offset, bytes| {
                for (slice, row) in slices.iter().filter_map(|slice| slice.at(offset)) {
                    let place = (u64::from(slice.table) * shape.rows + row - first_row) as usize;
                    let out = &mut rows[place * row_bytes..][slice.row_bytes.clone()];
                    out.copy_from_slice(&bytes[slice.first_column..][..slice.row_bytes.len()]);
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
        let geometry = Geometry::of(setup)?;
        let Sheet { first_row, shape, blocks } = Sheet::new(&geometry, sheet)?;
        ensure!(rows.len() as u64 == shape.bytes(), InvalidInput, "the rows do not fill the sheet");
        let rows = SheetRows { first_row, rows: FlatRows { shape, bytes: rows } };
        preprocess::write_blocks(&geometry, &setup.seed, &blocks, &rows, segments, out)
    }

    /// Only `k` can differ, and a block that decodes with some `k` decodes with any larger one.
    fn merge_params(&self, first: &Params, second: &Params) -> Result<Params> {
        let [lane_rows, lanes, first_bits, wide] = first.exactly()?;
        let [_, _, second_bits, _] = second.exactly()?;
        Ok(Params(vec![lane_rows, lanes, first_bits.max(second_bits), wide]))
    }

    fn open_shard(
        &self,
        setup: &Setup,
        shard: Shard,
        segments: Vec<Segment>,
    ) -> Result<Box<dyn Answerer>> {
        let geometry = Geometry::of(setup)?;
        Ok(Box::new(ShardTable(Scanner::new(geometry, held(&geometry, shard), segments)?)))
    }

    fn part_bytes(&self, setup: &Setup, shard: Shard, sheets: Range<usize>) -> Result<u64> {
        let held = held(&Geometry::of(setup)?, shard).into_iter();
        let values =
            held.filter(|block| sheets.contains(&block.sheet)).map(|block| DEGREE + block.width);
        Ok(values.sum::<usize>() as u64 * u64::from(PART_BITS / 8))
    }

    fn merge(
        &self,
        setup: &Setup,
        query: &[u8],
        sheets: Range<usize>,
        parts: &[&[u8]],
    ) -> Result<Vec<u8>> {
        let geometry = Geometry::of(setup)?;
        let query = Query::new(&geometry, query)?;
        ensure!(!parts.is_empty(), InvalidAnswer, "no shard has answered");
        let mut values = Vec::new();
        for (part, index) in parts.iter().zip(0..) {
            let shard = Shard { index, count: parts.len() as u32 };
            let expected = self.part_bytes(setup, shard, sheets.clone())?;
            ensure!(
                part.len() as u64 == expected,
                InvalidAnswer,
                "a shard's part has the wrong length"
            );
            values
                .push(bits::unpack(part, PART_BITS).map(|x| Q.reduce_once(x)).collect::<Vec<_>>());
        }
        let mut unread: Vec<&[u64]> = values.iter().map(Vec::as_slice).collect();
        let blocks =
            block::all(&geometry).into_iter().filter(|block| sheets.contains(&block.sheet));
        let ciphertexts = blocks.map(|block| {
            let part = &mut unread[block.segment % parts.len()];
            let (mask, body) = part[..DEGREE + block.width].split_at(DEGREE);
            *part = &part[DEGREE + block.width..];
            Ciphertext { mask, body }
        });
        Ok(Selector::new(geometry, &setup.seed).answer(query, &ciphertexts.collect::<Vec<_>>()))
    }
}

/// The blocks that a shard holds.
fn held(geometry: &Geometry, shard: Shard) -> Vec<Block> {
    block::all(geometry).into_iter().filter(|block| shard.holds(block.segment)).collect()
}

struct ShardTable(Scanner);

impl Answerer for ShardTable {
    fn answer(&self, jobs: &[Job]) -> Vec<Result<Vec<u8>>> {
        self.answer_within(jobs, ALL_SHEETS)
    }

    fn answer_within(&self, jobs: &[Job], sheets: Range<usize>) -> Vec<Result<Vec<u8>>> {
        self.0.answer(jobs, sheets, |_, ciphertexts| {
            let values = ciphertexts.iter().flat_map(|block| block.mask.iter().chain(block.body));
            let mut part = Vec::new();
            bits::pack(values.copied(), PART_BITS, &mut part);
            part
        })
    }
}

/// One sheet, seen as a small table of its own.
struct Sheet {
    first_row: u64,
    shape: Shape,
    blocks: Vec<Block>,
}

impl Sheet {
    fn new(geometry: &Geometry, sheet: u64) -> Result<Self> {
        ensure!(sheet < geometry.sheets as u64, InvalidInput, "the table has no such sheet");
        let full = geometry.sheet_rows();
        let first_row = sheet * full;
        let blocks = block::all(geometry).into_iter().filter(|block| block.sheet as u64 == sheet);
        let shape = Shape { rows: full.min(geometry.shape.rows - first_row), ..geometry.shape };
        Ok(Self { first_row, shape, blocks: blocks.collect() })
    }
}

/// The rows of one sheet, under their numbers in the whole table.
struct SheetRows<'a> {
    first_row: u64,
    rows: FlatRows<'a>,
}

impl Rows for SheetRows<'_> {
    fn row(&self, table: u32, row: u64) -> &[u8] {
        self.rows.row(table, row - self.first_row)
    }
}
