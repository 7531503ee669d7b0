//! AVX-512 with VNNI, and IFMA where the CPU has it.

use std::arch::x86_64::*;

#[cfg(feature = "server")]
pub(super) use self::table::{pack, scan, split_weights};
use super::float::{Lanes, modular_kernels};

pub(super) fn is_available() -> bool {
    super::avx2::is_available()
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vnni")
}

modular_kernels!(Vector, "avx512bw,avx512dq,avx512vl");

#[cfg(feature = "server")]
mod table {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use crate::kernel::sweep::{PANEL_STRIPS, Panel, Sums, TileWeights, prefetch};

    /// Word `l` of a tile gets byte `l` of each of its weights.
    #[target_feature(enable = "ssse3")]
    pub fn split_weights(tiles: &mut [TileWeights]) {
        let transpose = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
        for tile in tiles {
            *tile = cast(_mm_shuffle_epi8(cast(*tile), transpose));
        }
    }

    #[target_feature(enable = "avx512vnni")]
    pub fn scan(panel: Panel, weights: &[TileWeights], bits: u32, sums: &mut Sums<u32>) {
        if bits <= 24 {
            scan_limbs::<3>(panel, weights, sums)
        } else {
            scan_limbs::<4>(panel, weights, sums)
        }
    }

    /// Sums wrap, which is harmless: only their low bits count.
    #[target_feature(enable = "avx512vnni")]
    fn scan_limbs<const LIMBS: usize>(panel: Panel, weights: &[TileWeights], sums: &mut Sums<u32>) {
        assert!(panel.iter().all(|strip| strip.len() == weights.len()));
        let mut totals = [[_mm512_setzero_si512(); LIMBS]; PANEL_STRIPS];
        for (at, limbs) in weights.iter().enumerate() {
            for (strip, totals) in panel.iter().zip(&mut totals) {
                // SAFETY: the strips are as long as the weights.
                let tile = unsafe { strip.get_unchecked(at) };
                prefetch(tile);
                for (total, &limb) in totals.iter_mut().zip(limbs) {
                    *total =
                        _mm512_dpbusd_epi32(*total, _mm512_set1_epi32(limb as i32), cast(*tile));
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

    #[target_feature(enable = "avx2")]
    pub fn pack(panel: Panel, key: &[u64], sums: &mut Sums<u64>) {
        if is_x86_feature_detected!("avx512ifma") {
            // SAFETY: the CPU has just said that it has IFMA.
            unsafe { pack_ifma(panel, key, sums) }
        } else {
            crate::kernel::avx2::pack(panel, key, sums);
        }
    }

    /// Multiplies a lane of two entries as it stands, and its upper entry alone. The second sum
    /// then takes the upper entry's share out of the first. Both are right in 52 bits.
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
}

#[derive(Clone, Copy)]
struct Vector(__m512d);

// One reason serves every block: only this file's AVX-512 functions use the type.
#[allow(clippy::undocumented_unsafe_blocks)]
impl Lanes for Vector {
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
    /// The named lanes of the two, where those of `other` are 8 to 15.
    #[inline(always)]
    fn pick(self, other: Self, lanes: [u64; 8]) -> Self {
        // SAFETY: only this file's AVX-512 functions use the type.
        Self(unsafe { _mm512_permutex2var_pd(self.0, bytemuck::cast(lanes), other.0) })
    }
}
