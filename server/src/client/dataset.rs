//! Lookups in one dataset.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use unasked_core::ErrorKind;
use unasked_core::password::{Breach, Digest};
use unasked_core::protocol::{
    self, Content, KeyReader, Lookup, MAX_OPRF_ELEMENTS, Matches, Question, Region, Route,
    ValueForm,
};

use super::connection::{Connection, Opened};
use super::error::{Error, Result};
use super::fork::PerProcess;
use super::info::{self, DatasetInfo};
use super::restarts::RESTART_DELAYS;
use super::stop::Stop;
use super::transport::{Patience, Waiting, segment};
use super::value::{Format, Value};

/// One dataset on a server. It follows rebuilds and restarts by itself, and threads can share it.
///
/// A call with many keys gives a result for each, in order. One of those fails if its row came
/// back damaged or its batch had no room for it. Asking for it again at once would tell the
/// server as much.
pub struct Dataset {
    connection: Arc<Connection>,
    name: String,
    /// What it held when it was opened, for a forked process that has no manifest yet.
    first_content: Content,
    current: Arc<PerProcess<Option<Current>>>,
    stop: Stop,
}

/// The manifest in use, with its hint, keys and prepared queries. A forked process has none at first.
#[derive(Clone)]
struct Current {
    opened: Arc<Opened>,
    /// Whether the server has refused it, so that the next attempt needs a new manifest.
    is_stale: bool,
}

/// How to look up many keys. Start from [`Batch::default`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Batch<'a> {
    /// The server sees only the number of keys, rounded up to a multiple of this.
    pub pad_to: u32,
    /// Told how many keys have their answers so far.
    pub on_progress: &'a dyn Fn(usize),
    /// Told before each pause for a rate limit or an outage, which a call with many keys waits out.
    pub on_wait: &'a dyn Fn(Duration),
    /// Where to read phone numbers that have no calling code. Without it they are errors.
    pub region: Option<Region>,
}

impl Default for Batch<'_> {
    fn default() -> Self {
        Self { pad_to: 1, on_progress: &|_| (), on_wait: &|_| (), region: None }
    }
}

impl Batch<'_> {
    fn reader(&self) -> KeyReader {
        let mut reader = KeyReader::default();
        reader.region = self.region;
        reader
    }
}

impl Dataset {
    pub(super) fn new(connection: Arc<Connection>, info: &DatasetInfo) -> Result<Self> {
        let opened = connection.open(info, None)?;
        Ok(Self {
            connection,
            name: info.name.clone(),
            first_content: opened.core.descriptor().content().clone(),
            current: Arc::new(PerProcess::uninherited(Some(Current { opened, is_stale: false }))),
            stop: Stop::default(),
        })
    }

    /// The same dataset, with its hint and keys, for calls that `stop` can end.
    pub fn stoppable(&self, stop: Stop) -> Self {
        Self {
            connection: self.connection.clone(),
            name: self.name.clone(),
            first_content: self.first_content.clone(),
            current: self.current.clone(),
            stop,
        }
    }

    /// What it holds.
    pub fn content(&self) -> Content {
        let current = self.current.lock();
        current
            .as_ref()
            .map_or(&self.first_content, |it| it.opened.core.descriptor().content())
            .clone()
    }

    /// Fetches and computes now what the next lookup needs.
    pub fn preload(&self) -> Result<()> {
        self.run(0, Batch::default(), protocol::Client::preload).map(drop)
    }

    /// What is known of a password, if it is breached.
    pub fn check_password(&self, password: &str) -> Result<Option<Breach>> {
        self.check_passwords(&[password], Batch::default())?.remove(0)
    }

    /// The same for many.
    pub fn check_passwords(
        &self,
        passwords: &[impl AsRef<str>],
        batch: Batch,
    ) -> Result<Vec<Result<Option<Breach>>>> {
        let question = Question::passwords(passwords, batch.pad_to)?;
        self.ask(passwords.len(), batch, question)
    }

    /// What is known of the password with this SHA-1 or NTLM hash, in hex, if it is breached. A
    /// hash of another kind than the dataset's is an error.
    pub fn check_hash(&self, hash: &str) -> Result<Option<Breach>> {
        self.check_hashes(&[hash], Batch::default())?.remove(0)
    }

