//! The kinds of dataset. Each turns the rows that `import` reads into entries, which are hashed
//! keys with their values, for `build`, `plan` and `update` alike.
//!
//! A kind is one file, which holds its flags and implements [`Builder`] and [`Updater`]. To add
//! one, write that file and name it in `list.rs`. No other code that builds, plans or updates
//! branches on the kind.

mod array;
pub mod credentials;
pub mod files;
pub mod passwords;
mod ranges;
mod search;
mod set;
pub mod table;

pub mod banned;
mod building;
pub mod flags;
pub mod given;
mod list;
pub mod precision;
mod protect;
mod reporter;
pub mod rows;
#[cfg(test)]
mod tests;
mod updating;

pub use building::{Builder, Entries, Job};
pub use list::{Input, PlanKind, UpdateFlags, updater};
pub use reporter::Reporter;
pub use updating::{Action, Edit, Updater};
