//! Does everything that does not depend on a query: the whole mask side of scanning and packing.

use bytemuck::{cast_mut, cast_slice_mut};
use rayon::prelude::*;

use super::super::field::Field;
use super::super::grid::Grid;
use super::super::ring::{
    DEGREE, INVERSE_OF_FIVE, MASK_GADGET_BITS, MINUS_ONE, Poly, Q, automorphism, reduce,
};
use super::block::{Block, Parts, overlaps};
use super::poly::{self, Aligned, Polys, Turn, conjugate, digit, input_place, ring_fft, shift};
use super::{noise, offers};
use crate::engine::{AlignedBytes, Segment, SegmentSink};
use crate::kernel::matrix::{self, STRIP_COLUMNS};
use crate::kernel::{Kernel, pack_word};
use crate::table::{Params, Rows};
use crate::{ErrorKind, Result};

/// The order of 5 modulo `2 * DEGREE`: so many images of the secret go into a packed ciphertext.
const IMAGES: usize = DEGREE / 2;

/// Preprocesses blocks, and gives the parameters at which all of them decode. A block whose
/// data is that of its segment in `before` is left as it is.
pub fn write_blocks(
    grid: &Grid,
    seed: &[u8; 32],
    blocks: &[Block],
    rows: &dyn Rows,
    before: &[Segment],
    out: &dyn SegmentSink,
) -> Result<Params> {
    let masks = Masks::new(grid, seed);
    let write = |worker: &mut Worker, block: &Block| {
        let data = worker.arrange(block, rows);
        if before.get(block.segment).is_some_and(|segment| segment.starts_with(data)) {
            return Ok(0);
        }
        let (segment, energy) = worker.preprocess(block)?;
        out.put(block.segment, segment).map(|()| energy)
    };
    let energies = blocks.par_iter().map_init(|| Worker::new(grid, &masks), write);
    let energy = energies.try_reduce(|| 0, |a, b| Ok(a.max(b)))?;
    let weight_bits = noise::weight_bits(grid, energy as f64).ok_or_else(|| {
        ErrorKind::InvalidInput.because("this table is too noisy to decode with these parameters")
    })?;
    Ok(offers::params(&Grid { weight_bits: weight_bits.max(grid.weight_bits), ..*grid }))
}

/// The public polynomials, transformed.
struct Masks {
    /// Conjugated, and divided by the factor that packing multiplies in.
    weights: Polys<u64>,
    key: Vec<u64>,
    conjugate: Vec<u64>,
}

impl Masks {
    fn new(grid: &Grid, seed: &[u8; 32]) -> Self {
        let scale = Q.inverse(grid.block_columns() as u64);
        let mut weights = Polys::zeroed(grid.weights().div_ceil(DEGREE));
        weights.par_iter_mut().enumerate().for_each(|(index, weights)| {
            let mask = Field::Weights(index).mask(seed);
            let mask = std::array::from_fn(|i| Q.mul(mask[i], scale) as i64);
            weights
                .iter_mut()
                .zip(automorphism(&mask, MINUS_ONE))
                .for_each(|(to, x)| *to = Q.lift(x));
            poly::forward(weights);
        });
        Self {
            weights,
            key: poly::transformed(Field::Key.mask(seed)),
            conjugate: poly::transformed(Field::Conjugate.mask(seed)),
        }
    }
}

/// One thread's buffers, which are too large to allocate for each block.
struct Worker<'a> {
    grid: &'a Grid,
    masks: &'a Masks,
    segment: AlignedBytes,
    /// One, or two for wide blocks.
    chains: Vec<Chain>,
}

impl<'a> Worker<'a> {
    fn new(grid: &'a Grid, masks: &'a Masks) -> Self {
        let widest = grid.columns(0).min(grid.block_columns());
        let turns = [Turn::Forward, Turn::Backward].into_iter().take(1 + usize::from(grid.wide));
        let chain =
            |turn| Chain { turn, terms: Polys::zeroed(IMAGES), trail: Polys::zeroed(IMAGES) };
        let segment = AlignedBytes::zeroed(Parts::new(grid, widest).bytes());
        Self { grid, masks, segment, chains: turns.map(chain).collect() }
    }

