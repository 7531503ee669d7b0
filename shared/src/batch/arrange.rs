//! Places a round's fetches in its queries. The work is the same for every set of keys: which
//! fetches repeat, and where each goes, decide no branch and no address.

use zeroize::Zeroizing;

use super::batching::Batching;
use super::code::Code;
use super::schedule::{choices, schedule, steps};
use crate::math::secret::{self, select};
use crate::table::{Fetch, Fetches};

/// Says which of a round's places brings each wanted fetch.
pub(crate) struct Sources {
    /// For each wanted fetch, the first one that is equal to it.
    first_copies: Zeroizing<Vec<u64>>,
    /// Under a batch code, the wanted fetch that each bucket brings, counted from 1.
    owners: Option<Zeroizing<Vec<u64>>>,
}

impl Sources {
    /// The number of wanted fetches.
    pub fn len(&self) -> usize {
        self.first_copies.len()
    }

    /// The place of a wanted fetch, unless the batch had no room for it. This does not take
    /// constant time, so it is for after the last request.
    pub fn place_of(&self, wanted: usize) -> Option<usize> {
        let first = self.first_copies[wanted];
        let Some(owners) = &self.owners else { return Some(first as usize) };
        owners.iter().position(|&owner| owner == first + 1)
    }

    /// The row that a wanted fetch brought, in constant time. Without a place it is all zeros.
    #[cfg(feature = "kinds")]
    pub fn pick(&self, wanted: usize, rows: &[Vec<u8>]) -> Vec<u8> {
        let mut picked = vec![0; rows[0].len()];
        for (row, place) in rows.iter().zip(0..) {
            let owner = self.owners.as_ref().map_or(place as u64 + 1, |owners| owners[place]);
            let keep = secret::equal_mask(owner, self.first_copies[wanted] + 1) as u8;
            picked.iter_mut().zip(row).for_each(|(to, byte)| *to |= byte & keep);
        }
        picked
    }
}

impl Batching {
    /// What to ask for in one round, query after query. A row that is wanted twice is fetched
    /// once, and idle places hold dummies. There is at least one wanted fetch, and all are of one
    /// length.
    pub fn arrange(
        &self,
        fetches_per_key: u32,
        seed: &[u8; 32],
        wanted: &[Fetch],
    ) -> (Fetches, Sources) {
        let first_copies = first_copies(wanted);
        let is_first = |at: usize| first_copies[at] == at as u64;
        let places = self.queries(fetches_per_key) * self.fetches * self.buckets.max(1);
        let dummy = Fetch { rows: vec![Fetch::NO_ROW; wanted[0].rows.len()] };
        let mut fetches = Fetches(vec![dummy; places as usize]);

        if self.buckets == 0 {
            for (at, (place, fetch)) in fetches.0.iter_mut().zip(wanted).enumerate() {
                for (to, &row) in place.rows.iter_mut().zip(&fetch.rows) {
                    *to = select(is_first(at), row, Fetch::NO_ROW);
                }
            }
            return (fetches, Sources { first_copies, owners: None });
        }

        let code = Code::new(self.buckets, seed);
        let [mut positions, mut rows] = [(); 2].map(|()| Zeroizing::new(vec![0; wanted.len()]));
        for (at, fetch) in wanted.iter().enumerate() {
            let (position, buckets) = code.locate(fetch.rows[0]);
            (positions[at], rows[at]) = (position, choices(buckets, is_first(at)));
        }
        let scheduled = schedule(&rows, self.buckets, steps(rows.len()));
        let mut owners = Zeroizing::new(vec![0; fetches.len()]);
        for ((owner, fetch), bucket) in owners.iter_mut().zip(&mut fetches.0).zip(0..) {
            *owner = scheduled.get(bucket);
            let position = secret::read(&positions, owner.wrapping_sub(1));
            fetch.rows[0] = select(*owner == 0, Fetch::NO_ROW, position);
        }
        (fetches, Sources { first_copies, owners: Some(owners) })
    }
}

/// Compares each fetch with every earlier one, since a search that stopped at a match would show
/// by its time which fetches repeat.
fn first_copies(wanted: &[Fetch]) -> Zeroizing<Vec<u64>> {
    let mut firsts = Zeroizing::new(vec![0; wanted.len()]);
    for (at, (first, fetch)) in firsts.iter_mut().zip(wanted).enumerate() {
        for (earlier, other) in wanted[..=at].iter().enumerate().rev() {
            let pairs = fetch.rows.iter().zip(&other.rows);
            let difference = pairs.fold(0, |difference, (a, b)| difference | a ^ b);
            *first = select(difference == 0, earlier as u64, *first);
        }
    }
    firsts
}
