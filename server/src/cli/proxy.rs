//! `unasked proxy`: private lookups over plain HTTP, on this machine.

use anyhow::Result;

use super::remote::Server;
use crate::proxy;

#[derive(clap::Args)]
#[command(after_help = r#"Routes:
  POST /check                 {"password": "…"}, and optionally "username" and "dataset"
  POST /has/DATASET           {"keys": ["…"]}, for a set
  POST /search/DATASET        {"query": "…"}
  POST /lookup/DATASET        {"keys": ["…"]}, for a table or ranges
  GET  /lookup/DATASET/KEY    JSON, or with ?raw the value's bytes
  GET  /range/PREFIX          the Pwned Passwords API, over a dataset built with --full-hashes
  GET  /healthz, /readyz, /metrics"#)]
pub struct Args {
    #[command(flatten)]
    options: proxy::Options,
    #[command(flatten)]
    server: Server,
}

pub fn run(Args { options, server }: Args) -> Result<()> {
    proxy::serve(server.client()?, &options)
}
