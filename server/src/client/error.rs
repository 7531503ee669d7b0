use std::time::Duration;

use unasked_core::ErrorKind;

/// The result of a call to a server.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a lookup has no result. No message holds a key, a password or a decoded byte.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server could not be reached, or the connection broke.
    #[error("cannot reach {url}: {cause}")]
    Network {
        /// What was asked for.
        url: String,
        /// What happened.
        cause: String,
    },
    /// The server was silent for longer than [`Options::timeout`](super::Options::timeout).
    #[error("{url} did not answer in time")]
    Timeout {
        /// What was asked for.
        url: String,
    },
    /// The server answered with an error.
    #[error("{url} answered {status}: {detail}")]
    #[non_exhaustive]
    Refused {
        /// What was asked for.
        url: String,
        /// The HTTP status.
        status: u16,
        /// The problem document's code, or nothing.
        problem: String,
        /// The server's own words.
        detail: String,
        /// How long it asks the client to wait.
        retry_after: Option<Duration>,
    },
    /// The server has no such dataset, or several.
    #[error("{0}")]
    NoDataset(String),
    /// The call, the manifest or the answer is unusable.
    #[error(transparent)]
    Protocol(#[from] unasked_core::Error),
    /// A [`Catalog`](super::Catalog) was given no name, and several datasets fit.
    #[error("{0}")]
    AmbiguousDataset(String),
    /// The caller [stopped](super::Stop) the call.
    #[error("the call was stopped")]
    Aborted,
}

impl Error {
    /// A stable name for a program to match: the same as in the SDK.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Network { .. } => "network",
            Self::Timeout { .. } => "timeout",
            Self::Refused { status: 401 | 403, .. } => "unauthorized",
            Self::Refused { status: 404, .. } | Self::NoDataset(_) => "dataset-not-found",
            Self::Refused { status: 429, .. } => "rate-limited",
            Self::Refused { .. } => "server-error",
            Self::AmbiguousDataset(_) => "dataset-ambiguous",
            Self::Aborted => "aborted",
            // It reaches a caller only once the client has given up starting over.
            Self::Protocol(error) if error.kind() == ErrorKind::StaleShape => "server-error",
            Self::Protocol(error) => error.kind().code(),
        }
    }

    /// Whether asking again tells the server nothing. It is false for a failure that depends on
    /// the key or on what was decoded: a server can spoil chosen rows, and see who comes back.
    pub fn is_safe_to_retry(&self) -> bool {
        !matches!(self, Self::Protocol(error) if !error.is_safe_to_retry())
    }
}
