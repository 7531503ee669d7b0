//! One version of a dataset, mapped into memory.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use unasked_core::engine::Segment;

use super::Manifest;
use super::segment::{Mapped, SegmentRef};

/// One version of a dataset. It stays readable after later builds have removed its files.
pub struct Dataset {
    name: String,
    folder: PathBuf,
    manifest: Manifest,
    files: HashMap<SegmentRef, Arc<Mapped>>,
}

impl Dataset {
    /// Maps the current version. This checks the files' lengths and reads none of them.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_version(folder, Manifest::read(folder)?, None)
    }

    /// Maps a version, taking over the segments that `before` has already verified.
    pub(crate) fn open_version(
        folder: &Path,
        manifest: Manifest,
        before: Option<&Self>,
    ) -> Result<Self> {
        let mut files = HashMap::new();
        for listed in manifest.files() {
            let file = match before.and_then(|before| before.files.get(&listed)) {
                Some(shared) if shared.is_verified() => shared.clone(),
                _ => Arc::new(Mapped::open(folder, listed)?),
            };
            files.insert(listed, file);
        }
        Ok(Self { name: name_of(folder)?, folder: folder.into(), manifest, files })
    }

    /// Its folder's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// What this version holds.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The engine's segments, in order.
    pub fn segments(&self) -> Vec<Segment> {
        self.manifest.segments.iter().map(|listed| self.files[listed].clone() as Segment).collect()
    }

    /// What clients download first, if the engine has a hint.
    pub fn hint(&self) -> Option<Segment> {
        self.manifest.hint.map(|listed| self.files[&listed].clone() as Segment)
    }

    /// Hashes every file, on the current rayon pool, and names each one that is damaged.
    pub fn verify(&self) -> Result<()> {
        let mut damage: Vec<String> = (self.files.par_iter())
            .filter_map(|(_, file)| Some(file.verify().err()?.to_string()))
            .collect();
        if damage.is_empty() {
            return Ok(());
        }
        damage.sort();
        bail!(damage.join("\n"))
    }
}

/// The last part of the path as given, so that a link can name a dataset; or, for a path such
/// as `.`, of the folder that it leads to.
pub(super) fn name_of(folder: &Path) -> Result<String> {
    let resolved = folder.canonicalize().unwrap_or_default();
    let name = folder.file_name().or(resolved.file_name()).and_then(|name| name.to_str());
    name.map(str::to_owned)
        .with_context(|| format!("{} has no name that a URL can hold", folder.display()))
}
