//! Applies users' files of additions and removals to a dataset.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use unasked_core::password::oprf::OprfKey;

use super::shrink;
use crate::dataset::KeyFile;
use crate::dataset::update::{Changes, Update, Updated};
use crate::kinds::{self, Action, Edit, Reporter, UpdateFlags, Updater};

pub struct Settings<'a> {
    /// The dataset's folder.
    pub dataset: &'a Path,
    pub add: &'a [PathBuf],
    pub remove: &'a [PathBuf],
    /// Files of words to ban.
    pub banned: &'a [PathBuf],
    /// The percentage of its records that the dataset may lose, if not the same as before.
    pub max_shrink: Option<f64>,
    /// Go on despite a check that would stop the update.
    pub force: bool,
    /// The file of the key that the dataset is signed with.
    pub sign_key: Option<&'a Path>,
    /// How long a dataset that expires holds, if not as long as before.
    pub valid_for: Option<Duration>,
    pub flags: &'a UpdateFlags,
    /// A bound on the dataset's memory, in place of the one that it has.
    pub max_memory: Option<u64>,
}

/// Applies the bans, the removals and then the additions. If it fails, the dataset stays as it was.
pub fn run(settings: Settings, reporter: &dyn Reporter) -> Result<Updated> {
    let Settings {
        dataset,
        add,
        remove,
        banned,
        max_shrink,
        force,
        sign_key,
        valid_for,
        flags,
        max_memory,
    } = settings;
    let from_stdin = add.iter().chain(remove).chain(banned).filter(|path| *path == "-").count();
    ensure!(from_stdin <= 1, "standard input (-) can be read only once");
    let mut update = Update::begin(dataset, sign_key, valid_for)?;
    update.force = force;
    update.notes.choices.max_memory = max_memory.or(update.notes.choices.max_memory);
    update.notes.max_shrink = max_shrink.or(update.notes.max_shrink);
    if let Some(sync) = update.notes.sync.as_mut().filter(|_| !add.is_empty() || !remove.is_empty())
    {
        sync.is_edited = true;
        reporter.say(
            "warning: `unasked sync` undoes --add and --remove whenever it builds this dataset \
             anew. Only --banned words last",
        );
    }

    let read_key = |id: &str| KeyFile::of(dataset, flags.key_folder.as_deref())?.key(id);
    let seed = update.contents().oprf_key_id.as_deref().map(read_key).transpose()?;
    let verifiable = update.descriptor.signed_name().is_some();
    let oprf = seed.map(|seed| OprfKey::in_mode(seed.bytes(), verifiable));

    let mut kind: Box<dyn Updater> = kinds::updater(&update, flags)?;
    let mut changes = Changes::default();
    let (notes, oprf) = (&mut update.notes, oprf.as_ref());
    let mut edit = Edit {
        action: Action::Add,
        changes: &mut changes,
        notes,
        oprf,
        text: &flags.text,
        reporter,
    };
    if !banned.is_empty() {
        kind.ban(banned, &mut edit)?;
    }
    for (action, paths) in [(Action::Remove, remove), (Action::Add, add)] {
        edit.action = action;
        for path in paths {
            if let Some(summary) = kind.read_changes(path, &mut edit)? {
                reporter.summarize(&summary);
            }
        }
    }

    let (before, mut notes) = (update.contents().clone(), update.notes.clone());
    // A new ban only adds records, so the fall is that of the total.
    notes.passwords.banned_records = before.notes.passwords.banned_records;
    let review = |_, records| shrink::check(&before, records, &notes, force, reporter);
    let progress = |stage, done, total| reporter.stage(&stage, done, total);
    update.apply(changes, &*kind, &review, &progress)
}
