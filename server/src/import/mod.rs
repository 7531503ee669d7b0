//! File formats: turns the bytes of users' files into rows. It knows nothing of datasets or flags.
//!
//! Every reader takes [`Inputs`], gives its rows to a closure as it finds them, and records in a
//! [`Summary`] whatever it left out. Where a file is ambiguous, the error names the file, the line
//! and the flag that settles it.

pub(crate) mod accounts;
pub(crate) mod array;
mod cells;
pub(crate) mod credentials;
mod decode;
mod dialect;
pub(crate) mod documents;
pub(crate) mod files;
mod header;
mod json;
mod keys;
mod lines;
mod password_rows;
pub(crate) mod passwords;
pub(crate) mod ranges;
mod rows;
pub(crate) mod set;
mod source;
mod summary;
pub(crate) mod table;
mod text;
pub(crate) mod words;

pub(crate) use dialect::Dialect;
pub(crate) use keys::Keys;
pub(crate) use lines::Lines;
pub(crate) use source::{Inputs, Stated, read_whole};
pub(crate) use summary::{Remark, Summary};
