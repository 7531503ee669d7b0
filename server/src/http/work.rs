//! What a dataset's threads do, away from the network's.

use std::sync::Arc;

use unasked_core::engine::Job;
use unasked_core::protocol::Admitted;

use super::Problem;
use super::body::Upload;
use super::key_cache::KeyCache;
use super::observe;
use super::scheduler::Task;
use super::version::{KeysName, Version};

/// A request that has passed the cheap checks.
pub(super) struct Work {
    pub action: Action,
    pub body: Upload,
    /// The version that it was checked against, which answers it whatever has come since.
    pub version: Arc<Version>,
    pub key_cache: Arc<KeyCache<KeysName>>,
}

pub(super) enum Action {
    Answer(Admitted),
    KeepKeys,
    Evaluate,
}

impl Task for Work {
    fn size(&self) -> usize {
        match &self.action {
            Action::Answer(admitted) => admitted.queries,
            _ => 1,
        }
    }

    fn shares_pass_with(&self, other: &Self) -> bool {
        matches!((&self.action, &other.action), (Action::Answer(_), Action::Answer(_)))
            && Arc::ptr_eq(&self.version, &other.version)
    }

    fn pass(tasks: &[Self]) -> Vec<Result<Vec<u8>, Problem>> {
        let Some(first) = tasks.first() else { return Vec::new() };
        match first.action {
            Action::Answer(_) => answer(&first.version, tasks),
            Action::KeepKeys => vec![first.keep_keys().map(|()| Vec::new())],
            Action::Evaluate => {
                vec![first.version.service.evaluate(&first.body).map_err(Into::into)]
            }
        }
    }
}

impl Work {
    fn keep_keys(&self) -> Result<(), Problem> {
        let (id, keys) = self.version.service.load_keys(&self.body)?;
        self.key_cache.insert(self.version.keys_name(id), keys)
    }
}

fn answer(version: &Version, tasks: &[Work]) -> Vec<Result<Vec<u8>, Problem>> {
    let start = std::time::Instant::now();
    // Taken only now, so that waiting queries cannot keep evicted keys in memory.
    let keys_of = |task: &Work| match &task.action {
        Action::Answer(admitted) => task.key_cache.get(&version.keys_name(admitted.keys?)),
        _ => None,
    };
    let keys: Vec<_> = tasks.iter().map(keys_of).collect();
    let jobs: Vec<_> = (tasks.iter().zip(&keys))
        .map(|(task, keys)| Job { query: &task.body, keys: keys.as_deref() })
        .collect();
    let answers = version.service.answer(&jobs);
    observe::pass(version.dataset.name(), tasks.iter().map(Work::size).sum(), start.elapsed());
    answers.into_iter().map(|answer| answer.map_err(Into::into)).collect()
}
