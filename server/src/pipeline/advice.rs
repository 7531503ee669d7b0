//! What `build` and `plan` tell an operator about a plan: where it is costly, and what would help.

use anyhow::{Context, Result};
use unasked_core::engine::registry::ENGINES;
use unasked_core::engine::{Cost, Goal, Sizes};
use unasked_core::layout::Census;
use unasked_core::protocol::{Plan, PlanOptions};

use crate::dataset::build::{candidates, choose_layout, table_bytes};
use crate::format::{bytes, count, counted, millis};

/// Past these, a lookup is too costly for a browser.
const MAX_BYTES: u64 = 4 << 20;
const MAX_CLIENT_MS: f64 = 500.0;
const MAX_SERVER_MS: f64 = 10_000.0;

const DOWNLOAD: &str = "download";
const WITHOUT_BATCH: &str = "Without --batch";

/// Judges plans for one set of records and flags.
pub struct Adviser {
    census: Census,
    options: PlanOptions,
    /// The bytes that a client would move to download all the data instead.
    pub everything: u64,
}

impl Adviser {
    pub fn new(census: &Census, options: &PlanOptions) -> Result<Self> {
        let tables = candidates(census, options).into_iter().flat_map(|spec| table_bytes(&spec));
        let smallest = tables.min().context("no layout can hold this much data")?;
        // Fingerprints have no values, so their download is the smallest table that holds them.
        let everything = if census.bytes() > 0 { census.bytes() } else { smallest };
        Ok(Self { census: census.clone(), options: options.clone(), everything })
    }

    /// The keys in a batch as the operator asked for it, or 1.
    pub fn batch_keys(&self) -> u32 {
        self.options.batch.unwrap_or(1)
    }

    /// The rounds in which a plan serves such a batch.
    pub fn rounds(&self, plan: &Plan) -> u32 {
        match self.batch_keys() {
            keys if keys == 1 || plan.cost.sizes.query == 0 => 1,
            keys => (keys * self.census.demand().keys).div_ceil(plan.batch_keys),
        }
    }

    /// The cost of one lookup, or of all the rounds of a batch.
    pub fn cost(&self, plan: &Plan) -> Cost {
        plan.cost_of_questions(self.batch_keys(), self.census.demand())
    }

    /// The ways in which a plan is too costly for a browser, or than downloading everything.
    pub fn warnings(&self, plan: &Plan) -> Vec<String> {
        self.warnings_of(&self.cost(plan))
    }

    fn warnings_of(&self, cost: &Cost) -> Vec<String> {
        let Sizes { query, answer, hint, keys } = cost.sizes;
        let (lookup, setup) = (query + answer, hint + keys);
        let all = [
            (lookup > MAX_BYTES).then(|| format!("a lookup moves {}", bytes(lookup))),
            (setup > MAX_BYTES).then(|| format!("a new client first moves {}", bytes(setup))),
            (cost.client_ms > MAX_CLIENT_MS)
                .then(|| format!("a browser computes for over {}", millis(cost.client_ms))),
            (cost.server_ms > MAX_SERVER_MS)
                .then(|| format!("an answer takes {}", millis(cost.server_ms))),
            (lookup > 0 && lookup + setup > self.everything)
                .then(|| "downloading everything is cheaper".into()),
        ];
        all.into_iter().flatten().collect()
    }

    /// For a dataset that serves batches, its memory and how to bound it.
    pub fn batch_memory(&self, plan: &Plan) -> Option<String> {
        let keys =
            count(self.options.batch.filter(|&keys| keys > 1 && plan.cost.sizes.query > 0)?.into());
        let memory = bytes(plan.cost.held_bytes());
        let plain = self
            .plan_with(|options| options.batch = None)
            .map(|plain| format!(", against {} without --batch", bytes(plain.held_bytes())));
        let bound = match (self.rounds(plan), self.options.max_memory) {
            (1, None) => " --max-memory sets a bound.".into(),
            (1, Some(_)) => String::new(),
            (rounds, _) => format!(
                " To stay within --max-memory, a batch takes {} of {}.",
                counted(rounds.into(), "round"),
                counted(plan.batch_keys.into(), "key")
            ),
        };
        let plain = plain.unwrap_or_default();
        Some(format!("Serving batches of {keys} takes {memory} of memory{plain}.{bound}"))
    }

