//! The key's hash picks one row. It holds either compressed fingerprints, or values of any length.

#[cfg(feature = "server")]
mod fingerprint_build;
#[cfg(feature = "server")]
pub(super) mod fingerprint_edit;
#[cfg(feature = "server")]
pub(super) mod fingerprint_sizing;
pub(super) mod fingerprints;
#[cfg(feature = "server")]
pub(super) mod value_build;
#[cfg(feature = "server")]
mod value_sizing;
pub(super) mod values;
