//! `unasked proxy`: private lookups over plain HTTP, on this machine.

use std::io::{self, Write};

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use super::remote::Server;
use super::say;
use crate::proxy::{self, Options};

#[derive(clap::Args)]
#[command(after_help = r#"Routes:
  POST /check                 {"password": "…"}, and optionally "username" and "dataset"
  POST /has/DATASET           {"keys": ["…"]}, for a set
  POST /search/DATASET        {"query": "…"}
  POST /lookup/DATASET        {"keys": ["…"]}, for a table or ranges
  GET  /lookup/DATASET/KEY    JSON, or with ?raw the value's bytes
  GET  /range/PREFIX          the Pwned Passwords API, over a dataset built with --full-hashes"#)]
pub struct Args {
    /// The address to listen on. Keys reach the proxy in clear, so keep it on this machine
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8081")]
    listen: String,
    /// Use only this dataset; repeat it for several [default: all]
    #[arg(long = "dataset", value_name = "NAME")]
    datasets: Vec<String>,
    /// Answer to this host name too, beside localhost; repeat it for several
    #[arg(long = "allow-host", value_name = "NAME")]
    allow_hosts: Vec<String>,
    /// Let the pages of this origin call the proxy; repeat it for several
    #[arg(long = "allow-origin", value_name = "ORIGIN")]
    allow_origins: Vec<String>,
    #[command(flatten)]
    server: Server,
}

pub fn run(args: Args) -> Result<()> {
    let Args { listen, datasets, mut allow_hosts, allow_origins, server } = args;
    let client = server.client()?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = TcpListener::bind(&listen).await;
        let listener = listener.with_context(|| format!("cannot listen on {listen}"))?;
        let address = listener.local_addr()?;
        if !address.ip().is_loopback() {
            say(
                "warning: other machines can reach the proxy, and their keys travel to it in clear",
            );
        }
        if !address.ip().is_unspecified() {
            allow_hosts.extend(address.to_string().rsplit_once(':').map(|(host, _)| host.into()));
        }
        let router = proxy::router(client, Options { datasets, allow_hosts, allow_origins })?;
        writeln!(io::stdout(), "Listening on http://{address}")?;
        Ok(axum::serve(listener, router).await?)
    })
}
