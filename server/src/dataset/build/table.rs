//! Lays records out in the table that an engine preprocesses.

use std::path::Path;

use anyhow::Result;
use memmap2::MmapMut;
use unasked_core::layout::{self, LayoutSpec};
use unasked_core::protocol::{Plan, PlanOptions, Publisher};

use super::planning::{choose_fitted_layout, table_bytes, with_headroom};
use super::progress::{CountedRecords, Progress, Stage};
use super::scratch;
use super::staged::Staged;

/// Records, and all that decides their table. A build and a plan share it, so that they agree.
pub struct TableWriter<'a> {
    pub staged: &'a Staged,
    pub options: &'a PlanOptions,
    /// Whether the dataset's signatures expire, if it has any.
    pub expires: bool,
    /// Whether the operator allows a ledger.
    pub ledger: bool,
    pub progress: Progress<'a>,
}

impl TableWriter<'_> {
    /// The plan and its fitted layout. `check` sees each layout before it is tried, and can stop
    /// the search.
    pub fn plan(
        &self,
        earlier: Option<&LayoutSpec>,
        check: impl Fn(&Plan, &LayoutSpec) -> Result<()>,
    ) -> Result<(Plan, LayoutSpec)> {
        // Without epochs, only the layout's parameters can tell a version's rows from another's.
        let lacks_epochs = self.options.publisher.is_some() && !self.expires;
        let fit = if lacks_epochs { layout::fit_for_signing } else { layout::fit };
        let census = with_headroom(&self.staged.census, self.ledger);
        choose_fitted_layout(&census, self.options, earlier, |plan, candidate| {
            check(plan, candidate)?;
            let records = &self.records(Stage::Fitting);
            Ok(match layout::holds_fingerprints(candidate) {
                true => layout::fit_fingerprints(candidate, &census, records),
                false => fit(candidate, records),
            }?)
        })
    }

    /// The rows of a fitted layout, followed by room for any signatures.
    pub(super) fn fill(&self, fitted: &LayoutSpec, scratch: &Path) -> Result<MmapMut> {
        let mut rows = scratch::zeroed(scratch, served_bytes(fitted, self.options)?)?;
        let unsigned = &mut rows[..table_bytes(fitted)? as usize];
        layout::fill(fitted, &self.records(Stage::Filling), unsigned)?;
        Ok(rows)
    }

    fn records(&self, stage: Stage) -> CountedRecords<'_> {
        CountedRecords::new(self.staged, stage, self.progress)
    }
}

/// The size of a layout's table with any signatures.
pub(super) fn served_bytes(spec: &LayoutSpec, options: &PlanOptions) -> Result<u64> {
    if options.publisher.is_some() { Ok(Publisher::signed_bytes(spec)?) } else { table_bytes(spec) }
}
