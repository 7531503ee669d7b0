//! Requests to object storage, none of which can hang.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::StreamExt;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, PutPayload, UpdateVersion};
use tokio::runtime::Runtime;

use crate::dataset::store::manifest;
use crate::dataset::store::segment::{SEGMENTS, SegmentRef};

/// A transfer that averages less than this counts as stalled.
const MIN_BYTES_PER_SECOND: u64 = 32 << 10;
const MAX_MANIFEST_BYTES: u64 = 64 << 20;

/// Transfers are made from plain threads, away from the runtime that answers requests.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let built = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    built.expect("a thread can be started")
});

/// What `serve` and `publish` can be told about object storage.
#[derive(clap::Args)]
pub struct StoreOptions {
    /// How long object storage may be silent before a request is given up
    #[arg(long, env = "UNASKED_STORE_TIMEOUT", value_name = "TIME", default_value = "10s")]
    #[arg(value_parser = crate::duration::parse)]
    store_timeout: Duration,
}

/// The place of one dataset in object storage.
pub struct Bucket {
    pub(super) url: String,
    store: Box<dyn ObjectStore>,
    prefix: Key,
    timeout: Duration,
}

/// A file, with the size, time and tag that came in the same reply.
pub(super) struct Download {
    pub meta: ObjectMeta,
    pub bytes: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
#[error("the store has stalled (see --store-timeout)")]
struct Stalled;

impl Bucket {
    pub fn is_url(text: &str) -> bool {
        text.contains("://")
    }

    /// `s3://BUCKET/PATH`, with the usual `AWS_*` variables, or `file:///PATH`.
    pub fn open(url: &str, options: &StoreOptions) -> Result<Self> {
        let url = url.trim_end_matches('/');
        let place =
            url.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.split_once('/')?)));
        // A file URL is percent-encoded. An S3 address is not, as in Amazon's own tools.
        let (store, prefix): (Box<dyn ObjectStore>, _) = match place {
            Some(("s3", (bucket, path))) if !bucket.is_empty() => (s3(bucket)?, Key::parse(path)),
            Some(("file", ("" | "localhost", path))) => {
                (Box::new(LocalFileSystem::new()), Key::from_url_path(path))
            }
            _ => bail!("{url} is not s3://BUCKET/NAME or file:///FOLDER/NAME"),
        };
        let prefix = prefix.with_context(|| format!("cannot use {url}"))?;
        Ok(Self { url: url.into(), store, prefix, timeout: options.store_timeout })
    }

    /// The dataset's name, which is the last part of its address.
    pub fn name(&self) -> Result<&str> {
        self.prefix.filename().with_context(|| format!("{} names no dataset", self.url))
    }

    pub(super) fn manifest_key(&self) -> Key {
        self.prefix.clone().join(manifest::FILE)
    }

    pub(super) fn segment_key(&self, segment: &SegmentRef) -> Key {
        self.prefix.clone().join(SEGMENTS).join(segment.file_name())
    }

    /// The published manifest's size, time and tag, which change whenever it is replaced.
    pub(super) fn manifest_meta(&self) -> Result<Option<ObjectMeta>> {
        let key = self.manifest_key();
        if_found(request(&key, async || Ok(within(self.timeout, self.store.head(&key)).await??)))
    }

    pub(super) fn manifest(&self) -> Result<Option<Download>> {
        if_found(self.get(&self.manifest_key(), MAX_MANIFEST_BYTES))
    }

    pub(super) fn list_segments(&self) -> Result<Vec<ObjectMeta>> {
        let folder = self.prefix.clone().join(SEGMENTS);
        request(&folder, async || {
            Ok(within(self.timeout, self.store.list_with_delimiter(Some(&folder))).await??.objects)
        })
    }

    /// Downloads a file that should have at most `limit` bytes.
    pub(super) fn get(&self, key: &Key, limit: u64) -> Result<Download> {
        request(key, async || {
            let reply = within(self.timeout, self.store.get(key)).await??;
            let (meta, size) = (reply.meta.clone(), reply.meta.size);
            ensure!(size <= limit, "it is damaged: it has {size} bytes, and at most {limit} fit");
            let download = async {
                let (mut chunks, mut bytes) =
                    (reply.into_stream(), Vec::with_capacity(size as usize));
                while let Some(chunk) = within(self.timeout, chunks.next()).await? {
                    bytes.extend_from_slice(&chunk?);
                }
                Ok(Download { meta, bytes })
            };
            within(self.time_for(size), download).await?
        })
    }

    pub(super) fn put(&self, key: &Key, bytes: Vec<u8>, mode: PutMode) -> Result<()> {
        // An upload reports no progress, so only its whole time can be limited.
        let (limit, payload) = (self.time_for(bytes.len() as u64), PutPayload::from(bytes));
        let upload = || self.store.put_opts(key, payload.clone(), mode.clone().into());
        request(key, async || Ok(within(limit, upload()).await??)).map(drop)
    }

    /// Uploads a manifest, on condition that the store still has `before`. A store may finish an
    /// upload long after it was given up, which would otherwise undo later publications.
    pub(super) fn replace_manifest(&self, before: Option<Download>, bytes: Vec<u8>) -> Result<()> {
        let key = self.manifest_key();
        let condition = before.as_ref().map_or(PutMode::Create, |Download { meta, .. }| {
            PutMode::Update(UpdateVersion { e_tag: meta.e_tag.clone(), version: None })
        });
        match self.put(&key, bytes.clone(), condition) {
            Err(error) if !error.is::<Stalled>() => {}
            outcome => return outcome,
        }
        let stored = self.manifest()?.map(|file| file.bytes);
        if stored == before.map(|file| file.bytes) {
            // The condition holds, so this store may have no conditional uploads.
            return self.put(&key, bytes, PutMode::Overwrite);
        }
        // A repeated upload is refused if its first attempt has arrived after all.
        ensure!(stored == Some(bytes), "{key} has changed meanwhile: publish again to replace it");
        Ok(())
    }

    pub(super) fn delete(&self, key: &Key) -> Result<()> {
        let deleted =
            request(key, async || Ok(within(self.timeout, self.store.delete(key)).await??));
        if_found(deleted).map(drop)
    }

    fn time_for(&self, bytes: u64) -> Duration {
        self.timeout + Duration::from_secs(bytes / MIN_BYTES_PER_SECOND)
    }
}

