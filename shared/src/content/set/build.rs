//! Packs the entries of a set of hosts or URLs into blocks.

use rayon::prelude::*;

use super::cover::{FINGERPRINT_BYTES, Position, padded};
use crate::Result;
use crate::content::Content;
use crate::content::keys::{KeyRule, Url, canonical_hash};
use crate::layout::{Block, Blocks, KeyHash, Records, separator};

/// What stands for a canonical host or URL in a set: its hash, and its position as the value.
pub fn record(rule: KeyRule, canonical: &[u8]) -> (KeyHash, Vec<u8>) {
    let url = Url::split(canonical);
    let position = match rule {
        KeyRule::Url => Position::of_url(url.host, &url),
        _ => Position::of_host(&url),
    };
    (canonical_hash(canonical), position.0.to_vec())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    position: KeyHash,
    /// How many bytes of the position count.
    length: u8,
    fingerprint: [u8; FINGERPRINT_BYTES],
}

impl Entry {
    fn covers(&self, key: &KeyHash) -> bool {
        key.0.starts_with(&self.position.0[..self.length.into()])
    }
}

/// The rows for what [`record`] gave.
pub fn blocks(rule: KeyRule, records: &dyn Records) -> Result<Blocks> {
    let mut entries = Vec::new();
    records.scan(&mut |hash, position| {
        let (length, fingerprint) = (position.len().min(32) as u8, hash.0.as_chunks().0[0]);
        entries.push(Entry { position: padded(position), length, fingerprint });
        Ok(())
    })?;
    entries.par_sort_unstable();
    let row_bytes = Blocks::usual_width((entries.len() * FINGERPRINT_BYTES) as u64);
    let demand = Content::Set { rule, protected: None }.demand();
    Blocks::pack(row_bytes, demand, |block_bytes| pack(&entries, block_bytes / FINGERPRINT_BYTES))
}

/// Gives `None` if the entries at one position, with those that cover it, outnumber a block's room.
fn pack(entries: &[Entry], room: usize) -> Option<Vec<Block>> {
    let mut before = KeyHash([0; 32]);
    let (mut blocks, mut covering) = (vec![(before, Vec::new())], Vec::<Entry>::new());
    for group in entries.chunk_by(|a, b| a.position == b.position) {
        let position = group[0].position;
        covering.retain(|entry| entry.covers(&position));
        covering.extend_from_slice(group);
        let block = &mut blocks.last_mut()?.1;
        if covering.len() > room {
            return None;
        } else if block.len() / FINGERPRINT_BYTES + group.len() <= room {
            block.extend(group.iter().flat_map(|entry| entry.fingerprint));
        } else {
            // An entry that reaches past the separator covers this position too, so it is repeated.
            let repeated = covering.iter().flat_map(|entry| entry.fingerprint);
            blocks.push((separator(&before, &position), repeated.collect()));
        }
        before = position;
    }
    Some(blocks)
}
