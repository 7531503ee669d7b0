//! The scan and the packing product by the methods that `avx2/table.rs` draws. A vector holds a
//! whole tile, and there are enough registers for all four strips at once.

use std::arch::x86_64::*;

use bytemuck::cast;

use crate::kernel::avx2::BYTE_TOP_BITS;
use crate::kernel::matrix::Tile;
use crate::kernel::sweep::{PANEL_STRIPS, Panel, SharedPanel, Sums, TileFactors, prefetch};

#[target_feature(enable = "avx512bw")]
pub fn scan(panel: Panel, factors: &[TileFactors], bits: u32, sums: &mut Sums<u32>) {
    let [a, b, c, d] = panel;
    let tiles = a.iter().zip(b).zip(c).zip(d).map(|(((a, b), c), d)| {
        [a, b, c, d].into_iter().for_each(prefetch);
        [widen(a), widen(b), widen(c), widen(d)]
    });
    scan_widened(tiles, factors, bits, sums);
}

/// Widens a panel once, for all the queries of a pass.
#[target_feature(enable = "avx512bw")]
pub fn share(panel: Panel, shared: &mut SharedPanel) {
    for ([first, second], shared) in panel.as_chunks().0.iter().zip(&mut shared.0) {
        for ((first, second), shared) in first.iter().zip(*second).zip(shared) {
            *shared = cast([widen(first), widen(second)]);
        }
    }
}

#[target_feature(enable = "avx512bw")]
pub fn scan_shared(shared: &SharedPanel, factors: &[TileFactors], bits: u32, sums: &mut Sums<u32>) {
    let [left, right] = &shared.0;
    let tiles = left.iter().zip(right).map(|(&left, &right)| cast([left, right]));
    scan_widened(tiles, factors, bits, sums);
}

/// The `words` and the `odd` of a tile.
type Widened = [__m512i; 2];

#[inline]
#[target_feature(enable = "avx512bw")]
fn widen(tile: &Tile) -> Widened {
    let bytes = cast(*tile);
    [_mm512_xor_si512(bytes, _mm512_set1_epi16(0x80)), _mm512_srai_epi16::<8>(bytes)]
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn scan_widened(
    tiles: impl Iterator<Item = [Widened; PANEL_STRIPS]>,
    factors: &[TileFactors],
    bits: u32,
    sums: &mut Sums<u32>,
) {
    let zero = _mm512_setzero_si512();
    let mut totals = [[zero; 2]; PANEL_STRIPS];
    let splat = |limb: u32| _mm512_set1_epi32(limb as i32);
    let product = |[words, odd]: Widened, for_words, for_odd| {
        let words = _mm512_madd_epi16(words, splat(for_words));
        _mm512_add_epi32(words, _mm512_madd_epi16(odd, splat(for_odd)))
    };
    if bits <= BYTE_TOP_BITS {
        for (tiles, &[low, odd_low, top, top_size]) in tiles.zip(factors) {
            // AVX-512 has no `sign`, so a masked subtraction moves the top limb's sign.
            let negative = _mm512_movepi8_mask(splat(top));
            for (vectors, [lows, tops]) in tiles.into_iter().zip(&mut totals) {
                *lows = _mm512_add_epi32(*lows, product(vectors, low, odd_low));
                let signed = _mm512_mask_sub_epi8(vectors[0], negative, zero, vectors[0]);
                *tops = _mm512_add_epi16(*tops, _mm512_maddubs_epi16(splat(top_size), signed));
            }
        }
        for [_, tops] in &mut totals {
            *tops = _mm512_madd_epi16(*tops, _mm512_set1_epi16(1));
        }
    } else {
        for (tiles, &[low, odd_low, high, odd_high]) in tiles.zip(factors) {
            for (vectors, [lows, highs]) in tiles.into_iter().zip(&mut totals) {
                *lows = _mm512_add_epi32(*lows, product(vectors, low, odd_low));
                *highs = _mm512_add_epi32(*highs, product(vectors, high, odd_high));
            }
        }
    }
    for (sums, [low, high]) in sums.iter_mut().zip(totals) {
        let whole = _mm512_add_epi32(low, _mm512_slli_epi32::<16>(high));
        *sums = cast(_mm512_add_epi32(cast(*sums), whole));
    }
}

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
            *odd = _mm512_add_epi64(*odd, _mm512_mul_epu32(_mm512_srli_epi64::<32>(words), low));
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
