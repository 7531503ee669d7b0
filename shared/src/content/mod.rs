//! The kinds of dataset. A kind turns a question into keys, and their values into a result.
//!
//! A new kind is a variant of [`Content`] and a file beside this one, which makes a [`Question`]
//! and implements a [`Rule`] for it. The matches in this file have no catch-all arm, so the compiler
//! lists what else the kind must say.

mod array;
mod credentials;
#[cfg(feature = "kinds")]
mod deflated;
#[cfg(feature = "kinds")]
mod keys;
#[cfg(feature = "oprf")]
pub mod oprf;
pub mod passwords;
mod protection;
mod question;
#[cfg(feature = "kinds")]
pub mod ranges;
#[cfg(feature = "kinds")]
pub mod search;
#[cfg(feature = "kinds")]
pub mod set;
mod table;

#[cfg(feature = "kinds")]
pub use keys::{KeyReader, KeyRule, Region, canonical_hash};
pub use protection::{Protection, SlowHash};
pub use question::{MAX_LOOKUP_KEYS, Question};
pub(crate) use question::{Rule, TOO_MANY_KEYS, Value};
pub use table::ValueForm;
#[cfg(feature = "unicode")]
pub use table::text_key;

use self::passwords::Scheme;
use crate::codec::Reader;
#[cfg(feature = "signed")]
use crate::codec::Writer;
use crate::{ErrorKind, Result};

/// The kind of a dataset, with the rules for its keys and values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Breached passwords.
    Passwords(Scheme),
    /// Values under text keys.
    Table {
        /// Whether keys match whatever their case.
        fold_case: bool,
        /// What each value is.
        values: ValueForm,
        /// The OPRF that seals the values, if any.
        protected: Option<Protection>,
    },
    /// Files under their relative paths.
    Files {
        /// The OPRF that seals the files, if any.
        protected: Option<Protection>,
    },
    /// Records of one size, fetched by position.
    Array,
    /// Breached pairs of a username and a password.
    Credentials(Protection),
    /// Keys without values.
    #[cfg(feature = "kinds")]
    Set {
        /// Which spellings are the same key.
        rule: KeyRule,
        /// The OPRF that keys go through, if any.
        protected: Option<Protection>,
    },
    /// A table whose keys have a rule that [`Content::Table`] cannot name.
    #[cfg(feature = "kinds")]
    RuledTable {
        /// Which spellings are the same key.
        rule: KeyRule,
        /// What each value is.
        values: ValueForm,
        /// The OPRF that seals the values, if any.
        protected: Option<Protection>,
    },
    /// Values over ranges of addresses or integers.
    #[cfg(feature = "kinds")]
    Ranges {
        /// What they are ranges of.
        domain: ranges::Domain,
        /// What each value is.
        values: ValueForm,
    },
    /// Records that are found by their words.
    #[cfg(feature = "kinds")]
    Search(search::Index),
}

