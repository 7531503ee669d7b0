//! The two products that read a whole table: the scan, and the packing matrix times a key.
//!
//! Both matrices are stored as strips of 64-byte tiles, and each strip gives 16 sums, so one loop
//! serves both. It hands a kernel a panel of four strips at a time. They share each load of a
//! factor, and reading four places at once keeps memory busier than reading one.

use bytemuck::Zeroable;

use super::matrix::{STRIP_COLUMNS, TILE_ROWS, Tile};
use super::{Isa, Kernel, dispatch};

pub(super) const PANEL_STRIPS: usize = 4;

/// The same range of tiles in each of four strips.
pub(super) type Panel<'a> = [&'a [Tile]; PANEL_STRIPS];
/// What a kernel adds a panel's products to.
pub(super) type Sums<T> = [[T; STRIP_COLUMNS]; PANEL_STRIPS];
/// What a tile's four rows are multiplied by, split into the limbs that a kernel works with.
pub(super) type TileFactors = [u32; TILE_ROWS];

/// Several queries take turns on so many tiles of each strip, which stay in cache meanwhile.
const CHUNK_TILES: usize = 32;
/// With so many queries in a pass, it pays to rearrange each chunk for them.
const SHARING_QUERIES: usize = 4;

/// A chunk of a panel, as a kernel has rearranged it for all the queries of a pass. It has room
/// for twice the chunk's bytes: four tiles' worth for each tile of a pair of strips.
#[repr(align(64))]
pub(super) struct SharedPanel(pub [[[Tile; 4]; CHUNK_TILES]; PANEL_STRIPS / 2]);

#[cfg(target_arch = "aarch64")]
impl SharedPanel {
    pub fn strips(&self) -> impl Iterator<Item = &[Tile]> {
        self.0.as_flattened().as_flattened().chunks_exact(CHUNK_TILES)
    }

    pub fn strips_mut(&mut self) -> impl Iterator<Item = &mut [Tile]> {
        self.0.as_flattened_mut().as_flattened_mut().chunks_exact_mut(CHUNK_TILES)
    }
}

/// How many tiles ahead a kernel prefetches.
pub(super) const PREFETCH_TILES: usize = 16;

/// [`Kernel::pack`] works modulo `2^PACK_BITS`. The higher bits of its results mean nothing.
pub(crate) const PACK_BITS: u32 = 44;

/// A vector with a factor for each row of a matrix, such as an encrypted selection vector. Only the
/// kernel that made it can scan with it.
pub(crate) struct ScanVector {
    tiles: Vec<TileFactors>,
    bits: u32,
}

/// How the packing matrix stores an entry: plus 2^31, so that kernels can use unsigned products.
#[inline(always)]
pub(crate) fn pack_word(entry: i32) -> u32 {
    entry as u32 ^ (1 << 31)
}

impl Kernel {
    /// Prepares a vector of factors below `2^bits` for [`Kernel::scan`].
    pub(crate) fn scan_vector(self, values: &[u32], bits: u32) -> ScanVector {
        debug_assert!(bits <= 32 && values.iter().all(|&value| u64::from(value) >> bits == 0));
        let mut tiles = vec![[0; TILE_ROWS]; values.len().div_ceil(TILE_ROWS)];
        tiles.as_flattened_mut()[..values.len()].copy_from_slice(values);
        dispatch!(self, split_factors(&mut tiles, bits));
        ScanVector { tiles, bits }
    }

    /// The dot product of every column of a [`super::matrix`], read as `i8`, with each query's
    /// factors from `first_row` on. `first_row` is a multiple of 4. The matrix is read once, on
    /// this thread.
    ///
    /// Gives a list of sums for each query, with one for each column including the padding. The
    /// sums wrap, and are right modulo `2^bits`, which must be the same for all the queries.
    pub(crate) fn scan(
        self,
        matrix: &[u8],
        height: usize,
        queries: &[&ScanVector],
        first_row: usize,
    ) -> Vec<Vec<u32>> {
        assert!(first_row.is_multiple_of(TILE_ROWS));
        let (bits, tiles) = (queries.first().map_or(0, |it| it.bits), height.div_ceil(TILE_ROWS));
        assert!(queries.iter().all(|query| query.bits == bits));
        let queries: Vec<_> =
            queries.iter().map(|query| &query.tiles[first_row / TILE_ROWS..][..tiles]).collect();
        let mut shared =
            (queries.len() >= SHARING_QUERIES).then(|| SharedPanel(Zeroable::zeroed()));
        let mut products = sweep(matrix, tiles, &queries, |turn, panel, factors, sums| {
            match (self.0, &mut shared) {
                #[cfg(target_arch = "x86_64")]
                // SAFETY: as in `dispatch`.
                (Isa::Avx2, Some(shared)) => unsafe {
                    if turn == 0 {
                        super::avx2::share(panel, shared);
                    }
                    super::avx2::scan_shared(shared, factors, bits, sums);
                },
                #[cfg(target_arch = "x86_64")]
                // SAFETY: as in `dispatch`.
                (Isa::Avx512, Some(shared)) => unsafe {
                    if turn == 0 {
                        super::avx512::share(panel, shared);
                    }
                    super::avx512::scan_shared(shared, factors, bits, sums);
                },
                #[cfg(target_arch = "aarch64")]
                // SAFETY: as in `dispatch`.
                (Isa::I8mm, Some(shared)) => unsafe {
                    if turn == 0 {
                        super::dotprod::share(panel, shared);
                    }
                    super::dotprod::scan_shared(shared, factors, sums);
                },
                _ => dispatch!(self, scan(panel, factors, bits, sums)),
            }
        });
        for (product, factors) in products.iter_mut().zip(queries) {
            let excess = self.excess(factors);
            product.iter_mut().for_each(|sum: &mut u32| *sum = sum.wrapping_sub(excess));
        }
        products
    }

