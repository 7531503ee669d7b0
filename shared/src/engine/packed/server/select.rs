//! Reduces the ciphertexts of all sheets to those of the wanted one.
//!
//! They are taken as the values of a polynomial at the sheets' monomials. That polynomial is
//! interpolated exactly, then evaluated at the client's encrypted monomial.

use rayon::prelude::*;

use super::super::field::{ANSWER_BODY_BITS, ANSWER_MASK_BITS, Field};
use super::super::grid::Grid;
use super::super::ring::{BODY_GADGET_BITS, DEGREE, MASK_GADGET_BITS, Poly, Q, down, reduce};
use super::answer::Query;
use super::poly::{self, Aligned, Polys, Turn, digit, input_place, ring_fft, stored};
use crate::kernel::Kernel;
use crate::math::bits;

/// A packed block. Its body is as long as the block is wide.
#[derive(Clone, Copy)]
pub struct Ciphertext<'a> {
    pub mask: &'a [u64],
    pub body: &'a [u64],
}

/// The two halves of the selector, transformed: what a mask's digit and a body's are multiplied by.
type Halves = [Vec<u64>; 2];

const HALVES: [Field; 2] = [Field::SelectMask, Field::SelectBody];

pub struct Selector {
    grid: Grid,
    masks: Halves,
}

impl Selector {
    pub fn new(grid: Grid, seed: &[u8; 32]) -> Self {
        Self { grid, masks: HALVES.map(|field| poly::transformed(field.mask(seed))) }
    }

    /// The answer to a query, from the ciphertexts of all blocks in order.
    pub fn answer(&self, query: Query, blocks: &[Ciphertext]) -> Vec<u8> {
        let grid = &self.grid;
        let widths: Vec<_> = grid.block_widths(0).collect();
        let bodies = (grid.sheets > 1).then(|| HALVES.map(|field| query.polynomial(grid, field)));
        let rounded = widths.par_iter().enumerate().map(|(index, &width)| match &bodies {
            None => round(blocks[index].mask, blocks[index].body),
            Some(bodies) => {
                let sheets: Vec<_> = blocks.iter().skip(index).step_by(widths.len()).collect();
                let [mask, body] = self.select(&sheets, bodies);
                round(&mask, &body[..width])
            }
        });
        rounded.collect::<Vec<_>>().concat()
    }

    fn select(&self, sheets: &[&Ciphertext], bodies: &Halves) -> [Poly<u64>; 2] {
        let (choices, kernel) = (self.grid.choices(), Kernel::active());
        let (for_mask, for_body) = rayon::join(
            || interpolate(sheets.iter().map(|sheet| sheet.mask), choices),
            || interpolate(sheets.iter().map(|sheet| sheet.body), choices),
        );
        let scale = Q.inverse(choices as u64);
        let [value, spare] = &mut Aligned([[[0; DEGREE]; 2]; 2]).0;
        for step in (0..choices).rev() {
            for ((sum, spare), coefficients) in
                value.iter_mut().zip(&mut *spare).zip([&for_mask, &for_body])
            {
                kernel.vectorised(
                    #[inline(always)]
                    || {
                        for (to, &from) in spare.iter_mut().zip(&coefficients[step]) {
                            *to = reduce(from);
                        }
                    },
                );
                kernel.mul_add_scalar(Q, sum, spare, scale);
            }
            if step == 0 {
                break;
            }
            for ((digits, half), bits) in
                spare.iter_mut().zip(&*value).zip([MASK_GADGET_BITS, BODY_GADGET_BITS])
            {
                kernel.vectorised(
                    #[inline(always)]
                    || {
                        for (to, &from) in digits.iter_mut().zip(half) {
                            *to = Q.lift(digit(from, bits));
                        }
                    },
                );
                poly::forward(digits);
            }
            for (half, [by_mask, by_body]) in value.iter_mut().zip([&self.masks, bodies]) {
                poly::sum_of_products(half, &[(&spare[0], by_mask), (&spare[1], by_body)]);
            }
        }
        *value
    }
}

/// The coefficients, times `choices`, of the polynomial with these values and then zeros.
fn interpolate<'a>(values: impl Iterator<Item = &'a [u64]>, choices: usize) -> Polys<i64> {
    let mut polys = Polys::<i64>::zeroed(choices);
    for (sheet, value) in values.enumerate() {
        let poly = &mut polys[input_place(sheet, choices)];
        Kernel::active().vectorised(
            #[inline(always)]
            || poly.iter_mut().zip(value).for_each(|(to, &from)| *to = stored(from) as i64),
        );
    }
    ring_fft(&mut polys, Turn::Backward);
    polys
}

fn round(mask: &[u64], body: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (half, width) in [(mask, ANSWER_MASK_BITS), (body, ANSWER_BODY_BITS)] {
        bits::pack(half.iter().map(|&x| down(stored(x), width)), width, &mut bytes);
    }
    bytes
}
