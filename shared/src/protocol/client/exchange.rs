//! The order of a lookup's requests: the hint or keys, then the OPRF, then the queries.
//!
//! Only public things steer it: the descriptor, the padded number of keys, and the server's
//! refusals. It cannot tell padding from real keys, and no row that it has read changes the number,
//! size or time of its requests.

use std::sync::Arc;

use super::rounds::Rounds;
use super::session::Session;
#[cfg(feature = "oprf")]
use super::unlock::Unlock;
use crate::batch::step;
use crate::codec::Id;
use crate::content::{MAX_LOOKUP_KEYS, TOO_MANY_KEYS, Value};
use crate::engine::Work;
use crate::error::ensure;
use crate::layout::KeyHash;
use crate::math::Rng;
use crate::protocol::wire::{Request, Route};
use crate::{Error, ErrorKind, Result};

/// Uploads that one query may cause. Behind a load balancer each can reach another server.
const MAX_UPLOADS: u32 = 4;

/// Gives a lookup's keys by their number. On a protected dataset they are the OPRF's inputs.
pub(super) type KeyAt = Box<dyn Fn(usize) -> Result<KeyHash> + Send>;

/// Gives a lookup's keys from some number on, from the directory and the last stage's blocks.
#[cfg(feature = "kinds")]
pub(super) type NextStage = Box<
    dyn Fn(usize, &crate::layout::Directory, &[zeroize::Zeroizing<Vec<u8>>]) -> Vec<KeyHash> + Send,
>;

pub(super) struct Exchange {
    session: Arc<Session>,
    rng: Rng,
    pub progress: Box<dyn Fn(f32) + Send>,
    pub version: Option<Id>,
    /// Whether it only prepares the client for a later lookup.
    pub preload: bool,
    #[cfg(feature = "oprf")]
    unlock: Option<Unlock>,
    #[cfg(feature = "kinds")]
    pub next_stage: Option<NextStage>,
    rounds: Rounds,
    /// The request that waits for its reply.
    sent: Option<Request>,
    /// A query that waits for evaluation keys to be uploaded again.
    held: Option<Request>,
    uploads: u32,
}

impl Exchange {
    /// It is boxed because the code to move so large a value bloats the WebAssembly file.
    pub fn new(session: Arc<Session>, keys: usize, key_at: KeyAt) -> Result<Box<Self>> {
        ensure!(keys <= MAX_LOOKUP_KEYS, InvalidInput, TOO_MANY_KEYS);
        let protection = session.dataset.descriptor.content.protection().copied();
        let is_readable = cfg!(feature = "oprf") || protection.is_none();
        ensure!(is_readable, Unsupported, "this build has no OPRF");
        let mut rounds = Rounds::new(keys);
        if protection.is_none() && !session.dataset.descriptor.content.has_stages() {
            for at in 0..keys {
                rounds.add_key(key_at(at)?);
            }
        }
        Ok(Box::new(Self {
            rng: session.rng()?,
            session,
            progress: Box::new(|_| ()),
            version: None,
            preload: false,
            #[cfg(feature = "oprf")]
            unlock: protection.map(|protection| Unlock::new(protection, keys, key_at)),
            #[cfg(feature = "kinds")]
            next_stage: None,
            rounds,
            sent: None,
            held: None,
            uploads: 0,
        }))
    }

    /// The dataset has passed the check of `reveal`, so all the keys are known already.
    #[cfg(feature = "kinds")]
    pub fn reveal(&mut self, reveal: crate::protocol::Reveal) {
        self.rounds.reveal(reveal, &mut self.rng);
    }

    pub fn request(&mut self) -> Result<Option<&Request>> {
        if self.sent.is_none() {
            self.sent = self.next()?;
        }
        Ok(self.sent.as_ref())
    }

