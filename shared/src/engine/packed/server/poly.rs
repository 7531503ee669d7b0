//! The ring operations that only the server needs.

use std::marker::PhantomData;
use std::ops::{Add, Deref, DerefMut, Neg, Sub};
use std::sync::LazyLock;

use bytemuck::Pod;

use super::super::ring::{DEGREE, Poly, Q};
use crate::engine::AlignedBytes;
use crate::kernel::Kernel;
use crate::math::NttTables;

static TABLES: LazyLock<NttTables> = LazyLock::new(|| NttTables::new(Q, DEGREE));

/// Zero polynomials that start on a cache line. Vectors that straddle two cost twice as much.
pub struct Polys<T>(AlignedBytes, PhantomData<T>);

/// The same for a value on the stack.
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

pub fn forward(poly: &mut [u64]) {
    Kernel::active().forward_ntt(&TABLES, poly);
}

pub fn inverse(poly: &mut [u64]) {
    Kernel::active().inverse_ntt(&TABLES, poly);
}

pub fn transformed(mut poly: Vec<u64>) -> Vec<u64> {
    forward(&mut poly);
    poly
}

/// Writes the coefficients of a sum of products of transformed polynomials.
pub fn sum_of_products(out: &mut [u64], pairs: &[(&[u64], &[u64])]) {
    out.fill(0);
    Kernel::active().dot(Q, out, pairs);
    inverse(out);
}

/// A stored residue. Whatever a segment holds, arithmetic on this cannot overflow.
#[inline(always)]
pub fn stored(word: u64) -> u64 {
    Q.reduce_once(word & ((1 << 48) - 1))
}

/// The multiple of `2^bits` nearest to a centred residue, as its multiplier.
#[inline(always)]
pub fn digit(x: u64, bits: u32) -> i64 {
    (Q.centre(x) + (1 << (bits - 1))) >> bits
}

pub trait Integer:
    Copy + Default + Add<Output = Self> + Sub<Output = Self> + Neg<Output = Self>
{
}
impl Integer for i32 {}
impl Integer for i64 {}

/// Merges the coefficients of `X^exponent * poly` into those of `out`. The exponent may wrap.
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

/// `p(X)` to `p(1/X)`.
#[inline(always)]
pub fn conjugate<T: Integer>(poly: &mut Poly<T>) {
    poly[1..].reverse();
    for x in &mut poly[1..] {
        *x = -*x;
    }
}

/// Which way a ring FFT's twiddles turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Forward,
    Backward,
}

impl Turn {
    #[inline(always)]
    pub fn of(self, exponent: usize) -> usize {
        if self == Self::Forward { exponent } else { exponent.wrapping_neg() }
    }
}

/// Where [`ring_fft`] of `count` polynomials wants input number `index`.
pub fn input_place(index: usize, count: usize) -> usize {
    index.reverse_bits().checked_shr(usize::BITS - count.ilog2()).unwrap_or(0)
}

/// An FFT over the integers whose entries are polynomials and whose roots are powers of `X`, so
/// that it only shifts and adds. It goes depth first, which keeps most layers in cache.
pub fn ring_fft<T: Integer>(polys: &mut [Poly<T>], turn: Turn) {
    if polys.len() == 1 {
        return;
    }
    let step = 2 * DEGREE / polys.len();
    let (even, odd) = polys.split_at_mut(polys.len() / 2);
    ring_fft(even, turn);
    ring_fft(odd, turn);
    Kernel::active().vectorised(
        #[inline(always)]
        || {
            let turned = &mut Aligned([T::default(); DEGREE]).0;
            for (index, (even, odd)) in even.iter_mut().zip(odd).enumerate() {
                shift(turned, odd, turn.of(index * step), |_, new| new);
                for ((even, odd), &turned) in even.iter_mut().zip(odd).zip(&*turned) {
                    (*even, *odd) = (*even + turned, *even - turned);
                }
            }
        },
    );
}
