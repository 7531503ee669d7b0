//! How many buckets a batch needs.

use super::code::WAYS;

/// The fewest buckets in which `rows` rows, wanted for a batch of `keys`, fail to fit at most
/// 2^-40 of the time from 256 keys up, and 2^-20 below.
pub fn buckets_for(keys: u32, rows: u32) -> u32 {
    let allowed = if keys >= 256 { -40.0 } else { -20.0 };
    // The number of buckets is a multiple of three, so this bisects on a third of it. Six buckets
    // a row are always enough, and the 64 covers a few rows at the stricter limit.
    let (mut too_few, mut enough) = (rows.div_ceil(WAYS) - 1, 2 * rows + 64);
    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        if log2_failure(rows, middle * WAYS) <= allowed {
            enough = middle;
        } else {
            too_few = middle;
        }
    }
    enough * WAYS
}

/// An upper bound on the chance that `rows` rows, each in three random buckets, have no schedule.
/// There are at least as many buckets as rows.
///
/// By Hall's theorem some `s` rows then lie within `s - 1` buckets, and in a smallest such set
/// each of those buckets holds two of the rows or more. This sums the chance of that over all
/// sets. The buckets' loads are negatively associated, so their chances may be multiplied.
pub(crate) fn log2_failure(rows: u32, buckets: u32) -> f64 {
    let (rows, buckets) = (f64::from(rows), f64::from(buckets));
    let triples = |n: f64| n * (n - 1.0) * (n - 2.0);
    // The logarithm of the ways to choose `s` rows and `s - 1` buckets.
    let mut choices = rows.ln();
    let mut sum = 0.0;
    for s in (2..=rows as u32).map(f64::from) {
        let within = s - 1.0;
        choices += ((rows - within) / s * (buckets - within + 1.0) / within).ln();
        if within >= 3.0 {
            let hit = 3.0 / within;
            let held_twice = 1.0 - (1.0 - hit).powf(within) * (1.0 - hit + s * hit);
            let confined = s * (triples(within) / triples(buckets)).ln();
            sum += (choices + confined + within * held_twice.ln()).exp();
        }
    }
    f64::log2(sum).min(0.0)
}
