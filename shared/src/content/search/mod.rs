//! Records that are found by their words, in two stages on the ordered layout.
//!
//! The first stage fetches rows of posting lists, and the second the rows of the ten best records.
//! `choose` picks the first rows, `postings` reads them, and `rank` picks the records. All three run
//! before a request, so they take fixed work. `format` has what they share with `build`.

#[cfg(feature = "server")]
pub mod build;
mod choose;
mod format;
mod postings;
mod query;
mod rank;
mod words;

use zeroize::Zeroizing;

use self::format::record_key;
use self::query::Outcome;
use super::Content;
use super::deflated::inflate;
use super::keys::KeyReader;
use super::question::{Question, Rule, Stages, Value, wrong_kind};
use crate::codec::Reader;
use crate::error::ensure;
use crate::layout::{Directory, KeyHash, intact};
use crate::{Error, ErrorKind, Result};

/// The most words in a search.
const MAX_WORDS: usize = 8;
/// The rows that each stage fetches, and so the most results.
pub(super) const STAGE_KEYS: usize = 10;
/// The largest block that a client will sort the postings of.
pub(crate) const MAX_BLOCK_BYTES: usize = 256 << 10;

/// What a client needs to read and score a dataset's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Index {
    /// Whether the records are stored in the order of a rank, which takes the place of a score.
    is_ranked: bool,
    /// The mean number of words in a record, in sixteenths.
    mean_length: u32,
    /// The bytes in which a posting gives its record's number and length.
    number_bytes: u32,
}

impl Index {
    pub(super) fn read(from: &mut Reader) -> Result<Self> {
        let index = Self {
            is_ranked: from.flag()?,
            mean_length: from.small()?,
            number_bytes: from.small()?,
        };
        let in_range = index.mean_length > 0 && (3..=4).contains(&index.number_bytes);
        ensure!(in_range, InvalidManifest, "the index's parameters are out of range");
        Ok(index)
    }

    #[cfg(feature = "signed")]
    pub(super) fn write<'a>(
        &self,
        to: &'a mut crate::codec::Writer,
    ) -> &'a mut crate::codec::Writer {
        to.number(self.is_ranked).number(self.mean_length).number(self.number_bytes)
    }
}

/// What a search found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Matches {
    /// Up to ten records, the best first. Each is the text of a JSON object, as the server sent it.
    pub results: Vec<String>,
    /// False if a long list was cut short, so that better records may be missing.
    pub complete: bool,
}

impl Question<Matches> {
    /// For each text, the best records that have all of its words. The last may be a word's start.
    pub fn searches(texts: &[impl AsRef<str>], reader: &KeyReader, pad_to: u32) -> Result<Self> {
        let checked =
            texts.iter().try_for_each(|text| query::item(text.as_ref(), reader).map(drop));
        checked.map_err(Error::after_decoding)?;
        let item = |at| query::item(Self::text_or_padding(texts, at), reader).unwrap_or_default();
        Self::new(texts.len(), pad_to, &item, |content| match content {
            Content::Search(index) => Ok(Box::new(*index)),
            _ => Err(wrong_kind(content, "search")),
        })
    }
}

impl Rule<Matches> for Index {
    fn keys_per_item(&self) -> usize {
        2 * STAGE_KEYS
    }

    fn key(&self, _: &mut [u8], _: usize) -> Result<KeyHash> {
        Err(ErrorKind::InvalidInput.because("a search's keys come in stages"))
    }

    fn result(&self, item: &[u8], values: &mut [Value]) -> Result<Matches> {
        let Outcome { records, is_complete } = Outcome::stored(item);
        let found = records.into_iter().take_while(|&record| record != Outcome::NONE);
        let results = found.zip(&values[STAGE_KEYS..]).map(|(record, block)| {
            let text = record_in(&inflate(block.as_deref())?, record);
            intact(text.is_some())?;
            Ok(text.unwrap_or_default())
        });
        Ok(Matches { results: results.collect::<Result<_>>()?, complete: is_complete })
    }

    fn stages(&self) -> Option<&dyn Stages> {
        Some(self)
    }
}

impl Stages for Index {
    fn keys(
        &self,
        item: &mut [u8],
        index: usize,
        directory: &Directory,
        blocks: &[Zeroizing<Vec<u8>>],
    ) -> Vec<KeyHash> {
        let words = query::words(item);
        let choice = choose::choose(&words, directory);
        if index == 0 {
            return choice.rows.map(|(row, _)| directory.start_of(row)).to_vec();
        }
        let outcome = rank::rank(self, &words, &choice, blocks);
        outcome.store(item);
        outcome.records.map(record_key).to_vec()
    }
}

/// A block of records inflates to the number of its first, and then a line for each.
fn record_in(block: &[u8], record: u32) -> Option<String> {
    let (first, lines) = block.split_first_chunk()?;
    let at = record.checked_sub(u32::from_le_bytes(*first))?;
    String::from_utf8(lines.split(|&byte| byte == b'\n').nth(at as usize)?.to_vec()).ok()
}
