//! Evaluation keys on the server: automorphisms and relinearisation.

use super::wire::read_exact;
use super::{Ciphertext, KeyKind, Poly, Ring, Seed, Values};
use crate::math::Modulus;

/// Turns a polynomial that a function of the secret multiplies into a ciphertext.
pub struct SwitchKey {
    ring: &'static Ring,
    /// The key's `a` and `b` modulo `Q`, already divided by `P`.
    modulo_q: [Poly<Values>; 2],
    modulo_p: [Poly<Values>; 2],
    /// The automorphism's permutation; empty for the square.
    sources: Vec<u16>,
}

impl SwitchKey {
    /// Key number `index` of an upload, unless it holds a number that is no residue.
    pub fn read(
        ring: &'static Ring,
        kind: KeyKind,
        seed: &Seed,
        index: usize,
        bytes: &[u8],
    ) -> Option<Self> {
        let Ring { q, p } = ring;
        let (first, second) = bytes.split_at_checked(q.poly_bytes())?;
        let inverse = |prime: Modulus| prime.inverse(p.modulo(prime));
        let modulo_q = [seed.uniform(q, 2 * index), read_exact(q, first)?];
        Some(Self {
            ring,
            modulo_q: modulo_q.map(|half| half.scaled(inverse)),
            modulo_p: [seed.uniform(p, 2 * index + 1), read_exact(p, second)?],
            sources: match kind {
                KeyKind::Automorphism(power) => ring.permutation(power),
                KeyKind::Square => Vec::new(),
            },
        })
    }

    pub fn memory_bytes(&self) -> usize {
        let limbs = 2 * (self.ring.q.primes.len() + self.ring.p.primes.len());
        size_of::<u64>() * limbs * self.ring.degree() + size_of_val(self.sources.as_slice())
    }

    /// From a ciphertext of `m(X)`, one of `m(X^power)`. This is an automorphism's key.
    pub fn substitute(&self, ciphertext: &Ciphertext) -> Ciphertext {
        let b = ciphertext.b.permuted(&self.sources);
        let mut image = Ciphertext { a: Poly::zero(&self.ring.q), b };
        self.add_switched(&mut image, ciphertext.a.permuted(&self.sources));
        image
    }

    /// Adds an encryption of `poly` times the key's function of the secret.
    pub(super) fn add_switched(&self, sum: &mut Ciphertext, poly: Poly<Values>) {
        let mut halves = [&mut sum.a, &mut sum.b];
        for (half, key) in halves.iter_mut().zip(&self.modulo_q) {
            half.add_products(&[(&poly, key)]);
        }
        let extended = poly.extended(&self.ring.p);
        for (half, key) in halves.into_iter().zip(&self.modulo_p) {
            half.round_off(extended.times(key));
        }
    }
}
