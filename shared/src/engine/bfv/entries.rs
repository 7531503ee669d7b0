//! Entries: what a query selects. An entry is as many whole rows as fit its plaintext digits.
//!
//! Entries are stored under a public pseudorandom mask. Every table then looks uniform, so the
//! noise does not depend on the data.

use crate::math::{bits, secret};
#[cfg(feature = "server")]
use crate::table::Rows;
use crate::table::Shape;

/// How a table is cut into entries, and an entry into parts of equal length.
#[derive(Clone, Copy, Debug)]
pub struct Entries {
    pub shape: Shape,
    /// Bits of data in a plaintext coefficient or slot.
    pub digit_bits: u32,
    /// The fewest parts that hold a row.
    pub parts: usize,
    #[cfg_attr(not(feature = "server"), expect(dead_code))]
    part_bytes: usize,
    rows_each: u64,
}

impl Entries {
    /// A part has `part_digits` digits, a multiple of 8.
    pub fn new(shape: Shape, digit_bits: u32, part_digits: usize) -> Self {
        let (row_bytes, part_bytes) =
            (shape.row_bytes as usize, part_digits / 8 * digit_bits as usize);
        let parts = row_bytes.div_ceil(part_bytes);
        let rows_each = (parts * part_bytes / row_bytes) as u64;
        Self { shape, digit_bits, parts, part_bytes, rows_each }
    }

    /// Entries in each table.
    pub fn count(&self) -> u64 {
        self.shape.rows.div_ceil(self.rows_each)
    }

    /// The entry that holds a row, and the row's place in it, in constant time.
    pub fn locate(&self, row: u64) -> (u64, u64) {
        secret::div_rem(row, self.rows_each)
    }

    /// The digits of one part. Rows past the end of the table are zeros.
    #[cfg(feature = "server")]
    pub fn part(
        &self,
        seed: &[u8; 32],
        rows: &dyn Rows,
        table: u32,
        entry: u64,
        part: usize,
    ) -> Vec<u64> {
        let (row_bytes, start) = (self.shape.row_bytes as usize, part * self.part_bytes);
        let mut bytes = self.mask(seed, table, entry, start, self.part_bytes);
        let first = entry * self.rows_each;
        let mut rest = bytes.as_mut_slice();
        let mut offset = start % row_bytes;
        for row in first + (start / row_bytes) as u64..self.shape.rows.min(first + self.rows_each) {
            let data = &rows.row(table, row)[offset..];
            let (taken, after) = rest.split_at_mut(data.len().min(rest.len()));
            xor(taken, data);
            (rest, offset) = (after, 0);
        }
        bits::unpack(&bytes, self.digit_bits).take(self.part_digits()).collect()
    }

    /// A row, from the digits of the entry that holds it.
    pub fn read_row(
        &self,
        seed: &[u8; 32],
        table: u32,
        row: u64,
        digits: impl IntoIterator<Item = u64>,
    ) -> Vec<u8> {
        let mut bytes = Vec::new();
        bits::pack(digits, self.digit_bits, &mut bytes);
        let ((entry, place), row_bytes) = (self.locate(row), self.shape.row_bytes as usize);
        let start = place as usize * row_bytes;
        let mut row = self.mask(seed, table, entry, start, row_bytes);
        xor(&mut row, &bytes[start..]);
        row
    }

    #[cfg(feature = "server")]
    fn part_digits(&self) -> usize {
        self.part_bytes * 8 / self.digit_bits as usize
    }

    /// The mask of an entry, from its byte number `start`.
    fn mask(&self, seed: &[u8; 32], table: u32, entry: u64, start: usize, len: usize) -> Vec<u8> {
        let mut hasher = blake3::Hasher::new_keyed(seed);
        hasher.update(b"unasked/1 bfv mask").update(&table.to_le_bytes());
        let mut stream = hasher.update(&entry.to_le_bytes()).finalize_xof();
        stream.set_position(start as u64);
        let mut mask = vec![0; len];
        stream.fill(&mut mask);
        mask
    }
}

fn xor(target: &mut [u8], other: &[u8]) {
    for (x, y) in target.iter_mut().zip(other) {
        *x ^= y;
    }
}
