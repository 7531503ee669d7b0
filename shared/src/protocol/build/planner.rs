//! Chooses the layout, the batch code and the engine's parameters together, by cost.

use std::collections::HashMap;

use super::memory_rule;
use crate::batch::{self, Batching};
use crate::engine::registry::{self, Listing};
use crate::engine::{Backend, Cost, Goal, Offer};
use crate::layout::{self, Demand, LayoutSpec};
use crate::protocol::descriptor::{MAX_ROUNDS, within_limits};
use crate::protocol::signing::{Epochs, served_shape};
use crate::protocol::{PublisherKey, wire};
use crate::table::{Params, Shape};
use crate::{Error, ErrorKind, Result};

/// What an operator may choose. The planner settles the rest. Start from the default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PlanOptions {
    /// The engine, if not the default.
    pub engine: Option<String>,
    /// The layout, if not the cheapest.
    pub layout: Option<String>,
    /// What to spend least of.
    pub goal: Goal,
    /// Keys in a batch, for a dataset that serves batches.
    pub batch: Option<u32>,
    /// The most bytes that the dataset may take in a server's memory. To stay within them, a batch
    /// may be split into rounds of fewer keys.
    pub max_memory: Option<u64>,
    /// The size of the data, which memory is kept in proportion to. Without it, the size of the
    /// smallest candidate's table is used.
    #[doc(hidden)]
    pub data_bytes: Option<u64>,
    /// What one question asks of the table. A batch is of so many questions.
    #[doc(hidden)]
    pub demand: Demand,
    /// A researcher's settings for the engine, by name.
    pub settings: Vec<(String, u64)>,
    /// The key that signs every row, if any does.
    pub publisher: Option<PublisherKey>,
    /// What the rows are bound to, on a dataset that expires.
    #[doc(hidden)]
    pub epochs: Option<Epochs>,
}

/// The cheapest way to serve some data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// Which of the candidates it is.
    pub candidate: usize,
    /// That candidate's layout.
    pub layout: String,
    /// The engine.
    pub engine: &'static str,
    /// What the engine serves: the layout's table, or the buckets of its batch code.
    pub shape: Shape,
    /// The engine's parameters.
    pub params: Params,
    /// The cost of [`Plan::batch_keys`] keys, with the messages' frames.
    pub cost: Cost,
    /// Keys in a batch, or 1. Under [`PlanOptions::max_memory`] it may be fewer than were asked for.
    pub batch_keys: u32,
    /// Buckets of the batch code, or 0 without one.
    pub buckets: u32,
    /// The limit on memory that it was chosen under.
    #[doc(hidden)]
    pub memory_limit: u64,
    pub(in crate::protocol) batching: Batching,
    pub(in crate::protocol) rounds_per_request: u32,
    /// The table that was priced.
    table: Served,
}

impl Plan {
    /// The plan for a layout that has been fitted to its records. The engine's parameters depend
    /// on the table's exact shape, so they are chosen afresh if fitting has changed it.
    #[doc(hidden)]
    pub fn fitted_to(self, fitted: &LayoutSpec, options: &PlanOptions) -> Result<Self> {
        if self.layout == fitted.name && self.table == served_table(fitted, options)? {
            return Ok(self);
        }
        let (batch, demand) = (Some(self.batch_keys), Demand::ONE_KEY);
        let options = PlanOptions { batch, demand, ..options.clone() };
        Ok(Self { candidate: self.candidate, ..plan(std::slice::from_ref(fitted), &options)? })
    }

    /// The cost of as many rounds as some questions take.
    #[doc(hidden)]
    pub fn cost_of_questions(&self, questions: u32, demand: Demand) -> Cost {
        self.cost_of(questions * demand.keys).repeated(demand.stages)
    }

    fn cost_of(&self, keys: u32) -> Cost {
        self.cost.repeated(keys.div_ceil(self.batch_keys))
    }
}

