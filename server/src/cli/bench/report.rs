//! A benchmark's figures, for a program or a person.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

use crate::cli::format::{bytes, counted, millis};

#[derive(Serialize)]
pub struct Report<'a> {
    pub engine: &'a str,
    pub layout: &'a str,
    pub kernel: &'a str,
    pub threads: usize,
    pub records: u64,
    pub record_bytes: u32,
    pub table_bytes: u64,
    pub batch: u32,
    pub concurrent: u16,
    pub runs: usize,
    pub params: &'a [u64],
    pub read_ms: f64,
    pub values_read_ms: f64,
    pub answer_ms: f64,
    pub layout_ms: f64,
    pub preprocess_ms: f64,
    /// The part of `preprocess_ms` that went into copying segments to new memory.
    pub store_ms: f64,
    pub query_ms: f64,
    pub decode_ms: f64,
    pub upload_bytes: u64,
    pub download_bytes: u64,
    pub setup_bytes: u64,
    pub memory_bytes: u64,
}

impl Report<'_> {
    pub fn print(&self, json: bool) -> Result<()> {
        let mut out = io::stdout().lock();
        if json {
            return Ok(writeln!(out, "{}", serde_json::to_string(self)?)?);
        }
        let Self { engine, layout, kernel, .. } = self;
        let threads = counted(self.threads as u64, "thread");
        let runs = counted(self.runs as u64, "checked run");
        writeln!(out, "{engine} under {layout}, {kernel} kernel, {threads}, medians of {runs}")?;
        let against_read = |ms| format!("{}, {:.2} x a plain read", millis(ms), ms / self.read_ms);
        let lines = [
            ("Table", bytes(self.table_bytes)),
            ("Plain read", millis(self.read_ms)),
            ("Answer", against_read(self.answer_ms)),
            ("Preprocess", against_read(self.preprocess_ms)),
            ("Query", millis(self.query_ms)),
            ("Decode", millis(self.decode_ms)),
            ("Upload", bytes(self.upload_bytes)),
            ("Download", bytes(self.download_bytes)),
            ("Hint or keys", bytes(self.setup_bytes)),
            ("Memory", bytes(self.memory_bytes)),
        ];
        lines.iter().try_for_each(|(name, figure)| writeln!(out, "  {name:14}{figure}"))?;
        Ok(())
    }
}
