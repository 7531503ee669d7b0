//! Segments: the immutable pieces that a build writes and a server reads.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};

use crate::Result;

/// A stored segment, in memory or mapped. It starts on a 64-byte boundary.
pub type Segment = Arc<dyn Deref<Target = [u8]> + Send + Sync>;

/// Takes the segments of a build, in any order and from any thread.
pub trait SegmentSink: Sync {
    /// Stores segment number `index`, which is not empty.
    fn put(&self, index: usize, bytes: &[u8]) -> Result<()>;
}

/// A zeroed buffer that starts on a 64-byte boundary.
pub struct AlignedBytes {
    storage: Vec<u8>,
    start: usize,
    len: usize,
}

impl AlignedBytes {
    /// `len` zero bytes.
    pub fn zeroed(len: usize) -> Self {
        let storage = vec![0; len + 63];
        let start = storage.as_ptr().addr().wrapping_neg() % 64;
        Self { storage, start, len }
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.start..][..self.len]
    }
}

impl DerefMut for AlignedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.start..][..self.len]
    }
}

/// Keeps the segments of a build in memory.
#[derive(Default)]
pub struct MemorySink(Mutex<BTreeMap<usize, Segment>>);

impl MemorySink {
    /// The segments, in order.
    pub fn into_segments(self) -> Vec<Segment> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().collect()
    }
}

impl SegmentSink for MemorySink {
    fn put(&self, index: usize, bytes: &[u8]) -> Result<()> {
        let mut copy = AlignedBytes::zeroed(bytes.len());
        copy.copy_from_slice(bytes);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(index, Arc::new(copy));
        Ok(())
    }
}
