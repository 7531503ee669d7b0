//! `unasked serve`.

use std::path::PathBuf;

use anyhow::Result;

use crate::http;

#[derive(clap::Args)]
pub struct Args {
    /// The datasets' folders; each is served under its folder's name
    #[arg(value_name = "DATASET", required = true)]
    datasets: Vec<PathBuf>,
    #[command(flatten)]
    options: http::Options,
}

pub fn run(args: Args) -> Result<()> {
    http::serve(&args.datasets, &args.options)
}
