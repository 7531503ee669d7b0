//! Key rules: which spellings of a text, a host, a URL, an email address or a phone number are the
//! same key. Builds and every client run this code. `docs/key-rules.md` specifies it.

mod accents;
mod phone;
mod region;
#[cfg(all(test, feature = "unicode"))]
mod tests;
mod url;

use zeroize::Zeroizing;

pub use self::region::Region;
pub(super) use self::url::{MAX_FOLDERS, Url};
use super::question::key_at;
use crate::codec::Reader;
use crate::layout::KeyHash;
use crate::text::{Case, Secret, Unicode};
use crate::{Error, ErrorKind, Result};

/// Which spellings are the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyRule {
    /// Any text, trimmed and in NFC.
    Text {
        /// Whether it matches in any case.
        fold_case: bool,
        /// Whether it matches whatever its accents, apostrophes and runs of white space.
        fold_accents: bool,
    },
    /// An email address, in any case.
    Email,
    /// A phone number.
    Phone,
    /// A host's name or address. In a set, a host covers its subdomains.
    Host,
    /// A URL. In a set, it covers what it would in Safe Browsing.
    Url,
}

impl KeyRule {
    /// Each rule, at the position that is its number in a descriptor.
    pub(super) const ALL: [Self; 8] = [
        Self::Text { fold_case: false, fold_accents: false },
        Self::Text { fold_case: true, fold_accents: false },
        Self::Text { fold_case: false, fold_accents: true },
        Self::Text { fold_case: true, fold_accents: true },
        Self::Email,
        Self::Phone,
        Self::Host,
        Self::Url,
    ];

    /// `text`, `email`, `phone`, `host` or `url`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text { .. } => "text",
            Self::Email => "email",
            Self::Phone => "phone",
            Self::Host => "host",
            Self::Url => "url",
        }
    }

    pub(super) fn number(self) -> usize {
        Self::ALL.iter().take_while(|&&rule| rule != self).count()
    }

    pub(super) fn read(from: &mut Reader) -> Result<Self> {
        let known = usize::try_from(from.number()?).ok().and_then(|at| Self::ALL.get(at));
        known.copied().ok_or_else(|| ErrorKind::Unsupported.because("the key rule is unknown"))
    }
}

/// What the key rules need of a platform, and of the caller. A browser lends its own tables.
#[derive(Clone, Copy)]
pub struct KeyReader {
    pub(super) unicode: Unicode,
    nfd: fn(&str) -> String,
    to_ascii: fn(&str) -> Option<String>,
    /// Where national phone numbers are read. Without one, they are errors.
    pub region: Option<Region>,
}

#[cfg(feature = "unicode")]
impl Default for KeyReader {
    /// Uses the tables that this crate was built with.
    fn default() -> Self {
        let nfd = |text: &str| {
            // A string that grew would leave a copy of the key behind.
            let mut decomposed = String::with_capacity(4 * text.len());
            decomposed.extend(unicode_normalization::UnicodeNormalization::nfd(text));
            decomposed
        };
        Self::new(Unicode::BUILT_IN, nfd, |host| idna::domain_to_ascii(host).ok())
    }
}

impl KeyReader {
    /// `nfd` is normalisation form D, and `to_ascii` gives a host's Punycode as the URL Standard does.
    #[doc(hidden)]
    pub fn new(
        unicode: Unicode,
        nfd: fn(&str) -> String,
        to_ascii: fn(&str) -> Option<String>,
    ) -> Self {
        Self { unicode, nfd, to_ascii, region: None }
    }

    /// The one spelling of a key under a rule. Only a URL's may be other than UTF-8.
    #[doc(hidden)]
    pub fn canonical(&self, rule: KeyRule, key: &str) -> Result<Vec<u8>> {
        Ok(std::mem::take(&mut *self.read(rule, key)?))
    }

