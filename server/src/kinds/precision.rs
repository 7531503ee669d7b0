//! The flags by which an operator trades a password table's precision for its size.

use anyhow::{Result, ensure};
use clap::builder::PossibleValue;
use unasked_core::layout::{self, Census};
use unasked_core::password::Scheme;

use crate::dataset::{Counts, Precision};

#[derive(clap::Args)]
pub struct PrecisionFlags {
    /// How often a safe password may read as breached, such as 1e-6 [default: 2.3e-10]
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    false_positives: Option<f64>,
    /// What to keep of each password's count [default: exact]
    #[arg(long, value_name = "WHAT")]
    counts: Option<Counts>,
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.trim().parse().ok().filter(|rate| (1e-12..=1e-3).contains(rate));
    rate.ok_or("expected a rate from 1e-12 to 1e-3, such as 1e-6 for one in a million")
}

impl PrecisionFlags {
    /// What they say, and otherwise what `before` has.
    pub fn over(&self, before: Precision) -> Precision {
        Precision {
            false_positives: self.false_positives.or(before.false_positives),
            counts: self.counts.unwrap_or(before.counts),
        }
    }
}

impl Precision {
    /// Refuses the tables that these choices could not make smaller.
    pub fn check(&self, full_hashes: bool, layout: Option<&str>) -> Result<()> {
        let flag = if self.false_positives.is_some() { "--false-positives" } else { "--counts" };
        let is_usual = *self == Self::default();
        ensure!(is_usual || !full_hashes, "{flag} does not apply to a dataset with --full-hashes");
        let holds_fingerprints = layout.is_none_or(|name| name == layout::NAMES[0]);
        ensure!(is_usual || holds_fingerprints, "{flag} applies only to the buckets layout");
        Ok(())
    }

    /// A guess at the census of so many hashes, from a list that has this scheme.
    pub fn expected_census(&self, listed: Scheme, records: u64) -> Result<Census> {
        let scheme = Scheme { measure: self.measure(listed.measure)?, ..listed };
        Ok(scheme.expected_census(records).allowing(self.limit()))
    }
}

impl clap::ValueEnum for Counts {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Exact, Self::Rounded, Self::None]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::Exact => ("exact", "The list's own counts or ranks"),
            Self::Rounded => {
                ("rounded", "Rounded down to 1, 2, 3, 5, 10, 20, 30, 50, 100 and so on")
            }
            Self::None => ("none", "Only that it is listed"),
        };
        Some(PossibleValue::new(name).help(help))
    }
}
