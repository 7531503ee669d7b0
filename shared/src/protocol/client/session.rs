//! What a client keeps between lookups: the engine with its hint or keys, and prepared queries.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::Result;
use crate::codec::Id;
use crate::engine::{Prepared, Querier, Work};
use crate::error::ensure;
use crate::math::Rng;
use crate::protocol::descriptor::Checked;
use crate::protocol::wire::{self, Kind, NO_KEYS};

pub(super) struct Session {
    pub dataset: Checked,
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

impl Session {
    pub fn new(dataset: Checked) -> Self {
        Self {
            dataset,
            started: OnceLock::new(),
            prepared: Mutex::default(),
            #[cfg(feature = "test-seed")]
            test_seed: Mutex::default(),
        }
    }

    #[cfg(feature = "test-seed")]
    pub fn seed_next_lookup(&self, seed: u64) {
        *locked(&self.test_seed) = Some(seed);
    }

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

    /// Starts the engine. If two lookups race to do so, both go on with the first one's.
    pub fn start(&self, hint: Vec<u8>, work: &mut Work) -> Result<&Started> {
        let Checked { descriptor, setup, sizes, .. } = &self.dataset;
        let named = descriptor.hint_digest.is_none_or(|digest| digest == wire::digest(&[&hint]));
        // A hint of another version is the usual cause, and a new manifest cures that.
        ensure!(
            named && hint.len() as u64 == sizes.hint,
            StaleShape,
            "the hint is damaged, or is not the one that the manifest names"
        );
        #[cfg(feature = "kinds")]
        let hint = self.take_directory(hint)?;
        let querier = self.dataset.with_engine(|engine| engine.querier(setup, hint, work))?;
        let upload = self.upload(&*querier);
        let keys_id = if sizes.keys == 0 { NO_KEYS } else { wire::digest(&[&upload]) };
        let started = Started { querier, keys_id, uploaded: AtomicBool::new(sizes.keys == 0) };
        Ok(self.started.get_or_init(|| started))
    }

    /// A hint ends in the layout's directory, if that has one. The rest is the engine's.
    #[cfg(feature = "kinds")]
    fn take_directory(&self, mut hint: Vec<u8>) -> Result<Vec<u8>> {
        if let Some(layout) = self.dataset.layout.as_ordered() {
            layout
                .set_directory(&hint.split_off(hint.len() - layout.directory_bytes() as usize))?;
        }
        Ok(hint)
    }

    /// The message that carries a querier's evaluation keys.
    pub fn upload(&self, querier: &dyn Querier) -> Vec<u8> {
        let keys = querier.keys();
        let mut body = wire::request(Kind::Keys, 1, &self.dataset.id, &NO_KEYS, keys.len());
        body.extend_from_slice(keys);
        body
    }

    /// Queries that were made ahead of time. Each leaves the list for good when it is used.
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
