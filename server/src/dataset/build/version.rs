//! The steps from sorted records to a version in service.

use anyhow::{Result, ensure};
use serde_json::{Map, Value};
use unasked_core::layout::{self, Census, LayoutSpec};
use unasked_core::password::Measure;
use unasked_core::protocol::{
    self, Amendable, Content, Descriptor, Domain, Epochs, NextVersion, Plan, Published,
};

use super::needs::Needs;
use super::planning::outgrows_ledger;
use super::progress::{CountedRecords, CountedSink, Progress, Stage};
use super::staged::Staged;
use super::table::TableWriter;
use crate::dataset::{BATCH, Contents, Dataset, Manifest, Notes, Signer, Writer};

/// Everything about a new version but its records.
pub struct Recipe {
    pub content: Content,
    pub notes: Notes,
    pub oprf_key_id: Option<String>,
    pub signer: Option<Signer>,
    /// Whether to keep a copy of the records, where an update would need one.
    pub ledger: bool,
    /// The layout of the version before, which is kept if it still suits the records.
    pub earlier_layout: Option<LayoutSpec>,
    /// Whether to go on even if the machine seems to lack the disk or memory.
    pub force: bool,
}

/// Is told the plan and the records that it is for, before anything is written.
pub type Announce<'a> = &'a dyn Fn(&Plan, &Census) -> Result<()>;

/// A finished build.
pub struct Built {
    /// The version that is now in service.
    pub manifest: Manifest,
    /// What was chosen, and what it costs.
    pub plan: Plan,
}

/// Builds a new version on the current rayon pool. If it fails, the dataset stays as it was.
pub fn write_version(
    mut writer: Writer,
    staged: Staged,
    recipe: Recipe,
    announce: Announce,
    progress: Progress,
) -> Result<Built> {
    let Recipe { content, mut notes, oprf_key_id, signer, ledger, earlier_layout, force } = recipe;
    let Staged { ref census, records, disk_bytes, .. } = staged;
    ensure!(records > 0, "there are no records to build from");
    let mut options = notes.choices.plan_options();
    options.publisher = signer.as_ref().map(|signer| signer.publisher.key());

    let is_updated_in_place = |plan: &Plan, layout: &LayoutSpec| {
        (!ledger || outgrows_ledger(census)) && Amendable::follows_from(plan, layout)
    };
    let scratch = writer.scratch();
    let check_needs = |plan: &Plan, layout: &LayoutSpec| {
        let ledger = ledger && !is_updated_in_place(plan, layout);
        let needs = Needs::of_plan(plan, layout, census, &options, disk_bytes, ledger)?;
        // The staged records are on the disk already, so they need no more of it.
        let needs = Needs { disk_bytes: needs.disk_bytes - disk_bytes, ..needs };
        if force { Ok(()) } else { needs.check(&scratch) }
    };
    let expires = signer.as_ref().is_some_and(|signer| signer.expiry.is_some());
    let table = TableWriter { staged: &staged, options: &options, expires, ledger, progress };
    let (plan, layout) = table.plan(earlier_layout.as_ref(), check_needs)?;
    announce(&plan, census)?;
    check_needs(&plan, &layout)?;
    let in_place = is_updated_in_place(&plan, &layout);

    let mut rows = table.fill(&layout, &scratch)?;
    if let Some(Signer { publisher, expiry }) = &signer {
        progress(Stage::Signing, 0, 1);
        if let Some(expiry) = expiry {
            let (name, sequence, content) = (&*expiry.name, expiry.sequence, &content);
            let next =
                NextVersion { name, sequence, content, layout: &layout, plan: &plan, table: &rows };
            options.epochs = Some(epochs(&next, &writer)?);
        }
        publisher.sign_with_epochs(&content, &layout, options.epochs.as_ref(), &mut rows)?;
    }
    if ledger && !in_place {
        writer.keep_ledger(&CountedRecords::new(
            staged.for_ledger(),
            Stage::Recording,
            progress,
        ))?;
    }
    drop(staged);

    let (kind, details) = (content.kind().into(), details(&content, &layout, &notes));
    let sink = CountedSink::new(&writer, plan.cost.memory_bytes, progress);
    let Published { descriptor, hint, plan, .. } =
        protocol::preprocess(plan, content, &layout, &rows, &options, &sink)?;
    let limit = notes.passwords.precision.limit();
    let amendable =
        in_place.then(|| Amendable::new(descriptor.clone(), &rows, limit)).transpose()?;
    notes.crowding = amendable.map(|table| table.crowding);
    drop(rows);

    let (engine, layout, descriptor) = (plan.engine.into(), layout.name, descriptor.to_bytes());
    let mut contents =
        Contents { kind, engine, layout, records, descriptor, details, notes, oprf_key_id };
    signer.iter().for_each(|signer| signer.vouch_for(&mut contents));
    Ok(Built { manifest: writer.commit(contents, &hint)?, plan })
}

/// The fields that the served manifest has for some kinds.
fn details(content: &Content, layout: &LayoutSpec, notes: &Notes) -> Map<String, Value> {
    let keys = match content {
        Content::Set { rule, .. } | Content::RuledTable { rule, .. } => Some(rule.name()),
        Content::Ranges { domain: Domain::Addresses, .. } => Some("address"),
        Content::Ranges { .. } => Some("integer"),
        _ => None,
    };
    let batch =
        notes.choices.batch.filter(|_| matches!(content, Content::Set { protected: Some(_), .. }));
    let scheme = if let Content::Passwords(scheme) = content { Some(scheme) } else { None };
    let counts = scheme.map(|scheme| match scheme.measure {
        Measure::Count => "exact",
        Measure::RoundedCount => "rounded",
        _ => "none",
    });
    let precision = notes.passwords.precision;
    let false_positives = scheme
        .filter(|_| layout::holds_fingerprints(layout))
        .map(|_| precision.false_positives.unwrap_or(precision.limit().rate()));
    let fields = [
        ("keys", keys.map(Value::from)),
        (BATCH, batch.map(Value::from)),
        ("counts", counts.map(Value::from)),
        ("false_positives", false_positives.map(Value::from)),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}

/// Sheets that are the same as in the version in service keep their epochs, and so their segments.
/// If that version cannot be read, every sheet gets a new one.
fn epochs(next: &NextVersion, writer: &Writer) -> Result<Epochs> {
    let before = Dataset::open(writer.folder()).ok().and_then(|dataset| {
        let descriptor = Descriptor::from_bytes(&dataset.manifest().contents.descriptor).ok()?;
        Some((descriptor, dataset.segments()))
    });
    Ok(next.epochs(before.as_ref().map(|(descriptor, segments)| (descriptor, &segments[..])))?)
}
