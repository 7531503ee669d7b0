//! The proxy's handlers. Callers read a 404 as "the key is absent", so no error has that status.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::json;
use unasked_core::password::{Digest, HashKind};
use unasked_core::protocol::Content;

use super::catalog::{Catalog, Purpose};
use super::range;
use crate::client::{self, Batch, Checked, Dataset, Error, Format, Found};
use crate::http::Problem;

pub(super) const MAX_BODY_BYTES: usize = 64 << 10;

pub(super) type Reply = Result<Response, Problem>;
type Parameters = Query<HashMap<String, String>>;

/// The most passwords in one request.
const MAX_PASSWORDS: usize = 1000;

const CHECK_USAGE: &str = r#"send JSON with one of "password", "passwords" and "hash"; optionally "min_count", "dataset", "pad_to", and with passwords "username""#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Question {
    password: Option<String>,
    passwords: Option<Vec<String>>,
    hash: Option<String>,
    username: Option<String>,
    dataset: Option<String>,
    min_count: Option<u64>,
    pad_to: Option<u32>,
}

pub(super) async fn check(
    State(catalog): State<Arc<Catalog>>,
    body: Result<Bytes, BytesRejection>,
) -> Reply {
    let too_large = |_| Problem::too_large(format!("a body has at most {MAX_BODY_BYTES} bytes"));
    // The parser's own message could quote the password.
    let Question { password, passwords, hash, username, dataset, min_count, pad_to } =
        serde_json::from_slice(&body.map_err(too_large)?).map_err(|_| invalid(CHECK_USAGE))?;
    let (is_list, is_hash) = (passwords.is_some(), hash.is_some());
    let keys = match (password, passwords, hash) {
        (Some(password), None, None) => vec![password],
        (None, Some(passwords), None) => passwords,
        (None, None, Some(hash)) if username.is_none() => vec![hash],
        _ => return Err(invalid(CHECK_USAGE)),
    };
    if !(1..=MAX_PASSWORDS).contains(&keys.len()) {
        return Err(invalid(&format!("a list has from 1 to {MAX_PASSWORDS} passwords")));
    }
    let pad_to = pad_to.unwrap_or(1);
    if pad_to as usize > MAX_PASSWORDS {
        return Err(invalid(&format!("pad_to is at most {MAX_PASSWORDS}")));
    }
    if is_hash && Digest::from_hex(&keys[0]).is_none() {
        return Err(invalid("a hash has 40 hex digits (SHA-1) or 32 (NTLM)"));
    }

    let by_kind = if username.is_some() { Purpose::Credentials } else { Purpose::Passwords };
    let checks = ask(catalog, dataset.map_or(by_kind, Purpose::Named), move |dataset| {
        let batch = Batch { pad_to, ..Batch::default() };
        let breaches = match username {
            Some(username) => {
                let pairs: Vec<_> = keys.iter().map(|password| (&username, password)).collect();
                let results = dataset.check_credentials(&pairs, batch)?.into_iter();
                return Ok(results.map(|result| result.map(Checked::credential)).collect());
            }
            None if is_hash => dataset.check_hashes(&keys, batch)?,
            None => dataset.check_passwords(&keys, batch)?,
        };
        let judge = |breach| Checked::password(breach, min_count.unwrap_or(0));
        Ok(breaches.into_iter().map(|result| result.map(judge)).collect())
    });
    // The failure of one key is taken out only here. The catalog reacts to the errors that it sees,
    // and a reaction to this one would tell the server something of the key.
    let checks: client::Result<Vec<Checked>> = checks.await?;
    let checks = checks.map_err(problem)?;
    Ok(if is_list {
        let breached = checks.iter().any(|check| check.breached);
        Json(json!({ "breached": breached, "results": checks })).into_response()
    } else {
        Json(&checks[0]).into_response()
    })
}

