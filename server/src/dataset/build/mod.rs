//! Records to a stored dataset.
//!
//! A collector ([`Passwords`], [`Keyed`] or [`Array`]) takes records in any order and sorts them
//! in bounded memory. [`store`] plans a dataset for the result, builds it and puts it in service.

mod keyed;
mod needs;
mod passwords;
mod progress;
mod scratch;
mod sorter;
#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};
use serde_json::{Map, Value};
use unasked_core::layout::{self, Census, LayoutSpec, Records};
use unasked_core::protocol::{self, Content, Plan, PlanOptions};

pub use keyed::{Array, Keyed};
pub use needs::Needs;
pub use passwords::Passwords;
pub use progress::{Progress, Stage};

use super::{Contents, Manifest, Writer};
use progress::{CountedRecords, CountedSink};

/// Sorted, distinct records. Dropping them removes their temporary files.
pub struct Staged {
    source: Box<dyn Records + Send + Sync>,
    census: Census,
    records: u64,
    merged: u64,
    disk_bytes: u64,
}

impl Staged {
    /// What the planner sees. With full hashes, its records are the ranges.
    pub fn census(&self) -> &Census {
        &self.census
    }

    /// How many records the dataset will have.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// How many repeats were folded into another record.
    pub fn merged(&self) -> u64 {
        self.merged
    }
}

/// What to build from some records.
pub struct Recipe {
    /// What the records are.
    pub content: Content,
    /// What the operator chose.
    pub options: PlanOptions,
    /// See [`Contents::details`].
    pub details: Map<String, Value>,
    /// See [`Contents::oprf_key_id`].
    pub oprf_key_id: Option<String>,
}

/// A finished build.
#[non_exhaustive]
pub struct Report {
    /// The version that is now in service.
    pub manifest: Manifest,
    /// What was chosen, and what it costs.
    pub plan: Plan,
}

/// The cheapest way to serve such records, and its layout before it is fitted to them.
pub fn plan(census: &Census, options: &PlanOptions) -> Result<(Plan, LayoutSpec)> {
    let mut candidates = layout::candidates(&census.for_layout(options.layout.as_deref()));
    let plan = protocol::plan(&candidates, options)?;
    let candidate = candidates.swap_remove(plan.candidate);
    Ok((plan, candidate))
}

/// Builds a new version on the current rayon pool. If it fails, the dataset stays as it was.
pub fn store(writer: Writer, staged: Staged, recipe: Recipe, progress: Progress) -> Result<Report> {
    let Recipe { content, options, details, oprf_key_id } = recipe;
    let Staged { source, census, records, disk_bytes, .. } = staged;
    ensure!(records > 0, "there are no records to build from");

    let (estimate, candidate) = plan(&census, &options)?;
    let needs = Needs::of_plan(&estimate, &candidate, census.records(), disk_bytes)?;
    // The staged records have their room already.
    Needs { disk_bytes: needs.disk_bytes - disk_bytes, ..needs }.check(&writer.scratch())?;

    let counted = |stage| CountedRecords::new(&*source, stage, census.records(), progress);
    let fitted = layout::fit(&candidate, &counted(Stage::Fitting))?;
    let mut table = scratch::zeroed(&writer.scratch(), layout::open(&fitted)?.shape().bytes())?;
    layout::fill(&fitted, &counted(Stage::Filling), &mut table)?;
    drop(source);

    let kind = content.kind().into();
    let sink = CountedSink::new(&writer, estimate.cost.memory_bytes, progress);
    let published = protocol::build(content, &fitted, &table, &options, &sink)?;
    drop(table);

    let contents = Contents {
        kind,
        engine: published.plan.engine.into(),
        layout: fitted.name,
        records,
        descriptor: published.descriptor.to_bytes(),
        details,
        oprf_key_id,
        ..Contents::default()
    };
    Ok(Report { manifest: writer.commit(contents, &published.hint)?, plan: published.plan })
}
