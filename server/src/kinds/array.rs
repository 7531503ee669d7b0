//! Records of one size, whose keys are their positions.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use unasked_core::layout::{self, Census, index_key};
use unasked_core::protocol::Content;

use super::building::{Builder, Entries, Job};
use super::flags::Paths;
use super::updating::{Action, Edit, Updater, read_unless_empty};
use crate::dataset::update::{Relayout, Update};
use crate::dataset::{Notes, build};
use crate::import::{Summary, array};
use crate::size;

#[derive(clap::Args)]
pub struct ArrayBuilder {
    #[command(flatten)]
    paths: Paths,
    /// The size of each record
    #[arg(long, value_name = "BYTES", value_parser = size::parse_record_bytes)]
    record_bytes: u32,
}

impl Builder for ArrayBuilder {
    fn paths(&self) -> &[PathBuf] {
        &self.paths.inputs
    }

    fn is_protected(&self) -> bool {
        false
    }

    fn entries(&self, job: &Job, summary: &mut Summary) -> Result<Entries> {
        let inputs = self.paths.open(job, summary)?;
        self.paths.text.warn_if_given(summary);
        let mut records = build::Array::new(job.scratch, self.record_bytes)?;
        array::read(&inputs, self.record_bytes as usize, summary, |record| records.add(record))?;
        let (staged, notes) = (records.finish()?, Notes::default());
        Ok(Entries { staged, content: Content::Array, oprf_key_id: None, notes })
    }
}

pub struct ArrayUpdater {
    record_bytes: usize,
    /// How many records there are, with those added so far.
    records: u64,
}

impl ArrayUpdater {
    pub fn new(update: &Update) -> Result<Self> {
        let record_bytes = layout::record_bytes(update.descriptor.layout())?;
        Ok(Self { record_bytes, records: update.contents().records })
    }
}

impl Updater for ArrayUpdater {
    fn read_changes(&mut self, path: &Path, edit: &mut Edit) -> Result<Option<Summary>> {
        read_unless_empty(path, edit.text, |inputs, summary| {
            let adds = edit.action == Action::Add;
            ensure!(adds, "an array only grows at its end: to remove, build it anew");
            array::read(inputs, self.record_bytes, summary, |record| {
                self.records += 1;
                edit.apply(index_key(self.records - 1), record)
            })
        })
    }
}

impl Relayout for ArrayUpdater {
    fn census(&self, values: &mut dyn Iterator<Item = &[u8]>) -> Census {
        Census::array(values.count() as u64, self.record_bytes as u32)
    }
}