impl Content {
    /// `passwords`, `table`, `files`, `array`, `credentials`, `set`, `ranges` or `search`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Passwords(_) => "passwords",
            Self::Table { .. } => "table",
            Self::Files { .. } => "files",
            Self::Array => "array",
            Self::Credentials(_) => "credentials",
            #[cfg(feature = "kinds")]
            Self::Set { .. } => "set",
            #[cfg(feature = "kinds")]
            Self::RuledTable { .. } => "table",
            #[cfg(feature = "kinds")]
            Self::Ranges { .. } => "ranges",
            #[cfg(feature = "kinds")]
            Self::Search(_) => "search",
        }
    }

    /// The OPRF that keys go through, if any.
    pub fn protection(&self) -> Option<&Protection> {
        match self {
            Self::Table { protected, .. } | Self::Files { protected } => protected.as_ref(),
            Self::Credentials(protection) => Some(protection),
            Self::Passwords(_) | Self::Array => None,
            #[cfg(feature = "kinds")]
            Self::Set { protected, .. } | Self::RuledTable { protected, .. } => protected.as_ref(),
            #[cfg(feature = "kinds")]
            Self::Ranges { .. } | Self::Search(_) => None,
        }
    }

    /// What its values are, if it has values of text or JSON under keys.
    #[doc(hidden)]
    pub fn value_form(&self) -> Option<ValueForm> {
        match self {
            Self::Table { values, .. } => Some(*values),
            Self::Passwords(_) | Self::Files { .. } | Self::Array | Self::Credentials(_) => None,
            #[cfg(feature = "kinds")]
            Self::RuledTable { values, .. } | Self::Ranges { values, .. } => Some(*values),
            #[cfg(feature = "kinds")]
            Self::Set { .. } | Self::Search(_) => None,
        }
    }

    /// Whether its keys are positions, which only the `array` layout takes, and not hashes.
    pub(crate) fn is_positional(&self) -> bool {
        matches!(self, Self::Array)
    }

    /// Whether it lies on the `ordered` layout, which no other kind can use.
    #[cfg(feature = "kinds")]
    #[doc(hidden)]
    pub fn is_ordered(&self) -> bool {
        match self {
            Self::Set { rule, .. } => matches!(rule, KeyRule::Host | KeyRule::Url),
            Self::Ranges { .. } | Self::Search(_) => true,
            Self::Passwords(_) | Self::Table { .. } | Self::RuledTable { .. } => false,
            Self::Files { .. } | Self::Array | Self::Credentials(_) => false,
        }
    }

    /// Whether a question's keys come in stages, each from the rows of the one before.
    #[inline(always)]
    pub(crate) fn has_stages(&self) -> bool {
        #[cfg(feature = "kinds")]
        if let Self::Search(_) = self {
            return true;
        }
        false
    }

    /// What one question asks of its table.
    #[cfg(feature = "server")]
    #[doc(hidden)]
    pub fn demand(&self) -> crate::layout::Demand {
        let (keys, stages) = match self {
            Self::Set { rule: KeyRule::Url, .. } => (set::URL_KEYS, 1),
            Self::Search(_) => (search::STAGE_KEYS, 2),
            _ => (1, 1),
        };
        crate::layout::Demand { keys: keys as u32, stages }
    }

    /// Whether its values are sealed under the OPRF's output.
    #[cfg(feature = "oprf")]
    pub(crate) fn seals_values(&self) -> bool {
        match self {
            Self::Table { protected, .. } | Self::Files { protected } => protected.is_some(),
            Self::Passwords(_) | Self::Array | Self::Credentials(_) => false,
            #[cfg(feature = "kinds")]
            Self::RuledTable { protected, .. } => protected.is_some(),
            #[cfg(feature = "kinds")]
            Self::Set { .. } | Self::Ranges { .. } | Self::Search(_) => false,
        }
    }

    pub(crate) fn read(from: &mut Reader) -> Result<Self> {
        Ok(match from.number()? {
            0 => Self::Passwords(Scheme::from_params(&from.params()?)?),
            1 => Self::Table {
                fold_case: from.flag()?,
                values: ValueForm::read(from)?,
                protected: from.optional(Protection::read)?,
            },
            2 => Self::Files { protected: from.optional(Protection::read)? },
            3 => Self::Array,
            4 => Self::Credentials(Protection::read(from)?),
            #[cfg(feature = "kinds")]
            5 => Self::Set {
                rule: KeyRule::read(from)?,
                protected: from.optional(Protection::read)?,
            },
            #[cfg(feature = "kinds")]
            6 => Self::RuledTable {
                rule: KeyRule::read(from)?,
                values: ValueForm::read(from)?,
                protected: from.optional(Protection::read)?,
            },
            #[cfg(feature = "kinds")]
            7 => Self::Ranges {
                domain: ranges::Domain::ALL[from.at_most(1)? as usize],
                values: ValueForm::read(from)?,
            },
            #[cfg(feature = "kinds")]
            8 => Self::Search(search::Index::read(from)?),
            _ => return Err(ErrorKind::Unsupported.because("the dataset is of an unknown kind")),
        })
    }

    #[cfg(feature = "signed")]
    pub(crate) fn write<'a>(&self, to: &'a mut Writer) -> &'a mut Writer {
        match self {
            Self::Passwords(scheme) => to.number(0u8).params(&scheme.to_params()),
            Self::Table { fold_case, values, protected } => (to.number(1u8).number(*fold_case))
                .number(*values as u8)
                .optional(*protected, Protection::write),
            Self::Files { protected } => to.number(2u8).optional(*protected, Protection::write),
            Self::Array => to.number(3u8),
            Self::Credentials(protection) => protection.write(to.number(4u8)),
            #[cfg(feature = "kinds")]
            Self::Set { rule, protected } => {
                to.number(5u8).number(rule.number() as u8).optional(*protected, Protection::write)
            }
            #[cfg(feature = "kinds")]
            Self::RuledTable { rule, values, protected } => {
                (to.number(6u8).number(rule.number() as u8))
                    .number(*values as u8)
                    .optional(*protected, Protection::write)
            }
            #[cfg(feature = "kinds")]
            Self::Ranges { domain, values } => {
                to.number(7u8).number(*domain as u8).number(*values as u8)
            }
            #[cfg(feature = "kinds")]
            Self::Search(index) => index.write(to.number(8u8)),
        }
    }
}
