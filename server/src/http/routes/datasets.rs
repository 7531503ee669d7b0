//! The routes under `/v1`. Their comments and attributes make up `/openapi.json`.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use unasked_core::ErrorKind;
use unasked_core::protocol::{Admitted, Route};

use super::access::SERVER_TIMING;
use super::app::App;
use super::caching::{FOR_EVER, REVALIDATE, Tagged};
use super::openapi::{Binary, DatasetName};
use super::target::{Target, no_such_route};
use crate::dataset::{Manifests, Served};
use crate::http::net::body::Upload;
use crate::http::net::rate::Charge;
use crate::http::problem::Problem;
use crate::http::serving::scheduler::Answered;
use crate::http::serving::version::{Table, Version};
use crate::http::serving::work::Action;

const BINARY: &str = "application/octet-stream";

type Reply = Result<Response, Problem>;

/// List the datasets
#[utoipa::path(get, path = "/v1/datasets", tag = "datasets", responses(
    (status = 200, description = "Their manifests", body = Manifests, headers(("ETag" = String))),
    (status = 304, description = "`If-None-Match` is current"),
))]
pub(crate) async fn manifests(State(app): State<Arc<App>>, headers: HeaderMap) -> Reply {
    app.check_listed()?;
    let datasets = app.datasets.all().iter().map(|hosted| hosted.manifest()).collect();
    Ok(Tagged::json(&json!(Manifests { datasets })).respond(&headers, REVALIDATE))
}

/// Describe one dataset
#[utoipa::path(get, path = "/v1/datasets/{name}", tag = "datasets",
    params(DatasetName, ("version" = Option<String>, Query, description = "A version to ask after. \
        The reply is an error unless the server can answer from it.")),
    responses(
        (status = 200, description = "Its manifest", body = Served, headers(("ETag" = String))),
        (status = 304, description = "`If-None-Match` is current"),
    ),
)]
pub(crate) async fn manifest(target: Target, headers: HeaderMap) -> Reply {
    let manifest = match target.version_id {
        None => target.hosted.manifest(),
        Some(_) => target.version().await?.manifest.clone(),
    };
    Ok(Tagged::json(&json!(manifest)).respond(&headers, REVALIDATE))
}

/// Answer a private query
///
/// After a 409, `stale-shape` asks for the manifest to be fetched again, and `unknown-keys` for
/// the evaluation keys to be uploaded again.
#[utoipa::path(post, path = "/v1/datasets/{name}/query", tag = "lookups", params(DatasetName),
    request_body(content = Binary, content_type = BINARY),
    responses((status = 200, description = "The answer", body = Binary, content_type = BINARY)),
)]
pub(crate) async fn query(target: Target, body: Body) -> Reply {
    let (version, body) = target.receive(Route::Query, body).await?;
    let admitted = version.service.admit(&body)?;
    let least = target.app.min_reveal_bits.get(&version.manifest.name).copied().unwrap_or(0);
    if admitted.revealed_bits < least {
        return Err(Problem::too_few_bits(admitted.revealed_bits, least));
    }
    if admitted.keys.is_some_and(|id| target.app.keys.get(&version.keys_name(id)).is_none()) {
        return Err(ErrorKind::UnknownKeys.because("upload the evaluation keys again").into());
    }
    let answering = answer(&target, version, body, admitted);
    target.app.requests_allowed.charge(target.caller.client, admitted.queries, answering).await
}

/// Answer a gateway with this shard's part
#[utoipa::path(post, path = "/v1/datasets/{name}/part", tag = "lookups",
    params(DatasetName, ("version" = String, Query, description = "The version to answer from: \
        the current one, or the one that it replaced.")),
    request_body(content = Binary, content_type = BINARY),
    responses((status = 200, description = "The part", body = Binary, content_type = BINARY)),
)]
pub(crate) async fn part(target: Target, body: Body) -> Reply {
    let (version, body) = target.receive(Route::Query, body).await?;
    let admitted = version.service.admit(&body)?;
    answer(&target, version, body, admitted).await
}

