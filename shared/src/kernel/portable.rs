//! The kernels in plain Rust. Every tuned kernel is tested equal to its twin here.

#[cfg(feature = "server")]
pub(super) use self::table::{pack, scan, split_weights};
use crate::math::{Modulus, NttTables};

pub(super) fn vectorised<T>(loops: impl FnOnce() -> T) -> T {
    loops()
}

/// Harvey's butterflies: values stay below `4q` between layers.
pub(super) fn forward_ntt(tables: &NttTables, poly: &mut [u64]) {
    let modulus = tables.modulus;
    let twice_q = 2 * modulus.value();
    for layer in 0..poly.len().ilog2() {
        let half = poly.len() >> (layer + 1);
        let twiddles = &tables.forward.integer[1 << layer..];
        for (group, &[w, w_shoup]) in poly.chunks_exact_mut(2 * half).zip(twiddles) {
            let (low, high) = group.split_at_mut(half);
            for (x, y) in low.iter_mut().zip(high) {
                let (a, b) = (below(*x, twice_q), modulus.mul_lazy(*y, w, w_shoup));
                (*x, *y) = (a + b, a + twice_q - b);
            }
        }
    }
    for x in poly {
        *x = modulus.reduce_once(below(*x, twice_q));
    }
}

/// Values stay below `2q` between layers.
pub(super) fn inverse_ntt(tables: &NttTables, poly: &mut [u64]) {
    let modulus = tables.modulus;
    let twice_q = 2 * modulus.value();
    for layer in (0..poly.len().ilog2()).rev() {
        let half = poly.len() >> (layer + 1);
        let twiddles = &tables.inverse.integer[1 << layer..];
        for (group, &[w, w_shoup]) in poly.chunks_exact_mut(2 * half).zip(twiddles) {
            let (low, high) = group.split_at_mut(half);
            for (x, y) in low.iter_mut().zip(high) {
                (*x, *y) =
                    (below(*x + *y, twice_q), modulus.mul_lazy(*x + twice_q - *y, w, w_shoup));
            }
        }
    }
    let [scale, scale_shoup] = tables.inverse.integer[0];
    for x in poly {
        *x = modulus.reduce_once(modulus.mul_lazy(*x, scale, scale_shoup));
    }
}

/// Takes `x` in `0..2 * bound` to `0..bound` without a branch.
#[inline]
fn below(x: u64, bound: u64) -> u64 {
    let less = x.wrapping_sub(bound);
    less.wrapping_add(bound & ((less as i64) >> 63) as u64)
}

pub(super) fn dot(modulus: Modulus, sum: &mut [u64], pairs: &[(&[u64], &[u64])]) {
    for (i, sum) in sum.iter_mut().enumerate() {
        let products = pairs.iter().map(|(a, b)| u128::from(a[i]) * u128::from(b[i]));
        *sum = modulus.reduce(products.sum::<u128>() + u128::from(*sum));
    }
}

pub(super) fn mul_add_scalar(modulus: Modulus, sum: &mut [u64], a: &[u64], scalar: u64) {
    let scalar_shoup = modulus.shoup(scalar);
    for (sum, &a) in sum.iter_mut().zip(a) {
        *sum = modulus.add(*sum, modulus.reduce_once(modulus.mul_lazy(a, scalar, scalar_shoup)));
    }
}

#[cfg(feature = "server")]
mod table {
    use crate::kernel::matrix::TILE_ROWS;
    use crate::kernel::sweep::{Panel, Sums, TileWeights};

    /// This kernel multiplies by whole weights.
    pub fn split_weights(_tiles: &mut [TileWeights]) {}

    pub fn scan(panel: Panel, weights: &[TileWeights], _bits: u32, sums: &mut Sums<u32>) {
        for (strip, sums) in panel.into_iter().zip(sums) {
            for (tile, weights) in strip.iter().zip(weights) {
                for (sum, column) in sums.iter_mut().zip(tile.as_chunks::<TILE_ROWS>().0) {
                    for (&byte, weight) in column.iter().zip(weights) {
                        *sum = sum.wrapping_add(weight.wrapping_mul(byte as i8 as u32));
                    }
                }
            }
        }
    }

    pub fn pack(panel: Panel, key: &[u64], sums: &mut Sums<u64>) {
        for (strip, sums) in panel.into_iter().zip(sums) {
            for (tile, y) in strip.iter().zip(key) {
                for (sum, &word) in sums.iter_mut().zip(tile.as_chunks().0) {
                    *sum = sum.wrapping_add(y.wrapping_mul(u32::from_le_bytes(word).into()));
                }
            }
        }
    }
}

#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
pub(super) mod pair {
    use std::ops::{Add, Mul, Sub};

    /// Two `f64` lanes.
    #[derive(Clone, Copy)]
    #[repr(align(16))]
    pub struct Pair([f64; 2]);

    impl Pair {
        #[inline(always)]
        pub fn new(lanes: [f64; 2]) -> Self {
            Self(lanes)
        }

        #[inline(always)]
        pub fn lanes(self) -> [f64; 2] {
            self.0
        }
    }

    macro_rules! lanewise {
        ($($operator:ident $method:ident),*) => {$(
            impl $operator for Pair {
                type Output = Self;

                #[inline(always)]
                fn $method(self, other: Self) -> Self {
                    Self([self.0[0].$method(other.0[0]), self.0[1].$method(other.0[1])])
                }
            }
        )*};
    }
    lanewise!(Add add, Sub sub, Mul mul);
}
