//! Values over ranges of addresses or integers.
//!
//! The ledger keeps the ranges as they were given, so that removing a narrow one uncovers the wider
//! one beneath it. A record's key is its two ends, and its value follows its place in the input.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use unasked_core::layout::{Census, KeyHash};
use unasked_core::protocol::{Content, Domain, ValueForm, ranges};

use super::building::{Builder, Entries, Job};
use super::flags::{DialectFlags, Paths};
use super::rows::{self, RowFlags, StoredRows};
use super::updating::{Action, Edit, Updater, census_by_length, read_unless_empty};
use crate::dataset::Notes;
use crate::dataset::build::{Keyed, Staged};
use crate::dataset::update::Relayout;
use crate::import::ranges::{Options, Range, describe};
use crate::import::{self, Summary};

/// How a build read its files. The manifest stores these fields by name.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    #[serde(flatten)]
    rows: StoredRows,
    values: Vec<String>,
    numbers_are_addresses: bool,
}

impl Stored {
    fn options(self, flags: &RowFlags) -> Options {
        let table = import::table::Options { named: self.values, ..flags.options(self.rows) };
        Options { table, numbers_are_addresses: self.numbers_are_addresses }
    }
}

#[derive(clap::Args)]
pub struct RangesBuilder {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    rows: RowFlags,
    /// A column or an MMDB field to keep in the value; repeat it for several [default: all]
    #[arg(long = "value", value_name = "COLUMN")]
    values: Vec<String>,
    /// Integers in the input are IP addresses, and are asked for as addresses
    #[arg(long = "addresses")]
    numbers_are_addresses: bool,
    #[command(flatten)]
    dialect: DialectFlags,
    #[arg(long, hide = true)]
    protect: bool,
}

fn record(range: &Range, places_before: u64) -> (KeyHash, Vec<u8>) {
    let key = KeyHash(bytemuck::cast([range.first, range.last].map(u128::to_be_bytes)));
    (key, [&(places_before + range.order).to_le_bytes(), range.value.as_bytes()].concat())
}

impl Builder for RangesBuilder {
    fn paths(&self) -> &[PathBuf] {
        &self.paths.inputs
    }

    fn is_protected(&self) -> bool {
        false
    }

    fn entries(&self, job: &Job, summary: &mut Summary) -> Result<Entries> {
        ensure!(
            !self.protect,
            "--protect cannot seal ranges, since a client asks for no exact key"
        );
        let Self { values, numbers_are_addresses, .. } = self;
        let stored = Stored {
            values: values.clone(),
            numbers_are_addresses: *numbers_are_addresses,
            ..Stored::default()
        };
        let (inputs, options) =
            (self.paths.open(job, summary)?, stored.clone().options(&self.rows));
        let found = import::ranges::read(&inputs, &options, &self.dialect.dialect(), summary)?;

        let mut records = Keyed::new(job.scratch)?;
        for range in found.list {
            let (key, value) = record(&range, 0);
            records.add(key, &value)?;
        }
        let stored = Stored { rows: self.rows.stored(self.paths.text.stated().columns), ..stored };
        Ok(Entries {
            staged: pack(found.domain, records.finish()?)?,
            content: Content::Ranges { domain: found.domain, values: found.values },
            oprf_key_id: None,
            notes: Notes {
                columns: serde_json::to_value(stored)?,
                ranks: summary.read,
                ..Notes::default()
            },
        })
    }
}

fn pack(domain: Domain, records: Staged) -> Result<Staged> {
    let (mut keys, mut values) = (Vec::new(), Vec::new());
    records.source().scan(&mut |key, value| {
        keys.push((*key, values.len()..values.len() + value.len()));
        values.extend_from_slice(value);
        Ok(())
    })?;
    let range = |(key, at): (KeyHash, std::ops::Range<usize>)| {
        let [first, last] = bytemuck::cast::<_, [[u8; 16]; 2]>(key.0).map(u128::from_be_bytes);
        let (order, value) = values[at].split_first_chunk().filter(|_| first <= last)?;
        Some(ranges::Range { first, last, order: u64::from_le_bytes(*order), value })
    };
    let all =
        keys.into_iter().map(range).collect::<Option<_>>().context("the ledger is damaged")?;
    Ok(records.packed_as(ranges::blocks(domain, all)?))
}

pub struct RangesUpdater<'a> {
    pub domain: Domain,
    pub form: ValueForm,
    pub rows: &'a RowFlags,
    /// The columns of the value, if not those of the build.
    pub values: &'a [String],
    pub dialect: &'a DialectFlags,
}

impl Updater for RangesUpdater<'_> {
    fn read_changes(&mut self, path: &Path, edit: &mut Edit) -> Result<Option<Summary>> {
        read_unless_empty(path, edit.text, |inputs, summary| {
            let mut built: Stored = rows::stored(edit.notes)?;
            if edit.action == Action::Remove {
                // A range is removed by its ends, so its file may lack the other columns.
                (built.values, built.rows.names) = Default::default();
            } else if !self.values.is_empty() {
                built.values = self.values.into();
            }
            let options = built.options(self.rows);
            let found = import::ranges::read(inputs, &options, &self.dialect.dialect(), summary)?;
            ensure!(
                found.domain == self.domain,
                "{inputs}: these ranges are of {}, and the dataset's are of {}",
                describe(found.domain),
                describe(self.domain)
            );
            ensure!(
                found.values == self.form || edit.action == Action::Remove,
                "{inputs}: the values do not have as many columns as the dataset's; see --value"
            );
            let places_before = edit.notes.ranks;
            edit.notes.ranks += summary.read;
            found.list.iter().try_for_each(|range| {
                let (key, value) = record(range, places_before);
                edit.apply(key, &value)
            })
        })
    }
}

impl Relayout for RangesUpdater<'_> {
    fn census(&self, values: &mut dyn Iterator<Item = &[u8]>) -> Census {
        census_by_length(values)
    }

    fn entries(&self, records: Staged, content: &Content) -> Result<(Staged, Content)> {
        Ok((pack(self.domain, records)?, content.clone()))
    }
}
