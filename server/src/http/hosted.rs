//! A dataset in service, which follows the versions in its folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use arc_swap::ArcSwap;

use super::scheduler::Scheduler;
use super::version::Version;
use super::work::Work;
use super::{Options, observe};
use crate::dataset::{Dataset, Manifest};

/// Checks to let pass before a version that failed is tried again, since its files may still
/// be arriving and a try can read the whole table.
const RETRY_AFTER_CHECKS: u32 = 10;

pub(super) struct Hosted {
    pub name: String,
    pub folder: PathBuf,
    pub scheduler: Arc<Scheduler<Work>>,
    key_folder: Option<PathBuf>,
    live: ArcSwap<Version>,
}

impl Hosted {
    /// Maps the current version. No query may reach it before [`Hosted::warm_up`].
    pub fn open(folder: &Path, options: &Options) -> Result<Self> {
        let limits = &options.limits;
        let dataset = Dataset::open(folder)?;
        let name = dataset.name().to_owned();
        let version = Version::new(dataset, options.key_folder.as_deref())
            .with_context(|| format!("cannot serve {}", folder.display()))?;
        Ok(Self {
            name,
            folder: folder.into(),
            scheduler: Scheduler::new(
                options.threads(),
                limits.queue.get(),
                limits.pass_size.get(),
            )?,
            key_folder: options.key_folder.clone(),
            live: ArcSwap::from_pointee(version),
        })
    }

    /// The version for new requests. It stays usable for as long as it is held.
    pub fn live(&self) -> Arc<Version> {
        self.live.load_full()
    }

    pub fn warm_up(&self) -> Result<()> {
        let version = self.live();
        version.dataset.verify().with_context(|| {
            format!("cannot serve {}: build or copy it again, or roll it back", self.name)
        })?;
        self.announce(version.dataset.manifest());
        Ok(())
    }

    /// Puts each new version in service once it is verified. One that fails changes nothing.
    pub fn follow(&self, interval: Duration) -> ! {
        let mut last_error = None;
        let mut tried = None;
        let mut checks_to_skip = 0;
        loop {
            std::thread::sleep(interval);
            let stamp = Manifest::stamp(&self.folder);
            if tried == Some(stamp) && (last_error.is_none() || checks_to_skip > 0) {
                checks_to_skip = u32::saturating_sub(checks_to_skip, 1);
                continue;
            }
            (tried, checks_to_skip) = (Some(stamp), RETRY_AFTER_CHECKS);
            let error = self.reload().err().map(|error| format!("{error:#}"));
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                tracing::error!(dataset = self.name, error, "keeping the version in service");
            }
            observe::is_behind(&self.name, error.is_some());
            last_error = error;
        }
    }

    fn reload(&self) -> Result<()> {
        let (manifest, before) = (Manifest::read(&self.folder)?, self.live());
        if manifest == *before.dataset.manifest() {
            return Ok(());
        }
        let dataset = Dataset::open_version(&self.folder, manifest, Some(&before.dataset))?;
        dataset.verify()?;
        let version = Arc::new(Version::new(dataset, self.key_folder.as_deref())?);
        self.live.store(version.clone());
        self.announce(version.dataset.manifest());
        Ok(())
    }

    fn announce(&self, manifest: &Manifest) {
        let (version, records) = (manifest.version_hex(), manifest.contents.records);
        tracing::info!(dataset = self.name, version, records, "serving");
        observe::loaded(&self.name, manifest);
    }
}
