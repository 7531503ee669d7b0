//! What the readers of the several forms of list pass on.

use anyhow::Result;

use super::hash_line::HashLine;
use crate::import::lines::Place;
use crate::import::summary::Summary;

/// A password that a list holds as text.
pub(super) struct Listed<'a> {
    pub password: &'a [u8],
    /// Other ways to read it, where the file leaves doubt. All are stored, since a record too
    /// many does less harm than a breached password that passes for safe.
    pub or_else: Vec<&'a [u8]>,
    pub weight: Weight,
    pub place: Place<'a>,
}

/// What a list says of how common a password is.
#[derive(Clone, Copy)]
pub(super) enum Weight {
    /// Its position in this file, from 1.
    Rank(u64),
    Count(u64),
    Unknown,
}

/// Takes the records of a list.
pub(super) trait Sink {
    fn summary(&mut self) -> &mut Summary;

    fn add_password(&mut self, listed: Listed) -> Result<()>;

    fn add_hash(&mut self, hash: HashLine, place: Place) -> Result<()>;
}

impl<'a> Listed<'a> {
    pub fn new(password: &'a [u8], weight: Weight, place: Place<'a>) -> Self {
        Self { password, or_else: Vec::new(), weight, place }
    }
}