    /// What to do about a plan's warnings. A flag is named only if planning again with it removes
    /// a warning, or brings the cost that is furthest past its limit down by a third.
    pub fn suggestion(&self, plan: &Plan) -> Option<String> {
        let cost = self.cost(plan);
        let warnings = self.warnings_of(&cost).len();
        if warnings == 0 {
            return None;
        }
        let helps = |other: &Cost| {
            let left = self.warnings_of(other).len();
            let is_nearer = excess(&cost) > 1.0 && excess(other) <= excess(&cost) * 2.0 / 3.0;
            left < warnings || left == warnings && is_nearer
        };
        let helpful = self.alternatives().into_iter().filter(|(_, other)| helps(other));
        if let Some((change, other)) = helpful.min_by_key(|(_, it)| self.warnings_of(it).len()) {
            let Sizes { query, answer, hint, keys } = other.sizes;
            let once = match hint + keys {
                0 => String::new(),
                setup => format!(" after {} once", bytes(setup)),
            };
            let is_batch = self.batch_keys() > 1 && change != WITHOUT_BATCH;
            let unit = if is_batch { "a batch" } else { "a lookup" };
            return Some(format!(
                "{change}, {unit} moves {}{once} and takes the server {}, in {} of memory.",
                bytes(query + answer),
                millis(other.server_ms),
                bytes(other.held_bytes())
            ));
        }

        let Sizes { query, answer, hint, keys } = cost.sizes;
        let longest = u64::from(self.census.longest());
        let is_dearer = query + answer + hint + keys > self.everything;
        Some(
            if let Some(break_even) = is_dearer.then(|| self.download_break_even(plan)).flatten() {
                break_even
            } else if self.batch_keys() == 1 && query + answer > MAX_BYTES && answer < 16 * longest
            {
                format!(
                    "No flag mends that. Every answer has room for the longest value, of {}: shorten \
                 or split the longest values.",
                    bytes(longest)
                )
            } else {
                "No flag mends that. Split the data into several datasets.".into()
            },
        )
    }

    /// After how many lookups a client would have done better to download a table that is small.
    pub fn download_break_even(&self, plan: &Plan) -> Option<String> {
        let Sizes { query, answer, hint, keys } = self.cost(plan).sizes;
        let download =
            self.plan_with(|it| (it.engine, it.settings) = (Some(DOWNLOAD.into()), Vec::new()))?;
        let is_worth_it =
            |&bytes: &u64| query > 0 && bytes <= MAX_BYTES.max(query + answer + hint + keys);
        let download = Some(download.sizes.hint).filter(is_worth_it)?;
        let lookups = download.saturating_sub(hint + keys) / (query + answer) + 1;
        let (unit, units) =
            if self.batch_keys() > 1 { ("batch", "batches") } else { ("lookup", "lookups") };
        Some(format!(
            "With --engine {DOWNLOAD}, a client fetches {} once and sends no query. That is cheaper {}.",
            bytes(download),
            match lookups {
                1 => format!("from its first {unit}"),
                lookups => format!("after {} {units}", count(lookups)),
            }
        ))
    }

    /// The cost after each change of one flag, the mildest changes first.
    fn alternatives(&self) -> Vec<(String, Cost)> {
        let mut found = Vec::new();
        let mut consider = |applies: bool, words: &str, change: &dyn Fn(&mut PlanOptions)| {
            found.extend(
                applies.then(|| self.plan_with(change)).flatten().map(|it| (words.into(), it)),
            );
        };
        let PlanOptions { engine, layout, goal, max_memory, .. } = &self.options;
        consider(*goal != Goal::Balanced, "Without --optimize", &|it| it.goal = Goal::Balanced);
        consider(*goal != Goal::Bytes, "With --optimize bytes", &|it| it.goal = Goal::Bytes);
        consider(*goal != Goal::Time, "With --optimize time", &|it| it.goal = Goal::Time);
        consider(layout.is_some(), "Without --layout", &|it| it.layout = None);
        let default = ENGINES[0].name;
        let has_other_engine = engine.as_ref().is_some_and(|engine| engine != default);
        consider(has_other_engine, &format!("With --engine {default}"), &|it| {
            (it.engine, it.settings) = (None, Vec::new());
        });
        consider(max_memory.is_some(), "Without --max-memory", &|it| it.max_memory = None);
        for keys in (1..self.batch_keys().ilog2()).map(|halvings| self.batch_keys() >> halvings) {
            consider(true, &format!("With --batch {keys}"), &|it| it.batch = Some(keys));
        }
        consider(self.batch_keys() > 1, WITHOUT_BATCH, &|it| it.batch = None);
        found
    }

    fn plan_with(&self, change: impl Fn(&mut PlanOptions)) -> Option<Cost> {
        let mut options = self.options.clone();
        change(&mut options);
        let (plan, _) = choose_layout(&self.census, &options).ok()?;
        Some(plan.cost_of_questions(options.batch.unwrap_or(1), self.census.demand()))
    }
}

/// The largest ratio of a cost to its limit.
fn excess(cost: &Cost) -> f64 {
    let Sizes { query, answer, hint, keys } = cost.sizes;
    let bytes = (query + answer).max(hint + keys) as f64 / MAX_BYTES as f64;
    bytes.max(cost.client_ms / MAX_CLIENT_MS).max(cost.server_ms / MAX_SERVER_MS)
}
