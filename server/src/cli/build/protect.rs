//! Takes keys through the OPRF, on all threads: credentials, and tables under `--protect`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use unasked_core::layout::Census;
use unasked_core::password::oprf::OprfKey;
use unasked_core::protocol::{Content, Protection, SlowHash, text_key};

use super::input::{Job, Read};
use crate::cli::format;
use crate::dataset::KeyFile;
use crate::dataset::build::{self, Keyed};
use crate::import::credentials::Pair;

/// Records wait until there are this many, or this many bytes, and are then sealed together.
const WAITING_RECORDS: usize = 4096;
const WAITING_BYTES: usize = 32 << 20;

#[derive(clap::Args)]
pub struct ProtectFlags {
    /// Seal the values, so that a client can read only those whose keys it knows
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

#[derive(clap::Args)]
pub struct SlowHashFlags {
    /// The memory that Argon2id takes for each pair, here and in every client [default: 19MiB]
    #[arg(long, value_name = "SIZE", value_parser = format::parse_bytes)]
    slow_hash_memory: Option<u64>,
    /// Its passes over that memory
    #[arg(long, value_name = "N", default_value_t = SlowHash::default().passes)]
    slow_hash_passes: u32,
}

impl SlowHashFlags {
    pub fn cost(&self) -> Result<SlowHash> {
        let in_kib = |bytes: u64| (bytes >> 10).try_into().unwrap_or(u32::MAX);
        let memory_kib = self.slow_hash_memory.map_or(SlowHash::default().memory_kib, in_kib);
        let cost = SlowHash { memory_kib, passes: self.slow_hash_passes };
        cost.check()?;
        Ok(cost)
    }
}

struct Key {
    oprf: OprfKey,
    id: Option<String>,
}

impl KeyFlags {
    fn key(&self, job: &Job) -> Result<Key> {
        // A plan is thrown away, so any key will do.
        let Some(out) = job.out else {
            return Ok(Key { oprf: OprfKey::from_seed(&[0; 32]), id: None });
        };
        let file = KeyFile::of(out, self.key_folder.as_deref())?;
        let seed = file.key_for_build(self.rotate_key)?;
        let path = file.path().display();
        job.progress.say(format!("The secret key is in {path}. The server needs it; nobody else."));
        Ok(Key { oprf: OprfKey::from_seed(seed.bytes()), id: Some(seed.id()) })
    }
}

/// Collects the records of a table or a folder, sealed if that was asked for.
pub struct Collector {
    records: Keyed,
    fold_case: bool,
    key: Option<Key>,
    waiting: Vec<(String, Vec<u8>)>,
    waiting_bytes: usize,
}

impl Collector {
    pub fn new(job: &Job, flags: &ProtectFlags, fold_case: bool) -> Result<Self> {
        ensure!(flags.protect || !flags.key.rotate_key, "--rotate-key needs --protect");
        let key = flags.protect.then(|| flags.key.key(job)).transpose()?;
        let records = Keyed::new(job.scratch)?;
        Ok(Self { records, fold_case, key, waiting: Vec::new(), waiting_bytes: 0 })
    }

    pub fn add(&mut self, key: &str, value: &[u8]) -> Result<()> {
        if self.key.is_none() {
            return self.records.add(text_key(key, self.fold_case), value);
        }
        self.waiting.push((key.into(), value.into()));
        self.waiting_bytes += value.len();
        if self.waiting.len() >= WAITING_RECORDS || self.waiting_bytes >= WAITING_BYTES {
            self.seal_waiting()?;
        }
        Ok(())
    }

    pub fn finish(mut self, content: impl FnOnce(Option<Protection>) -> Content) -> Result<Read> {
        self.seal_waiting()?;
        Ok(Read {
            staged: self.records.finish()?,
            content: content(self.key.as_ref().map(|key| key.oprf.protection(None))),
            oprf_key_id: self.key.and_then(|key| key.id),
        })
    }

    fn seal_waiting(&mut self) -> Result<()> {
        let Some(Key { oprf, .. }) = &self.key else { return Ok(()) };
        let seal = |(key, value): (String, Vec<u8>)| oprf.seal(&key, self.fold_case, &value);
        let sealed: Vec<_> = self.waiting.par_drain(..).map(seal).collect::<Result<_, _>>()?;
        self.waiting_bytes = 0;
        sealed.into_iter().try_for_each(|(key, value)| self.records.add(key, &value))
    }
}

pub fn hash_credentials(
    job: &Job,
    pairs: &[Pair],
    cost: SlowHash,
    flags: &KeyFlags,
) -> Result<Read> {
    if job.out.is_some() {
        // What the planner refuses, it should refuse before hours of hashing.
        build::plan(&Census::fingerprints(pairs.len() as u64), job.options)?;
    }
    let Key { oprf, id } = flags.key(job)?;
    let protection = oprf.protection(Some(cost));
    let hash = |(username, password): &Pair| oprf.credential(&protection, username, password);

    // The first few tell how long the rest will take.
    let threads = rayon::current_num_threads();
    let (sample, rest) = pairs.split_at(pairs.len().min(8 * threads));
    let start = Instant::now();
    let mut keys: Vec<_> = sample.par_iter().map(hash).collect::<Result<_, _>>()?;
    let each_ms = start.elapsed().as_secs_f64() * 1e3 / sample.len() as f64;
    job.progress.say(format!(
        "Hashing {} on {} takes about {}.",
        format::counted(pairs.len() as u64, "pair"),
        format::counted(threads as u64, "thread"),
        format::millis(each_ms * pairs.len() as f64)
    ));
    if job.out.is_some() {
        job.progress.show("Hashing", keys.len() as u64, pairs.len() as u64);
        let hashed = rest.par_iter().map(hash).inspect(|_| job.progress.advance(1));
        keys.extend(hashed.collect::<Result<Vec<_>, _>>()?);
    } else {
        // A plan needs only their number.
        keys.extend((0..rest.len()).map(|number| text_key(&number.to_string(), false)));
    }

    let mut records = Keyed::fingerprints(job.scratch)?;
    keys.into_iter().try_for_each(|key| records.add(key, &[]))?;
    let content = Content::Credentials(protection);
    Ok(Read { staged: records.finish()?, content, oprf_key_id: id })
}
