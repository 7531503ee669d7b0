//! The suite that every engine passes, over its wire format.

use super::{
    Answerer, Goal, Job, Keys, MemorySink, Querier, Segment, Setup, Sizes, Work, registry,
};
use crate::math::Rng;
use crate::table::{Fetch, FlatRows, Params, Shape};
use crate::{ErrorKind, Result};

pub fn work(rng: &mut Rng) -> Work<'_> {
    Work { rng, progress: &|_| () }
}

pub fn random_bytes(count: u64, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; count as usize];
    Rng::from_test_seed(seed).fill(&mut bytes);
    bytes
}

/// Built and opened tables, with a client for them.
pub struct Served {
    pub setup: Setup,
    pub bytes: Vec<u8>,
    pub segments: Vec<Segment>,
    pub answerer: Box<dyn Answerer>,
    pub name: &'static str,
    pub sizes: Sizes,
    pub querier: Box<dyn Querier>,
    pub keys: Option<Keys>,
}

impl Served {
    /// With the engine's own choice of parameters, if it has any for the shape.
    fn new(name: &'static str, shape: Shape, fill: Option<u8>) -> Option<Self> {
        let offers = registry::backend(name).unwrap().offers(&shape);
        let score = |offer: &super::Offer| offer.cost.score(Goal::Balanced);
        let offer = offers.into_iter().min_by(|a, b| score(a).total_cmp(&score(b)))?;
        let setup = Setup { shape, params: offer.params, seed: [1; 32] };
        assert_eq!(registry::engine(name).unwrap().sizes(&setup), Ok(offer.cost.sizes));
        let count = shape.bytes();
        let bytes = fill.map_or_else(|| random_bytes(count, 1), |fill| vec![fill; count as usize]);
        let served = Self::with(name, setup, bytes);
        let stored: usize = served.segments.iter().map(|segment| segment.len()).sum();
        assert_eq!(stored as u64, offer.cost.memory_bytes, "{name} {shape:?}");
        Some(served)
    }

    pub fn with(name: &'static str, mut setup: Setup, bytes: Vec<u8>) -> Self {
        let (engine, backend) = (registry::engine(name).unwrap(), registry::backend(name).unwrap());
        let (rows, sink) = (FlatRows { shape: setup.shape, bytes: &bytes }, MemorySink::default());
        let built = backend.build(&setup, &rows, &sink).unwrap();
        setup.params = built.params;
        let (segments, sizes) = (sink.into_segments(), engine.sizes(&setup).unwrap());
        assert_eq!(built.hint.len() as u64, sizes.hint);
        let answerer = backend.open(&setup, segments.clone()).unwrap();
        let querier =
            engine.querier(&setup, built.hint, &mut work(&mut Rng::from_test_seed(2))).unwrap();
        assert_eq!(querier.keys().len() as u64, sizes.keys);
        let keys = (sizes.keys > 0).then(|| answerer.load_keys(querier.keys()).unwrap());
        Self { setup, bytes, segments, answerer, name, sizes, querier, keys }
    }

    pub fn answer(&self, query: &[u8]) -> Result<Vec<u8>> {
        self.answerer.answer(&[Job { query, keys: self.keys.as_ref() }]).remove(0)
    }

    fn query(&self, fetches: &[Fetch], rng: &mut Rng) -> (Vec<u8>, Box<dyn super::Pending>) {
        let bound = self.querier.prepare(&mut work(rng)).bind(fetches, &mut work(rng));
        assert_eq!(bound.0.len() as u64, self.sizes.query, "{}", self.name);
        bound
    }

    /// The fetches of a query that reads `row`, and its neighbours where it makes several.
    fn fetches_near(&self, row: u64) -> Vec<Fetch> {
        let Shape { tables, rows, span, fetches, .. } = self.setup.shape;
        let fetch = |index: u32| {
            let (row, span) = ((row + u64::from(index)) % rows, u64::from(span));
            let start = row - row % span;
            let length = span.min(rows - start);
            // In a batch, every third bucket is idle.
            let summed = if index % 3 == 1 && tables > 1 { 0 } else { length.min(4) };
            Fetch { rows: (0..summed).map(|step| start + (row - start + step) % length).collect() }
        };
        (0..tables * fetches).map(fetch).collect()
    }

