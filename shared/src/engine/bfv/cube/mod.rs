//! `sealpir`, `mulpir` and `xpir`: the entries form a cube, and each dimension has its selectors.
//!
//! - XPIR: Aguilar-Melchor, Barrier, Fousse and Killijian, PETS 2016. The scheme is Stern's.
//! - SealPIR: Angel, Chen, Laine and Setty, "PIR with compressed queries and amortized query
//!   processing", IEEE S&P 2018. Ours has the optimisations of the next paper.
//! - MulPIR: Ali et al., "Communication–Computation Trade-offs in PIR", USENIX Security 2021.
//!
//! A dimension has one selector for each coordinate, which encrypts 1 if that coordinate is wanted
//! and 0 otherwise. The first dimension's selectors multiply the table's plaintexts. Those of each
//! later dimension multiply the results of the one before.
//!
//! A query's ciphertexts share all the selectors equally. XPIR has one for each selector. The others
//! have one in all, or several as in section 3.5 of the SealPIR paper.

#[cfg(feature = "server")]
mod expansion;
#[cfg(feature = "server")]
mod offers;
#[cfg(feature = "server")]
mod server;
#[cfg(all(test, feature = "server"))]
mod tests;

use std::ops::{Range, RangeInclusive};

use super::client;
use super::entries::Entries;
use super::format::{CiphertextRun, Format, Geometry, MAX_PARAM, small_params};
use super::scheme::{
    ADDITIVE, Coefficients, KeyKind, MULTIPLICATIVE, ModSwitched, Noise, Poly, Precision, Ring,
    SecretKey,
};
use crate::Result;
use crate::engine::{Engine, Querier, Setup, Sizes, Work};
use crate::math::{Modulus, secret};
use crate::table::Shape;

/// The range of `log2(t)`, where `t` is the plaintext modulus.
const PLAINTEXT_BITS: RangeInclusive<u32> = 6..=22;

/// How the selectors reach the server, and how later dimensions use them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// The server expands them from the query. Results are cut into plaintexts for the next
    /// dimension.
    Seal,
    /// The server expands them from the query. Results stay ciphertexts, and the next
    /// dimension multiplies them as such.
    Mul,
    /// The client sends each one. Results are cut into plaintexts for the next dimension.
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
    /// Selectors in each dimension. A later side of 1 means that the dimension is not used.
    sides: [usize; 3],
    /// Levels of the first dimension's expansion that are done after the scan. The dimension has
    /// `2^folded` entries for each of its selectors.
    folded: u32,
    /// Ciphertexts that the selectors are expanded from. XPIR leaves this at 1.
    ciphertexts: usize,
    /// Low bits that the query leaves out.
    dropped: u32,
    precision: Precision,
}

fn is_supported(shape: &Shape) -> bool {
    (shape.tables, shape.span, shape.fetches) == (1, 1, 1)
}

/// The automorphism that splits a level of the expansion: it negates `X^(2^level)`.
fn splitting_power(ring: &Ring, level: u32) -> usize {
    (ring.degree() >> level) + 1
}

impl Cube {
    fn parse(variant: Variant, setup: &Setup) -> Result<Self> {
        // The last parameter is left out where it is 1, as the first release's clients expect.
        let mut setup = setup.clone();
        if setup.params.0.len() == 8 {
            setup.params.0.push(1);
        }
        let [plaintext_bits, first, second, third, folded, dropped, a_bits, b_bits, ciphertexts] =
            small_params(&setup)?;
        let ring = variant.ring();
        let in_range = is_supported(&setup.shape) && PLAINTEXT_BITS.contains(&plaintext_bits);
        let cube = in_range.then(|| Self {
            variant,
            entries: Entries::new(setup.shape, plaintext_bits, ring.degree()),
            sides: [first, second, third].map(|side| side as usize),
            folded,
            ciphertexts: ciphertexts as usize,
            dropped,
            precision: Precision { a_bits, b_bits },
        });
        Self::checked(cube.filter(|cube| cube.precision.fits_words() && cube.holds_the_table()))
    }

    /// Whether the cube can be addressed, and has room for every entry.
    fn holds_the_table(&self) -> bool {
        let [first, second, third] = self.sides.map(|side| side as u64);
        let (most_ciphertexts, most_levels) = match self.variant {
            Variant::X => (1, 0),
            _ => (self.selectors(), self.variant.ring().degree().ilog2()),
        };
        (1..=MAX_PARAM).contains(&first)
            && (1..=most_ciphertexts).contains(&self.ciphertexts)
            && self.levels() + self.folded <= most_levels
            && (second > 1 || third == 1)
            && (first << self.folded) * second * third >= self.entries.count()
    }

    fn t(&self) -> u64 {
        1 << self.entries.plaintext_bits
    }

    fn later_sides(&self) -> impl Iterator<Item = usize> + use<> {
        self.sides.into_iter().skip(1).filter(|&side| side > 1)
    }

    fn selectors(&self) -> usize {
        self.sides[0] + self.later_sides().sum::<usize>()
    }

