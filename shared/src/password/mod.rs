//! Password hashing, breach records and the OPRF.

mod digest;
mod range;
mod scheme;

pub use digest::{Digest, HashKind};
pub use scheme::{Breach, Measure, Scheme};
