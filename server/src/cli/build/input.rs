//! The kinds of input, which `build` and `plan` read alike.

use std::path::{Path, PathBuf};

use anyhow::Result;
use unasked_core::layout::MAX_VALUE_BYTES;
use unasked_core::password::{Measure, Scheme};
use unasked_core::protocol::{Content, PlanOptions};

use super::protect::{Collector, KeyFlags, ProtectFlags, SlowHashFlags};
use crate::cli::format;
use crate::cli::progress::Progress;
use crate::dataset::build::{Array, Needs, Passwords, Staged};
use crate::import::passwords::Corpus;
use crate::import::table::Dialect;
use crate::import::{Inputs, Summary, array, credentials, files, passwords, table};

/// From this size on, a list is worth a look at the free disk before it is read.
const LARGE_LIST_BYTES: u64 = 1 << 30;

/// `F` is the flags of the command.
#[derive(clap::Subcommand)]
pub enum Input<F: clap::Args> {
    /// Breached passwords: a plain list, HASH:count lines, or a folder of range files
    Passwords {
        #[command(flatten)]
        paths: Paths,
        #[command(flatten)]
        options: passwords::Options,
        /// Keep whole hashes, for the proxy's /range. It takes about four times the memory
        #[arg(long)]
        full_hashes: bool,
        /// About how many there are, to check disk and memory before reading a pipe or an archive
        #[arg(long, value_name = "N", value_parser = format::parse_records)]
        expect: Option<u64>,
        #[command(flatten)]
        flags: F,
    },
    /// Keys and values: CSV, TSV, JSON or JSON Lines
    Table {
        #[command(flatten)]
        paths: Paths,
        #[command(flatten)]
        options: table::Options,
        #[command(flatten)]
        dialect: Dialect,
        #[command(flatten)]
        protect: ProtectFlags,
        #[command(flatten)]
        flags: F,
    },
    /// A folder of files, each under its relative path
    Files {
        /// The folder
        folder: PathBuf,
        #[command(flatten)]
        options: files::Options,
        #[command(flatten)]
        protect: ProtectFlags,
        #[command(flatten)]
        flags: F,
    },
    /// Records of one size, fetched by position
    Array {
        #[command(flatten)]
        paths: Paths,
        /// The size of each record
        #[arg(long, value_name = "BYTES", value_parser = parse_record_bytes)]
        record_bytes: u32,
        #[command(flatten)]
        flags: F,
    },
    /// Breached usernames with their passwords: user:password lines, or CSV
    Credentials {
        #[command(flatten)]
        paths: Paths,
        #[command(flatten)]
        options: credentials::Options,
        #[command(flatten)]
        dialect: Dialect,
        #[command(flatten)]
        slow_hash: SlowHashFlags,
        #[command(flatten)]
        key: KeyFlags,
        #[command(flatten)]
        flags: F,
    },
}

#[derive(clap::Args)]
pub struct Paths {
    /// Files, folders, or - for standard input. They may be compressed with gzip or zstd
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
}

pub fn parse_record_bytes(text: &str) -> Result<u32, String> {
    let bytes = format::parse_bytes(text)?.try_into().ok().filter(|&n| n <= MAX_VALUE_BYTES);
    bytes.ok_or_else(|| format!("a record has at most {}", format::bytes(MAX_VALUE_BYTES.into())))
}

/// What a reading is for.
pub struct Job<'a> {
    pub scratch: &'a Path,
    /// The dataset's folder, unless only the records' sizes are wanted.
    pub out: Option<&'a Path>,
    pub options: &'a PlanOptions,
    pub progress: &'a Progress,
}

/// Records that are ready to be laid out.
pub struct Read {
    pub staged: Staged,
    pub content: Content,
    pub oprf_key_id: Option<String>,
}

