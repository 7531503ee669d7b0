//! Values under text keys.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::builder::PossibleValue;
use serde::{Deserialize, Serialize};
use unasked_core::layout::Census;
use unasked_core::protocol::{Content, KeyRule, ValueForm};

use super::building::{Builder, Entries, Job};
use super::flags::{DialectFlags, Paths};
use super::protect::{AddRecord, BuildKey, ProtectFlags, plain_text_case, text_entries};
use super::rows::{self, RowFlags, RuleName, SpellingFlags, StoredRows};
use super::updating::{Action, Edit, Updater, census_by_length, read_unless_empty};
use crate::dataset::Notes;
use crate::dataset::build::Keyed;
use crate::dataset::update::Relayout;
use crate::import::table::{self, Duplicates, Found, Options};
use crate::import::{Inputs, Summary};

#[derive(clap::Args)]
pub struct ColumnFlags {
    #[command(flatten)]
    pub rows: RowFlags,
    /// A column that holds the value; repeat it for several [default: all the others]
    #[arg(long = "value", value_name = "COLUMN")]
    pub values: Vec<String>,
    #[command(flatten)]
    pub spelling: SpellingFlags,
    /// Which values to keep when a key repeats [default: stop with an error]
    #[arg(long, value_name = "WHICH")]
    duplicates: Option<Duplicates>,
}

impl clap::ValueEnum for Duplicates {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::First, Self::Last, Self::All]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::First => ("first", "The earliest"),
            Self::Last => ("last", "The latest"),
            Self::All => ("all", "Every one: each key's value is then a JSON array"),
        };
        Some(PossibleValue::new(name).help(help))
    }
}

/// How a build read its files, as the manifest stores it for updates. This is a stored format: its
/// fields keep their names and order, and a new one needs a default.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct StoredColumns {
    key: Option<String>,
    values: Vec<String>,
    fold_case: bool,
    duplicates: Option<Duplicates>,
    no_header: bool,
    /// The name of the column that the keys were in, whether `key` chose it or not.
    key_column: String,
    /// What `--columns` named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    names: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    also_keys: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    limit: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    region: Option<String>,
}

impl StoredColumns {
    /// For a table that was built from no file. An update's file has the key, and then the value.
    pub fn of_pairs(rule: KeyRule) -> Self {
        let fold_case = matches!(rule, KeyRule::Text { fold_case: true, .. });
        Self { fold_case, key_column: "key".into(), ..Self::default() }
    }
}

impl ColumnFlags {
    /// The options for text keys, as a build with only these flags has them.
    #[cfg(any(test, fuzzing))]
    pub fn options(&self) -> Options {
        let text = clap::ValueEnum::from_str("text", false).unwrap();
        self.options_after(StoredColumns::default(), self.spelling.rule(text).unwrap()).unwrap()
    }

    /// These flags where they were given, and otherwise the build's.
    fn options_after(&self, built: StoredColumns, rule: KeyRule) -> Result<Options> {
        let StoredColumns { key, no_header, names, limit, .. } = built;
        let duplicates = self.duplicates.or(built.duplicates).or(limit.map(|_| Duplicates::All));
        let keeps_lists = duplicates == Some(Duplicates::All);
        ensure!(
            keeps_lists || limit.is_none(),
            "--limit keeps lists, so it needs --duplicates all"
        );
        Ok(Options {
            default_key: Some(built.key_column).filter(|name| !name.is_empty()),
            values: if self.values.is_empty() { built.values } else { self.values.clone() },
            named: built.also_keys,
            keys: self.spelling.keys(rule, built.region.as_deref())?,
            duplicates,
            limit,
            ..self.rows.options(StoredRows { key, no_header, names })
        })
    }
}

#[derive(clap::Args)]
pub struct TableBuilder {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    columns: ColumnFlags,
    /// What the keys are, so that their spellings match: text, host, email or phone
    #[arg(long = "keys", value_name = "RULE", default_value = "text", hide_possible_values = true)]
    rule: RuleName,
    /// Another column that finds the same record, whose value then has every column; repeat it for several
    #[arg(long = "also-key", value_name = "COLUMN")]
    also_keys: Vec<String>,
    /// Keep only the first N values of a key that repeats, as {"count": all, "values": […]}
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    #[command(flatten)]
    dialect: DialectFlags,
    #[command(flatten)]
    protect: ProtectFlags,
}

impl Builder for TableBuilder {
    fn paths(&self) -> &[PathBuf] {
        &self.paths.inputs
    }

    fn is_protected(&self) -> bool {
        self.protect.protect
    }

