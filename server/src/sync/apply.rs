//! Makes the dataset hold what the local copy holds, by an update or by a new build.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use unasked_core::password::{Measure, Scheme};

use super::copy::LocalCopy;
use super::target::Target;
use crate::dataset::build::Built;
use crate::dataset::update::{self, Change, Changes, Counts, Update, Updated};
use crate::dataset::{Manifest, Notes, PasswordNotes, SyncNotes};
use crate::import::Summary;
use crate::import::passwords::{Found, ListForm};
use crate::kinds::banned::BannedHashes;
use crate::kinds::passwords::{Collector, PasswordsUpdater};
use crate::kinds::{Builder, Entries, Job, Reporter};
use crate::pipeline::{build, shrink};

/// What a run did to the dataset.
pub enum Synced {
    Built(Box<Built>),
    Updated(Updated),
    Unchanged(Manifest),
}

/// What has changed since the base, among the hashes that the dataset keeps.
#[derive(Default)]
pub struct Difference {
    changes: Changes,
    total: u64,
    added: u64,
    removed: u64,
    /// Whether any count differs, which can change what `--top` keeps.
    has_new_counts: bool,
}

impl Difference {
    pub fn of(copy: &LocalCopy, target: &Target) -> Result<Self> {
        let banned = BannedHashes::of(&target.passwords.banned, copy.hash);
        let mut difference = Self::default();
        copy.each_change(|change| {
            difference.has_new_counts = true;
            let (was_kept, is_kept) = (target.keeps(change.before), target.keeps(change.after));
            // A count may have changed by too little for the table to show.
            let value = |count| target.keeps(count).then(|| target.scheme.value(count));
            if value(change.before) == value(change.after) || banned.contains(&change.digest) {
                return Ok(());
            }
            difference.total += 1;
            difference.added += u64::from(!was_kept);
            difference.removed += u64::from(!is_kept);
            let edit = value(change.after).map_or(Change::Remove, Change::Put);
            difference.changes.push_hash(target.scheme, &change.digest, edit)
        })?;
        Ok(difference)
    }

    /// Applies it to the version in service, which must be the copy's base.
    pub fn apply(
        self,
        copy: &LocalCopy,
        target: &Target,
        reporter: &dyn Reporter,
    ) -> Result<Synced> {
        let build::Settings { out, sign_key, valid_for, force, max_shrink, .. } = target.settings;
        let advance = |notes: &mut Notes| {
            notes.max_shrink = max_shrink;
            let sync = notes.sync.as_mut().filter(|sync| Some(&sync.run) == copy.base().as_ref());
            ensure!(sync.map(|sync| sync.run = copy.run()).is_some(), "it has just been replaced");
            Ok(())
        };
        let may_change_top = self.has_new_counts && target.passwords.top.is_some();
        if self.total == 0 && !may_change_top {
            return update::confirm(out, sign_key, valid_for, advance).map(Synced::Unchanged);
        }
        ensure!(target.passwords.top.is_none(), "--top depends on every count");
        let mut update = Update::begin(out, sign_key, valid_for)?;
        advance(&mut update.notes)?;

        let (before, notes) = (update.contents().clone(), update.notes.clone());
        let is_edited = notes.sync.as_ref().is_some_and(|sync| sync.is_edited);
        let review = |counts: Counts, records| {
            // In place, a change is matched by its fingerprint, and could overwrite another hash.
            let agrees = (counts.added, counts.removed) == (self.added, self.removed);
            ensure!(agrees || is_edited, "it does not hold the hashes that it should");
            shrink::check(&before, records, &notes, force, reporter)
        };
        let kind = PasswordsUpdater { scheme: target.scheme, format: None };
        let progress = |stage, done, total| reporter.stage(&stage, done, total);
        let updated = update.apply(self.changes, &kind, &review, &progress)?;
        Ok(Synced::Updated(updated))
    }
}

/// Builds a new version from every range.
pub fn build_anew(copy: &LocalCopy, target: Target, reporter: Arc<dyn Reporter>) -> Result<Synced> {
    let Target { scheme, passwords, settings, .. } = target;
    let built = build::run(&Ranges { copy, scheme, passwords }, settings, reporter)?;
    Ok(Synced::Built(Box::new(built)))
}

/// The local copy, as the input of a build.
struct Ranges<'a> {
    copy: &'a LocalCopy,
    scheme: Scheme,
    passwords: PasswordNotes,
}

impl Builder for Ranges<'_> {
    fn paths(&self) -> &[PathBuf] {
        &[]
    }

    fn is_protected(&self) -> bool {
        false
    }

    fn entries(&self, job: &Job, summary: &mut Summary) -> Result<Entries> {
        let Self { copy, scheme, passwords } = self;
        let mut collector = Collector::new(job, scheme.full_hashes, passwords.clone());
        let progress = |part: u32| job.reporter.stage(&"Reading", part.into(), copy.parts().into());
        let mut too_rare = 0;
        copy.each_hash(&progress, |digest, count| {
            summary.read += 1;
            if passwords.min_count.is_some_and(|least| count < least) {
                too_rare += 1;
                return Ok(());
            }
            collector.add(Measure::Count, digest, count)
        })?;
        ensure!(too_rare < summary.read, "every hash is below --min-count");
        if too_rare > 0 {
            summary.skipped.add_many("below --min-count", too_rare);
        }
        summary.form = format!("{} hashes with counts", scheme.hash.name());

        let form = ListForm { hash: scheme.hash, measure: Measure::Count };
        let found = Found { form, ranks: 0, has_gap: copy.ranges < super::ALL_RANGES };
        let mut entries = collector.finish(job, found, summary)?;
        entries.notes.sync = Some(SyncNotes { run: copy.run(), is_edited: false });
        Ok(entries)
    }
}
