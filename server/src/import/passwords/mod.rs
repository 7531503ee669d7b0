//! Password lists in all their forms: plain, with counts, as hashes, or as a folder of range files.
//!
//! `format` tells the form of a file, a module for each form parses it, and the [`Reader`] here
//! hashes the passwords and checks that all records agree.

mod advice;
mod columns;
mod counted;
mod coverage;
mod format;
mod hash_line;
mod json;
mod listed;
mod potfile;
mod ranges;

use anyhow::{Context, Result, anyhow, bail, ensure};
use unasked_core::password::{Digest, HashKind, Measure};

use self::coverage::Coverage;
use self::format::Form;
pub use self::format::Format;
use self::hash_line::{HashLine, ParseError, Prefix};
use self::listed::{Listed, Sink, Weight};
use super::cells::{HashTally, decode_hex_password, is_email};
use super::dialect::Dialect;
use super::json::Scanner;
use super::lines::{Line, Lines, Place};
use super::password_rows::{PasswordRows, sample_lines};
use super::source::{Inputs, Source};
use super::summary::Summary;

/// This many `HASH:count` lines in a row cannot be passwords, even in a file that began as a
/// plain list.
const SUSPICIOUS_RUN: u32 = 10;
/// How John the Ripper starts a comment in its word lists.
const JOHN_COMMENT: &[u8] = b"#!comment";

#[derive(Default)]
pub struct Options {
    /// The hash to give a plain list, and the one that a list of hashes must have.
    pub hash: Option<HashKind>,
    pub format: Option<Format>,
    pub top: Option<u64>,
    pub min_count: Option<u64>,
}

/// What all the records of an input have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ListForm {
    pub hash: HashKind,
    pub measure: Measure,
}

/// What a whole input turned out to be.
pub struct Found {
    pub form: ListForm,
    /// How many lines its plain lists have, which is the last rank that they can give.
    pub ranks: u64,
    /// Whether its hashes lack more prefixes than chance explains.
    pub has_gap: bool,
}

/// Calls `add` with each hash and its count or rank, or 1 if it has neither. The caller merges
/// repeats, and applies `top` to hashes with counts, since both need the hashes sorted.
pub fn read(
    inputs: &Inputs,
    options: &Options,
    summary: &mut Summary,
    add: impl FnMut(ListForm, &Digest, u64) -> Result<()>,
) -> Result<Found> {
    let mut reader = Reader {
        options,
        summary,
        add,
        first: None,
        coverage: Coverage::new(),
        ranks_before: 0,
        ranks: 0,
        passwords: 0,
        hashes: None,
    };
    let may_be_ranges = matches!(options.format, None | Some(Format::Hashes));
    let has_ranges = may_be_ranges && ranges::has_range_files(inputs)?;
    for source in &inputs.sources {
        if !(has_ranges && source.in_folder) {
            reader.read_file(inputs, source)?;
        } else if ranges::holds_hashes(inputs, source) {
            reader.read_hashes(inputs.text(source)?.into_lines(), Prefix::of(source), false)?;
        } else {
            reader.summary.ignored.add("not a range file", || source.to_string());
        }
    }
    reader.finish(inputs)
}

/// How a list gives its passwords.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Written {
    AsText,
    AsHash,
}

struct Reader<'a, F> {
    options: &'a Options,
    summary: &'a mut Summary,
    add: F,
    /// What the first record was, and where.
    first: Option<(ListForm, Written, String)>,
    coverage: Coverage,
    /// The ranks that earlier files have used, since ranks continue from one file to the next.
    ranks_before: u64,
    /// The last rank in this file so far.
    ranks: u64,
    /// How many passwords have been kept, for `--top`.
    passwords: u64,
    /// It counts the hashes in a column that should hold passwords.
    hashes: Option<HashTally>,
}