    pub(super) fn read(&self, rule: KeyRule, key: &str) -> Reading<Zeroizing<Vec<u8>>> {
        let mut text = match rule {
            KeyRule::Text { fold_case, fold_accents: true } => self.fold_accents(key, fold_case),
            KeyRule::Text { fold_case, .. } => self.unicode.normalize(key, case(fold_case)),
            KeyRule::Email => self.unicode.normalize(key, Case::Lower),
            KeyRule::Phone => phone::e164(key, self.region)?,
            KeyRule::Url => return url::canonical(key, self.to_ascii),
            KeyRule::Host => {
                let url = url::canonical(key, self.to_ascii).map_err(|_| Flaw::NotAHost)?;
                let host = Some(Url::split(&url).host).filter(|host| url::is_plain_host(host));
                return Ok(Zeroizing::new(host.ok_or(Flaw::NotAHost)?.to_vec()));
            }
        };
        Ok(Zeroizing::new(std::mem::take(&mut *text).into_bytes()))
    }

    pub(super) fn fold_accents(&self, text: &str, fold_case: bool) -> Secret {
        accents::fold(&self.unicode.normalize(text, case(fold_case)), self)
    }

    /// Appends a key's [`Form`] under every rule but the URL's, in the order of their numbers.
    pub(super) fn append_forms(&self, key: &str, item: &mut Vec<u8>) {
        for &rule in &KeyRule::ALL[..HASHED_FORMS] {
            Form::append(self.read(rule, key).map(|key| canonical_hash(&key)), item);
        }
    }
}

fn case(is_folded: bool) -> Case {
    if is_folded { Case::Fold } else { Case::Keep }
}

/// What layouts see of a canonical key, or on a protected dataset the OPRF's input.
#[doc(hidden)]
pub fn canonical_hash(key: &[u8]) -> KeyHash {
    KeyHash(blake3::Hasher::new().update(b"unasked/2 key ").update(key).finalize().into())
}

/// How many forms [`KeyReader::append_forms`] gives.
pub(super) const HASHED_FORMS: usize = KeyRule::ALL.len() - 1;

/// A place in an item for a key as one rule reads it: the layout's key, and a byte for any flaw.
///
/// A key that its dataset's rule cannot read is still asked for, and fails only afterwards. A
/// server could otherwise try one rule after another, and see which of them a key obeys.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// Where in the item it starts.
    pub start: usize,
}

impl Form {
    pub const BYTES: usize = size_of::<KeyHash>() + 1;

    pub fn append(key: Reading<KeyHash>, item: &mut Vec<u8>) {
        item.extend_from_slice(&key.map_or([0; 32], |key| key.0));
        item.push(key.map_or_else(|flaw| 1 + flaw as u8, |_| 0));
    }

    pub fn key(self, item: &[u8]) -> KeyHash {
        key_at(item, self.start)
    }

    pub fn check(self, item: &[u8]) -> Result<()> {
        let flaw = usize::from(item[self.start + size_of::<KeyHash>()]).checked_sub(1);
        flaw.map_or(Ok(()), |flaw| Err(ErrorKind::InvalidInput.because(MESSAGES[flaw])))
    }
}

/// What a rule makes of a text.
pub(super) type Reading<T> = std::result::Result<T, Flaw>;

/// Why a text is no key under some rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    NotAHost,
    NotAUrl,
    NotAPhone,
    NationalPhone,
    AmbiguousPhone,
    NotAnAddress,
    NotAnInteger,
}

const MESSAGES: [&str; 7] = [
    "the key is not a host, such as example.org",
    "the key is not a URL, such as https://example.org/page",
    "the key is not a phone number, such as +44 20 7946 0958",
    "the phone number has no calling code: write it with +, or give its region (--region)",
    "the phone number is incomplete or ambiguous in its region: write it with + and a calling code",
    "the key is not an IPv4 or IPv6 address",
    "the key is not a whole number, and the dataset's ranges are of numbers",
];

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        ErrorKind::InvalidInput.because(MESSAGES[flaw as usize])
    }
}

#[cfg(all(feature = "server", feature = "oprf"))]
impl super::oprf::OprfKey {
    /// What a protected dataset stores for a [`canonical_hash`]: its key, and any value sealed.
    #[doc(hidden)]
    pub fn protect(&self, key: &KeyHash, value: Option<&[u8]>) -> Result<(KeyHash, Vec<u8>)> {
        let token = self.token(&key.0)?;
        Ok((token.key(), value.map_or(Ok(Vec::new()), |value| token.seal(value))?))
    }
}
