//! Phone numbers, as people write them, to E.164.

use super::Flaw;
use super::region::Region;
use crate::text::Secret;

/// The digits of a whole number, calling code included.
const LENGTHS: std::ops::RangeInclusive<usize> = 7..=15;

/// The number as a plus sign and digits.
pub(super) fn e164(text: &str, region: Option<Region>) -> Result<Secret, Flaw> {
    let (has_plus, digits) = digits_of(text)?;
    let exit_prefix = region.map_or(Some("00"), |region| region.exit_prefix);
    let abroad = match exit_prefix.and_then(|prefix| digits.strip_prefix(prefix)) {
        _ if has_plus => Some(digits.strip_prefix("00").unwrap_or(&digits)),
        // Where a carrier's digits follow the 00, they cannot be told from a calling code.
        None if exit_prefix.is_none() && digits.starts_with("00") => {
            return Err(Flaw::AmbiguousPhone);
        }
        after_exit => after_exit.or(digits.strip_prefix("00")),
    };
    let (calling_code, rest) = match abroad {
        Some(digits) => without_trunk_prefix(digits),
        None => {
            let region = region.ok_or(Flaw::NationalPhone)?;
            (region.calling_code, national_part(&digits, region)?)
        }
    };
    let number = Secret::new(["+", calling_code, rest].concat());
    let is_whole = LENGTHS.contains(&(number.len() - 1)) && !number.starts_with("+0");
    if is_whole { Ok(number) } else { Err(Flaw::NotAPhone) }
}

/// Whether the number starts with a plus sign, and its digits.
fn digits_of(text: &str) -> Result<(bool, Secret), Flaw> {
    const ZEROS: [u32; 5] = [0x30, 0x660, 0x6f0, 0x966, 0xff10];
    let text = text.trim();
    let (mut has_plus, mut digits) = (false, Secret::new(String::with_capacity(text.len())));
    for c in text.strip_prefix("tel:").unwrap_or(text).chars() {
        let digit =
            ZEROS.iter().find_map(|zero| char::from_digit(u32::from(c).checked_sub(*zero)?, 10));
        match (c, digit) {
            (_, Some(digit)) => digits.push(digit),
            ('+' | '＋', _) if digits.is_empty() && !has_plus => has_plus = true,
            ('-' | '.' | '/' | '(' | ')' | '[' | ']' | '\'' | '−' | '（' | '）' | '－', _) => {
            }
            // Dashes, and the marks of direction that phones put around a number that is copied.
            ('\u{200b}'..='\u{2015}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}', _) => {}
            ('\u{feff}', _) => {}
            _ if c.is_whitespace() => {}
            _ => return Err(Flaw::NotAPhone),
        }
    }
    if digits.is_empty() { Err(Flaw::NotAPhone) } else { Ok((has_plus, digits)) }
}

/// Splits off the calling code, and drops a zero such as that of `+44 (0)20`. Countries with no
/// trunk prefix, such as Italy, keep theirs.
fn without_trunk_prefix(digits: &str) -> (&str, &str) {
    let Some(region) = Region::of_number(digits) else { return ("", digits) };
    let (calling_code, rest) = digits.split_at(region.calling_code.len());
    let has_trunk_zero = !region.trunk_prefix.is_empty() && rest.starts_with('0');
    (calling_code, &rest[usize::from(has_trunk_zero)..])
}

/// What follows the calling code, if the digits can be read in just one way.
fn national_part(digits: &str, region: Region) -> Result<&str, Flaw> {
    let Region { calling_code, trunk_prefix, shortest, shortest_mobile, longest, .. } = region;
    let after = |prefix: &str, shortest: usize| {
        let rest = digits.strip_prefix(prefix)?;
        let is_possible = trunk_prefix.is_empty() || !rest.starts_with('0');
        (is_possible && (shortest..=longest).contains(&rest.len())).then_some(rest)
    };
    // With no trunk prefix, a short number may be a local one that lacks its area code.
    let readings = [
        after(trunk_prefix, shortest),
        after("", shortest_mobile),
        after(calling_code, shortest_mobile),
    ];
    let mut readings = readings.into_iter().flatten();
    let first = readings.next().ok_or(Flaw::AmbiguousPhone)?;
    if readings.all(|other| other == first) { Ok(first) } else { Err(Flaw::AmbiguousPhone) }
}
