//! A block, and the order of its parts in its segment.

use std::ops::Range;

use super::super::grid::Grid;
use super::super::ring::DEGREE;
use crate::kernel::matrix::{self, STRIP_COLUMNS};

const POLY_BYTES: usize = DEGREE * size_of::<u64>();

/// The columns of one sheet that are packed into one ciphertext.
#[derive(Clone, Copy)]
pub struct Block {
    pub segment: usize,
    pub sheet: usize,
    pub first_column: usize,
    pub width: usize,
}

/// Every block, in the order of the segments.
pub fn all(grid: &Grid) -> Vec<Block> {
    let mut blocks = Vec::new();
    for sheet in 0..grid.sheets {
        for (index, width) in grid.block_widths(sheet).enumerate() {
            let first_column = index * grid.block_columns();
            blocks.push(Block { segment: blocks.len(), sheet, first_column, width });
        }
    }
    blocks
}

/// Byte ranges in a segment. Words are little-endian.
pub struct Parts {
    /// The table's bytes, as a [`matrix`].
    pub data: Range<usize>,
    /// The matrix that takes the client's key to its share of the ciphertext's body.
    pub packing: Range<usize>,
    /// The ciphertext's mask, which is the same for every query.
    pub mask: Range<usize>,
    /// What a wide block multiplies the client's second key by. Otherwise empty.
    pub conjugate_digit: Range<usize>,
}

impl Parts {
    pub fn new(grid: &Grid, width: usize) -> Self {
        let data = 0..matrix::bytes(grid.height(), width);
        let packing_bytes = width.next_multiple_of(STRIP_COLUMNS) * DEGREE * size_of::<u32>();
        let packing = data.end..data.end + packing_bytes;
        let mask = packing.end..packing.end + POLY_BYTES;
        let conjugate_digit = mask.end..mask.end + POLY_BYTES * usize::from(grid.wide);
        Self { data, packing, mask, conjugate_digit }
    }

    pub fn bytes(&self) -> usize {
        self.conjugate_digit.end
    }
}

/// A run of a block's columns that holds the same bytes of each row of one lane.
pub struct Piece {
    pub table: u32,
    /// The lane's rows in its table.
    pub rows: Range<u64>,
    pub row_bytes: Range<usize>,
    pub first_column: usize,
}

impl Piece {
    /// The piece with the table's row that it holds at this height, if it reaches so far.
    pub fn at(&self, offset: usize) -> Option<(&Self, u64)> {
        let row = self.rows.start + offset as u64;
        (row < self.rows.end).then_some((self, row))
    }
}

impl Block {
    /// Each table that has columns here, with those columns.
    pub fn tables(&self, grid: &Grid) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        overlaps(self.first_column..self.first_column + self.width, grid.table_stride())
    }

    pub fn pieces(&self, grid: &Grid) -> Vec<Piece> {
        let row_bytes = grid.shape.row_bytes as usize;
        let mut pieces = Vec::new();
        for (table, columns) in self.tables(grid) {
            let start = self.first_column + columns.start - table * grid.table_stride();
            let end = (start + columns.len()).min(grid.lanes * row_bytes);
            for (lane, within) in overlaps(start..end, row_bytes) {
                let first_row = (self.sheet * grid.lanes + lane) as u64 * grid.lane_rows;
                let first_byte = start + within.start - lane * row_bytes;
                pieces.push(Piece {
                    table: table as u32,
                    rows: first_row..grid.shape.rows.min(first_row + grid.lane_rows),
                    row_bytes: first_byte..first_byte + within.len(),
                    first_column: columns.start + within.start,
                });
            }
        }
        pieces
    }
}

/// Cuts a range at the multiples of `step`. Gives the number of each step that it touches, and
/// their overlap, counted from the range's start.
pub fn overlaps(range: Range<usize>, step: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    let Range { start, end } = range;
    (start / step..end.div_ceil(step)).map(move |index| {
        (index, (index * step).max(start) - start..((index + 1) * step).min(end) - start)
    })
}
