//! What a build remembers for the updates that follow it. The manifest stores these fields by name.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use unasked_core::engine::Goal;
use unasked_core::layout::FalsePositives;
use unasked_core::password::Measure;
use unasked_core::protocol::PlanOptions;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    #[serde(flatten)]
    pub choices: Choices,
    /// The last rank given in a plain list of passwords, or the last place among ranges or the
    /// records of a search. Those that an update adds come after it.
    pub ranks: u64,
    /// How the files were read, in a form that the dataset's kind defines.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub columns: Value,
    /// For a table of fingerprints that is updated in place, the sum of its rows' false-positive
    /// rates. An update needs it to keep the rate within its limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crowding: Option<u64>,
    /// For a dataset that expires, how long each new statement holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid_for_seconds: Option<u64>,
    /// The percentage of its records that a later version may lose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_shrink: Option<f64>,
    /// Whether its hashes lack a run of prefixes, as those of a cut download do.
    #[serde(skip_serializing_if = "is_default")]
    pub has_gap: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub passwords: PasswordNotes,
    /// Present if `unasked sync` made the dataset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sync: Option<SyncNotes>,
}

/// Which hashes of its list a password dataset holds, and which it holds beside them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PasswordNotes {
    pub min_count: Option<u64>,
    /// The `--top` of a list with counts.
    pub top: Option<u64>,
    /// The banned words, in order and without their variants.
    pub banned: Vec<String>,
    /// How many records are there only because they are banned.
    pub banned_records: u64,
    /// Whether it is a list of bare hashes, stored with ranks only so as to mark the banned ones.
    pub is_unranked: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub precision: Precision,
}

/// What a password table gives up to be smaller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Precision {
    pub false_positives: Option<f64>,
    pub counts: Counts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Counts {
    #[default]
    Exact,
    Rounded,
    None,
}

impl Precision {
    pub fn limit(&self) -> FalsePositives {
        self.false_positives.map(FalsePositives::new).unwrap_or_default()
    }

    /// What the table keeps of a list that has this measure.
    pub fn measure(&self, listed: Measure) -> Result<Measure> {
        Ok(match self.counts {
            Counts::Exact => listed,
            Counts::Rounded if listed == Measure::Count => Measure::RoundedCount,
            Counts::Rounded => {
                bail!("--counts rounded needs a list with counts, and this has none")
            }
            Counts::None => Measure::Presence,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SyncNotes {
    /// A random name for the run that made this version, which ties it to that run's ranges.
    pub run: String,
    /// Whether `unasked update` has changed it since it was last built from the ranges.
    pub is_edited: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What the operator told the planner.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub engine: Option<String>,
    pub layout: Option<String>,
    pub optimize: Option<Optimize>,
    pub batch: Option<u32>,
    /// The most bytes that the dataset may take in a server's memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_memory: Option<u64>,
    /// The engine's named settings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<(String, u64)>,
}

/// What the planner should spend least of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimize {
    Bytes,
    Time,
    Load,
}

impl Choices {
    pub fn plan_options(&self) -> PlanOptions {
        let mut options = PlanOptions::default();
        (options.engine, options.layout) = (self.engine.clone(), self.layout.clone());
        options.batch = self.batch;
        (options.max_memory, options.settings) = (self.max_memory, self.settings.clone());
        options.goal = match self.optimize {
            None => Goal::Balanced,
            Some(Optimize::Bytes) => Goal::Bytes,
            Some(Optimize::Time) => Goal::Time,
            Some(Optimize::Load) => Goal::Load,
        };
        options
    }
}
