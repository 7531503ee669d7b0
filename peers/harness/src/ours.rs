//! Unasked's engines as contenders, with the parameters that its planner's score prefers.

use unasked_core::engine::{
    Answerer, Goal, Job, Keys, MemorySink, Offer, Pending, Querier, Segment, Setup, Work, registry,
};
use unasked_core::layout::{self, KeyHash, Layout, LayoutSpec, MemoryRecords};
use unasked_core::math::Rng;
use unasked_core::table::{Fetch, FlatRows, Shape};

use crate::{Contender, Race, Result, Table};

pub struct Ours {
    /// None where records are fetched by position.
    layout: Option<Box<dyn Layout>>,
    client: Box<dyn Querier>,
    server: Box<dyn Answerer>,
    segments: Vec<Segment>,
    keys: Option<Keys>,
    pending: Option<Box<dyn Pending>>,
    rng: Rng,
    setup_ms: f64,
    once_bytes: usize,
}

impl Ours {
    /// Fetches records by position.
    pub fn by_position(engine: &str, table: &Table) -> Result<Self> {
        let shape = Shape::plain(table.records as u64, table.record_bytes.try_into()?);
        Self::new(engine, FlatRows { shape, bytes: &table.bytes })
    }

    /// Fetches records by key from a 3-wise fuse filter. Making the filter counts as setup.
    pub fn by_key(engine: &str, table: &Table, span: Option<u32>) -> Result<Self> {
        let ((spec, bytes), filter_ms): ((LayoutSpec, _), _) = Race::time(|| {
            let pairs = (0..table.records).map(|index| (hash(index), table.record(index).to_vec()));
            let records = MemoryRecords::new(pairs.collect())?;
            Ok(layout::build(&layout::fuse_spec(&records.census(), 3, span), &records)?)
        })?;
        let layout = layout::open(&spec)?;
        let ours = Self::new(engine, FlatRows { shape: layout.shape(), bytes: &bytes })?;
        Ok(Self { layout: Some(layout), setup_ms: filter_ms + ours.setup_ms, ..ours })
    }

    fn new(engine: &str, rows: FlatRows) -> Result<Self> {
        let (backend, mut rng) = (registry::backend(engine)?, Rng::from_system()?);
        let score = |offer: &Offer| offer.cost.score(Goal::Balanced);
        let offers = backend.offers(&rows.shape).into_iter();
        let offer = offers.min_by(|a, b| score(a).total_cmp(&score(b)));
        let params = offer.ok_or_else(|| format!("{engine} cannot serve this table"))?.params;
        let mut setup = Setup { shape: rows.shape, params, seed: [0; 32] };
        rng.fill(&mut setup.seed);

        let sink = MemorySink::default();
        let (built, setup_ms) = Race::time(|| Ok(backend.build(&setup, &rows, &sink)?))?;
        setup.params = built.params;
        let segments = sink.into_segments();
        let server = backend.open(&setup, segments.clone())?;
        let hint_bytes = built.hint.len();
        let client = registry::engine(engine)?.querier(&setup, built.hint, &mut work(&mut rng))?;
        let keys =
            (!client.keys().is_empty()).then(|| server.load_keys(client.keys())).transpose()?;
        let once_bytes = hint_bytes + client.keys().len();
        let (layout, pending) = (None, None);
        Ok(Self { layout, client, server, segments, keys, pending, rng, setup_ms, once_bytes })
    }
}

fn hash(index: usize) -> KeyHash {
    KeyHash(blake3::hash(&Table::key(index)).into())
}

fn work(rng: &mut Rng) -> Work<'_> {
    Work { rng, progress: &|_| {} }
}

impl Contender for Ours {
    fn setup_ms(&self) -> Option<f64> {
        Some(self.setup_ms)
    }

    fn once_bytes(&self) -> usize {
        self.once_bytes
    }

    fn memory_bytes(&self) -> usize {
        self.segments.iter().map(|segment| segment.len()).sum()
    }

    fn query(&mut self, index: usize) -> Result<Vec<u8>> {
        let fetches = match &self.layout {
            Some(layout) => layout.locate(&hash(index)),
            None => vec![Fetch::row(index as u64)],
        };
        let work = &mut work(&mut self.rng);
        let (query, pending) = self.client.prepare(work).bind(&fetches, work);
        self.pending = Some(pending);
        Ok(query)
    }

    fn answer(&self, query: &[u8]) -> Result<Vec<u8>> {
        Ok(self.server.answer(&[Job { query, keys: self.keys.as_ref() }]).remove(0)?)
    }

    fn decode(&mut self, index: usize, answer: &[u8]) -> Result<Vec<u8>> {
        let pending = self.pending.take().ok_or("no query is waiting")?;
        let mut rows = pending.decode(answer, &mut work(&mut self.rng))?;
        match &self.layout {
            Some(layout) => Ok(layout.read(&hash(index), &rows)?.ok_or("the key was not found")?),
            None => Ok(rows.remove(0)),
        }
    }
}
