//! BLAKE3's output stream for an empty input, four blocks at a time in WebAssembly SIMD.
//!
//! The `blake3` crate, which is this kernel's twin, makes one block at a time there, and that is
//! half the time of a query. The protocol's test vectors hold the two equal.

use std::arch::wasm32::*;

pub const BLOCK_BYTES: usize = 64;

const IV: [u32; 4] = [0x6a09_e667, 0xbb67_ae85, 0x3c6e_f372, 0xa54f_f53a];
/// The start and the end of a chunk, the root, and a keyed hash.
const FLAGS: u32 = 1 | 2 | 8 | 16;

/// Writes the blocks from number `first` on. `out` holds a multiple of four.
pub fn fill(key: &[u8; 32], first: u64, out: &mut [u8]) {
    let key_word = |at: usize| u32x4_splat(u32::from_le_bytes(key.as_chunks().0[at]));
    for (blocks, at) in out.chunks_exact_mut(4 * BLOCK_BYTES).zip((first..).step_by(4)) {
        let counters = |shift: u32| {
            let half = |lane: u64| ((at + lane) >> shift) as u32;
            u32x4(half(0), half(1), half(2), half(3))
        };
        let row = |at| [key_word(at), key_word(at + 1), key_word(at + 2), key_word(at + 3)];
        let [mut a0, mut a1, mut a2, mut a3] = row(0);
        let [mut b0, mut b1, mut b2, mut b3] = row(4);
        let [mut c0, mut c1, mut c2, mut c3] = IV.map(|word| u32x4_splat(word));
        let [mut d0, mut d1, mut d2, mut d3] =
            [counters(0), counters(32), u32x4_splat(0), u32x4_splat(FLAGS)];
        for _ in 0..7 {
            mix(&mut a0, &mut b0, &mut c0, &mut d0);
            mix(&mut a1, &mut b1, &mut c1, &mut d1);
            mix(&mut a2, &mut b2, &mut c2, &mut d2);
            mix(&mut a3, &mut b3, &mut c3, &mut d3);
            mix(&mut a0, &mut b1, &mut c2, &mut d3);
            mix(&mut a1, &mut b2, &mut c3, &mut d0);
            mix(&mut a2, &mut b3, &mut c0, &mut d1);
            mix(&mut a3, &mut b0, &mut c1, &mut d2);
        }
        let (low, high) = ([a0, a1, a2, a3, b0, b1, b2, b3], [c0, c1, c2, c3, d0, d1, d2, d3]);
        let words: &mut [[u8; 4]] = blocks.as_chunks_mut().0;
        for index in 0..8 {
            store(words, index, v128_xor(low[index], high[index]));
            store(words, index + 8, v128_xor(high[index], key_word(index)));
        }
    }
}

/// The message words are all zeros, so none is added.
#[inline(always)]
fn mix(a: &mut v128, b: &mut v128, c: &mut v128, d: &mut v128) {
    step(a, *b, d, 16);
    step(c, *d, b, 12);
    step(a, *b, d, 8);
    step(c, *d, b, 7);
}

#[inline(always)]
fn step(sum: &mut v128, term: v128, turned: &mut v128, bits: u32) {
    *sum = u32x4_add(*sum, term);
    let mixed = v128_xor(*turned, *sum);
    *turned = v128_or(u32x4_shr(mixed, bits), u32x4_shl(mixed, 32 - bits));
}

/// Puts each lane at word `index` of its own block.
#[inline(always)]
fn store(words: &mut [[u8; 4]], index: usize, lanes: v128) {
    words[index] = u32x4_extract_lane::<0>(lanes).to_le_bytes();
    words[index + 16] = u32x4_extract_lane::<1>(lanes).to_le_bytes();
    words[index + 32] = u32x4_extract_lane::<2>(lanes).to_le_bytes();
    words[index + 48] = u32x4_extract_lane::<3>(lanes).to_le_bytes();
}
