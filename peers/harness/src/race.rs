//! Times contenders in turns, so that a change in the machine's load falls on all alike.

use std::hint::black_box;
use std::time::Instant;

use unasked_core::kernel::{Kernel, PLAIN_READS};
use unasked_core::math::Rng;

use crate::{Options, Result, Table};

/// A client and its server, which exchange nothing but bytes.
pub trait Contender {
    /// The server's time to preprocess the table, if it went its own way.
    fn setup_ms(&self) -> Option<f64>;
    /// The hint or the evaluation keys.
    fn once_bytes(&self) -> usize;
    /// The table as the server stores it, where that can be had.
    fn stored(&self) -> Vec<&[u8]> {
        Vec::new()
    }

    fn query(&mut self, index: usize) -> Result<Vec<u8>>;
    fn answer(&self, query: &[u8]) -> Result<Vec<u8>>;
    fn decode(&mut self, index: usize, answer: &[u8]) -> Result<Vec<u8>>;
}

struct Lookup {
    bytes: [usize; 2],
    client_ms: f64,
    answer_ms: f64,
    read_ms: f64,
}

struct Entry {
    name: &'static str,
    contender: Box<dyn Contender>,
    lookups: Vec<Lookup>,
}

pub struct Race {
    options: Options,
    table: Table,
    entries: Vec<Entry>,
}

impl Race {
    pub fn new(options: Options) -> Result<Self> {
        // Peers that use rayon share this pool, and the calling thread is its only member.
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
        let table = Table::random(options.records, options.record_bytes)?;
        Ok(Self { options, table, entries: Vec::new() })
    }

    pub fn enter<C: Contender + 'static>(
        &mut self,
        name: &'static str,
        set_up: impl FnOnce(&Table) -> Result<C>,
    ) -> Result<()> {
        if name.contains(&self.options.only) {
            eprintln!("setting up {name}");
            let contender = Box::new(set_up(&self.table)?);
            self.entries.push(Entry { name, contender, lookups: Vec::new() });
        }
        Ok(())
    }

    /// Checks every record that comes back, and prints medians as Markdown.
    pub fn run(mut self) -> Result<()> {
        let (table, mut rng) = (&self.table, Rng::from_system()?);
        for _ in 0..self.options.runs {
            let index = rng.below(table.records as u64) as usize;
            for Entry { name, contender, lookups } in &mut self.entries {
                let (query, query_ms) = Self::time(|| contender.query(index))?;
                let (answer, answer_ms) = Self::time(|| contender.answer(&query))?;
                let (record, decode_ms) = Self::time(|| contender.decode(index, &answer))?;
                if record != table.record(index) {
                    return Err(format!("{name} got record {index} wrong").into());
                }
                let (bytes, client_ms) = ([query.len(), answer.len()], query_ms + decode_ms);
                let read_ms = fastest_read_ms(&contender.stored());
                lookups.push(Lookup { bytes, client_ms, answer_ms, read_ms });
            }
        }
        self.print();
        Ok(())
    }

    /// What a step gives, and its milliseconds.
    pub fn time<T>(step: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
        let start = Instant::now();
        Ok((step()?, start.elapsed().as_secs_f64() * 1e3))
    }

    fn print(&self) {
        let Options { records, record_bytes, runs, .. } = self.options;
        let kernel = Kernel::active().name();
        println!("{records} records of {record_bytes} B, medians of {runs}, {kernel} kernel\n");
        println!(
            "| | Setup, ms | Once, B | Query, B | Answer, B | Client, ms | Server, ms | Read, ms |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|--:|");
        for Entry { name, contender, lookups } in &self.entries {
            let median = |figure: fn(&Lookup) -> f64| {
                let mut figures: Vec<f64> = lookups.iter().map(figure).collect();
                figures.sort_by(f64::total_cmp);
                format!("{:.2}", figures[figures.len() / 2])
            };
            let [query, answer] = lookups[0].bytes;
            println!(
                "| {name} | {} | {} | {query} | {answer} | {} | {} | {} |",
                contender.setup_ms().map_or(String::new(), |ms| format!("{ms:.0}")),
                contender.once_bytes(),
                median(|lookup| lookup.client_ms),
                median(|lookup| lookup.answer_ms),
                if contender.stored().is_empty() {
                    String::new()
                } else {
                    median(|lookup| lookup.read_ms)
                },
            );
        }
        println!();
    }
}

fn fastest_read_ms(buffers: &[&[u8]]) -> f64 {
    let time = |read: fn(&[u8]) -> u8| {
        let start = Instant::now();
        for buffer in buffers {
            black_box(read(buffer));
        }
        start.elapsed().as_secs_f64() * 1e3
    };
    PLAIN_READS.into_iter().map(time).fold(f64::INFINITY, f64::min)
}
