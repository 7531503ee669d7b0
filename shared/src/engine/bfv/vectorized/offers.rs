//! Chooses the lanes' length, the sides of their square and the plaintext width.

use super::{DIGIT_BITS, LANE_BITS, Lanes, RING, is_served};
use crate::Result;
use crate::engine::Offer;
use crate::engine::bfv::entries::Entries;
use crate::engine::bfv::format::Plan;
use crate::engine::bfv::planning::{
    self, Candidate, KEY_SWITCH, MESSAGE, PRODUCT, RELINEARISE, Setting,
};
use crate::engine::bfv::scheme::{Precision, Slots};
use crate::table::{Params, Shape};

/// The longest side, which keeps the selectors' memory within reason.
const MAX_SIDE: u64 = 1 << 12;

pub fn find(shape: &Shape, settings: &[(String, u64)]) -> Result<Vec<Offer>> {
    let [dimensions, digit_bits, lane_slots] =
        Setting::parse(["dimensions", "plaintext-bits", "lane-slots"], settings)?;
    let mut plans = Vec::new();
    for bits in digit_bits.among(DIGIT_BITS).filter(|_| is_served(shape)) {
        let t = Slots::prime_above(RING, bits);
        for length in lane_slots.among(LANE_BITS.map(|lane_bits| 1 << lane_bits)) {
            let entries = Entries::new(*shape, bits, length as usize);
            let best =
                dimensions.among(1..=2).map(|count| fastest(entries, t, length.into(), count));
            plans.extend(best.flatten().map(|lanes| (bits, lanes)));
        }
    }
    Ok(planning::offers(plans.into_iter()))
}

/// The fastest sound square, or line, for lanes of this length.
fn fastest(entries: Entries, t: u64, length: u64, dimensions: u32) -> Option<Lanes> {
    let precision = planning::precisions(entries.digit_bits).last()?;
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
        .map(|sides| Lanes {
            entries,
            t,
            length: length as usize,
            sides,
            dropped: [0; 2],
            precision,
        })
        .filter(Lanes::is_sound)
        .min_by(|x, y| x.server_ms(RING).total_cmp(&y.server_ms(RING)))
}

impl Candidate for Lanes {
    fn params(&self) -> Params {
        let [first, second] = self.sides.map(|side| side as u32);
        let (Precision { a_bits, b_bits }, [first_dropped, second_dropped]) =
            (self.precision, self.dropped);
        let widths = [self.entries.digit_bits, self.length.ilog2()];
        let rest = [first, second, first_dropped, second_dropped, a_bits, b_bits];
        Params(widths.into_iter().chain(rest).map(u64::from).collect())
    }

    fn memory_bytes(&self) -> u64 {
        self.grid().bytes() * self.groups() as u64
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

    /// The second dimension's noise meets no plaintext, so it can be rounded much further.
    fn rounded(&self, precision: Precision) -> Option<Self> {
        let dropping = |dropped| Self { dropped, precision, ..*self };
        let (first, alone) = planning::most_dropped(|first| dropping([first, 0]))?;
        if self.sides[1] == 1 {
            return Some(alone);
        }
        (first.saturating_sub(1)..=first)
            .filter_map(|first| planning::most_dropped(|second| dropping([first, second])))
            .map(|(_, lanes)| lanes)
            .min_by_key(|lanes| lanes.format().sizes().query)
    }
}
