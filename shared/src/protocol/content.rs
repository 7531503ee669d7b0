//! What a dataset holds, and so what a client may ask of it.

use super::Id;
use super::codec::Reader;
#[cfg(feature = "signed")]
use super::codec::Writer;
use crate::password::Scheme;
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
}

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

/// How keys go through the OPRF. It holds no secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Protection {
    /// Names the OPRF key, and salts the slow hash.
    pub key_id: Id,
    /// The hash that comes before the OPRF, if any.
    pub slow_hash: Option<SlowHash>,
}

/// The cost of Argon2id, on one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlowHash {
    /// Its memory, in KiB.
    pub memory_kib: u32,
    /// Its passes over that memory.
    pub passes: u32,
}

impl Default for SlowHash {
    fn default() -> Self {
        Self { memory_kib: 19 << 10, passes: 2 }
    }
}

impl SlowHash {
    /// Refuses a cost that Argon2 does not allow, or that would stall a browser.
    pub fn check(self) -> Result<()> {
        ErrorKind::InvalidInput.unless(
            (8..=256 << 10).contains(&self.memory_kib) && (1..=16).contains(&self.passes),
            "the slow hash takes 8 KiB to 256 MiB of memory, and 1 to 16 passes",
        )
    }
}

impl Content {
    /// `passwords`, `table`, `files`, `array` or `credentials`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Passwords(_) => "passwords",
            Self::Table { .. } => "table",
            Self::Files { .. } => "files",
            Self::Array => "array",
            Self::Credentials(_) => "credentials",
        }
    }

    /// The OPRF that keys go through, if any.
    pub fn protection(&self) -> Option<&Protection> {
        match self {
            Self::Table { protected, .. } | Self::Files { protected } => protected.as_ref(),
            Self::Credentials(protection) => Some(protection),
            Self::Passwords(_) | Self::Array => None,
        }
    }

    pub(super) fn read(from: &mut Reader) -> Result<Self> {
        use ValueForm::{Object, ObjectList, Text, TextList};
        Ok(match from.number()? {
            0 => Self::Passwords(Scheme::from_params(&from.params()?)?),
            1 => Self::Table {
                fold_case: from.flag()?,
                values: [Text, Object, TextList, ObjectList][from.at_most(3)? as usize],
                protected: from.optional(Protection::read)?,
            },
            2 => Self::Files { protected: from.optional(Protection::read)? },
            3 => Self::Array,
            4 => Self::Credentials(Protection::read(from)?),
            _ => return Err(ErrorKind::Unsupported.because("the dataset is of an unknown kind")),
        })
    }

    #[cfg(feature = "signed")]
    pub(super) fn write<'a>(&self, to: &'a mut Writer) -> &'a mut Writer {
        match self {
            Self::Passwords(scheme) => to.number(0u8).params(&scheme.to_params()),
            Self::Table { fold_case, values, protected } => (to.number(1u8).number(*fold_case))
                .number(*values as u8)
                .optional(*protected, Protection::write),
            Self::Files { protected } => to.number(2u8).optional(*protected, Protection::write),
            Self::Array => to.number(3u8),
            Self::Credentials(protection) => protection.write(to.number(4u8)),
        }
    }
}

impl Protection {
    fn read(from: &mut Reader) -> Result<Self> {
        let key_id = from.array()?;
        let slow_hash = from.optional(|from| {
            let cost = SlowHash { memory_kib: from.small()?, passes: from.small()? };
            ErrorKind::InvalidManifest
                .unless(cost.check().is_ok(), "the slow hash's cost is out of range")?;
            Ok(cost)
        })?;
        Ok(Self { key_id, slow_hash })
    }

    #[cfg(feature = "signed")]
    fn write(self, to: &mut Writer) -> &mut Writer {
        to.array(&self.key_id)
            .optional(self.slow_hash, |cost, to| to.number(cost.memory_kib).number(cost.passes))
    }
}
