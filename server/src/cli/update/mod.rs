//! `unasked update`.

mod input;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};

use self::input::{Action, Forms, Reader};
use super::format::{count, counted, millis, printable};
use super::progress::Progress;
use super::threads::Threads;
use crate::dataset::sign_key;
use crate::dataset::update::{Tally, Update, Updated};

/// From here on, an operator should plan a build.
const NEARLY_FULL: f64 = 0.5;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("changes").required(true).multiple(true))]
pub struct Args {
    /// The dataset's folder
    dataset: PathBuf,
    /// Records to add or replace, in any form that the build takes; repeat it for several
    #[arg(long, value_name = "INPUT", group = "changes")]
    add: Vec<PathBuf>,
    /// Records to remove, in the same forms or as a key a line. Removals come first
    #[arg(long, value_name = "INPUT", group = "changes")]
    remove: Vec<PathBuf>,
    /// The key that the dataset is signed with
    #[arg(long, value_name = "FILE", env = "UNASKED_SIGN_KEY")]
    sign_key: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    forms: Forms,
}

pub fn run(args: Args) -> Result<()> {
    let start = Instant::now();
    args.threads.start()?;
    let from_stdin = args.add.iter().chain(&args.remove).filter(|path| *path == "-").count();
    ensure!(from_stdin <= 1, "standard input (-) can be read only once");
    let publisher = args.sign_key.as_deref().map(sign_key::read).transpose()?;
    let mut update = Update::begin(&args.dataset, publisher)?;

    let progress = Progress::new();
    let mut reader = Reader::new(&mut update, &args.dataset, &args.forms, &progress)?;
    for (action, paths) in [(Action::Remove, &args.remove), (Action::Add, &args.add)] {
        paths.iter().try_for_each(|path| reader.read(action, path))?;
    }
    let changes = reader.finish();
    let updated = update.apply(changes, &|stage, done, total| progress.show(stage, done, total))?;
    drop(progress);

    let Updated { manifest, tally, new_segments, fullness } = updated;
    let Tally { added, changed, removed, unchanged, absent } = tally;
    if absent > 0 {
        super::say(format!("warning: {} to remove could not be found", counted(absent, "record")));
    }
    if fullness.is_some_and(|used| used > NEARLY_FULL) {
        super::say("warning: the table has little room for more hashes: build it anew soon");
    }
    let [added, changed, removed, unchanged] = [added, changed, removed, unchanged].map(count);
    Ok(writeln!(
        io::stdout(),
        "Updated {} in {}: {added} added, {changed} changed, {removed} removed, {unchanged} as \
         they were.\nIt has {}, and {new_segments} of its {} changed.",
        printable(&args.dataset.display().to_string()),
        millis(start.elapsed().as_secs_f64() * 1e3),
        counted(manifest.contents.records, "record"),
        counted(manifest.segments.len() as u64, "segment"),
    )?)
}
