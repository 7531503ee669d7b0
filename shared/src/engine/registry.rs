//! The one list of engines. Everything outside their folders learns of them here, as data.

#[cfg(feature = "server")]
use super::Backend;
use super::Engine;
use crate::{ErrorKind, Result};

/// What is known of an engine even where its code is left out.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// Its name in manifests and on the command line.
    pub name: &'static str,
    /// Its folder, Cargo feature and WASM file.
    pub family: &'static str,
    /// Whether a client accepts it without the caller naming it.
    pub allowed_by_default: bool,
    /// Whether one fetch can return the sum of several rows, which the `fuse` layout needs.
    pub sums_rows: bool,
    /// Whether one query can fetch from several tables, such as the buckets of a batch code. If
    /// not, each bucket is served as a table of its own.
    pub serves_many_tables: bool,
    /// Whether decrypting an answer takes the same time whatever the answer holds.
    pub decrypts_in_constant_time: bool,
    /// Whether a client fetches the whole table, and sends no query.
    #[cfg(feature = "kinds")]
    pub is_downloaded: bool,
    /// The memory that the planner tries to stay under, as a multiple of the data.
    #[doc(hidden)]
    pub memory_budget: u8,
}

/// An engine with no extra ability, which a client accepts only when the caller names it.
const fn listed(name: &'static str, family: &'static str) -> Listing {
    Listing {
        name,
        family,
        allowed_by_default: false,
        sums_rows: false,
        serves_many_tables: false,
        decrypts_in_constant_time: false,
        #[cfg(feature = "kinds")]
        is_downloaded: false,
        memory_budget: 4,
    }
}

/// BFV's plaintexts take about four times their data in NTT form. Under the usual budget, a plan
/// would double its bytes to save a tenth of its memory.
const fn bfv(name: &'static str) -> Listing {
    Listing { memory_budget: 12, ..listed(name, "bfv") }
}

/// An engine that keeps no secret from one query to the next, and so is safe with any server.
const fn allowed(name: &'static str, family: &'static str) -> Listing {
    let listing = listed(name, family);
    Listing {
        allowed_by_default: true,
        sums_rows: true,
        decrypts_in_constant_time: true,
        ..listing
    }
}

/// Every engine, the default first. The smallest browser module leaves out `download`.
pub const ENGINES: &[Listing] = &[
    Listing { serves_many_tables: true, ..allowed("packed", "packed") },
    allowed("simple", "hinted"),
    allowed("frodo", "hinted"),
    bfv("sealpir"),
    bfv("mulpir"),
    bfv("xpir"),
    Listing { serves_many_tables: true, ..bfv("vectorized") },
    listed("gentry-ramzan", "group"),
    listed("elgamal", "group"),
    listed("damgard-jurik", "group"),
    #[cfg(feature = "kinds")]
    Listing { is_downloaded: true, ..allowed("download", "kinds") },
];

/// An engine's code, as its family's folder exports it.
pub(super) struct Implementation {
    pub name: &'static str,
    pub engine: &'static dyn Engine,
    #[cfg(feature = "server")]
    pub backend: &'static dyn Backend,
}

impl Implementation {
    /// `halves` implements [`Engine`], and on the server `Backend` too.
    #[cfg(feature = "server")]
    pub const fn new(name: &'static str, halves: &'static (impl Engine + Backend)) -> Self {
        Self { name, engine: halves, backend: halves }
    }

    #[cfg(not(feature = "server"))]
    pub const fn new(name: &'static str, halves: &'static impl Engine) -> Self {
        Self { name, engine: halves }
    }
}

const COMPILED: &[&[Implementation]] = &[
    super::packed::ENGINES,
    #[cfg(feature = "hinted")]
    super::hinted::ENGINES,
    #[cfg(feature = "bfv")]
    super::bfv::ENGINES,
    #[cfg(feature = "group")]
    super::group::ENGINES,
    #[cfg(feature = "kinds")]
    super::download::ENGINES,
];

/// The engine of this name, if there is one.
pub fn listing(name: &str) -> Option<&'static Listing> {
    ENGINES.iter().find(|listing| listing.name == name)
}

fn code(name: &str) -> Result<&'static Implementation> {
    COMPILED.iter().copied().flatten().find(|code| code.name == name).ok_or_else(|| {
        ErrorKind::Unsupported.because_of(&["this build has no engine named ", name])
    })
}

/// The client's half of an engine.
#[doc(hidden)]
pub fn engine(name: &str) -> Result<&'static dyn Engine> {
    Ok(code(name)?.engine)
}

/// The server's half of an engine.
#[cfg(feature = "server")]
#[doc(hidden)]
pub fn backend(name: &str) -> Result<&'static dyn Backend> {
    Ok(code(name)?.backend)
}

#[cfg(all(test, feature = "server"))]
mod tests {
    use super::*;
    use crate::table::Shape;

    #[test]
    fn engines_have_the_abilities_that_they_list() {
        let plain = Shape::plain(16, 8);
        for code in COMPILED.iter().copied().flatten() {
            let listing = listing(code.name).unwrap();
            let serves = |shape| !code.backend.offers(&shape).is_empty();
            assert!(serves(plain), "{listing:?}");
            assert_eq!(serves(Shape { span: 4, ..plain }), listing.sums_rows, "{listing:?}");
            let many = serves(Shape { tables: 3, ..plain });
            assert_eq!(many, listing.serves_many_tables, "{listing:?}");
        }
    }
}
