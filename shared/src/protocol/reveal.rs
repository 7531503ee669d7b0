//! Revealed bits: a caller may show the server how a key's hash starts, and the server then scans
//! only the sheets that hold such keys. This is the bucketed checkup of Ali and others
//! ("Communication–computation trade-offs in PIR", 2021).

use std::ops::Range;

use super::descriptor::Checked;
use crate::codec::Id;
use crate::content::passwords::HashKind;
use crate::content::{Content, KeyRule};
use crate::error::ensure;
use crate::layout::{self, KeyHash};
use crate::{ErrorKind, Result};

/// How many bits of each key's hash a caller shows the server, and of which hash.
///
/// A server chooses its descriptor, and so could get new bits from each lookup by changing the hash
/// or the key rule. The caller therefore names both, and a dataset that has others is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reveal {
    bits: u8,
    hash: HashKind,
    rule: Option<KeyRule>,
}

/// The rules that a caller can name.
const RULES: [(&str, KeyRule); 7] = [
    ("text", KeyRule::Text { fold_case: false, fold_accents: false }),
    ("fold-case", KeyRule::Text { fold_case: true, fold_accents: false }),
    ("fold-accents", KeyRule::Text { fold_case: false, fold_accents: true }),
    ("fold-both", KeyRule::Text { fold_case: true, fold_accents: true }),
    ("email", KeyRule::Email),
    ("phone", KeyRule::Phone),
    ("host", KeyRule::Host),
];

impl Reveal {
    /// The most bits. A table has too few sheets to gain from more.
    pub const MAX_BITS: u8 = 16;

    /// For 0 bits it is `None`. `of` is `sha1`, which is the default, or `ntlm`. For a table or a
    /// set it is the key rule: `text`, `fold-case`, `fold-accents`, `fold-both`, `email`, `phone`
    /// or `host`.
    pub fn new(bits: u8, of: Option<&str>) -> Result<Option<Self>> {
        ensure!(bits <= Self::MAX_BITS, InvalidInput, "at most 16 bits can be revealed");
        let rule = RULES.iter().find(|(name, _)| Some(*name) == of).map(|&(_, rule)| rule);
        let hash = if of == Some(HashKind::Ntlm.name()) { HashKind::Ntlm } else { HashKind::Sha1 };
        ensure!(
            rule.is_some() || of.is_none_or(|of| of == hash.name()),
            InvalidInput,
            "bits are revealed of sha1, ntlm, text, fold-case, fold-accents, fold-both, email, \
             phone or host"
        );
        Ok((bits > 0).then_some(Self { bits, hash, rule }))
    }

    /// Refuses a dataset unless its keys are the named hash, and lie in the order of their bits.
    pub(super) fn check(self, dataset: &Checked) -> Result<()> {
        sheet_rows(dataset)?;
        let rule = match dataset.descriptor.content {
            Content::Passwords(scheme) if scheme.hash == self.hash => return Ok(()),
            Content::Passwords(scheme) => return Err(not_named(scheme.hash.name())),
            Content::Table { fold_case, .. } => KeyRule::Text { fold_case, fold_accents: false },
            Content::Files { .. } => KeyRule::Text { fold_case: false, fold_accents: false },
            // No build makes this one. It would hash the same keys otherwise than a plain table.
            Content::RuledTable { rule: KeyRule::Text { fold_accents: false, .. }, .. } => {
                return Err(refusal("its key rule is not in the usual form"));
            }
            Content::RuledTable { rule, .. } | Content::Set { rule, .. } => rule,
            _ => return Err(refusal("it is not of passwords, a table, files or a set")),
        };
        let name = RULES.iter().find(|named| named.1 == rule).map_or(rule.name(), |named| named.0);
        if self.rule == Some(rule) { Ok(()) } else { Err(not_named(name)) }
    }

    pub(super) fn prefix(self, key: &[u8; 32]) -> Prefix {
        Prefix { bits: self.bits, value: u16::from_be_bytes([key[0], key[1]]) >> (16 - self.bits) }
    }
}

fn refusal(why: &str) -> crate::Error {
    ErrorKind::InvalidInput.because_of(&["no bits can be revealed to this dataset, since ", why])
}

fn not_named(name: &str) -> crate::Error {
    let advice = ". To reveal bits of those, name them (revealOf, or --reveal-of)";
    ErrorKind::InvalidInput.because_of(&["the dataset's keys are ", name, advice])
}

/// The rows in each sheet, on a dataset where the start of a key's hash says which sheets hold it.
fn sheet_rows(dataset: &Checked) -> Result<u64> {
    let descriptor = &dataset.descriptor;
    let has_full_hashes = matches!(descriptor.content, Content::Passwords(it) if it.full_hashes);
    let faults = [
        (descriptor.content.protection().is_some(), "it is protected"),
        (descriptor.batching.keys > 1 || descriptor.batching.buckets > 0, "it is batched"),
        (has_full_hashes, "it holds full hashes"),
        (!layout::keeps_hash_order(&descriptor.layout), "its layout is not buckets (--layout)"),
    ];
    if let Some((_, why)) = faults.into_iter().find(|fault| fault.0) {
        return Err(refusal(why));
    }
    let rows = dataset.with_engine(|engine| Ok(engine.rows_per_sheet(&dataset.setup)))?;
    rows.ok_or_else(|| refusal("its engine is not packed"))
}

/// The first `bits` bits of a key's hash, as a number.
#[derive(Clone, Copy)]
pub(super) struct Prefix {
    pub bits: u8,
    value: u16,
}

impl Prefix {
    /// Its form in a request's frame, in the place of a keys id.
    pub fn to_field(self) -> Id {
        (u128::from(self.value) << 8 | u128::from(self.bits)).to_le_bytes()
    }

    #[cfg(feature = "server")]
    pub fn from_field(field: Id) -> Result<Self> {
        let (bits, value) = (field[0], u128::from_le_bytes(field) >> 8);
        let fits = (1..=Reveal::MAX_BITS).contains(&bits) && value >> bits == 0;
        ensure!(fits, InvalidQuery, "the revealed bits are malformed");
        Ok(Self { bits, value: value as u16 })
    }

    /// The sheets from that of the least key with these bits to that of the greatest.
    pub fn sheets(self, dataset: &Checked) -> Result<Range<usize>> {
        let (sheet_rows, rest) = (sheet_rows(dataset)?, u64::MAX >> self.bits);
        let least = u64::from(self.value) << (64 - self.bits);
        let fetches = [least, least | rest].map(|lead| {
            let mut key = KeyHash([0; 32]);
            key.0[..8].copy_from_slice(&lead.to_be_bytes());
            dataset.layout.locate(&key)
        });
        let sheets = fetches.iter().flatten().map(|it| (it.first_row() / sheet_rows) as usize);
        Ok(sheets.clone().min().unwrap_or(0)..sheets.max().unwrap_or(0) + 1)
    }
}
