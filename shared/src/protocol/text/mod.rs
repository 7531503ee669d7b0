//! The one rule by which text becomes a key, for builds and for every client.

mod stable;
#[cfg(all(test, feature = "unicode"))]
mod tests;

use zeroize::Zeroizing;

use crate::layout::KeyHash;

/// The Unicode tables that keys need. A browser lends its own, to keep the download small.
#[derive(Clone, Copy)]
pub struct Unicode {
    /// Normalisation form C.
    pub nfc: fn(&str) -> String,
    /// The full lower-case mapping, for no particular language.
    pub lower: fn(&str) -> String,
    /// The full upper-case mapping, for no particular language.
    pub upper: fn(&str) -> String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Keep,
    Lower,
    Fold,
}

const DOTLESS_I: char = '\u{131}';

impl Unicode {
    /// The tables that this crate was built with.
    #[cfg(feature = "unicode")]
    pub const BUILT_IN: Self = Self {
        nfc: |text| unicode_normalization::UnicodeNormalization::nfc(text).collect(),
        lower: str::to_lowercase,
        upper: str::to_uppercase,
    };

    /// Trims white space and byte order marks, brings to NFC, and treats case as told.
    pub(super) fn normalize(&self, key: &str, case: Case) -> String {
        let key = key.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if key.is_ascii() {
            return if case == Case::Keep { key.into() } else { key.to_ascii_lowercase() };
        }
        around(key, &|c| !stable::is_stable(c), &|run| {
            let run = (self.nfc)(run);
            (self.nfc)(&match case {
                Case::Keep => return run,
                Case::Lower => self.lower(&run),
                // The way through upper case joins ß with ss and ſ with s. It would also join
                // the dotless i with i, which folding keeps apart.
                Case::Fold => around(&run, &|c| c == DOTLESS_I, &|run| {
                    self.lower(&(self.upper)(&self.lower(run)))
                }),
            })
        })
    }

    /// Sigma alone has a lower case that depends on its neighbours, and so on what each platform
    /// counts as a letter.
    fn lower(&self, text: &str) -> String {
        (self.lower)(text).chars().map(|c| if c == 'ς' { 'σ' } else { c }).collect()
    }
}

/// Maps the runs of text between the characters to keep.
fn around(text: &str, keep: &dyn Fn(char) -> bool, map: &dyn Fn(&str) -> String) -> String {
    let (mut out, mut run) = (String::new(), String::new());
    for c in text.chars() {
        if keep(c) {
            if !run.is_empty() {
                out.push_str(&map(&std::mem::take(&mut run)));
            }
            out.push(c);
        } else {
            run.push(c);
        }
    }
    out + &map(&run)
}

/// What layouts see of a key that is already normalised.
pub(super) fn hash(normalized: &str) -> KeyHash {
    let mut hasher = blake3::Hasher::new();
    KeyHash(hasher.update(b"unasked/1 key ").update(normalized.as_bytes()).finalize().into())
}

/// A table's key or a file's path as it is stored: trimmed, in NFC, and case-folded if asked.
#[cfg(feature = "unicode")]
pub fn normalize(key: &str, fold_case: bool) -> String {
    Unicode::BUILT_IN.normalize(key, if fold_case { Case::Fold } else { Case::Keep })
}

/// A username as it is hashed: trimmed, in NFC, and in lower case.
#[cfg(feature = "unicode")]
pub fn normalize_username(username: &str) -> String {
    Unicode::BUILT_IN.normalize(username, Case::Lower)
}

/// What layouts see of a table's key, or of a file's path. It normalises the key first.
#[cfg(feature = "unicode")]
pub fn text_key(key: &str, fold_case: bool) -> KeyHash {
    hash(&normalize(key, fold_case))
}

/// What is hashed of a credential, whose username is already normalised.
pub(crate) fn credential(username: &str, password: &[u8]) -> Zeroizing<Vec<u8>> {
    let length = (username.len() as u64).to_le_bytes();
    Zeroizing::new([&length, username.as_bytes(), password].concat())
}
