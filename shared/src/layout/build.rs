//! From records to a table, in whichever layout.

use super::buckets::fingerprints::Fingerprints;
use super::buckets::{fingerprint_sizing, value_build};
use super::census::{Census, Form};
use super::records::{InOrder, Records};
use super::registry::{open, parse};
use super::spec::{ARRAY, LayoutSpec, MAX_VALUE_BYTES};
use super::{array, cuckoo, fuse, ordered};
use crate::Result;
use crate::error::ensure;
use crate::table::Shape;

/// The layouts and shapes worth comparing. None if there are no records, or they are too large.
///
/// Each can be opened for its shape, which is an estimate until it has been through [`fit`].
pub fn candidates(census: &Census) -> Vec<LayoutSpec> {
    let in_range = (1..=Shape::MAX_BYTES).contains(&census.records())
        && census.bytes() <= Shape::MAX_BYTES
        && census.longest() <= MAX_VALUE_BYTES;
    if !in_range {
        return Vec::new();
    }
    let mut specs = match census.form {
        Form::Array => array::build::candidates(census.records(), census.longest() as usize),
        Form::Fingerprints | Form::Numbers => fingerprint_sizing::candidates(census),
        Form::Blocks { directory_bytes, .. } => ordered::build::candidates(census, directory_bytes),
        Form::Values => [
            value_build::candidates(census),
            fuse::sizing::candidates(census),
            cuckoo::build::candidates(census),
        ]
        .concat(),
    };
    specs.retain(|spec| open(spec).is_ok());
    specs
}

/// Settles a candidate's seeds and size, growing it until these records fit. It writes nothing.
///
/// An error of kind `InvalidInput` means that this layout cannot hold them, though another may.
pub fn fit(candidate: &LayoutSpec, records: &dyn Records) -> Result<LayoutSpec> {
    parse(candidate)?.fit(&InOrder(records))
}

/// Whether a layout keeps only fingerprints of its keys.
pub fn holds_fingerprints(spec: &LayoutSpec) -> bool {
    Fingerprints::of(spec).is_some()
}

/// [`fit`] for such a layout, within the census's rate of false positives.
pub fn fit_fingerprints(
    candidate: &LayoutSpec,
    census: &Census,
    records: &dyn Records,
) -> Result<LayoutSpec> {
    Fingerprints::parse(&candidate.params)?.fit_within(census.false_positives, &InOrder(records))
}

/// [`fit`], for a table whose rows will be signed without an expiry.
///
/// Signatures cover the layout's parameters but name no version. So where a key takes several
/// fetches, the parameters are made to depend on the records. A host could otherwise answer each
/// fetch from a different version, and hide a key that had moved between rows.
pub fn fit_for_signing(candidate: &LayoutSpec, records: &dyn Records) -> Result<LayoutSpec> {
    let (layout, records) = (parse(candidate)?, &InOrder(records));
    if layout.fetches_per_key() == 1 {
        return layout.fit(records);
    }
    let mut hasher = blake3::Hasher::new();
    records.scan(&mut |key, value| {
        hasher.update(&key.0).update(&(value.len() as u64).to_le_bytes()).update(value);
        Ok(())
    })?;
    let version = u64::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0]);
    layout.fit_to_version(records, version)
}

/// Writes the table of a layout that has been through [`fit`], into zeroed bytes of its size.
pub fn fill(fitted: &LayoutSpec, records: &dyn Records, table: &mut [u8]) -> Result<()> {
    let layout = parse(fitted)?;
    let sized = table.len() as u64 == layout.shape().bytes();
    ensure!(sized, InvalidInput, "the buffer is not the size of the table");
    layout.fill(&InOrder(records), table)
}

/// [`fit`] and [`fill`] in memory: the layout to publish, and its table.
pub fn build(candidate: &LayoutSpec, records: &dyn Records) -> Result<(LayoutSpec, Vec<u8>)> {
    let fitted = fit(candidate, records)?;
    let mut table = vec![0; open(&fitted)?.shape().bytes() as usize];
    fill(&fitted, records, &mut table)?;
    Ok((fitted, table))
}

/// About how much memory [`fit`] and [`fill`] take, beside the records and the table.
pub fn working_bytes(candidate: &LayoutSpec, records: u64) -> Result<u64> {
    Ok(parse(candidate)?.working_bytes(records))
}

/// The size of each record of an array.
pub fn record_bytes(spec: &LayoutSpec) -> Result<usize> {
    ensure!(spec.name == ARRAY, InvalidInput, "the dataset is not an array");
    Ok(array::Array::parse(&spec.params)?.record_bytes)
}
