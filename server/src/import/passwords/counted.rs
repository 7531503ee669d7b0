//! Lines of a password and its count, as `uniq -c` and many published lists write them.

use anyhow::{Result, bail};
use memchr::memmem;

use super::hash_line::parse_count;
use super::listed::{Listed, Sink, Weight};
use crate::import::cells::mostly;
use crate::import::lines::Lines;

/// What may come between a password and its count. One that contains another comes before it.
const SEPARATORS: [&str; 13] =
    ["\t", " - ", " = ", " | ", " (", ", ", ": ", "; ", ",", ";", ":", "|", " "];

#[derive(Clone, Copy)]
pub(super) struct Counted {
    pub count_first: bool,
    pub separator: &'static str,
}

impl Counted {
    /// The separator with which the most lines have a count on the given side.
    pub fn find(lines: &[&str], count_first: bool) -> Self {
        let candidates =
            SEPARATORS.into_iter().rev().map(|separator| Self { count_first, separator });
        let fitting =
            |it: &Self| lines.iter().filter(|line| it.split(line.as_bytes()).is_some()).count();
        candidates.max_by_key(fitting).expect("there are separators")
    }

    /// The password and the count of a line.
    pub fn split(self, line: &[u8]) -> Option<(&[u8], u64)> {
        let separator = self.separator.as_bytes();
        let (password, count) = if self.count_first {
            let line = line.trim_ascii_start();
            // The count of the empty password may have lost its separator as a trailing space.
            let at = memmem::find(line, separator).or((separator == b" ").then_some(line.len()))?;
            (line.get(at + separator.len()..).unwrap_or_default(), &line[..at])
        } else {
            let line = line.trim_ascii_end();
            let at = memmem::rfind(line, separator)?;
            let count = &line[at + separator.len()..];
            (&line[..at], count.strip_suffix(b")").filter(|_| separator == b" (").unwrap_or(count))
        };
        let count = count.trim_ascii();
        Some((password, parse_count(unquoted(count).unwrap_or(count)).ok()?))
    }

    /// `sample` is the first of the `lines`.
    pub fn read(self, mut lines: Lines, sample: &[&str], sink: &mut impl Sink) -> Result<()> {
        let passwords = sample.iter().filter_map(|line| Some(self.split(line.as_bytes())?.0));
        let passwords: Vec<_> = passwords.collect();
        let is_padded = mostly(&passwords, 2, |password| password.trim_ascii() != *password);
        let mut is_first = true;
        while let Some(line) = lines.next()? {
            let (bytes, place) = (line.bytes(), line.place);
            if bytes.trim_ascii().is_empty() {
                continue;
            }
            let is_heading = std::mem::take(&mut is_first) || bytes.starts_with(b"#");
            let Some((password, count)) = self.split(bytes) else {
                if is_heading {
                    sink.summary().ignored.add("heading or comment", || place.to_string());
                    continue;
                }
                let side = if self.count_first { "before" } else { "after" };
                bail!("{place}: expected a count {side} the password, as the other lines have");
            };
            // Quotes may be the password's own, or those of CSV.
            let in_quotes = unquoted(password.trim_ascii()).filter(|_| self.separator != " ");
            let in_quotes =
                in_quotes.map(|text| String::from_utf8_lossy(text).replace("\"\"", "\""));
            let trimmed = is_padded.then(|| password.trim_ascii());
            let or_else = in_quotes.iter().map(String::as_bytes).chain(trimmed).collect();
            sink.add_password(Listed { password, or_else, weight: Weight::Count(count), place })?;
        }
        Ok(())
    }
}

fn unquoted(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"\"")?.strip_suffix(b"\"")
}