    /// Fetches near each row, all in one pass.
    pub fn check(&self, rows: &[u64]) {
        let (shape, mut rng) = (self.setup.shape, Rng::from_test_seed(3));
        let wanted: Vec<_> = rows.iter().map(|&row| self.fetches_near(row)).collect();
        let (queries, pending): (Vec<_>, Vec<_>) =
            wanted.iter().map(|fetches| self.query(fetches, &mut rng)).unzip();
        let jobs: Vec<_> =
            queries.iter().map(|query| Job { query, keys: self.keys.as_ref() }).collect();
        let answers = self.answerer.answer(&jobs);
        assert_eq!(answers.len(), jobs.len());
        for ((answer, pending), fetches) in answers.into_iter().zip(pending).zip(wanted) {
            let answer = answer.unwrap();
            assert_eq!(answer.len() as u64, self.sizes.answer);
            let decoded = pending.decode(&answer, &mut work(&mut rng)).unwrap();
            assert_eq!(decoded.len(), fetches.len());
            for ((fetch, row), index) in fetches.iter().zip(decoded).zip(0..) {
                let mut sum = vec![0u8; shape.row_bytes as usize];
                for row in &fetch.rows {
                    let at = (u64::from(index / shape.fetches) * shape.rows + row) as usize;
                    let stored = &self.bytes[at * sum.len()..];
                    sum.iter_mut().zip(stored).for_each(|(x, y)| *x = x.wrapping_add(*y));
                }
                let right = fetch.rows.is_empty() || row == sum;
                assert!(right, "{} {:?}: rows {:?}", self.name, self.setup, fetch.rows);
            }
        }
    }

    pub fn check_edges(&self) {
        let rows = self.setup.shape.rows;
        let mut edges = vec![0, rows / 2, rows - 1];
        edges.dedup();
        self.check(&edges);
    }
}