    /// What this kernel's scan adds to every column beside its products.
    fn excess(self, _factors: &[TileFactors]) -> u32 {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 | Isa::Avx512 => self.vectorised(
                #[inline(always)]
                || super::avx2::excess(_factors),
            ),
            _ => 0,
        }
    }

    /// The product of a matrix of [`pack_word`]s with each key, modulo `2^PACK_BITS`. The keys'
    /// coefficients are below that too.
    ///
    /// A strip is 16 rows of the matrix, and its tile `x` holds their entries in column `x`.
    pub(crate) fn pack(self, matrix: &[u8], keys: &[&[u64]]) -> Vec<Vec<u64>> {
        let Some(columns) = keys.first().map(|key| key.len()) else { return Vec::new() };
        debug_assert!(keys.iter().copied().flatten().all(|y| y >> PACK_BITS == 0));
        #[cfg(target_arch = "x86_64")]
        let mut shared = (self.0 == Isa::Avx512 && keys.len() >= SHARING_QUERIES)
            .then(|| SharedPanel(Zeroable::zeroed()));
        let mut products = sweep(matrix, columns, keys, |_turn, panel, key, sums| {
            #[cfg(target_arch = "x86_64")]
            if let Some(shared) = &mut shared {
                // SAFETY: as in `dispatch`.
                return unsafe {
                    if _turn == 0 {
                        super::avx512::share_packing(panel, shared);
                    }
                    super::avx512::pack_shared(panel, shared, key, sums);
                };
            }
            dispatch!(self, pack(panel, key, sums));
        });
        // Every stored entry is 2^31 too large, which added 2^31 times the key's sum to each row.
        for (product, key) in products.iter_mut().zip(keys) {
            let offset = key.iter().fold(0u64, |sum, &y| sum.wrapping_add(y)) << 31;
            product.iter_mut().for_each(|sum: &mut u64| *sum = sum.wrapping_sub(offset));
        }
        products
    }
}

/// Calls `multiply` on each panel of a matrix for each query, whose number it is given too, and
/// collects the sums.
fn sweep<W, T: Copy + Default>(
    matrix: &[u8],
    strip_tiles: usize,
    queries: &[&[W]],
    mut multiply: impl FnMut(usize, Panel, &[W], &mut Sums<T>),
) -> Vec<Vec<T>> {
    let chunk_tiles = if queries.len() > 1 { CHUNK_TILES } else { strip_tiles };
    let tiles: &[Tile] = matrix.as_chunks().0;
    let width = tiles.len() / strip_tiles * STRIP_COLUMNS;
    let mut results = vec![Vec::with_capacity(width + PANEL_STRIPS * STRIP_COLUMNS); queries.len()];
    let mut sums = Vec::new();
    for strips in tiles.chunks(PANEL_STRIPS * strip_tiles) {
        sums.clear();
        sums.resize(queries.len(), Sums::<T>::default());
        // A panel of fewer than four strips repeats its last one, and the extra sums are dropped.
        let last = strips.len() / strip_tiles - 1;
        for start in (0..strip_tiles).step_by(chunk_tiles) {
            let length = chunk_tiles.min(strip_tiles - start);
            let panel: Panel =
                std::array::from_fn(|i| &strips[i.min(last) * strip_tiles + start..][..length]);
            let share = length.div_ceil(queries.len());
            for (turn, (factors, sums)) in queries.iter().zip(&mut sums).enumerate() {
                if queries.len() > 1 {
                    // Each query prefetches its share of the next chunk, so memory is never idle.
                    for at in length + turn * share..length + (turn + 1) * share {
                        panel.iter().for_each(|strip| fetch(strip.as_ptr().wrapping_add(at)));
                    }
                }
                multiply(turn, panel, &factors[start..][..length], sums);
            }
        }
        for (result, sums) in results.iter_mut().zip(&sums) {
            result.extend_from_slice(sums[..=last].as_flattened());
        }
    }
    results
}

/// Splits each factor into two signed 16-bit limbs, with `factor = low + 2^16 * high` modulo 2^32.
/// For a tile's rows 0 to 3, the four words become:
///
/// ```text
/// | low0 low2 | low1 low3 | high0 high2 | high1 high3 |
/// ```
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
pub(super) fn split_in_halves(factors: TileFactors) -> TileFactors {
    let low = factors.map(|factor| factor & 0xffff);
    // A low limb from 0x8000 on reads as negative, so the high limb makes up for it.
    let high = factors.map(|factor| factor.wrapping_add(0x8000) >> 16);
    let pair = |limbs: TileFactors, row: usize| limbs[row] | (limbs[row + 2] << 16);
    [pair(low, 0), pair(low, 1), pair(high, 0), pair(high, 1)]
}

/// Prefetches the tile that a loop at `tile` will soon read. The address may lie past the matrix.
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
