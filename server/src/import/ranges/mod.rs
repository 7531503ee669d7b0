//! Ranges of addresses or integers with their values: `start,end,…`, `CIDR,…` or an MMDB file.

mod mmdb;
mod span;

use std::collections::HashSet;
use std::fmt::Display;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use unasked_core::protocol::{Domain, ValueForm};
use unasked_core::vault::delimited::{self, DELIMITERS, same_name};

use self::span::Span;
use super::decode;
use super::dialect::Dialect;
use super::keys::excerpt;
use super::source::{Inputs, Source};
use super::summary::{Lengths, Summary};
use super::table::{self, Row, TableFile};

#[derive(Clone, Default)]
pub struct Options {
    /// Its key is the column of each range's start, and its named columns are those of the value.
    pub table: table::Options,
    pub numbers_are_addresses: bool,
}

pub struct Range {
    pub first: u128,
    pub last: u128,
    pub value: Rc<str>,
    /// Its place among all that were read, from 0.
    pub order: u64,
    file: u32,
    line: u64,
}

/// Distinct ranges, in the order of their starts.
pub struct Ranges {
    pub list: Vec<Range>,
    pub domain: Domain,
    pub values: ValueForm,
}

/// Of two ranges with the same ends it keeps the later. It counts and names any overlaps.
pub fn read(
    inputs: &Inputs,
    options: &Options,
    dialect: &Dialect,
    summary: &mut Summary,
) -> Result<Ranges> {
    let (list, values, lengths) = Default::default();
    let mut reader = Reader { options, list, values, lengths, domain: None, form: None };
    for (source, file) in inputs.sources.iter().zip(0..) {
        reader.read_file(inputs, source, file, dialect, summary)?;
    }
    summary.require_records(inputs)?;
    summary.warn_of_long_value(&reader.lengths);
    let (domain, values) = reader.domain.zip(reader.form).context("no ranges were read")?;
    summary.form = format!("ranges of {}", describe(domain));

    let place = |range: &Range| match (&inputs.sources[range.file as usize], range.line) {
        (source, 0) => source.to_string(),
        (source, line) => format!("{source}, line {line}"),
    };
    let mut list = reader.list;
    list.sort_unstable_by_key(|range| (range.first, !range.last, !range.order));
    let mut replaced = Vec::new();
    list.dedup_by(|earlier, kept| {
        let is_repeat = (earlier.first, earlier.last) == (kept.first, kept.last);
        if is_repeat && earlier.value == kept.value {
            summary.merged += 1;
        } else if is_repeat {
            replaced.push((kept.order, [place(kept), place(earlier)]));
        }
        is_repeat
    });
    let overlaps: Vec<_> = overlaps(&list).collect();
    let count = overlaps.len() + replaced.len();
    let nested = overlaps.into_iter().min_by_key(|[later, _]| later.order);
    let nested = nested.map(|pair| (pair[0].order, pair.map(place)));
    if let Some((_, [later, earlier])) = nested.into_iter().chain(replaced).min() {
        summary.warnings.push(format!(
            "{}, the first between {earlier} and {later}. The narrowest range wins, and of equal \
             ones the later",
            crate::format::counted(count as u64, "overlap")
        ));
    }
    Ok(Ranges { list, domain, values })
}

/// Each range that starts inside another, with that other. The one that was read later comes first.
fn overlaps(sorted: &[Range]) -> impl Iterator<Item = [&Range; 2]> {
    let mut furthest: Option<&Range> = None;
    sorted.iter().filter_map(move |range| {
        let other = furthest.filter(|other| other.last >= range.first);
        furthest = furthest.filter(|other| other.last >= range.last).or(Some(range));
        other.map(|other| if other.order > range.order { [other, range] } else { [range, other] })
    })
}

pub fn describe(domain: Domain) -> &'static str {
    if domain == Domain::Addresses { "IP addresses" } else { "integers" }
}

struct Reader<'a> {
    options: &'a Options,
    list: Vec<Range>,
    /// Most values come many times, and are held once.
    values: HashSet<Rc<str>>,
    lengths: Lengths,
    domain: Option<Domain>,
    form: Option<ValueForm>,
}

