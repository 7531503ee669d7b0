//! AVX-512 as Skylake has it. [`super::vnni`] has the later instructions.

use std::arch::x86_64::*;

#[cfg(feature = "server")]
pub(super) use self::table::{pack, scan, split_factors};
use super::float::{FloatVector, modular_kernels};

pub(super) fn is_available() -> bool {
    super::avx2::is_available()
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
}

modular_kernels!(Vector, "avx512bw,avx512dq,avx512vl");
#[cfg(feature = "server")]
super::columns::column_kernel!(8, "avx512bw,avx512dq,avx512vl");

#[cfg(all(feature = "server", feature = "bfv"))]
super::residues::weighted_sum_kernel! {
    "avx512f", __m512d, widen,
    _mm512_set1_pd, _mm512_add_pd, _mm512_sub_pd, _mm512_fmadd_pd
}

/// Converts eight `i32` to floats.
#[cfg(all(feature = "server", feature = "bfv"))]
#[target_feature(enable = "avx512f")]
fn widen(words: __m256i) -> [__m512d; 1] {
    [_mm512_cvtepi32_pd(words)]
}

#[cfg(feature = "server")]
mod table {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use crate::kernel::sweep::{PANEL_STRIPS, Panel, Sums, TileFactors, prefetch, split_in_halves};

    #[target_feature(enable = "avx512bw")]
    pub fn split_factors(tiles: &mut [TileFactors], _bits: u32) {
        for tile in tiles {
            *tile = split_in_halves(*tile);
        }
    }

    /// The byte multiply saturates, so the bytes are widened to 16 bits. One 32-bit lane holds a
    /// column's four rows, and `madd` multiplies two of them by their limbs and adds the products:
    ///
    /// ```text
    /// bytes   | r0 r1 r2 r3 |
    /// even    |  r0  |  r2  |  madd  | limb of row 0 | limb of row 2 |
    /// odd     |  r1  |  r3  |  madd  | limb of row 1 | limb of row 3 |
    /// ```
    ///
    /// A `madd` is at most 2^23 in size, and the totals wrap modulo 2^32.
    #[target_feature(enable = "avx512bw")]
    pub fn scan(panel: Panel, factors: &[TileFactors], _bits: u32, sums: &mut Sums<u32>) {
        assert!(panel.iter().all(|strip| strip.len() == factors.len()));
        let mut totals = [[_mm512_setzero_si512(); 2]; PANEL_STRIPS];
        for (at, limbs) in factors.iter().enumerate() {
            for (strip, totals) in panel.iter().zip(&mut totals) {
                // SAFETY: the strips are as long as the factors.
                let tile = unsafe { strip.get_unchecked(at) };
                prefetch(tile);
                let even = _mm512_srai_epi16::<8>(_mm512_slli_epi16::<8>(cast(*tile)));
                let odd = _mm512_srai_epi16::<8>(cast(*tile));
                for (total, &[for_even, for_odd]) in totals.iter_mut().zip(limbs.as_chunks().0) {
                    let even = _mm512_madd_epi16(even, _mm512_set1_epi32(for_even as i32));
                    let odd = _mm512_madd_epi16(odd, _mm512_set1_epi32(for_odd as i32));
                    *total = _mm512_add_epi32(*total, _mm512_add_epi32(even, odd));
                }
            }
        }
        for (sums, [low, high]) in sums.iter_mut().zip(totals) {
            let whole = _mm512_add_epi32(low, _mm512_slli_epi32::<16>(high));
            *sums = cast(_mm512_add_epi32(cast(*sums), whole));
        }
    }

