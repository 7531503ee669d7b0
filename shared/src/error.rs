use std::borrow::Cow;
use std::fmt;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Who is at fault, and so what a caller can do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The caller's argument or input file cannot be used.
    InvalidInput,
    /// The server's manifest is malformed, or outside the client's limits.
    InvalidManifest,
    /// The dataset's engine is one that the caller has not allowed.
    EngineNotAllowed,
    /// A format version, engine or layout that this build does not have.
    Unsupported,
    /// A query or key upload is malformed.
    InvalidQuery,
    /// The query was made for a shape that the dataset no longer has.
    StaleShape,
    /// The server does not hold the evaluation keys that the query names.
    UnknownKeys,
    /// An answer or hint is truncated, damaged, or not this query's.
    InvalidAnswer,
    /// A batch had no room for this key, so it was not looked up.
    Unscheduled,
    /// Stored segments are damaged, or could not be written.
    Storage,
    /// The system's random generator failed.
    Randomness,
}

impl ErrorKind {
    /// The stable name under which the SDK reports this kind.
    pub fn code(self) -> &'static str {
        match self {
            Self::InvalidInput => "invalid-input",
            Self::InvalidManifest => "invalid-manifest",
            Self::EngineNotAllowed => "engine-not-allowed",
            Self::Unsupported => "unsupported",
            Self::InvalidQuery => "invalid-query",
            Self::StaleShape => "stale-shape",
            Self::UnknownKeys => "unknown-keys",
            Self::InvalidAnswer => "invalid-answer",
            Self::Unscheduled => "unscheduled",
            Self::Storage => "storage",
            Self::Randomness => "randomness",
        }
    }

    /// An error of this kind. The message must hold no key, secret or decoded byte.
    pub fn because(self, message: impl Into<Cow<'static, str>>) -> Error {
        Error { kind: self, message: message.into() }
    }

    /// An error of this kind, unless `holds`.
    pub(crate) fn unless(self, holds: bool, message: &'static str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.because(message)) }
    }
}

/// A failure, with a message that is safe to log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Cow<'static, str>,
}

impl Error {
    /// What went wrong, for a program.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What went wrong, for a person.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
