//! The signature at the end of each row: what it covers, and a layout that checks it.

use zeroize::Zeroizing;

use super::epochs::Epochs;
use crate::Result;
#[cfg(feature = "signed")]
use crate::codec::Writer;
use crate::content::Content;
use crate::error::ensure;
use crate::layout::{self, KeyHash, Layout, LayoutSpec};
use crate::table::{Fetch, Shape};

/// A publisher's Ed25519 public key.
pub type PublisherKey = [u8; 32];

pub(super) const SIGNATURE_BYTES: usize = 64;

/// The table that the engine serves, whose rows each end in a signature if `signed`.
pub fn served_shape(table: Shape, signed: bool) -> Shape {
    Shape { row_bytes: table.row_bytes + if signed { SIGNATURE_BYTES as u32 } else { 0 }, ..table }
}

/// A build that cannot check signatures accepts none.
pub(super) fn is_signed(_key: &PublisherKey, _message: &[u8; 32], _signature: &[u8]) -> bool {
    #[cfg(feature = "signed")]
    if let Ok(key) = ed25519_dalek::VerifyingKey::from_bytes(_key)
        && let Ok(signature) = ed25519_dalek::Signature::from_slice(_signature)
    {
        return key.verify_strict(_message, &signature).is_ok();
    }
    false
}

/// A layout that reads through the signatures of its rows.
pub fn signed_layout(
    _key: PublisherKey,
    _content: &Content,
    spec: &LayoutSpec,
    epochs: Option<&Epochs>,
) -> Result<Box<dyn Layout>> {
    let layout = layout::open(spec)?;
    ensure!(layout.shape().span == 1, InvalidManifest, "rows that are summed cannot be signed");
    epochs.map_or(Ok(()), |epochs| epochs.check(layout.shape().rows))?;
    Ok(Box::new(SignedRows {
        layout,
        #[cfg(feature = "signed")]
        key: _key,
        #[cfg(feature = "signed")]
        subject: Subject::new(_content, spec, epochs.cloned()),
    }))
}

/// Without the `signed` feature it only strips the signatures, and no key can be pinned.
struct SignedRows {
    layout: Box<dyn Layout>,
    #[cfg(feature = "signed")]
    key: PublisherKey,
    #[cfg(feature = "signed")]
    subject: Subject,
}

impl Layout for SignedRows {
    fn shape(&self) -> Shape {
        served_shape(self.layout.shape(), true)
    }

    fn fetches_per_key(&self) -> u32 {
        self.layout.fetches_per_key()
    }

    fn locate(&self, key: &KeyHash) -> Vec<Fetch> {
        self.layout.locate(key)
    }

    fn read(&self, key: &KeyHash, rows: &[Vec<u8>]) -> Result<Option<Vec<u8>>> {
        let mut bodies = Zeroizing::new(Vec::new());
        for row in rows {
            bodies.push(row[..row.len().saturating_sub(SIGNATURE_BYTES)].to_vec());
        }
        #[cfg(feature = "signed")]
        for ((row, body), fetch) in
            rows.iter().zip(&*bodies).zip(&*crate::table::Fetches(self.locate(key)))
        {
            let message = self.subject.message(fetch.rows[0], body);
            let is_genuine = is_signed(&self.key, &message, &row[body.len()..]);
            ensure!(is_genuine, InvalidAnswer, "a row lacks the publisher's signature");
        }
        self.layout.read(key, &bodies)
    }

    #[cfg(feature = "kinds")]
    fn as_ordered(&self) -> Option<&layout::Ordered> {
        self.layout.as_ordered()
    }
}

/// What all of a table's signatures are about: its content and layout, and in format 2 its name
/// and epochs.
#[cfg(feature = "signed")]
pub struct Subject {
    key: [u8; 32],
    epochs: Option<Epochs>,
}

#[cfg(feature = "signed")]
impl Subject {
    pub fn new(content: &Content, layout: &LayoutSpec, epochs: Option<Epochs>) -> Self {
        let mut encoded = Writer::default();
        content.write(&mut encoded).name(&layout.name).params(&layout.params);
        let key = match &epochs {
            None => blake3::derive_key("unasked/1 signed rows", &encoded.0),
            Some(epochs) => {
                blake3::derive_key("unasked/2 signed rows", &encoded.bytes(&epochs.name).0)
            }
        };
        Self { key, epochs }
    }

    pub fn message(&self, place: u64, body: &[u8]) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new_keyed(&self.key);
        hasher.update(&place.to_le_bytes());
        if let Some(epochs) = &self.epochs {
            hasher.update(&epochs.of_row(place).to_le_bytes());
        }
        hasher.update(body).finalize().into()
    }
}
