//! Chooses a cube's dimensions and plaintext width.

use super::{Cube, PLAINTEXT_BITS, Variant, is_supported};
use crate::Result;
use crate::engine::Offer;
use crate::engine::bfv::entries::Entries;
use crate::engine::bfv::format::{Geometry, MAX_PARAM};
use crate::engine::bfv::planning::{
    self, Candidate, KEY_SWITCH, MESSAGE, PRODUCT, RELINEARISE, Setting,
};
use crate::engine::bfv::scheme::Precision;
use crate::table::{Params, Shape};

const MAX_FOLDED: u32 = 6;

pub fn find(variant: Variant, shape: &Shape, settings: &[(String, u64)]) -> Result<Vec<Offer>> {
    let names = ["dimensions", "plaintext-bits", "folded-levels", "query-ciphertexts"];
    let [dimensions, plaintext_bits, folded, ciphertexts] = Setting::parse(names, settings)?;
    // Clients of the first release send one ciphertext, so more are never chosen unasked.
    let ciphertexts = ciphertexts.0.unwrap_or(1).min(MAX_PARAM) as usize;
    if !is_supported(shape) {
        return Ok(Vec::new());
    }
    let up_to = |most| {
        let widths = |count| plaintext_bits.among(PLAINTEXT_BITS).map(move |bits| (count, bits));
        planning::offers(dimensions.among(1..=most).flat_map(widths).filter_map(|(count, bits)| {
            let entries = Entries::new(*shape, bits, variant.ring().degree());
            Some((bits, fastest(variant, entries, count, folded, ciphertexts)?))
        }))
    };
    // Papers compare against XPIR with two dimensions, so it takes three only if it has to.
    let baseline = if variant == Variant::X { up_to(2) } else { Vec::new() };
    Ok(if baseline.is_empty() { up_to(3) } else { baseline })
}

/// The fastest usable cube with this many dimensions.
fn fastest(
    variant: Variant,
    entries: Entries,
    dimensions: u32,
    folded: Setting,
    ciphertexts: usize,
) -> Option<Cube> {
    let precision = planning::precisions(entries.plaintext_bits).last()?;
    let cubes = folded.among(0..=MAX_FOLDED).flat_map(|folded| {
        let cube = move |sides| Cube {
            variant,
            entries,
            sides,
            folded,
            ciphertexts,
            dropped: 0,
            precision,
        };
        sides(entries.count().div_ceil(1 << folded), dimensions).map(cube)
    });
    let time = |cube: &Cube| cube.server_ms(variant.ring());
    let mut best: Option<Cube> = None;
    for cube in cubes.filter(Cube::holds_the_table) {
        if best.is_none_or(|best| time(&cube) < time(&best)) && cube.is_usable() {
            best = Some(cube);
        }
    }
    best
}

/// Sets of sides whose product just reaches `count`. They start equal, and then the later sides
/// shrink by a tenth at a time while the first grows.
fn sides(count: u64, dimensions: u32) -> impl Iterator<Item = [usize; 3]> {
    let equal = (count as f64).powf(1.0 / f64::from(dimensions)).max(2.0);
    let later = std::iter::successors(Some(equal), |side| Some(side * 0.9));
    let tries = if dimensions == 1 { 1 } else { 16 };
    later.take(tries).map(|side| side as u64).take_while(|&side| side >= 2).map(move |side| {
        let [second, third] = [2, 3].map(|at| if dimensions >= at { side } else { 1 });
        [count.div_ceil(second * third), second, third].map(|side| side as usize)
    })
}

impl Candidate for Cube {
    fn params(&self) -> Params {
        let [first, second, third] = self.sides.map(|side| side as u32);
        let Precision { a_bits, b_bits } = self.precision;
        let (plaintext_bits, folded, dropped) =
            (self.entries.plaintext_bits, self.folded, self.dropped);
        let params = [plaintext_bits, first, second, third, folded, dropped, a_bits, b_bits];
        let several = (self.ciphertexts > 1).then_some(self.ciphertexts as u32);
        Params(params.into_iter().chain(several).map(u64::from).collect())
    }

    fn memory_bytes(&self) -> u64 {
        self.matrix_size().bytes()
    }

    fn transforms(&self) -> f64 {
        let (selectors, pieces) = (self.selectors() as f64, self.pieces() as f64);
        let mut results = self.matrix_size().bundles as f64;
        let mut total = results * f64::from((1u32 << self.folded) - 1) * KEY_SWITCH;
        let sent = self.query_ciphertexts() as f64;
        total += sent * MESSAGE + (selectors - sent) * (KEY_SWITCH + 1.0);
        for side in self.later_sides().map(|side| side as f64) {
            total += match self.variant {
                Variant::Mul => (side + results) * PRODUCT + results / side * RELINEARISE,
                _ => results * (3.0 + 2.0 * pieces),
            };
            results *= pieces / side;
        }
        total + results * MESSAGE
    }

    fn rounded(&self, precision: Precision) -> Option<Self> {
        planning::most_dropped(|dropped| Self { dropped, precision, ..*self }).map(|(_, cube)| cube)
    }
}
