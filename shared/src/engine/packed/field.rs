//! The polynomials of a query, each encrypted under a public mask of its own.

use sha3::Shake128;
use sha3::digest::{ExtendableOutput, Update, XofReader};

use super::ring::{DEGREE, Q};

/// Bits sent of each coefficient of a key, and of the selector's body half.
pub const KEY_BITS: u32 = 44;
pub const SELECT_BODY_BITS: u32 = 40;
/// Bits returned of each coefficient of an answer's masks and bodies.
pub const ANSWER_MASK_BITS: u32 = 18;
pub const ANSWER_BODY_BITS: u32 = 12;

/// What a polynomial encrypts, where `s` is the secret and `mu` the wanted sheet's monomial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// This stretch of [`DEGREE`] row weights.
    Weights(usize),
    /// `s(X^5)`, which packs.
    Key,
    /// `mu * s`.
    SelectMask,
    /// `mu`.
    SelectBody,
    /// `s(1/X)`, which joins the halves of a wide block.
    Conjugate,
}

impl Field {
    /// The field's public polynomial. No two fields may share one: their difference would show
    /// the difference of their messages.
    pub fn mask(self, seed: &[u8; 32]) -> Vec<u64> {
        let (label, index) = match self {
            Self::Weights(index) => (b'R', index as u32),
            Self::Key => (b'K', 0),
            Self::SelectMask => (b'A', 0),
            Self::SelectBody => (b'B', 0),
            Self::Conjugate => (b'C', 0),
        };
        let mut shake = Shake128::default();
        for part in [&b"packed-lwe/1"[..], seed, &[label], &index.to_le_bytes()] {
            shake.update(part);
        }
        let (mut stream, mut mask) = (shake.finalize_xof(), Vec::with_capacity(DEGREE));
        while mask.len() < DEGREE {
            let mut word = [0; 8];
            stream.read(&mut word[..6]);
            mask.extend(Some(u64::from_le_bytes(word)).filter(|&word| word < Q.value()));
        }
        mask
    }
}