/// Chooses the cheapest of the candidate layouts. Where none can be served, the error says why.
///
/// Without a batch, the plan stays under the larger of 64 MiB and four times the data, wherever
/// one that moves at most twice the bytes can. The BFV engines may take twelve times the data.
pub fn plan(candidates: &[LayoutSpec], options: &PlanOptions) -> Result<Plan> {
    let mut planner = Planner::new(candidates, options)?;
    let (keys, goal) = (planner.keys, options.goal);
    let costs = |plans: &[Plan]| plans.iter().map(|plan| plan.cost_of(keys)).collect::<Vec<_>>();
    let max_memory = options.max_memory.unwrap_or(u64::MAX);
    let fits = |cost: &Cost| cost.held_bytes() <= max_memory;

    let budget = planner.data_bytes().saturating_mul(planner.engine.memory_budget.into());
    let mut plans = planner.plans(keys)?;
    let unbounded = match keys {
        1 => memory_rule::choose(&costs(&plans), goal, budget),
        // A question's few keys may be cheaper one by one than through a batch code.
        _ if options.batch.is_none() => {
            plans.append(&mut planner.plans(1)?);
            memory_rule::cheapest(&costs(&plans), goal, |_| true).map(|at| (at, u64::MAX))
        }
        _ => memory_rule::cheapest(&costs(&plans), goal, |_| true).map(|at| (at, u64::MAX)),
    };
    if let Some((at, limit)) = unbounded.filter(|&(at, _)| fits(&plans[at].cost)) {
        return Ok(Plan { memory_limit: limit.min(max_memory), ..plans.swap_remove(at) });
    }

    if options.max_memory.is_some() {
        for keys in smaller_rounds(keys) {
            plans.append(&mut planner.plans(keys)?);
        }
    }
    if let Some(at) = memory_rule::cheapest(&costs(&plans), goal, fits) {
        return Ok(Plan { memory_limit: max_memory, ..plans.swap_remove(at) });
    }
    Err(match plans.iter().map(|plan| plan.cost.held_bytes()).min() {
        Some(least) => refusal(format!(
            "{} needs at least {} MiB of memory for this data, which is more than --max-memory",
            planner.engine.name,
            least.div_ceil(1 << 20)
        )),
        None => planner.explain(),
    })
}

/// The sizes of round to try for a batch that takes too much memory, down to one key. They split
/// it evenly into 2, 3, 4, 6, 8, 12 or more rounds.
fn smaller_rounds(keys: u32) -> Vec<u32> {
    let rounds =
        (1..=keys.next_power_of_two().ilog2()).flat_map(|log| [2 << log >> 1, 3 << log >> 1]);
    let mut sizes: Vec<_> = rounds.map(|rounds| keys.div_ceil(rounds)).collect();
    sizes.dedup();
    sizes
}

/// A layout's table, as it bears on a plan.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Served {
    /// With room for any signatures.
    shape: Shape,
    fetches_per_key: u32,
    directory_bytes: u64,
}

fn served_table(spec: &LayoutSpec, options: &PlanOptions) -> Result<Served> {
    let layout = layout::open(spec)?;
    Ok(Served {
        shape: served_shape(layout.shape(), options.publisher.is_some()),
        fetches_per_key: layout.fetches_per_key(),
        directory_bytes: layout.as_ordered().map_or(0, |layout| layout.directory_bytes()),
    })
}

fn refusal(why: String) -> Error {
    ErrorKind::InvalidInput.because(why)
}

/// A candidate layout that the options allow.
#[derive(Clone, Copy)]
struct Table {
    candidate: usize,
    shape: Shape,
    fetches_per_key: u32,
    directory_bytes: u64,
}

struct Planner<'a> {
    candidates: &'a [LayoutSpec],
    tables: Vec<Table>,
    options: &'a PlanOptions,
    engine: &'static Listing,
    backend: &'static dyn Backend,
    /// Keys in the batch that was asked for, or in one question.
    keys: u32,
    /// The number of buckets for a round's keys and fetches, cached since it is slow to find.
    buckets: HashMap<(u32, u32), u32>,
}

