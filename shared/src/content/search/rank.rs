//! Intersects and ranks the first stage's lists. The second stage's request follows, so the work is
//! the same whatever the words are and whatever the blocks hold, damage included.

use zeroize::Zeroizing;

use super::choose::Choice;
use super::format::COMPLETION_WEIGHT;
use super::postings::{IS_BEST, IS_COMPLETION, IS_WORD, Machine, POSTING_BYTES, Posting};
use super::query::{LAST, Outcome, Word};
use super::{Index, MAX_WORDS, STAGE_KEYS};
use crate::math::secret::{self, select};

/// What one posting shows of its record. The first number is the record's, above a bit for each
/// word that it is seen to have. The second holds three scores: that of the rare word whose list it
/// was in, that of the last word, and that of the other common words.
type Evidence = [u64; 2];

const SCORE_BITS: u32 = 21;
const MAX_SCORE: u64 = (1 << SCORE_BITS) - 1;

pub(super) fn rank(
    index: &Index,
    words: &[Word; MAX_WORDS],
    choice: &Choice,
    blocks: &[Zeroizing<Vec<u8>>],
) -> Outcome {
    let wanted: u64 =
        words.iter().zip(0..).map(|(word, at)| u64::from(word.length > 0) << at).sum();
    let is_one_word = wanted == 1 << LAST;

    let postings: usize = blocks.iter().map(|block| block.len().div_ceil(POSTING_BYTES)).sum();
    let mut evidence = Zeroizing::new(Vec::with_capacity(postings.next_power_of_two()));
    let (mut seen_words, mut has_best) = (0, false);
    for (block, &(_, source)) in blocks.iter().zip(&choice.rows) {
        let mut machine = Machine::new(words, choice, source, index.number_bytes);
        for bytes in block.chunks(POSTING_BYTES) {
            let mut posting = machine.read(bytes);
            let is_best = posting.relation == IS_BEST;
            posting.relation = select(is_best & !is_one_word, 0, posting.relation);
            has_best |= is_best & is_one_word;
            seen_words |= u64::from(posting.relation > 0) << source;
            evidence.push(weigh(index, choice, source, &posting));
        }
    }
    evidence.resize(postings.next_power_of_two(), [0; 2]);
    secret::sort(&mut evidence);

    let has_absent_word = choice.whole_words & !seen_words > 0;
    let is_complete = choice.has_every_match | has_best | has_absent_word;
    Outcome { records: best_records(&evidence, wanted), is_complete }
}

fn weigh(index: &Index, choice: &Choice, source: u64, posting: &Posting) -> Evidence {
    let score = |weight, frequency| index.score(weight, frequency, posting.length_code());
    let Posting { relation, weight, frequency, completion, .. } = *posting;

    let own_weight = select(relation == IS_COMPLETION, COMPLETION_WEIGHT, 0);
    let own = score(select(relation == IS_WORD, weight, own_weight), frequency);
    // A list of the best has each record's place where others have its length.
    let own = select(relation == IS_BEST, MAX_SCORE - posting.length_code(), own);
    let is_for_last = source == LAST as u64;

    let mut words = u64::from(relation > 0) << source | u64::from(completion > 0) << LAST;
    let mut last = secret::max(select(is_for_last, own, 0), score(COMPLETION_WEIGHT, completion));
    let mut common = 0;
    for (at, &(_, weight)) in choice.common.iter().enumerate() {
        let frequency = posting.common >> (8 * at) & 0xff;
        words |= u64::from(frequency > 0) << at;
        if at == LAST {
            last = secret::max(last, score(weight, frequency));
        } else {
            common += score(weight, frequency);
        }
    }
    let rare = select(is_for_last, 0, own);
    [posting.record() << MAX_WORDS | words, (rare << SCORE_BITS | last) << SCORE_BITS | common]
}

/// Adds up the evidence for each record, which is sorted, and keeps the best that have every word.
/// Of two with one score, the earlier record wins.
fn best_records(evidence: &[Evidence], wanted: u64) -> [u32; STAGE_KEYS] {
    let mut best = [0; STAGE_KEYS];
    let [mut words, mut rare, mut last, mut common] = [0; 4];
    for (at, &[head, scores]) in evidence.iter().enumerate() {
        words |= head & ((1 << MAX_WORDS) - 1);
        rare += scores >> (2 * SCORE_BITS);
        last = secret::max(last, scores >> SCORE_BITS & MAX_SCORE);
        common = secret::max(common, scores & MAX_SCORE);

        let record = head >> MAX_WORDS;
        let next = evidence.get(at + 1).map_or(u64::MAX, |next| next[0] >> MAX_WORDS);
        let is_match = (next != record) & (words == wanted) & (record > 0);
        let merit = (rare + last + common) << 32 | u64::from(!(record as u32).wrapping_sub(1));
        let mut contender = select(is_match, merit, 0);
        for holder in &mut best {
            let wins = contender > *holder;
            (*holder, contender) =
                (select(wins, contender, *holder), select(wins, *holder, contender));
        }
        [words, rare, last, common] =
            [words, rare, last, common].map(|sum| select(next == record, sum, 0));
    }
    best.map(|merit| !(merit as u32))
}
