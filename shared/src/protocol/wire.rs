//! The framing of every message.
//!
//! ```text
//! to the server:    format | kind | count (u16) | shape id | keys id | payload
//! from the server:  format | kind | count (u16) | version  | payload | checksum
//! ```
//!
//! A query that reveals bits has a kind of its own, and carries them in place of the keys id.

use crate::Result;
use crate::codec::Id;
use crate::engine::Sizes;
use crate::error::ensure;

/// The version of the messages.
const FORMAT: u8 = 1;

/// The bytes that framing adds to any message, in either direction.
pub const FRAME_BYTES: usize = 4 + 2 * size_of::<Id>();

/// The bytes in a blinded or evaluated element.
#[cfg(any(feature = "oprf", feature = "server"))]
pub(super) const ELEMENT_BYTES: usize = 32;

/// The most blinded elements in one request to the OPRF.
pub const MAX_OPRF_ELEMENTS: usize = 32;

/// Where a request goes, under a dataset's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// Downloads the hint. It has no body, and over HTTP it is the only `GET`.
    Hint,
    /// Uploads evaluation keys. Its reply is empty.
    Keys,
    /// Has blinded elements evaluated.
    Oprf,
    /// Has queries answered.
    Query,
}

impl Route {
    /// The last segment of its path.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hint => "hint",
            Self::Keys => "keys",
            Self::Oprf => "oprf",
            Self::Query => "query",
        }
    }
}

/// What a client must send next.
#[non_exhaustive]
pub struct Request {
    /// Where to.
    pub route: Route,
    /// What. It is safe to send these very bytes again.
    pub body: Vec<u8>,
    /// The length of a good reply. Read no more.
    pub reply_bytes: usize,
}

/// The keys id of a message that names none.
pub(super) const NO_KEYS: Id = [0; 16];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Query = 1,
    Answer = 2,
    Keys = 3,
    #[cfg(any(feature = "oprf", feature = "server"))]
    Blinded = 4,
    #[cfg(feature = "oprf")]
    Evaluated = 5,
    #[cfg(feature = "server")]
    Part = 6,
    #[cfg(feature = "kinds")]
    RevealingQuery = 7,
}

/// The bodies of a request with so many queries, and of what goes with it. A query of no
/// bytes is never sent.
pub(super) fn framed(one: Sizes, queries: u32) -> Sizes {
    let frame = |bytes: u64, count: u32| {
        bytes.saturating_mul(count.into()).saturating_add(FRAME_BYTES as u64)
    };
    if cfg!(feature = "kinds") && one.query == 0 {
        return one;
    }
    let keys = if one.keys == 0 { 0 } else { frame(one.keys, 1) };
    Sizes { query: frame(one.query, queries), answer: frame(one.answer, queries), keys, ..one }
}

/// The first half of the BLAKE3 hash of the pieces, joined.
pub(super) fn digest(pieces: &[&[u8]]) -> Id {
    let mut hasher = blake3::Hasher::new();
    for piece in pieces {
        hasher.update(piece);
    }
    let mut id = Id::default();
    hasher.finalize_xof().fill(&mut id);
    id
}

/// The start of a message to the server, with room for its payload.
pub(super) fn request(kind: Kind, count: usize, shape: &Id, keys: &Id, payload: usize) -> Vec<u8> {
    let mut message = Vec::with_capacity(FRAME_BYTES + payload);
    for piece in [&[FORMAT, kind as u8][..], &(count as u16).to_le_bytes(), shape, keys] {
        message.extend_from_slice(piece);
    }
    message
}

/// A message that has reached the server.
#[cfg(feature = "server")]
pub(super) struct Received<'a> {
    pub count: usize,
    pub keys: Id,
    pub revealed: Option<super::reveal::Prefix>,
    pub payload: &'a [u8],
}

/// Checks the frame, whatever the payload's length: a stale shape explains a wrong one.
#[cfg(feature = "server")]
pub(super) fn receive<'a>(message: &'a [u8], kind: Kind, shape: &Id) -> Result<Received<'a>> {
    let split = || {
        let (&prefix, rest) = message.split_first_chunk::<4>()?;
        let (named, rest) = rest.split_first_chunk::<16>()?;
        let (&keys, payload) = rest.split_first_chunk::<16>()?;
        Some((prefix, named, keys, payload))
    };
    let invalid = crate::ErrorKind::InvalidQuery;
    let ([format, sent, low, high], named, keys, payload) =
        split().ok_or_else(|| invalid.because("the message is shorter than its header"))?;
    ensure!(
        format == FORMAT,
        InvalidQuery,
        "the message is not in a format that this server reads"
    );
    let reveals = kind == Kind::Query && sent == Kind::RevealingQuery as u8;
    ensure!(
        sent == kind as u8 || reveals,
        InvalidQuery,
        "the message is not of the kind that this route takes"
    );
    ensure!(named == shape, StaleShape, "the dataset has changed shape; fetch its manifest again");
    let revealed = reveals.then(|| super::reveal::Prefix::from_field(keys)).transpose()?;
    let keys = if reveals { NO_KEYS } else { keys };
    Ok(Received { count: u16::from_le_bytes([low, high]).into(), keys, revealed, payload })
}

/// Frames the reply to a request. Through the request's digest the checksum covers the shape id,
/// and through that the hint's digest.
#[cfg(feature = "server")]
pub(super) fn reply(request: &[u8], kind: Kind, version: &Id, payload: &[u8]) -> Vec<u8> {
    let head = [&[FORMAT, kind as u8], &request[2..4], version].concat();
    let checksum = digest(&[&digest(&[request]), &head, payload]);
    [&head, payload, &checksum].concat()
}

/// The version and payload of a reply, if it is whole and answers this very request.
pub(super) fn verify<'a>(request: &Request, kind: Kind, reply: &'a [u8]) -> Result<(Id, &'a [u8])> {
    ensure!(reply.len() == request.reply_bytes, InvalidAnswer, "the answer has the wrong length");
    let (body, checksum) = reply.split_at(reply.len() - size_of::<Id>());
    let framed = body[..2] == [FORMAT, kind as u8] && body[2..4] == request.body[2..4];
    let ours = framed && checksum == digest(&[&digest(&[&request.body]), body]);
    ensure!(ours, InvalidAnswer, "the answer is damaged, or belongs to another query");
    let mut version = Id::default();
    version.copy_from_slice(&body[4..20]);
    Ok((version, &body[20..]))
}
