//! One line of a blocklist: a key, a comment, an entry of a hosts file or an Adblock rule.

use std::net::IpAddr;

use unasked_core::protocol::KeyRule;

use crate::import::cells::is_host;

/// The names that a hosts file gives the machine itself.
const OWN_NAMES: [&str; 4] = ["localhost", "localhost.localdomain", "local", "broadcasthost"];
/// The options of an Adblock rule that still block the page itself, on every site.
const WHOLE_PAGE_OPTIONS: [&str; 4] = ["all", "doc", "document", "important"];

pub(super) enum Line<'a> {
    Comment,
    Key(&'a str),
    /// The names of an entry in a hosts file, or the host or URL of an Adblock rule.
    Hosts(Vec<&'a str>),
    LeftOut(&'static str),
}

/// Whether a list is in Adblock's syntax, where a line that is no host is a pattern.
pub(in crate::import) fn is_adblock(sample: &str) -> bool {
    let is_rule = |line: &str| line.starts_with("||") && line.contains('^');
    sample.split(['\n', '\r']).map(str::trim).any(|line| is_rule(line) || is_adblock_title(line))
}

fn is_adblock_title(line: &str) -> bool {
    line.starts_with("[Adblock") || line.starts_with("[uBlock")
}

/// `text` is trimmed, and not empty.
pub(super) fn parse(text: &str, rule: KeyRule, is_adblock: bool) -> Line<'_> {
    let is_web = matches!(rule, KeyRule::Host | KeyRule::Url);
    let hides_element =
        || ["##", "#@#", "#?#", "#$#", "#%#"].iter().any(|mark| text.contains(mark));
    if text.starts_with('!') || is_adblock_title(text) {
        return Line::Comment;
    } else if is_adblock && hides_element() && !text.starts_with("## ") {
        return Line::LeftOut("an Adblock rule that hides part of a page");
    } else if text.starts_with('#') {
        return Line::Comment;
    }

    // In a text such as "Flat #5", the mark starts no comment.
    let remark = text.match_indices('#').find(|&(at, _)| text[..at].ends_with(char::is_whitespace));
    let before = remark.map_or(text, |(at, _)| text[..at].trim_end());
    if let Some(names) = hosts_entry(before) {
        let is_own = |name: &&str| {
            OWN_NAMES.contains(name) || name.starts_with("ip6-") || name.parse::<IpAddr>().is_ok()
        };
        let names: Vec<_> = names.filter(|name| !is_own(name)).collect();
        return if names.is_empty() {
            Line::LeftOut("the machine's own name")
        } else {
            Line::Hosts(names)
        };
    }
    let is_name =
        |text: &str| is_host(text.trim_end_matches('.')) || text.parse::<IpAddr>().is_ok();
    if is_adblock {
        return if is_name(before) && !before.starts_with(['.', '-', '_']) {
            Line::Hosts(vec![before])
        } else {
            adblock_rule(before, rule)
        };
    }
    let is_one_word = !before.contains(char::is_whitespace) && before.contains(['.', ':']);
    let key = if is_one_word || !matches!(rule, KeyRule::Text { .. }) { before } else { text };
    Line::Key(if is_web { key.strip_prefix("*.").unwrap_or(key) } else { key })
}

/// The names on a line such as `0.0.0.0 ads.example`.
pub(in crate::import) fn hosts_entry(text: &str) -> Option<impl Iterator<Item = &str>> {
    let mut words = text.split_whitespace().peekable();
    let address: IpAddr = words.next()?.split('%').next()?.parse().ok()?;
    let first = *words.peek()?;
    let is_sink = address.is_loopback() || address.is_unspecified();
    let is_local = OWN_NAMES.contains(&first) || first.starts_with("ip6-");
    (is_sink || is_local || is_host(first)).then_some(words)
}

fn adblock_rule(text: &str, rule: KeyRule) -> Line<'_> {
    if text.starts_with("@@") {
        return Line::LeftOut("an Adblock exception, which removes nothing from a set");
    }
    let (pattern, options) = text.rsplit_once('$').unwrap_or((text, "all"));
    if !options.split(',').all(|option| WHOLE_PAGE_OPTIONS.contains(&option)) {
        return Line::LeftOut("an Adblock rule for only some requests");
    }
    let a_pattern = Line::LeftOut("an Adblock pattern, and not a whole host or URL");
    let Some(anchored) = pattern.strip_prefix("||") else { return a_pattern };
    let target = anchored.trim_end_matches(['^', '|']);
    let (host, path) = target.split_once('/').unwrap_or((target, ""));
    // With no mark at its end, a rule matches the start of a name too.
    let is_whole = target != anchored || target.contains('/') || is_host(target);
    let is_name =
        host.chars().all(|c| c.is_alphanumeric() || ".-_:".contains(c)) && !host.ends_with('.');
    if !is_whole || !is_name || host.is_empty() || path.contains(['*', '^']) {
        a_pattern
    } else if rule == KeyRule::Url {
        Line::Hosts(vec![target])
    } else if path.is_empty() && !host.contains(':') {
        Line::Hosts(vec![host])
    } else {
        Line::LeftOut("an Adblock rule for a path, which needs --keys url")
    }
}