    /// Writes the block's data, which starts its segment.
    fn arrange(&mut self, block: &Block, rows: &dyn Rows) -> &[u8] {
        let data = &mut self.segment[Parts::new(self.grid, block.width).data];
        let pieces = block.pieces(self.grid);
        matrix::arrange(self.grid.height(), data, |offset, out| {
            for (piece, row) in pieces.iter().filter_map(|piece| piece.at(offset)) {
                let bytes = &rows.row(piece.table, row)[piece.row_bytes.clone()];
                out[piece.first_column..][..bytes.len()].copy_from_slice(bytes);
            }
        });
        data
    }

    /// Gives the whole segment, and the largest sum of squares of any of its columns.
    fn preprocess(&mut self, block: &Block) -> Result<(&[u8], u64)> {
        let parts = Parts::new(self.grid, block.width);
        let energy = self.spread_columns(block, &parts);

        let mut mask = self.chains[0].switch_keys(&self.masks.key);
        if let Some(backward) = self.chains.get_mut(1) {
            let mut other =
                backward.switch_keys(&self.masks.key).map(|x| digit(x, MASK_GADGET_BITS));
            conjugate(&mut other);
            let (mut other, mut product) = (other.map(|x| Q.lift(x)), [0; DEGREE]);
            cast_slice_mut(&mut self.segment[parts.conjugate_digit.clone()])
                .copy_from_slice(&other);
            poly::forward(&mut other);
            poly::sum_of_products(&mut product, &[(&other, &self.masks.conjugate)]);
            mask.iter_mut().zip(product).for_each(|(x, y)| *x = Q.add(*x, y));
        }
        cast_slice_mut(&mut self.segment[parts.mask.clone()]).copy_from_slice(&mask);
        compile(&self.chains, cast_slice_mut(&mut self.segment[parts.packing.clone()]))?;
        Ok((&self.segment[..parts.bytes()], energy))
    }

    /// Computes the mask of each column's scan, and adds it to the chains at the column's shift.
    fn spread_columns(&mut self, block: &Block, parts: &Parts) -> u64 {
        let height = self.grid.height();
        let mut column = vec![0; height];
        let mut stretches: Polys<u64> = Polys::zeroed(height.div_ceil(DEGREE) + 1);
        let (mask, mut most) = (&mut Aligned([0u64; DEGREE]).0, 0);
        self.chains.iter_mut().for_each(|chain| chain.terms.as_flattened_mut().fill(0));
        for (table, columns) in block.tables(self.grid) {
            let spans: Vec<_> = overlaps(table * height..(table + 1) * height, DEGREE).collect();
            for index in columns {
                matrix::read_column(&self.segment[parts.data.clone()], index, &mut column);
                let (mut pairs, mut energy) = (Vec::with_capacity(spans.len()), 0);
                for ((at, rows), stretch) in spans.iter().zip(&mut *stretches) {
                    let offset = (table * height + rows.start) % DEGREE;
                    energy += place(&column[rows.clone()], stretch, offset);
                    poly::forward(stretch);
                    pairs.push((&stretch[..], &self.masks.weights[*at][..]));
                }
                most = most.max(energy);
                poly::sum_of_products(mask, &pairs);
                let mask: &mut Poly<i64> = cast_mut(mask);
                Kernel::active().vectorised(
                    #[inline(always)]
                    || {
                        conjugate(mask);
                        for chain in &mut self.chains {
                            let term = &mut chain.terms[input_place(index % IMAGES, IMAGES)];
                            shift(term, mask, chain.turn.of(index), |old, new| old + new);
                        }
                    },
                );
            }
        }
        most
    }
}

