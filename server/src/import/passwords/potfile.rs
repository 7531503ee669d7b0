//! The `hash:password` lines in which hashcat and John the Ripper keep what they have cracked.

use anyhow::{Result, bail};
use md5::{Digest, Md5};
use unasked_core::password::HashKind;

use super::listed::{Listed, Sink, Weight};
use crate::import::cells::{decode_hex_password, is_digits, is_tagged_hash, over_half};
use crate::import::lines::Lines;

/// Whether the text after each hash is plainly its password. It could also be a count, a salt or a
/// username, so the hash must prove it, or be of a kind that holds its own salt.
pub(super) fn is_one(lines: &[&str]) -> bool {
    let pairs: Vec<_> = lines.iter().map(|line| line.split_once(':').unwrap_or_default()).collect();
    let is_proved = |(hash, rest): &(&str, &str)| is_hash_of(hash.as_bytes(), rest.as_bytes());
    over_half(&pairs, |pair| is_tagged_hash(pair.0) || is_proved(pair))
        || pairs.iter().any(|pair| !is_digits(pair.1) && is_proved(pair))
}

pub(super) fn read(mut lines: Lines, sink: &mut impl Sink) -> Result<()> {
    while let Some(line) = lines.next()? {
        let (bytes, place) = (line.bytes(), line.place);
        if bytes.trim_ascii().is_empty() || bytes.starts_with(b"#") {
            continue;
        }
        let Some(colon) = memchr::memchr(b':', bytes) else {
            bail!(
                "{place}: expected a hash, a colon and a password, as in the rest of the potfile"
            );
        };
        let (hash, password) = (&bytes[..colon], &bytes[colon + 1..]);
        let mut or_else = other_readings(password);
        if !or_else.is_empty() && is_hash_of(hash, password) {
            or_else.clear();
        }
        sink.add_password(Listed { password, or_else, weight: Weight::Unknown, place })?;
    }
    Ok(())
}

/// What else the text after a hash may mean. Its first field may be a salt, or all but its last,
/// and spaces at its end may be padding.
fn other_readings(text: &[u8]) -> Vec<&[u8]> {
    let colons = [memchr::memchr(b':', text), memchr::memrchr(b':', text)];
    let after_salt = colons.into_iter().flatten().map(|at| &text[at + 1..]);
    let readings = after_salt.chain([text]).flat_map(|reading| [reading, reading.trim_ascii_end()]);
    readings.filter(|reading| reading.len() < text.len()).collect()
}

/// Whether `hash` is the password's SHA-1, NTLM or MD5 in hex.
fn is_hash_of(hash: &[u8], password: &[u8]) -> bool {
    let Ok(hash) = hex::decode(hash) else { return false };
    let password = decode_hex_password(password);
    [HashKind::Sha1, HashKind::Ntlm].iter().any(|kind| kind.digest(&password).as_bytes() == hash)
        || Md5::digest(&password)[..] == hash
}
