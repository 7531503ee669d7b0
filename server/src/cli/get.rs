//! `unasked get`: the values of keys.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};

use super::output::{Outcome, say};
use super::remote::{Lookups, RegionFlag, Results};
use crate::client::{Found, Value, Wanted};
use crate::format;

#[derive(clap::Args)]
#[command(after_help = "\
Without --json, one key gives exactly its value's bytes, and several give a line each.")]
pub struct Args {
    /// Keys of a table, paths of files, or addresses or numbers in ranges [default: a key a line on standard input]
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
    /// The keys are positions in an array, from 0
    #[arg(long)]
    index: bool,
    #[command(flatten)]
    region: RegionFlag,
    #[command(flatten)]
    lookups: Lookups,
}

pub fn run(Args { keys, index, region, lookups }: Args) -> Result<Outcome> {
    let dataset = lookups.open(if index { Wanted::Array } else { Wanted::Keyed })?;
    let keys = lookups.inputs(keys, "a key")?;
    let values = if index {
        let position = |key: &String| {
            key.trim().parse().ok().with_context(|| format!("--index needs a number, not {key:?}"))
        };
        let positions = keys.iter().map(position).collect::<Result<Vec<u64>>>()?;
        lookups.ask(keys.len(), |batch| dataset.at_many(&positions, batch))?
    } else {
        lookups.ask(keys.len(), |batch| dataset.get_many(&keys, region.apply_to(batch)))?
    };

    let mut results = Results::new();
    for (key, value) in keys.iter().zip(values) {
        results.flagged += u64::from(matches!(value, Ok(None)));
        if lookups.json {
            results.json_or_failure(
                "key",
                key,
                value.and_then(|value| Found::new(key, value.as_ref())),
            )?;
            continue;
        }
        match value.map_err(|error| results.fail(error)) {
            Ok(Some(value)) => write_value(&mut results.out, &value)?,
            Ok(None) => say(format!("{key:?}: not found")),
            Err(_) => say(format!("{key:?}: could not look it up")),
        }
        if keys.len() > 1 && !io::stdout().is_terminal() {
            writeln!(results.out)?;
        }
    }
    results.finish()
}

/// Writes a value's exact bytes, except to a terminal. That gets escaped text, since the value is
/// untrusted.
fn write_value(out: &mut impl Write, value: &Value) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return out.write_all(&value.bytes);
    }
    for line in String::from_utf8_lossy(&value.bytes).lines() {
        writeln!(out, "{}", format::printable(&line.replace('\t', "    ")))?;
    }
    out.flush()
}
