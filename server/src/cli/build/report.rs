//! What a build tells the operator.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use unasked_core::engine::{Sizes, registry};

use crate::cli::format::{bytes, count, counted, millis, printable};
use crate::cli::progress::Progress;
use crate::dataset::build::Report;
use crate::import::{Remark, Summary};

/// Accounts for every line of the input. The builder found `merged` further repeats.
pub fn say_remarks(summary: &Summary, merged: u64, progress: &Progress) {
    progress.say(format!(
        "Read {} ({}): {} merged, {} skipped.",
        counted(summary.read, "record"),
        summary.form,
        count(summary.merged + merged),
        count(summary.skipped.total())
    ));
    let tallies = [
        ("  skipped", &summary.skipped),
        ("  ignored", &summary.ignored),
        ("warning", &summary.guessed),
    ];
    for (label, tally) in tallies {
        for Remark { reason, count: times, first } in &tally.0 {
            let place = match times {
                _ if first.is_empty() => count(*times),
                1 => first.clone(),
                _ => format!("{first}, and {} more", count(times - 1)),
            };
            progress.say(format!("{label}: {reason} ({place})"));
        }
    }
    for warning in &summary.warnings {
        progress.say(format!("warning: {warning}"));
    }
}

pub(super) fn print(
    folder: &Path,
    Report { manifest, plan }: &Report,
    took: Duration,
) -> Result<()> {
    let mut out = io::stdout().lock();
    writeln!(
        out,
        "Built {} in {}: {} in {}, with the {} engine and the {} layout.",
        printable(&folder.display().to_string()),
        millis(took.as_secs_f64() * 1e3),
        counted(manifest.contents.records, "record"),
        bytes(manifest.bytes()),
        plan.engine,
        plan.layout
    )?;
    let Sizes { query, answer, hint, keys } = plan.cost.sizes;
    let lookup = match plan.batch_keys {
        1 => "A lookup".into(),
        keys => format!("A batch of {keys}"),
    };
    let first = match (hint, keys) {
        (0, 0) => String::new(),
        (0, _) => format!(", after {} of keys sent once", bytes(keys)),
        _ => format!(", after a hint of {}", bytes(hint)),
    };
    writeln!(out, "{lookup} sends {} and receives {}{first}.", bytes(query), bytes(answer))?;
    if let Some(key) = manifest.contents.details.get("publisher_key").and_then(|key| key.as_str()) {
        writeln!(out, "Clients pin it with --publisher-key, or publisherKey: {key}")?;
    }
    if registry::listing(plan.engine).is_some_and(|listing| !listing.allowed_by_default) {
        writeln!(out, "Clients must allow it: --allow-engine {}, or allowEngines.", plan.engine)?;
    }
    Ok(())
}
