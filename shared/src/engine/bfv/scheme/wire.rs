//! Ciphertexts and keys as they travel: seeded and rounded going up, switched coming down.

use super::ring::{Basis, PRIME_BITS};
use super::{Coefficients, Poly, Ring, poly::Values};
use crate::math::{Rng, bits};

/// Stands for the uniform halves of the ciphertexts in one message.
#[derive(Clone, Copy)]
pub struct Seed(pub [u8; Self::BYTES]);

impl Seed {
    pub const BYTES: usize = 32;

    pub fn fresh(rng: &mut Rng) -> Self {
        let mut bytes = [0; Self::BYTES];
        rng.fill(&mut bytes);
        Self(bytes)
    }

    /// The message's uniform polynomial number `index`.
    pub fn uniform(&self, basis: &'static Basis, index: usize) -> Poly<Values> {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        hasher.update(b"unasked/1 bfv uniform").update(&(index as u64).to_le_bytes());
        Poly::uniform(basis, &mut hasher.finalize_xof())
    }
}

/// The lowest bit and the width of each slice in which coefficients are sent.
fn slices(ring: &Ring, dropped: u32) -> impl Iterator<Item = (u32, u32)> {
    let bits = ring.q.bits();
    (dropped..bits).step_by(PRIME_BITS as usize).map(move |low| (low, PRIME_BITS.min(bits - low)))
}

/// Appends a ciphertext's `b` without its lowest bits.
pub fn write_rounded(ring: &Ring, b: Poly<Coefficients>, dropped: u32, out: &mut Vec<u8>) {
    let digits = b.into_digits();
    for (low, width) in slices(ring, dropped) {
        bits::pack(digits.integers().map(|x| (x >> low) as u64), width, out);
    }
}

/// Undoes [`write_rounded`], to the middle of what was dropped. Any bytes are a polynomial.
#[cfg(feature = "server")]
pub(super) fn read_rounded(ring: &'static Ring, bytes: &[u8], dropped: u32) -> Poly<Coefficients> {
    let mut integers = vec![(1u128 << dropped) / 2; ring.degree()];
    for (low, width) in slices(ring, dropped) {
        let slice = &bytes[(low - dropped) as usize * ring.degree() / 8..];
        for (x, part) in integers.iter_mut().zip(bits::unpack(slice, width)) {
            *x |= u128::from(part) << low;
        }
    }
    let mut b = Poly::zero(&ring.q);
    for (prime, limb) in b.limbs_mut() {
        for (x, &integer) in limb.iter_mut().zip(&integers) {
            *x = prime.reduce(integer);
        }
    }
    b
}

/// Appends a key's residues.
pub(super) fn write_exact(poly: &Poly<Values>, out: &mut Vec<u8>) {
    for (_, limb) in poly.limbs() {
        bits::pack(limb.iter().copied(), PRIME_BITS, out);
    }
}

/// Undoes [`write_exact`], unless a number is no residue.
#[cfg(feature = "server")]
pub(super) fn read_exact(basis: &'static Basis, bytes: &[u8]) -> Option<Poly<Values>> {
    let (mut poly, mut numbers) = (Poly::zero(basis), bits::unpack(bytes, PRIME_BITS));
    for (prime, limb) in poly.limbs_mut() {
        for x in limb {
            *x = numbers.next().filter(|&number| number < prime.value())?;
        }
    }
    Some(poly)
}

/// The powers of two that the halves of a ciphertext are switched to. `a` needs the more bits,
/// since the secret multiplies its rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Precision {
    pub a_bits: u32,
    pub b_bits: u32,
}

impl Precision {
    /// Bits for each coefficient.
    pub fn bits(self) -> u32 {
        self.a_bits + self.b_bits
    }

    /// Whether `a·s` fits one prime, and a coefficient one packed word.
    pub fn is_workable(self) -> bool {
        (1..=self.a_bits).contains(&self.b_bits) && self.a_bits <= 33 && self.bits() <= 56
    }
}

/// A ciphertext at a [`Precision`]: for each coefficient, `a` in the low bits and `b` above it.
pub struct Switched(pub Vec<u64>);
