//! Entries, which are what a query selects. An entry is as many whole rows as fit in its
//! plaintexts.
//!
//! Entries are whitened: they are stored XORed with a public pseudorandom stream. Every table then
//! looks uniform, so the noise does not depend on the data.

use zeroize::Zeroizing;

use crate::math::{bits, secret};
#[cfg(feature = "server")]
use crate::table::Rows;
use crate::table::Shape;

/// How a table is cut into entries, and an entry into parts of equal length.
#[derive(Clone, Copy, Debug)]
pub struct Entries {
    pub shape: Shape,
    /// Bits of data in a plaintext coefficient or slot.
    pub plaintext_bits: u32,
    /// The fewest parts that hold a row.
    pub parts: usize,
    part_bytes: usize,
    rows_each: u64,
}

impl Entries {
    /// `part_values` is the number of coefficients or slots in a part. They fill whole bytes.
    pub fn new(shape: Shape, plaintext_bits: u32, part_values: usize) -> Self {
        let (row_bytes, part_bytes) =
            (shape.row_bytes as usize, part_values * plaintext_bits as usize / 8);
        let parts = row_bytes.div_ceil(part_bytes);
        let rows_each = (parts * part_bytes / row_bytes) as u64;
        Self { shape, plaintext_bits, parts, part_bytes, rows_each }
    }

    /// Entries in each table.
    pub fn count(&self) -> u64 {
        self.shape.rows.div_ceil(self.rows_each)
    }

    /// The entry that holds a row, and the row's place in it, in constant time.
    pub fn locate(&self, row: u64) -> (u64, u64) {
        secret::div_rem(row, self.rows_each)
    }

    /// The plaintext values of one part, each below `2^plaintext_bits`. Rows past the end of the
    /// table are zeros.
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
        let mut bytes = self.whitening(seed, table, entry, start, self.part_bytes);
        let first = entry * self.rows_each;
        let mut rest = bytes.as_mut_slice();
        let mut offset = start % row_bytes;
        for row in first + (start / row_bytes) as u64..self.shape.rows.min(first + self.rows_each) {
            let data = &rows.row(table, row)[offset..];
            let (taken, after) = rest.split_at_mut(data.len().min(rest.len()));
            xor(taken, data);
            (rest, offset) = (after, 0);
        }
        bits::unpack(&bytes, self.plaintext_bits).take(self.part_values()).collect()
    }

    /// A row, from the plaintext values of the entry that holds it. It reads the whole entry and
    /// picks the row with bit masks, so no address depends on which row is wanted.
    pub fn read_row(
        &self,
        seed: &[u8; 32],
        table: u32,
        row: u64,
        values: impl IntoIterator<Item = u64>,
    ) -> Vec<u8> {
        let ((entry, wanted), row_bytes) = (self.locate(row), self.shape.row_bytes as usize);
        let mut bytes = Zeroizing::new(Vec::with_capacity(self.parts * self.part_bytes));
        bits::pack(values, self.plaintext_bits, &mut bytes);
        let whitening = Zeroizing::new(self.whitening(seed, table, entry, 0, bytes.len()));
        xor(&mut bytes, &whitening);
        let mut row = vec![0; row_bytes];
        for (candidate, place) in bytes.chunks_exact(row_bytes).zip(0..) {
            let keep = secret::equal_mask(place, wanted) as u8;
            row.iter_mut().zip(candidate).for_each(|(byte, found)| *byte |= found & keep);
        }
        row
    }

    #[cfg(feature = "server")]
    fn part_values(&self) -> usize {
        self.part_bytes * 8 / self.plaintext_bits as usize
    }

    /// The stream that whitens an entry, from its byte number `start` on.
    fn whitening(
        &self,
        seed: &[u8; 32],
        table: u32,
        entry: u64,
        start: usize,
        len: usize,
    ) -> Vec<u8> {
        let mut hasher = blake3::Hasher::new_keyed(seed);
        hasher.update(b"unasked/1 bfv mask").update(&table.to_le_bytes());
        let mut stream = hasher.update(&entry.to_le_bytes()).finalize_xof();
        stream.set_position(start as u64);
        let mut whitening = vec![0; len];
        stream.fill(&mut whitening);
        whitening
    }
}

fn xor(target: &mut [u8], other: &[u8]) {
    for (x, y) in target.iter_mut().zip(other) {
        *x ^= y;
    }
}
