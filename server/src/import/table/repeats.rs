//! Handles a key that occurs more than once, in bounded memory.
//!
//! The first keys are tracked in memory. Once they fill the budget, the records of further keys go
//! to temporary files, divided by the key's hash. All records of one key land in one file, in their
//! order, so each file is then handled as an input of its own, in the same way.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use unasked_core::layout::MAX_VALUE_BYTES;

use super::origin::{Origin, Record};
use super::spill::{PARTS, Spill};
use crate::import::summary::Summary;

/// The memory for tracking keys. While a hash table grows, it briefly takes up to twice as much.
const BUDGET_BYTES: usize = 128 << 20;
/// About what one key takes in each of the two hash tables, beside any text.
const STORED_KEY_BYTES: usize = 80;
const HELD_KEY_BYTES: usize = 160;

/// Which values to keep when a key repeats. Manifests store these names.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Duplicates {
    First,
    Last,
    All,
}

/// The keys so far.
pub(super) struct Repeats {
    rule: Option<Duplicates>,
    /// Under `All`, the most values to keep for a key.
    limit: Option<u64>,
    scratch: PathBuf,
    budget: usize,
    used: usize,
    /// How many times these records have been divided. It picks the byte of the hash to divide by.
    depth: usize,
    /// The keys whose records have been stored, each with the hash and origin of its value.
    stored: HashMap<Fingerprint, (Fingerprint, Origin)>,
    /// The records that a later row can still change, under the rules `Last` and `All`.
    held: HashMap<Fingerprint, Held>,
    spill: Option<Spill>,
}

/// Where the records that are kept go, and where the others are accounted for.
pub(super) struct Sink<'a> {
    pub files: &'a [String],
    pub summary: &'a mut Summary,
    pub store: &'a mut dyn FnMut(Record) -> Result<()>,
}

type Fingerprint = [u8; 16];

struct Held {
    key: String,
    /// Under `All`, the values so far, joined by commas.
    value: String,
    count: u64,
    origin: Origin,
}

impl Repeats {
    pub fn new(rule: Option<Duplicates>, limit: Option<u64>, scratch: &Path) -> Self {
        let (scratch, (used, depth, stored, held, spill)) = (scratch.into(), Default::default());
        Self { rule, limit, scratch, budget: BUDGET_BYTES, used, depth, stored, held, spill }
    }

    /// Stores the record, drops it or keeps it for later. Under `All`, its value must be JSON.
    pub fn add(&mut self, record: Record, sink: &mut Sink) -> Result<()> {
        let hash = fingerprint(record.key);
        if self.spill.is_some() && !self.stored.contains_key(&hash) {
            return self.write_to_spill(hash, record);
        }
        match self.rule {
            Some(Duplicates::Last | Duplicates::All) => self.hold(hash, record, sink)?,
            _ => self.store_if_first(hash, record, sink)?,
        }
        // One key cannot be divided any further.
        if self.used > self.budget && self.spill.is_none() && self.held.len() != 1 {
            self.spill = Some(Spill::new(&self.scratch).with_context(|| self.cannot_spill())?);
            // A held value can still grow, so it cannot stay in memory as a stored key does.
            for (hash, Held { key, value, count, origin }) in mem::take(&mut self.held) {
                self.write_to_spill(hash, Record { key: &key, value: &value, count, origin })?;
            }
        }
        Ok(())
    }

