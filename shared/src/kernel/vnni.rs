//! AVX-512 with VNNI for the scan and, where the CPU has it, IFMA for the packing matrix.

use std::arch::x86_64::*;

use bytemuck::cast;

#[cfg(feature = "bfv")]
pub(super) use super::avx512::weighted_sum;
pub(super) use super::avx512::{
    column_products, dot, forward_ntt, inverse_ntt, mul_add_scalar, vectorised,
};
use super::sweep::{PANEL_STRIPS, Panel, Sums, TileFactors, prefetch};

pub(super) fn is_available() -> bool {
    super::avx512::is_available() && is_x86_feature_detected!("avx512vnni")
}

/// Transposes the bytes of a tile's factors `a` to `d`, so that each word holds one byte limb of
/// all four rows:
///
/// ```text
/// | a0 a1 a2 a3 | b0 b1 b2 b3 | c0 c1 c2 c3 | d0 d1 d2 d3 |
/// | a0 b0 c0 d0 | a1 b1 c1 d1 | a2 b2 c2 d2 | a3 b3 c3 d3 |
/// ```
#[target_feature(enable = "ssse3")]
pub(super) fn split_factors(tiles: &mut [TileFactors], _bits: u32) {
    let transpose = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    for tile in tiles {
        *tile = cast(_mm_shuffle_epi8(cast(*tile), transpose));
    }
}

#[target_feature(enable = "avx512vnni")]
pub(super) fn scan(panel: Panel, factors: &[TileFactors], bits: u32, sums: &mut Sums<u32>) {
    if bits <= 24 {
        scan_limbs::<3>(panel, factors, sums)
    } else {
        scan_limbs::<4>(panel, factors, sums)
    }
}

/// `dpbusd` multiplies a column's four signed bytes by one unsigned limb of each row's factor, and
/// adds the products. The totals wrap modulo 2^32, which is harmless: only their low bits count.
#[target_feature(enable = "avx512vnni")]
fn scan_limbs<const LIMBS: usize>(panel: Panel, factors: &[TileFactors], sums: &mut Sums<u32>) {
    assert!(panel.iter().all(|strip| strip.len() == factors.len()));
    let mut totals = [[_mm512_setzero_si512(); LIMBS]; PANEL_STRIPS];
    for (at, limbs) in factors.iter().enumerate() {
        for (strip, totals) in panel.iter().zip(&mut totals) {
            // SAFETY: the strips are as long as the factors.
            let tile = unsafe { strip.get_unchecked(at) };
            prefetch(tile);
            for (total, &limb) in totals.iter_mut().zip(limbs) {
                *total = _mm512_dpbusd_epi32(*total, _mm512_set1_epi32(limb as i32), cast(*tile));
            }
        }
    }
    for (sums, totals) in sums.iter_mut().zip(totals) {
        let mut whole = _mm512_setzero_si512();
        for total in totals.into_iter().rev() {
            whole = _mm512_add_epi32(_mm512_slli_epi32::<8>(whole), total);
        }
        *sums = cast(_mm512_add_epi32(cast(*sums), whole));
    }
}

#[target_feature(enable = "avx512bw")]
pub(super) fn pack(panel: Panel, key: &[u64], sums: &mut Sums<u64>) {
    if is_x86_feature_detected!("avx512ifma") {
        // SAFETY: the CPU has just said that it has IFMA.
        unsafe { pack_ifma(panel, key, sums) }
    } else {
        super::avx512::pack(panel, key, sums);
    }
}

/// IFMA multiplies 64-bit lanes modulo 2^52, and each lane holds two 32-bit entries:
///
/// ```text
/// both    sums (h0 + 2^32 * h1) * y
/// upper   sums h1 * y
/// ```
///
/// So `both - 2^32 * upper` is the sum for `h0`. Both results are right in their low 52 bits.
#[target_feature(enable = "avx512ifma")]
fn pack_ifma(panel: Panel, key: &[u64], sums: &mut Sums<u64>) {
    assert!(panel.iter().all(|strip| strip.len() == key.len()));
    let mut totals = [[_mm512_setzero_si512(); 2]; PANEL_STRIPS];
    for (at, &y) in key.iter().enumerate() {
        let y = _mm512_set1_epi64(y as i64);
        for (strip, [both, upper]) in panel.iter().zip(&mut totals) {
            // SAFETY: the strips are as long as the key.
            let tile = unsafe { strip.get_unchecked(at) };
            prefetch(tile);
            *both = _mm512_madd52lo_epu64(*both, cast(*tile), y);
            *upper = _mm512_madd52lo_epu64(*upper, _mm512_srli_epi64::<32>(cast(*tile)), y);
        }
    }
    for (sums, totals) in sums.iter_mut().zip(totals) {
        let [both, upper]: [[u64; 8]; 2] = cast(totals);
        for (lane, [even, odd]) in sums.as_chunks_mut().0.iter_mut().enumerate() {
            *even = even.wrapping_add(both[lane]).wrapping_sub(upper[lane] << 32);
            *odd = odd.wrapping_add(upper[lane]);
        }
    }
}
