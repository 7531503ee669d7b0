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
pub(super) struct Stored {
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
        let rows = rows.stored(self.paths.text.stated().columns);
        let stored =
            Stored { rows, region: spelling.region.clone(), whole_lines: lines.whole_lines };
        let inputs = self.paths.open(job, summary)?;
        entries(job, set.rule, &self.protect, stored, |add| {
            set.read(&inputs, Stored::default(), summary, add)
        })
    }
}

/// Takes a key in its one spelling.
type AddKey<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// Makes a set of the keys that `read` adds.
pub(super) fn entries(
    job: &Job,
    rule: KeyRule,
    protect: &ProtectFlags,
    stored: Stored,
    read: impl FnOnce(AddKey) -> Result<()>,
) -> Result<Entries> {
    ensure!(
        !is_ordered(rule) || !protect.protect,
        "--protect cannot seal a set of hosts or URLs, in which an entry covers many keys. \
         --keys text can be sealed, and matches each key as written"
    );
    let key = protect.key(job)?;
    let collect = if is_ordered(rule) { Keyed::new } else { Keyed::fingerprints };
    let (mut records, oprf) = (collect(job.scratch)?, key.as_ref().map(|key| &key.oprf));
    hash_keys(rule, oprf, read, |key, value| records.add(key, value))?;

    let content = Content::Set { rule, protected: key.as_ref().map(BuildKey::protection) };
    let staged = packed(rule, records.finish()?)?;
    let notes = Notes { columns: serde_json::to_value(stored)?, ..Notes::default() };
    Ok(Entries { staged, content, oprf_key_id: key.and_then(|key| key.id), notes })
}

fn is_ordered(rule: KeyRule) -> bool {
    Content::Set { rule, protected: None }.is_ordered()
}

fn hash_keys(
    rule: KeyRule,
    oprf: Option<&OprfKey>,
    read: impl FnOnce(AddKey) -> Result<()>,
    out: impl FnMut(KeyHash, &[u8]) -> Result<()>,
) -> Result<()> {
    let is_ordered = is_ordered(rule);
    let record = |key: &[u8], _: &[u8]| match oprf {
        _ if is_ordered => Ok(set::record(rule, key)),
        Some(oprf) => Ok(oprf.protect(&canonical_hash(key), None)?),
        None => Ok((canonical_hash(key), Vec::new())),
    };
    in_parallel(record, |add| read(&mut |key| add(key, &[])), out)
}

fn packed(rule: KeyRule, records: Staged) -> Result<Staged> {
    if !is_ordered(rule) {
        return Ok(records);
    }
    let blocks = set::blocks(rule, records.source())?;
    Ok(records.packed_as(blocks))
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
    fn read(
        &self,
        inputs: &Inputs,
        built: Stored,
        summary: &mut Summary,
        add: AddKey,
    ) -> Result<()> {
        let options = Options {
            keys: self.spelling.keys(self.rule, built.region.as_deref())?,
            table: self.rows.options(built.rows),
            whole_lines: self.lines.whole_lines || built.whole_lines,
        };
        import::set::read(inputs, &options, &self.dialect.dialect(), summary, add)
    }
}

impl Updater for Set<'_> {
    fn read_changes(&mut self, path: &Path, edit: &mut Edit) -> Result<Option<Summary>> {
        read_unless_empty(path, edit.text, |inputs, summary| {
            let built = rows::stored(edit.notes)?;
            let read = |add: AddKey| self.read(inputs, built, summary, add);
            hash_keys(self.rule, edit.oprf, read, |key, value| edit.apply(key, value))
        })
    }
}

impl Relayout for Set<'_> {
    fn census(&self, values: &mut dyn Iterator<Item = &[u8]>) -> Census {
        Census::fingerprints(values.count() as u64)
    }

    fn entries(&self, records: Staged, content: &Content) -> Result<(Staged, Content)> {
        Ok((packed(self.rule, records)?, content.clone()))
    }
}
