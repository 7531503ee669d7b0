//! The order of a lookup's requests: the hint or keys, then the OPRF, then the queries.
//!
//! Only public things steer it: the descriptor, the padded number of keys, and the server's
//! refusals. What answers decode to is looked at once the last request is done.

use std::sync::Arc;

#[cfg(feature = "oprf")]
use zeroize::Zeroizing;

use super::client::{MAX_LOOKUP_KEYS, Session};
use super::rounds::Rounds;
#[cfg(feature = "oprf")]
use super::unlock::Unlock;
use super::{Id, Request, Route};
use crate::batch::step;
use crate::engine::Work;
use crate::layout::KeyHash;
use crate::math::Rng;
use crate::{Error, ErrorKind, Result};

/// Uploads that one query may cause. Behind a load balancer each can reach another server.
const MAX_UPLOADS: u32 = 4;

/// The keys of a lookup.
pub(super) enum Wanted {
    /// As the layout sees them.
    Hashes(Vec<KeyHash>),
    /// As the OPRF sees them.
    #[cfg(feature = "oprf")]
    Protected(Vec<Zeroizing<Vec<u8>>>),
}

impl Wanted {
    #[cfg(feature = "oprf")]
    pub fn protected(inputs: impl Iterator<Item = Zeroizing<Vec<u8>>>) -> Result<Self> {
        Ok(Self::Protected(inputs.collect()))
    }

    #[cfg(not(feature = "oprf"))]
    pub fn protected(_inputs: impl Iterator) -> Result<Self> {
        Err(ErrorKind::Unsupported.because("this build has no OPRF"))
    }
}

pub(super) struct Exchange {
    session: Arc<Session>,
    rng: Rng,
    pub progress: Box<dyn Fn(f32) + Send>,
    pub version: Option<Id>,
    preload: bool,
    #[cfg(feature = "oprf")]
    unlock: Option<Unlock>,
    rounds: Rounds,
    /// The request that waits for its reply.
    sent: Option<Request>,
    /// A query that waits for evaluation keys to be uploaded again.
    held: Option<Request>,
    uploads: u32,
}

impl Exchange {
    /// Boxed, since moving so large a value about bloats the WebAssembly file.
    pub fn new(session: Arc<Session>, wanted: Wanted, pad_to: u32) -> Result<Box<Self>> {
        let invalid = ErrorKind::InvalidInput;
        invalid.unless(pad_to > 0, "keys are padded to a multiple of 1 or more")?;
        let count = match &wanted {
            Wanted::Hashes(keys) => keys.len(),
            #[cfg(feature = "oprf")]
            Wanted::Protected(inputs) => inputs.len(),
        };
        // A caller who pads also hides having nothing to ask.
        let padded = (count.max(usize::from(pad_to > 1)) as u64).next_multiple_of(pad_to.into());
        invalid.unless(padded <= MAX_LOOKUP_KEYS as u64, "a lookup has at most 1,048,576 keys")?;
        let mut exchange = Box::new(Self {
            rng: session.rng()?,
            session,
            progress: Box::new(|_| ()),
            version: None,
            preload: false,
            #[cfg(feature = "oprf")]
            unlock: None,
            rounds: Rounds::new(padded as usize),
            sent: None,
            held: None,
            uploads: 0,
        });
        match wanted {
            Wanted::Hashes(keys) => exchange.rounds.keys = keys,
            #[cfg(feature = "oprf")]
            Wanted::Protected(inputs) => {
                exchange.unlock = Some(Unlock::new(inputs, padded as usize))
            }
        }
        Ok(exchange)
    }

    pub fn preload(session: Arc<Session>) -> Result<Box<Self>> {
        let mut exchange = Self::new(session, Wanted::Hashes(Vec::new()), 1)?;
        exchange.preload = true;
        Ok(exchange)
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
            return unlock.request(dataset, work).map(Some);
        }
        self.uploads = 0;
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
                    self.rounds.keys.append(&mut unlock.receive(request, &reply)?);
                }
            }
            Route::Query => self.version = Some(self.rounds.receive(request, &reply)?),
        }
        self.sent = None;
        Ok(())
    }

    pub fn refused(&mut self, code: &str) -> Result<()> {
        let route = self.sent.as_ref().ok_or_else(out_of_turn)?.route;
        ErrorKind::StaleShape
            .unless(code != ErrorKind::StaleShape.code(), "the dataset has changed shape")?;
        let has_keys = route == Route::Query && self.session.dataset.sizes.keys > 0;
        ErrorKind::InvalidQuery.unless(
            has_keys && code == ErrorKind::UnknownKeys.code(),
            "the server refused the request",
        )?;
        self.uploads += 1;
        ErrorKind::UnknownKeys
            .unless(self.uploads <= MAX_UPLOADS, "the server keeps losing the evaluation keys")?;
        let upload = self.upload();
        self.held = std::mem::replace(&mut self.sent, upload);
        Ok(())
    }

    pub fn answered(&self) -> usize {
        self.rounds.answered()
    }

    pub fn finish(&mut self) -> Result<Vec<Result<Option<Vec<u8>>>>> {
        ErrorKind::InvalidInput.unless(self.rounds.is_done(), "the lookup still has requests")?;
        let work = &mut Work { rng: &mut self.rng, progress: &*self.progress };
        let values = self.rounds.finish(&self.session.dataset, work);
        #[cfg(feature = "oprf")]
        if let Some(unlock) = &self.unlock {
            return Ok(unlock.open(&self.session.dataset, values));
        }
        Ok(values)
    }
}

fn out_of_turn() -> Error {
    ErrorKind::InvalidInput.because("the lookup has no request under way")
}