impl Reader<'_> {
    fn read_file(
        &mut self,
        inputs: &Inputs,
        source: &Source,
        file: u32,
        dialect: &Dialect,
        summary: &mut Summary,
    ) -> Result<()> {
        let opened =
            decode::decompress(inputs.raw(source)?).and_then(|stream| Ok(decode::peek(stream)?));
        let (head, stream) =
            opened.with_context(|| format!("{source}: it may be damaged or cut short"))?;
        if source.has_extension(&["mmdb"]) || mmdb::starts_like_one(&head) {
            let read = mmdb::read(stream, &self.options.table.named, |first, last, value| {
                summary.read += 1;
                self.add(
                    Span::of_addresses(first, last),
                    &value,
                    ValueForm::Object,
                    (file, 0),
                    &"a network",
                )
            });
            return read.with_context(|| source.to_string());
        }

        let table = TableFile::sampled(source, inputs.decode(source, stream)?)?;
        let mut options = self.options.table.clone();
        options.no_header |= !options.trust_header && self.starts_with_data(table.sample());
        options.trust_header = !options.no_header;
        // Whether a range takes two cells, as the first row to show it did.
        let mut has_end: Option<(bool, u64)> = None;
        table.read_rows(inputs, &options, dialect, summary, &mut |row, summary| {
            if row.key.trim_start().starts_with(['#', ';', '!'])
                || row.key.trim().is_empty() && is_remark(&row)
            {
                summary.ignored.add("comment", || row.to_string());
                return Ok(());
            }
            summary.read += 1;
            let (span, end_column) = self.span_of(&row, &mut has_end)?;
            let is_own = |name: &str| same_name(name, row.key_column) || Some(name) == end_column;
            let cells: Vec<_> = match row.named {
                [] => row.cells.iter().copied().filter(|(name, _)| !is_own(name)).collect(),
                named => row.cells_of(named).collect(),
            };
            let columns = if row.named.is_empty() {
                row.columns - 1 - usize::from(end_column.is_some())
            } else {
                row.named.len()
            };
            let (value, form) = match cells[..] {
                _ if columns > 1 || cells.len() > 1 => {
                    (table::object(cells.into_iter()), ValueForm::Object)
                }
                [(_, cell)] => {
                    (cell.text().with_context(|| row.to_string())?.into(), ValueForm::Text)
                }
                _ => (String::new(), ValueForm::Text),
            };
            self.add(span, &value, form, (file, row.line()), &row)
        })
    }

    /// Whether the first line that is no comment has a range in it, so that there is no header.
    fn starts_with_data(&self, sample: &str) -> bool {
        let mut lines = delimited::lines(sample).map(str::trim);
        let is_data = |line: &&str| {
            !line.is_empty() && !line.starts_with(['#', ';', '!']) && !line.starts_with("sep=")
        };
        let cells = lines.find(is_data).unwrap_or_default().split(DELIMITERS).map(bare);
        let is_range = |cell| Span::point(cell, false).or(Span::in_one_cell(cell, false));
        // A column may be named by a number, but not by an address.
        cells.zip(0..).any(|(cell, at)| {
            is_range(cell).is_some_and(|it| at == 0 || it.domain == Domain::Addresses)
        })
    }

    /// A row's range, and the column of its end if that has one of its own.
    fn span_of<'r>(
        &self,
        row: &Row<'r>,
        has_end: &mut Option<(bool, u64)>,
    ) -> Result<(Span, Option<&'r str>)> {
        let as_addresses = self.options.numbers_are_addresses;
        let (span, end_column) = if let Some(span) = Span::in_one_cell(bare(row.key), as_addresses)
        {
            (span, None)
        } else {
            let start = Span::point(bare(row.key), as_addresses).with_context(|| {
                format!(
                    "{row}: {} is no IP address, network or integer. --key chooses the column of \
                     each range's start, and --addresses reads integers as addresses",
                    excerpt(row.key)
                )
            })?;
            let mut after =
                row.cells.iter().skip_while(|(name, _)| !same_name(name, row.key_column));
            let end = after.nth(1).and_then(|&(name, cell)| {
                Some((start.up_to(Span::point(&cell.text().ok()?, as_addresses)?)?, Some(name)))
            });
            let (first_had, line) = *has_end.get_or_insert((end.is_some(), row.line()));
            ensure!(
                end.is_some() || start.domain == Domain::Addresses && !first_had,
                "{row}: the range from {} has no end of the same sort in the next column",
                excerpt(row.key)
            );
            ensure!(
                end.is_none() || first_had,
                "{row}: this range has an end, and that of line {line} has none"
            );
            end.unwrap_or((start, None))
        };
        ensure!(span.first <= span.last, "{row}: the range ends before it starts");
        ensure!(
            as_addresses || !span.mixes_versions(),
            "{row}: the range starts in IPv4 and ends in IPv6"
        );
        Ok((span, end_column))
    }

    fn add(
        &mut self,
        span: Span,
        value: &str,
        form: ValueForm,
        (file, line): (u32, u64),
        place: &dyn Display,
    ) -> Result<()> {
        let domain = *self.domain.get_or_insert(span.domain);
        if domain != span.domain {
            let (own, others) = (describe(span.domain), describe(domain));
            bail!(
                "{place}: this range is of {own}, and those before are of {others}. --addresses reads integers as addresses"
            );
        }
        ensure!(
            *self.form.get_or_insert(form) == form,
            "{place}: some ranges have one column for their value, and some have several; see --value"
        );
        self.lengths.add(value.len() as u64, || format!("the value of {place}"))?;
        let value = self.values.get(value).cloned().unwrap_or_else(|| value.into());
        self.values.insert(value.clone());
        let order = self.list.len() as u64;
        self.list.push(Range { first: span.first, last: span.last, value, order, file, line });
        Ok(())
    }
}

/// A cell without quotes, and without a comment after it.
fn bare(cell: &str) -> &str {
    cell.split('#').next().unwrap_or_default().trim().trim_matches('"')
}

/// Whether a row with no range is a comment that starts with `;`, where that is the delimiter too.
fn is_remark(row: &Row) -> bool {
    row.delimiter == Some(';') && row.columns == 2
}
