//! `unasked has`: whether a set has keys.

use std::io::Write;

use anyhow::Result;

use super::output::{Outcome, say};
use super::remote::{Lookups, RegionFlag, Results};
use crate::client::{Member, Wanted};
use crate::format::printable;

#[derive(clap::Args)]
#[command(after_help = "The exit status is 0 if the set has every key, and 1 if it lacks one.")]
pub struct Args {
    /// Keys, hosts, URLs, email addresses or phone numbers [default: a key a line on standard input]
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
    #[command(flatten)]
    region: RegionFlag,
    #[command(flatten)]
    lookups: Lookups,
}

pub fn run(Args { keys, region, lookups }: Args) -> Result<Outcome> {
    let (keys, dataset) = (lookups.inputs(keys, "a key")?, lookups.open(Wanted::Set)?);
    let members =
        lookups.ask(keys.len(), |batch| dataset.has_many(&keys, region.apply_to(batch)))?;

    let mut results = Results::new();
    for (key, found) in keys.iter().zip(members) {
        results.flagged += u64::from(matches!(found, Ok(false)));
        match found {
            _ if lookups.json => {
                results.json_or_failure("key", key, found.map(|found| Member { key, found }))?
            }
            Ok(true) => writeln!(results.out, "{}: found", printable(key))?,
            Ok(false) => writeln!(results.out, "{}: not found", printable(key))?,
            Err(error) => {
                say(format!("{key:?}: could not look it up"));
                results.fail(error);
            }
        }
    }
    results.finish()
}
