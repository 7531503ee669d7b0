//! Numbers and untrusted text, as people read and write them.

use std::borrow::Cow;

const BINARY_UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];

/// `1,352`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `1 record`, `1,352 records`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `512 B`, `38.2 KiB`.
pub fn bytes(bytes: u64) -> String {
    match (bytes.max(1).ilog(1024) as usize).min(BINARY_UNITS.len() - 1) {
        0 => format!("{bytes} B"),
        power => {
            let scaled = bytes as f64 / 1024f64.powi(power as i32);
            format!("{} {}", three_figures(scaled), BINARY_UNITS[power])
        }
    }
}

/// `0.35 ms`, `12.0 s`, `4.50 h`.
pub fn millis(ms: f64) -> String {
    let units = [(3.6e6, 2.0, "h"), (6e4, 2.0, "min"), (1e3, 1.0, "s")];
    let unit = units.into_iter().find(|&(length, least, _)| ms >= length * least);
    let (length, _, name) = unit.unwrap_or((1.0, 0.0, "ms"));
    format!("{} {name}", three_figures(ms / length))
}

fn three_figures(number: f64) -> String {
    let decimals = [10.0, 100.0].into_iter().filter(|&bound| number < bound).count();
    format!("{number:.decimals$}")
}

/// Reads `4096`, `30KB` or `1.5 GiB`, for a flag.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let at = text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len());
    let unit = text[at..].trim().to_ascii_lowercase();
    let scale = |(power, letter): (i32, &str)| match unit.strip_prefix(letter)? {
        "" | "ib" => Some(1024f64.powi(power)),
        "b" => Some(1000f64.powi(power)),
        _ => None,
    };
    let scale = match unit.as_str() {
        "" | "b" => Some(1.0),
        _ => (1..).zip(["k", "m", "g", "t"]).find_map(scale),
    };
    let number = text[..at].trim().replace('_', "").parse::<f64>().ok();
    let bytes = number.zip(scale).map(|(number, scale)| (number * scale).round());
    let bytes = bytes.filter(|bytes| (1.0..1e18).contains(bytes));
    bytes.map(|bytes| bytes as u64).ok_or("expected a size such as 4096, 30KB or 1GiB".into())
}

/// The text on one line, with whatever could steer a terminal escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let show = |c: char| if steers(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(show).collect()
}

pub fn parse_records(text: &str) -> Result<u64, &'static str> {
    let number = text.replace([',', '_'], "").parse::<f64>().ok();
    let number = number.filter(|number| (1.0..=1e12).contains(number) && number.fract() == 0.0);
    number.map(|number| number as u64).ok_or("expected 1 to 10^12 records, such as 50000 or 2e9")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!([0, 999, 1_000_352].map(count), ["0", "999", "1,000,352"]);
        assert_eq!(
            [0, 1023, 39_117, 1 << 30].map(bytes),
            ["0 B", "1023 B", "38.2 KiB", "1.00 GiB"]
        );
        assert_eq!([0.354, 12e3, 18e4].map(millis), ["0.35 ms", "12.0 s", "3.00 min"]);
    }

    #[test]
    fn sizes_take_units() {
        for (text, size) in [("4096", 4096), ("30KB", 30_000), ("1.5 GiB", 3 << 29), ("2k", 2048)] {
            assert_eq!(parse_bytes(text), Ok(size));
        }
        for text in ["", "0", "-1", "GiB", "1 parsec", "1,5GB", "99999999999TB"] {
            assert!(parse_bytes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn text_cannot_steer_a_terminal() {
        assert_eq!(printable("é\x1b[2J\r\n\u{202e}"), r"é\u{1b}[2J\r\n\u{202e}");
    }
}
