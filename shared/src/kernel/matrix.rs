//! The order in which a matrix of bytes is stored for the scan.
//!
//! The matrix is cut into strips of 16 columns, and a strip into tiles of 4 rows. The 64 bytes of a
//! tile go column by column:
//!
//! ```text
//!           column 0   1   2  ...  15
//! row 0            0   4   8  ...  60
//! row 1            1   5   9  ...  61
//! row 2            2   6  10  ...  62
//! row 3            3   7  11  ...  63
//! ```
//!
//! Each column of a tile therefore fills one 32-bit SIMD lane, and no sum ever crosses lanes. A
//! strip's tiles follow one another from top to bottom. Zeros pad the last strip and the last tile.

use super::Kernel;

/// Columns in a strip.
pub(crate) const STRIP_COLUMNS: usize = 16;
/// Rows in a tile.
pub(crate) const TILE_ROWS: usize = 4;

/// Rows are converted this many at a time, so that each visit to a strip moves a whole kilobyte.
const BAND_ROWS: usize = 64;

pub(super) type Tile = [u8; STRIP_COLUMNS * TILE_ROWS];

/// The stored size of a matrix.
pub(crate) fn bytes(height: usize, width: usize) -> usize {
    height.next_multiple_of(TILE_ROWS) * width.next_multiple_of(STRIP_COLUMNS)
}

/// Stores a matrix in `out`, whose length is the matrix's [`bytes`]. `read_row` is given each row's
/// number and a zeroed buffer to write that row into.
pub(crate) fn arrange(height: usize, out: &mut [u8], mut read_row: impl FnMut(usize, &mut [u8])) {
    let strip_tiles = height.div_ceil(TILE_ROWS);
    let width = out.len() / (strip_tiles * TILE_ROWS);
    let mut band = vec![0; BAND_ROWS * width];
    let mut words = vec![[0; TILE_ROWS]; band.len() / TILE_ROWS];
    let (tiles, _) = out.as_chunks_mut::<{ size_of::<Tile>() }>();
    for first in (0..height).step_by(BAND_ROWS) {
        band.fill(0);
        for (row, bytes) in (first..height).zip(band.chunks_exact_mut(width)) {
            read_row(row, bytes);
        }
        for (quad, words) in band.chunks_exact(TILE_ROWS * width).zip(words.chunks_mut(width)) {
            let [a, b, c, d] = std::array::from_fn(|row| &quad[row * width..][..width]);
            Kernel::active().vectorised(
                #[inline(always)]
                || {
                    for (word, (((a, b), c), d)) in
                        words.iter_mut().zip(a.iter().zip(b).zip(c).zip(d))
                    {
                        *word = [*a, *b, *c, *d];
                    }
                },
            );
        }
        let made: &[Tile] = words.as_flattened().as_chunks().0;
        for (strip, tiles) in tiles.chunks_exact_mut(strip_tiles).enumerate() {
            let quads = made.chunks_exact(width / STRIP_COLUMNS);
            for (tile, quad) in tiles[first / TILE_ROWS..].iter_mut().zip(quads) {
                *tile = quad[strip];
            }
        }
    }
}

/// Visits each row of a stored matrix, padding included.
pub(crate) fn read_rows(height: usize, matrix: &[u8], mut visit: impl FnMut(usize, &[u8])) {
    let strip_tiles = height.div_ceil(TILE_ROWS);
    let width = matrix.len() / (strip_tiles * TILE_ROWS);
    let mut band = vec![0; BAND_ROWS * width];
    let tiles: &[Tile] = matrix.as_chunks().0;
    for first in (0..height).step_by(BAND_ROWS) {
        for (strip, tiles) in tiles.chunks_exact(strip_tiles).enumerate() {
            let quads = band.chunks_exact_mut(TILE_ROWS * width);
            for (tile, quad) in tiles[first / TILE_ROWS..].iter().zip(quads) {
                for row in 0..TILE_ROWS {
                    quad[row * width..].as_chunks_mut::<STRIP_COLUMNS>().0[strip] =
                        std::array::from_fn(|column| tile[column * TILE_ROWS + row]);
                }
            }
        }
        (first..height).zip(band.chunks_exact(width)).for_each(|(row, bytes)| visit(row, bytes));
    }
}

/// The sum of the squares of each of a strip's columns, read as `i8`.
pub(crate) fn squared_norms(strip: &[u8]) -> [u64; STRIP_COLUMNS] {
    let mut norms = [0; STRIP_COLUMNS];
    // So many squares fit 32 bits.
    for tiles in strip.as_chunks::<{ size_of::<Tile>() }>().0.chunks(1 << 16) {
        let mut sums = [0u32; size_of::<Tile>()];
        Kernel::active().vectorised(
            #[inline(always)]
            || {
                for tile in tiles {
                    for (sum, &byte) in sums.iter_mut().zip(tile) {
                        *sum = sum.wrapping_add(i16::from(byte as i8).wrapping_pow(2) as u32);
                    }
                }
            },
        );
        sums.iter().enumerate().for_each(|(at, &sum)| norms[at / TILE_ROWS] += u64::from(sum));
    }
    norms
}
