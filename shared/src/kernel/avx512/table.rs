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
    for (sums, totals) in sums.iter_mut().zip(totals) {
        add_packed(sums, totals);
    }
}

/// Prepares a panel of the packing matrix once, for all the keys of a pass. Each pair of strips gets
/// its odd entries shifted down, and the low halves of all its entries in one vector.
#[target_feature(enable = "avx512bw")]
pub fn share_packing(panel: Panel, shared: &mut SharedPanel) {
    for ([first, second], shared) in panel.as_chunks().0.iter().zip(&mut shared.0) {
        for ((first, second), shared) in first.iter().zip(*second).zip(shared) {
            let (first, second) = (cast(*first), cast(*second));
            shared[0] = cast(_mm512_srli_epi64::<32>(first));
            shared[1] = cast(_mm512_srli_epi64::<32>(second));
            shared[2] =
                cast(_mm512_mask_blend_epi16(0xaaaa_aaaa, first, _mm512_slli_epi32::<16>(second)));
        }
    }
}

/// One 16-bit product now gives the `top` of two strips.
#[target_feature(enable = "avx512bw")]
pub fn pack_shared(panel: Panel, shared: &SharedPanel, key: &[u64], sums: &mut Sums<u64>) {
    assert!(panel.iter().all(|strip| strip.len() == key.len()) && key.len() <= shared.0[0].len());
    let zero = _mm512_setzero_si512();
    let (mut totals, mut tops) = ([[zero; 2]; PANEL_STRIPS], [zero; PANEL_STRIPS / 2]);
    let key: &[[u32; 2]] = bytemuck::cast_slice(key);
    for (at, &[low, high]) in key.iter().enumerate() {
        let (low, high) = (_mm512_set1_epi32(low as i32), _mm512_set1_epi16(high as i16));
        for (strip, [even, odd]) in totals.iter_mut().enumerate() {
            let (words, shifted) = (panel[strip][at], shared.0[strip / 2][at][strip % 2]);
            *even = _mm512_add_epi64(*even, _mm512_mul_epu32(cast(words), low));
            *odd = _mm512_add_epi64(*odd, _mm512_mul_epu32(cast(shifted), low));
        }
        for (top, shared) in tops.iter_mut().zip(&shared.0) {
            *top = _mm512_add_epi16(*top, _mm512_mullo_epi16(cast(shared[at][2]), high));
        }
    }
    let [left, right] = tops;
    let tops = [left, _mm512_srli_epi32::<16>(left), right, _mm512_srli_epi32::<16>(right)];
    for ((sums, [even, odd]), top) in sums.iter_mut().zip(totals).zip(tops) {
        add_packed(sums, [even, odd, top]);
    }
}

/// Joins a strip's three totals, and adds them to its sums in their order.
#[inline]
#[target_feature(enable = "avx512bw")]
fn add_packed(sums: &mut [u64; 16], [even, odd, top]: [__m512i; 3]) {
    let even = _mm512_add_epi64(even, _mm512_slli_epi64::<32>(top));
    let odd = _mm512_add_epi64(odd, _mm512_maskz_mov_epi32(0xaaaa, top));
    let orders: [[i64; 8]; 2] = [[0, 8, 1, 9, 2, 10, 3, 11], [4, 12, 5, 13, 6, 14, 7, 15]];
    for (sums, order) in sums.as_chunks_mut::<8>().0.iter_mut().zip(orders) {
        *sums =
            cast(_mm512_add_epi64(cast(*sums), _mm512_permutex2var_epi64(even, cast(order), odd)));
    }
}
