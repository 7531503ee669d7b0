//! NEON with `sdot` for the scan and, where the CPU has it, `smmla` for shared passes.
//!
//! Both multiply signed bytes, so each factor is split into signed byte limbs. Stable Rust has no
//! intrinsic for either.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::cast;

#[cfg(feature = "bfv")]
pub(super) use super::neon::weighted_sum;
pub(super) use super::neon::{
    column_products, dot, forward_ntt, inverse_ntt, mul_add_scalar, pack, vectorised,
};
use super::sweep::{Panel, SharedPanel, Sums, TileFactors};

pub(super) fn is_available() -> bool {
    is_aarch64_feature_detected!("dotprod")
}

pub(super) fn has_matrix_products() -> bool {
    is_available() && is_aarch64_feature_detected!("i8mm")
}

/// Makes each word hold one limb of all four rows, as `vnni.rs` draws. Adding 128 to every byte,
/// with carries, and taking it off again without them leaves limbs from -128 to 127.
#[target_feature(enable = "neon")]
pub(super) fn split_factors(tiles: &mut [TileFactors], _bits: u32) {
    const HALVES: u32 = 0x8080_8080;
    for tile in tiles {
        let limbs = tile.map(|factor| (factor.wrapping_add(HALVES) ^ HALVES).to_le_bytes());
        *tile = [0, 1, 2, 3].map(|limb| u32::from_le_bytes(limbs.map(|row| row[limb])));
    }
}

#[target_feature(enable = "dotprod")]
pub(super) fn scan(panel: Panel, factors: &[TileFactors], bits: u32, sums: &mut Sums<u32>) {
    if bits <= 24 {
        scan_limbs::<3>(panel, factors, sums)
    } else {
        scan_limbs::<4>(panel, factors, sums)
    }
}

/// The totals wrap modulo 2^32, which is harmless: only their low bits count.
#[target_feature(enable = "dotprod")]
fn scan_limbs<const LIMBS: usize>(panel: Panel, factors: &[TileFactors], sums: &mut Sums<u32>) {
    for (strip, sums) in panel.into_iter().zip(sums) {
        let mut totals = [[vdupq_n_s32(0); 4]; 4];
        for (tile, &limbs) in strip.iter().zip(factors) {
            let (quarters, limbs): ([int8x16_t; 4], int8x16_t) = (cast(*tile), cast(limbs));
            for (bytes, totals) in quarters.into_iter().zip(&mut totals) {
                totals[0] = sdot::<0>(totals[0], bytes, limbs);
                totals[1] = sdot::<1>(totals[1], bytes, limbs);
                totals[2] = sdot::<2>(totals[2], bytes, limbs);
                if LIMBS > 3 {
                    totals[3] = sdot::<3>(totals[3], bytes, limbs);
                }
            }
        }
        for (sums, totals) in sums.as_chunks_mut().0.iter_mut().zip(totals) {
            add_limbs(sums, totals);
        }
    }
}

/// Interleaves each strip's tiles in pairs, so that a vector holds eight rows of two columns. A
/// last tile with no partner gets zeros.
#[target_feature(enable = "neon")]
pub(super) fn share(panel: Panel, shared: &mut SharedPanel) {
    for (strip, shared) in panel.into_iter().zip(shared.strips_mut()) {
        for (tiles, shared) in strip.chunks(2).zip(shared.as_chunks_mut::<2>().0) {
            let upper: [int32x4_t; 4] = cast(tiles[0]);
            let lower: [int32x4_t; 4] = cast(*tiles.get(1).unwrap_or(&[0; 64]));
            let zipped =
                |at: usize| [vzip1q_s32(upper[at], lower[at]), vzip2q_s32(upper[at], lower[at])];
            *shared = cast([zipped(0), zipped(1), zipped(2), zipped(3)]);
        }
    }
}

/// One `smmla` multiplies eight rows of two columns by two limbs.
#[target_feature(enable = "neon,i8mm")]
pub(super) fn scan_shared(shared: &SharedPanel, factors: &[TileFactors], sums: &mut Sums<u32>) {
    let (pairs, odd_one) = factors.as_chunks::<2>();
    for (strip, sums) in shared.strips().zip(sums) {
        let (strip, mut totals) = (strip.as_chunks::<2>().0, [[vdupq_n_s32(0); 2]; 8]);
        let mut add = |tiles, factors: [TileFactors; 2]| {
            let [upper, lower]: [int32x4_t; 2] = cast(factors);
            let (low, high) = (cast(vzip1q_s32(upper, lower)), cast(vzip2q_s32(upper, lower)));
            for (bytes, totals) in cast::<_, [int8x16_t; 8]>(tiles).into_iter().zip(&mut totals) {
                *totals = [smmla(totals[0], bytes, low), smmla(totals[1], bytes, high)];
            }
        };
        for (&tiles, &factors) in strip.iter().zip(pairs) {
            add(tiles, factors);
        }
        if let &[last] = odd_one {
            add(strip[pairs.len()], [last, [0; 4]]);
        }
        // A total holds two limbs of one column, and then the same two of the next.
        for (sums, &[[a, b], [c, d]]) in sums.as_chunks_mut().0.iter_mut().zip(totals.as_chunks().0)
        {
            let limbs = [vuzp1q_s32(a, c), vuzp2q_s32(a, c), vuzp1q_s32(b, d), vuzp2q_s32(b, d)];
            add_limbs(sums, limbs);
        }
    }
}

#[inline]
#[target_feature(enable = "neon")]
fn add_limbs(sums: &mut [u32; 4], totals: [int32x4_t; 4]) {
    let mut whole = vdupq_n_s32(0);
    for total in totals.into_iter().rev() {
        whole = vaddq_s32(vshlq_n_s32::<8>(whole), total);
    }
    *sums = cast(vaddq_s32(cast(*sums), whole));
}

/// Adds to each lane the dot product of its four bytes with word number `LIMB` of `limbs`.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot<const LIMB: usize>(mut total: int32x4_t, bytes: int8x16_t, limbs: int8x16_t) -> int32x4_t {
    // SAFETY: the instruction uses only these registers, and the function requires that the CPU has it.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.4b[{3}]",
            inout(vreg) total, in(vreg) bytes, in(vreg) limbs, const LIMB,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    total
}

/// Adds the dot product of each half of `bytes` with each half of `limbs`.
#[inline]
#[target_feature(enable = "neon,i8mm")]
fn smmla(mut total: int32x4_t, bytes: int8x16_t, limbs: int8x16_t) -> int32x4_t {
    // SAFETY: as in `sdot`.
    unsafe {
        asm!(
            "smmla {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) total, in(vreg) bytes, in(vreg) limbs,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    total
}
