//! `sealpir`, `mulpir` and `xpir`: the entries form a cube, and each dimension has its selectors.
//!
//! A selector encrypts 1 at the wanted coordinate and 0 at the others. The first dimension's
//! selectors multiply the table's plaintexts, and those of each later one the results so far.

#[cfg(feature = "server")]
mod expansion;
#[cfg(feature = "server")]
mod offers;
#[cfg(feature = "server")]
mod server;
#[cfg(all(test, feature = "server"))]
mod tests;

use std::ops::RangeInclusive;

use super::client;
use super::entries::Entries;
use super::format::{Format, Plan, Run, small_params};
use super::scheme::{
    ADDITIVE, Coefficients, KeyKind, MULTIPLICATIVE, Noise, Poly, Precision, Ring, SecretKey,
    Switched,
};
use crate::Result;
use crate::engine::{Engine, Querier, Setup, Sizes, Work};
use crate::math::{Modulus, secret};
use crate::table::Shape;

/// The plaintext modulus is two to one of these.
const DIGIT_BITS: RangeInclusive<u32> = 6..=22;

/// How the selectors arrive, and how later dimensions use them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// They are expanded from one ciphertext. Results are cut into plaintexts.
    Seal,
    /// They are expanded from one ciphertext, and multiply results as ciphertexts.
    Mul,
    /// Each is sent. Results are cut into plaintexts.
    X,
}

impl Variant {
    fn ring(self) -> &'static Ring {
        if self == Self::Mul { &MULTIPLICATIVE } else { &ADDITIVE }
    }
}

impl Engine for Variant {
    fn sizes(&self, setup: &Setup) -> Result<Sizes> {
        Ok(Cube::parse(*self, setup)?.format().sizes())
    }

    fn querier(&self, setup: &Setup, _hint: Vec<u8>, work: &mut Work) -> Result<Box<dyn Querier>> {
        Ok(client::querier(Cube::parse(*self, setup)?, setup, work))
    }
}

#[derive(Clone, Copy, Debug)]
struct Cube {
    variant: Variant,
    entries: Entries,
    /// Selectors in each dimension. A later dimension of 1 does not exist, and has none.
    sides: [usize; 3],
    /// Levels of the first dimension's expansion that are done after the scan. The dimension has
    /// `2^folded` entries for each of its selectors.
    folded: u32,
    /// Low bits that the query leaves out.
    dropped: u32,
    precision: Precision,
}

fn is_served(shape: &Shape) -> bool {
    (shape.tables, shape.span, shape.fetches) == (1, 1, 1)
}

/// The automorphism that splits a level of the expansion: it negates `X^(2^level)`.
fn splitting_power(ring: &Ring, level: u32) -> usize {
    (ring.degree() >> level) + 1
}

impl Cube {
    fn parse(variant: Variant, setup: &Setup) -> Result<Self> {
        let [digit_bits, first, second, third, folded, dropped, a_bits, b_bits] =
            small_params(setup)?;
        let ring = variant.ring();
        let in_range = is_served(&setup.shape) && DIGIT_BITS.contains(&digit_bits);
        let cube = in_range.then(|| Self {
            variant,
            entries: Entries::new(setup.shape, digit_bits, ring.degree()),
            sides: [first, second, third].map(|side| side as usize),
            folded,
            dropped,
            precision: Precision { a_bits, b_bits },
        });
        Self::checked(cube.filter(|cube| cube.precision.is_workable() && cube.holds_the_table()))
    }

    /// Whether the cube can be addressed, and has room for every entry.
    fn holds_the_table(&self) -> bool {
        let [first, second, third] = self.sides.map(|side| side as u64);
        let spare_levels = match self.variant {
            Variant::X => Some(0),
            _ => self.variant.ring().degree().ilog2().checked_sub(self.levels()),
        };
        spare_levels.is_some_and(|spare| self.folded <= spare)
            && (second > 1 || third == 1)
            && (first << self.folded) * second * third >= self.entries.count()
    }

    fn t(&self) -> u64 {
        1 << self.entries.digit_bits
    }

    fn later_sides(&self) -> impl Iterator<Item = usize> + use<> {
        self.sides.into_iter().skip(1).filter(|&side| side > 1)
    }

    fn selectors(&self) -> usize {
        self.sides[0] + self.later_sides().sum::<usize>()
    }

    /// Levels of the expansion that are done before the scan.
    fn levels(&self) -> u32 {
        if self.variant == Variant::X { 0 } else { self.selectors().next_power_of_two().ilog2() }
    }

    /// Plaintexts that a result is cut into, where it is not multiplied whole.
    fn pieces(&self) -> usize {
        match self.variant {
            Variant::Mul => 1,
            _ => self.precision.bits().div_ceil(self.entries.digit_bits) as usize,
        }
    }