    fn query_ciphertexts(&self) -> usize {
        if self.variant == Variant::X { self.selectors() } else { self.ciphertexts }
    }

    /// The selectors that each ciphertext of the query holds.
    fn selectors_each(&self) -> usize {
        self.selectors().div_ceil(self.query_ciphertexts())
    }

    /// Levels of the expansion that are done before the scan.
    fn levels(&self) -> u32 {
        self.selectors_each().next_power_of_two().ilog2()
    }

    /// The number of plaintexts that a result is cut into for the next dimension. MulPIR cuts none.
    fn pieces(&self) -> usize {
        match self.variant {
            Variant::Mul => 1,
            _ => self.precision.bits().div_ceil(self.entries.plaintext_bits) as usize,
        }
    }

    /// Adds one dimension's 1 to a query. The dimension has `2^folded` coordinates for each of its
    /// selectors. Every coordinate is written in the same way, so no address depends on `chosen`.
    fn choose(
        &self,
        query: &mut [Poly<Coefficients>],
        selectors: Range<usize>,
        folded: u32,
        chosen: u64,
    ) {
        let q = &self.variant.ring().q;
        let one = (q.product() + u128::from(self.t() / 2)) / u128::from(self.t());
        // Each level of the expansion doubles the message. Dividing by that power of two here,
        // exactly and modulo Q, spares the server a multiplication and the noise that it would add.
        let (each, levels, half) = (self.selectors_each(), self.levels(), (1 << self.levels()) / 2);
        let undoubled =
            |prime: &Modulus| prime.mul(prime.reduce(one), prime.inverse(1 << (levels + folded)));
        let values: Vec<_> = q.primes.iter().map(undoubled).collect();
        let places = (0..1 << folded).flat_map(|fold| selectors.clone().map(move |at| (fold, at)));
        for ((fold, selector), coordinate) in places.zip(0..) {
            let place = fold << levels | (selector % each);
            // The last level does not split a ciphertext whose second child is not needed, so that
            // one is doubled once less.
            let is_skipped = half > 0 && place % half + half >= each;
            let mask = secret::equal_mask(coordinate, chosen);
            for ((prime, limb), &value) in query[selector / each].limbs_mut().zip(&values) {
                let value = if is_skipped { prime.add(value, value) } else { value };
                limb[place] = prime.add(limb[place], value & mask);
            }
        }
    }

    /// Decrypts pieces, and joins them into the results of the dimension before.
    fn join_pieces(&self, secret: &SecretKey, pieces: &[ModSwitched]) -> Vec<ModSwitched> {
        let (count, degree) = (pieces.len() / self.pieces(), self.variant.ring().degree());
        let mut results: Vec<_> = (0..count).map(|_| ModSwitched(vec![0; degree])).collect();
        for (at, piece) in pieces.iter().enumerate() {
            let shift = (at / count) as u32 * self.entries.plaintext_bits;
            let values = secret.decrypt(piece, self.precision, self.t());
            for (word, value) in results[at % count].0.iter_mut().zip(values) {
                *word |= value << shift & ((1 << self.precision.bits()) - 1);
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

impl Geometry for Cube {
    fn format(&self) -> Format {
        let ring = self.variant.ring();
        let splits = (0..self.levels() + self.folded).map(|level| splitting_power(ring, level));
        let square = (self.variant == Variant::Mul && self.sides[1] > 1).then_some(KeyKind::Square);
        let count = self.query_ciphertexts();
        Format {
            ring,
            t: self.t(),
            keys: splits.map(KeyKind::Automorphism).chain(square).collect(),
            queries: [CiphertextRun { count, dropped: self.dropped }, CiphertextRun::default()],
            answers: self.entries.parts * self.pieces().pow(self.later_sides().count() as u32),
            precision: self.precision,
        }
    }

    fn noise(&self) -> Noise {
        let larger = |x: Noise, y: Noise| if x.variance() > y.variance() { x } else { y };
        self.noises().fold(self.selector_noise(0), larger)
    }

    fn select(&self, rows: &[u64], query: &mut [Poly<Coefficients>]) {
        // Coordinates come from constant-time division, and reach the query only through bit masks.
        let (mut rest, mut start) = (self.entries.locate(rows[0]).0, 0);
        let later = self.later_sides().map(|side| (side, 0));
        for (side, folded) in std::iter::once((self.sides[0], self.folded)).chain(later) {
            let coordinate;
            (rest, coordinate) = secret::div_rem(rest, (side as u64) << folded);
            self.choose(query, start..start + side, folded, coordinate);
            start += side;
        }
    }

    fn read(
        &self,
        secret: &SecretKey,
        seed: &[u8; 32],
        rows: &[u64],
        mut answer: Vec<ModSwitched>,
    ) -> Vec<Vec<u8>> {
        while answer.len() > self.entries.parts {
            answer = self.join_pieces(secret, &answer);
        }
        let values = answer.iter().flat_map(|part| secret.decrypt(part, self.precision, self.t()));
        vec![self.entries.read_row(seed, 0, rows[0], values)]
    }
}
