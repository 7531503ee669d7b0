//! Keys that only the server's help can turn into table entries.
//!
//! An input goes through a slow hash, if the dataset has one, and then through the OPRF of
//! RFC 9497 (ristretto255, SHA-512). Half of the output is the key that the layout sees, and half
//! seals the value. Someone who downloads the table must still ask the server about each guess.

use argon2::{Algorithm, Argon2, Version};
use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{ChaCha20Poly1305, Nonce};
use voprf::{EvaluationElement, OprfClient, Ristretto255};
use zeroize::Zeroizing;

use crate::layout::KeyHash;
use crate::math::Rng;
pub use crate::protocol::{Protection, SlowHash};
use crate::{Error, ErrorKind, Result};

#[cfg(feature = "server")]
mod key;
#[cfg(all(test, feature = "server"))]
mod tests;

#[cfg(feature = "server")]
pub use key::OprfKey;

/// How much longer a sealed value is than the value.
pub const SEAL_BYTES: usize = NONCE_BYTES + 16;
const NONCE_BYTES: usize = 12;

type Secret = Zeroizing<Vec<u8>>;

/// The OPRF's input: 32 bytes, however long the key or credential.
pub(crate) fn harden(protection: &Protection, input: &[u8]) -> Result<Secret> {
    let mut output = Zeroizing::new(vec![0; 32]);
    let Some(cost) = protection.slow_hash else {
        let mut hasher = Zeroizing::new(blake3::Hasher::new());
        hasher.update(b"unasked/1 protected key ").update(input).finalize_xof().fill(&mut output);
        return Ok(output);
    };
    cost.check()?;
    argon2::Params::new(cost.memory_kib, cost.passes, 1, None)
        .map(|params| Argon2::new(Algorithm::Argon2id, Version::V0x13, params))
        .and_then(|argon2| argon2.hash_password_into(input, &protection.key_id, &mut output))
        .map_err(|_| ErrorKind::InvalidInput.because("the slow hash could not be computed"))?;
    Ok(output)
}

fn unusable(_: voprf::Error) -> Error {
    ErrorKind::InvalidInput.because("the OPRF cannot take this input")
}

/// What a client keeps while the server evaluates one element.
pub(crate) struct Blind {
    input: Secret,
    state: OprfClient<Ristretto255>,
}

impl Blind {
    /// Also gives the element to send, which is uniform whatever the input.
    pub fn new(input: Secret, rng: &mut Rng) -> Result<(Self, [u8; 32])> {
        let blinded = OprfClient::blind(&input, &mut Randomness(rng)).map_err(unusable)?;
        Ok((Self { input, state: blinded.state }, blinded.message.serialize().into()))
    }

    pub fn finalize(&self, evaluated: &[u8; 32]) -> Result<Token> {
        let element = EvaluationElement::deserialize(evaluated).map_err(|_| {
            ErrorKind::InvalidAnswer.because("the OPRF's answer is not a valid group element")
        })?;
        Ok(Token::new(&self.state.finalize(&self.input, &element).map_err(unusable)?))
    }
}

/// An output of the OPRF.
pub(crate) struct Token(Zeroizing<[[u8; 32]; 2]>);

impl Token {
    fn new(output: &[u8]) -> Self {
        let mut halves = Zeroizing::new([[0; 32]; 2]);
        halves.as_flattened_mut().copy_from_slice(output);
        Self(halves)
    }

    pub fn key(&self) -> KeyHash {
        KeyHash(self.0[0])
    }

    /// The nonce is a keyed hash of the value. Builds then repeat, and yet a value that changes
    /// between them never meets its old key stream.
    #[cfg(feature = "server")]
    fn seal(&self, value: &[u8]) -> Result<Vec<u8>> {
        let mut nonce = Nonce::default();
        self.derive(b"nonce ").update(value).finalize_xof().fill(&mut nonce);
        let sealed = self.cipher().encrypt(&nonce, value);
        let sealed =
            sealed.map_err(|_| ErrorKind::InvalidInput.because("the value is too long"))?;
        Ok([&nonce[..], &sealed].concat())
    }

    pub fn unseal(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        let value = sealed
            .split_first_chunk::<NONCE_BYTES>()
            .and_then(|(nonce, rest)| self.cipher().decrypt(&Nonce::from(*nonce), rest).ok());
        value.ok_or_else(|| ErrorKind::InvalidAnswer.because("the sealed value is damaged"))
    }

    fn derive(&self, purpose: &[u8]) -> Zeroizing<blake3::Hasher> {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(&self.0[1]));
        hasher.update(purpose);
        hasher
    }

    fn cipher(&self) -> ChaCha20Poly1305 {
        ChaCha20Poly1305::new(&<[u8; 32]>::from(self.derive(b"cipher").finalize()).into())
    }
}

/// Our generator, as the older `rand_core` that `voprf` uses wants it.
struct Randomness<'a>(&'a mut Rng);

impl rand_core_06::CryptoRng for Randomness<'_> {}

impl rand_core_06::RngCore for Randomness<'_> {
    fn next_u32(&mut self) -> u32 {
        self.0.word() as u32
    }

    fn next_u64(&mut self) -> u64 {
        self.0.word()
    }

    fn fill_bytes(&mut self, out: &mut [u8]) {
        self.0.fill(out);
    }

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> std::result::Result<(), rand_core_06::Error> {
        self.0.fill(out);
        Ok(())
    }
}
