//! Does everything that does not depend on a query: equations (8) and (10) to (13).
//!
//! A ciphertext's mask depends only on the table and on the public masks of the query. So the whole
//! mask side of scanning and packing is computed here, once for each block. What is left for a
//! query is to multiply its packing key by the matrix `H`.

use bytemuck::cast_slice_mut;
use rayon::prelude::*;

use super::super::geometry::Geometry;
use super::super::params::{DEGREE, MASK_GADGET_BITS, Q};
use super::super::query::QueryPart;
use super::super::ring::{INVERSE_OF_FIVE, Poly, automorphism, reduce};
use super::block::{Block, SegmentRanges, overlaps};
use super::poly::{
    self, Aligned, Ntt, Polys, TwiddleSign, bit_reversed, conjugate, gadget_digit, ring_fft, shift,
};
use super::{noise, offers};
use crate::engine::{AlignedBytes, Segment, SegmentSink};
use crate::error::ensure;
use crate::kernel::columns::{Multiplier, Piece};
use crate::kernel::matrix::{self, STRIP_COLUMNS};
use crate::kernel::{Kernel, pack_word};
use crate::table::{Params, Rows};
use crate::{ErrorKind, Result};

/// The order of 5 modulo `2 * DEGREE`, which is the number of terms in a chain.
const CHAIN_TERMS: usize = DEGREE / 2;

/// Preprocesses blocks, and gives parameters with which all of them decode. A block is skipped if
/// its segment in `before` already holds the same data.
pub fn write_blocks(
    geometry: &Geometry,
    seed: &[u8; 32],
    blocks: &[Block],
    rows: &dyn Rows,
    before: &[Segment],
    out: &dyn SegmentSink,
) -> Result<Params> {
    let masks = PublicMasks::new(geometry, seed);
    let write = |worker: &mut Worker, block: &Block| {
        let data = worker.arrange(block, rows);
        if before.get(block.segment).is_some_and(|segment| segment.starts_with(data)) {
            return Ok(0);
        }
        let (segment, squared_norm) = worker.preprocess(block)?;
        out.put(block.segment, segment).map(|()| squared_norm)
    };
    let squared_norms = blocks.par_iter().map_init(|| Worker::new(geometry, &masks), write);
    let squared_norm = squared_norms.try_reduce(|| 0, |a, b| Ok(a.max(b)))?;
    let selection_bits = noise::selection_bits(geometry, squared_norm as f64).ok_or_else(|| {
        ErrorKind::InvalidInput.because("this table is too noisy to decode with these parameters")
    })?;
    Ok(offers::params(&Geometry {
        selection_bits: selection_bits.max(geometry.selection_bits),
        ..*geometry
    }))
}

/// The public masks that preprocessing multiplies by.
struct PublicMasks {
    /// `tau_-1(A_u) / n` for each polynomial of the selection vector. Conjugating and scaling these
    /// few polynomials spares doing so for each piece of each column.
    selection: Vec<Multiplier>,
    packing_key: Box<Ntt>,
    conjugation_key: Box<Ntt>,
}

impl PublicMasks {
    fn new(geometry: &Geometry, seed: &[u8; 32]) -> Self {
        let scale = Q.inverse(geometry.block_columns() as u64);
        let multiplier = |index| {
            let mask = QueryPart::Selection(index).mask(seed);
            let mut mask = std::array::from_fn(|i| Q.centre(Q.mul(mask[i], scale)));
            conjugate(&mut mask);
            Multiplier::new(&mask)
        };
        let polys = geometry.selection_len().div_ceil(DEGREE);
        let selection = (0..polys).into_par_iter().map(multiplier).collect();
        Self {
            selection,
            packing_key: Ntt::boxed(QueryPart::PackingKey.mask(seed)),
            conjugation_key: Ntt::boxed(QueryPart::ConjugationKey.mask(seed)),
        }
    }
}

/// One thread's buffers, which are too large to allocate for each block.
struct Worker<'a> {
    geometry: &'a Geometry,
    masks: &'a PublicMasks,
    segment: AlignedBytes,
    /// The plus chain, and for wide blocks the minus chain after it.
    chains: Vec<Chain>,
}

impl<'a> Worker<'a> {
    fn new(geometry: &'a Geometry, masks: &'a PublicMasks) -> Self {
        let widest = geometry.columns(0).min(geometry.block_columns());
        let signs = [TwiddleSign::Plus, TwiddleSign::Minus]
            .into_iter()
            .take(1 + usize::from(geometry.wide));
        let segment = AlignedBytes::zeroed(SegmentRanges::new(geometry, widest).bytes());
        Self { geometry, masks, segment, chains: signs.map(Chain::new).collect() }
    }

