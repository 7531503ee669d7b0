//! Tables in CSV and TSV.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use unasked_core::vault::delimited::{self, Padding, Row};

use super::origin::Origin;
use super::records::Table;
use super::row::Cell;
use crate::import::cells::{fold_name, is_email, is_host, is_url, mostly};
use crate::import::dialect::Guess;
use crate::import::header::{Likeness, has_second_header, judge};
use crate::import::lines::{Lines, Place};
use crate::import::rows::{Rows, Shape, check_width};
use crate::import::set::line::{hosts_entry, is_adblock};

const NO_HEADER_ADVICE: &str = "pass --no-header, or name the columns with --columns";

pub(super) fn read(lines: Lines, sample: &str, table: &mut Table) -> Result<()> {
    let (dialect, stated) = (table.dialect, table.stated_names());
    let has_header = !table.options.no_header && stated.is_empty();
    let Some(found) = dialect.guess(sample, &table.expected_names(), has_header) else {
        // The sample has no row. Either the file is blank, a quote is never closed, or the first
        // row is longer than the sample.
        let shape = Shape { delimiter: ',', padding: Padding::NONE, header: None, columns: 0 };
        let mut rows = Rows::new(lines, sample, shape, dialect);
        if let Some(row) = rows.next(table.summary)? {
            bail!("{}: a header must be within the first 128 KiB", rows.place(&row));
        }
        return Ok(());
    };
    let first = &found.rows[0];
    let place = Place { file: lines.name(), line: first.line };
    let (header, positions) = if has_header {
        ensure!(
            table.gives_rows()
                || table.options.key.is_some()
                || table.options.trust_header
                || !is_blocklist(&found, sample),
            "{}: this is a list of keys with no values, such as a blocklist. Use `unasked build set` \
             for it. If it is a table, pass --header or --no-header",
            lines.name()
        );
        check_header(&found, place, table)?;
        // Spreadsheets export their empty margins too.
        let in_use = |&at: &usize| found.rows.iter().any(|row| !row.cell(at).trim().is_empty());
        (Some(first.clone()), (0..first.width()).filter(in_use).collect())
    } else if stated.is_empty() {
        (None, (0..first.cells.len()).collect::<Vec<_>>())
    } else {
        let (named, cells) = (stated.len(), first.cells.len());
        ensure!(
            first.width() <= named && found.rows.iter().any(|row| row.cells.len() >= named),
            "{place}: --columns gives {named} names, and the row has {cells} cells. If they are \
             split wrongly, pass --delimiter"
        );
        (Some(Row { line: 0, cells: stated.into() }), (0..named).collect())
    };
    let chosen = table.choose(&distinct_names(header.as_ref(), &positions), &place)?;
    let key = positions[chosen.key];
    let values: Vec<_> = chosen.values.iter().map(|(at, name)| (positions[*at], name)).collect();

    let columns = positions.last().map_or(0, |last| last + 1);
    let unused: Vec<_> = (0..columns).filter(|at| positions.binary_search(at).is_err()).collect();
    let file = table.add_file_name(lines.name());
    let (delimiter, padding) = (found.delimiter, found.padding(has_header));
    table.delimiter = Some(delimiter);
    let mut rows = Rows::new(lines, sample, Shape { delimiter, padding, header, columns }, dialect);
    while let Some(row) = rows.next(table.summary)? {
        let place = rows.place(&row);
        check_width(&row, columns, place)?;
        let mut unused = unused.iter().take_while(|&&at| at < row.cells.len());
        if let Some(at) = unused.find(|&&at| !row.cell(at).trim().is_empty()) {
            bail!("{place}: column {} has text, but no name in the header", at + 1);
        }
        if row.cells.len() < columns {
            let guess = "fewer cells than the header, so the rest were taken as empty";
            table.summary.guessed.add(guess, || place.to_string());
        }
        let cells = values.iter().map(|&(at, name)| (name.as_str(), Cell::Text(row.cell(at))));
        table.add(row.cell(key), cells, Origin { file, line: row.line, item: 0 })?;
    }
    Ok(())
}

/// Whether the lines are hosts, URLs or addresses from the first on, or entries of a blocklist.
fn is_blocklist(found: &Guess, sample: &str) -> bool {
    // One comment above bare keys serves as their header, so such a list is read rightly.
    let is_bare = |line: &str| line.is_empty() || is_host(line) || is_email(line);
    let mut rest = delimited::lines(sample).map(str::trim).skip(1);
    if sample.starts_with(['#', '!']) && rest.all(is_bare) {
        return false;
    }
    let lines = delimited::lines(sample).map(str::trim);
    let lines: Vec<_> =
        lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '!'])).collect();
    let is_entry = |line: &&str| {
        let key = line.split(" #").next().unwrap_or_default().trim_end();
        let is_key = is_host(key) || is_email(key) || is_url(key) && found.rows[0].width() == 1;
        is_key || hosts_entry(key).is_some_and(|_| !key.contains([',', ';']))
    };
    is_adblock(sample) || lines.first().is_some_and(is_entry) && mostly(&lines, 1, is_entry)
}

/// Refuses a header that is likely to be something else, and warns of one that may be.
fn check_header(found: &Guess, place: Place, table: &mut Table) -> Result<()> {
    let (options, first) = (table.options, &found.rows[0]);
    let has_key_name = |name: &String| first.column(name).is_some();
    if options.trust_header || options.default_key.as_ref().is_some_and(has_key_name) {
        return Ok(());
    }
    let likeness = if found.has_names { Likeness::Header } else { judge(&found.rows) };
    ensure!(
        likeness != Likeness::Data,
        "{place}: the first row looks like data, and not like a header. If it is data, \
         {NO_HEADER_ADVICE}. If it is the header, pass --header"
    );
    if !found.has_names && has_second_header(&found.rows) {
        let Row { line, cells } = &found.rows[1];
        bail!(
            "{place}: the header seems to have two rows. If line {line} names the columns, pass \
             one of its names, such as --key {:?}. If line {line} is data, pass --header",
            cells[0].trim()
        );
    }
    let warning = if let Some(line) = found.doubtful_title {
        format!("the header, and line {line} for a title. If that is wrong, pass --key")
    } else if first.filled() == 1
        && options.key.is_none()
        && found.rows.iter().all(|row| row.filled() == 1)
    {
        "the name of the only column. If it is a key, pass --no-header, or use `unasked build set`"
            .into()
    } else if likeness == Likeness::PerhapsData {
        format!("the header, though it is like the rows below. If it is data, {NO_HEADER_ADVICE}")
    } else {
        return Ok(());
    };
    table.summary.warnings.push(format!("{place} was taken for {warning}"));
    Ok(())
}

/// A distinct name for each of the columns at `positions`. One with no name gets its number.
fn distinct_names(header: Option<&Row>, positions: &[usize]) -> Vec<String> {
    let mut taken = HashSet::new();
    let name_of = |&at: &usize| {
        let name = match header.map_or("", |header| header.cell(at).trim()) {
            "" => (at + 1).to_string(),
            name if taken.contains(&fold_name(name)) => format!("{name} {}", at + 1),
            name => name.into(),
        };
        taken.insert(fold_name(&name));
        name
    };
    positions.iter().map(name_of).collect()
}
