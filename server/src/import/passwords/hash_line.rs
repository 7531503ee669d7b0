//! Parses one line of `HASH:count`. This runs billions of times, so it allocates nothing.

use std::fmt;

use unasked_core::password::Digest;

use crate::import::source::Source;

const PREFIX_DIGITS: usize = 5;
const NOT_HEX: u8 = 0xff;
const VALUES: [u8; 256] = {
    let mut values = [NOT_HEX; 256];
    let mut value = 0;
    while value < 16 {
        values[b"0123456789abcdef"[value] as usize] = value as u8;
        values[b"0123456789ABCDEF"[value] as usize] = value as u8;
        value += 1;
    }
    values
};

/// The five digits in a range file's name, which its lines lack.
#[derive(Clone, Copy)]
pub(super) struct Prefix([u8; PREFIX_DIGITS]);

impl Prefix {
    pub fn of(source: &Source) -> Option<Self> {
        let digits: [u8; PREFIX_DIGITS] = source.name_parts()[0].as_bytes().try_into().ok()?;
        digits.iter().all(u8::is_ascii_hexdigit).then_some(Self(digits))
    }
}

pub(super) struct HashLine {
    pub digest: Digest,
    pub count: Option<u64>,
}

/// Why a line is not a hash. It quotes nothing, since the line may be a password.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum ParseError {
    Blank,
    Digits(usize),
    Count,
}

impl HashLine {
    /// Reads the line that `bytes` start with, and gives its length too, if it is exactly in the
    /// form that Pwned Passwords has. [`HashLine::parse`] reads any other, and this one alike.
    #[inline(always)]
    pub fn parse_usual(bytes: &[u8]) -> Option<(Self, usize)> {
        // That is room for a count of 13 digits, which cannot overflow.
        let bytes = bytes.first_chunk::<56>()?;
        let digits = if bytes[32] == b':' { 32 } else { 40 };
        let (mut digest, mut is_hex) = ([[0; 4]; 5], bytes[digits] == b':');
        for (at, (word, &hex)) in digest.iter_mut().zip(bytes.as_chunks().0).enumerate() {
            let (decoded, is_valid) = decode_word(hex);
            (*word, is_hex) = (decoded, is_hex & (is_valid | (8 * at >= digits)));
        }
        let (mut end, mut count) = (digits + 1, 0);
        while end < digits + 14 && bytes[end].is_ascii_digit() {
            (end, count) = (end + 1, count * 10 + u64::from(bytes[end] - b'0'));
        }
        let length = end + usize::from(bytes[end] == b'\r');
        if !is_hex || end == digits + 1 || bytes[length] != b'\n' {
            return None;
        }
        let digest = match digest.as_flattened() {
            digest if digits == 32 => Digest::from_bytes(&digest[..16]),
            digest => Digest::from_bytes(digest),
        };
        Some((Self { digest: digest?, count: Some(count) }, length + 1))
    }

    #[inline]
    pub fn parse(line: &[u8], prefix: Option<Prefix>) -> Result<Self, ParseError> {
        let line = trim(line);
        let digits = line.iter().take_while(|&&byte| VALUES[usize::from(byte)] != NOT_HEX).count();
        let (hex, rest) = line.split_at(digits);
        let digest = match (digits, prefix) {
            (40 | 32, _) => decode(hex),
            (35 | 27, Some(Prefix(prefix))) => {
                let mut whole = [0; 40];
                whole[..PREFIX_DIGITS].copy_from_slice(&prefix);
                whole[PREFIX_DIGITS..][..digits].copy_from_slice(hex);
                decode(&whole[..PREFIX_DIGITS + digits])
            }
            _ if line.is_empty() => return Err(ParseError::Blank),
            _ => None,
        };
        let digest = digest.ok_or(ParseError::Digits(digits))?;
        let count = match trim(rest) {
            [] => None,
            [b':' | b',' | b';' | b'|', count @ ..] => Some(parse_count(trim(count))?),
            count => Some(parse_count(count)?),
        };
        Ok(Self { digest, count })
    }
}

/// Removes the spaces and quotes that a spreadsheet may add.
#[inline]
fn trim(mut bytes: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'"', rest @ ..] | [rest @ .., b' ' | b'\t' | b'"'] = bytes {
        bytes = rest;
    }
    bytes
}

#[inline]
fn decode(hex: &[u8]) -> Option<Digest> {
    let mut bytes = [0; 20];
    for (byte, &[high, low]) in bytes.iter_mut().zip(hex.as_chunks().0) {
        *byte = VALUES[usize::from(high)] << 4 | VALUES[usize::from(low)];
    }
    Digest::from_bytes(&bytes[..hex.len() / 2])
}

