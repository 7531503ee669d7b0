//! Solves fuse filters by peeling, one filter at a time and in the table itself.

use super::{Filter, Fuse, MAX_FILTERS, SEED_BITS, SEEDS_PER_WORD, TAG_BYTES};
use crate::Result;
use crate::layout::build::{ATTEMPTS, Builder, Records, misfit};
use crate::layout::key::Dice;
use crate::layout::{KeyHash, LayoutSpec};

/// A key, and the slot that no key peeled after it uses.
struct Peeled {
    key: u32,
    slot: u32,
}

impl Filter {
    /// Every key in the order of peeling, unless some are stuck.
    fn peel(&self, keys: &[Dice], seed: u64) -> Option<Vec<Peeled>> {
        if keys.len() as u64 > self.span {
            return None;
        }
        // For each slot, how many keys use it and the XOR of their numbers.
        let mut users = vec![(0u32, 0u32); self.span as usize];
        for (key, &dice) in (0..).zip(keys) {
            for &slot in &self.slots(dice, seed)[..self.ways] {
                let (count, keys) = &mut users[slot as usize];
                (*count, *keys) = (*count + 1, *keys ^ key);
            }
        }
        let mut order = Vec::with_capacity(keys.len());
        let mut freed = Vec::new();
        for start in 0..self.span {
            freed.push(start);
            while let Some(slot) = freed.pop() {
                let (1, key) = users[slot as usize] else { continue };
                order.push(Peeled { key, slot: slot as u32 });
                for &slot in &self.slots(keys[key as usize], seed)[..self.ways] {
                    let (count, keys) = &mut users[slot as usize];
                    (*count, *keys) = (*count - 1, *keys ^ key);
                    if *count == 1 {
                        freed.push(slot);
                    }
                }
            }
        }
        (order.len() == keys.len()).then_some(order)
    }
}

impl Fuse {
    /// A seed for each filter, unless one has none that works.
    fn find_seeds(&self, records: &dyn Records) -> Result<Option<Vec<u64>>> {
        let mut seeds = Some(vec![0; self.filters.div_ceil(SEEDS_PER_WORD) as usize]);
        let mut settle = |filter: u64, keys: &[Dice]| {
            seeds = seeds.take().and_then(|mut seeds| {
                let seed =
                    (0..1 << SEED_BITS).find(|&seed| self.filter.peel(keys, seed).is_some())?;
                seeds[(filter / SEEDS_PER_WORD) as usize] |=
                    seed << (filter % SEEDS_PER_WORD * SEED_BITS);
                Some(seeds)
            });
        };
        let (mut filter, mut keys) = (0, Vec::new());
        records.scan(&mut |key, _| {
            if self.filter_of(key) != filter {
                settle(filter, &keys);
                keys.clear();
                filter = self.filter_of(key);
            }
            keys.push(key.dice());
            Ok(())
        })?;
        settle(filter, &keys);
        Ok(seeds)
    }

    /// A wide table gains filters, since the engine may be unable to sum a longer span.
    fn grow(&mut self, attempt: u64) {
        if (32..MAX_FILTERS).contains(&self.filters) {
            self.filters = (self.filters + (self.filters * attempt).div_ceil(128)).min(MAX_FILTERS);
        } else {
            let Filter { span, segment, .. } = &mut self.filter;
            let segments = *span / *segment;
            *segment += (*segment * attempt).div_ceil(128);
            *span = *segment * segments;
        }
    }

    fn write_record(&self, key: &KeyHash, value: &[u8], row: &mut [u8]) -> Result<()> {
        let padding = self.value_bytes.checked_sub(value.len());
        let padding = padding.filter(|n| n >> (8 * self.padding_bytes) == 0).ok_or_else(misfit)?;
        let (tag, rest) = row.split_at_mut(TAG_BYTES);
        tag.copy_from_slice(&key.tag().to_be_bytes()[..TAG_BYTES]);
        rest[..self.padding_bytes].copy_from_slice(&padding.to_le_bytes()[..self.padding_bytes]);
        rest[self.padding_bytes..][..value.len()].copy_from_slice(value);
        Ok(())
    }

    /// Turns a filter's rows, of which the first hold its keys' records, into its solution.
    fn solve(&self, filter: u64, keys: &[Dice], rows: &mut [u8]) -> Result<()> {
        const EMPTY: u32 = u32::MAX;
        let (seed, width) = (self.seed_of(filter), self.row_bytes());
        let order = self.filter.peel(keys, seed).ok_or_else(misfit)?;

        let mut bound_for = vec![EMPTY; self.filter.span as usize];
        order.iter().for_each(|peeled| bound_for[peeled.key as usize] = peeled.slot);
        for at in 0..keys.len() {
            while bound_for[at] != EMPTY && bound_for[at] as usize != at {
                let slot = bound_for[at] as usize;
                let (here, there) = two_rows(rows, width, at, slot);
                here.swap_with_slice(there);
                bound_for.swap(at, slot);
            }
        }

        // In this order a key's other slots already hold their final bytes.
        for &Peeled { key, slot } in order.iter().rev() {
            let slots = self.filter.slots(keys[key as usize], seed);
            for &other in
                slots[..self.filter.ways].iter().filter(|&&other| other != u64::from(slot))
            {
                let (own, other) = two_rows(rows, width, slot as usize, other as usize);
                own.iter_mut().zip(other).for_each(|(own, other)| *own = own.wrapping_sub(*other));
            }
        }
        Ok(())
    }
}

/// Two different rows.
fn two_rows(rows: &mut [u8], width: usize, a: usize, b: usize) -> (&mut [u8], &mut [u8]) {
    let (before, after) = rows.split_at_mut(a.max(b) * width);
    let (earlier, later) = (&mut before[a.min(b) * width..][..width], &mut after[..width]);
    if a < b { (earlier, later) } else { (later, earlier) }
}

impl Builder for Fuse {
    fn fit(&self, records: &dyn Records) -> Result<LayoutSpec> {
        let mut layout = self.clone();
        for attempt in 1..=ATTEMPTS {
            if let Some(seeds) = layout.find_seeds(records)? {
                return Ok(Self { seeds, ..layout }.spec());
            }
            layout.grow(attempt);
        }
        Err(misfit())
    }

    fn fill(&self, records: &dyn Records, table: &mut [u8]) -> Result<()> {
        let width = self.row_bytes();
        let mut filters: Vec<_> = table.chunks_mut(self.filter.span as usize * width).collect();
        let (mut filter, mut keys) = (0, Vec::new());
        records.scan(&mut |key, value| {
            if self.filter_of(key) != filter {
                self.solve(filter, &keys, filters[filter as usize])?;
                keys.clear();
                filter = self.filter_of(key);
            }
            let row = filters[filter as usize].chunks_exact_mut(width).nth(keys.len());
            keys.push(key.dice());
            self.write_record(key, value, row.ok_or_else(misfit)?)
        })?;
        self.solve(filter, &keys, filters[filter as usize])
    }

    fn working_bytes(&self, _: u64) -> u64 {
        48 * self.filter.span
    }
}
