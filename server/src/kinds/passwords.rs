//! Breached passwords, whose keys are their hashes and whose values are counts or ranks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValue;
use unasked_core::layout::Census;
use unasked_core::password::{Digest, HashKind, Measure, Scheme};
use unasked_core::protocol::Content;

use super::banned::{self, BannedFlags, BannedHashes};
use super::building::{Builder, Entries, Job};
use super::flags::Paths;
use super::precision::PrecisionFlags;
use super::updating::{Action, Edit, Updater, census_by_length, read_unless_empty};
use crate::dataset::build::{Needs, Passwords};
use crate::dataset::update::{Change, Relayout};
use crate::dataset::{Counts, Manifest, Notes, PasswordNotes, Precision};
use crate::import::passwords::{self, Format, Found, ListForm, Options};
use crate::import::{Inputs, Summary};
use crate::{format, size};

/// For a list of at least this size, the build checks the disk and memory before reading it.
const LARGE_LIST_BYTES: u64 = 1 << 30;

const COUNTED_ONCE: &str = "a new password without a count gets the count 1, so a client with a \
                            threshold lets it through. --banned holds at any threshold";

#[derive(clap::Args)]
pub struct ListFlags {
    /// The hash to store [default: that of the file, or sha1 for a plain list]
    #[arg(long)]
    hash: Option<Hash>,
    /// What the lines hold [default: found from the file]
    #[arg(long)]
    format: Option<Format>,
    /// Keep only the N commonest: the first of a plain list, or those with the highest counts
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    top: Option<u64>,
    /// Keep only the hashes that were seen at least N times
    #[arg(long, value_name = "N")]
    min_count: Option<u64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Hash {
    Sha1,
    Ntlm,
}

impl clap::ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Plain, Self::Hashes, Self::CountFirst, Self::CountLast, Self::Potfile]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::Plain => ("plain", "A password a line, the commonest first"),
            Self::Hashes => ("hashes", "HASH:count or HASH, in hex"),
            Self::CountFirst => ("count-first", "A count, and then a password"),
            Self::CountLast => ("count-last", "A password, and then its count"),
            Self::Potfile => ("potfile", "A cracked hash, a colon and its password"),
        };
        Some(PossibleValue::new(name).help(help))
    }
}

impl ListFlags {
    pub fn options(&self) -> Options {
        let hash = self.hash.map(|hash| match hash {
            Hash::Sha1 => HashKind::Sha1,
            Hash::Ntlm => HashKind::Ntlm,
        });
        Options { hash, format: self.format, top: self.top, min_count: self.min_count }
    }
}

/// The flags that `build passwords` and `sync` share.
#[derive(clap::Args)]
pub struct PasswordFlags {
    #[command(flatten)]
    pub list: ListFlags,
    #[command(flatten)]
    pub banned: BannedFlags,
    #[command(flatten)]
    pub precision: PrecisionFlags,
    /// Keep whole hashes, for the proxy's /range. It takes about four times the memory
    #[arg(long)]
    pub full_hashes: bool,
    /// About how many there are, to check disk and memory before reading a pipe or an archive
    #[arg(long, value_name = "N", value_parser = size::parse_records)]
    pub expect: Option<u64>,
}

#[derive(clap::Args)]
pub struct PasswordsBuilder {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    flags: PasswordFlags,
}

impl Builder for PasswordsBuilder {
    fn paths(&self) -> &[PathBuf] {
        &self.paths.inputs
    }

    fn is_protected(&self) -> bool {
        false
    }

    fn entries(&self, job: &Job, summary: &mut Summary) -> Result<Entries> {
        let PasswordFlags { list, banned, precision, full_hashes, .. } = &self.flags;
        let precision = precision.over(Precision::default());
        precision.check(*full_hashes, job.options.layout.as_deref())?;
        let before = job.out.and_then(|out| Manifest::read(out).ok()).map(|it| it.contents.notes);
        let banned = banned.words(&before.unwrap_or_default().passwords.banned, &*job.reporter)?;
        let (min_count, top) = (list.min_count, list.top);
        let notes = PasswordNotes { min_count, top, banned, precision, ..PasswordNotes::default() };

        let inputs = self.paths.open(job, summary)?;
        let mut collector = Collector::new(job, *full_hashes, notes);
        let mut is_first = true;
        let add = |form: ListForm, digest: &_, number| {
            // The needs depend on the form of the list, which its first record shows.
            if std::mem::take(&mut is_first) {
                precision.measure(form.measure)?;
                self.check_needs(job, &inputs, form, precision)?;
            }
            collector.add(form.measure, digest, number)
        };
        let found = passwords::read(&inputs, &list.options(), summary, add)?;
        collector.finish(job, found, summary)
    }
}

