//! Writes the posting lists into blocks.

use std::collections::HashSet;

use super::terms::{Posting, Term};
use crate::content::search::format::{
    BEST, COMMON_FREQUENCY, COMMON_SECTION, COMPLETION_WEIGHT, LENGTH_BITS, MAX_COMMON_WORDS,
    POSTING, TERM, WORD, key,
};
use crate::content::search::{Index, STAGE_KEYS};
use crate::layout::{Block, KeyHash, separator};

/// A long list is cut after one row more than a search can fetch, so the directory shows the cut.
const MAX_LIST_ROWS: u8 = STAGE_KEYS as u8 + 1;
/// Common words may add this many bytes to the mean posting.
const COMMON_BYTES_PER_POSTING: usize = 12;

pub(super) struct Lists<'a> {
    index: Index,
    terms: &'a [Term],
    is_common: Vec<bool>,
    /// For each record, the operations that name its common words.
    common_words: Vec<Vec<u8>>,
}

impl<'a> Lists<'a> {
    /// Takes for common the words with the longest lists, of those that outgrow two blocks.
    pub fn new(index: Index, terms: &'a [Term], records: usize, block_bytes: usize) -> Self {
        let mut term_counts = vec![0; records];
        let postings = || terms.iter().flat_map(|term| &term.postings);
        postings().for_each(|posting| term_counts[posting.record as usize] += 1);
        let mut budget = COMMON_BYTES_PER_POSTING * postings().count();

        let mut longest: Vec<_> = (0..terms.len()).collect();
        longest.sort_by_key(|&at| std::cmp::Reverse(terms[at].postings.len()));
        let mut is_common = vec![false; terms.len()];
        for &at in longest.iter().take(MAX_COMMON_WORDS.into()) {
            let postings = &terms[at].postings;
            let added =
                |it: &Posting| term_counts[it.record as usize] * usize::from(it.frequency.min(2));
            let cost: usize = postings.iter().map(added).sum();
            if 8 * postings.len() > 2 * block_bytes && cost <= budget {
                (is_common[at], budget) = (true, budget - cost);
            }
        }

        let mut common_words = vec![Vec::new(); records];
        for ((term, _), number) in terms.iter().zip(&is_common).filter(|it| *it.1).zip(1..) {
            for &Posting { record, frequency, .. } in &term.postings {
                let operations = &mut common_words[record as usize];
                operations.push(number);
                operations.extend(
                    (frequency > 1 && !index.is_ranked).then_some(COMMON_FREQUENCY + frequency),
                );
            }
        }
        Self { index, terms, is_common, common_words }
    }

    /// The blocks of the rare words and prefixes, and then those of the common words.
    pub fn pack(&self, block_bytes: usize) -> Vec<Block> {
        let mut packer = Packer::new(block_bytes);
        // The bytes of all lists before each term's. A common word counts as a whole search's worth.
        let mut offsets = vec![0];
        for (term, &is_common) in self.terms.iter().zip(&self.is_common) {
            let own = term.postings.iter().map(|posting| self.encode(posting, true).count()).sum();
            let own = if is_common { STAGE_KEYS * block_bytes } else { own };
            offsets.push(offsets[offsets.len() - 1] + term.word.len() + own);
        }

        for (at, Term { word, weight, postings }) in self.terms.iter().enumerate() {
            let before = at.checked_sub(1).map_or("", |before| &self.terms[before].word);
            let prefixes = word.char_indices().map(|(start, c)| &word[..start + c.len_utf8()]);
            for prefix in prefixes.filter(|prefix| !before.starts_with(prefix)) {
                let count = self.terms[at..].partition_point(|term| term.word.starts_with(prefix));
                // Shorter runs of lists are fetched whole by a search for the prefix alone.
                if offsets[at + count] - offsets[at] > STAGE_KEYS / 2 * block_bytes {
                    let best = self.best(prefix, &self.terms[at..][..count]);
                    packer.add_list(
                        prefix,
                        BEST,
                        0,
                        best.iter().map(|it| self.encode(it, false).collect()),
                    );
                }
            }
            if !self.is_common[at] {
                packer.add_list(
                    word,
                    WORD,
                    *weight,
                    postings.iter().map(|it| self.encode(it, true).collect()),
                );
            }
        }

        for (Term { word, weight, postings }, _) in
            self.terms.iter().zip(&self.is_common).filter(|it| *it.1)
        {
            let start = |row| key(&[&[COMMON_SECTION], word.as_bytes(), &[0, *weight, row]], 0);
            packer.open_block(start(0));
            packer.add_postings(
                postings.iter().map(|it| self.encode(it, true).collect()),
                |packer, row| {
                    packer.open_block(start(row));
                },
            );
        }
        packer.blocks
    }

