//! AVX2 with FMA.

#[cfg(feature = "server")]
mod table;

use std::arch::x86_64::*;

#[cfg(feature = "server")]
pub(super) use self::table::{
    BYTE_TOP_BITS, excess, pack, scan, scan_shared, share, split_factors,
};
use super::float::{FloatVector, modular_kernels};

pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

modular_kernels!(Vector, "avx2,fma");
#[cfg(feature = "server")]
super::columns::column_kernel!(4, "avx2,fma");

#[cfg(all(feature = "server", feature = "bfv"))]
super::residues::weighted_sum_kernel! {
    "avx2,fma", __m256d, widen,
    _mm256_set1_pd, _mm256_add_pd, _mm256_sub_pd, _mm256_fmadd_pd
}

/// Converts eight `i32` to floats.
#[cfg(all(feature = "server", feature = "bfv"))]
#[target_feature(enable = "avx2")]
fn widen(words: __m256i) -> [__m256d; 2] {
    let [first, second]: [__m128i; 2] = bytemuck::cast(words);
    [_mm256_cvtepi32_pd(first), _mm256_cvtepi32_pd(second)]
}

#[derive(Clone, Copy)]
struct Vector(__m256d);

// SAFETY, for every block below: the type is private, and only functions that are compiled for
// AVX2 use it.
#[allow(clippy::undocumented_unsafe_blocks)]
impl FloatVector for Vector {
    const COUNT: usize = 4;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self(unsafe { _mm256_set1_pd(value) })
    }

    #[inline(always)]
    fn repeat(values: &[f64], period: usize) -> Self {
        let values = &values[..period];
        Self(bytemuck::cast([values[0], values[1], values[2 % period], values[3 % period]]))
    }

    #[inline(always)]
    fn load(words: &[u64]) -> Self {
        Self(bytemuck::pod_read_unaligned(bytemuck::cast_slice(words)))
    }

    #[inline(always)]
    fn store(self, words: &mut [u64]) {
        words.copy_from_slice(&bytemuck::cast::<_, [u64; 4]>(self.0));
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(unsafe { _mm256_add_pd(self.0, other.0) })
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(unsafe { _mm256_sub_pd(self.0, other.0) })
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(unsafe { _mm256_mul_pd(self.0, other.0) })
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        Self(unsafe { _mm256_xor_pd(self.0, other.0) })
    }

    #[inline(always)]
    fn add_product(self, a: Self, b: Self) -> Self {
        Self(unsafe { _mm256_fmadd_pd(a.0, b.0, self.0) })
    }

    #[inline(always)]
    fn sub_product(self, a: Self, b: Self) -> Self {
        Self(unsafe { _mm256_fnmadd_pd(a.0, b.0, self.0) })
    }

    #[inline(always)]
    fn add_if_negative(self, other: Self) -> Self {
        unsafe {
            let negative = _mm256_cmp_pd::<_CMP_LT_OQ>(self.0, _mm256_setzero_pd());
            Self(_mm256_add_pd(self.0, _mm256_and_pd(negative, other.0)))
        }
    }

    #[inline(always)]
    fn zip(self, other: Self) -> (Self, Self) {
        unsafe {
            // (a0 a1 a2 a3), (b0 b1 b2 b3) unpack to (a0 b0 a2 b2), (a1 b1 a3 b3). Swapping the
            // inner 128-bit halves then gives (a0 b0 a1 b1), (a2 b2 a3 b3).
            let (a, b) = (_mm256_unpacklo_pd(self.0, other.0), _mm256_unpackhi_pd(self.0, other.0));
            (Self(_mm256_permute2f128_pd::<0x20>(a, b)), Self(_mm256_permute2f128_pd::<0x31>(a, b)))
        }
    }

    #[inline(always)]
    fn unzip(self, other: Self) -> (Self, Self) {
        unsafe {
            // Swapping the inner 128-bit halves gives (a0 a1 b0 b1), (a2 a3 b2 b3), which unpack to
            // (a0 a2 b0 b2), (a1 a3 b1 b3).
            let a = _mm256_permute2f128_pd::<0x20>(self.0, other.0);
            let b = _mm256_permute2f128_pd::<0x31>(self.0, other.0);
            (Self(_mm256_unpacklo_pd(a, b)), Self(_mm256_unpackhi_pd(a, b)))
        }
    }
}
