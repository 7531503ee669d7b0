//! Password lists: plain text, `HASH:count` lines, or a folder of range files.

mod coverage;
mod form;
mod hash_line;

use anyhow::{Result, anyhow, bail, ensure};
use unasked_core::password::{Digest, HashKind, Measure};

use self::coverage::Coverage;
use self::hash_line::{Fault, HashLine, Prefix};
use super::lines::{Line, Lines, Place};
use super::source::Inputs;
use super::summary::Summary;

/// So many `HASH:count` lines in a row are no passwords, whatever came before them.
const SUSPICIOUS_RUN: u32 = 10;

#[derive(clap::Args, Default)]
pub struct Options {
    /// The hash to store [default: that of the file, or sha1 for a plain list]
    #[arg(long)]
    pub hash: Option<Hash>,
    /// What the lines hold [default: found from the file]
    #[arg(long)]
    pub format: Option<Format>,
    /// Keep only the N commonest: the first of a plain list, or those with the highest counts
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub top: Option<u64>,
    /// Keep only the hashes that were seen at least N times
    #[arg(long, value_name = "N")]
    pub min_count: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Hash {
    Sha1,
    Ntlm,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A password a line, the commonest first
    Plain,
    /// HASH:count or HASH, in hex
    Hashes,
}

impl From<Hash> for HashKind {
    fn from(hash: Hash) -> Self {
        match hash {
            Hash::Sha1 => Self::Sha1,
            Hash::Ntlm => Self::Ntlm,
        }
    }
}

/// What all the records of an input have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Corpus {
    pub hash: HashKind,
    pub measure: Measure,
}

/// Gives each hash with its count or rank, or with 1. Repeats are left for the builder to merge,
/// and so is `--top` over counts.
pub fn read(
    inputs: &Inputs,
    options: &Options,
    summary: &mut Summary,
    add: impl FnMut(Corpus, &Digest, u64) -> Result<()>,
) -> Result<Corpus> {
    let mut reader =
        Reader { options, summary, add, first: None, coverage: Coverage::new(), lines_before: 0 };
    let has_ranges = options.format != Some(Format::Plain) && form::has_range_files(inputs)?;
    for source in &inputs.sources {
        let prefix = Prefix::of(source);
        let among_ranges = has_ranges && source.in_folder;
        let mut lines = inputs.lines(source)?;
        let format = match options.format {
            _ if among_ranges && prefix.is_some() => Format::Hashes,
            Some(format) if !among_ranges => format,
            _ => form::guess(&mut lines)?,
        };
        match format {
            Format::Hashes => reader.read_hashes(lines, prefix)?,
            // Downloaders leave an index or a README beside the ranges.
            Format::Plain if among_ranges => {
                reader.summary.ignored.add("not a range file", || source.to_string());
            }
            Format::Plain => reader.read_plain(lines)?,
        }
    }
    reader.finish(inputs)
}

struct Reader<'a, F> {
    options: &'a Options,
    summary: &'a mut Summary,
    add: F,
    /// What the first record was, and where.
    first: Option<(Corpus, String)>,
    coverage: Coverage,
    /// Ranks go on from one file to the next.
    lines_before: u64,
}

