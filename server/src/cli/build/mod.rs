//! `unasked build`: users' files to a dataset.

mod input;
mod protect;
mod report;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use unasked_core::protocol::{Descriptor, PlanOptions, Publisher};
use unasked_core::{batch, layout};

pub use self::input::{Input, Job, parse_record_bytes};
pub use self::report::say_remarks;
use super::progress::Progress;
use super::remote::engine_names;
use super::say;
use super::threads::Threads;
use crate::dataset::build::{self, Recipe};
use crate::dataset::{self, Notes, Optimize, Writer, sign_key};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    input: Input<Flags>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Dataset")]
struct Flags {
    /// The dataset's folder, whose name is the dataset's. An earlier version stays for rollback
    #[arg(long, short, value_name = "DATASET")]
    out: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// Sign every row with the key in this file, which is made if it is not there
    #[arg(long, value_name = "FILE", env = "UNASKED_SIGN_KEY")]
    sign_key: Option<PathBuf>,
    /// Save disk by keeping no copy of the records for `unasked update`
    #[arg(long)]
    no_ledger: bool,
    #[command(flatten)]
    threads: Threads,
}

/// What an operator may tell the planner.
#[derive(clap::Args)]
pub struct Choices {
    /// The PIR scheme. `unasked plan` compares them [default: the first]
    #[arg(long, value_name = "NAME", value_parser = engine_names())]
    engine: Option<String>,
    /// How keys are laid out [default: the cheapest for the data]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(layout::NAMES))]
    layout: Option<String>,
    /// What to spend least of [default: a balance]
    #[arg(long, value_name = "WHAT")]
    optimize: Option<Optimize>,
    /// Answer this many keys for the price of a few. It takes about three times the memory
    #[arg(long, value_name = "SIZE")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(batch::MAX_KEYS)))]
    batch: Option<u32>,
}

impl Choices {
    fn to_notes(&self) -> dataset::Choices {
        let (engine, layout) = (self.engine.clone(), self.layout.clone());
        dataset::Choices { engine, layout, optimize: self.optimize, batch: self.batch }
    }

    pub fn plan_options(&self) -> PlanOptions {
        self.to_notes().plan_options()
    }
}

pub fn run(Args { input }: Args) -> Result<()> {
    let start = Instant::now();
    let Flags { out, choices, sign_key, no_ledger, threads } = input.flags();
    threads.start()?;
    input.paths().iter().try_for_each(|path| check_apart(path, out))?;
    ensure!(
        sign_key.is_none() || !input.is_protected(),
        "a dataset with an OPRF key cannot be signed: its host could still hide any record"
    );
    let writer = Writer::begin(out)?;
    let publisher = publisher(sign_key.as_deref(), out, &writer)?;
    let (progress, options) = (Progress::new(), choices.plan_options());
    let scratch = writer.scratch();
    let job = Job { scratch: &scratch, out: Some(out), options: &options, progress: &progress };
    let (read, summary) = input.read(&job)?;
    say_remarks(&summary, read.staged.merged(), &progress);

    let columns = serde_json::to_value(input.remembered(&summary))?;
    let recipe = Recipe {
        content: read.content,
        notes: Notes { choices: choices.to_notes(), ranks: summary.ranks, columns, crowding: None },
        oprf_key_id: read.oprf_key_id,
        publisher,
        ledger: !no_ledger,
        earlier_layout: None,
    };
    let show = |stage, done, total| progress.show(stage, done, total);
    let report = build::store(writer, read.staged, recipe, &show)?;
    drop(progress);
    report::print(out, &report, start.elapsed())
}

/// Clients that pin a key lose a dataset that is no longer signed with it. So a key is made only
/// for a dataset that has had none, and any other change is pointed out.
fn publisher(file: Option<&Path>, out: &Path, writer: &Writer) -> Result<Option<Publisher>> {
    let current =
        writer.current().map(|current| Descriptor::from_bytes(&current.contents.descriptor));
    let pinned = current.and_then(|descriptor| descriptor.ok()?.publisher());
    let publisher = match file {
        Some(file) if pinned.is_none() && !file.exists() => {
            let publisher = sign_key::create(file, out)?;
            say(format!("Made the signing key {}. Keep it from the servers.", file.display()));
            Some(publisher)
        }
        _ => file.map(sign_key::read).transpose()?,
    };
    if pinned.is_some() && pinned != publisher.as_ref().map(Publisher::key) {
        say("warning: clients that pin the key of the version before will refuse this one");
    }
    Ok(publisher)
}

/// A dataset inside its own input would be read as input by the next build.
fn check_apart(input: &Path, out: &Path) -> Result<()> {
    let out_in_full = std::path::absolute(out)?;
    let existing = out_in_full.ancestors().find_map(|folder| folder.canonicalize().ok());
    let is_inside = input.canonicalize().is_ok_and(|input| {
        input.is_dir() && existing.is_some_and(|existing| existing.starts_with(input))
    });
    ensure!(!is_inside, "--out {} lies inside the input, {}", out.display(), input.display());
    Ok(())
}
