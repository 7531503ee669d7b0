//! A publisher's Ed25519 signature on every row, which keeps a host from forging an answer.
//!
//! A signature covers the row, its place, and the part of the descriptor that leads a key to that
//! place. So an absent key is as well attested as a present one.

#[cfg(feature = "signed")]
use ed25519_dalek::{Signature, VerifyingKey};

use super::Descriptor;
#[cfg(feature = "signed")]
use super::{Content, codec::Writer};
use crate::layout::{self, KeyHash, Layout};
use crate::table::{Fetch, Shape};
use crate::{ErrorKind, Result};

/// A publisher's Ed25519 public key.
pub type PublisherKey = [u8; 32];

pub(super) const SIGNATURE_BYTES: usize = 64;

/// The table that the engine serves, whose rows each end in a signature if `signed`.
pub(super) fn served_shape(table: Shape, signed: bool) -> Shape {
    Shape { row_bytes: table.row_bytes + if signed { SIGNATURE_BYTES as u32 } else { 0 }, ..table }
}

/// The descriptor's layout, reading through the signatures if it has any.
pub(super) fn open_layout(descriptor: &Descriptor) -> Result<Box<dyn Layout>> {
    let layout = layout::open(&descriptor.layout)?;
    let Some(_key) = &descriptor.publisher else { return Ok(layout) };
    let invalid = ErrorKind::InvalidManifest;
    invalid.unless(layout.shape().span == 1, "rows that are summed cannot be signed")?;
    Ok(Box::new(SignedRows {
        layout,
        #[cfg(feature = "signed")]
        key: VerifyingKey::from_bytes(_key)
            .map_err(|_| invalid.because("the publisher's key is not an Ed25519 key"))?,
        #[cfg(feature = "signed")]
        subject: Subject::new(&descriptor.content, &descriptor.layout),
    }))
}

/// Refuses a dataset that does not name the key which the caller has pinned.
pub(super) fn check_pin(descriptor: &Descriptor, pinned: Option<PublisherKey>) -> Result<()> {
    if pinned.is_none() {
        return Ok(());
    }
    ErrorKind::Unsupported.unless(cfg!(feature = "signed"), "this build checks no signatures")?;
    ErrorKind::InvalidManifest.unless(
        descriptor.publisher == pinned,
        "the dataset is not signed with the publisher's key that was given",
    )
}

/// Without the `signed` feature it only strips the signatures, and no key can be pinned.
struct SignedRows {
    layout: Box<dyn Layout>,
    #[cfg(feature = "signed")]
    key: VerifyingKey,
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
        let forged = || ErrorKind::InvalidAnswer.because("a row lacks the publisher's signature");
        let mut bodies = Vec::new();
        for (row, _fetch) in rows.iter().zip(self.locate(key)) {
            let (body, _signature) =
                row.split_last_chunk::<SIGNATURE_BYTES>().ok_or_else(forged)?;
            #[cfg(feature = "signed")]
            {
                let message = self.subject.message(_fetch.rows[0], body);
                let verdict = self.key.verify_strict(&message, &Signature::from_bytes(_signature));
                verdict.map_err(|_| forged())?;
            }
            bodies.push(body.to_vec());
        }
        self.layout.read(key, &bodies)
    }
}

/// What all of a table's signatures are about: its content and its layout.
#[cfg(feature = "signed")]
pub(super) struct Subject([u8; 32]);

#[cfg(feature = "signed")]
impl Subject {
    pub fn new(content: &Content, layout: &layout::LayoutSpec) -> Self {
        let mut encoded = Writer::default();
        content.write(&mut encoded).name(&layout.name).params(&layout.params);
        Self(blake3::derive_key("unasked/1 signed rows", &encoded.0))
    }

    pub fn message(&self, place: u64, body: &[u8]) -> [u8; 32] {
        blake3::Hasher::new_keyed(&self.0)
            .update(&place.to_le_bytes())
            .update(body)
            .finalize()
            .into()
    }
}
