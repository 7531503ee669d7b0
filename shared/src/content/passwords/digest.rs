//! The hashes that breach corpora are published in. Neither is fit to protect a password.

use sha1::Digest as _;

use crate::math::secret::select;

/// A corpus's hash function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum HashKind {
    /// SHA-1 of the UTF-8.
    #[default]
    Sha1,
    /// MD4 of the UTF-16LE.
    Ntlm,
}

impl HashKind {
    /// `sha1` or `ntlm`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sha1 => "sha1",
            Self::Ntlm => "ntlm",
        }
    }

    /// Bytes in a digest.
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Ntlm => 16,
        }
    }

    /// Hashes a password as typed: not trimmed, folded or normalised. NTLM needs text, so it
    /// takes bytes that are not UTF-8 as Latin-1.
    pub fn digest(self, password: &[u8]) -> Digest {
        let mut bytes = [0; 20];
        match self {
            Self::Sha1 => bytes.copy_from_slice(&sha1::Sha1::digest(password)),
            Self::Ntlm => {
                let mut md4 = md4::Md4::new();
                let mut put = |unit: u16| md4.update(unit.to_le_bytes());
                match std::str::from_utf8(password) {
                    Ok(text) => text.encode_utf16().for_each(put),
                    Err(_) => password.iter().for_each(|&byte| put(byte.into())),
                }
                bytes[..16].copy_from_slice(&md4.finalize());
            }
        }
        Digest { kind: self, bytes }
    }
}

/// A password's hash. It is secret, so it has no `Debug`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Digest {
    pub(super) kind: HashKind,
    /// A shorter digest is followed by zeros.
    pub(super) bytes: [u8; 20],
}

impl Digest {
    /// A SHA-1 digest from 20 bytes, or an NTLM digest from 16.
    #[inline]
    pub fn from_bytes(digest: &[u8]) -> Option<Self> {
        let kind =
            [HashKind::Sha1, HashKind::Ntlm].into_iter().find(|k| k.bytes() == digest.len())?;
        let mut bytes = [0; 20];
        bytes[..digest.len()].copy_from_slice(digest);
        Some(Self { kind, bytes })
    }

    /// A SHA-1 digest from 40 hex digits, or an NTLM digest from 32, in either case. The time that
    /// it takes depends only on the length.
    pub fn from_hex(digits: &str) -> Option<Self> {
        let kind = match digits.len() {
            40 => HashKind::Sha1,
            32 => HashKind::Ntlm,
            _ => return None,
        };
        const NOT_HEX: u64 = 0x10;
        let (mut bytes, mut all_values) = ([0; 20], 0);
        for (at, digit) in digits.bytes().enumerate() {
            let (decimal, letter) = (digit.wrapping_sub(b'0'), (digit | 0x20).wrapping_sub(b'a'));
            let value = select(letter < 6, u64::from(letter) + 10, NOT_HEX);
            let value = select(decimal < 10, decimal.into(), value);
            all_values |= value;
            bytes[at / 2] = bytes[at / 2] << 4 | value as u8;
        }
        (all_values < NOT_HEX).then_some(Self { kind, bytes })
    }

    /// Its hash function.
    #[inline]
    pub fn kind(&self) -> HashKind {
        self.kind
    }

    /// Its 20 or 16 bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.kind.bytes()]
    }

    /// Its first five hex digits, which name its range in Pwned Passwords.
    pub fn prefix(&self) -> u32 {
        u32::from_be_bytes([0, self.bytes[0], self.bytes[1], self.bytes[2]]) >> 4
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_match_the_published_ones() {
        let sha1 = HashKind::Sha1.digest(b"password");
        assert_eq!(hex::encode(sha1.as_bytes()), "5baa61e4c9b93f3f0682250b6cf8331b7ee68fd8");
        assert_eq!(sha1.prefix(), 0x5baa6);
        let ntlm = |password: &[u8]| hex::encode(HashKind::Ntlm.digest(password).as_bytes());
        assert_eq!(ntlm(b"password"), "8846f7eaee8fb117ad06bdd830b7586c");
        assert_eq!(ntlm(b""), "31d6cfe0d16ae931b73c59d7e0c089c0");
        assert_eq!(ntlm(b"gr\xfc\xdfe"), ntlm("grüße".as_bytes()));
    }

    #[test]
    fn hex_is_read_as_a_library_reads_it() {
        for length in [0, 31, 32, 33, 40, 64] {
            for (last, first) in (0..128).map(char::from).zip("09afAF".chars().cycle()) {
                let digits: String = [last].into_iter().chain([first; 63]).take(length).collect();
                for digits in [digits.chars().rev().collect(), digits] {
                    let expected = hex::decode(&digits).ok().and_then(|it| Digest::from_bytes(&it));
                    assert!(Digest::from_hex(&digits) == expected, "{digits:?}");
                }
            }
        }
        assert!(Digest::from_hex(&"é".repeat(16)).is_none());
    }

    #[test]
    fn ntlm_hashes_surrogate_pairs() {
        let expected = md4::Md4::digest([0x3d, 0xd8, 0x11, 0xdd]);
        assert_eq!(HashKind::Ntlm.digest("🔑".as_bytes()).as_bytes(), &expected[..]);
    }
}
