//! All that a client relies on to read a dataset, and its checks against a hostile server.

use super::signing::{Epochs, PublisherKey, signed_layout};
use super::wire;
use crate::batch::Batching;
use crate::codec::{Id, Reader};
use crate::content::Content;
use crate::engine::registry::{self, Listing};
use crate::engine::{Engine, Setup, Sizes};
use crate::error::ensure;
use crate::layout::{self, Layout, LayoutSpec};
use crate::table::{Params, Shape};
use crate::{ErrorKind, Result};

/// The format of a descriptor without [`Epochs`], which every client reads, and of one with them.
const FORMAT: u8 = 1;
const FORMAT_WITH_EPOCHS: u8 = 2;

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
    pub(super) epochs: Option<Epochs>,
}

impl Descriptor {
    /// Decodes untrusted bytes. It needs none of the engine's code.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut from = Reader(bytes);
        let [format] = from.array()?;
        let why = "the dataset is in a format that this release cannot read";
        ensure!(format == FORMAT || format == FORMAT_WITH_EPOCHS, Unsupported, why);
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
            epochs: if format == FORMAT { None } else { Some(Epochs::read(&mut from)?) },
        };
        from.end().map(|()| descriptor)
    }

    /// Its encoding.
    #[cfg(feature = "server")]
    pub fn to_bytes(&self) -> Vec<u8> {
        let Batching { keys, buckets, fetches, per_table } = self.batching;
        let mut to = crate::codec::Writer::default();
        let format = if self.epochs.is_some() { FORMAT_WITH_EPOCHS } else { FORMAT };
        self.content.write(to.array(&[format]));
        to.name(&self.layout.name).params(&self.layout.params);
        to.name(&self.engine).params(&self.params).array(&self.seed);
        to.number(keys).number(buckets).number(fetches).number(per_table);
        to.number(self.rounds_per_request).optional(self.hint_digest, |id, to| to.array(&id));
        to.optional(self.publisher, |key, to| to.array(&key));
        self.epochs.iter().for_each(|epochs| epochs.write(&mut to));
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

    /// Names the hint, where the engine or the layout has one. A cached hint stays good while this does.
    pub fn hint_digest(&self) -> Option<Id> {
        self.hint_digest
    }

    /// The key that its rows claim to be signed with. Only a key known beforehand proves anything.
    pub fn publisher(&self) -> Option<PublisherKey> {
        self.publisher
    }

    /// On a dataset that expires, the name that its publisher signed it under.
    pub fn signed_name(&self) -> Option<String> {
        self.epochs.as_ref().map(|epochs| String::from_utf8_lossy(&epochs.name).into())
    }

    /// The bodies of the smallest lookup, with their frames.
    pub fn sizes(&self) -> Result<Sizes> {
        let checked = Checked::new(self.clone(), Id::default())?;
        Ok(wire::framed(checked.sizes, checked.queries_per_round()))
    }

    /// The bodies of one question, and how many questions they have room for. A URL takes several
    /// keys, and a search two stages of them.
    #[cfg(feature = "server")]
    #[doc(hidden)]
    pub fn question_sizes(&self) -> Result<(Sizes, u32)> {
        let checked = Checked::new(self.clone(), Id::default())?;
        let (demand, round_keys) = (self.content.demand(), self.batching.keys);
        let stage = wire::framed(
            checked.sizes,
            checked.queries_per_round() * demand.keys.div_ceil(round_keys),
        );
        let [query, answer] =
            [stage.query, stage.answer].map(|bytes| bytes * u64::from(demand.stages));
        Ok((Sizes { query, answer, ..stage }, (round_keys / demand.keys).max(1)))
    }

    /// Its engine, if that is allowed by default or is among the `named`.
    pub fn allowed_engine(&self, named: &[String]) -> Result<&'static Listing> {
        let name = self.engine();
        let listing = registry::listing(name).ok_or_else(|| {
            ErrorKind::Unsupported.because_of(&["this release has no engine named ", name])
        })?;
        if listing.allowed_by_default || named.iter().any(|allowed| allowed == name) {
            return Ok(listing);
        }
        let remedy = ", which must be allowed by name (allowEngines, or --allow-engine)";
        Err(ErrorKind::EngineNotAllowed.because_of(&["the dataset uses ", name, remedy]))
    }

    /// Refuses parts that make no sense together, and opens the layout.
    fn open_layout(&self) -> Result<Box<dyn Layout>> {
        let Self { content, layout, publisher, epochs, .. } = self;
        let opened = match *publisher {
            Some(key) => signed_layout(key, content, layout, epochs.as_ref())?,
            None => layout::open(layout)?,
        };
        let suits = content.is_positional() == layout::is_positional(layout);
        #[cfg(feature = "kinds")]
        let suits = suits
            && content.is_ordered() == opened.as_ordered().is_some()
            && !(content.is_ordered() && content.protection().is_some());
        ensure!(suits, InvalidManifest, "the layout cannot hold this kind of dataset");
        // Epochs need a publisher, and a protected dataset is verifiable exactly when it is signed.
        let is_verifiable = content.protection().map(|protection| protection.public_key.is_some());
        let agree = (epochs.is_none() || publisher.is_some())
            && is_verifiable.is_none_or(|it| it == epochs.is_some() && it == publisher.is_some());
        ensure!(agree, InvalidManifest, "the manifest's signatures do not agree with its format");
        Ok(opened)
    }
}

