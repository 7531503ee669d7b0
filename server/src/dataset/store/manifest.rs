//! `manifest.json`: what a version holds, and the version before it.

use std::io::ErrorKind;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use unasked_core::engine::Shard;
use unasked_core::protocol::{Descriptor, Statement};

use super::as_hex;
use super::ledger::Ledger;
use super::segment::SegmentRef;
use super::served::Served;
use crate::dataset::notes::Notes;

pub(crate) const FILE: &str = "manifest.json";
/// The latest format. Only a version that expires has it, so that earlier releases, which would
/// not sign it rightly, leave it alone and still open all others.
const FORMAT: u64 = 2;
/// The field of the served manifest that holds the publisher's statement, in hexadecimal.
pub(crate) const STATEMENT: &str = "statement";
/// The field that gives the `--batch` of a protected set, which may be split into several rounds.
pub(crate) const BATCH: &str = "batch";

/// What a build says of the data that it stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// `passwords`, `table`, `files`, `array`, `credentials`, `set`, `ranges` or `search`.
    pub kind: String,
    /// The engine's name.
    pub engine: String,
    /// The layout's name.
    pub layout: String,
    /// How many records there are.
    pub records: u64,
    /// The encoded descriptor: all that a client relies on.
    #[serde(with = "as_hex")]
    pub descriptor: Vec<u8>,
    /// Further fields of the served manifest, for people. Keep them short, and give none
    /// the name of a field that it has already.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
    /// What an update needs to remember. It is stored, and never served.
    #[serde(default)]
    pub notes: Notes,
    /// The id of the OPRF key that protects the data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oprf_key_id: Option<String>,
}

/// One version of a dataset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    format: u64,
    /// A hash of the descriptor and the segments, so equal builds have equal versions.
    #[serde(with = "as_hex")]
    pub version: [u8; 16],
    /// When it was built, in RFC 3339.
    pub built_at: String,
    /// What it holds.
    #[serde(flatten)]
    pub contents: Contents,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) hint: Option<SegmentRef>,
    pub(crate) segments: Vec<SegmentRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ledger: Option<Ledger>,
    /// The version before. It lies in the same file, so that one rename changes both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous: Option<Box<Manifest>>,
}

impl Manifest {
    pub(crate) fn new(
        contents: Contents,
        hint: Option<SegmentRef>,
        segments: Vec<SegmentRef>,
        ledger: Option<Ledger>,
    ) -> Self {
        let built_at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let version = version_of(&contents, hint, &segments);
        let format = if contents.details.contains_key(STATEMENT) { FORMAT } else { 1 };
        Self { format, version, built_at, contents, hint, segments, ledger, previous: None }
    }

