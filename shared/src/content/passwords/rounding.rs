//! Counts that are rounded down to 1, 2, 3, 5, 10, 20, 30, 50, 100 and so on. A table holds the
//! place in that series, from 1, which takes fewer bits than the count.

const LEADING_DIGITS: [u8; 4] = [1, 2, 3, 5];

/// Any step gives some count, since a server may send any.
pub(super) fn count_at(step: u64) -> u64 {
    let place = step.wrapping_sub(1) % 64;
    (0..place / 4).fold(LEADING_DIGITS[place as usize % 4].into(), |count, _| count * 10)
}

/// The last step whose count is at most this one. For 0 it is 1.
pub(super) fn step_of(count: u64) -> u64 {
    let tens = count.max(1).ilog10();
    let digit = count.max(1) / 10u64.pow(tens);
    u64::from(4 * tens) + LEADING_DIGITS.iter().filter(|&&it| u64::from(it) <= digit).count() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_rounded_down_and_keep_the_usual_thresholds() {
        let rounded = |count| count_at(step_of(count));
        let counts = [1, 2, 3, 4, 5, 9, 10, 29, 49, 99, 1352, 209_972_844, (1 << 48) - 2];
        let expected = [1, 2, 3, 3, 5, 5, 10, 20, 30, 50, 1000, 200_000_000, 2 * 10u64.pow(14)];
        assert_eq!(counts.map(rounded), expected);
        for threshold in [1, 2, 3, 5, 10, 20, 30, 50, 100, 500, 1000] {
            assert!((1..3000).all(|count| (rounded(count) >= threshold) == (count >= threshold)));
        }
    }
}
