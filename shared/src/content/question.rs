//! A caller's question, and what a kind of dataset must supply to answer it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use zeroize::Zeroizing;

use super::Content;
use crate::error::ensure;
use crate::layout::KeyHash;
use crate::math::secret;
use crate::{Error, ErrorKind, Result};

/// The most keys in one lookup, padding included.
pub const MAX_LOOKUP_KEYS: usize = 1 << 20;

/// Stands in for the text of each item of padding, so that padding takes time to hash too.
pub(super) const PADDING: &str = "Only padding";

/// One thing that is asked about, such as a password, in the hashed form that its kind chose.
pub(super) type Item = Zeroizing<Vec<u8>>;

/// What a dataset holds under a key, if anything.
pub(crate) type Value = Option<Vec<u8>>;

/// How the items of one sort of question become keys of one dataset, and its values a result.
pub(crate) trait Rule<T>: Send + Sync {
    /// The keys that each item takes. It must not depend on the item, as the server can count them.
    fn keys_per_item(&self) -> usize {
        1
    }

    /// Key number `index` of an item, worked out in constant time. On a protected dataset it is
    /// the input to the OPRF. The item is mutable so that it can keep the result of a slow hash.
    fn key(&self, item: &mut [u8], index: usize) -> Result<KeyHash>;

    /// The result for an item, from the value of each of its keys.
    fn result(&self, item: &[u8], values: &mut [Value]) -> Result<T>;

    /// Present if an item's keys come in stages, in place of from [`Rule::key`].
    #[cfg(feature = "kinds")]
    fn stages(&self) -> Option<&dyn Stages> {
        None
    }
}

/// Chooses keys from the directory of an ordered layout, and from the rows of the stage before.
#[cfg(feature = "kinds")]
pub(crate) trait Stages {
    /// The keys of an item from number `index` on, as far as they can be known. `blocks` are those
    /// of the keys that it gave last, and are unchecked. A request follows, so it cannot fail, and
    /// its work must not depend on the item or on what the blocks hold.
    fn keys(
        &self,
        item: &mut [u8],
        index: usize,
        directory: &crate::layout::Directory,
        blocks: &[Zeroizing<Vec<u8>>],
    ) -> Vec<KeyHash>;
}

/// Gives the rule for a dataset, or refuses one whose kind does not take the question.
type FindRule<T> = fn(&Content) -> Result<Box<dyn Rule<T>>>;

/// What a caller wants to know, padded and hashed, with a result of type `T` for each item.
///
/// The time to normalise and hash a key follows its length, and a server can make a client start
/// over with another descriptor. So a question hashes its keys once, in every form that a
/// descriptor can call for, and the same question serves each attempt. It wipes itself.
pub struct Question<T> {
    pub(crate) items: Items,
    pub(crate) find_rule: FindRule<T>,
    #[cfg(feature = "kinds")]
    pub(crate) reveal: Option<crate::protocol::Reveal>,
}

/// The items of a question, padding included. Clones share them.
#[derive(Clone)]
pub(crate) struct Items {
    /// How many are not padding. They come first.
    pub real: usize,
    hashed: Arc<Mutex<Vec<Item>>>,
}

impl Items {
    pub fn lock(&self) -> MutexGuard<'_, Vec<Item>> {
        self.hashed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `hash` is also called for the positions from `real` up, which are padding.
    fn new(real: usize, pad_to: u32, hash: &dyn Fn(usize) -> Item) -> Result<Self> {
        ensure!(pad_to > 0, InvalidInput, "keys are padded to a multiple of 1 or more");
        // A caller who pads also hides having nothing to ask.
        let padded = (real.max(usize::from(pad_to > 1)) as u64).next_multiple_of(pad_to.into());
        ensure!(padded <= MAX_LOOKUP_KEYS as u64, InvalidInput, TOO_MANY_KEYS);
        let hashed = secret::wiping_stack(|| (0..padded as usize).map(hash).collect());
        Ok(Self { real, hashed: Arc::new(Mutex::new(hashed)) })
    }
}

pub(crate) const TOO_MANY_KEYS: &str = "a lookup has at most 1,048,576 keys";

impl<T> Question<T> {
    pub(super) fn new(
        real: usize,
        pad_to: u32,
        hash: &dyn Fn(usize) -> Item,
        find_rule: FindRule<T>,
    ) -> Result<Self> {
        Ok(Self {
            items: Items::new(real, pad_to, hash)?,
            find_rule,
            #[cfg(feature = "kinds")]
            reveal: None,
        })
    }

    /// The same question, for lookups that show the server some bits of each key's hash.
    ///
    /// Its padding becomes random, so that its bits look like a key's. That happens once, here, as
    /// a server could otherwise make the client start over, and see which bits change.
    #[cfg(feature = "kinds")]
    pub fn revealing(self, reveal: Option<crate::protocol::Reveal>) -> Result<Self> {
        if reveal.is_some() {
            let mut rng = crate::math::Rng::from_system()?;
            for (at, item) in self.items.lock().iter_mut().enumerate() {
                let mut noise = Zeroizing::new(vec![0; item.len()]);
                rng.fill(&mut noise);
                let mask = secret::select(at >= self.items.real, u64::MAX, 0) as u8;
                item.iter_mut().zip(noise.iter()).for_each(|(byte, noise)| *byte ^= noise & mask);
            }
        }
        Ok(Self { reveal, ..self })
    }

    /// The text of item number `at`. Padding repeats the real texts, since the key rules take
    /// longer on a text that obeys them.
    #[cfg(feature = "kinds")]
    pub(super) fn text_or_padding(texts: &[impl AsRef<str>], at: usize) -> &str {
        texts.get(at % texts.len().max(1)).map_or(PADDING, AsRef::as_ref)
    }

    /// Its items, for the SDK to carry from one WebAssembly instance to another. They are secret.
    #[doc(hidden)]
    pub fn export(&self) -> Vec<u8> {
        let mut bytes = (self.items.real as u32).to_le_bytes().to_vec();
        for item in self.items.lock().iter() {
            bytes.extend_from_slice(&(item.len() as u32).to_le_bytes());
            bytes.extend_from_slice(item);
        }
        bytes
    }

    /// Takes the items that a question of the same sort has exported.
    #[doc(hidden)]
    pub fn import(&mut self, bytes: &[u8]) {
        fn number(bytes: &[u8]) -> Option<(usize, &[u8])> {
            bytes.split_first_chunk().map(|(head, rest)| (u32::from_le_bytes(*head) as usize, rest))
        }
        let ((real, mut rest), mut hashed) = (number(bytes).unwrap_or_default(), Vec::new());
        while let Some((length, after)) = number(rest) {
            hashed.push(Zeroizing::new(after[..length].to_vec()));
            rest = &after[length..];
        }
        self.items = Items { real, hashed: Arc::new(Mutex::new(hashed)) };
    }
}

/// The 32 bytes of an item that start at `offset`.
pub(super) fn key_at(item: &[u8], offset: usize) -> KeyHash {
    KeyHash(std::array::from_fn(|at| item[offset + at]))
}

pub(super) fn wrong_kind(content: &Content, needed: &str) -> Error {
    let parts = ["the dataset's kind is ", content.kind(), ", and this needs ", needed];
    ErrorKind::InvalidInput.because_of(&parts)
}
