//! Selects a line by multiplying ciphertexts, and relinearises once.

use std::sync::Arc;

use fhe::bfv::{BfvParameters, Ciphertext, RelinearizationKey, SecretKey};
use fhe_traits::{DeserializeParametrized, Serialize};
use peers_harness::Result;

use crate::square::{ANSWER_LEVEL, SecondDimension, WORKING_LEVEL};

pub struct MulPir {
    params: Arc<BfvParameters>,
    key: RelinearizationKey,
}

impl SecondDimension for MulPir {
    const DEGREE: usize = 8192;
    const PLAINTEXT_MODULUS: u64 = 1_785_857;
    const PRIME_BITS: [usize; 3] = [50, 55, 55];

    fn new(params: &Arc<BfvParameters>, secret: &SecretKey) -> Result<(Self, usize)> {
        let level = WORKING_LEVEL;
        let upload =
            RelinearizationKey::new_leveled(secret, level, level, &mut rand::rng())?.to_bytes();
        let key = RelinearizationKey::from_bytes(&upload, params)?;
        Ok((Self { params: params.clone(), key }, upload.len()))
    }

    fn select(&self, lines: Vec<Ciphertext>, selector: &[Ciphertext]) -> Result<Vec<u8>> {
        let mut sum = Ciphertext::zero(&self.params);
        for (line, bit) in lines.iter().zip(selector) {
            sum += &(line * bit);
        }
        self.key.relinearizes(&mut sum)?;
        sum.switch_to_level(ANSWER_LEVEL)?;
        Ok(sum.to_bytes())
    }

    fn unwrap(&self, answer: &[u8], _: &SecretKey) -> Result<Ciphertext> {
        Ok(Ciphertext::from_bytes(answer, &self.params)?)
    }
}