/// Makes a request, and makes it once more if it stalls: often only its connection is dead.
fn request<T>(key: &Key, attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    let outcome = match RUNTIME.block_on(attempt()) {
        Err(error) if error.is::<Stalled>() => {
            tracing::warn!(file = key.as_ref(), "a request to the store has stalled; trying again");
            RUNTIME.block_on(attempt())
        }
        outcome => outcome,
    };
    outcome.with_context(|| key.to_string())
}

async fn within<T>(limit: Duration, step: impl Future<Output = T>) -> Result<T, Stalled> {
    tokio::time::timeout(limit, step).await.map_err(|_| Stalled)
}

fn if_found<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error)
            if matches!(error.downcast_ref(), Some(object_store::Error::NotFound { .. })) =>
        {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

/// Runs parallel transfers on threads of their own. On the shared pool, a slow store would hold up
/// the loading of other datasets.
pub(super) fn on_transfer_threads<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    rayon::ThreadPoolBuilder::new().build()?.install(work)
}

#[cfg(not(feature = "s3"))]
fn s3(_: &str) -> Result<Box<dyn ObjectStore>> {
    bail!("this program was built without the feature `s3`; `cargo install --path server` has it")
}

#[cfg(feature = "s3")]
fn s3(bucket: &str) -> Result<Box<dyn ObjectStore>> {
    use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
    use object_store::{ClientConfigKey, RetryConfig};

    #[expect(deprecated, reason = "the provider that replaces ring is a large C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = AmazonS3Builder::from_env()
        .with_bucket_name(bucket)
        // Few retries, so that a fault is reported within seconds. A replica tries again by itself.
        .with_retry(RetryConfig { max_retries: 3, ..RetryConfig::default() })
        // Google's S3 API has no request that deletes many files at once.
        .with_disable_bulk_delete(true)
        // The library's own limit of 30 s would cut off large transfers that are making progress.
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "1h");
    Ok(Box::new(builder.build()?))
}
