//! Keys without values. Hosts and URLs are packed into an ordered table, and others are fingerprints.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use unasked_core::layout::{Census, KeyHash};
use unasked_core::password::oprf::OprfKey;
use unasked_core::protocol::{Content, KeyRule, canonical_hash, set};

use super::building::{Builder, Entries, Job};
use super::flags::{DialectFlags, Paths};
use super::protect::{BuildKey, ProtectFlags, in_parallel};
use super::rows::{self, RowFlags, RuleName, SpellingFlags, StoredRows};
use super::updating::{Edit, Updater, read_unless_empty};
use crate::dataset::Notes;
use crate::dataset::build::{Keyed, Staged};
use crate::dataset::update::Relayout;
use crate::import::set::Options;
use crate::import::{self, Inputs, Summary};

#[derive(clap::Args)]
pub struct LineFlags {
    /// Take every line of a set's file for a key, even one that looks like a comment or a row
    #[arg(long = "lines")]
    whole_lines: bool,
}

/// How a build read its files. The manifest stores these fields by name.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    #[serde(flatten)]
    rows: StoredRows,
    region: Option<String>,
    whole_lines: bool,
}

#[derive(clap::Args)]
pub struct SetBuilder {
    #[command(flatten)]
    paths: Paths,
    /// What the keys are. A host covers its subdomains, and a URL that ends in / what is below it
    #[arg(long = "keys", value_name = "RULE", default_value = "text")]
    rule: RuleName,
    #[command(flatten)]
    spelling: SpellingFlags,
    #[command(flatten)]
    rows: RowFlags,
    #[command(flatten)]
    lines: LineFlags,
    #[command(flatten)]
    dialect: DialectFlags,
    #[command(flatten)]
    protect: ProtectFlags,
}

impl Builder for SetBuilder {
    fn paths(&self) -> &[PathBuf] {
        &self.paths.inputs
    }

    fn is_protected(&self) -> bool {
        self.protect.protect
    }

    fn entries(&self, job: &Job, summary: &mut Summary) -> Result<Entries> {
        let Self { spelling, rows, lines, dialect, .. } = self;
        let set = Set { rule: spelling.rule(self.rule)?, spelling, rows, lines, dialect };
        ensure!(
            !set.is_ordered() || !self.protect.protect,
            "--protect cannot seal a set of hosts or URLs, in which an entry covers many keys. \
             --keys text can be sealed, and matches each key as written"
        );
        let (inputs, key) = (self.paths.open(job, summary)?, self.protect.key(job)?);
        let collect = if set.is_ordered() { Keyed::new } else { Keyed::fingerprints };
        let (mut records, oprf) = (collect(job.scratch)?, key.as_ref().map(|key| &key.oprf));
        set.read(&inputs, Stored::default(), oprf, summary, |key, value| records.add(key, value))?;

        let content =
            Content::Set { rule: set.rule, protected: key.as_ref().map(BuildKey::protection) };
        let (staged, content) = set.entries(records.finish()?, &content)?;
        let rows = rows.stored(self.paths.text.stated().columns);
        let stored =
            Stored { rows, region: spelling.region.clone(), whole_lines: lines.whole_lines };
        let notes = Notes { columns: serde_json::to_value(stored)?, ..Notes::default() };
        Ok(Entries { staged, content, oprf_key_id: key.and_then(|key| key.id), notes })
    }
}

/// A set's rule, with the flags of a build or an update.
pub struct Set<'a> {
    pub rule: KeyRule,
    pub spelling: &'a SpellingFlags,
    pub rows: &'a RowFlags,
    pub lines: &'a LineFlags,
    pub dialect: &'a DialectFlags,
}

impl Set<'_> {
    fn is_ordered(&self) -> bool {
        Content::Set { rule: self.rule, protected: None }.is_ordered()
    }

    fn read(
        &self,
        inputs: &Inputs,
        built: Stored,
        oprf: Option<&OprfKey>,
        summary: &mut Summary,
        out: impl FnMut(KeyHash, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let options = Options {
            keys: self.spelling.keys(self.rule, built.region.as_deref())?,
            table: self.rows.options(built.rows),
            whole_lines: self.lines.whole_lines || built.whole_lines,
        };
        let (rule, is_ordered, dialect) = (self.rule, self.is_ordered(), self.dialect.dialect());
        let record = |key: &[u8], _: &[u8]| match oprf {
            _ if is_ordered => Ok(set::record(rule, key)),
            Some(oprf) => Ok(oprf.protect(&canonical_hash(key), None)?),
            None => Ok((canonical_hash(key), Vec::new())),
        };
        in_parallel(
            record,
            |add| import::set::read(inputs, &options, &dialect, summary, |key| add(key, &[])),
            out,
        )
    }
}

impl Updater for Set<'_> {
    fn read_changes(&mut self, path: &Path, edit: &mut Edit) -> Result<Option<Summary>> {
        read_unless_empty(path, edit.text, |inputs, summary| {
            let built = rows::stored(edit.notes)?;
            self.read(inputs, built, edit.oprf, summary, |key, value| edit.apply(key, value))
        })
    }
}

impl Relayout for Set<'_> {
    fn census(&self, values: &mut dyn Iterator<Item = &[u8]>) -> Census {
        Census::fingerprints(values.count() as u64)
    }

    fn entries(&self, records: Staged, content: &Content) -> Result<(Staged, Content)> {
        if !self.is_ordered() {
            return Ok((records, content.clone()));
        }
        let blocks = set::blocks(self.rule, records.source())?;
        Ok((records.packed_as(blocks), content.clone()))
    }
}
