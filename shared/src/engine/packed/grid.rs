//! Where a table's rows lie among the scan's rows and columns, and the message sizes that follow.
//!
//! A lane is a run of consecutive rows, as many columns wide as a row has bytes. A sheet is lanes
//! side by side, and a query fetches one row of one sheet. A batch has one sheet, on which the
//! tables lie side by side, each with row weights of its own. Sheets are cut into blocks, one for
//! each ciphertext of the answer.

use super::field::{ANSWER_BODY_BITS, ANSWER_MASK_BITS, Field, KEY_BITS, SELECT_BODY_BITS};
use super::ring::DEGREE;
use crate::engine::{Setup, Sizes};
use crate::table::Shape;
use crate::{ErrorKind, Result};

pub const WEIGHT_BITS: std::ops::RangeInclusive<u64> = 20..=32;
const MAX_LANE_ROWS: u64 = 1 << 18;
const MAX_WEIGHTS: u64 = 1 << 21;
const MAX_SHEETS: u64 = 2048;
const MAX_CIPHERTEXTS: u64 = 4096;
/// Each table starts on a whole strip of the scan.
const TABLE_ALIGNMENT: usize = 16;

pub const ANSWER_MASK_BYTES: usize = DEGREE * ANSWER_MASK_BITS as usize / 8;

/// A setup that is known to be in range.
#[derive(Clone, Copy)]
pub struct Grid {
    pub shape: Shape,
    pub lane_rows: u64,
    /// Lanes of each table on a full sheet.
    pub lanes: usize,
    pub weight_bits: u32,
    /// Whether a block fills both halves of its ciphertext, at the price of a second key.
    pub wide: bool,
    pub sheets: usize,
}

impl Grid {
    pub fn of(setup: &Setup) -> Result<Self> {
        Self::new(setup.shape, setup.params.exactly()?).ok_or_else(|| {
            ErrorKind::InvalidManifest.because("the engine's parameters are out of range")
        })
    }

    pub fn new(shape: Shape, [lane_rows, lanes, weight_bits, wide]: [u64; 4]) -> Option<Self> {
        let tables = u64::from(shape.tables);
        let sound = shape.fetches == 1
            && (1..=MAX_LANE_ROWS).contains(&lane_rows)
            && lane_rows.is_multiple_of(shape.span.into())
            && lane_rows * tables <= MAX_WEIGHTS
            && (1..=shape.rows.div_ceil(lane_rows)).contains(&lanes)
            && WEIGHT_BITS.contains(&weight_bits)
            && wide <= 1;
        if !sound {
            return None;
        }
        let sheets = shape.rows.div_ceil(lane_rows * lanes);
        let columns = lanes * u64::from(shape.row_bytes) * tables;
        let fits = sheets <= if tables == 1 { MAX_SHEETS } else { 1 }
            && columns <= MAX_CIPHERTEXTS * (DEGREE as u64 / 2) * (1 + wide);
        fits.then_some(Self {
            shape,
            lane_rows,
            lanes: lanes as usize,
            weight_bits: weight_bits as u32,
            wide: wide == 1,
            sheets: sheets as usize,
        })
    }

    /// Row weights for each table: a multiple of 8, so that they fill whole bytes.
    pub fn height(&self) -> usize {
        (self.lane_rows as usize).next_multiple_of(8)
    }

    pub fn weights(&self) -> usize {
        self.height() * self.shape.tables as usize
    }

    /// The sheets that a query chooses among. Those past the last count as zeros.
    pub fn choices(&self) -> usize {
        self.sheets.next_power_of_two()
    }

    /// Columns from the start of one table to that of the next.
    pub fn table_stride(&self) -> usize {
        (self.lanes * self.shape.row_bytes as usize).next_multiple_of(TABLE_ALIGNMENT)
    }

    /// The width of a sheet. The last may be narrower than the rest.
    pub fn columns(&self, sheet: usize) -> usize {
        let lanes = self.lanes as u64;
        let lanes = lanes.min(self.shape.rows.div_ceil(self.lane_rows) - sheet as u64 * lanes);
        let last_table = lanes as usize * self.shape.row_bytes as usize;
        (self.shape.tables as usize - 1) * self.table_stride() + last_table
    }

    /// The width of a full block.
    pub fn block_columns(&self) -> usize {
        if self.wide { DEGREE } else { DEGREE / 2 }
    }

    /// The widths of a sheet's blocks.
    pub fn block_widths(&self, sheet: usize) -> impl ExactSizeIterator<Item = usize> + use<> {
        let (columns, step) = (self.columns(sheet), self.block_columns());
        (0..columns).step_by(step).map(move |first| step.min(columns - first))
    }

    /// A query's polynomials, in their order on the wire.
    pub fn fields(&self) -> Vec<Field> {
        let mut fields: Vec<_> = (0..self.weights().div_ceil(DEGREE)).map(Field::Weights).collect();
        fields.push(Field::Key);
        if self.sheets > 1 {
            fields.extend([Field::SelectMask, Field::SelectBody]);
        }
        if self.wide {
            fields.push(Field::Conjugate);
        }
        fields
    }

    /// How many of a field's coefficients are sent, and how many bits of each.
    pub fn sent(&self, field: Field) -> (usize, u32) {
        match field {
            Field::Weights(at) => (DEGREE.min(self.weights() - at * DEGREE), self.weight_bits),
            Field::SelectBody => (DEGREE, SELECT_BODY_BITS),
            Field::Key | Field::SelectMask | Field::Conjugate => (DEGREE, KEY_BITS),
        }
    }

    pub fn sizes(&self) -> Sizes {
        let selector_bits = if self.sheets > 1 { KEY_BITS + SELECT_BODY_BITS } else { 0 };
        let key_bits = KEY_BITS * (1 + u32::from(self.wide)) + selector_bits;
        let query = (self.weights() * self.weight_bits as usize + DEGREE * key_bits as usize) / 8;
        let answer = self.block_widths(0).len() * ANSWER_MASK_BYTES + body_bytes(self.columns(0));
        Sizes { query: query as u64, answer: answer as u64, hint: 0, keys: 0 }
    }
}

/// The size of so many coefficients of an answer's bodies.
pub fn body_bytes(columns: usize) -> usize {
    (columns * ANSWER_BODY_BITS as usize).div_ceil(8)
}
