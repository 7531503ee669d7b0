//! `vectorized`: many tables share the slots of each ciphertext, with one cycle of slots for each.
//!
//! The idea is from Mughees and Ren, "Vectorized Batch Private Information Retrieval". [`merged`] is
//! their protocol, and this module a simpler one in two dimensions, which is the default.
//!
//! A table's entries form a square. For each side of the square, the query has a 1 in one slot of
//! the table's cycle. The rotations of that ciphertext are the selectors, so in every slot exactly
//! one selector is 1. Which one it is differs from slot to slot, and the build shifts the entries
//! in each slot to match. Every slot of the result therefore holds its own share of the wanted
//! entry, and all the tables' answers arrive in one ciphertext with no further work.

mod merged;
#[cfg(feature = "server")]
mod offers;
#[cfg(feature = "server")]
mod server;
#[cfg(all(test, feature = "server"))]
mod tests;

use std::ops::RangeInclusive;

use zeroize::Zeroizing;

use self::merged::Merged;
use super::client;
use super::entries::Entries;
use super::format::{CiphertextRun, Format, Geometry, small_params};
use super::scheme::{
    Coefficients, KeyKind, MULTIPLICATIVE, ModSwitched, Noise, Poly, Precision, Ring, SecretKey,
    Slots,
};
use crate::Result;
use crate::engine::{Engine, Querier, Setup, Sizes, Work};
use crate::math::secret;
use crate::table::Shape;

const RING: &Ring = &MULTIPLICATIVE;

/// Bits of data in a slot. The least prime that gives slots at this degree is 2^16 + 1.
const PLAINTEXT_BITS: RangeInclusive<u32> = 16..=22;

/// The range of `log2` of the slots in a cycle.
const CYCLE_BITS: RangeInclusive<u32> = 3..=12;

pub struct Vectorized;

impl Engine for Vectorized {
    fn sizes(&self, setup: &Setup) -> Result<Sizes> {
        let format = if is_merged(setup) {
            Merged::parse(setup)?.format()
        } else {
            Square::parse(setup)?.format()
        };
        Ok(format.sizes())
    }

    fn querier(&self, setup: &Setup, _hint: Vec<u8>, work: &mut Work) -> Result<Box<dyn Querier>> {
        if is_merged(setup) {
            return Ok(client::querier(Merged::parse(setup)?, setup, work));
        }
        Ok(client::querier(Square::parse(setup)?, setup, work))
    }
}

fn is_merged(setup: &Setup) -> bool {
    setup.params.0.len() == merged::PARAMS
}

/// The square that each table's entries form. Tables are taken in groups that fill a ciphertext.
#[derive(Clone, Copy, Debug)]
struct Square {
    entries: Entries,
    t: u64,
    /// Slots in a cycle, which is also the number of values in a part of an entry.
    length: usize,
    /// Selectors in each dimension. A second side of 1 means that the dimension is not used.
    sides: [usize; 2],
    /// Low bits that each dimension's ciphertexts leave out.
    dropped: [u32; 2],
    precision: Precision,
}

fn is_supported(shape: &Shape) -> bool {
    (shape.span, shape.fetches) == (1, 1)
}

impl Square {
    fn parse(setup: &Setup) -> Result<Self> {
        let [
            plaintext_bits,
            cycle_bits,
            first,
            second,
            first_dropped,
            second_dropped,
            a_bits,
            b_bits,
        ] = small_params(setup)?;
        let in_range = is_supported(&setup.shape)
            && PLAINTEXT_BITS.contains(&plaintext_bits)
            && CYCLE_BITS.contains(&cycle_bits);
        let square = in_range.then(|| Self {
            entries: Entries::new(setup.shape, plaintext_bits, 1 << cycle_bits),
            t: Slots::prime_above(RING, plaintext_bits),
            length: 1 << cycle_bits,
            sides: [first as usize, second as usize],
            dropped: [first_dropped, second_dropped],
            precision: Precision { a_bits, b_bits },
        });
        Self::checked(square.filter(Self::holds_the_tables))
    }

    fn holds_the_tables(&self) -> bool {
        let rotates = |side| self.periods(side).all(usize::is_power_of_two);
        self.sides[0] as u64 * self.sides[1] as u64 >= self.entries.count()
            && self.sides.into_iter().all(rotates)
    }

