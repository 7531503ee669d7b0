//! The key's hash picks one row. It holds either compressed fingerprints, or values of any length.

#[cfg(feature = "server")]
mod fingerprint_build;
#[cfg(feature = "server")]
mod fingerprint_edit;
mod fingerprints;
#[cfg(feature = "server")]
mod value_build;
mod values;

#[cfg(feature = "server")]
pub(super) use fingerprint_build::candidates as fingerprint_candidates;
#[cfg(feature = "server")]
pub(crate) use fingerprint_edit::Editor;
#[cfg(feature = "server")]
pub(super) use value_build::candidates as value_candidates;

use super::Parsed;
use crate::table::Params;
use crate::{ErrorKind, Result};

pub(super) const NAME: &str = "buckets";

// The first parameter says what rows hold.
const FINGERPRINTS: u64 = 0;
const VALUES: u64 = 1;

pub(super) fn parse(params: &Params) -> Result<Parsed> {
    match params.0.first() {
        Some(&FINGERPRINTS) => Ok(Box::new(fingerprints::Fingerprints::parse(params)?)),
        Some(&VALUES) => Ok(Box::new(values::Values::parse(params)?)),
        _ => Err(ErrorKind::Unsupported.because("this release cannot read the dataset's buckets")),
    }
}
