//! Collects password hashes with their counts or ranks.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use unasked_core::ErrorKind;
use unasked_core::layout::{Census, KeyHash, MAX_NUMBER, MAX_VALUE_BYTES, Records, Visit};
use unasked_core::password::{Digest, HashKind, Measure, Scheme};

use super::progress::Progress;
use super::sorter::{HELD_BYTES, Sorter, to_bytes, to_words};
use super::staged::Staged;

/// Password hashes of one kind, in any order and with repeats.
pub struct Passwords {
    entries: Entries,
    hash: Option<HashKind>,
}

/// The entries to sort. The last word of each is the hash's count or rank.
enum Entries {
    /// Each starts with the first half of the hash's key. The second half repeats it.
    Fingerprints(Sorter<3>),
    /// Each starts with the first word of the key of the hash's range, and then has the digest.
    Full(Sorter<5>),
}

impl Passwords {
    /// An empty set, whose temporary files go in `scratch`.
    pub fn new(scratch: &Path, full_hashes: bool) -> Self {
        Self::with_memory(scratch, full_hashes, HELD_BYTES)
    }

    pub(super) fn with_memory(scratch: &Path, full_hashes: bool, held_bytes: usize) -> Self {
        let entries = match full_hashes {
            false => Entries::Fingerprints(Sorter::new(scratch, held_bytes)),
            true => Entries::Full(Sorter::new(scratch, held_bytes)),
        };
        Self { entries, hash: None }
    }

    /// Adds a hash with its count or rank, or with 1 if it has neither.
    pub fn add(&mut self, digest: &Digest, number: u64) -> Result<()> {
        ensure!((1..=MAX_NUMBER).contains(&number), "a count must be from 1 to {MAX_NUMBER}");
        let hash = *self.hash.get_or_insert(digest.kind());
        ensure!(hash == digest.kind(), "one dataset cannot hold both SHA-1 and NTLM hashes");
        match &mut self.entries {
            Entries::Fingerprints(sorter) => {
                let [lead, tag] = to_words(&digest.key(false).0[..16]);
                sorter.push([lead, tag, number])
            }
            Entries::Full(sorter) => {
                let [lead] = to_words(&digest.key(true).0[..8]);
                let [a, b, c] = to_words(digest.as_bytes());
                sorter.push([lead, a, b, c, number])
            }
        }
    }

    /// Sorts the hashes. A repeat keeps its first rank or its largest count, and `top` keeps only
    /// that many of the commonest. A banned hash stays banned, and is kept beside those.
    pub fn finish(
        self,
        measure: Measure,
        top: Option<u64>,
        progress: Progress,
    ) -> Result<(Staged, Scheme)> {
        let hash = self.hash.context("there are no passwords to build from")?;
        let full_hashes = matches!(self.entries, Entries::Full(_));
        let scheme = Scheme { hash, measure, full_hashes };
        let staged = match self.entries {
            Entries::Fingerprints(sorter) => stage(sorter, scheme, top, progress)?,
            Entries::Full(sorter) => stage(sorter, scheme, top, progress)?,
        };
        Ok((staged, scheme))
    }
}

struct Sorted<const N: usize> {
    sorter: Sorter<N>,
    scheme: Scheme,
}

fn stage<const N: usize>(
    mut sorter: Sorter<N>,
    scheme: Scheme,
    top: Option<u64>,
    progress: Progress,
) -> Result<Staged>
where
    Sorted<N>: Records,
{
    let mut merged = 0;
    sorter.sort(progress, |entries| {
        // Repeats are in rising order of their numbers, so a ban comes last.
        entries.dedup_by(|later, kept| {
            let repeats = later[..N - 1] == kept[..N - 1];
            let is_ban = later[N - 1] == Scheme::BANNED;
            merged += u64::from(repeats && !is_ban);
            if repeats && (is_ban || scheme.measure == Measure::Count) {
                *kept = *later;
            }
            repeats
        });
        Ok(())
    })?;
    if let Some(top) = top.filter(|&top| top < sorter.len()) {
        keep_commonest(&mut sorter, scheme.measure, top, progress)?;
    }
    let (records, disk_bytes) = (sorter.len(), sorter.disk_bytes());
    let sorted = Sorted { sorter, scheme };
    Ok(Staged {
        census: sorted.census()?,
        source: Box::new(sorted),
        records,
        merged,
        disk_bytes,
        originals: None,
    })
}

