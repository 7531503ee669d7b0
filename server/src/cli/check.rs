//! `unasked check`: are these passwords breached?

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use zeroize::Zeroizing;

use super::output::{Outcome, say};
use super::remote::{Lookups, Results, stdin_lines};
use crate::client::{self, Breach, Checked, Wanted};
use crate::format::{count, counted, printable};
use crate::import::accounts::{AccountHash, EMPTY_PASSWORD, is_beside_hashes};

type Line = Zeroizing<String>;

#[derive(clap::Args)]
#[command(after_help = "\
The passwords come from standard input, one a line, or from a hidden prompt. They are never
arguments, which other users and the shell's history could see.")]
pub struct Args {
    /// Check each password together with this username, in a dataset of credentials
    #[arg(long, value_name = "NAME")]
    username: Option<String>,
    /// The lines are SHA-1 or NTLM hashes: HASH, ACCOUNT:HASH, or as pwdump writes them
    #[arg(long, conflicts_with = "username")]
    hashes: bool,
    /// The lines are passwords, even if they look like hashes
    #[arg(long, conflicts_with = "hashes")]
    plain: bool,
    #[command(flatten)]
    threshold: Threshold,
    #[command(flatten)]
    lookups: Lookups,
}

#[derive(clap::Args)]
pub struct Threshold {
    /// Let through a password that was seen fewer than N times, unless it is banned
    #[arg(long, value_name = "N")]
    min_count: Option<u64>,
}

impl Threshold {
    pub fn judge(&self, breach: Option<Breach>) -> Checked {
        Checked::password(breach, self.min_count.unwrap_or(0))
    }
}

pub fn run(Args { username, hashes, plain, threshold, lookups }: Args) -> Result<Outcome> {
    let wanted = if username.is_some() { Wanted::Credentials } else { Wanted::Passwords };
    // A person should learn that the server is down before typing. Piped lines are read first, so
    // that the server sees nothing of a run whose input is refused.
    let opened = io::stdin().is_terminal().then(|| lookups.open(wanted)).transpose()?;
    let lines = read_lines(if hashes { "hash" } else { "password" }, &lookups)?;
    let (keys, accounts): (Vec<&str>, Vec<Option<&str>>) = if hashes {
        parse_hashes(&lines)?.into_iter().map(|line| (line.hash, line.account)).unzip()
    } else {
        if !plain {
            watch_for_hashes(&lines)?;
        }
        lines.iter().map(|line| (line.as_str(), None)).unzip()
    };
    let dataset = opened.map_or_else(|| lookups.open(wanted), Ok)?;

    let judge = |breach| threshold.judge(breach);
    let checks = lookups.ask(keys.len(), |batch| match &username {
        Some(username) => {
            let pairs: Vec<_> = keys.iter().map(|password| (username, password)).collect();
            Ok(map_each(dataset.check_credentials(&pairs, batch)?, Checked::credential))
        }
        None if hashes => Ok(map_each(dataset.check_hashes(&keys, batch)?, judge)),
        None => Ok(map_each(dataset.check_passwords(&keys, batch)?, judge)),
    })?;

    let mut results = Results::new();
    for (check, account) in checks.into_iter().zip(accounts) {
        results.flagged += u64::from(check.as_ref().is_ok_and(|check| check.breached));
        let (mut fields, words) = match check {
            Ok(check) => (json!(check), verdict(&check)),
            Err(error) => (results.fail(error), "could not check".into()),
        };
        if let (Some(account), Some(fields)) = (account, fields.as_object_mut()) {
            fields.shift_insert(0, "account".into(), account.into());
        }
        match account {
            _ if lookups.json => results.json_line(&fields)?,
            Some(account) => writeln!(results.out, "{}: {words}", printable(account))?,
            None => writeln!(results.out, "{words}")?,
        }
    }
    results.finish()
}

