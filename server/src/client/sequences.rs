//! The highest sequence number that a client has accepted for each pinned dataset.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use unasked_core::ErrorKind;

use super::error::Result;
use super::fork::PerProcess;

const HEADER: &str = "unasked-sequence 1\n";

pub(super) struct Sequences {
    seen: PerProcess<HashMap<String, u64>>,
    /// Holds a file for each dataset, so that the numbers outlive the process.
    folder: Option<PathBuf>,
}

impl Sequences {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { seen: PerProcess::copied(), folder }
    }

    /// Raises a dataset's number to at least `sequence`, and gives it. With 0 it only reads.
    pub fn raise(&self, dataset: &str, sequence: u64) -> Result<u64> {
        let mut highest = sequence;
        if let Some(folder) = &self.folder {
            let path = folder.join(&blake3::hash(dataset.as_bytes()).to_hex()[..32]);
            highest = raise_stored(folder, &path, sequence).map_err(|error| {
                let place = path.display();
                ErrorKind::Storage.because(format!(
                    "cannot keep the dataset's sequence number in {place} (see --state-folder): {error}"
                ))
            })?;
        }
        let mut seen = self.seen.lock();
        let held = seen.entry(dataset.into()).or_default();
        *held = highest.max(*held);
        Ok(*held)
    }
}

fn raise_stored(folder: &Path, path: &Path, sequence: u64) -> io::Result<u64> {
    if sequence == 0 && !path.exists() {
        return Ok(0);
    }
    fs::create_dir_all(folder)?;
    let mut file =
        File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    // Another process may be storing a higher number.
    file.lock()?;
    let highest = raise_locked(&mut file, sequence);
    // Closing the file would not unlock it while a child that was forked just now has it open.
    file.unlock().and(highest)
}

fn raise_locked(file: &mut File, sequence: u64) -> io::Result<u64> {
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    let stored = match text.strip_prefix(HEADER).map(|number| number.trim().parse()) {
        _ if text.is_empty() => 0,
        Some(Ok(stored)) => stored,
        _ => return Err(io::Error::other("the file is damaged, or of a later release")),
    };
    if sequence > stored {
        // A higher number is never shorter, so one write replaces the whole text.
        file.rewind()?;
        file.write_all(format!("{HEADER}{sequence}\n").as_bytes())?;
    }
    Ok(sequence.max(stored))
}
