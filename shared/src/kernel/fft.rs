//! Exact products of a 48-bit polynomial and a ternary one, modulo `X^n + 1`, by a complex FFT.
//!
//! WebAssembly has no 64-by-64-bit multiply with a 128-bit result, so an NTT is slow there. Here
//! each coefficient is split into two 24-bit halves, which are transformed together in the two
//! lanes of an `f64` pair. At degree 2048, a coefficient of a half's product is below 2^35. That
//! leaves 18 of a float's 53 bits to absorb the FFT's rounding errors, so rounding the result gives
//! the exact integer.
//!
//! A real polynomial is determined by its remainder modulo `X^(n/2) - i`. So coefficients `j` and
//! `j + n/2` become one complex number, and the transform has only `n/2` points.

#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
use super::portable::pair::Pair;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
use super::simd128::Pair;

const HALF_BITS: u32 = 24;

#[derive(Clone, Copy)]
struct Complex {
    re: Pair,
    im: Pair,
}

impl Complex {
    /// Writes `[re, re]`, because a build that optimises for size sends `[re; 2]` through
    /// memory.
    #[inline(always)]
    fn splat([re, im]: [f64; 2]) -> Self {
        Self { re: Pair::new([re, re]), im: Pair::new([im, im]) }
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        Self {
            re: self.re * other.re - self.im * other.im,
            im: self.re * other.im + self.im * other.re,
        }
    }

    #[inline(always)]
    fn sum_and_difference(self, other: Self) -> (Self, Self) {
        (
            Self { re: self.re + other.re, im: self.im + other.im },
            Self { re: self.re - other.re, im: self.im - other.im },
        )
    }
}

/// A polynomial's values at the roots of `X^(n/2) - i`. It may be a secret, so it wipes itself.
pub(crate) struct Spectrum(Vec<Complex>);

impl Drop for Spectrum {
    fn drop(&mut self) {
        self.0.fill(Complex::splat([0.0; 2]));
        std::hint::black_box(&self.0);
    }
}

/// The transform for one degree.
pub(crate) struct Fft {
    /// The twiddle factors, as a binary tree. Entry `g` is the `w` that splits `X^2m - w^2` into
    /// `X^m - w` and `X^m + w`. Entries `2g` and `2g + 1` split those two in turn.
    roots: Vec<[f64; 2]>,
}

impl Fft {
    /// `degree` is twice a power of four.
    pub fn new(degree: usize) -> Self {
        assert!(degree.is_power_of_two() && degree.ilog2() % 2 == 1);
        let mut roots = vec![[0.0, -1.0]];
        for g in 1..degree / 2 {
            let sign = if g % 2 == 0 { 1.0 } else { -1.0 };
            let [re, im] = roots[g / 2].map(|part| sign * part);
            // A square root on the unit circle. Of the two half-angle formulas, this uses the one
            // that adds, since a subtraction would lose precision.
            let large = ((1.0 + f64::abs(re)) / 2.0).sqrt();
            let small = im / (2.0 * large);
            roots.push(if re >= 0.0 { [large, small] } else { [small, large] });
        }
        Self { roots }
    }

    #[cfg(feature = "server")]
    pub(super) fn roots(&self) -> &[[f64; 2]] {
        &self.roots
    }

    /// The spectrum of coefficients below 2^48.
    pub fn wide(&self, poly: &[u64]) -> Spectrum {
        debug_assert!(poly.iter().all(|x| x >> (2 * HALF_BITS) == 0));
        let half = |x: u64| f64::from(x as i32 & ((1 << HALF_BITS) - 1));
        self.forward(|i| Pair::new([half(poly[i]), half(poly[i] >> HALF_BITS)]))
    }

    /// The spectrum of ternary coefficients. It includes the inverse transform's division by `n/2`.
    pub fn ternary(&self, poly: &[i8]) -> Spectrum {
        debug_assert!(poly.iter().all(|x| (-1..=1).contains(x)));
        let scale = 1.0 / self.roots.len() as f64;
        self.forward(|i| Pair::new([f64::from(poly[i]) * scale; 2]))
    }

    /// Writes the product over the integers. At degree 2048 each coefficient is below 2^59 in size.
    pub fn product(&self, wide: &Spectrum, ternary: &Spectrum, out: &mut [i64]) {
        let mut values =
            Spectrum(wide.0.iter().zip(&ternary.0).map(|(a, b)| a.times(*b)).collect());
        for layer in (0..self.roots.len().ilog2() / 2).rev() {
            self.two_layers(
                &mut values.0,
                2 * layer,
                -1.0,
                #[inline(always)]
                |[a, b, c, d], [w, w0, w1]| {
                    let ((a, b), (c, d)) = (a.sum_and_difference(b), c.sum_and_difference(d));
                    let ((a, c), (b, d)) =
                        (a.sum_and_difference(c), b.times(w0).sum_and_difference(d.times(w1)));
                    [a, b, c.times(w), d.times(w)]
                },
            );
        }
        // Adding this leaves the nearest whole number in the low bits.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let whole = |halves: Pair| {
            let [low, high] = (halves + Pair::new([ROUNDER, ROUNDER])).lanes();
            let integer = |x: f64| x.to_bits().wrapping_sub(ROUNDER.to_bits()) as i64;
            integer(low) + (integer(high) << HALF_BITS)
        };
        let (lower, upper) = out.split_at_mut(self.roots.len());
        for ((lower, upper), value) in lower.iter_mut().zip(upper).zip(&values.0) {
            (*lower, *upper) = (whole(value.re), whole(value.im));
        }
    }

    fn forward(&self, coefficient: impl Fn(usize) -> Pair) -> Spectrum {
        let size = self.roots.len();
        let folded = (0..size).map(|i| Complex { re: coefficient(i), im: coefficient(i + size) });
        let mut values = Spectrum(folded.collect());
        self.transform(&mut values.0);
        values
    }

    fn transform(&self, values: &mut [Complex]) {
        for layer in 0..values.len().ilog2() / 2 {
            self.two_layers(
                values,
                2 * layer,
                1.0,
                #[inline(always)]
                |[a, b, c, d], [w, w0, w1]| {
                    let ((a, c), (b, d)) =
                        (a.sum_and_difference(c.times(w)), b.sum_and_difference(d.times(w)));
                    let ((a, b), (c, d)) =
                        (a.sum_and_difference(b.times(w0)), c.sum_and_difference(d.times(w1)));
                    [a, b, c, d]
                },
            );
        }
    }

    /// Applies the butterflies of `layer` and the next. A `sign` of -1 inverts the roots.
    #[inline(always)]
    fn two_layers(
        &self,
        values: &mut [Complex],
        layer: u32,
        sign: f64,
        butterflies: impl Fn([Complex; 4], [Complex; 3]) -> [Complex; 4],
    ) {
        let quarter = values.len() >> (layer + 2);
        for (group, g) in values.chunks_exact_mut(4 * quarter).zip(1usize << layer..) {
            let root = |g: usize| Complex::splat([self.roots[g][0], sign * self.roots[g][1]]);
            let roots = [root(g), root(2 * g), root(2 * g + 1)];
            let (low, high) = group.split_at_mut(2 * quarter);
            let ((a, b), (c, d)) = (low.split_at_mut(quarter), high.split_at_mut(quarter));
            // An indexed loop, because a build that optimises for size does not inline iterators.
            for i in 0..quarter {
                [a[i], b[i], c[i], d[i]] = butterflies([a[i], b[i], c[i], d[i]], roots);
            }
        }
    }
}