    /// The same for many.
    pub fn check_hashes(
        &self,
        hashes: &[impl AsRef<str>],
        batch: Batch,
    ) -> Result<Vec<Result<Option<Breach>>>> {
        let question = Question::hashes(hashes, batch.pad_to).map_err(|error| {
            match hashes.iter().position(|hash| Digest::from_hex(hash.as_ref()).is_none()) {
                Some(at) if hashes.len() > 1 => {
                    error.kind().because(format!("{error}, and the one at index {at} does not"))
                }
                _ => error,
            }
        })?;
        self.ask(hashes.len(), batch, question)
    }

    /// Whether a username is known with this password.
    pub fn check_credential(&self, username: &str, password: &str) -> Result<bool> {
        self.check_credentials(&[(username, password)], Batch::default())?.remove(0)
    }

    /// The same for many.
    pub fn check_credentials(
        &self,
        pairs: &[(impl AsRef<str>, impl AsRef<str>)],
        batch: Batch,
    ) -> Result<Vec<Result<bool>>> {
        let question = Question::credentials(pairs, self.connection.accepts.unicode, batch.pad_to)?;
        self.ask(pairs.len(), batch, question)
    }

    /// The value of a key in a table, the contents of the file at a path, or the value of the range
    /// that holds an address or a number.
    pub fn get(&self, key: &str) -> Result<Option<Value>> {
        self.get_many(&[key], Batch::default())?.remove(0)
    }

    /// The same for many.
    pub fn get_many(
        &self,
        keys: &[impl AsRef<str>],
        batch: Batch,
    ) -> Result<Vec<Result<Option<Value>>>> {
        let question = Question::values(keys, &batch.reader(), batch.pad_to)?
            .revealing(self.connection.reveal)?;
        self.run(keys.len(), batch, |core| {
            let lookup = core.ask(&question)?;
            Ok(match core.descriptor().content().value_form() {
                Some(ValueForm::Text) => lookup.map(|v| of(v, Format::Text)),
                Some(_) => lookup.map(|v| of(v, Format::Json)),
                None => lookup.map(|v| of(v, Format::Bytes)),
            })
        })
    }

    /// Whether a set has a key, or an entry that covers it.
    pub fn has(&self, key: &str) -> Result<bool> {
        self.has_many(&[key], Batch::default())?.remove(0)
    }

    /// The same for many.
    pub fn has_many(&self, keys: &[impl AsRef<str>], batch: Batch) -> Result<Vec<Result<bool>>> {
        let question = Question::members(keys, &batch.reader(), batch.pad_to)?;
        self.ask(keys.len(), batch, question)
    }

    /// The ten best records that have all of some words. The last may be the start of a word.
    pub fn search(&self, words: &str) -> Result<Matches> {
        self.search_many(&[words], Batch::default())?.remove(0)
    }

    /// The same for many.
    pub fn search_many(
        &self,
        searches: &[impl AsRef<str>],
        batch: Batch,
    ) -> Result<Vec<Result<Matches>>> {
        let question = Question::searches(searches, &batch.reader(), batch.pad_to)?;
        self.ask(searches.len(), batch, question)
    }

    /// The record at a position of an array, from 0.
    pub fn at(&self, position: u64) -> Result<Option<Value>> {
        self.at_many(&[position], Batch::default())?.remove(0)
    }

    /// The same for many.
    pub fn at_many(&self, positions: &[u64], batch: Batch) -> Result<Vec<Result<Option<Value>>>> {
        let question =
            Question::positions(positions, batch.pad_to)?.revealing(self.connection.reveal)?;
        self.run(positions.len(), batch, |core| {
            Ok(core.ask(&question)?.map(|v| of(v, Format::Bytes)))
        })
    }

    /// Every hash that starts with these 20 bits, and its count, on a dataset of full hashes.
    pub(crate) fn range(&self, prefix: u32) -> Result<Vec<(Digest, u64)>> {
        self.ask(1, Batch::default(), Question::range(prefix)?)?.remove(0)
    }