    /// Tables in a group.
    fn width(&self) -> usize {
        RING.degree() / self.length
    }

    fn groups(&self) -> usize {
        (self.entries.shape.tables as usize).div_ceil(self.width())
    }

    fn dimensions(&self) -> &[usize] {
        &self.sides[..if self.sides[1] > 1 { 2 } else { 1 }]
    }

    /// How many selectors each of a side's ciphertexts gives. If that is fewer than the slots in a
    /// cycle, the ciphertext repeats its 1 with that period, which must divide the cycle's length.
    fn periods(&self, side: usize) -> impl Iterator<Item = usize> + use<> {
        let length = self.length;
        (0..side).step_by(length).map(move |start| length.min(side - start))
    }

    /// The noise of a dimension's selectors, on average. Each is a rotation of the one before.
    fn selector_noise(&self, dimension: usize) -> Noise {
        let rotations = (self.sides[dimension].min(self.length) - 1) as f64 / 2.0;
        Noise::fresh(RING, self.dropped[dimension]).key_switched(rotations)
    }
}

impl Geometry for Square {
    fn format(&self) -> Format {
        let mut queries = [CiphertextRun::default(); 2];
        for ((run, side), dropped) in queries.iter_mut().zip(self.dimensions()).zip(self.dropped) {
            *run = CiphertextRun { count: self.groups() * side.div_ceil(self.length), dropped };
        }
        let square = (self.sides[1] > 1).then_some(KeyKind::Square);
        Format {
            ring: RING,
            t: self.t,
            keys: [Slots::rotation(RING, self.length)].into_iter().chain(square).collect(),
            queries,
            answers: self.groups() * self.entries.parts,
            precision: self.precision,
        }
    }

    fn noise(&self) -> Noise {
        let scanned = self.selector_noise(0).times_plain(self.t).summed(self.sides[0] as f64);
        match self.sides[1] {
            1 => scanned,
            side => scanned.times(self.selector_noise(1), self.t).summed(side as f64),
        }
    }

    /// The query is ordered by dimension, then by group, then along the side. Every slot is
    /// compared with its table's coordinate by a bit mask, so no branch or address depends on it.
    fn select(&self, rows: &[u64], query: &mut [Poly<Coefficients>]) {
        let (slots, mut query) = (Slots::new(RING, self.t), query.iter_mut());
        let locate = |&row| {
            let (second, first) = secret::div_rem(self.entries.locate(row).0, self.sides[0] as u64);
            [first, second]
        };
        let coordinates = Zeroizing::new(rows.iter().map(locate).collect::<Vec<_>>());
        for (dimension, &side) in self.dimensions().iter().enumerate() {
            for group in coordinates.chunks(self.width()) {
                for ((at, period), b) in self.periods(side).enumerate().zip(&mut query) {
                    let is_chosen = |place: usize| {
                        let (slot, cycle) = (place / self.width(), place % self.width());
                        let coordinate = (at * self.length + slot % period) as u64;
                        let mask =
                            |wanted: &[u64; 2]| secret::equal_mask(wanted[dimension], coordinate);
                        group.get(cycle).map_or(0, mask) & 1
                    };
                    slots.add_to(b, (0..RING.degree()).map(is_chosen));
                }
            }
        }
    }

    /// The answer is ordered by group, and then by part.
    fn read(
        &self,
        secret: &SecretKey,
        seed: &[u8; 32],
        rows: &[u64],
        answer: Vec<ModSwitched>,
    ) -> Vec<Vec<u8>> {
        let (slots, width) = (Slots::new(RING, self.t), self.width());
        let decode = |part| slots.decode(secret.decrypt(part, self.precision, self.t));
        let parts: Vec<_> = answer.iter().map(decode).collect();
        let read = |(table, &row): (usize, &u64)| {
            let parts = &parts[table / width * self.entries.parts..][..self.entries.parts];
            let values = parts.iter().flat_map(|part| part[table % width..].iter().step_by(width));
            self.entries.read_row(seed, table as u32, row, values.copied())
        };
        rows.iter().enumerate().map(read).collect()
    }
}
