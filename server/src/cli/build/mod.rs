//! `unasked build`: users' files to a dataset.

mod input;
mod protect;
mod report;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use serde_json::Map;
use unasked_core::engine::Goal;
use unasked_core::protocol::PlanOptions;
use unasked_core::{batch, layout};

pub use self::input::{Input, Job, parse_record_bytes};
pub use self::report::say_remarks;
use super::progress::Progress;
use super::remote::engine_names;
use super::threads::Threads;
use crate::dataset::Writer;
use crate::dataset::build::{self, Recipe};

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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Optimize {
    /// Bytes on the wire
    Bytes,
    /// The server's time
    Time,
}

impl Choices {
    pub fn plan_options(&self) -> PlanOptions {
        let goal = match self.optimize {
            None => Goal::Balanced,
            Some(Optimize::Bytes) => Goal::Bytes,
            Some(Optimize::Time) => Goal::Time,
        };
        let (engine, layout) = (self.engine.clone(), self.layout.clone());
        PlanOptions { engine, layout, goal, batch: self.batch, ..PlanOptions::default() }
    }
}

pub fn run(Args { input }: Args) -> Result<()> {
    let start = Instant::now();
    let Flags { out, choices, threads } = input.flags();
    threads.start()?;
    input.paths().iter().try_for_each(|path| check_apart(path, out))?;
    let writer = Writer::begin(out)?;
    let (progress, options) = (Progress::new(), choices.plan_options());
    let scratch = writer.scratch();
    let job = Job { scratch: &scratch, out: Some(out), options: &options, progress: &progress };
    let (read, summary) = input.read(&job)?;
    say_remarks(&summary, read.staged.merged(), &progress);

    let (content, oprf_key_id) = (read.content, read.oprf_key_id);
    let recipe = Recipe { content, options, details: Map::new(), oprf_key_id };
    let show = |stage, done, total| progress.show(stage, done, total);
    let report = build::store(writer, read.staged, recipe, &show)?;
    drop(progress);
    report::print(out, &report, start.elapsed())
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