    /// The best records among terms that start with a prefix, each with its place for its length.
    fn best(&self, prefix: &str, terms: &[Term]) -> Vec<Posting> {
        let mut orders = Vec::new();
        for term in terms {
            let weight = if term.word == prefix { term.weight.into() } else { COMPLETION_WEIGHT };
            orders.extend(
                term.postings.iter().take(STAGE_KEYS).map(|it| it.order(&self.index, weight)),
            );
        }
        orders.sort_unstable();
        let mut seen = HashSet::new();
        let records = orders.into_iter().map(|(_, record)| record).filter(|&it| seen.insert(it));
        let placed = records.zip(0..STAGE_KEYS as u8);
        placed.map(|(record, place)| Posting { record, frequency: 1, length_code: place }).collect()
    }

    fn encode(&self, posting: &Posting, with_common_words: bool) -> impl Iterator<Item = u8> {
        let Posting { record, frequency, length_code } = *posting;
        let number = ((record + 1) << LENGTH_BITS | u32::from(length_code)).to_be_bytes();
        let common = if with_common_words { &self.common_words[record as usize][..] } else { &[] };
        let digits = number.into_iter().skip(4 - self.index.number_bytes as usize);
        common.iter().copied().chain([POSTING + frequency]).chain(digits)
    }
}

struct Packer {
    block_bytes: usize,
    blocks: Vec<Block>,
    /// The key of the last list, and its term if that is in the open block.
    last_key: KeyHash,
    last_term: Vec<u8>,
}

impl Packer {
    fn new(block_bytes: usize) -> Self {
        let first = KeyHash([0; 32]);
        Self {
            block_bytes,
            blocks: vec![(first, Vec::new())],
            last_key: first,
            last_term: Vec::new(),
        }
    }

    fn open_block(&mut self, start: KeyHash) {
        self.blocks.push((start, Vec::new()));
        self.last_term.clear();
    }

    fn block(&mut self) -> &mut Vec<u8> {
        &mut self.blocks.last_mut().expect("it starts with one").1
    }

    fn add_list(
        &mut self,
        term: &str,
        mark: u8,
        weight: u8,
        postings: impl Iterator<Item = Vec<u8>> + Clone,
    ) {
        let start = |row| key(&[term.as_bytes(), &[mark, row]], 0);
        let add_term = |packer: &mut Self| {
            let pairs = term.bytes().zip(&packer.last_term);
            let shared = pairs.take_while(|(a, b)| a == *b).count();
            let parts = [&[TERM + shared as u8], &term.as_bytes()[shared..], &[mark, weight]];
            packer.block().extend(parts.concat());
            packer.last_term = term.into();
        };
        // A short list is not split, which would cost a search a second row and the directory a long key.
        let mut kept_together = 0;
        for posting in postings.clone() {
            kept_together += posting.len();
            if mark != BEST && kept_together > self.block_bytes / 8 {
                break;
            }
        }
        if self.block().len() + 3 + term.len() + kept_together > self.block_bytes {
            self.open_block(separator(&self.last_key, &start(0)));
        }
        add_term(self);
        self.add_postings(postings, |packer, row| {
            packer.open_block(start(row));
            add_term(packer);
        });
        self.last_key = start(0);
    }

    /// `go_on` opens the list's next block, given its number.
    fn add_postings(
        &mut self,
        postings: impl Iterator<Item = Vec<u8>>,
        go_on: impl Fn(&mut Self, u8),
    ) {
        let mut further_rows = 1..MAX_LIST_ROWS;
        for posting in postings {
            if self.block().len() + posting.len() > self.block_bytes {
                let Some(row) = further_rows.next() else { return };
                go_on(self, row);
            }
            self.block().extend(posting);
        }
    }
}
