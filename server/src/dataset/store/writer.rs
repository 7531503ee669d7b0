//! Adds a version to a dataset's folder, or leaves the folder as it was.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use unasked_core::ErrorKind;
use unasked_core::engine::SegmentSink;
use unasked_core::layout::Records;

use super::durable::{self, Readers};
use super::ledger::Ledger;
use super::manifest::{self, Contents, Manifest, NewerFormat};
use super::open::Dataset;
use super::segment::{LEDGER, SEGMENTS, SegmentFile, SegmentRef};

/// The lock file, which also marks a folder as a dataset's while it has no manifest.
const LOCK: &str = "unasked.lock";
const SCRATCH: &str = "scratch";
/// What file systems and file managers put into a folder that its owner thinks is empty.
const CLUTTER: [&str; 3] = ["lost+found", ".DS_Store", ".gitkeep"];

/// The one process that may change a dataset.
///
/// It takes a build's segments as a [`SegmentSink`]. Nothing is in service until
/// [`Writer::commit`], and dropping it uncommitted removes what it wrote.
pub struct Writer {
    folder: PathBuf,
    made_folder: bool,
    current: Option<Manifest>,
    segments: Mutex<BTreeMap<usize, SegmentRef>>,
    ledger: Option<Ledger>,
    /// The files that were not there before this writer stored them.
    added: Mutex<Vec<PathBuf>>,
    lock: File,
}

impl Writer {
    /// Whether a folder holds a dataset, or a part of one.
    pub fn has_written_in(folder: &Path) -> bool {
        // A folder of datasets could hold one that is named like the folder of segments.
        let segments = folder.join(SEGMENTS);
        Manifest::is_in(folder)
            || folder.join(LOCK).exists()
            || segments.is_dir() && !Self::has_written_in(&segments)
    }

    /// Starts a new version from nothing, in a folder that is a dataset, empty or missing.
    pub fn begin(folder: &Path) -> Result<Self> {
        let made_folder = !folder.exists();
        if !made_folder {
            check_is_dataset_or_empty(folder)?;
        }
        let cannot_write = || format!("cannot write to {}", folder.display());
        fs::create_dir_all(folder).with_context(cannot_write)?;
        let lock = take_lock(folder)?;
        let current = match Manifest::read(folder) {
            Err(error) if error.is::<NewerFormat>() || error.is::<std::io::Error>() => {
                return Err(error);
            }
            // A damaged manifest must not stop the build that would replace it.
            read => read.ok(),
        };
        let writer = Self {
            folder: folder.into(),
            made_folder,
            current,
            segments: Mutex::default(),
            ledger: None,
            added: Mutex::default(),
            lock,
        };
        writer.clean_up();
        for inner in [SCRATCH, SEGMENTS, LEDGER] {
            fs::create_dir_all(folder.join(inner)).with_context(cannot_write)?;
        }
        Ok(writer)
    }

    /// Starts a new version as a copy of the current one, which it also gives. Segments that
    /// are put replace those of the same number.
    pub fn amend(folder: &Path) -> Result<(Self, Dataset)> {
        Manifest::read(folder)?;
        let writer = Self::begin(folder)?;
        let dataset = Dataset::open(folder)?;
        writer.segments().extend(dataset.manifest().segments.iter().copied().enumerate());
        Ok((writer, dataset))
    }

    /// The version in service, if there is one.
    pub fn current(&self) -> Option<&Manifest> {
        self.current.as_ref()
    }

    /// The dataset's folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A folder for temporary files, on the dataset's disk. It is removed afterwards; after a
    /// kill, by the next build.
    pub fn scratch(&self) -> PathBuf {
        self.folder.join(SCRATCH)
    }

    /// Forgets the segments so far, as when an update turns into a full build.
    pub fn clear(&self) {
        self.segments().clear();
    }

    /// Stores a copy of the new version's records, for updates.
    pub fn keep_ledger(&mut self, records: &dyn Records) -> Result<()> {
        self.ledger = Some(Ledger::write(records, |file| self.store(LEDGER, file))?);
        Ok(())
    }

    /// Puts the new version in service, durably and in one step. `hint` may be empty.
    pub fn commit(mut self, contents: Contents, hint: &[u8]) -> Result<Manifest> {
        let segments = std::mem::take(&mut *self.segments());
        ensure!(segments.keys().copied().eq(0..segments.len()), "the build left out a segment");
        let hint = if hint.is_empty() { None } else { Some(self.store(SEGMENTS, hint)?) };
        let (segments, ledger) = (segments.into_values().collect(), self.ledger.take());
        self.switch_to(Manifest::new(contents, hint, segments, ledger))
    }

