//! Where a table's rows lie among the scan's rows and columns, and the message sizes that follow.
//!
//! A lane is a run of consecutive rows, as many columns wide as a row has bytes. A sheet is several
//! lanes side by side, and a query fetches one row of one sheet. A batch has one sheet, on which
//! the tables lie side by side, each with its own range of the selection vector. Sheets are cut
//! into blocks, one for each ciphertext of the answer. `docs/packed-spec.md` has a drawing.

use super::params::{
    ANSWER_BODY_BITS, ANSWER_MASK_BITS, DEGREE, KEY_BITS, MAX_CIPHERTEXTS, MAX_LANE_ROWS,
    MAX_SELECTION_ROWS, MAX_SHEETS, RGSW_BODY_ROW_BITS, SELECTION_BITS,
};
use super::query::QueryPart;
use crate::engine::{Setup, Sizes};
use crate::table::Shape;
use crate::{ErrorKind, Result};

/// Each table starts on a multiple of this many columns, since the scan works on 16 at a time.
const TABLE_ALIGNMENT: usize = 16;

pub const ANSWER_MASK_BYTES: usize = DEGREE * ANSWER_MASK_BITS as usize / 8;

/// The arrangement of one dataset, whose parameters are known to be in range.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub shape: Shape,
    /// Rows of the table in a full lane.
    pub lane_rows: u64,
    /// Lanes of each table on a full sheet.
    pub lanes: usize,
    /// `k`: the bits sent for each entry of the selection vector.
    pub selection_bits: u32,
    /// Whether a block fills both halves of its ciphertext, at the price of a second key.
    pub wide: bool,
    pub sheets: usize,
}

impl Geometry {
    /// Reads and checks untrusted parameters.
    pub fn of(setup: &Setup) -> Result<Self> {
        Self::new(setup.shape, setup.params.exactly()?).ok_or_else(|| {
            ErrorKind::InvalidManifest.because("the engine's parameters are out of range")
        })
    }

    pub fn new(shape: Shape, [lane_rows, lanes, selection_bits, wide]: [u64; 4]) -> Option<Self> {
        let tables = u64::from(shape.tables);
        let in_range = shape.fetches == 1
            && (1..=MAX_LANE_ROWS).contains(&lane_rows)
            && lane_rows.is_multiple_of(shape.span.into())
            && lane_rows * tables <= MAX_SELECTION_ROWS
            && (1..=shape.rows.div_ceil(lane_rows)).contains(&lanes)
            && SELECTION_BITS.contains(&selection_bits)
            && wide <= 1;
        if !in_range {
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
            selection_bits: selection_bits as u32,
            wide: wide == 1,
            sheets: sheets as usize,
        })
    }

    /// Entries of the selection vector for each table: a multiple of 8, so that they fill bytes.
    pub fn height(&self) -> usize {
        (self.lane_rows as usize).next_multiple_of(8)
    }

    /// Entries of the whole selection vector.
    pub fn selection_len(&self) -> usize {
        self.height() * self.shape.tables as usize
    }

    /// Rows of the table on a full sheet.
    #[cfg(feature = "kinds")]
    pub fn sheet_rows(&self) -> u64 {
        self.lane_rows * self.lanes as u64
    }

    /// `t`: the number of sheets, rounded up to a power of two. The extra ones count as zeros.
    #[cfg(any(feature = "server", not(feature = "kinds")))]
    pub fn padded_sheets(&self) -> usize {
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

    /// A query's parts, in their order on the wire.
    pub fn query_parts(&self) -> Vec<QueryPart> {
        let mut parts: Vec<_> =
            (0..self.selection_len().div_ceil(DEGREE)).map(QueryPart::Selection).collect();
        parts.push(QueryPart::PackingKey);
        if self.sheets > 1 {
            parts.extend([QueryPart::RgswMaskRow, QueryPart::RgswBodyRow]);
        }
        if self.wide {
            parts.push(QueryPart::ConjugationKey);
        }
        parts
    }

    /// How many of a part's coefficients are sent, and how many bits of each.
    pub fn wire_size(&self, part: QueryPart) -> (usize, u32) {
        match part {
            QueryPart::Selection(at) => {
                (DEGREE.min(self.selection_len() - at * DEGREE), self.selection_bits)
            }
            QueryPart::RgswBodyRow => (DEGREE, RGSW_BODY_ROW_BITS),
            QueryPart::PackingKey | QueryPart::RgswMaskRow | QueryPart::ConjugationKey => {
                (DEGREE, KEY_BITS)
            }
        }
    }

    pub fn sizes(&self) -> Sizes {
        let rgsw_bits = if self.sheets > 1 { KEY_BITS + RGSW_BODY_ROW_BITS } else { 0 };
        let key_bits = KEY_BITS * (1 + u32::from(self.wide)) + rgsw_bits;
        let query =
            (self.selection_len() * self.selection_bits as usize + DEGREE * key_bits as usize) / 8;
        let answer = self.block_widths(0).len() * ANSWER_MASK_BYTES + body_bytes(self.columns(0));
        Sizes { query: query as u64, answer: answer as u64, hint: 0, keys: 0 }
    }
}

/// The bytes that an answer's bodies take for this many columns.
pub fn body_bytes(columns: usize) -> usize {
    (columns * ANSWER_BODY_BITS as usize).div_ceil(8)
}
