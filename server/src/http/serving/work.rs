//! What a dataset's threads do, away from the network's.

use std::mem::discriminant;
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;
use unasked_core::engine::Job;
use unasked_core::protocol::Admitted;

use super::key_cache::KeyCache;
use super::scheduler::Task;
use super::version::{KeysName, Version};
use crate::http::net::body::Upload;
use crate::http::net::caller::ClientId;
use crate::http::observe;
use crate::http::problem::Problem;

/// A request that has passed the cheap checks.
pub(crate) struct Work {
    pub action: Action,
    pub body: Arc<Upload>,
    /// The version that it was checked against. That one answers it, even if a newer has come since.
    pub version: Arc<Version>,
    pub key_cache: Arc<KeyCache<KeysName>>,
}

pub(crate) enum Action {
    Answer(Admitted),
    /// On a gateway: join the shards' parts into one answer.
    Merge(Vec<Vec<u8>>),
    /// With the client that uploaded them.
    KeepKeys(ClientId),
    /// Evaluate the OPRF.
    Evaluate,
}

impl Task for Work {
    fn size(&self) -> f64 {
        self.queries() as f64 / f64::from(1 << self.revealed_bits())
    }

    fn shares_pass_with(&self, other: &Self) -> bool {
        // Keys are parsed one set at a time, to bound the memory that they take.
        !matches!(self.action, Action::KeepKeys(_))
            && discriminant(&self.action) == discriminant(&other.action)
            && (self.revealed_bits() == 0) == (other.revealed_bits() == 0)
            && Arc::ptr_eq(&self.version, &other.version)
    }

    fn pass(tasks: &[Self]) -> Vec<Result<Vec<u8>, Problem>> {
        let start = Instant::now();
        let Some(Self { version, action, .. }) = tasks.first() else { return Vec::new() };
        let results = match action {
            Action::Answer(_) => answer(version, tasks),
            _ => tasks.par_iter().map(Self::run_alone).collect(),
        };
        if let Action::Answer(_) | Action::Merge(_) = action {
            let size = tasks.iter().map(Self::queries).sum();
            observe::pass(&version.manifest.name, size, start.elapsed());
        }
        results
    }
}

impl Work {
    fn queries(&self) -> usize {
        if let Action::Answer(admitted) = &self.action { admitted.queries } else { 1 }
    }

    fn revealed_bits(&self) -> u8 {
        if let Action::Answer(admitted) = &self.action { admitted.revealed_bits } else { 0 }
    }

    /// Does one task by itself. Only queries to a table get faster when they are done together.
    fn run_alone(&self) -> Result<Vec<u8>, Problem> {
        let Self { version, body, .. } = self;
        match &self.action {
            Action::Answer(_) => answer(version, std::slice::from_ref(self)).remove(0),
            Action::Merge(parts) => Ok(version.service.merge(body, parts)?),
            Action::Evaluate => Ok(version.service.evaluate(body)?),
            Action::KeepKeys(uploader) => {
                let (id, keys) = version.service.load_keys(body)?;
                self.key_cache.insert(*uploader, version.keys_name(id), keys).map(|()| Vec::new())
            }
        }
    }
}

fn answer(version: &Version, tasks: &[Work]) -> Vec<Result<Vec<u8>, Problem>> {
    // Taken only now, so that waiting queries cannot keep evicted keys in memory.
    let keys_of = |task: &Work| match &task.action {
        Action::Answer(admitted) => task.key_cache.get(&version.keys_name(admitted.keys?)),
        _ => None,
    };
    let keys: Vec<_> = tasks.iter().map(keys_of).collect();
    let jobs: Vec<_> = (tasks.iter().zip(&keys))
        .map(|(task, keys)| Job { query: &task.body, keys: keys.as_deref() })
        .collect();
    version.service.answer(&jobs).into_iter().map(|answer| Ok(answer?)).collect()
}
