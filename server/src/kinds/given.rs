//! Records that a program gives, in place of files. They become the same entries as a file's would.

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use unasked_core::password::{HashKind, Measure, Scheme};
use unasked_core::protocol::{KeyRule, ValueForm};

use super::building::{Builder, Entries, Job};
use super::passwords::Collector;
use super::protect::ProtectFlags;
use super::{set, table};
use crate::dataset::{Manifest, PasswordNotes};
use crate::import::passwords::{Found, ListForm};
use crate::import::{Keys, Summary};

type Source<'a, T> = &'a mut dyn Iterator<Item = Result<T>>;

pub enum Records<'a> {
    Table(Source<'a, (String, String)>),
    Set(Source<'a, String>),
    Passwords(Source<'a, (String, u64)>),
}

pub struct Given<'a> {
    records: RefCell<Records<'a>>,
    keys: Keys,
    protect: ProtectFlags,
}

impl<'a> Given<'a> {
    pub fn new(records: Records<'a>, rule: Option<KeyRule>, protect: bool) -> Result<Self> {
        ensure!(
            !matches!(records, Records::Passwords(_)) || rule.is_none() && !protect,
            "keys and protect are only for tables and sets"
        );
        let usual = Keys::default();
        let keys = Keys { rule: rule.unwrap_or(usual.rule), ..usual };
        Ok(Self { records: records.into(), keys, protect: ProtectFlags::beside_dataset(protect) })
    }

    fn canonical(&self, key: &str) -> Result<Vec<u8>> {
        let canonical = self.keys.canonical(key)?;
        ensure!(!canonical.is_empty(), "its key is blank");
        Ok(canonical)
    }
}

impl Builder for Given<'_> {
    fn paths(&self) -> &[PathBuf] {
        &[]
    }

    fn is_protected(&self) -> bool {
        self.protect.protect
    }

    fn entries(&self, job: &Job, summary: &mut Summary) -> Result<Entries> {
        let (rule, protect) = (self.keys.rule, &self.protect);
        match &mut *self.records.borrow_mut() {
            Records::Table(records) => table::entries(job, rule, protect, |add| {
                read(records, summary, |(key, value)| {
                    add(str::from_utf8(&self.canonical(&key)?)?, value.as_bytes())
                })?;
                Ok((ValueForm::Text, table::StoredColumns::of_pairs(rule)))
            }),
            Records::Set(keys) => set::entries(job, rule, protect, set::Stored::default(), |add| {
                read(keys, summary, |key| add(&self.canonical(&key)?))
            }),
            Records::Passwords(counted) => passwords(job, counted, summary),
        }
    }
}

fn passwords(job: &Job, counted: Source<(String, u64)>, summary: &mut Summary) -> Result<Entries> {
    // A ban outlasts a rebuild, as it does on the command line.
    let before = job.out.and_then(|out| Manifest::read(out).ok());
    let banned = before.map(|it| it.contents.notes.passwords.banned).unwrap_or_default();
    let mut collector = Collector::new(job, false, PasswordNotes { banned, ..Default::default() });
    let form = ListForm { hash: HashKind::Sha1, measure: Measure::Count };
    read(counted, summary, |(password, count)| {
        ensure!(!password.is_empty(), "its password is empty");
        ensure!(count < Scheme::BANNED, "its count is too large");
        collector.add(form.measure, &form.hash.digest(password.as_bytes()), count)
    })?;
    collector.finish(job, Found { form, ranks: 0, has_gap: false }, summary)
}

fn read<T>(
    records: Source<T>,
    summary: &mut Summary,
    mut add: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    for record in records {
        summary.read += 1;
        record.and_then(&mut add).with_context(|| format!("record {}", summary.read))?;
    }
    ensure!(summary.read > 0, "there are no records");
    Ok(())
}
