//! Text as people write it: the Unicode rule for keys, and the rows of delimited files.

#[cfg(feature = "vault")]
pub mod delimited;
mod stable;
#[cfg(all(test, feature = "unicode"))]
mod tests;
mod unicode;

pub(crate) use unicode::Case;
pub use unicode::Unicode;
#[cfg(feature = "kinds")]
pub(crate) use unicode::{Secret, map_stable_runs};
#[cfg(feature = "unicode")]
pub use unicode::{normalize, normalize_username};
