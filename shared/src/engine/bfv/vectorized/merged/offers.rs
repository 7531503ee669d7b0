//! Offers a cube for each length of cycle.

use super::{CYCLE_BITS, Merged, PLAINTEXT_BITS};
use crate::engine::Offer;
use crate::engine::bfv::format::Geometry;
use crate::engine::bfv::planning::{
    self, Candidate, KEY_SWITCH, MESSAGE, PRODUCT, RELINEARISE, Setting,
};
use crate::engine::bfv::scheme::Precision;
use crate::table::{Params, Shape};

pub fn find(shape: &Shape, plaintext_bits: Setting, cycle_slots: Setting) -> Vec<Offer> {
    let cubes = |bits| {
        let lengths = cycle_slots.among(CYCLE_BITS.map(|cycle_bits| 1 << cycle_bits));
        lengths.filter_map(move |length| {
            let precision = planning::precisions(bits).last()?;
            Some((bits, Merged::new(*shape, length.ilog2(), [0; 2], precision)?))
        })
    };
    planning::offers(plaintext_bits.among([PLAINTEXT_BITS].into_iter()).flat_map(cubes))
}

impl Candidate for Merged {
    fn params(&self) -> Params {
        let (Precision { a_bits, b_bits }, [first, later]) = (self.precision, self.dropped);
        Params([self.length.ilog2(), first, later, a_bits, b_bits].map(u64::from).to_vec())
    }

    fn memory_bytes(&self) -> u64 {
        self.matrix_size().bytes() * self.groups() as u64
    }

    fn transforms(&self) -> f64 {
        let [length, slices, values] =
            [self.length, self.slices(), self.values()].map(|n| n as f64);
        let selectors =
            3.0 * MESSAGE + (length + slices) * KEY_SWITCH + slices * (2.0 * PRODUCT + RELINEARISE);
        let results = values * (slices * PRODUCT + RELINEARISE);
        let merging = self.format().answers as f64 * (length * KEY_SWITCH + MESSAGE);
        (selectors + results) * self.groups() as f64 + merging
    }

    /// Two ciphertexts in three belong to the later dimensions, so those drop their bits first.
    fn rounded(&self, precision: Precision) -> Option<Self> {
        let dropping = |dropped| Self { dropped, precision, ..*self };
        let (later, _) = planning::most_dropped(|later| dropping([0, later]))?;
        (later.saturating_sub(1)..=later)
            .filter_map(|later| planning::most_dropped(|first| dropping([first, later])))
            .map(|(_, cube)| cube)
            .min_by_key(|cube| cube.format().sizes().query)
    }
}