/// `noun` is what a line holds.
fn read_lines(noun: &str, lookups: &Lookups) -> Result<Vec<Line>> {
    if io::stdin().is_terminal() {
        let prompt = format!("{}{}: ", noun[..1].to_uppercase(), &noun[1..]);
        let typed = rpassword::prompt_password(prompt);
        return Ok(vec![Zeroizing::new(typed.with_context(|| format!("cannot read the {noun}"))?)]);
    }
    let lines = stdin_lines(&lookups.encoding)?;
    // Status 0 would read as "not breached".
    ensure!(!lines.is_empty(), "standard input is empty: give it a {noun} a line");
    Ok(lines)
}

/// The lines that are not blank, with their numbers.
fn filled(lines: &[Line]) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(lines.iter().map(|line| line.as_str())).filter(|(_, line)| !line.trim().is_empty())
}

fn parse_hashes(lines: &[Line]) -> Result<Vec<AccountHash<'_>>> {
    let (mut hashes, mut ignored) = (Vec::new(), 0);
    for (number, line) in filled(lines) {
        match AccountHash::parse(line) {
            Some(hash) => hashes.push(hash),
            None if is_beside_hashes(line) => ignored += 1,
            None => bail!(
                "standard input, line {number}: expected HASH, ACCOUNT:HASH or \
                 ACCOUNT:RID:LM:NT:::, where a hash has 40 hex digits (SHA-1) or 32 (NTLM)"
            ),
        }
    }
    ensure!(!hashes.is_empty(), "standard input has no hash");
    if ignored > 0 {
        say(format!("Passed over {} of comments or Kerberos keys.", counted(ignored, "line")));
    }
    // A list of breached passwords need not hold the empty one.
    for empty in hashes.iter().filter(|line| line.hash.eq_ignore_ascii_case(EMPTY_PASSWORD)) {
        let account = printable(empty.account.unwrap_or("an account"));
        say(format!("warning: {account} has an empty password"));
    }
    Ok(hashes)
}

/// A hash that is taken for a password is never found, and so would pass for safe. A password can
/// be 32 hex digits too, so only a dump or a whole list of hashes is refused.
fn watch_for_hashes(lines: &[Line]) -> Result<()> {
    const ADVICE: &str = "To check hashes, pass --hashes; if they are passwords, pass --plain";
    let parsed =
        filled(lines).filter_map(|(number, line)| Some((number, AccountHash::parse(line)?)));
    let hashes: Vec<_> = parsed.collect();
    let Some(&(first, _)) = hashes.first() else { return Ok(()) };
    if let Some((number, _)) = hashes.iter().find(|(_, hash)| hash.is_pwdump) {
        bail!("standard input, line {number}: this is a pwdump line. {ADVICE}");
    }
    let is_a_list = hashes.len() > 1 && hashes.len() == filled(lines).count();
    ensure!(!is_a_list, "standard input: every line looks like a hash. {ADVICE}");
    let more = match hashes.len() as u64 - 1 {
        0 => String::new(),
        more => format!(", and {} more", count(more)),
    };
    say(format!("warning: like a hash, but checked as a password (line {first}{more}). {ADVICE}"));
    Ok(())
}

fn map_each<T>(
    results: Vec<client::Result<T>>,
    convert: impl Fn(T) -> Checked,
) -> Vec<client::Result<Checked>> {
    results.into_iter().map(|result| result.map(&convert)).collect()
}

pub fn verdict(check: &Checked) -> String {
    let seen = |times| {
        let times = counted(times, "time");
        if check.rounded { format!("seen at least {times}") } else { format!("seen {times}") }
    };
    match *check {
        Checked { banned: true, .. } => "breached: banned".into(),
        Checked { breached: false, count: Some(times), .. } => {
            format!("not breached: {}, which is below --min-count", seen(times))
        }
        Checked { breached: false, .. } => "not breached".into(),
        Checked { count: Some(times), .. } => format!("breached: {}", seen(times)),
        Checked { rank: Some(rank), .. } => format!("breached: number {} in the list", count(rank)),
        Checked { .. } => "breached".into(),
    }
}
