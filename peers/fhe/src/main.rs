//! SealPIR and MulPIR: on the `fhe` crate's BFV, and on Unasked's.

mod mulpir;
mod sealpir;
mod square;

use peers_harness::{Options, Ours, Race, Result};

use self::mulpir::MulPir;
use self::sealpir::SealPir;
use self::square::Square;

fn main() -> Result<()> {
    let options = Options { records: 1 << 20, record_bytes: 288, runs: 3, only: String::new() };
    let mut race = Race::new(options.or_arguments()?)?;
    race.enter("SealPIR on fhe", Square::<SealPir>::new)?;
    race.enter("sealpir", |table| Ours::by_position("sealpir", table))?;
    race.enter("MulPIR on fhe", Square::<MulPir>::new)?;
    race.enter("mulpir", |table| Ours::by_position("mulpir", table))?;
    race.run()
}
