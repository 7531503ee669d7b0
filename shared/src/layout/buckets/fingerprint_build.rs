//! Writes buckets of fingerprints.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::fingerprint_sizing::width;
use super::fingerprints::{COUNT_BITS, SALT_BITS, WIDTH_BITS};
use super::fingerprints::{Fingerprints, VARIANT, fingerprint, high_bits};
use crate::Result;
use crate::layout::bits::{Writer, number_bits};
use crate::layout::builder::{Builder, does_not_fit, spec};
use crate::layout::census::FalsePositives;
use crate::layout::key::scale;
use crate::layout::records::Records;
use crate::layout::rows::CHECK_BYTES;
use crate::layout::spec::{BUCKETS, LayoutSpec, MAX_NUMBER};

/// Rows are encoded on other threads, in batches of about this many entries.
const BATCH_ENTRIES: usize = 1 << 15;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    tag: u64,
    number: u64,
}

impl Fingerprints {
    /// The table of fingerprints that a spec describes, if it is one.
    pub fn of(spec: &LayoutSpec) -> Option<Self> {
        let holds_fingerprints = spec.name == BUCKETS && spec.params.0.first() == Some(&VARIANT);
        Self::parse(&spec.params).ok().filter(|_| holds_fingerprints)
    }

    pub(super) fn spec(&self) -> LayoutSpec {
        let code = self.order.map_or(0, |order| order + 1);
        spec(
            BUCKETS,
            [VARIANT, self.dimensions.rows, self.dimensions.row_bytes as u64, code.into()],
        )
    }

    /// Visits the entries of each row that has any, with the bits that their numbers take.
    pub(super) fn each_row(
        &self,
        records: &dyn Records,
        mut visit: impl FnMut(u64, &[Entry], u64) -> Result<()>,
    ) -> Result<()> {
        let (mut row, mut entries, mut bits) = (0, Vec::new(), 0);
        let numbers = if self.order.is_some() { 1..=MAX_NUMBER } else { 0..=0 };
        records.scan_fingerprints(&mut |run| {
            for &[lead, tag, number] in run {
                let home = scale(lead, self.dimensions.rows);
                if home != row && !entries.is_empty() {
                    visit(row, &entries, std::mem::take(&mut bits))?;
                    entries.clear();
                }
                row = home;
                if !numbers.contains(&number) {
                    return Err(does_not_fit());
                }
                bits += self.bits_of(number);
                entries.push(Entry { tag, number });
            }
            Ok(())
        })?;
        if entries.is_empty() { Ok(()) } else { visit(row, &entries, bits) }
    }

    /// Writes a batch's rows into the part of the table that starts at `first_row`.
    fn encode_batch(&self, batch: &Batch, first_row: u64, table: &mut [u8]) -> Result<()> {
        let (mut rest, mut sorter, mut body) =
            (&batch.entries[..], RowSorter::default(), Vec::new());
        for &(row, count, number_bits) in &batch.rows {
            let entries = rest.split_off(..count).expect("a batch holds its rows' entries");
            let width = width(self.dimensions.row_bytes, count as u64, number_bits);
            let width = width.ok_or_else(does_not_fit)?;
            // Equal fingerprints would give one key another's number, so they get another salt.
            let salt = (0..1 << SALT_BITS).find(|&salt| {
                let sorted = sorter.sort(entries, salt, width);
                sorted.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1 == pair[1].1)
            });
            body.clear();
            self.write(&sorter.sorted, width, salt.ok_or_else(does_not_fit)?, &mut body);
            let row = self.dimensions.row_mut(table, row - first_row);
            row[CHECK_BYTES..][..body.len()].copy_from_slice(&body);
        }
        Ok(())
    }

    /// The number that a record's value stands for.
    pub fn number(&self, value: &[u8]) -> Result<u64> {
        match (self.order, value.try_into().map(u64::from_le_bytes)) {
            (None, _) if value.is_empty() => Ok(0),
            (Some(_), Ok(number @ 1..=MAX_NUMBER)) => Ok(number),
            _ => Err(does_not_fit()),
        }
    }

    pub fn bits_of(&self, number: u64) -> u64 {
        self.order.map_or(0, |order| number_bits(number, order).into())
    }

    /// Writes a row's body from its fingerprints, in order, and their numbers.
    pub fn write(&self, sorted: &[(u64, u64)], width: u32, salt: u64, out: &mut Vec<u8>) {
        let mut bits = Writer::new(out);
        bits.put(sorted.len() as u64, COUNT_BITS);
        bits.put(width.into(), WIDTH_BITS);
        bits.put(salt, SALT_BITS);
        let low_bits = width - high_bits(sorted.len() as u64);
        let mut high = 0;
        for &(fingerprint, number) in sorted {
            bits.unary((fingerprint >> low_bits) - high);
            high = fingerprint >> low_bits;
            bits.put(fingerprint, low_bits);
            if let Some(order) = self.order {
                bits.number(number, order);
            }
        }
        bits.finish();
    }
}