    /// Writes the block's data, which starts its segment.
    fn arrange(&mut self, block: &Block, rows: &dyn Rows) -> &[u8] {
        let data = &mut self.segment[SegmentRanges::new(self.geometry, block.width).data];
        let slices = block.slices(self.geometry);
        matrix::arrange(self.geometry.height(), data, |offset, out| {
            for (slice, row) in slices.iter().filter_map(|slice| slice.at(offset)) {
                let bytes = &rows.row(slice.table, row)[slice.row_bytes.clone()];
                out[slice.first_column..][..bytes.len()].copy_from_slice(bytes);
            }
        });
        data
    }

    /// Completes the segment. Gives it, and the largest squared norm of any of its columns.
    fn preprocess(&mut self, block: &Block) -> Result<(&[u8], u64)> {
        let ranges = SegmentRanges::new(self.geometry, block.width);
        let squared_norm = self.load_column_masks(block, &ranges);

        // Equation (12). One more key switch joins a wide block's minus chain to its plus chain.
        let mut mask = self.chains[0].switch_keys(&self.masks.packing_key);
        if let Some(minus) = self.chains.get_mut(1) {
            let minus_mask = minus.switch_keys(&self.masks.packing_key);
            let mut digit = minus_mask.map(|x| gadget_digit(x, MASK_GADGET_BITS));
            conjugate(&mut digit);
            let (digit, mut product) = (digit.map(|x| Q.lift(x)), [0; DEGREE]);
            cast_slice_mut(&mut self.segment[ranges.conjugation_digit.clone()])
                .copy_from_slice(&digit);
            poly::sum_of_products(
                &mut product,
                [(&*Ntt::boxed(digit), &*self.masks.conjugation_key)],
            );
            mask.iter_mut().zip(product).for_each(|(x, y)| *x = Q.add(*x, y));
        }
        cast_slice_mut(&mut self.segment[ranges.mask.clone()]).copy_from_slice(&mask);
        write_packing_matrix(
            &self.chains,
            cast_slice_mut(&mut self.segment[ranges.packing.clone()]),
        )?;
        Ok((&self.segment[..ranges.bytes()], squared_norm))
    }

    /// Computes each column's mask `M_c`, equation (8), and loads `X^(±c) * M_c / n` into the
    /// chains as input `c mod 1024` of their ring FFT. Gives the largest squared norm of a column.
    ///
    /// Each column adds less than 2^48 to the size of one input's coefficients.
    fn load_column_masks(&mut self, block: &Block, ranges: &SegmentRanges) -> u64 {
        let (height, mut largest) = (self.geometry.height(), 0);
        let chains = &mut self.chains;
        chains.iter_mut().for_each(|chain| chain.terms.as_flattened_mut().fill(0));
        for (table, columns) in block.tables(self.geometry) {
            for first in columns.clone().step_by(STRIP_COLUMNS) {
                let strip = &self.segment[ranges.data.clone()][matrix::bytes(height, first)..];
                let strip = &strip[..matrix::bytes(height, STRIP_COLUMNS)];
                largest = matrix::squared_norms(strip).into_iter().fold(largest, u64::max);
                // A table's entries may start in the middle of a selection polynomial.
                let covers = overlaps(table * height..(table + 1) * height, DEGREE);
                let pieces = covers.map(|(u, rows)| Piece {
                    tiles: &strip[rows.start * STRIP_COLUMNS..rows.end * STRIP_COLUMNS],
                    offset: (table * height + rows.start) % DEGREE,
                    multiplier: &self.masks.selection[u],
                });
                let (pieces, width): (Vec<_>, _) =
                    (pieces.collect(), STRIP_COLUMNS.min(columns.end - first));
                Kernel::active().column_products(Q, &pieces, width, &mut |at, mask| {
                    load_column_mask(chains, first + at, mask);
                });
            }
        }
        largest
    }
}

fn load_column_mask(chains: &mut [Chain], column: usize, mask: &mut Poly<i64>) {
    Kernel::active().vectorised(
        #[inline(always)]
        || {
            mask.iter_mut().for_each(|x| *x = reduce(*x) as i64);
            // tau_-1(T * tau_-1(A)) is the tau_-1(T) * A of the equation.
            conjugate(mask);
            let input = bit_reversed(column % CHAIN_TERMS, CHAIN_TERMS);
            for chain in chains {
                shift(&mut chain.terms[input], mask, chain.sign.apply(column), |old, new| {
                    old + new
                });
            }
        },
    );
}

/// The 1,023 key switches that take the images `s(X^(5^i))` of the secret back to `s`.
///
/// The powers of 5 modulo 4096 are exactly the numbers `4 * l + 1`. So a sum over those powers of
/// `X^(c * power)` times something is a ring FFT, in which a power has the index `l`.
struct Chain {
    sign: TwiddleSign,
    /// The shifted column masks at first, and after the ring FFT the terms `N_i` of equation (10).
    terms: Polys<i64>,
    /// The gadget digits of equation (11), each under its automorphism, and then their ring FFT.
    digits: Polys<i32>,
}

