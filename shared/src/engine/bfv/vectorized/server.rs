//! Builds the groups of tables, and answers from them.

use rayon::prelude::*;

use super::{Merged, RING, Square, Vectorized, is_merged, offers};
use crate::Result;
use crate::engine::bfv::format::Geometry;
use crate::engine::bfv::matrix::{Matrix, MatrixSize};
use crate::engine::bfv::scheme::{Ciphertext, KeySwitchingKey, Multiplier, Slots};
use crate::engine::bfv::service::{Evaluator, Service};
use crate::engine::{Answerer, Backend, Built, Offer, Segment, SegmentSink, Setup};
use crate::table::{Rows, Shape};

impl Backend for Vectorized {
    fn offers(&self, shape: &Shape) -> Vec<Offer> {
        self.tuned_offers(shape, &[]).unwrap_or_default()
    }

    fn tuned_offers(&self, shape: &Shape, settings: &[(String, u64)]) -> Result<Vec<Offer>> {
        offers::find(shape, settings)
    }

    fn build(&self, setup: &Setup, rows: &dyn Rows, out: &dyn SegmentSink) -> Result<Built> {
        if is_merged(setup) {
            Merged::parse(setup)?.build(&setup.seed, rows, out)?;
        } else {
            Square::parse(setup)?.build(&setup.seed, rows, out)?;
        }
        Ok(Built { params: setup.params.clone(), hint: Vec::new() })
    }

    fn open(&self, setup: &Setup, segments: Vec<Segment>) -> Result<Box<dyn Answerer>> {
        if is_merged(setup) {
            let cube = Merged::parse(setup)?;
            return Ok(Box::new(Service {
                format: cube.format(),
                evaluator: cube.open(&segments)?,
            }));
        }
        let square = Square::parse(setup)?;
        Ok(Box::new(Service { format: square.format(), evaluator: square.open(&segments)? }))
    }
}

impl Square {
    /// One group's matrix. Its columns are ordered by part, and then by second coordinate.
    pub(super) fn matrix_size(&self) -> MatrixSize {
        let bundles = self.sides[1] * self.entries.parts;
        MatrixSize { ring: RING, rows: self.sides[0], bundles, bundle_columns: 1 }
    }

    fn build(&self, seed: &[u8; 32], rows: &dyn Rows, out: &dyn SegmentSink) -> Result<()> {
        let (size, slots) = (self.matrix_size(), Slots::new(RING, self.t));
        let ([first, second], width) = (self.sides, self.width());
        for group in 0..self.groups() {
            let values = self.values(seed, rows, group);
            size.build(group * size.segments(), out, |column, row| {
                let of_slot = |slot| {
                    let entry = self.coordinate(1, column % second, slot) * first
                        + self.coordinate(0, row, slot);
                    let part = entry * self.entries.parts + column / second;
                    values[part * RING.degree() + slot * width..][..width].iter().map(|&x| x.into())
                };
                vec![slots.encode((0..self.length).flat_map(of_slot))]
            })?;
        }
        Ok(())
    }

    pub(super) fn open(self, segments: &[Segment]) -> Result<StoredSquare> {
        let groups = self.matrix_size().open_each(self.groups(), segments)?;
        Ok(StoredSquare { square: self, groups })
    }

    /// The coordinate for which a dimension's selector has a 1 in this slot.
    fn coordinate(&self, dimension: usize, selector: usize, slot: usize) -> usize {
        let start = selector - selector % self.length;
        start + (selector + slot) % self.length.min(self.sides[dimension] - start)
    }

    /// A group's values, by entry, part, slot and cycle.
    fn values(&self, seed: &[u8; 32], rows: &dyn Rows, group: usize) -> Vec<u32> {
        let (parts, width) = (self.entries.parts, self.width());
        let tables = (group * width) as u32..self.entries.shape.tables;
        let mut values = vec![0; self.sides[0] * self.sides[1] * parts * RING.degree()];
        values.par_chunks_mut(RING.degree()).enumerate().for_each(|(at, slots)| {
            for (cycle, table) in tables.clone().take(width).enumerate() {
                let part = self.entries.part(seed, rows, table, (at / parts) as u64, at % parts);
                for (slot, value) in slots[cycle..].iter_mut().step_by(width).zip(part) {
                    *slot = value as u32;
                }
            }
        });
        values
    }

    /// A side's selectors: the rotations of each of its ciphertexts.
    fn selectors(
        &self,
        side: usize,
        query: &[Ciphertext],
        key: &KeySwitchingKey,
    ) -> Vec<Ciphertext> {
        let periods: Vec<_> = self.periods(side).collect();
        query
            .par_iter()
            .zip(periods)
            .flat_map_iter(|(x, period)| rotations(x, period, key))
            .collect()
    }
}

/// So many ciphertexts, each the rotation of the one before.
pub(super) fn rotations(
    first: &Ciphertext,
    count: usize,
    key: &KeySwitchingKey,
) -> Vec<Ciphertext> {
    let mut chain = vec![first.clone()];
    for last in 0..count - 1 {
        chain.push(key.substitute(&chain[last]));
    }
    chain
}

pub(super) struct StoredSquare {
    square: Square,
    groups: Vec<Matrix>,
}

impl Evaluator for StoredSquare {
    fn evaluate(&self, query: Vec<Ciphertext>, keys: &[KeySwitchingKey]) -> Vec<Ciphertext> {
        let square = &self.square;
        let [first_count, second_count] = square.sides.map(|side| side.div_ceil(square.length));
        let (firsts, seconds) = query.split_at(self.groups.len() * first_count);
        let answer = |(group, matrix): (usize, &Matrix)| {
            let first = &firsts[group * first_count..][..first_count];
            let results = matrix.times(&square.selectors(square.sides[0], first, &keys[0]));
            let Some(square_key) = keys.get(1) else { return results };

            let second = &seconds[group * second_count..][..second_count];
            let selectors = square.selectors(square.sides[1], second, &keys[0]).into_par_iter();
            let multipliers: Vec<_> = selectors.map(|x| Multiplier::new(RING, &x)).collect();
            let select = |run| Multiplier::inner_product(&multipliers, run, square.t, square_key);
            results.par_chunks(multipliers.len()).map(select).collect()
        };
        self.groups.par_iter().enumerate().flat_map_iter(answer).collect()
    }
}