/// Runs a check on every engine. Those that take a second for a lookup get fewer, smaller cases.
fn for_each_engine(check: impl Fn(&'static str, bool)) {
    for listing in registry::ENGINES {
        check(listing.name, listing.family == "group");
    }
}

fn small(name: &'static str, fill: Option<u8>) -> Served {
    Served::new(name, Shape::plain(5, 3), fill).expect("every engine serves a small table")
}

#[test]
fn first_and_last_rows_come_back() {
    for_each_engine(|name, slow| {
        let sizes: &[_] =
            if slow { &[(1, 1), (17, 65)] } else { &[(1, 1), (17, 65), (2049, 15), (65, 1025)] };
        for &(rows, row_bytes) in sizes {
            let table = Served::new(name, Shape::plain(rows, row_bytes), None).expect(name);
            table.check(&[0, rows - 1][..rows.min(2) as usize]);
        }
    });
}

#[test]
#[ignore = "slow"]
fn sizes_around_every_boundary_come_back() {
    for_each_engine(|name, slow| {
        let around =
            |edges: &[u32]| edges.iter().flat_map(|&edge| edge - 1..=edge + 1).collect::<Vec<_>>();
        let heights = around(if slow { &[4] } else { &[4, 8, 64, 2048, 4096] });
        let widths = around(if slow { &[48] } else { &[16, 64, 1024, 2048, 8192] });
        let sizes = heights
            .into_iter()
            .map(|rows| (rows, 5))
            .chain(widths.into_iter().map(|bytes| (9, bytes)));
        for (rows, row_bytes) in sizes {
            Served::new(name, Shape::plain(rows.into(), row_bytes), None)
                .expect(name)
                .check_edges();
        }
    });
}

#[test]
fn constant_tables_come_back() {
    for_each_engine(|name, slow| {
        let shape = if slow { Shape::plain(4, 8) } else { Shape::plain(3000, 64) };
        for fill in [0, 0xff, 0x80] {
            Served::new(name, shape, Some(fill)).expect(name).check(&[shape.rows - 1]);
        }
    });
}

#[test]
fn sums_batches_and_several_fetches_come_back_where_offered() {
    let plain = Shape::plain(60, 9);
    for shape in
        [Shape { span: 20, ..plain }, Shape { tables: 5, ..plain }, Shape { fetches: 3, ..plain }]
    {
        for_each_engine(|name, _| {
            if let Some(table) = Served::new(name, shape, None) {
                table.check(&[59]);
            }
        });
    }
}

#[test]
fn malformed_messages_fail_alone_and_without_a_panic() {
    for_each_engine(|name, slow| {
        let (table, mut rng) = (small(name, None), Rng::from_test_seed(4));
        let fetches = table.fetches_near(4);
        let (query, pending) = table.query(&fetches, &mut rng);
        if query.is_empty() {
            // A downloaded table has no messages, so any byte is malformed.
            assert_eq!(table.answer(&[0]).unwrap_err().kind(), ErrorKind::InvalidQuery);
            return assert!(pending.decode(&[0], &mut work(&mut rng)).is_err());
        }
        let (longer, ones) = ([&query[..], &[0]].concat(), vec![0xff; query.len()]);
        let zeros = vec![0; query.len()];
        let queries = [&[], &query[..query.len() - 1], &longer, &query, &ones, &zeros];
        let mut answers =
            table.answerer.answer(&queries.map(|query| Job { query, keys: table.keys.as_ref() }));
        for answer in &answers[..3] {
            assert_eq!(answer.as_ref().unwrap_err().kind(), ErrorKind::InvalidQuery, "{name}");
        }
        let answer = answers.remove(3).unwrap();
        assert_eq!(pending.decode(&answer, &mut work(&mut rng)).unwrap(), [&table.bytes[12..]]);

        let (longer, ones) = ([&answer[..], &[0]].concat(), vec![0xff; answer.len()]);
        for damaged in
            [&answer[1..], &ones, &longer, &[]].into_iter().take(if slow { 2 } else { 4 })
        {
            let (other, pending) = table.query(&fetches, &mut rng);
            assert!(other != query, "{name}: two queries for one row are the same");
            let decoded = pending.decode(damaged, &mut work(&mut rng));
            if damaged.len() != answer.len() {
                assert_eq!(decoded.unwrap_err().kind(), ErrorKind::InvalidAnswer, "{name}");
            }
        }
        assert!(table.answerer.load_keys(&[0; 9]).is_err());
        if table.keys.is_some() {
            assert!(table.answerer.answer(&[Job { query: &query, keys: None }])[0].is_err());
        }
    });
}

#[test]
fn hostile_parameters_and_wrong_segments_are_refused() {
    for_each_engine(|name, _| {
        let table = small(name, None);
        let (engine, backend) = (registry::engine(name).unwrap(), registry::backend(name).unwrap());
        let good = &table.setup.params.0;
        let with = |params| engine.sizes(&Setup { params: Params(params), ..table.setup.clone() });
        assert!(with([&good[..], &[1; 4]].concat()).is_err(), "{name}");
        for (at, value) in
            (0..good.len()).flat_map(|at| [1 << 32, 1 << 63, u64::MAX].map(|value| (at, value)))
        {
            let mut params = good.clone();
            params[at] = value;
            assert!(with(params).is_err(), "{name}: parameter {at} is {value}");
        }
        let length = table.segments.first().map_or(0, |first| first.len());
        let longer: Segment = std::sync::Arc::new(super::AlignedBytes::zeroed(length + 64));
        let wrong = [longer].into_iter().chain(table.segments.iter().skip(1).cloned());
        assert!(backend.open(&table.setup, wrong.collect()).is_err(), "{name}");
        assert_eq!(backend.open(&table.setup, Vec::new()).is_ok(), table.segments.is_empty());
    });
}

#[test]
fn segments_do_not_depend_on_the_thread_count() {
    for_each_engine(|name, slow| {
        let shape = if slow { Shape::plain(40, 100) } else { Shape::plain(100, 2100) };
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let segments = pool.install(|| Served::new(name, shape, None).expect(name).segments);
            segments.iter().map(|segment| blake3::hash(segment)).collect::<Vec<_>>()
        });
        assert_eq!(one, three, "{name}");
    });
}
