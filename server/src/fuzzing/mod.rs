//! A target for each parser. None may panic, hang or take much memory, whatever its input.
//!
//! `fuzz/` runs them under libFuzzer. The tests run them on seeds, and on what that has found.

mod files;
mod kinds;
mod wire;

use std::path::{Path, PathBuf};

pub use files::{credentials, dataset, passwords, table, vault};
pub use kinds::{blocks, keys, lists};
pub use wire::{answer, descriptor, request, rows};

fn fixtures() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    ["format-1", "format-2", "kinds-1"].iter().flat_map(|name| listed(&folder.join(name))).collect()
}

fn listed(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::dataset::Manifest;

    /// Sound inputs for a fuzzer to start from.
    fn seeds(target: &str) -> Vec<Vec<u8>> {
        let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs");
        let samples = |folder| listed(&inputs.join(folder)).into_iter().flat_map(fs::read);
        let flagged = |text: Vec<u8>| [&[0], &text[..]].concat();
        let datasets = fixtures().into_iter().map(|folder| folder.join("data"));
        match target {
            "descriptor" | "rows" => {
                datasets.map(|at| Manifest::read(&at).unwrap().contents.descriptor).collect()
            }
            "answer" | "request" => {
                (0..datasets.len() as u8).map(|at| vec![at, 0, 0, 0, 0, 1]).collect()
            }
            "dataset" => datasets.flat_map(|at| fs::read(at.join("manifest.json"))).collect(),
            "passwords" => samples("passwords").map(flagged).collect(),
            "lists" => samples("sets")
                .chain(samples("ranges"))
                .chain(samples("tables"))
                .map(flagged)
                .collect(),
            "keys" => [
                "https://bücher.example:80/a/../%2541?b#c",
                "GB020 7946 0958",
                "[::ffff:192.0.2.1]",
                "0x7f.1",
            ]
            .map(Vec::from)
            .into(),
            "blocks" => {
                (0..9).map(|choice| vec![choice, 0, 0xe0, b'r', 2, 9, 0xd0, 0, 0, 0x81]).collect()
            }
            "table" => samples("tables").map(flagged).collect(),
            "credentials" => samples("vaults").chain(samples("credentials")).map(flagged).collect(),
            _ => samples("vaults").collect(),
        }
    }

    /// `UNASKED_FUZZ_CORPUS` names a folder to write the seeds to.
    #[test]
    fn seeds_and_past_findings_cause_no_panic() {
        type Target = (&'static str, fn(&[u8]));
        let targets: [Target; 12] = [
            ("answer", answer),
            ("blocks", blocks),
            ("credentials", credentials),
            ("dataset", dataset),
            ("descriptor", descriptor),
            ("keys", keys),
            ("lists", lists),
            ("passwords", passwords),
            ("request", request),
            ("rows", rows),
            ("table", table),
            ("vault", vault),
        ];
        for (name, target) in targets {
            let findings =
                Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/findings").join(name);
            let seeds = seeds(name);
            assert!(!seeds.is_empty(), "{name}");
            for (at, input) in
                seeds.into_iter().chain(listed(&findings).iter().flat_map(fs::read)).enumerate()
            {
                target(&input);
                if let Some(corpus) = std::env::var_os("UNASKED_FUZZ_CORPUS") {
                    let folder = Path::new(&corpus).join(name);
                    fs::create_dir_all(&folder).unwrap();
                    fs::write(folder.join(format!("seed-{at}")), input).unwrap();
                }
            }
        }
    }
}
