//! A row with its cells by name, for the kinds that do not store a value under each key.

use std::borrow::Cow;
use std::fmt;

use anyhow::Result;
use serde_json::value::RawValue;
use unasked_core::vault::delimited::same_name;

use super::origin::Origin;
use crate::import::json;

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Text(&'a str),
    Json(&'a RawValue),
}

impl<'a> Cell<'a> {
    /// A JSON value other than a string is written as JSON.
    pub fn text(self) -> Result<Cow<'a, str>> {
        match self {
            Self::Text(text) => Ok(text.into()),
            Self::Json(value) => json::text_of(value),
        }
    }

    /// The same, with no text for `null`.
    pub fn text_or_blank(self) -> Result<Cow<'a, str>> {
        match self {
            Self::Json(value) if value.get() == "null" => Ok("".into()),
            _ => self.text(),
        }
    }
}

/// The cells as one JSON object, on one line.
pub fn object<'a>(cells: impl Iterator<Item = (&'a str, Cell<'a>)>) -> String {
    let members = cells.map(|(name, cell)| match cell {
        Cell::Text(text) => format!("{}:{}", json::string(name), json::string(text)),
        Cell::Json(value) => format!("{}:{}", json::string(name), json::compact(value)),
    });
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

/// It is displayed as its place in the input.
pub struct Row<'a> {
    /// The text of the key's column, and that column's name.
    pub key: &'a str,
    pub key_column: &'a str,
    /// A JSON object may lack fields that others have.
    pub cells: &'a [(&'a str, Cell<'a>)],
    /// The file's own names for the columns of [`Options::named`](super::Options::named).
    pub named: &'a [String],
    /// How many columns the file has, and what separates them unless it is JSON.
    pub columns: usize,
    pub delimiter: Option<char>,
    pub(super) origin: Origin,
    pub(super) files: &'a [String],
}

impl<'a> Row<'a> {
    pub fn cell(&self, name: &str) -> Option<Cell<'a>> {
        self.cells.iter().find(|(other, _)| same_name(other, name)).map(|&(_, cell)| cell)
    }

    /// The cells of those columns that it has, in the order of `names`.
    pub fn cells_of(&self, names: &'a [String]) -> impl Iterator<Item = (&'a str, Cell<'a>)> {
        let firsts = (0..).zip(names).filter(|&(at, name)| !names[..at].contains(name));
        firsts.filter_map(|(_, name)| Some((name.as_str(), self.cell(name)?)))
    }

    pub fn line(&self) -> u64 {
        self.origin.line
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.origin.describe(self.files))
    }
}