    /// Adds a selector's 1 to a query, which stands at `chosen` among those of `places`. All of
    /// them are touched alike. The expansion will double it `extra` times more than usual.
    fn choose(
        &self,
        query: &mut [Poly<Coefficients>],
        places: impl Iterator<Item = usize> + Clone,
        chosen: u64,
        extra: u32,
    ) {
        let one =
            (self.variant.ring().q.product() + u128::from(self.t() / 2)) / u128::from(self.t());
        let mask = |place| secret::equal_mask(place as u64, chosen);
        if self.variant == Variant::X {
            for place in places {
                for (prime, limb) in query[place].limbs_mut() {
                    limb[0] = prime.add(limb[0], prime.reduce(one) & mask(place));
                }
            }
            return;
        }
        // Dividing here, exactly and modulo Q, spares the server an inverse and its noise.
        let (levels, half) = (self.levels(), (1 << self.levels()) / 2);
        let undoubled =
            |prime: Modulus| prime.mul(prime.reduce(one), prime.inverse(1 << (levels + extra)));
        // The last level skips a selector that has no sibling.
        let is_skipped = |place| half > 0 && place % half + half >= self.selectors();
        for (prime, limb) in query[0].limbs_mut() {
            let value = undoubled(prime);
            for place in places.clone() {
                let value = if is_skipped(place) { prime.add(value, value) } else { value };
                limb[place] = prime.add(limb[place], value & mask(place));
            }
        }
    }

    /// The results of the dimension before, from the ciphertexts of their pieces.
    fn join_pieces(&self, secret: &SecretKey, pieces: &[Switched]) -> Vec<Switched> {
        let (count, degree) = (pieces.len() / self.pieces(), self.variant.ring().degree());
        let mut results: Vec<_> = (0..count).map(|_| Switched(vec![0; degree])).collect();
        for (at, piece) in pieces.iter().enumerate() {
            let shift = (at / count) as u32 * self.entries.digit_bits;
            let digits = secret.decrypt(piece, self.precision, self.t());
            for (word, digit) in results[at % count].0.iter_mut().zip(digits) {
                *word |= digit << shift & ((1 << self.precision.bits()) - 1);
            }
        }
        results
    }

    /// A selector's noise. Every level doubles what is there, and adds a key switch.
    fn selector_noise(&self, levels: u32) -> Noise {
        let leaves = f64::from(1u32 << levels);
        Noise::fresh(self.variant.ring(), self.dropped).summed(leaves).key_switched(leaves - 1.0)
    }

    /// The noise of the results after each dimension.
    fn noises(&self) -> impl Iterator<Item = Noise> {
        let (selector, t) = (self.selector_noise(self.levels()), self.t());
        let fold = f64::from(1u32 << self.folded);
        let terms = self.sides[0] as f64 * fold * fold;
        let first = selector.times_plain(t).summed(terms).key_switched(fold - 1.0);
        let later = self.later_sides().scan(first, move |noise, side| {
            let term = match self.variant {
                Variant::Mul => noise.times(selector, t),
                _ => selector.times_plain(t),
            };
            *noise = term.summed(side as f64);
            Some(*noise)
        });
        std::iter::once(first).chain(later)
    }
}

impl Plan for Cube {
    fn format(&self) -> Format {
        let ring = self.variant.ring();
        let splits = (0..self.levels() + self.folded).map(|level| splitting_power(ring, level));
        let square = (self.variant == Variant::Mul && self.sides[1] > 1).then_some(KeyKind::Square);
        let count = if self.variant == Variant::X { self.selectors() } else { 1 };
        Format {
            ring,
            t: self.t(),
            keys: splits.map(KeyKind::Automorphism).chain(square).collect(),
            queries: [Run { count, dropped: self.dropped }, Run::default()],
            answers: self.entries.parts * self.pieces().pow(self.later_sides().count() as u32),
            precision: self.precision,
        }
    }

    fn noise(&self) -> Noise {
        let louder = |x: Noise, y: Noise| if x.variance() > y.variance() { x } else { y };
        self.noises().fold(self.selector_noise(0), louder)
    }

    fn select(&self, rows: &[u64], query: &mut [Poly<Coefficients>]) {
        let (first, stride) = (self.sides[0], 1 << self.levels());
        let (rest, selector) = secret::div_rem(self.entries.locate(rows[0]).0, first as u64);
        let (mut rest, fold) = secret::div_rem(rest, 1 << self.folded);
        let places = (0..1 << self.folded).flat_map(|fold| fold * stride..fold * stride + first);
        self.choose(query, places, fold * stride as u64 + selector, self.folded);

        let mut start = first;
        for side in self.later_sides() {
            let coordinate;
            (rest, coordinate) = secret::div_rem(rest, side as u64);
            self.choose(query, start..start + side, start as u64 + coordinate, 0);
            start += side;
        }
    }

    fn read(
        &self,
        secret: &SecretKey,
        seed: &[u8; 32],
        rows: &[u64],
        mut answer: Vec<Switched>,
    ) -> Vec<Vec<u8>> {
        while answer.len() > self.entries.parts {
            answer = self.join_pieces(secret, &answer);
        }
        let digits = answer.iter().flat_map(|part| secret.decrypt(part, self.precision, self.t()));
        vec![self.entries.read_row(seed, 0, rows[0], digits)]
    }
}
