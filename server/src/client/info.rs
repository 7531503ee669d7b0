//! Manifests, and the choice among them.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use unasked_core::ErrorKind;
use unasked_core::protocol::Descriptor;

use super::error::{Error, Result};
use super::stop::Stop;
use super::transport::{Patience, Transport, Waiting, segment};

const MANIFEST_BYTES: usize = 4 << 20;

/// What a server says of a dataset.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct DatasetInfo {
    /// Its name on the server.
    pub name: String,
    /// `passwords`, `table`, `files`, `array`, `credentials`, `set`, `ranges` or `search`.
    pub kind: String,
    /// What a lookup asks with, on a set, on ranges, and on a table that has a key rule.
    pub keys: Option<String>,
    /// On passwords, what it keeps of their counts: `exact`, `rounded` or `none`.
    pub counts: Option<String>,
    /// On passwords that are kept as fingerprints, how often a safe one may read as breached.
    pub false_positives: Option<f64>,
    /// Its engine's name.
    pub engine: String,
    /// Its layout's name.
    pub layout: String,
    /// How many records it has.
    pub records: u64,
    /// The size of its table.
    pub bytes: u64,
    /// When it was built, in RFC 3339.
    pub built_at: String,
    /// It changes whenever the data does.
    pub version: String,
    descriptor: String,
    #[serde(default)]
    statement: String,
}

impl DatasetInfo {
    /// The descriptor, and the publisher's statement or no bytes.
    pub(super) fn signed_parts(&self) -> Result<(Vec<u8>, Vec<u8>)> {
        let damaged = |_| ErrorKind::InvalidManifest.because("the manifest is damaged");
        let decode = |digits| hex::decode(digits).map_err(damaged);
        Ok((decode(&self.descriptor)?, decode(&self.statement)?))
    }

    pub(crate) fn descriptor(&self) -> Result<Descriptor> {
        Ok(Descriptor::from_bytes(&self.signed_parts()?.0)?)
    }
}

pub(super) fn list(transport: &Transport) -> Result<Vec<DatasetInfo>> {
    #[derive(Deserialize)]
    struct Listing {
        datasets: Vec<DatasetInfo>,
    }
    Ok(get_json::<Listing>(transport, "")?.datasets)
}

pub(super) fn fetch(transport: &Transport, name: &str) -> Result<DatasetInfo> {
    let info = get_json::<DatasetInfo>(transport, &segment(name)).map_err(|error| match error {
        Error::Refused { status: 404, .. } => match list(transport) {
            Ok(all) => Error::NoDataset(format!(
                "the server has no dataset named {name:?}; it has {}",
                describe(&all)
            )),
            Err(error) => error,
        },
        error => error,
    })?;
    Ok(DatasetInfo { name: name.into(), ..info })
}

fn get_json<T: DeserializeOwned>(transport: &Transport, path: &str) -> Result<T> {
    let waiting = Waiting { patience: Patience::None, on_wait: &|_| (), stop: &Stop::default() };
    serde_json::from_slice(&transport.send(path, None, MANIFEST_BYTES, waiting)?).map_err(|_| {
        let message = format!("{} gave no manifest: is it an Unasked server?", transport.url(path));
        ErrorKind::InvalidManifest.because(message).into()
    })
}

/// The datasets that a call can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wanted {
    /// A list of passwords.
    Passwords,
    /// Usernames with their passwords.
    Credentials,
    /// A table, files or ranges.
    Keyed,
    /// An array.
    Array,
    /// A set.
    Set,
    /// A search.
    Search,
    /// Any but passwords and credentials.
    Records,
}

impl Wanted {
    pub(crate) fn accepts(self, info: &DatasetInfo) -> bool {
        self.kinds().contains(&info.kind.as_str())
    }

    pub(super) fn kinds(self) -> &'static [&'static str] {
        match self {
            Self::Passwords => &["passwords"],
            Self::Credentials => &["credentials"],
            Self::Keyed => &["table", "files", "ranges"],
            Self::Array => &["array"],
            Self::Set => &["set"],
            Self::Search => &["search"],
            Self::Records => &["table", "files", "ranges", "array", "set", "search"],
        }
    }
}

/// The one dataset that fits. `how` tells the user how to choose among several.
pub(crate) fn only_one<'a>(
    all: &'a [DatasetInfo],
    wanted: Wanted,
    how: &str,
) -> Result<&'a DatasetInfo> {
    let kind = wanted.kinds().join(" or ");
    let fitting: Vec<_> = all.iter().filter(|info| wanted.accepts(info)).collect();
    Err(Error::NoDataset(match fitting[..] {
        [only] => return Ok(only),
        [] => format!("the server has no {kind} dataset; it has {}", describe(all)),
        _ => format!("the server has {}; choose one {how}", describe(fitting)),
    }))
}

fn describe<'a>(datasets: impl IntoIterator<Item = &'a DatasetInfo>) -> String {
    let each = datasets.into_iter().map(|info| format!("{:?} ({})", info.name, info.kind));
    each.reduce(|list, next| format!("{list}, {next}")).unwrap_or_else(|| "none".into())
}
