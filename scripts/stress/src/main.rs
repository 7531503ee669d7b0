//! Seeded data and load for `npm run bench:operations`, at any size.

mod generate;
mod load;

use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Print HASH:count lines. Line N, for each multiple N of 2 million, is the password "planted N"
    Hashes {
        count: u64,
        /// The number of the first line
        #[arg(long, default_value_t = 0)]
        from: u64,
    },
    /// Print the planted passwords of so many lines, each after its count and a tab
    Planted { count: u64 },
    /// Print records of 256 bytes
    Records { count: u64 },
    /// Fetch such records or passwords from a server, check them, and print what happened as JSON
    Load(load::Args),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Hashes { count, from } => generate::hashes(from..from + count),
        Command::Planted { count } => generate::planted(count),
        Command::Records { count } => generate::records(count),
        Command::Load(args) => load::run(&args),
    }
}
