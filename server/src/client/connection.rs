//! What all of a client's datasets share, and the checking of a manifest.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use unasked_core::protocol::{self, ClientOptions, Freshness, Reveal};

use super::error::Result;
use super::info::DatasetInfo;
use super::options::Options;
use super::restarts::RestartBudget;
use super::sequences::Sequences;
use super::transport::Transport;

/// How long a downloaded table answers before its manifest is fetched again.
const DOWNLOAD_LIFE: Duration = Duration::from_secs(60);

pub(super) struct Connection {
    pub transport: Transport,
    pub accepts: ClientOptions,
    pub reveal: Option<Reveal>,
    pub restarts: RestartBudget,
    sequences: Sequences,
}

/// One manifest, checked.
pub(super) struct Opened {
    pub core: protocol::Client,
    /// The version to ask for the hint of. A pinning client names none: no signature covers the
    /// version, so a host could use it as a mark.
    pub version: Option<String>,
    /// Set once the server has refused this manifest: whether the calls that were using it may
    /// start over. They share one restart.
    pub may_restart: OnceLock<bool>,
    /// For a table that is downloaded, when to look for a new version.
    pub trusted_until: Option<SystemTime>,
}

impl Connection {
    pub fn new(url: &str, options: Options) -> Result<Self> {
        let transport = Transport::new(url, &options)?;
        let mut accepts = ClientOptions::default();
        (accepts.allow_engines, accepts.publisher) = (options.allow_engines, options.publisher_key);
        let sequences = Sequences::new(options.state_folder);
        Ok(Self {
            transport,
            accepts,
            reveal: options.reveal,
            restarts: RestartBudget::new(),
            sequences,
        })
    }

    /// `before` is kept, with its hint, if the manifest says nothing new.
    pub fn open(
        &self,
        info: &DatasetInfo,
        before: Option<&protocol::Client>,
    ) -> Result<Arc<Opened>> {
        let ((descriptor, statement), name) = (info.signed_parts()?, &info.name);
        let freshness = self.freshness(name, 0)?;
        let core = protocol::Client::with_statement(
            &descriptor,
            &statement,
            name,
            freshness,
            &self.accepts,
        )?;
        self.freshness(name, core.sequence())?;
        let version = self.accepts.publisher.is_none().then(|| info.version.clone());
        let is_same = |it: &&protocol::Client| {
            (it.descriptor(), it.sequence()) == (core.descriptor(), core.sequence())
        };
        let core = before.filter(is_same).cloned().unwrap_or(core);
        let is_downloaded = core.descriptor().sizes()?.query == 0;
        let trusted_until = is_downloaded.then(|| SystemTime::now() + DOWNLOAD_LIFE);
        Ok(Arc::new(Opened { core, version, may_restart: OnceLock::new(), trusted_until }))
    }

    /// What this client knows of a dataset, after noting that it has accepted `sequence`.
    pub fn freshness(&self, name: &str, sequence: u64) -> Result<Freshness> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let Some(key) = self.accepts.publisher else {
            return Ok(Freshness { now, highest_sequence: 0 });
        };
        // The key and the name identify a dataset, at whichever address it is served.
        let dataset = format!("{} {name}", hex::encode(key));
        Ok(Freshness { now, highest_sequence: self.sequences.raise(&dataset, sequence)? })
    }
}
