//! Multiplies a matrix's columns, read as polynomials, by public polynomials modulo `X^2048 + 1`.
//!
//! A column's coefficients are bytes, so a complex FFT does this in about a third of the operations
//! of an NTT. It is the transform of [`super::fft`], with one column in each SIMD lane, so nothing
//! is ever shuffled. Each public coefficient is split into two signed 24-bit halves.
//!
//! By Percival's bound ("Rapid multiplication modulo the sum and difference of highly composite
//! numbers", 2003), a product is off by less than `160 * 2^-53` times the two Euclidean norms. That
//! is below 1/25 whatever the bytes are, so a sum of [`EXACT_SUM`] products still rounds exactly.

use std::array::from_fn;
use std::sync::LazyLock;

use super::fft::Fft;
use super::matrix::{STRIP_COLUMNS, TILE_ROWS, Tile};
use super::{Kernel, dispatch};
use crate::math::Modulus;

const DEGREE: usize = 2048;
const POINTS: usize = DEGREE / 2;
const QUARTER: usize = POINTS / 4;
const HALF_BITS: u32 = 24;
const EXACT_SUM: usize = 12;

static FFT: LazyLock<Fft> = LazyLock::new(|| Fft::new(DEGREE));

/// A public polynomial's spectrum, with its two halves in two lanes. It includes the inverse
/// transform's division by [`POINTS`].
pub(crate) struct Multiplier(Vec<Complex<2, [f64; 2]>>);

impl Multiplier {
    /// The coefficients are at most 2^47 in size.
    pub fn new(poly: &[i64; DEGREE]) -> Self {
        debug_assert!(poly.iter().all(|x| x.abs() <= 1 << (2 * HALF_BITS - 1)));
        let halves = |x: i64| {
            let high = (x + (1 << (HALF_BITS - 1))) >> HALF_BITS;
            [x - (high << HALF_BITS), high].map(|half| half as f64 / POINTS as f64)
        };
        let fold = |at| Complex { re: halves(poly[at]), im: halves(poly[at + POINTS]) };
        let mut values: Vec<_> = (0..POINTS).map(fold).collect();
        forward(&mut values, 1, FFT.roots());
        Self(values)
    }
}

/// Some consecutive rows of a strip, as a polynomial for each column, and what to multiply them by.
pub(crate) struct Piece<'a> {
    pub tiles: &'a [u8],
    /// The coefficient that the first row becomes, which is a multiple of 4. Those that no row
    /// gives are zeros.
    pub offset: usize,
    pub multiplier: &'a Multiplier,
}

/// Takes a column's number in its strip, and its sum of products. That is unreduced, and below 2^55.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(usize, &mut [i64; DEGREE]);

impl Kernel {
    /// For each of a strip's first `width` columns, sums the products of up to 512 pieces. The
    /// modulus is less than 2^20 below 2^48.
    pub(crate) fn column_products(self, q: Modulus, pieces: &[Piece], width: usize, visit: Visit) {
        let gap = (1 << (2 * HALF_BITS)) - q.value();
        assert!(gap < 1 << 20 && pieces.len() <= 512 && width <= STRIP_COLUMNS);
        dispatch!(self, column_products(gap as i32, pieces, width, visit));
    }
}

/// Defines a kernel's `column_products`, for its `Vector` of so many lanes.
macro_rules! column_kernel {
    ($lanes:literal, $features:literal) => {
        #[target_feature(enable = $features)]
        pub(super) fn column_products(
            gap: i32,
            pieces: &[super::columns::Piece],
            width: usize,
            visit: super::columns::Visit,
        ) {
            super::columns::products::<$lanes, Vector>(gap, pieces, width, visit);
        }
    };
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) use column_kernel;

/// `N` floats that are worked on together. Left to find the lanes in plain arrays, the compiler
/// vectorises across butterflies instead, and spends its time on shuffles.
pub(super) trait Lanes<const N: usize>: Copy {
    fn new(lanes: [f64; N]) -> Self;
    fn lanes(self) -> [f64; N];
    fn sum_and_difference(self, other: Self) -> (Self, Self);
    /// `self * a + other * b`.
    fn combine(self, a: f64, other: Self, b: f64) -> Self;
}

impl<const N: usize> Lanes<N> for [f64; N] {
    #[inline(always)]
    fn new(lanes: [f64; N]) -> Self {
        lanes
    }

    #[inline(always)]
    fn lanes(self) -> [f64; N] {
        self
    }

    #[inline(always)]
    fn sum_and_difference(self, other: Self) -> (Self, Self) {
        (from_fn(|at| self[at] + other[at]), from_fn(|at| self[at] - other[at]))
    }

