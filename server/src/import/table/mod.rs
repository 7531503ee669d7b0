//! Tables: a key and a value from each row of CSV, TSV, JSON or JSON Lines.

mod delimited;
mod json;
mod origin;
mod records;
mod repeats;
mod row;
mod spill;
mod survey;

use anyhow::Result;

pub(super) use self::records::quoted;
pub use self::records::{Found, Options};
use self::records::{Out, Table};
pub use self::repeats::Duplicates;
pub use self::row::Row;
pub(super) use self::row::{Cell, object};
use super::dialect::Dialect;
use super::source::{Inputs, Source};
use super::summary::Summary;
use super::text::Text;

enum Format {
    Delimited,
    JsonLines,
    JsonDocument,
}

/// A file whose format has been found, and of which nothing has been consumed.
pub(super) struct TableFile<'a> {
    source: &'a Source,
    text: Text,
    sample: String,
    format: Format,
}

impl<'a> TableFile<'a> {
    fn open(inputs: &Inputs, source: &'a Source) -> Result<Self> {
        Self::sampled(source, inputs.text(source)?)
    }

    pub fn sampled(source: &'a Source, mut text: Text) -> Result<Self> {
        let sample = text.data_sample()?;
        let is_json = json::is_json(source, &sample);
        Ok(Self::of(source, text, sample, is_json))
    }

    pub fn of(source: &'a Source, text: Text, sample: String, is_json: bool) -> Self {
        let format = match is_json {
            false => Format::Delimited,
            true if json::has_object_lines(source, &sample) => Format::JsonLines,
            true => Format::JsonDocument,
        };
        Self { source, text, sample, format }
    }

    pub fn sample(&self) -> &str {
        &self.sample
    }

    /// Calls `each` with every row as it is. The caller counts the records.
    pub fn read_rows(
        self,
        inputs: &Inputs,
        options: &Options,
        dialect: &Dialect,
        summary: &mut Summary,
        each: &mut dyn FnMut(Row, &mut Summary) -> Result<()>,
    ) -> Result<()> {
        self.read_into(&mut Table::new(inputs, options, dialect, summary, Out::Rows(each)))
    }

    fn read_into(self, table: &mut Table) -> Result<()> {
        let Self { source, text, sample, format } = self;
        match format {
            Format::Delimited => delimited::read(text.into_lines(), &sample, table),
            Format::JsonLines => json::read_lines(source, text.into_lines(), &sample, table),
            Format::JsonDocument => json::read_document(source, text, table),
        }
    }
}

/// Calls `add` with each distinct key, normalised, and its value.
pub fn read(
    inputs: &Inputs,
    options: &Options,
    dialect: &Dialect,
    summary: &mut Summary,
    mut add: impl FnMut(&str, &[u8]) -> Result<()>,
) -> Result<Found> {
    let mut table = Table::new(inputs, options, dialect, summary, Out::Values(&mut add));
    for source in &inputs.sources {
        TableFile::open(inputs, source)?.read_into(&mut table)?;
    }
    table.summary.require_records(inputs)?;
    table.finish()
}

/// Calls `add` with each key, normalised. A file is read as a table if it is JSON or has `key_column`, and
/// otherwise as a key a line.
pub fn read_keys(
    inputs: &Inputs,
    options: &Options,
    key_column: &str,
    dialect: &Dialect,
    summary: &mut Summary,
    mut add: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let whole_rows =
        Options { duplicates: Some(Duplicates::First), limit: None, ..options.clone() };
    let (key, values) = (Some(key_column.into()), vec![key_column.into()]);
    let keys_only = Options { key, values, ..whole_rows.clone() };
    let keys_by_header = Options { default_names: Vec::new(), ..keys_only.clone() };
    for source in &inputs.sources {
        let file = TableFile::open(inputs, source)?;
        let has_key_column = || {
            dialect
                .guess(&file.sample, &[key_column], true)
                .is_some_and(|it| it.rows[0].column(key_column).is_some())
        };
        // A table without a header has no name to look for, so its shape decides.
        let names = [&inputs.stated.columns, &options.default_names].map(Vec::len);
        let has_stated_columns = || {
            let guess = dialect.guess(&file.sample, &[], false);
            guess.is_some_and(|it| names.contains(&it.rows[0].cells.len()))
        };
        let options = match file.format {
            Format::JsonLines | Format::JsonDocument => &whole_rows,
            Format::Delimited if has_stated_columns() => &keys_only,
            Format::Delimited if has_key_column() => &keys_by_header,
            Format::Delimited if options.no_header => &keys_only,
            Format::Delimited => {
                file.text.into_lines().each_text(summary, |key| add(&options.canonical(key)?))?;
                continue;
            }
        };
        let mut add_key = |key: &str, _: &[u8]| add(key);
        let mut table = Table::new(inputs, options, dialect, summary, Out::Values(&mut add_key));
        file.read_into(&mut table)?;
        table.finish()?;
    }
    summary.form = "keys".into();
    Ok(())
}
