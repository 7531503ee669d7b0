//! Keyed BLAKE3 of many short inputs at once, one in each SIMD lane.
//!
//! The `blake3` crate uses SIMD only across the chunks of one long input, and a build hashes
//! billions of inputs of 20 bytes. Each of those is a single compression.

use super::Kernel;

const LANES: usize = 16;
const INPUT_WORDS: usize = 5;

const IV: [u32; 4] = [0x6a09_e667, 0xbb67_ae85, 0x3c6e_f372, 0xa54f_f53a];
/// A keyed hash's block that starts its chunk, ends it, and is the root.
const FLAGS: u32 = 16 | 1 | 2 | 8;
const PERMUTATION: [usize; 16] = [2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8];

impl Kernel {
    /// The first 16 bytes of the hash of each input's first `length` bytes. The rest are zeros.
    pub(crate) fn keyed_hashes(
        self,
        key: &[u8; 32],
        length: usize,
        inputs: &[[u8; 4 * INPUT_WORDS]],
    ) -> Vec<[u8; 16]> {
        let key = std::array::from_fn(|at| u32::from_le_bytes(key.as_chunks().0[at]));
        let mut hashes = Vec::with_capacity(inputs.len());
        for inputs in inputs.chunks(LANES) {
            let (mut words, mut outputs) = ([[0; LANES]; INPUT_WORDS], [[0; LANES]; 4]);
            for (lane, input) in inputs.iter().enumerate() {
                for (word, &bytes) in words.iter_mut().zip(input.as_chunks().0) {
                    word[lane] = u32::from_le_bytes(bytes);
                }
            }
            self.vectorised(
                #[inline(always)]
                || {
                    for lane in 0..LANES {
                        let mut block = [0; 16];
                        for at in 0..INPUT_WORDS {
                            block[at] = words[at][lane];
                        }
                        let state = compress(&key, block, length as u32);
                        for at in 0..4 {
                            outputs[at][lane] = state[at] ^ state[at + 8];
                        }
                    }
                },
            );
            let hash =
                |lane: usize| bytemuck::cast(outputs.each_ref().map(|word| word[lane].to_le()));
            hashes.extend((0..inputs.len()).map::<[u8; 16], _>(hash));
        }
        hashes
    }
}

/// The seven rounds are written out, since the compiler vectorises only a loop with none inside it.
#[inline(always)]
fn compress(key: &[u32; 8], mut block: [u32; 16], length: u32) -> [u32; 16] {
    let mut state = bytemuck::cast([*key, [IV[0], IV[1], IV[2], IV[3], 0, 0, length, FLAGS]]);
    round(&mut state, &mut block);
    round(&mut state, &mut block);
    round(&mut state, &mut block);
    round(&mut state, &mut block);
    round(&mut state, &mut block);
    round(&mut state, &mut block);
    round(&mut state, &mut block);
    state
}

#[inline(always)]
fn round(state: &mut [u32; 16], block: &mut [u32; 16]) {
    let m = *block;
    mix(state, [0, 4, 8, 12], m[0], m[1]);
    mix(state, [1, 5, 9, 13], m[2], m[3]);
    mix(state, [2, 6, 10, 14], m[4], m[5]);
    mix(state, [3, 7, 11, 15], m[6], m[7]);
    mix(state, [0, 5, 10, 15], m[8], m[9]);
    mix(state, [1, 6, 11, 12], m[10], m[11]);
    mix(state, [2, 7, 8, 13], m[12], m[13]);
    mix(state, [3, 4, 9, 14], m[14], m[15]);
    for (to, from) in block.iter_mut().zip(PERMUTATION) {
        *to = m[from];
    }
}

#[inline(always)]
fn mix(state: &mut [u32; 16], [a, b, c, d]: [usize; 4], x: u32, y: u32) {
    for (word, first, second) in [(x, 16, 12), (y, 8, 7)] {
        state[a] = state[a].wrapping_add(state[b]).wrapping_add(word);
        state[d] = (state[d] ^ state[a]).rotate_right(first);
        state[c] = state[c].wrapping_add(state[d]);
        state[b] = (state[b] ^ state[c]).rotate_right(second);
    }
}
