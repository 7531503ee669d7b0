//! `unasked info`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use unasked_core::layout;
use unasked_core::protocol::Descriptor;

use crate::dataset::{Manifest, name_of};
use crate::format::{bytes, count, counted, printable};

#[derive(clap::Args)]
pub struct Args {
    /// The dataset's folder
    dataset: PathBuf,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

/// What a lookup moves, as HTTP bodies.
struct Traffic {
    upload: u64,
    download: u64,
    /// The hint, the directory or the evaluation keys, which move once for each client.
    setup: u64,
    keys_per_lookup: u64,
    /// The size of the table before preprocessing.
    table: u64,
}

pub fn run(args: Args) -> Result<()> {
    let (name, manifest) = (name_of(&args.dataset)?, Manifest::read(&args.dataset)?);
    let traffic = Traffic::of(&manifest)?;
    let mut out = io::stdout().lock();
    if args.json {
        return Ok(writeln!(out, "{}", as_json(&name, &manifest, &traffic))?);
    }
    let rows = as_rows(&name, &manifest, &traffic);
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    for (label, value) in rows {
        writeln!(out, "{:width$}  {}", printable(&label), printable(&value))?;
    }
    Ok(())
}

impl Traffic {
    fn of(manifest: &Manifest) -> Result<Self> {
        let descriptor = Descriptor::from_bytes(&manifest.contents.descriptor)?;
        let (sizes, questions) = descriptor.question_sizes()?;
        Ok(Self {
            upload: sizes.query,
            download: sizes.answer,
            setup: sizes.hint + sizes.keys,
            keys_per_lookup: questions.into(),
            table: layout::open(descriptor.layout())?.shape().bytes(),
        })
    }
}

fn as_json(name: &str, manifest: &Manifest, traffic: &Traffic) -> Value {
    let mut info = json!(manifest.served(name));
    info["upload_bytes"] = traffic.upload.into();
    info["download_bytes"] = traffic.download.into();
    info["setup_bytes"] = traffic.setup.into();
    info["table_bytes"] = traffic.table.into();
    info["keys_per_lookup"] = traffic.keys_per_lookup.into();
    info["oprf_key_id"] = json!(manifest.contents.oprf_key_id);
    info["previous_version"] = json!(manifest.previous.as_deref().map(Manifest::version_hex));
    info
}

fn as_rows(name: &str, manifest: &Manifest, traffic: &Traffic) -> Vec<(String, String)> {
    let contents = &manifest.contents;
    let version = |of: &Manifest| format!("{}, built {}", of.version_hex(), of.built_at);
    let mut lookup = format!("{} up, {} down", bytes(traffic.upload), bytes(traffic.download));
    if traffic.keys_per_lookup > 1 {
        lookup += &format!(", for up to {}", counted(traffic.keys_per_lookup, "key"));
    }
    let setup = if traffic.setup == 0 { "nothing".into() } else { bytes(traffic.setup) };
    let fixed = [
        ("name", name.into()),
        ("kind", contents.kind.clone()),
        ("records", count(contents.records)),
        ("engine", contents.engine.clone()),
        ("layout", contents.layout.clone()),
        ("disk and memory", bytes(manifest.bytes())),
        ("a lookup", lookup),
        ("before the first", setup),
        ("version", version(manifest)),
        ("version before", manifest.previous.as_deref().map_or("none".into(), version)),
    ];
    let key = contents.oprf_key_id.clone().map(|id| ("OPRF key", id));
    let details =
        contents.details.iter().filter(|(field, _)| *field != "statement").map(|(field, value)| {
            (field.replace('_', " "), value.as_str().map_or_else(|| value.to_string(), Into::into))
        });
    fixed
        .into_iter()
        .chain(key)
        .map(|(label, value)| (label.into(), value))
        .chain(details)
        .collect()
}