impl<'a> Planner<'a> {
    fn new(candidates: &'a [LayoutSpec], options: &'a PlanOptions) -> Result<Self> {
        let name = options.engine.as_deref().unwrap_or(registry::ENGINES[0].name);
        let Some(listing) = registry::listing(name) else {
            let names: Vec<_> = registry::ENGINES.iter().map(|listing| listing.name).collect();
            return Err(refusal(format!("no engine is named {name:?}; try {}", names.join(", "))));
        };
        let Demand { keys: question_keys, stages } = options.demand;
        let (questions, most) = (options.batch.unwrap_or(1), batch::MAX_KEYS / question_keys);
        if !(1..=most).contains(&questions) {
            return Err(refusal(format!("a batch has 1 to {most} keys, not {questions}")));
        }
        if stages > 1 && questions > 1 {
            return Err(refusal(
                "a search takes a batch of its own, so it needs no --batch".into(),
            ));
        }
        if stages > 1 && !listing.decrypts_in_constant_time {
            return Err(refusal(format!(
                "{name} cannot serve a search: its time to decrypt would show between the two stages"
            )));
        }
        // A client that holds the table gains nothing from a batch.
        let keys = if listing.is_downloaded { 1 } else { questions * question_keys };
        let mut tables = Vec::new();
        for (candidate, spec) in candidates.iter().enumerate() {
            if options.layout.as_ref().is_none_or(|name| *name == spec.name) {
                let Served { shape, fetches_per_key, directory_bytes } =
                    served_table(spec, options)?;
                tables.push(Table { candidate, shape, fetches_per_key, directory_bytes });
            }
        }
        let (engine, backend) = (listing, registry::backend(name)?);
        Ok(Self { candidates, tables, options, engine, backend, keys, buckets: HashMap::new() })
    }

    fn smallest_table(&self) -> Option<u64> {
        self.tables.iter().map(|table| table.shape.bytes()).min()
    }

    fn data_bytes(&self) -> u64 {
        self.options.data_bytes.or(self.smallest_table()).unwrap_or(0)
    }

    /// Every way to serve rounds of `keys` keys that a client would accept.
    fn plans(&mut self, keys: u32) -> Result<Vec<Plan>> {
        let mut plans = Vec::new();
        for table in self.tables.clone() {
            // A sum of rows has no signature that a client could check.
            if table.shape.span == 1 || self.options.publisher.is_none() {
                for batching in self.batchings(table, keys) {
                    plans.append(&mut self.plans_for(table, batching)?);
                }
            }
        }
        Ok(plans)
    }

    fn plans_for(&self, table: Table, batching: Batching) -> Result<Vec<Plan>> {
        let Table { candidate, fetches_per_key, directory_bytes, .. } = table;
        let Ok(shape) = batching.shape(table.shape, fetches_per_key) else { return Ok(Vec::new()) };
        let (batching, mut offers) = self.offers(batching, &shape)?;
        let queries = batching.queries(fetches_per_key);
        offers.retain(|offer| within_limits(offer.cost.sizes, queries));
        let plan = |Offer { params, cost }| {
            let mut cost =
                Cost { sizes: wire::framed(cost.sizes, queries), ..cost.repeated(queries) };
            cost.sizes.hint += directory_bytes;
            Plan {
                candidate,
                layout: self.candidates[candidate].name.clone(),
                engine: self.engine.name,
                shape,
                params,
                cost,
                batch_keys: batching.keys,
                buckets: batching.buckets,
                memory_limit: u64::MAX,
                batching,
                rounds_per_request: rounds_per_request(&cost),
                table: Served { shape: table.shape, fetches_per_key, directory_bytes },
            }
        };
        Ok(offers.into_iter().map(plan).collect())
    }

    /// The engine's offers for a shape, and the batching that they are for. The buckets of a batch
    /// code are served one by one if the engine cannot serve them together.
    fn offers(&self, batching: Batching, shape: &Shape) -> Result<(Batching, Vec<Offer>)> {
        let ask = |batching: Batching| {
            let offers =
                |backend: &dyn Backend| match (self.options.goal, &self.options.settings[..]) {
                    (Goal::Load, []) => Ok(backend.offers_under_load(shape)),
                    (_, settings) => backend.tuned_offers(shape, settings),
                };
            Ok((batching, batching.with_backend(self.backend, offers)?))
        };
        if batching.buckets == 0 {
            return ask(batching);
        }
        if self.engine.serves_many_tables {
            let (together, offers) = ask(batching)?;
            if !offers.is_empty() {
                return Ok((together, offers));
            }
        }
        ask(Batching { per_table: true, ..batching })
    }

