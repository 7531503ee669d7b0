//! Turns text keys and their values into entries, sealed under an OPRF key if the dataset is
//! protected.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use unasked_core::layout::KeyHash;
use unasked_core::password::oprf::OprfKey;
use unasked_core::protocol::{KeyRule, Protection, canonical_hash, text_key};

use super::building::Job;
use crate::dataset::KeyFile;

/// Records are sealed on all threads, in batches of at most this many records or bytes.
const BATCH_RECORDS: usize = 4096;
const BATCH_BYTES: usize = 32 << 20;

#[derive(clap::Args)]
pub struct ProtectFlags {
    /// Seal the records, so that a client can read only those whose keys it knows
    #[arg(long)]
    pub protect: bool,
    #[command(flatten)]
    key: KeyFlags,
}

#[derive(clap::Args)]
pub struct KeyFlags {
    /// Where the secret key, NAME.oprf-key, is kept [default: beside the dataset's folder]
    #[arg(long, value_name = "FOLDER", env = "UNASKED_KEY_FOLDER")]
    key_folder: Option<PathBuf>,
    /// Build under a new secret key
    #[arg(long)]
    rotate_key: bool,
}

/// The OPRF key of a build.
pub struct BuildKey {
    pub oprf: OprfKey,
    /// Its name in the key file. A plan's key is in no file.
    pub id: Option<String>,
}

impl BuildKey {
    /// What clients are told of a dataset that is sealed under this key.
    pub fn protection(&self) -> Protection {
        self.oprf.protection(None)
    }
}

impl ProtectFlags {
    /// Any key is kept in the usual place, and is not rotated.
    pub fn beside_dataset(protect: bool) -> Self {
        Self { protect, key: KeyFlags { key_folder: None, rotate_key: false } }
    }

    /// The key to seal with, if the dataset is to be protected.
    pub fn key(&self, job: &Job) -> Result<Option<BuildKey>> {
        ensure!(self.protect || !self.key.rotate_key, "--rotate-key needs --protect");
        self.protect.then(|| self.key.key(job)).transpose()
    }
}

impl KeyFlags {
    /// Reads the dataset's key, or makes one.
    pub fn key(&self, job: &Job) -> Result<BuildKey> {
        // A plan's entries are thrown away, so any key will do.
        let Some(out) = job.out else {
            return Ok(BuildKey { oprf: OprfKey::from_seed(&[0; 32]), id: None });
        };
        let file = KeyFile::of(out, self.key_folder.as_deref())?;
        let seed = file.key_for_build(self.rotate_key)?;
        let path = file.path().display();
        let message = format!("The secret key is in {path}. The server needs it; nobody else.");
        job.reporter.say(&message);
        Ok(BuildKey { oprf: OprfKey::in_mode(seed.bytes(), job.verifiable), id: Some(seed.id()) })
    }
}

/// Takes a text key and its value.
pub type AddRecord<'a> = &'a mut dyn FnMut(&str, &[u8]) -> Result<()>;

/// Runs `read`, and passes each record that it adds to `out` as an entry, in the same order. With
/// an OPRF key, the entry's key comes from the OPRF and its value is sealed.
pub fn text_entries<T>(
    oprf: Option<&OprfKey>,
    rule: KeyRule,
    read: impl FnOnce(AddRecord) -> Result<T>,
    mut out: impl FnMut(KeyHash, &[u8]) -> Result<()>,
) -> Result<T> {
    let plain_case = plain_text_case(rule);
    let Some(oprf) = oprf else {
        return read(&mut |key, value| match plain_case {
            Some(fold_case) => out(text_key(key, fold_case), value),
            None => out(canonical_hash(key.as_bytes()), value),
        });
    };
    let seal = |key: &[u8], value: &[u8]| match plain_case {
        Some(fold_case) => Ok(oprf.seal(str::from_utf8(key)?, fold_case, value)?),
        None => Ok(oprf.protect(&canonical_hash(key), Some(value))?),
    };
    in_parallel(seal, |add| read(&mut |key, value| add(key.as_bytes(), value)), out)
}

/// Whether case is folded, if that is all that a rule does. Such tables have the first format's
/// keys, which every client reads.
pub fn plain_text_case(rule: KeyRule) -> Option<bool> {
    match rule {
        KeyRule::Text { fold_case, fold_accents: false } => Some(fold_case),
        _ => None,
    }
}

/// Runs `read`, makes an entry of each record that it adds on all threads, and passes the entries to
/// `out` in the same order.
pub fn in_parallel<T>(
    entry: impl Fn(&[u8], &[u8]) -> Result<(KeyHash, Vec<u8>)> + Sync,
    read: impl FnOnce(&mut dyn FnMut(&[u8], &[u8]) -> Result<()>) -> Result<T>,
    mut out: impl FnMut(KeyHash, &[u8]) -> Result<()>,
) -> Result<T> {
    let mut flush = |batch: &mut Vec<(Vec<u8>, Vec<u8>)>| {
        let entries = batch.par_drain(..).map(|(key, value)| entry(&key, &value));
        let entries: Vec<_> = entries.collect::<Result<_>>()?;
        entries.into_iter().try_for_each(|(key, value)| out(key, &value))
    };
    let (mut batch, mut batch_bytes) = (Vec::new(), 0);
    let result = read(&mut |key, value| {
        batch.push((key.into(), value.into()));
        batch_bytes += key.len() + value.len();
        if batch.len() < BATCH_RECORDS && batch_bytes < BATCH_BYTES {
            return Ok(());
        }
        batch_bytes = 0;
        flush(&mut batch)
    })?;
    flush(&mut batch)?;
    Ok(result)
}
