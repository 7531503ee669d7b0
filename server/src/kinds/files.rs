//! A folder of files, whose keys are their relative paths.

use std::path::{Path, PathBuf};

use anyhow::Result;
use unasked_core::layout::Census;
use unasked_core::protocol::{Content, KeyRule};

use super::building::{Builder, Entries, Job};
use super::flags::TextFlags;
use super::protect::{AddRecord, BuildKey, ProtectFlags, text_entries};
use super::updating::{Action, Edit, Updater, census_by_length};
use crate::dataset::build::Keyed;
use crate::dataset::update::Relayout;
use crate::dataset::{KeyFile, Notes};
use crate::import::{Summary, files};

/// A path matches only in its own case.
const RULE: KeyRule = KeyRule::Text { fold_case: false, fold_accents: false };

#[derive(clap::Args)]
pub struct FileFlags {
    /// Include files and folders whose names start with a dot
    #[arg(long)]
    pub hidden: bool,
}

impl FileFlags {
    pub fn options(&self) -> files::Options {
        files::Options { hidden: self.hidden, is_secret: KeyFile::is_one }
    }
}

#[derive(clap::Args)]
pub struct FilesBuilder {
    /// The folder
    folder: PathBuf,
    #[command(flatten)]
    flags: FileFlags,
    #[command(flatten)]
    protect: ProtectFlags,
    #[command(flatten)]
    text: TextFlags,
}

impl Builder for FilesBuilder {
    fn paths(&self) -> &[PathBuf] {
        std::slice::from_ref(&self.folder)
    }

    fn is_protected(&self) -> bool {
        self.protect.protect
    }

    fn entries(&self, job: &Job, summary: &mut Summary) -> Result<Entries> {
        let files = files::list(&self.folder, &self.flags.options(), summary)?;
        self.text.warn_if_given(summary);
        job.reporter.reading(Some(files.iter().map(|file| file.bytes).sum()));
        let (key, mut records) = (self.protect.key(job)?, Keyed::new(job.scratch)?);
        let read = |add: AddRecord| {
            for file in &files {
                add(&file.key, &file.read()?)?;
                job.reporter.advance(file.bytes);
            }
            Ok(())
        };
        let oprf = key.as_ref().map(|key| &key.oprf);
        text_entries(oprf, RULE, read, |key, value| records.add(key, value))?;
        Ok(Entries {
            staged: records.finish()?,
            content: Content::Files { protected: key.as_ref().map(BuildKey::protection) },
            oprf_key_id: key.and_then(|key| key.id),
            notes: Notes::default(),
        })
    }
}

pub struct FilesUpdater<'a> {
    pub flags: &'a FileFlags,
}

impl Updater for FilesUpdater<'_> {
    fn read_changes(&mut self, path: &Path, edit: &mut Edit) -> Result<Option<Summary>> {
        let (options, action, mut summary) =
            (self.flags.options(), edit.action, Summary::default());
        let read = |add: AddRecord| match action {
            Action::Add => {
                let files = files::list(path, &options, &mut summary)?;
                files.iter().try_for_each(|file| add(&file.key, &file.read()?))
            }
            Action::Remove => files::keys(path, &options, edit.text.stated(), &mut summary)?
                .iter()
                .try_for_each(|key| add(key, &[])),
        };
        text_entries(edit.oprf, RULE, read, |key, value| edit.apply(key, value))?;
        Ok(Some(summary))
    }
}

impl Relayout for FilesUpdater<'_> {
    fn census(&self, values: &mut dyn Iterator<Item = &[u8]>) -> Census {
        census_by_length(values)
    }
}