    /// The method that `avx2/table.rs` draws, with enough registers for all four strips at once.
    #[target_feature(enable = "avx512bw")]
    pub fn pack(panel: Panel, key: &[u64], sums: &mut Sums<u64>) {
        assert!(panel.iter().all(|strip| strip.len() == key.len()));
        let mut totals = [[_mm512_setzero_si512(); 3]; PANEL_STRIPS];
        for (at, &y) in key.iter().enumerate() {
            let (low, high) = (_mm512_set1_epi32(y as i32), _mm512_set1_epi32((y >> 32) as i32));
            for (strip, [even, odd, top]) in panel.iter().zip(&mut totals) {
                // SAFETY: the strips are as long as the key.
                let tile = unsafe { strip.get_unchecked(at) };
                prefetch(tile);
                let words = cast(*tile);
                *even = _mm512_add_epi64(*even, _mm512_mul_epu32(words, low));
                *odd =
                    _mm512_add_epi64(*odd, _mm512_mul_epu32(_mm512_srli_epi64::<32>(words), low));
                *top = _mm512_add_epi16(*top, _mm512_mullo_epi16(words, high));
            }
        }
        for (sums, [even, odd, top]) in sums.iter_mut().zip(totals) {
            let (full, top): ([[u64; 8]; 2], [u32; 16]) = (cast([even, odd]), cast(top));
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum = sum.wrapping_add(full[i % 2][i / 2]).wrapping_add(u64::from(top[i]) << 32);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Vector(__m512d);

// SAFETY, for every block below: the type is private, and only functions that are compiled for
// AVX-512 use it.
#[allow(clippy::undocumented_unsafe_blocks)]
impl FloatVector for Vector {
    const COUNT: usize = 8;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self(unsafe { _mm512_set1_pd(value) })
    }

    #[inline(always)]
    fn repeat(values: &[f64], period: usize) -> Self {
        let bytes = bytemuck::cast_slice(&values[..period]);
        Self(match period {
            2 => unsafe { _mm512_broadcast_f64x2(bytemuck::pod_read_unaligned(bytes)) },
            4 => unsafe { _mm512_broadcast_f64x4(bytemuck::pod_read_unaligned(bytes)) },
            _ => bytemuck::pod_read_unaligned(bytes),
        })
    }

    #[inline(always)]
    fn load(words: &[u64]) -> Self {
        Self(bytemuck::pod_read_unaligned(bytemuck::cast_slice(words)))
    }

    #[inline(always)]
    fn store(self, words: &mut [u64]) {
        words.copy_from_slice(&bytemuck::cast::<_, [u64; 8]>(self.0));
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(unsafe { _mm512_add_pd(self.0, other.0) })
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(unsafe { _mm512_sub_pd(self.0, other.0) })
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(unsafe { _mm512_mul_pd(self.0, other.0) })
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        Self(unsafe { _mm512_xor_pd(self.0, other.0) })
    }

    #[inline(always)]
    fn add_product(self, a: Self, b: Self) -> Self {
        Self(unsafe { _mm512_fmadd_pd(a.0, b.0, self.0) })
    }

    #[inline(always)]
    fn sub_product(self, a: Self, b: Self) -> Self {
        Self(unsafe { _mm512_fnmadd_pd(a.0, b.0, self.0) })
    }

    #[inline(always)]
    fn add_if_negative(self, other: Self) -> Self {
        unsafe {
            let negative = _mm512_cmplt_pd_mask(self.0, _mm512_setzero_pd());
            Self(_mm512_mask_add_pd(self.0, negative, self.0, other.0))
        }
    }

    #[inline(always)]
    fn zip(self, other: Self) -> (Self, Self) {
        (
            self.pick(other, [0, 8, 1, 9, 2, 10, 3, 11]),
            self.pick(other, [4, 12, 5, 13, 6, 14, 7, 15]),
        )
    }

    #[inline(always)]
    fn unzip(self, other: Self) -> (Self, Self) {
        (
            self.pick(other, [0, 2, 4, 6, 8, 10, 12, 14]),
            self.pick(other, [1, 3, 5, 7, 9, 11, 13, 15]),
        )
    }
}

impl Vector {
    /// Gathers the listed lanes, where those of `self` are 0 to 7 and those of `other` 8 to 15.
    #[inline(always)]
    fn pick(self, other: Self, lanes: [u64; 8]) -> Self {
        // SAFETY: only this file's AVX-512 functions use the type.
        Self(unsafe { _mm512_permutex2var_pd(self.0, bytemuck::cast(lanes), other.0) })
    }
}