impl<F: clap::Args> Input<F> {
    pub fn flags(&self) -> &F {
        let (Self::Passwords { flags, .. }
        | Self::Table { flags, .. }
        | Self::Files { flags, .. }
        | Self::Array { flags, .. }
        | Self::Credentials { flags, .. }) = self;
        flags
    }

    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Files { folder, .. } => std::slice::from_ref(folder),
            Self::Passwords { paths, .. }
            | Self::Table { paths, .. }
            | Self::Array { paths, .. }
            | Self::Credentials { paths, .. } => &paths.inputs,
        }
    }

    pub fn is_protected(&self) -> bool {
        match self {
            Self::Table { protect, .. } | Self::Files { protect, .. } => protect.protect,
            Self::Credentials { .. } => true,
            Self::Passwords { .. } | Self::Array { .. } => false,
        }
    }

    /// What an update must know to read a table as this build did.
    pub fn remembered(&self, summary: &Summary) -> Option<table::Remembered> {
        let Self::Table { options, .. } = self else { return None };
        let key_column = summary.key_column.clone().unwrap_or_default();
        Some(table::Remembered { options: options.clone(), key_column })
    }

    pub fn read(&self, job: &Job) -> Result<(Read, Summary)> {
        let mut summary = Summary::default();
        let read = match self {
            Self::Passwords { paths, options, full_hashes, expect, .. } => {
                let inputs = job.open(paths, &mut summary)?;
                job.read_passwords(&inputs, options, *full_hashes, *expect, &mut summary)?
            }
            Self::Table { paths, options, dialect, protect, .. } => {
                let (inputs, fold_case) = (job.open(paths, &mut summary)?, options.fold_case);
                let mut records = Collector::new(job, protect, fold_case)?;
                let add = |key: &str, value: &[u8]| records.add(key, value);
                let values = table::read(&inputs, options, dialect, &mut summary, add)?;
                records.finish(|protected| Content::Table { fold_case, values, protected })?
            }
            Self::Files { folder, options, protect, .. } => {
                let files = files::list(folder, options, &mut summary)?;
                job.progress.reading(Some(files.iter().map(|file| file.bytes).sum()));
                let mut records = Collector::new(job, protect, false)?;
                for file in files {
                    records.add(&file.key, &file.read()?)?;
                    job.progress.advance(file.bytes);
                }
                records.finish(|protected| Content::Files { protected })?
            }
            Self::Array { paths, record_bytes, .. } => {
                let inputs = job.open(paths, &mut summary)?;
                let mut records = Array::new(job.scratch, *record_bytes)?;
                let add = |record: &[u8]| records.add(record);
                array::read(&inputs, *record_bytes as usize, &mut summary, add)?;
                Read { staged: records.finish()?, content: Content::Array, oprf_key_id: None }
            }
            Self::Credentials { paths, options, dialect, slow_hash, key, .. } => {
                let (cost, inputs) = (slow_hash.cost()?, job.open(paths, &mut summary)?);
                let pairs = credentials::read(&inputs, options, dialect, &mut summary)?;
                super::protect::hash_credentials(job, &pairs, cost, key)?
            }
        };
        Ok((read, summary))
    }
}

impl Job<'_> {
    fn open(&self, paths: &Paths, summary: &mut Summary) -> Result<Inputs> {
        let (inputs, progress) = (Inputs::find(&paths.inputs, summary)?, self.progress.clone());
        progress.reading(inputs.bytes);
        Ok(inputs.watched(move |bytes| progress.advance(bytes)))
    }

    fn read_passwords(
        &self,
        inputs: &Inputs,
        options: &passwords::Options,
        full_hashes: bool,
        expect: Option<u64>,
        summary: &mut Summary,
    ) -> Result<Read> {
        let mut records = Passwords::new(self.scratch, full_hashes);
        let is_filtered = options.top.is_some() || options.min_count.is_some();
        let large = inputs.bytes.filter(|&bytes| bytes >= LARGE_LIST_BYTES && !is_filtered);
        let mut is_first = true;
        let add = |Corpus { hash, measure }, digest: &_, number| {
            if std::mem::take(&mut is_first) {
                let line_bytes = if measure == Measure::Rank { 12 } else { 2 * hash.bytes() + 5 };
                let expected = expect.or(large.map(|bytes| bytes / line_bytes as u64));
                let scheme = Scheme { hash, measure, full_hashes };
                expected.map_or(Ok(()), |records| self.announce(scheme, records))?;
            }
            records.add(digest, number)
        };
        let Corpus { measure, .. } = passwords::read(inputs, options, summary, add)?;
        let show = |stage, done, total| self.progress.show(stage, done, total);
        let top = options.top.filter(|_| measure == Measure::Count);
        let (staged, scheme) = records.finish(measure, top, &show)?;
        let kept = staged.records() + staged.merged();
        if top.is_some() && summary.kept() > kept {
            summary.skipped.add_many("beyond --top", summary.kept() - kept);
        }
        Ok(Read { staged, content: Content::Passwords(scheme), oprf_key_id: None })
    }

    /// Says what a large list will need, and stops now if that is lacking.
    fn announce(&self, scheme: Scheme, records: u64) -> Result<()> {
        let Some(out) = self.out else { return Ok(()) };
        let needs = Needs::of(&scheme.expected_census(records), self.options)?;
        self.progress.say(format!(
            "Expecting about {} million hashes, which need {} of disk and {} of memory.",
            format::count(records / 1_000_000),
            format::bytes(needs.disk_bytes),
            format::bytes(needs.memory_bytes)
        ));
        needs.check(out)
    }
}
