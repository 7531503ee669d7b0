//! The datasets that `serve` maps from its own disk.

use std::path::PathBuf;

use anyhow::{Result, bail};
use unasked_core::engine::Shard;

use super::version::Version;
use crate::dataset::Dataset;

#[derive(clap::Args)]
pub(crate) struct FolderOptions {
    /// The datasets' folders; each is served under its folder's name
    #[arg(value_name = "DATASET", required = true)]
    folders: Vec<PathBuf>,
    /// Where the OPRF key files are [default: beside each dataset]
    #[arg(long, env = "UNASKED_KEY_FOLDER", value_name = "FOLDER")]
    key_folder: Option<PathBuf>,
    /// Hold only part I of N of each table, counted from 0, and answer only `unasked gateway`
    #[arg(long, env = "UNASKED_SHARD", value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
}

impl FolderOptions {
    pub(super) fn open(&self) -> Result<Vec<Version>> {
        let mut versions: Vec<Version> = Vec::new();
        for folder in &self.folders {
            let dataset = Dataset::open_shard(folder, self.shard)?;
            let mut others = versions.iter().filter_map(Version::dataset);
            if let Some(twin) = others.find(|other| other.name() == dataset.name()) {
                bail!(
                    "{} and {} would both be served as `{}`: rename one, or link to it",
                    twin.folder().display(),
                    folder.display(),
                    dataset.name()
                );
            }
            versions.push(Version::mapped(dataset, self.key_folder.clone())?);
        }
        Ok(versions)
    }
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let shard = text.split_once('/').and_then(|(index, count)| {
        Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? })
    });
    shard.filter(|shard| shard.index < shard.count).ok_or("expected I/N, from 0/4 to 3/4 for four")
}
