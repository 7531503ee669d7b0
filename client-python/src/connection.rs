//! One server.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use unasked::client::{Catalog, Client, DatasetInfo, Options, Reveal};

use crate::outcome::detached;

#[pyclass(frozen, module = "unasked._native")]
pub struct Connection(pub Arc<Catalog>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    allow_engines: Vec<String>,
    publisher_key: Option<[u8; 32]>,
    timeout: Duration,
    token: Option<String>,
    root_certificates: Option<Vec<u8>>,
    state_folder: Option<PathBuf>,
    reveal_bits: u8,
    reveal_of: Option<String>,
}

#[derive(IntoPyObject)]
struct Info {
    name: String,
    kind: String,
    keys: Option<String>,
    counts: Option<String>,
    false_positives: Option<f64>,
    engine: String,
    layout: String,
    records: u64,
    bytes: u64,
    built_at: String,
    version: String,
}

#[pymethods]
impl Connection {
    #[new]
    fn new(py: Python, url: &str, settings: Settings) -> PyResult<Self> {
        let mut options = Options::default();
        options.allow_engines = settings.allow_engines;
        options.publisher_key = settings.publisher_key;
        options.timeout = settings.timeout;
        options.token = settings.token;
        options.root_certificates = settings.root_certificates;
        options.state_folder = settings.state_folder;
        let client = detached(py, || {
            options.reveal = Reveal::new(settings.reveal_bits, settings.reveal_of.as_deref())?;
            Client::with_options(url, options)
        })?;
        Ok(Self(Arc::new(Catalog::new(client))))
    }

    fn close(&self, py: Python) {
        py.detach(|| self.0.close());
    }

    fn info(&self, py: Python) -> PyResult<Vec<Info>> {
        let convert = |info| {
            let DatasetInfo {
                name,
                kind,
                keys,
                counts,
                false_positives,
                engine,
                layout,
                records,
                bytes,
                built_at,
                version,
                ..
            } = info;
            Info {
                name,
                kind,
                keys,
                counts,
                false_positives,
                engine,
                layout,
                records,
                bytes,
                built_at,
                version,
            }
        };
        Ok(detached(py, || self.0.client().info())?.into_iter().map(convert).collect())
    }
}
