//! A benchmark's figures. `unasked bench --json` prints these fields by name.

use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub engine: &'static str,
    pub layout: String,
    pub kernel: &'static str,
    pub threads: usize,
    pub records: u64,
    pub record_bytes: u32,
    pub table_bytes: u64,
    pub batch: u32,
    pub concurrent: u16,
    pub revealed_bits: u8,
    pub runs: usize,
    pub params: Vec<u64>,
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
