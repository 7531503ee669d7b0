//! Password hashing, breach records and the OPRF.

mod digest;
#[cfg(feature = "oprf")]
pub mod oprf;
mod range;
mod scheme;

pub use digest::{Digest, HashKind};
pub use scheme::{Breach, Measure, Scheme};
