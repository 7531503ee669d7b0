//! The server's end of the protocol.

mod shard;

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;

#[cfg(feature = "oprf")]
use crate::content::oprf::OprfKey;
use crate::engine::{ALL_SHEETS, Answerer, Job, Keys, Segment, registry};
use crate::error::ensure;
use crate::protocol::descriptor::Checked;
use crate::protocol::wire::{self, Kind, NO_KEYS, Received};
use crate::protocol::{Descriptor, FRAME_BYTES, Id, MAX_OPRF_ELEMENTS, Route};
use crate::{ErrorKind, Result};

/// One version of one dataset, in service. Every body that it is given is untrusted.
pub struct Service {
    dataset: Checked,
    version: Id,
    answerer: Box<dyn Answerer>,
    answer_kind: Kind,
    #[cfg(feature = "oprf")]
    oprf: Option<OprfKey>,
}

/// A well-formed request to the query route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Admitted {
    /// The engine queries in it.
    pub queries: usize,
    /// The evaluation keys to answer it with, on an engine that has them.
    pub keys: Option<Id>,
    /// How many bits of its key's hash it [reveals](crate::protocol::Reveal).
    pub revealed_bits: u8,
}

impl Service {
    /// Takes up a build. Answers name `version`. A protected dataset needs its OPRF key's seed.
    pub fn open(
        descriptor: &[u8],
        segments: Vec<Segment>,
        version: Id,
        oprf_seed: Option<&[u8; 32]>,
    ) -> Result<Self> {
        let dataset =
            Checked::new(Descriptor::from_bytes(descriptor)?, wire::digest(&[descriptor]))?;
        let protection = dataset.descriptor.content.protection();
        #[cfg(feature = "oprf")]
        let oprf = protection.zip(oprf_seed).and_then(|(protection, seed)| {
            let key = OprfKey::in_mode(seed, protection.public_key.is_some());
            (key.protection(protection.slow_hash) == *protection).then_some(key)
        });
        #[cfg(not(feature = "oprf"))]
        let oprf = oprf_seed.and(None::<()>);
        let why = "the dataset needs the OPRF key that it was built with";
        ensure!(oprf.is_some() == protection.is_some(), InvalidInput, why);

        let backend = registry::backend(&dataset.descriptor.engine)?;
        let answerer = (dataset.descriptor.batching)
            .with_backend(backend, |backend| backend.open(&dataset.setup, segments))?;
        Ok(Self {
            dataset,
            version,
            answerer,
            answer_kind: Kind::Answer,
            #[cfg(feature = "oprf")]
            oprf,
        })
    }

    /// What it serves.
    pub fn descriptor(&self) -> &Descriptor {
        &self.dataset.descriptor
    }

    /// The longest body that a route takes, or `None` if the dataset has no such route.
    pub fn limit(&self, route: Route) -> Option<usize> {
        let (_, each, most) = self.form(route);
        (each > 0).then_some(FRAME_BYTES + each * most)
    }

    /// Checks the first [`FRAME_BYTES`] of a body. It tells a client with an old manifest so,
    /// where the body's length or a missing route would only puzzle it.
    pub fn check_frame(&self, route: Route, start: &[u8]) -> Result<()> {
        wire::receive(start, self.form(route).0, &self.dataset.id).map(drop)
    }

    /// Checks a body for the query route, at no cost.
    pub fn admit(&self, body: &[u8]) -> Result<Admitted> {
        let received @ Received { count, keys, revealed, .. } = self.receive(Route::Query, body)?;
        self.sheets(&received)?;
        Ok(Admitted {
            queries: count,
            keys: (self.dataset.sizes.keys > 0).then_some(keys),
            revealed_bits: revealed.map_or(0, |prefix| prefix.bits),
        })
    }

