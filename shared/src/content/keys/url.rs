//! Hosts and URLs in the canonical form of Safe Browsing v4's "URLs and Hashing".
//!
//! The host is split off before anything is unescaped, as a browser does it. Otherwise
//! `http://good.example%2F@bad.example/` would be checked under a host that it does not lead to.

use std::net::{Ipv4Addr, Ipv6Addr};

use zeroize::Zeroizing;

use super::Flaw;

type Bytes = Zeroizing<Vec<u8>>;
type ToAscii = fn(&str) -> Option<String>;

/// The most labels in a suffix of a host that a URL is checked under.
const SUFFIX_LABELS: usize = 5;
/// The most folders below the root that cover the URLs in them.
pub(in crate::content) const MAX_FOLDERS: usize = 3;

/// A canonical URL, with nothing escaped. The host has no `/`, and the path no `?`.
pub(in crate::content) struct Url<'a> {
    pub host: &'a [u8],
    /// It starts with `/`.
    pub path: &'a [u8],
    /// With its `?`, or empty.
    pub query: &'a [u8],
}

impl<'a> Url<'a> {
    /// The parts of what [`canonical`] gave.
    pub fn split(canonical: &'a [u8]) -> Self {
        let (host, rest) = split_before(canonical, b'/');
        let (path, query) = split_before(rest, b'?');
        Self { host, path, query }
    }

    /// The host's suffixes of one label, two labels and so on, up to the host itself. An address
    /// has only itself.
    pub fn host_suffixes(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let host = self.host;
        let is_address = host.starts_with(b"[") || parse_ipv4(host).is_some();
        let starts = (0..host.len()).rev();
        starts
            .filter(move |&at| at == 0 || !is_address && host[at - 1] == b'.')
            .map(|at| &host[at..])
    }

    /// The hosts that it is checked under: its own, and the suffixes of two to five labels.
    pub fn hosts(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let host = self.host;
        let suffixes = self.host_suffixes().take(SUFFIX_LABELS).skip(1);
        std::iter::once(host).chain(suffixes.filter(move |suffix| suffix.len() < host.len()))
    }

    /// The root, and the first folders on the path. Each ends in `/`.
    pub fn folders(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let path = self.path;
        let ends = (0..path.len()).filter(move |&at| path[at] == b'/');
        ends.take(1 + MAX_FOLDERS).map(move |at| &path[..=at])
    }
}

fn split_before(bytes: &[u8], mark: u8) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().position(|&byte| byte == mark).unwrap_or(bytes.len()))
}

/// The host, path and query, joined. A bare host is a URL too.
pub(super) fn canonical(text: &str, to_ascii: ToAscii) -> Result<Bytes, Flaw> {
    let text = text.trim_matches(|c: char| c <= ' ' || c.is_whitespace() || c == '\u{feff}');
    let mut bytes = Bytes::new(Vec::with_capacity(text.len()));
    let mut is_query = false;
    for byte in text.bytes().take_while(|&byte| byte != b'#') {
        is_query |= byte == b'?';
        match byte {
            b'\t' | b'\r' | b'\n' => {}
            b'\\' if !is_query => bytes.push(b'/'),
            _ => bytes.push(byte),
        }
    }
    let after_scheme = strip_scheme(&bytes);
    let rest = after_scheme.unwrap_or(&bytes);
    let end = rest.iter().position(|byte| b"/?".contains(byte)).unwrap_or(rest.len());
    let host = canonical_host(&rest[..end], to_ascii).ok_or(Flaw::NotAUrl)?;
    // With no scheme to show that this is a URL, only a plausible host does.
    if after_scheme.is_none() && !is_plain_host(&host) {
        return Err(Flaw::NotAUrl);
    }

    let unescaped = unescape(&rest[end..]);
    let (path, query) = split_before(&unescaped, b'?');
    let mut url = Bytes::new(Vec::with_capacity(host.len() + 1 + unescaped.len()));
    url.extend_from_slice(&host);
    append_path(path, &mut url);
    url.extend_from_slice(query);
    Ok(url)
}

/// Whether a canonical host is an address, or a name such as DNS has.
pub(super) fn is_plain_host(host: &[u8]) -> bool {
    host.starts_with(b"[") || host.iter().copied().all(is_name_byte)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b".-_".contains(&byte)
}

