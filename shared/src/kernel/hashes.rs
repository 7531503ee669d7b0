//! Keyed BLAKE3 of many short inputs at once, one in each SIMD lane.
//!
//! The `blake3` crate uses SIMD only across the chunks of one long input, and a build hashes
//! billions of inputs of 20 bytes. Each of those is a single compression.

use super::Kernel;

const LANES: usize = 64;
const INPUT_WORDS: usize = 5;

const IV: [u32; 4] = [0x6a09_e667, 0xbb67_ae85, 0x3c6e_f372, 0xa54f_f53a];
/// A keyed hash's block that starts its chunk, ends it, and is the root.
const FLAGS: u32 = 16 | 1 | 2 | 8;
const ROUNDS: usize = 7;
const COLUMNS_AND_DIAGONALS: [[usize; 4]; 8] = [
    [0, 4, 8, 12],
    [1, 5, 9, 13],
    [2, 6, 10, 14],
    [3, 7, 11, 15],
    [0, 5, 10, 15],
    [1, 6, 11, 12],
    [2, 7, 8, 13],
    [3, 4, 9, 14],
];
const PERMUTATION: [usize; 16] = [2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8];

/// One word of the state or of the block, for each input.
type Words = [u32; LANES];

impl Kernel {
    /// The first 16 bytes of the hash of each input's first `length` bytes. The rest are zeros.
    pub(crate) fn keyed_hashes(
        self,
        key: &[u8; 32],
        length: usize,
        inputs: &[[u8; 4 * INPUT_WORDS]],
    ) -> Vec<[u8; 16]> {
        let key = std::array::from_fn(|at| u32::from_le_bytes(key.as_chunks().0[at]));
        let start: [u32; 16] =
            bytemuck::cast([key, [IV[0], IV[1], IV[2], IV[3], 0, 0, length as u32, FLAGS]]);
        let (mut hashes, mut block) = (Vec::with_capacity(inputs.len()), [[0; LANES]; 16]);
        for inputs in inputs.chunks(LANES) {
            for (lane, input) in inputs.iter().enumerate() {
                for (words, &bytes) in block.iter_mut().zip(input.as_chunks().0) {
                    words[lane] = u32::from_le_bytes(bytes);
                }
            }
            let state = self.vectorised(
                #[inline(always)]
                || compress(start.map(|word| [word; LANES]), &block),
            );
            let word = |at: usize, lane: usize| (state[at][lane] ^ state[at + 8][lane]).to_le();
            let hash =
                |lane| bytemuck::cast([word(0, lane), word(1, lane), word(2, lane), word(3, lane)]);
            hashes.extend((0..inputs.len()).map::<[u8; 16], _>(hash));
        }
        hashes
    }
}

#[inline(always)]
fn compress(mut state: [Words; 16], block: &[Words; 16]) -> [Words; 16] {
    let mut schedule: [usize; 16] = std::array::from_fn(|at| at);
    for _ in 0..ROUNDS {
        for (rows, &[x, y]) in COLUMNS_AND_DIAGONALS.into_iter().zip(schedule.as_chunks().0) {
            let rows = state.get_disjoint_mut(rows).expect("the four differ");
            mix(rows, &block[x], &block[y]);
        }
        schedule = PERMUTATION.map(|from| schedule[from]);
    }
    state
}

/// BLAKE3's function `G`.
#[inline(always)]
fn mix([a, b, c, d]: [&mut Words; 4], x: &Words, y: &Words) {
    for lane in 0..LANES {
        let [mut p, mut q, mut r, mut s] = [a[lane], b[lane], c[lane], d[lane]];
        p = p.wrapping_add(q).wrapping_add(x[lane]);
        s = (s ^ p).rotate_right(16);
        r = r.wrapping_add(s);
        q = (q ^ r).rotate_right(12);
        p = p.wrapping_add(q).wrapping_add(y[lane]);
        s = (s ^ p).rotate_right(8);
        r = r.wrapping_add(s);
        q = (q ^ r).rotate_right(7);
        (a[lane], b[lane], c[lane], d[lane]) = (p, q, r, s);
    }
}
