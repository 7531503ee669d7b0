//! NEON, as every 64-bit Arm CPU has it. [`super::dotprod`] has the later instructions.

use std::arch::aarch64::*;

use bytemuck::cast;

#[cfg(feature = "server")]
pub(super) use self::table::{pack, scan, split_factors};
use super::float::{FloatVector, modular_kernels};

modular_kernels!(Vector, "neon");
#[cfg(feature = "server")]
super::columns::column_kernel!(2, "neon");

/// NEON has no tuned form of this sum.
#[cfg(all(feature = "server", feature = "bfv"))]
#[target_feature(enable = "neon")]
pub(super) fn weighted_sum(
    modulus: crate::math::Modulus,
    run: &[super::residues::StoredResidues],
    factors: &[super::residues::Factors],
) -> super::residues::Totals {
    super::portable::weighted_sum(modulus, run, factors)
}

#[cfg(feature = "server")]
mod table {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use crate::kernel::sweep::{Panel, Sums, TileFactors, split_in_halves};

    #[target_feature(enable = "neon")]
    pub fn split_factors(tiles: &mut [TileFactors], _bits: u32) {
        for tile in tiles {
            *tile = split_in_halves(*tile);
        }
    }

    /// Splits the bytes into even and odd rows, to match [`split_in_halves`]. Each column then has
    /// two SIMD lanes, which are added at the end. The product with the high limb is shifted up by
    /// 16, so only its low 16 bits count and it is not widened. All totals wrap.
    #[target_feature(enable = "neon")]
    pub fn scan(panel: Panel, factors: &[TileFactors], _bits: u32, sums: &mut Sums<u32>) {
        for (strip, sums) in panel.into_iter().zip(sums) {
            let mut totals = [(vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s16(0)); 4];
            for (tile, limbs) in strip.iter().zip(factors) {
                let limbs: [int16x8_t; 4] = cast(limbs.map(|pair| [pair; 4]));
                for (bytes, (left, right, high)) in
                    cast::<_, [int16x8_t; 4]>(*tile).into_iter().zip(&mut totals)
                {
                    let rows = [vshrq_n_s16::<8>(vshlq_n_s16::<8>(bytes)), vshrq_n_s16::<8>(bytes)];
                    for (parity, rows) in rows.into_iter().enumerate() {
                        *left = vmlal_s16(*left, vget_low_s16(rows), vget_low_s16(limbs[parity]));
                        *right = vmlal_high_s16(*right, rows, limbs[parity]);
                        *high = vmlaq_s16(*high, rows, limbs[2 + parity]);
                    }
                }
            }
            for (sums, (left, right, high)) in sums.as_chunks_mut::<4>().0.iter_mut().zip(totals) {
                let whole =
                    vaddq_s32(vpaddq_s32(left, right), vshlq_n_s32::<16>(vpaddlq_s16(high)));
                *sums = cast(vaddq_s32(cast(*sums), whole));
            }
        }
    }

    /// A key coefficient's low 32 bits take a full 64-bit product. The product with its upper bits
    /// is shifted up by 32, so a wrapping 32-bit one is enough.
    #[target_feature(enable = "neon")]
    pub fn pack(panel: Panel, key: &[u64], sums: &mut Sums<u64>) {
        for (strip, sums) in panel.into_iter().zip(sums) {
            let mut totals = [(vdupq_n_u64(0), vdupq_n_u64(0), vdupq_n_u32(0)); 4];
            for (tile, &y) in strip.iter().zip(key) {
                for (words, (left, right, top)) in
                    cast::<_, [uint32x4_t; 4]>(*tile).into_iter().zip(&mut totals)
                {
                    *left = vmlal_n_u32(*left, vget_low_u32(words), y as u32);
                    *right = vmlal_high_n_u32(*right, words, y as u32);
                    *top = vmlaq_n_u32(*top, words, (y >> 32) as u32);
                }
            }
            for (sums, (left, right, top)) in sums.chunks_exact_mut(4).zip(totals) {
                let (full, top): ([u64; 4], [u32; 4]) = (cast([left, right]), cast(top));
                for (i, sum) in sums.iter_mut().enumerate() {
                    *sum = sum.wrapping_add(full[i]).wrapping_add(u64::from(top[i]) << 32);
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Vector(float64x2_t);

// SAFETY, for every block below: the type is private, and only functions that are compiled for
// NEON use it.
#[allow(clippy::undocumented_unsafe_blocks)]
impl FloatVector for Vector {
    const COUNT: usize = 2;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self(unsafe { vdupq_n_f64(value) })
    }

    #[inline(always)]
    fn repeat(values: &[f64], period: usize) -> Self {
        Self(bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..period])))
    }

    #[inline(always)]
    fn load(words: &[u64]) -> Self {
        Self(bytemuck::pod_read_unaligned(bytemuck::cast_slice(words)))
    }

    #[inline(always)]
    fn store(self, words: &mut [u64]) {
        words.copy_from_slice(&bytemuck::cast::<_, [u64; 2]>(self.0));
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(unsafe { vaddq_f64(self.0, other.0) })
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(unsafe { vsubq_f64(self.0, other.0) })
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(unsafe { vmulq_f64(self.0, other.0) })
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        Self(cast(unsafe { veorq_u64(cast(self.0), cast(other.0)) }))
    }

    #[inline(always)]
    fn add_product(self, a: Self, b: Self) -> Self {
        Self(unsafe { vfmaq_f64(self.0, a.0, b.0) })
    }

    #[inline(always)]
    fn sub_product(self, a: Self, b: Self) -> Self {
        Self(unsafe { vfmsq_f64(self.0, a.0, b.0) })
    }

    #[inline(always)]
    fn add_if_negative(self, other: Self) -> Self {
        self.add(Self(cast(unsafe { vandq_u64(vcltzq_f64(self.0), cast(other.0)) })))
    }

    #[inline(always)]
    fn zip(self, other: Self) -> (Self, Self) {
        unsafe { (Self(vzip1q_f64(self.0, other.0)), Self(vzip2q_f64(self.0, other.0))) }
    }

    #[inline(always)]
    fn unzip(self, other: Self) -> (Self, Self) {
        // With two lanes, a zip is its own inverse.
        self.zip(other)
    }
}