impl<F: FnMut(ListForm, &Digest, u64) -> Result<()>> Sink for Reader<'_, F> {
    fn summary(&mut self) -> &mut Summary {
        self.summary
    }

    fn add_password(&mut self, listed: Listed) -> Result<()> {
        let Listed { password, mut or_else, weight, place } = listed;
        let (measure, number) = match weight {
            Weight::Rank(rank) => {
                self.ranks = rank;
                (Measure::Rank, self.ranks_before + rank)
            }
            Weight::Count(count) => (Measure::Count, count),
            Weight::Unknown => (Measure::Presence, 1),
        };
        let form = ListForm { hash: self.options.hash.unwrap_or(HashKind::Sha1), measure };
        self.check_form(form, Written::AsText, place)?;
        self.summary.read += 1;
        let Options { top, min_count, .. } = *self.options;
        let skipped = match measure {
            _ if password.is_empty() => Some("no password"),
            Measure::Rank if top.is_some_and(|top| self.passwords >= top) => Some("beyond --top"),
            Measure::Count if number == 0 => Some("padding, with a count of 0"),
            Measure::Count if number < min_count.unwrap_or(0) => Some("below --min-count"),
            _ => None,
        };
        if let Some(reason) = skipped {
            self.summary.skipped.add(reason, || place.to_string());
            return Ok(());
        }
        self.passwords += 1;
        or_else.retain(|&other| other != password && !other.is_empty());
        or_else.sort_unstable();
        or_else.dedup();
        if !or_else.is_empty() {
            self.summary.read += or_else.len() as u64;
            let guess = "spaces, quotes or a salt may not be part of the password, so it was \
                         stored with and without them";
            self.summary.guessed.add(guess, || place.to_string());
        }
        for written in [password].into_iter().chain(or_else) {
            let bytes = decode_hex_password(written);
            let text = place.decode(&bytes, self.summary);
            self.hashes.as_mut().map(|hashes| hashes.add(&text));
            (self.add)(form, &form.hash.digest(text.as_bytes()), number)?;
            // It is not UTF-8. A browser hashes its text, but other tools hash its bytes.
            if form.hash == HashKind::Sha1 && text.len() != bytes.len() {
                (self.add)(form, &form.hash.digest(&bytes), number)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_hash(&mut self, HashLine { digest, count }: HashLine, place: Place) -> Result<()> {
        self.summary.read += 1;
        if count == Some(0) {
            self.summary.skipped.add("padding, with a count of 0", || place.to_string());
            return Ok(());
        }
        let measure = if count.is_some() { Measure::Count } else { Measure::Presence };
        let form = ListForm { hash: digest.kind(), measure };
        self.check_form(form, Written::AsHash, place)?;
        self.coverage.add(digest.as_bytes());
        match count.unwrap_or(1) {
            count if count < self.options.min_count.unwrap_or(0) => {
                self.summary.skipped.add("below --min-count", || place.to_string());
                Ok(())
            }
            count => (self.add)(form, &digest, count),
        }
    }
}

impl<F: FnMut(ListForm, &Digest, u64) -> Result<()>> Reader<'_, F> {
    fn read_file(&mut self, inputs: &Inputs, source: &Source) -> Result<()> {
        let (mut text, names) = (inputs.text(source)?, &inputs.stated.columns);
        let format = self.options.format;
        ensure!(format.is_none() || names.is_empty(), "pass --format or --columns, and not both");
        let sample = if format.is_some() { text.sample()? } else { text.data_sample()? };
        let form = match format {
            Some(format) => Form::stated(format, &sample),
            None if !names.is_empty() => Form::Named(names.clone()),
            None => Form::guess(source, &sample).with_context(|| source.to_string())?,
        };
        let may_hide_hashes =
            !matches!(form, Form::Plain { .. } | Form::Hashes { .. } | Form::Potfile);
        self.hashes = may_hide_hashes.then(HashTally::default);
        let dialect = Dialect::default();
        match form {
            Form::Plain { is_padded } => self.read_plain(text.into_lines(), is_padded)?,
            Form::Hashes { may_be_plain } => {
                self.read_hashes(text.into_lines(), Prefix::of(source), may_be_plain)?
            }
            Form::Counted(counted) => {
                counted.read(text.into_lines(), &sample_lines(&sample), self)?
            }
            Form::Potfile => potfile::read(text.into_lines(), self)?,
            Form::Json => json::read(Scanner::new(source, text.into_stream()), &sample, self)?,
            Form::Header(header) => columns::read(
                PasswordRows::with_header(text.into_lines(), &sample, header, &dialect),
                self,
            )?,
            Form::Named(names) => columns::read(
                PasswordRows::with_names(text.into_lines(), &sample, &names, &dialect)?,
                self,
            )?,
        }
        self.ranks_before += std::mem::take(&mut self.ranks);
        ensure!(
            !self.hashes.take().is_some_and(|hashes| hashes.is_mostly_hashes()),
            "{source}: most of its passwords are hashes, which would match nothing. If they are \
             SHA-1 or NTLM, write them one to a line, or give their column the name hash in --columns"
        );
        Ok(())
    }

    fn read_plain(&mut self, mut lines: Lines, is_padded: bool) -> Result<()> {
        let (mut comments, mut hashes_in_a_row, mut pairs_in_a_row) = (0, 0, 0);
        while let Some(line) = lines.next()? {
            let (password, place) = (line.bytes(), line.place);
            if password.starts_with(JOHN_COMMENT) {
                comments += 1;
                self.summary.ignored.add("comment", || place.to_string());
            } else if !password.is_empty() {
                self.watch_for_hashes(&line, &mut hashes_in_a_row)?;
                self.watch_for_pairs(&line, &mut pairs_in_a_row);
                let or_else = Vec::from_iter(is_padded.then(|| password.trim_ascii()));
                let weight = Weight::Rank(place.line - comments);
                self.add_password(Listed { password, or_else, weight, place })?;
            }
        }
        self.ranks = lines.count() - comments;
        Ok(())
    }

    /// Warns of a run of `email:password` lines, as where such a file was joined to a plain list.
    fn watch_for_pairs(&mut self, line: &Line, in_a_row: &mut u32) {
        let colon = memchr::memchr2(b':', b';', line.bytes());
        let is_pair =
            colon.is_some_and(|at| str::from_utf8(&line.bytes()[..at]).is_ok_and(is_email));
        *in_a_row = if is_pair { *in_a_row + 1 } else { 0 };
        if *in_a_row == SUSPICIOUS_RUN && self.options.format.is_none() {
            let guess = "a run of email:password lines, each taken whole for a password";
            self.summary.guessed.add(guess, || line.place.to_string());
        }
    }

    fn watch_for_hashes(&mut self, line: &Line, in_a_row: &mut u32) -> Result<()> {
        let has_count = || HashLine::parse(line.bytes(), None).is_ok_and(|h| h.count.is_some());
        if self.options.format.is_some() || line.bytes().len() < 34 || !has_count() {
            *in_a_row = 0;
            return Ok(());
        }
        *in_a_row += 1;
        ensure!(
            *in_a_row < SUSPICIOUS_RUN,
            "{}: hashes with counts follow plain passwords. Build a dataset from each",
            line.place
        );
        let guess = "like HASH:count, but taken for a password";
        self.summary.guessed.add(guess, || line.place.to_string());
        Ok(())
    }

    fn read_hashes(
        &mut self,
        mut lines: Lines,
        prefix: Option<Prefix>,
        may_be_plain: bool,
    ) -> Result<()> {
        let mut usual = Vec::new();
        loop {
            let before = lines.count();
            lines.take_while(|bytes| {
                let (hash, length) = HashLine::parse_usual(bytes)?;
                usual.push(hash);
                Some(length)
            });
            for (hash, line) in usual.drain(..).zip(before + 1..) {
                self.add_hash(hash, Place { file: lines.name(), line })?;
            }
            let Some(line) = lines.next()? else { return Ok(()) };
            match HashLine::parse(line.bytes(), prefix) {
                Ok(hash) => self.add_hash(hash, line.place)?,
                Err(ParseError::Blank) => {}
                Err(_) if format::is_heading(line.bytes()) => {
                    self.summary.ignored.add("heading or comment", || line.place.to_string());
                }
                Err(error) => return Err(self.bad_line(&error, &line, may_be_plain)),
            }
        }
    }

    fn bad_line(&self, error: &ParseError, line: &Line, may_be_plain: bool) -> anyhow::Error {
        // After some good lines, the fault is damage, and no flag would read the file rightly.
        let may_be_another_form =
            may_be_plain || self.first.is_none() && !matches!(error, ParseError::Digits(35 | 27));
        let advice = advice::advice_for(&String::from_utf8_lossy(line.bytes()), may_be_plain);
        match advice.filter(|_| may_be_another_form) {
            Some(advice) => anyhow!("{}: {error}. {advice}", line.place),
            None => anyhow!("{}: {error}", line.place),
        }
    }

    /// Refuses a record whose form differs from that of the first.
    #[inline(always)]
    fn check_form(&mut self, form: ListForm, written: Written, place: Place) -> Result<()> {
        match &self.first {
            Some((first, ..)) if *first == form => Ok(()),
            Some((first, first_written, earlier)) => bail!(
                "{place}: {} cannot be mixed with {} ({earlier}). Build a dataset from each",
                form.describe(written),
                first.describe(*first_written)
            ),
            None => self.check_first_record(form, written, place),
        }
    }

    #[cold]
    fn check_first_record(&mut self, form: ListForm, written: Written, place: Place) -> Result<()> {
        let Options { hash, top, min_count, .. } = self.options;
        let found = form.describe(written);
        let agrees = hash.is_none_or(|hash| form.hash == hash);
        ensure!(agrees, "{place}: these are {found}, which --hash cannot turn into another hash");
        let has_counts = form.measure == Measure::Count;
        ensure!(min_count.is_none() || has_counts, "{place}: --min-count cannot apply to {found}");
        let has_order = form.measure != Measure::Presence;
        ensure!(top.is_none() || has_order, "{place}: --top cannot apply to {found}");
        if hash.is_none() && form.hash == HashKind::Ntlm {
            self.summary.warnings.push(format!(
                "{place}: hashes of 32 digits were taken for NTLM. MD5 looks the same, and would \
                 match no password. --hash ntlm confirms it"
            ));
        }
        self.first = Some((form, written, place.to_string()));
        Ok(())
    }

    fn finish(self, inputs: &Inputs) -> Result<Found> {
        self.summary.require_records(inputs)?;
        let (form, written, _) = self.first.expect("a record was kept");
        let gap = self.coverage.gap();
        let has_gap = gap.is_some();
        self.summary.warnings.extend(gap);
        self.summary.form = form.describe(written);
        Ok(Found { form, ranks: self.ranks_before, has_gap })
    }
}

impl ListForm {
    fn describe(self, written: Written) -> String {
        let hash = if self.hash == HashKind::Ntlm { "NTLM" } else { "SHA-1" };
        match self.measure {
            Measure::Rank => "plain passwords".into(),
            Measure::Count if written == Written::AsText => "passwords with counts".into(),
            _ if written == Written::AsText => "passwords without counts or ranks".into(),
            Measure::Count => format!("{hash} hashes with counts"),
            _ => format!("{hash} hashes without counts"),
        }
    }
}
