//! A progress bar on standard error. It shows only on a terminal, and leaves nothing behind.

use std::fmt::Display;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const BAR: &str = "{msg} [{wide_bar}] {percent:>3}%, {eta} left ";
const BYTES_BAR: &str = "{msg} [{wide_bar}] {bytes} of {total_bytes}, {eta} left ";
const BYTES: &str = "{msg} {bytes}, at {bytes_per_sec} ";
const BUSY: &str = "{msg} {spinner} ";

#[derive(Clone)]
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        let bar = ProgressBar::no_length().with_style(style(BUSY));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    /// Shows a stage, and how much of it is done.
    pub fn show(&self, stage: impl Display, done: u64, total: u64) {
        let stage = stage.to_string();
        if self.0.message() != stage {
            self.begin(stage, if total > 1 { BAR } else { BUSY }, total);
        }
        self.0.set_position(done);
    }

    /// Starts the stage of reading input, whose size may be unknown.
    pub fn reading(&self, bytes: Option<u64>) {
        let template = if bytes.is_some() { BYTES_BAR } else { BYTES };
        self.begin("Reading".into(), template, bytes.unwrap_or(u64::MAX));
    }

    pub fn advance(&self, by: u64) {
        self.0.inc(by);
    }

    /// Prints a line above the bar.
    pub fn say(&self, message: impl AsRef<str>) {
        self.0.suspend(|| super::say(message));
    }

    fn begin(&self, stage: String, template: &str, total: u64) {
        self.0.set_style(style(template));
        self.0.set_message(stage);
        self.0.set_length(total);
        self.0.reset();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid").progress_chars("=> ")
}
