//! The ways in which a breached password could pass for safe: a cut feed, a banned word that is
//! lost, a threshold, and a hash that is taken for a password.

use serde_json::{Value, json};
use unasked::client::Client;
use unasked_core::password::HashKind::{self, Ntlm, Sha1};

use crate::relay::Relay;
use crate::support::{Output, Scratch, Server, agent, numbered, unasked};

const BANNED_COUNT: u64 = (1 << 48) - 1;
const NO_LM: &str = "aad3b435b51404eeaad3b435b51404ee";

fn hash(kind: HashKind, password: &str) -> String {
    hex::encode_upper(kind.digest(password.as_bytes()).as_bytes())
}

/// The passwords `p0`, `p1` and so on, with the counts 1, 2 and so on, in order of hash.
fn feed(kind: HashKind, count: usize) -> Vec<String> {
    let line = |n| format!("{}:{}\n", hash(kind, &format!("p{n}")), n + 1);
    let mut lines: Vec<_> = (0..count).map(line).collect();
    lines.sort();
    lines
}

fn check(dataset: &str, lines: &str, flags: &[&str]) -> Vec<Value> {
    let server = Server::start(&[dataset], &[]);
    let output = server.client("check", &["--json"]).args(flags).stdin(lines).run();
    let results = output.json_lines();
    output.exits(results.iter().any(|result| result["breached"] == true).into());
    results
}

fn update(dataset: &str, flag: &str, lines: &str, flags: &[&str]) -> Output {
    unasked(&["update", dataset, flag, "-"]).args(flags).stdin(lines).run()
}

fn records(dataset: &str) -> Value {
    unasked(&["info", dataset, "--json"]).run().exits(0).json_lines()[0]["records"].clone()
}

fn result(breached: bool, count: impl Into<Value>, rank: impl Into<Value>) -> Value {
    json!({ "breached": breached, "count": count.into(), "rank": rank.into() })
}

fn absent() -> Value {
    result(false, (), ())
}

fn post(proxy: &Server, body: Value) -> (u16, Value) {
    let mut response = agent().post(format!("{}/check", proxy.url)).send(body.to_string()).unwrap();
    let json = serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap();
    (response.status().as_u16(), json)
}

#[test]
fn a_cut_feed_always_warns_and_replaces_a_whole_one_only_by_force() {
    let (scratch, lines) = (Scratch::new(), feed(Sha1, 2000));
    let build = |name, lines: &[String], flags: &[&str]| {
        scratch.try_build("passwords", name, lines.concat(), flags)
    };
    assert!(!build("served", &lines, &[]).exits(0).stderr.contains("cut short"));
    for cut in [&lines[..40], &lines[..800], &lines[..1900], &lines[100..]] {
        build("served", cut, &[]).fails_with(&["cut short", "stop short", "--force"]);
    }
    // The hashes that a filter leaves out still count towards the prefixes.
    build("served", &lines[..800], &["--min-count", "1990"]).fails_with(&["stop short"]);
    assert_eq!(records(&scratch.path("served")), 2000);

    build("new", &lines[..80], &[]).exits(0).says(&["cut short"]);
    let forced = build("served", &lines[..800], &["--force"]).exits(0);
    forced.says(&["cut short", "from 2,000 to 800 (-1,200)", "loses 1,200 records (60.0%)"]);
    build("served", &lines[..900], &[]).exits(0).says(&["cut short", "(+100)"]);
    build("served", &lines, &[]).exits(0);
    build("served", &lines[..900], &[]).fails_with(&["stop short"]);
}