fn strip_scheme(url: &[u8]) -> Option<&[u8]> {
    // After these, browsers take any number of slashes.
    const WEB_SCHEMES: [&[u8]; 5] = [b"http", b"https", b"ftp", b"ws", b"wss"];
    if let Some(rest) = url.strip_prefix(b"//") {
        return Some(rest);
    }
    let (scheme, rest) = split_before(url, b':');
    let rest = rest.get(1..)?;
    if WEB_SCHEMES.iter().any(|web| web.eq_ignore_ascii_case(scheme)) {
        return Some(&rest[rest.iter().take_while(|&&byte| byte == b'/').count()..]);
    }
    let is_scheme = scheme.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+.-".contains(byte));
    rest.strip_prefix(b"//").filter(|_| is_scheme)
}

/// The host of an authority, without its user and port.
fn canonical_host(authority: &[u8], to_ascii: ToAscii) -> Option<Bytes> {
    let host = authority.rsplit(|&byte| byte == b'@').next()?;
    // Lists write an IPv6 address without brackets.
    let in_brackets = host.strip_prefix(b"[").map(|inside| split_before(inside, b']').0);
    if let Some(address) = parse_ipv6(in_brackets.unwrap_or(host)) {
        return Some(Bytes::new(address.into_bytes()));
    }
    let (name, port) = split_before(host, b':');
    if !port.iter().skip(1).all(u8::is_ascii_digit) {
        return None;
    }
    let mut name = unescape(name);
    if let Some(text) = str::from_utf8(&name).ok().filter(|text| !text.is_ascii()) {
        // A browser's parser is given nothing that it could take for another part of a URL.
        let is_name = text.bytes().all(|byte| !byte.is_ascii() || is_name_byte(byte));
        let ascii = Bytes::new(is_name.then(|| to_ascii(text))??.into_bytes());
        name = Some(ascii).filter(|ascii| ascii.iter().copied().all(is_name_byte))?;
    }
    name.make_ascii_lowercase();
    let labels: Vec<_> = name.split(|&byte| byte == b'.').filter(|it| !it.is_empty()).collect();
    let name = Bytes::new(labels.join(&b'.'));
    if name.is_empty() || name.iter().any(|byte| b"/?[*".contains(byte)) {
        return None;
    }
    Some(parse_ipv4(&name).map_or(name, |address| Bytes::new(address.to_string().into_bytes())))
}

/// The usual form of an IPv6 address, or of the IPv4 address that it only wraps.
fn parse_ipv6(text: &[u8]) -> Option<String> {
    const NAT64_PREFIX: u128 = 0x64_ff9b << 64;
    let address: Ipv6Addr = str::from_utf8(text).ok()?.parse().ok()?;
    let bits = address.to_bits();
    let translated = (bits >> 32 == NAT64_PREFIX).then_some(Ipv4Addr::from_bits(bits as u32));
    Some(match address.to_ipv4_mapped().or(translated) {
        Some(wrapped) => wrapped.to_string(),
        None => format!("[{address}]"),
    })
}

/// Reads one to four numbers in decimal, octal or hexadecimal. The last fills the bytes that are left.
fn parse_ipv4(host: &[u8]) -> Option<Ipv4Addr> {
    let parts = str::from_utf8(host).ok()?.split('.');
    let (count, mut address) = (parts.clone().count(), 0);
    for (at, part) in parts.enumerate() {
        let (digits, radix) = match part.strip_prefix("0x") {
            Some("") => ("0", 16),
            Some(digits) => (digits, 16),
            None => (part, if part.starts_with('0') { 8 } else { 10 }),
        };
        let number =
            u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
        let bits = if at + 1 == count { 32 - 8 * at } else { 8 };
        if count > 4 || number >> bits != 0 {
            return None;
        }
        address = address << bits | number;
    }
    Some(Ipv4Addr::from_bits(address as u32))
}

/// Undoes percent-escapes until none is left, in one pass: a decoded byte may end another escape.
fn unescape(text: &[u8]) -> Bytes {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut out = Bytes::new(Vec::with_capacity(text.len()));
    for &byte in text {
        out.push(byte);
        while let [.., b'%', high, low] = out[..]
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            let start = out.len() - 3;
            out.truncate(start);
            out.push((high << 4 | low) as u8);
        }
    }
    out
}

/// Resolves `.` and `..`, and collapses runs of slashes.
fn append_path(path: &[u8], url: &mut Vec<u8>) {
    let (mut segments, mut is_folder) = (Vec::new(), true);
    for segment in path.split(|&byte| byte == b'/') {
        is_folder = matches!(segment, b"" | b"." | b"..");
        match segment {
            b".." => drop(segments.pop()),
            _ if is_folder => {}
            _ => segments.push(segment),
        }
    }
    for segment in segments {
        url.push(b'/');
        url.extend_from_slice(segment);
    }
    url.extend(is_folder.then_some(b'/'));
}