    fn next(&mut self) -> Result<Option<Request>> {
        if self.held.is_some() || (self.rounds.is_done() && !self.preload) {
            return Ok(self.held.take());
        }
        let (session, dataset) = (&*self.session, &self.session.dataset);
        let work = &mut Work { rng: &mut self.rng, progress: &*self.progress };
        let started = match session.started() {
            Some(started) => started,
            None if dataset.sizes.hint == 0 => session.start(Vec::new(), work)?,
            None => {
                let reply_bytes = dataset.sizes.hint as usize;
                return Ok(Some(Request { route: Route::Hint, body: Vec::new(), reply_bytes }));
            }
        };
        if !started.is_uploaded() {
            return Ok(self.upload());
        }
        if self.preload {
            let missing =
                (dataset.queries_per_round() as usize).saturating_sub(session.prepared().len());
            for at in 0..missing {
                let prepared = step(work, at, missing, |work| started.querier.prepare(work));
                session.prepared().push(prepared);
            }
            return Ok(None);
        }
        #[cfg(feature = "oprf")]
        if let Some(unlock) = self.unlock.as_mut().filter(|unlock| !unlock.is_done()) {
            return unlock.request(&dataset.id, work).map(Some);
        }
        self.uploads = 0;
        #[cfg(feature = "kinds")]
        loop {
            if let Some((next_stage, layout)) =
                self.next_stage.as_ref().zip(dataset.layout.as_ordered())
                && let Some(directory) = layout.directory()
                && self.rounds.is_between_stages()
            {
                let blocks = self.rounds.end_stage(layout, work)?;
                for key in &mut next_stage(self.rounds.answered(), directory, &blocks) {
                    self.rounds.add_key(*key);
                    zeroize::Zeroize::zeroize(&mut key.0);
                }
            }
            if !dataset.is_downloaded() {
                break;
            }
            self.rounds.request(session, started, work);
            self.rounds.answer_locally();
            if self.rounds.is_done() {
                return Ok(None);
            }
        }
        Ok(Some(self.rounds.request(session, started, work)))
    }

    fn upload(&self) -> Option<Request> {
        let body = self.session.upload(&*self.session.started()?.querier);
        Some(Request { route: Route::Keys, body, reply_bytes: 0 })
    }

    /// After a failure the request stands, so a caller may send it again.
    pub fn receive(&mut self, reply: Vec<u8>) -> Result<()> {
        let request = self.sent.as_ref().ok_or_else(out_of_turn)?;
        match request.route {
            Route::Hint => {
                let work = &mut Work { rng: &mut self.rng, progress: &*self.progress };
                self.session.start(reply, work)?;
            }
            Route::Keys => self.session.started().ok_or_else(out_of_turn)?.mark_uploaded(),
            Route::Oprf =>
            {
                #[cfg(feature = "oprf")]
                if let Some(unlock) = &mut self.unlock {
                    unlock.receive(request, &reply)?.for_each(|key| self.rounds.add_key(key));
                }
            }
            Route::Query => {
                let version = Some(self.rounds.receive(request, &reply)?);
                // A stage's rows name records of their own version.
                let is_mixed = self.session.dataset.descriptor.content.has_stages()
                    && self.version.is_some()
                    && self.version != version;
                ensure!(!is_mixed, StaleShape, "the dataset changed between two stages");
                self.version = version;
            }
        }
        self.sent = None;
        Ok(())
    }

    pub fn refused(&mut self, code: &str) -> Result<()> {
        let route = self.sent.as_ref().ok_or_else(out_of_turn)?.route;
        ensure!(code != ErrorKind::StaleShape.code(), StaleShape, "the dataset has changed shape");
        let has_keys = route == Route::Query && self.session.dataset.sizes.keys > 0;
        let wants_keys = has_keys && code == ErrorKind::UnknownKeys.code();
        ensure!(wants_keys, InvalidQuery, "the server refused the request");
        self.uploads += 1;
        let why = "the server keeps losing the evaluation keys";
        ensure!(self.uploads <= MAX_UPLOADS, UnknownKeys, why);
        let upload = self.upload();
        self.held = std::mem::replace(&mut self.sent, upload);
        Ok(())
    }

    /// How many keys have their answers, padding included.
    pub fn answered(&self) -> usize {
        self.rounds.answered()
    }

    /// The value of each key, padding included.
    pub fn finish(&mut self) -> Result<Vec<Result<Value>>> {
        ensure!(self.rounds.is_done(), InvalidInput, "the lookup still has requests");
        let work = &mut Work { rng: &mut self.rng, progress: &*self.progress };
        let values = self.rounds.finish(&self.session.dataset, work);
        #[cfg(feature = "oprf")]
        if let Some(unlock) = &self.unlock
            && self.session.dataset.descriptor.content.seals_values()
        {
            return Ok(unlock.unseal(values));
        }
        Ok(values)
    }
}

fn out_of_turn() -> Error {
    ErrorKind::InvalidInput.because("the lookup has no request under way")
}