impl Chain {
    fn new(sign: TwiddleSign) -> Self {
        Self { sign, terms: Polys::zeroed(CHAIN_TERMS), digits: Polys::zeroed(CHAIN_TERMS) }
    }

    /// Equations (10) and (11). Gives the chain's mask `a_0`, and leaves `digits` ready for
    /// [`write_packing_matrix`].
    fn switch_keys(&mut self, key_mask: &Ntt) -> Poly<u64> {
        let fft_index = |power: usize| power / 4;
        let times = |a: usize, b: usize| a * b % (2 * DEGREE);

        // At most 2,048 columns, each below 2^48, so every sum is below 2^59 in size.
        ring_fft(&mut self.terms, self.sign);

        // No step writes the digit for 5^1023, so clear what the last block left there.
        self.digits[bit_reversed(fft_index(INVERSE_OF_FIVE), CHAIN_TERMS)].fill(0);
        // `D_(i+1) * W_K`, which the previous step leaves. Adding `N_i` to it gives `a_i`.
        let carried = &mut Aligned([0u64; DEGREE]).0;
        let digit = &mut Aligned([0i32; DEGREE]).0;
        let mut digit_ntt = Ntt::ZERO;
        // In step `i`, from 1023 down to 1, these are `5^-i` and `5^(i - 1)`.
        let (mut inverse_power, mut power) = (1, INVERSE_OF_FIVE);
        for _ in 1..CHAIN_TERMS {
            (inverse_power, power) = (times(inverse_power, 5), times(power, INVERSE_OF_FIVE));
            let term = &self.terms[fft_index(inverse_power)];
            let kept = &mut self.digits[bit_reversed(fft_index(power), CHAIN_TERMS)];
            digit_ntt.set(|image| {
                Kernel::active().vectorised(
                    #[inline(always)]
                    || {
                        // The digit of `a_i`, taken before any automorphism. It is at most 2^21.
                        for ((to, &carried), &term) in digit.iter_mut().zip(&*carried).zip(term) {
                            *to = gadget_digit(reduce(carried as i64 + term), MASK_GADGET_BITS)
                                as i32;
                        }
                        // `tau_(5^i)` of it is the `tau_(5^(i - 1))(D_i)` of equation (13).
                        for (to, from) in kept.iter_mut().zip(automorphism(digit, inverse_power)) {
                            *to = from;
                        }
                        // `tau_5` of it is `D_i`.
                        for (to, from) in image.iter_mut().zip(automorphism(digit, INVERSE_OF_FIVE))
                        {
                            *to = Q.lift(from.into());
                        }
                    },
                );
            });
            poly::sum_of_products(carried, [(&digit_ntt, key_mask)]);
        }

        // 1,023 digits, each at most 2^21, so every sum is below 2^31 in size.
        ring_fft(&mut self.digits, TwiddleSign::Plus);
        std::array::from_fn(|i| reduce(carried[i] as i64 + self.terms[0][i]))
    }
}

/// Equation (13). Column `x` of a chain's matrix is `X^x` times output `x mod 1024` of the ring FFT
/// of its digits. Only as many rows are written as `packing` has room for.
fn write_packing_matrix(chains: &[Chain], packing: &mut [[u32; STRIP_COLUMNS]]) -> Result<()> {
    // With several columns at a time, each visit to a strip writes a run of cache lines.
    const RUN: usize = 8;
    let (mut columns, mut other, mut overflowed) = ([[0; DEGREE]; RUN], [0; DEGREE], false);
    for first in (0..DEGREE).step_by(RUN) {
        Kernel::active().vectorised(
            #[inline(always)]
            || {
                for (column, x) in columns.iter_mut().zip(first..) {
                    shift(column, &chains[0].digits[x % CHAIN_TERMS], x, |_, new| new);
                    let Some(minus) = chains.get(1) else { continue };
                    shift(&mut other, &minus.digits[x % CHAIN_TERMS], x, |_, new| new);
                    conjugate(&mut other);
                    for (entry, &other) in column.iter_mut().zip(&other) {
                        let (sum, overflow) = entry.overflowing_add(other);
                        (*entry, overflowed) = (sum, overflowed | overflow);
                    }
                }
                for (at, strip) in packing.chunks_exact_mut(DEGREE).enumerate() {
                    for (tile, column) in strip[first..].iter_mut().zip(&columns) {
                        *tile = column.as_chunks().0[at].map(pack_word);
                    }
                }
            },
        );
    }
    // One chain's entries always fit an `i32`, but the sum of two need not. An overflow is 39
    // standard deviations from zero, so only data that was made for the purpose can cause one.
    ensure!(!overflowed, InvalidInput, "this table overflows the packing matrix");
    Ok(())
}