#[test]
fn max_shrink_is_remembered_by_builds_and_updates_of_any_kind() {
    let scratch = Scratch::new();
    let table = |rows| "key,value\n".to_owned() + &numbered(rows, |n| format!("k{n},v"));
    let build = |rows, flags: &[&str]| scratch.try_build("table", "words", table(rows), flags);
    let dataset = scratch.build("table", "words", table(200), &[]);
    assert!(!build(190, &[]).exits(0).says(&["(-10)"]).stderr.contains("loses"));
    build(100, &[]).exits(0).says(&["warning: this version loses 90 records"]);
    build(95, &["--max-shrink", "5%"]).exits(0);
    build(80, &[]).fails_with(&["15 records (15.8%)", "--max-shrink is 5%"]);

    let remove = |rows, flags: &[&str]| {
        update(&dataset, "--remove", &numbered(rows, |n| format!("k{n}")), flags)
    };
    remove(10, &[]).fails_with(&["--max-shrink is 5%"]);
    assert_eq!(records(&dataset), 95);
    remove(2, &[]).exits(0).says(&["from 95 to 93 (-2)"]);
    remove(10, &["--force"]).exits(0).says(&["warning: this version loses 8"]);
    remove(30, &["--max-shrink", "30"]).exits(0);
    build(50, &[]).exits(0);
    build(10, &[]).fails_with(&["--max-shrink is 30%"]);
    build(10, &["--max-shrink", "101"]).fails_with(&["from 0 to 100"]);

    let in_place = ["--no-ledger", "--max-shrink", "0"];
    let dataset = scratch.build("passwords", "passwords", feed(Sha1, 100).concat(), &in_place);
    update(&dataset, "--remove", "p1\n", &[]).fails_with(&["--max-shrink is 0%"]);
}

#[test]
fn banned_words_last_through_updates_and_rebuilds_in_every_form_of_dataset() {
    let plain = numbered(300, |n| format!("p{n}")) + "acme\n";
    let counted = |kind| feed(kind, 300).concat() + &hash(kind, "acme") + ":1\n";
    let bare: String = plain.lines().map(|password| hash(Sha1, password) + "\n").collect();
    let (with_count, with_rank) = (result(true, 10, ()), result(true, (), 10));
    let forms: [(String, &[&str], &Value); 10] = [
        (counted(Sha1), &[], &with_count),
        (counted(Sha1), &["--no-ledger"], &with_count),
        (counted(Sha1), &["--full-hashes"], &with_count),
        (counted(Sha1), &["--layout", "fuse"], &with_count),
        (counted(Ntlm), &["--hash", "ntlm"], &with_count),
        (plain.clone(), &[], &with_rank),
        (plain, &["--full-hashes", "--hash", "ntlm"], &with_rank),
        (bare.clone(), &[], &result(true, (), ())),
        (bare.clone(), &["--no-ledger"], &result(true, (), ())),
        (bare, &["--full-hashes"], &result(true, (), ())),
    ];
    for (list, flags, listed) in forms {
        let scratch = Scratch::new();
        let words = ["--banned", &scratch.write("banned.txt", "acme\n")];
        let dataset = scratch.build("passwords", "passwords", &list, &[&words, flags].concat());
        let mut banned = result(true, listed["count"].as_u64().map(|_| BANNED_COUNT), ());
        banned["banned"] = true.into();
        let expected = [banned.clone(), banned, listed.clone(), absent()];

        update(&dataset, "--remove", "acme\np0\n", &[]).exits(0).says(&["stays banned"]);
        update(&dataset, "--add", "Acme2026!\nnew\n", &[]).exits(0);
        let results = check(&dataset, "acme\nAcme2026!\np9\np0\nnew\n", &[]);
        assert_eq!(results[..4], expected, "{flags:?}");
        assert_eq!(results[4]["rank"].is_null(), listed["rank"].is_null(), "{flags:?}");
        assert!(results[4]["breached"] == true && results[4].get("banned").is_none());

        scratch
            .try_build("passwords", "passwords", &list, flags)
            .exits(0)
            .says(&["Banning 1 word"]);
        assert_eq!(check(&dataset, "acme\nACME@123\np9\nacmes\n", &[]), expected, "{flags:?}");
    }
}

