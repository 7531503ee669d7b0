//! A blocking client, over HTTP. It moves bytes; [`unasked_core::protocol`] decides what they are.
//!
//! With `default-features = false` the crate is this module alone, without the server's dependencies.
//!
//! A client may be used on both sides of a `fork`. The child shares no prepared query, key or
//! connection with its parent, so its first call fetches the manifest and any hint again.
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

mod catalog;
mod connection;
mod dataset;
mod error;
mod fork;
mod info;
#[cfg(feature = "server")]
mod json;
mod options;
mod restarts;
mod sequences;
mod stop;
mod transport;
mod value;

use std::sync::Arc;

pub use catalog::Catalog;
pub use dataset::{Batch, Dataset};
pub use error::{Error, Result};
pub use fork::note_fork;
#[cfg(feature = "server")]
pub(crate) use info::only_one;
pub use info::{DatasetInfo, Wanted};
#[cfg(feature = "server")]
pub(crate) use json::{Checked, Found, Member, Searched};
pub use options::Options;
pub use stop::Stop;
#[cfg(feature = "server")]
pub(crate) use transport::is_loopback;
pub use unasked_core::password::Breach;
pub use unasked_core::protocol::{Matches, Region, Reveal};
pub use value::{Format, Value};

use self::connection::Connection;

/// One server. Clones share their connections.
#[derive(Clone)]
pub struct Client(Arc<Connection>);

impl Client {
    /// A client of the server at `url`. It sends nothing yet.
    pub fn new(url: &str) -> Result<Self> {
        Self::with_options(url, Options::default())
    }

    /// The same, with options.
    pub fn with_options(url: &str, options: Options) -> Result<Self> {
        Ok(Self(Arc::new(Connection::new(url, options)?)))
    }

    /// The server's datasets.
    pub fn info(&self) -> Result<Vec<DatasetInfo>> {
        info::list(&self.0.transport)
    }

    /// Fetches a dataset's manifest. Keep the result: it holds any hint and evaluation keys.
    pub fn dataset(&self, name: &str) -> Result<Dataset> {
        self.open(&info::fetch(&self.0.transport, name)?)
    }

    /// The same for a dataset that [`Client::info`] listed, with no further request.
    pub fn open(&self, info: &DatasetInfo) -> Result<Dataset> {
        Dataset::new(self.0.clone(), info)
    }
}