/// The seed of an engine's public matrices. It follows from the shape, so that replicas agree and
/// so that a server cannot give each client a seed of its own.
pub(super) fn public_seed(engine: &str, shape: &Shape) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new_derive_key("unasked/1 public seed");
    hasher.update(engine.as_bytes());
    for number in [shape.tables.into(), shape.rows, shape.row_bytes.into()] {
        hasher.update(b" ").update(number.to_string().as_bytes());
    }
    hasher.finalize().into()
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
        let layout = descriptor.open_layout()?;
        let shape = descriptor.batching.shape(layout.shape(), layout.fetches_per_key())?;
        let setup = Setup { shape, params: descriptor.params.clone(), seed: descriptor.seed };
        let mut checked = Self { descriptor, id, layout, setup, sizes: Sizes::default() };
        checked.sizes = checked.with_engine(|engine| engine.sizes(&checked.setup))?;
        #[cfg(feature = "kinds")]
        checked.add_directory()?;

        let queries = checked.max_queries();
        ensure!(
            (1..=u32::from(u16::MAX)).contains(&queries) && within_limits(checked.sizes, queries),
            InvalidManifest,
            "the dataset's messages are larger than a client accepts"
        );
        ensure!(
            (checked.sizes.hint > 0) == checked.descriptor.hint_digest.is_some(),
            InvalidManifest,
            "the manifest and the engine disagree about the hint"
        );
        Ok(checked)
    }

    /// Counts any directory as part of the hint, and refuses what a download or a question in stages
    /// cannot work with.
    #[cfg(feature = "kinds")]
    fn add_directory(&mut self) -> Result<()> {
        let Descriptor { content, engine, batching, .. } = &self.descriptor;
        let is_plain = batching.keys == 1 && batching.buckets == 0;
        ensure!(is_plain || !self.is_downloaded(), InvalidManifest, "a download has no batches");
        let Some(layout) = self.layout.as_ordered() else { return Ok(()) };
        let is_steady = registry::listing(engine).is_some_and(|it| it.decrypts_in_constant_time)
            && layout.block_bytes() <= crate::content::search::MAX_BLOCK_BYTES;
        let why = "a search needs short rows, and an engine that decrypts in constant time";
        ensure!(is_steady || !content.has_stages(), InvalidManifest, why);
        self.sizes.hint += layout.directory_bytes();
        Ok(())
    }

    /// Whether a client holds the whole table, and so sends no query.
    #[cfg(feature = "kinds")]
    pub fn is_downloaded(&self) -> bool {
        self.sizes.query == 0
    }

    pub fn check_seed(&self) -> Result<()> {
        let is_derived = self.setup.seed == public_seed(&self.descriptor.engine, &self.setup.shape);
        // A fuzzer could not find the seed for a new shape, and would get no further.
        ensure!(
            is_derived || cfg!(fuzzing),
            InvalidManifest,
            "the dataset's seed is not the one for its shape"
        );
        Ok(())
    }

    pub fn with_engine<T>(&self, run: impl FnOnce(&dyn Engine) -> Result<T>) -> Result<T> {
        self.descriptor.batching.with_engine(registry::engine(&self.descriptor.engine)?, run)
    }

    pub fn queries_per_round(&self) -> u32 {
        self.descriptor.batching.queries(self.layout.fetches_per_key())
    }

    /// The most engine queries in one request.
    pub fn max_queries(&self) -> u32 {
        self.queries_per_round() * self.descriptor.rounds_per_request
    }
}
