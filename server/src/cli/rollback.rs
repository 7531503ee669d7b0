//! `unasked rollback`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::format::counted;
use crate::dataset;

#[derive(clap::Args)]
pub struct Args {
    /// The dataset's folder
    dataset: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let manifest = dataset::rollback(&args.dataset)?;
    Ok(writeln!(
        io::stdout(),
        "{} is back at version {} ({}, built {}). Rolling back again undoes this.",
        args.dataset.display(),
        manifest.version_hex(),
        counted(manifest.contents.records, "record"),
        manifest.built_at,
    )?)
}
