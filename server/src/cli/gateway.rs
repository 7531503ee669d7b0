//! `unasked gateway`.

use anyhow::Result;

use crate::http;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    shards: http::ShardOptions,
    #[command(flatten)]
    options: http::Options,
}

pub fn run(args: Args) -> Result<()> {
    http::gateway(&args.shards, &args.options)
}
