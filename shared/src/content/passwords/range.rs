//! Full hashes: all that share five hex digits are one value, so a range is one ordinary lookup.
//!
//! The value is a bit stream. Each hash gives its sixth digit, its remaining bytes, and then its
//! count or rank if there is one.

use super::{Digest, Measure, Scheme};
use crate::Result;
use crate::error::ensure;
use crate::layout::bits::Reader;
use crate::layout::{KeyHash, intact};

const PREFIXES: u32 = 1 << 20;

pub(super) fn key(prefix: u32) -> KeyHash {
    let domain = b"unasked/1 password range\0\0\0\0\0\0\0\0";
    KeyHash(*blake3::keyed_hash(domain, &prefix.to_le_bytes()).as_bytes())
}

impl Scheme {
    /// The key to look up for every hash that starts with five hex digits.
    pub fn range_key(&self, prefix: u32) -> Result<KeyHash> {
        ensure!(prefix < PREFIXES, InvalidInput, "a prefix has five hex digits");
        let why = "ranges need a dataset that was built with --full-hashes";
        ensure!(self.full_hashes, InvalidInput, why);
        Ok(key(prefix))
    }

    /// The hashes in the value under [`Scheme::range_key`], in order, with their counts. Where
    /// the corpus has no counts, each is 1, except that of a banned password.
    pub fn range(&self, prefix: u32, value: Option<&[u8]>) -> Result<Vec<(Digest, u64)>> {
        let mut hashes = Vec::new();
        self.read_range(prefix, value.unwrap_or_default(), &mut |digest, number| {
            let is_count = self.measure == Measure::Count || number == Self::BANNED;
            hashes.push((digest, if is_count { number } else { 1 }));
        })?;
        Ok(hashes)
    }

    /// The order of the numbers' exponential Golomb code.
    fn order(&self) -> Option<u32> {
        match self.measure {
            Measure::Presence => None,
            Measure::Count | Measure::RoundedCount => Some(0),
            Measure::Rank => Some(20),
        }
    }

    /// Visits the hashes in a range's value, in order, each with its count or rank, or with 1.
    pub fn read_range(
        &self,
        prefix: u32,
        value: &[u8],
        visit: &mut dyn FnMut(Digest, u64),
    ) -> Result<()> {
        let mut bits = Reader::new(value);
        while bits.left() >= Some(8) {
            let mut bytes = [0; 20];
            bytes[..4].copy_from_slice(&(prefix << 12 | (bits.take(4) as u32) << 8).to_be_bytes());
            bytes[3..self.hash.bytes()].fill_with(|| bits.take(8) as u8);
            let number = self.order().map_or(1, |order| bits.number(order));
            visit(Digest { kind: self.hash, bytes }, number);
        }
        intact(bits.left().is_some())
    }

    /// Appends the value for hashes that share a prefix, given in order with their numbers.
    #[cfg(feature = "server")]
    pub fn write_range(&self, hashes: impl IntoIterator<Item = (Digest, u64)>, out: &mut Vec<u8>) {
        let mut bits = crate::layout::bits::Writer::new(out);
        for (digest, number) in hashes {
            bits.put(digest.bytes[2].into(), 4);
            digest.as_bytes()[3..].iter().for_each(|&byte| bits.put(byte.into(), 8));
            if let Some(order) = self.order() {
                bits.number(number.clamp(1, crate::layout::MAX_NUMBER), order);
            }
        }
        bits.finish();
    }

    /// The census of the ranges of uniform hashes, whose sizes are Poisson.
    #[cfg(feature = "server")]
    pub(super) fn expected_ranges(&self, records: u64) -> crate::layout::Census {
        let bits_each = 8 * self.hash.bytes() - 20 + self.order().map_or(0, |o| o as usize + 3);
        let mean = records as f64 / f64::from(PREFIXES);
        let reach = 6.0 * mean.sqrt() + 8.0;
        let sizes = (mean - reach).max(0.0) as usize..(mean + reach) as usize;
        let weights: Vec<f64> = (sizes.clone())
            .scan(1.0, |weight, size| {
                Some(std::mem::replace(weight, *weight * mean / (size + 1) as f64))
            })
            .collect();
        let scale = f64::from(PREFIXES) / weights.iter().sum::<f64>();
        let mut census = crate::layout::Census::values();
        for (size, weight) in sizes.zip(weights).filter(|&(size, _)| size > 0) {
            census.add_values((size * bits_each).div_ceil(8), (weight * scale).round() as u64);
        }
        census
    }
}

#[cfg(all(test, feature = "server"))]
mod tests {
    use super::*;
    use crate::content::passwords::{Breach, HashKind};

    fn scheme(hash: HashKind, measure: Measure) -> Scheme {
        Scheme { hash, measure, full_hashes: true }
    }

    #[test]
    fn a_range_gives_back_its_hashes_and_no_others() {
        for hash in [HashKind::Sha1, HashKind::Ntlm] {
            for measure in [Measure::Presence, Measure::Count, Measure::Rank] {
                let scheme = scheme(hash, measure);
                assert_eq!(Scheme::from_params(&scheme.to_params()), Ok(scheme));
                let [a, b, absent] = [0x00, 0xff, 0x7e].map(|fill| {
                    let mut bytes = vec![fill; hash.bytes()];
                    bytes[..3].copy_from_slice(&[0xab, 0xcd, 0xe0 | fill & 0xf]);
                    Digest::from_bytes(&bytes).unwrap()
                });
                let mut value = Vec::new();
                scheme.write_range([(a, 1), (b, 209_972_844)], &mut value);

                let number = Some(209_972_844);
                let expected = Breach {
                    rounded: false,
                    count: number.filter(|_| measure == Measure::Count),
                    rank: number.filter(|_| measure == Measure::Rank),
                    banned: false,
                };
                assert!(scheme.key(&b) == scheme.range_key(0xabcde).unwrap());
                assert_eq!(scheme.breach(&b, Some(&value)), Ok(Some(expected)));
                assert_eq!(scheme.breach(&absent, Some(&value)), Ok(None));
                let range = scheme.range(0xabcde, Some(&value)).unwrap();
                assert!(range == [(a, 1), (b, expected.count.unwrap_or(1))]);
                assert!(scheme.breach(&absent, Some(&value[..value.len() - 2])).is_err());
            }
        }
    }

    #[test]
    fn ranges_need_full_hashes_and_five_digits() {
        let full = scheme(HashKind::Sha1, Measure::Count);
        assert!(full.range_key(1 << 20).is_err());
        assert!(Scheme { full_hashes: false, ..full }.range_key(0).is_err());
        assert!(full.range(0, None).unwrap().is_empty());
    }
}
