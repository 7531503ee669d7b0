//! Finds the datasets that `serve` was given: by name, by address, or in a folder of them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use unasked_core::engine::Shard;

use super::folder::Folder;
use super::source::{Finder, Found};
use crate::dataset::{Bucket, Manifest, Mirror, StoreOptions, Writer, name_of};
use crate::duration;

#[derive(clap::Args)]
pub(crate) struct FolderOptions {
    /// Datasets, folders of datasets, or addresses such as s3://BUCKET/NAME; each dataset is served under its last part
    #[arg(value_name = "DATASET", required = true)]
    folders: Vec<PathBuf>,
    /// Where the OPRF key files are [default: beside each dataset]
    #[arg(long, env = "UNASKED_KEY_FOLDER", value_name = "FOLDER")]
    key_folder: Option<PathBuf>,
    /// Where to keep copies of published datasets; each process needs its own
    #[arg(
        long,
        env = "UNASKED_CACHE_FOLDER",
        value_name = "FOLDER",
        default_value = "unasked-cache"
    )]
    cache_folder: PathBuf,
    #[command(flatten)]
    store: StoreOptions,
    /// How long to take over hashing every file and table again, in the background
    #[arg(long, env = "UNASKED_SCRUB_INTERVAL", value_name = "TIME", default_value = "1h")]
    #[arg(value_parser = duration::parse)]
    scrub_interval: Duration,
    /// Hold only part I of N of each table, counted from 0, and answer only `unasked gateway`
    #[arg(long, env = "UNASKED_SHARD", value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let shard = text.split_once('/').and_then(|(index, count)| {
        Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? })
    });
    shard.filter(|shard| shard.index < shard.count).ok_or("expected I/N, from 0/4 to 3/4 for four")
}

pub(crate) struct Folders {
    options: FolderOptions,
    /// For each of the options' folders, its mirror if it is an address.
    mirrors: Vec<Option<Arc<Mirror>>>,
}

impl Folders {
    pub fn new(options: FolderOptions) -> Result<Self> {
        let FolderOptions { store, cache_folder, shard, .. } = &options;
        let mirror = |url| Mirror::new(Bucket::open(url, store)?, cache_folder, *shard);
        let urls = options.folders.iter().map(|it| it.to_str().filter(|it| Bucket::is_url(it)));
        let mirrors = urls.map(|url| url.map(|url| mirror(url).map(Arc::new)).transpose());
        Ok(Self { mirrors: mirrors.collect::<Result<_>>()?, options })
    }

    /// The datasets that one argument stands for, with those whose first build is under way.
    fn datasets(&self, given: &Path, mirror: &Option<Arc<Mirror>>) -> Result<Vec<Folder>> {
        let FolderOptions { ref key_folder, shard, scrub_interval, .. } = self.options;
        let folder = |path: &Path, is_member| {
            let (key_folder, mirror) = (key_folder.clone(), mirror.clone());
            let (name, path) = (name_of(path)?, path.into());
            Ok(Folder { name, path, is_member, key_folder, shard, scrub_interval, mirror })
        };
        let path = mirror.as_ref().map_or(given, |mirror| mirror.folder());
        if mirror.is_some() || !path.is_dir() || Writer::has_written_in(path) {
            return Ok(vec![folder(path, false)?]);
        }
        members_of(path)?.iter().map(|member| folder(member, true)).collect()
    }

    fn arguments(&self) -> impl Iterator<Item = (&PathBuf, &Option<Arc<Mirror>>)> {
        self.options.folders.iter().zip(&self.mirrors)
    }
}

/// Hidden folders are left out, so that a dataset can be prepared in one and then renamed.
fn members_of(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> = (folder.read_dir().and_then(Iterator::collect))
        .with_context(|| format!("cannot read {}", folder.display()))?;
    let is_shown = |name: &str| !name.starts_with('.');
    let shown = entries.iter().filter(|entry| entry.file_name().to_str().is_some_and(is_shown));
    let mut members: Vec<_> =
        shown.map(|entry| entry.path()).filter(|path| Writer::has_written_in(path)).collect();
    members.sort();
    Ok(members)
}

impl Finder for Folders {
    fn find(&self) -> Result<Vec<Found>> {
        let (mut all, mut places) = (Vec::new(), HashMap::new());
        for (given, mirror) in self.arguments() {
            for folder in self.datasets(given, mirror)? {
                if folder.is_member && !Manifest::is_in(&folder.path) {
                    continue;
                }
                let place = if folder.is_member { &folder.path } else { given };
                let name = folder.name.clone();
                if let Some(twin) = places.insert(name.clone(), place.clone()) {
                    bail!(
                        "{} and {} would both be served as `{name}`: rename one, or link to it",
                        twin.display(),
                        place.display()
                    );
                }
                all.push(Found { name, open: Box::new(|| folder.open()) });
            }
        }
        Ok(all)
    }

    fn is_shard(&self) -> bool {
        self.options.shard.is_some()
    }

    fn folders(&self) -> Vec<PathBuf> {
        let folders_of = |(given, mirror): (&PathBuf, _)| match self.datasets(given, mirror) {
            Ok(datasets) => datasets.into_iter().map(|dataset| dataset.path).collect(),
            // Any part of a folder that cannot be listed may be a dataset.
            Err(_) => vec![given.clone()],
        };
        self.arguments().flat_map(folders_of).collect()
    }
}
