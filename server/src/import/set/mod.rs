//! Sets of keys: a key a line, a hosts file, an Adblock list, a JSON array or a column of a table.

pub(super) mod line;

use std::fmt::Display;

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use unasked_core::protocol::KeyRule;

use self::line::Line;
use super::cells::{fold_name, mostly};
use super::dialect::{Dialect, NO_DELIMITER};
use super::header::is_comment;
use super::json::{self, Scanner};
use super::keys::{Keys, excerpt};
use super::source::{Inputs, Source};
use super::summary::Summary;
use super::table::{self, TableFile};

/// Lists of hosts and URLs that people keep hold a little rubbish. More than one line in this many
/// means that the file is of something else.
const LINES_PER_FLAW: u64 = 20;

pub struct Options {
    pub keys: Keys,
    /// Which column of a table to read.
    pub table: table::Options,
    /// Whether every line is a key, whatever it looks like.
    pub whole_lines: bool,
}

/// Calls `add` with each key in its canonical form. A key may come more than once.
pub fn read(
    inputs: &Inputs,
    options: &Options,
    dialect: &Dialect,
    summary: &mut Summary,
    mut add: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut reader =
        Reader { options, add: &mut add, flaws: 0, first_flaw: None, has_hosts: false };
    for source in &inputs.sources {
        let (read_before, flaws_before) = (summary.read, reader.flaws);
        reader.read_file(inputs, source, dialect, summary)?;
        let (read, flaws) = (summary.read - read_before, reader.flaws - flaws_before);
        if let Some(first) = reader.first_flaw.take().filter(|_| flaws * LINES_PER_FLAW > read) {
            bail!("{first} ({flaws} of the file's {read} keys cannot be read)");
        }
    }
    if reader.has_hosts && matches!(options.keys.rule, KeyRule::Text { .. }) {
        let advice = "the keys are hosts, and match only as written. With --keys host they cover \
                      their subdomains too";
        summary.warnings.push(advice.into());
    }
    summary.form = format!("{} keys", options.keys.rule.name());
    summary.require_records(inputs)
}

struct Reader<'a> {
    options: &'a Options,
    add: &'a mut dyn FnMut(&[u8]) -> Result<()>,
    flaws: u64,
    first_flaw: Option<String>,
    has_hosts: bool,
}

