//! The inverted index: each word with the records that have it.

use std::cmp::Reverse;
use std::collections::HashMap;

use rayon::prelude::*;

use super::Document;
use crate::content::keys::KeyReader;
use crate::content::search::format::{LENGTH_BITS, MAX_FREQUENCY, WEIGHT_UNIT, length_code};
use crate::content::search::{Index, words};

pub(super) struct Term {
    pub word: String,
    pub weight: u8,
    /// The best first.
    pub postings: Vec<Posting>,
}

#[derive(Clone, Copy)]
pub(super) struct Posting {
    pub record: u32,
    pub frequency: u8,
    pub length_code: u8,
}

impl Posting {
    /// Sorts the best first.
    pub fn order(&self, index: &Index, weight: u64) -> (Reverse<u64>, u32) {
        (Reverse(index.score(weight, self.frequency.into(), self.length_code.into())), self.record)
    }
}

/// The index's parameters, and its terms in the order of their bytes.
pub(super) fn invert(
    documents: &[Document],
    is_ranked: bool,
    reader: &KeyReader,
) -> (Index, Vec<Term>) {
    let (mut lists, mut all_words) = (HashMap::<String, Vec<Posting>>::new(), 0);
    for (document, record) in documents.iter().zip(0..) {
        let texts: Vec<_> =
            document.texts.iter().map(|text| reader.fold_accents(text, true)).collect();
        let mut found = Vec::new();
        for (text, columns_after) in texts.iter().zip((0..texts.len()).rev()) {
            // A word counts three times more in each column than in the next.
            found.extend(words::split(text).map(|word| (word, 1 + 3 * columns_after)));
        }
        found.sort_unstable();
        all_words += found.len() as u64;
        for repeats in found.chunk_by(|a, b| a.0 == b.0) {
            let frequency = repeats.iter().map(|it| it.1).sum::<usize>().min(MAX_FREQUENCY.into());
            let length_code = length_code(found.len() as u32);
            let posting = Posting { record, frequency: frequency as u8, length_code };
            match lists.get_mut(repeats[0].0) {
                Some(list) => list.push(posting),
                None => drop(lists.insert(repeats[0].0.into(), vec![posting])),
            }
        }
    }

    let records = documents.len() as u64;
    let index = Index {
        is_ranked,
        mean_length: (16 * all_words).div_ceil(records).clamp(1, u32::MAX.into()) as u32,
        number_bytes: (records.ilog2() + 1 + LENGTH_BITS).div_ceil(8).max(3),
    };
    let term = |(word, mut postings): (String, Vec<Posting>)| {
        let (with, all) = (postings.len() as f64, records as f64);
        let rarity = ((all - with + 0.5) / (with + 0.5)).ln_1p();
        let weight = ((rarity * f64::from(WEIGHT_UNIT)).round() as u8).max(1);
        postings.sort_by_cached_key(|posting| posting.order(&index, weight.into()));
        Term { word, weight, postings }
    };
    let mut terms: Vec<_> = lists.into_par_iter().map(term).collect();
    terms.par_sort_unstable_by(|a, b| a.word.cmp(&b.word));
    (index, terms)
}
