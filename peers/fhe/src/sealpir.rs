//! Selects a line by cutting each line's ciphertext into plaintexts.

use std::sync::Arc;

use fhe::bfv::{BfvParameters, Ciphertext, Encoding, PlaintextVec, SecretKey, dot_product_scalar};
use fhe_math::rq::traits::TryConvertFrom;
use fhe_math::rq::{Poly, Representation};
use fhe_traits::{DeserializeParametrized, FheEncoderVariableTime, Serialize};
use fhe_util::transcode_bidirectional;
use peers_harness::Result;

use crate::square::{ANSWER_LEVEL, SecondDimension, WORKING_LEVEL, decrypt};

const ANSWER_BITS: usize = SealPir::PRIME_BITS[0];
/// Plaintexts that one ciphertext is cut into, and so ciphertexts in an answer.
const PIECES: usize = (2 * ANSWER_BITS).div_ceil(SealPir::PLAINTEXT_BITS);

pub struct SealPir(Arc<BfvParameters>);

impl SealPir {
    fn cut(&self, mut line: Ciphertext) -> Result<PlaintextVec> {
        line.switch_to_level(ANSWER_LEVEL)?;
        let mut values = Vec::with_capacity(2 * Self::DEGREE);
        for poly in line.iter() {
            values
                .extend_from_slice(poly.coefficients().as_slice().ok_or("a scattered polynomial")?);
        }
        let digits = transcode_bidirectional(&values, ANSWER_BITS, Self::PLAINTEXT_BITS);
        // SAFETY: the crate marks its faster, variable-time code unsafe. These digits are public.
        Ok(unsafe {
            PlaintextVec::try_encode_vt(&digits, Encoding::poly_at_level(WORKING_LEVEL), &self.0)
        }?)
    }
}

impl SecondDimension for SealPir {
    const DEGREE: usize = 4096;
    const PLAINTEXT_MODULUS: u64 = 2_056_193;
    const PRIME_BITS: [usize; 3] = [36, 36, 37];

    fn new(params: &Arc<BfvParameters>, _: &SecretKey) -> Result<(Self, usize)> {
        Ok((Self(params.clone()), 0))
    }

    fn select(&self, lines: Vec<Ciphertext>, selector: &[Ciphertext]) -> Result<Vec<u8>> {
        let lines = lines.into_iter().map(|line| self.cut(line)).collect::<Result<Vec<_>>>()?;
        let mut answer = Vec::new();
        for piece in 0..PIECES {
            let mut sum =
                dot_product_scalar(selector.iter(), lines.iter().map(|line| &line[piece]))?;
            sum.switch_to_level(ANSWER_LEVEL)?;
            answer.extend(sum.to_bytes());
        }
        Ok(answer)
    }

    fn unwrap(&self, answer: &[u8], secret: &SecretKey) -> Result<Ciphertext> {
        let mut digits = Vec::new();
        for piece in answer.chunks(answer.len() / PIECES) {
            digits.extend(decrypt(&Ciphertext::from_bytes(piece, &self.0)?, secret)?);
        }
        let values = transcode_bidirectional(&digits, Self::PLAINTEXT_BITS, ANSWER_BITS);
        let context = self.0.context_at_level(ANSWER_LEVEL)?;
        let poly = |values: &[u64]| {
            Poly::try_convert_from(values.to_vec(), context, true, Representation::Ntt)
        };
        let polys =
            values.chunks(Self::DEGREE).take(2).map(poly).collect::<fhe_math::Result<_>>()?;
        Ok(Ciphertext::new(polys, &self.0)?)
    }
}
