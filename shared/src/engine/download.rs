//! The engine for data that is too small to be worth a query. Its hint is the whole table, and its
//! queries and answers have no bytes, so a client sends none.

use std::sync::Arc;

use super::registry::Implementation;
use super::{Engine, Pending, Prepared, Querier, Setup, Sizes, Work};
use crate::Result;
use crate::error::ensure;
use crate::table::{Fetch, Fetches, Shape};

pub(super) const ENGINES: &[Implementation] = &[Implementation::new("download", &Download)];

const MAX_BYTES: u64 = 256 << 20;

struct Download;

fn sizes(shape: &Shape) -> Option<Sizes> {
    let is_served = shape.tables == 1 && shape.fetches == 1 && shape.bytes() <= MAX_BYTES;
    is_served.then_some(Sizes { hint: shape.bytes(), ..Sizes::default() })
}

impl Engine for Download {
    fn sizes(&self, setup: &Setup) -> Result<Sizes> {
        let [] = setup.params.exactly()?;
        let why = "the table is not one that a client downloads";
        sizes(&setup.shape).ok_or_else(|| crate::ErrorKind::InvalidManifest.because(why))
    }

    fn querier(&self, setup: &Setup, hint: Vec<u8>, _: &mut Work) -> Result<Box<dyn Querier>> {
        Ok(Box::new(Table { bytes: Arc::new(hint), row_bytes: setup.shape.row_bytes as usize }))
    }
}

#[derive(Clone)]
struct Table {
    bytes: Arc<Vec<u8>>,
    row_bytes: usize,
}

impl Querier for Table {
    fn prepare(&self, _: &mut Work) -> Box<dyn Prepared> {
        Box::new(self.clone())
    }
}

impl Prepared for Table {
    fn bind(self: Box<Self>, fetches: &[Fetch], _: &mut Work) -> (Vec<u8>, Box<dyn Pending>) {
        (Vec::new(), Box::new(Reading { table: *self, fetches: Fetches(fetches.to_vec()) }))
    }
}

struct Reading {
    table: Table,
    fetches: Fetches,
}

impl Pending for Reading {
    /// It reads the rows at their addresses. No request follows whose time could show them.
    fn decode(self: Box<Self>, answer: &[u8], _: &mut Work) -> Result<Vec<Vec<u8>>> {
        ensure!(answer.is_empty(), InvalidAnswer, "the answer has the wrong length");
        let Table { bytes, row_bytes } = &self.table;
        let sum = |fetch: &Fetch| {
            let mut sum = vec![0u8; *row_bytes];
            for &row in fetch.rows.iter().filter(|&&row| row != Fetch::NO_ROW) {
                let row = &bytes[row as usize * row_bytes..];
                sum.iter_mut().zip(row).for_each(|(to, byte)| *to = to.wrapping_add(*byte));
            }
            sum
        };
        Ok(self.fetches.iter().map(sum).collect())
    }
}

#[cfg(feature = "server")]
mod server {
    use super::{Download, MAX_BYTES, sizes};
    use crate::engine::{Answerer, Backend, Built, Cost, Job, Offer, Segment, SegmentSink, Setup};
    use crate::error::ensure;
    use crate::table::{Params, Rows, Shape};
    use crate::{ErrorKind, Result};

    impl Backend for Download {
        fn max_bytes(&self) -> u64 {
            MAX_BYTES
        }

        fn offers(&self, shape: &Shape) -> Vec<Offer> {
            let offer = |sizes| Offer {
                params: Params::default(),
                cost: Cost { sizes, ..Cost::default() },
            };
            sizes(shape).map(offer).into_iter().collect()
        }

        fn build(&self, setup: &Setup, rows: &dyn Rows, _: &dyn SegmentSink) -> Result<Built> {
            let mut hint = Vec::with_capacity(setup.shape.bytes() as usize);
            (0..setup.shape.rows).for_each(|row| hint.extend_from_slice(rows.row(0, row)));
            Ok(Built { params: Params::default(), hint })
        }

        fn open(&self, _: &Setup, segments: Vec<Segment>) -> Result<Box<dyn Answerer>> {
            ensure!(segments.is_empty(), Storage, "a table that is downloaded has no segments");
            Ok(Box::new(Download))
        }
    }

    impl Answerer for Download {
        fn answer(&self, jobs: &[Job]) -> Vec<Result<Vec<u8>>> {
            let refusal = ErrorKind::InvalidQuery.because("this dataset takes no queries");
            let answer = |job: &Job| job.query.is_empty().then(Vec::new).ok_or(refusal.clone());
            jobs.iter().map(answer).collect()
        }
    }
}
