//! The ring `Z_q[X]/(X^2048 + 1)`. Nothing here branches on a coefficient.

use std::ops::Neg;

use crate::math::Modulus;

pub const DEGREE: usize = 2048;
/// `q` is this much less than 2^48, which makes reducing and rounding cheap.
const SHORTFALL: u64 = (1 << 14) - 1;
pub const Q: Modulus = Modulus::new((1 << 48) - SHORTFALL);

/// The step between plaintexts, which are bytes.
pub const DELTA: i64 = Q.value() as i64 / 256;
/// The steps of the one-digit gadgets for a ciphertext's mask and its body, as powers of two.
pub const MASK_GADGET_BITS: u32 = 26;
pub const BODY_GADGET_BITS: u32 = 30;

/// The inverses of 5 and -1 modulo `2 * DEGREE`, as [`automorphism`] takes them.
pub const INVERSE_OF_FIVE: usize = 3277;
pub const MINUS_ONE: usize = 2 * DEGREE - 1;

pub type Poly<T> = [T; DEGREE];

/// The residue of any integer.
#[inline(always)]
pub fn reduce(x: i64) -> u64 {
    Q.reduce_once(Q.lift((x & ((1 << 48) - 1)) + (x >> 48) * SHORTFALL as i64))
}

/// Rounds a residue to the nearest multiple of `q / 2^bits`, and gives the multiplier.
#[inline(always)]
pub fn down(x: u64, bits: u32) -> u64 {
    let excess = x * SHORTFALL;
    // Exactly `x * 2^48 / q`, rounded down.
    let scaled = x + ((excess + (excess >> 48) * SHORTFALL + SHORTFALL) >> 48);
    ((scaled + (1 << (47 - bits))) >> (48 - bits)) & ((1 << bits) - 1)
}

/// The residue nearest to `y * q / 2^bits`, for `y` below `2^bits`.
#[inline(always)]
pub fn up(y: u64, bits: u32) -> u64 {
    (y << (48 - bits)).wrapping_add_signed(((1 << (bits - 1)) - (y * SHORTFALL) as i64) >> bits)
}

/// The coefficients of `p(X^h)`, given the inverse of `h`.
#[inline(always)]
pub fn automorphism<T: Copy + Neg<Output = T>>(
    poly: &Poly<T>,
    inverse: usize,
) -> impl Iterator<Item = T> {
    (0..DEGREE).map(move |index| {
        let from = index * inverse;
        let value = poly[from % DEGREE];
        if from & DEGREE == 0 { value } else { -value }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Rng;

    #[test]
    fn shortcuts_equal_wide_division() {
        let (q, mut rng) = (u128::from(Q.value()), Rng::from_test_seed(1));
        for bits in [8, 12, 18, 20, 24, 32, 40, 44] {
            for y in (0..500).map(|_| rng.below(1 << bits)).chain([0, 1, (1 << bits) - 1]) {
                assert_eq!(
                    u128::from(up(y, bits)),
                    (u128::from(y) * q + (1 << (bits - 1))) >> bits
                );
                let tie = ((2 * u128::from(y) + 1) * q) >> (bits + 1);
                for x in [u128::from(up(y, bits)), tie - 1, tie, tie + 1, q - 1] {
                    let expected = ((x << bits) + q / 2) / q % (1 << bits);
                    assert_eq!(u128::from(down(x as u64, bits)), expected);
                }
            }
        }
        let edges = [0, -1, q as i64, -(q as i64), 1 << 48, -1 << 48, i64::MIN, i64::MAX];
        for x in (0..500).map(|_| rng.word() as i64).chain(edges) {
            assert_eq!(reduce(x) as i64, x.rem_euclid(q as i64));
        }
    }
}
