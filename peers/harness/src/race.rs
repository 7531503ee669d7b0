//! Times contenders in turns, so that a change in the machine's load falls on all alike.

use std::time::Instant;

use unasked_core::math::Rng;

use crate::{Options, Result, Table};

/// A client and its server, which exchange nothing but bytes.
pub trait Contender {
    /// The server's time to preprocess the table, if it went its own way.
    fn setup_ms(&self) -> Option<f64>;
    /// The hint or the evaluation keys.
    fn once_bytes(&self) -> usize;
    /// The size of the table as the server stores it, where that can be had.
    fn memory_bytes(&self) -> usize {
        0
    }

    fn query(&mut self, index: usize) -> Result<Vec<u8>>;
    fn answer(&self, query: &[u8]) -> Result<Vec<u8>>;
    fn decode(&mut self, index: usize, answer: &[u8]) -> Result<Vec<u8>>;
}

struct Lookup {
    bytes: [usize; 2],
    query_ms: f64,
    answer_ms: f64,
    decode_ms: f64,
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

    /// Checks every record that comes back, and prints a line of JSON for each contender.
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
                let bytes = [query.len(), answer.len()];
                lookups.push(Lookup { bytes, query_ms, answer_ms, decode_ms });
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

    /// The fields are those of `unasked bench --json`. One that is not known is 0.
    fn print(&self) {
        for Entry { name, contender, lookups } in &self.entries {
            let median = |figure: fn(&Lookup) -> f64| {
                let mut figures: Vec<f64> = lookups.iter().map(figure).collect();
                figures.sort_by(f64::total_cmp);
                figures[figures.len() / 2]
            };
            let fields = [
                ("upload_bytes", lookups[0].bytes[0] as f64),
                ("download_bytes", lookups[0].bytes[1] as f64),
                ("setup_bytes", contender.once_bytes() as f64),
                ("memory_bytes", contender.memory_bytes() as f64),
                ("preprocess_ms", contender.setup_ms().unwrap_or(0.0)),
                ("query_ms", median(|lookup| lookup.query_ms)),
                ("answer_ms", median(|lookup| lookup.answer_ms)),
                ("decode_ms", median(|lookup| lookup.decode_ms)),
            ];
            let fields = fields.map(|(field, value)| format!("{field:?}:{value}")).join(",");
            println!("{{\"engine\":{name:?},{fields}}}");
        }
    }
}
