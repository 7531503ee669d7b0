//! Keys without values. Hosts and URLs lie on the ordered layout, and other keys as fingerprints.

#[cfg(feature = "server")]
pub mod build;
mod cover;

use zeroize::Zeroizing;

pub(super) use self::cover::URL_KEYS;
use self::cover::{Position, covers_host, covers_url};
use super::Content;
use super::keys::{Form, HASHED_FORMS, KeyReader, KeyRule, Url};
use super::protection::refuse_slow_hash;
use super::question::{Item, Question, Rule, Value, wrong_kind};
use crate::Result;
use crate::layout::KeyHash;

// An item holds a form for each rule that hashes the whole key, the host's position, a position
// for each of the URL's hosts, and the canonical URL.
const HOST_POSITION: usize = HASHED_FORMS * Form::BYTES;
const URL_POSITIONS: usize = HOST_POSITION + Form::BYTES;
const CANONICAL_URL: usize = URL_POSITIONS + URL_KEYS * Form::BYTES;

impl Question<bool> {
    /// Whether a set has each key, or an entry that covers it.
    pub fn members(keys: &[impl AsRef<str>], reader: &KeyReader, pad_to: u32) -> Result<Self> {
        let hash = |at| item(Self::text_or_padding(keys, at), reader);
        Self::new(keys.len(), pad_to, &hash, |content| match *content {
            Content::Set { rule, protected } => {
                refuse_slow_hash(protected)?;
                Ok(Box::new(Has(rule)))
            }
            _ => Err(wrong_kind(content, "set")),
        })
    }
}

fn item(key: &str, reader: &KeyReader) -> Item {
    let canonical = reader.read(KeyRule::Url, key);
    let text = canonical.as_ref().map_or(&[][..], |url| url);
    let (url, read) = (Url::split(text), canonical.as_ref().map(drop).map_err(|flaw| *flaw));
    let mut item = Zeroizing::new(Vec::with_capacity(CANONICAL_URL + text.len()));
    reader.append_forms(key, &mut item);
    Form::append(Ok(Position::of_host(&url).key()), &mut item);
    // A URL with fewer hosts asks for its own again, so that its depth does not show.
    for host in url.hosts().chain([url.host; URL_KEYS]).take(URL_KEYS) {
        Form::append(read.map(|()| Position::of_url(host, &url).key()), &mut item);
    }
    item.extend_from_slice(text);
    item
}

struct Has(KeyRule);

impl Has {
    fn hashed_form(&self) -> Form {
        Form { start: self.0.number() * Form::BYTES }
    }
}

impl Rule<bool> for Has {
    fn keys_per_item(&self) -> usize {
        if self.0 == KeyRule::Url { URL_KEYS } else { 1 }
    }

    fn key(&self, item: &mut [u8], index: usize) -> Result<KeyHash> {
        let form = match self.0 {
            KeyRule::Host => Form { start: HOST_POSITION },
            KeyRule::Url => Form { start: URL_POSITIONS + index * Form::BYTES },
            _ => self.hashed_form(),
        };
        Ok(form.key(item))
    }

    fn result(&self, item: &[u8], values: &mut [Value]) -> Result<bool> {
        let url = Url::split(&item[CANONICAL_URL..]);
        let mut blocks = values.iter().map(|block| block.as_deref().unwrap_or_default());
        if self.0 == KeyRule::Url {
            Form { start: URL_POSITIONS }.check(item)?;
            return Ok(url.hosts().zip(blocks).any(|(host, block)| covers_url(block, host, &url)));
        }
        self.hashed_form().check(item)?;
        Ok(match self.0 {
            KeyRule::Host => blocks.any(|block| covers_host(block, &url)),
            _ => values[0].is_some(),
        })
    }
}
