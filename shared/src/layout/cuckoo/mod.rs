//! A key lies in one of two or three rows, and a lookup fetches them all.

#[cfg(feature = "server")]
mod build;

#[cfg(feature = "server")]
pub(super) use build::candidates;

use super::grid::{Grid, checked};
use super::key::Dice;
use super::{KeyHash, Layout, entries, in_range};
use crate::Result;
use crate::math::secret;
use crate::table::{Fetch, Params, Shape};

pub(super) const NAME: &str = "cuckoo";

#[derive(Clone, Copy)]
pub(super) struct Cuckoo {
    grid: Grid,
    ways: usize,
    seed: u64,
}

impl Cuckoo {
    pub fn parse(params: &Params) -> Result<Self> {
        let [rows, row_bytes, pieces, ways, seed] = params.exactly()?;
        in_range(ways == 2 || ways == 3)?;
        Ok(Self { grid: Grid::parse(rows, row_bytes, pieces)?, ways: ways as usize, seed })
    }

    /// The first `ways` of these count. The first two differ: a short value with only one home
    /// would keep out a long value that needs the whole row.
    fn rows_of(&self, dice: Dice) -> [u64; 3] {
        let rows = self.grid.rows;
        let first = dice.roll(self.seed, 0, rows);
        let (_, second) = secret::div_rem(first + 1 + dice.roll(self.seed, 1, rows - 1), rows);
        [first, second, dice.roll(self.seed, 2, rows)]
    }
}

impl Layout for Cuckoo {
    fn shape(&self) -> Shape {
        self.grid.shape()
    }

    fn fetches_per_key(&self) -> u32 {
        self.ways as u32 * self.grid.pieces
    }

    fn locate(&self, key: &KeyHash) -> Vec<Fetch> {
        self.grid.fetches(&self.rows_of(key.dice())[..self.ways])
    }

    fn read(&self, key: &KeyHash, rows: &[Vec<u8>]) -> Result<Option<Vec<u8>>> {
        let rows = self.grid.join(self.ways, rows)?;
        let mut found = None;
        for (row, place) in rows.chunks(self.grid.row_bytes).zip(self.rows_of(key.dice())) {
            found = found.or(entries::find(key, checked(place, row)?)?);
        }
        Ok(found.map(<[u8]>::to_vec))
    }
}
