//! One lookup from end to end, for this family's tests.

use std::cell::Cell;

use crate::Result;
use crate::engine::{Answerer, Backend, Engine, Job, MemorySink, Setup, Work};
use crate::math::Rng;
use crate::table::{Fetch, FlatRows, Params, Shape};

pub fn setup(shape: Shape, params: &[u64]) -> Setup {
    Setup { shape, params: Params(params.to_vec()), seed: [0; 32] }
}

pub fn serve(backend: &dyn Backend, setup: &Setup, bytes: &[u8]) -> Box<dyn Answerer> {
    let sink = MemorySink::default();
    backend.build(setup, &FlatRows { shape: setup.shape, bytes }, &sink).unwrap();
    backend.open(setup, sink.into_segments()).unwrap()
}

pub fn answer(server: &dyn Answerer, query: &[u8]) -> Result<Vec<u8>> {
    server.answer(&[Job { query, keys: None }]).remove(0)
}

/// Fetches rows of a random table in one query. Checks them, the sizes and the progress reports.
pub fn check_lookup(engine: &(impl Engine + Backend), setup: &Setup, rows: &[u64]) {
    let mut rng = Rng::from_test_seed(setup.shape.rows + rows[0]);
    let mut bytes = vec![0; setup.shape.bytes() as usize];
    rng.fill(&mut bytes);
    let server = serve(engine, setup, &bytes);
    let done = Cell::new(0.0);
    let progress = |now: f32| assert!(done.replace(now) <= now + 1e-6 && now <= 1.0);
    let work = &mut Work { rng: &mut rng, progress: &progress };

    let prepared = engine.querier(setup, Vec::new(), work).unwrap().prepare(work);
    assert!(done.take() > 0.99);
    let fetches: Vec<_> = rows.iter().copied().map(Fetch::row).collect();
    let (query, pending) = prepared.bind(&fetches, work);
    done.take();
    let answer = answer(&*server, &query).unwrap();
    let sizes = engine.sizes(setup).unwrap();
    assert_eq!((query.len() as u64, answer.len() as u64), (sizes.query, sizes.answer));

    let width = setup.shape.row_bytes as usize;
    let expected: Vec<_> =
        rows.iter().map(|&row| &bytes[row as usize * width..][..width]).collect();
    assert_eq!(pending.decode(&answer, work).unwrap(), expected);
    assert!(done.take() > 0.99);
}
