//! Chooses how many rows a table of fingerprints has, and how wide, for a bound on false positives.

use super::fingerprints::{COUNT_BITS, MAX_ORDER, SALT_BITS, WIDTH_BITS};
use super::fingerprints::{Fingerprints, high_bits};
use crate::Result;
use crate::layout::bits::{MAX_WIDTH, number_bits};
use crate::layout::builder::{ATTEMPTS, does_not_fit, size_steps};
use crate::layout::census::{Census, FalsePositives, Form};
use crate::layout::records::Records;
use crate::layout::rows::{CHECK_BYTES, Dimensions};
use crate::layout::spec::LayoutSpec;

pub(in crate::layout) fn candidates(census: &Census) -> Vec<LayoutSpec> {
    let code = NumberCode::best_for(census);
    let widths = size_steps().skip_while(|&bytes| bytes < 64).take_while(|&bytes| bytes <= 4096);
    let sized = widths.filter_map(|row_bytes| {
        let load = code.highest_load(row_bytes as usize, census.false_positives)?;
        let rows = (census.records() as f64 / load).ceil() as u64;
        Some(
            Fingerprints {
                dimensions: Dimensions::whole(rows, row_bytes as usize),
                order: code.order,
            }
            .spec(),
        )
    });
    sized.collect()
}

/// The widest fingerprints that fit beside the numbers, unless they are so narrow that most salts
/// would make two of them equal.
pub(super) fn width(row_bytes: usize, entries: u64, number_bits: u64) -> Option<u32> {
    let header = COUNT_BITS + WIDTH_BITS + SALT_BITS;
    let room = 8 * (row_bytes - CHECK_BYTES) as u64 - u64::from(header);
    let high = high_bits(entries);
    // The gaps take a one for each entry, and fewer than 2^high zeros in all.
    let low = room.checked_sub(number_bits + entries + (1 << high))? / entries;
    let width = (u64::from(high) + low).min(MAX_WIDTH.into()) as u32;
    (entries >> COUNT_BITS == 0 && width > 2 * high).then_some(width)
}

/// The chance that an absent key is found in a row, or 1 if the row cannot be written.
fn false_positives(row_bytes: usize, entries: u64, number_bits: u64) -> f64 {
    width(row_bytes, entries, number_bits)
        .map_or(1.0, |width| entries as f64 / (1u64 << width) as f64)
}

/// The Golomb order for counts or ranks, with the mean and variance of the bits that one takes.
#[derive(Clone, Copy, Default)]
struct NumberCode {
    order: Option<u32>,
    mean: f64,
    variance: f64,
}

impl NumberCode {
    fn best_for(census: &Census) -> Self {
        let with_order = |order| {
            let moment = |power| {
                let each = census.typical_numbers().map(|(number, records)| {
                    f64::from(number_bits(number, order).pow(power)) * records as f64
                });
                each.sum::<f64>() / census.records() as f64
            };
            let mean = moment(1);
            Self { order: Some(order), mean, variance: (moment(2) - mean * mean).max(0.0) }
        };
        let codes = (0..=MAX_ORDER).filter(|_| census.form == Form::Numbers).map(with_order);
        codes.min_by(|a, b| a.mean.total_cmp(&b.mean)).unwrap_or_default()
    }

    /// The most keys to a row, on average, that keep false positives within the bound.
    fn highest_load(&self, row_bytes: usize, limit: FalsePositives) -> Option<f64> {
        // Real rows vary about the estimate. With this margin the table nearly never has to grow.
        const MARGIN: f64 = 0.8;
        let least_bits = -limit.rate().log2();
        let (mut low, mut high) = (0.0, 8.0 * row_bytes as f64 / least_bits);
        for _ in 0..16 {
            let load = (low + high) / 2.0;
            let holds = self.expected_false_positives(row_bytes, load) <= MARGIN * limit.rate();
            *(if holds { &mut low } else { &mut high }) = load;
        }
        (low > 0.0).then_some(low)
    }

    /// Averages a row's rate over its number of entries, which is Poisson with mean `load`. The
    /// weights are relative to that of the smallest likely number, so that they do not underflow.
    fn expected_false_positives(&self, row_bytes: usize, load: f64) -> f64 {
        let at = |entries: u64| {
            let (mean, spread) = (entries as f64 * self.mean, entries as f64 * self.variance);
            let bits = [-1.2, 0.0, 1.2].map(|z| (mean + z * spread.sqrt()) as u64);
            bits.iter().map(|&bits| false_positives(row_bytes, entries, bits)).sum::<f64>() / 3.0
        };
        let reach = 12.0 * load.sqrt() + 24.0;
        let first = (load - reach).max(0.0) as u64;
        let (mut weight, mut weights, mut sum) = (1.0, 1.0, 0.0);
        for entries in first + 1..(load + reach) as u64 {
            weight *= load / entries as f64;
            weights += weight;
            sum += weight * at(entries);
        }
        sum / weights
    }
}

impl Fingerprints {
    /// The bound on false positives is checked on the real rows, not assumed from the estimate.
    pub fn fit_within(
        mut self,
        limit: FalsePositives,
        records: &dyn Records,
    ) -> Result<LayoutSpec> {
        for attempt in 1..=ATTEMPTS {
            let (mut sum, mut writable) = (0.0, true);
            self.each_row(records, |_, entries, bits| {
                let rate = false_positives(self.dimensions.row_bytes, entries.len() as u64, bits);
                sum += rate;
                writable &= rate < 1.0;
                Ok(())
            })?;
            if writable && sum <= limit.rate() * self.dimensions.rows as f64 {
                return Ok(self.spec());
            }
            self.dimensions.rows += (self.dimensions.rows * attempt).div_ceil(128);
        }
        Err(does_not_fit())
    }
}
