//! Makes a key and a value of each row, in the same way for every format.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use anyhow::{Context, Result, ensure};
use unasked_core::protocol::ValueForm;

use super::origin::{Origin, Record};
use super::repeats::{Duplicates, Repeats, Sink};
use super::row::{Cell, Row, object};
use crate::import::cells::fold_name;
use crate::import::dialect::Dialect;
use crate::import::json;
use crate::import::keys::{Keys, excerpt};
use crate::import::source::Inputs;
use crate::import::summary::{Lengths, Summary};

/// Which columns to read, and how. A column is given by its name, or by its number from 1.
#[derive(Clone, Default)]
pub struct Options {
    pub key: Option<String>,
    /// The column for keys when `key` is `None`, if the file has it. Otherwise it is the first.
    pub default_key: Option<String>,
    /// The columns of the value. If there are none, it has all but the key's.
    pub values: Vec<String>,
    /// Further columns that the caller needs. In a table they hold more keys for each value, which
    /// then has the key's column too.
    pub named: Vec<String>,
    pub keys: Keys,
    pub duplicates: Option<Duplicates>,
    /// Under [`Duplicates::All`], the most values to keep for a key, beside their full count.
    pub limit: Option<u64>,
    pub no_header: bool,
    /// Whether to take the first row for the header even if it looks like data.
    pub trust_header: bool,
    /// The names of the columns of a file without a header, unless the inputs state others.
    pub default_names: Vec<String>,
}

impl Options {
    pub(super) fn canonical(&self, key: &str) -> Result<String> {
        let canonical = self.keys.canonical(key).with_context(|| excerpt(key))?;
        Ok(String::from_utf8(canonical)?)
    }
}

/// Where a table's rows go.
pub(super) enum Out<'a> {
    /// Each distinct key, with its value.
    Values(&'a mut dyn FnMut(&str, &[u8]) -> Result<()>),
    Rows(&'a mut dyn FnMut(Row, &mut Summary) -> Result<()>),
}

/// What a whole input turned out to be.
pub struct Found {
    pub values: ValueForm,
    pub key_column: String,
}

/// One import, across all its files.
pub(super) struct Table<'a> {
    pub inputs: &'a Inputs,
    pub options: &'a Options,
    pub dialect: &'a Dialect,
    pub summary: &'a mut Summary,
    /// The first file decides these.
    pub columns: Option<Columns>,
    /// That of the file that is being read, unless it is JSON.
    pub delimiter: Option<char>,
    files: Vec<String>,
    repeats: Repeats,
    lengths: Lengths,
    out: Out<'a>,
}

pub(super) struct Columns {
    pub key: String,
    pub values: Vec<String>,
    /// Whether a value is a JSON object by column name, rather than one column's text.
    pub as_object: bool,
    /// The file's own names for [`Options::named`].
    named: Vec<String>,
    /// How many columns the first file has.
    count: usize,
}

/// The positions of the [`Columns`] in one file.
pub(super) struct Positions {
    pub key: usize,
    pub values: Vec<(usize, String)>,
}

impl<'a> Table<'a> {
    pub fn new(
        inputs: &'a Inputs,
        options: &'a Options,
        dialect: &'a Dialect,
        summary: &'a mut Summary,
        out: Out<'a>,
    ) -> Self {
        let (columns, files, lengths) = Default::default();
        let repeats = Repeats::new(options.duplicates, options.limit, &inputs.scratch);
        Self {
            inputs,
            options,
            dialect,
            summary,
            columns,
            delimiter: None,
            files,
            repeats,
            lengths,
            out,
        }
    }

    /// Whether [`Table::add`] wants every cell of a row, and picks those of the value itself.
    pub fn takes_whole_rows(&self) -> bool {
        self.gives_rows() || !self.options.named.is_empty()
    }

    pub fn gives_rows(&self) -> bool {
        matches!(self.out, Out::Rows(_))
    }

    pub fn add_file_name(&mut self, name: &str) -> u32 {
        self.files.push(name.into());
        self.files.len() as u32 - 1
    }

