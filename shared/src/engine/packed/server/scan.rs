//! Scans and packs every block for many queries in one pass.

use std::ops::Range;

use rayon::prelude::*;

use super::super::geometry::Geometry;
use super::super::params::{DEGREE, KEY_BITS, Q};
use super::super::query::QueryPart;
use super::super::ring::switch_up;
use super::block::{Block, SegmentRanges};
use super::poly::{self, Aligned, Ntt};
use super::received::Query;
use crate::Result;
use crate::engine::{Job, Segment};
use crate::error::ensure;
use crate::kernel::{Kernel, PACK_BITS, ScanVector, matrix};

// The kernel's product is right modulo the power of two that the packing key is sent in.
const _: () = assert!(KEY_BITS == PACK_BITS);

/// The RLWE ciphertext that a block is packed into, in coefficient form.
#[derive(Clone, Copy)]
pub struct Ciphertext<'a> {
    /// Words straight from a segment, to be read through [`poly::stored_residue`].
    pub mask: &'a [u64],
    /// One residue for each column of the block. The remaining coefficients count as zeros.
    pub body: &'a [u64],
}

/// What every block needs of a query.
struct Operands {
    /// The bodies of the selection vector, modulo `2^k`.
    selection: ScanVector,
    /// The coefficients of the key's body, modulo 2^44.
    packing_key: Vec<u64>,
    conjugation_key: Option<Box<Ntt>>,
}

impl Operands {
    fn new(geometry: &Geometry, query: Query) -> Self {
        let selection = query.values_from(geometry, QueryPart::Selection(0));
        let selection: Vec<_> =
            selection.take(geometry.selection_len()).map(|entry| entry as u32).collect();
        Self {
            selection: Kernel::active().scan_vector(&selection, geometry.selection_bits),
            packing_key: query.values_from(geometry, QueryPart::PackingKey).take(DEGREE).collect(),
            conjugation_key: geometry.wide.then(|| query.body(geometry, QueryPart::ConjugationKey)),
        }
    }
}

/// Some or all of a table's blocks.
pub struct Scanner {
    geometry: Geometry,
    blocks: Vec<(Block, Segment)>,
}

impl Scanner {
    pub fn new(geometry: Geometry, blocks: Vec<Block>, segments: Vec<Segment>) -> Result<Self> {
        check_segments(&geometry, &blocks, &segments)?;
        Ok(Self { geometry, blocks: blocks.into_iter().zip(segments).collect() })
    }

    /// Gives `finish` each well-formed job's ciphertexts, one for each block of these sheets.
    pub fn answer(
        &self,
        jobs: &[Job],
        sheets: Range<usize>,
        finish: impl Fn(Query, &[Ciphertext]) -> Vec<u8> + Sync,
    ) -> Vec<Result<Vec<u8>>> {
        let queries: Vec<_> =
            jobs.iter().map(|job| Query::new(&self.geometry, job.query)).collect();
        let valid: Vec<_> = queries.iter().flatten().copied().collect();
        let operands: Vec<_> =
            valid.par_iter().map(|&query| Operands::new(&self.geometry, query)).collect();
        let [start, end] = [sheets.start, sheets.end]
            .map(|sheet| self.blocks.partition_point(|(block, _)| block.sheet < sheet));
        let blocks = if valid.is_empty() { &[][..] } else { &self.blocks[start..end] };
        let bodies: Vec<_> = blocks
            .par_iter()
            .with_max_len(1)
            .map(|(block, segment)| self.scan_and_pack(block, segment, &operands))
            .collect();
        let answers = valid.par_iter().enumerate().map(|(index, &query)| {
            let ciphertexts = blocks.iter().zip(&bodies).map(|((block, segment), bodies)| {
                let mask = bytemuck::cast_slice(
                    &segment[SegmentRanges::new(&self.geometry, block.width).mask],
                );
                Ciphertext { mask, body: &bodies[index] }
            });
            finish(query, &ciphertexts.collect::<Vec<_>>())
        });
        let mut answers = answers.collect::<Vec<_>>().into_iter();
        let next =
            |query: Result<_>| query.map(|_| answers.next().expect("one for each valid query"));
        queries.into_iter().map(next).collect()
    }

    /// The body of the block's ciphertext for each query: equations (7) and (14).
    ///
    /// The sums wrap. That loses nothing, since only the low `k` bits of the scan and the low 44
    /// bits of the packing product are used.
    fn scan_and_pack(&self, block: &Block, segment: &[u8], queries: &[Operands]) -> Vec<Vec<u64>> {
        let (geometry, kernel) = (&self.geometry, Kernel::active());
        let (ranges, height) = (SegmentRanges::new(geometry, block.width), geometry.height());

        // `H * key` is modulo 2^44 and the scan is modulo 2^k. Shifting the scan up puts both on
        // one scale, so that their sum needs only one switch to `q`.
        let keys: Vec<_> = queries.iter().map(|query| &query.packing_key[..]).collect();
        let mut bodies = kernel.pack(&segment[ranges.packing], &keys);
        let selections: Vec<_> = queries.iter().map(|query| &query.selection).collect();
        for (table, columns) in block.tables(geometry) {
            let data =
                &segment[matrix::bytes(height, columns.start)..matrix::bytes(height, columns.end)];
            let sums = kernel.scan(data, height, &selections, table * height);
            for (body, sums) in bodies.iter_mut().zip(sums) {
                for (x, sum) in body[columns.clone()].iter_mut().zip(sums) {
                    *x = x.wrapping_add(u64::from(sum) << (PACK_BITS - geometry.selection_bits));
                }
            }
        }
        for body in &mut bodies {
            body.truncate(block.width);
            body.iter_mut().for_each(|x| *x = switch_up(*x & ((1 << PACK_BITS) - 1), PACK_BITS));
        }

        // The last term of equation (14), which only a wide block has.
        if geometry.wide {
            let digit: &[u64] = bytemuck::cast_slice(&segment[ranges.conjugation_digit]);
            let digit = Ntt::boxed(digit.iter().map(|&word| poly::stored_residue(word)));
            let product = &mut Aligned([0; DEGREE]).0;
            let keys = queries.iter().flat_map(|query| &query.conjugation_key);
            for (body, key) in bodies.iter_mut().zip(keys) {
                poly::sum_of_products(product, [(&*digit, &**key)]);
                body.iter_mut().zip(&*product).for_each(|(x, &y)| *x = Q.add(*x, y));
            }
        }
        bodies
    }
}

/// Refuses segments of the wrong length, or that are not aligned for reading as `u64`.
pub fn check_segments(geometry: &Geometry, blocks: &[Block], segments: &[Segment]) -> Result<()> {
    let fits = |(block, segment): (&Block, &Segment)| {
        segment.len() == SegmentRanges::new(geometry, block.width).bytes()
            && segment.as_ptr().addr() % 8 == 0
    };
    let all_fit = blocks.len() == segments.len() && blocks.iter().zip(segments).all(fits);
    ensure!(all_fit, Storage, "the segments do not have the sizes that the manifest implies");
    Ok(())
}
