//! Changes a row of fingerprints whose keys are no longer known.
//!
//! A fingerprint is the top bits of a hash, so it can be shortened to make room, and never
//! lengthened again.

use super::fingerprint_sizing::width;
use super::fingerprints::{Fingerprints, Header, fingerprint, high_bits};
use crate::layout::bits::{MAX_WIDTH, Reader};
use crate::layout::census::FalsePositives;
use crate::layout::key::KeyHash;
use crate::layout::rows::{CHECK_BYTES, checked, seal_row};
use crate::layout::spec::LayoutSpec;
use crate::{Error, ErrorKind, Result};

pub(crate) struct Editor(Fingerprints);

impl Editor {
    pub fn open(spec: &LayoutSpec) -> Option<Self> {
        Fingerprints::of(spec).map(Self)
    }

    pub fn rows(&self) -> u64 {
        self.0.dimensions.rows
    }

    pub fn row_of(&self, key: &KeyHash) -> u64 {
        self.0.row_of(key)
    }

    /// The chance that an absent key is found in a row, in the units for a table with this limit.
    pub fn false_positive_rate(row: &[u8], limit: FalsePositives) -> u64 {
        let Header { entries, width, .. } = Header::read(&mut Reader::new(&row[CHECK_BYTES..]));
        limit.in_own_units(entries << MAX_WIDTH.saturating_sub(width))
    }

    /// The limit on the sum of all rows' false-positive rates, in the same units.
    pub fn max_sum_of_rates(&self, limit: FalsePositives) -> u64 {
        self.rows() * limit.in_own_units(limit.0)
    }

    pub fn full() -> Error {
        ErrorKind::InvalidInput
            .because("the table has no room for so many more hashes: build it anew from the list")
    }

    /// Replaces each key's value with what `revise` returns for its index and its old value.
    /// Bytes of `row` past the layout's own, such as a signature, are left alone.
    pub fn edit(
        &self,
        place: u64,
        row: &mut [u8],
        keys: &[KeyHash],
        revise: impl Fn(usize, Option<&[u8]>) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        let (layout, mut entries) = (&self.0, Vec::new());
        let row = &mut row[..layout.dimensions.row_bytes];
        let body = checked(place, row)?;
        layout.decode(body, |stored, number| entries.push((stored, number)))?;
        let header = Header::read(&mut Reader::new(body));
        let held = if entries.is_empty() { MAX_WIDTH } else { header.width };

        for (at, key) in keys.iter().enumerate() {
            let wanted = fingerprint(key.tag(), header.salt, held);
            // Of equal fingerprints, a client reads the last.
            let end = entries.partition_point(|entry| entry.0 <= wanted);
            let found = end.checked_sub(1).filter(|&last| entries[last].0 == wanted);
            let value = found.map(|found| layout.value(entries[found].1));
            let number =
                revise(at, value.as_deref())?.map(|new| layout.number(&new)).transpose()?;
            entries.splice(found.unwrap_or(end)..end, number.map(|number| (wanted, number)));
        }

        let mut body = Vec::new();
        if let count @ 1.. = entries.len() as u64 {
            let bits = entries.iter().map(|entry| layout.bits_of(entry.1)).sum();
            let kept = width(row.len(), count, bits).map(|room| room.min(held));
            let kept = kept.filter(|&kept| kept > high_bits(count)).ok_or_else(Self::full)?;
            entries.iter_mut().for_each(|entry| entry.0 >>= held - kept);
            layout.write(&entries, kept, header.salt, &mut body);
        }
        row.fill(0);
        row[CHECK_BYTES..][..body.len()].copy_from_slice(&body);
        seal_row(place, row);
        Ok(())
    }
}
