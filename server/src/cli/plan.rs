//! `unasked plan`: what each engine would cost, before any build.

use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use serde_json::{Value, json};
use unasked_core::engine::registry::ENGINES;
use unasked_core::engine::{Cost, Sizes};
use unasked_core::layout::{self, Census};
use unasked_core::password::{HashKind, Measure, Scheme};
use unasked_core::protocol::{self, Plan, PlanOptions};

use super::build::{Choices, Input, Job, parse_record_bytes, say_remarks};
use super::format::{self, bytes, counted, millis};
use super::progress::Progress;
use super::say;
use crate::dataset::build::with_headroom;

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
    #[arg(long, value_name = "N", value_parser = format::parse_records, required_unless_present = "size")]
    records: Option<u64>,
    /// Plan for this many bytes of values, in place of an input
    #[arg(long, value_parser = format::parse_bytes, conflicts_with = "records")]
    size: Option<u64>,
    /// The size of each of those records' values
    #[arg(long, value_name = "BYTES", default_value = "256", value_parser = parse_record_bytes)]
    record_bytes: u32,
    /// What those records are
    #[arg(long, default_value = "table")]
    kind: Kind,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Flags {
    #[command(flatten)]
    choices: Choices,
    /// Print a line of JSON for each engine
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Values under keys
    Table,
    /// Records by position
    Array,
    /// Hashes with counts
    Passwords,
    /// The same, with --full-hashes
    FullHashes,
    /// Usernames with passwords
    Credentials,
}

pub fn run(args: Args) -> Result<()> {
    let flags = args.input.as_ref().map_or(&args.flags, Input::flags);
    let options = flags.choices.plan_options();
    let census = match &args.input {
        Some(input) => census_of(input, &options)?,
        None => args.census(),
    };
    let candidates =
        layout::candidates(&with_headroom(&census, true).for_layout(options.layout.as_deref()));
    let tables =
        candidates.iter().filter_map(|spec| Some(layout::open(spec).ok()?.shape().bytes()));
    let smallest = tables.min().context("no layout can hold this much data")?;
    let everything = if census.bytes() > 0 { census.bytes() } else { smallest };

    let engines = ENGINES.par_iter().map(|listing| listing.name);
    let engines = engines.filter(|name| options.engine.as_deref().is_none_or(|only| only == *name));
    let plan = |name: &'static str| {
        let mut options = options.clone();
        options.engine = Some(name.into());
        (name, protocol::plan(&candidates, &options))
    };
    let (mut plans, mut refusals) = (Vec::new(), Vec::new());
    let mut out = io::stdout().lock();
    for (engine, plan) in engines.map(plan).collect::<Vec<_>>() {
        if flags.json {
            let refusal =
                |error: &unasked_core::Error| json!({ "engine": engine, "error": error.message() });
            writeln!(
                out,
                "{}",
                plan.as_ref().map_or_else(refusal, |plan| json_of(plan, everything))
            )?;
        }
        match plan {
            Ok(plan) => plans.push(plan),
            Err(error) => refusals.push((engine, error)),
        }
    }
    if let ([], [(_, error), ..]) = (&plans[..], &refusals[..]) {
        bail!(error.clone());
    }
    if !flags.json {
        print_table(&mut out, &census, &plans, everything)?;
        for (engine, error) in refusals {
            writeln!(out, "No {engine}: {error}.")?;
        }
        for plan in &plans {
            let warnings = warnings(&plan.cost, everything);
            if !warnings.is_empty() {
                say(format!("warning: {}: {}", plan.engine, warnings.join("; ")));
            }
        }
    }
    Ok(())
}

impl Args {
    fn census(&self) -> Census {
        let by_size = self.size.map(|size| size.div_ceil(self.record_bytes.into()));
        let records = self.records.or(by_size).expect("one of the flags is required");
        let scheme =
            |full_hashes| Scheme { hash: HashKind::Sha1, measure: Measure::Count, full_hashes };
        match self.kind {
            Kind::Table => Census::uniform(records, self.record_bytes),
            Kind::Array => Census::array(records, self.record_bytes),
            Kind::Passwords => scheme(false).expected_census(records),
            Kind::FullHashes => scheme(true).expected_census(records),
            Kind::Credentials => Census::fingerprints(records),
        }
    }
}

