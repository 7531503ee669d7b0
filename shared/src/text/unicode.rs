//! The one rule by which text becomes a key, for builds and for every client.

use zeroize::Zeroizing;

use super::stable;

/// Text that may be part of a key, and so is wiped.
pub(crate) type Secret = Zeroizing<String>;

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
pub(crate) enum Case {
    Keep,
    Lower,
    Fold,
}

const DOTLESS_I: char = '\u{131}';

/// How many times longer NFC or a change of case can make UTF-8. Buffers start with that much
/// room, since one that grew would leave a copy of the key behind.
const MAX_GROWTH: usize = 3;

impl Unicode {
    /// The tables that this crate was built with.
    #[cfg(feature = "unicode")]
    pub const BUILT_IN: Self = Self {
        nfc: |text| {
            let mut composed = String::with_capacity(MAX_GROWTH * text.len());
            composed.extend(unicode_normalization::UnicodeNormalization::nfc(text));
            composed
        },
        lower: str::to_lowercase,
        upper: str::to_uppercase,
    };

    /// Trims white space and byte order marks, brings to NFC, and treats case as told.
    pub(crate) fn normalize(&self, key: &str, case: Case) -> Secret {
        let key = key.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if key.is_ascii() {
            return Secret::new(if case == Case::Keep {
                key.into()
            } else {
                key.to_ascii_lowercase()
            });
        }
        map_stable_runs(key, &|run| {
            let run = Secret::new((self.nfc)(run));
            let cased = match case {
                Case::Keep => return run,
                Case::Lower => self.lower(&run),
                // Going through upper case joins ß with ss and ſ with s. It would also join the
                // dotless i with i, which folding keeps apart.
                Case::Fold => around(&run, &|c| c == DOTLESS_I, &|run| {
                    self.lower(&Secret::new((self.upper)(&self.lower(run))))
                }),
            };
            Secret::new((self.nfc)(&cased))
        })
    }

    /// Sigma is the one letter whose lower case depends on its neighbours, and so on what each
    /// platform counts as a letter. Both of its forms become σ.
    fn lower(&self, text: &str) -> Secret {
        let lowered = Secret::new((self.lower)(text));
        let mut out = Secret::new(String::with_capacity(lowered.len()));
        out.extend(lowered.chars().map(|c| if c == 'ς' { 'σ' } else { c }));
        out
    }
}

/// Maps the runs of characters on which every platform's tables agree.
#[inline(always)]
pub(crate) fn map_stable_runs(text: &str, map: &dyn Fn(&str) -> Secret) -> Secret {
    around(text, &|c| !stable::is_stable(c), map)
}

/// Maps the runs of text between the characters to keep.
fn around(text: &str, keep: &dyn Fn(char) -> bool, map: &dyn Fn(&str) -> Secret) -> Secret {
    let [mut out, mut run] =
        [MAX_GROWTH, 1].map(|times| Secret::new(String::with_capacity(times * text.len())));
    for c in text.chars() {
        if keep(c) {
            if !run.is_empty() {
                out.push_str(&map(&run));
                run.clear();
            }
            out.push(c);
        } else {
            run.push(c);
        }
    }
    out.push_str(&map(&run));
    out
}

/// A table's key or a file's path as it is stored: trimmed, in NFC, and case-folded if asked.
#[cfg(feature = "unicode")]
pub fn normalize(key: &str, fold_case: bool) -> String {
    let case = if fold_case { Case::Fold } else { Case::Keep };
    std::mem::take(&mut Unicode::BUILT_IN.normalize(key, case))
}

/// A username as it is hashed: trimmed, in NFC, and in lower case.
#[cfg(feature = "unicode")]
pub fn normalize_username(username: &str) -> String {
    std::mem::take(&mut Unicode::BUILT_IN.normalize(username, Case::Lower))
}
