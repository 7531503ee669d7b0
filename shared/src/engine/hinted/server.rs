//! Stores the matrix, makes the hint and answers queries. The last two are the same scan.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::{Grid, read_rounded, write_rounded};
use super::public::PublicMatrix;
use super::{Scheme, offers};
use crate::engine::{
    AlignedBytes, Answerer, Backend, Built, Job, Offer, Segment, SegmentSink, Setup,
};
use crate::kernel::matrix::{self, STRIP_COLUMNS};
use crate::kernel::{Kernel, Weights};
use crate::table::{Rows, Shape};
use crate::{ErrorKind, Result};

/// Columns of the public matrix that share one pass over a segment.
const COLUMNS_PER_PASS: usize = 16;
/// About how much of a segment one thread scans at a time.
const TASK_BYTES: usize = 4 << 20;

/// How the matrix is cut into segments: each holds a stretch of whole rows.
pub(super) struct Stretches {
    height: usize,
    width: usize,
    rows_each: usize,
}

impl Stretches {
    pub fn new(grid: &Grid) -> Self {
        // Few enough rows that their weights stay in cache, and enough to repay adding up the sums.
        let rows_each = ((64 << 20) / grid.width).clamp(1024, 8192).next_multiple_of(1024);
        Self { height: grid.height, width: grid.width, rows_each }
    }

    fn iter(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let firsts = (0..self.height).step_by(self.rows_each);
        firsts.map(|first| first..self.height.min(first + self.rows_each))
    }

    fn bytes(&self, rows: &Range<usize>) -> usize {
        matrix::bytes(rows.len(), self.width)
    }

    pub fn total_bytes(&self) -> u64 {
        self.iter().map(|rows| self.bytes(&rows) as u64).sum()
    }
}

impl Backend for Scheme {
    fn offers(&self, shape: &Shape) -> Vec<Offer> {
        offers::offers(*self, shape)
    }

    fn build(&self, setup: &Setup, table: &dyn Rows, out: &dyn SegmentSink) -> Result<Built> {
        let grid = Grid::open(*self, setup)?;
        let public = PublicMatrix::new(self, &setup.seed);
        let stretches = Stretches::new(&grid);
        let mut products = vec![vec![0; grid.width]; self.dimension];
        for (index, rows) in stretches.iter().enumerate() {
            let mut segment = AlignedBytes::zeroed(stretches.bytes(&rows));
            matrix::arrange(rows.len(), &mut segment, |row, bytes| {
                let table_rows = ((rows.start + row) as u64..grid.shape.rows).step_by(grid.height);
                let folds = bytes.chunks_exact_mut(grid.shape.row_bytes as usize);
                for (fold, table_row) in folds.zip(table_rows) {
                    fold.copy_from_slice(table.row(0, table_row));
                }
            });
            add_public_products(&public, &segment, rows, &mut products);
            out.put(index, &segment)?;
        }
        Ok(Built { params: setup.params.clone(), hint: write_hint(&grid, &products) })
    }

    fn open(&self, setup: &Setup, segments: Vec<Segment>) -> Result<Box<dyn Answerer>> {
        let grid = Grid::open(*self, setup)?;
        let stretches = Stretches::new(&grid);
        let expected = stretches.iter().map(|rows| stretches.bytes(&rows));
        let whole = segments.iter().map(|segment| segment.len()).eq(expected);
        ErrorKind::Storage.unless(whole, "the segments do not match the table's shape")?;
        Ok(Box::new(Server { grid, segments: stretches.iter().zip(segments).collect() }))
    }
}

