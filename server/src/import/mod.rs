//! Users' files to records.
//!
//! Every reader takes [`Inputs`], gives its records to a closure as it finds them, and accounts
//! in a [`Summary`] for whatever it left out. Where a file is ambiguous, the error names the
//! file, the line and the flag that settles it.

pub(crate) mod array;
pub(crate) mod credentials;
mod decode;
pub(crate) mod files;
mod lines;
pub(crate) mod passwords;
mod rows;
mod source;
mod summary;
pub(crate) mod table;
#[cfg(test)]
mod tests;

pub(crate) use lines::Lines;
pub(crate) use source::{Inputs, read_whole};
pub(crate) use summary::{Remark, Summary};
