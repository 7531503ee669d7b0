//! Keyword lookups: the ChalametPIR crates beside `frodo` and `simple` on fuse filters.

mod chalamet;

use peers_harness::{Options, Ours, Race, Result};

use self::chalamet::Chalamet;

fn main() -> Result<()> {
    let options = Options { records: 1 << 16, record_bytes: 1024, runs: 11, only: String::new() };
    let mut race = Race::new(options.or_arguments()?)?;
    race.enter("ChalametPIR", Chalamet::new)?;
    race.enter("frodo + fuse", |table| Ours::by_key("frodo", table, None))?;
    race.enter("simple + fuse", |table| {
        // One filter as tall as the matrix, and others beside it.
        let span = (table.bytes.len().isqrt() * 2).try_into()?;
        Ours::by_key("simple", table, Some(span))
    })?;
    race.run()
}
