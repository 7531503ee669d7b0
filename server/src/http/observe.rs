//! Logs and metrics. Neither holds a request's body, its client's address or its path as sent.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use tracing::level_filters::LevelFilter;

use crate::dataset::Served;

#[derive(clap::Args)]
#[command(next_help_heading = "Logs")]
pub(crate) struct LogOptions {
    /// The form of the lines on stderr
    #[arg(long, env = "UNASKED_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// off, error, warn, info, or debug for a line for each request
    #[arg(long, env = "UNASKED_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub(crate) fn start_logs(options: &LogOptions) {
    let logs = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        // A closed stderr must not bring the server down.
        .log_internal_errors(false)
        .with_target(false)
        .with_max_level(options.log_level);
    // A program that embeds the server may have its own subscriber, which then stays.
    let _ = match options.log_format {
        LogFormat::Text => logs.try_init(),
        LogFormat::Json => logs.json().flatten_event(true).try_init(),
    };
}

/// The process's metrics. Until they are started, recording one does nothing.
pub(crate) struct Metrics(PrometheusHandle);

impl Metrics {
    pub fn start() -> Result<Self> {
        const SECONDS: &[f64] =
            &[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];
        const SIZES: &[f64] = &[1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0];
        let builder = PrometheusBuilder::new()
            .set_buckets(SECONDS)?
            .set_buckets_for_metric(Matcher::Suffix("_size".into()), SIZES)?;
        let metrics = Self(builder.install_recorder()?);
        describe();
        connections(0);
        Ok(metrics)
    }

