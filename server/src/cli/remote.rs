//! The flags of the commands that talk to a server.

use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use etcetera::BaseStrategy;
use serde::Serialize;
use serde_json::json;
use unasked_core::engine::registry::ENGINES;
use unasked_core::protocol::MAX_LOOKUP_KEYS;
use zeroize::Zeroizing;

use super::progress::Progress;
use super::{Outcome, format, say};
use crate::client::{self, Batch, Client, Dataset, Region, Reveal, Wanted, only_one};
use crate::import::{Lines, Summary};
use crate::kinds::Reporter;
use crate::kinds::flags::EncodingFlag;

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Server {
    /// The server's address
    #[arg(long, env = "UNASKED_URL")]
    pub url: String,
    /// Accept an engine that is not allowed by default; repeat it for several
    #[arg(long, value_name = "ENGINE", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = engine_names())]
    allow_engine: Vec<String>,
    /// Accept only answers that this key has signed, as `unasked build --sign-key` printed it
    #[arg(long, env = "UNASKED_PUBLISHER_KEY", value_name = "KEY", value_parser = parse_key)]
    publisher_key: Option<[u8; 32]>,
    /// Where to remember the latest version of a pinned dataset [default: the user's state folder]
    #[arg(long, env = "UNASKED_STATE_FOLDER", value_name = "FOLDER")]
    state_folder: Option<PathBuf>,
    /// How long the server may be silent
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_timeout)]
    timeout: Duration,
    /// A bearer token. The variable keeps it out of the process list
    #[arg(long, env = "UNASKED_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// PEM certificates to trust in place of the public authorities
    #[arg(long, env = "UNASKED_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Show the server N bits of each key's hash, so that it scans only 1/2^N of the table
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u8).range(..=i64::from(Reveal::MAX_BITS)))]
    reveal_bits: u8,
    /// Which hash those bits are of: sha1 [default] or ntlm, or the key rule of a table or set
    #[arg(long, value_name = "NAME", requires = "reveal_bits")]
    reveal_of: Option<String>,
}

pub fn engine_names() -> PossibleValuesParser {
    PossibleValuesParser::new(ENGINES.iter().map(|listing| listing.name))
}

fn parse_key(text: &str) -> Result<[u8; 32], &'static str> {
    hex::FromHex::from_hex(text.trim()).map_err(|_| "expected 64 hexadecimal digits")
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().map(Duration::from_secs).or(humantime::parse_duration(text)).ok();
    let is_sane = |time: &Duration| !time.is_zero() && time.as_secs() <= 86_400;
    time.filter(is_sane).ok_or("expected a time of up to a day, such as 30s or 5m")
}

impl Server {
    pub fn client(&self) -> Result<Client> {
        let read = |path| fs::read(path).context("cannot read the --ca-file");
        let options = client::Options {
            allow_engines: self.allow_engine.clone(),
            publisher_key: self.publisher_key,
            timeout: self.timeout,
            reveal: Reveal::new(self.reveal_bits, self.reveal_of.as_deref())?,
            token: self.token.clone(),
            root_certificates: self.ca_file.as_ref().map(read).transpose()?,
            state_folder: self.state_folder.clone().or_else(users_state_folder),
        };
        Ok(Client::with_options(&self.url, options)?)
    }
}

fn users_state_folder() -> Option<PathBuf> {
    let folders = etcetera::choose_base_strategy().ok()?;
    Some(folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("unasked"))
}

#[derive(clap::Args)]
pub struct RegionFlag {
    /// The country of phone numbers with no +, such as GB, or "international"
    #[arg(long, value_name = "CODE", value_parser = Region::named)]
    region: Option<Region>,
}

impl RegionFlag {
    pub fn apply_to<'a>(&self, batch: Batch<'a>) -> Batch<'a> {
        Batch { region: self.region, ..batch }
    }
}

/// What the commands that make lookups share.
#[derive(clap::Args)]
pub struct Lookups {
    /// The dataset [default: the server's only one of the kind]
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    /// Print a line of JSON for each input
    #[arg(long)]
    pub json: bool,
    /// Round the number of lookups up to a multiple of N, so that the server sees only that
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_LOOKUP_KEYS as i64))]
    pad_to: u32,
    #[command(flatten)]
    pub encoding: EncodingFlag,
    #[command(flatten)]
    server: Server,
}

