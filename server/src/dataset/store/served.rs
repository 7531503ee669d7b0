//! The manifest that clients get.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use unasked_core::protocol::Id;

use super::as_hex;

/// A version of a dataset. Further fields may describe it for people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = Manifest)]
pub(crate) struct Served {
    /// The version of this document's format.
    pub format: u64,
    /// The dataset's name in paths.
    pub name: String,
    /// `passwords`, `table`, `files`, `array`, `credentials`, `set`, `ranges` or `search`.
    pub kind: String,
    /// The scheme that fetches rows.
    pub engine: String,
    /// How keys lead to rows.
    pub layout: String,
    /// How many records there are.
    pub records: u64,
    /// The memory that it takes on the server.
    pub bytes: u64,
    /// When this version was built.
    #[schema(format = DateTime)]
    pub built_at: String,
    /// Changes with the data. In hexadecimal.
    #[serde(with = "as_hex")]
    #[schema(value_type = String)]
    pub version: Id,
    /// All that a client needs to make a query, and all that it relies on. In hexadecimal.
    #[serde(with = "as_hex")]
    #[schema(value_type = String)]
    pub descriptor: Vec<u8>,
    /// Only from a server that holds a part of the table: its number from 0, and how many there are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<[u32; 2]>,
    #[serde(flatten)]
    #[schema(ignore, value_type = Object)]
    pub details: Map<String, Value>,
}

/// Every dataset of a server.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub(crate) struct Manifests {
    pub datasets: Vec<Served>,
}
