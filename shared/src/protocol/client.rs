//! The client's end of the protocol: the questions that each kind of dataset takes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use zeroize::Zeroizing;

use super::descriptor::Checked;
use super::exchange::{Exchange, Wanted};
use super::text::{self, Case};
use super::wire::{self, Kind, NO_KEYS};
use super::{Content, Descriptor, Id, Lookup, PublisherKey, Unicode, signed};
use crate::engine::{Prepared, Querier, Work};
use crate::layout;
use crate::math::Rng;
use crate::password::{Breach, Digest, Scheme};
use crate::{Error, ErrorKind, Result};

/// The most keys in one lookup, padding included.
pub const MAX_LOOKUP_KEYS: usize = 1 << 20;

/// How often a caller should fetch the manifest again and start over, on
/// [`ErrorKind::StaleShape`], before it gives up.
pub const STALE_RETRIES: u32 = 3;

/// What a client is willing to do.
#[derive(Clone)]
#[non_exhaustive]
pub struct ClientOptions {
    /// Engines to accept beside those that are allowed by default.
    pub allow_engines: Vec<String>,
    /// The tables by which text becomes a key.
    pub unicode: Unicode,
    /// Accepts only rows that are signed with this key.
    pub publisher: Option<PublisherKey>,
}

impl ClientOptions {
    /// The defaults, on a platform with Unicode tables of its own.
    pub fn new(unicode: Unicode) -> Self {
        Self { allow_engines: Vec::new(), unicode, publisher: None }
    }
}

#[cfg(feature = "unicode")]
impl Default for ClientOptions {
    fn default() -> Self {
        Self::new(Unicode::BUILT_IN)
    }
}

/// A client of one shape of one dataset. Clones share its hint, keys and prepared queries.
///
/// Each question starts a [`Lookup`]. `pad_to` rounds the number of keys up to a multiple, and
/// the traffic depends on nothing but that number.
#[derive(Clone)]
pub struct Client(Arc<Session>);

/// What outlives a lookup.
pub(super) struct Session {
    pub dataset: Checked,
    unicode: Unicode,
    started: OnceLock<Started>,
    prepared: Mutex<Vec<Box<dyn Prepared>>>,
    #[cfg(feature = "test-seed")]
    test_seed: Mutex<Option<u64>>,
}

/// An engine that has its hint, and has made its evaluation keys.
pub(super) struct Started {
    pub querier: Box<dyn Querier>,
    pub keys_id: Id,
    uploaded: AtomicBool,
}

impl Client {
    /// Checks the descriptor from a manifest, which may be hostile.
    pub fn new(descriptor: &[u8], options: &ClientOptions) -> Result<Self> {
        let (id, descriptor) = (wire::digest(&[descriptor]), Descriptor::from_bytes(descriptor)?);
        descriptor.allowed_engine(&options.allow_engines)?;
        signed::check_pin(&descriptor, options.publisher)?;
        Ok(Self(Arc::new(Session {
            dataset: Checked::new(descriptor, id)?,
            unicode: options.unicode,
            started: OnceLock::new(),
            prepared: Mutex::default(),
            #[cfg(feature = "test-seed")]
            test_seed: Mutex::default(),
        })))
    }

    /// Makes the next lookup's randomness [`Rng::from_test_seed`], so that it hides nothing.
    #[cfg(feature = "test-seed")]
    pub fn seed_next_lookup(&self, seed: u64) {
        *locked(&self.0.test_seed) = Some(seed);
    }

    /// The dataset.
    pub fn descriptor(&self) -> &Descriptor {
        &self.0.dataset.descriptor
    }

    /// Supplies a cached hint, so that no lookup asks for it. A wrong one changes nothing.
    pub fn set_hint(&self, hint: Vec<u8>) -> Result<()> {
        self.0.start(hint, &mut Work { rng: &mut Rng::from_system()?, progress: &|_| () }).map(drop)
    }

    /// Asks nothing, but settles the hint and keys and prepares the next lookup's first query.
    pub fn preload(&self) -> Result<Lookup<()>> {
        Ok(Lookup::new(Exchange::preload(self.0.clone())?, |_, _| Ok(())))
    }

    /// Whether each password is breached.
    pub fn check_passwords(
        &self,
        passwords: &[impl AsRef<str>],
        pad_to: u32,
    ) -> Result<Lookup<Option<Breach>>> {
        let scheme = self.scheme()?;
        let digests: Vec<_> = passwords.iter().map(|text| scheme.digest(text.as_ref())).collect();
        let keys = digests.iter().map(|digest| scheme.key(digest)).collect();
        let exchange = self.exchange(Wanted::Hashes(keys), pad_to)?;
        Ok(Lookup::new(exchange, move |at, value| scheme.breach(&digests[at], value.as_deref())))
    }

    /// Every hash that starts with 20 given bits, and its count, on a dataset of full hashes.
    pub fn range(&self, prefix: u32) -> Result<Lookup<Vec<(Digest, u64)>>> {
        let scheme = self.scheme()?;
        let exchange = self.exchange(Wanted::Hashes(vec![scheme.range_key(prefix)?]), 1)?;
        Ok(Lookup::new(exchange, move |_, value| scheme.range(prefix, value.as_deref())))
    }

