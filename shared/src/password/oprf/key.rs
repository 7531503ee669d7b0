//! The holder of the OPRF key: a build, or a server.

use voprf::{BlindedElement, OprfServer, Ristretto255};

use super::{Protection, SlowHash, Token, unusable};
#[cfg(feature = "unicode")]
use crate::layout::KeyHash;
use crate::protocol::Id;
#[cfg(feature = "unicode")]
use crate::protocol::{normalize, normalize_username, text};
use crate::{ErrorKind, Result};

/// A dataset's OPRF key. It cannot be printed, and wipes itself.
pub struct OprfKey {
    server: OprfServer<Ristretto255>,
    id: Id,
}

impl OprfKey {
    /// The key that a secret, uniform seed stands for.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self::derive(seed, b"unasked/1")
    }

    /// `DeriveKeyPair` of RFC 9497.
    pub(super) fn derive(seed: &[u8; 32], info: &[u8]) -> Self {
        let server = OprfServer::new_from_seed(seed, info).expect("256 hashes in a row were zero");
        let mut id = Id::default();
        id.copy_from_slice(&blake3::derive_key("unasked/1 oprf key id", seed)[..16]);
        Self { server, id }
    }

    /// What a dataset under this key tells its clients.
    pub fn protection(&self, slow_hash: Option<SlowHash>) -> Protection {
        Protection { key_id: self.id, slow_hash }
    }

    /// The key under which a breached pair is stored, with an empty value. It normalises the
    /// username, and takes the password as typed.
    #[cfg(feature = "unicode")]
    pub fn credential(
        &self,
        protection: &Protection,
        username: &str,
        password: impl AsRef<[u8]>,
    ) -> Result<KeyHash> {
        let input = text::credential(&normalize_username(username), password.as_ref());
        Ok(self.token(&super::harden(protection, &input)?)?.key())
    }

    /// What a protected table stores for a key and its value, under a protection with no slow
    /// hash. It normalises the key.
    #[cfg(feature = "unicode")]
    pub fn seal(&self, key: &str, fold_case: bool, value: &[u8]) -> Result<(KeyHash, Vec<u8>)> {
        let input = super::harden(&self.protection(None), normalize(key, fold_case).as_bytes())?;
        let token = self.token(&input)?;
        Ok((token.key(), token.seal(value)?))
    }

    pub(super) fn token(&self, input: &[u8]) -> Result<Token> {
        Ok(Token::new(&self.server.evaluate(input).map_err(unusable)?))
    }

    /// Refuses the identity, and anything that does not encode an element.
    pub(crate) fn evaluate(&self, blinded: &[u8; 32]) -> Result<[u8; 32]> {
        let element = BlindedElement::deserialize(blinded).map_err(|_| {
            ErrorKind::InvalidQuery.because("a blinded element is not a valid group element")
        })?;
        Ok(self.server.blind_evaluate(&element).serialize().into())
    }
}
