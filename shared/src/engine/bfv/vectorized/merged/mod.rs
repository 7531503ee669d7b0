//! `vectorized` with three dimensions: the protocol of Mughees and Ren, algorithms 1 to 7.
//!
//! Each table has one cycle of slots, and its entries form a cube whose first two sides are as long
//! as the cycle. A slot holds 16 bits of one entry. For each dimension the query has a 1 in one slot
//! of the cycle, so three ciphertexts serve a whole group of tables. A result has the wanted 16 bits
//! in one slot of each cycle and zeros in the rest, and the server merges many results into one.
//!
//! The paper's four products in a row need a modulus of 150 bits, and ours has 96. [`server`] says
//! how it gets the same answer from two.

#[cfg(feature = "server")]
mod offers;
#[cfg(feature = "server")]
mod server;
#[cfg(all(test, feature = "server"))]
mod tests;

use std::ops::RangeInclusive;

use zeroize::Zeroizing;

#[cfg(feature = "server")]
pub(super) use self::offers::find;
use super::{RING, is_supported};
use crate::Result;
use crate::engine::Setup;
use crate::engine::bfv::entries::Entries;
use crate::engine::bfv::format::{CiphertextRun, Format, Geometry, small_params};
use crate::engine::bfv::scheme::{
    Coefficients, KeyKind, ModSwitched, Noise, Poly, Precision, SecretKey, Slots,
};
use crate::math::secret;
use crate::table::Shape;

/// A manifest with so many parameters describes this form.
pub(super) const PARAMS: usize = 5;

/// Bits of data in a slot, and the least prime that has slots. The noise leaves no room for more.
const PLAINTEXT_BITS: u32 = 16;
const T: u64 = (1 << 16) + 1;

/// The range of `log2` of the slots in a cycle.
const CYCLE_BITS: RangeInclusive<u32> = 1..=8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Merged {
    /// Each has one part.
    entries: Entries,
    /// Slots in a cycle, the first two sides, and the results that merge into one ciphertext.
    length: usize,
    /// Low bits left out of the first dimension's ciphertexts, and of the others.
    dropped: [u32; 2],
    precision: Precision,
}

impl Merged {
    /// Gives `None` unless the cube has room for every entry.
    fn new(shape: Shape, cycle_bits: u32, dropped: [u32; 2], precision: Precision) -> Option<Self> {
        let entries = Entries::new(shape, PLAINTEXT_BITS, values_in_row(&shape));
        let fits = is_supported(&shape)
            && CYCLE_BITS.contains(&cycle_bits)
            && entries.count() <= 1 << (3 * cycle_bits);
        fits.then(|| Self { entries, length: 1 << cycle_bits, dropped, precision })
    }

    pub(super) fn parse(setup: &Setup) -> Result<Self> {
        let [cycle_bits, first_dropped, later_dropped, a_bits, b_bits] =
            small_params::<PARAMS>(setup)?;
        let precision = Precision { a_bits, b_bits };
        Self::checked(Self::new(setup.shape, cycle_bits, [first_dropped, later_dropped], precision))
    }

    /// Tables in a group.
    fn width(&self) -> usize {
        RING.degree() / self.length
    }

    fn groups(&self) -> usize {
        (self.entries.shape.tables as usize).div_ceil(self.width())
    }

    /// Slots that an entry takes, each in a plaintext of its own.
    fn values(&self) -> usize {
        values_in_row(&self.entries.shape)
    }

    /// The third side.
    fn slices(&self) -> usize {
        self.entries.count().div_ceil((self.length * self.length) as u64) as usize
    }

    /// Every value of every group, before they are merged.
    fn results(&self) -> usize {
        self.groups() * self.values()
    }
}

fn values_in_row(shape: &Shape) -> usize {
    shape.row_bytes.div_ceil(PLAINTEXT_BITS / 8) as usize
}

impl Geometry for Merged {
    /// The keys rotate a cycle by half its length, by a quarter, and so on down to one slot.
    fn format(&self) -> Format {
        let rotations = (1..=self.length.ilog2()).map(|level| Slots::rotation(RING, 1 << level));
        let run =
            |dimensions, dropped| CiphertextRun { count: dimensions * self.groups(), dropped };
        Format {
            ring: RING,
            t: T,
            keys: rotations.chain([KeyKind::Square]).collect(),
            queries: [run(1, self.dropped[0]), run(2, self.dropped[1])],
            answers: self.results().div_ceil(self.length),
            precision: self.precision,
        }
    }

    fn noise(&self) -> Noise {
        let (length, slices) = (self.length as f64, self.slices() as f64);
        let rotated =
            |dropped, copies: f64| Noise::fresh(RING, dropped).key_switched((copies - 1.0) / 2.0);
        let scanned = rotated(self.dropped[0], length).times_plain(T).summed(length);
        let selector = rotated(self.dropped[1], 1.0).times(rotated(self.dropped[1], slices), T);
        // Merging keeps one coefficient in `length`, and multiplies its noise by `length`.
        scanned.times(selector, T).summed(slices * length * length)
    }

    /// The query is ordered by dimension, then by group. Every slot is compared with its table's
    /// coordinate by a bit mask, so no branch or address depends on it.
    fn select(&self, rows: &[u64], query: &mut [Poly<Coefficients>]) {
        let (slots, bits, last) =
            (Slots::new(RING, T), self.length.ilog2(), self.length as u64 - 1);
        let locate = |&row| {
            let entry = self.entries.locate(row).0;
            let [first, second, third] = [0, 1, 2].map(|at| entry >> (at * bits) & last);
            // The server rotates the third 1 once for each slice, and it must meet the second.
            [first, second, (second + third) & last]
        };
        let coordinates = Zeroizing::new(rows.iter().map(locate).collect::<Vec<_>>());
        for (dimension, query) in query.chunks_mut(self.groups()).enumerate() {
            for (group, b) in coordinates.chunks(self.width()).zip(query) {
                let is_chosen = |place: usize| {
                    let (slot, cycle) = (place / self.width(), place % self.width());
                    let mask = |at: &[u64; 3]| secret::equal_mask(at[dimension], slot as u64);
                    group.get(cycle).map_or(0, mask) & 1
                };
                slots.add_to(b, (0..RING.degree()).map(is_chosen));
            }
        }
    }

    /// The results are ordered by group, then by value. Number `j` of an answer's ciphertext is in
    /// the coefficients that are `j` modulo `length`, and fills every slot of each cycle.
    fn read(
        &self,
        secret: &SecretKey,
        seed: &[u8; 32],
        rows: &[u64],
        answer: Vec<ModSwitched>,
    ) -> Vec<Vec<u8>> {
        let (slots, length, width) = (Slots::new(RING, T), self.length, self.width());
        let decrypt = |merged| Zeroizing::new(secret.decrypt(merged, self.precision, T));
        let plaintexts: Vec<_> = answer.iter().map(decrypt).collect();
        let separate = |result: usize| {
            let mut alone = vec![0; RING.degree()];
            let coefficients = plaintexts[result / length][result % length..].iter();
            for (to, &from) in alone.iter_mut().zip(coefficients).step_by(length) {
                *to = from;
            }
            Zeroizing::new(Zeroizing::new(slots.decode(alone))[..width].to_vec())
        };
        let results: Vec<_> = (0..self.results()).map(separate).collect();
        let read = |(table, &row): (usize, &u64)| {
            let results = &results[table / width * self.values()..][..self.values()];
            let values = results.iter().map(|cycles| cycles[table % width]);
            self.entries.read_row(seed, table as u32, row, values)
        };
        rows.iter().enumerate().map(read).collect()
    }
}
