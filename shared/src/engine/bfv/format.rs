//! The messages of a BFV engine, and what both of its halves know about them.

use super::scheme::{
    Coefficients, KeyKind, ModSwitched, Noise, Poly, Precision, Ring, SecretKey, Seed,
};
use crate::engine::{Setup, Sizes};
use crate::error::ensure;
use crate::{ErrorKind, Result};

/// The most bytes in an answer, or in a query before it is rounded.
const MAX_MESSAGE_BYTES: u64 = 64 << 20;

/// How an engine arranges a table for one set of parameters, and how a client reads from it.
pub trait Geometry: Clone + Send + Sync + 'static {
    fn format(&self) -> Format;

    /// The largest noise of any ciphertext that the client decrypts, before its modulus switch.
    fn noise(&self) -> Noise;

    /// Adds the messages that select a row of each table to a query's encryptions of zero. No
    /// branch or address depends on the rows.
    fn select(&self, rows: &[u64], query: &mut [Poly<Coefficients>]);

    /// Reads those rows from the answer's ciphertexts. The seed is the dataset's.
    fn read(
        &self,
        secret: &SecretKey,
        seed: &[u8; 32],
        rows: &[u64],
        answer: Vec<ModSwitched>,
    ) -> Vec<Vec<u8>>;

    /// Whether the messages are within their limit, and a lookup fails less than 2^-40 of the time.
    fn is_usable(&self) -> bool {
        let format = self.format();
        let unrounded = format.query_count() as u64 * format.ring.q.poly_bytes() as u64;
        // The client also decrypts the ciphertexts nested inside an answer. Together those have
        // fewer coefficients than the answer, so twice its count covers everything.
        let decrypted = 2 * format.answers as u64 * format.ring.degree() as u64;
        format.precision.fits_words()
            && format.queries.iter().all(|run| run.dropped < format.ring.q.bits())
            && unrounded.max(format.sizes().answer) <= MAX_MESSAGE_BYTES
            && self.noise().decrypts(format.t, format.precision, decrypted)
    }

    /// Refuses an untrusted manifest unless its parameters gave a usable geometry.
    fn checked(geometry: Option<Self>) -> Result<Self> {
        geometry.filter(Self::is_usable).ok_or_else(|| {
            ErrorKind::InvalidManifest.because("the engine's parameters do not suit the table")
        })
    }
}

/// No parameter may exceed this, so arithmetic on them cannot overflow.
pub const MAX_PARAM: u64 = 1 << 16;

/// A manifest's parameters.
pub fn small_params<const N: usize>(setup: &Setup) -> Result<[u32; N]> {
    let params = setup.params.exactly::<N>()?;
    let in_range = params.iter().all(|&param| param <= MAX_PARAM);
    ensure!(in_range, InvalidManifest, "an engine parameter is out of range");
    Ok(params.map(|param| param as u32))
}

/// Consecutive ciphertexts of a query that are sent with the same precision.
#[derive(Clone, Copy, Default)]
pub struct CiphertextRun {
    pub count: usize,
    /// Low bits of each coefficient that are not sent.
    pub dropped: u32,
}

/// A key upload is a seed and each key's `b`. A query is a seed and each ciphertext's rounded `b`.
/// An answer is a list of ciphertexts after their modulus switch.
#[derive(Clone)]
pub struct Format {
    pub ring: &'static Ring,
    /// The plaintext modulus.
    pub t: u64,
    pub keys: Vec<KeyKind>,
    pub queries: [CiphertextRun; 2],
    /// Ciphertexts in an answer.
    pub answers: usize,
    pub precision: Precision,
}

impl Format {
    pub fn sizes(&self) -> Sizes {
        let run_bytes =
            |run: &CiphertextRun| run.count as u64 * self.rounded_bytes(run.dropped) as u64;
        let keys = (self.keys.len() * self.key_bytes()) as u64;
        Sizes {
            query: Seed::BYTES as u64 + self.queries.iter().map(run_bytes).sum::<u64>(),
            answer: self.answers as u64 * self.switched_bytes() as u64,
            hint: 0,
            keys: if keys == 0 { 0 } else { Seed::BYTES as u64 + keys },
        }
    }

    pub fn query_count(&self) -> usize {
        self.queries.iter().map(|run| run.count).sum()
    }

    /// The bits dropped from each ciphertext of a query.
    pub fn dropped(&self) -> impl Iterator<Item = u32> {
        self.queries.iter().flat_map(|run| std::iter::repeat_n(run.dropped, run.count))
    }

    pub fn key_bytes(&self) -> usize {
        self.ring.q.poly_bytes() + self.ring.p.poly_bytes()
    }

    pub fn rounded_bytes(&self, dropped: u32) -> usize {
        self.ring.degree() / 8 * (self.ring.q.bits() - dropped) as usize
    }

    pub fn switched_bytes(&self) -> usize {
        self.ring.degree() / 8 * self.precision.bits() as usize
    }
}