/// Adds a segment's share of `Tᵀ·A` to `products`, which has a run for each column of `A`.
fn add_public_products(
    public: &PublicMatrix,
    segment: &[u8],
    rows: Range<usize>,
    products: &mut [Vec<u32>],
) {
    let kernel = Kernel::active();
    products.par_chunks_mut(COLUMNS_PER_PASS).enumerate().for_each(|(pass, products)| {
        let mut entries = vec![0; rows.len()];
        let weigh = |offset| {
            public.read(pass * COLUMNS_PER_PASS + offset, rows.start, &mut entries);
            kernel.weights(&entries, u32::BITS)
        };
        let weights: Vec<Weights> = (0..products.len()).map(weigh).collect();
        let weights: Vec<&Weights> = weights.iter().collect();
        add_all(products, 0, &kernel.scan(segment, rows.len(), &weights, 0));
    });
}

fn write_hint(grid: &Grid, products: &[Vec<u32>]) -> Vec<u8> {
    let mut hint = Vec::with_capacity(grid.sizes().hint as usize);
    for column in 0..grid.width {
        write_rounded(products.iter().map(|run| run[column]), grid.precision.hint, &mut hint);
    }
    hint
}

/// Adds each part to its total, from a column on. Padding past a total's end is dropped.
fn add_all(totals: &mut [Vec<u32>], first_column: usize, parts: &[Vec<u32>]) {
    for (total, part) in totals.iter_mut().zip(parts) {
        for (total, &part) in total[first_column..].iter_mut().zip(part) {
            *total = total.wrapping_add(part);
        }
    }
}

struct Server {
    grid: Grid,
    segments: Vec<(Range<usize>, Segment)>,
}

impl Server {
    /// The column sums under each query, right in their low `precision.query` bits.
    fn scan(&self, queries: &[&[u8]]) -> Vec<Vec<u32>> {
        let (kernel, bits) = (Kernel::active(), self.grid.precision.query);
        let zeros = || vec![vec![0; self.grid.width]; queries.len()];
        let tasks = self.segments.par_iter().flat_map(|(rows, segment)| {
            // Weights are unpacked a stretch at a time, so that they never leave the cache.
            // A stretch starts at a multiple of 8 rows, and so on a byte of the query.
            let weigh = |query: &&[u8]| {
                let words = read_rounded(&query[rows.start / 8 * bits as usize..], bits);
                let values = words.take(rows.len()).map(|word| word >> (32 - bits));
                kernel.weights(&values.collect::<Vec<_>>(), bits)
            };
            let weights: Vec<Weights> = queries.iter().map(weigh).collect();
            let strip_bytes = matrix::bytes(rows.len(), STRIP_COLUMNS);
            let strips = TASK_BYTES.div_ceil(strip_bytes);
            segment.par_chunks(strips * strip_bytes).enumerate().map(move |(task, bytes)| {
                let weights: Vec<&Weights> = weights.iter().collect();
                (task * strips * STRIP_COLUMNS, kernel.scan(bytes, rows.len(), &weights, 0))
            })
        });
        let add = |mut totals: Vec<Vec<u32>>, (first_column, parts): (usize, Vec<Vec<u32>>)| {
            add_all(&mut totals, first_column, &parts);
            totals
        };
        tasks.fold(zeros, add).reduce(zeros, |totals, parts| add(totals, (0, parts)))
    }
}

impl Answerer for Server {
    fn answer(&self, jobs: &[Job]) -> Vec<Result<Vec<u8>>> {
        let precision = self.grid.precision;
        let whole = |query: &&[u8]| query.len() as u64 == self.grid.sizes().query;
        let queries: Vec<&[u8]> = jobs.iter().map(|job| job.query).filter(whole).collect();
        let mut sums =
            if queries.is_empty() { Vec::new() } else { self.scan(&queries) }.into_iter();
        let answer = |job: &Job| {
            ErrorKind::InvalidQuery.unless(whole(&job.query), "the query has the wrong length")?;
            let sums = sums.next().expect("every whole query was scanned");
            let words = sums.into_iter().map(|sum| sum << (32 - precision.query));
            let mut answer = Vec::new();
            write_rounded(words, precision.answer, &mut answer);
            Ok(answer)
        };
        jobs.iter().map(answer).collect()
    }
}
