//! Which dataset answers a request. Each is opened at its first use, and kept.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use unasked_core::password::{HashKind, Scheme};
use unasked_core::protocol::Content;

use crate::client::{Client, Dataset, DatasetInfo, Error, Result, Wanted, only_one};

const HOW_TO_CHOOSE: &str = "with the proxy's --dataset";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Named(String),
    Passwords,
    Credentials,
    Range { ntlm: bool },
}

pub(super) struct Catalog {
    client: Client,
    /// Empty for all.
    names: Vec<String>,
    opened: Mutex<HashMap<Purpose, Arc<Dataset>>>,
}

impl Catalog {
    pub fn new(client: Client, names: Vec<String>) -> Self {
        Self { client, names, opened: Mutex::default() }
    }

    pub fn with<T>(&self, purpose: Purpose, ask: impl FnOnce(&Dataset) -> Result<T>) -> Result<T> {
        let known = self.opened().get(&purpose).cloned();
        let dataset = match known {
            Some(dataset) => dataset,
            None => Arc::new(self.open(&purpose)?),
        };
        self.opened().insert(purpose.clone(), dataset.clone());
        ask(&dataset).inspect_err(|error| {
            // The dataset has gone, or was rebuilt as another kind. An error that depends on the
            // key must cause nothing that the server could see.
            if matches!(error.code(), "dataset-not-found" | "invalid-input")
                && error.is_safe_to_retry()
            {
                self.opened().remove(&purpose);
            }
        })
    }

    fn open(&self, purpose: &Purpose) -> Result<Dataset> {
        if let Purpose::Named(name) = purpose {
            return match self.is_offered(name) {
                true => self.client.dataset(name),
                false => Err(Error::NoDataset("the proxy's --dataset leaves that one out".into())),
            };
        }
        self.client.open(&choose(self.list()?, purpose)?)
    }

    /// The server's datasets that the proxy may use.
    pub fn list(&self) -> Result<Vec<DatasetInfo>> {
        let mut all = self.client.info()?;
        all.retain(|info| self.is_offered(&info.name));
        Ok(all)
    }

    /// An error unless the list has a dataset, and each that the proxy was told to use.
    pub fn check_complete(&self, listed: &[DatasetInfo]) -> Result<()> {
        match self.names.iter().find(|&name| listed.iter().all(|info| info.name != *name)) {
            Some(name) => Err(Error::NoDataset(format!("the server has no dataset {name:?}"))),
            None if listed.is_empty() => Err(Error::NoDataset("the server has no dataset".into())),
            None => Ok(()),
        }
    }

    fn is_offered(&self, name: &String) -> bool {
        self.names.is_empty() || self.names.contains(name)
    }

    fn opened(&self) -> MutexGuard<'_, HashMap<Purpose, Arc<Dataset>>> {
        self.opened.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The one dataset that serves a request which names none.
pub(super) fn choose(mut all: Vec<DatasetInfo>, purpose: &Purpose) -> Result<DatasetInfo> {
    let wanted = match *purpose {
        Purpose::Credentials => Wanted::Credentials,
        Purpose::Range { ntlm } => {
            let hash = if ntlm { HashKind::Ntlm } else { HashKind::Sha1 };
            all.retain(|info| scheme(info).is_some_and(|s| s.full_hashes && s.hash == hash));
            if all.is_empty() {
                return Err(Error::NoDataset(format!(
                    "/range needs a dataset built with --full-hashes --hash {}",
                    hash.name()
                )));
            }
            Wanted::Passwords
        }
        _ => {
            // An NTLM dataset beside a SHA-1 one is there for `?mode=ntlm`.
            let is_sha1 = |info: &_| scheme(info).is_some_and(|s| s.hash == HashKind::Sha1);
            if all.iter().any(is_sha1) {
                all.retain(is_sha1);
            }
            Wanted::Passwords
        }
    };
    only_one(&all, wanted, HOW_TO_CHOOSE).cloned()
}

fn scheme(info: &DatasetInfo) -> Option<Scheme> {
    match info.descriptor().ok()?.content() {
        Content::Passwords(scheme) => Some(*scheme),
        _ => None,
    }
}
