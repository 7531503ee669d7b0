//! Chooses a layout and an engine's parameters: first from the sizes of the records, and then by
//! trying the records themselves.

use anyhow::Result;
use unasked_core::ErrorKind;
use unasked_core::layout::{self, Census, LayoutSpec};
use unasked_core::protocol::{self, Plan, PlanOptions};

/// A layout is taken at once if fitting it to the records raises its cost by at most this factor.
const AS_ESTIMATED: f64 = 1.1;
/// An update keeps the layout of the version before while it costs at most this many times the best.
const WORTH_KEEPING: f64 = 1.5;

/// Whether there are so many fingerprints that a ledger would be far larger than their table. Such
/// a table is updated in place.
pub(super) fn outgrows_ledger(census: &Census) -> bool {
    census.holds_fingerprints() && census.records() > 1 << 24
}

/// The records to size a table for. A table that is updated in place cannot grow, so it gets room
/// for a few more.
pub fn with_headroom(census: &Census, ledger: bool) -> Census {
    const PERCENT: u64 = 5;
    let is_fixed = outgrows_ledger(census) || census.holds_fingerprints() && !ledger;
    census.grown(if is_fixed { PERCENT } else { 0 })
}

/// The layouts that the planner compares for such records.
pub fn candidates(census: &Census, options: &PlanOptions) -> Vec<LayoutSpec> {
    layout::candidates(&census.for_layout(options.layout.as_deref()))
}

/// Tells the planner how much data there is, and what a question asks of it. Fingerprints have no
/// values to measure, so for them it goes by their smallest table.
fn with_census(census: &Census, options: &PlanOptions) -> PlanOptions {
    let mut options = options.clone();
    options.data_bytes = Some(census.bytes()).filter(|&bytes| bytes > 0);
    options.demand = census.demand();
    options
}

/// The cheapest way to serve such records, and its layout, which has yet to be fitted to them.
pub fn choose_layout(
    census: &Census,
    options: &PlanOptions,
) -> unasked_core::Result<(Plan, LayoutSpec)> {
    let mut candidates = candidates(census, options);
    let plan = protocol::plan(&candidates, &with_census(census, options))?;
    let candidate = candidates.swap_remove(plan.candidate);
    Ok((plan, candidate))
}

/// The cheapest way to serve the records themselves, and its fitted layout.
///
/// `fit` gets a layout with its estimated plan, and fits it to the records. A layout that cannot
/// hold them is dropped, and one that had to grow competes again at its real size. The `earlier`
/// layout is kept if it is about as good, since that leaves most segments as they are.
pub(super) fn choose_fitted_layout(
    census: &Census,
    options: &PlanOptions,
    earlier: Option<&LayoutSpec>,
    mut fit: impl FnMut(&Plan, &LayoutSpec) -> Result<LayoutSpec>,
) -> Result<(Plan, LayoutSpec)> {
    let options = &with_census(census, options);
    let mut try_fit = |plan: &Plan, candidate: &LayoutSpec| match fit(plan, candidate)
        .and_then(|fitted| table_bytes(&fitted).map(|_| fitted))
    {
        Err(error) if is_outgrown(&error) => Ok(None),
        fitted => fitted.map(Some),
    };
    // The plan for a fitted layout, unless it costs more than `factor` times the estimate.
    let priced_within = |factor: f64, estimate: &Plan, fitted: &LayoutSpec| {
        estimate.clone().fitted_to(fitted, options).ok().filter(|real| {
            let (memory, expected) = (real.cost.held_bytes(), estimate.cost.held_bytes());
            memory <= estimate.memory_limit
                && memory as f64 <= factor * expected as f64
                && real.cost.traffic() <= factor * estimate.cost.traffic()
                && real.batch_keys == estimate.batch_keys
        })
    };

    let mut candidates = candidates(census, options);
    let mut plan = protocol::plan(&candidates, options)?;
    if let Some(earlier) = earlier
        && is_about_as_large(earlier, &candidates[plan.candidate])?
        && let Some(fitted) = try_fit(&plan, earlier)?
        && let Some(kept) = priced_within(WORTH_KEEPING, &plan, &fitted)
    {
        return Ok((kept, fitted));
    }

    let mut is_fitted = vec![false; candidates.len()];
    while !is_fitted[plan.candidate] {
        let at = plan.candidate;
        if let Some(fitted) = try_fit(&plan, &candidates[at])? {
            if let Some(real) = priced_within(AS_ESTIMATED, &plan, &fitted) {
                return Ok((real, fitted));
            }
            (candidates[at], is_fitted[at]) = (fitted, true);
        } else {
            candidates.remove(at);
            is_fitted.remove(at);
        }
        plan = protocol::plan(&candidates, options)?;
    }
    let fitted = candidates.swap_remove(plan.candidate);
    Ok((plan, fitted))
}

pub fn table_bytes(spec: &LayoutSpec) -> Result<u64> {
    Ok(layout::open(spec)?.shape().bytes())
}

fn is_about_as_large(earlier: &LayoutSpec, planned: &LayoutSpec) -> Result<bool> {
    Ok((0.9..1.25).contains(&(table_bytes(earlier)? as f64 / table_bytes(planned)? as f64)))
}

/// Whether a layout refused the records, or grew past its limits to hold them. Another layout may
/// do better, which is not so for a failure of the disk or of memory.
fn is_outgrown(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(unasked_core::Error::kind);
    matches!(kind, Some(ErrorKind::InvalidInput | ErrorKind::InvalidManifest))
}
