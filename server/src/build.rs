//! Builds a dataset from an iterator, as `unasked build` does from a file.
//!
//! Each function blocks, and puts a new version in the folder, where a running server finds it. If
//! it fails, the dataset stays as it was. Warnings go to `tracing`.
//!
//! ```no_run
//! let options = unasked::build::Options::default();
//! unasked::build::table("data/words", [("lattice", "a grid of points")], &options)?;
//! # Ok::<(), unasked::Error>(())
//! ```

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
pub use unasked_core::protocol::KeyRule;

use crate::Error;
use crate::dataset::Choices;
use crate::import::Summary;
use crate::kinds::Reporter;
use crate::kinds::given::{Given, Records};
use crate::pipeline::build::{self, Settings};

/// Each is as the flag of that name on `unasked build`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which spellings of a key match, if not only its exact text.
    pub keys: Option<KeyRule>,
    /// Seal the records, so that a client can read only those whose keys it knows.
    pub protect: bool,
    /// The PIR scheme.
    pub engine: Option<String>,
    /// Answer this many keys in one query.
    pub batch: Option<u32>,
    /// Sign every row with the key in this file, which is made if it is not there.
    pub sign_key: Option<PathBuf>,
    /// Have pinning clients refuse it after this long.
    pub valid_for: Option<Duration>,
}

/// The version that a build has made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Built {
    /// How many distinct records it has.
    pub records: u64,
    /// What clients pin, if it is signed.
    pub publisher_key: Option<[u8; 32]>,
}

/// An item of the iterator: a record, or a `Result` of one. An error stops the build, so that a
/// source which breaks off cannot leave a dataset that lacks records.
pub trait Record<T> {
    #[doc(hidden)]
    fn into_record(self) -> Result<T, String>;
}

impl<T, R: Record<T>, E: Display> Record<T> for Result<R, E> {
    fn into_record(self) -> Result<T, String> {
        self.map_err(|error| error.to_string())?.into_record()
    }
}

impl<K: Into<String>, V: Into<T>, T> Record<(String, T)> for (K, V) {
    fn into_record(self) -> Result<(String, T), String> {
        Ok((self.0.into(), self.1.into()))
    }
}

impl Record<String> for String {
    fn into_record(self) -> Result<String, String> {
        Ok(self)
    }
}

impl<K: AsRef<str> + ?Sized> Record<String> for &K {
    fn into_record(self) -> Result<String, String> {
        Ok(self.as_ref().into())
    }
}

/// A table, from keys and their texts. A key with two different texts is an error.
pub fn table(
    folder: impl AsRef<Path>,
    records: impl IntoIterator<Item = impl Record<(String, String)>>,
    options: &Options,
) -> Result<Built, Error> {
    run(folder.as_ref(), Records::Table(&mut each(records)), options)
}

/// A set of keys.
pub fn set(
    folder: impl AsRef<Path>,
    keys: impl IntoIterator<Item = impl Record<String>>,
    options: &Options,
) -> Result<Built, Error> {
    run(folder.as_ref(), Records::Set(&mut each(keys)), options)
}

/// Breached passwords, each with the number of times that it was seen.
pub fn passwords(
    folder: impl AsRef<Path>,
    counted: impl IntoIterator<Item = impl Record<(String, u64)>>,
    options: &Options,
) -> Result<Built, Error> {
    run(folder.as_ref(), Records::Passwords(&mut each(counted)), options)
}

fn each<T>(
    records: impl IntoIterator<Item = impl Record<T>>,
) -> impl Iterator<Item = anyhow::Result<T>> {
    records.into_iter().map(|record| record.into_record().map_err(anyhow::Error::msg))
}

fn run(out: &Path, records: Records, options: &Options) -> Result<Built, Error> {
    let Options { keys, protect, ref engine, batch, ref sign_key, valid_for } = *options;
    if valid_for.is_some() && sign_key.is_none() {
        return Err(anyhow!("valid_for needs sign_key").into());
    }
    let settings = Settings {
        out,
        choices: Choices { engine: engine.clone(), batch, ..Choices::default() },
        sign_key: sign_key.as_deref(),
        valid_for,
        ledger: true,
        force: false,
        max_shrink: None,
    };
    let built = build::run(&Given::new(records, keys, protect)?, settings, Arc::new(Traced))?;
    let contents = built.manifest.contents;
    let key = contents.details.get("publisher_key").and_then(|key| key.as_str());
    let publisher_key = key.and_then(|key| hex::FromHex::from_hex(key).ok());
    Ok(Built { records: contents.records, publisher_key })
}

/// Logs a build's messages, and shows no progress.
struct Traced;

impl Reporter for Traced {
    fn reading(&self, _: Option<u64>) {}

    fn stage(&self, _: &dyn Display, _: u64, _: u64) {}

    fn advance(&self, _: u64) {}

    fn say(&self, message: &str) {
        match message.strip_prefix("warning: ") {
            Some(warning) => tracing::warn!("{warning}"),
            None => tracing::info!("{message}"),
        }
    }

    fn summarize(&self, summary: &Summary) {
        tracing::info!(read = summary.read, merged = summary.merged, "read the records");
    }
}
