//! How a password dataset keeps its hashes, and what a lookup says of one.

use super::{Digest, HashKind, rounding};
use crate::layout::bits::little_endian;
use crate::layout::{KeyHash, MAX_NUMBER, intact};
use crate::table::Params;
use crate::{ErrorKind, Result};

/// What a corpus records about each of its passwords.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// Only that it is listed.
    Presence,
    /// How often it was seen.
    Count,
    /// Its line in a list that starts with the commonest.
    Rank,
    /// How often it was seen, rounded down to 1, 2, 3 or 5 times a power of ten.
    RoundedCount,
}

/// What is known of a breached password.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Breach {
    /// How often it was seen, if the corpus has counts.
    pub count: Option<u64>,
    /// Its line, from 1, if the corpus is a plain list.
    pub rank: Option<u64>,
    /// Whether the dataset's operator has banned it. If the corpus has counts, its count is then
    /// 2^48 - 1.
    pub banned: bool,
    /// Whether the count is [rounded down](Measure::RoundedCount).
    pub rounded: bool,
}

impl Breach {
    /// Whether it is breached for a caller who lets through what was seen fewer than `min_count`
    /// times. A banned password, and one with no count, reaches every threshold. So does a rounded
    /// count that may have reached it.
    pub fn reaches(&self, min_count: u64) -> bool {
        let scale = |count| if self.rounded { rounding::step_of(count) } else { count };
        self.banned || self.count.is_none_or(|count| scale(count) >= scale(min_count))
    }
}

/// How a password dataset keeps its hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scheme {
    /// The corpus's hash function.
    pub hash: HashKind,
    /// What it says of each password.
    pub measure: Measure,
    /// Whether it keeps whole hashes, as one value for each five-digit prefix, or fingerprints.
    pub full_hashes: bool,
}

impl Scheme {
    /// The count or rank that marks a banned password. It is the largest that a table holds, so a
    /// client that does not know of banning still finds the password above its threshold.
    #[doc(hidden)]
    pub const BANNED: u64 = MAX_NUMBER;

    /// The rank that means "no rank". A corpus of bare hashes has no number in which to mark a
    /// banned password, so with banned words it is stored with ranks, and the rest get this one.
    #[doc(hidden)]
    pub const UNRANKED: u64 = (1 << 32) - 1;

    /// Its form in a descriptor.
    pub fn to_params(&self) -> Params {
        Params(vec![self.hash as u64, self.measure as u64, self.full_hashes.into()])
    }

    /// Reads the form in an untrusted descriptor.
    pub fn from_params(params: &Params) -> Result<Self> {
        let [hash @ 0..2, measure @ 0..4, full_hashes @ 0..2] = params.exactly()? else {
            return Err(ErrorKind::Unsupported.because("this release cannot read these passwords"));
        };
        Ok(Self {
            hash: [HashKind::Sha1, HashKind::Ntlm][hash as usize],
            measure: [Measure::Presence, Measure::Count, Measure::Rank, Measure::RoundedCount]
                [measure as usize],
            full_hashes: full_hashes == 1,
        })
    }

    /// Hashes a password as typed.
    pub fn digest(&self, password: &str) -> Digest {
        self.hash.digest(password.as_bytes())
    }

    /// The key to look up for a digest.
    pub fn key(&self, digest: &Digest) -> KeyHash {
        digest.key(self.full_hashes)
    }

    /// What the value under [`Scheme::key`] says of a digest.
    pub fn breach(&self, digest: &Digest, value: Option<&[u8]>) -> Result<Option<Breach>> {
        let Some(value) = value else { return Ok(None) };
        let mut number = None;
        if self.full_hashes {
            self.read_range(digest.prefix(), value, &mut |stored, its_number| {
                if stored == *digest {
                    number = Some(its_number);
                }
            })?;
        } else {
            intact(value.len() == self.number_bytes())?;
            number = Some(little_endian(value));
        }
        Ok(number.map(|mut number| {
            let banned = number == Self::BANNED;
            let rounded = self.measure == Measure::RoundedCount && !banned;
            if rounded {
                number = rounding::count_at(number);
            }
            Breach {
                count: matches!(self.measure, Measure::Count | Measure::RoundedCount)
                    .then_some(number),
                rank: (self.measure == Measure::Rank && !banned && number != Self::UNRANKED)
                    .then_some(number),
                banned,
                rounded,
            }
        }))
    }

