//! A dataset that `serve` loads from its own disk, where it may mirror object storage.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use unasked_core::engine::Shard;

use super::source::{Fault, Source};
use super::version::{Table, Version};
use crate::dataset::{Loaded, Manifest, Mirror, Scrubber, Served};
use crate::http::observe;
use crate::http::problem::Problem;

pub(super) struct Folder {
    pub name: String,
    pub path: PathBuf,
    /// Whether it was found in a folder of datasets, and not named by itself.
    pub is_member: bool,
    pub key_folder: Option<PathBuf>,
    pub shard: Option<Shard>,
    pub scrub_interval: Duration,
    /// What keeps the folder up to date, if it is a copy of a published dataset.
    pub mirror: Option<Arc<Mirror>>,
}

impl Folder {
    pub fn open(self) -> Result<Box<dyn Source>> {
        match self.pull() {
            // A replica that restarts while the store is down serves the copy that it has.
            Err(error) if Manifest::read(&self.path).is_ok() => {
                tracing::warn!(error = format!("{error:#}"), "serving the copy in the cache");
            }
            pulled => pulled?,
        }
        let first_manifest = self.served(&self.manifest_to_start_on()?);
        let scrub = Mutex::new((Scrubber::new(self.scrub_interval), Instant::now()));
        Ok(Box::new(FolderSource { folder: self, first_manifest, scrub }))
    }

    fn pull(&self) -> Result<()> {
        self.mirror.iter().try_for_each(|mirror| mirror.pull(|next| self.check_servable(next)))
    }

    /// A mirror can fetch its files again. A plain folder is the operator's, and is never written.
    fn suspect_damage(&self) {
        self.mirror.iter().for_each(|mirror| mirror.suspect_damage());
    }

    fn check_servable(&self, manifest: &Manifest) -> Result<()> {
        (manifest.check_servable(&self.path, self.key_folder.as_deref(), self.shard))
            .with_context(|| format!("cannot serve {}", self.path.display()))
    }

    /// The current version. If its rotated key has not arrived yet, a running server stays on the
    /// version before, and so one that restarts does too.
    fn manifest_to_start_on(&self) -> Result<Manifest> {
        let current = Manifest::read(&self.path)?;
        let Err(error) = self.check_servable(&current) else { return Ok(current) };
        let lacks_key = current.oprf_key(&self.path, self.key_folder.as_deref()).is_err();
        // An earlier version without a key would give away what the operator has since protected.
        let previous = current.previous.filter(|previous| {
            let is_protected = previous.contents.oprf_key_id.is_some();
            lacks_key && is_protected && self.check_servable(previous).is_ok()
        });
        previous.map(|previous| *previous).ok_or(error)
    }

    fn served(&self, manifest: &Manifest) -> Served {
        let shard = self.shard.map(|shard| [shard.index, shard.count]);
        Served { shard, ..manifest.served(&self.name) }
    }

    fn load(&self, manifest: Manifest, before: Option<&Loaded>) -> Result<Version> {
        let key = manifest.oprf_key(&self.path, self.key_folder.as_deref())?;
        if let Some(why) = manifest.objection(&self.name) {
            tracing::warn!(dataset = self.name, why, "pinning clients will refuse this version");
        }
        let loaded = Loaded::read(&self.path, manifest, self.shard, before)?;
        let service = loaded.manifest.service(loaded.segments(), key, self.shard)?;
        Version::new(self.served(&loaded.manifest), service, Table::Local(loaded.into()))
    }

    fn changed_version(&self, live: Option<&Loaded>) -> Result<Option<Version>> {
        let current = Manifest::read(&self.path).inspect_err(|_| self.suspect_damage())?;
        // Also for the version in service, so that a lost key is reported before a restart needs it.
        self.check_servable(&current)?;
        if live.is_some_and(|live| live.manifest == current && live.is_intact()) {
            return Ok(None);
        }
        self.load(current, live).inspect_err(|_| self.suspect_damage()).map(Some)
    }

    /// Whether later builds have dropped this version, and so were right to remove its files.
    fn has_dropped(&self, version: &Manifest) -> bool {
        Manifest::read(&self.path)
            .is_ok_and(|now| now.with_previous().all(|kept| kept.version != version.version))
    }
}

struct FolderSource {
    folder: Folder,
    first_manifest: Served,
    /// With the time of its last step.
    scrub: Mutex<(Scrubber, Instant)>,
}

impl Source for FolderSource {
    fn first_manifest(&self) -> &Served {
        &self.first_manifest
    }

    /// A dataset that was named, or whose whole folder of datasets has gone, counts as damaged.
    fn may_leave(&self) -> bool {
        let Folder { is_member, path, .. } = &self.folder;
        *is_member
            && matches!(path.try_exists(), Ok(false))
            && path.parent().is_some_and(Path::is_dir)
    }

    fn load_first(&self) -> Result<Version> {
        self.folder.load(self.folder.manifest_to_start_on()?, None).with_context(|| {
            format!("cannot serve {} (build or copy it again, or roll it back)", self.folder.name)
        })
    }

    fn successor(&self, live: &Version) -> Result<Option<Version>> {
        // The folder can still mend a copy in memory while the store is down.
        match (self.folder.pull(), self.folder.changed_version(live.loaded())) {
            (_, Ok(Some(next))) => Ok(Some(next)),
            (pulled, unchanged) => pulled.and(unchanged),
        }
    }

    fn check(&self, live: &Version) -> Result<(), Fault> {
        let Some(loaded) = live.loaded() else { return Ok(()) };
        let (scrubber, last_step) = &mut *self.scrub.lock().unwrap_or_else(PoisonError::into_inner);
        let elapsed = std::mem::replace(last_step, Instant::now()).elapsed();
        observe::scrubbed(&self.folder.name, scrubber.advance(loaded, elapsed));
        let cause = match scrubber.report() {
            _ if !loaded.is_intact() => {
                anyhow!("the table has changed in memory, so this machine's memory may be faulty")
            }
            Err(damage) if !self.folder.has_dropped(&loaded.manifest) && !self.may_leave() => {
                self.folder.suspect_damage();
                damage
            }
            _ => return Ok(()),
        };
        Err(Fault { cause, problem: Problem::damaged() })
    }
}