pub(super) async fn lookup(
    State(catalog): State<Arc<Catalog>>,
    path: Result<Path<(String, String)>, PathRejection>,
    Query(parameters): Parameters,
) -> Reply {
    let Path((name, key)) = path.map_err(|_| invalid("the key must be percent-encoded UTF-8"))?;
    // Otherwise the key "why?" would be looked up as "why".
    if parameters.keys().any(|name| name != "raw") {
        return Err(invalid("the only parameter is raw; write a ? in a key as %3F"));
    }
    let asked = key.clone();
    let value = ask(catalog, Purpose::Named(name), move |dataset| match dataset.content() {
        Content::Array => asked.parse().map(|position| dataset.at(position)).ok().transpose(),
        _ => dataset.get(&asked).map(Some),
    });
    let value = value.await?.ok_or_else(|| invalid("an array's keys are numbers, from 0"))?;
    Ok(match value {
        Some(value) if parameters.contains_key("raw") => {
            let media_type = match value.format {
                Format::Text => "text/plain; charset=utf-8",
                Format::Json => "application/json",
                Format::Bytes => "application/octet-stream",
            };
            ([(header::CONTENT_TYPE, media_type)], value.bytes).into_response()
        }
        _ => {
            let status = if value.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
            (status, Json(Found::new(&key, value.as_ref()).map_err(problem)?)).into_response()
        }
    })
}

pub(super) async fn range(
    State(catalog): State<Arc<Catalog>>,
    path: Result<Path<String>, PathRejection>,
    Query(parameters): Parameters,
    headers: HeaderMap,
) -> Reply {
    let prefix = path.ok().and_then(|Path(text)| range::parse_prefix(&text));
    let prefix = prefix.ok_or_else(|| invalid("the prefix must be five hex digits"))?;
    // As in the Pwned Passwords API, any other mode means SHA-1.
    let ntlm = parameters.get("mode").is_some_and(|mode| mode.eq_ignore_ascii_case("ntlm"));
    let hash = if ntlm { HashKind::Ntlm } else { HashKind::Sha1 };
    let padding = headers.get("add-padding");
    let padded = padding.is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"true"));
    let lines = ask(catalog, Purpose::Range { ntlm }, move |dataset| {
        let hashes = dataset.range(prefix)?;
        // If the dataset was rebuilt with the other hash, no line would match, and every password
        // would look safe.
        if !matches!(dataset.content(), Content::Passwords(scheme) if scheme.hash == hash) {
            return Err(Error::NoDataset("the dataset now holds another kind of hash".into()));
        }
        Ok(range::render(&hashes, hash, padded)?)
    });
    Ok(lines.await?.into_response())
}

pub(super) async fn unknown() -> Problem {
    let routes = "the routes are POST /check, POST /has/DATASET, POST /search/DATASET, \
                  POST /lookup/DATASET, GET /lookup/DATASET/KEY and GET /range/PREFIX";
    Problem::new(StatusCode::BAD_REQUEST, "unknown-route", routes)
}

/// A lookup computes and blocks, so it runs on a thread apart from the async runtime.
pub(super) async fn ask<T: Send + 'static>(
    catalog: Arc<Catalog>,
    purpose: Purpose,
    question: impl FnOnce(&Dataset) -> client::Result<T> + Send + 'static,
) -> Result<T, Problem> {
    let answer = tokio::task::spawn_blocking(move || catalog.with(purpose, question)).await;
    answer.map_err(|_| Problem::internal())?.map_err(problem)
}

pub(super) fn invalid(detail: &str) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, "invalid-input", detail).safe_to_retry(true)
}

pub(super) fn problem(error: Error) -> Problem {
    let status = match error.code() {
        "invalid-input" | "dataset-not-found" => StatusCode::BAD_REQUEST,
        "rate-limited" => StatusCode::TOO_MANY_REQUESTS,
        "timeout" => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::BAD_GATEWAY,
    };
    let problem = Problem::new(status, error.code(), error.to_string());
    let problem = problem.safe_to_retry(error.is_safe_to_retry());
    match error {
        Error::Refused { retry_after: Some(wait), .. } => problem.retry_after(wait),
        _ => problem,
    }
}
