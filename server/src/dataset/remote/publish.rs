//! Uploads a version, and removes the segments that no replica can still need.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use object_store::{ObjectMeta, PutMode};
use rayon::prelude::*;

use super::bucket::{Bucket, on_transfer_threads};
use crate::dataset::store::manifest::{Manifest, NewerFormat};
use crate::dataset::store::open::Dataset;
use crate::dataset::store::segment::{SEGMENTS, SegmentFile, SegmentRef};

/// A segment that no manifest lists is kept this long, as another publisher may be uploading it.
const ORPHAN_AGE: Duration = Duration::from_secs(24 * 3600);

/// How to tell whether a segment that the store has already is intact.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Compare {
    /// Download it and check its hash, which finds any damage
    Hash,
    /// Check only its size, which downloads nothing
    Size,
}

/// What a publication did.
pub struct Published {
    pub files: u64,
    pub bytes: u64,
    /// How many of those files replaced a damaged one.
    pub mended: u64,
    /// Whether the old segments were removed. The new version is published either way.
    pub clean_up: Result<()>,
}

impl Bucket {
    /// Makes the dataset's version the published one. The version that it replaces stays, for
    /// replicas that are still fetching it.
    pub fn publish(&self, dataset: &Dataset, compare: Compare) -> Result<Published> {
        on_transfer_threads(|| self.upload(dataset, compare))
            .with_context(|| format!("cannot publish to {}", self.url))
    }

    fn upload(&self, dataset: &Dataset, compare: Compare) -> Result<Published> {
        let stored = self.manifest()?;
        let before = match stored.as_ref().map(|file| Manifest::parse(&file.bytes)) {
            Some(Err(error)) if error.is::<NewerFormat>() => return Err(error),
            parsed => parsed.and_then(Result::ok),
        };
        let listing = self.list_segments()?;
        let sizes: HashMap<_, _> = listing.iter().map(|file| (&file.location, file.size)).collect();
        let stored_size = |listed: &SegmentRef| sizes.get(&self.segment_key(listed)).copied();
        let upload_unless_intact = |listed: SegmentRef| -> Result<Option<SegmentRef>> {
            let key = self.segment_key(&listed);
            // A file that the store cannot give back is as good as damaged.
            let has_hash = || {
                self.get(&key, listed.bytes).is_ok_and(|file| SegmentRef::of(&file.bytes) == listed)
            };
            if stored_size(&listed) == Some(listed.bytes)
                && (compare == Compare::Size || has_hash())
            {
                return Ok(None);
            }
            let bytes = SegmentFile::new(&dataset.folder().join(SEGMENTS), listed).read()?;
            self.put(&key, bytes, PutMode::Overwrite)?;
            Ok(Some(listed))
        };
        let files: HashSet<_> = dataset.manifest().files().collect();
        let uploaded =
            files.into_par_iter().map(upload_unless_intact).filter_map(Result::transpose);
        let uploaded = uploaded.collect::<Result<Vec<_>>>()?;

        let own = dataset.manifest().clone().for_replicas();
        let now = before.clone().into_iter().fold(own, Manifest::following);
        self.replace_manifest(stored, now.to_bytes()?)?;
        Ok(Published {
            files: uploaded.len() as u64,
            bytes: uploaded.iter().map(|file| file.bytes).sum(),
            mended: uploaded.iter().filter_map(stored_size).count() as u64,
            clean_up: self.clean_up(&listing, before.as_ref(), &now),
        })
    }

    fn clean_up(
        &self,
        stored: &[ObjectMeta],
        before: Option<&Manifest>,
        now: &Manifest,
    ) -> Result<()> {
        let keys = |manifest: &Manifest| -> HashSet<_> {
            let files = manifest.with_previous().flat_map(Manifest::files);
            files.map(|file| self.segment_key(&file)).collect()
        };
        let (needed, listed_before) = (keys(now), before.map(keys).unwrap_or_default());
        stored.par_iter().try_for_each(|ObjectMeta { location, last_modified, .. }| {
            let age = SystemTime::from(*last_modified).elapsed().unwrap_or_default();
            let is_segment = location.filename().is_some_and(|n| blake3::Hash::from_hex(n).is_ok());
            let is_old = listed_before.contains(location) || is_segment && age > ORPHAN_AGE;
            if is_old && !needed.contains(location) { self.delete(location) } else { Ok(()) }
        })
    }
}
