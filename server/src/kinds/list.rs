//! The one list of kinds, for `build` and `plan`, and for `update`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use unasked_core::layout::Census;
use unasked_core::protocol::{Content, KeyRule};

use super::array::{ArrayBuilder, ArrayUpdater};
use super::building::Builder;
use super::credentials::{CredentialsBuilder, CredentialsUpdater, PairFlags};
use super::files::{FileFlags, FilesBuilder, FilesUpdater};
use super::flags::{DialectFlags, TextFlags};
use super::passwords::{self, PasswordsBuilder, PasswordsUpdater};
use super::ranges::{RangesBuilder, RangesUpdater};
use super::search::{Search, SearchBuilder};
use super::set::{LineFlags, Set, SetBuilder};
use super::table::{ColumnFlags, TableBuilder, TableUpdater};
use super::updating::Updater;
use crate::dataset::Precision;
use crate::dataset::update::Update;
use crate::import::passwords::Format;

/// The subcommands of `build` and `plan`. `F` is the flags of the command itself.
#[derive(clap::Subcommand)]
pub enum Input<F: clap::Args> {
    /// Breached passwords: a plain list, HASH:count lines, or a folder of range files
    Passwords(Flags<PasswordsBuilder, F>),
    /// Keys and values: CSV, TSV, JSON or JSON Lines
    Table(Flags<TableBuilder, F>),
    /// A folder of files, each under its relative path
    Files(Flags<FilesBuilder, F>),
    /// Records of one size, fetched by position
    Array(Flags<ArrayBuilder, F>),
    /// Breached usernames with their passwords: user:password lines, or CSV
    Credentials(Flags<CredentialsBuilder, F>),
    /// Keys without values: a key a line, a hosts file, an Adblock list, or a column of a table
    #[command(mut_arg("key", |key| key.help("The column that holds the keys, if the file is a table")))]
    Set(Flags<SetBuilder, F>),
    /// Ranges of IP addresses or integers with their values: start,end,… or CIDR,… or MMDB
    #[command(mut_arg("key", |key| key.help("The column of each range, or of its start [default: the first]")))]
    Ranges(Flags<RangesBuilder, F>),
    /// Records that are found by their words: CSV, TSV, JSON or JSON Lines
    #[command(mut_arg("key", |key| key.help("A column that identifies each record, for updates")))]
    Search(Flags<SearchBuilder, F>),
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags<K: clap::Args, F: clap::Args> {
    #[command(flatten)]
    kind: K,
    #[command(flatten)]
    command: F,
}

impl<F: clap::Args> Input<F> {
    /// The kind with its input, and the command's own flags.
    pub fn parts(&self) -> (&dyn Builder, &F) {
        match self {
            Self::Passwords(Flags { kind, command }) => (kind, command),
            Self::Table(Flags { kind, command }) => (kind, command),
            Self::Files(Flags { kind, command }) => (kind, command),
            Self::Array(Flags { kind, command }) => (kind, command),
            Self::Credentials(Flags { kind, command }) => (kind, command),
            Self::Set(Flags { kind, command }) => (kind, command),
            Self::Ranges(Flags { kind, command }) => (kind, command),
            Self::Search(Flags { kind, command }) => (kind, command),
        }
    }
}

/// What `plan` can price from a number of records alone.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum PlanKind {
    /// Values under keys
    Table,
    /// Records by position
    Array,
    /// Hashes with counts
    Passwords,
    /// The same, with --full-hashes
    FullHashes,
    /// Usernames with passwords
    Credentials,
    /// Texts, email addresses or phone numbers without values
    Set,
}

impl PlanKind {
    pub fn census(self, records: u64, record_bytes: u32, precision: Precision) -> Result<Census> {
        Ok(match self {
            Self::Passwords => passwords::typical_census(records, false, precision)?,
            _ if precision != Precision::default() => {
                bail!("--false-positives and --counts apply only to --kind passwords")
            }
            Self::Table => Census::uniform(records, record_bytes),
            Self::Array => Census::array(records, record_bytes),
            Self::FullHashes => passwords::typical_census(records, true, precision)?,
            Self::Credentials | Self::Set => Census::fingerprints(records),
        })
    }
}

/// The flags of every kind that say how to read a file. An update learns its kind only once it has
/// opened the dataset, so it takes them all.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading the input, where that differs from the build")]
pub struct UpdateFlags {
    /// What the lines of a password list hold [default: found from the file]
    #[arg(long)]
    format: Option<Format>,
    /// Where the OPRF key file is [default: beside the dataset]
    #[arg(long, value_name = "FOLDER", env = "UNASKED_KEY_FOLDER")]
    pub key_folder: Option<PathBuf>,
    #[command(flatten)]
    pub text: TextFlags,
    #[command(flatten)]
    columns: ColumnFlags,
    #[command(flatten)]
    dialect: DialectFlags,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    pairs: PairFlags,
    #[command(flatten)]
    lines: LineFlags,
}

/// The kind of the dataset that is being updated.
///
/// This is the only match on `Content` in building and updating. That type is non-exhaustive, so
/// the last arm is required, and the lint below fails if a known kind falls into it.
#[deny(clippy::wildcard_enum_match_arm)]
pub fn updater<'a>(update: &Update, flags: &'a UpdateFlags) -> Result<Box<dyn Updater + 'a>> {
    let UpdateFlags { format, key_folder: _, text: _, columns, dialect, files, pairs, lines } =
        flags;
    let ColumnFlags { rows, values, spelling, .. } = columns;
    let content = update.descriptor.content();
    Ok(match *content {
        Content::Passwords(scheme) => Box::new(PasswordsUpdater { scheme, format: *format }),
        Content::Table { fold_case, values: form, .. } => {
            let rule = KeyRule::Text { fold_case, fold_accents: false };
            Box::new(TableUpdater { rule, form, columns, dialect })
        }
        Content::RuledTable { rule, values: form, .. } => {
            Box::new(TableUpdater { rule, form, columns, dialect })
        }
        Content::Set { rule, .. } => Box::new(Set { rule, spelling, rows, lines, dialect }),
        Content::Ranges { domain, values: form } => {
            Box::new(RangesUpdater { domain, form, rows, values, dialect })
        }
        Content::Search(_) => Box::new(Search::after(&update.notes, rows, dialect)?),
        Content::Files { .. } => Box::new(FilesUpdater { flags: files }),
        Content::Array => Box::new(ArrayUpdater::new(update)?),
        Content::Credentials(protection) => {
            Box::new(CredentialsUpdater { protection, columns: pairs, dialect })
        }
        _ => bail!("this release cannot update {}", content.kind()),
    })
}
