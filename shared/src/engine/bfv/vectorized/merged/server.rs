//! Builds the cubes, and answers from them.
//!
//! The first dimension is the paper's: the query is rotated, and the build rotates the table to
//! match. That leaves a ciphertext `D[k]` for each slice `k`. Two steps then differ, to save noise:
//!
//! - The paper computes `Q3 · Σ rotate(Q2 · D[k], k)`. We multiply `Q2` by each rotation of `Q3`
//!   first, and then by `D[k]`. Only the slot that holds the value differs, and merging spreads it
//!   over the whole cycle anyway.
//! - The paper spreads each value by adding rotations, and then keeps one copy with a mask. But a
//!   plaintext that is constant in every cycle is a polynomial in `X^length`. So `length` of them can
//!   be interleaved by monomials, which add no noise. This is the ring packing of Chen, Dai, Kim and
//!   Song (ePrint 2020/015), and takes one rotation for each result.

use rayon::prelude::*;

use super::{Merged, RING, T};
use crate::Result;
use crate::engine::bfv::matrix::{Matrix, MatrixSize};
use crate::engine::bfv::scheme::{Ciphertext, KeySwitchingKey, Multiplier, Poly, Slots};
use crate::engine::bfv::service::Evaluator;
use crate::engine::bfv::vectorized::server::rotations;
use crate::engine::{Segment, SegmentSink};
use crate::table::Rows;

impl Merged {
    /// One group's matrix. Its columns are ordered by value, and then by slice.
    pub(super) fn matrix_size(&self) -> MatrixSize {
        let bundles = self.values() * self.slices();
        MatrixSize { ring: RING, rows: self.length, bundles, bundle_columns: 1 }
    }

    pub fn build(&self, seed: &[u8; 32], rows: &dyn Rows, out: &dyn SegmentSink) -> Result<()> {
        let (size, slots) = (self.matrix_size(), Slots::new(RING, T));
        let (length, width, slices) = (self.length, self.width(), self.slices());
        for group in 0..self.groups() {
            let values = self.group_values(seed, rows, group);
            size.build(group * size.segments(), out, |column, rotation| {
                let (value, slice) = (column / slices, column % slices);
                let of_slot = |slot| {
                    let entry = (slice * length + slot) * length + (slot + rotation) % length;
                    values[(entry * self.values() + value) * width..][..width]
                        .iter()
                        .map(|&x| x.into())
                };
                vec![slots.encode((0..length).flat_map(of_slot))]
            })?;
        }
        Ok(())
    }

    /// A group's values, by entry, value and cycle.
    fn group_values(&self, seed: &[u8; 32], rows: &dyn Rows, group: usize) -> Vec<u16> {
        let (width, each) = (self.width(), self.values() * self.width());
        let tables = (group * width) as u32..self.entries.shape.tables;
        let mut values = vec![0; self.slices() * self.length * self.length * each];
        values.par_chunks_mut(each).enumerate().for_each(|(entry, values)| {
            for (cycle, table) in tables.clone().take(width).enumerate() {
                let part = self.entries.part(seed, rows, table, entry as u64, 0);
                for (slot, value) in values[cycle..].iter_mut().step_by(width).zip(part) {
                    *slot = value as u16;
                }
            }
        });
        values
    }

    pub fn open(self, segments: &[Segment]) -> Result<StoredCubes> {
        Ok(StoredCubes {
            cube: self,
            groups: self.matrix_size().open_each(self.groups(), segments)?,
        })
    }
}

pub struct StoredCubes {
    cube: Merged,
    groups: Vec<Matrix>,
}

impl Evaluator for StoredCubes {
    fn evaluate(&self, query: Vec<Ciphertext>, keys: &[KeySwitchingKey]) -> Vec<Ciphertext> {
        let (length, slices) = (self.cube.length, self.cube.slices());
        let levels = length.ilog2() as usize;
        let (by_one, square_key) = (&keys[levels - 1], &keys[levels]);
        let results_of = |(group, matrix): (usize, &Matrix)| {
            let [first, second, third] = [0, 1, 2].map(|at| &query[at * self.groups.len() + group]);
            let scanned = matrix.times(&rotations(first, length, by_one));

            let second = [Multiplier::new(RING, second)];
            let selector = |third| {
                Multiplier::new(RING, &Multiplier::inner_product(&second, &[third], T, square_key))
            };
            let selectors: Vec<_> =
                rotations(third, slices, by_one).into_par_iter().map(selector).collect();
            let select = |run| Multiplier::inner_product(&selectors, run, T, square_key);
            scanned.par_chunks(slices).map(select).collect::<Vec<_>>()
        };
        let results: Vec<_> =
            self.groups.par_iter().enumerate().flat_map_iter(results_of).collect();
        results.into_par_iter().chunks(length).map(|run| merge(run, &keys[..levels])).collect()
    }
}

/// The sum of `X^j` times result `j` and all its rotations.
///
/// The key of a level negates `X^(2^level)`, and those of the levels below leave it as it is. So one
/// rotation `σ` serves two results: `(x + X^k·y) + σ(x - X^k·y)` is `(x + σx) + X^k·(y + σy)`.
fn merge(mut results: Vec<Ciphertext>, keys: &[KeySwitchingKey]) -> Ciphertext {
    for (level, key) in keys.iter().enumerate().rev() {
        let mut monomial = vec![0; RING.degree()];
        monomial[1 << level] = 1;
        let monomial = Poly::from_signed(&RING.q, &monomial).into_ntt();
        let later = results.split_off(results.len().min(1 << level));
        results.par_iter_mut().enumerate().for_each(|(at, sum)| {
            let mut difference =
                later.get(at).map_or_else(|| Ciphertext::zero(RING), |y| y.times_plain(&monomial));
            sum.butterfly(&mut difference);
            sum.add(&key.substitute(&difference));
        });
    }
    results.swap_remove(0)
}
