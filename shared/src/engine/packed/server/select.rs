//! Reduces the ciphertexts of all sheets to those of the wanted one: equations (15) to (17).
//!
//! The ciphertexts are taken as the values of a polynomial at the sheets' monomials. That
//! polynomial is interpolated exactly, and then evaluated at the client's encrypted monomial.

use rayon::prelude::*;

use super::super::geometry::Geometry;
use super::super::params::{
    ANSWER_BODY_BITS, ANSWER_MASK_BITS, BODY_GADGET_BITS, DEGREE, MASK_GADGET_BITS, Q,
};
use super::super::query::QueryPart;
use super::super::ring::{Poly, reduce, switch_down};
use super::poly::{
    self, Aligned, Ntt, Polys, TwiddleSign, bit_reversed, gadget_digit, ring_fft, stored_residue,
};
use super::received::Query;
use super::scan::Ciphertext;
use crate::kernel::Kernel;
use crate::math::bits;

/// The two rows of the RGSW ciphertext, and the gadget that goes with each.
const RGSW_ROWS: [QueryPart; 2] = [QueryPart::RgswMaskRow, QueryPart::RgswBodyRow];
const GADGET_BITS: [u32; 2] = [MASK_GADGET_BITS, BODY_GADGET_BITS];

/// One component of each RGSW row: either both public masks, or both bodies from a query.
pub struct RgswColumn([Box<Ntt>; 2]);

/// The last step of an answer, which needs no segment.
pub struct Selector {
    geometry: Geometry,
    rgsw_masks: RgswColumn,
}

impl Selector {
    pub fn new(geometry: Geometry, seed: &[u8; 32]) -> Self {
        Self { geometry, rgsw_masks: RgswColumn(RGSW_ROWS.map(|row| Ntt::boxed(row.mask(seed)))) }
    }

    /// The answer to a query, from the ciphertexts of the blocks in order. Those are all the blocks
    /// of the sheets that it chooses among.
    pub fn answer(&self, query: Query, blocks: &[Ciphertext]) -> Vec<u8> {
        let widths: Vec<_> = self.geometry.block_widths(0).collect();
        let count = blocks.len().div_ceil(widths.len()).next_power_of_two();
        let rgsw_bodies = self.rgsw_bodies(query);
        let encoded = widths.par_iter().enumerate().map(|(index, &width)| match &rgsw_bodies {
            None => encode(blocks[index].mask, blocks[index].body),
            Some(rgsw_bodies) => {
                let sheets: Vec<_> = blocks.iter().skip(index).step_by(widths.len()).collect();
                let [mask, body] = self.select(&sheets, count, rgsw_bodies);
                encode(&mask, &body[..width])
            }
        });
        encoded.collect::<Vec<_>>().concat()
    }

    /// A query has RGSW rows only if there are several sheets to choose among.
    pub fn rgsw_bodies(&self, query: Query) -> Option<RgswColumn> {
        let read = |row| query.body(&self.geometry, row);
        (self.geometry.sheets > 1).then(|| RgswColumn(RGSW_ROWS.map(read)))
    }

    /// Horner's rule, equation (17), on one block of each sheet, where `count` is `t`. Gives a mask
    /// and a body in `0..q`.
    pub fn select(
        &self,
        sheets: &[&Ciphertext],
        count: usize,
        rgsw_bodies: &RgswColumn,
    ) -> [Poly<u64>; 2] {
        let kernel = Kernel::active();
        let (masks, bodies) = rayon::join(
            || interpolate(sheets.iter().map(|sheet| sheet.mask), count),
            || interpolate(sheets.iter().map(|sheet| sheet.body), count),
        );
        let scale = Q.inverse(count as u64);
        let ciphertext = &mut Aligned([[0; DEGREE]; 2]).0;
        let reduced = &mut Aligned([0; DEGREE]).0;
        let mut digits = [Ntt::ZERO; 2];
        for step in (0..count).rev() {
            // Add `C_step`. The ring FFT left it unreduced, and `t` times too large.
            for (sum, coefficients) in ciphertext.iter_mut().zip([&masks, &bodies]) {
                kernel.vectorised(
                    #[inline(always)]
                    || {
                        for (to, &from) in reduced.iter_mut().zip(&coefficients[step]) {
                            *to = reduce(from);
                        }
                    },
                );
                kernel.mul_add_scalar(Q, sum, reduced, scale);
            }
            if step == 0 {
                break;
            }

            // The external product, equation (16), multiplies the phase by `mu`.
            for ((digit, component), bits) in digits.iter_mut().zip(&*ciphertext).zip(GADGET_BITS) {
                digit.set(|digit| {
                    kernel.vectorised(
                        #[inline(always)]
                        || {
                            for (to, &from) in digit.iter_mut().zip(component) {
                                *to = Q.lift(gadget_digit(from, bits));
                            }
                        },
                    );
                });
            }
            for (component, column) in ciphertext.iter_mut().zip([&self.rgsw_masks, rgsw_bodies]) {
                poly::sum_of_products(
                    component,
                    digits.iter().zip(column.0.iter().map(Box::as_ref)),
                );
            }
        }
        *ciphertext
    }
}

/// Equation (15) without its division by `t`, which is `count`. Missing values count as zeros.
///
/// There are at most 2,048 values, each below 2^48, so every sum is below 2^59 in size.
fn interpolate<'a>(values: impl Iterator<Item = &'a [u64]>, count: usize) -> Polys<i64> {
    let mut polys = Polys::<i64>::zeroed(count);
    for (sheet, value) in values.enumerate() {
        let poly = &mut polys[bit_reversed(sheet, count)];
        Kernel::active().vectorised(
            #[inline(always)]
            || poly.iter_mut().zip(value).for_each(|(to, &from)| *to = stored_residue(from) as i64),
        );
    }
    ring_fft(&mut polys, TwiddleSign::Minus);
    polys
}

/// Switches a ciphertext down to the answer's two moduli, and packs its bits.
fn encode(mask: &[u64], body: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (component, width) in [(mask, ANSWER_MASK_BITS), (body, ANSWER_BODY_BITS)] {
        let switched = component.iter().map(|&x| switch_down(stored_residue(x), width));
        bits::pack(switched, width, &mut bytes);
    }
    bytes
}
