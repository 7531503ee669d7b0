//! A lookup's queries: from keys to requests, and from answers to values.
//!
//! An answer is first decrypted into rows, and the layout then reads the rows. The time to read a
//! row follows what it holds, which the server chooses, so no row is read before the last request.
//! A question in stages is the exception, and its kind reads the rows in fixed work.

use zeroize::Zeroizing;

use super::session::{Session, Started};
use crate::batch::{Sources, step};
use crate::codec::Id;
use crate::content::Value;
use crate::engine::{Pending, Work, registry};
use crate::layout::KeyHash;
#[cfg(feature = "kinds")]
use crate::protocol::Reveal;
use crate::protocol::descriptor::Checked;
use crate::protocol::wire::{self, FRAME_BYTES, Kind, Request, Route};
use crate::table::Fetches;
use crate::{ErrorKind, Result};

/// Once this many answers wait, they are decrypted to save memory, if the engine does that in
/// constant time. Rows are far smaller than answers and their secrets.
const MAX_WAITING_QUERIES: usize = if cfg!(test) { 8 } else { 4096 };

/// Stock proxies refuse a request of more than 1 MiB. A single round cannot be split, so it may.
const MAX_PAYLOAD_BYTES: usize = (1 << 20) - FRAME_BYTES - 1;

type Rows = Zeroizing<Vec<Vec<u8>>>;

pub(super) struct Rounds {
    keys: Zeroizing<Vec<[u8; 32]>>,
    /// How many keys there will be. They may arrive from the OPRF, or in stages.
    count: usize,
    /// Keys that have been asked for, and those that have been answered.
    asked: usize,
    answered: usize,
    waiting: Vec<Round>,
    /// How many of `waiting` have their answers.
    received: usize,
    decrypted: Vec<(Sources, Result<Rows>)>,
    /// How many of `decrypted` belong to stages that are over.
    #[cfg(feature = "kinds")]
    staged: usize,
    #[cfg(feature = "kinds")]
    revealing: Option<Revealing>,
}

/// Keys whose bits are revealed go in a random order, so that the server learns neither their
/// places in a vault nor which of them are padding.
#[cfg(feature = "kinds")]
struct Revealing {
    reveal: Reveal,
    /// The place that each key was swapped with, in turn.
    swaps: Zeroizing<Vec<usize>>,
}

/// The queries for one key, or for one batch.
struct Round {
    pending: Vec<Box<dyn Pending>>,
    sources: Sources,
    answers: Vec<u8>,
}

impl Rounds {
    pub fn new(count: usize) -> Self {
        // A list that grew would leave copies of the keys behind.
        let keys = Zeroizing::new(Vec::with_capacity(count));
        let (waiting, decrypted) = Default::default();
        Self {
            keys,
            count,
            asked: 0,
            answered: 0,
            waiting,
            received: 0,
            decrypted,
            #[cfg(feature = "kinds")]
            staged: 0,
            #[cfg(feature = "kinds")]
            revealing: None,
        }
    }

    #[cfg(feature = "kinds")]
    pub fn reveal(&mut self, reveal: Reveal, rng: &mut crate::math::Rng) {
        let swaps: Vec<_> =
            (1..=self.keys.len() as u64).map(|end| rng.below(end) as usize).collect();
        swaps.iter().enumerate().for_each(|(at, &other)| self.keys.swap(at, other));
        self.revealing = Some(Revealing { reveal, swaps: Zeroizing::new(swaps) });
    }

    pub fn add_key(&mut self, key: KeyHash) {
        self.keys.push(key.0);
    }

    pub fn is_done(&self) -> bool {
        self.answered == self.count
    }

    pub fn answered(&self) -> usize {
        self.answered
    }

    pub fn request(&mut self, session: &Session, started: &Started, work: &mut Work) -> Request {
        let dataset = &session.dataset;
        let Checked { descriptor, layout, setup, sizes, id } = dataset;
        let (batching, per_round) = (descriptor.batching, dataset.queries_per_round() as usize);
        if self.waiting.len() * per_round >= MAX_WAITING_QUERIES
            && registry::listing(&descriptor.engine).is_some_and(|it| it.decrypts_in_constant_time)
        {
            self.decrypt(work);
        }
        let rounds = (self.keys.len() - self.asked).div_ceil(batching.keys as usize);
        let fitting = MAX_PAYLOAD_BYTES / (per_round * sizes.query as usize).max(1);
        let rounds = rounds.min(descriptor.rounds_per_request as usize).min(fitting.max(1));
        let frame = (rounds, Kind::Query, &started.keys_id);
        // A frame has room for the bits of one key.
        #[cfg(feature = "kinds")]
        let revealed = self.revealing.as_ref().map(|it| {
            let prefix = it.reveal.prefix(&self.keys[self.asked]);
            (prefix.to_field(), prefix.sheets(dataset).expect("the lookup checked its dataset"))
        });
        #[cfg(feature = "kinds")]
        let frame = revealed.as_ref().map_or(frame, |(field, _)| (1, Kind::RevealingQuery, field));
        let (rounds, kind, keys_id) = frame;
        let count = rounds * per_round;
        let mut body = wire::request(kind, count, id, keys_id, count * sizes.query as usize);

        for round in 0..rounds {
            let mut wanted = Fetches(Vec::new());
            for key in self.keys[self.asked..].iter().take(batching.keys as usize) {
                wanted.0.append(&mut layout.locate(&KeyHash(*key)));
                self.asked += 1;
            }
            let (fetches, sources) =
                batching.arrange(layout.fetches_per_key(), &setup.seed, &wanted);
            let mut pending = Vec::new();
            for (at, fetches) in fetches.chunks(fetches.len() / per_round).enumerate() {
                let ahead = session.prepared().pop();
                let at = 2 * (round * per_round + at);
                #[cfg_attr(not(feature = "kinds"), expect(unused_mut))]
                let mut prepared = step(work, at, 2 * count, |work| {
                    ahead.unwrap_or_else(|| started.querier.prepare(work))
                });
                #[cfg(feature = "kinds")]
                if let Some((_, sheets)) = &revealed {
                    prepared.narrow(sheets.clone());
                }
                let bound = step(work, at + 1, 2 * count, |work| prepared.bind(fetches, work));
                body.extend_from_slice(&bound.0);
                pending.push(bound.1);
            }
            self.waiting.push(Round { pending, sources, answers: Vec::new() });
        }
        let reply_bytes = FRAME_BYTES + count * sizes.answer as usize;
        Request { route: Route::Query, body, reply_bytes }
    }