/// Keeps the `top` commonest hashes, and the banned ones. Ties go to the smaller key, so that the
/// order of the input does not matter.
fn keep_commonest<const N: usize>(
    sorter: &mut Sorter<N>,
    measure: Measure,
    top: u64,
    progress: Progress,
) -> Result<()> {
    let rarity = |entry: &[u64; N]| match measure {
        Measure::Count => !entry[N - 1],
        _ => entry[N - 1],
    };
    let is_banned = |entry: &[u64; N]| entry[N - 1] == Scheme::BANNED;
    let mut places = BTreeMap::<u64, u64>::new();
    sorter.scan(|entries| {
        let listed = entries.iter().filter(|entry| !is_banned(entry));
        listed.for_each(|entry| *places.entry(rarity(entry)).or_default() += 1);
        Ok(())
    })?;
    let mut left = top;
    for places in places.values_mut() {
        *places = left.min(*places);
        left -= *places;
    }
    sorter.sort(progress, |entries| {
        entries.retain(|entry| {
            let places = places.get_mut(&rarity(entry)).filter(|places| **places > 0);
            is_banned(entry) || places.map(|places| *places -= 1).is_some()
        });
        Ok(())
    })
}

impl<const N: usize> Sorted<N>
where
    Self: Records,
{
    fn census(&self) -> Result<Census> {
        if self.scheme.full_hashes {
            let mut census = Census::values();
            self.scan(&mut |_, range| {
                census.add_values(range.len(), 1);
                Ok(())
            })?;
            let fits = census.longest() <= MAX_VALUE_BYTES;
            ensure!(fits, "too many hashes share their first five digits for --full-hashes");
            return Ok(census);
        }
        let mut by_log = [0; u64::BITS as usize];
        self.sorter.scan(|entries| {
            entries.iter().for_each(|entry| by_log[entry[N - 1].ilog2() as usize] += 1);
            Ok(())
        })?;
        Ok(self.scheme.census_of((0..u64::BITS).map(|log| 1 << log).zip(by_log)))
    }
}

impl Records for Sorted<3> {
    fn scan(&self, visit: &mut Visit) -> unasked_core::Result<()> {
        let number_bytes = self.scheme.number_bytes();
        self.sorter.scan(|entries| {
            entries.iter().try_for_each(|&[lead, tag, number]| {
                let key = KeyHash(to_bytes([lead, tag, lead, tag]));
                visit(&key, &number.to_le_bytes()[..number_bytes])
            })
        })
    }
}

impl Records for Sorted<5> {
    fn scan(&self, visit: &mut Visit) -> unasked_core::Result<()> {
        let hash = |&[_, a, b, c, number]: &[u64; 5]| {
            let digest = Digest::from_bytes(&to_bytes([a, b, c, 0])[..self.scheme.hash.bytes()]);
            digest.map(|digest| (digest, number))
        };
        let mut value = Vec::new();
        self.sorter.scan(|entries| {
            entries.chunk_by(|a, b| a[0] == b[0]).try_for_each(|range| {
                let unknown = || ErrorKind::Unsupported.because("the hash function is unknown");
                let (first, _) = hash(&range[0]).ok_or_else(unknown)?;
                value.clear();
                self.scheme.write_range(range.iter().filter_map(hash), &mut value);
                visit(&self.scheme.key(&first), &value)
            })
        })
    }
}