    pub fn describe(&self, origin: Origin) -> String {
        origin.describe(&self.files)
    }

    /// The names that the user gave the columns. There are none if the files have their own.
    pub fn stated_names(&self) -> &'a [String] {
        let stated = &self.inputs.stated.columns;
        if stated.is_empty() { &self.options.default_names } else { stated }
    }

    /// The names by which a header can be recognised.
    pub fn expected_names(&self) -> Vec<&str> {
        match &self.columns {
            Some(Columns { key, values, .. }) => {
                values.iter().chain([key]).map(String::as_str).collect()
            }
            None => {
                let Options { values, named, key, .. } = self.options;
                values.iter().chain(named).chain(key).map(String::as_str).collect()
            }
        }
    }

    /// Picks the key and the values among a file's columns, of which there is at least one.
    pub fn choose(&mut self, names: &[String], place: &impl Display) -> Result<Positions> {
        // In reverse, so that the first of two equal names wins.
        let by_name: HashMap<_, _> =
            names.iter().enumerate().rev().map(|(at, name)| (fold_name(name), at)).collect();
        let find = |name: &String| {
            let numbered = name.parse().ok().filter(|number| (1..=names.len()).contains(number));
            let found = by_name.get(&fold_name(name)).copied();
            found.or(numbered.map(|number| number - 1)).with_context(|| {
                let columns = quoted(names);
                let flags =
                    if self.options.named.contains(name) { "" } else { "; see --key and --value" };
                format!("{place}: no column {name:?} among {columns}{flags}")
            })
        };
        let whole_rows = self.takes_whole_rows();
        if self.columns.is_none() {
            let default = self.options.default_key.as_ref().and_then(|name| find(name).ok());
            let key = self.options.key.as_ref().map_or(Ok(default.unwrap_or(0)), find)?;
            let (mut chosen, mut seen) = (Vec::new(), HashSet::new());
            for name in &self.options.values {
                let at = find(name)?;
                chosen.extend(seen.insert(at).then_some(at));
            }
            if chosen.is_empty() {
                chosen.extend((0..names.len()).filter(|&at| at != key || whole_rows));
            }
            let values: Vec<_> = chosen.into_iter().map(|at| names[at].clone()).collect();
            let as_object = values.len() > 1;
            let named = self.options.named.iter().map(|name| Ok(names[find(name)?].clone()));
            let (named, count) = (named.collect::<Result<_>>()?, names.len());
            self.columns =
                Some(Columns { key: names[key].clone(), values, as_object, named, count });
        }
        let columns = self.columns.as_ref().expect("they were just chosen");
        let further = columns.named.iter().filter(|name| !columns.values.contains(name));
        let values =
            columns.values.iter().chain(further).map(|name| Ok((find(name)?, name.clone())));
        let positions =
            Positions { key: find(&columns.key)?, values: values.collect::<Result<_>>()? };
        ensure!(
            !self.options.values.is_empty() || names.len() == columns.count,
            "{place}: the columns {} are not those of the first file; choose some with --value",
            quoted(names)
        );
        Ok(positions)
    }

    /// Makes the values objects even if they have one field.
    pub fn keep_objects_whole(&mut self, place: &impl Display) -> Result<()> {
        if let Some(columns) = self.columns.as_mut().filter(|columns| !columns.as_object) {
            let is_first = self.summary.read == 0;
            ensure!(is_first, "{place}: its values are objects, unlike those before; see --value");
            columns.as_object = true;
        }
        Ok(())
    }

    pub fn add<'c>(
        &mut self,
        key: &str,
        cells: impl Iterator<Item = (&'c str, Cell<'c>)>,
        origin: Origin,
    ) -> Result<()> {
        let cells: Vec<_> = cells.collect();
        let (key_column, named, columns) = match &self.columns {
            Some(Columns { key, named, count, .. }) => (key.as_str(), &named[..], *count),
            None => ("", &[][..], 0),
        };
        let (files, delimiter) = (&self.files, self.delimiter);
        let row = Row { key, key_column, cells: &cells, named, columns, delimiter, origin, files };
        if let Out::Rows(each) = &mut self.out {
            return each(row, self.summary);
        }

        self.summary.read += 1;
        let (keys, value) = self.keys_and_value(&row).with_context(|| row.to_string())?;
        if keys.is_empty() {
            self.summary.skipped.add("no key", || origin.describe(&self.files));
        }
        for key in &keys {
            let record = Record { key, value: &value, count: 1, origin };
            self.with_repeats(|repeats, sink| repeats.add(record, sink))?;
        }
        Ok(())
    }

    /// A row's distinct keys, of which there may be none, and its value.
    fn keys_and_value(&self, row: &Row) -> Result<(Vec<String>, String)> {
        let mut keys = vec![self.options.canonical(row.key)?];
        for (_, cell) in row.cells_of(row.named) {
            let key = self.options.canonical(&cell.text_or_blank()?)?;
            keys.extend((!keys.contains(&key)).then_some(key));
        }
        keys.retain(|key| !key.is_empty());
        let value = match &self.columns {
            _ if keys.is_empty() => "".into(),
            Some(Columns { values, .. })
                if self.takes_whole_rows() && !self.options.values.is_empty() =>
            {
                self.value_of(row.cells_of(values))?
            }
            _ => self.value_of(row.cells.iter().copied())?,
        };
        let is_listed_text =
            self.options.duplicates == Some(Duplicates::All) && !self.has_objects();
        Ok((keys, if is_listed_text { json::string(&value) } else { value.into() }))
    }

    /// Calls `step` with the repeats, and with a sink for the records that they let through.
    fn with_repeats(
        &mut self,
        step: impl FnOnce(&mut Repeats, &mut Sink) -> Result<()>,
    ) -> Result<()> {
        let store = &mut |Record { key, value, origin, .. }: Record| {
            let name = || format!("the value of {key:?} ({})", origin.describe(&self.files));
            self.lengths.add(value.len() as u64, name)?;
            match &mut self.out {
                Out::Values(add) => add(key, value.as_bytes()),
                Out::Rows(_) => Ok(()),
            }
        };
        step(&mut self.repeats, &mut Sink { files: &self.files, summary: self.summary, store })
    }

    fn value_of<'c>(
        &self,
        mut cells: impl Iterator<Item = (&'c str, Cell<'c>)>,
    ) -> Result<Cow<'c, str>> {
        if self.has_objects() {
            return Ok(object(cells).into());
        }
        cells.next().map_or(Ok("".into()), |(_, cell)| cell.text())
    }

    fn has_objects(&self) -> bool {
        self.columns.as_ref().is_some_and(|columns| columns.as_object)
    }

    pub fn finish(mut self) -> Result<Found> {
        let (objects, lists) =
            (self.has_objects(), self.options.duplicates == Some(Duplicates::All));
        self.with_repeats(Repeats::finish)?;
        self.summary.warn_of_long_value(&self.lengths);
        if let Some(Columns { key, values, .. }) = &self.columns {
            let values = if values.is_empty() { "none".into() } else { quoted(values) };
            self.summary.form = format!("key {key:?}, value {values}");
        }
        let values = match (objects, lists) {
            _ if self.options.limit.is_some() => ValueForm::Object,
            (false, false) => ValueForm::Text,
            (true, false) => ValueForm::Object,
            (false, true) => ValueForm::TextList,
            (true, true) => ValueForm::ObjectList,
        };
        Ok(Found {
            values,
            key_column: self.columns.map(|columns| columns.key).unwrap_or_default(),
        })
    }
}

/// Quotes the first few names, for a message.
pub(in crate::import) fn quoted(names: &[String]) -> String {
    const SHOWN: usize = 20;
    let shown = names.iter().take(SHOWN).map(|name| format!("{name:?}"));
    shown.chain((names.len() > SHOWN).then(|| "…".into())).collect::<Vec<_>>().join(", ")
}