    /// Checks and keeps a reply, and gives the version that it names.
    pub fn receive(&mut self, request: &Request, reply: &[u8]) -> Result<Id> {
        let (version, payload) = wire::verify(request, Kind::Answer, reply)?;
        let rounds = &mut self.waiting[self.received..];
        let shares = payload.chunks(payload.len() / rounds.len());
        for (round, answers) in rounds.iter_mut().zip(shares) {
            round.answers = answers.to_vec();
        }
        (self.received, self.answered) = (self.waiting.len(), self.asked);
        Ok(version)
    }

    /// Takes the rounds that wait for answered, on an engine whose answers have no bytes.
    #[cfg(feature = "kinds")]
    pub fn answer_locally(&mut self) {
        (self.received, self.answered) = (self.waiting.len(), self.asked);
    }

    /// Whether every key so far has its answer, and more are to come.
    #[cfg(feature = "kinds")]
    pub fn is_between_stages(&self) -> bool {
        self.answered == self.keys.len() && !self.is_done()
    }

    /// The block of each key of the stage that has just been answered, in constant time. They are
    /// checked only in [`Rounds::finish`], so that damage cannot move or stop the next request.
    #[cfg(feature = "kinds")]
    pub fn end_stage(
        &mut self,
        layout: &crate::layout::Ordered,
        work: &mut Work,
    ) -> Result<Vec<Zeroizing<Vec<u8>>>> {
        self.decrypt(work);
        let pieces = crate::layout::Layout::fetches_per_key(layout) as usize;
        let mut blocks = Vec::new();
        for (sources, rows) in &self.decrypted[self.staged..] {
            // An engine that decrypts in constant time fails only on an answer's length.
            let rows = rows.as_ref().map_err(Clone::clone)?;
            for first in (0..sources.len()).step_by(pieces) {
                let own =
                    Rows::new((first..first + pieces).map(|at| sources.pick(at, rows)).collect());
                blocks.push(layout.unchecked_block(&own));
            }
        }
        self.staged = self.decrypted.len();
        Ok(blocks)
    }

    /// The value of each key. Whatever is wrong with a row stays with the keys that wanted it.
    pub fn finish(&mut self, dataset: &Checked, work: &mut Work) -> Vec<Result<Value>> {
        self.decrypt(work);
        let (layout, mut values) = (&dataset.layout, Vec::new());
        let per_key = layout.fetches_per_key() as usize;
        for (sources, rows) in std::mem::take(&mut self.decrypted) {
            let read = |key: &[u8; 32], first: usize| {
                let (rows, mut own) = (rows.as_ref().map_err(Clone::clone)?, Rows::default());
                for wanted in first..first + per_key {
                    let row = sources.place_of(wanted).and_then(|place| rows.get(place));
                    let no_room = || ErrorKind::Unscheduled.because(NO_ROOM);
                    own.push(row.ok_or_else(no_room)?.clone());
                }
                layout.read(&KeyHash(*key), &own)
            };
            for first in (0..sources.len()).step_by(per_key) {
                values.push(read(&self.keys[values.len()], first));
            }
        }
        #[cfg(feature = "kinds")]
        if let Some(Revealing { swaps, .. }) = &self.revealing {
            swaps.iter().enumerate().rev().for_each(|(at, &other)| values.swap(at, other));
        }
        values
    }

    fn decrypt(&mut self, work: &mut Work) {
        let waiting = std::mem::take(&mut self.waiting);
        self.received = 0;
        let count = waiting.len();
        for (at, Round { pending, sources, answers }) in waiting.into_iter().enumerate() {
            let rows = step(work, at, count, |work| decrypt_round(pending, &answers, work));
            self.decrypted.push((sources, rows));
        }
    }
}

const NO_ROOM: &str = "the batch had no room for this key";

fn decrypt_round(pending: Vec<Box<dyn Pending>>, answers: &[u8], work: &mut Work) -> Result<Rows> {
    let (mut rows, count) = (Rows::default(), pending.len());
    let each = answers.len() / count;
    for (at, query) in pending.into_iter().enumerate() {
        let answer = &answers[at * each..][..each];
        rows.append(&mut step(work, at, count, |work| query.decode(answer, work))?);
    }
    Ok(rows)
}