    fn ask<T: 'static>(
        &self,
        keys: usize,
        batch: Batch,
        question: Question<T>,
    ) -> Result<Vec<Result<T>>> {
        let question = question.revealing(self.connection.reveal)?;
        self.run(keys, batch, |core| core.ask(&question))
    }

    /// Runs a lookup, and again from the start if the server says that the dataset has changed.
    fn run<T: 'static>(
        &self,
        keys: usize,
        batch: Batch,
        start: impl Fn(&protocol::Client) -> unasked_core::Result<Lookup<T>>,
    ) -> Result<Vec<Result<T>>> {
        let padded = keys.max(1).next_multiple_of(batch.pad_to as usize);
        let mut delays = RESTART_DELAYS.into_iter();
        loop {
            self.stop.check()?;
            let opened = self.fresh()?;
            let mut lookup = start(&opened.core)?;
            let Err(error) = self.exchange(&mut lookup, &opened, padded, batch) else {
                // Decoding comes after the last request, so nothing decoded can cause one.
                return Ok(lookup.finish()?.into_iter().map(|one| Ok(one?)).collect());
            };
            let has_changed =
                matches!(&error, Error::Protocol(it) if it.kind() == ErrorKind::StaleShape);
            let is_gone = matches!(error, Error::Refused { status: 404, .. });
            if let Some(current) = self.current.lock().as_mut() {
                current.is_stale |=
                    (has_changed || is_gone) && Arc::ptr_eq(&opened, &current.opened);
            }
            let spend = || self.connection.restarts.spend(Instant::now());
            match delays.next() {
                Some(delay) if has_changed && *opened.may_restart.get_or_init(spend) => {
                    std::thread::sleep(delay);
                }
                _ => return Err(error),
            }
        }
    }

    /// The manifest to use. One that the server has refused, or that has expired, is fetched again.
    /// So is an old one whose table was downloaded, since no query would show that it is stale.
    fn fresh(&self) -> Result<Arc<Opened>> {
        let current = self.current.lock().clone();
        let freshness = self.connection.freshness(&self.name, 0)?;
        let good = current
            .filter(|it| !it.is_stale && it.opened.core.check_freshness(freshness).is_ok())
            .map(|it| it.opened);
        if let Some(opened) = &good
            && opened.trusted_until.is_none_or(|time| SystemTime::now() < time)
        {
            return Ok(opened.clone());
        }
        let info = info::fetch(&self.connection.transport, &self.name)?;
        let opened = self.connection.open(&info, good.as_ref().map(|it| &it.core))?;
        *self.current.lock() = Some(Current { opened: opened.clone(), is_stale: false });
        Ok(opened)
    }

    fn exchange<T: 'static>(
        &self,
        lookup: &mut Lookup<T>,
        opened: &Opened,
        padded_keys: usize,
        batch: Batch,
    ) -> Result<()> {
        let (transport, dataset) = (&self.connection.transport, segment(&self.name));
        let (many, mut elements_left) = (padded_keys > 1, padded_keys);
        let mut patience = if many { Patience::Limits } else { Patience::None };
        while let Some(request) = lookup.request()? {
            let (route, mut path) = (request.route, format!("{dataset}/{}", request.route.name()));
            if let (Route::Hint, Some(version)) = (route, &opened.version) {
                path = format!("{path}?version={}", &segment(version)[1..]);
            }
            if route == Route::Oprf && elements_left > MAX_OPRF_ELEMENTS {
                // The server can then refuse a call before any of its allowance is spent.
                path = format!("{path}?left={elements_left}");
                elements_left -= MAX_OPRF_ELEMENTS;
            }
            let body = (route != Route::Hint).then_some(request.body.as_slice());
            let waiting = Waiting { patience, on_wait: batch.on_wait, stop: &self.stop };
            match transport.send(&path, body, request.reply_bytes, waiting) {
                Ok(reply) => lookup.receive(reply)?,
                Err(Error::Refused { status: 404, .. }) if body.is_none() => {
                    lookup.receive(Vec::new())?
                }
                Err(Error::Refused { problem, .. }) if is_recoverable(&problem) => {
                    lookup.refused(&problem)?
                }
                Err(error) => return Err(error),
            }
            if many && matches!(route, Route::Oprf | Route::Query) {
                patience = Patience::Outages;
            }
            (batch.on_progress)(lookup.answered());
        }
        Ok(())
    }
}

/// Whether a refusal is one that the client answers by itself.
fn is_recoverable(problem: &str) -> bool {
    [ErrorKind::StaleShape, ErrorKind::UnknownKeys].iter().any(|kind| kind.code() == problem)
}

fn of(bytes: Option<Vec<u8>>, format: Format) -> Option<Value> {
    bytes.map(|bytes| Value { bytes, format })
}