#[test]
fn a_ban_is_added_by_an_update_and_lifted_only_by_a_build() {
    let (scratch, list) = (Scratch::new(), feed(Sha1, 300).concat());
    let dataset = scratch.build("passwords", "passwords", &list, &["--max-shrink", "1"]);
    update(&dataset, "--banned", "acme\n", &[]).exits(0);
    update(&dataset, "--banned", "p7\n", &[]).exits(0).says(&["2 words"]);
    let banned = |lines| -> Value {
        check(&dataset, lines, &[]).iter().map(|it| it["banned"].clone()).collect()
    };
    assert_eq!(banned("acme1\np7\np8\n"), json!([true, true, null]));

    // Thousands of variants neither hide the fall of a short list, nor count as a fall themselves.
    let build =
        |list: &str, flags: &[&str]| scratch.try_build("passwords", "passwords", list, flags);
    build(&list, &[]).exits(0);
    build(&list, &["--min-count", "30"]).fails_with(&["loses 29 records"]);
    build(&list, &["--banned", &scratch.write("empty.txt", "\n")]).fails_with(&["empty.txt"]);
    let other = scratch.write("other.txt", "p7\n");
    build(&list, &["--banned", &other]).exits(0).says(&["lifts the ban on 1 word"]);
    build(&list, &["--top", "2", "--force"]).exits(0).says(&["298 skipped"]);
    assert_eq!(banned("acme1\np7\n"), json!([null, true]));
    assert_eq!(check(&dataset, "p298\np297\n", &[]), [result(true, 299, ()), absent()]);
    build(&list, &["--no-banned"]).exits(0);
    assert_eq!(check(&dataset, "p7\n", &[]), [result(true, 8, ())]);

    let bare = scratch.build("passwords", "bare", hash(Sha1, "x"), &[]);
    update(&bare, "--banned", "acme\n", &[]).fails_with(&["build it again with --banned"]);
    let table = scratch.build("table", "words", "key,value\na,1\n", &[]);
    update(&table, "--banned", "acme\n", &[]).fails_with(&["passwords"]);
    let many = numbered(2001, |n| format!("word{n}"));
    update(&dataset, "--banned", &many, &[]).fails_with(&["line 2001", "2,000 words"]);
}

#[test]
fn a_file_of_banned_words_is_read_as_people_save_it() {
    let scratch = Scratch::new();
    let text = "\u{feff}# Our names\r\n\r\n  Acme  \r\n\"Road Runner\",,\r\nanvil;rocket";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let words = ["--banned", &scratch.write("banned.txt", utf16)];
    let dataset = scratch.build("passwords", "passwords", "tulip\n", &words);
    let results = check(&dataset, "acme1\nRoadRunner!\nanvil\nRocket99\n# Our names\n", &[]);
    let breached: Value = results.iter().map(|result| result["breached"].clone()).collect();
    assert_eq!(breached, json!([true, true, true, true, false]));
}

#[test]
fn an_update_remembers_the_builds_min_count() {
    let scratch = Scratch::new();
    let list = feed(Sha1, 100).concat();
    let dataset = scratch.build("passwords", "passwords", list, &["--min-count", "10"]);
    let lines = [("rare", 9), ("common", 10), ("p50", 1)]
        .map(|(it, n)| format!("{}:{n}\n", hash(Sha1, it)));
    update(&dataset, "--add", &lines.concat(), &[]).exits(0).says(&["--min-count (2)"]);
    update(&dataset, "--add", "by hand\n", &[]).exits(0).says(&["count 1", "--banned"]);
    let expected = [absent(), result(true, 10, ()), result(true, 51, ()), result(true, 1, ())];
    assert_eq!(check(&dataset, "rare\ncommon\np50\nby hand\n", &[]), expected);
}

