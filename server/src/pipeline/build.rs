//! Builds a dataset from users' files.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use unasked_core::layout::Census;
use unasked_core::protocol::{Descriptor, Plan, Publisher};

use super::advice::Adviser;
use super::shrink;
use crate::dataset::build::{Built, Recipe, with_headroom, write_version};
use crate::dataset::{Choices, Expiry, Manifest, Notes, Signer, Writer, name_of, sign_key};
use crate::import::Summary;
use crate::kinds::{Builder, Entries, Job, Reporter};

/// The settings that every kind of build has.
pub struct Settings<'a> {
    /// The dataset's folder.
    pub out: &'a Path,
    pub choices: Choices,
    /// The file of the key to sign with.
    pub sign_key: Option<&'a Path>,
    /// How long pinning clients accept the dataset, if it is to expire.
    pub valid_for: Option<Duration>,
    /// Whether to keep a copy of the records for updates.
    pub ledger: bool,
    /// Go on despite a check that would stop the build.
    pub force: bool,
    /// The percentage of its records that the dataset may lose, if not the same as before.
    pub max_shrink: Option<f64>,
}

/// Puts a new version in service. If it fails, the dataset stays as it was.
pub fn run(kind: &dyn Builder, settings: Settings, reporter: Arc<dyn Reporter>) -> Result<Built> {
    let Settings { out, choices, sign_key, valid_for, ledger, force, max_shrink } = settings;
    kind.paths().iter().try_for_each(|path| check_outside_input(path, out))?;
    ensure!(
        sign_key.is_none() || valid_for.is_some() || !kind.is_protected(),
        "a dataset with an OPRF key can be signed only with --valid-for: without its proofs, a \
         host could still hide any record"
    );
    let writer = Writer::begin(out)?;
    if writer.current().is_none() && Manifest::is_in(out) {
        reporter.say(
            "warning: the manifest is damaged, so any banned words and --max-shrink that it \
             remembered are lost",
        );
    }
    let expiry = valid_for.map(|time| Expiry::new(name_of(out)?, time, writer.current()));
    let signer = signer(sign_key, expiry.transpose()?, &writer, &*reporter)?;

    let (scratch, mut options) = (writer.scratch(), choices.plan_options());
    options.publisher = signer.as_ref().map(|signer| signer.publisher.key());
    let verifiable = valid_for.is_some();
    let job =
        Job { scratch: &scratch, out: Some(out), options: &options, verifiable, force, reporter };
    let Entries { staged, content, oprf_key_id, notes } = read_entries(kind, &job)?;

    let before = writer.current().map(|current| &current.contents);
    let max_shrink = max_shrink.or(before.and_then(|before| before.notes.max_shrink));
    let notes = Notes { choices, max_shrink, ..notes };
    if let Some(before) = before {
        shrink::check(before, staged.records(), &notes, force, &*job.reporter)?;
    }
    let recipe =
        Recipe { content, notes, oprf_key_id, signer, ledger, earlier_layout: None, force };
    let progress = |stage, done, total| job.reporter.stage(&stage, done, total);
    let announce = |plan: &Plan, census: &Census| {
        announce(plan, &Adviser::new(&with_headroom(census, ledger), &options)?, &*job.reporter);
        Ok(())
    };
    write_version(writer, staged, recipe, &announce, &progress)
}

/// Says what is costly about a plan, while the operator can still stop the build.
fn announce(plan: &Plan, adviser: &Adviser, reporter: &dyn Reporter) {
    adviser.batch_memory(plan).iter().for_each(|line| reporter.say(line));
    if let Some(suggestion) = adviser.suggestion(plan) {
        reporter.say(&format!("warning: {}. {suggestion}", adviser.warnings(plan).join("; ")));
    } else if let Some(break_even) = adviser.download_break_even(plan) {
        reporter.say(&break_even);
    }
}

/// Reads the input, and reports what became of its records.
pub(super) fn read_entries(kind: &dyn Builder, job: &Job) -> Result<Entries> {
    let mut summary = Summary::default();
    let entries = kind.entries(job, &mut summary)?;
    // Sorting finds repeats that the reader could not see.
    summary.merged += entries.staged.merged();
    job.reporter.summarize(&summary);
    Ok(entries)
}

/// Reads or makes the signing key. Clients that pin a key refuse a dataset that is not signed with
/// it, so a key is made only for an unsigned dataset, and any other change of key gets a warning.
fn signer(
    file: Option<&Path>,
    expiry: Option<Expiry>,
    writer: &Writer,
    reporter: &dyn Reporter,
) -> Result<Option<Signer>> {
    let current =
        writer.current().and_then(|it| Descriptor::from_bytes(&it.contents.descriptor).ok());
    let pinned = current.as_ref().and_then(Descriptor::publisher);
    let publisher = match file {
        Some(file) if pinned.is_none() && !file.exists() => {
            let publisher = sign_key::create(file, writer.folder())?;
            reporter.say(&format!(
                "Made the signing key {}. Keep it from the servers.",
                file.display()
            ));
            Some(publisher)
        }
        _ => file.map(sign_key::read).transpose()?,
    };
    let expires = current.is_some_and(|current| current.signed_name().is_some());
    if pinned.is_some() {
        if pinned != publisher.as_ref().map(Publisher::key) {
            reporter.say(
                "warning: clients that pin the key of the version before will refuse this one",
            );
        } else if expires && expiry.is_none() {
            reporter.say(
                "warning: without --valid-for, pinning clients that saw the version before will \
                 refuse this one",
            );
        } else if !expires && expiry.is_some() {
            reporter.say(
                "warning: this key has signed versions that never expire, and a host can serve \
                 those to a new client; a new key would shut them out",
            );
        }
    }
    Ok(publisher.map(|publisher| Signer { publisher, expiry }))
}

/// A dataset inside its own input would be read as input by the next build.
fn check_outside_input(input: &Path, out: &Path) -> Result<()> {
    let out_in_full = std::path::absolute(out)?;
    let existing = out_in_full.ancestors().find_map(|folder| folder.canonicalize().ok());
    let is_inside = input.canonicalize().is_ok_and(|input| {
        input.is_dir() && existing.is_some_and(|existing| existing.starts_with(input))
    });
    ensure!(!is_inside, "--out {} lies inside the input, {}", out.display(), input.display());
    Ok(())
}
