//! The next version of a dataset, from the current one and some changes.
//!
//! With a ledger, the records are laid out again. A large table of fingerprints has none, and its
//! rows are edited in place.

mod changes;

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use unasked_core::layout::{Census, KeyHash};
use unasked_core::protocol::{Amendable, Content, Descriptor};

use self::changes::ByKey;
pub use self::changes::{Change, Changes, Counts};
use crate::dataset::build::{Ordered, Progress, Recipe, Stage, Staged, write_version};
use crate::dataset::ledger::Ledger;
use crate::dataset::{Contents, Dataset, Manifest, Notes, Signer, Writer};

/// Sees what the changes did and how many records that leaves, and may refuse the new version.
pub type Review<'a> = &'a dyn Fn(Counts, u64) -> Result<()>;

/// How a kind of dataset gets from the records in its ledger to its table.
pub trait Relayout {
    /// The census that a build would have taken of records with these stored values.
    fn census(&self, values: &mut dyn Iterator<Item = &[u8]>) -> Census;

    /// The table's entries, and what clients are told of them. For most kinds nothing changes.
    fn entries(&self, records: Staged, before: &Content) -> Result<(Staged, Content)> {
        Ok((records, before.clone()))
    }
}

/// A dataset that is locked for an update.
pub struct Update {
    writer: Writer,
    dataset: Dataset,
    signer: Option<Signer>,
    pub descriptor: Descriptor,
    /// What the next version will remember.
    pub notes: Notes,
    /// Go on despite a check that would stop the update.
    pub force: bool,
}

pub struct Updated {
    pub manifest: Manifest,
    pub counts: Counts,
    /// The segments that the version before does not have.
    pub new_segments: usize,
    /// On a table that is edited in place, how much of its room is used, from 0 to 1.
    pub fullness: Option<f64>,
}

impl Update {
    pub fn begin(
        folder: &Path,
        sign_key: Option<&Path>,
        valid_for: Option<Duration>,
    ) -> Result<Self> {
        let (writer, dataset) = Writer::amend(folder)?;
        let Manifest { contents, ledger, .. } = dataset.manifest();
        let (descriptor, shown) = (Descriptor::from_bytes(&contents.descriptor)?, folder.display());
        ensure!(
            ledger.is_some() || contents.notes.crowding.is_some(),
            "{shown} has no ledger of its records, so it cannot be updated: build it anew"
        );
        let signer = Signer::following(contents, dataset.manifest(), sign_key, valid_for)
            .with_context(|| format!("cannot update {shown}"))?;
        let notes = contents.notes.clone();
        Ok(Self { writer, dataset, signer, descriptor, notes, force: false })
    }

    pub fn contents(&self) -> &Contents {
        &self.dataset.manifest().contents
    }

    /// Puts the result in service. If it fails, the dataset stays as it was.
    pub fn apply(
        self,
        mut changes: Changes,
        kind: &dyn Relayout,
        review: Review,
        progress: Progress,
    ) -> Result<Updated> {
        let (changes, before) = (changes.by_key(), self.dataset.manifest().clone());
        let (manifest, fullness) = match &before.ledger {
            Some(ledger) => (self.lay_out_again(ledger, &changes, kind, review, progress)?, None),
            None => {
                let (manifest, fullness) = self.edit_in_place(&changes, review, progress)?;
                (manifest, Some(fullness))
            }
        };
        let is_new = |segment: &&_| !before.segments.contains(segment);
        let new_segments = manifest.segments.iter().filter(is_new).count();
        Ok(Updated { manifest, counts: changes.counts(), new_segments, fullness })
    }

