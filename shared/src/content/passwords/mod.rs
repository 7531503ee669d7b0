//! Breached passwords, which are keyed by their SHA-1 or NTLM hash.

mod digest;
mod question;
mod range;
mod reuse;
mod rounding;
mod scheme;

pub use digest::{Digest, HashKind};
pub use reuse::reused_with;
pub use scheme::{Breach, Measure, Scheme};
