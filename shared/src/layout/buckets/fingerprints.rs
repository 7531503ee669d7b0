//! Buckets of sorted fingerprints in Elias-Fano form, each with an optional count or rank.
//!
//! A row takes the longest fingerprints that it has room for, so a crowded row loses precision
//! and does not overflow.

use crate::Result;
use crate::layout::bits::{MAX_WIDTH, Reader};
use crate::layout::grid::{Grid, checked};
use crate::layout::key::{salted, scale};
use crate::layout::{KeyHash, Layout, in_range, intact};
use crate::table::{Fetch, Params, Shape};

// A row's header: how many entries, the width of a fingerprint, and their salt.
pub(super) const COUNT_BITS: u32 = 16;
pub(super) const WIDTH_BITS: u32 = 6;
pub(super) const SALT_BITS: u32 = 8;

pub(super) const MAX_ORDER: u32 = 48;

#[derive(Clone, Copy)]
pub(super) struct Fingerprints {
    pub grid: Grid,
    /// The order of the numbers' exponential Golomb code, if entries have numbers.
    pub order: Option<u32>,
}

impl Fingerprints {
    pub fn parse(params: &Params) -> Result<Self> {
        let [_, rows, row_bytes, code] = params.exactly()?;
        in_range((32..=1 << 16).contains(&row_bytes) && code <= u64::from(MAX_ORDER) + 1)?;
        Ok(Self { grid: Grid::parse(rows, row_bytes, 1)?, order: (code as u32).checked_sub(1) })
    }

    pub fn row_of(&self, key: &KeyHash) -> u64 {
        scale(key.lead(), self.grid.rows)
    }
}

/// `width` is from 1 to 64.
pub(super) fn fingerprint(tag: u64, salt: u64, width: u32) -> u64 {
    salted(tag, salt) >> (64 - width)
}

/// How many of a fingerprint's top bits are sent as a unary gap: the choice that takes least room.
pub(super) fn high_bits(entries: u64) -> u32 {
    entries.next_power_of_two().trailing_zeros()
}

impl Layout for Fingerprints {
    fn shape(&self) -> Shape {
        self.grid.shape()
    }

    fn fetches_per_key(&self) -> u32 {
        1
    }

    fn locate(&self, key: &KeyHash) -> Vec<Fetch> {
        self.grid.fetches(&[self.row_of(key)])
    }

    fn read(&self, key: &KeyHash, rows: &[Vec<u8>]) -> Result<Option<Vec<u8>>> {
        let row = self.grid.join(1, rows)?;
        let mut bits = Reader::new(checked(self.row_of(key), &row)?);
        let entries = bits.take(COUNT_BITS);
        let width = bits.take(WIDTH_BITS) as u32;
        let salt = bits.take(SALT_BITS);
        intact(entries == 0 || (high_bits(entries) + 1..=MAX_WIDTH).contains(&width))?;

        let low_bits = width.saturating_sub(high_bits(entries));
        let wanted = fingerprint(key.tag(), salt, width.max(1));
        let (mut high, mut found) = (0, None);
        for _ in 0..entries {
            high += bits.unary();
            let stored = high << low_bits | bits.take(low_bits);
            let number = self.order.map(|order| bits.number(order));
            if stored == wanted {
                found = Some(number);
            }
        }
        intact(bits.left().is_some())?;
        Ok(found.map(|number| number.map_or(Vec::new(), |number| number.to_le_bytes().to_vec())))
    }
}
