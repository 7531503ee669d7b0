//! Where the three copies of each row lie.
//!
//! The table is cut into stripes of a third as many rows as there are buckets. A keyed shuffle
//! of the buckets deals three of them to each row of a stripe, so every bucket gets exactly one
//! row of every stripe. A row's position in its buckets is then just its stripe's number: there
//! is no map to download, and no slack.

use crate::math::secret;
#[cfg(feature = "server")]
use crate::table::{FlatRows, Rows};

/// Buckets that hold each row.
pub(super) const WAYS: u32 = 3;

/// Stripes in a table, and so rows in each bucket.
pub(super) fn stripes(rows: u64, buckets: u32) -> u64 {
    rows.div_ceil(u64::from(buckets / WAYS))
}

/// The cuckoo code of one dataset.
pub(crate) struct Code {
    buckets: u32,
    key: [u8; 32],
}

impl Code {
    /// `buckets` is a multiple of 3, and fits 16 bits.
    pub fn new(buckets: u32, seed: &[u8; 32]) -> Self {
        Self { buckets, key: *blake3::keyed_hash(seed, b"unasked/1 batch").as_bytes() }
    }

    /// A row's position, and the buckets in which it has that position.
    pub fn locate(&self, row: u64) -> (u64, [u16; 3]) {
        let (stripe, place) = secret::div_rem(row, u64::from(self.buckets / WAYS));
        (stripe, self.deal(stripe).as_chunks().0[place as usize])
    }

    /// The buckets in one stripe's order, by the inside-out Fisher-Yates shuffle.
    fn deal(&self, stripe: u64) -> Vec<u16> {
        let mut words = vec![0; 4 * self.buckets as usize];
        let mut hasher = blake3::Hasher::new_keyed(&self.key);
        hasher.update(&stripe.to_le_bytes()).finalize_xof().fill(&mut words);
        let mut order = vec![0; self.buckets as usize];
        for (bucket, word) in words.as_chunks().0.iter().enumerate() {
            let other = (u64::from(u32::from_le_bytes(*word)) * (bucket as u64 + 1)) >> 32;
            order[bucket] = order[other as usize];
            order[other as usize] = bucket as u16;
        }
        order
    }
}

/// A table seen as its buckets, without copying a row.
#[cfg(feature = "server")]
pub(crate) struct BucketRows<'a> {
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
