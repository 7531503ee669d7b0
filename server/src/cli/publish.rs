//! `unasked publish`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::format::{bytes, counted, printable};
use super::progress::Progress;
use crate::dataset::{Bucket, Dataset};

#[derive(clap::Args)]
#[command(after_help = "\
S3 is set up by AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION, or by the machine's role.
For other stores add AWS_ENDPOINT, and AWS_ALLOW_HTTP=true if that has no TLS.")]
pub struct Args {
    /// The dataset's folder
    dataset: PathBuf,
    /// s3://BUCKET/NAME or file:///FOLDER/NAME. Replicas serve it under that NAME
    url: String,
}

pub fn run(args: Args) -> Result<()> {
    let (dataset, bucket) = (Dataset::open(&args.dataset)?, Bucket::open(&args.url)?);
    let progress = Progress::new();
    progress.show("Uploading", 0, 1);
    let uploaded = bucket.publish(&dataset)?;
    drop(progress);
    Ok(writeln!(
        io::stdout(),
        "{} is at version {}: uploaded {}, {}.",
        printable(&args.url),
        dataset.manifest().version_hex(),
        counted(uploaded.files, "file"),
        bytes(uploaded.bytes)
    )?)
}
