//! Builds the groups of tables, and answers from them.

use rayon::prelude::*;

use super::{Lanes, RING, Vectorized, offers};
use crate::engine::bfv::format::Plan;
use crate::engine::bfv::matrix::{Grid, Matrix};
use crate::engine::bfv::scheme::{Ciphertext, Multiplier, Slots, SwitchKey};
use crate::engine::bfv::service::{Evaluator, Service};
use crate::engine::{Answerer, Backend, Built, Offer, Segment, SegmentSink, Setup};
use crate::table::{Rows, Shape};
use crate::{ErrorKind, Result};

impl Backend for Vectorized {
    fn offers(&self, shape: &Shape) -> Vec<Offer> {
        self.tuned_offers(shape, &[]).unwrap_or_default()
    }

    fn tuned_offers(&self, shape: &Shape, settings: &[(String, u64)]) -> Result<Vec<Offer>> {
        offers::find(shape, settings)
    }

    fn build(&self, setup: &Setup, rows: &dyn Rows, out: &dyn SegmentSink) -> Result<Built> {
        let lanes = Lanes::parse(setup)?;
        let (grid, slots) = (lanes.grid(), Slots::new(RING, lanes.t));
        let ([first, second], width) = (lanes.sides, lanes.width());
        for group in 0..lanes.groups() {
            let digits = lanes.digits(&setup.seed, rows, group);
            grid.build(group * grid.segments(), out, |column, row| {
                let of_slot = |slot| {
                    let entry = lanes.coordinate(1, column % second, slot) * first
                        + lanes.coordinate(0, row, slot);
                    let part = entry * lanes.entries.parts + column / second;
                    digits[part * RING.degree() + slot * width..][..width].iter().map(|&x| x.into())
                };
                vec![slots.encode((0..lanes.length).flat_map(of_slot))]
            })?;
        }
        Ok(Built { params: setup.params.clone(), hint: Vec::new() })
    }

    fn open(&self, setup: &Setup, segments: Vec<Segment>) -> Result<Box<dyn Answerer>> {
        let lanes = Lanes::parse(setup)?;
        Ok(Box::new(Service { format: lanes.format(), evaluator: lanes.open(&segments)? }))
    }
}

impl Lanes {
    /// One group's matrix. Its columns run through the second dimension, then the parts.
    pub(super) fn grid(&self) -> Grid {
        let bundles = self.sides[1] * self.entries.parts;
        Grid { ring: RING, rows: self.sides[0], bundles, bundle_columns: 1 }
    }

    pub(super) fn open(self, segments: &[Segment]) -> Result<StoredLanes> {
        let (grid, each) = (self.grid(), self.grid().segments());
        let whole = segments.len() == self.groups() * each;
        ErrorKind::Storage.unless(whole, "the table has the wrong number of segments")?;
        let groups = segments.chunks(each).map(|segments| grid.open(segments.to_vec()));
        Ok(StoredLanes { lanes: self, groups: groups.collect::<Result<_>>()? })
    }

    /// The coordinate for which a dimension's selector has a 1 in this slot.
    fn coordinate(&self, dimension: usize, selector: usize, slot: usize) -> usize {
        let start = selector - selector % self.length;
        start + (selector + slot) % self.length.min(self.sides[dimension] - start)
    }

    /// A group's digits, by entry, part, slot and lane.
    fn digits(&self, seed: &[u8; 32], rows: &dyn Rows, group: usize) -> Vec<u32> {
        let (parts, width) = (self.entries.parts, self.width());
        let tables = (group * width) as u32..self.entries.shape.tables;
        let mut digits = vec![0; self.sides[0] * self.sides[1] * parts * RING.degree()];
        digits.par_chunks_mut(RING.degree()).enumerate().for_each(|(at, slots)| {
            for (lane, table) in tables.clone().take(width).enumerate() {
                let part = self.entries.part(seed, rows, table, (at / parts) as u64, at % parts);
                for (slot, digit) in slots[lane..].iter_mut().step_by(width).zip(part) {
                    *slot = digit as u32;
                }
            }
        });
        digits
    }

    /// A side's selectors: the rotations of each of its ciphertexts.
    fn selectors(&self, side: usize, query: &[Ciphertext], key: &SwitchKey) -> Vec<Ciphertext> {
        let rotations = |(ciphertext, period): (&Ciphertext, usize)| {
            let mut chain = vec![ciphertext.clone()];
            for last in 0..period - 1 {
                chain.push(key.substitute(&chain[last]));
            }
            chain
        };
        let periods: Vec<_> = self.periods(side).collect();
        query.par_iter().zip(periods).flat_map_iter(rotations).collect()
    }
}

pub(super) struct StoredLanes {
    lanes: Lanes,
    groups: Vec<Matrix>,
}

impl Evaluator for StoredLanes {
    fn evaluate(&self, query: Vec<Ciphertext>, keys: &[SwitchKey]) -> Vec<Ciphertext> {
        let lanes = &self.lanes;
        let [first_count, second_count] = lanes.sides.map(|side| side.div_ceil(lanes.length));
        let (firsts, seconds) = query.split_at(self.groups.len() * first_count);
        let answer = |(group, matrix): (usize, &Matrix)| {
            let first = &firsts[group * first_count..][..first_count];
            let results = matrix.times(&lanes.selectors(lanes.sides[0], first, &keys[0]));
            let Some(square_key) = keys.get(1) else { return results };

            let second = &seconds[group * second_count..][..second_count];
            let selectors = lanes.selectors(lanes.sides[1], second, &keys[0]).into_par_iter();
            let multipliers: Vec<_> = selectors.map(|x| Multiplier::new(RING, &x)).collect();
            let select = |run| Multiplier::inner_product(&multipliers, run, lanes.t, square_key);
            results.par_chunks(multipliers.len()).map(select).collect()
        };
        self.groups.par_iter().enumerate().flat_map_iter(answer).collect()
    }
}
