//! The datasets that `gateway` serves, whose tables are on its shards.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use unasked_core::protocol::Service;

use super::shards::Shards;
use super::source::{Fault, Source};
use super::version::{Table, Version};
use crate::dataset::Served;
use crate::http::problem::Problem;

/// Waits for the shards, and gives a source for each of their datasets.
pub(crate) fn sources(shards: Shards) -> Result<Vec<Box<dyn Source>>> {
    let shards = Arc::new(shards);
    let source =
        |first_manifest| Box::new(ShardSource { shards: shards.clone(), first_manifest }) as _;
    Ok(shards.wait_for_all()?.into_iter().map(source).collect())
}

struct ShardSource {
    shards: Arc<Shards>,
    first_manifest: Served,
}

impl ShardSource {
    fn open(&self, manifest: Served) -> Result<Version> {
        let service = Service::open_gateway(&manifest.descriptor, manifest.version)
            .with_context(|| format!("cannot serve {}", manifest.name))?;
        let hint_bytes = service.descriptor().sizes()?.hint as usize;
        let hint = (hint_bytes > 0).then(|| self.shards.hint(&manifest, hint_bytes)).transpose()?;
        Version::new(manifest, service, Table::Remote(self.shards.clone(), hint.map(Into::into)))
    }
}

impl Source for ShardSource {
    fn first_manifest(&self) -> &Served {
        &self.first_manifest
    }

    fn folder(&self) -> Option<&Path> {
        None
    }

    fn load_first(&self) -> Result<Version> {
        self.open(self.first_manifest.clone())
    }

    fn successor(&self, live: &Version) -> Result<Option<Version>> {
        let manifest = self.shards.manifest(&live.manifest.name)?;
        (manifest != live.manifest).then(|| self.open(manifest)).transpose()
    }

    fn check(&self, live: &Version) -> Result<(), Fault> {
        (self.shards.check_all_hold(&live.manifest))
            .map_err(|cause| Fault { cause, problem: Problem::shard_unavailable() })
    }
}
