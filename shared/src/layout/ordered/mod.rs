//! Rows in the order of their keys, which need not be hashes, with a public directory.
//!
//! A row serves every key from its start up to the next row's. It holds a check, those two bounds
//! and a block, whose bytes only the dataset's kind understands. A key's value is its row's block.

#[cfg(feature = "server")]
pub(super) mod build;
mod directory;
#[cfg(all(test, feature = "server"))]
mod tests;

use std::sync::OnceLock;

use zeroize::Zeroizing;

pub(crate) use self::directory::Directory;
use super::key::KeyHash;
use super::rows::{CHECK_BYTES, Dimensions, checked};
use super::spec::{Layout, in_range, intact};
use crate::error::ensure;
use crate::table::{Fetch, Params, Shape};
use crate::{ErrorKind, Result};

/// The bytes of a row that come before its block.
const HEADER_BYTES: usize = CHECK_BYTES + 2 * size_of::<KeyHash>();
const MAX_DIRECTORY_BYTES: u64 = 4 << 20;

/// The client's half of the `ordered` layout.
pub struct Ordered {
    dimensions: Dimensions,
    directory_bytes: u64,
    /// The directory's hash. Signatures cover it, so a host cannot send a key to another row.
    digest: [u64; 4],
    directory: OnceLock<Directory>,
}

impl Ordered {
    /// The parameter that is not read here is a hash of the blocks. It makes the shape id and the
    /// signatures change with the data, so that no question takes rows from two versions.
    pub(super) fn parse(params: &Params) -> Result<Self> {
        let [rows, row_bytes, pieces, directory_bytes, _, digest @ ..] = params.exactly::<9>()?;
        in_range(row_bytes > HEADER_BYTES as u64 && directory_bytes <= MAX_DIRECTORY_BYTES)?;
        let dimensions = Dimensions::parse(rows, row_bytes, pieces)?;
        Ok(Self { dimensions, directory_bytes, digest, directory: OnceLock::new() })
    }

    pub(crate) fn directory_bytes(&self) -> u64 {
        self.directory_bytes
    }

    pub(crate) fn block_bytes(&self) -> usize {
        self.dimensions.row_bytes - HEADER_BYTES
    }

    /// Takes the directory from an untrusted server.
    pub(crate) fn set_directory(&self, bytes: &[u8]) -> Result<()> {
        ensure!(digest(bytes) == self.digest, InvalidManifest, "the directory is not the layout's");
        let directory = Directory::decode(bytes).filter(|it| it.rows() == self.dimensions.rows);
        let malformed = || ErrorKind::InvalidManifest.because("the directory is malformed");
        let directory = directory.ok_or_else(malformed)?;
        self.directory.get_or_init(|| directory);
        Ok(())
    }

    pub(crate) fn directory(&self) -> Option<&Directory> {
        self.directory.get()
    }

    /// The block in a row's pieces, which may end in signatures. Nothing is checked, so that this
    /// takes the same time whatever they hold.
    pub(crate) fn unchecked_block(&self, pieces: &[Vec<u8>]) -> Zeroizing<Vec<u8>> {
        let piece_bytes = self.shape().row_bytes as usize;
        let mut row = Zeroizing::new(Vec::with_capacity(self.dimensions.row_bytes));
        pieces.iter().for_each(|piece| row.extend_from_slice(&piece[..piece_bytes]));
        row.drain(..HEADER_BYTES);
        row
    }

    /// Without its directory every key leads to the first row, whose bounds then refuse most.
    fn row_of(&self, key: &KeyHash) -> u64 {
        self.directory().map_or(0, |directory| directory.row_of(key))
    }
}

fn digest(directory: &[u8]) -> [u64; 4] {
    let hash = blake3::derive_key("unasked/2 directory", directory);
    std::array::from_fn(|at| u64::from_le_bytes(hash.as_chunks().0[at]))
}

impl Layout for Ordered {
    fn shape(&self) -> Shape {
        self.dimensions.shape()
    }

    fn fetches_per_key(&self) -> u32 {
        self.dimensions.pieces
    }

    fn locate(&self, key: &KeyHash) -> Vec<Fetch> {
        self.dimensions.fetches(&[self.row_of(key)])
    }

    fn read(&self, key: &KeyHash, rows: &[Vec<u8>]) -> Result<Option<Vec<u8>>> {
        let row = self.dimensions.join(1, rows)?;
        let (bounds, block) = checked(self.row_of(key), &row)?.split_at(2 * size_of::<KeyHash>());
        let (start, end) = bounds.split_at(size_of::<KeyHash>());
        // The last row has zeros for its end.
        intact(*start <= key.0[..] && (key.0[..] < *end || end == [0; 32]))?;
        Ok(Some(block.to_vec()))
    }

    fn as_ordered(&self) -> Option<&Ordered> {
        Some(self)
    }
}
