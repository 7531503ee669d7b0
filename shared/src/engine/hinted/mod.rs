//! FrodoPIR and SimplePIR: plain LWE modulo 2^32, with a hint that the client downloads once.
//!
//! The table is a matrix `T` of signed bytes, `A` is a public matrix and the hint is `Tᵀ·A`. A query
//! is `b = A·s + e + 2^24·selection`, and its answer is `Tᵀ·b`. The client takes away `hint·s`, and
//! the top byte of what remains is the sum of the selected rows.

mod client;
mod grid;
#[cfg(feature = "server")]
mod offers;
mod public;
#[cfg(feature = "server")]
mod server;
#[cfg(all(test, feature = "server"))]
mod tests;

use super::registry::Code;
use crate::math::Rng;

pub(super) const ENGINES: &[Code] = &[Code::new("simple", &SIMPLE), Code::new("frodo", &FRODO)];

/// What sets the two engines apart. None of it comes from a manifest.
#[derive(Clone, Copy)]
struct Scheme {
    /// Keeps the public matrices of the two apart.
    context: &'static str,
    /// Entries in a secret.
    dimension: usize,
    /// Draws an entry of a secret or of an error.
    sample: fn(&mut Rng) -> i32,
    /// The variance of `sample`.
    variance: f64,
    /// The most rows in the matrix, which is the most LWE samples under one secret.
    max_height: u64,
    /// Whether stretches of the table may lie side by side, to make the matrix squarer.
    folds: bool,
}

/// The paper's secret is uniform. One that is drawn like the error is as hard to find (it is the
/// normal form of the same LWE problem), and being small it lets the hint be rounded.
const SIMPLE: Scheme = Scheme {
    context: "unasked simple/1 public matrix",
    dimension: 1088,
    sample: |rng| (0..4).map(|_| i32::from(rng.error())).sum(),
    variance: 4.0 * Rng::ERROR_VARIANCE,
    max_height: 1 << 20,
    folds: true,
};

/// Past 2^24 samples, algebraic attacks on a ternary error cost less than 2^128.
const FRODO: Scheme = Scheme {
    context: "unasked frodo/1 public matrix",
    dimension: 1774,
    sample: |rng| i32::from(rng.ternary()),
    variance: 2.0 / 3.0,
    max_height: 1 << 24,
    folds: false,
};