/// Makes entries of a list's hashes and of the banned words.
pub struct Collector {
    records: Passwords,
    notes: PasswordNotes,
    added: u64,
}

impl Collector {
    pub fn new(job: &Job, full_hashes: bool, notes: PasswordNotes) -> Self {
        Self { records: Passwords::new(job.scratch, full_hashes), notes, added: 0 }
    }

    #[inline]
    pub fn add(&mut self, measure: Measure, digest: &Digest, number: u64) -> Result<()> {
        self.added += 1;
        self.records.add(digest, if self.is_unranked(measure) { Scheme::UNRANKED } else { number })
    }

    fn is_unranked(&self, measure: Measure) -> bool {
        measure == Measure::Presence
            && !self.notes.banned.is_empty()
            && self.notes.precision.counts != Counts::None
    }

    pub fn finish(self, job: &Job, found: Found, summary: &mut Summary) -> Result<Entries> {
        let Found { form, ranks, has_gap } = found;
        let is_unranked = self.is_unranked(form.measure);
        let Self { mut records, mut notes, added } = self;
        let banned = BannedHashes::of(&notes.banned, form.hash);
        banned.as_slice().iter().try_for_each(|digest| records.add(digest, Scheme::BANNED))?;
        if !notes.banned.is_empty() {
            job.reporter.say(&describe_ban(&notes.banned, &banned));
        }

        // A plain list was cut to --top as it was read. Counts can be compared only once sorted.
        notes.top.take_if(|_| form.measure != Measure::Count);
        let measure = if is_unranked { Measure::Rank } else { form.measure };
        let progress = |stage, done, total| job.reporter.stage(&stage, done, total);
        let (staged, scheme) =
            records.finish([measure, notes.precision.measure(measure)?], notes.top, &progress)?;
        let staged = staged.allowing(notes.precision.limit());
        let distinct = added - staged.merged();
        let listed = notes.top.map_or(distinct, |top| top.min(distinct));
        if listed < distinct {
            summary.skipped.add_many("beyond --top", distinct - listed);
        }
        let banned_records = staged.records().saturating_sub(listed);
        let passwords = PasswordNotes { banned_records, is_unranked, ..notes };
        let notes = Notes { ranks, has_gap, passwords, ..Notes::default() };
        Ok(Entries { staged, content: Content::Passwords(scheme), oprf_key_id: None, notes })
    }
}

fn describe_ban(words: &[String], hashes: &BannedHashes) -> String {
    let (words, variants) = (words.len() as u64, hashes.as_slice().len() as u64);
    format!("Banning {}, in {} variants.", format::counted(words, "word"), format::count(variants))
}

impl PasswordsBuilder {
    /// Says how much disk and memory a large list will need, and fails if they are lacking.
    fn check_needs(
        &self,
        job: &Job,
        inputs: &Inputs,
        form: ListForm,
        precision: Precision,
    ) -> Result<()> {
        let (Some(out), Some(records)) = (job.out, self.expected_records(inputs, form)) else {
            return Ok(());
        };
        let scheme =
            Scheme { hash: form.hash, measure: form.measure, full_hashes: self.flags.full_hashes };
        let needs = Needs::of(&precision.expected_census(scheme, records)?, job.options)?;
        job.reporter.say(&format!(
            "Expecting about {} million hashes, which need {} of disk and {} of memory.",
            format::count(records / 1_000_000),
            format::bytes(needs.disk_bytes),
            format::bytes(needs.memory_bytes)
        ));
        if job.force { Ok(()) } else { needs.check(out) }
    }

    /// The number that the operator gave, or an estimate from the size of a large, unfiltered list.
    fn expected_records(&self, inputs: &Inputs, form: ListForm) -> Option<u64> {
        let PasswordFlags { list, expect, .. } = &self.flags;
        let is_filtered = list.top.is_some() || list.min_count.is_some();
        let bytes = inputs.bytes.filter(|&bytes| bytes >= LARGE_LIST_BYTES && !is_filtered);
        let line_bytes = if form.measure == Measure::Rank { 12 } else { 2 * form.hash.bytes() + 5 };
        expect.or(bytes.map(|bytes| bytes / line_bytes as u64))
    }
}