/// The four bytes that eight hex digits spell, and whether all are hex digits. It works on all
/// eight at once: with their top bits clear, adding to each byte carries into no other.
#[inline(always)]
fn decode_word(digits: [u8; 8]) -> ([u8; 4], bool) {
    const EACH: u64 = u64::MAX / 0xff;
    let word = u64::from_le_bytes(digits);
    let within = |word: u64, first: u8, last: u8| {
        let reaches = |least: u8| word.wrapping_add(EACH * u64::from(0x80 - least));
        reaches(first) & !reaches(last + 1)
    };
    let is_hex = (within(word, b'0', b'9') | within(word | (EACH * 0x20), b'a', b'f')) & !word;
    let values = (word & (EACH * 0x0f)) + 9 * (word >> 6 & EACH);
    let pairs = (values << 4 | values >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs | pairs >> 8) & 0x0000_ffff_0000_ffff;
    (((fours | fours >> 16) as u32).to_le_bytes(), is_hex & (EACH * 0x80) == EACH * 0x80)
}

/// Reads `1352` or `1,352`. A comma anywhere else could be a decimal point, or a third column.
#[inline]
pub(super) fn parse_count(text: &[u8]) -> Result<u64, ParseError> {
    let mut count = 0u64;
    for (from_end, &byte) in (1..=text.len()).rev().zip(text) {
        count = match byte {
            b'0'..=b'9' => count.checked_mul(10).and_then(|n| n.checked_add((byte - b'0').into())),
            b',' if from_end % 4 == 0 && from_end < text.len() => Some(count),
            _ => None,
        }
        .ok_or(ParseError::Count)?;
    }
    if text.is_empty() { Err(ParseError::Count) } else { Ok(count) }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blank | Self::Digits(0) => f.write_str("expected a hash in hex"),
            Self::Digits(digits @ (35 | 27)) => write!(
                f,
                "a hash of {digits} digits belongs in a range file, named after the five that it \
                 lacks, such as 0A1B2.txt"
            ),
            Self::Digits(digits @ ..40) => write!(
                f,
                "expected 40 hex digits (SHA-1) or 32 (NTLM), and found {digits}: the file may be \
                 cut short"
            ),
            Self::Digits(digits) => {
                write!(f, "expected 40 hex digits (SHA-1) or 32 (NTLM), and found {digits}")
            }
            Self::Count => f.write_str("expected a whole number after the hash"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHA1: &str = "a1B39DD41FB439C6EEB61BBE84136C182CEA04FC";

    fn count(after: &str) -> Result<Option<u64>, ParseError> {
        HashLine::parse(format!("{SHA1}{after}").as_bytes(), None).map(|line| line.count)
    }

    #[test]
    fn reads_counts_as_people_write_them() {
        for after in [":1352", ":1,352", " : 1352 ", ",1352", "\t1352", "\",\"1,352\""] {
            assert_eq!(count(after), Ok(Some(1352)), "{after}");
        }
        assert_eq!(count(":209,972,844"), Ok(Some(209_972_844)));
        assert_eq!(count("  "), Ok(None));
    }

    #[test]
    fn refuses_counts_that_it_could_misread() {
        for after in [":", ":1,35", ":1.352", ":-1", ":,352", ":1:2", "x", ":99999999999999999999"]
        {
            assert_eq!(count(after), Err(ParseError::Count), "{after}");
        }
    }

    #[test]
    fn the_fast_parser_agrees_with_the_full_one_whichever_byte_is_changed() {
        let parts = |line: HashLine| (line.digest.as_bytes().to_vec(), line.count);
        let lines = [format!("{SHA1}:1352\r\n"), format!("{}:9999999999999\n", &SHA1[..32])];
        for line in lines {
            let text = line.repeat(2).into_bytes();
            assert_eq!(HashLine::parse_usual(&text).map(|it| it.1), Some(line.len()));
            for (at, byte) in (0..line.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
                let mut text = text.clone();
                text[at] = byte;
                let Some((fast, length)) = HashLine::parse_usual(&text) else { continue };
                let full = HashLine::parse(text[..length].trim_ascii_end(), None);
                assert_eq!(full.map(parts), Ok(parts(fast)), "{byte} at {at}");
            }
        }
    }

    #[test]
    fn a_range_files_name_completes_its_hashes() {
        let line = HashLine::parse(&SHA1.as_bytes()[5..], Some(Prefix(*b"a1b39"))).ok().unwrap();
        assert_eq!(hex::encode(line.digest.as_bytes()), SHA1.to_lowercase());
        assert_eq!(
            HashLine::parse(&SHA1.as_bytes()[5..], None).err(),
            Some(ParseError::Digits(35))
        );
    }
}
