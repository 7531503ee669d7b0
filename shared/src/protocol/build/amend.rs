//! Changes a built table of fingerprints without its records, and preprocesses only the blocks
//! that the changes fall in.

use rayon::prelude::*;

use super::planner::Plan;
use crate::engine::{Segment, SegmentSink, registry};
use crate::error::ensure;
use crate::layout::{Editor, FalsePositives, KeyHash, LayoutSpec};
use crate::protocol::descriptor::Checked;
use crate::protocol::signing::Subject;
use crate::protocol::{Descriptor, Id, Publisher};
use crate::{ErrorKind, Result};

/// Gives the value that key number `at` is to have, from the one that it has.
pub type Revise<'a> = dyn Fn(usize, Option<&[u8]>) -> Result<Option<Vec<u8>>> + Sync + 'a;

/// A table of fingerprints, as a build or the last amendment left it.
#[derive(Clone, Debug)]
pub struct Amendable {
    /// Its descriptor.
    pub descriptor: Descriptor,
    /// The sum of its rows' false-positive rates, in units of 2^-56 at the default limit.
    pub crowding: u64,
    /// The limit on their mean.
    pub false_positives: FalsePositives,
}

impl Amendable {
    /// Whether a plan for this layout gives such a table.
    pub fn follows_from(plan: &Plan, layout: &LayoutSpec) -> bool {
        let has_blocks = registry::backend(plan.engine).is_ok_and(|code| code.blocks().is_some());
        has_blocks && plan.buckets == 0 && Editor::open(layout).is_some()
    }

    /// Measures the table that a dataset was built from.
    pub fn new(
        descriptor: Descriptor,
        table: &[u8],
        false_positives: FalsePositives,
    ) -> Result<Self> {
        let editor = Editor::open(&descriptor.layout).ok_or_else(not_amendable)?;
        let rows = table.par_chunks(table.len() / editor.rows() as usize);
        let crowding = rows.map(|row| Editor::false_positive_rate(row, false_positives)).sum();
        Ok(Self { descriptor, crowding, false_positives })
    }

    /// How much of the room for false positives is used, from 0 to 1.
    pub fn fullness(&self) -> f64 {
        let editor = Editor::open(&self.descriptor.layout);
        editor.map_or(1.0, |editor| {
            self.crowding as f64 / editor.max_sum_of_rates(self.false_positives) as f64
        })
    }

    /// Revises some keys, which are in rising order, and puts the segments that change.
    ///
    /// Fingerprints get shorter as rows fill. Once absent keys would be found too often
    /// it fails, and what it has put must be thrown away. On a dataset that expires, the
    /// sheets that hold the keys get `sequence` as their epoch.
    pub fn amend(
        &self,
        segments: &[Segment],
        keys: &[KeyHash],
        revise: &Revise,
        publisher: Option<&Publisher>,
        sequence: Option<u64>,
        out: &dyn SegmentSink,
    ) -> Result<Self> {
        let Checked { mut descriptor, setup, .. } =
            Checked::new(self.descriptor.clone(), Id::default())?;
        let blocks = registry::backend(&descriptor.engine)?.blocks();
        let blocks = blocks.filter(|_| descriptor.batching.buckets == 0);
        let (blocks, editor) =
            blocks.zip(Editor::open(&descriptor.layout)).ok_or_else(not_amendable)?;
        ensure!(
            keys.is_sorted_by(|a, b| a < b),
            InvalidInput,
            "the keys are not sorted and distinct"
        );
        ensure!(
            descriptor.publisher == publisher.map(Publisher::key),
            InvalidInput,
            "the changes must be signed with the key that the dataset is signed with"
        );
        let (sheet_rows, width) = (blocks.sheet_rows(&setup)?, setup.shape.row_bytes as usize);
        let sheets: Vec<_> = runs(keys, |key| editor.row_of(key) / sheet_rows).collect();
        if let Some(epochs) = &mut descriptor.epochs {
            let touched = sheets.iter().map(|(_, keys)| editor.row_of(&keys[0]) / sheet_rows);
            epochs.raise(sheet_rows, touched, sequence.unwrap_or(0))?;
        }
        let has_epochs = descriptor.epochs.is_some();
        let subject =
            Subject::new(&descriptor.content, &descriptor.layout, descriptor.epochs.clone());

        let amend_sheet = |&(first, keys): &(usize, &[KeyHash])| {
            let sheet = editor.row_of(&keys[0]) / sheet_rows;
            let mut rows = blocks.read_sheet(&setup, segments, sheet)?;
            let mut growth = 0;
            for (at, keys) in runs(keys, |key| editor.row_of(key)) {
                let place = editor.row_of(&keys[0]);
                let row = &mut rows[(place % sheet_rows) as usize * width..][..width];
                growth -= i128::from(Editor::false_positive_rate(row, self.false_positives));
                editor.edit(place, row, keys, |key, value| revise(first + at + key, value))?;
                growth += i128::from(Editor::false_positive_rate(row, self.false_positives));
                if let Some(publisher) = publisher.filter(|_| !has_epochs) {
                    publisher.sign_row(&subject, place, row);
                }
            }
            // A new epoch changes the signature of every row in the sheet.
            if let Some(publisher) = publisher.filter(|_| has_epochs) {
                publisher.sign_rows(&subject, sheet * sheet_rows, &mut rows, width);
            }
            Ok((growth, blocks.rebuild_sheet(&setup, segments, sheet, &rows, out)?))
        };
        let mut crowding = i128::from(self.crowding);
        // A few at a time, so that few are in memory.
        for sheets in sheets.chunks(rayon::current_num_threads()) {
            for (growth, params) in
                sheets.par_iter().map(amend_sheet).collect::<Result<Vec<_>>>()?
            {
                crowding += growth;
                descriptor.params = blocks.merge_params(&descriptor.params, &params)?;
            }
        }
        match u64::try_from(crowding) {
            Ok(crowding) if crowding <= editor.max_sum_of_rates(self.false_positives) => {
                Ok(Self { descriptor, crowding, ..*self })
            }
            _ => Err(Editor::full()),
        }
    }
}

/// Each run of keys that are alike, with the number of its first.
fn runs(
    keys: &[KeyHash],
    alike: impl Fn(&KeyHash) -> u64,
) -> impl Iterator<Item = (usize, &[KeyHash])> {
    let runs = keys.chunk_by(move |a, b| alike(a) == alike(b));
    runs.scan(0, |next, run| Some((std::mem::replace(next, *next + run.len()), run)))
}

fn not_amendable() -> crate::Error {
    ErrorKind::Unsupported.because("only unbatched fingerprints in blocks can be changed in place")
}
