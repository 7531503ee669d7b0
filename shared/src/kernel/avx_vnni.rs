//! AVX2 with the scan of [`super::vnni`] on 256 bits, for CPUs that have VNNI but no AVX-512.

use std::arch::x86_64::*;

use bytemuck::cast;

#[cfg(feature = "bfv")]
pub(super) use super::avx2::weighted_sum;
pub(super) use super::avx2::{
    column_products, dot, forward_ntt, inverse_ntt, mul_add_scalar, pack, vectorised,
};
use super::matrix::STRIP_COLUMNS;
use super::sweep::{Panel, Sums, TileFactors, prefetch};
pub(super) use super::vnni::split_factors;

pub(super) fn is_available() -> bool {
    super::avx2::is_available() && is_x86_feature_detected!("avxvnni")
}

/// The 16 registers hold the totals of two strips with three limbs, or of one with four.
#[target_feature(enable = "avxvnni")]
pub(super) fn scan(panel: Panel, factors: &[TileFactors], bits: u32, sums: &mut Sums<u32>) {
    if bits <= 24 {
        scan_limbs::<3, 2>(panel, factors, sums)
    } else {
        scan_limbs::<4, 1>(panel, factors, sums)
    }
}

#[target_feature(enable = "avxvnni")]
fn scan_limbs<const LIMBS: usize, const STRIPS: usize>(
    panel: Panel,
    factors: &[TileFactors],
    sums: &mut Sums<u32>,
) {
    assert!(panel.iter().all(|strip| strip.len() == factors.len()));
    for (strips, sums) in panel.as_chunks::<STRIPS>().0.iter().zip(sums.chunks_exact_mut(STRIPS)) {
        let mut totals = [[[_mm256_setzero_si256(); LIMBS]; 2]; STRIPS];
        for (at, limbs) in factors.iter().enumerate() {
            for (strip, totals) in strips.iter().zip(&mut totals) {
                // SAFETY: the strips are as long as the factors.
                let tile = unsafe { strip.get_unchecked(at) };
                prefetch(tile);
                for (half, totals) in cast::<_, [__m256i; 2]>(*tile).into_iter().zip(totals) {
                    for (total, &limb) in totals.iter_mut().zip(limbs) {
                        *total =
                            _mm256_dpbusd_avx_epi32(*total, _mm256_set1_epi32(limb as i32), half);
                    }
                }
            }
        }
        let halves = sums.as_flattened_mut().as_chunks_mut::<{ STRIP_COLUMNS / 2 }>().0;
        for (sums, totals) in halves.iter_mut().zip(totals.as_flattened()) {
            let whole = totals.iter().rfold(_mm256_setzero_si256(), |whole, &total| {
                _mm256_add_epi32(_mm256_slli_epi32::<8>(whole), total)
            });
            *sums = cast(_mm256_add_epi32(cast(*sums), whole));
        }
    }
}
