//! `vectorized`: many tables share the slots of each ciphertext, one lane of slots for each.
//!
//! A lane's entries form a square. For each side the query has a 1 in one slot, and its rotations
//! are the selectors: in every slot, exactly one of them is 1. Which one differs from slot to
//! slot, and the table is laid out askew to match. So each slot of the result gets its digit of
//! the wanted entry, and the answers of all lanes arrive merged, with no rotation or mask.

#[cfg(feature = "server")]
mod offers;
#[cfg(feature = "server")]
mod server;
#[cfg(all(test, feature = "server"))]
mod tests;

use std::ops::RangeInclusive;

use zeroize::Zeroizing;

use super::client;
use super::entries::Entries;
use super::format::{Format, Plan, Run, small_params};
use super::scheme::{
    Coefficients, KeyKind, MULTIPLICATIVE, Noise, Poly, Precision, Ring, SecretKey, Slots, Switched,
};
use crate::Result;
use crate::engine::{Engine, Querier, Setup, Sizes, Work};
use crate::math::secret;
use crate::table::Shape;

const RING: &Ring = &MULTIPLICATIVE;

/// Bits of data in a slot. No smaller prime has slots at this degree.
const DIGIT_BITS: RangeInclusive<u32> = 16..=22;

/// A lane has two to one of these slots.
const LANE_BITS: RangeInclusive<u32> = 3..=12;

pub struct Vectorized;

impl Engine for Vectorized {
    fn sizes(&self, setup: &Setup) -> Result<Sizes> {
        Ok(Lanes::parse(setup)?.format().sizes())
    }

    fn querier(&self, setup: &Setup, _hint: Vec<u8>, work: &mut Work) -> Result<Box<dyn Querier>> {
        Ok(client::querier(Lanes::parse(setup)?, setup, work))
    }
}

/// The tables, in groups that fill a ciphertext's lanes.
#[derive(Clone, Copy, Debug)]
struct Lanes {
    entries: Entries,
    t: u64,
    /// Slots in a lane, which are the digits in a part of an entry.
    length: usize,
    /// Selectors in each dimension. A second dimension of 1 does not exist.
    sides: [usize; 2],
    /// Low bits that each dimension's ciphertexts leave out.
    dropped: [u32; 2],
    precision: Precision,
}

fn is_served(shape: &Shape) -> bool {
    (shape.span, shape.fetches) == (1, 1)
}

impl Lanes {
    fn parse(setup: &Setup) -> Result<Self> {
        let [digit_bits, lane_bits, first, second, first_dropped, second_dropped, a_bits, b_bits] =
            small_params(setup)?;
        let in_range = is_served(&setup.shape)
            && DIGIT_BITS.contains(&digit_bits)
            && LANE_BITS.contains(&lane_bits);
        let lanes = in_range.then(|| Self {
            entries: Entries::new(setup.shape, digit_bits, 1 << lane_bits),
            t: Slots::prime_above(RING, digit_bits),
            length: 1 << lane_bits,
            sides: [first as usize, second as usize],
            dropped: [first_dropped, second_dropped],
            precision: Precision { a_bits, b_bits },
        });
        Self::checked(lanes.filter(Self::holds_the_tables))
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

    /// The selectors that each ciphertext of a side gives. One that gives fewer than a lane has
    /// slots repeats its 1 with that period, which must divide the lane.
    fn periods(&self, side: usize) -> impl Iterator<Item = usize> + use<> {
        let length = self.length;
        (0..side).step_by(length).map(move |start| length.min(side - start))
    }

    /// The noise of a dimension's selectors, on average. Each is one rotation of the last.
    fn selector_noise(&self, dimension: usize) -> Noise {
        let rotations = (self.sides[dimension].min(self.length) - 1) as f64 / 2.0;
        Noise::fresh(RING, self.dropped[dimension]).key_switched(rotations)
    }
}

impl Plan for Lanes {
    fn format(&self) -> Format {
        let mut queries = [Run::default(); 2];
        for ((run, side), dropped) in queries.iter_mut().zip(self.dimensions()).zip(self.dropped) {
            *run = Run { count: self.groups() * side.div_ceil(self.length), dropped };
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

    /// The query runs through a side's ciphertexts, then the groups, then the dimensions.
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
                        let (slot, lane) = (place / self.width(), place % self.width());
                        let coordinate = (at * self.length + slot % period) as u64;
                        let mask =
                            |wanted: &[u64; 2]| secret::equal_mask(wanted[dimension], coordinate);
                        group.get(lane).map_or(0, mask) & 1
                    };
                    slots.add_to(b, (0..RING.degree()).map(is_chosen));
                }
            }
        }
    }

    /// The answer runs through the parts, then the groups.
    fn read(
        &self,
        secret: &SecretKey,
        seed: &[u8; 32],
        rows: &[u64],
        answer: Vec<Switched>,
    ) -> Vec<Vec<u8>> {
        let (slots, width) = (Slots::new(RING, self.t), self.width());
        let decode = |part| slots.decode(secret.decrypt(part, self.precision, self.t));
        let parts: Vec<_> = answer.iter().map(decode).collect();
        let read = |(table, &row): (usize, &u64)| {
            let parts = &parts[table / width * self.entries.parts..][..self.entries.parts];
            let digits = parts.iter().flat_map(|part| part[table % width..].iter().step_by(width));
            self.entries.read_row(seed, table as u32, row, digits.copied())
        };
        rows.iter().enumerate().map(read).collect()
    }
}
