//! All that a client relies on to read a dataset, and its checks against a hostile server.

use super::codec::Reader;
use super::wire::{self, FORMAT};
use super::{Content, Id, PublisherKey, signed};
use crate::batch::{Batching, PerTable};
use crate::engine::registry::{self, Listing};
use crate::engine::{Engine, Setup, Sizes};
use crate::layout::{Layout, LayoutSpec};
use crate::table::Params;
use crate::{ErrorKind, Result};

/// The most rounds in one request.
pub(super) const MAX_ROUNDS: u32 = 32;

/// A dataset as its manifest's `descriptor` field gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub(super) content: Content,
    pub(super) layout: LayoutSpec,
    pub(super) engine: String,
    pub(super) params: Params,
    pub(super) seed: [u8; 32],
    pub(super) batching: Batching,
    pub(super) rounds_per_request: u32,
    pub(super) hint_digest: Option<Id>,
    pub(super) publisher: Option<PublisherKey>,
}

impl Descriptor {
    /// Decodes untrusted bytes. It needs none of the engine's code.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut from = Reader(bytes);
        ErrorKind::Unsupported.unless(
            from.array()? == [FORMAT],
            "the dataset is in a format that this release cannot read",
        )?;
        let descriptor = Self {
            content: Content::read(&mut from)?,
            layout: LayoutSpec { name: from.name()?, params: from.params()? },
            engine: from.name()?,
            params: from.params()?,
            seed: from.array()?,
            batching: Batching {
                keys: from.small()?,
                buckets: from.small()?,
                fetches: from.small()?,
                per_table: from.flag()?,
            },
            rounds_per_request: from.at_most(MAX_ROUNDS.into())?,
            hint_digest: from.optional(Reader::array)?,
            publisher: from.optional(Reader::array)?,
        };
        from.end().map(|()| descriptor)
    }

    /// Its encoding.
    #[cfg(feature = "server")]
    pub fn to_bytes(&self) -> Vec<u8> {
        let Batching { keys, buckets, fetches, per_table } = self.batching;
        let mut to = super::codec::Writer::default();
        self.content.write(to.array(&[FORMAT]));
        to.name(&self.layout.name).params(&self.layout.params);
        to.name(&self.engine).params(&self.params).array(&self.seed);
        to.number(keys).number(buckets).number(fetches).number(per_table);
        to.number(self.rounds_per_request).optional(self.hint_digest, |id, to| to.array(&id));
        to.optional(self.publisher, |key, to| to.array(&key));
        to.0
    }

    /// What the dataset holds.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// How its keys are laid out.
    pub fn layout(&self) -> &LayoutSpec {
        &self.layout
    }

    /// Its engine's name.
    pub fn engine(&self) -> &str {
        &self.engine
    }

    /// Keys in a batch, or 1 on a dataset without batches.
    pub fn batch_keys(&self) -> u32 {
        self.batching.keys
    }

    /// Names the hint, on an engine that has one. A cached hint stays good while this does.
    pub fn hint_digest(&self) -> Option<Id> {
        self.hint_digest
    }

    /// The key that its rows claim to be signed with. Only a key known beforehand proves anything.
    pub fn publisher(&self) -> Option<PublisherKey> {
        self.publisher
    }

    /// The bodies of the smallest lookup, with their frames.
    pub fn sizes(&self) -> Result<Sizes> {
        let checked = Checked::new(self.clone(), Id::default())?;
        Ok(wire::framed(checked.sizes, checked.queries_per_round()))
    }

    /// Its engine, if that is allowed by default or is among the `named`.
    pub fn allowed_engine(&self, named: &[String]) -> Result<&'static Listing> {
        let name = self.engine();
        let listing = registry::listing(name).ok_or_else(|| {
            ErrorKind::Unsupported.because(["this release has no engine named ", name].concat())
        })?;
        if listing.allowed_by_default || named.iter().any(|allowed| allowed == name) {
            return Ok(listing);
        }
        let remedy = ", which must be allowed by name (allowEngines, or --allow-engine)";
        Err(ErrorKind::EngineNotAllowed.because(["the dataset uses ", name, remedy].concat()))
    }
}

/// Whether a client will take on a request of so many queries, and what must come before it.
pub(super) fn within_limits(one: Sizes, queries: u32) -> bool {
    const MESSAGE_BYTES: u64 = 256 << 20;
    const HINT_BYTES: u64 = (2 << 30) - 1;
    let all = wire::framed(one, queries);
    all.query.max(all.answer).max(all.keys) <= MESSAGE_BYTES && all.hint <= HINT_BYTES
}

/// A descriptor that has passed every check, with what follows from it.
pub(super) struct Checked {
    pub descriptor: Descriptor,
    /// The shape id, which every request names: the digest of the descriptor.
    pub id: Id,
    pub layout: Box<dyn Layout>,
    pub setup: Setup,
    /// Of one engine query, without frames.
    pub sizes: Sizes,
}

impl Checked {
    /// Allocates nothing that grows with the sizes that the descriptor claims.
    pub fn new(descriptor: Descriptor, id: Id) -> Result<Self> {
        let layout = signed::open_layout(&descriptor)?;
        let shape = descriptor.batching.shape(layout.shape(), layout.fetches_per_key())?;
        let setup = Setup { shape, params: descriptor.params.clone(), seed: descriptor.seed };
        let mut checked = Self { descriptor, id, layout, setup, sizes: Sizes::default() };
        checked.sizes = checked.with_engine(|engine| engine.sizes(&checked.setup))?;

        let queries = checked.max_queries();
        let invalid = ErrorKind::InvalidManifest;
        invalid.unless(
            (1..=u32::from(u16::MAX)).contains(&queries) && within_limits(checked.sizes, queries),
            "the dataset's messages are larger than a client accepts",
        )?;
        invalid.unless(
            (checked.sizes.hint > 0) == checked.descriptor.hint_digest.is_some(),
            "the manifest and the engine disagree about the hint",
        )?;
        Ok(checked)
    }

    pub fn with_engine<T>(&self, run: impl FnOnce(&dyn Engine) -> Result<T>) -> Result<T> {
        let engine = registry::engine(&self.descriptor.engine)?;
        let wrapped = PerTable(engine);
        run(if self.descriptor.batching.per_table { &wrapped } else { engine })
    }

    pub fn queries_per_round(&self) -> u32 {
        self.descriptor.batching.queries(self.layout.fetches_per_key())
    }

    /// The most engine queries in one request.
    pub fn max_queries(&self) -> u32 {
        self.queries_per_round() * self.descriptor.rounds_per_request
    }
}
