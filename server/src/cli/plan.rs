//! `unasked plan`: what each engine would cost, before any build.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, bail};
use serde_json::{Value, json};
use unasked_core::engine::Cost;
use unasked_core::protocol::Plan;

use super::choices::ChoiceFlags;
use super::output::say;
use super::progress::Progress;
use crate::dataset::Precision;
use crate::format::{bytes, counted, millis};
use crate::kinds::precision::PrecisionFlags;
use crate::kinds::{Input, PlanKind};
use crate::pipeline::advice::Adviser;
use crate::pipeline::plan::{Comparison, Settings, for_census, for_input};
use crate::{duration, size};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(after_help = "\
Examples:
  unasked plan table words.csv
  unasked plan --size 1GiB --record-bytes 256
  unasked plan --records 2e9 --kind passwords")]
pub struct Args {
    #[command(subcommand)]
    input: Option<Input<Flags>>,
    /// Plan for this many records, in place of an input
    #[arg(long, value_name = "N", value_parser = size::parse_records, required_unless_present = "size")]
    records: Option<u64>,
    /// Plan for this many bytes of values, in place of an input
    #[arg(long, value_parser = size::parse_data_bytes, conflicts_with = "records")]
    size: Option<u64>,
    /// The size of each of those records' values
    #[arg(long, value_name = "BYTES", default_value = "256", value_parser = size::parse_record_bytes)]
    record_bytes: u32,
    /// What those records are
    #[arg(long, default_value = "table")]
    kind: PlanKind,
    #[command(flatten)]
    precision: PrecisionFlags,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Flags {
    #[command(flatten)]
    choices: ChoiceFlags,
    /// Plan for signed rows. The file is not read, and need not exist
    #[arg(long, value_name = "FILE", env = "UNASKED_SIGN_KEY")]
    sign_key: Option<PathBuf>,
    /// Plan for signatures that expire
    #[arg(long, value_name = "TIME", value_parser = duration::parse, requires = "sign_key")]
    valid_for: Option<Duration>,
    /// Plan for a dataset that keeps no copy of its records
    #[arg(long)]
    no_ledger: bool,
    /// Print a line of JSON for each engine
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let input = args.input.as_ref().map(Input::parts);
    let flags = input.map_or(&args.flags, |(_, flags)| flags);
    let settings = Settings {
        choices: flags.choices.choices(),
        signed: flags.sign_key.is_some(),
        expires: flags.valid_for.is_some(),
        ledger: !flags.no_ledger,
    };
    let Comparison { records, engines, adviser } = match input {
        Some((kind, _)) => for_input(kind, &settings, Arc::new(Progress::new()))?,
        None => {
            let precision = args.precision.over(Precision::default());
            precision.check(false, settings.choices.layout.as_deref())?;
            for_census(&args.kind.census(args.records(), args.record_bytes, precision)?, &settings)?
        }
    };

    let mut out = io::stdout().lock();
    if flags.json {
        for (engine, plan) in &engines {
            let refusal = |error: &Error| json!({ "engine": engine, "error": error.to_string() });
            writeln!(out, "{}", plan.as_ref().map_or_else(refusal, |it| json_of(it, &adviser)))?;
        }
    }
    let plans: Vec<_> = engines.iter().flat_map(|(_, plan)| plan).collect();
    if let ([], Err(error)) = (&plans[..], &engines[0].1) {
        bail!("{error:#}");
    }
    if flags.json {
        return Ok(());
    }

    print_table(&mut out, records, &plans, &adviser)?;
    for (engine, plan) in &engines {
        match plan {
            Ok(plan) if adviser.rounds(plan) > 1 => {
                let (rounds, keys) = (adviser.rounds(plan), counted(plan.batch_keys.into(), "key"));
                writeln!(out, "On {engine}, a batch takes {rounds} rounds of {keys}.")?;
            }
            Ok(_) => {}
            Err(error) => writeln!(out, "No {engine}: {error}.")?,
        }
    }
    for (at, (engine, plan)) in engines.iter().enumerate() {
        let Ok(plan) = plan else { continue };
        let warnings = adviser.warnings(plan).join("; ");
        // The advice is for the engine that a build would use.
        match (at == 0).then(|| adviser.suggestion(plan)).flatten() {
            Some(suggestion) => say(format!("warning: {engine}: {warnings}. {suggestion}")),
            None if warnings.is_empty() => {}
            None => say(format!("warning: {engine}: {warnings}")),
        }
    }
    Ok(())
}

impl Args {
    fn records(&self) -> u64 {
        let by_size = self.size.map(|size| size.div_ceil(self.record_bytes.into()));
        self.records.or(by_size).expect("one of the flags is required")
    }
}

fn json_of(plan: &Plan, adviser: &Adviser) -> Value {
    let cost @ Cost { sizes, server_ms, client_ms, build_ms, .. } = adviser.cost(plan);
    let rounded = |ms: f64| (ms * 100.0).round() / 100.0;
    json!({
        "engine": plan.engine,
        "layout": plan.layout,
        "batch": adviser.batch_keys(),
        "rounds": adviser.rounds(plan),
        "upload_bytes": sizes.query,
        "download_bytes": sizes.answer,
        "setup_bytes": sizes.hint + sizes.keys,
        "memory_bytes": cost.held_bytes(),
        "server_ms": rounded(server_ms),
        "client_ms": rounded(client_ms),
        "build_ms": rounded(build_ms),
        "everything_bytes": adviser.everything,
        "warnings": adviser.warnings(plan),
    })
}

fn print_table(
    out: &mut impl Write,
    records: u64,
    plans: &[&Plan],
    adviser: &Adviser,
) -> Result<()> {
    const HEADINGS: [&str; 9] =
        ["engine", "layout", "up", "down", "once", "memory", "server", "client", "build"];
    let row = |plan: &&Plan| {
        let cost @ Cost { sizes, server_ms, client_ms, build_ms, .. } = adviser.cost(plan);
        let sizes =
            [sizes.query, sizes.answer, sizes.hint + sizes.keys, cost.held_bytes()].map(bytes);
        let times = [server_ms, client_ms, build_ms].map(millis);
        [&[plan.engine.into(), plan.layout.clone()][..], &sizes, &times].concat()
    };
    // Where that engine has no row, this one still shows what it would be up against.
    let download = plans.iter().all(|plan| plan.cost.sizes.query > 0).then(|| {
        ["download all", "", "0 B", "0 B", &bytes(adviser.everything)].map(String::from).to_vec()
    });
    let unit = match adviser.batch_keys() {
        1 => "one lookup".into(),
        keys => format!("a batch of {keys}"),
    };
    writeln!(out, "The cost of {unit} in {}:\n", counted(records, "record"))?;
    let headings = HEADINGS.map(String::from).to_vec();
    for cells in [headings].into_iter().chain(plans.iter().map(row)).chain(download) {
        let figures: String = cells[2..].iter().map(|cell| format!("{cell:>10}")).collect();
        writeln!(out, "{:<15}{:<8}{figures}", cells[0], cells[1])?;
    }
    Ok(writeln!(out, "\nThe times are estimates, for one core. `unasked bench` measures them.")?)
}
