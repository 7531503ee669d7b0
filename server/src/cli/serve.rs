//! `unasked serve`.

use anyhow::Result;

use crate::http;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folders: http::FolderOptions,
    #[command(flatten)]
    options: http::Options,
}

pub fn run(args: Args) -> Result<()> {
    http::serve(args.folders, &args.options)
}
