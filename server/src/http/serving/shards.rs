//! A gateway's side of the shards: it sends each query to all that hold some of its sheets.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use reqwest::Url;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use unasked_core::engine::Shard;
use unasked_core::protocol::{FRAME_BYTES, Service};

use super::shard_client::{ShardClient, Unreachable};
use crate::dataset::{Manifests, Served};
use crate::duration;
use crate::http::net::body::Upload;
use crate::http::net::caller::Caller;
use crate::http::net::fair_pool::FairPool;
use crate::http::net::tls;
use crate::http::observe;
use crate::http::problem::Problem;

/// A shard that takes longer than this to describe a dataset counts as down.
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);

/// Where a gateway's shards are.
#[derive(clap::Args)]
pub(crate) struct ShardOptions {
    /// The address of each `serve --shard I/N`, or of a load balancer before its replicas, in order
    #[arg(value_name = "SHARD_URL", required = true)]
    urls: Vec<String>,
    /// The bearer token that the shards require
    #[arg(long, env = "UNASKED_SHARD_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    shard_token: Option<String>,
    /// PEM certificates to trust for the shards, in place of the public authorities
    #[arg(long, env = "UNASKED_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// How long to wait for a shard, at the start and for each query
    #[arg(long, env = "UNASKED_SHARD_TIMEOUT", value_name = "TIME", default_value = "30s")]
    #[arg(value_parser = duration::parse)]
    shard_timeout: Duration,
}

pub(crate) struct Shards {
    /// One for each shard, in the order of their numbers.
    clients: Vec<ShardClient>,
    timeout: Duration,
    /// One place for each query that is waiting for its parts.
    places: Arc<FairPool>,
    /// Runs the requests of callers that are plain threads.
    runtime: &'static Runtime,
}

impl Shards {
    pub fn new(options: &ShardOptions, queue: usize, runtime: &'static Runtime) -> Result<Self> {
        let (token, timeout) = (options.shard_token.as_deref(), options.shard_timeout);
        let tls = tls::client_config(options.ca_file.as_deref())?;
        let client = |url: &String| {
            ShardClient::new(url, token, timeout, &tls).with_context(|| format!("cannot use {url}"))
        };
        let clients = options.urls.iter().map(client).collect::<Result<_>>()?;
        let places = FairPool::new(queue);
        Ok(Self { clients, timeout, places, runtime })
    }

    /// Waits until the shards are up and agree, and gives the manifest of each of their datasets.
    pub fn wait_for_all(&self) -> Result<Vec<Served>> {
        let (start, mut has_warned) = (Instant::now(), false);
        loop {
            match self.manifests() {
                Err(error) if is_temporary(&error) && start.elapsed() < self.timeout => {
                    if !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!(error = format!("{error:#}"), "waiting for the shards");
                    }
                    std::thread::sleep(Duration::from_millis(200));
                }
                settled => return settled,
            }
        }
    }

    fn manifests(&self) -> Result<Vec<Served>> {
        self.names()?.iter().map(|name| self.manifest(name)).collect()
    }

    /// The datasets that the first shard has.
    pub fn names(&self) -> Result<Vec<String>> {
        let first = &self.clients[0];
        let listed: Manifests = self.runtime.block_on(first.get(first.url(&[], None)))?;
        Ok(listed.datasets.into_iter().map(|listed| listed.name).collect())
    }

    /// The manifest of a whole dataset, if every shard is in its place and on one version. Fields
    /// that may differ within a version, such as its time, are those of the first shard.
    pub fn manifest(&self, name: &str) -> Result<Served> {
        let mut agreed: Option<Served> = None;
        for (shard, client) in self.each() {
            let url = client.url(&[name], None);
            let manifest = self.runtime.block_on(manifest_of(shard, client, url.clone()))?;
            let first = agreed.get_or_insert_with(|| Served { shard: None, ..manifest.clone() });
            ensure!(first.version == manifest.version, Disagreement(url.into()));
        }
        agreed.context("there is no shard")
    }

    /// A version's hint, of which every shard has a copy.
    pub fn hint(&self, manifest: &Served, bytes: usize) -> Result<Vec<u8>> {
        let first = &self.clients[0];
        let url = first.url(&[&manifest.name, "hint"], Some(&hex::encode(manifest.version)));
        self.runtime.block_on(first.get_bytes(url, bytes))
    }

    /// An error unless every shard is up and can answer from this version.
    pub fn check_all_hold(&self, manifest: &Served) -> Result<()> {
        let version = &hex::encode(manifest.version);
        let calls = self.each().map(|(shard, client)| async move {
            observe::shard_failures(shard.index, 0);
            let url = client.url(&[&manifest.name], Some(version));
            let reply = timeout(CHECK_TIMEOUT, manifest_of(shard, client, url.clone())).await;
            reply.with_context(|| format!("{url} did not answer in time"))?
        });
        self.runtime.block_on(try_join_all(calls)).map(drop)
    }

    /// Asks the shards at once for their parts of an answer, and gives the parts in order. The
    /// first failure, or the client's leaving, cancels the other requests.
    pub async fn parts(
        &self,
        caller: &Caller,
        manifest: &Served,
        service: &Service,
        body: &Arc<Upload>,
    ) -> Result<Vec<Vec<u8>>, Problem> {
        let _place = (self.places.claim(caller.client, 1, &caller.refuse))
            .ok_or_else(|| Problem::overloaded("too many queries are waiting for the shards"))?;
        let version = &hex::encode(manifest.version);
        let calls = self.each().map(|(shard, client)| async move {
            let part_bytes = service.part_bytes(body, shard)?;
            if part_bytes == FRAME_BYTES {
                return Ok(Vec::new());
            }
            let url = client.url(&[&manifest.name, "part"], Some(version));
            let part = client.post(url, body.clone(), part_bytes).await;
            part.map_err(|error| {
                tracing::debug!(shard.index, error = format!("{error:#}"), "a shard gave no part");
                observe::shard_failures(shard.index, 1);
                Problem::shard_unavailable()
            })
        });
        try_join_all(calls.collect::<Vec<_>>()).await
    }

    fn each(&self) -> impl Iterator<Item = (Shard, &ShardClient)> {
        let count = self.clients.len() as u32;
        (0..count).map(move |index| Shard { index, count }).zip(&self.clients)
    }
}

/// Fetches a shard's manifest, and checks that the shard is the one that it is listed as.
async fn manifest_of(shard: Shard, client: &ShardClient, url: Url) -> Result<Served> {
    let Shard { index, count } = shard;
    let manifest: Served = client.get(url.clone()).await?;
    let Some([is, of]) = manifest.shard else {
        bail!("{url} is a whole table: start its server with --shard {index}/{count}");
    };
    ensure!(
        (is, of) == (index, count),
        "{url} is shard {is}/{of}, but stands as {index}/{count}: list them all, in order"
    );
    Ok(manifest)
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is not on the first shard's version")]
struct Disagreement(String);

/// Whether an error is one that shards give while they start or take up a new version.
fn is_temporary(error: &anyhow::Error) -> bool {
    error.is::<Disagreement>() || error.is::<Unreachable>()
}
