//! Both ends of a lookup, and the messages between them. Nothing here does I/O.
//!
//! An operator [`plan`]s a dataset, [`build`](fn@build)s it and answers with a [`Service`]. A [`Client`]
//! needs only the dataset's [`Descriptor`]. It starts a [`Lookup`], which says what to send and
//! takes the replies. `examples/messaging.rs` goes the whole way.

#[cfg(feature = "server")]
mod build;
mod client;
mod descriptor;
#[cfg(feature = "kinds")]
mod reveal;
#[cfg(feature = "server")]
mod service;
mod signing;
#[cfg(all(test, feature = "server", feature = "oprf", feature = "unicode"))]
mod tests;
mod wire;

#[cfg(feature = "server")]
#[doc(hidden)]
pub use build::{Amendable, NextVersion, Revise, preprocess};
#[cfg(feature = "server")]
pub use build::{Plan, PlanOptions, Published, build, plan};
pub use client::{Client, ClientOptions, Lookup, STALE_RETRIES};
pub use descriptor::Descriptor;
#[cfg(feature = "kinds")]
pub use reveal::Reveal;
#[cfg(feature = "server")]
pub use service::{Admitted, Service};
#[cfg(feature = "server")]
pub use signing::Publisher;
#[doc(hidden)]
pub use signing::{Epochs, Statement};
pub use signing::{Freshness, PublisherKey};
pub use wire::{FRAME_BYTES, MAX_OPRF_ELEMENTS, Request, Route};

pub use crate::codec::Id;
#[cfg(feature = "kinds")]
#[doc(hidden)]
pub use crate::content::canonical_hash;
pub use crate::content::passwords::reused_with;
#[cfg(feature = "unicode")]
pub use crate::content::text_key;
pub use crate::content::{Content, MAX_LOOKUP_KEYS, Protection, Question, SlowHash, ValueForm};
#[cfg(feature = "kinds")]
pub use crate::content::{
    KeyReader, KeyRule, Region, ranges::Domain, search::Index, search::Matches,
};
#[cfg(feature = "server")]
#[doc(hidden)]
pub use crate::content::{ranges::build as ranges, search::build as search, set::build as set};
pub use crate::text::Unicode;
#[cfg(feature = "unicode")]
pub use crate::text::{normalize, normalize_username};
