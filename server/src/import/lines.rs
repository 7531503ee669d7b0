//! Reads text line by line. Lines may end in LF, CRLF or CR in any mix, and their length is bounded.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, ErrorKind, Read};

use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, WINDOWS_1252};
use memchr::memchr2;

use super::decode::{self, Stream};
use super::summary::Summary;

/// The most bytes in a line of text, or in a quoted cell.
pub(crate) const MAX_LINE_BYTES: usize = 4 << 20;
/// The most bytes in a record of several lines, which is a CSV row or a JSON value.
pub(super) const MAX_RECORD_BYTES: usize = 32 << 20;
pub(super) const BOM: &[u8] = "\u{feff}".as_bytes();
const BUFFER_BYTES: usize = 128 << 10;

/// The lines of one source.
pub(crate) struct Lines {
    name: String,
    stream: Stream,
    buffer: Vec<u8>,
    /// The unread bytes are `buffer[start..end]`.
    start: usize,
    end: usize,
    ended: bool,
    number: u64,
}

/// One line.
pub(crate) struct Line<'a> {
    pub place: Place<'a>,
    /// The line with its line end.
    raw: &'a [u8],
    /// Its length without the line end.
    length: usize,
}

/// A line of a file, as messages name it.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub file: &'a str,
    pub line: u64,
}

impl Lines {
    /// The lines of standard input, which is decompressed and decoded as a file is.
    pub fn stdin(encoding: Option<&'static Encoding>) -> Result<Self> {
        let name = "standard input";
        Ok(Self::new(name.into(), decode::text(Box::new(io::stdin()), encoding).context(name)?))
    }

    pub(super) fn new(name: String, stream: Stream) -> Self {
        let buffer = vec![0; BUFFER_BYTES];
        Self { name, stream, buffer, start: 0, end: 0, ended: false, number: 0 }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Calls `add` with each line that is not blank, and counts it as a record.
    pub(super) fn each_text(
        mut self,
        summary: &mut Summary,
        mut add: impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        while let Some(line) = self.next()? {
            let text = line.text(summary);
            if !text.trim().is_empty() {
                summary.read += 1;
                add(&text).with_context(|| line.place.to_string())?;
            }
        }
        Ok(())
    }

    /// How many lines have been read.
    pub(super) fn count(&self) -> u64 {
        self.number
    }

    /// Lets a faster parser take whole lines for as long as it can. `take` is given the bytes that
    /// are at hand, and gives the length of the line that they start with, its end included.
    #[inline]
    pub(super) fn take_while(&mut self, mut take: impl FnMut(&[u8]) -> Option<usize>) {
        while let Some(length) = take(&self.buffer[self.start..self.end]) {
            self.start += length;
            self.number += 1;
        }
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        let mut searched = 0;
        let (length, raw_length) = loop {
            let rest = &self.buffer[self.start..self.end];
            let found = memchr2(b'\n', b'\r', &rest[searched..]).map(|at| searched + at);
            searched = found.unwrap_or(rest.len());
            if searched > MAX_LINE_BYTES {
                let place = Place { file: &self.name, line: self.number + 1 };
                bail!("{place}: a line can have at most {} MiB", MAX_LINE_BYTES >> 20);
            }
            match rest[searched..] {
                [b'\r', b'\n', ..] => break (searched, searched + 2),
                // A CR at the end of the buffer may be the first half of a CRLF.
                [] | [b'\r'] if !self.ended => self.fill()?,
                [] if rest.is_empty() => return Ok(None),
                [] => break (searched, searched),
                _ => break (searched, searched + 1),
            }
        };
        let raw = &self.buffer[self.start..][..raw_length];
        self.start += raw_length;
        self.number += 1;
        Ok(Some(Line { place: Place { file: &self.name, line: self.number }, raw, length }))
    }

    #[cold]
    fn fill(&mut self) -> Result<()> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end == self.buffer.len() {
            self.buffer.resize(2 * self.end, 0);
        }
        match self.stream.read(&mut self.buffer[self.end..]) {
            Ok(0) => self.ended = true,
            Ok(count) => self.end += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error).with_context(|| damaged(&self.name)),
        }
        Ok(())
    }
}

impl<'a> Line<'a> {
    /// The line without its line end and without a byte-order mark, which concatenated files can
    /// have at the start of any line.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        let bytes = &self.raw[..self.length];
        bytes.strip_prefix(BOM).unwrap_or(bytes)
    }

    /// [`Line::bytes`] as text.
    pub fn text(&self, summary: &mut Summary) -> Cow<'a, str> {
        self.place.decode(self.bytes(), summary)
    }

    /// The whole line as text, with its end.
    pub(super) fn raw_text(&self, summary: &mut Summary) -> Cow<'a, str> {
        match str::from_utf8(self.raw) {
            Ok(text) => text.into(),
            Err(_) => self.place.decode(self.raw.strip_prefix(BOM).unwrap_or(self.raw), summary),
        }
    }
}

impl Place<'_> {
    /// The bytes of this line as text, with a warning where they are not UTF-8.
    pub(super) fn decode<'b>(&self, bytes: &'b [u8], summary: &mut Summary) -> Cow<'b, str> {
        let (text, guessed) = decode_line(bytes);
        if guessed {
            let guess = "not UTF-8, so read as Windows-1252; --encoding names another";
            summary.guessed.add(guess, || self.to_string());
        }
        text
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}", self.file, self.line)
    }
}

/// Reads a line as UTF-8, or else as Windows-1252. The flag says that it was not UTF-8.
pub(super) fn decode_line(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    match str::from_utf8(bytes) {
        Ok(text) => (text.into(), false),
        Err(_) => (WINDOWS_1252.decode_without_bom_handling(bytes).0, true),
    }
}

pub(super) fn damaged(name: &str) -> String {
    format!("{name} cannot be read to its end: it may be damaged or cut short")
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn all(stream: impl Read + Send + 'static) -> Result<Vec<Vec<u8>>> {
        let mut lines = Lines::new("list".into(), Box::new(stream));
        let mut all = Vec::new();
        while let Some(line) = lines.next()? {
            all.push(line.bytes().to_vec());
        }
        Ok(all)
    }

    #[test]
    fn a_read_may_end_anywhere() {
        let text = "\u{feff}a\r\n\r\rb\n\u{feff}c\r".as_bytes();
        for cut in 0..text.len() {
            let lines = all(text[..cut].chain(&text[cut..])).unwrap();
            assert_eq!(lines, [&b"a"[..], b"", b"", b"b", b"c"]);
        }
    }

    #[test]
    fn a_line_may_reach_the_limit_but_not_pass_it() {
        let longest = io::repeat(b'x').take(MAX_LINE_BYTES as u64).chain(&b"\r\ny"[..]);
        assert_eq!(all(longest).unwrap().len(), 2);
        let endless = Cursor::new("a\n").chain(io::repeat(b'x'));
        assert!(all(endless).unwrap_err().to_string().starts_with("list, line 2: a line can"));
    }
}
