//! `unasked bench`: builds a random table, checks every answer, and gives median times.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use unasked_core::layout::MAX_VALUE_BYTES;
use unasked_core::protocol::Reveal;

use super::choices::ChoiceFlags;
use super::output::say;
use super::threads::Threads;
use crate::bench::{self, Report, Settings};
use crate::format::{bytes, counted, millis};
use crate::size::parse_data_bytes;

#[derive(clap::Args)]
pub struct Args {
    /// Bytes in all records together
    #[arg(long, value_name = "BYTES", value_parser = parse_data_bytes, default_value = "1GiB")]
    size: u64,
    /// How many records, in place of --size
    #[arg(long, value_name = "N", conflicts_with = "size", value_parser = clap::value_parser!(u64).range(1..))]
    records: Option<u64>,
    /// Bytes in each record
    #[arg(long, value_name = "BYTES", value_parser = parse_data_bytes, default_value = "256")]
    record_bytes: u64,
    /// Look records up by keyword, not by position. Naming a layout implies it
    #[arg(long)]
    keywords: bool,
    #[command(flatten)]
    choices: ChoiceFlags,
    /// Answer this many lookups in one pass
    #[arg(long, value_name = "C", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrent: u16,
    /// Reveal this many bits of each keyword's hash. Several, as in 0,6, are measured on one table
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "0")]
    reveal_bits: Vec<u8>,
    /// Take the median of this many runs [default: 11, or 3 when they are slow]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    runs: Option<u16>,
    #[command(flatten)]
    threads: Threads,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    args.threads.start()?;
    let record_bytes =
        u32::try_from(args.record_bytes).ok().filter(|&bytes| bytes <= MAX_VALUE_BYTES);
    let limit = bytes(MAX_VALUE_BYTES.into());
    let record_bytes =
        record_bytes.with_context(|| format!("--record-bytes is at most {limit}"))?;
    let records = args.records.unwrap_or(args.size / args.record_bytes);
    ensure!(records > 0, "--size is less than one record of {record_bytes} bytes");
    let options = args.choices.choices().plan_options();
    let keywords = args.keywords || options.layout.as_ref().is_some_and(|name| name != "array");

    let reveal = |&bits| Ok((bits, Reveal::new(bits, Some("text"))?));
    let reveals: Vec<_> = args.reveal_bits.iter().map(reveal).collect::<Result<_>>()?;
    ensure!(keywords || args.reveal_bits == [0], "--reveal-bits needs --keywords");

    let size = bytes(records.saturating_mul(args.record_bytes));
    say(format!("Building {}, {size} in all", counted(records, "random record")));
    let (concurrent, runs) = (args.concurrent, args.runs);
    let settings = Settings { records, record_bytes, keywords, options, reveals, concurrent, runs };
    bench::measure(&settings)?.iter().try_for_each(|report| print(report, args.json))
}

fn print(report: &Report, json: bool) -> Result<()> {
    let mut out = io::stdout().lock();
    if json {
        return Ok(writeln!(out, "{}", serde_json::to_string(report)?)?);
    }
    let Report { engine, layout, kernel, .. } = report;
    let threads = counted(report.threads as u64, "thread");
    let runs = counted(report.runs as u64, "checked run");
    let revealed = match report.revealed_bits {
        0 => String::new(),
        bits => format!(", {} revealed", counted(bits.into(), "bit")),
    };
    writeln!(
        out,
        "{engine} under {layout}{revealed}, {kernel} kernel, {threads}, medians of {runs}"
    )?;
    let against_read = |ms| format!("{}, {:.2} x a plain read", millis(ms), ms / report.read_ms);
    let lines = [
        ("Table", bytes(report.table_bytes)),
        ("Plain read", millis(report.read_ms)),
        ("Answer", against_read(report.answer_ms)),
        ("Preprocess", against_read(report.preprocess_ms)),
        ("Query", millis(report.query_ms)),
        ("Decode", millis(report.decode_ms)),
        ("Upload", bytes(report.upload_bytes)),
        ("Download", bytes(report.download_bytes)),
        ("Hint or keys", bytes(report.setup_bytes)),
        ("Memory", bytes(report.memory_bytes)),
    ];
    lines.iter().try_for_each(|(name, figure)| writeln!(out, "  {name:14}{figure}"))?;
    Ok(())
}
