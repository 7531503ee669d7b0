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
}

const fn listed(name: &'static str, family: &'static str, allowed_by_default: bool) -> Listing {
    Listing { name, family, allowed_by_default }
}

/// Every engine, the default first.
pub const ENGINES: &[Listing] = &[
    listed("packed", "packed", true),
    listed("simple", "hinted", true),
    listed("frodo", "hinted", true),
    listed("sealpir", "bfv", false),
    listed("mulpir", "bfv", false),
    listed("xpir", "bfv", false),
    listed("vectorized", "bfv", false),
    listed("gentry-ramzan", "group", false),
    listed("elgamal", "group", false),
    listed("damgard-jurik", "group", false),
];

/// An engine's code, as its family's folder exports it.
pub(super) struct Code {
    pub name: &'static str,
    pub engine: &'static dyn Engine,
    #[cfg(feature = "server")]
    pub backend: &'static dyn Backend,
}

impl Code {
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

const COMPILED: &[&[Code]] = &[
    super::packed::ENGINES,
    #[cfg(feature = "hinted")]
    super::hinted::ENGINES,
    #[cfg(feature = "bfv")]
    super::bfv::ENGINES,
    #[cfg(feature = "group")]
    super::group::ENGINES,
];

/// The engine of this name, if there is one.
pub fn listing(name: &str) -> Option<&'static Listing> {
    ENGINES.iter().find(|listing| listing.name == name)
}

fn code(name: &str) -> Result<&'static Code> {
    COMPILED.iter().copied().flatten().find(|code| code.name == name).ok_or_else(|| {
        ErrorKind::Unsupported.because(["this build has no engine named ", name].concat())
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
