//! Steps on secret positions, with no branch or address that depends on them.

use std::hint::black_box;

/// All ones if the two are equal, else zero. The optimiser is kept from seeing which.
#[inline]
pub(crate) fn equal_mask(a: u64, b: u64) -> u64 {
    let difference = a ^ b;
    black_box(((difference | difference.wrapping_neg()) >> 63).wrapping_sub(1))
}

/// Adds `amount` to `values[position]`, wrapping, and touches every entry alike. A position past
/// the end changes nothing.
pub(crate) fn add_at(values: &mut [u32], position: u32, amount: u32) {
    // An opaque shift count hides from the optimiser that the mask is a comparison, and unlike
    // a barrier for each entry it leaves the loop free to vectorise.
    let sign = black_box(31);
    for (value, index) in values.iter_mut().zip(0u32..) {
        let difference = index ^ position;
        let unequal = ((difference | difference.wrapping_neg()) as i32 >> sign) as u32;
        *value = value.wrapping_add(amount & !unequal);
    }
}

/// Quotient and remainder by long division, since a CPU's divider takes longer on some values.
/// The divisor is below 2^63.
pub(crate) fn div_rem(dividend: u64, divisor: u64) -> (u64, u64) {
    let (mut quotient, mut remainder) = (0, 0u64);
    for bit in (0..64).rev() {
        remainder = (remainder << 1) | ((dividend >> bit) & 1);
        let fits = black_box((remainder.wrapping_sub(divisor) >> 63).wrapping_sub(1));
        remainder -= divisor & fits;
        quotient |= (fits & 1) << bit;
    }
    (quotient, remainder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn match_their_ordinary_forms() {
        for (a, b) in [(0, 1), (7, 7), (u64::MAX, 3), (1 << 40, 16_384), (5, 1 << 62)] {
            assert_eq!(div_rem(a, b), (a / b, a % b));
            assert_eq!(equal_mask(a, b), if a == b { u64::MAX } else { 0 });
        }
        let mut values = [1, u32::MAX, 3];
        add_at(&mut values, 1, 5);
        add_at(&mut values, u32::MAX, 5);
        assert_eq!(values, [1, 4, 3]);
    }
}