    fn entries(&self, job: &Job, summary: &mut Summary) -> Result<Entries> {
        let rule = self.columns.spelling.rule(self.rule)?;
        let stored = StoredColumns {
            also_keys: self.also_keys.clone(),
            limit: self.limit,
            ..Default::default()
        };
        let (options, dialect) =
            (self.columns.options_after(stored, rule)?, self.dialect.dialect());
        let inputs = self.paths.open(job, summary)?;
        entries(job, rule, &self.protect, |add| {
            let Found { values: form, key_column } =
                table::read(&inputs, &options, &dialect, summary, add)?;
            let Options { key, values, named, duplicates, limit, no_header, .. } = options;
            let stored = StoredColumns {
                key,
                values,
                duplicates,
                no_header,
                key_column,
                names: self.paths.text.stated().columns,
                also_keys: named,
                limit,
                region: self.columns.spelling.region.clone(),
                ..StoredColumns::of_pairs(rule)
            };
            Ok((form, stored))
        })
    }
}

/// Makes a table of the records that `read` adds, whose keys are in their one spelling.
pub(super) fn entries(
    job: &Job,
    rule: KeyRule,
    protect: &ProtectFlags,
    read: impl FnOnce(AddRecord) -> Result<(ValueForm, StoredColumns)>,
) -> Result<Entries> {
    ensure!(rule != KeyRule::Url, "only `unasked build set` takes --keys url");
    let (build_key, mut records) = (protect.key(job)?, Keyed::new(job.scratch)?);
    let oprf = build_key.as_ref().map(|key| &key.oprf);
    let (values, stored) = text_entries(oprf, rule, read, |key, value| records.add(key, value))?;
    let protected = build_key.as_ref().map(BuildKey::protection);
    Ok(Entries {
        staged: records.finish()?,
        content: match plain_text_case(rule) {
            Some(fold_case) => Content::Table { fold_case, values, protected },
            None => Content::RuledTable { rule, values, protected },
        },
        oprf_key_id: build_key.and_then(|key| key.id),
        notes: Notes { columns: serde_json::to_value(stored)?, ..Notes::default() },
    })
}

pub struct TableUpdater<'a> {
    pub rule: KeyRule,
    /// What the dataset's values are.
    pub form: ValueForm,
    pub columns: &'a ColumnFlags,
    pub dialect: &'a DialectFlags,
}

impl TableUpdater<'_> {
    fn read(&self, inputs: &Inputs, edit: &mut Edit, summary: &mut Summary) -> Result<()> {
        let built: StoredColumns = rows::stored(edit.notes)?;
        if !built.also_keys.is_empty() {
            let warning = "only the keys in this file change. A record stays under any --also-key \
                           that it had before, until --remove names that key";
            summary.warnings.push(warning.into());
        }
        let key_column = self.columns.rows.key.clone().unwrap_or(built.key_column.clone());
        let (options, dialect) =
            (self.columns.options_after(built, self.rule)?, self.dialect.dialect());
        let action = edit.action;
        let read = |add: AddRecord| match action {
            Action::Add => {
                let found = table::read(inputs, &options, &dialect, summary, add)?.values;
                ensure!(
                    found == self.form,
                    "{inputs}: each key has {}, and in the dataset {}; see --value and --duplicates",
                    describe(found),
                    describe(self.form)
                );
                Ok(())
            }
            Action::Remove => {
                let remove = |key: &str| add(key, &[]);
                table::read_keys(inputs, &options, &key_column, &dialect, summary, remove)
            }
        };
        text_entries(edit.oprf, self.rule, read, |key, value| edit.apply(key, value))
    }
}

impl Updater for TableUpdater<'_> {
    fn read_changes(&mut self, path: &Path, edit: &mut Edit) -> Result<Option<Summary>> {
        read_unless_empty(path, edit.text, |inputs, summary| self.read(inputs, edit, summary))
    }
}

impl Relayout for TableUpdater<'_> {
    fn census(&self, values: &mut dyn Iterator<Item = &[u8]>) -> Census {
        census_by_length(values)
    }
}

fn describe(form: ValueForm) -> &'static str {
    match form {
        ValueForm::Text => "one text",
        ValueForm::Object => "several columns",
        ValueForm::TextList => "a list of texts",
        _ => "a list of rows",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_columns_keep_their_released_form() {
        let released = r#"{"key":null,"values":["v"],"fold_case":true,"duplicates":"all","no_header":false,"key_column":"k"}"#;
        let stored: StoredColumns = serde_json::from_str(released).unwrap();
        assert_eq!(serde_json::to_string(&stored).unwrap(), released);
    }
}
