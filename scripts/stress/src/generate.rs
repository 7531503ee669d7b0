//! Data that follows from its position alone, so that any part can be checked.

use std::io::{self, BufWriter, Write};
use std::ops::Range;

use anyhow::Result;
use unasked_core::password::HashKind;

pub const PLANTED_EVERY: u64 = 2_000_000;

fn output() -> impl Write {
    BufWriter::with_capacity(1 << 20, io::stdout().lock())
}

/// SplitMix64.
fn word(position: u64) -> u64 {
    let x = position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// Zipf's law, as in real breaches: one line in `k` has a count of `k` or more.
fn count_of(line: u64) -> u64 {
    u64::from(u32::MAX / (word(4 * line + 3) as u32).max(16))
}

pub fn hashes(lines: Range<u64>) -> Result<()> {
    let (mut out, mut digits) = (output(), [0; 40]);
    for line in lines {
        if line % PLANTED_EVERY == 0 {
            let digest = HashKind::Sha1.digest(format!("planted {line}").as_bytes());
            hex::encode_to_slice(digest.as_bytes(), &mut digits)?;
        } else {
            let words = [0, 1, 2].map(|at| word(4 * line + at).to_le_bytes());
            hex::encode_to_slice(&words.as_flattened()[..20], &mut digits)?;
        }
        digits.make_ascii_uppercase();
        out.write_all(&digits)?;
        write!(out, ":{}\r\n", count_of(line))?;
    }
    Ok(out.flush()?)
}

pub fn planted(lines: u64) -> Result<()> {
    let mut out = output();
    for line in (0..lines).step_by(PLANTED_EVERY as usize) {
        writeln!(out, "{}\tplanted {line}", count_of(line))?;
    }
    Ok(out.flush()?)
}

pub fn record(position: u64) -> Vec<u8> {
    (0..32).flat_map(|at| word(32 * position + at).to_le_bytes()).collect()
}

pub fn records(count: u64) -> Result<()> {
    let mut out = output();
    (0..count).try_for_each(|position| out.write_all(&record(position)))?;
    Ok(out.flush()?)
}
