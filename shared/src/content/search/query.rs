//! A search's words, in an item of one size, and the room there for its first stage's outcome.

use zeroize::Zeroizing;

use super::format::{BEST, WORD, key};
use super::{MAX_WORDS, STAGE_KEYS, words};
use crate::Result;
use crate::content::keys::KeyReader;
use crate::content::question::{Item, key_at};
use crate::error::ensure;
use crate::layout::KeyHash;
use crate::math::secret::select;

/// Each word has its bytes, and the least and the greatest key of its lists.
const WORD_BYTES: usize = 3 * size_of::<KeyHash>();
const RECORDS: usize = MAX_WORDS * WORD_BYTES;
const IS_COMPLETE: usize = RECORDS + 4 * STAGE_KEYS;

/// The word that may be a prefix has this place, wherever it was in the text.
pub(super) const LAST: usize = 0;

pub(super) fn item(text: &str, reader: &KeyReader) -> Result<Item> {
    let folded = reader.fold_accents(text, true);
    let mut earlier: Vec<&str> = words::split(&folded).collect();
    ensure!(!earlier.is_empty(), InvalidInput, "a search needs a word");
    let last = earlier.split_off(earlier.len() - 1);
    earlier.sort_unstable();
    earlier.dedup();
    ensure!(earlier.len() < MAX_WORDS, InvalidInput, "a search has at most 8 words");

    let mut item = Zeroizing::new(Vec::with_capacity(IS_COMPLETE + 1));
    for (at, word) in
        last.into_iter().chain(earlier).chain([""; MAX_WORDS]).take(MAX_WORDS).enumerate()
    {
        let word = word.as_bytes();
        let (least, greatest) = if at == LAST { (BEST, u8::MAX) } else { (WORD, WORD) };
        for part in [key(&[word], 0), key(&[word, &[least]], 0), key(&[word, &[greatest]], u8::MAX)]
        {
            item.extend_from_slice(&part.0);
        }
    }
    item.resize(IS_COMPLETE + 1, 0);
    Ok(item)
}

/// A word's bytes and then zeros, as little-endian numbers.
pub(super) type Spelling = [u64; 4];

pub(super) fn spelling(bytes: &KeyHash) -> Spelling {
    std::array::from_fn(|at| u64::from_le_bytes(bytes.0.as_chunks().0[at]))
}

#[derive(Clone, Copy)]
pub(super) struct Word {
    pub spelling: Spelling,
    /// All ones over its bytes.
    pub mask: Spelling,
    /// It is 0 in a place that the search leaves empty.
    pub length: u64,
    pub least_key: KeyHash,
    pub greatest_key: KeyHash,
}

pub(super) fn words(item: &[u8]) -> [Word; MAX_WORDS] {
    std::array::from_fn(|at| {
        let [bytes, least_key, greatest_key] =
            [0, 1, 2].map(|part| key_at(item, at * WORD_BYTES + part * size_of::<KeyHash>()));
        let mask = KeyHash(bytes.0.map(|byte| select(byte == 0, 0, 0xff) as u8));
        let length = mask.0.iter().map(|&byte| u64::from(byte & 1)).sum();
        Word { spelling: spelling(&bytes), mask: spelling(&mask), length, least_key, greatest_key }
    })
}

/// What the lists gave.
pub(super) struct Outcome {
    /// The best records, in order, and then [`Outcome::NONE`].
    pub records: [u32; STAGE_KEYS],
    pub is_complete: bool,
}

impl Outcome {
    pub const NONE: u32 = u32::MAX;

    pub fn store(&self, item: &mut [u8]) {
        item[RECORDS..IS_COMPLETE]
            .copy_from_slice(self.records.map(u32::to_le_bytes).as_flattened());
        item[IS_COMPLETE] = self.is_complete.into();
    }

    pub fn stored(item: &[u8]) -> Self {
        let records =
            std::array::from_fn(|at| u32::from_le_bytes(item[RECORDS..].as_chunks().0[at]));
        Self { records, is_complete: item[IS_COMPLETE] == 1 }
    }
}