/// The census of so many SHA-1 hashes with typical counts, for a plan that has no input.
pub fn typical_census(records: u64, full_hashes: bool, precision: Precision) -> Result<Census> {
    let listed = Scheme { hash: HashKind::Sha1, measure: Measure::Count, full_hashes };
    precision.expected_census(listed, records)
}

pub struct PasswordsUpdater {
    pub scheme: Scheme,
    pub format: Option<Format>,
}

impl Updater for PasswordsUpdater {
    fn read_changes(&mut self, path: &Path, edit: &mut Edit) -> Result<Option<Summary>> {
        let Self { scheme, format } = *self;
        let options = Options { hash: Some(scheme.hash), format, ..Options::default() };
        let PasswordNotes { min_count, is_unranked, ref banned, .. } = edit.notes.passwords;
        let banned = BannedHashes::of(banned, scheme.hash);
        let value = |number| scheme.value(number);
        let has_counts = matches!(scheme.measure, Measure::Count | Measure::RoundedCount);
        read_unless_empty(path, edit.text, |inputs, summary| {
            let (mut still_banned, mut too_rare, mut lacks_counts) = (0, 0, false);
            let add = |form: ListForm, digest: &_, number| {
                if banned.contains(digest) {
                    still_banned += 1;
                    return Ok(());
                }
                let change = match (edit.action, scheme.measure, form.measure) {
                    (Action::Remove, ..) => Change::Remove,
                    (Action::Add, _, Measure::Count) if min_count.is_some_and(|it| number < it) => {
                        too_rare += 1;
                        return Ok(());
                    }
                    (Action::Add, _, Measure::Count) if has_counts => Change::Put(value(number)),
                    (Action::Add, Measure::Rank, _) if is_unranked => {
                        Change::PutIfAbsent(value(Scheme::UNRANKED))
                    }
                    (Action::Add, Measure::Rank, _) => {
                        edit.notes.ranks += 1;
                        Change::PutIfAbsent(value(edit.notes.ranks))
                    }
                    (Action::Add, ..) => {
                        lacks_counts |= has_counts;
                        Change::PutIfAbsent(value(1))
                    }
                };
                edit.changes.push_hash(scheme, digest, change)
            };
            let failed = || format!("cannot update a dataset of {} hashes", scheme.hash.name());
            passwords::read(inputs, &options, summary, add).with_context(failed)?;
            // The only warning is of missing prefixes, which are normal in a list of changes.
            summary.warnings.clear();
            if lacks_counts {
                summary.warnings.push(COUNTED_ONCE.into());
            }
            let skipped =
                [("it stays banned", still_banned), ("below the build's --min-count", too_rare)];
            for (reason, count) in skipped.into_iter().filter(|&(_, count)| count > 0) {
                summary.skipped.add_many(reason, count);
            }
            Ok(())
        })
    }

    fn ban(&mut self, paths: &[PathBuf], edit: &mut Edit) -> Result<()> {
        ensure!(
            self.scheme.measure != Measure::Presence
                || edit.notes.passwords.precision.counts == Counts::None,
            "a dataset of bare hashes has no room to mark a ban: build it again with --banned"
        );
        let notes = &mut edit.notes.passwords;
        let words = banned::read(paths, &notes.banned, edit.reporter)?;
        let [before, after] =
            [&notes.banned, &words].map(|it| BannedHashes::of(it, self.scheme.hash));
        edit.reporter.say(&describe_ban(&words, &after));
        for digest in after.as_slice().iter().filter(|digest| !before.contains(digest)) {
            let change = Change::Put(self.scheme.value(Scheme::BANNED));
            edit.changes.push_hash(self.scheme, digest, change)?;
            // This also counts the few variants that were listed already.
            notes.banned_records += 1;
        }
        notes.banned = words;
        Ok(())
    }
}

impl Relayout for PasswordsUpdater {
    fn census(&self, values: &mut dyn Iterator<Item = &[u8]>) -> Census {
        if self.scheme.full_hashes {
            return census_by_length(values);
        }
        let numbers = values.map(|value| value.try_into().map_or(1, u64::from_le_bytes));
        self.scheme.census_of(numbers.map(|number| (number, 1)))
    }
}