/// Download the hint
///
/// Only where clients need one: an engine's hint, an ordered layout's directory, or both.
#[utoipa::path(get, path = "/v1/datasets/{name}/hint", tag = "lookups",
    params(DatasetName, ("version" = Option<String>, Query, description = "The manifest's \
        version. With it the reply can be cached for ever, and is a 409 if the dataset has moved on.")),
    responses(
        (status = 200, description = "The hint", body = Binary, content_type = BINARY,
            headers(("ETag" = String))),
        (status = 304, description = "`If-None-Match` is current"),
    ),
)]
pub(crate) async fn hint(target: Target, headers: HeaderMap) -> Reply {
    let version = target.version().await?;
    let cache_control = if target.version_id.is_some() { FOR_EVER } else { REVALIDATE };
    let body = version.hint().ok_or_else(|| no_such_route("hint"))?;
    Ok(Tagged { body, media_type: BINARY, tag: version.id() }.respond(&headers, cache_control))
}

/// Upload evaluation keys
///
/// Only for the engines whose servers need them. They are kept for a while, and link the queries
/// that use them.
#[utoipa::path(post, path = "/v1/datasets/{name}/keys", tag = "lookups", params(DatasetName),
    request_body(content = Binary, content_type = BINARY),
    responses((status = 204, description = "Queries can now name these keys")),
)]
pub(crate) async fn keys(target: Target, body: Body) -> Result<StatusCode, Problem> {
    let (version, body) = target.receive(Route::Keys, body).await?;
    let client = target.caller.client;
    let keeping = target.work(version, body, Action::KeepKeys(client));
    target.app.requests_allowed.charge(client, 1, keeping).await.map(|_| StatusCode::NO_CONTENT)
}

/// Evaluate the oblivious PRF
///
/// Only for credentials, and protected tables and sets. Each element counts against the client's
/// rate limit.
#[utoipa::path(post, path = "/v1/datasets/{name}/oprf", tag = "lookups",
    params(DatasetName, ("left" = Option<u32>, Query, description = "The elements that the call \
        still needs, these included. A 429 then comes before any is spent, with a wait for all.")),
    request_body(content = Binary, content_type = BINARY),
    responses((status = 200, description = "The evaluated elements", body = Binary,
        content_type = BINARY)),
)]
pub(crate) async fn oprf(target: Target, body: Body) -> Reply {
    let (version, body) = target.receive(Route::Oprf, body).await?;
    let (amount, left) = (version.service.oprf_elements(&body)?, target.left);
    let least_burst = if target.app.has_own_oprf_limit { 0 } else { version.set_batch() };
    let elements = Charge { amount, left, least_burst };
    let evaluating = target.work(version, body, Action::Evaluate);
    let evaluated = target.app.elements_allowed.charge(target.caller.client, elements, evaluating);
    // This reply has a few kilobytes at most, so the limit on connections bounds its memory.
    Ok(binary(evaluated.await?, Bytes::from))
}

/// Answers a request of queries, within the memory for answers.
async fn answer(
    target: &Target,
    version: Arc<Version>,
    body: Arc<Upload>,
    admitted: Admitted,
) -> Reply {
    let Target { app, caller, .. } = target;
    let reply_bytes = version.reply_bytes(&body)?;
    let room = app.answers.reserve(caller, reply_bytes)?;
    let action = match &version.table {
        Table::Local(_) => Action::Answer(admitted),
        Table::Remote(shards, _) => {
            let parts = shards.parts(caller, &version.manifest, &version.service, &body);
            Action::Merge(caller.unless_displaced(parts).await?)
        }
    };
    let answered = target.work(version, body, action).await?;
    debug_assert!(answered.bytes.len() <= reply_bytes, "the answer outgrew its room");
    Ok(binary(answered, |bytes| room.fill(bytes)))
}

fn binary(
    Answered { bytes, queued, worked }: Answered,
    into_body: impl FnOnce(Vec<u8>) -> Bytes,
) -> Response {
    // A fixed width keeps every answer's headers at one size.
    let [queued, worked] = [queued, worked].map(|time| time.as_secs_f64() * 1e3);
    let timing = format!("queue;dur={queued:09.2}, work;dur={worked:09.2}");
    let headers = [
        (header::CONTENT_TYPE, BINARY),
        (header::CACHE_CONTROL, "no-store"),
        (SERVER_TIMING, &timing),
    ];
    (headers, into_body(bytes)).into_response()
}
