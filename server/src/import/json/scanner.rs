//! Walks the outer arrays and objects of a JSON stream, and cuts out the values inside them.
//!
//! It finds only where a value ends, and `serde_json` parses the value. That library's own reader
//! can neither bound the size of a value nor say on which line a valid one starts.

use std::fmt::Display;
use std::io::{BufRead, BufReader};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::value::RawValue;

use crate::import::decode::Stream;
use crate::import::lines::{BOM, MAX_RECORD_BYTES, Place, damaged};
use crate::import::summary::Summary;

pub struct Scanner {
    name: String,
    input: BufReader<Stream>,
    position: Position,
    ended: bool,
}

/// One value, and the line on which it starts.
pub struct Item {
    pub value: Box<RawValue>,
    pub line: u64,
}

/// The place of the next byte.
#[derive(Clone, Copy)]
struct Position {
    line: u64,
    column: u64,
    previous: u8,
}

impl Position {
    fn pass(&mut self, byte: u8) {
        match byte {
            b'\n' if self.previous == b'\r' => {}
            b'\n' | b'\r' => (self.line, self.column) = (self.line + 1, 1),
            _ => self.column += 1,
        }
        self.previous = byte;
    }
}

impl Scanner {
    pub fn new(name: impl Display, stream: Stream) -> Self {
        Self {
            name: name.to_string(),
            input: BufReader::with_capacity(128 << 10, stream),
            position: Position { line: 1, column: 1, previous: 0 },
            ended: false,
        }
    }

    pub fn file(&self) -> &str {
        &self.name
    }

    pub fn place(&self, item: &Item) -> Place<'_> {
        Place { file: &self.name, line: item.line }
    }

    /// The first byte of whatever comes next, or `None` at the end. It passes over white space and
    /// byte-order marks.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        while self.fill()? {
            let byte = self.input.buffer()[0];
            if !byte.is_ascii_whitespace() && !BOM.contains(&byte) {
                return Ok(Some(byte));
            }
            self.pass(byte);
        }
        Ok(None)
    }

    /// Calls `each` at every element of the array that comes next. It must read the element.
    pub fn elements(&mut self, each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.sequence(*b"[]", each)
    }

    /// Calls `each` at every member of the object that comes next. It must read the member's
    /// [`Scanner::name`] and then its value.
    pub fn members(&mut self, each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.sequence(*b"{}", each)
    }

    /// Reads a member's name and the colon after it.
    pub fn name(&mut self, summary: &mut Summary) -> Result<String> {
        if self.peek()? != Some(b'"') {
            return Err(self.expected("a name in quotes"));
        }
        let item = self.value(summary)?;
        let name = super::text_of(&item.value).with_context(|| self.place(&item).to_string())?;
        self.expect(b':')?;
        Ok(name.into())
    }

    /// Calls `each` at every value up to the end of the stream, and at every element of those that
    /// are arrays. So it reads both JSON Lines and an array of records.
    pub fn rows(&mut self, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while let Some(first) = self.peek()? {
            if first == b'[' { self.elements(&mut each)? } else { each(self)? }
        }
        Ok(())
    }

    /// Reads the value that comes next.
    pub fn value(&mut self, summary: &mut Summary) -> Result<Item> {
        if matches!(self.peek()?, None | Some(b',' | b':' | b']' | b'}')) {
            return Err(self.expected("a value"));
        }
        let Position { line, column, .. } = self.position;
        let text = String::from_utf8(self.cut_value()?).unwrap_or_else(|error| {
            let lines = (line..).zip(error.as_bytes().split_inclusive(|&byte| byte == b'\n'));
            lines.map(|(line, raw)| Place { file: &self.name, line }.decode(raw, summary)).collect()
        });
        let value = RawValue::from_string(text);
        Ok(Item { value: value.map_err(|error| invalid(&self.name, line, column, error))?, line })
    }

    fn cut_value(&mut self) -> Result<Vec<u8>> {
        let line = self.position.line;
        let (mut bytes, mut depth) = (Vec::new(), 0u32);
        let (mut in_string, mut escaped, mut is_whole) = (false, false, false);
        while !is_whole && self.fill()? {
            let (buffer, mut taken) = (self.input.buffer(), 0);
            for &byte in buffer {
                match byte {
                    _ if escaped => escaped = false,
                    b'\\' if in_string => escaped = true,
                    b'"' => {
                        in_string = !in_string;
                        is_whole = !in_string && depth == 0;
                    }
                    _ if in_string => {}
                    b'[' | b'{' => depth += 1,
                    b']' | b'}' if depth > 0 => {
                        depth -= 1;
                        is_whole = depth == 0;
                    }
                    // A number or a word ends before this byte.
                    b']' | b'}' | b',' | b' ' | b'\t' | b'\r' | b'\n' if depth == 0 => {
                        is_whole = true;
                        break;
                    }
                    _ => {}
                }
                self.position.pass(byte);
                taken += 1;
                if is_whole {
                    break;
                }
            }
            bytes.extend_from_slice(&buffer[..taken]);
            self.input.consume(taken);
            ensure!(
                bytes.len() <= MAX_RECORD_BYTES,
                "{}: one JSON record can have at most {} MiB",
                Place { file: &self.name, line },
                MAX_RECORD_BYTES >> 20
            );
        }
        Ok(bytes)
    }

    fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        mut each: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        if self.peek()? != Some(close) {
            each(self)?;
            while self.peek()? == Some(b',') {
                self.pass(b',');
                each(self)?;
            }
        }
        self.expect(close)
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.peek()? != Some(byte) {
            let comma = if matches!(byte, b']' | b'}') { "`,` or " } else { "" };
            return Err(self.expected(&format!("{comma}`{}`", char::from(byte))));
        }
        self.pass(byte);
        Ok(())
    }

    fn pass(&mut self, byte: u8) {
        self.position.pass(byte);
        self.input.consume(1);
    }

    /// Returns whether the buffer has a byte.
    fn fill(&mut self) -> Result<bool> {
        if !self.ended {
            self.ended = self.input.fill_buf().with_context(|| damaged(&self.name))?.is_empty();
        }
        Ok(!self.ended)
    }

    fn expected(&self, what: &str) -> anyhow::Error {
        let (name, Position { line, column, .. }) = (&self.name, self.position);
        let cut = if self.ended { ", but the file ends: it may be cut short" } else { "" };
        anyhow!("{name}, line {line}, column {column}: invalid JSON: expected {what}{cut}")
    }
}

/// Restates a parser's error by its place in the file. The parser started at `line` and `column`.
pub fn invalid(file: &str, line: u64, column: u64, error: serde_json::Error) -> anyhow::Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let (line, column) = match error.line() as u64 {
        0 | 1 => (line, column - 1 + error.column() as u64),
        within => (line + within - 1, error.column() as u64),
    };
    anyhow!("{file}, line {line}, column {column}: invalid JSON: {cause}")
}
