//! The noise in a decoded byte, and the precision that keeps it from ever showing.
//!
//! Variances are relative to `q^2`. A column's energy is the sum of the squares of its bytes,
//! read as `i8`.

use super::super::field::{ANSWER_BODY_BITS, ANSWER_MASK_BITS, KEY_BITS, SELECT_BODY_BITS};
use super::super::grid::{Grid, WEIGHT_BITS};
use super::super::ring::{BODY_GADGET_BITS, DEGREE, MASK_GADGET_BITS, Q};
use crate::math::Rng;

const FAILURE_BITS: f64 = 40.0;
const SECRET_VARIANCE: f64 = 2.0 / 3.0;

/// The variance of rounding to `bits` bits.
fn rounding(bits: u32) -> f64 {
    (1.0 / (1u64 << bits) as f64).powi(2) / 12.0
}

/// The variance of an uploaded coefficient.
fn fresh(bits: u32) -> f64 {
    Rng::ERROR_VARIANCE / (Q.value() as f64).powi(2) + rounding(bits)
}

/// The variance before an answer's body is rounded.
pub fn variance(grid: &Grid, energy: f64) -> f64 {
    let degree = DEGREE as f64;
    // A digit multiplies the key's error, and what the digit drops multiplies the message.
    let product = |gadget_bits: u32, key_bits: u32, message_energy: f64| {
        let digit_bits = 48 - gadget_bits;
        let digit_variance = ((1u64 << digit_bits) as f64).powi(2) / 12.0;
        degree * digit_variance * fresh(key_bits) + message_energy * rounding(digit_bits)
    };
    let switch = product(MASK_GADGET_BITS, KEY_BITS, degree * SECRET_VARIANCE);
    let select = switch + product(BODY_GADGET_BITS, SELECT_BODY_BITS, 1.0);
    energy * fresh(grid.weight_bits)
        + (grid.block_columns() - 1) as f64 * switch
        + (grid.choices() - 1) as f64 * select
        + degree * SECRET_VARIANCE * rounding(ANSWER_MASK_BITS)
}

/// The fewest bits of a row weight with which a whole answer is wrong less than 2^-40 of the time.
pub fn weight_bits(grid: &Grid, energy: f64) -> Option<u32> {
    let margin = (1.0 / 256.0 - 1.0 / f64::from(1 << ANSWER_BODY_BITS)) / 2.0;
    let exponent = (2.0 * grid.columns(0) as f64).ln() + FAILURE_BITS * 2f64.ln();
    let allowed = margin * margin / (2.0 * exponent) - variance(grid, 0.0);
    WEIGHT_BITS.map(|bits| bits as u32).find(|&bits| energy * fresh(bits) <= allowed)
}

/// No column has more energy than one of 0x80.
pub fn worst_energy(grid: &Grid) -> f64 {
    grid.lane_rows as f64 * 16384.0
}

/// An energy that no column of random bytes will pass: seven deviations above the mean.
pub fn random_energy(grid: &Grid) -> f64 {
    let rows = grid.lane_rows as f64;
    (rows * 5461.5 + 7.0 * 4885.0 * rows.sqrt()).min(worst_energy(grid))
}
