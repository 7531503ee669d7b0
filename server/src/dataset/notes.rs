//! What a build remembers for the updates that follow it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use unasked_core::engine::Goal;
use unasked_core::protocol::PlanOptions;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    #[serde(flatten)]
    pub choices: Choices,
    /// The lines of a plain list so far. Added passwords rank after them.
    pub ranks: u64,
    /// How a table's files were read.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub columns: Value,
    /// Only on a table that is changed in place: see `Amendable::crowding`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crowding: Option<u64>,
}

/// What the operator told the planner.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub engine: Option<String>,
    pub layout: Option<String>,
    pub optimize: Option<Optimize>,
    pub batch: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Optimize {
    /// Bytes on the wire
    Bytes,
    /// The server's time
    Time,
}

impl Choices {
    pub fn plan_options(&self) -> PlanOptions {
        let mut options = PlanOptions::default();
        (options.engine, options.layout) = (self.engine.clone(), self.layout.clone());
        options.batch = self.batch;
        options.goal = match self.optimize {
            None => Goal::Balanced,
            Some(Optimize::Bytes) => Goal::Bytes,
            Some(Optimize::Time) => Goal::Time,
        };
        options
    }
}