    fn lay_out_again(
        self,
        ledger: &Ledger,
        changes: &ByKey,
        kind: &dyn Relayout,
        review: Review,
        progress: Progress,
    ) -> Result<Manifest> {
        let mut records = Ordered::new(&self.writer.scratch())?;
        let mut waiting = changes.keys.iter().enumerate().peekable();
        // Called with each record of the ledger, and with `None` at its end. It first applies the
        // changes to keys up to that record's, so that the result stays sorted.
        let mut merge = |next: Option<(&KeyHash, &[u8])>| {
            let mut unchanged = next;
            while let Some((at, key)) = waiting.next_if(|(_, key)| next.is_none_or(|n| *key <= n.0))
            {
                let old = unchanged.take_if(|(held, _)| *held == key).map(|(_, value)| value);
                if let Some(value) = changes.revise(at, old)? {
                    records.add(key, &value)?;
                }
            }
            unchanged.map_or(Ok(()), |(key, value)| records.add(key, value))
        };
        ledger.read(self.dataset.folder(), |key, value| merge(Some((key, value))))?;
        merge(None)?;

        let limit = self.notes.passwords.precision.limit();
        let staged = records.finish(
            &|values| kind.census(values).allowing(limit),
            self.records_after(changes, review)?,
        )?;
        let (staged, content) = kind.entries(staged, self.descriptor.content())?;
        let recipe = Recipe {
            content,
            oprf_key_id: self.contents().oprf_key_id.clone(),
            notes: self.notes,
            signer: self.signer,
            ledger: true,
            earlier_layout: Some(self.descriptor.layout().clone()),
            force: self.force,
        };
        self.writer.clear();
        Ok(write_version(self.writer, staged, recipe, &|_, _| Ok(()), progress)?.manifest)
    }

    fn edit_in_place(
        self,
        changes: &ByKey,
        review: Review,
        progress: Progress,
    ) -> Result<(Manifest, f64)> {
        let held = self.dataset.manifest().bytes();
        ensure!(
            self.notes.choices.max_memory.is_none_or(|most| held <= most),
            "a table that is updated in place cannot shrink to this --max-memory: build it anew"
        );
        progress(Stage::Preprocessing, 0, 1);
        // Verify first: damage that is copied into a new segment would get a valid hash.
        self.dataset.verify()?;
        let crowding = self.notes.crowding.unwrap_or_default();
        let false_positives = self.notes.passwords.precision.limit();
        let table = Amendable { descriptor: self.descriptor.clone(), crowding, false_positives }
            .amend(
                &self.dataset.segments(),
                &changes.keys,
                &|at, old| changes.revise(at, old),
                self.signer.as_ref().map(|signer| &signer.publisher),
                self.signer.iter().flat_map(|signer| &signer.expiry).map(|it| it.sequence).next(),
                &self.writer,
            )?;
        let mut contents = Contents {
            records: self.records_after(changes, review)?,
            descriptor: table.descriptor.to_bytes(),
            notes: Notes { crowding: Some(table.crowding), ..self.notes.clone() },
            ..self.contents().clone()
        };
        self.signer.iter().for_each(|signer| signer.vouch_for(&mut contents));
        Ok((self.writer.commit(contents, &[])?, table.fullness()))
    }

    fn records_after(&self, changes: &ByKey, review: Review) -> Result<u64> {
        let counts @ Counts { added, removed, .. } = changes.counts();
        let records = (self.contents().records + added).saturating_sub(removed);
        ensure!(records > 0, "this would remove every record, so nothing was changed");
        review(counts, records)?;
        Ok(records)
    }
}

/// Records that the current version is still up to date: it gets a new time, the notes that
/// `revise` makes of its own, and a new statement if it expires.
pub fn confirm(
    folder: &Path,
    sign_key: Option<&Path>,
    valid_for: Option<Duration>,
    revise: impl FnOnce(&mut Notes) -> Result<()>,
) -> Result<Manifest> {
    let (mut writer, dataset) = Writer::amend(folder)?;
    dataset.verify()?;
    let mut version = dataset.manifest().clone();
    revise(&mut version.contents.notes)?;
    let signer = Signer::following(&version.contents, &version, sign_key, valid_for)?;
    signer.iter().for_each(|signer| signer.vouch_for(&mut version.contents));
    version.built_at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    writer.switch_to(version)
}
