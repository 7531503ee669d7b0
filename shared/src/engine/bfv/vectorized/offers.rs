//! Chooses the cycles' length, the sides of the square and the plaintext width.

use super::{CYCLE_BITS, PLAINTEXT_BITS, RING, Square, is_supported, merged};
use crate::Result;
use crate::engine::Offer;
use crate::engine::bfv::entries::Entries;
use crate::engine::bfv::format::Geometry;
use crate::engine::bfv::planning::{
    self, Candidate, KEY_SWITCH, MESSAGE, PRODUCT, RELINEARISE, Setting,
};
use crate::engine::bfv::scheme::{Precision, Slots};
use crate::table::{Params, Shape};

/// The longest side, which keeps the selectors' memory within reason.
const MAX_SIDE: u64 = 1 << 12;

pub fn find(shape: &Shape, settings: &[(String, u64)]) -> Result<Vec<Offer>> {
    let [dimensions, plaintext_bits, cycle_slots] =
        Setting::parse(["dimensions", "plaintext-bits", "lane-slots"], settings)?;
    // Clients of the first release cannot read this form, so it is never chosen unasked.
    if dimensions.0 == Some(3) {
        return Ok(merged::find(shape, plaintext_bits, cycle_slots));
    }
    let mut geometries = Vec::new();
    for bits in plaintext_bits.among(PLAINTEXT_BITS).filter(|_| is_supported(shape)) {
        let t = Slots::prime_above(RING, bits);
        for length in cycle_slots.among(CYCLE_BITS.map(|cycle_bits| 1 << cycle_bits)) {
            let entries = Entries::new(*shape, bits, length as usize);
            let best =
                dimensions.among(1..=2).map(|count| fastest(entries, t, length.into(), count));
            geometries.extend(best.flatten().map(|square| (bits, square)));
        }
    }
    Ok(planning::offers(geometries.into_iter()))
}

/// The fastest usable square, or single row of entries, for cycles of this length.
fn fastest(entries: Entries, t: u64, length: u64, dimensions: u32) -> Option<Square> {
    let precision = planning::precisions(entries.plaintext_bits).last()?;
    // The shortest side that has this many selectors, and whose last ciphertext can rotate.
    let side = |wanted: u64| match wanted % length {
        0 => wanted,
        rest => wanted - rest + rest.next_power_of_two(),
    };
    let most = if dimensions == 1 { 1 } else { MAX_SIDE.min(2 * entries.count().isqrt()) };
    let longer = |&second: &u64| Some(side(second + second.div_ceil(8)));
    let seconds = std::iter::successors(Some(dimensions.into()), longer);
    seconds
        .take_while(|&second| second <= most)
        .map(|second| [side(entries.count().div_ceil(second)), second])
        .filter(|&[first, _]| first <= MAX_SIDE)
        .map(|sides| sides.map(|side| side as usize))
        .map(|sides| Square {
            entries,
            t,
            length: length as usize,
            sides,
            dropped: [0; 2],
            precision,
        })
        .filter(Square::is_usable)
        .min_by(|x, y| x.server_ms(RING).total_cmp(&y.server_ms(RING)))
}

impl Candidate for Square {
    fn params(&self) -> Params {
        let [first, second] = self.sides.map(|side| side as u32);
        let (Precision { a_bits, b_bits }, [first_dropped, second_dropped]) =
            (self.precision, self.dropped);
        let widths = [self.entries.plaintext_bits, self.length.ilog2()];
        let rest = [first, second, first_dropped, second_dropped, a_bits, b_bits];
        Params(widths.into_iter().chain(rest).map(u64::from).collect())
    }

    fn memory_bytes(&self) -> u64 {
        self.matrix_size().bytes() * self.groups() as u64
    }

    fn transforms(&self) -> f64 {
        let parts = self.entries.parts as f64;
        let mut total = parts * MESSAGE;
        for &side in self.dimensions() {
            let sent = side.div_ceil(self.length) as f64;
            total += sent * MESSAGE + (side as f64 - sent) * KEY_SWITCH;
        }
        if let [_, second] = *self.dimensions() {
            total += second as f64 * (1.0 + parts) * PRODUCT + parts * RELINEARISE;
        }
        total * self.groups() as f64
    }

    /// No plaintext multiplies the second dimension's noise, so its ciphertexts can drop more bits.
    fn rounded(&self, precision: Precision) -> Option<Self> {
        let dropping = |dropped| Self { dropped, precision, ..*self };
        let (first, alone) = planning::most_dropped(|first| dropping([first, 0]))?;
        if self.sides[1] == 1 {
            return Some(alone);
        }
        (first.saturating_sub(1)..=first)
            .filter_map(|first| planning::most_dropped(|second| dropping([first, second])))
            .map(|(_, square)| square)
            .min_by_key(|square| square.format().sizes().query)
    }
}