    /// Makes a version whose files are all stored the current one.
    pub(crate) fn switch_to(&mut self, manifest: Manifest) -> Result<Manifest> {
        let manifest = match self.current.clone() {
            Some(current) => manifest.following(current),
            None => manifest,
        };
        let path = self.folder.join(manifest::FILE);
        let bytes = manifest.to_bytes()?;
        durable::sync_folder(&self.folder.join(SEGMENTS))
            .and_then(|()| durable::sync_folder(&self.folder.join(LEDGER)))
            .and_then(|()| durable::replace(&path, &self.scratch(), &bytes, Readers::Usual))
            // The new manifest lists these files, even if it cannot be read back later.
            .map(|()| self.added().clear())
            .and_then(|()| durable::sync_folder(&self.folder))
            .with_context(|| format!("cannot write {}", path.display()))?;
        if self.made_folder {
            let _ = durable::sync_folder(durable::parent(&self.folder));
        }
        Ok(manifest)
    }

    /// Writes a file under its hash, unless it is there already and intact.
    pub(crate) fn store(&self, inner: &str, bytes: &[u8]) -> Result<SegmentRef> {
        let file = SegmentFile::new(&self.folder.join(inner), SegmentRef::of(bytes));
        if file.verify().is_err() {
            if !file.path.exists() {
                self.added().push(file.path.clone());
            }
            durable::replace(&file.path, &self.scratch(), bytes, Readers::Usual)
                .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        }
        Ok(file.listed)
    }

    fn added(&self) -> MutexGuard<'_, Vec<PathBuf>> {
        self.added.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn segments(&self) -> MutexGuard<'_, BTreeMap<usize, SegmentRef>> {
        self.segments.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Removes what the manifest on disk does not list or, if there is none to read, what this
    /// writer added. A failure only wastes space until the next build.
    fn clean_up(&self) {
        let _ = fs::remove_dir_all(self.scratch());
        let Ok(manifest) = Manifest::read(&self.folder) else {
            // Any file may belong to a manifest that the operator is about to restore.
            return self.added().drain(..).for_each(|path| drop(fs::remove_file(path)));
        };
        let files = manifest.with_previous().flat_map(|of| of.files().chain(of.ledger_files()));
        let listed: HashSet<_> = files.map(|file| file.file_name()).collect();
        let folders = [SEGMENTS, LEDGER].map(|inner| fs::read_dir(self.folder.join(inner)));
        for entry in folders.into_iter().flatten().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if blake3::Hash::from_hex(&name).is_ok() && !listed.contains(&name) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn has_no_manifest(&self) -> bool {
        matches!(self.folder.join(manifest::FILE).try_exists(), Ok(false))
    }
}

impl SegmentSink for Writer {
    fn put(&self, index: usize, bytes: &[u8]) -> unasked_core::Result<()> {
        let listed = self
            .store(SEGMENTS, bytes)
            .map_err(|error| ErrorKind::Storage.because(format!("{error:#}")))?;
        self.segments().insert(index, listed);
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.clean_up();
        if self.has_no_manifest() {
            let inner = [SEGMENTS, LEDGER].map(|inner| self.folder.join(inner));
            // Only empty folders go. While files remain, the lock file marks them as a dataset's.
            inner.iter().for_each(|folder| drop(fs::remove_dir(folder)));
            let is_empty = !inner.iter().any(|folder| folder.exists());
            if is_empty && fs::remove_file(self.folder.join(LOCK)).is_ok() {
                // Another process may have opened the file already. A length above zero tells it
                // that the file is unlinked, and that locking it excludes nobody.
                let _ = self.lock.set_len(1);
            }
            if self.made_folder {
                let _ = fs::remove_dir(&self.folder);
            }
        }
        // Closing would not unlock while a forked child still shares the descriptor.
        let _ = self.lock.unlock();
    }
}

fn check_is_dataset_or_empty(folder: &Path) -> Result<()> {
    let shown = folder.display();
    ensure!(folder.is_dir(), "{shown} is a file, and a dataset is a folder: choose another name");
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {shown}"))?;
    let empty =
        entries.flatten().all(|entry| CLUTTER.iter().any(|name| entry.file_name() == *name));
    if empty || folder.join(LOCK).exists() {
        return Ok(());
    }
    match Manifest::read(folder) {
        Err(error) if !error.is::<NewerFormat>() => {
            bail!("{shown} holds other files and is not a dataset: choose a new or empty folder")
        }
        read => read.map(drop),
    }
}

/// The system releases the lock when its process dies, so a kill leaves none behind.
fn take_lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK);
    let cannot_lock = || format!("cannot lock {}", path.display());
    let opened = File::options().create(true).write(true).truncate(false).open(&path);
    let file = opened.with_context(cannot_lock)?;
    match file.try_lock() {
        Ok(()) if file.metadata()?.len() == 0 => Ok(file),
        Ok(()) | Err(TryLockError::WouldBlock) => {
            bail!("another build or update is writing to {}: wait for it", folder.display())
        }
        Err(TryLockError::Error(error)) => Err(error).with_context(cannot_lock),
    }
}
