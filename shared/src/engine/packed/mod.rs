//! The default engine: an LWE scan, RLWE packing, and selection among the packed results.
//!
//! `docs/packed.md` has the formulas.

mod client;
mod field;
mod grid;
mod ring;
#[cfg(feature = "server")]
mod server;
#[cfg(all(test, feature = "server"))]
mod tests;

use self::client::Client;
use self::grid::Grid;
use super::registry::Code;
use super::{Engine, Querier, Setup, Sizes, Work};
use crate::Result;

pub(super) const ENGINES: &[Code] = &[Code::new("packed", &Packed)];

struct Packed;

impl Engine for Packed {
    fn sizes(&self, setup: &Setup) -> Result<Sizes> {
        Ok(Grid::of(setup)?.sizes())
    }

    fn querier(&self, setup: &Setup, _: Vec<u8>, _: &mut Work) -> Result<Box<dyn Querier>> {
        Ok(Box::new(Client::new(Grid::of(setup)?, &setup.seed)))
    }
}
