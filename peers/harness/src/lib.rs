//! Runs several PIR implementations on one table, in turns, on one thread.

mod options;
mod ours;
mod race;

use unasked_core::math::Rng;

pub use options::Options;
pub use ours::Ours;
pub use race::{Contender, Race};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Random records. A record's key is its position, as eight little-endian bytes.
pub struct Table {
    pub records: usize,
    pub record_bytes: usize,
    pub bytes: Vec<u8>,
}

impl Table {
    pub fn random(records: usize, record_bytes: usize) -> Result<Self> {
        let mut bytes = vec![0; records * record_bytes];
        Rng::from_system()?.fill(&mut bytes);
        Ok(Self { records, record_bytes, bytes })
    }

    pub fn record(&self, index: usize) -> &[u8] {
        &self.bytes[index * self.record_bytes..][..self.record_bytes]
    }

    pub fn key(index: usize) -> [u8; 8] {
        (index as u64).to_le_bytes()
    }
}
