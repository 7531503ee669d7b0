//! `unasked search`: the records that hold some words.

use std::io::Write;

use anyhow::Result;
use serde_json::{Map, Value};

use super::output::{Outcome, say};
use super::remote::{Lookups, Results};
use crate::client::{Searched, Wanted};
use crate::format::printable;

#[derive(clap::Args)]
#[command(after_help = "\
Without --json, each result is a line of its columns, with tabs between.
The exit status is 1 if a search has no result.")]
pub struct Args {
    /// The words of one search; the last may be a word's start [default: a search a line on standard input]
    #[arg(value_name = "WORDS")]
    words: Vec<String>,
    #[command(flatten)]
    lookups: Lookups,
}

pub fn run(Args { words, lookups }: Args) -> Result<Outcome> {
    let given = (!words.is_empty()).then(|| words.join(" "));
    let queries = lookups.inputs(given.into_iter().collect(), "a search")?;
    let dataset = lookups.open(Wanted::Search)?;
    let found = lookups.ask(queries.len(), |batch| dataset.search_many(&queries, batch))?;

    let mut results = Results::new();
    for (query, matches) in queries.iter().zip(found) {
        results.flagged += u64::from(matches.as_ref().is_ok_and(|it| it.results.is_empty()));
        match matches.and_then(|matches| Searched::new(query, matches)) {
            searched if lookups.json => results.json_or_failure("query", query, searched)?,
            Ok(searched) => print(&mut results.out, &searched)?,
            Err(error) => {
                say(format!("{query:?}: could not search for it"));
                results.fail(error);
            }
        }
        if queries.len() > 1 && !lookups.json {
            writeln!(results.out)?;
        }
    }
    results.finish()
}

fn print(out: &mut impl Write, Searched { query, results, complete }: &Searched) -> Result<()> {
    for result in results {
        let columns: Map<String, Value> = serde_json::from_str(result.get())?;
        let text = |value: &Value| match value.as_str() {
            Some(text) => printable(text).to_string(),
            None => printable(&value.to_string()).to_string(),
        };
        writeln!(out, "{}", columns.values().map(text).collect::<Vec<_>>().join("\t"))?;
    }
    out.flush()?;
    if !complete {
        say(format!("{query:?}: some matches may be missing; a rarer word would help"));
    } else if results.is_empty() {
        say(format!("{query:?}: not found"));
    }
    Ok(())
}
