//! Writes an ordered table from the blocks that a kind has packed.

use super::{Directory, HEADER_BYTES, Ordered, digest};
use crate::layout::builder::{Builder, does_not_fit, spec};
use crate::layout::census::{Census, Demand};
use crate::layout::key::KeyHash;
use crate::layout::records::{Records, Visit};
use crate::layout::rows::{CHECK_BYTES, Dimensions, MAX_ROW_BYTES};
use crate::layout::spec::{LayoutSpec, ORDERED};
use crate::{ErrorKind, Result};

/// Rows are widened to keep the directory within this size, until they have [`WIDEST_ROW`] bytes.
const DIRECTORY_BYTES: usize = 64 << 10;
const WIDEST_ROW: usize = 64 << 10;

/// The first key that a block serves, and its bytes.
pub(crate) type Block = (KeyHash, Vec<u8>);

/// The rows of an ordered table, in order. The first starts at the key of zeros.
#[doc(hidden)]
pub struct Blocks {
    blocks: Vec<Block>,
    row_bytes: usize,
    directory_bytes: usize,
    demand: Demand,
}

impl Blocks {
    /// Finds a width of row that keeps the directory small, from `row_bytes` up. `pack` fills
    /// blocks of at most so many bytes, or gives `None` if some entry needs a larger one.
    pub(crate) fn pack(
        row_bytes: usize,
        demand: Demand,
        pack: impl Fn(usize) -> Option<Vec<Block>>,
    ) -> Result<Self> {
        let mut row_bytes = rounded(row_bytes.min(WIDEST_ROW));
        while row_bytes as u64 <= MAX_ROW_BYTES {
            let Some(mut blocks) = pack(row_bytes - HEADER_BYTES) else {
                row_bytes = rounded(row_bytes + row_bytes / 2);
                continue;
            };
            blocks[0].0 = KeyHash([0; 32]);
            let directory_bytes = Directory::encode(blocks.iter().map(|block| block.0)).len();
            if directory_bytes <= DIRECTORY_BYTES || row_bytes >= WIDEST_ROW {
                return Ok(Self { blocks, row_bytes, directory_bytes, demand });
            }
            let needed = row_bytes * directory_bytes / DIRECTORY_BYTES;
            row_bytes = rounded(needed + needed / 32).min(WIDEST_ROW);
        }
        Err(ErrorKind::InvalidInput.because("an entry is too long for a row"))
    }

    /// The width of row to start from, for a table of about this size whose rows are fetched one by
    /// one. An engine can read narrow rows side by side, so they cost only a longer directory.
    pub(crate) fn usual_width(table_bytes: u64) -> usize {
        const MOST_ROWS: u64 = 15_000;
        let width = (table_bytes.isqrt() / 2).max(table_bytes / MOST_ROWS) as usize;
        if width < 768 { width } else { (width + 512) / 1024 * 1024 }
    }

    /// What the planner needs to know of them.
    pub fn census(&self) -> Census {
        let Self { row_bytes, directory_bytes, demand, .. } = *self;
        Census::blocks(self.blocks.len() as u64, row_bytes, directory_bytes as u64, demand)
    }
}

fn rounded(row_bytes: usize) -> usize {
    row_bytes.max(1).next_multiple_of(256)
}

impl Records for Blocks {
    fn scan(&self, visit: &mut Visit) -> Result<()> {
        self.blocks.iter().try_for_each(|(start, block)| visit(start, block))
    }
}

/// The shortest key above `before` that `key` starts with, which keeps the directory small.
pub(crate) fn separator(before: &KeyHash, key: &KeyHash) -> KeyHash {
    let shared = before.0.iter().zip(key.0).take_while(|(a, b)| **a == *b).count();
    KeyHash(std::array::from_fn(|at| if at <= shared { key.0[at] } else { 0 }))
}

pub(in crate::layout) fn candidates(census: &Census, directory_bytes: u64) -> Vec<LayoutSpec> {
    let whole = Dimensions::whole(census.records(), census.longest() as usize);
    whole.with_cuts().map(|cut| ordered_spec(cut, directory_bytes, 0, [0; 4])).collect()
}

fn ordered_spec(size: Dimensions, directory: u64, version: u64, digest: [u64; 4]) -> LayoutSpec {
    let head = [size.rows, size.row_bytes as u64, size.pieces.into(), directory, version];
    spec(ORDERED, head.into_iter().chain(digest))
}

impl Ordered {
    /// The directory of a table whose rows' pieces are `stride` bytes apart.
    pub(crate) fn directory_of(&self, table: &[u8], stride: usize) -> Vec<u8> {
        let rows = table.chunks(stride * self.dimensions.pieces as usize);
        Directory::encode(rows.map(|row| KeyHash(std::array::from_fn(|at| row[CHECK_BYTES + at]))))
    }
}

impl Builder for Ordered {
    fn fit(&self, records: &dyn Records) -> Result<LayoutSpec> {
        let (mut starts, mut hasher) = (Vec::new(), blake3::Hasher::new());
        records.scan(&mut |start, block| {
            starts.push(*start);
            hasher.update(&(block.len() as u64).to_le_bytes()).update(block);
            if block.len() <= self.block_bytes() { Ok(()) } else { Err(does_not_fit()) }
        })?;
        if starts.first() != Some(&KeyHash([0; 32])) {
            return Err(does_not_fit());
        }
        let dimensions = Dimensions { rows: starts.len() as u64, ..self.dimensions };
        let directory = Directory::encode(starts.into_iter());
        let version = u64::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0]);
        Ok(ordered_spec(dimensions, directory.len() as u64, version, digest(&directory)))
    }

    /// Its parameters always depend on the records.
    fn fit_to_version(&self, records: &dyn Records, _: u64) -> Result<LayoutSpec> {
        self.fit(records)
    }

    fn fill(&self, records: &dyn Records, table: &mut [u8]) -> Result<()> {
        const KEY_BYTES: usize = size_of::<KeyHash>();
        let mut rows = table.chunks_exact_mut(self.dimensions.row_bytes);
        let mut open_end: Option<&mut [u8]> = None;
        records.scan(&mut |start, block| {
            let (header, body) = rows.next().ok_or_else(does_not_fit)?.split_at_mut(HEADER_BYTES);
            body.get_mut(..block.len()).ok_or_else(does_not_fit)?.copy_from_slice(block);
            let (own_start, own_end) = header[CHECK_BYTES..].split_at_mut(KEY_BYTES);
            own_start.copy_from_slice(&start.0);
            if let Some(end) = open_end.replace(own_end) {
                end.copy_from_slice(&start.0);
            }
            Ok(())
        })?;
        self.dimensions.seal(table);
        Ok(())
    }
}
