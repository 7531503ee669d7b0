//! The two parameter sets. They are fixed here: no manifest can name another.

use std::sync::OnceLock;

use crate::math::{Modulus, NttTables};

/// Bits in every prime.
pub const PRIME_BITS: u32 = 48;

/// The four largest primes below 2^48 that are 1 modulo 2^14.
const PRIMES: [Modulus; 4] = [
    Modulus::new(0xffff_ffff_c001),
    Modulus::new(0xffff_fffd_8001),
    Modulus::new(0xffff_fffa_0001),
    Modulus::new(0xffff_fff0_0001),
];

/// For products with plaintexts only: 96 bits in all, where 128-bit security allows 106.
pub static ADDITIVE: Ring = Ring::new(4096, &[PRIMES[1]], &[PRIMES[0]]);

/// For products of ciphertexts: 192 bits in all, where 128-bit security allows 214.
pub static MULTIPLICATIVE: Ring = Ring::new(8192, &[PRIMES[2], PRIMES[3]], &[PRIMES[0], PRIMES[1]]);

/// A degree and its moduli.
pub struct Ring {
    /// The modulus of ciphertexts.
    pub q: Basis,
    /// The special modulus, which is at least as large as `Q`. Keys and products are computed
    /// modulo `QP`, so a key switch needs no gadget decomposition.
    pub p: Basis,
}

/// A modulus, as the one or two primes whose product it is.
pub struct Basis {
    pub degree: usize,
    pub primes: &'static [Modulus],
    tables: OnceLock<Vec<NttTables>>,
}

/// The function of the secret that a key-switching key encrypts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    /// `s(X^power)`, for an odd power below `2N`.
    Automorphism(usize),
    /// `s^2`.
    Square,
}

impl Ring {
    const fn new(degree: usize, q: &'static [Modulus], p: &'static [Modulus]) -> Self {
        Self {
            q: Basis { degree, primes: q, tables: OnceLock::new() },
            p: Basis { degree, primes: p, tables: OnceLock::new() },
        }
    }

    pub fn degree(&self) -> usize {
        self.q.degree
    }

    /// The index, in NTT form, of a polynomial's value at this odd power of the root of unity.
    pub fn index_of(&self, exponent: usize) -> u16 {
        ((exponent / 2) as u16).reverse_bits() >> (16 - self.degree().ilog2())
    }

    /// For each index in the NTT of `f(X^power)`, the index in the NTT of `f` with the same value.
    pub fn permutation(&self, power: usize) -> Vec<u16> {
        let order = 2 * self.degree();
        let mut sources = vec![0; self.degree()];
        for exponent in (1..order).step_by(2) {
            sources[usize::from(self.index_of(exponent))] = self.index_of(exponent * power % order);
        }
        sources
    }
}

impl Basis {
    pub(crate) fn tables(&self) -> &[NttTables] {
        let build = |&prime| NttTables::new(prime, self.degree);
        self.tables.get_or_init(|| self.primes.iter().map(build).collect())
    }

    pub fn bits(&self) -> u32 {
        PRIME_BITS * self.primes.len() as u32
    }

    /// Bytes in a polynomial.
    pub fn poly_bytes(&self) -> usize {
        self.degree * self.bits() as usize / 8
    }

    /// The modulus.
    pub fn product(&self) -> u128 {
        self.primes.iter().map(|prime| u128::from(prime.value())).product()
    }

    /// This basis's modulus, reduced modulo a prime of the other basis.
    pub fn modulo(&self, other: Modulus) -> u64 {
        other.reduce(self.product())
    }
}
