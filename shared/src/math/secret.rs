//! Operations on secret values and positions, with no branch or address that depends on them.
//!
//! Every choice goes through [`select`], which the optimiser cannot turn back into a branch.

use cmov::Cmov;
use zeroize::Zeroizing;

/// `yes` if the condition holds, and otherwise `no`.
#[inline(always)]
pub(crate) fn select(condition: bool, yes: u64, no: u64) -> u64 {
    let mut chosen = no;
    chosen.cmovnz(&yes, condition.into());
    chosen
}

/// All ones if the two are equal, and otherwise zero.
#[inline]
pub(crate) fn equal_mask(a: u64, b: u64) -> u64 {
    select(a == b, u64::MAX, 0)
}

#[cfg(feature = "kinds")]
pub(crate) fn max(a: u64, b: u64) -> u64 {
    select(a > b, a, b)
}

/// Sorts by the first number, with Batcher's bitonic network. The length is a power of two.
#[cfg(feature = "kinds")]
pub(crate) fn sort(items: &mut [[u64; 2]]) {
    for run in (1..=items.len().ilog2()).map(|bits| 1 << bits) {
        for distance in (0..usize::ilog2(run)).rev().map(|bits| 1 << bits) {
            for (at, pairs) in items.chunks_exact_mut(2 * distance).enumerate() {
                let (mut low, mut high) = pairs.split_at_mut(distance);
                if (2 * distance * at) & run != 0 {
                    (low, high) = (high, low);
                }
                for (a, b) in low.iter_mut().zip(high) {
                    let swap = select(a[0] > b[0], u64::MAX, 0);
                    let change = [(a[0] ^ b[0]) & swap, (a[1] ^ b[1]) & swap];
                    *a = [a[0] ^ change[0], a[1] ^ change[1]];
                    *b = [b[0] ^ change[0], b[1] ^ change[1]];
                }
            }
        }
    }
}

/// `words[position]`, found by reading every word. Past the end it is zero.
pub(crate) fn read(words: &[u64], position: u64) -> u64 {
    let mut found = 0;
    for (&word, index) in words.iter().zip(0..) {
        found = select(index == position, word, found);
    }
    found
}

/// Adds `amount` to `values[position]`, wrapping, and touches every entry alike. A position past
/// the end changes nothing.
pub(crate) fn add_at(values: &mut [u32], position: u32, amount: u32) {
    // This loop is long, and a `select` for each entry would keep it from being vectorised. With
    // the shift count hidden, the optimiser cannot see that the mask is a comparison.
    let sign = std::hint::black_box(31);
    for (value, index) in values.iter_mut().zip(0u32..) {
        let difference = index ^ position;
        let unequal = ((difference | difference.wrapping_neg()) as i32 >> sign) as u32;
        *value = value.wrapping_add(amount & !unequal);
    }
}

/// Quotient and remainder by long division, since a CPU's divider takes longer on some values.
/// The divisor is below 2^63.
pub(crate) fn div_rem(dividend: u64, divisor: u64) -> (u64, u64) {
    debug_assert!((1..1 << 63).contains(&divisor));
    let (mut quotient, mut remainder) = (0, 0u64);
    for bit in (0..64).rev() {
        remainder = (remainder << 1) | ((dividend >> bit) & 1);
        let fits = select(remainder >= divisor, u64::MAX, 0);
        remainder -= divisor & fits;
        quotient |= (fits & 1) << bit;
    }
    (quotient, remainder)
}

/// An array of small numbers that is read and written at secret positions.
///
/// Each access scans the whole array, so several numbers share a word to keep the scan short.
pub(crate) struct Array {
    words: Zeroizing<Vec<u64>>,
    /// Bits in each number: a power of two, up to 32.
    width: u64,
}

impl Array {
    /// A position that no array has. It reads as zero, and writing to it changes nothing.
    pub const NOWHERE: u64 = 1 << 32;

    pub fn zeroed(length: u32, width: u32) -> Self {
        let words = vec![0; (length * width).div_ceil(64) as usize];
        Self { words: Zeroizing::new(words), width: width.into() }
    }

    pub fn get(&self, position: u64) -> u64 {
        let bit = position * self.width;
        read(&self.words, bit / 64) >> (bit % 64) & ((1 << self.width) - 1)
    }

    /// Stores a number that fits the width, and gives the one that was there.
    pub fn replace(&mut self, position: u64, number: u64) -> u64 {
        debug_assert!(number >> self.width == 0);
        let bit = position * self.width;
        let (field, mut old) = (((1 << self.width) - 1) << (bit % 64), 0);
        for (word, index) in self.words.iter_mut().zip(0..) {
            let mask = select(index == bit / 64, field, 0);
            old |= *word & mask;
            *word ^= (*word ^ number << (bit % 64)) & mask;
        }
        old >> (bit % 64)
    }
}

/// Does some work on secrets, and then overwrites the stack that it used. Hash states and copies
/// that the compiler made would otherwise stay there.
pub(crate) fn wiping_stack<T>(work: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn in_a_frame_of_its_own<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    let result = in_a_frame_of_its_own(work);
    zeroize::zeroize_stack::<{ 64 << 10 }>();
    result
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
        assert_eq!([0, 2, 3].map(|position| read(&[7, 8, 9], position)), [7, 9, 0]);
    }

    #[test]
    #[cfg(feature = "kinds")]
    fn the_network_sorts() {
        for length in [1, 2, 64, 1024] {
            let mut items: Vec<_> =
                (0..length).map(|at| [at * 7919 % 101, at * 7919 % 101 + 1]).collect();
            let mut expected = items.clone();
            expected.sort_unstable();
            sort(&mut items);
            assert_eq!(items, expected);
        }
    }

    #[test]
    fn an_array_keeps_each_number_apart() {
        for width in [8, 16] {
            let (mut array, largest) = (Array::zeroed(19, width), (1 << width) - 1);
            for position in 0..19 {
                assert_eq!(array.replace(position, largest - position), 0);
            }
            assert_eq!(array.replace(Array::NOWHERE, 5), 0);
            assert_eq!(array.replace(8, 1), largest - 8);
            let expected = (0..19).map(|at| if at == 8 { 1 } else { largest - at });
            assert!((0..19).map(|position| array.get(position)).eq(expected));
        }
    }
}