impl Reader<'_> {
    fn read_file(
        &mut self,
        inputs: &Inputs,
        source: &Source,
        dialect: &Dialect,
        summary: &mut Summary,
    ) -> Result<()> {
        let mut text = inputs.text(source)?;
        let sample = text.data_sample()?;
        let Options { table, whole_lines, keys } = self.options;
        let is_json = json::is_json_not_lines(source, &sample) && !whole_lines;
        if is_json && table.key.is_none() && !holds_records(&sample) {
            return self.read_json(Scanner::new(source, text.into_stream()), summary);
        }

        let is_adblock = line::is_adblock(&sample);
        let has_columns = table.key.is_some() || !inputs.stated.columns.is_empty();
        let key = match () {
            _ if *whole_lines => None,
            _ if has_columns => Some(table.key.clone()),
            _ if is_json => Some(Some(self.column_by_name(source, &json_names(&sample))?)),
            _ if is_adblock => None,
            _ => self.key_column(source, &sample, dialect)?.map(Some),
        };
        if let Some(key) = key {
            let options = table::Options { key, ..table.clone() };
            let file = TableFile::of(source, text, sample, is_json);
            return file.read_rows(inputs, &options, dialect, summary, &mut |row, summary| {
                self.add_key(row.key, &row, summary)
            });
        }

        let is_spreadsheet = source.has_extension(&["csv", "tsv"]);
        let has_plain_keys = !matches!(keys.rule, KeyRule::Text { .. });
        let (mut lines, mut is_first) = (text.into_lines(), true);
        while let Some(line) = lines.next()? {
            let (text, place) = (line.text(summary), line.place);
            let cell = if (is_spreadsheet || has_plain_keys) && !whole_lines {
                only_cell(&text)
            } else {
                text
            };
            let text = cell.trim();
            if text.is_empty() {
                continue;
            } else if *whole_lines {
                self.add_key(text, &place, summary)?;
                continue;
            }
            let parsed = line::parse(text, keys.rule, is_adblock);
            let may_be_header = !matches!(parsed, Line::Comment) && std::mem::take(&mut is_first);
            let is_named = (is_spreadsheet || has_plain_keys) && is_column_name(text, keys.rule);
            match parsed {
                _ if may_be_header && (table.trust_header || is_named && !table.no_header) => {
                    summary.ignored.add("header", || place.to_string());
                }
                Line::Comment => summary.ignored.add("comment", || place.to_string()),
                Line::LeftOut(why) => {
                    summary.read += 1;
                    summary.skipped.add(why, || place.to_string());
                }
                Line::Key(key) => self.add_key(key, &place, summary)?,
                Line::Hosts(hosts) => {
                    self.has_hosts = true;
                    hosts.into_iter().try_for_each(|host| self.add_key(host, &place, summary))?;
                }
            }
        }
        Ok(())
    }

    /// The column to read, if the file is a table of several.
    fn key_column(
        &self,
        source: &Source,
        sample: &str,
        dialect: &Dialect,
    ) -> Result<Option<String>> {
        let names = column_names(self.options.keys.rule);
        let guesses = names.iter().filter_map(|name| dialect.guess(sample, &[name], true));
        let named = guesses.into_iter().find(|guess| guess.has_names);
        let has_names = named.is_some();
        let Some(guess) = named.or_else(|| dialect.guess(sample, &[], true)) else {
            return Ok(None);
        };
        let rows: Vec<_> = guess.rows.iter().filter(|row| !is_comment(row)).collect();
        let is_list_line = |row: &unasked_core::vault::delimited::Row| {
            let text = row.cells.join(" ");
            row.cell(0).contains(" #")
                || row.cell(1).starts_with('#')
                || line::hosts_entry(&text).is_some() && guess.delimiter == '\t'
        };
        let is_table = mostly(&rows, 2, |row| row.filled() > 1 && !is_list_line(row));
        if guess.delimiter == NO_DELIMITER || !(is_table || has_names && guess.rows[0].filled() > 1)
        {
            return Ok(None);
        }
        self.column_by_name(source, &guess.rows[0].cells).map(Some)
    }

    fn column_by_name(&self, source: &Source, columns: &[String]) -> Result<String> {
        let names = column_names(self.options.keys.rule);
        let found =
            names.iter().find(|name| columns.iter().any(|column| fold_name(column) == **name));
        let shown: Vec<_> = columns.iter().take(8).map(|column| excerpt(column)).collect();
        found.map(|&name| name.into()).with_context(|| {
            format!(
                "{source}: this is a table, with {} in its first row. Choose a column with --key, \
                 adding --no-header if that row is data, or take each whole line with --lines",
                shown.join(", ")
            )
        })
    }

    /// An array of strings, or an object in which one member is that.
    fn read_json(&mut self, mut scanner: Scanner, summary: &mut Summary) -> Result<()> {
        if scanner.peek()? == Some(b'{') {
            let mut lists = Vec::new();
            scanner.members(|scanner| {
                let name = scanner.name(summary)?;
                if scanner.peek()? != Some(b'[') {
                    let item = scanner.value(summary)?;
                    summary
                        .ignored
                        .add("member beside the list", || scanner.place(&item).to_string());
                    return Ok(());
                }
                // One list may be of what is allowed, beside that of what is not.
                lists.push(excerpt(&name));
                ensure!(
                    lists.len() == 1,
                    "{}: there are lists under {}. Extract one, as `jq` does",
                    scanner.file(),
                    lists.join(" and ")
                );
                scanner.elements(|scanner| self.read_json_key(scanner, summary))
            })?;
        }
        scanner.rows(|scanner| self.read_json_key(scanner, summary))
    }

    fn read_json_key(&mut self, scanner: &mut Scanner, summary: &mut Summary) -> Result<()> {
        let item = scanner.value(summary)?;
        let place = scanner.place(&item);
        let is_key = !item.value.get().starts_with(['{', '[']);
        ensure!(is_key, "{place}: expected a JSON string. For a field of objects, pass --key");
        let key =
            table::Cell::Json(&item.value).text_or_blank().with_context(|| place.to_string())?;
        self.add_key(&key, &place, summary)
    }

    fn add_key(&mut self, key: &str, place: &dyn Display, summary: &mut Summary) -> Result<()> {
        summary.read += 1;
        let Keys { rule, reader } = self.options.keys;
        let is_web = matches!(rule, KeyRule::Host | KeyRule::Url);
        ensure!(
            !is_web || key.trim().parse::<IpNet>().is_err(),
            "{place}: {} is a range of addresses. Use `unasked build ranges` for those",
            excerpt(key)
        );
        match self.options.keys.canonical(key) {
            Ok(canonical) if canonical.is_empty() => {
                summary.skipped.add("no key", || place.to_string())
            }
            Ok(canonical) => {
                let has_path = |url: Vec<u8>| url.len() > canonical.len() + 1;
                if rule == KeyRule::Host
                    && key.contains(['/', '?'])
                    && reader.canonical(KeyRule::Url, key).is_ok_and(has_path)
                {
                    let guess = "a URL was taken for its whole host; --keys url lists only the URL";
                    summary.guessed.add(guess, || place.to_string());
                }
                (self.add)(&canonical)?;
            }
            Err(error) => {
                let described = || format!("{place}: {}: {error}", excerpt(key));
                ensure!(is_web, described());
                self.flaws += 1;
                self.first_flaw.get_or_insert_with(described);
                summary.skipped.add("neither a host nor a URL", || place.to_string());
            }
        }
        Ok(())
    }
}

