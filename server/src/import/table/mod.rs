//! Tables: a key and a value from each row of CSV, TSV, JSON or JSON Lines.

mod dialect;
mod json;
mod repeats;
mod sheet;

use std::borrow::Cow;
use std::fmt::Display;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use unasked_core::protocol::{ValueForm, normalize};
use unasked_core::vault::delimited::same_name;

pub use dialect::Dialect;
use repeats::{Duplicates, Repeats};

use super::source::Inputs;
use super::summary::{Lengths, Summary};

#[derive(Clone, Default, clap::Args, Serialize, Deserialize)]
#[group(id = "table")]
pub struct Options {
    /// The column that holds the keys, by name or number [default: the first]
    #[arg(long, value_name = "COLUMN")]
    pub key: Option<String>,
    /// A column that holds the value; repeat it for several [default: all the others]
    #[arg(long = "value", value_name = "COLUMN")]
    pub values: Vec<String>,
    /// Match keys whatever their case
    #[arg(long)]
    pub fold_case: bool,
    /// Which values to keep when a key repeats [default: stop with an error]
    #[arg(long, value_name = "WHICH")]
    pub duplicates: Option<Duplicates>,
    /// The first row is data, and the columns are named 1, 2, 3 and so on
    #[arg(long)]
    pub no_header: bool,
    /// The key's column in the build, which an update takes before the first.
    #[arg(skip)]
    #[serde(skip)]
    pub usual_key: Option<String>,
}

/// How a table was read, which its updates follow.
#[derive(Serialize, Deserialize)]
pub struct Remembered {
    #[serde(flatten)]
    pub options: Options,
    pub key_column: String,
}

impl Options {
    /// These options, and those of an earlier reading where they are silent.
    pub fn or(self, Remembered { options: earlier, key_column }: Remembered) -> Self {
        Self {
            usual_key: Some(key_column),
            key: self.key.or(earlier.key),
            values: if self.values.is_empty() { earlier.values } else { self.values },
            fold_case: earlier.fold_case,
            duplicates: self.duplicates.or(earlier.duplicates),
            no_header: self.no_header || earlier.no_header,
        }
    }
}

/// Gives the keys of tables that have the key's column, and each line of any other file.
pub fn read_keys(
    inputs: &Inputs,
    Remembered { options, key_column }: &Remembered,
    dialect: &Dialect,
    summary: &mut Summary,
    mut add: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let options = Options { duplicates: Some(Duplicates::First), ..options.clone() };
    let key = Some(key_column.clone());
    let keys_only = Options { values: vec![key_column.clone()], key, ..options.clone() };
    for source in &inputs.sources {
        let mut lines = inputs.lines(source)?;
        let sample = lines.sample()?;
        let has_header =
            || dialect.guess(&sample, &[key_column], true).is_some_and(|r| r.has_names);
        let mut add_key = |key: &str, _: &[u8]| add(key);
        if json::is_json(source, &sample) {
            json::read(
                source,
                lines,
                &sample,
                &mut Table::new(&options, dialect, summary, &mut add_key),
            )?;
        } else if options.no_header || has_header() {
            sheet::read(
                lines,
                &sample,
                &mut Table::new(&keys_only, dialect, summary, &mut add_key),
            )?;
        } else {
            lines.each_text(summary, &mut add)?;
        }
    }
    summary.form = "keys".into();
    Ok(())
}

/// Gives each distinct key, normalised, with its value. Returns how the values are written.
pub fn read(
    inputs: &Inputs,
    options: &Options,
    dialect: &Dialect,
    summary: &mut Summary,
    mut add: impl FnMut(&str, &[u8]) -> Result<()>,
) -> Result<ValueForm> {
    let mut table = Table::new(options, dialect, summary, &mut add);
    for source in &inputs.sources {
        let mut lines = inputs.lines(source)?;
        let sample = lines.sample()?;
        if json::is_json(source, &sample) {
            json::read(source, lines, &sample, &mut table)?;
        } else {
            sheet::read(lines, &sample, &mut table)?;
        }
    }
    table.summary.require_records(inputs)?;
    table.finish()
}

/// One import, across all its files.
struct Table<'a> {
    options: &'a Options,
    dialect: &'a Dialect,
    summary: &'a mut Summary,
    /// Settled by the first file.
    columns: Option<Columns>,
    files: Vec<String>,
    repeats: Repeats,
    lengths: Lengths,
    out: &'a mut dyn FnMut(&str, &[u8]) -> Result<()>,
}

struct Columns {
    key: String,
    values: Vec<String>,
    /// A value is a JSON object by column name, and not one column's text.
    as_object: bool,
}

/// Where one file has the [`Columns`].
struct Choice {
    key: usize,
    values: Vec<(usize, String)>,
}

