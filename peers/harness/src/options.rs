//! The command line that every comparison takes.

use crate::Result;

const USAGE: &str = "options: --records N, --record-bytes B, --runs N, --only PART_OF_A_NAME";

pub struct Options {
    pub records: usize,
    pub record_bytes: usize,
    pub runs: usize,
    /// Leaves out the contenders whose names lack this.
    pub only: String,
}

impl Options {
    /// Replaces these defaults with what the command line gives.
    pub fn or_arguments(mut self) -> Result<Self> {
        let mut arguments = std::env::args().skip(1);
        while let Some(name) = arguments.next() {
            let value = arguments.next().ok_or(USAGE)?;
            let count = value.parse().ok().filter(|&count| count > 0);
            let count = count.ok_or_else(|| format!("{name} takes a number above 0, not {value}"));
            match name.as_str() {
                "--records" => self.records = count?,
                "--record-bytes" => self.record_bytes = count?,
                "--runs" => self.runs = count?,
                "--only" => self.only = value,
                _ => return Err(USAGE.into()),
            }
        }
        Ok(self)
    }
}