    /// Answers whole request bodies together, on the current rayon pool. Those that ask for the
    /// same sheets share a pass over them. A bad one fails alone.
    pub fn answer(&self, requests: &[Job]) -> Vec<Result<Vec<u8>>> {
        let mut passes = BTreeMap::<(usize, usize), Vec<Job>>::new();
        let add = |&Job { query: body, keys }| {
            let received @ Received { count, payload, .. } = self.receive(Route::Query, body)?;
            ensure!(
                keys.is_some() || self.dataset.sizes.keys == 0,
                UnknownKeys,
                "the server does not hold these evaluation keys; upload them again"
            );
            let Range { start, end } = self.sheets(&received)?;
            let jobs = passes.entry((start, end)).or_default();
            jobs.extend(payload.chunks(payload.len() / count).map(|query| Job { query, keys }));
            Ok(((start, end), jobs.len() - count..jobs.len()))
        };
        let places: Vec<Result<_>> = requests.iter().map(add).collect();
        let pass = |(&(start, end), jobs): (_, &Vec<Job>)| match start..end {
            ALL_SHEETS => ((start, end), self.answerer.answer(jobs)),
            sheets => ((start, end), self.answerer.answer_within(jobs, sheets)),
        };
        let mut answers: BTreeMap<_, _> = passes.par_iter().map(pass).collect();
        let reply = |(place, request): (Result<(_, Range<usize>)>, &Job)| {
            let (sheets, own) = place?;
            let own = answers.entry(sheets).or_default()[own].iter_mut();
            let own = own.map(|answer| std::mem::replace(answer, Ok(Vec::new())));
            let payload = own.collect::<Result<Vec<_>>>()?.concat();
            Ok(wire::reply(request.query, self.answer_kind, &self.version, &payload))
        };
        places.into_iter().zip(requests).map(reply).collect()
    }

    /// The sheets that a request's queries choose among.
    fn sheets(&self, received: &Received) -> Result<Range<usize>> {
        let sheets =
            received.revealed.map_or(Ok(ALL_SHEETS), |prefix| prefix.sheets(&self.dataset));
        sheets.map_err(|error| ErrorKind::InvalidQuery.because(error.to_string()))
    }

    /// Parses an upload of evaluation keys. Its id is its digest, so no client can claim another's.
    pub fn load_keys(&self, body: &[u8]) -> Result<(Id, Keys)> {
        let upload = self.receive(Route::Keys, body)?;
        Ok((wire::digest(&[body]), self.answerer.load_keys(upload.payload)?))
    }

    /// How many guesses a body for the OPRF route holds: what a rate limit must count.
    pub fn oprf_elements(&self, body: &[u8]) -> Result<usize> {
        Ok(self.receive(Route::Oprf, body)?.count)
    }

    /// Answers a body for the OPRF route.
    #[cfg(feature = "oprf")]
    pub fn evaluate(&self, body: &[u8]) -> Result<Vec<u8>> {
        let blinded = self.receive(Route::Oprf, body)?.payload;
        let key = self.oprf.as_ref().expect("only a dataset with a key has this route");
        Ok(wire::reply(body, Kind::Evaluated, &self.version, &key.evaluate(blinded)?))
    }

    /// A route's kind of message, the bytes in each of its items, and the most items.
    fn form(&self, route: Route) -> (Kind, usize, usize) {
        let Checked { sizes, descriptor, .. } = &self.dataset;
        match route {
            Route::Query => {
                (Kind::Query, sizes.query as usize, self.dataset.max_queries() as usize)
            }
            Route::Keys => (Kind::Keys, sizes.keys as usize, 1),
            Route::Oprf => {
                let each = descriptor.content.protection().map_or(0, |_| wire::ELEMENT_BYTES);
                (Kind::Blinded, each, MAX_OPRF_ELEMENTS)
            }
            Route::Hint => (Kind::Query, 0, 0),
        }
    }

    fn receive<'a>(&self, route: Route, body: &'a [u8]) -> Result<Received<'a>> {
        let (kind, each, most) = self.form(route);
        let received = wire::receive(body, kind, &self.dataset.id)?;
        let invalid = ErrorKind::InvalidQuery;
        ensure!(each > 0, InvalidQuery, "this dataset takes no such message");
        if !(1..=most).contains(&received.count) {
            return Err(invalid.because(format!("the message's count must be from 1 to {most}")));
        }
        let due = FRAME_BYTES + received.count * each;
        if body.len() != due {
            return Err(invalid.because(format!("the message has {} bytes, not {due}", body.len())));
        }
        let names_keys = route == Route::Query && self.dataset.sizes.keys > 0;
        ensure!(
            names_keys || received.keys == NO_KEYS,
            InvalidQuery,
            "the message must name no keys"
        );
        Ok(received)
    }
}
