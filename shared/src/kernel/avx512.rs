//! AVX-512 as Skylake has it. [`super::vnni`] has the later instructions.

#[cfg(feature = "server")]
mod table;

use std::arch::x86_64::*;

#[cfg(feature = "server")]
pub(super) use self::table::{pack, pack_shared, scan, scan_shared, share, share_packing};
#[cfg(feature = "server")]
pub(super) use super::avx2::split_factors;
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
