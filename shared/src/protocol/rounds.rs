//! A lookup's queries: from keys to requests, and from answers to values.

use zeroize::Zeroize;

use super::client::{Session, Started};
use super::descriptor::Checked;
use super::wire::{self, Kind};
use super::{FRAME_BYTES, Id, Request, Route};
use crate::batch::step;
use crate::engine::{Pending, Work};
use crate::layout::KeyHash;
use crate::{ErrorKind, Result};

/// Answers wait to be decoded until the last request is done, since the time that decoding takes
/// may depend on what they hold. Only a lookup with more queries than this decodes on the way.
const MAX_WAITING_QUERIES: usize = 4096;

pub(super) struct Rounds {
    /// The real keys. The places after them, up to `padded`, get dummies.
    pub keys: Vec<KeyHash>,
    padded: usize,
    /// Places that have been asked for, and those that have been answered.
    asked: usize,
    answered: usize,
    waiting: Vec<Round>,
    /// How many of `waiting` have their answers.
    received: usize,
    values: Vec<Result<Option<Vec<u8>>>>,
}

/// One key, or one batch.
struct Round {
    pending: Vec<Box<dyn Pending>>,
    /// For each fetch of each real key, the row of the round that answers it.
    sources: Vec<Option<usize>>,
    answers: Vec<u8>,
}

impl Rounds {
    pub fn new(padded: usize) -> Self {
        let (keys, waiting, values) = Default::default();
        Self { keys, padded, asked: 0, answered: 0, waiting, received: 0, values }
    }

    pub fn is_done(&self) -> bool {
        self.answered >= self.padded
    }

    pub fn answered(&self) -> usize {
        self.answered.min(self.keys.len())
    }

    pub fn request(&mut self, session: &Session, started: &Started, work: &mut Work) -> Request {
        let dataset = &session.dataset;
        let Checked { descriptor, layout, setup, sizes, id } = dataset;
        let (batching, per_round) = (descriptor.batching, dataset.queries_per_round() as usize);
        if self.waiting.len() * per_round >= MAX_WAITING_QUERIES {
            self.decode(dataset, work);
        }
        let rounds = (self.padded - self.asked).div_ceil(batching.keys as usize);
        let rounds = rounds.min(descriptor.rounds_per_request as usize);
        let count = rounds * per_round;
        let payload = count * sizes.query as usize;
        let mut body = wire::request(Kind::Query, count, id, &started.keys_id, payload);

        for round in 0..rounds {
            let keys = self.keys.iter().skip(self.asked).take(batching.keys as usize);
            let wanted: Vec<_> = keys.flat_map(|key| layout.locate(key)).collect();
            let arranged = batching.arrange(layout.fetches_per_key(), &setup.seed, &wanted);
            let mut pending = Vec::new();
            for (at, fetches) in
                arranged.fetches.chunks(arranged.fetches.len() / per_round).enumerate()
            {
                let ahead = session.prepared().pop();
                let at = 2 * (round * per_round + at);
                let prepared = step(work, at, 2 * count, |work| {
                    ahead.unwrap_or_else(|| started.querier.prepare(work))
                });
                let bound = step(work, at + 1, 2 * count, |work| prepared.bind(fetches, work));
                body.extend_from_slice(&bound.0);
                pending.push(bound.1);
            }
            self.waiting.push(Round { pending, sources: arranged.sources, answers: Vec::new() });
            self.asked += batching.keys as usize;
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

    pub fn finish(&mut self, dataset: &Checked, work: &mut Work) -> Vec<Result<Option<Vec<u8>>>> {
        self.decode(dataset, work);
        std::mem::take(&mut self.values)
    }

    /// Whatever goes wrong here stays with its keys, and never stops the lookup.
    fn decode(&mut self, dataset: &Checked, work: &mut Work) {
        let (waiting, layout) = (std::mem::take(&mut self.waiting), &dataset.layout);
        self.received = 0;
        let count = waiting.len();
        for (at, Round { pending, sources, answers }) in waiting.into_iter().enumerate() {
            // Padding is decoded too, so that the time spent does not count the real keys.
            let rows = step(work, at, count, |work| decode_round(pending, &answers, work));
            for sources in sources.chunks(layout.fetches_per_key() as usize) {
                let value = rows.as_ref().map_err(Clone::clone).and_then(|rows| {
                    let own: Option<Vec<_>> =
                        sources.iter().map(|&source| rows.get(source?).cloned()).collect();
                    let own = own.ok_or_else(|| {
                        ErrorKind::Unscheduled.because("the batch had no room for this key")
                    })?;
                    layout.read(&self.keys[self.values.len()], &own)
                });
                self.values.push(value);
            }
        }
    }
}

impl Drop for Rounds {
    fn drop(&mut self) {
        self.keys.iter_mut().for_each(|key| key.0.zeroize());
    }
}

fn decode_round(
    pending: Vec<Box<dyn Pending>>,
    answers: &[u8],
    work: &mut Work,
) -> Result<Vec<Vec<u8>>> {
    let (mut rows, count) = (Vec::new(), pending.len());
    for (at, (query, answer)) in
        pending.into_iter().zip(answers.chunks(answers.len() / count)).enumerate()
    {
        rows.append(&mut step(work, at, count, |work| query.decode(answer, work))?);
    }
    Ok(rows)
}
