//! Measures an engine on a random table. Every answer is checked, and the times are medians.

mod memory;
mod report;
mod run;
mod table;
mod timing;

use anyhow::Result;
use unasked_core::kernel::Kernel;
use unasked_core::protocol::{PlanOptions, Reveal};

use self::memory::PlainRead;
pub use self::report::Report;
use self::run::Run;
use self::table::Table;
use self::timing::median;

pub struct Settings {
    pub records: u64,
    pub record_bytes: u32,
    /// Whether records are looked up by keyword, rather than by position.
    pub keywords: bool,
    pub options: PlanOptions,
    /// Each number of bits to reveal, for a report of its own.
    pub reveals: Vec<(u8, Option<Reveal>)>,
    /// How many lookups are answered in one pass.
    pub concurrent: u16,
    /// How many runs to make. By default it is 11, or 3 when they are slow.
    pub runs: Option<u16>,
}

/// Runs the benchmark on the current rayon pool.
pub fn measure(settings: &Settings) -> Result<Vec<Report>> {
    let Settings { records, record_bytes, keywords, ref options, .. } = *settings;
    let table = Table::generate(records, record_bytes, keywords, options)?;
    settings.reveals.iter().map(|&reveal| measure_on(&table, settings, reveal)).collect()
}

fn measure_on(
    table: &Table,
    settings: &Settings,
    (revealed_bits, reveal): (u8, Option<Reveal>),
) -> Result<Report> {
    let Settings { records, record_bytes, keywords, .. } = *settings;
    let (read_table, read_values) =
        (PlainRead::fastest(table.rows()), PlainRead::fastest(&table.values));
    let client = table.client()?;

    // Reads and answers take turns, so that a busy moment slows both alike.
    let (mut runs, mut reads, mut keys) = (Vec::<Run>::new(), Vec::new(), None);
    let wanted = |runs: &[Run]| {
        let slow = runs.iter().map(Run::total_ms).sum::<f64>() > 10e3;
        settings.runs.map_or(if slow { 3 } else { 11 }, usize::from)
    };
    while runs.len() < wanted(&runs) {
        runs.push(run::lookups(table, &client, reveal, settings.concurrent.into(), &mut keys)?);
        let read_ms = read_table.time();
        reads.push((read_ms, if keywords { read_values.time() } else { read_ms }));
    }

    let of_runs = |figure: fn(&Run) -> f64| median(runs.iter().map(figure));
    Ok(Report {
        engine: table.plan.engine,
        layout: table.plan.layout.clone(),
        kernel: Kernel::active().name(),
        threads: rayon::current_num_threads(),
        records,
        record_bytes,
        table_bytes: table.rows().len() as u64,
        batch: table.plan.batch_keys,
        concurrent: settings.concurrent,
        revealed_bits,
        runs: runs.len(),
        params: table.plan.params.0.clone(),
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
    })
}
