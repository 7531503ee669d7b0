//! The datasets that `gateway` serves, whose tables are on its shards.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use unasked_core::protocol::Service;

use super::shards::Shards;
use super::source::{Fault, Finder, Found, Source};
use super::version::{Table, Version};
use crate::dataset::Served;
use crate::http::problem::Problem;

pub(crate) struct Gateway(pub Arc<Shards>);

impl Gateway {
    fn found(&self, name: String, manifest: Option<Served>) -> Found {
        let (shards, asked) = (self.0.clone(), name.clone());
        let open = move || {
            let first_manifest = manifest.map_or_else(|| shards.manifest(&asked), Ok)?;
            Ok(Box::new(ShardSource { shards, first_manifest }) as _)
        };
        Found { name, open: Box::new(open) }
    }
}

impl Finder for Gateway {
    fn find(&self) -> Result<Vec<Found>> {
        Ok(self.0.names()?.into_iter().map(|name| self.found(name, None)).collect())
    }

    fn find_first(&self) -> Result<Vec<Found>> {
        let manifests = self.0.wait_for_all()?.into_iter();
        Ok(manifests.map(|manifest| self.found(manifest.name.clone(), Some(manifest))).collect())
    }

    fn is_shard(&self) -> bool {
        false
    }

    fn folders(&self) -> Vec<PathBuf> {
        Vec::new()
    }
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

    fn may_leave(&self) -> bool {
        true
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
