//! The client's half of an engine.

use crate::Result;
use crate::math::Rng;
use crate::table::{Fetch, Params, Shape};

/// Everything public that both ends of an engine must agree on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup {
    /// The tables.
    pub shape: Shape,
    /// The engine's own sizes and counts.
    pub params: Params,
    /// Expands to the public matrices and polynomials.
    pub seed: [u8; 32],
}

/// The exact length in bytes of each message. None depends on what is fetched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sizes {
    /// One query.
    pub query: u64,
    /// Its answer.
    pub answer: u64,
    /// The hint that a client downloads first, or 0.
    pub hint: u64,
    /// The evaluation keys that a client uploads first, or 0.
    pub keys: u64,
}

/// What a client's slow steps are given.
pub struct Work<'a> {
    /// The source of every secret.
    pub rng: &'a mut Rng,
    /// Steps that take seconds call this with the fraction that is done, from 0 to 1.
    pub progress: &'a dyn Fn(f32),
}

/// The client's half of an engine.
pub trait Engine: Sync {
    /// Checks a setup from an untrusted server, whose shape has passed [`Shape::check`], and
    /// gives its message sizes. It allocates nothing large, and what it accepts is safe to use.
    fn sizes(&self, setup: &Setup) -> Result<Sizes>;

    /// Starts a client. The setup has passed [`Engine::sizes`], and the hint has that length.
    fn querier(&self, setup: &Setup, hint: Vec<u8>, work: &mut Work) -> Result<Box<dyn Querier>>;

    /// The rows in each sheet, on an engine whose queries can be [narrowed](Prepared::narrow).
    #[cfg(feature = "kinds")]
    fn rows_per_sheet(&self, _setup: &Setup) -> Option<u64> {
        None
    }
}

/// A client that is ready to make queries of one dataset.
pub trait Querier: Send + Sync {
    /// The evaluation keys to upload before the first query.
    fn keys(&self) -> &[u8] {
        &[]
    }

    /// Does the part of one query that does not depend on the rows.
    fn prepare(&self, work: &mut Work) -> Box<dyn Prepared>;
}

/// A query that is ready except for its rows. Binding consumes it, so its secret is used once.
pub trait Prepared: Send {
    /// Makes it choose only among these sheets, which hold its rows. The server must be told them.
    #[cfg(feature = "kinds")]
    fn narrow(&mut self, _sheets: std::ops::Range<usize>) {}

    /// Finishes the query. There are [`Shape::fetches`] fetches for each table, table by table.
    ///
    /// No branch or address may depend on the rows, nor on whether a fetch is a dummy.
    fn bind(self: Box<Self>, fetches: &[Fetch], work: &mut Work) -> (Vec<u8>, Box<dyn Pending>);
}

/// What a client keeps of a sent query, to decode its answer.
pub trait Pending: Send {
    /// One row for each fetch. An answer of the wrong length is an error. No answer causes a panic.
    fn decode(self: Box<Self>, answer: &[u8], work: &mut Work) -> Result<Vec<Vec<u8>>>;
}
