//! Breached pairs of a username and a password. A pair's key comes from a slow hash and the OPRF,
//! and it has no value.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;
use unasked_core::layout::{Census, KeyHash};
use unasked_core::password::oprf::OprfKey;
use unasked_core::protocol::{Content, Protection, SlowHash, text_key};

use super::building::{Builder, Entries, Job};
use super::flags::{DialectFlags, Paths};
use super::protect::{BuildKey, KeyFlags};
use super::reporter::Reporter;
use super::updating::{Edit, Updater, read_unless_empty};
use crate::dataset::Notes;
use crate::dataset::build::{Keyed, choose_layout};
use crate::dataset::update::Relayout;
use crate::import::Summary;
use crate::import::credentials::{self, Options, Pair};
use crate::{format, size};

#[derive(clap::Args)]
pub struct PairFlags {
    /// The column or JSON field that holds the usernames [default: username, login, user or email]
    #[arg(long, value_name = "COLUMN")]
    username_column: Option<String>,
    /// The column or JSON field that holds the passwords [default: password]
    #[arg(long, value_name = "COLUMN")]
    password_column: Option<String>,
}

impl PairFlags {
    pub fn options(&self) -> Options {
        Options {
            username_column: self.username_column.clone(),
            password_column: self.password_column.clone(),
        }
    }
}

#[derive(clap::Args)]
pub struct CredentialsBuilder {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    columns: PairFlags,
    #[command(flatten)]
    dialect: DialectFlags,
    /// The memory that Argon2id takes for each pair, here and in every client [default: 19MiB]
    #[arg(long, value_name = "SIZE", value_parser = size::parse::<u64>)]
    slow_hash_memory: Option<u64>,
    /// Its passes over that memory
    #[arg(long, value_name = "N", default_value_t = SlowHash::default().passes)]
    slow_hash_passes: u32,
    #[command(flatten)]
    key: KeyFlags,
}

impl CredentialsBuilder {
    fn slow_hash(&self) -> Result<SlowHash> {
        let in_kib = |bytes: u64| (bytes >> 10).try_into().unwrap_or(u32::MAX);
        let memory_kib = self.slow_hash_memory.map_or(SlowHash::default().memory_kib, in_kib);
        let cost = SlowHash { memory_kib, passes: self.slow_hash_passes };
        cost.check()?;
        Ok(cost)
    }
}

impl Builder for CredentialsBuilder {
    fn paths(&self) -> &[PathBuf] {
        &self.paths.inputs
    }

    fn is_protected(&self) -> bool {
        true
    }

    fn entries(&self, job: &Job, summary: &mut Summary) -> Result<Entries> {
        let (slow_hash, inputs) = (self.slow_hash()?, self.paths.open(job, summary)?);
        let (options, dialect) = (self.columns.options(), self.dialect.dialect());
        let pairs = credentials::read(&inputs, &options, &dialect, summary)?;
        if job.out.is_some() {
            // If the planner will refuse the dataset, it should do so before hours of hashing.
            choose_layout(&Census::fingerprints(pairs.len() as u64), job.options)?;
        }
        let BuildKey { oprf, id } = self.key.key(job)?;
        let protection = oprf.protection(Some(slow_hash));
        let hasher = PairHasher { oprf: &oprf, protection, reporter: &*job.reporter };

        let mut keys = hasher.time_first_keys(&pairs)?;
        let rest = &pairs[keys.len()..];
        if job.out.is_some() {
            job.reporter.stage(&"Hashing", keys.len() as u64, pairs.len() as u64);
            keys.extend(hasher.keys(rest)?);
        } else {
            // A plan needs only the number of keys, so the rest are cheap stand-ins.
            keys.extend((0..rest.len()).map(|number| text_key(&number.to_string(), false)));
        }

        let mut records = Keyed::fingerprints(job.scratch)?;
        keys.into_iter().try_for_each(|key| records.add(key, &[]))?;
        let (staged, content) = (records.finish()?, Content::Credentials(protection));
        Ok(Entries { staged, content, oprf_key_id: id, notes: Notes::default() })
    }
}

pub struct CredentialsUpdater<'a> {
    pub protection: Protection,
    pub columns: &'a PairFlags,
    pub dialect: &'a DialectFlags,
}

impl Updater for CredentialsUpdater<'_> {
    fn read_changes(&mut self, path: &Path, edit: &mut Edit) -> Result<Option<Summary>> {
        read_unless_empty(path, edit.text, |inputs, summary| {
            let (options, dialect) = (self.columns.options(), self.dialect.dialect());
            let pairs = credentials::read(inputs, &options, &dialect, summary)?;
            let oprf = edit.oprf.context("the manifest names no OPRF key")?;
            let hasher = PairHasher { oprf, protection: self.protection, reporter: edit.reporter };
            edit.reporter.stage(&"Hashing", 0, pairs.len() as u64);
            hasher.keys(&pairs)?.into_iter().try_for_each(|key| edit.apply(key, &[]))
        })
    }
}

impl Relayout for CredentialsUpdater<'_> {
    fn census(&self, values: &mut dyn Iterator<Item = &[u8]>) -> Census {
        Census::fingerprints(values.count() as u64)
    }
}

struct PairHasher<'a> {
    oprf: &'a OprfKey,
    protection: Protection,
    reporter: &'a dyn Reporter,
}

impl PairHasher<'_> {
    /// The key of each pair, in order. It uses all threads.
    fn keys(&self, pairs: &[Pair]) -> Result<Vec<KeyHash>> {
        let key = |(username, password): &Pair| {
            self.oprf.credential(&self.protection, username, password)
        };
        let keys = pairs.par_iter().map(key).inspect(|_| self.reporter.advance(1));
        Ok(keys.collect::<Result<_, _>>()?)
    }

    /// Returns the keys of the first few pairs, and says from their time how long all will take.
    fn time_first_keys(&self, pairs: &[Pair]) -> Result<Vec<KeyHash>> {
        let (threads, start) = (rayon::current_num_threads(), Instant::now());
        let keys = self.keys(&pairs[..pairs.len().min(8 * threads)])?;
        let each_ms = start.elapsed().as_secs_f64() * 1e3 / keys.len() as f64;
        self.reporter.say(&format!(
            "Hashing {} on {} takes about {}.",
            format::counted(pairs.len() as u64, "pair"),
            format::counted(threads as u64, "thread"),
            format::millis(each_ms * pairs.len() as f64)
        ));
        Ok(keys)
    }
}
