//! `unasked proxy`, as a program in another language sees it.

use serde_json::{Value, json};

use crate::relay::Relay;
use crate::support::{Scratch, Server, agent};

/// "tulip", a neighbour of it, and "daisy".
const HASHES: &str = "A1B39DD41FB439C6EEB61BBE84136C182CEA04FC:1352\n\
                      A1B3900000000000000000000000000000000001:2\n\
                      0F91787C8088296EA1439E159E4845B7B4CB5DF5:7\n";

fn get(proxy: &Server, path: &str, headers: &[(&str, &str)]) -> (u16, String) {
    let request = agent().get(format!("{}{path}", proxy.url));
    let request =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    let mut response = request.call().unwrap();
    assert_eq!(response.headers()["cache-control"], "no-store");
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}

fn check(proxy: &Server, body: &str) -> (u16, Value) {
    let mut response = agent().post(format!("{}/check", proxy.url)).send(body).unwrap();
    let json = serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap();
    (response.status().as_u16(), json)
}

#[test]
fn it_checks_passwords_and_serves_ranges() {
    let scratch = Scratch::new();
    let sha1 = scratch.build("passwords", "sha1", HASHES, &["--full-hashes"]);
    let ntlm =
        scratch.build("passwords", "ntlm", "a\npassword", &["--full-hashes", "--hash", "ntlm"]);
    let pairs = scratch.build("credentials", "pairs", "ann:x", &["--slow-hash-memory", "8KiB"]);
    let server = Server::start(&[&sha1, &ntlm, &pairs], &[]);
    let proxy = server.client("proxy", &[]).listen();

    let breached = json!({ "breached": true, "count": 1352, "rank": null });
    assert_eq!(check(&proxy, r#"{"password":"tulip"}"#), (200, breached));
    assert_eq!(check(&proxy, r#"{"password":"password"}"#).1["breached"], false);
    assert_eq!(check(&proxy, r#"{"password":"password","dataset":"ntlm"}"#).1["rank"], 2);
    assert_eq!(check(&proxy, r#"{"password":"x","username":"Ann"}"#).1["breached"], true);
    for body in ["tulip", r#"{"password":["tulip"]}"#, r#"{"password":"x","user":"tulip"}"#] {
        let (status, problem) = check(&proxy, body);
        assert!(status == 400 && !problem.to_string().contains("tulip"), "{problem}");
    }

    let range = "00000000000000000000000000000000001:2\r\nDD41FB439C6EEB61BBE84136C182CEA04FC:1352";
    assert_eq!(get(&proxy, "/range/a1b39", &[]), (200, range.into()));
    // A list has ranks, and a count of 0 would mean "not breached".
    assert_eq!(get(&proxy, "/range/8846F?mode=ntlm", &[]).1, "7EAEE8FB117AD06BDD830B7586C:1");
    assert_eq!(get(&proxy, "/range/00000", &[]).1[35..], *":0");
    let (_, padded) = get(&proxy, "/range/A1B39", &[("Add-Padding", "true")]);
    let lines: Vec<_> = padded.split("\r\n").collect();
    assert!((800..=1000).contains(&lines.len()) && lines.is_sorted());
    let real: Vec<_> = lines.into_iter().filter(|line| line[35..] != *":0").collect();
    assert_eq!(real.join("\r\n"), range);
    for prefix in ["A1B3", "A1B39D", "+1B39", "ZZZZZ"] {
        assert_eq!(get(&proxy, &format!("/range/{prefix}"), &[]).0, 400);
    }
    assert!(!proxy.log().contains("tulip"));
}

#[test]
fn it_looks_up_keys_and_keeps_404_for_absent_ones() {
    let scratch = Scratch::new();
    let words = scratch.build("table", "words", "k,v\na/b ü?,<b>\n", &[]);
    let array = scratch.build("array", "array", "abcdef", &["--record-bytes", "2"]);
    let list = scratch.build("passwords", "list", "x", &[]);
    let server = Server::start(&[&words, &array, &list], &[]);
    let proxy = server.client("proxy", &[]).listen();
    let get = |path| get(&proxy, path, &[]);

    let found = r#"{"key":"a/b ü?","found":true,"value":"<b>"}"#;
    assert_eq!(get("/lookup/words/a/b%20%C3%BC%3F"), (200, found.into()));
    assert_eq!(get("/lookup/words/a%2Fb%20%C3%BC%3F?raw"), (200, "<b>".into()));
    assert_eq!(get("/lookup/words/a"), (404, r#"{"key":"a","found":false,"value":null}"#.into()));
    assert_eq!(get("/lookup/array/2?raw"), (200, "ef".into()));
    for path in
        ["/lookup/wards/a", "/lookup/array/a", "/lookup/words/%FF", "/lookup/words/a?b", "/x"]
    {
        assert_eq!(get(path).0, 400, "{path}");
    }
    let (status, problem) = get("/range/00000");
    assert!(status == 400 && problem.contains("--full-hashes"), "{problem}");

    let spoiling = Relay::to(&server, |one| one.reply[50] ^= u8::from(one.is_query()));
    let proxy = spoiling.client("proxy", &[]).listen();
    assert_eq!(self::get(&proxy, "/lookup/words/a", &[]).0, 502);
    let (status, problem) = check(&proxy, r#"{"password":"y"}"#);
    assert_eq!((status, &problem["code"]), (502, &json!("invalid-answer")));
}

#[test]
fn it_refuses_foreign_hosts_and_origins() {
    let scratch = Scratch::new();
    let server = Server::start(&[&scratch.build("table", "words", "k,v\na,1\n", &[])], &[]);
    let relay = Relay::to(&server, |_| ());
    let flags =
        ["--allow-host", "sidecar", "--allow-origin", "https://app.example,https://*.app.example"];
    let proxy = relay.client("proxy", &flags).listen();
    proxy.wait_for_log("/range will answer 400");
    relay.take();
    let status = |header| get(&proxy, "/lookup/words/a", &[header]).0;
    for header in [
        ("Host", "rebound.example"),
        ("Host", "localhost.rebound.example:8081"),
        ("Host", "127.0.0.1.rebound.example"),
        ("Origin", "https://page.example"),
        ("Origin", "https://app.example.page.example"),
        ("Origin", "http://localhost:3000"),
        ("Origin", "null"),
        ("Sec-Fetch-Site", "cross-site"),
    ] {
        assert_eq!(status(header), 403, "{header:?}");
    }
    assert!(relay.take().is_empty());
    for header in [
        ("Host", "localhost:8081"),
        ("Host", "[::1]:8081"),
        ("Host", "sidecar"),
        ("Origin", "https://app.example"),
        ("Origin", "https://www.app.example"),
        ("Origin", &proxy.url),
        ("Sec-Fetch-Site", "none"),
    ] {
        assert_eq!(status(header), 200, "{header:?}");
    }
}
