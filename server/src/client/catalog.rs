//! The datasets of a program that runs for long. Each is opened at its first use, and kept.

use std::collections::HashMap;
use std::sync::Arc;

use unasked_core::ErrorKind;

use super::Client;
use super::dataset::Dataset;
use super::error::{Error, Result};
use super::fork::PerProcess;
use super::info::{Wanted, only_one};

/// Opens a server's datasets as calls need them, and again after one has gone or changed its kind.
/// Threads can share it.
pub struct Catalog {
    client: Client,
    known: PerProcess<Known>,
}

#[derive(Clone, Default)]
struct Known {
    /// The name of the server's only dataset of each sort.
    only: HashMap<Wanted, String>,
    opened: HashMap<String, Arc<Dataset>>,
}

impl Catalog {
    /// It sends nothing yet.
    pub fn new(client: Client) -> Self {
        Self { client, known: PerProcess::copied() }
    }

    /// The client that it asks through.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Runs `ask` on the named dataset, or without a name on the server's only `wanted` one.
    pub fn with<T>(
        &self,
        name: Option<&str>,
        wanted: Wanted,
        ask: impl FnOnce(&Dataset) -> Result<T>,
    ) -> Result<T> {
        let name = name.map_or_else(|| self.only(wanted), |name| Ok(name.into()))?;
        let dataset = self.named(&name).inspect_err(|_| self.forget(&name))?;
        ask(&dataset).inspect_err(|error| {
            // The server sees a dataset being opened again, so that must not follow from a key.
            let is_other_kind = !wanted.kinds().contains(&dataset.content().kind());
            if is_other_kind || error.code() == "dataset-not-found" {
                self.forget(&name);
            }
        })
    }

    /// Drops the datasets, with their secrets, and the idle connections. A later call starts afresh.
    pub fn close(&self) {
        *self.known.lock() = Known::default();
        self.client.0.transport.disconnect();
    }

    fn forget(&self, name: &str) {
        let mut known = self.known.lock();
        known.opened.remove(name);
        known.only.retain(|_, only| only != name);
    }

    fn only(&self, wanted: Wanted) -> Result<String> {
        if let Some(name) = self.known.lock().only.get(&wanted) {
            return Ok(name.clone());
        }
        let all = self.client.info()?;
        let info = only_one(&all, wanted, "by its name").map_err(|error| {
            match all.iter().any(|info| wanted.accepts(info)) {
                true => Error::AmbiguousDataset(error.to_string()),
                false => error,
            }
        })?;
        self.keep(&info.name, self.client.open(info)?);
        self.known.lock().only.insert(wanted, info.name.clone());
        Ok(info.name.clone())
    }

    fn named(&self, name: &str) -> Result<Arc<Dataset>> {
        if let Some(dataset) = self.known.lock().opened.get(name) {
            return Ok(dataset.clone());
        }
        // As a path segment, each of these would name another route.
        if matches!(name, "" | "." | "..") {
            let message = format!("{name:?} is not a dataset's name");
            return Err(ErrorKind::InvalidInput.because(message).into());
        }
        Ok(self.keep(name, self.client.dataset(name)?))
    }

    /// One that is open already stays, with its hint and its prepared query.
    fn keep(&self, name: &str, dataset: Dataset) -> Arc<Dataset> {
        self.known.lock().opened.entry(name.into()).or_insert_with(|| Arc::new(dataset)).clone()
    }
}