    /// The ways to make a round's fetches: all in one query, in several, or through a batch code.
    fn batchings(&mut self, table: Table, keys: u32) -> Vec<Batching> {
        let wanted = keys * table.fetches_per_key;
        let direct = |fetches| Batching { keys, buckets: 0, fetches, per_table: false };
        if keys > 1 && (table.shape.span > 1 || wanted > Shape::MAX_FETCHES) {
            return Vec::new();
        }
        let halved = std::iter::successors(Some(wanted), |&n| (n > 2).then(|| n.div_ceil(2)));
        let mut ways: Vec<_> = halved.filter(|&fetches| fetches > 1).map(direct).collect();
        ways.push(match keys {
            1 => direct(1),
            _ => {
                let known = self.buckets.entry((keys, wanted));
                let buckets = *known.or_insert_with(|| batch::buckets_for(keys, wanted));
                Batching { buckets, ..direct(1) }
            }
        });
        ways
    }

    /// Why none of the candidates can be served, and what to try instead.
    fn explain(&mut self) -> Error {
        let (engine, keys, tables) = (self.engine.name, self.keys, self.tables.clone());
        let layout = self.options.layout.as_deref().unwrap_or("chosen");
        let Some(smallest) = self.smallest_table() else {
            let mut names: Vec<_> = self.candidates.iter().map(|spec| spec.name.as_str()).collect();
            names.sort_unstable();
            names.dedup();
            return refusal(match names.join(", ") {
                names if names.is_empty() => "no layout can hold this data".into(),
                names => format!("the {layout} layout cannot hold this data; try {names}"),
            });
        };
        let signed = self.options.publisher.is_some();
        let sums = tables.iter().all(|table| table.shape.span > 1);
        let mut has_code = |&table: &Table| {
            let ways = self.batchings(table, keys);
            ways.last().is_some_and(|way| way.shape(table.shape, table.fetches_per_key).is_ok())
        };
        refusal(if sums && signed {
            format!("the {layout} layout sums rows, so they cannot be signed; choose another")
        } else if sums && keys > 1 {
            format!(
                "the {layout} layout cannot be batched: it sums several rows in one fetch, and a \
                 batch code scatters rows over different buckets; choose another layout"
            )
        } else if keys > 1 && !tables.iter().any(&mut has_code) {
            format!(
                "a batch of {keys} keys needs more than {} buckets in this layout; choose a \
                 smaller batch or another layout",
                Shape::MAX_FETCHES
            )
        } else if sums && !self.engine.sums_rows {
            format!("{engine} cannot sum rows, which the {layout} layout needs; choose another")
        } else {
            let default = registry::ENGINES[0].name;
            let advice = match engine == default {
                true => "split the data, or choose another layout".into(),
                false => format!("use the {default} engine"),
            };
            let most = self.backend.max_bytes();
            if smallest > most {
                let [most, needed] = [most, smallest].map(|bytes| bytes.div_ceil(1 << 20));
                return refusal(format!(
                    "{engine} serves tables of at most {most} MiB, and this one needs {needed} \
                     MiB; {advice}"
                ));
            }
            let settings =
                if self.options.settings.is_empty() { "" } else { " with these settings" };
            format!(
                "a table of {smallest} bytes is past what {engine} can serve{settings}, in its \
                 size or in that of its records; {advice}"
            )
        })
    }
}

/// The most rounds for which a request stays within a few megabytes, and takes the client and the
/// server a few seconds at most.
fn rounds_per_request(round: &Cost) -> u32 {
    const BYTES: f64 = 4e6;
    const MS: f64 = 4e3;
    let by_bytes = BYTES / (round.sizes.query + round.sizes.answer) as f64;
    let by_time = MS / round.server_ms.max(round.client_ms);
    (by_bytes.min(by_time) as u32).clamp(1, MAX_ROUNDS)
}
