//! The keys and bytes of a search index, and its score. `docs/layouts.md` specifies them.

use super::Index;
use super::words::MAX_WORD_BYTES;
use crate::layout::KeyHash;
use crate::math::secret::select;

// The first byte of the keys of the last two sections. No word starts with either.
pub(super) const COMMON_SECTION: u8 = 0xfe;
pub(super) const RECORD_SECTION: u8 = 0xff;

// What follows a term, in its key and in a block.
/// The list holds the ten best records for the term as a prefix, in order.
pub(super) const BEST: u8 = 1;
/// The list holds the records that have the term as a word.
pub(super) const WORD: u8 = 2;

// A block of lists is a series of operations. Zero does nothing.
/// From 1 up to this, a common word that is in the next posting's record.
pub(super) const MAX_COMMON_WORDS: u8 = 192;
/// Plus a frequency from 2 up: that of the common word just named.
pub(super) const COMMON_FREQUENCY: u8 = MAX_COMMON_WORDS - 1;
/// Plus the term's frequency: a posting. Its record's number and length follow.
pub(super) const POSTING: u8 = COMMON_FREQUENCY + MAX_FREQUENCY;
/// Plus the bytes that it shares with the term before: a term. Its other bytes follow, then
/// [`BEST`] or [`WORD`], and then its weight.
pub(super) const TERM: u8 = POSTING + MAX_FREQUENCY + 1;
const _: () = assert!(TERM as usize + MAX_WORD_BYTES <= 0xff);

pub(super) const MAX_FREQUENCY: u8 = 16;
/// The low bits of a posting's number, which code its record's length.
pub(super) const LENGTH_BITS: u32 = 7;

/// Weights are inverse document frequencies, in units of one over this.
pub(super) const WEIGHT_UNIT: f32 = 16.0;
/// The weight of a word that only starts with the last one. It is small, so whole words come first.
pub(super) const COMPLETION_WEIGHT: u64 = 8;

/// Some bytes, and then `fill` up to the length of a key.
pub(super) fn key(parts: &[&[u8]], fill: u8) -> KeyHash {
    let mut bytes = parts.iter().copied().flatten().copied();
    KeyHash(std::array::from_fn(|_| bytes.next().unwrap_or(fill)))
}

pub(super) fn record_key(record: u32) -> KeyHash {
    key(&[&[RECORD_SECTION], &record.to_be_bytes()], 0)
}

/// A length in words: exact below 64, and then in eight steps for each doubling.
#[cfg(feature = "server")]
pub(super) fn length_code(words: u32) -> u8 {
    match words.min(15 << 10) {
        exact @ ..64 => exact as u8,
        words => (8 * (words.ilog2() + 2) + (words >> (words.ilog2() - 3) & 7)) as u8,
    }
}

impl Index {
    /// A term's BM25 score in one record, in 4096ths, with no branch on its arguments. It is below
    /// 2^18. Where records are ranked beforehand it is zero, so that their order decides.
    pub(super) fn score(&self, weight: u64, frequency: u64, length_code: u64) -> u64 {
        const K1: f32 = 1.2;
        const B: f32 = 0.75;
        let real = |number: u64| f32::from(number as u16);
        let rounded = (8 + (length_code & 7)) << ((length_code >> 3).wrapping_sub(5) & 15);
        let length = real(select(length_code < 64, length_code, rounded));
        let relative = length * 16.0 / self.mean_length as f32;
        let frequency = real(frequency);
        let saturated = frequency * (K1 + 1.0) / (frequency + K1 * (1.0 - B + B * relative));
        // Adding 2^23 leaves the nearest integer in the low bits. A cast might branch.
        let score = real(weight) * (4096.0 / WEIGHT_UNIT) * saturated + 8_388_608.0;
        select(self.is_ranked, 0, u64::from(score.to_bits() & 0x3_ffff))
    }
}
