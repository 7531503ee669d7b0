//! The default engine: an LWE scan, packing into RLWE ciphertexts, and selection among those.
//!
//! The scan is SimplePIR's (Henzinger et al., ePrint 2022/949). The packing chain and the
//! selection by an encrypted monomial are InsPIRe's (Akhavan Mahdavi et al., ePrint 2025/1352),
//! and writing the chain as a matrix is ReinsPIRe's (ePrint 2026/1934).
//!
//! Comments cite equations by number. Those of the client, (1) to (5), are in `docs/packed.md`.
//! `docs/packed-spec.md` derives the rest, and `reference.rs` evaluates each one as it is written.

mod client;
mod geometry;
mod params;
mod query;
#[cfg(all(test, feature = "server"))]
mod reference;
#[cfg(all(test, feature = "server"))]
mod reference_tests;
mod ring;
#[cfg(feature = "server")]
mod server;
#[cfg(all(test, feature = "server"))]
mod tests;

use self::client::Client;
use self::geometry::Geometry;
use super::registry::Implementation;
use super::{Engine, Querier, Setup, Sizes, Work};
use crate::Result;

pub(super) const ENGINES: &[Implementation] = &[Implementation::new("packed", &Packed)];

struct Packed;

impl Engine for Packed {
    fn sizes(&self, setup: &Setup) -> Result<Sizes> {
        Ok(Geometry::of(setup)?.sizes())
    }

    fn querier(&self, setup: &Setup, _: Vec<u8>, _: &mut Work) -> Result<Box<dyn Querier>> {
        Ok(Box::new(Client::new(Geometry::of(setup)?, &setup.seed)))
    }

    #[cfg(feature = "kinds")]
    fn rows_per_sheet(&self, setup: &Setup) -> Option<u64> {
        Geometry::of(setup).ok().map(|geometry| geometry.sheet_rows())
    }
}
