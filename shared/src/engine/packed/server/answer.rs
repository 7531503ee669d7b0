//! Scans and packs every block for many queries in one pass.

use rayon::prelude::*;

use super::super::field::{Field, KEY_BITS};
use super::super::grid::Grid;
use super::super::ring::{DEGREE, Q, up};
use super::block::{Block, Parts};
use super::poly;
use super::select::{Ciphertext, Selector};
use crate::engine::{Answerer, Job, Segment};
use crate::kernel::{Kernel, PACK_BITS, Weights, matrix};
use crate::math::bits;
use crate::{ErrorKind, Result};

const _: () = assert!(KEY_BITS == PACK_BITS);

/// A query's bytes, which have the right length. Any such bytes are a valid query.
#[derive(Clone, Copy)]
pub struct Query<'a>(&'a [u8]);

impl<'a> Query<'a> {
    pub fn new(grid: &Grid, bytes: &'a [u8]) -> Result<Self> {
        let whole = bytes.len() as u64 == grid.sizes().query;
        ErrorKind::InvalidQuery
            .unless(whole, "the query has the wrong length")
            .map(|()| Self(bytes))
    }

    /// The rounded values from a field's first to the query's end, read at that field's width.
    fn values_from(self, grid: &Grid, field: Field) -> impl Iterator<Item = u64> + 'a {
        let before = grid.fields().into_iter().take_while(|&other| other != field);
        let start =
            before.map(|other| grid.sent(other)).map(|(count, bits)| count * bits as usize / 8);
        bits::unpack(&self.0[start.sum()..], grid.sent(field).1)
    }

    /// A field other than the weights, modulo `q` and transformed.
    pub fn polynomial(self, grid: &Grid, field: Field) -> Vec<u64> {
        let (count, bits) = grid.sent(field);
        poly::transformed(self.values_from(grid, field).take(count).map(|y| up(y, bits)).collect())
    }
}

/// What every block needs of a query.
struct Operands {
    weights: Weights,
    key: Vec<u64>,
    conjugate: Option<Vec<u64>>,
}

impl Operands {
    fn new(grid: &Grid, query: Query) -> Self {
        let weights = query.values_from(grid, Field::Weights(0)).take(grid.weights());
        let weights: Vec<_> = weights.map(|weight| weight as u32).collect();
        Self {
            weights: Kernel::active().weights(&weights, grid.weight_bits),
            key: query.values_from(grid, Field::Key).take(DEGREE).collect(),
            conjugate: grid.wide.then(|| query.polynomial(grid, Field::Conjugate)),
        }
    }
}

/// Some or all of a table's blocks.
pub struct Scanner {
    grid: Grid,
    blocks: Vec<(Block, Segment)>,
}

impl Scanner {
    pub fn new(grid: Grid, blocks: Vec<Block>, segments: Vec<Segment>) -> Result<Self> {
        check_segments(&grid, &blocks, &segments)?;
        Ok(Self { grid, blocks: blocks.into_iter().zip(segments).collect() })
    }

    /// Gives `finish` each well-formed job's ciphertexts, one for each block.
    pub fn answer(
        &self,
        jobs: &[Job],
        finish: impl Fn(Query, &[Ciphertext]) -> Vec<u8> + Sync,
    ) -> Vec<Result<Vec<u8>>> {
        let queries: Vec<_> = jobs.iter().map(|job| Query::new(&self.grid, job.query)).collect();
        let sound: Vec<_> = queries.iter().flatten().copied().collect();
        let operands: Vec<_> =
            sound.par_iter().map(|&query| Operands::new(&self.grid, query)).collect();
        let blocks = if sound.is_empty() { &[][..] } else { &self.blocks };
        let bodies: Vec<_> = blocks
            .par_iter()
            .with_max_len(1)
            .map(|(block, segment)| self.scan_and_pack(block, segment, &operands))
            .collect();
        let answers = sound.par_iter().enumerate().map(|(index, &query)| {
            let ciphertexts = blocks.iter().zip(&bodies).map(|((block, segment), bodies)| {
                let mask = bytemuck::cast_slice(&segment[Parts::new(&self.grid, block.width).mask]);
                Ciphertext { mask, body: &bodies[index] }
            });
            finish(query, &ciphertexts.collect::<Vec<_>>())
        });
        let mut answers = answers.collect::<Vec<_>>().into_iter();
        let next =
            |query: Result<_>| query.map(|_| answers.next().expect("one for each sound query"));
        queries.into_iter().map(next).collect()
    }

    /// The body of the block's ciphertext for each query.
    fn scan_and_pack(&self, block: &Block, segment: &[u8], queries: &[Operands]) -> Vec<Vec<u64>> {
        let (grid, kernel) = (&self.grid, Kernel::active());
        let (parts, height) = (Parts::new(grid, block.width), grid.height());

        // Both products are fractions of `q`, so they add modulo 2^44 and are scaled up once.
        let keys: Vec<_> = queries.iter().map(|query| &query.key[..]).collect();
        let mut bodies = kernel.pack(&segment[parts.packing], &keys);
        let weights: Vec<_> = queries.iter().map(|query| &query.weights).collect();
        for (table, columns) in block.tables(grid) {
            let data =
                &segment[matrix::bytes(height, columns.start)..matrix::bytes(height, columns.end)];
            let sums = kernel.scan(data, height, &weights, table * height);
            for (body, sums) in bodies.iter_mut().zip(sums) {
                for (x, sum) in body[columns.clone()].iter_mut().zip(sums) {
                    *x = x.wrapping_add(u64::from(sum) << (PACK_BITS - grid.weight_bits));
                }
            }
        }
        for body in &mut bodies {
            body.truncate(block.width);
            body.iter_mut().for_each(|x| *x = up(*x & ((1 << PACK_BITS) - 1), PACK_BITS));
        }

        if grid.wide {
            let digit: &[u64] = bytemuck::cast_slice(&segment[parts.conjugate_digit]);
            let digit = poly::transformed(digit.iter().map(|&word| poly::stored(word)).collect());
            let mut product = vec![0; DEGREE];
            for (body, key) in
                bodies.iter_mut().zip(queries.iter().flat_map(|query| &query.conjugate))
            {
                poly::sum_of_products(&mut product, &[(&digit, key)]);
                body.iter_mut().zip(&product).for_each(|(x, &y)| *x = Q.add(*x, y));
            }
        }
        bodies
    }
}

pub fn check_segments(grid: &Grid, blocks: &[Block], segments: &[Segment]) -> Result<()> {
    let fits = |(block, segment): (&Block, &Segment)| {
        segment.len() == Parts::new(grid, block.width).bytes() && segment.as_ptr().addr() % 8 == 0
    };
    let all_fit = blocks.len() == segments.len() && blocks.iter().zip(segments).all(fits);
    ErrorKind::Storage
        .unless(all_fit, "the segments do not have the sizes that the manifest implies")
}

/// A whole table in service.
pub struct Table {
    pub blocks: Scanner,
    pub selector: Selector,
}

impl Answerer for Table {
    fn answer(&self, jobs: &[Job]) -> Vec<Result<Vec<u8>>> {
        self.blocks.answer(jobs, |query, ciphertexts| self.selector.answer(query, ciphertexts))
    }
}
