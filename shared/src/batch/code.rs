//! Where the three copies of each row lie.
//!
//! The table is cut into stripes of a third as many rows as there are buckets. A keyed shuffle
//! of the buckets deals three of them to each row of a stripe, so every bucket gets exactly one
//! row of every stripe. A row's position in its buckets is then just its stripe's number: there
//! is no map to download, and no slack.

use zeroize::Zeroizing;

use crate::math::secret::{self, select};
#[cfg(feature = "server")]
use crate::table::{FlatRows, Rows};

/// Buckets that hold each row.
pub(super) const WAYS: u32 = 3;

/// Stripes in a table, and so rows in each bucket.
pub(super) fn stripes(rows: u64, buckets: u32) -> u64 {
    rows.div_ceil(u64::from(buckets / WAYS))
}

/// The cuckoo code of one dataset.
pub struct Code {
    buckets: u32,
    key: [u8; 32],
}

impl Code {
    /// `buckets` is a multiple of 3, and fits 16 bits.
    pub fn new(buckets: u32, seed: &[u8; 32]) -> Self {
        Self { buckets, key: *blake3::keyed_hash(seed, b"unasked/1 batch").as_bytes() }
    }

    /// A row's position, and the buckets in which it has that position, in constant time.
    ///
    /// Shuffling would touch addresses that depend on the stripe. So this undoes the shuffle of
    /// [`Code::deal`] from its last step to its first, and follows only the row's three places.
    pub fn locate(&self, row: u64) -> (u64, [u64; 3]) {
        // Once a place's bucket is known, this bit keeps it from matching any later step.
        const FOUND: u64 = 1 << 32;
        let (stripe, index) = secret::div_rem(row, u64::from(self.buckets / WAYS));
        let mut places = [0, 1, 2].map(|way| index * u64::from(WAYS) + way);
        for (bucket, other) in swaps(&self.draws(stripe)).rev() {
            for place in &mut places {
                let moved = select(*place == bucket, other, *place);
                *place = select(*place == other, bucket | FOUND, moved);
            }
        }
        (stripe, places.map(|place| place & !FOUND))
    }

    /// The bucket and position from which a client would fetch each of these distinct rows, or
    /// `None` for a row that is left out.
    #[cfg(feature = "server")]
    pub fn places(&self, rows: &[u64]) -> Vec<Option<(u32, u64)>> {
        use super::schedule::{choices, schedule, steps};

        let located: Vec<_> = rows.iter().map(|&row| self.locate(row)).collect();
        let wanted: Vec<_> = located.iter().map(|&(_, buckets)| choices(buckets, true)).collect();
        let owners = schedule(&wanted, self.buckets, steps(rows.len()));
        let place = |((position, buckets), owner): ((u64, [u64; 3]), u64)| {
            let bucket = buckets.into_iter().find(|&bucket| owners.get(bucket) == owner)?;
            Some((bucket as u32, position))
        };
        located.into_iter().zip(1..).map(place).collect()
    }

    /// The buckets in one stripe's order, by the inside-out Fisher-Yates shuffle.
    #[cfg(feature = "server")]
    fn deal(&self, stripe: u64) -> Vec<u16> {
        let mut order = vec![0; self.buckets as usize];
        for (bucket, other) in swaps(&self.draws(stripe)) {
            order[bucket as usize] = order[other as usize];
            order[other as usize] = bucket as u16;
        }
        order
    }

    /// A pseudorandom word for each step of a stripe's shuffle.
    fn draws(&self, stripe: u64) -> Zeroizing<Vec<u32>> {
        let mut words = Zeroizing::new(vec![0; self.buckets as usize]);
        let mut hasher = blake3::Hasher::new_keyed(&self.key);
        let mut stream = hasher.update(&stripe.to_le_bytes()).finalize_xof();
        stream.fill(bytemuck::cast_slice_mut(&mut words));
        words
    }
}

/// Each bucket in turn, with the place from 0 up to its own number that it is put in.
fn swaps(draws: &[u32]) -> impl DoubleEndedIterator<Item = (u64, u64)> {
    draws.iter().enumerate().map(|(bucket, &word)| {
        let bucket = bucket as u64;
        (bucket, (u64::from(u32::from_le(word)) * (bucket + 1)) >> 32)
    })
}

/// A table seen as its buckets, without copying a row.
#[cfg(feature = "server")]
pub struct BucketRows<'a> {
    table: FlatRows<'a>,
    buckets: usize,
    /// Stripe by stripe, which of the stripe's rows each bucket holds.
    places: Vec<u16>,
    /// Fills out the last stripe.
    blank: Vec<u8>,
}

#[cfg(feature = "server")]
impl<'a> BucketRows<'a> {
    pub fn new(code: &Code, table: FlatRows<'a>) -> Self {
        use rayon::prelude::*;

        let buckets = code.buckets as usize;
        let mut places = vec![0; stripes(table.shape.rows, code.buckets) as usize * buckets];
        places.par_chunks_mut(buckets).enumerate().for_each(|(stripe, places)| {
            for (bucket, dealt) in code.deal(stripe as u64).into_iter().zip(0..) {
                places[usize::from(bucket)] = (dealt / WAYS) as u16;
            }
        });
        Self { table, buckets, places, blank: vec![0; table.shape.row_bytes as usize] }
    }
}

#[cfg(feature = "server")]
impl Rows for BucketRows<'_> {
    fn row(&self, bucket: u32, stripe: u64) -> &[u8] {
        let place = self.places[stripe as usize * self.buckets + bucket as usize];
        let row = stripe * (self.buckets as u64 / u64::from(WAYS)) + u64::from(place);
        if row < self.table.shape.rows { self.table.row(0, row) } else { &self.blank }
    }
}