    /// Prometheus' text format.
    pub fn render(&self) -> Response {
        let media_type = [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
        (media_type, self.0.render()).into_response()
    }

    /// Folds samples into their buckets, or they would pile up while nobody scrapes.
    pub fn sweep(&self) {
        self.0.run_upkeep();
    }
}

fn describe() {
    for (name, help) in [
        ("unasked_requests_total", "Requests answered."),
        ("unasked_abandoned_requests_total", "Waiting requests that left or gave way."),
        ("unasked_dataset_loads_total", "Versions put in service."),
        ("unasked_scrubbed_bytes_total", "Bytes that the background check has hashed."),
        ("unasked_shard_failures_total", "Queries that failed because of this shard."),
    ] {
        describe_counter!(name, help);
    }
    for (name, help) in [
        ("unasked_dataset_ready", "0 while a file is damaged or a shard is down."),
        ("unasked_dataset_behind", "1 while the source's version cannot be read or served."),
        ("unasked_dataset_built_timestamp_seconds", "When the version in service was built."),
        ("unasked_dataset_expires_timestamp_seconds", "When pinning clients will refuse it."),
        ("unasked_dataset_records", "Records in the version in service."),
        ("unasked_dataset_bytes", "The size of the version in service."),
        ("unasked_queue_length", "Requests that wait for a pass."),
        ("unasked_connections", "Open connections."),
        ("unasked_body_bytes", "Memory that request bodies take."),
        ("unasked_answer_bytes", "Memory that unsent answers take."),
        ("unasked_key_cache_bytes", "Memory that clients' evaluation keys take."),
        ("unasked_table_bytes", "Memory that all loaded versions take."),
    ] {
        describe_gauge!(name, help);
    }
    for (name, help) in [
        ("unasked_request_seconds", "The time from a request's headers to its response."),
        ("unasked_pass_seconds", "The time of a pass over a table."),
        ("unasked_pass_size", "Queries that shared a pass."),
    ] {
        describe_histogram!(name, help);
    }
}

pub(super) fn request(route: String, dataset: String, status: u16, time: Duration) {
    requests(&route, &dataset, status).increment(1);
    histogram!("unasked_request_seconds", "route" => route, "dataset" => dataset).record(time);
}

/// Starts the counters of one of a dataset's routes at 0. Prometheus cannot see the first rise of
/// a counter that starts at 1.
pub(super) fn expect_requests(dataset: &str, action: &str) {
    let route = format!("/v1/datasets/{{name}}/{action}");
    let success = if action == "keys" { 204 } else { 200 };
    for status in [success, 400, 401, 408, 409, 413, 429, 500, 503] {
        requests(&route, dataset, status).increment(0);
    }
}

fn requests(route: &str, dataset: &str, status: u16) -> metrics::Counter {
    let (route, dataset, status) = (route.to_owned(), dataset.to_owned(), status.to_string());
    counter!("unasked_requests_total", "route" => route, "dataset" => dataset, "status" => status)
}

pub(super) fn memory(bodies: usize, answers: usize, keys: usize, tables: u64) {
    gauge!("unasked_answer_bytes").set(answers as f64);
    gauge!("unasked_table_bytes").set(tables as f64);
    gauge!("unasked_body_bytes").set(bodies as f64);
    gauge!("unasked_key_cache_bytes").set(keys as f64);
}

pub(super) fn queue_length(dataset: &str, waiting: usize) {
    gauge!("unasked_queue_length", "dataset" => dataset.to_owned()).set(waiting as f64);
}

pub(super) fn pass(dataset: &str, size: usize, time: Duration) {
    let labels = [("dataset", dataset.to_owned())];
    histogram!("unasked_pass_size", &labels).record(size as f64);
    histogram!("unasked_pass_seconds", &labels).record(time);
}

pub(super) fn abandoned(requests: usize) {
    counter!("unasked_abandoned_requests_total").increment(requests as u64);
}

pub(super) fn connections(change: i8) {
    gauge!("unasked_connections").increment(change);
}

pub(super) fn loaded(manifest: &Served) {
    let labels = [("dataset", manifest.name.clone())];
    let built_at = humantime::parse_rfc3339(&manifest.built_at).unwrap_or(UNIX_EPOCH);
    counter!("unasked_dataset_loads_total", &labels).increment(1);
    scrubbed(&manifest.name, 0);
    is_behind(&manifest.name, false);
    let _ = ["unasked_pass_size", "unasked_pass_seconds"].map(|name| histogram!(name, &labels));
    gauge!("unasked_dataset_records", &labels).set(manifest.records as f64);
    gauge!("unasked_dataset_bytes", &labels).set(manifest.bytes as f64);
    gauge!("unasked_dataset_built_timestamp_seconds", &labels)
        .set(built_at.duration_since(UNIX_EPOCH).unwrap_or_default());
    let expires_at = manifest.details.get("expires_at").and_then(|time| time.as_str());
    let expires_at = expires_at.and_then(|time| humantime::parse_rfc3339(time).ok());
    let expires = expires_at.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    gauge!("unasked_dataset_expires_timestamp_seconds", &labels)
        .set(expires.map_or(f64::INFINITY, |time| time.as_secs_f64()));
}

/// A series cannot be removed. With no number, it at least sets off no alert.
pub(super) fn withdrawn(dataset: &str) {
    let times = ["built_timestamp_seconds", "expires_timestamp_seconds"];
    for name in ["ready", "behind", "records", "bytes"].into_iter().chain(times) {
        gauge!(format!("unasked_dataset_{name}"), "dataset" => dataset.to_owned()).set(f64::NAN);
    }
}

pub(super) fn shard_failures(shard: u32, more: u64) {
    counter!("unasked_shard_failures_total", "shard" => shard.to_string()).increment(more);
}

pub(super) fn scrubbed(dataset: &str, bytes: u64) {
    counter!("unasked_scrubbed_bytes_total", "dataset" => dataset.to_owned()).increment(bytes);
}

/// Whether the dataset's files, or its shards, are all in order.
pub(super) fn is_ready(dataset: &str, ready: bool) {
    gauge!("unasked_dataset_ready", "dataset" => dataset.to_owned()).set(u8::from(ready));
}

/// Whether the source cannot be read, or holds a version that cannot be served.
pub(super) fn is_behind(dataset: &str, behind: bool) {
    gauge!("unasked_dataset_behind", "dataset" => dataset.to_owned()).set(u8::from(behind));
}
