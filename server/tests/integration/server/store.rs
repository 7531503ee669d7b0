//! A dataset's files, for tests that damage them.

use std::fs;
use std::path::Path;

/// The paths of a dataset's segment files, in order of name.
pub fn segment_files(dataset: &str) -> Vec<String> {
    let entries = fs::read_dir(Path::new(dataset).join("segments")).unwrap();
    let mut paths: Vec<_> =
        entries.map(|entry| entry.unwrap().path().display().to_string()).collect();
    paths.sort();
    paths
}

/// Flips one bit of a file.
pub fn spoil(path: &str) {
    let mut bytes = fs::read(path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(path, bytes).unwrap();
}
