//! An estimate of a ciphertext's noise, which the tests hold against measured noise.
//!
//! The client refuses parameters that fail it, so it uses only arithmetic that every platform
//! rounds alike.

use super::{Precision, Ring};
use crate::math::Rng;

/// The variance of rounding to a whole number.
const ROUNDING: f64 = 1.0 / 12.0;

/// The variance of the noise in a ciphertext's coefficients, averaged over them.
#[derive(Clone, Copy)]
pub struct Noise {
    ring: &'static Ring,
    /// Split by how often the secret is a factor. Its `k`-th power is larger than a product of
    /// `k` independent secrets, by `k!` in variance.
    terms: [f64; 4],
}

impl Noise {
    /// A new ciphertext that travelled without its lowest bits.
    pub fn fresh(ring: &'static Ring, dropped: u32) -> Self {
        let step = (1u128 << dropped) as f64;
        Self { ring, terms: [Rng::ERROR_VARIANCE + step * step * ROUNDING, 0.0, 0.0, 0.0] }
    }

    pub fn variance(self) -> f64 {
        self.terms.iter().zip([1.0, 1.0, 2.0, 6.0]).map(|(term, factorial)| term * factorial).sum()
    }

    /// A sum of this many ciphertexts like this one.
    pub fn summed(self, count: f64) -> Self {
        Self { terms: self.terms.map(|term| term * count), ..self }
    }

    /// After this many key switches. Each adds the key's error times `a / P`, and a rounding.
    pub fn key_switched(mut self, times: f64) -> Self {
        self.terms[0] += times * (self.degree() * Rng::ERROR_VARIANCE + 1.0) * ROUNDING;
        self.terms[1] += times * self.secret_weight() * ROUNDING;
        self
    }

    /// After a product with a plaintext that is uniform modulo `t`.
    pub fn times_plain(self, t: u64) -> Self {
        self.summed(self.degree() * t as f64 * t as f64 * ROUNDING)
    }

    /// After a product with a ciphertext. Each noise meets `t` times the other's `(b + a·s) / Q`,
    /// which dwarfs the relinearisation. The terms have room for two such products in a row.
    pub fn times(self, other: Self, t: u64) -> Self {
        let mut terms = [0.0; 4];
        for power in 0..3 {
            // The multiplier is switched to the modulus `P` first, which rounds it.
            let switch = [1.0, self.secret_weight(), 0.0][power] * ROUNDING;
            let both = self.terms[power] + other.terms[power] + switch;
            terms[power] += both;
            terms[power + 1] += both * self.secret_weight();
        }
        Self { terms, ..self }.times_plain(t)
    }

    /// Whether this many coefficients, switched to a precision, all decrypt but for a chance of
    /// 2^-40.
    pub fn decrypts(self, t: u64, precision: Precision, coefficients: u64) -> bool {
        let modulus = (1u64 << precision.a_bits) as f64;
        let scale = modulus / self.ring.q.product() as f64;
        let variance = self.variance() * scale * scale + self.secret_weight() * ROUNDING;
        // The rounding of `b` is bounded, so it comes off the room outright.
        let room = modulus / 2.0 * (1.0 / t as f64 - 1.0 / (1u64 << precision.b_bits) as f64);
        // From 6.4 deviations on, both tails together are below exp(-z^2 / 2) / 8.
        let bits = 40 - 3 + coefficients.next_power_of_two().ilog2();
        room > 0.0 && room * room >= 2.0 * std::f64::consts::LN_2 * f64::from(bits) * variance
    }

    fn degree(self) -> f64 {
        self.ring.degree() as f64
    }

    /// The expected count of a ternary secret's nonzero coefficients.
    fn secret_weight(self) -> f64 {
        self.degree() * 2.0 / 3.0
    }
}