#[test]
fn a_threshold_lets_through_only_what_has_a_lower_count() {
    let scratch = Scratch::new();
    let flags = ["--banned", &scratch.write("banned.txt", "acme"), "--full-hashes"];
    let counts = scratch.build("passwords", "counts", feed(Sha1, 20).concat(), &flags);
    let ranks = scratch.build("passwords", "ranks", "p8\n", &[]);
    let server = Server::start(&[&counts, &ranks], &[]);
    let run = |command, dataset, least: u64, flags: &[&str], stdin| {
        let threshold = ["--dataset", dataset, "--min-count", &least.to_string()];
        server.client(command, &threshold).args(flags).stdin(stdin).run()
    };
    let (below, at) = (result(false, 9, ()), result(true, 10, ()));
    assert_eq!(
        run("check", "counts", 10, &["--json"], "p8\np9").exits(1).json_lines(),
        [below.clone(), at.clone()]
    );
    assert!(run("check", "counts", 10, &[], "p8").exits(0).stdout.contains("seen 9 times"));
    assert_eq!(
        run("check", "counts", u64::MAX, &[], "Acme1").exits(1).stdout,
        "breached: banned\n"
    );
    run("check", "ranks", u64::MAX, &[], "p8").exits(1);

    let vault = "name,username,password\nMail,ann,p8\n";
    assert_eq!(
        run("audit", "counts", 10, &["--json", "-"], vault).exits(0).json_lines()[0]["count"],
        9
    );
    run("audit", "counts", 9, &["-"], vault).exits(1);
    run("audit", "ranks", 99, &["-"], vault).exits(1);

    let proxy = server.client("proxy", &["--dataset", "counts"]).listen();
    assert_eq!(post(&proxy, json!({ "password": "p8", "min_count": 10 })), (200, below.clone()));
    let banned = json!({ "breached": true, "count": BANNED_COUNT, "rank": null, "banned": true });
    assert_eq!(post(&proxy, json!({ "password": "acme", "min_count": u64::MAX })).1, banned);
    let (_, list) = post(&proxy, json!({ "passwords": ["p8", "p9", "other"], "min_count": 10 }));
    assert_eq!(list, json!({ "breached": true, "results": [below, at, absent()] }));

    let acme = hash(Sha1, "acme");
    let mut range = agent().get(format!("{}/range/{}", proxy.url, &acme[..5])).call().unwrap();
    let lines = range.body_mut().read_to_string().unwrap();
    assert!(lines.lines().any(|line| line == format!("{}:{}", &acme[5..], i32::MAX)), "{lines}");
}

#[test]
fn hashes_are_checked_by_account_and_never_taken_for_passwords() {
    let scratch = Scratch::new();
    let dataset = scratch.build("passwords", "ntlm", feed(Ntlm, 20).concat(), &["--hash", "ntlm"]);
    let server = Server::start(&[&dataset], &[]);
    let check = |flags: &[&str], stdin: &str| server.client("check", flags).stdin(stdin).run();
    let [listed, other, empty] = ["p4", "other", ""].map(|it| hash(Ntlm, it).to_lowercase());
    let dump = format!(
        "[*] Dumping Domain Credentials\r\n\
         corp\\ann:1100:{NO_LM}:{listed}:::\r\n\
         corp\\bob:1101:{NO_LM}:{other}::: (status=Enabled)\r\n\r\n\
         Guest:501:{NO_LM}:{empty}:::\r\n\
         corp\\ann:aes128-cts-hmac-sha1-96:{other}\r\n"
    );
    let report =
        check(&["--hashes"], &dump).exits(1).says(&["2 lines", "Guest has an empty password"]);
    let expected =
        "corp\\ann: breached: seen 5 times\ncorp\\bob: not breached\nGuest: not breached\n";
    assert_eq!(report.stdout, expected);
    assert_eq!(
        check(&["--hashes", "--json"], &format!("ann:{listed}\n{other}")).exits(1).json_lines(),
        [json!({ "account": "ann", "breached": true, "count": 5, "rank": null }), absent()]
    );
    check(&["--hashes", "--min-count", "6"], &listed).exits(0);
    let refused = check(&["--hashes"], &format!("{other}\ntulip")).fails_with(&["line 2"]);
    assert!(!refused.stderr.contains("tulip") && refused.stdout.is_empty());
    check(&["--hashes"], "# nothing\n").fails_with(&["no hash"]);
    check(&["--hashes"], &hash(Sha1, "p4")).fails_with(&["holds NTLM"]);

    check(&[], &dump).fails_with(&["line 2", "pwdump", "--hashes"]);
    check(&[], &format!("{listed}\n{other}\n")).fails_with(&["--hashes", "--plain"]);
    check(&[], &listed).exits(0).says(&["warning", "line 1", "--hashes"]);
    assert_eq!(check(&["--plain"], &format!("{listed}\n{other}\n")).exits(0).stderr, "");

    let ntlm = Client::new(&server.url).unwrap().dataset("ntlm").unwrap();
    assert_eq!(ntlm.check_hash(&listed).unwrap(), ntlm.check_password("p4").unwrap());
    assert_eq!(ntlm.check_hash(&listed).unwrap().unwrap().count, Some(5));
    for wrong in ["p4", &hash(Sha1, "p4"), &"g".repeat(32)] {
        assert_eq!(ntlm.check_hash(wrong).unwrap_err().code(), "invalid-input");
    }
}

