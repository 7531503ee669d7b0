//! Sets in which an entry covers many keys: a host its subdomains, and a folder the URLs in it.
//!
//! A key's position is the hashes of its parts, the broadest first. Whatever an entry covers then
//! starts with the entry's own position, and so lies in a run of rows. Each of those rows holds the
//! entry's fingerprint, and a client looks in one row for every entry that could cover its key.

use zeroize::Zeroizing;

use crate::content::keys::{MAX_FOLDERS, Url, canonical_hash};
use crate::layout::KeyHash;

/// The hosts that a URL is checked under, and so the rows that it takes.
pub(in crate::content) const URL_KEYS: usize = 5;
pub(super) const FINGERPRINT_BYTES: usize = 6;

/// The bytes of a position for each label of a host, from the last. Further labels have none.
const LABEL_BYTES: [usize; 12] = [2, 4, 4, 4, 4, 2, 2, 2, 2, 2, 2, 2];
/// The bytes of a URL's position for its host, each folder, its path and its query.
const HOST_BYTES: usize = 8;
const FOLDER_BYTES: usize = 4;
const PATH_BYTES: usize = 6;
const QUERY_BYTES: usize = 6;
const PATH_START: usize = HOST_BYTES + MAX_FOLDERS * FOLDER_BYTES;

/// The start of a key of the ordered layout.
pub(super) struct Position(pub Zeroizing<Vec<u8>>);

impl Position {
    fn new() -> Self {
        Self(Zeroizing::new(Vec::with_capacity(size_of::<KeyHash>())))
    }

    fn push(&mut self, part: &[u8], bytes: usize) {
        self.0.extend_from_slice(&canonical_hash(part).0[..bytes]);
    }

    pub fn of_host(url: &Url) -> Self {
        let mut position = Self::new();
        url.host_suffixes().zip(LABEL_BYTES).for_each(|(part, bytes)| position.push(part, bytes));
        position
    }

    /// The position of a URL's path and query under one of its hosts. That of a folder leaves out
    /// the rest, and that of a path leaves out the query.
    pub fn of_url(host: &[u8], url: &Url) -> Self {
        let mut position = Self::new();
        position.push(host, HOST_BYTES);
        url.folders().skip(1).for_each(|folder| position.push(folder, FOLDER_BYTES));
        if url.query.is_empty() && url.folders().last() == Some(url.path) {
            return position;
        }
        position.0.resize(PATH_START, 0);
        position.push(url.path, PATH_BYTES);
        if !url.query.is_empty() {
            position.push(url.query, QUERY_BYTES);
        }
        position
    }

    pub fn key(&self) -> KeyHash {
        padded(&self.0)
    }
}

pub(super) fn padded(position: &[u8]) -> KeyHash {
    KeyHash(std::array::from_fn(|at| position.get(at).copied().unwrap_or(0)))
}

/// Whether a block lists the URL's host, or a domain above it.
pub(super) fn covers_host(block: &[u8], url: &Url) -> bool {
    url.host_suffixes().any(|suffix| holds(block, &[suffix]))
}

/// Whether a block lists the URL under this host: with its query, without, or by a folder.
pub(super) fn covers_url(block: &[u8], host: &[u8], url: &Url) -> bool {
    holds(block, &[host, url.path, url.query])
        || url.folders().chain([url.path]).any(|path| holds(block, &[host, path]))
}

/// A block is fingerprints side by side. An entry's is the start of its canonical form's hash.
fn holds(block: &[u8], entry: &[&[u8]]) -> bool {
    let hash = canonical_hash(&Zeroizing::new(entry.concat()));
    block.chunks_exact(FINGERPRINT_BYTES).any(|stored| hash.0.starts_with(stored))
}