    /// The bytes in the value that a fingerprint has: a little-endian count or rank, or nothing.
    pub fn number_bytes(&self) -> usize {
        if self.measure == Measure::Presence { 0 } else { 8 }
    }
}

const FINGERPRINT_KEY: &[u8; 32] = b"unasked/1 password fingerprint\0\0";

impl Digest {
    /// Its key in a dataset with or without full hashes. The digest is hashed again so that keys
    /// spread evenly even if the digests do not, as in the first lines of a sorted corpus.
    pub fn key(&self, full_hashes: bool) -> KeyHash {
        if full_hashes {
            return super::range::key(self.prefix());
        }
        let hash = blake3::keyed_hash(FINGERPRINT_KEY, self.as_bytes());
        // Both halves are the same, so that a build has only 16 bytes of each key to sort.
        KeyHash(std::array::from_fn(|at| hash.as_bytes()[at % 16]))
    }
}

#[cfg(feature = "server")]
mod server {
    use super::*;
    use crate::kernel::Kernel;
    use crate::layout::Census;

    impl Digest {
        /// The first half of the fingerprints' [keys](Digest::key), for many digests of one kind.
        #[doc(hidden)]
        pub fn fingerprint_keys(digests: &[Self]) -> Vec<[u8; 16]> {
            let kind = digests.first().map(Self::kind).unwrap_or_default();
            assert!(digests.iter().all(|digest| digest.kind == kind));
            let inputs: Vec<_> = digests.iter().map(|digest| digest.bytes).collect();
            Kernel::active().keyed_hashes(FINGERPRINT_KEY, kind.bytes(), &inputs)
        }
    }

    impl Measure {
        /// The number that a table holds for a count, a rank or a ban, or 0 if it holds none.
        #[doc(hidden)]
        #[inline]
        pub fn stored(self, number: u64) -> u64 {
            match self {
                Self::Presence => 0,
                Self::RoundedCount if number != Scheme::BANNED => rounding::step_of(number),
                _ => number,
            }
        }
    }

    impl Scheme {
        /// The value under a fingerprint, for a count, a rank or a ban.
        #[doc(hidden)]
        pub fn value(&self, number: u64) -> Vec<u8> {
            self.measure.stored(number).to_le_bytes()[..self.number_bytes()].to_vec()
        }

        /// The record of a digest and its count or rank. With full hashes it is a range of one:
        /// digests that share a prefix need [`Scheme::write_range`].
        pub fn record(&self, digest: &Digest, number: u64) -> (KeyHash, Vec<u8>) {
            let mut value = Vec::new();
            if self.full_hashes {
                self.write_range([(*digest, self.measure.stored(number))], &mut value);
            } else {
                value = self.value(number);
            }
            (self.key(digest), value)
        }

        /// The census of one [`Scheme::record`] for each of these numbers.
        pub fn census(&self, numbers: &[u64]) -> Census {
            if self.full_hashes {
                let (mut census, digest) = (Census::values(), self.digest(""));
                numbers.iter().for_each(|&n| census.add_values(self.record(&digest, n).1.len(), 1));
                return census;
            }
            self.census_of(numbers.iter().map(|&number| (self.measure.stored(number), 1)))
        }

        /// A guess at the census of a corpus of this size, before it has been read.
        pub fn expected_census(&self, records: u64) -> Census {
            if self.full_hashes {
                return self.expected_ranges(records);
            }
            // From one power of two to the next, there are half as many counts and twice as many ranks.
            self.census_of((0..u64::BITS).map(|log| match self.measure {
                Measure::Rank => (1 << log, records.saturating_sub((1 << log) - 1).min(1 << log)),
                _ => (self.measure.stored(1 << log), (records >> log) - (records >> log) / 2),
            }))
        }

        /// The census of fingerprints, from each stored number and how many hashes have it.
        pub fn census_of(&self, numbers: impl IntoIterator<Item = (u64, u64)>) -> Census {
            if self.measure == Measure::Presence {
                return Census::fingerprints(numbers.into_iter().map(|(_, records)| records).sum());
            }
            let mut census = Census::numbers();
            numbers.into_iter().for_each(|(number, records)| census.add_numbers(number, records));
            census
        }
    }
}
