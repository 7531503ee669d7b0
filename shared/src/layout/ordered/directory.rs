//! Where each row of an ordered table starts. It is public, and every client fetches it whole.
//!
//! The first row starts at zero and has no entry. Each other start is written without its trailing
//! zeros: a byte with five bits for how many bytes it shares with the start before and three for
//! how many follow, and then those. Where more than seven follow, the three bits are zero and a
//! second byte gives the number.

use crate::layout::KeyHash;
use crate::math::secret::select;

const KEY_BYTES: usize = size_of::<KeyHash>();

/// A key in words that compare as its bytes do.
type Words = [u64; 4];

fn words(key: &KeyHash) -> Words {
    std::array::from_fn(|at| u64::from_be_bytes(key.0.as_chunks().0[at]))
}

fn key(words: Words) -> KeyHash {
    KeyHash(bytemuck::cast(words.map(u64::to_be)))
}

pub(crate) struct Directory {
    /// In rising order, from zero.
    starts: Vec<Words>,
}

impl Directory {
    /// Decodes untrusted bytes.
    pub(super) fn decode(mut bytes: &[u8]) -> Option<Self> {
        let (mut starts, mut last) = (vec![[0; 4]], KeyHash([0; KEY_BYTES]));
        while let Some(&head) = bytes.split_off_first() {
            let added = if head & 7 == 0 { *bytes.split_off_first()? } else { head & 7 };
            let (shared, added) = (usize::from(head >> 3), bytes.split_off(..added.into())?);
            let mut start = last;
            start.0[shared..].fill(0);
            start.0[shared..].get_mut(..added.len())?.copy_from_slice(added);
            if start <= last {
                return None;
            }
            starts.push(words(&start));
            last = start;
        }
        Some(Self { starts })
    }

    /// Encodes starts that rise from zero.
    #[cfg(feature = "server")]
    pub(super) fn encode(starts: impl Iterator<Item = KeyHash>) -> Vec<u8> {
        let (mut bytes, mut last) = (Vec::new(), KeyHash([0; KEY_BYTES]));
        for start in starts.skip(1) {
            let shared = start.0.iter().zip(last.0).take_while(|(a, b)| **a == *b).count();
            let end = start.0.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1);
            let added = &start.0[shared..end];
            match added.len() as u8 {
                count @ ..8 => bytes.push((shared as u8) << 3 | count),
                count => bytes.extend([(shared as u8) << 3, count]),
            }
            bytes.extend_from_slice(added);
            last = start;
        }
        bytes
    }

    pub fn rows(&self) -> u64 {
        self.starts.len() as u64
    }

    /// Each row's start, in order.
    pub fn starts(&self) -> impl Iterator<Item = KeyHash> {
        self.starts.iter().copied().map(key)
    }

    /// The row that holds a key. It compares with every start, since a search would branch.
    pub fn row_of(&self, key: &KeyHash) -> u64 {
        let key = words(key);
        let is_reached = |start: &Words| {
            // The borrow of `key - start`, from the lowest word up.
            let pairs = key.iter().zip(start).rev();
            let borrow = pairs.fold(0, |borrow, (&a, &b)| {
                let difference = a.wrapping_sub(b).wrapping_sub(borrow);
                (!a & b | !(a ^ b) & difference) >> 63
            });
            1 - borrow
        };
        self.starts[1..].iter().map(is_reached).sum()
    }

    /// A key that leads to a secret row, found by reading every start. Past the end it is zero.
    pub fn start_of(&self, row: u64) -> KeyHash {
        let mut found = [0; 4];
        for (start, index) in self.starts.iter().zip(0..) {
            let mask = select(index == row, u64::MAX, 0);
            found.iter_mut().zip(start).for_each(|(to, word)| *to |= word & mask);
        }
        key(found)
    }
}
