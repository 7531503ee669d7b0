//! Builds a search index and its records into the blocks of one ordered table.

mod lists;
mod terms;

use self::lists::Lists;
use super::format::{LENGTH_BITS, record_key};
use super::{Index, MAX_BLOCK_BYTES};
use crate::Result;
use crate::content::keys::KeyReader;
use crate::content::{Content, deflated};
use crate::error::ensure;
use crate::layout::Blocks;

/// The most bytes of JSON that a record may show.
pub const MAX_SHOWN_BYTES: usize = MAX_BLOCK_BYTES / 4;
/// The longest posting fits in a row of this width.
const NARROWEST_ROW: usize = 768;

/// One record.
pub struct Document {
    /// The columns that it is found by. An earlier one weighs more.
    pub texts: Vec<String>,
    /// What a search returns: a JSON object, on one line.
    pub shown: String,
}

/// The index and rows for some records. If they are `ranked` the best comes first, and results keep
/// their order. Otherwise it only settles ties.
pub fn blocks(documents: &[Document], ranked: bool, reader: &KeyReader) -> Result<(Index, Blocks)> {
    let in_range = (1..1 << (u32::BITS - LENGTH_BITS)).contains(&documents.len());
    ensure!(in_range, InvalidInput, "a search takes from 1 to 33,554,431 records");
    let is_sound = |it: &Document| it.shown.len() <= MAX_SHOWN_BYTES && !it.shown.contains('\n');
    ensure!(
        documents.iter().all(is_sound),
        InvalidInput,
        "a record is too long, or is not one line"
    );
    let (index, terms) = terms::invert(documents, ranked, reader);

    // A stage is one batch. Its query grows with the rows and its answer with their width, and this
    // width balances the two.
    let postings: usize = terms.iter().map(|term| term.postings.len()).sum();
    let shown_bytes: usize = documents.iter().map(|document| document.shown.len()).sum();
    let table_bytes = 5 * postings + shown_bytes / 3;
    let row_bytes = (table_bytes / 6).isqrt().clamp(NARROWEST_ROW, MAX_BLOCK_BYTES / 4);

    let lists = Lists::new(index, &terms, documents.len(), row_bytes);
    let encode_records = |run: std::ops::Range<usize>| {
        let lines: Vec<_> = documents[run.clone()].iter().map(|it| it.shown.as_bytes()).collect();
        [&(run.start as u32).to_le_bytes()[..], &lines.join(&b'\n')].concat()
    };
    let blocks = Blocks::pack(row_bytes, Content::Search(index).demand(), |block_bytes| {
        let records = deflated::pack(documents.len(), block_bytes, &encode_records)?;
        let mut blocks = lists.pack(block_bytes);
        blocks.extend(records.into_iter().map(|(first, block)| (record_key(first as u32), block)));
        Some(blocks)
    })?;
    Ok((index, blocks))
}