    /// Whether a folder has a manifest, readable or not.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Reads the manifest of the dataset in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        match std::fs::read(&path) {
            Ok(bytes) => {
                Self::parse(&bytes).with_context(|| format!("cannot use {}", path.display()))
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                let why =
                    if folder.is_dir() { "it has no manifest.json" } else { "no such folder" };
                bail!(
                    "{} is not a dataset ({why}); make one with `unasked build`",
                    folder.display()
                )
            }
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        const DAMAGED: &str = "it is damaged, or is not a dataset's manifest";
        let json: Value = serde_json::from_slice(bytes).context(DAMAGED)?;
        let format = json.get("format").and_then(Value::as_u64).context(DAMAGED)?;
        if format > FORMAT {
            bail!(NewerFormat(format));
        }
        let manifest: Self = serde_json::from_value(json).context(DAMAGED)?;
        for each in manifest.with_previous() {
            let intact = each.version == version_of(&each.contents, each.hint, &each.segments);
            ensure!(intact, "it is damaged: its version is not the hash of its contents");
        }
        Ok(manifest)
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec_pretty(self)?;
        bytes.push(b'\n');
        Ok(bytes)
    }

    /// The version, as URLs, logs and people see it.
    pub fn version_hex(&self) -> String {
        hex::encode(self.version)
    }

    /// Bytes in the segments and the hint: the disk and memory that this version takes.
    pub fn bytes(&self) -> u64 {
        self.files().fold(0, |sum, file| sum.saturating_add(file.bytes))
    }

    /// What the publisher's statement says, if this version expires.
    pub(crate) fn statement(&self) -> Option<Statement> {
        let digits = self.contents.details.get(STATEMENT)?.as_str()?;
        Statement::from_bytes(&hex::decode(digits).ok()?).ok()
    }

    /// Why pinning clients would refuse this version under `name`, if they would.
    pub(crate) fn objection(&self, name: &str) -> Option<String> {
        let signed_name = Descriptor::from_bytes(&self.contents.descriptor).ok()?.signed_name()?;
        if signed_name != name {
            return Some(format!("it is signed under the name {signed_name:?}, and not {name:?}"));
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
        let advice = "its signature has expired, and needs `unasked sign`";
        (self.statement()?.expires <= now).then(|| advice.into())
    }

    /// The manifest that clients get: small, with no list of segments.
    pub(crate) fn served(&self, name: &str) -> Served {
        let Contents { kind, engine, layout, records, descriptor, details, .. } =
            self.contents.clone();
        Served {
            format: self.format,
            name: name.into(),
            kind,
            engine,
            layout,
            records,
            bytes: self.bytes(),
            built_at: self.built_at.clone(),
            version: self.version,
            descriptor,
            shard: None,
            details,
        }
    }

    /// The segments, then the hint.
    pub(crate) fn files(&self) -> impl Iterator<Item = SegmentRef> {
        self.files_of(None)
    }

    /// The engine's segments that a shard holds, in order. Without a shard, that is all of them.
    pub(crate) fn segments_of(&self, shard: Option<Shard>) -> impl Iterator<Item = SegmentRef> {
        let numbered = self.segments.iter().copied().enumerate();
        let held = numbered.filter(move |(index, _)| shard.is_none_or(|shard| shard.holds(*index)));
        held.map(|(_, segment)| segment)
    }

    /// The files that a server needs: its segments, then the hint.
    pub(crate) fn files_of(&self, shard: Option<Shard>) -> impl Iterator<Item = SegmentRef> {
        self.segments_of(shard).chain(self.hint)
    }

    pub(crate) fn ledger_files(&self) -> Vec<SegmentRef> {
        self.ledger.iter().flat_map(|ledger| ledger.files.clone()).collect()
    }

    pub(crate) fn with_previous(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |manifest| manifest.previous.as_deref())
    }

    /// This version as a replica has it: with no ledger, and no version before.
    pub(crate) fn for_replicas(mut self) -> Self {
        (self.ledger, self.previous) = (None, None);
        self
    }

    /// This version, with `before` as the one to roll back to.
    pub(crate) fn following(mut self, mut before: Self) -> Self {
        let older = before.previous.take();
        // A build that changes nothing keeps the earlier version to roll back to.
        self.previous = if before.version == self.version { older } else { Some(Box::new(before)) };
        self
    }
}

/// A manifest that a later release wrote. It is not damaged, and must not be overwritten.
#[derive(Debug, thiserror::Error)]
#[error(
    "it has format {0}, and this release of unasked reads up to format {FORMAT}: upgrade unasked"
)]
pub(crate) struct NewerFormat(u64);

fn version_of(contents: &Contents, hint: Option<SegmentRef>, segments: &[SegmentRef]) -> [u8; 16] {
    let mut hasher = blake3::Hasher::new_derive_key("unasked dataset version 1");
    hasher.update(blake3::hash(&contents.descriptor).as_bytes());
    hasher.update(&(segments.len() as u64).to_le_bytes());
    for file in segments.iter().chain(&hint) {
        hasher.update(&file.blake3).update(&file.bytes.to_le_bytes());
    }
    let mut version = [0; 16];
    hasher.finalize_xof().fill(&mut version);
    version
}
