//! Exact modular arithmetic in `f64` lanes, written once for every instruction set with FMA.
//!
//! Every value is a whole number. A product is its rounded value plus the FMA's exact remainder,
//! and the nearest multiple of `q` is taken from the first. With `q < 2^48`, a factor may grow to
//! `16q`; the bounds in the comments are in multiples of `q`.
//!
//! Everything here is inlined into a function that enables the instruction set.

use crate::math::{Modulus, NttTables};

/// A vector of `f64`. Its type is private to a kernel's file, which uses it only where the CPU
/// is known to have its instructions.
pub(super) trait Lanes: Copy {
    const COUNT: usize;

    fn splat(value: f64) -> Self;
    /// The first `period` values again and again. The period is a power of two from 2 to `COUNT`.
    fn repeat(values: &[f64], period: usize) -> Self;
    /// The bits of exactly `COUNT` words.
    fn load(words: &[u64]) -> Self;
    fn store(self, words: &mut [u64]);
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    /// `self + a * b`, rounded once.
    fn add_product(self, a: Self, b: Self) -> Self;
    /// `self - a * b`, rounded once.
    fn sub_product(self, a: Self, b: Self) -> Self;
    fn add_if_negative(self, other: Self) -> Self;
    /// The lanes of the two in turn.
    fn zip(self, other: Self) -> (Self, Self);
    /// The even lanes of the two, and the odd ones.
    fn unzip(self, other: Self) -> (Self, Self);
}

/// Defines a kernel's modular functions on its own lanes.
macro_rules! modular_kernels {
    ($lanes:ty, $features:literal) => {
        #[target_feature(enable = $features)]
        pub(super) fn vectorised<T>(loops: impl FnOnce() -> T) -> T {
            loops()
        }

        #[target_feature(enable = $features)]
        pub(super) fn forward_ntt(tables: &$crate::math::NttTables, poly: &mut [u64]) {
            super::float::forward_ntt::<$lanes>(tables, poly);
        }

        #[target_feature(enable = $features)]
        pub(super) fn inverse_ntt(tables: &$crate::math::NttTables, poly: &mut [u64]) {
            super::float::inverse_ntt::<$lanes>(tables, poly);
        }

        #[target_feature(enable = $features)]
        pub(super) fn dot(
            modulus: $crate::math::Modulus,
            sum: &mut [u64],
            pairs: &[(&[u64], &[u64])],
        ) {
            super::float::dot::<$lanes>(modulus, sum, pairs);
        }

        #[target_feature(enable = $features)]
        pub(super) fn mul_add_scalar(
            modulus: $crate::math::Modulus,
            sum: &mut [u64],
            a: &[u64],
            scalar: u64,
        ) {
            super::float::mul_add_scalar::<$lanes>(modulus, sum, a, scalar);
        }
    };
}
pub(super) use modular_kernels;

/// From here to twice as much, an `f64`'s low bits are a whole number.
const TWO_52: f64 = (1u64 << 52) as f64;

#[derive(Clone, Copy)]
struct Field<V> {
    q: V,
    reciprocal: V,
}

impl<V: Lanes> Field<V> {
    #[inline(always)]
    fn new(modulus: Modulus) -> Self {
        let q = modulus.value() as f64;
        Self { q: V::splat(q), reciprocal: V::splat(1.0 / q) }
    }

    #[inline(always)]
    fn read(words: &[u64]) -> V {
        V::load(words).xor(V::splat(TWO_52)).sub(V::splat(TWO_52))
    }

    /// Stores a value in `-q..q` as its residue.
    #[inline(always)]
    fn write(self, x: V, words: &mut [u64]) {
        x.add_if_negative(self.q).add(V::splat(TWO_52)).xor(V::splat(TWO_52)).store(words);
    }

    /// To about `±1/2`, from below `2^51 * q`.
    #[inline(always)]
    fn reduce(self, x: V) -> V {
        let rounder = V::splat(1.5 * TWO_52);
        x.sub_product(rounder.add_product(x, self.reciprocal).sub(rounder), self.q)
    }

    /// For `|x| <= m < 16` and `|w| <= 1/2`, at most `1/2 + m/32`.
    #[inline(always)]
    fn mul(self, x: V, w: V) -> V {
        let rounded = x.mul(w);
        self.reduce(rounded).sub(rounded.sub_product(x, w))
    }

