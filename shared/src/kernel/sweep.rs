//! The two products that read a whole table: the scan, and the packing matrix.
//!
//! Both matrices are strips of 64-byte tiles with 16 sums to a strip, so one sweep serves both.
//! It hands a kernel four strips at a time: they share each load of a weight, and four streams
//! keep more of the memory's requests in flight than one.

use super::matrix::{STRIP_COLUMNS, TILE_ROWS, Tile};
use super::{Kernel, dispatch};

pub(super) const PANEL_STRIPS: usize = 4;

/// The same stretch of four strips.
pub(super) type Panel<'a> = [&'a [Tile]; PANEL_STRIPS];
/// What a kernel adds a panel's products to.
pub(super) type Sums<T> = [[T; STRIP_COLUMNS]; PANEL_STRIPS];
/// The weights of a tile's four rows, in a kernel's own form.
pub(super) type TileWeights = [u32; TILE_ROWS];

/// How far ahead of itself a kernel asks for a strip's tiles.
pub(super) const PREFETCH_TILES: usize = 16;

/// The low bits in which [`Kernel::pack`] is right.
pub(crate) const PACK_BITS: u32 = 44;

/// One query's row weights, in the form that the kernel which made them multiplies by.
pub(crate) struct Weights {
    tiles: Vec<TileWeights>,
    bits: u32,
}

/// How the packing matrix stores an entry. The offset makes every product an unsigned one.
#[inline(always)]
pub(crate) fn pack_word(entry: i32) -> u32 {
    entry as u32 ^ (1 << 31)
}

impl Kernel {
    /// Splits one query's row weights, of `bits` bits each, for [`Kernel::scan`].
    pub(crate) fn weights(self, values: &[u32], bits: u32) -> Weights {
        let mut tiles = vec![[0; TILE_ROWS]; values.len().div_ceil(TILE_ROWS)];
        tiles.as_flattened_mut()[..values.len()].copy_from_slice(values);
        dispatch!(self, split_weights(&mut tiles));
        Weights { tiles, bits }
    }

    /// The dot product of every column of a [`super::matrix`], read as `i8`, with each query's
    /// weights from `first_row` on, a multiple of 4. It reads the matrix once, on this thread.
    ///
    /// Gives the sums query by query, each as wide as the matrix with its padding. They are
    /// right in their low `bits` bits.
    pub(crate) fn scan(
        self,
        matrix: &[u8],
        height: usize,
        queries: &[&Weights],
        first_row: usize,
    ) -> Vec<Vec<u32>> {
        assert!(first_row.is_multiple_of(TILE_ROWS));
        let bits = queries.iter().map(|query| query.bits).max().unwrap_or(0);
        let queries: Vec<_> =
            queries.iter().map(|query| &query.tiles[first_row / TILE_ROWS..]).collect();
        sweep(matrix, height.div_ceil(TILE_ROWS), &queries, |panel, weights, sums| {
            dispatch!(self, scan(panel, weights, bits, sums));
        })
    }

    /// The product of a matrix of [`pack_word`]s with each key, right in its low [`PACK_BITS`].
    ///
    /// A strip is 16 rows of the matrix, and its tile `x` their entries in column `x`.
    pub(crate) fn pack(self, matrix: &[u8], keys: &[&[u64]]) -> Vec<Vec<u64>> {
        let Some(columns) = keys.first().map(|key| key.len()) else { return Vec::new() };
        let mut products = sweep(matrix, columns, keys, |panel, key, sums| {
            dispatch!(self, pack(panel, key, sums));
        });
        for (product, key) in products.iter_mut().zip(keys) {
            let offset = key.iter().fold(0u64, |sum, &y| sum.wrapping_add(y)) << 31;
            product.iter_mut().for_each(|sum: &mut u64| *sum = sum.wrapping_sub(offset));
        }
        products
    }
}

fn sweep<W, T: Copy + Default>(
    matrix: &[u8],
    strip_tiles: usize,
    queries: &[&[W]],
    multiply: impl Fn(Panel, &[W], &mut Sums<T>),
) -> Vec<Vec<T>> {
    // With several queries, a stretch of the panel stays in cache while they take turns.
    let stretch = if queries.len() > 1 { 32 } else { strip_tiles };
    let tiles: &[Tile] = matrix.as_chunks().0;
    let width = tiles.len() / strip_tiles * STRIP_COLUMNS;
    let mut results = vec![Vec::with_capacity(width + PANEL_STRIPS * STRIP_COLUMNS); queries.len()];
    let mut sums = Vec::new();
    for strips in tiles.chunks(PANEL_STRIPS * strip_tiles) {
        sums.clear();
        sums.resize(queries.len(), Sums::<T>::default());
        // A short panel repeats its last strip.
        let last = strips.len() / strip_tiles - 1;
        for start in (0..strip_tiles).step_by(stretch) {
            let length = stretch.min(strip_tiles - start);
            let panel: Panel =
                std::array::from_fn(|i| &strips[i.min(last) * strip_tiles + start..][..length]);
            let share = length.div_ceil(queries.len());
            for (turn, (weights, sums)) in queries.iter().zip(&mut sums).enumerate() {
                if queries.len() > 1 {
                    // Each asks for a share of the next stretch, so that memory is never idle.
                    for at in length + turn * share..length + (turn + 1) * share {
                        panel.iter().for_each(|strip| fetch(strip.as_ptr().wrapping_add(at)));
                    }
                }
                multiply(panel, &weights[start..][..length], sums);
            }
        }
        for (result, sums) in results.iter_mut().zip(&sums) {
            result.extend_from_slice(sums[..=last].as_flattened());
        }
    }
    results
}

/// Splits weights into two signed 16-bit limbs, for kernels that multiply pairs of them: the
/// low limbs of rows 0 and 2, those of rows 1 and 3, then the high limbs likewise.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
pub(super) fn split_in_halves(tiles: &mut [TileWeights]) {
    for tile in tiles {
        let low = tile.map(|weight| weight & 0xffff);
        let high = tile.map(|weight| weight.wrapping_add(0x8000) >> 16);
        let pair = |limbs: TileWeights, row: usize| limbs[row] | (limbs[row + 2] << 16);
        *tile = [pair(low, 0), pair(low, 1), pair(high, 0), pair(high, 1)];
    }
}

/// Asks for the tile that a loop at `tile` will soon want. The address may lie past the matrix.
#[inline(always)]
pub(super) fn prefetch(tile: &Tile) {
    fetch(std::ptr::from_ref(tile).wrapping_add(PREFETCH_TILES));
}

#[inline(always)]
fn fetch(_ahead: *const Tile) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_ahead.cast());
    }
}
