//! A gateway's requests to one shard. They are asynchronous, so a waiting query holds no thread.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use axum::body::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Response, Url, redirect};
use rustls::ClientConfig;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::client::is_loopback;
use crate::http::net::body::Upload;

const MAX_MANIFESTS_BYTES: usize = 4 << 20;
const MAX_PROBLEM_BYTES: usize = 16 << 10;
/// Shorter than even a crowded shard keeps an idle connection, so that the gateway is the one that
/// closes it, and never sends a query into one that the shard is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);

pub(super) struct ShardClient {
    http: Client,
    base: Url,
}

/// The shard is down, starting or too busy, so the same request may succeed later.
#[derive(Debug, thiserror::Error)]
#[error("cannot reach {0}")]
pub(super) struct Unreachable(Url);

impl ShardClient {
    pub fn new(
        url: &str,
        token: Option<&str>,
        timeout: Duration,
        tls: &ClientConfig,
    ) -> Result<Self> {
        let base = Url::parse(url).ok().filter(|url| {
            let is_plain = !url.authority().contains('@') && url.query().is_none();
            matches!(url.scheme(), "http" | "https") && is_plain
        });
        let base = base
            .context("the URL must be like https://lookup.example.org, with no login or query")?;
        let mut headers = HeaderMap::new();
        if let Some(token) = token {
            let bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()));
            headers.insert(AUTHORIZATION, bearer.context("the token must be plain text")?);
        }
        let mut http = Client::builder()
            .tls_backend_preconfigured(tls.clone())
            .redirect(redirect::Policy::none())
            .user_agent("unasked")
            .default_headers(headers)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .read_timeout(timeout);
        // A proxy that the environment names cannot reach this machine's own addresses.
        if base.host_str().is_some_and(is_loopback) {
            http = http.no_proxy();
        }
        Ok(Self { http: http.build()?, base })
    }

    /// The address of a path under `/v1/datasets`, for one version or else for the current one.
    pub fn url(&self, path: &[&str], version: Option<&str>) -> Url {
        let mut url = self.base.clone();
        (url.path_segments_mut().expect("an HTTP address has a path"))
            .pop_if_empty()
            .extend(["v1", "datasets"])
            .extend(path);
        url.set_query(version.map(|version| format!("version={version}")).as_deref());
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        let body = self.get_bytes(url.clone(), MAX_MANIFESTS_BYTES).await?;
        serde_json::from_slice(&body).map_err(|_| anyhow!("{url} is not a manifest"))
    }

    pub async fn get_bytes(&self, url: Url, limit: usize) -> Result<Vec<u8>> {
        send(self.http.get(url.clone()), &url, limit).await
    }

    pub async fn post(&self, url: Url, body: Arc<Upload>, reply_bytes: usize) -> Result<Vec<u8>> {
        struct Shared(Arc<Upload>);
        impl AsRef<[u8]> for Shared {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        let request = self.http.post(url.clone()).header(CONTENT_TYPE, "application/octet-stream");
        send(request.body(Bytes::from_owner(Shared(body))), &url, reply_bytes).await
    }
}

async fn send(request: RequestBuilder, url: &Url, limit: usize) -> Result<Vec<u8>> {
    let unreachable = || Unreachable(url.clone());
    let response = request.send().await.map_err(|e| e.without_url()).with_context(unreachable)?;
    let status = response.status();
    if status.is_success() {
        return read(response, limit).await.with_context(unreachable);
    }
    // A load balancer's error page is no problem document, and then the status says enough.
    let body = read(response, MAX_PROBLEM_BYTES).await.unwrap_or_default();
    let problem: Value = serde_json::from_slice(&body).unwrap_or_default();
    let detail = problem["detail"].as_str().or(status.canonical_reason()).unwrap_or_default();
    let refusal =
        format!("answered {}: {}", status.as_u16(), detail.replace(char::is_control, " "));
    Err(match status.as_u16() {
        502..=504 => anyhow!("it {refusal}").context(unreachable()),
        _ => anyhow!("{url} {refusal}"),
    })
}

async fn read(mut response: Response, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        ensure!(bytes.len() <= limit, "its reply is longer than {limit} bytes");
    }
    Ok(bytes)
}
