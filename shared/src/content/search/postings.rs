//! Reads a block of lists in fixed work. Every byte goes through every step of one state machine,
//! and every few bytes give one posting, which is blank unless a real one ended there.

use super::MAX_WORDS;
use super::choose::Choice;
use super::format::{BEST, COMMON_FREQUENCY, LENGTH_BITS, MAX_COMMON_WORDS, POSTING, TERM, WORD};
use super::query::{LAST, Word};
use crate::math::secret::{self, equal_mask, select};

/// A posting has at least this many bytes, so no two end among them.
pub(super) const POSTING_BYTES: usize = 4;

// What the machine takes the next byte for.
const OPERATION: u64 = 0;
const NUMBER: u64 = 1;
const SPELLING: u64 = 2;
const WEIGHT: u64 = 3;

// How a list's term stands to the word that its row was fetched for. Zero is "not at all".
pub(super) const IS_WORD: u64 = 1;
pub(super) const IS_COMPLETION: u64 = 2;
pub(super) const IS_BEST: u64 = 3;

#[derive(Clone, Copy, Default)]
pub(super) struct Posting {
    /// Its record's number plus one, above the code of the record's length. Zero if it is blank.
    number: u64,
    pub relation: u64,
    pub weight: u64,
    pub frequency: u64,
    /// A byte for each word of the search: its frequency in the record, if it is common.
    pub common: u64,
    /// The greatest frequency of a common word that the last word is the start of.
    pub completion: u64,
}

impl Posting {
    /// Its record's number plus one.
    pub fn record(&self) -> u64 {
        self.number >> LENGTH_BITS
    }

    pub fn length_code(&self) -> u64 {
        self.number & ((1 << LENGTH_BITS) - 1)
    }

    fn take_if(&mut self, condition: bool, other: &Self) {
        self.number = select(condition, other.number, self.number);
        self.relation = select(condition, other.relation, self.relation);
        self.weight = select(condition, other.weight, self.weight);
        self.frequency = select(condition, other.frequency, self.frequency);
        self.common = select(condition, other.common, self.common);
        self.completion = select(condition, other.completion, self.completion);
    }
}

pub(super) struct Machine<'a> {
    choice: &'a Choice,
    number_bytes: u64,
    /// The word that the row is for. Its length is zero if there is none.
    spelling: [u64; 4],
    word_length: u64,
    is_prefix: bool,

    expects: u64,
    bytes_left: u64,
    term_length: u64,
    /// How many bytes the term shares with the word.
    matched: u64,
    /// The number of the common word that was named last.
    named: u64,
    open: Posting,
}

impl<'a> Machine<'a> {
    pub fn new(
        words: &[Word; MAX_WORDS],
        choice: &'a Choice,
        source: u64,
        number_bytes: u32,
    ) -> Self {
        let of_word =
            |field: &dyn Fn(&Word) -> u64| secret::read(&words.each_ref().map(field), source);
        Self {
            choice,
            number_bytes: number_bytes.into(),
            spelling: std::array::from_fn(|at| of_word(&|word| word.spelling[at])),
            word_length: of_word(&|word| word.length),
            is_prefix: source == LAST as u64,
            expects: OPERATION,
            bytes_left: 0,
            term_length: 0,
            matched: 0,
            named: 0,
            open: Posting::default(),
        }
    }

    /// The posting that ends in these bytes, or a blank one.
    pub fn read(&mut self, bytes: &[u8]) -> Posting {
        let mut ended = Posting::default();
        for &byte in bytes {
            let (byte, expects) = (u64::from(byte), self.expects);
            self.common_word(expects == OPERATION, byte);
            self.term(expects, byte);
            self.posting(expects, byte, &mut ended);
        }
        ended
    }

    fn common_word(&mut self, is_operation: bool, byte: u64) {
        let is_name = is_operation & within(byte, 1, MAX_COMMON_WORDS.into());
        let is_count = is_operation & within(byte, u64::from(MAX_COMMON_WORDS) + 1, POSTING.into());
        self.named = select(is_name, byte, self.named);
        let frequency = select(is_name, 1, byte.wrapping_sub(COMMON_FREQUENCY.into()));
        let frequency = select(is_name | is_count, frequency, 0);

        let (mut lanes, open) = (0, &mut self.open);
        for (at, &(number, _)) in self.choice.common.iter().enumerate() {
            lanes |= select((number == self.named) & (number > 0), 0xff << (8 * at), 0);
        }
        let lanes = select(frequency > 0, lanes, 0);
        open.common = open.common & !lanes | frequency.wrapping_mul(0x0101_0101_0101_0101) & lanes;

        let (first, count) = self.choice.completions;
        let completes =
            (self.named.wrapping_sub(first) < count) & (self.named != self.choice.common[LAST].0);
        open.completion =
            select(completes & (frequency > open.completion), frequency, open.completion);
    }

    fn term(&mut self, expects: u64, byte: u64) {
        let starts = (expects == OPERATION) & (byte >= TERM.into());
        let is_letter = (expects == SPELLING) & (byte > WORD.into());
        let ends = (expects == SPELLING) & (byte <= WORD.into());

        let due = secret::read(&self.spelling, self.matched / 8) >> (self.matched % 8 * 8) & 0xff;
        // Given plain comparisons, the optimiser branches round the work of finding `due`.
        let agrees = equal_mask(self.matched, self.term_length) & equal_mask(byte, due);
        self.matched += select(is_letter, agrees & 1, 0);
        let shared = byte.wrapping_sub(TERM.into());
        self.term_length = select(starts, shared, self.term_length + u64::from(is_letter));
        self.matched = select(starts & (shared < self.matched), shared, self.matched);

        let has_word = (self.matched == self.word_length) & (self.word_length > 0);
        let is_word = has_word & (self.term_length == self.word_length);
        let of_word = select(is_word, IS_WORD, select(has_word & self.is_prefix, IS_COMPLETION, 0));
        let of_best = select(is_word & self.is_prefix, IS_BEST, 0);
        let relation = select(byte == u64::from(BEST), of_best, of_word);
        self.open.relation = select(ends, relation, self.open.relation);
        self.open.weight = select(expects == WEIGHT, byte, self.open.weight);

        self.expects = select(starts, SPELLING, select(ends, WEIGHT, self.expects));
        self.expects = select(expects == WEIGHT, OPERATION, self.expects);
    }

    fn posting(&mut self, expects: u64, byte: u64, ended: &mut Posting) {
        let starts =
            (expects == OPERATION) & within(byte, u64::from(POSTING) + 1, u64::from(TERM) - 1);
        let (is_digit, open) = (expects == NUMBER, &mut self.open);
        open.frequency = select(starts, byte.wrapping_sub(POSTING.into()), open.frequency);
        open.number = select(is_digit, open.number << 8 | byte, 0);
        self.bytes_left = select(starts, self.number_bytes, self.bytes_left - u64::from(is_digit));

        let ends = is_digit & (self.bytes_left == 0);
        ended.take_if(ends, open);
        (open.common, open.completion) =
            (select(ends, 0, open.common), select(ends, 0, open.completion));
        self.expects = select(starts, NUMBER, select(ends, OPERATION, self.expects));
    }
}

fn within(byte: u64, least: u64, greatest: u64) -> bool {
    byte.wrapping_sub(least) <= greatest - least
}
