//! A blocking client, over HTTP. It moves bytes; [`unasked_core::protocol`] decides what they are.
//!
//! ```no_run
//! use unasked::client::Client;
//!
//! let client = Client::new("https://lookup.example.org")?;
//!
//! let passwords = client.dataset("passwords")?;
//! if let Some(breach) = passwords.check_password("hunter2")? {
//!     println!("breached: {breach:?}");
//! }
//!
//! let words = client.dataset("words")?;
//! if let Some(value) = words.get("lattice")? {
//!     println!("{}", String::from_utf8_lossy(&value.bytes));
//! }
//! # Ok::<(), unasked::client::Error>(())
//! ```

mod dataset;
mod error;
mod info;
pub(crate) mod transport;
mod value;

use std::sync::Arc;
use std::time::Duration;

pub use dataset::{Batch, Dataset};
pub use error::{Error, Result};
pub use info::DatasetInfo;
pub(crate) use info::{Wanted, only_one};
pub(crate) use transport::is_loopback;
pub use unasked_core::password::Breach;
pub(crate) use value::{Checked, Found};
pub use value::{Format, Value};

use unasked_core::protocol::ClientOptions;

use self::transport::Transport;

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
        }
    }
}

/// One server. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    transport: Arc<Transport>,
    accepts: ClientOptions,
}

impl Client {
    /// A client of the server at `url`. It sends nothing yet.
    pub fn new(url: &str) -> Result<Self> {
        Self::with_options(url, Options::default())
    }

    /// The same, with options.
    pub fn with_options(url: &str, options: Options) -> Result<Self> {
        let transport = Arc::new(Transport::new(url, &options)?);
        let mut accepts = ClientOptions::default();
        (accepts.allow_engines, accepts.publisher) = (options.allow_engines, options.publisher_key);
        Ok(Self { transport, accepts })
    }

    /// The server's datasets.
    pub fn info(&self) -> Result<Vec<DatasetInfo>> {
        info::list(&self.transport)
    }

    /// Fetches a dataset's manifest. Keep the result: it holds any hint and evaluation keys.
    pub fn dataset(&self, name: &str) -> Result<Dataset> {
        self.open(&info::fetch(&self.transport, name)?)
    }

    /// The same for a dataset that [`Client::info`] listed, with no further request.
    pub fn open(&self, info: &DatasetInfo) -> Result<Dataset> {
        Dataset::new(self.clone(), info)
    }
}