/// Some rows that are yet to be encoded.
#[derive(Default)]
struct Batch {
    /// Each row's number, its count of entries, and the bits that their numbers take.
    rows: Vec<(u64, usize, u64)>,
    entries: Vec<Entry>,
}

/// Sorts a row's fingerprints, with their numbers.
#[derive(Default)]
struct RowSorter {
    sorted: Vec<(u64, u64)>,
    starts: Vec<u32>,
}

impl RowSorter {
    /// Fingerprints are uniform, so a counting sort by their high bits leaves few out of place.
    fn sort(&mut self, entries: &[Entry], salt: u64, width: u32) -> &[(u64, u64)] {
        let (Self { sorted, starts }, high) = (self, high_bits(entries.len() as u64));
        let slot = |fingerprint: u64| (fingerprint >> (width - high)) as usize;
        starts.clear();
        starts.resize((1 << high) + 1, 0);
        entries.iter().for_each(|it| starts[slot(fingerprint(it.tag, salt, width)) + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        sorted.resize(entries.len(), (0, 0));
        for entry in entries {
            let fingerprint = fingerprint(entry.tag, salt, width);
            let start = &mut starts[slot(fingerprint)];
            sorted[*start as usize] = (fingerprint, entry.number);
            *start += 1;
        }
        for next in 1..sorted.len() {
            let mut at = next;
            while at > 0 && sorted[at - 1].0 > sorted[at].0 {
                sorted.swap(at - 1, at);
                at -= 1;
            }
        }
        sorted
    }
}

impl Builder for Fingerprints {
    fn fit(&self, records: &dyn Records) -> Result<LayoutSpec> {
        self.fit_within(FalsePositives::default(), records)
    }

    /// This thread reads the records. It encodes a batch itself only when the others are all busy.
    fn fill(&self, records: &dyn Records, table: &mut [u8]) -> Result<()> {
        let (waiting, failure) = (&AtomicUsize::new(0), &OnceLock::new());
        rayon::in_place_scope(|scope| {
            let (mut unwritten, mut first_row) = (&mut *table, 0);
            let mut hand_over = |batch: Batch| {
                let end = batch.rows.last().map_or(first_row, |last| last.0 + 1);
                let bytes = (end - first_row) as usize * self.dimensions.row_bytes;
                let part = unwritten.split_off_mut(..bytes).expect("the rows come in order");
                let start = std::mem::replace(&mut first_row, end);
                let mut encode = move || {
                    self.encode_batch(&batch, start, part)
                        .unwrap_or_else(|it| drop(failure.set(it)));
                    waiting.fetch_sub(1, Ordering::Relaxed);
                };
                match waiting.fetch_add(1, Ordering::Relaxed)
                    < 4 * (rayon::current_num_threads() - 1)
                {
                    true => scope.spawn(move |_| encode()),
                    false => encode(),
                }
            };
            let mut batch = Batch::default();
            self.each_row(records, |row, entries, bits| {
                batch.rows.push((row, entries.len(), bits));
                batch.entries.extend_from_slice(entries);
                if batch.entries.len() >= BATCH_ENTRIES {
                    hand_over(std::mem::take(&mut batch));
                }
                Ok(())
            })
            .map(|()| hand_over(batch))
        })?;
        failure.get().cloned().map_or(Ok(()), Err)?;
        self.dimensions.seal(table);
        Ok(())
    }
}
