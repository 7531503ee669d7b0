//! `unasked build`: users' files to a dataset.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use unasked_core::engine::{Sizes, registry};
use unasked_core::protocol::Descriptor;

use super::choices::ChoiceFlags;
use super::progress::Progress;
use super::sign::print_expiry;
use super::threads::Threads;
use crate::dataset::build::Built;
use crate::duration;
use crate::format::{bytes, counted, millis, printable};
use crate::kinds::Input;
use crate::pipeline::build::{self, Settings};
use crate::pipeline::shrink;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    input: Input<Flags>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Dataset")]
pub struct Flags {
    /// The dataset's folder, whose name is the dataset's. An earlier version stays for rollback
    #[arg(long, short, value_name = "DATASET")]
    out: PathBuf,
    #[command(flatten)]
    choices: ChoiceFlags,
    /// Sign every row with the key in this file, which is made if it is not there
    #[arg(long, value_name = "FILE", env = "UNASKED_SIGN_KEY")]
    sign_key: Option<PathBuf>,
    /// Have pinning clients refuse it after this long, such as 7d, unless `unasked sign` renews it
    #[arg(long, value_name = "TIME", value_parser = duration::parse, requires = "sign_key")]
    valid_for: Option<Duration>,
    /// Save disk by keeping no copy of the records for `unasked update`
    #[arg(long)]
    no_ledger: bool,
    /// Go on despite a check that would stop the build
    #[arg(long)]
    force: bool,
    /// Refuse a version that loses more than this share of the records [default: as before]
    #[arg(long, value_name = "PERCENT", value_parser = shrink::parse_percent)]
    max_shrink: Option<f64>,
    #[command(flatten)]
    threads: Threads,
}

impl Flags {
    /// Starts the threads, and gives the other flags as settings.
    pub fn start(&self) -> Result<Settings<'_>> {
        self.threads.start()?;
        Ok(Settings {
            out: &self.out,
            choices: self.choices.choices(),
            sign_key: self.sign_key.as_deref(),
            valid_for: self.valid_for,
            ledger: !self.no_ledger,
            force: self.force,
            max_shrink: self.max_shrink,
        })
    }
}

pub fn run(Args { input }: Args) -> Result<()> {
    let start = Instant::now();
    let (kind, flags) = input.parts();
    let built = build::run(kind, flags.start()?, Arc::new(Progress::new()))?;
    print(&flags.out, &built, start.elapsed())
}

pub fn print(folder: &Path, Built { manifest, plan }: &Built, took: Duration) -> Result<()> {
    let mut out = io::stdout().lock();
    writeln!(
        out,
        "Built {} in {}: {} in {}, with the {} engine and the {} layout.",
        printable(&folder.display().to_string()),
        millis(took.as_secs_f64() * 1e3),
        counted(manifest.contents.records, "record"),
        bytes(manifest.bytes()),
        plan.engine,
        plan.layout
    )?;
    let descriptor = Descriptor::from_bytes(&manifest.contents.descriptor)?;
    let (Sizes { query, answer, hint, keys }, questions) = descriptor.question_sizes()?;
    let lookup = match questions {
        1 => "A lookup".into(),
        keys => format!("A batch of {keys}"),
    };
    let first = match (hint, keys) {
        (0, 0) => String::new(),
        (0, _) => format!(", after {} of keys sent once", bytes(keys)),
        _ if plan.layout == "ordered" && plan.engine == registry::ENGINES[0].name => {
            format!(", after a directory of {}", bytes(hint))
        }
        _ => format!(", after a hint of {}", bytes(hint)),
    };
    if query == 0 {
        writeln!(out, "A client downloads {} once, and sends no query.", bytes(hint))?;
    } else {
        writeln!(out, "{lookup} sends {} and receives {}{first}.", bytes(query), bytes(answer))?;
    }
    if let Some(key) = manifest.contents.details.get("publisher_key").and_then(|key| key.as_str()) {
        writeln!(out, "Clients pin it with --publisher-key, or publisherKey: {key}")?;
    }
    print_expiry(manifest)?;
    if registry::listing(plan.engine).is_some_and(|listing| !listing.allowed_by_default) {
        writeln!(out, "Clients must allow it: --allow-engine {}, or allowEngines.", plan.engine)?;
    }
    Ok(())
}
