//! Values under text keys: tables, and files under their paths.

use zeroize::Zeroizing;

use super::Content;
use super::protection::{fast_hash, refuse_slow_hash};
use super::question::{PADDING, Question, Rule, Value, key_at, wrong_kind};
use crate::Result;
use crate::layout::KeyHash;
use crate::text::{Case, Unicode};

/// What a table's values are. All but `Text` are JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueForm {
    /// The text of one column.
    Text = 0,
    /// An object, by column name.
    Object = 1,
    /// An array of texts, one for each row with the key.
    TextList = 2,
    /// An array of objects, one for each row with the key.
    ObjectList = 3,
}

impl ValueForm {
    #[inline(always)]
    pub(super) fn read(from: &mut crate::codec::Reader) -> Result<Self> {
        Ok([Self::Text, Self::Object, Self::TextList, Self::ObjectList][from.at_most(3)? as usize])
    }
}

/// The hash of a normalised key: the layout's key, or on a protected dataset the OPRF's input.
fn hash(normalized: &str, is_protected: bool) -> KeyHash {
    if is_protected {
        return fast_hash(normalized.as_bytes());
    }
    let mut hasher = blake3::Hasher::new();
    KeyHash(hasher.update(b"unasked/1 key ").update(normalized.as_bytes()).finalize().into())
}

/// What layouts see of a table's key, or of a file's path. It normalises the key first.
#[cfg(feature = "unicode")]
pub fn text_key(key: &str, fold_case: bool) -> KeyHash {
    hash(&crate::text::normalize(key, fold_case), false)
}

#[cfg(all(feature = "server", feature = "oprf", feature = "unicode"))]
impl super::oprf::OprfKey {
    /// What a protected table stores for a key and its value, under a protection with no slow
    /// hash. It normalises the key.
    pub fn seal(&self, key: &str, fold_case: bool, value: &[u8]) -> Result<(KeyHash, Vec<u8>)> {
        let token = self.token(&hash(&crate::text::normalize(key, fold_case), true).0)?;
        Ok((token.key(), token.seal(value)?))
    }
}

impl Question<Option<Vec<u8>>> {
    /// The value of each key in a table with no [`KeyRule`](super::KeyRule) but case, or the
    /// contents of the file at each path.
    pub fn keys(keys: &[impl AsRef<str>], unicode: Unicode, pad_to: u32) -> Result<Self> {
        let hash_all = |at: usize| {
            let mut item = Zeroizing::new(Vec::with_capacity(TEXT_FORMS_BYTES));
            append_text_forms(keys.get(at).map_or(PADDING, AsRef::as_ref), unicode, &mut item);
            item
        };
        Self::new(keys.len(), pad_to, &hash_all, |content| Ok(Box::new(Get::new(content)?)))
    }
}

const TEXT_FORMS_BYTES: usize = 4 * size_of::<KeyHash>();

#[inline(always)]
fn append_text_forms(key: &str, unicode: Unicode, item: &mut Vec<u8>) {
    for case in [Case::Keep, Case::Fold] {
        let key = unicode.normalize(key, case);
        for is_protected in [false, true] {
            item.extend_from_slice(&hash(&key, is_protected).0);
        }
    }
}

/// An item starts with four hashes of a key: with its case kept and folded, each plain and protected.
struct Get {
    /// Which of them this dataset uses.
    form: usize,
}

impl Get {
    fn new(content: &Content) -> Result<Self> {
        let (fold_case, protected) = match *content {
            Content::Table { fold_case, protected, .. } => (fold_case, protected),
            Content::Files { protected } => (false, protected),
            _ => return Err(wrong_kind(content, "table or files")),
        };
        refuse_slow_hash(protected)?;
        Ok(Self { form: 2 * usize::from(fold_case) + usize::from(protected.is_some()) })
    }
}

impl Rule<Value> for Get {
    fn key(&self, item: &mut [u8], _: usize) -> Result<KeyHash> {
        Ok(key_at(item, self.form * size_of::<KeyHash>()))
    }

    fn result(&self, _: &[u8], values: &mut [Value]) -> Result<Value> {
        Ok(values[0].take())
    }
}

/// The same question, for tables with any key rule and for ranges.
#[cfg(feature = "kinds")]
mod ruled {
    use super::*;
    use crate::content::keys::{Form, HASHED_FORMS, KeyReader, KeyRule};
    use crate::content::ranges::{Domain, Locate};
    use crate::error::ensure;

    /// After the text forms come those of the key rules, and then those of the ranges' domains.
    fn form(number: usize) -> Form {
        Form { start: TEXT_FORMS_BYTES + number * Form::BYTES }
    }

    impl Question<Option<Vec<u8>>> {
        /// The value of each key in any table, of each file's path, or at each point of ranges.
        pub fn values(keys: &[impl AsRef<str>], reader: &KeyReader, pad_to: u32) -> Result<Self> {
            let hash_all = |at: usize| {
                let key = Self::text_or_padding(keys, at);
                let bytes = form(HASHED_FORMS + Domain::ALL.len()).start;
                let mut item = Zeroizing::new(Vec::with_capacity(bytes));
                append_text_forms(key, reader.unicode, &mut item);
                reader.append_forms(key, &mut item);
                Domain::append_forms(key, &mut item);
                item
            };
            Self::new(keys.len(), pad_to, &hash_all, find_rule)
        }
    }

    fn find_rule(content: &Content) -> Result<Box<dyn Rule<Value>>> {
        Ok(match *content {
            Content::RuledTable { rule, protected, .. } => {
                ensure!(rule != KeyRule::Url, Unsupported, "only a set can have URLs for keys");
                refuse_slow_hash(protected)?;
                Box::new(GetByRule(form(rule.number())))
            }
            Content::Ranges { domain, .. } => {
                Box::new(Locate(form(HASHED_FORMS + domain as usize)))
            }
            Content::Table { .. } | Content::Files { .. } => Box::new(Get::new(content)?),
            _ => return Err(wrong_kind(content, "table, files or ranges")),
        })
    }

    struct GetByRule(Form);

    impl Rule<Value> for GetByRule {
        fn key(&self, item: &mut [u8], _: usize) -> Result<KeyHash> {
            Ok(self.0.key(item))
        }

        fn result(&self, item: &[u8], values: &mut [Value]) -> Result<Value> {
            self.0.check(item).map(|()| values[0].take())
        }
    }
}
