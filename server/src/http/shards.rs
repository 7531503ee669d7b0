//! A gateway's side of the shards: it sends every query to all of them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use unasked_core::engine::Shard;

use super::Problem;
use super::body::Upload;
use super::openapi::Manifests;
use super::version::Version;
use crate::client::transport::{Transport, segment};
use crate::client::{self, Error};
use crate::dataset::Served;

const MANIFESTS_BYTES: usize = 4 << 20;

/// Where a gateway's shards are.
#[derive(clap::Args)]
pub(crate) struct ShardOptions {
    /// The address of each `serve --shard I/N`, or of a load balancer before its replicas, in order
    #[arg(value_name = "SHARD_URL", required = true)]
    urls: Vec<String>,
    /// The bearer token that the shards require
    #[arg(long, env = "UNASKED_SHARD_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    shard_token: Option<String>,
    /// How long to wait for a shard, at the start and for each query
    #[arg(long, env = "UNASKED_SHARD_TIMEOUT", value_name = "TIME", default_value = "30s")]
    #[arg(value_parser = super::options::time)]
    shard_timeout: Duration,
}

pub(super) struct Shards {
    /// In the order of their numbers.
    transports: Vec<Transport>,
    /// A permit for each query that is out, since each takes a thread for every shard.
    places: Arc<Semaphore>,
}

impl Shards {
    /// Waits until the shards are up and agree, and gives a version of each of their datasets.
    pub fn connect(options: &ShardOptions, queue: usize) -> Result<Vec<Version>> {
        let mut settings = client::Options::default();
        (settings.token, settings.timeout) = (options.shard_token.clone(), options.shard_timeout);
        let transport = |url: &String| {
            Transport::new(url, &settings).with_context(|| format!("cannot use {url}"))
        };
        let transports = options.urls.iter().map(transport).collect::<Result<_>>()?;
        let places = Semaphore::new(queue.min(Semaphore::MAX_PERMITS)).into();
        let shards = Arc::new(Self { transports, places });
        let (start, mut has_warned) = (Instant::now(), false);
        loop {
            match shards.versions() {
                Err(error) if may_pass(&error) && start.elapsed() < options.shard_timeout => {
                    if !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!(error = format!("{error:#}"), "waiting for the shards");
                    }
                    std::thread::sleep(Duration::from_millis(200));
                }
                settled => return settled,
            }
        }
    }

    fn versions(self: &Arc<Self>) -> Result<Vec<Version>> {
        let listed: Manifests = get(&self.transports[0], "")?;
        let version = |listed: &Served| Version::remote(self.manifest(&listed.name)?, self.clone());
        listed.datasets.iter().map(version).collect()
    }

    /// The manifest of a whole dataset, if every shard is in its place and on one version.
    pub fn manifest(&self, name: &str) -> Result<Served> {
        let mut agreed: Option<Served> = None;
        for (Shard { index, count }, transport) in self.each() {
            let url = transport.url(&segment(name));
            let manifest: Served = get(transport, &segment(name))?;
            let Some([is, of]) = manifest.shard else {
                bail!("{url} is a whole table: start its server with --shard {index}/{count}");
            };
            ensure!(
                (is, of) == (index, count),
                "{url} is shard {is}/{of}, but stands as {index}/{count}: list them all, in order"
            );
            let first = agreed.get_or_insert_with(|| Served { shard: None, ..manifest.clone() });
            ensure!(first.version == manifest.version, Disagreement(url));
        }
        agreed.context("there is no shard")
    }

    /// Every shard's part of the answer to a request, in order.
    pub async fn parts(
        self: &Arc<Self>,
        version: &Version,
        body: &Arc<Upload>,
    ) -> Result<Vec<Vec<u8>>, Problem> {
        let place = self.places.clone().try_acquire_owned();
        let place = Arc::new(place.map_err(|_| Problem::overloaded("too many queries are out"))?);
        let path = format!("{}/part?version={}", segment(&version.manifest.name), version.id());
        let mut calls = Vec::new();
        for (shard, transport) in self.each() {
            let (url, length) = (transport.url(&path), version.service.part_bytes(body, shard)?);
            let (shards, body, place) = (self.clone(), body.clone(), place.clone());
            calls.push(tokio::task::spawn_blocking(move || {
                // Held until the call ends, even if the client has gone.
                let _place = place;
                shards.transports[shard.index as usize].send_once(&url, Some(&body), length)
            }));
        }
        let mut parts = Vec::new();
        for (shard, call) in calls.into_iter().enumerate() {
            let part = call.await.map_err(|_| Problem::internal())?;
            parts.push(part.map_err(|error| {
                tracing::debug!(shard, %error, "a shard gave no part");
                super::observe::shard_failed(shard);
                Problem::unavailable("shard-unavailable", "a part of the table cannot be reached")
            })?);
        }
        Ok(parts)
    }

    fn each(&self) -> impl Iterator<Item = (Shard, &Transport)> {
        let count = self.transports.len() as u32;
        (0..count).map(move |index| Shard { index, count }).zip(&self.transports)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is not on the first shard's version")]
struct Disagreement(String);

/// Whether an error is one that shards give while they start or take up a new version.
fn may_pass(error: &anyhow::Error) -> bool {
    error.is::<Disagreement>()
        || matches!(
            error.downcast_ref(),
            Some(Error::Network { .. } | Error::Refused { status: 502..=504, .. })
        )
}

fn get<T: DeserializeOwned>(transport: &Transport, path: &str) -> Result<T> {
    let url = transport.url(path);
    let body = transport.send_once(&url, None, MANIFESTS_BYTES)?;
    serde_json::from_slice(&body).map_err(|_| anyhow!("{url} is not a manifest"))
}