/// Makes `bytes` the coefficients from `offset` on, among zeros. Gives their sum of squares.
fn place(bytes: &[i8], poly: &mut Poly<u64>, offset: usize) -> u64 {
    poly[..offset].fill(0);
    poly[offset + bytes.len()..].fill(0);
    Kernel::active().vectorised(
        #[inline(always)]
        || {
            for (to, &byte) in poly[offset..].iter_mut().zip(bytes) {
                *to = Q.lift(byte.into());
            }
            bytes.iter().map(|&byte| i32::from(byte).pow(2)).sum::<i32>() as u64
        },
    )
}

/// The key switches that take every image of the secret back to the secret itself.
struct Chain {
    turn: Turn,
    /// The shifted column masks, and after the FFT the factor of each image.
    terms: Polys<i64>,
    /// The digits that the client's key will be multiplied by.
    trail: Polys<i32>,
}

impl Chain {
    /// Gives the packed ciphertext's mask, and leaves the transformed trail.
    fn switch_keys(&mut self, key_mask: &[u64]) -> Poly<u64> {
        // The powers of 5 are the numbers `4 * slot + 1`.
        let slot = |power: usize| power / 4;
        let times = |a: usize, b: usize| a * b % (2 * DEGREE);
        ring_fft(&mut self.terms, self.turn);
        self.trail[input_place(slot(INVERSE_OF_FIVE), IMAGES)].fill(0);
        let [carried, image] = &mut Aligned([[0u64; DEGREE]; 2]).0;
        let digits = &mut Aligned([0i32; DEGREE]).0;
        // Step `i`, from 1023 down to 1, has `5^-i` and `5^(i - 1)`.
        let (mut inverse_power, mut power) = (1, INVERSE_OF_FIVE);
        for _ in 1..IMAGES {
            (inverse_power, power) = (times(inverse_power, 5), times(power, INVERSE_OF_FIVE));
            let term = &self.terms[slot(inverse_power)];
            let trail = &mut self.trail[input_place(slot(power), IMAGES)];
            Kernel::active().vectorised(
                #[inline(always)]
                || {
                    for ((to, &carried), &term) in digits.iter_mut().zip(&*carried).zip(term) {
                        *to = digit(reduce(carried as i64 + term), MASK_GADGET_BITS) as i32;
                    }
                    for (to, from) in trail.iter_mut().zip(automorphism(digits, inverse_power)) {
                        *to = from;
                    }
                    for (to, from) in image.iter_mut().zip(automorphism(digits, INVERSE_OF_FIVE)) {
                        *to = Q.lift(from.into());
                    }
                },
            );
            poly::forward(image);
            poly::sum_of_products(carried, &[(image, key_mask)]);
        }
        ring_fft(&mut self.trail, Turn::Forward);
        std::array::from_fn(|i| reduce(carried[i] as i64 + self.terms[0][i]))
    }
}

/// The body side of the chains is linear in the client's key: this writes it as a matrix.
fn compile(chains: &[Chain], packing: &mut [[u32; STRIP_COLUMNS]]) -> Result<()> {
    let (mut column, mut other, mut overflowed) = ([0; DEGREE], [0; DEGREE], false);
    for x in 0..DEGREE {
        shift(&mut column, &chains[0].trail[x % IMAGES], x, |_, new| new);
        if let Some(backward) = chains.get(1) {
            shift(&mut other, &backward.trail[x % IMAGES], x, |_, new| new);
            conjugate(&mut other);
            for (entry, &other) in column.iter_mut().zip(&other) {
                let (sum, overflow) = entry.overflowing_add(other);
                (*entry, overflowed) = (sum, overflowed | overflow);
            }
        }
        for (strip, entries) in packing.chunks_exact_mut(DEGREE).zip(column.as_chunks().0) {
            strip[x] = entries.map(pack_word);
        }
    }
    // Forty standard deviations away, unless the data was made for it.
    ErrorKind::InvalidInput.unless(!overflowed, "this table overflows the packing matrix")
}
