//! The kernels in plain Rust. Every tuned kernel is tested equal to its twin here.

use crate::math::{Modulus, NttTables};

/// Harvey's butterflies: values stay below `4q` between layers.
pub(super) fn forward_ntt(tables: &NttTables, poly: &mut [u64]) {
    let modulus = tables.modulus;
    let twice_q = 2 * modulus.value();
    for layer in 0..poly.len().ilog2() {
        let half = poly.len() >> (layer + 1);
        let twiddles = &tables.forward.integer[1 << layer..];
        for (group, &[w, w_shoup]) in poly.chunks_exact_mut(2 * half).zip(twiddles) {
            let (low, high) = group.split_at_mut(half);
            for (x, y) in low.iter_mut().zip(high) {
                let (a, b) = (below(*x, twice_q), modulus.mul_lazy(*y, w, w_shoup));
                (*x, *y) = (a + b, a + twice_q - b);
            }
        }
    }
    for x in poly {
        *x = modulus.reduce_once(below(*x, twice_q));
    }
}

/// Values stay below `2q` between layers.
pub(super) fn inverse_ntt(tables: &NttTables, poly: &mut [u64]) {
    let modulus = tables.modulus;
    let twice_q = 2 * modulus.value();
    for layer in (0..poly.len().ilog2()).rev() {
        let half = poly.len() >> (layer + 1);
        let twiddles = &tables.inverse.integer[1 << layer..];
        for (group, &[w, w_shoup]) in poly.chunks_exact_mut(2 * half).zip(twiddles) {
            let (low, high) = group.split_at_mut(half);
            for (x, y) in low.iter_mut().zip(high) {
                (*x, *y) =
                    (below(*x + *y, twice_q), modulus.mul_lazy(*x + twice_q - *y, w, w_shoup));
            }
        }
    }
    let [scale, scale_shoup] = tables.inverse.integer[0];
    for x in poly {
        *x = modulus.reduce_once(modulus.mul_lazy(*x, scale, scale_shoup));
    }
}

/// Takes `x` in `0..2 * bound` to `0..bound` without a branch.
#[inline]
fn below(x: u64, bound: u64) -> u64 {
    let less = x.wrapping_sub(bound);
    less.wrapping_add(bound & ((less as i64) >> 63) as u64)
}

pub(super) fn mul_add(modulus: Modulus, sum: &mut [u64], a: &[u64], b: &[u64]) {
    for ((sum, &a), &b) in sum.iter_mut().zip(a).zip(b) {
        *sum = modulus.reduce(u128::from(a) * u128::from(b) + u128::from(*sum));
    }
}