impl Lookups {
    pub fn open(&self, wanted: Wanted) -> Result<Dataset> {
        let client = self.server.client()?;
        Ok(match &self.dataset {
            Some(name) => client.dataset(name)?,
            None => client.open(only_one(&client.info()?, wanted, "with --dataset")?)?,
        })
    }

    /// The arguments, or if there are none, the lines of standard input that are not blank.
    pub fn inputs(&self, arguments: Vec<String>, each: &str) -> Result<Vec<String>> {
        if !arguments.is_empty() {
            return Ok(arguments);
        }
        ensure!(!io::stdin().is_terminal(), "name {each}, or pipe in {each} a line");
        let lines = stdin_lines(&self.encoding)?.into_iter().filter(|line| !line.trim().is_empty());
        Ok(lines.map(|line| line.to_string()).collect())
    }

    /// Makes a lookup of so many keys, under a progress bar.
    pub fn ask<T>(&self, keys: usize, ask: impl FnOnce(Batch) -> client::Result<T>) -> Result<T> {
        let progress = Progress::new();
        let on_progress = |done| progress.show("Looking up", done as u64, keys as u64);
        on_progress(0);
        let on_wait = |pause| {
            let pause = humantime::format_duration(pause);
            progress.say(&format!("The server is busy or down. Going on in {pause}."));
        };
        Ok(ask(Batch {
            pad_to: self.pad_to,
            on_progress: &on_progress,
            on_wait: &on_wait,
            region: None,
        })?)
    }
}

/// The lines of standard input, which may be passwords.
pub fn stdin_lines(encoding: &EncodingFlag) -> Result<Vec<Zeroizing<String>>> {
    let (mut lines, mut summary, mut all) =
        (Lines::stdin(encoding.get())?, Summary::default(), Vec::new());
    while let Some(line) = lines.next()? {
        if all.len() == MAX_LOOKUP_KEYS {
            bail!("{}: one run makes at most {MAX_LOOKUP_KEYS} lookups", line.place);
        }
        all.push(Zeroizing::new(line.text(&mut summary).into_owned()));
    }
    for guess in &summary.guessed.0 {
        say(format!("warning: {}: {}", guess.first, guess.reason));
    }
    Ok(all)
}

/// Standard output, and the exit status that the results add up to.
pub struct Results {
    pub out: BufWriter<io::StdoutLock<'static>>,
    pub flagged: u64,
    failed: u64,
    first_failure: Option<client::Error>,
}

impl Results {
    pub fn new() -> Self {
        let out = BufWriter::new(io::stdout().lock());
        Self { out, flagged: 0, failed: 0, first_failure: None }
    }

    pub fn json_line(&mut self, value: &impl Serialize) -> Result<()> {
        Ok(writeln!(self.out, "{}", serde_json::to_string(value)?)?)
    }

    /// The line for a result, or for its failure with what was asked under the name `field`.
    pub fn json_or_failure(
        &mut self,
        field: &str,
        asked: &str,
        result: client::Result<impl Serialize>,
    ) -> Result<()> {
        match result {
            Ok(result) => self.json_line(&result),
            Err(error) => {
                let mut failure = self.fail(error);
                failure[field] = asked.into();
                self.json_line(&failure)
            }
        }
    }

    /// Notes a key that failed alone, and gives the JSON that stands for its result.
    pub fn fail(&mut self, error: client::Error) -> serde_json::Value {
        let json = json!({
            "error": error.code(),
            "detail": error.to_string(),
            "safe_to_retry": error.is_safe_to_retry(),
        });
        self.failed += 1;
        self.first_failure.get_or_insert(error);
        json
    }

    pub fn finish(mut self) -> Result<Outcome> {
        self.out.flush()?;
        if let Some(error) = self.first_failure {
            bail!("{} failed: {error}", format::counted(self.failed, "lookup"));
        }
        Ok(if self.flagged > 0 { Outcome::Flagged } else { Outcome::Clear })
    }
}
