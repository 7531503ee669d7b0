//! What a kind does for an update.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use unasked_core::layout::{Census, KeyHash};
use unasked_core::password::oprf::OprfKey;

use super::flags::TextFlags;
use super::reporter::Reporter;
use crate::dataset::Notes;
use crate::dataset::update::{Change, Changes, Relayout};
use crate::import::{Inputs, Summary};

/// The kind of a dataset that is being updated.
pub trait Updater: Relayout {
    /// Reads one input into `edit`. An input that is empty has no summary.
    fn read_changes(&mut self, path: &Path, edit: &mut Edit) -> Result<Option<Summary>>;

    /// Bans the words in these files, beside any that are banned already.
    fn ban(&mut self, _paths: &[PathBuf], _edit: &mut Edit) -> Result<()> {
        bail!("--banned needs a dataset of passwords")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Add,
    Remove,
}

/// One input of an update, and where its changes go.
pub struct Edit<'a> {
    pub action: Action,
    pub changes: &'a mut Changes,
    /// What the next version will remember.
    pub notes: &'a mut Notes,
    /// The dataset's key, if it is protected.
    pub oprf: Option<&'a OprfKey>,
    pub text: &'a TextFlags,
    pub reporter: &'a dyn Reporter,
}

impl Edit<'_> {
    /// Stores an entry, or removes its key, as the action says.
    pub fn apply(&mut self, key: KeyHash, value: &[u8]) -> Result<()> {
        let change = match self.action {
            Action::Add => Change::Put(value.into()),
            Action::Remove => Change::Remove,
        };
        self.changes.push(key, change)
    }
}

/// Calls `read` with the files at `path`, unless they are empty. That is not an error, since a
/// daily file of changes is empty on a day without any.
pub fn read_unless_empty(
    path: &Path,
    text: &TextFlags,
    read: impl FnOnce(&Inputs, &mut Summary) -> Result<()>,
) -> Result<Option<Summary>> {
    let mut summary = Summary::default();
    let inputs = Inputs::find(&[path.into()], &mut summary)?.with_stated(text.stated());
    if inputs.bytes == Some(0) {
        return Ok(None);
    }
    read(&inputs, &mut summary)?;
    Ok(Some(summary))
}

/// The census of values that may have any length.
pub fn census_by_length(values: &mut dyn Iterator<Item = &[u8]>) -> Census {
    let mut census = Census::values();
    values.for_each(|value| census.add_values(value.len(), 1));
    census
}
