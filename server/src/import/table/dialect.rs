//! Finds a delimited file's delimiter and header.

use std::cmp::Reverse;

use unasked_core::vault::delimited::{self, DELIMITERS, Row, Splitter};

use crate::import::rows::{declared_delimiter, is_separator_line};

const SAMPLE_ROWS: usize = 200;
/// The most rows above a header.
const TITLE_ROWS: usize = 30;
/// For a file of one column: no line holds it, so no line is split.
const NO_DELIMITER: char = '\n';

/// The flags that overrule the guesses.
#[derive(clap::Args, Default)]
pub struct Dialect {
    /// What separates the cells: one character, or "tab" [default: found from the file]
    #[arg(long, value_name = "CHARACTER", value_parser = parse_delimiter)]
    pub delimiter: Option<char>,
    /// Take quotation marks as ordinary text
    #[arg(long)]
    pub no_quotes: bool,
}

fn parse_delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "expected one character, or \"tab\""),
    }
}

/// One way to read the start of a file.
pub(super) struct Reading {
    pub delimiter: char,
    /// From the header on, without the blank ones. At least one.
    pub rows: Vec<Row>,
    /// A row above the header that could have been the header itself.
    pub doubtful_title: Option<u64>,
    pub has_names: bool,
}

impl Dialect {
    pub(in crate::import) fn splitter(&self, delimiter: char) -> Splitter {
        Splitter::new(delimiter, !self.no_quotes)
    }

    /// The first rows that are not blank.
    pub(in crate::import) fn sample_rows(&self, sample: &str, delimiter: char) -> Vec<Row> {
        let mut splitter = self.splitter(delimiter);
        let fed = (1..).zip(delimited::lines(sample)).map(|(at, line)| splitter.feed(at, line));
        let rows = fed.map_while(Result::ok).flatten();
        let rows = rows.filter(|row| row.width() > 0 && !(row.line == 1 && is_separator_line(row)));
        rows.take(SAMPLE_ROWS).collect()
    }

    /// The likeliest reading, whose header has the `names` if any has. `None` for a blank file.
    pub(super) fn guess(&self, sample: &str, names: &[&str], has_header: bool) -> Option<Reading> {
        let read = |delimiter| {
            let mut rows = self.sample_rows(sample, delimiter);
            let is_named = |row: &Row| names.iter().all(|name| row.column(name).is_some());
            let named = rows.iter().take(TITLE_ROWS).position(is_named);
            let named = named.filter(|_| has_header && !names.is_empty());
            let header = named.unwrap_or_else(|| if has_header { find_header(&rows) } else { 0 });
            let titles: Vec<_> = rows.drain(..header).collect();
            let doubtful = titles.iter().find(|row| named.is_none() && row.width() > 1);
            let (doubtful_title, has_names) = (doubtful.map(|row| row.line), named.is_some());
            (!rows.is_empty()).then_some(Reading { delimiter, rows, doubtful_title, has_names })
        };
        if let Some(delimiter) = self.delimiter.or(declared_delimiter(sample)) {
            return read(delimiter);
        }
        let readings = DELIMITERS.into_iter().filter_map(read).filter(Reading::is_a_table);
        let best = readings.min_by_key(|reading| Reverse((reading.has_names, reading.fit())));
        best.or_else(|| read(NO_DELIMITER))
    }
}

impl Reading {
    /// Whether the delimiter splits the header, and is not just text in a few lines.
    fn is_a_table(&self) -> bool {
        let split = self.rows.iter().filter(|row| row.cells.len() > 1).count();
        let is_first = self.rows[0].line == 1;
        self.rows[0].cells.len() > 1 && (is_first || split > 1 && 2 * split > self.rows.len())
    }

    /// Rows that are split count, and those that agree with the header count twice.
    fn fit(&self) -> usize {
        let columns = self.rows[0].cells.len();
        let split = self.rows.iter().filter(|row| row.cells.len() > 1);
        split.map(|row| 1 + usize::from(row.cells.len() == columns)).sum()
    }
}

/// A title is one cell, or is narrower than the table and set off from it by a blank row.
fn find_header(rows: &[Row]) -> usize {
    let top = &rows[..rows.len().min(TITLE_ROWS)];
    let is_comment = |row: &Row| row.cell(0).starts_with("# ") && rows.len() > 1;
    let filled = |row: &Row| row.cells.iter().filter(|cell| !cell.trim().is_empty()).count();
    let Some(first) = top.iter().position(|row| filled(row) > 1 && !is_comment(row)) else {
        return top.iter().position(|row| row.width() > 1).unwrap_or(0);
    };
    let mut widths: Vec<_> = rows[first..].iter().map(Row::width).collect();
    widths.sort_unstable();
    let usual = widths[widths.len() / 2];
    let is_set_off = |at: usize| rows[at].line > rows[at - 1].line + 1;
    let wide = top.iter().skip(first).position(|row| row.width() >= usual).map(|at| first + at);
    wide.filter(|&wide| (first + 1..=wide).any(is_set_off)).unwrap_or(first)
}