    #[inline(always)]
    fn forward(self, x: V, y: V, w: V) -> (V, V) {
        let product = self.mul(y, w);
        (x.add(product), x.sub(product))
    }

    #[inline(always)]
    fn inverse(self, x: V, y: V, w: V) -> (V, V) {
        (x.add(y), self.mul(x.sub(y), w))
    }
}

/// Pairs of vectors that go through the layers inside a vector together, to hide their latency.
const PAIRS: usize = 4;

/// Layers whose halves are at least two vectors long.
#[inline(always)]
fn outer_layers<V: Lanes>(degree: usize) -> u32 {
    (degree / (2 * V::COUNT)).ilog2()
}

/// The vectors at the same place in each quarter of a group.
#[inline(always)]
fn quarters<V: Lanes>(group: &mut [u64]) -> impl Iterator<Item = [&mut [u64]; 4]> {
    let quarter = group.len() / 4;
    let (a, rest) = group.split_at_mut(quarter);
    let (b, rest) = rest.split_at_mut(quarter);
    let (c, d) = rest.split_at_mut(quarter);
    let low = a.chunks_exact_mut(V::COUNT).zip(b.chunks_exact_mut(V::COUNT));
    let high = c.chunks_exact_mut(V::COUNT).zip(d.chunks_exact_mut(V::COUNT));
    low.zip(high).map(|((a, b), (c, d))| [a, b, c, d])
}

#[inline(always)]
fn halves<V: Lanes>(poly: &mut [u64]) -> impl Iterator<Item = (&mut [u64], &mut [u64])> {
    let (low, high) = poly.split_at_mut(poly.len() / 2);
    low.chunks_exact_mut(V::COUNT).zip(high.chunks_exact_mut(V::COUNT))
}

/// Nothing is reduced on the way: 13 layers take 1 to less than 10.
#[inline(always)]
pub(super) fn forward_ntt<V: Lanes>(tables: &NttTables, poly: &mut [u64]) {
    let (field, twiddles) = (Field::<V>::new(tables.modulus), &tables.forward.float[..]);
    let (degree, outer) = (poly.len(), outer_layers::<V>(poly.len()));

    // The first pass converts, and takes the odd layer if there is one.
    for (a, b) in halves::<V>(poly) {
        let (mut x, mut y) = (Field::read(a), Field::read(b));
        if outer % 2 == 1 {
            (x, y) = field.forward(x, y, V::splat(twiddles[1]));
        }
        x.store(a);
        y.store(b);
    }
    for layer in (outer % 2..outer).step_by(2) {
        for (group, at) in poly.chunks_exact_mut(degree >> layer).zip(1usize << layer..) {
            let w = V::splat(twiddles[at]);
            let (w0, w1) = (V::splat(twiddles[2 * at]), V::splat(twiddles[2 * at + 1]));
            for [a, b, c, d] in quarters::<V>(group) {
                let (x0, x2) = field.forward(V::load(a), V::load(c), w);
                let (x1, x3) = field.forward(V::load(b), V::load(d), w);
                let ((x0, x1), (x2, x3)) = (field.forward(x0, x1, w0), field.forward(x2, x3, w1));
                x0.store(a);
                x1.store(b);
                x2.store(c);
                x3.store(d);
            }
        }
    }

    // Each zip brings the next layer's partners into the same lane, and the last restores order.
    let chunks = poly.chunks_exact_mut(PAIRS * 2 * V::COUNT);
    for (chunk, first) in chunks.zip((1usize << outer..).step_by(PAIRS)) {
        let mut pairs = [(field.q, field.q); PAIRS];
        for (i, (pair, words)) in pairs.iter_mut().zip(chunk.chunks_exact(2 * V::COUNT)).enumerate()
        {
            let (x, y) = words.split_at(V::COUNT);
            *pair = field.forward(V::load(x), V::load(y), V::splat(twiddles[first + i]));
        }
        for step in 1..V::COUNT.ilog2() + 1 {
            let twiddles = &twiddles[first << step..][..PAIRS << step];
            for (i, pair) in pairs.iter_mut().enumerate() {
                let (x, y) = pair.0.zip(pair.1);
                *pair = field.forward(x, y, V::repeat(&twiddles[i << step..], 1 << step));
            }
        }
        for ((x, y), words) in pairs.into_iter().zip(chunk.chunks_exact_mut(2 * V::COUNT)) {
            let ((x, y), (a, b)) = (x.zip(y), words.split_at_mut(V::COUNT));
            field.write(field.reduce(x), a);
            field.write(field.reduce(y), b);
        }
    }
}

