//! The records of a search: from each row, the texts that find it, what it shows, and any rank.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use unasked_core::protocol::normalize;
use unasked_core::protocol::search::{Document, MAX_SHOWN_BYTES};
use unasked_core::vault::delimited::same_name;

use super::dialect::Dialect;
use super::keys::excerpt;
use super::source::Inputs;
use super::summary::Summary;
use super::table::{self, Cell, Row, TableFile};

/// Columns are given by name or by number.
#[derive(Clone, Default)]
pub struct Options {
    /// With a key, that column identifies a record. Otherwise its texts and what it shows do.
    pub table: table::Options,
    /// If there are none, all but the rank's.
    pub text: Vec<String>,
    /// If there are none, all.
    pub show: Vec<String>,
    pub rank: Option<String>,
}

pub struct Record {
    pub key: Option<String>,
    pub document: Document,
    /// A blank cell gives none, which comes after every number.
    pub rank: Option<f64>,
}

/// The first file's own names for some columns, if they were asked for.
#[derive(Default)]
pub struct Names {
    pub key: Option<String>,
    pub rank: Option<String>,
}

/// Calls `add` with each record and its place.
pub fn read(
    inputs: &Inputs,
    options: &Options,
    dialect: &Dialect,
    summary: &mut Summary,
    mut add: impl FnMut(Record, &Row, &mut Summary) -> Result<()>,
) -> Result<Names> {
    let Options { text, show, rank, .. } = options;
    let named = text.iter().chain(show).chain(rank).cloned().collect();
    let (table, mut found) = (table::Options { named, ..options.table.clone() }, Names::default());
    for source in &inputs.sources {
        let file = TableFile::sampled(source, inputs.text(source)?)?;
        file.read_rows(inputs, &table, dialect, summary, &mut |row, summary| {
            summary.read += 1;
            let (text, rest) = row.named.split_at(text.len());
            let (show, rank) = rest.split_at(show.len());
            if summary.read == 1 {
                found = Names {
                    key: table.key.as_ref().map(|_| row.key_column.into()),
                    rank: rank.first().cloned(),
                };
            }
            let record = record_of(&row, text, show, rank.first(), table.key.is_some());
            let record = record.with_context(|| row.to_string())?;
            if record.key.as_ref().is_some_and(String::is_empty) {
                summary.skipped.add("no key", || row.to_string());
            } else if record.document.texts.iter().all(|text| text.trim().is_empty()) {
                summary.skipped.add("no text to find it by", || row.to_string());
            } else {
                add(record, &row, summary)?;
            }
            Ok(())
        })?;
    }
    let names = |names: &[String]| {
        if names.is_empty() { "every column".into() } else { table::quoted(names) }
    };
    summary.form = format!("found by {}, showing {}", names(text), names(show));
    summary.require_records(inputs)?;
    Ok(found)
}

fn record_of(
    row: &Row,
    text: &[String],
    show: &[String],
    rank: Option<&String>,
    has_key: bool,
) -> Result<Record> {
    let texts: Result<Vec<_>> = if text.is_empty() {
        let is_rank = |name: &str| rank.is_some_and(|rank| same_name(rank, name));
        row.cells
            .iter()
            .filter(|(name, _)| !is_rank(name))
            .map(|&(_, cell)| words_of(cell))
            .collect()
    } else {
        text.iter().map(|name| row.cell(name).map_or(Ok(String::new()), words_of)).collect()
    };
    let shown = match show {
        [] => table::object(row.cells.iter().copied()),
        named => table::object(row.cells_of(named)),
    };
    ensure!(
        shown.len() <= MAX_SHOWN_BYTES,
        "the record shows {} bytes, and the limit is {MAX_SHOWN_BYTES}. Choose fewer columns with \
         --show, and keep long texts in a table",
        shown.len()
    );
    let rank = rank.and_then(|name| row.cell(name)).map_or(Ok("".into()), Cell::text_or_blank)?;
    let number = rank.trim().parse().ok().filter(|number: &f64| number.is_finite());
    ensure!(
        number.is_some() || rank.trim().is_empty(),
        "the rank {} is not a plain number, such as 1200 or 0.5",
        excerpt(&rank)
    );
    let key = has_key.then(|| normalize(row.key, false));
    Ok(Record { key, document: Document { texts: texts?, shown }, rank: number })
}

/// A cell's text. In a JSON array or object, that is its strings and numbers without their names.
fn words_of(cell: Cell) -> Result<String> {
    fn gather(value: &Value, out: &mut String) {
        match value {
            Value::String(text) => out.extend([text, " "]),
            Value::Number(number) => out.extend([&number.to_string(), " "]),
            Value::Array(items) => items.iter().for_each(|item| gather(item, out)),
            Value::Object(members) => members.values().for_each(|member| gather(member, out)),
            Value::Null | Value::Bool(_) => {}
        }
    }
    match cell {
        Cell::Json(value) if value.get().starts_with(['[', '{']) => {
            let mut words = String::new();
            gather(&serde_json::from_str(value.get())?, &mut words);
            Ok(words)
        }
        _ => Ok(cell.text_or_blank()?.into()),
    }
}
