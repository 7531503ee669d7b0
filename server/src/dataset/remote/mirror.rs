//! A replica's folder, which follows a published dataset.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use object_store::ObjectMeta;
use rayon::prelude::*;
use unasked_core::engine::Shard;

use super::bucket::{Bucket, on_transfer_threads};
use crate::dataset::store::manifest::Manifest;
use crate::dataset::store::segment::{SEGMENTS, SegmentFile, SegmentRef, all_or_report};
use crate::dataset::store::writer::Writer;

pub struct Mirror {
    bucket: Bucket,
    folder: PathBuf,
    shard: Option<Shard>,
    progress: Mutex<Progress>,
    is_suspect: AtomicBool,
}

#[derive(Default)]
struct Progress {
    /// The published manifest that the folder was last brought up to.
    pulled: Option<ObjectMeta>,
    /// The files that this process has hashed or fetched.
    verified: HashSet<SegmentRef>,
    /// A version whose download failed. Dropping its writer would remove what has arrived.
    unfinished: Option<(Manifest, Writer)>,
}

impl Mirror {
    pub fn new(bucket: Bucket, cache: &Path, shard: Option<Shard>) -> Result<Self> {
        // Each source and shard has its own folder, so that no copy can pass for another's.
        let source = blake3::hash(format!("{} {shard:?}", bucket.url).as_bytes());
        let folder = cache.join(&source.to_hex()[..12]).join(bucket.name()?);
        Ok(Self { bucket, folder, shard, progress: Mutex::default(), is_suspect: false.into() })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Has the next pull hash every file in the folder, and fetch the damaged ones again.
    pub fn suspect_damage(&self) {
        self.is_suspect.store(true, Ordering::Relaxed);
    }

    /// Fetches what the folder lacks of the published version, and switches to it. A version that
    /// `accept` refuses is not fetched, so the folder keeps one that a restart can serve.
    pub fn pull(&self, accept: impl Fn(&Manifest) -> Result<()>) -> Result<()> {
        self.download(accept).with_context(|| format!("cannot fetch {}", self.bucket.url))
    }

    fn download(&self, accept: impl Fn(&Manifest) -> Result<()>) -> Result<()> {
        const NOTHING: &str = "nothing is published there";
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        if self.is_suspect.swap(false, Ordering::Relaxed) {
            (progress.pulled, progress.verified) = Default::default();
        }
        if Some(self.bucket.manifest_meta()?.context(NOTHING)?) == progress.pulled {
            return Ok(());
        }
        let published = self.bucket.manifest()?.context(NOTHING)?;
        let manifest = Manifest::parse(&published.bytes)?.for_replicas();
        accept(&manifest)?;

        let unfinished = progress.unfinished.take().filter(|(begun, _)| *begun == manifest);
        let mut writer = match unfinished {
            Some((_, writer)) => writer,
            None => Writer::begin(&self.folder)?,
        };
        if let Err(error) = self.fetch_files(&manifest, &writer, &mut progress.verified) {
            // If the folder itself is gone, only a new writer makes it again.
            progress.unfinished = writer.scratch().exists().then_some((manifest, writer));
            return Err(error);
        }
        writer.switch_to(manifest)?;
        // The download's own tag, since a cache may have given an older file than it announced.
        progress.pulled = Some(published.meta);
        Ok(())
    }

    /// Leaves in `verified` the files of this version that the folder now holds intact.
    fn fetch_files(
        &self,
        manifest: &Manifest,
        writer: &Writer,
        verified: &mut HashSet<SegmentRef>,
    ) -> Result<()> {
        let has_failed = AtomicBool::new(false);
        let fetch = |listed: SegmentRef| {
            let file = SegmentFile::new(&self.folder.join(SEGMENTS), listed);
            if verified.contains(&listed) && file.open().is_ok() || file.verify().is_ok() {
                return Some(Ok(listed));
            }
            // One failure stops the rest, or a dead store would cost a timeout for every file.
            let fetched =
                (!has_failed.load(Ordering::Relaxed)).then(|| self.fetch(listed, writer))?;
            has_failed.fetch_or(fetched.is_err(), Ordering::Relaxed);
            Some(fetched.map(|()| listed))
        };
        let files: HashSet<_> = manifest.files_of(self.shard).collect();
        let outcomes: Vec<_> =
            on_transfer_threads(|| Ok(files.into_par_iter().filter_map(fetch).collect()))?;
        *verified = outcomes.iter().flatten().copied().collect();
        all_or_report(outcomes).map(drop)
    }

    fn fetch(&self, listed: SegmentRef, writer: &Writer) -> Result<()> {
        let key = self.bucket.segment_key(&listed);
        let bytes = self.bucket.get(&key, listed.bytes)?.bytes;
        ensure!(SegmentRef::of(&bytes) == listed, "{key} is damaged: publish again to mend it");
        writer.store(SEGMENTS, &bytes).map(drop)
    }
}
