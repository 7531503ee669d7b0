//! Where datasets and their versions come from: folders, or a gateway's shards.
//!
//! Every method here may block, so only plain threads call them.

use std::path::PathBuf;

use anyhow::Result;

use super::version::Version;
use crate::dataset::Served;
use crate::http::problem::Problem;

/// Says which datasets there are.
pub(crate) trait Finder: Send + Sync {
    fn find(&self) -> Result<Vec<Found>>;

    /// The same for a server that is starting, and that fails if this does.
    fn find_first(&self) -> Result<Vec<Found>> {
        self.find()
    }

    /// Whether they are parts of tables, which only a gateway may ask.
    fn is_shard(&self) -> bool;

    /// The folders on this machine that hold a dataset, even one that is not in service.
    fn folders(&self) -> Vec<PathBuf>;
}

/// A dataset that should be in service.
pub(crate) struct Found {
    pub name: String,
    pub open: Box<dyn FnOnce() -> Result<Box<dyn Source>>>,
}

/// The versions of one dataset.
pub(crate) trait Source: Send + Sync {
    /// What to tell clients while the first version is loading.
    fn first_manifest(&self) -> &Served;

    /// Whether it should go out of service once it is no longer found.
    fn may_leave(&self) -> bool;

    fn load_first(&self) -> Result<Version>;

    /// What should take the place of `live`, checked and ready to answer. Any change to the
    /// manifest counts, even one that keeps the version, such as a new signature.
    fn successor(&self, live: &Version) -> Result<Option<Version>>;

    /// Looks for faults in what `live` rests on. It is called about once a second.
    fn check(&self, live: &Version) -> Result<(), Fault>;
}

/// Why a server is not ready.
pub(crate) struct Fault {
    /// For the log. It may name files and hosts.
    pub cause: anyhow::Error,
    /// For `/readyz`, which anyone may ask.
    pub problem: Problem,
}
