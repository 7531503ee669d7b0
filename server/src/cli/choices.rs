//! The flags for the planner, which `build`, `plan` and `bench` share.

use clap::builder::{PossibleValue, PossibleValuesParser};
use unasked_core::{batch, layout};

use super::remote::engine_names;
use crate::dataset::{Choices, Optimize};
use crate::size;

/// What an operator may tell the planner.
#[derive(clap::Args)]
pub struct ChoiceFlags {
    /// The PIR scheme. `unasked plan` compares them [default: the first]
    #[arg(long, value_name = "NAME", value_parser = engine_names())]
    engine: Option<String>,
    /// How keys are laid out [default: the cheapest for the data]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(layout::NAMES))]
    layout: Option<String>,
    /// What to spend least of [default: a balance]
    #[arg(long, value_name = "WHAT")]
    optimize: Option<Optimize>,
    /// Answer this many keys in one query. It often takes 10 to 70 times the memory: see `unasked plan`
    #[arg(long, value_name = "SIZE")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(batch::MAX_KEYS)))]
    batch: Option<u32>,
    /// The most memory that a server may need for the dataset. Batches split into rounds to meet it
    #[arg(long, value_name = "SIZE", value_parser = size::parse_data_bytes)]
    max_memory: Option<u64>,
    /// Fix one of the engine's settings, such as generators=50
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = parse_setting)]
    settings: Vec<(String, u64)>,
}

fn parse_setting(text: &str) -> Result<(String, u64), &'static str> {
    let parsed =
        text.split_once('=').and_then(|(name, value)| Some((name.into(), value.parse().ok()?)));
    parsed.ok_or("expected a name and a whole number, such as generators=50")
}

impl ChoiceFlags {
    pub fn choices(&self) -> Choices {
        let (engine, layout) = (self.engine.clone(), self.layout.clone());
        let Self { optimize, batch, max_memory, .. } = *self;
        Choices { engine, layout, optimize, batch, max_memory, settings: self.settings.clone() }
    }
}

impl clap::ValueEnum for Optimize {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Bytes, Self::Time, Self::Load]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::Bytes => ("bytes", "Bytes on the wire"),
            Self::Time => ("time", "The server's time for a lone query"),
            Self::Load => ("load", "A busy server's work, for the most queries a second"),
        };
        Some(PossibleValue::new(name).help(help))
    }
}
