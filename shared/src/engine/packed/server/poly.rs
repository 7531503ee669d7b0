//! The ring operations that only the server needs.

use std::marker::PhantomData;
use std::ops::{Add, Deref, DerefMut, Neg, Sub};
use std::sync::LazyLock;

use bytemuck::Pod;

use super::super::params::{DEGREE, Q, Q_BITS};
use super::super::ring::Poly;
use crate::engine::AlignedBytes;
use crate::kernel::Kernel;
use crate::math::NttTables;

static TABLES: LazyLock<NttTables> = LazyLock::new(|| NttTables::new(Q, DEGREE));

/// Polynomials in coefficient form that start on a cache line. A SIMD load that straddles two
/// lines costs twice as much.
pub struct Polys<T>(AlignedBytes, PhantomData<T>);

/// Makes a value on the stack start on a cache line.
#[repr(align(64))]
pub struct Aligned<T>(pub T);

impl<T: Pod> Polys<T> {
    pub fn zeroed(count: usize) -> Self {
        Self(AlignedBytes::zeroed(count * size_of::<Poly<T>>()), PhantomData)
    }
}

impl<T: Pod> Deref for Polys<T> {
    type Target = [Poly<T>];

    fn deref(&self) -> &[Poly<T>] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for Polys<T> {
    fn deref_mut(&mut self) -> &mut [Poly<T>] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// A polynomial modulo `q` in NTT form. Its values are private, so the only thing to do with one
/// is to multiply it in [`sum_of_products`].
#[derive(Clone)]
#[repr(align(64))]
pub struct Ntt(Poly<u64>);

impl Ntt {
    pub const ZERO: Self = Self([0; DEGREE]);

    /// The transform of the first [`DEGREE`] coefficients, which are in `0..q`.
    pub fn boxed(coefficients: impl IntoIterator<Item = u64>) -> Box<Self> {
        let mut ntt = Box::new(Self::ZERO);
        ntt.set(|poly| poly.iter_mut().zip(coefficients).for_each(|(to, from)| *to = from));
        ntt
    }

    /// Becomes the transform of the coefficients that `write` gives, without a copy. `write` must
    /// set every one of them to a residue in `0..q`.
    #[inline(always)]
    pub fn set(&mut self, write: impl FnOnce(&mut Poly<u64>)) {
        write(&mut self.0);
        Kernel::active().forward_ntt(&TABLES, &mut self.0);
    }
}

/// Writes the sum of the pairs' ring products, in coefficient form and in `0..q`.
pub fn sum_of_products<'a>(
    out: &mut Poly<u64>,
    pairs: impl IntoIterator<Item = (&'a Ntt, &'a Ntt)>,
) {
    let pairs: Vec<_> = pairs.into_iter().map(|(a, b)| (&a.0[..], &b.0[..])).collect();
    out.fill(0);
    Kernel::active().dot(Q, out, &pairs);
    Kernel::active().inverse_ntt(&TABLES, out);
}

/// Reads a segment's word as a residue in `0..q`, so that even a damaged segment keeps every later
/// step within its bounds.
#[inline(always)]
pub fn stored_residue(word: u64) -> u64 {
    Q.reduce_once(word & ((1 << Q_BITS) - 1))
}

/// The one-digit gadget decomposition, equation (6), of `x` in `0..q`. The digit is at most
/// `2^(47 - gadget_bits)` in size: 2^21 for a mask and 2^17 for a body.
#[inline(always)]
pub fn gadget_digit(x: u64, gadget_bits: u32) -> i64 {
    (Q.centre(x) + (1 << (gadget_bits - 1))) >> gadget_bits
}

pub trait Integer:
    Copy + Default + Add<Output = Self> + Sub<Output = Self> + Neg<Output = Self>
{
}
impl Integer for i32 {}
impl Integer for i64 {}

/// Sets each coefficient of `out` to `merge(itself, that of X^exponent * poly)`. The exponent is
/// taken modulo `2 * DEGREE`, so a wrapped negative one is right too.
#[inline(always)]
pub fn shift<T: Integer>(
    out: &mut Poly<T>,
    poly: &Poly<T>,
    exponent: usize,
    merge: impl Fn(T, T) -> T,
) {
    let (wrapped, moved) = out.split_at_mut(exponent % DEGREE);
    let (low, high) = poly.split_at(moved.len());
    let ((plain, from_plain), (negated, from_negated)) = if exponent & DEGREE == 0 {
        ((moved, low), (wrapped, high))
    } else {
        ((wrapped, high), (moved, low))
    };
    for (to, &from) in plain.iter_mut().zip(from_plain) {
        *to = merge(*to, from);
    }
    for (to, &from) in negated.iter_mut().zip(from_negated) {
        *to = merge(*to, -from);
    }
}

/// Applies `tau_-1` in place, which takes `p(X)` to `p(1/X)`.
#[inline(always)]
pub fn conjugate<T: Integer>(poly: &mut Poly<T>) {
    poly[1..].reverse();
    for x in &mut poly[1..] {
        *x = -*x;
    }
}

/// The sign of the exponents in a ring FFT's twiddle factors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TwiddleSign {
    Plus,
    Minus,
}

impl TwiddleSign {
    /// The exponent with this sign, as [`shift`] takes it.
    #[inline(always)]
    pub fn apply(self, exponent: usize) -> usize {
        if self == Self::Plus { exponent } else { exponent.wrapping_neg() }
    }
}

/// Where a [`ring_fft`] of `count` polynomials expects input number `index`.
pub fn bit_reversed(index: usize, count: usize) -> usize {
    debug_assert!(count.is_power_of_two() && index < count);
    index.reverse_bits().checked_shr(usize::BITS - count.ilog2()).unwrap_or(0)
}

/// The ring FFT: with `L` inputs and `w = X^(±2 * DEGREE / L)`, output `l` is the sum over `r` of
/// `w^(r * l) * input[r]`. Inputs are in [`bit_reversed`] order, and outputs in natural order.
///
/// It only shifts and adds, over the integers, and reduces nothing. Every value on the way is a
/// signed sum of at most one coefficient from each input, so `T` must hold the sum of the inputs'
/// largest coefficients. Each caller states that bound.
///
/// The recursion goes depth first, which keeps most layers in cache.
pub fn ring_fft<T: Integer>(polys: &mut [Poly<T>], sign: TwiddleSign) {
    debug_assert!(polys.len().is_power_of_two() && polys.len() <= 2 * DEGREE);
    ring_fft_with(polys, sign, &mut Aligned([T::default(); DEGREE]).0);
}

fn ring_fft_with<T: Integer>(polys: &mut [Poly<T>], sign: TwiddleSign, twiddled: &mut Poly<T>) {
    if polys.len() == 1 {
        return;
    }
    let step = 2 * DEGREE / polys.len();
    let (even, odd) = polys.split_at_mut(polys.len() / 2);
    ring_fft_with(even, sign, twiddled);
    ring_fft_with(odd, sign, twiddled);
    Kernel::active().vectorised(
        #[inline(always)]
        || {
            for (index, (even, odd)) in even.iter_mut().zip(odd).enumerate() {
                shift(twiddled, odd, sign.apply(index * step), |_, new| new);
                for ((even, odd), &twiddled) in even.iter_mut().zip(odd).zip(&*twiddled) {
                    (*even, *odd) = (*even + twiddled, *even - twiddled);
                }
            }
        },
    );
}
