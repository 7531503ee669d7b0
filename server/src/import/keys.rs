//! Brings the keys of a file to their one spelling.

use anyhow::Result;
use unasked_core::protocol::{KeyReader, KeyRule};

/// A key rule, with any region for national phone numbers.
#[derive(Clone, Copy)]
pub struct Keys {
    pub rule: KeyRule,
    pub reader: KeyReader,
}

impl Default for Keys {
    fn default() -> Self {
        let rule = KeyRule::Text { fold_case: false, fold_accents: false };
        Self { rule, reader: KeyReader::default() }
    }
}

impl Keys {
    /// No bytes for a blank key.
    pub fn canonical(&self, key: &str) -> Result<Vec<u8>> {
        if key.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.reader.canonical(self.rule, key)?)
    }
}

/// The start of a cell in quotes, for a message.
pub(super) fn excerpt(text: &str) -> String {
    const SHOWN: usize = 60;
    let start: String = text.trim().chars().take(SHOWN).collect();
    format!("{start:?}{}", if start.len() < text.trim().len() { "…" } else { "" })
}