/// The names under which a table may hold such keys, the likeliest first.
fn column_names(rule: KeyRule) -> &'static [&'static str] {
    match rule {
        KeyRule::Host => &["host", "hostname", "domain", "url"],
        KeyRule::Url => &["url", "uri", "link"],
        KeyRule::Email => &["email", "e-mail", "email address", "mail"],
        KeyRule::Phone => {
            &["phone", "phone number", "phone_number", "mobile", "telephone", "number"]
        }
        _ => &["key"],
    }
}

fn is_column_name(text: &str, rule: KeyRule) -> bool {
    let rules = [rule, KeyRule::Host, KeyRule::Url, KeyRule::Email, KeyRule::Phone];
    let mut names =
        rules.into_iter().flat_map(column_names).chain(&["key", "id", "name", "word", "ip"]);
    names.any(|name| *name == fold_name(text))
}

/// A spreadsheet's line of one cell, without its quotes and the empty cells beside it.
fn only_cell(line: &str) -> std::borrow::Cow<'static, str> {
    let cell = line.trim_matches(|c: char| c.is_whitespace() || c == ',' || c == ';');
    let quoted = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.map_or_else(|| cell.into(), |inside| inside.replace("\"\"", "\"")).into()
}

/// Whether JSON is objects in an array or on lines of their own, and not one list of keys.
fn holds_records(sample: &str) -> bool {
    let marks: String = sample.chars().filter(|c| !c.is_whitespace()).take(2).collect();
    let mut values =
        serde_json::Deserializer::from_str(sample).into_iter::<serde::de::IgnoredAny>();
    marks == "[{" || marks.starts_with('{') && values.nth(1).is_some_and(|second| second.is_ok())
}

/// The fields of the first object.
fn json_names(sample: &str) -> Vec<String> {
    let start = &sample[sample.find('{').unwrap_or(0)..];
    let first = serde_json::Deserializer::from_str(start).into_iter::<json::Fields>().next();
    first.into_iter().flatten().flat_map(|fields| fields.0).map(|(name, _)| name).collect()
}
