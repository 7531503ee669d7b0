//! Turns a layout's table into what a server stores and publishes.

use super::planner::{Plan, PlanOptions, plan};
use crate::Result;
use crate::batch::{BucketRows, Code};
use crate::engine::{SegmentSink, Setup, registry};
use crate::error::ensure;
use crate::layout::{self, LayoutSpec};
use crate::protocol::descriptor::public_seed;
use crate::protocol::signing::served_shape;
use crate::protocol::{Content, Descriptor, wire};
use crate::table::FlatRows;

/// What a build leaves beside its segments.
#[non_exhaustive]
pub struct Published {
    /// What clients and the [`Service`](crate::protocol::Service) need.
    pub descriptor: Descriptor,
    /// What clients download first. It is the engine's hint and the layout's directory, if any.
    pub hint: Vec<u8>,
    /// What was chosen, and what it costs.
    pub plan: Plan,
}

/// Preprocesses a table that `layout` describes, on the current rayon pool. The same arguments
/// give the same result. With [`PlanOptions::publisher`], the table has been signed already.
pub fn build(
    content: Content,
    layout: &LayoutSpec,
    table: &[u8],
    options: &PlanOptions,
    out: &dyn SegmentSink,
) -> Result<Published> {
    preprocess(plan(std::slice::from_ref(layout), options)?, content, layout, table, options, out)
}

/// [`build`] for a caller that has made its plan already, with the same `options`.
pub fn preprocess(
    plan: Plan,
    content: Content,
    layout: &LayoutSpec,
    table: &[u8],
    options: &PlanOptions,
    out: &dyn SegmentSink,
) -> Result<Published> {
    let opened = layout::open(layout)?;
    let shape = served_shape(opened.shape(), options.publisher.is_some());
    let rows = FlatRows { shape, bytes: table };
    ensure!(
        table.len() as u64 == rows.shape.bytes(),
        InvalidInput,
        "the table is not its layout's size"
    );
    let mut plan = plan.fitted_to(layout, options)?;

    let shape = plan.shape;
    let seed = public_seed(plan.engine, &shape);
    let setup = Setup { shape, params: plan.params.clone(), seed };

    let backend = registry::backend(plan.engine)?;
    let mut built = plan.batching.with_backend(backend, |backend| match plan.buckets {
        0 => backend.build(&setup, &rows, out),
        buckets => backend.build(&setup, &BucketRows::new(&Code::new(buckets, &seed), rows), out),
    })?;

    if let Some(ordered) = opened.as_ordered() {
        built.hint.extend(ordered.directory_of(table, rows.shape.row_bytes as usize));
    }

    let descriptor = Descriptor {
        content,
        layout: layout.clone(),
        engine: plan.engine.into(),
        params: built.params.clone(),
        seed,
        batching: plan.batching,
        rounds_per_request: plan.rounds_per_request,
        hint_digest: (!built.hint.is_empty()).then(|| wire::digest(&[&built.hint])),
        publisher: options.publisher,
        epochs: options.epochs.clone(),
    };
    plan.params = built.params;
    // The descriptor is decoded again, so that nothing is published that a client would refuse.
    plan.cost.sizes = Descriptor::from_bytes(&descriptor.to_bytes())?.sizes()?;
    Ok(Published { descriptor, hint: built.hint, plan })
}
