//! The routes that take a dataset's questions in a JSON body, which keeps them out of any URL.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection};
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use unasked_core::protocol::Content;

use super::catalog::{Catalog, Purpose};
use super::routes::{Reply, ask, invalid, problem};
use crate::client::{self, Batch, Dataset, Found, Member, Region, Searched};
use crate::http::Problem;

pub(super) const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_KEYS: usize = 10_000;

const KEYS_USAGE: &str =
    r#"send JSON with "keys" or "key"; optionally "pad_to", and for phone numbers "region""#;
const SEARCH_USAGE: &str = r#"send JSON with "query""#;

type Name = Result<Path<String>, PathRejection>;
type Body = Result<Bytes, BytesRejection>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    keys: Option<Vec<String>>,
    key: Option<String>,
    region: Option<String>,
    pad_to: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    query: String,
}

fn parse<T: DeserializeOwned>(
    name: Name,
    body: Body,
    usage: &str,
) -> Result<(Purpose, T), Problem> {
    let Path(name) =
        name.map_err(|_| invalid("the dataset's name must be percent-encoded UTF-8"))?;
    let too_large = |_| Problem::too_large(format!("a body has at most {MAX_BODY_BYTES} bytes"));
    // The parser's own message could quote a key.
    let question = serde_json::from_slice(&body.map_err(too_large)?).map_err(|_| invalid(usage))?;
    Ok((Purpose::Named(name), question))
}

pub(super) async fn lookup(State(catalog): State<Arc<Catalog>>, name: Name, body: Body) -> Reply {
    let look_up = |dataset: &Dataset, keys: &[String], batch: Batch| {
        let positions: Option<Vec<u64>> = keys.iter().map(|key| key.parse().ok()).collect();
        match (dataset.content(), positions) {
            (Content::Array, Some(positions)) => dataset.at_many(&positions, batch),
            _ => dataset.get_many(keys, batch),
        }
    };
    let (is_list, keys, values) = each_key(catalog, name, body, look_up).await?;
    let found = keys.iter().zip(&values).map(|(key, value)| Found::new(key, value.as_ref()));
    Ok(respond(is_list, found.collect::<client::Result<Vec<_>>>().map_err(problem)?))
}

pub(super) async fn has(State(catalog): State<Arc<Catalog>>, name: Name, body: Body) -> Reply {
    let has = |dataset: &Dataset, keys: &[String], batch: Batch| dataset.has_many(keys, batch);
    let (is_list, keys, found) = each_key(catalog, name, body, has).await?;
    Ok(respond(is_list, keys.iter().zip(found).map(|(key, found)| Member { key, found }).collect()))
}

pub(super) async fn search(State(catalog): State<Arc<Catalog>>, name: Name, body: Body) -> Reply {
    let (dataset, Search { query }) = parse(name, body, SEARCH_USAGE)?;
    let asked = query.clone();
    let matches = ask(catalog, dataset, move |dataset| dataset.search(&asked)).await?;
    Ok(Json(Searched::new(&query, matches).map_err(problem)?).into_response())
}

type LookUp<T> = fn(&Dataset, &[String], Batch) -> client::Result<Vec<client::Result<T>>>;

/// Whether the request had a list, its keys, and the result for each. If one key fails, so does the
/// request: a caller that overlooked an error among the results would take it for "not found".
async fn each_key<T: Send + 'static>(
    catalog: Arc<Catalog>,
    name: Name,
    body: Body,
    look_up: LookUp<T>,
) -> Result<(bool, Vec<String>, Vec<T>), Problem> {
    let (dataset, Keys { keys, key, region, pad_to }) = parse(name, body, KEYS_USAGE)?;
    let (is_list, keys) = match (keys, key) {
        (Some(keys), None) => (true, keys),
        (None, Some(key)) => (false, vec![key]),
        _ => return Err(invalid(KEYS_USAGE)),
    };
    let pad_to = pad_to.unwrap_or(1);
    if keys.len().max(pad_to as usize) > MAX_KEYS {
        return Err(invalid(&format!("a request has at most {MAX_KEYS} keys")));
    }
    let region =
        region.as_deref().map(Region::named).transpose().map_err(|it| invalid(it.message()))?;

    let (keys, results) = ask(catalog, dataset, move |dataset| {
        let results = look_up(dataset, &keys, Batch { pad_to, region, ..Batch::default() })?;
        Ok((keys, results))
    })
    .await?;
    let placed = |(at, result): (usize, client::Result<T>)| {
        result.map_err(|error| {
            if is_list { problem(error).about(&format!("keys[{at}]")) } else { problem(error) }
        })
    };
    Ok((is_list, keys, results.into_iter().enumerate().map(placed).collect::<Result<_, _>>()?))
}

fn respond<T: Serialize>(is_list: bool, results: Vec<T>) -> axum::response::Response {
    #[derive(Serialize)]
    struct List<T> {
        results: Vec<T>,
    }
    if is_list { Json(List { results }).into_response() } else { Json(&results[0]).into_response() }
}
