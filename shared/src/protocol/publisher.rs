//! The holder of the signing key: a build or an update, and never a server.

use ed25519_dalek::{Signer, SigningKey};
use rayon::prelude::*;

use super::signed::{SIGNATURE_BYTES, Subject, served_shape};
use super::{Content, PublisherKey};
use crate::layout::{self, LayoutSpec};
use crate::{ErrorKind, Result};

/// A publisher's secret key. It cannot be printed, and wipes itself.
pub struct Publisher(SigningKey);

impl Publisher {
    /// The key that a secret, uniform seed stands for.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// What clients pin, and what [`PlanOptions::publisher`](super::PlanOptions) takes.
    pub fn key(&self) -> PublisherKey {
        self.0.verifying_key().to_bytes()
    }

    /// The size of a layout's table once it is signed.
    pub fn signed_bytes(layout: &LayoutSpec) -> Result<u64> {
        Ok(served_shape(layout::open(layout)?.shape(), true).bytes())
    }

    /// Signs a table in place. `table` has its [`signed_bytes`](Self::signed_bytes), and starts
    /// with the layout's rows.
    pub fn sign(&self, content: &Content, layout: &LayoutSpec, table: &mut [u8]) -> Result<()> {
        let invalid = ErrorKind::InvalidInput;
        invalid.unless(
            content.protection().is_none(),
            "a dataset with an OPRF key cannot be signed: its host could still hide any record",
        )?;
        let sized = table.len() as u64 == Self::signed_bytes(layout)?;
        invalid.unless(sized, "the buffer is not the size of the signed table")?;
        let width = layout::open(layout)?.shape().row_bytes as usize;
        let signed_width = width + SIGNATURE_BYTES;
        for place in (0..table.len() / signed_width).rev() {
            table.copy_within(place * width..(place + 1) * width, place * signed_width);
        }
        let subject = Subject::new(content, layout);
        let rows = table.par_chunks_mut(signed_width).enumerate();
        rows.for_each(|(place, row)| self.sign_row(&subject, place as u64, row));
        Ok(())
    }

    /// Writes the signature at the end of a row.
    pub(super) fn sign_row(&self, subject: &Subject, place: u64, row: &mut [u8]) {
        let (body, signature) = row.split_at_mut(row.len() - SIGNATURE_BYTES);
        signature.copy_from_slice(&self.0.sign(&subject.message(place, body)).to_bytes());
    }
}
