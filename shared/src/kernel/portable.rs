//! The kernels in plain Rust. Every tuned kernel is tested equal to its twin here.

#[cfg(feature = "server")]
pub(super) use self::table::{column_products, pack, scan, split_factors};
#[cfg(all(feature = "server", feature = "bfv"))]
use super::residues::{Factors, RESIDUES, StoredResidues, Totals};
use crate::math::{Modulus, NttTables};

pub(super) fn vectorised<T>(loops: impl FnOnce() -> T) -> T {
    loops()
}

/// Uses the lazy butterflies of Harvey, "Faster arithmetic for number-theoretic transforms" (2014).
/// Values are in `0..4q` between layers: `a` and `b` are each in `0..2q`.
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

/// Values are in `0..2q` between layers.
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
    debug_assert!(x < 2 * bound);
    let less = x.wrapping_sub(bound);
    less.wrapping_add(bound & ((less as i64) >> 63) as u64)
}

/// Up to 8 products and one residue stay below 2^100, so one reduction serves them all.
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

#[cfg(all(feature = "server", feature = "bfv"))]
pub(super) fn weighted_sum(
    modulus: Modulus,
    run: &[StoredResidues],
    factors: &[Factors],
) -> Totals {
    // A product is below 2^94 in size, so 2^12 of them are below 2^106. This multiple of `q` lies
    // between 2^106 and 2^107, which keeps the sum positive and below the 2^110 that `reduce`
    // takes.
    let offset = i128::from(modulus.value()) << 59;
    let mut totals = Totals::default();
    for (run, factors) in run.chunks(1 << 12).zip(factors.chunks(1 << 12)) {
        for lane in 0..RESIDUES {
            let mut sums = totals.map(|half| offset + i128::from(half[lane]));
            for (stored, factors) in run.iter().zip(factors) {
                let upper = i32::from_le_bytes(stored.as_chunks().0[lane]);
                let lower = u16::from_le_bytes(stored.as_chunks().0[2 * RESIDUES + lane]);
                let x = i128::from(i64::from(upper) << 16 | i64::from(lower));
                for (sum, half) in sums.iter_mut().zip(&factors.0) {
                    *sum += x * i128::from(half[lane] as i64);
                }
            }
            for (half, sum) in totals.iter_mut().zip(sums) {
                half[lane] = modulus.reduce(sum as u128);
            }
        }
    }
    totals
}

#[cfg(feature = "server")]
mod table {
    use crate::kernel::columns::{self, Piece, Visit};
    use crate::kernel::matrix::TILE_ROWS;
    use crate::kernel::sweep::{Panel, Sums, TileFactors};

    pub fn column_products(gap: i32, pieces: &[Piece], width: usize, visit: Visit) {
        columns::products::<2, [f64; 2]>(gap, pieces, width, visit);
    }

    /// This kernel multiplies by whole factors, so there is nothing to split.
    pub fn split_factors(_tiles: &mut [TileFactors], _bits: u32) {}

    pub fn scan(panel: Panel, factors: &[TileFactors], _bits: u32, sums: &mut Sums<u32>) {
        for (strip, sums) in panel.into_iter().zip(sums) {
            for (tile, factors) in strip.iter().zip(factors) {
                for (sum, column) in sums.iter_mut().zip(tile.as_chunks::<TILE_ROWS>().0) {
                    for (&byte, factor) in column.iter().zip(factors) {
                        *sum = sum.wrapping_add(factor.wrapping_mul(byte as i8 as u32));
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
