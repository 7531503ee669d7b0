//! Results as JSON, on the command line and in the proxy.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use unasked_core::ErrorKind;
use unasked_core::password::Breach;
use unasked_core::protocol::Matches;

use super::error::Result;
use super::value::{Format, Value};

/// The result of a password or credential check.
#[derive(Serialize)]
pub(crate) struct Checked {
    pub breached: bool,
    pub count: Option<u64>,
    pub rank: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub banned: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rounded: bool,
}

impl Checked {
    /// A password that was seen fewer than `min_count` times keeps its count, and is not breached.
    pub fn password(breach: Option<Breach>, min_count: u64) -> Self {
        let Breach { count, rank, banned, rounded, .. } = breach.unwrap_or_default();
        Self {
            breached: breach.is_some_and(|it| it.reaches(min_count)),
            count,
            rank,
            banned,
            rounded,
        }
    }

    pub fn credential(breached: bool) -> Self {
        Self { breached, count: None, rank: None, banned: false, rounded: false }
    }
}

/// The result of a lookup.
#[derive(Serialize)]
pub(crate) struct Found<'a> {
    key: &'a str,
    found: bool,
    value: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<&'static str>,
}

impl<'a> Found<'a> {
    pub fn new(key: &'a str, value: Option<&Value>) -> Result<Self> {
        let Some(Value { bytes, format }) = value else {
            return Ok(Self { key, found: false, value: None, encoding: None });
        };
        let (json, encoding) = match (str::from_utf8(bytes), format) {
            (Ok(text), Format::Json) => (one_line(text), None),
            (Ok(text), _) => (to_raw_value(text), None),
            (Err(_), _) => (to_raw_value(&STANDARD.encode(bytes)), Some("base64")),
        };
        Ok(Self { key, found: true, value: Some(json.map_err(|_| not_json())?), encoding })
    }
}

/// Whether a set has a key.
#[derive(Serialize)]
pub(crate) struct Member<'a> {
    pub key: &'a str,
    pub found: bool,
}

/// The result of a search.
#[derive(Serialize)]
pub(crate) struct Searched<'a> {
    pub query: &'a str,
    pub results: Vec<Box<RawValue>>,
    pub complete: bool,
}

impl<'a> Searched<'a> {
    pub fn new(query: &'a str, Matches { results, complete, .. }: Matches) -> Result<Self> {
        let object = |text: &String| one_line(text).ok().filter(|json| json.get().starts_with('{'));
        let results = results.iter().map(object).collect::<Option<_>>().ok_or_else(not_json)?;
        Ok(Self { query, results, complete })
    }
}

/// It is parsed so that a server cannot add fields or lines, and kept raw so that numbers such as
/// 0.10 stay as they were written.
fn one_line(json: &str) -> serde_json::Result<Box<RawValue>> {
    RawValue::from_string(json.replace(['\r', '\n'], ""))
}

fn not_json() -> unasked_core::Error {
    ErrorKind::InvalidAnswer.because("the value is not the JSON it should be").after_decoding()
}