/// Sums double in each layer, so every second layer reduces them: nothing passes 8.
#[inline(always)]
pub(super) fn inverse_ntt<V: Lanes>(tables: &NttTables, poly: &mut [u64]) {
    let (field, twiddles) = (Field::<V>::new(tables.modulus), &tables.inverse.float[..]);
    let (degree, outer) = (poly.len(), outer_layers::<V>(poly.len()));

    let chunks = poly.chunks_exact_mut(PAIRS * 2 * V::COUNT);
    for (chunk, first) in chunks.zip((1usize << outer..).step_by(PAIRS)) {
        let mut pairs = [(field.q, field.q); PAIRS];
        for (pair, words) in pairs.iter_mut().zip(chunk.chunks_exact(2 * V::COUNT)) {
            let (x, y) = words.split_at(V::COUNT);
            *pair = Field::<V>::read(x).unzip(Field::read(y));
        }
        for step in (1..V::COUNT.ilog2() + 1).rev() {
            let twiddles = &twiddles[first << step..][..PAIRS << step];
            for (i, pair) in pairs.iter_mut().enumerate() {
                let w = V::repeat(&twiddles[i << step..], 1 << step);
                let (x, y) = field.inverse(pair.0, pair.1, w);
                *pair = if step == 2 { field.reduce(x) } else { x }.unzip(y);
            }
        }
        for (i, (pair, words)) in pairs.iter().zip(chunk.chunks_exact_mut(2 * V::COUNT)).enumerate()
        {
            let (x, y) = field.inverse(pair.0, pair.1, V::splat(twiddles[first + i]));
            let (a, b) = words.split_at_mut(V::COUNT);
            field.reduce(x).store(a);
            y.store(b);
        }
    }

    for layer in (outer % 2..outer).step_by(2).rev() {
        for (group, at) in poly.chunks_exact_mut(degree >> layer).zip(1usize << layer..) {
            let w = V::splat(twiddles[at]);
            let (w0, w1) = (V::splat(twiddles[2 * at]), V::splat(twiddles[2 * at + 1]));
            for [a, b, c, d] in quarters::<V>(group) {
                let (x0, x1) = field.inverse(V::load(a), V::load(b), w0);
                let (x2, x3) = field.inverse(V::load(c), V::load(d), w1);
                let ((x0, x2), (x1, x3)) = (field.inverse(x0, x2, w), field.inverse(x1, x3, w));
                field.reduce(x0).store(a);
                x1.store(b);
                x2.store(c);
                x3.store(d);
            }
        }
    }

    // The last pass scales and converts, and takes the odd layer if there is one.
    let scale = V::splat(twiddles[0]);
    let scaled_w = field.reduce(field.mul(V::splat(twiddles[1]), scale));
    for (a, b) in halves::<V>(poly) {
        let (x, y) = (V::load(a), V::load(b));
        let (x, y, w) = if outer % 2 == 1 { (x.add(y), x.sub(y), scaled_w) } else { (x, y, scale) };
        field.write(field.mul(x, scale), a);
        field.write(field.mul(y, w), b);
    }
}

#[inline(always)]
pub(super) fn dot<V: Lanes>(modulus: Modulus, sum: &mut [u64], pairs: &[(&[u64], &[u64])]) {
    let field = Field::<V>::new(modulus);
    for (i, words) in sum.chunks_exact_mut(V::COUNT).enumerate() {
        let lanes = i * V::COUNT..(i + 1) * V::COUNT;
        let mut total = Field::<V>::read(words);
        for (a, b) in pairs {
            let (a, b) = (Field::read(&a[lanes.clone()]), Field::read(&b[lanes.clone()]));
            total = total.add(field.mul(a, b));
        }
        field.write(field.reduce(total), words);
    }
}

#[inline(always)]
pub(super) fn mul_add_scalar<V: Lanes>(modulus: Modulus, sum: &mut [u64], a: &[u64], scalar: u64) {
    let (field, scalar) = (Field::<V>::new(modulus), V::splat(scalar as f64));
    for (words, a) in sum.chunks_exact_mut(V::COUNT).zip(a.chunks_exact(V::COUNT)) {
        let total = field.mul(Field::read(a), scalar).add(Field::read(words));
        field.write(field.reduce(total), words);
    }
}
