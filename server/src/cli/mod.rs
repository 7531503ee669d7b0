//! The commands, a file for each. They parse flags and print, and other modules do the work.
//!
//! Results go to standard output; progress, warnings and errors go to standard error.

mod audit;
mod bench;
mod build;
mod check;
mod choices;
mod gateway;
mod get;
mod has;
mod info;
mod output;
mod plan;
mod progress;
mod proxy;
mod publish;
mod remote;
mod rollback;
mod search;
mod serve;
mod sign;
mod sync;
mod threads;
mod update;
mod verify;

use std::io;
use std::panic;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use unasked_core::kernel::Kernel;

use self::output::{Outcome, say};
use crate::{format, signals};

const AFTER_HELP: &str = "\
Example:
  unasked build passwords list.txt --out data/passwords
  unasked serve data/passwords
  unasked check --url http://127.0.0.1:8080

Exit status:
  0  nothing is breached, or everything was found
  1  something is breached, or missing
  2  an error";

/// Private lookups for the web: the server answers without learning what was asked.
#[derive(Parser)]
#[command(name = "unasked", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make a dataset from passwords, credentials, a table, files, an array, a set, ranges or a search
    Build(Box<build::Args>),
    /// Build a dataset from Pwned Passwords, or bring it up to date
    #[command(mut_args(sync::adapt))]
    Sync(Box<sync::Args>),
    /// Compare what each engine would cost, for an input or a size
    Plan(Box<plan::Args>),
    /// Answer private lookups over HTTP
    Serve(Box<serve::Args>),
    /// Check whether passwords are breached
    Check(check::Args),
    /// Look up keys, files, positions or addresses
    Get(get::Args),
    /// Ask whether a set has keys, hosts or URLs
    Has(has::Args),
    /// Find the records that hold some words
    Search(search::Args),
    /// Find the breached and reused passwords in a password manager's export
    Audit(audit::Args),
    /// Offer private lookups over plain HTTP, to programs on this machine
    Proxy(Box<proxy::Args>),
    /// Describe a dataset
    Info(info::Args),
    /// Check every file of a dataset against its hash
    Verify(verify::Args),
    /// Add, change and remove records, without the original input
    Update(Box<update::Args>),
    /// Renew the signature of a dataset that expires, with no rebuild
    Sign(sign::Args),
    /// Upload a dataset to object storage, for replicas to follow
    Publish(publish::Args),
    /// Return a dataset to the version before
    Rollback(rollback::Args),
    /// Measure an engine on a random table
    Bench(bench::Args),
    /// Answer lookups from a table that is split among shards
    Gateway(Box<gateway::Args>),
}

impl Command {
    fn run(self) -> Result<Outcome> {
        if let Ok(name) = std::env::var("UNASKED_KERNEL").as_deref().map(str::trim)
            && !name.is_empty()
        {
            Kernel::force(name).context("UNASKED_KERNEL")?;
        }
        if !matches!(self, Self::Serve(_) | Self::Gateway(_) | Self::Proxy(_)) {
            signals::end_on_signal_as_first_process()?;
        }
        match self {
            Self::Build(args) => build::run(*args).map(done),
            Self::Sync(args) => sync::run(*args).map(done),
            Self::Plan(args) => plan::run(*args).map(done),
            Self::Serve(args) => serve::run(*args).map(done),
            Self::Check(args) => check::run(args),
            Self::Get(args) => get::run(args),
            Self::Has(args) => has::run(args),
            Self::Search(args) => search::run(args),
            Self::Audit(args) => audit::run(args),
            Self::Proxy(args) => proxy::run(*args).map(done),
            Self::Info(args) => info::run(args).map(done),
            Self::Verify(args) => verify::run(args).map(done),
            Self::Bench(args) => bench::run(args).map(done),
            Self::Update(args) => update::run(*args).map(done),
            Self::Sign(args) => sign::run(args).map(done),
            Self::Publish(args) => publish::run(args).map(done),
            Self::Rollback(args) => rollback::run(args).map(done),
            Self::Gateway(args) => gateway::run(*args).map(done),
        }
    }
}

fn done((): ()) -> Outcome {
    Outcome::Clear
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    // Scripts rely on the exit status, so a panic too must give 2.
    match panic::catch_unwind(|| Cli::parse().command.run()) {
        Ok(Ok(Outcome::Clear)) => return ExitCode::SUCCESS,
        Ok(Ok(Outcome::Flagged)) => return ExitCode::from(1),
        Ok(Err(error)) if !is_closed_pipe(&error) => say(format!("error: {error:#}")),
        _ => {}
    }
    ExitCode::from(2)
}

/// Whether the program that reads our output has stopped, as in `unasked get … | head`. That needs
/// no message.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().count() == 1
        && error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
