//! Records that are found by their words. The ledger keeps each record, and every version indexes
//! all of them afresh.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use unasked_core::layout::{Census, KeyHash};
use unasked_core::protocol::search::{self, Document};
use unasked_core::protocol::{Content, KeyReader, canonical_hash};

use super::building::{Builder, Entries, Job};
use super::flags::{DialectFlags, Paths};
use super::rows::{self, RowFlags, StoredRows};
use super::updating::{Action, Edit, Updater, census_by_length, read_unless_empty};
use crate::dataset::Notes;
use crate::dataset::build::{Keyed, Staged};
use crate::dataset::update::Relayout;
use crate::import::documents::{self, Options};
use crate::import::{self, Inputs, Summary};

/// The words in a column's name that make 1 its best value.
const PLACING_NAMES: [&str; 5] = ["rank", "position", "place", "order", "priority"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Best {
    Highest,
    Lowest,
}

/// How a build read its files. The manifest stores these fields by name.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    #[serde(flatten)]
    rows: StoredRows,
    text: Vec<String>,
    show: Vec<String>,
    rank: Option<String>,
    /// Present exactly when there is a rank.
    best: Option<Best>,
    /// The file's own name for the column that identifies a record, if one does.
    key_column: Option<String>,
}

/// A record in the ledger, as a JSON array: its place in the input, rank, texts and what it shows.
#[derive(Serialize, Deserialize)]
struct Kept(u64, Option<f64>, Vec<String>, String);

#[derive(clap::Args)]
pub struct SearchBuilder {
    #[command(flatten)]
    paths: Paths,
    /// A column whose words find a record; repeat it, the weightiest first [default: all]
    #[arg(long, value_name = "COLUMN")]
    text: Vec<String>,
    /// A column that a result holds; repeat it for several [default: all]
    #[arg(long, value_name = "COLUMN")]
    show: Vec<String>,
    /// A column of numbers that orders the results [default: how well their words match]
    #[arg(long, value_name = "COLUMN")]
    rank: Option<String>,
    /// Which rank comes first [default: the lowest in a column named like "rank", else the highest]
    #[arg(long, value_name = "WHICH", requires = "rank")]
    best: Option<Best>,
    #[command(flatten)]
    rows: RowFlags,
    #[command(flatten)]
    dialect: DialectFlags,
    #[arg(long, hide = true)]
    protect: bool,
}

impl Builder for SearchBuilder {
    fn paths(&self) -> &[PathBuf] {
        &self.paths.inputs
    }

    fn is_protected(&self) -> bool {
        false
    }

    fn entries(&self, job: &Job, summary: &mut Summary) -> Result<Entries> {
        ensure!(
            !self.protect,
            "--protect cannot seal a search, since a client asks for no exact key"
        );
        let (text, show, rank) = (self.text.clone(), self.show.clone(), self.rank.clone());
        let mut stored = Stored { text, show, rank, ..Stored::default() };
        let (inputs, mut records) = (self.paths.open(job, summary)?, Keyed::new(job.scratch)?);
        let reader = Search { rows: &self.rows, dialect: &self.dialect, best: None };
        let names =
            reader.read(&inputs, &stored, 0, summary, |key, value| records.add(key, value))?;

        if let Some(name) = names.rank {
            let mut words = name.split(|c: char| !c.is_alphabetic());
            let is_placing =
                words.any(|word| PLACING_NAMES.iter().any(|it| it.eq_ignore_ascii_case(word)));
            let best = self.best.unwrap_or(if is_placing { Best::Lowest } else { Best::Highest });
            let first = if best == Best::Lowest { "lowest" } else { "highest" };
            job.reporter.say(&format!("Results with the {first} {name:?} come first; see --best."));
            stored.best = Some(best);
        }
        (stored.rows, stored.key_column) =
            (self.rows.stored(self.paths.text.stated().columns), names.key);
        job.reporter.stage(&"Indexing", 0, 1);
        let (staged, content) = index(records.finish()?, stored.best)?;
        let notes = Notes {
            columns: serde_json::to_value(stored)?,
            ranks: summary.read,
            ..Notes::default()
        };
        Ok(Entries { staged, content, oprf_key_id: None, notes })
    }
}

