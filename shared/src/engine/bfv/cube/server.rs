//! Builds a cube, and answers from it.

use rayon::prelude::*;

use super::{Cube, Variant, expansion, offers};
use crate::Result;
use crate::engine::bfv::format::Geometry;
use crate::engine::bfv::matrix::{Matrix, MatrixSize};
use crate::engine::bfv::scheme::{Ciphertext, KeySwitchingKey, ModSwitched, Multiplier, Ntt, Poly};
use crate::engine::bfv::service::{Evaluator, Service};
use crate::engine::{Answerer, Backend, Built, Offer, Segment, SegmentSink, Setup};
use crate::table::{Rows, Shape};

impl Backend for Variant {
    fn offers(&self, shape: &Shape) -> Vec<Offer> {
        self.tuned_offers(shape, &[]).unwrap_or_default()
    }

    fn tuned_offers(&self, shape: &Shape, settings: &[(String, u64)]) -> Result<Vec<Offer>> {
        offers::find(*self, shape, settings)
    }

    fn build(&self, setup: &Setup, rows: &dyn Rows, out: &dyn SegmentSink) -> Result<Built> {
        let cube = Cube::parse(*self, setup)?;
        let [first, second, third] = cube.sides;
        cube.matrix_size().build(0, out, |bundle, selector| {
            let (part, place) = (bundle / (second * third), bundle % (second * third));
            let plaintext = |fold| {
                let entry = ((place << cube.folded) + fold) * first + selector;
                let digits = cube.entries.part(&setup.seed, rows, 0, entry as u64, part);
                centred(digits.into_iter(), cube.entries.plaintext_bits)
            };
            let mut plaintexts: Vec<_> = (0..1 << cube.folded).map(plaintext).collect();
            expansion::fold(self.ring(), &mut plaintexts, cube.levels());
            plaintexts
        })?;
        Ok(Built { params: setup.params.clone(), hint: Vec::new() })
    }

    fn open(&self, setup: &Setup, segments: Vec<Segment>) -> Result<Box<dyn Answerer>> {
        let cube = Cube::parse(*self, setup)?;
        let evaluator = StoredCube { cube, matrix: cube.matrix_size().open(segments)? };
        Ok(Box::new(Service { format: cube.format(), evaluator }))
    }
}

impl Cube {
    /// Columns are ordered by part, then third coordinate, then second, then folded coordinate.
    pub(super) fn matrix_size(&self) -> MatrixSize {
        MatrixSize {
            ring: self.variant.ring(),
            rows: self.sides[0],
            bundles: self.sides[1] * self.sides[2] * self.entries.parts,
            bundle_columns: 1 << self.folded,
        }
    }

    /// Every dimension's selectors, in order.
    pub(super) fn expand(
        &self,
        query: Vec<Ciphertext>,
        keys: &[KeySwitchingKey],
    ) -> Vec<Ciphertext> {
        let (keys, each) = (&keys[..self.levels() as usize], self.selectors_each());
        let expand = |ciphertext| expansion::expand(self.variant.ring(), ciphertext, each, keys);
        let mut selectors: Vec<_> = query.into_par_iter().flat_map_iter(expand).collect();
        selectors.truncate(self.selectors());
        selectors
    }

    /// MulPIR's step: selects within each run of results by multiplying ciphertexts.
    fn multiply(
        &self,
        selectors: &[Ciphertext],
        results: &[Ciphertext],
        square_key: &KeySwitchingKey,
    ) -> Vec<Ciphertext> {
        let ring = self.variant.ring();
        let multipliers: Vec<_> = selectors.par_iter().map(|x| Multiplier::new(ring, x)).collect();
        let select = |run| Multiplier::inner_product(&multipliers, run, self.t(), square_key);
        results.par_chunks(selectors.len()).map(select).collect()
    }

    /// SealPIR's and XPIR's step: selects within each run of results by cutting them into
    /// plaintexts. A modulus switch comes first, to make fewer pieces. The output has every run's
    /// first piece, then every run's second, and so on.
    fn recurse(&self, selectors: &[Ciphertext], results: Vec<Ciphertext>) -> Vec<Ciphertext> {
        let switched: Vec<_> =
            results.into_par_iter().map(|x| x.switch_modulus(self.precision)).collect();
        let (ring, runs) = (self.variant.ring(), switched.len() / selectors.len());
        let select = |at: usize| {
            let run = &switched[at % runs * selectors.len()..][..selectors.len()];
            let mut sum = Ciphertext::zero(ring);
            // A few at a time, which stay in cache and share a reduction.
            for (selectors, results) in selectors.chunks(4).zip(run.chunks(4)) {
                let pieces: Vec<_> = results.iter().map(|x| self.piece(x, at / runs)).collect();
                sum.add_plain_products(&selectors.iter().zip(&pieces).collect::<Vec<_>>());
            }
            sum
        };
        (0..runs * self.pieces()).into_par_iter().map(select).collect()
    }

    fn piece(&self, result: &ModSwitched, index: usize) -> Poly<Ntt> {
        let shift = index as u32 * self.entries.plaintext_bits;
        // The last piece is shorter. It is centred within its own width, because the noise estimate
        // assumes plaintexts with mean zero.
        let bits = self.entries.plaintext_bits.min(self.precision.bits() - shift);
        let digits = centred(result.0.iter().map(|word| word >> shift), bits);
        Poly::from_signed(&self.variant.ring().q, &digits).into_ntt()
    }
}

/// The low bits of each word, read as a signed number.
fn centred(words: impl Iterator<Item = u64>, bits: u32) -> Vec<i64> {
    let unused = u64::BITS - bits;
    words.map(|word| (word << unused) as i64 >> unused).collect()
}

pub(super) struct StoredCube {
    pub cube: Cube,
    pub matrix: Matrix,
}

impl Evaluator for StoredCube {
    fn evaluate(&self, query: Vec<Ciphertext>, keys: &[KeySwitchingKey]) -> Vec<Ciphertext> {
        let cube = &self.cube;
        let selectors = cube.expand(query, keys);
        let (first, mut later) = selectors.split_at(cube.sides[0]);
        let (fold_keys, square_key) = keys[cube.levels() as usize..].split_at(cube.folded as usize);
        let mut results = expansion::unfold(self.matrix.times(first), fold_keys);
        for side in cube.later_sides() {
            let selectors;
            (selectors, later) = later.split_at(side);
            results = match square_key.first() {
                Some(key) => cube.multiply(selectors, &results, key),
                None => cube.recurse(selectors, results),
            };
        }
        results
    }
}
