//! `unasked verify`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::format::{bytes, counted};
use super::threads::Threads;
use crate::dataset::Dataset;

#[derive(clap::Args)]
pub struct Args {
    /// The dataset's folder
    dataset: PathBuf,
    /// Where the OPRF key file is [default: beside the dataset]
    #[arg(long, env = "UNASKED_KEY_FOLDER", value_name = "FOLDER")]
    key_folder: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

/// Makes every check that `serve` or `update` would.
pub fn run(args: Args) -> Result<()> {
    args.threads.start()?;
    let dataset = Dataset::open(&args.dataset)?;
    dataset.verify()?;
    dataset.verify_ledger()?;
    dataset.service(args.key_folder.as_deref())?;
    if let Err(error) = dataset.verify_previous() {
        super::say(format!("warning: a rollback would fail: {error:#}"));
    }
    let manifest = dataset.manifest();
    Ok(writeln!(
        io::stdout(),
        "{} is intact: version {}, {} in {}",
        args.dataset.display(),
        manifest.version_hex(),
        bytes(manifest.bytes()),
        counted(manifest.files().count() as u64, "file"),
    )?)
}
