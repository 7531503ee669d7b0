//! The `--threads` flag.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};

#[derive(clap::Args)]
pub struct Threads {
    /// Threads to compute on [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    /// Sizes the global rayon pool, and gives its size. Call it once, before any parallel work.
    pub fn start(&self) -> Result<usize> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let threads = self.threads.map_or_else(cores, usize::from);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        pool.build_global().with_context(|| format!("cannot start {threads} threads"))?;
        Ok(threads)
    }
}