    #[inline(always)]
    fn combine(self, a: f64, other: Self, b: f64) -> Self {
        from_fn(|at| self[at] * a + other[at] * b)
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
impl<const N: usize, V: super::float::FloatVector> Lanes<N> for V {
    #[inline(always)]
    fn new(lanes: [f64; N]) -> Self {
        const { assert!(N == V::COUNT) };
        V::load(bytemuck::cast_slice(&lanes))
    }

    #[inline(always)]
    fn lanes(self) -> [f64; N] {
        let mut lanes = [0.0; N];
        self.store(bytemuck::cast_slice_mut(&mut lanes));
        lanes
    }

    #[inline(always)]
    fn sum_and_difference(self, other: Self) -> (Self, Self) {
        (self.add(other), self.sub(other))
    }

    #[inline(always)]
    fn combine(self, a: f64, other: Self, b: f64) -> Self {
        self.mul(V::splat(a)).add_product(other, V::splat(b))
    }
}

/// A complex number in each lane.
#[derive(Clone, Copy)]
struct Complex<const N: usize, V> {
    re: V,
    im: V,
}

impl<const N: usize, V: Lanes<N>> Complex<N, V> {
    #[inline(always)]
    fn times(self, [re, im]: [f64; 2]) -> Self {
        Self { re: self.re.combine(re, self.im, -im), im: self.re.combine(im, self.im, re) }
    }

    #[inline(always)]
    fn sum_and_difference(self, other: Self) -> (Self, Self) {
        let (re, im) = (self.re.sum_and_difference(other.re), self.im.sum_and_difference(other.im));
        (Self { re: re.0, im: im.0 }, Self { re: re.1, im: im.1 })
    }
}

#[inline(always)]
pub(super) fn products<const N: usize, V: Lanes<N>>(
    gap: i32,
    pieces: &[Piece],
    width: usize,
    visit: Visit,
) {
    let roots = FFT.roots();
    let zero = Complex { re: V::new([0.0; N]), im: V::new([0.0; N]) };
    #[expect(clippy::useless_vec, reason = "too large for the stack")]
    let mut values = vec![zero; 3 * POINTS];
    let (values, sums) = values.split_at_mut(POINTS);
    let (lows, highs) = sums.split_at_mut(POINTS);
    let (mut totals, mut column) = (vec![[0; N]; DEGREE], [0; DEGREE]);
    for first in (0..width).step_by(N) {
        totals.fill([0; N]);
        for pieces in pieces.chunks(EXACT_SUM) {
            lows.fill(zero);
            highs.fill(zero);
            for piece in pieces {
                load(piece, first, values);
                forward_pair(values, 1, roots);
                // A quarter is small enough to stay in the fastest cache from here on.
                for (at, values) in values.chunks_exact_mut(QUARTER).enumerate() {
                    forward(values, 4 + at, roots);
                    let sums = lows[at * QUARTER..].iter_mut().zip(&mut highs[at * QUARTER..]);
                    let factors = values.iter().zip(&piece.multiplier.0[at * QUARTER..]);
                    for ((low, high), (value, Complex { re, im })) in sums.zip(factors) {
                        *low = low.sum_and_difference(value.times([re[0], im[0]])).0;
                        *high = high.sum_and_difference(value.times([re[1], im[1]])).0;
                    }
                }
            }
            inverse(lows, roots);
            inverse(highs, roots);
            let (lower, upper) = totals.split_at_mut(POINTS);
            for ((lower, upper), (low, high)) in
                lower.iter_mut().zip(upper).zip(lows.iter().zip(&*highs))
            {
                add_halves(lower, low.re.lanes(), high.re.lanes(), gap);
                add_halves(upper, low.im.lanes(), high.im.lanes(), gap);
            }
        }
        for lane in 0..N.min(width - first) {
            column.iter_mut().zip(&totals).for_each(|(to, from)| *to = from[lane]);
            visit(first + lane, &mut column);
        }
    }
}

/// Reads `N` columns from `first` on. Coefficients `j` and `j + 1024` become one complex number.
#[inline(always)]
fn load<const N: usize, V: Lanes<N>>(piece: &Piece, first: usize, out: &mut [Complex<N, V>]) {
    let tiles: &[Tile] = piece.tiles.as_chunks().0;
    for (at, out) in out.as_chunks_mut::<TILE_ROWS>().0.iter_mut().enumerate() {
        let words = |at: usize| -> [i32; N] {
            let tile = tiles.get(at.wrapping_sub(piece.offset / TILE_ROWS)).unwrap_or(&[0; 64]);
            from_fn(|lane| i32::from_le_bytes(tile.as_chunks().0[first..][..N][lane]))
        };
        let (re, im) = (words(at), words(at + POINTS / TILE_ROWS));
        for (row, out) in out.iter_mut().enumerate() {
            let (mut re_bytes, mut im_bytes) = ([0.0; N], [0.0; N]);
            for lane in 0..N {
                re_bytes[lane] = f64::from(re[lane] << (24 - 8 * row) >> 24);
                im_bytes[lane] = f64::from(im[lane] << (24 - 8 * row) >> 24);
            }
            *out = Complex { re: V::new(re_bytes), im: V::new(im_bytes) };
        }
    }
}

/// Rounds both halves, each below 2^45, and adds `low + 2^24 * high` with 2^48 replaced by `gap`.
#[inline(always)]
fn add_halves<const N: usize>(totals: &mut [i64; N], low: [f64; N], high: [f64; N], gap: i32) {
    // Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let whole = |x: f64| (x + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64;
    for lane in 0..N {
        let (low, high) = (whole(low[lane]), whole(high[lane]));
        let folded = i64::from((high >> HALF_BITS) as i32).wrapping_mul(gap.into());
        let middle = (high & ((1 << HALF_BITS) - 1)) << HALF_BITS;
        totals[lane] = totals[lane].wrapping_add(low).wrapping_add(middle).wrapping_add(folded);
    }
}

/// Every layer below `node` in the tree of roots. The length is a power of four.
#[inline(always)]
fn forward<const N: usize, V: Lanes<N>>(
    values: &mut [Complex<N, V>],
    node: usize,
    roots: &[[f64; 2]],
) {
    for depth in (0..values.len().ilog2()).step_by(2) {
        for (group, node) in values.chunks_exact_mut(values.len() >> depth).zip(node << depth..) {
            forward_pair(group, node, roots);
        }
    }
}

/// The layer of `node`, and that of its two children.
#[inline(always)]
fn forward_pair<const N: usize, V: Lanes<N>>(
    group: &mut [Complex<N, V>],
    node: usize,
    roots: &[[f64; 2]],
) {
    let [w, w0, w1] = [roots[node], roots[2 * node], roots[2 * node + 1]];
    for [a, b, c, d] in quarters(group) {
        let ((x0, x2), (x1, x3)) =
            (a.sum_and_difference(c.times(w)), b.sum_and_difference(d.times(w)));
        ((*a, *b), (*c, *d)) =
            (x0.sum_and_difference(x1.times(w0)), x2.sum_and_difference(x3.times(w1)));
    }
}

/// Undoes [`forward`] from the root, except for a factor of [`POINTS`]. It goes a quarter at a time.
#[inline(always)]
fn inverse<const N: usize, V: Lanes<N>>(values: &mut [Complex<N, V>], roots: &[[f64; 2]]) {
    for (values, node) in values.chunks_exact_mut(QUARTER).zip(4..) {
        for depth in (0..QUARTER.ilog2()).step_by(2).rev() {
            for (group, node) in values.chunks_exact_mut(QUARTER >> depth).zip(node << depth..) {
                inverse_pair(group, node, roots);
            }
        }
    }
    inverse_pair(values, 1, roots);
}

#[inline(always)]
fn inverse_pair<const N: usize, V: Lanes<N>>(
    group: &mut [Complex<N, V>],
    node: usize,
    roots: &[[f64; 2]],
) {
    let conjugate = |node: usize| [roots[node][0], -roots[node][1]];
    let [w, w0, w1] = [conjugate(node), conjugate(2 * node), conjugate(2 * node + 1)];
    for [a, b, c, d] in quarters(group) {
        let ((x0, x1), (x2, x3)) = (a.sum_and_difference(*b), c.sum_and_difference(*d));
        let ((x0, x2), (x1, x3)) =
            (x0.sum_and_difference(x2), x1.times(w0).sum_and_difference(x3.times(w1)));
        [*a, *b, *c, *d] = [x0, x1, x2.times(w), x3.times(w)];
    }
}

/// The values at the same place in each quarter of a group.
#[inline(always)]
fn quarters<T>(group: &mut [T]) -> impl Iterator<Item = [&mut T; 4]> {
    let quarter = group.len() / 4;
    let (a, rest) = group.split_at_mut(quarter);
    let (b, rest) = rest.split_at_mut(quarter);
    let (c, d) = rest.split_at_mut(quarter);
    a.iter_mut().zip(b).zip(c.iter_mut().zip(d)).map(|((a, b), (c, d))| [a, b, c, d])
}