impl<F: FnMut(Corpus, &Digest, u64) -> Result<()>> Reader<'_, F> {
    fn read_plain(&mut self, mut lines: Lines) -> Result<()> {
        let hash = self.options.hash.map_or(HashKind::Sha1, Into::into);
        let corpus = Corpus { hash, measure: Measure::Rank };
        let mut hashes_in_a_row = 0;
        while let Some(line) = lines.next()? {
            let bytes = line.bytes();
            if bytes.is_empty() {
                continue;
            }
            self.agree(corpus, line.place)?;
            self.watch_for_hashes(&line, &mut hashes_in_a_row)?;
            self.summary.read += 1;
            if self.options.top.is_some_and(|top| self.summary.read > top) {
                self.summary.skipped.add("beyond --top", || line.place.to_string());
                continue;
            }
            let rank = self.lines_before + line.place.line;
            let text = line.text(self.summary);
            (self.add)(corpus, &hash.digest(text.as_bytes()), rank)?;
            // A browser can send only the text, but other tools hash the very bytes.
            if hash == HashKind::Sha1 && text.len() != bytes.len() {
                (self.add)(corpus, &hash.digest(bytes), rank)?;
            }
        }
        self.lines_before += lines.count();
        Ok(())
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
            "{}: hashes with counts follow plain passwords. Build them apart, or pass --format \
             plain if they are passwords",
            line.place
        );
        let guess = "like HASH:count, but taken for a password";
        self.summary.guessed.add(guess, || line.place.to_string());
        Ok(())
    }

    fn read_hashes(&mut self, mut lines: Lines, prefix: Option<Prefix>) -> Result<()> {
        let min_count = self.options.min_count.unwrap_or(0);
        while let Some(line) = lines.next()? {
            let place = || line.place.to_string();
            let HashLine { digest, count } = match HashLine::parse(line.bytes(), prefix) {
                Ok(parsed) => parsed,
                Err(Fault::Blank) => continue,
                Err(_) if form::is_heading(line.bytes()) => {
                    self.summary.ignored.add("heading or comment", place);
                    continue;
                }
                Err(fault) => return Err(self.unreadable(fault, line.place)),
            };
            self.summary.read += 1;
            if count == Some(0) {
                self.summary.skipped.add("padding, with a count of 0", place);
                continue;
            }
            let measure = if count.is_some() { Measure::Count } else { Measure::Presence };
            let corpus = Corpus { hash: digest.kind(), measure };
            self.agree(corpus, line.place)?;
            self.coverage.add(digest.as_bytes());
            match count.unwrap_or(1) {
                count if count < min_count => self.summary.skipped.add("below --min-count", place),
                count => (self.add)(corpus, &digest, count)?,
            }
        }
        Ok(())
    }

    fn unreadable(&self, fault: Fault, place: Place) -> anyhow::Error {
        let is_early = self.options.format.is_none() && self.summary.read < 100;
        let advice =
            if is_early { ". If the lines are passwords, pass --format plain" } else { "" };
        anyhow!("{place}: {fault}{advice}")
    }

    /// Refuses a record of another kind than the first.
    #[inline]
    fn agree(&mut self, corpus: Corpus, place: Place) -> Result<()> {
        match &self.first {
            Some((first, _)) if *first == corpus => Ok(()),
            Some((first, earlier)) => bail!(
                "{place}: {} cannot be mixed with {} ({earlier}). Build a dataset from each",
                corpus.describe(),
                first.describe()
            ),
            None => self.begin(corpus, place),
        }
    }

    #[cold]
    fn begin(&mut self, corpus: Corpus, place: Place) -> Result<()> {
        let Options { hash, top, min_count, .. } = self.options;
        let found = corpus.describe();
        let agrees = hash.is_none_or(|hash| corpus.hash == hash.into());
        ensure!(agrees, "{place}: these are {found}, which --hash cannot turn into another hash");
        let has_counts = corpus.measure == Measure::Count;
        ensure!(min_count.is_none() || has_counts, "{place}: --min-count cannot apply to {found}");
        let has_order = corpus.measure != Measure::Presence;
        ensure!(top.is_none() || has_order, "{place}: --top cannot apply to {found}");
        if hash.is_none() && corpus.hash == HashKind::Ntlm {
            self.summary.warnings.push(format!(
                "{place}: hashes of 32 digits were taken for NTLM. MD5 looks the same, and would \
                 match no password. --hash ntlm confirms it"
            ));
        }
        self.first = Some((corpus, place.to_string()));
        Ok(())
    }

    fn finish(self, inputs: &Inputs) -> Result<Corpus> {
        self.summary.require_records(inputs)?;
        let (corpus, _) = self.first.expect("a record was kept");
        self.summary.warnings.extend(self.coverage.gap());
        self.summary.form = corpus.describe();
        self.summary.ranks = self.lines_before;
        Ok(corpus)
    }
}

impl Corpus {
    fn describe(self) -> String {
        let hash = if self.hash == HashKind::Ntlm { "NTLM" } else { "SHA-1" };
        match self.measure {
            Measure::Rank => "plain passwords".into(),
            Measure::Count => format!("{hash} hashes with counts"),
            _ => format!("{hash} hashes without counts"),
        }
    }
}