fn index(records: Staged, best: Option<Best>) -> Result<(Staged, Content)> {
    let mut kept = Vec::new();
    records.source().scan(&mut |_, value| {
        kept.push(serde_json::from_slice::<Kept>(value));
        Ok(())
    })?;
    let mut kept: Vec<_> =
        kept.into_iter().collect::<Result<_, _>>().context("the ledger is damaged")?;
    let sign = if best == Some(Best::Lowest) { 1.0 } else { -1.0 };
    let badness = |record: &Kept| record.1.map_or(f64::INFINITY, |rank| sign * rank + 0.0);
    kept.sort_unstable_by(|a, b| badness(a).total_cmp(&badness(b)).then(a.0.cmp(&b.0)));
    let documents: Vec<_> =
        kept.into_iter().map(|Kept(_, _, texts, shown)| Document { texts, shown }).collect();
    let (index, blocks) = search::blocks(&documents, best.is_some(), &KeyReader::default())?;
    Ok((records.packed_as(blocks), Content::Search(index)))
}

/// The flags of a build or an update.
pub struct Search<'a> {
    rows: &'a RowFlags,
    dialect: &'a DialectFlags,
    best: Option<Best>,
}

impl<'a> Search<'a> {
    pub fn after(built: &Notes, rows: &'a RowFlags, dialect: &'a DialectFlags) -> Result<Self> {
        let Stored { best, key_column, .. } = rows::stored(built)?;
        ensure!(
            key_column.is_some() || rows.key.is_none(),
            "only a build can give records a --key"
        );
        Ok(Self { rows, dialect, best })
    }

    fn read(
        &self,
        inputs: &Inputs,
        stored: &Stored,
        places_before: u64,
        summary: &mut Summary,
        mut out: impl FnMut(KeyHash, &[u8]) -> Result<()>,
    ) -> Result<documents::Names> {
        let Stored { rows, text, show, rank, .. } = stored.clone();
        let options = Options { table: self.rows.options(rows), text, show, rank };
        let mut seen = HashMap::new();
        documents::read(
            inputs,
            &options,
            &self.dialect.dialect(),
            summary,
            |record, row, summary| {
                let Document { texts, shown } = record.document;
                let contents = canonical_hash(&serde_json::to_vec(&(&texts, &shown))?);
                let key = record.key.map_or(contents, |key| canonical_hash(key.as_bytes()));
                match seen.entry(key) {
                    Entry::Vacant(entry) => drop(entry.insert(contents)),
                    Entry::Occupied(entry) if *entry.get() == contents => {
                        summary.merged += 1;
                        return Ok(());
                    }
                    Entry::Occupied(_) => {
                        bail!("{row}: an earlier record has the --key {:?} too", row.key)
                    }
                }
                out(
                    key,
                    &serde_json::to_vec(&Kept(
                        places_before + summary.read,
                        record.rank,
                        texts,
                        shown,
                    ))?,
                )
            },
        )
    }
}

impl Updater for Search<'_> {
    fn read_changes(&mut self, path: &Path, edit: &mut Edit) -> Result<Option<Summary>> {
        read_unless_empty(path, edit.text, |inputs, summary| {
            let built: Stored = rows::stored(edit.notes)?;
            if let Some(column) =
                built.key_column.as_ref().filter(|_| edit.action == Action::Remove)
            {
                let (options, dialect) =
                    (self.rows.options(built.rows.clone()), self.dialect.dialect());
                let remove = |key: &str| edit.apply(canonical_hash(key.as_bytes()), &[]);
                let column = self.rows.key.as_ref().unwrap_or(column);
                return import::table::read_keys(
                    inputs, &options, column, &dialect, summary, remove,
                );
            }
            self.read(inputs, &built, edit.notes.ranks, summary, |key, value| {
                edit.apply(key, value)
            })?;
            edit.notes.ranks += summary.read;
            Ok(())
        })
    }
}

impl Relayout for Search<'_> {
    fn census(&self, values: &mut dyn Iterator<Item = &[u8]>) -> Census {
        census_by_length(values)
    }

    fn entries(&self, records: Staged, _: &Content) -> Result<(Staged, Content)> {
        index(records, self.best)
    }
}
