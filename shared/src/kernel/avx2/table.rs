//! The scan and the packing product in AVX2.
//!
//! AVX2's byte multiply saturates, so a factor's low 16 bits go through `madd`, which multiplies
//! 16-bit words and adds them in pairs. One 32-bit lane holds a column's four rows:
//!
//! ```text
//! bytes   | r0 r1 r2 r3 |
//! words   | r0 + 128 + 256 * r1 | r2 + 128 + 256 * r3 |    after one xor
//! odd     | r1                  | r3                  |    after one shift
//! ```
//!
//! `f0 * word + (f1 - 256 * f0) * odd` is `f0 * r0 + f1 * r1 + 128 * f0`. The last term is the same
//! in every column, and [`excess`] gives its sum. All totals wrap modulo 2^32.

use std::arch::x86_64::*;

use bytemuck::cast;

use crate::kernel::matrix::Tile;
use crate::kernel::sweep::{Panel, SharedPanel, Sums, TileFactors, prefetch, split_in_halves};

/// Up to this many bits, what is left of a factor after its low 16 fits a byte.
pub const BYTE_TOP_BITS: u32 = 24;

/// The first two words become the low limbs for `words` and for `odd`. The other two are the high
/// limbs in the same form, or else the four top bytes and their absolute values.
#[target_feature(enable = "avx2")]
pub fn split_factors(tiles: &mut [TileFactors], bits: u32) {
    for tile in tiles {
        let [f0, f1, f2, f3] = *tile;
        let factors = [f0, f1.wrapping_sub(f0 << 8), f2, f3.wrapping_sub(f2 << 8)];
        *tile = split_in_halves(factors);
        if bits <= BYTE_TOP_BITS {
            let top = factors.map(|factor| (factor.wrapping_add(0x8000) >> 16) as i8);
            [tile[2], tile[3]] = [cast(top), cast(top.map(i8::unsigned_abs))];
        }
    }
}

/// What a scan with these split factors adds to every column.
#[inline(always)]
pub fn excess(factors: &[TileFactors]) -> u32 {
    let pair = |word: u32| i32::from(word as i16) + i32::from((word >> 16) as i16);
    let even_factors = factors.iter().map(|&[low, _, high, _]| {
        // With top bytes, those of the odd rows lie in bits that the result does not keep.
        (pair(low) as u32).wrapping_add((pair(high) as u32) << 16)
    });
    even_factors.fold(0, u32::wrapping_add) << 7
}

#[target_feature(enable = "avx2")]
pub fn scan(panel: Panel, factors: &[TileFactors], bits: u32, sums: &mut Sums<u32>) {
    for ([first, second], sums) in panel.as_chunks().0.iter().zip(sums.chunks_exact_mut(2)) {
        let tiles = first.iter().zip(*second).map(|(first, second)| {
            prefetch(first);
            prefetch(second);
            [widen(first), widen(second)]
        });
        scan_two_strips(tiles, factors, bits, sums);
    }
}

/// Widens a panel once, for all the queries of a pass.
#[target_feature(enable = "avx2")]
pub fn share(panel: Panel, shared: &mut SharedPanel) {
    for ([first, second], shared) in panel.as_chunks().0.iter().zip(&mut shared.0) {
        for ((first, second), shared) in first.iter().zip(*second).zip(shared) {
            *shared = cast([widen(first), widen(second)]);
        }
    }
}

#[target_feature(enable = "avx2")]
pub fn scan_shared(shared: &SharedPanel, factors: &[TileFactors], bits: u32, sums: &mut Sums<u32>) {
    for (tiles, sums) in shared.0.iter().zip(sums.chunks_exact_mut(2)) {
        scan_two_strips(tiles.iter().map(|&tiles| cast(tiles)), factors, bits, sums);
    }
}

/// The `words` and the `odd` of each half of a tile.
type Widened = [[__m256i; 2]; 2];

#[inline]
#[target_feature(enable = "avx2")]
fn widen(tile: &Tile) -> Widened {
    let [left, right]: [__m256i; 2] = cast(*tile);
    let offset = _mm256_set1_epi16(0x80);
    [
        [_mm256_xor_si256(left, offset), _mm256_srai_epi16::<8>(left)],
        [_mm256_xor_si256(right, offset), _mm256_srai_epi16::<8>(right)],
    ]
}

