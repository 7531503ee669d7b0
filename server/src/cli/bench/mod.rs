//! `unasked bench`: builds a random table, checks every answer, and gives median times.

mod memory;
mod report;
mod run;
mod table;

use anyhow::{Context, Result, ensure};
use unasked_core::kernel::Kernel;
use unasked_core::layout::MAX_VALUE_BYTES;

use self::memory::PlainRead;
use self::report::Report;
use self::run::Run;
use self::table::Table;
use super::build::Choices;
use super::format::{self, parse_bytes};
use super::say;
use super::threads::Threads;

#[derive(clap::Args)]
pub struct Args {
    /// Bytes in all records together
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes, default_value = "1GiB")]
    size: u64,
    /// How many records, in place of --size
    #[arg(long, value_name = "N", conflicts_with = "size", value_parser = clap::value_parser!(u64).range(1..))]
    records: Option<u64>,
    /// Bytes in each record
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes, default_value = "256")]
    record_bytes: u64,
    /// Look records up by keyword, not by position. Naming a layout implies it
    #[arg(long)]
    keywords: bool,
    #[command(flatten)]
    choices: Choices,
    /// Answer this many lookups in one pass
    #[arg(long, value_name = "C", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrent: u16,
    /// Take the median of this many runs [default: 11, or 3 when they are slow]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    runs: Option<u16>,
    /// Fix one of the engine's settings, such as generators=50
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = parse_setting)]
    settings: Vec<(String, u64)>,
    #[command(flatten)]
    threads: Threads,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

fn parse_setting(text: &str) -> Result<(String, u64), &'static str> {
    let parsed =
        text.split_once('=').and_then(|(name, value)| Some((name.into(), value.parse().ok()?)));
    parsed.ok_or("expected a name and a whole number, such as generators=50")
}

pub fn run(args: Args) -> Result<()> {
    let threads = args.threads.start()?;
    let record_bytes =
        u32::try_from(args.record_bytes).ok().filter(|&bytes| bytes <= MAX_VALUE_BYTES);
    let limit = format::bytes(MAX_VALUE_BYTES.into());
    let record_bytes =
        record_bytes.with_context(|| format!("--record-bytes is at most {limit}"))?;
    let records = args.records.unwrap_or(args.size / args.record_bytes);
    ensure!(records > 0, "--size is less than one record of {record_bytes} bytes");
    let mut options = args.choices.plan_options();
    options.settings = args.settings;
    let keywords = args.keywords || options.layout.as_ref().is_some_and(|name| name != "array");

    let size = format::bytes(records.saturating_mul(args.record_bytes));
    say(format!("Building {}, {size} in all", format::counted(records, "random record")));
    let table = Table::build(records, record_bytes, keywords, &options)?;
    let (read_table, read_values) =
        (PlainRead::fastest(table.rows()), PlainRead::fastest(&table.values));
    let client = table.client()?;

    // Reads and answers take turns, so that a busy moment slows both alike.
    let (mut runs, mut reads, mut keys) = (Vec::<Run>::new(), Vec::new(), None);
    let wanted = |runs: &[Run]| {
        let slow = runs.iter().map(Run::total_ms).sum::<f64>() > 10e3;
        args.runs.map_or(if slow { 3 } else { 11 }, usize::from)
    };
    while runs.len() < wanted(&runs) {
        runs.push(run::lookups(&table, &client, args.concurrent.into(), &mut keys)?);
        let read_ms = read_table.time();
        reads.push((read_ms, if keywords { read_values.time() } else { read_ms }));
    }

    let of_runs = |figure: fn(&Run) -> f64| median(runs.iter().map(figure));
    let report = Report {
        engine: table.plan.engine,
        layout: &table.plan.layout,
        kernel: Kernel::active().name(),
        threads,
        records,
        record_bytes,
        table_bytes: table.rows().len() as u64,
        batch: table.plan.batch_keys,
        concurrent: args.concurrent,
        runs: runs.len(),
        params: &table.plan.params.0,
        read_ms: median(reads.iter().map(|read| read.0)),
        values_read_ms: median(reads.iter().map(|read| read.1)),
        answer_ms: of_runs(|run| run.answer_ms),
        layout_ms: table.layout_ms,
        preprocess_ms: table.preprocess_ms,
        store_ms: table.store_ms,
        query_ms: of_runs(|run| run.query_ms),
        decode_ms: of_runs(|run| run.decode_ms),
        upload_bytes: runs[0].upload_bytes,
        download_bytes: runs[0].download_bytes,
        setup_bytes: runs[0].setup_bytes,
        memory_bytes: table.memory_bytes,
    };
    report.print(args.json)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// Runs `work`, and adds the time that it took to `total_ms`.
fn timed<T>(total_ms: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = std::time::Instant::now();
    let result = work();
    *total_ms += start.elapsed().as_secs_f64() * 1e3;
    result
}
