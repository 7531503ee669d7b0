//! One call to a dataset.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use unasked::client::{Batch, Breach, Catalog, Dataset, Region, Result, Stop, Value, Wanted};

use crate::connection::Connection;
use crate::outcome::{Outcome, detached, exception};

/// It is borrowed from Python's string, so that no copy of a password is left to wipe.
type Text = PyBackedStr;
type Outcomes<T> = PyResult<Vec<Outcome<T>>>;
/// Whether it is breached, its count, its rank, whether it is banned, and whether the count is rounded.
type Verdict = (bool, Option<u64>, Option<u64>, bool, bool);

#[pyclass(frozen, module = "unasked._native")]
pub struct Call {
    catalog: Arc<Catalog>,
    dataset: Option<String>,
    pad_to: u32,
    region: Option<Region>,
    stop: Stop,
}

#[pymethods]
impl Call {
    #[new]
    fn new(
        py: Python,
        connection: &Connection,
        dataset: Option<String>,
        pad_to: u32,
        region: Option<&str>,
    ) -> PyResult<Self> {
        let region =
            region.map(Region::named).transpose().map_err(|it| exception(py, it.into()))?;
        Ok(Self { catalog: connection.0.clone(), dataset, pad_to, region, stop: Stop::default() })
    }

    fn stop(&self) {
        self.stop.stop();
    }

    fn preload_passwords(&self, py: Python) -> PyResult<()> {
        self.with(py, Wanted::Passwords, Dataset::preload)
    }

    fn preload_records(&self, py: Python) -> PyResult<()> {
        self.with(py, Wanted::Records, Dataset::preload)
    }

    fn passwords(&self, py: Python, passwords: Vec<Text>, min_count: u64) -> Outcomes<Verdict> {
        let judge = |breach| verdict(breach, min_count);
        self.ask(py, Wanted::Passwords, |it, batch| it.check_passwords(&passwords, batch), judge)
    }

    fn hashes(&self, py: Python, hashes: Vec<Text>, min_count: u64) -> Outcomes<Verdict> {
        let judge = |breach| verdict(breach, min_count);
        self.ask(py, Wanted::Passwords, |it, batch| it.check_hashes(&hashes, batch), judge)
    }

    fn credentials(&self, py: Python, pairs: Vec<(Text, Text)>) -> Outcomes<bool> {
        self.ask(py, Wanted::Credentials, |it, batch| it.check_credentials(&pairs, batch), |it| it)
    }

    fn values(&self, py: Python, keys: Vec<Text>) -> Outcomes<Option<Vec<u8>>> {
        self.ask(py, Wanted::Keyed, |it, batch| it.get_many(&keys, batch), bytes)
    }

    fn records(&self, py: Python, positions: Vec<u64>) -> Outcomes<Option<Vec<u8>>> {
        self.ask(py, Wanted::Array, |it, batch| it.at_many(&positions, batch), bytes)
    }

    fn members(&self, py: Python, keys: Vec<Text>) -> Outcomes<bool> {
        self.ask(py, Wanted::Set, |it, batch| it.has_many(&keys, batch), |it| it)
    }

    fn searches(&self, py: Python, searches: Vec<Text>) -> Outcomes<(Vec<String>, bool)> {
        let ask = |it: &Dataset, batch: Batch| it.search_many(&searches, batch);
        self.ask(py, Wanted::Search, ask, |matches| (matches.results, matches.complete))
    }
}

impl Call {
    fn with<T: Send>(
        &self,
        py: Python,
        wanted: Wanted,
        work: impl FnOnce(&Dataset) -> Result<T> + Send,
    ) -> PyResult<T> {
        let work = |dataset: &Dataset| work(&dataset.stoppable(self.stop.clone()));
        detached(py, || self.catalog.with(self.dataset.as_deref(), wanted, work))
    }

    fn ask<T: Send, U>(
        &self,
        py: Python,
        wanted: Wanted,
        ask: impl FnOnce(&Dataset, Batch) -> Result<Vec<Result<T>>> + Send,
        convert: impl Fn(T) -> U,
    ) -> Outcomes<U> {
        let results = self.with(py, wanted, |dataset| {
            let mut batch = Batch::default();
            (batch.pad_to, batch.region) = (self.pad_to, self.region);
            ask(dataset, batch)
        })?;
        let outcome = |result| match result {
            Ok(value) => Outcome::Done(convert(value)),
            Err(error) => Outcome::Failed(exception(py, error)),
        };
        Ok(results.into_iter().map(outcome).collect())
    }
}

fn verdict(breach: Option<Breach>, min_count: u64) -> Verdict {
    let Breach { count, rank, banned, rounded, .. } = breach.unwrap_or_default();
    (breach.is_some_and(|it| it.reaches(min_count)), count, rank, banned, rounded)
}

fn bytes(value: Option<Value>) -> Option<Vec<u8>> {
    value.map(|value| value.bytes)
}