#[test]
fn a_hash_of_the_wrong_kind_is_an_error_that_the_server_cannot_see() {
    let scratch = Scratch::new();
    let dataset = scratch.build("passwords", "sha1", feed(Sha1, 20).concat(), &[]);
    let server = Server::start(&[&dataset], &[]);
    let relay = Relay::to(&server, |_| ());
    let traffic = |flags: &[&str], line: String, status| {
        relay.client("check", flags).stdin(line).run().exits(status);
        relay.take_traffic()
    };
    let of_a_password = traffic(&[], "p4".into(), 1);
    assert_eq!(traffic(&["--hashes"], hash(Sha1, "p4"), 1), of_a_password);
    assert_eq!(traffic(&["--hashes"], hash(Ntlm, "p4"), 2), of_a_password);

    let proxy = relay.client("proxy", &[]).listen();
    proxy.wait_for_log("/range will");
    relay.take();
    assert_eq!(post(&proxy, json!({ "hash": hash(Sha1, "p4") })), (200, result(true, 5, ())));
    let one_query = relay.take_traffic().split_off(1);
    for _ in 0..2 {
        let (status, problem) = post(&proxy, json!({ "hash": hash(Ntlm, "p4") }));
        assert_eq!((status, &problem["code"]), (400, &json!("invalid-input")));
        assert_eq!(relay.take_traffic(), one_query);
    }
}

#[test]
fn the_proxy_refuses_unclear_questions_and_says_when_to_ask_again() {
    let scratch = Scratch::new();
    let server = Server::start(&[&scratch.build("passwords", "list", "tulip\n", &[])], &[]);
    let proxy = server.client("proxy", &[]).listen();
    for body in [
        json!({}),
        json!({ "passwords": [] }),
        json!({ "passwords": vec!["tulip"; 1001] }),
        json!({ "passwords": "tulip" }),
        json!({ "password": "tulip", "passwords": ["tulip"] }),
        json!({ "password": "tulip", "min_count": -1 }),
        json!({ "hash": "tulip" }),
        json!({ "hash": hash(Sha1, "tulip"), "username": "ann" }),
    ] {
        let (status, problem) = post(&proxy, body);
        assert!(status == 400 && !problem.to_string().contains("tulip"), "{problem}");
    }

    let failing = Relay::to(&server, |one| one.status = if one.is_query() { 500 } else { 200 });
    let (status, problem) =
        post(&failing.client("proxy", &[]).listen(), json!({ "passwords": ["a", "b"] }));
    assert_eq!((status, &problem["safe_to_retry"]), (502, &json!(true)));
    let (_, problem) = post(&proxy, json!({ "hash": hash(Ntlm, "tulip") }));
    assert_eq!(problem["safe_to_retry"], false);
}
