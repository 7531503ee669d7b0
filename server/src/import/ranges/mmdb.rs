//! MaxMind's binary format, in which each network leads to a record.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Read;
use std::net::IpAddr;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use maxminddb::Reader;
use serde_json::Value;

use crate::import::decode::Stream;

const MAX_BYTES: u64 = 2 << 30;

/// A database starts with its search tree, whose first numbers are small. Text has no such bytes.
pub(super) fn starts_like_one(head: &[u8]) -> bool {
    head.starts_with(&[0, 0])
        || head.len() >= 64
            && head[..64].iter().filter(|&&byte| byte < 9 && byte > 0).count() > 8
            && !head.starts_with(b"PK")
}

/// Calls `add` with the first and last address of each network, and its record as JSON. With
/// `fields`, a record keeps only those.
pub(super) fn read(
    stream: Stream,
    fields: &[String],
    mut add: impl FnMut(IpAddr, IpAddr, Rc<str>) -> Result<()>,
) -> Result<()> {
    let mut bytes = Vec::new();
    stream.take(MAX_BYTES + 1).read_to_end(&mut bytes).context("it may be damaged or cut short")?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "an MMDB file can have at most 2 GiB");
    let database = Reader::from_source(bytes).context("this is not text, nor a whole MMDB file")?;
    // A sound tree has one leaf more than it has nodes. One whose nodes are shared may never end.
    let mut leaves = 0..=u64::from(database.metadata().node_count) * 2;
    let (mut records, mut unseen) = (HashMap::new(), fields.to_vec());
    for found in
        database.networks(maxminddb::WithinOptions::default().include_networks_without_data())?
    {
        ensure!(leaves.next().is_some(), "its tree is damaged");
        let found = found?;
        let (network, Some(offset)) = (found.network()?, found.offset()) else { continue };
        if let Entry::Vacant(entry) = records.entry(offset) {
            let mut record: Value = found.decode()?.unwrap_or_default();
            if let Some(members) = record.as_object_mut().filter(|_| !fields.is_empty()) {
                members.retain(|name, _| fields.contains(name));
                unseen.retain(|name| !members.contains_key(name));
            }
            entry.insert(Rc::<str>::from(record.to_string()));
        }
        let network = IpNet::new(network.ip(), network.prefix())?;
        add(network.network(), network.broadcast(), records[&offset].clone())?;
    }
    ensure!(unseen.is_empty(), "no record has the field {:?}; see --value", unseen[0]);
    Ok(())
}
