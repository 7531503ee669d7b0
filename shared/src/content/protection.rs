//! What a protected dataset tells its clients, and the hashes that come before its OPRF.

#[cfg(feature = "signed")]
use crate::codec::Writer;
use crate::codec::{Id, Reader};
use crate::error::ensure;
use crate::layout::KeyHash;
use crate::{ErrorKind, Result};

/// How keys go through the OPRF. It holds no secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Protection {
    /// Names the OPRF key, and salts the slow hash.
    pub key_id: Id,
    /// The hash that comes before the OPRF, if any.
    pub slow_hash: Option<SlowHash>,
    /// In the OPRF's verifiable mode, the public key that the server's proofs are checked against.
    pub public_key: Option<[u8; 32]>,
}

/// The cost of Argon2id, on one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlowHash {
    /// Its memory, in KiB.
    pub memory_kib: u32,
    /// Its passes over that memory.
    pub passes: u32,
}

impl Default for SlowHash {
    fn default() -> Self {
        Self { memory_kib: 19 << 10, passes: 2 }
    }
}

impl SlowHash {
    /// Refuses a cost that Argon2 does not allow, or that would stall a browser.
    pub fn check(self) -> Result<()> {
        ensure!(
            (8..=256 << 10).contains(&self.memory_kib) && (1..=16).contains(&self.passes),
            InvalidInput,
            "the slow hash takes 8 KiB to 256 MiB of memory, and 1 to 16 passes"
        );
        Ok(())
    }

    #[cfg(feature = "oprf")]
    pub(super) fn hash(self, input: &[u8], salt: &Id) -> Result<KeyHash> {
        use argon2::{Algorithm, Argon2, Block, Params, Version};

        self.check()?;
        let (mut output, mut memory) = (KeyHash([0; 32]), Vec::new());
        let hashed = Params::new(self.memory_kib, self.passes, 1, None).and_then(|params| {
            memory = vec![Block::new(); params.block_count()];
            let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
            argon2.hash_password_into_with_memory(input, salt, &mut output.0, &mut memory)
        });
        // The library would free its memory unwiped, and guesses could be tested against that.
        memory.fill(Block::new());
        zeroize::optimization_barrier(&memory[..]);
        hashed
            .map_err(|_| ErrorKind::InvalidInput.because("the slow hash could not be computed"))?;
        Ok(output)
    }

    #[cfg(not(feature = "oprf"))]
    pub(super) fn hash(self, _input: &[u8], _salt: &Id) -> Result<KeyHash> {
        Err(ErrorKind::Unsupported.because("this build has no OPRF"))
    }
}

/// The OPRF's input on a dataset without a slow hash: 32 bytes, however long the key.
pub(super) fn fast_hash(input: &[u8]) -> KeyHash {
    let mut hasher = blake3::Hasher::new();
    KeyHash(hasher.update(b"unasked/1 protected key ").update(input).finalize().into())
}

#[inline(always)]
pub(super) fn refuse_slow_hash(protected: Option<Protection>) -> Result<()> {
    let is_slow = protected.is_some_and(|protection| protection.slow_hash.is_some());
    ensure!(!is_slow, Unsupported, "only credentials can have a slow hash");
    Ok(())
}

// The bits of the number that says which optional parts follow.
const HAS_SLOW_HASH: u32 = 1;
const HAS_PUBLIC_KEY: u32 = 2;

impl Protection {
    pub(super) fn read(from: &mut Reader) -> Result<Self> {
        let mut protection = Self { key_id: from.array()?, slow_hash: None, public_key: None };
        let parts = from.at_most((HAS_SLOW_HASH | HAS_PUBLIC_KEY).into())?;
        if parts & HAS_SLOW_HASH != 0 {
            let cost = SlowHash { memory_kib: from.small()?, passes: from.small()? };
            ensure!(cost.check().is_ok(), InvalidManifest, "the slow hash's cost is out of range");
            protection.slow_hash = Some(cost);
        }
        if parts & HAS_PUBLIC_KEY != 0 {
            protection.public_key = Some(from.array()?);
        }
        Ok(protection)
    }

    #[cfg(feature = "signed")]
    pub(super) fn write(self, to: &mut Writer) -> &mut Writer {
        let Self { key_id, slow_hash, public_key } = self;
        let parts =
            slow_hash.map_or(0, |_| HAS_SLOW_HASH) | public_key.map_or(0, |_| HAS_PUBLIC_KEY);
        to.array(&key_id).number(parts);
        if let Some(cost) = slow_hash {
            to.number(cost.memory_kib).number(cost.passes);
        }
        to.array(public_key.as_slice().as_flattened())
    }
}
