//! What a caller may choose.

use std::path::PathBuf;
use std::time::Duration;

use unasked_core::protocol::Reveal;

/// How to reach a server, and what to accept from it. Start from [`Options::default`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Engines to accept beside those that every client does.
    pub allow_engines: Vec<String>,
    /// A publisher's Ed25519 key. Answers that it has not signed are then errors.
    pub publisher_key: Option<[u8; 32]>,
    /// How long the server may be silent.
    pub timeout: Duration,
    /// A bearer token, for a server that asks for one.
    pub token: Option<String>,
    /// PEM certificates to trust in place of the public authorities.
    pub root_certificates: Option<Vec<u8>>,
    /// Where to remember the latest version of each pinned dataset that expires, so that an older
    /// one is refused after a restart too. By default only this client remembers.
    pub state_folder: Option<PathBuf>,
    /// Shows the server some bits of each key's hash, so that it scans less. By default, none.
    pub reveal: Option<Reveal>,
}

impl Default for Options {
    fn default() -> Self {
        let timeout = Duration::from_secs(60);
        Self {
            allow_engines: Vec::new(),
            publisher_key: None,
            timeout,
            token: None,
            root_certificates: None,
            state_folder: None,
            reveal: None,
        }
    }
}
