//! Arithmetic modulo a prime of at most 48 bits.

/// An odd prime below 2^48, with its precomputed constants.
///
/// Operands and results lie in `0..q` unless a method says otherwise, and debug builds assert the
/// operands' ranges. No method branches on an operand, except that `pow` does on its exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modulus {
    q: u64,
    /// `floor(2^(63 + bits) / q)`, for Barrett reduction.
    ratio: u64,
    bits: u32,
}

impl Modulus {
    /// The vector kernels hold sums of up to 16 residues exactly in an `f64`.
    pub const MAX_BITS: u32 = 48;

    pub const fn new(q: u64) -> Self {
        let bits = u64::BITS - q.leading_zeros();
        assert!(q % 2 == 1 && q > 2 && bits <= Self::MAX_BITS);
        Self { q, ratio: ((1u128 << (63 + bits)) / q as u128) as u64, bits }
    }

    pub const fn value(self) -> u64 {
        self.q
    }

    /// Whether every value is in `0..q`, for assertions. It reads all of them, whatever they are.
    pub fn are_residues(self, values: &[u64]) -> bool {
        values.iter().fold(true, |all, &x| all & (x < self.q))
    }

    /// `x + q` for a negative `x`, and otherwise `x`. `x` is at least `-q`.
    #[inline]
    pub const fn add_q_if_negative(self, x: i64) -> u64 {
        debug_assert!(x >= -(self.q as i64));
        (x + (self.q as i64 & (x >> 63))) as u64
    }

    /// Takes `x` in `-q..q` to `0..q`.
    #[inline]
    pub const fn lift(self, x: i64) -> u64 {
        debug_assert!(x < self.q as i64);
        self.add_q_if_negative(x)
    }

    /// Takes `x` in `0..2q` to `0..q`.
    #[inline]
    pub const fn reduce_once(self, x: u64) -> u64 {
        debug_assert!(x < 2 * self.q);
        self.add_q_if_negative(x.wrapping_sub(self.q) as i64)
    }

    /// The representative in `(-q/2, q/2)`.
    #[inline]
    pub const fn centre(self, x: u64) -> i64 {
        debug_assert!(x < self.q);
        x as i64 - (self.q as i64 & (((self.q / 2) as i64 - x as i64) >> 63))
    }

    /// Barrett reduction of any `x` below `2^(62 + bits)`, such as a sum of up to 2^14 products.
    #[inline]
    pub const fn reduce(self, x: u128) -> u64 {
        debug_assert!(x >> (62 + self.bits) == 0);
        // The estimate is short by less than 1 for the bits shifted out of `x`, 1/2 for those cut
        // from the ratio, and 1 for the final shift. So the remainder is in `0..3q`.
        let quotient = (((x >> (self.bits - 1)) as u64 as u128 * self.ratio as u128) >> 64) as u64;
        let remainder = (x as u64).wrapping_sub(quotient.wrapping_mul(self.q));
        self.reduce_once(self.add_q_if_negative(remainder.wrapping_sub(self.q) as i64))
    }

    #[inline]
    pub const fn add(self, a: u64, b: u64) -> u64 {
        debug_assert!(a < self.q && b < self.q);
        self.reduce_once(a + b)
    }

    #[inline]
    #[cfg_attr(not(feature = "bfv"), allow(dead_code))]
    pub const fn sub(self, a: u64, b: u64) -> u64 {
        debug_assert!(a < self.q && b < self.q);
        self.lift(a as i64 - b as i64)
    }

    #[inline]
    pub const fn mul(self, a: u64, b: u64) -> u64 {
        debug_assert!(a < self.q && b < self.q);
        self.reduce(a as u128 * b as u128)
    }

    pub const fn pow(self, mut base: u64, mut exponent: u64) -> u64 {
        let mut power = 1;
        while exponent > 0 {
            if exponent % 2 == 1 {
                power = self.mul(power, base);
            }
            base = self.mul(base, base);
            exponent /= 2;
        }
        power
    }

    /// The inverse of a nonzero `x`, by Fermat's little theorem.
    pub const fn inverse(self, x: u64) -> u64 {
        debug_assert!(x != 0 && x < self.q);
        self.pow(x, self.q - 2)
    }

    /// Shoup's constant `floor(w * 2^64 / q)`, which lets [`Modulus::mul_lazy`] multiply by `w`.
    pub const fn shoup(self, w: u64) -> u64 {
        debug_assert!(w < self.q);
        (((w as u128) << 64) / self.q as u128) as u64
    }

    /// `x * w` modulo `q`, left in `0..2q`. `x` may be any word.
    #[inline]
    pub const fn mul_lazy(self, x: u64, w: u64, w_shoup: u64) -> u64 {
        let quotient = ((x as u128 * w_shoup as u128) >> 64) as u64;
        let product = x.wrapping_mul(w).wrapping_sub(quotient.wrapping_mul(self.q));
        debug_assert!(w < self.q && product < 2 * self.q);
        product
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Rng;

    #[test]
    #[cfg(debug_assertions)]
    fn operands_out_of_range_are_caught() {
        const Q: Modulus = Modulus::new(65_537);
        let misuses: [fn() -> u64; 8] = [
            || Q.lift(65_537),
            || Q.lift(-65_538),
            || Q.reduce_once(2 * 65_537),
            || Q.reduce(1 << 79),
            || Q.add(65_537, 0),
            || Q.sub(0, 65_537),
            || Q.mul(1, 65_537),
            || Q.inverse(0),
        ];
        for (index, misuse) in misuses.into_iter().enumerate() {
            assert!(std::panic::catch_unwind(misuse).is_err(), "misuse {index}");
        }
    }

    #[test]
    fn agrees_with_division() {
        let mut rng = Rng::from_test_seed(1);
        for q in [3, 65_537, (1 << 47) + 5, 281_474_976_694_273] {
            let modulus = Modulus::new(q);
            let edges = [0, 1, q / 2, q / 2 + 1, q - 1];
            let values: Vec<u64> = edges.into_iter().chain((0..40).map(|_| rng.below(q))).collect();
            for &a in &values {
                assert_eq!(modulus.lift(modulus.centre(a)), a);
                assert!(modulus.centre(a).unsigned_abs() <= q / 2);
                for &b in &values {
                    let product = u128::from(a) * u128::from(b);
                    let expected = (product % u128::from(q)) as u64;
                    assert_eq!(modulus.mul(a, b), expected);
                    assert_eq!(modulus.mul_lazy(a, b, modulus.shoup(b)) % q, expected);
                    assert_eq!(modulus.reduce(product << 14), (expected << 14) % q);
                    assert_eq!(modulus.sub(modulus.add(a, b), b), a);
                }
            }
        }
    }
}
