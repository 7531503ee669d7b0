//! Lookups in one dataset.

use std::sync::{Mutex, MutexGuard, PoisonError};

use unasked_core::ErrorKind;
use unasked_core::password::Digest;
use unasked_core::protocol::{self, Content, Lookup, Route, STALE_RETRIES, ValueForm};

use super::transport::segment;
use super::{Breach, Client, DatasetInfo, Error, Format, Result, Value, info};

/// One dataset on a server. It follows rebuilds and restarts by itself, and threads can share it.
///
/// A call with many keys gives a result for each, in order. One of those fails if its row came
/// back damaged or its batch had no room for it. Asking for it again at once would tell the
/// server as much.
pub struct Dataset {
    client: Client,
    name: String,
    current: Mutex<Opened>,
}

/// How to look up many keys. Start from [`Batch::default`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Batch<'a> {
    /// The server sees only the number of keys, rounded up to a multiple of this.
    pub pad_to: u32,
    /// Told how many keys have their answers so far.
    pub on_progress: &'a dyn Fn(usize),
}

impl Default for Batch<'_> {
    fn default() -> Self {
        Self { pad_to: 1, on_progress: &|_| () }
    }
}

/// One version's manifest, checked.
#[derive(Clone)]
struct Opened {
    core: protocol::Client,
    version: String,
}

impl Opened {
    fn new(client: &Client, info: &DatasetInfo) -> Result<Self> {
        let core = protocol::Client::new(&info.descriptor_bytes()?, &client.accepts)?;
        Ok(Self { core, version: info.version.clone() })
    }
}

impl Dataset {
    pub(super) fn new(client: Client, info: &DatasetInfo) -> Result<Self> {
        let current = Mutex::new(Opened::new(&client, info)?);
        Ok(Self { client, name: info.name.clone(), current })
    }

    /// What it holds.
    pub fn content(&self) -> Content {
        self.current().core.descriptor().content().clone()
    }

    /// Fetches and computes now what the next lookup needs.
    pub fn preload(&self) -> Result<()> {
        self.run(Batch::default(), protocol::Client::preload).map(drop)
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
        self.run(batch, |core| core.check_passwords(passwords, batch.pad_to))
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
        self.run(batch, |core| core.check_credentials(pairs, batch.pad_to))
    }

    /// The value of a key in a table, or the contents of the file at a path.
    pub fn get(&self, key: &str) -> Result<Option<Value>> {
        self.get_many(&[key], Batch::default())?.remove(0)
    }

    /// The same for many.
    pub fn get_many(
        &self,
        keys: &[impl AsRef<str>],
        batch: Batch,
    ) -> Result<Vec<Result<Option<Value>>>> {
        self.run(batch, |core| {
            let lookup = core.get(keys, batch.pad_to)?;
            Ok(match core.descriptor().content() {
                Content::Table { values: ValueForm::Text, .. } => {
                    lookup.map(|v| of(v, Format::Text))
                }
                Content::Table { .. } => lookup.map(|v| of(v, Format::Json)),
                _ => lookup.map(|v| of(v, Format::Bytes)),
            })
        })
    }

    /// The record at a position of an array, from 0.
    pub fn at(&self, position: u64) -> Result<Option<Value>> {
        self.at_many(&[position], Batch::default())?.remove(0)
    }

    /// The same for many.
    pub fn at_many(&self, positions: &[u64], batch: Batch) -> Result<Vec<Result<Option<Value>>>> {
        self.run(batch, |core| Ok(core.at(positions, batch.pad_to)?.map(|v| of(v, Format::Bytes))))
    }

    /// Every hash that starts with these 20 bits, and its count, on a dataset of full hashes.
    pub(crate) fn range(&self, prefix: u32) -> Result<Vec<(Digest, u64)>> {
        self.run(Batch::default(), |core| core.range(prefix))?.remove(0)
    }

    fn run<T: 'static>(
        &self,
        batch: Batch,
        start: impl Fn(&protocol::Client) -> unasked_core::Result<Lookup<T>>,
    ) -> Result<Vec<Result<T>>> {
        let mut retries = 0..STALE_RETRIES;
        loop {
            let opened = self.current().clone();
            let mut lookup = start(&opened.core)?;
            match self.exchange(&mut lookup, &opened.version, batch) {
                Err(Error::Protocol(error))
                    if error.kind() == ErrorKind::StaleShape && retries.next().is_some() =>
                {
                    let info = info::fetch(&self.client.transport, &self.name)?;
                    *self.current() = Opened::new(&self.client, &info)?;
                }
                Err(error) => return Err(error),
                // Decoding comes after the last request, so nothing decoded can cause one.
                Ok(()) => return Ok(lookup.finish()?.into_iter().map(|one| Ok(one?)).collect()),
            }
        }
    }

    fn exchange<T: 'static>(
        &self,
        lookup: &mut Lookup<T>,
        version: &str,
        batch: Batch,
    ) -> Result<()> {
        let dataset = segment(&self.name);
        while let Some(request) = lookup.request()? {
            let is_hint = request.route == Route::Hint;
            let mut path = format!("{dataset}/{}", request.route.name());
            if is_hint {
                path = format!("{path}?version={}", &segment(version)[1..]);
            }
            let body = (!is_hint).then_some(request.body.as_slice());
            match self.client.transport.send(&path, body, request.reply_bytes) {
                Ok(reply) => lookup.receive(reply)?,
                Err(Error::Refused { status: 404, .. }) if is_hint => lookup.receive(Vec::new())?,
                Err(Error::Refused { status: 409, problem, .. }) => lookup.refused(&problem)?,
                Err(error) => return Err(error),
            }
            (batch.on_progress)(lookup.answered());
        }
        Ok(())
    }

    fn current(&self) -> MutexGuard<'_, Opened> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn of(bytes: Option<Vec<u8>>, format: Format) -> Option<Value> {
    bytes.map(|bytes| Value { bytes, format })
}