fn census_of(input: &Input<Flags>, options: &PlanOptions) -> Result<Census> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder; see TMPDIR")?;
    let progress = Progress::new();
    let job = Job { scratch: scratch.path(), out: None, options, progress: &progress };
    let (read, summary) = input.read(&job)?;
    say_remarks(&summary, read.staged.merged(), &progress);
    Ok(read.staged.census().clone())
}

/// Where a browser, or its user, would suffer.
fn warnings(cost: &Cost, everything: u64) -> Vec<String> {
    const BYTES: u64 = 4 << 20;
    const CLIENT_MS: f64 = 500.0;
    const SERVER_MS: f64 = 10_000.0;
    let Sizes { query, answer, hint, keys } = cost.sizes;
    let (lookup, setup) = (query + answer, hint + keys);
    let all = [
        (lookup > BYTES).then(|| format!("a lookup moves {}", bytes(lookup))),
        (setup > BYTES).then(|| format!("a new client first moves {}", bytes(setup))),
        (cost.client_ms > CLIENT_MS)
            .then(|| format!("a browser computes for over {}", millis(cost.client_ms))),
        (cost.server_ms > SERVER_MS).then(|| format!("an answer takes {}", millis(cost.server_ms))),
        (lookup + setup > everything).then(|| "downloading everything is cheaper".into()),
    ];
    all.into_iter().flatten().collect()
}

fn json_of(plan: &Plan, everything: u64) -> Value {
    let Cost { sizes, memory_bytes, server_ms, client_ms, build_ms } = plan.cost;
    let rounded = |ms: f64| (ms * 100.0).round() / 100.0;
    json!({
        "engine": plan.engine,
        "layout": plan.layout,
        "batch": plan.batch_keys,
        "upload_bytes": sizes.query,
        "download_bytes": sizes.answer,
        "setup_bytes": sizes.hint + sizes.keys,
        "memory_bytes": memory_bytes,
        "server_ms": rounded(server_ms),
        "client_ms": rounded(client_ms),
        "build_ms": rounded(build_ms),
        "everything_bytes": everything,
        "warnings": warnings(&plan.cost, everything),
    })
}

fn print_table(
    out: &mut impl Write,
    census: &Census,
    plans: &[Plan],
    everything: u64,
) -> Result<()> {
    const HEADINGS: [&str; 9] =
        ["engine", "layout", "up", "down", "once", "memory", "server", "client", "build"];
    let row = |plan: &Plan| {
        let Cost { sizes, memory_bytes, server_ms, client_ms, build_ms } = plan.cost;
        let sizes = [sizes.query, sizes.answer, sizes.hint + sizes.keys, memory_bytes].map(bytes);
        let times = [server_ms, client_ms, build_ms].map(millis);
        [&[plan.engine.into(), plan.layout.clone()][..], &sizes, &times].concat()
    };
    let download =
        ["download all", "", "0 B", "0 B", &bytes(everything)].map(String::from).to_vec();
    let unit = match plans[0].batch_keys {
        1 => "one lookup".into(),
        keys => format!("a batch of {keys}"),
    };
    writeln!(out, "The cost of {unit} in {}:\n", counted(census.records(), "record"))?;
    let headings = HEADINGS.map(String::from).to_vec();
    for cells in [headings].into_iter().chain(plans.iter().map(row)).chain([download]) {
        let figures: String = cells[2..].iter().map(|cell| format!("{cell:>10}")).collect();
        writeln!(out, "{:<15}{:<7}{figures}", cells[0], cells[1])?;
    }
    Ok(writeln!(out, "\nThe times are estimates, for one core. `unasked bench` measures them.")?)
}
