//! Collects password hashes with their counts or ranks.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use unasked_core::ErrorKind;
use unasked_core::layout::{
    Census, KeyHash, MAX_NUMBER, MAX_VALUE_BYTES, Records, Visit, VisitRun,
};
use unasked_core::password::{Digest, HashKind, Measure, Scheme};

use super::feeder::Feeder;
use super::progress::Progress;
use super::sorter::{HELD_BYTES, Sorter, to_bytes, to_words};
use super::staged::Staged;

/// Password hashes of one kind, in any order and with repeats.
pub struct Passwords {
    entries: Feeder<(Digest, u64), Entries>,
    hash: Option<HashKind>,
}

/// The entries to sort. The last word of each is the hash's count or rank.
enum Entries {
    /// Each starts with the first half of the hash's key. The second half repeats it.
    Fingerprints(Sorter<3>),
    /// Each starts with the first word of the key of the hash's range, and then has the digest.
    Full(Sorter<5>),
}

impl Entries {
    fn add(&mut self, hashes: &[(Digest, u64)]) -> Result<()> {
        match self {
            Self::Fingerprints(sorter) => {
                let digests: Vec<_> = hashes.iter().map(|hash| hash.0).collect();
                Digest::fingerprint_keys(&digests).iter().zip(hashes).try_for_each(|(key, hash)| {
                    let [lead, tag] = to_words(key);
                    sorter.push([lead, tag, hash.1])
                })
            }
            Self::Full(sorter) => hashes.iter().try_for_each(|(digest, number)| {
                let [lead] = to_words(&digest.key(true).0[..8]);
                let [a, b, c] = to_words(digest.as_bytes());
                sorter.push([lead, a, b, c, *number])
            }),
        }
    }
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
        Self { entries: Feeder::start(entries, Entries::add), hash: None }
    }

    /// Adds a hash with its count or rank, or with 1 if it has neither.
    #[inline]
    pub fn add(&mut self, digest: &Digest, number: u64) -> Result<()> {
        ensure!((1..=MAX_NUMBER).contains(&number), "a count must be from 1 to {MAX_NUMBER}");
        let hash = *self.hash.get_or_insert(digest.kind());
        ensure!(hash == digest.kind(), "one dataset cannot hold both SHA-1 and NTLM hashes");
        self.entries.push((*digest, number))
    }

    /// Sorts the hashes. A repeat keeps its first rank or its largest count, and `top` keeps only
    /// that many of the commonest. A banned hash stays banned, and is kept beside those.
    ///
    /// All that goes by the `listed` measure, and the table then has the `stored` one.
    pub fn finish(
        self,
        [listed, stored]: [Measure; 2],
        top: Option<u64>,
        progress: Progress,
    ) -> Result<(Staged, Scheme)> {
        let hash = self.hash.context("there are no passwords to build from")?;
        let entries = self.entries.finish()?;
        let scheme =
            Scheme { hash, measure: stored, full_hashes: matches!(entries, Entries::Full(_)) };
        let staged = match entries {
            Entries::Fingerprints(sorter) => stage(sorter, listed, scheme, top, progress)?,
            Entries::Full(sorter) => stage(sorter, listed, scheme, top, progress)?,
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
    listed: Measure,
    scheme: Scheme,
    top: Option<u64>,
    progress: Progress,
) -> Result<Staged>
where
    Sorted<N>: Records,
{
    let (mut merged, mut by_log) = (0, [0; u64::BITS as usize]);
    let mut store = |entries: &mut [[u64; N]]| {
        for entry in entries {
            entry[N - 1] = scheme.measure.stored(entry[N - 1]);
            by_log[entry[N - 1].max(1).ilog2() as usize] += 1;
        }
    };
    let top = top.filter(|&top| top < sorter.len());
    sorter.sort(progress, |entries| {
        // Repeats are in rising order of their numbers, so a ban comes last.
        entries.dedup_by(|later, kept| {
            let repeats = later[..N - 1] == kept[..N - 1];
            let is_ban = later[N - 1] == Scheme::BANNED;
            merged += u64::from(repeats && !is_ban);
            if repeats && (is_ban || listed == Measure::Count) {
                *kept = *later;
            }
            repeats
        });
        if top.is_none() {
            store(entries);
        }
        Ok(())
    })?;
    if let Some(top) = top {
        keep_commonest(&mut sorter, listed, top, progress, store)?;
    }
    let (records, disk_bytes) = (sorter.len(), sorter.disk_bytes());
    let sorted = Sorted { sorter, scheme };
    Ok(Staged {
        census: match scheme.full_hashes {
            true => census_of_ranges(&sorted)?,
            false => scheme.census_of((0..u64::BITS).map(|log| 1 << log).zip(by_log)),
        },
        source: Box::new(sorted),
        records,
        merged,
        disk_bytes,
        originals: None,
    })
}

/// Keeps the `top` commonest hashes, and the banned ones. Ties go to the smaller key, so that the
/// order of the input does not matter. `store` is given those that are kept.
fn keep_commonest<const N: usize>(
    sorter: &mut Sorter<N>,
    measure: Measure,
    top: u64,
    progress: Progress,
    mut store: impl FnMut(&mut [[u64; N]]),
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
        store(entries);
        Ok(())
    })
}

fn census_of_ranges(ranges: &dyn Records) -> Result<Census> {
    let mut census = Census::values();
    ranges.scan(&mut |_, range| {
        census.add_values(range.len(), 1);
        Ok(())
    })?;
    let fits = census.longest() <= MAX_VALUE_BYTES;
    ensure!(fits, "too many hashes share their first five digits for --full-hashes");
    Ok(census)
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

    fn scan_fingerprints(&self, visit: &mut VisitRun) -> unasked_core::Result<()> {
        self.sorter.scan(visit)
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
