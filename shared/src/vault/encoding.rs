//! Bytes to text, without the tables of a full encoding library: this code ships to browsers.

use super::invalid;
use crate::Result;

/// Windows-1252 from 0x80 to 0x9F. Every other byte is its own code point.
const HIGH: [char; 32] = [
    '€', '\u{81}', '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', '\u{8d}', 'Ž', '\u{8f}',
    '\u{90}', '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', '\u{9d}', 'ž', 'Ÿ',
];

/// The text without its byte-order mark, and whether any was taken for Windows-1252.
pub(super) fn decode(bytes: &[u8]) -> Result<(String, bool)> {
    let unit = match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => u16::from_be_bytes,
        _ => return Ok(eight_bit(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))),
    };
    let (pairs, odd) = bytes.as_chunks();
    let units = pairs.iter().map(|&pair| unit(pair)).skip_while(|&unit| unit == 0xfeff);
    match char::decode_utf16(units).collect() {
        Ok(text) if odd.is_empty() => Ok((text, false)),
        _ => Err(invalid("the export is damaged: it is not valid UTF-16")),
    }
}

/// Decides line by line, so that one pasted row does not garble the passwords of all the others.
fn eight_bit(bytes: &[u8]) -> (String, bool) {
    let mut text = String::with_capacity(bytes.len());
    let mut guessed = false;
    for line in bytes.split_inclusive(|&byte| matches!(byte, b'\n' | b'\r')) {
        if let Ok(line) = str::from_utf8(line) {
            text.push_str(line);
        } else {
            guessed = true;
            text.extend(line.iter().map(|&byte| match byte {
                0x80..=0x9f => HIGH[usize::from(byte - 0x80)],
                _ => char::from(byte),
            }));
        }
    }
    (text, guessed)
}
