//! Records to a stored dataset.
//!
//! A collector ([`Passwords`], [`Keyed`] or [`Array`]) takes records in any order and sorts them
//! in bounded memory. [`store`] plans a dataset for the result, builds it and puts it in service.

mod keyed;
mod needs;
mod ordered;
mod passwords;
mod progress;
mod scratch;
mod sorter;
#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};
use serde_json::Map;
use unasked_core::layout::{self, Census, LayoutSpec, Records};
use unasked_core::protocol::{self, Amendable, Content, Plan, PlanOptions, Published, Publisher};

pub use keyed::{Array, Keyed};
pub use needs::Needs;
pub(super) use ordered::Ordered;
pub use passwords::Passwords;
pub use progress::{Progress, Stage};

use super::{Contents, Manifest, Notes, Writer};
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
    pub content: Content,
    pub notes: Notes,
    pub oprf_key_id: Option<String>,
    pub publisher: Option<Publisher>,
    /// Whether to keep a copy of the records, where an update would need one.
    pub ledger: bool,
    /// The layout to keep if it still suits the records, so that most segments stay as they are.
    pub earlier_layout: Option<LayoutSpec>,
}

/// A finished build.
pub struct Report {
    /// The version that is now in service.
    pub manifest: Manifest,
    /// What was chosen, and what it costs.
    pub plan: Plan,
}

/// Whether so many fingerprints are updated in place, since a ledger would dwarf their table.
fn outgrows_ledger(census: &Census) -> bool {
    census.holds_fingerprints() && census.records() > 1 << 24
}

/// The records to size a table for: with room for more, where it cannot be laid out again.
pub fn with_headroom(census: &Census, ledger: bool) -> Census {
    const PERCENT: u64 = 5;
    let is_fixed = outgrows_ledger(census) || census.holds_fingerprints() && !ledger;
    census.grown(if is_fixed { PERCENT } else { 0 })
}

/// The cheapest way to serve such records, and its layout before it is fitted to them.
pub fn plan(census: &Census, options: &PlanOptions) -> Result<(Plan, LayoutSpec)> {
    let mut candidates = layout::candidates(&census.for_layout(options.layout.as_deref()));
    let plan = protocol::plan(&candidates, options)?;
    let candidate = candidates.swap_remove(plan.candidate);
    Ok((plan, candidate))
}

/// Builds a new version on the current rayon pool. If it fails, the dataset stays as it was.
pub fn store(
    mut writer: Writer,
    staged: Staged,
    recipe: Recipe,
    progress: Progress,
) -> Result<Report> {
    let Recipe { content, mut notes, oprf_key_id, publisher, ledger, earlier_layout } = recipe;
    let Staged { source, census, records, disk_bytes, .. } = staged;
    ensure!(records > 0, "there are no records to build from");
    let mut options = notes.choices.plan_options();
    options.publisher = publisher.as_ref().map(Publisher::key);

    let (estimate, candidate) = plan(&with_headroom(&census, ledger), &options)?;
    let in_place =
        (!ledger || outgrows_ledger(&census)) && Amendable::follows_from(&estimate, &candidate);
    let ledger = ledger && !in_place;
    let needs = Needs::of_plan(&estimate, &candidate, &census, disk_bytes, ledger)?;
    // The staged records have their room already.
    Needs { disk_bytes: needs.disk_bytes - disk_bytes, ..needs }.check(&writer.scratch())?;

    let counted = |stage| CountedRecords::new(&*source, stage, census.records(), progress);
    let lay_out = |candidate: &LayoutSpec| -> Result<_> {
        let fitted = layout::fit(candidate, &counted(Stage::Fitting))?;
        let bytes = table_bytes(&fitted)?;
        let room = if publisher.is_some() { Publisher::signed_bytes(&fitted)? } else { bytes };
        let mut table = scratch::zeroed(&writer.scratch(), room)?;
        layout::fill(&fitted, &counted(Stage::Filling), &mut table[..bytes as usize])?;
        Ok((fitted, table))
    };
    let kept = earlier_layout.filter(|earlier| is_near(earlier, &candidate));
    let (fitted, mut table) =
        kept.and_then(|kept| lay_out(&kept).ok()).map_or_else(|| lay_out(&candidate), Ok)?;
    let mut details = Map::new();
    if let Some(publisher) = &publisher {
        progress(Stage::Signing, 0, 1);
        publisher.sign(&content, &fitted, &mut table)?;
        details.insert("publisher_key".into(), hex::encode(publisher.key()).into());
    }
    if ledger {
        writer.keep_ledger(&counted(Stage::Recording))?;
    }
    drop(source);

    let kind = content.kind().into();
    let sink = CountedSink::new(&writer, estimate.cost.memory_bytes, progress);
    let Published { descriptor, hint, plan, .. } =
        protocol::build(content, &fitted, &table, &options, &sink)?;
    let amendable = in_place.then(|| Amendable::new(descriptor.clone(), &table)).transpose()?;
    notes.crowding = amendable.map(|table| table.crowding);
    drop(table);

    let (engine, layout, descriptor) = (plan.engine.into(), fitted.name, descriptor.to_bytes());
    let contents =
        Contents { kind, engine, layout, records, descriptor, details, notes, oprf_key_id };
    Ok(Report { manifest: writer.commit(contents, &hint)?, plan })
}

fn table_bytes(spec: &LayoutSpec) -> Result<u64> {
    Ok(layout::open(spec)?.shape().bytes())
}

/// Whether a table is about as large as the best one, and so about as good.
fn is_near(earlier: &LayoutSpec, best: &LayoutSpec) -> bool {
    let sizes = table_bytes(earlier).ok().zip(table_bytes(best).ok());
    sizes.is_some_and(|(earlier, best)| (0.9..1.25).contains(&(earlier as f64 / best as f64)))
}
