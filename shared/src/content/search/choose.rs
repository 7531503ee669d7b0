//! Shares the first stage's rows among a search's words. No branch or address depends on them.
//!
//! A rare word needs the rows of its own list, and the last word those of every list that starts
//! with it. A common word needs none, since each posting names its record's common words. Only a
//! search with no rare word to go by takes the list of its least common word as well: its driver.

use super::format::{COMMON_SECTION, MAX_COMMON_WORDS, key};
use super::query::{LAST, Spelling, Word, spelling};
use super::{MAX_WORDS, STAGE_KEYS};
use crate::layout::Directory;
use crate::math::secret::{self, select};

/// The sources of rows are the words, by their places, and then the driver.
const DRIVER: usize = MAX_WORDS;
const SOURCES: usize = DRIVER + 1;

/// A common word as the directory shows it. Its number, from 1, is its place in this order.
struct Common {
    spelling: Spelling,
    list: List,
}

#[derive(Clone, Copy, Default)]
struct List {
    weight: u64,
    first_row: u64,
    rows: u64,
}

impl List {
    fn take_if(&mut self, condition: bool, other: &Self) {
        self.weight = select(condition, other.weight, self.weight);
        self.first_row = select(condition, other.first_row, self.first_row);
        self.rows = select(condition, other.rows, self.rows);
    }
}

/// Each row of a common word's list starts at the word, a zero, its weight and a serial number.
fn common_words(directory: &Directory) -> Vec<Common> {
    let mut words = Vec::<Common>::new();
    for (start, row) in directory.starts().zip(0..).filter(|(it, _)| it.0[0] == COMMON_SECTION) {
        let length = start.0[1..].iter().take_while(|&&byte| byte != 0).count();
        let spelling = spelling(&key(&[&start.0[1..=length]], 0));
        let weight = start.0.get(length + 2).map_or(0, |&weight| weight.into());
        match words.last_mut() {
            Some(word) if word.spelling == spelling => word.list.rows += 1,
            _ => words.push(Common { spelling, list: List { weight, first_row: row, rows: 1 } }),
        }
    }
    words.truncate(MAX_COMMON_WORDS.into());
    words
}

pub(super) struct Choice {
    /// Each row to fetch, and the place of the word that it is for. Other places are no word's.
    pub rows: [(u64, u64); STAGE_KEYS],
    /// For each word that is common, its number and weight. A rare word has zeros.
    pub common: [(u64, u64); MAX_WORDS],
    /// The numbers of the common words that start with the last word: the first, and how many.
    pub completions: (u64, u64),
    /// A bit for each rare word whose lists are fetched whole.
    pub whole_words: u64,
    /// Whether the rows hold every record that matches.
    pub has_every_match: bool,
}

fn are_equal(a: Spelling, b: Spelling) -> bool {
    a.iter().zip(b).fold(0, |difference, (a, b)| difference | a ^ b) == 0
}

pub(super) fn choose(words: &[Word; MAX_WORDS], directory: &Directory) -> Choice {
    let (mut common, mut completions) = ([(0, 0); MAX_WORDS], (0, 0));
    let (mut driver, mut last_driver) = (List::default(), List::default());
    for (Common { spelling, list }, number) in common_words(directory).iter().zip(1..) {
        for (at, (word, known)) in words.iter().zip(&mut common).enumerate() {
            let is_word = are_equal(word.spelling, *spelling) & (word.length > 0);
            *known = (select(is_word, number, known.0), select(is_word, list.weight, known.1));
            if at != LAST {
                driver.take_if(is_word & (list.weight > driver.weight), list);
            }
        }
        let Word { spelling: prefix, mask, .. } = words[LAST];
        let completes = are_equal(std::array::from_fn(|at| spelling[at] & mask[at]), prefix);
        let is_first = completes & (completions.1 == 0);
        completions =
            (select(is_first, number, completions.0), completions.1 + u64::from(completes));
        // The last word is best stood for by itself, and otherwise by its commonest completion.
        let is_commoner = completes & (common[LAST].0 == 0) & (list.weight < last_driver.weight);
        last_driver.take_if(is_first | is_commoner, list);
    }
    let last_drives = last_driver.weight > driver.weight;
    driver.take_if(last_drives, &last_driver);

    let (mut first_rows, mut needed) = ([driver.first_row; SOURCES], [0; SOURCES]);
    let mut has_rare_word = false;
    for (at, word) in words.iter().enumerate() {
        first_rows[at] = directory.row_of(&word.least_key);
        let rows = directory.row_of(&word.greatest_key) + 1 - first_rows[at];
        let is_rare = (word.length > 0) & (common[at].0 == 0);
        needed[at] = select(is_rare | (at == LAST), rows, 0);
        has_rare_word |= is_rare & (at != LAST);
    }
    needed[DRIVER] = select(has_rare_word, 0, driver.rows);

    // Beside a common last word, its rare completions seldom reach the best ten.
    let mut prices = [1; SOURCES];
    prices[LAST] = select(common[LAST].0 == 0, 1, STAGE_KEYS as u64);
    let (rows, given) = share_rows(&first_rows, &needed, &prices);

    let is_whole = |at: usize| given[at] == needed[at];
    let bit = |at: usize| u64::from(is_whole(at) & (needed[at] > 0)) << at;
    let driver_has_all = is_whole(DRIVER) & (!last_drives | (completions.1 == 1));
    Choice {
        rows,
        common,
        completions,
        whole_words: (0..MAX_WORDS).map(bit).sum::<u64>() & !u64::from(completions.1 > 0),
        has_every_match: (0..MAX_WORDS).fold(true, |all, at| all & is_whole(at))
            & (has_rare_word | (completions.1 == 0) | driver_has_all),
    }
}

/// Gives each row in turn to the source that still needs one and has spent least. It returns the
/// rows with their sources, and how many each source got.
fn share_rows(
    first_rows: &[u64; SOURCES],
    needed: &[u64; SOURCES],
    prices: &[u64; SOURCES],
) -> ([(u64, u64); STAGE_KEYS], [u64; SOURCES]) {
    let mut given = [0; SOURCES];
    let rows = std::array::from_fn(|_| {
        let (mut source, mut least) = (SOURCES as u64, u64::MAX);
        for at in 0..SOURCES {
            let spent = select(given[at] < needed[at], given[at] * prices[at], u64::MAX);
            source = select(spent < least, at as u64, source);
            least = select(spent < least, spent, least);
        }
        let row = secret::read(first_rows, source) + secret::read(&given, source);
        given.iter_mut().zip(0..).for_each(|(count, at)| *count += u64::from(at == source));
        (row, source)
    });
    (rows, given)
}