enum Cell<'a> {
    Text(&'a str),
    Json(&'a RawValue),
}

/// Where a record came from.
#[derive(Clone, Copy)]
struct Origin {
    file: u32,
    line: u64,
    /// Its place in a JSON document, which may be all on one line. Otherwise 0.
    item: u64,
}

impl<'a> Table<'a> {
    fn new(
        options: &'a Options,
        dialect: &'a Dialect,
        summary: &'a mut Summary,
        out: &'a mut dyn FnMut(&str, &[u8]) -> Result<()>,
    ) -> Self {
        let (columns, files, repeats, lengths) = Default::default();
        Self { options, dialect, summary, columns, files, repeats, lengths, out }
    }

    fn name_file(&mut self, name: &str) -> u32 {
        self.files.push(name.into());
        self.files.len() as u32 - 1
    }

    fn describe(&self, origin: Origin) -> String {
        origin.describe(&self.files)
    }

    /// The names by which a header can be recognised.
    fn expected_names(&self) -> Vec<&str> {
        match &self.columns {
            Some(Columns { key, values, .. }) => {
                values.iter().chain([key]).map(String::as_str).collect()
            }
            None => self.options.values.iter().chain(&self.options.key).map(|n| &**n).collect(),
        }
    }

    /// Picks the key and the values among a file's columns, of which there is at least one.
    fn choose(&mut self, names: &[String], place: &impl Display) -> Result<Choice> {
        let find = |name: &String| {
            let numbered = name.parse().ok().filter(|number| (1..=names.len()).contains(number));
            let found = names.iter().position(|column| same_name(column, name));
            found.or(numbered.map(|number| number - 1)).with_context(|| {
                let columns = quoted(names);
                format!("{place}: no column {name:?} among {columns}; see --key and --value")
            })
        };
        if self.columns.is_none() {
            let usual = self.options.usual_key.as_ref().and_then(|name| find(name).ok());
            let key = self.options.key.as_ref().map_or(Ok(usual.unwrap_or(0)), find)?;
            let mut chosen = Vec::new();
            for name in &self.options.values {
                let at = find(name)?;
                chosen.extend((!chosen.contains(&at)).then_some(at));
            }
            if chosen.is_empty() {
                chosen.extend((0..names.len()).filter(|&at| at != key));
            }
            let values: Vec<_> = chosen.into_iter().map(|at| names[at].clone()).collect();
            let as_object = values.len() > 1;
            self.columns = Some(Columns { key: names[key].clone(), values, as_object });
        }
        let columns = self.columns.as_ref().expect("they were just chosen");
        let values = columns.values.iter().map(|name| Ok((find(name)?, name.clone())));
        let choice = Choice { key: find(&columns.key)?, values: values.collect::<Result<_>>()? };
        ensure!(
            !self.options.values.is_empty() || names.len() == choice.values.len() + 1,
            "{place}: the columns {} are not those of the first file; choose some with --value",
            quoted(names)
        );
        Ok(choice)
    }

    /// Makes the values objects even if they have one field.
    fn keep_objects_whole(&mut self, place: &impl Display) -> Result<()> {
        if let Some(columns) = self.columns.as_mut().filter(|columns| !columns.as_object) {
            let is_first = self.summary.read == 0;
            ensure!(is_first, "{place}: its values are objects, unlike those before; see --value");
            columns.as_object = true;
        }
        Ok(())
    }

    fn add<'c>(
        &mut self,
        key: &str,
        cells: impl Iterator<Item = (&'c str, Cell<'c>)>,
        origin: Origin,
    ) -> Result<()> {
        self.summary.read += 1;
        let key = normalize(key, self.options.fold_case);
        if key.is_empty() {
            self.summary.skipped.add("no key", || origin.describe(&self.files));
            return Ok(());
        }
        let value = self.value_of(cells).with_context(|| self.describe(origin))?;
        let rule = self.options.duplicates;
        if self.repeats.admit(&key, &value, origin, rule, &self.files, self.summary)? {
            self.emit(&key, &value, origin)?;
        }
        Ok(())
    }

    fn value_of<'c>(
        &self,
        mut cells: impl Iterator<Item = (&'c str, Cell<'c>)>,
    ) -> Result<Cow<'c, str>> {
        if !self.has_objects() {
            return match cells.next() {
                None => Ok("".into()),
                Some((_, Cell::Text(text))) => Ok(text.into()),
                Some((_, Cell::Json(value))) => json::text_of(value),
            };
        }
        let members = cells.map(|(name, cell)| match cell {
            Cell::Text(text) => format!("{}:{}", json::string(name), json::string(text)),
            Cell::Json(value) => format!("{}:{}", json::string(name), json::compact(value)),
        });
        Ok(format!("{{{}}}", members.collect::<Vec<_>>().join(",")).into())
    }

    fn has_objects(&self) -> bool {
        self.columns.as_ref().is_some_and(|columns| columns.as_object)
    }

    fn emit(&mut self, key: &str, value: &str, origin: Origin) -> Result<()> {
        let name = || format!("the value of {key:?} ({})", origin.describe(&self.files));
        self.lengths.add(value.len() as u64, name)?;
        (self.out)(key, value.as_bytes())
    }

    fn finish(mut self) -> Result<ValueForm> {
        let (objects, lists) =
            (self.has_objects(), self.options.duplicates == Some(Duplicates::All));
        for held in self.repeats.take_held() {
            let values = held.values.into_iter();
            let values = values.map(|v| if lists && !objects { json::string(&v) } else { v });
            let joined = values.collect::<Vec<_>>().join(",");
            self.emit(&held.key, &if lists { format!("[{joined}]") } else { joined }, held.origin)?;
        }
        self.summary.note_lengths(&self.lengths);
        if let Some(Columns { key, values, .. }) = &self.columns {
            let values = if values.is_empty() { "none".into() } else { quoted(values) };
            self.summary.form = format!("key {key:?}, value {values}");
            self.summary.key_column = Some(key.clone());
        }
        Ok(match (objects, lists) {
            (false, false) => ValueForm::Text,
            (true, false) => ValueForm::Object,
            (false, true) => ValueForm::TextList,
            (true, true) => ValueForm::ObjectList,
        })
    }
}

impl Origin {
    fn describe(self, files: &[String]) -> String {
        let (file, line) = (&files[self.file as usize], self.line);
        match self.item {
            0 => format!("{file}, line {line}"),
            item => format!("{file}, line {line} (item {item})"),
        }
    }
}

/// The first names, for a message.
fn quoted(names: &[String]) -> String {
    const SHOWN: usize = 20;
    let shown = names.iter().take(SHOWN).map(|name| format!("{name:?}"));
    shown.chain((names.len() > SHOWN).then(|| "…".into())).collect::<Vec<_>>().join(", ")
}