    /// Whether each pair of a username and a password is breached.
    pub fn check_credentials(
        &self,
        pairs: &[(impl AsRef<str>, impl AsRef<str>)],
        pad_to: u32,
    ) -> Result<Lookup<bool>> {
        if !matches!(self.descriptor().content, Content::Credentials(_)) {
            return Err(self.wrong_kind("credentials"));
        }
        let inputs = pairs.iter().map(|(username, password)| {
            let username = self.0.unicode.normalize(username.as_ref(), Case::Lower);
            text::credential(&username, password.as_ref().as_bytes())
        });
        let exchange = self.exchange(Wanted::protected(inputs)?, pad_to)?;
        Ok(Lookup::new(exchange, |_, value| Ok(value.is_some())))
    }

    /// The value of each key in a table, or the contents of each file.
    pub fn get(&self, keys: &[impl AsRef<str>], pad_to: u32) -> Result<Lookup<Option<Vec<u8>>>> {
        let content = &self.descriptor().content;
        let case = match content {
            Content::Table { fold_case: true, .. } => Case::Fold,
            Content::Table { .. } | Content::Files { .. } => Case::Keep,
            _ => return Err(self.wrong_kind("table or files")),
        };
        let keys = keys.iter().map(|key| self.0.unicode.normalize(key.as_ref(), case));
        let wanted = match content.protection() {
            None => Wanted::Hashes(keys.map(|key| text::hash(&key)).collect()),
            Some(_) => Wanted::protected(keys.map(|key| Zeroizing::new(key.into_bytes())))?,
        };
        Ok(Lookup::new(self.exchange(wanted, pad_to)?, |_, value| Ok(value)))
    }

    /// The record at each position of an array, from 0. Past the end there is none.
    pub fn at(&self, positions: &[u64], pad_to: u32) -> Result<Lookup<Option<Vec<u8>>>> {
        if !matches!(self.descriptor().content, Content::Array) {
            return Err(self.wrong_kind("array"));
        }
        let keys = positions.iter().map(|&position| layout::index_key(position)).collect();
        Ok(Lookup::new(self.exchange(Wanted::Hashes(keys), pad_to)?, |_, value| Ok(value)))
    }

    fn exchange(&self, wanted: Wanted, pad_to: u32) -> Result<Box<Exchange>> {
        Exchange::new(self.0.clone(), wanted, pad_to)
    }

    fn scheme(&self) -> Result<Scheme> {
        match &self.descriptor().content {
            Content::Passwords(scheme) => Ok(Scheme::clone(scheme)),
            _ => Err(self.wrong_kind("passwords")),
        }
    }

    fn wrong_kind(&self, needed: &str) -> Error {
        let kind = self.descriptor().content.kind();
        ErrorKind::InvalidInput
            .because(["the dataset's kind is ", kind, ", and this needs ", needed].concat())
    }
}

impl Session {
    pub fn rng(&self) -> Result<Rng> {
        #[cfg(feature = "test-seed")]
        if let Some(seed) = locked(&self.test_seed).take() {
            return Ok(Rng::from_test_seed(seed));
        }
        Rng::from_system()
    }

    pub fn started(&self) -> Option<&Started> {
        self.started.get()
    }

    /// Starts the engine. Of two lookups that race to do so, both go on with the winner's.
    pub fn start(&self, hint: Vec<u8>, work: &mut Work) -> Result<&Started> {
        let Checked { descriptor, setup, sizes, .. } = &self.dataset;
        let named = descriptor.hint_digest.is_none_or(|digest| digest == wire::digest(&[&hint]));
        ErrorKind::StaleShape.unless(
            named && hint.len() as u64 == sizes.hint,
            "the hint is damaged, or is not the one that the manifest names",
        )?;
        let querier = self.dataset.with_engine(|engine| engine.querier(setup, hint, work))?;
        let upload = self.upload(&*querier);
        let keys_id = if sizes.keys == 0 { NO_KEYS } else { wire::digest(&[&upload]) };
        let started = Started { querier, keys_id, uploaded: AtomicBool::new(sizes.keys == 0) };
        Ok(self.started.get_or_init(|| started))
    }

    /// The message that carries a querier's evaluation keys.
    pub fn upload(&self, querier: &dyn Querier) -> Vec<u8> {
        let keys = querier.keys();
        let mut body = wire::request(Kind::Keys, 1, &self.dataset.id, &NO_KEYS, keys.len());
        body.extend_from_slice(keys);
        body
    }

    /// Queries made ahead. Each leaves the list for good when it is used.
    pub fn prepared(&self) -> MutexGuard<'_, Vec<Box<dyn Prepared>>> {
        locked(&self.prepared)
    }
}

impl Started {
    /// Whether the server is thought to hold the evaluation keys, if there are any.
    pub fn is_uploaded(&self) -> bool {
        self.uploaded.load(Ordering::Relaxed)
    }

    pub fn mark_uploaded(&self) {
        self.uploaded.store(true, Ordering::Relaxed);
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