/// There are enough registers for two strips at a time.
#[inline]
#[target_feature(enable = "avx2")]
fn scan_two_strips(
    tiles: impl Iterator<Item = [Widened; 2]>,
    factors: &[TileFactors],
    bits: u32,
    sums: &mut [[u32; 16]],
) {
    let mut totals = [[_mm256_setzero_si256(); 2]; 4];
    let splat = |limb: u32| _mm256_set1_epi32(limb as i32);
    let product = |[words, odd]: [__m256i; 2], for_words, for_odd| {
        let words = _mm256_madd_epi16(words, splat(for_words));
        _mm256_add_epi32(words, _mm256_madd_epi16(odd, splat(for_odd)))
    };
    if bits <= BYTE_TOP_BITS {
        for (tiles, &[low, odd_low, top, top_size]) in tiles.zip(factors) {
            for (&vectors, [lows, tops]) in tiles.as_flattened().iter().zip(&mut totals) {
                *lows = _mm256_add_epi32(*lows, product(vectors, low, odd_low));
                // The top limb counts only modulo 2^8, where the bytes of `words` may be read as
                // signed. With the limb's sign moved to them, no pair of products can saturate.
                let signed = _mm256_sign_epi8(vectors[0], splat(top));
                *tops = _mm256_add_epi16(*tops, _mm256_maddubs_epi16(splat(top_size), signed));
            }
        }
        for [_, tops] in &mut totals {
            *tops = _mm256_madd_epi16(*tops, _mm256_set1_epi16(1));
        }
    } else {
        for (tiles, &[low, odd_low, high, odd_high]) in tiles.zip(factors) {
            for (&vectors, [lows, highs]) in tiles.as_flattened().iter().zip(&mut totals) {
                *lows = _mm256_add_epi32(*lows, product(vectors, low, odd_low));
                *highs = _mm256_add_epi32(*highs, product(vectors, high, odd_high));
            }
        }
    }
    for (sums, [low, high]) in sums.as_flattened_mut().as_chunks_mut::<8>().0.iter_mut().zip(totals)
    {
        let whole = _mm256_add_epi32(low, _mm256_slli_epi32::<16>(high));
        *sums = cast(_mm256_add_epi32(cast(*sums), whole));
    }
}

/// Only the low 44 bits of a sum are needed. A key coefficient's low 32 bits take a full
/// product, for the even and the odd entries in turn. The product with its upper 12 bits is
/// shifted up by 32, so only 12 bits of it count and a 16-bit multiply is enough.
///
/// ```text
/// words   | h0 | h1 | h2 | h3 | ...     32-bit entries
/// even    | h0*low  | h2*low  | ...     64-bit totals
/// odd     | h1*low  | h3*low  | ...     64-bit totals
/// top     | h0 | h1 | h2 | h3 | ...     each times high, right in its low 16 bits
/// ```
#[target_feature(enable = "avx2")]
pub fn pack(panel: Panel, key: &[u64], sums: &mut Sums<u64>) {
    for ([first, second], sums) in panel.as_chunks().0.iter().zip(sums.chunks_exact_mut(2)) {
        let mut totals = [[_mm256_setzero_si256(); 3]; 4];
        let key: &[[u32; 2]] = bytemuck::cast_slice(key);
        for ((first, second), &[low, high]) in first.iter().zip(*second).zip(key) {
            prefetch(first);
            prefetch(second);
            let (low, high) = (_mm256_set1_epi32(low as i32), _mm256_set1_epi32(high as i32));
            let vectors: [__m256i; 4] = cast([*first, *second]);
            for (words, [even, odd, top]) in vectors.into_iter().zip(&mut totals) {
                *even = _mm256_add_epi64(*even, _mm256_mul_epu32(words, low));
                *top = _mm256_add_epi16(*top, _mm256_mullo_epi16(words, high));
                *odd =
                    _mm256_add_epi64(*odd, _mm256_mul_epu32(_mm256_srli_epi64::<32>(words), low));
            }
        }
        let eights = sums.as_flattened_mut().as_chunks_mut::<8>().0;
        for (sums, [even, odd, top]) in eights.iter_mut().zip(totals) {
            let even = _mm256_add_epi64(even, _mm256_slli_epi64::<32>(top));
            let odd =
                _mm256_add_epi64(odd, _mm256_blend_epi32::<0x55>(top, _mm256_setzero_si256()));
            let (a, b) = (_mm256_unpacklo_epi64(even, odd), _mm256_unpackhi_epi64(even, odd));
            let [left, right]: [__m256i; 2] = cast(*sums);
            *sums = cast([
                _mm256_add_epi64(left, _mm256_permute2x128_si256::<0x20>(a, b)),
                _mm256_add_epi64(right, _mm256_permute2x128_si256::<0x31>(a, b)),
            ]);
        }
    }
}
