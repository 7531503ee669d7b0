//! How the kinds that read rows find their key, in a build and in the updates after it.

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValue;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use unasked_core::protocol::{KeyReader, KeyRule, Region};

use crate::dataset::Notes;
use crate::import::{Keys, table};

#[derive(clap::Args)]
pub struct RowFlags {
    /// The column that holds the keys, by name or number [default: the first]
    #[arg(long, value_name = "COLUMN")]
    pub key: Option<String>,
    /// The first row is data, and the columns are named 1, 2, 3 and so on
    #[arg(long)]
    no_header: bool,
    /// The first row is the header, even if it looks like data
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
}

/// What a build's [`RowFlags`] and `--columns` said. The manifest stores these fields by name.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredRows {
    pub key: Option<String>,
    pub no_header: bool,
    pub names: Vec<String>,
}

impl RowFlags {
    pub fn stored(&self, names: Vec<String>) -> StoredRows {
        StoredRows { key: self.key.clone(), no_header: self.no_header, names }
    }

    /// These flags where they were given, and otherwise the build's.
    pub fn options(&self, built: StoredRows) -> table::Options {
        table::Options {
            key: self.key.clone().or(built.key),
            no_header: self.no_header || built.no_header && !self.header,
            trust_header: self.header,
            default_names: if self.header { Vec::new() } else { built.names },
            ..table::Options::default()
        }
    }
}

/// How the build read its files.
pub fn stored<T: DeserializeOwned>(notes: &Notes) -> Result<T> {
    T::deserialize(&notes.columns).context("the manifest does not say how the input was read")
}

#[derive(clap::Args)]
pub struct SpellingFlags {
    /// Match keys whatever their case
    #[arg(long)]
    fold_case: bool,
    /// Match keys whatever their accents, apostrophes and runs of spaces
    #[arg(long)]
    fold_accents: bool,
    /// The country of phone numbers with no +, such as GB, or "international"
    #[arg(long, value_name = "CODE", value_parser = parse_region)]
    pub region: Option<String>,
}

fn parse_region(text: &str) -> unasked_core::Result<String> {
    Region::named(text).map(|_| text.into())
}

/// The value of `--keys`.
#[derive(Clone, Copy)]
pub struct RuleName(KeyRule);

impl clap::ValueEnum for RuleName {
    fn value_variants<'a>() -> &'a [Self] {
        const TEXT: KeyRule = KeyRule::Text { fold_case: false, fold_accents: false };
        &[
            Self(TEXT),
            Self(KeyRule::Host),
            Self(KeyRule::Url),
            Self(KeyRule::Email),
            Self(KeyRule::Phone),
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.0.name()))
    }
}

impl SpellingFlags {
    /// The rule of a build.
    pub fn rule(&self, RuleName(named): RuleName) -> Result<KeyRule> {
        let Self { fold_case, fold_accents, .. } = *self;
        let is_text = matches!(named, KeyRule::Text { .. });
        ensure!(is_text || !fold_accents, "--fold-accents is only for --keys text");
        ensure!(
            named != KeyRule::Url || !fold_case,
            "a URL's path keeps its case, so drop --fold-case"
        );
        Ok(if is_text { KeyRule::Text { fold_case, fold_accents } } else { named })
    }

    /// Reads keys under a dataset's rule, with the build's region unless these flags name another.
    pub fn keys(&self, rule: KeyRule, built_region: Option<&str>) -> Result<Keys> {
        if let KeyRule::Text { fold_case, fold_accents } = rule {
            ensure!(fold_case || !self.fold_case, "only a build can turn on --fold-case");
            ensure!(fold_accents || !self.fold_accents, "only a build can turn on --fold-accents");
        }
        ensure!(
            rule == KeyRule::Phone || self.region.is_none(),
            "--region is only for --keys phone"
        );
        let mut reader = KeyReader::default();
        reader.region = self.region.as_deref().or(built_region).map(Region::named).transpose()?;
        Ok(Keys { rule, reader })
    }
}