    /// Stores every record that was kept for later.
    pub fn finish(&mut self, sink: &mut Sink) -> Result<()> {
        self.stored = HashMap::new();
        let mut held: Vec<_> = mem::take(&mut self.held).into_values().collect();
        held.sort_unstable_by_key(|held| held.origin);
        for Held { key, value, count, origin } in held {
            let value = match (self.rule, self.limit) {
                (Some(Duplicates::All), None) => format!("[{value}]"),
                (Some(Duplicates::All), _) => format!(r#"{{"count":{count},"values":[{value}]}}"#),
                _ => value,
            };
            (sink.store)(Record { key: &key, value: &value, count, origin })?;
        }
        for part in self.spill.take().into_iter().flat_map(Spill::into_parts) {
            let mut part = part.with_context(|| self.cannot_spill())?;
            let (budget, depth) = (self.budget, self.depth + 1);
            let mut repeats =
                Self { budget, depth, ..Self::new(self.rule, self.limit, &self.scratch) };
            while let Some(record) = part.next().with_context(|| self.cannot_spill())? {
                repeats.add(record, sink)?;
            }
            drop(part);
            repeats.finish(sink)?;
        }
        Ok(())
    }

    fn store_if_first(&mut self, hash: Fingerprint, record: Record, sink: &mut Sink) -> Result<()> {
        let Record { key, value, origin, .. } = record;
        let (earlier, earlier_origin) = match self.stored.entry(hash) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                entry.insert((fingerprint(value), origin));
                self.used += STORED_KEY_BYTES;
                return (sink.store)(record);
            }
        };
        if earlier == fingerprint(value) {
            sink.summary.merged += 1;
        } else if self.rule.is_some() {
            sink.summary.skipped.add("its key came before", || origin.describe(sink.files));
        } else {
            bail!(
                "{}: the key {key:?} has another value in {}. Choose with --duplicates first, \
                 last or all",
                origin.describe(sink.files),
                earlier_origin.describe(sink.files)
            );
        }
        Ok(())
    }

    fn hold(&mut self, hash: Fingerprint, record: Record, sink: &mut Sink) -> Result<()> {
        let Record { key, value, count, origin } = record;
        let held = match self.held.entry(hash) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Held { key: key.into(), value: value.into(), count, origin });
                self.used += HELD_KEY_BYTES + key.len() + value.len();
                return Ok(());
            }
        };
        self.used -= held.value.capacity();
        if self.rule == Some(Duplicates::All) {
            if self.limit.is_none_or(|limit| held.count < limit) {
                held.value.extend([",", value]);
            }
            held.count += count;
            sink.summary.merged += 1;
            ensure!(
                held.value.len() <= MAX_VALUE_BYTES as usize,
                "{}: the values of {key:?} together pass the limit of {MAX_VALUE_BYTES} bytes; see --limit",
                origin.describe(sink.files)
            );
        } else {
            if held.value == value {
                sink.summary.merged += 1;
            } else {
                sink.summary
                    .skipped
                    .add("its key comes again", || held.origin.describe(sink.files));
            }
            (held.value, held.origin) = (value.into(), origin);
        }
        self.used += held.value.capacity();
        Ok(())
    }

    fn write_to_spill(&mut self, hash: Fingerprint, record: Record) -> Result<()> {
        let part = usize::from(hash[self.depth % hash.len()]) % PARTS;
        let spill = self.spill.as_mut().expect("the caller has made it");
        spill.write(part, record).with_context(|| self.cannot_spill())
    }

    fn cannot_spill(&self) -> String {
        format!("cannot keep temporary files in {}", self.scratch.display())
    }
}

fn fingerprint(text: &str) -> Fingerprint {
    blake3::hash(text.as_bytes()).as_bytes().as_chunks().0[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The stored records in order of key, and how many were merged and skipped.
    fn run(
        (rule, limit): (Option<Duplicates>, Option<u64>),
        budget: usize,
        rows: impl Iterator<Item = (u64, u64)>,
    ) -> Result<(Vec<String>, u64, u64)> {
        let scratch = tempfile::tempdir()?;
        let (mut summary, mut stored) = (Summary::default(), Vec::new());
        let store = &mut |record: Record| {
            stored.push(format!("{}={}", record.key, record.value));
            Ok(())
        };
        let sink = &mut Sink { files: &["in".into()], summary: &mut summary, store };
        let mut repeats = Repeats { budget, ..Repeats::new(rule, limit, scratch.path()) };
        for (line, (key, value)) in (1..).zip(rows) {
            let origin = Origin { file: 0, line, item: 0 };
            repeats.add(
                Record { key: &key.to_string(), value: &value.to_string(), count: 1, origin },
                sink,
            )?;
            assert!(repeats.stored.len() + repeats.held.len() <= budget / STORED_KEY_BYTES + 1);
        }
        repeats.finish(sink)?;
        stored.sort();
        Ok((stored, summary.merged, summary.skipped.total()))
    }

    #[test]
    fn a_small_budget_gives_the_same_records() {
        let rows = || (0..1500).map(|row| (row * 7 % 500, row / 700));
        let rules =
            [Duplicates::First, Duplicates::Last, Duplicates::All].map(|it| (Some(it), None));
        for rule in rules.into_iter().chain([(Some(Duplicates::All), Some(2))]) {
            let in_memory = run(rule, BUDGET_BYTES, rows()).unwrap();
            assert_eq!(in_memory.0.len(), 500);
            // This budget is too small even for some of the parts.
            assert_eq!(run(rule, 1500, rows()).unwrap(), in_memory);
        }
    }

    #[test]
    fn a_conflict_among_the_spilled_keys_names_both_lines() {
        let rows = (0..500).map(|key| (key, 0)).chain([(399, 1)]);
        let message = run((None, None), 1000, rows).unwrap_err().to_string();
        assert!(message.contains("line 501") && message.contains("line 400"), "{message}");
    }
}
