//! `build`, `plan`, `check`, `get` and `audit`, as their users see them.

use std::fs;

use serde_json::{Value, json};
use unasked_core::engine::registry::{ENGINES, Listing};

use crate::support::{Scratch, Server, numbered, unasked};

const CHEAP_HASH: [&str; 4] = ["--slow-hash-memory", "8KiB", "--slow-hash-passes", "1"];

fn words(count: usize) -> String {
    format!("word,meaning\n{}", numbered(count, |n| format!("w{n},meaning {n}")))
}

/// Builds a table, passwords and credentials on an engine, and asks each.
fn look_up_through(engine: &Listing, kinds: &[&str]) {
    let (scratch, name) = (Scratch::new(), engine.name);
    let build = |&kind: &&str| match kind {
        "table" => scratch.build(kind, kind, words(20), &["--engine", name]),
        "passwords" => scratch.build(kind, kind, "a\nb\n", &["--engine", name]),
        _ => scratch.build(kind, kind, "ann:b\n", &[&CHEAP_HASH[..], &["--engine", name]].concat()),
    };
    let datasets: Vec<_> = kinds.iter().map(build).collect();
    let server = Server::start(&datasets.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
    let ask = |command, flags: &[&str], stdin| {
        server.client(command, &["--allow-engine", name]).args(flags).stdin(stdin).run()
    };
    for &kind in kinds {
        let (output, expected) = match kind {
            "table" => (ask("get", &[], "w19\nw20"), "meaning 19\n\n"),
            "passwords" => {
                (ask("check", &[], "c\nb"), "not breached\nbreached: number 2 in the list\n")
            }
            _ => (ask("check", &["--username", "Ann"], "c\nb"), "not breached\nbreached\n"),
        };
        assert_eq!(output.exits(1).stdout, expected, "{name}");
    }
    if !engine.allowed_by_default {
        server.client("get", &["w1"]).run().fails_with(&[name, "--allow-engine"]);
    }
}

#[test]
fn an_engine_of_each_family_serves_a_table() {
    let families = ENGINES.chunk_by(|a, b| a.family == b.family);
    families.for_each(|family| look_up_through(&family[family.len() / 2], &["table"]));
}

#[test]
#[ignore = "slow"]
fn every_engine_serves_every_kind() {
    for engine in ENGINES {
        look_up_through(engine, &["table", "passwords", "credentials"]);
    }
}

#[test]
fn check_reports_counts_and_exits_by_what_it_found() {
    let scratch = Scratch::new();
    let hashes = "A1B39DD41FB439C6EEB61BBE84136C182CEA04FC:1352\n\
                  0F91787C8088296EA1439E159E4845B7B4CB5DF5:7\n\
                  DA39A3EE5E6B4B0D3255BFEF95601890AFD80709:9\n";
    scratch.try_build("passwords", "top", hashes, &["--top", "2"]).exits(0).says(&["1 skipped"]);
    let server = Server::start(&[&scratch.path("top")], &[]);
    let check = |flags: &[&str], stdin| server.client("check", flags).stdin(stdin).run();
    assert_eq!(
        check(&["--json"], "tulip\r\n").exits(1).stdout,
        "{\"breached\":true,\"count\":1352,\"rank\":null}\n"
    );
    assert_eq!(
        check(&[], "tulip\n\ndaisy").exits(1).stdout,
        "breached: seen 1,352 times\nbreached: seen 9 times\nnot breached\n"
    );
    check(&[], "tulip ").exits(0);
    check(&[], "").fails_with(&["standard input is empty"]);
    check(&["--dataset", "pot"], "x").fails_with(&["\"pot\"", "\"top\""]);
    check(&["--username", "ann"], "x").fails_with(&["no credentials dataset"]);
}

#[test]
fn files_and_records_come_back_byte_for_byte() {
    let scratch = Scratch::new();
    let binary: Vec<u8> = (0..=255).cycle().take(3000).collect();
    scratch.write("site/img/Zu\u{308}rich.bin", &binary);
    scratch.write("site/empty", "");
    scratch.write("site/.env", "secret");
    let build =
        |out| unasked(&["build", "files", &scratch.path("site"), "--out", &scratch.path(out)]);
    build("site/files").run().fails_with(&["inside the input"]);
    build("files").run().exits(0).says(&[".env"]);
    let array = scratch.build("array", "array", &binary, &["--record-bytes", "100"]);
    let server = Server::start(&[&scratch.path("files"), &array], &[]);
    let get = |arguments: &[&str]| server.client("get", arguments).run();

    assert_eq!(get(&["img/Zürich.bin"]).exits(0).bytes, binary);
    assert_eq!(get(&["empty"]).exits(0).bytes, b"");
    get(&[".env"]).exits(1).says(&["not found"]);
    assert_eq!(get(&["--index", "29"]).exits(0).bytes, binary[2900..]);
    let lines = get(&["--index", "--json", "1", "30"]).exits(1).json_lines();
    assert_eq!(lines[0]["encoding"], "base64");
    assert!(lines[0]["value"].as_str().unwrap().starts_with("ZGVm"));
    assert_eq!(lines[1], json!({ "key": "30", "found": false, "value": null }));
    get(&["--index", "first"]).fails_with(&["needs a number"]);
    assert_eq!(get(&[]).exits(0).stdout, "");
}

#[test]
fn a_batch_takes_any_number_of_keys() {
    let scratch = Scratch::new();
    let table = scratch.build("table", "words", words(3000), &["--batch", "8"]);
    let server = Server::start(&[&table], &[]);
    for numbers in [vec![7], vec![5, 5, 3000, 5], (2990..3010).collect()] {
        let keys = numbers.iter().map(|n| format!("w{n}"));
        let lines = server.client("get", &["--json"]).args(keys).run().json_lines();
        let expected = numbers.iter().map(|&n| json!((n < 3000).then(|| format!("meaning {n}"))));
        let values = lines.into_iter().map(|line| line["value"].clone());
        assert_eq!(values.collect::<Value>(), expected.collect::<Value>());
    }
    let fuse = ["--batch", "8", "--layout", "fuse"];
    scratch.try_build("table", "no", words(99), &fuse).fails_with(&["cannot be batched"]);
}

#[test]
fn credentials_match_only_as_a_pair() {
    let scratch = Scratch::new();
    let list = "Alice@Example.org :pa:ss\nbob;hunter2\nalice@example.org:pa:ss\nno separator\n";
    let build = scratch.try_build("credentials", "pairs", list, &CHEAP_HASH).exits(0);
    build.says(&["1 merged, 1 skipped", "line 4", "Hashing 2 pairs", "pairs.oprf-key"]);
    let server = Server::start(&[&scratch.path("pairs")], &["--oprf-rate-limit", "40/hour"]);
    let check =
        |name, stdin: &str| server.client("check", &["--username", name]).stdin(stdin).run();
    check(" ALICE@example.org", "pa:ss").exits(1);
    check("bob", "hunter2").exits(1);
    check("bob", "pa:ss\nHunter2\nhunter2 ").exits(0);
    assert_eq!(check("bob", &"guess\n".repeat(40)).fails_with(&["429"]).stdout, "");
}

#[test]
fn a_protected_table_opens_by_key_and_holds_nothing_in_clear() {
    let scratch = Scratch::new();
    let table = "name,note\nRumpelstiltskin,straw into gold\n";
    let flags = ["--protect", "--fold-case"];
    let server = Server::start(&[&scratch.build("table", "sealed", table, &flags)], &[]);
    let output = server.client("get", &["RUMPELSTILTSKIN", "Tom"]).run();
    assert_eq!(output.exits(1).stdout, "straw into gold\n\n");
    for (_, bytes) in snapshot(&scratch.path("sealed")) {
        let text = String::from_utf8_lossy(&bytes).to_lowercase();
        assert!(!text.contains("rumpel") && !text.contains("straw"));
    }
}

fn snapshot(folder: &str) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.map(|entry| (entry.path().into(), fs::read(entry.path()).unwrap_or_default())).collect()
}

#[test]
fn a_failed_build_leaves_the_dataset_as_it_was() {
    let scratch = Scratch::new();
    let table = scratch.build("table", "words", words(10), &[]);
    let before = snapshot(&table);
    let late_conflict = words(5000) + "w1,another\n";
    scratch.try_build("table", "words", late_conflict, &[]).fails_with(&["line 3", "line 5002"]);
    scratch.try_build("table", "words", "k,v\n", &[]).fails_with(&["no records"]);
    scratch.try_build("table", "words", words(9), &["--layout", "array"]).fails_with(&["array"]);
    assert!(snapshot(&table) == before);
}

#[test]
fn an_audit_names_entries_and_prints_no_password() {
    let scratch = Scratch::new();
    let server = Server::start(&[&scratch.build("passwords", "list", "x\nhunter2\n", &[])], &[]);
    let vault = "name,url,username,password\n\
                 Bank\x1b[2J,https://bank.example,ann,hunter2\n\
                 ,https://ann:s3cret@mail.example/a@b,ann,s3cret\n\
                 Shop,,bob,s3cret\n\
                 Fine,,bob,unique\n\
                 Note,,,\n";
    let audit = |flags: &[&str]| server.client("audit", flags).stdin(vault).run().exits(1);
    assert_eq!(
        audit(&["-"]).stdout,
        "#2 Bank\\u{1b}[2J (ann)\n    breached: number 2 in the list\n\
         #3 https://mail.example/a@b (ann)\n    reused: the same as #4\n\
         #4 Shop (bob)\n    reused: the same as #3\n\
         #6 Note\n    skipped: no password\n\
         4 passwords: 1 breached, 2 reused; 1 skipped\n"
    );
    let output = audit(&["-", "--json"]);
    assert_eq!(output.json_lines()[2]["reused_with"], json!([3]));
    assert!(["hunter2", "s3cret", "unique"].iter().all(|word| !output.stdout.contains(word)));
}

#[test]
fn a_plan_lists_every_engine_and_foretells_the_traffic() {
    let plans = unasked(&["plan", "--size", "1GiB", "--json"]).run().exits(0).json_lines();
    let engines: Vec<_> = plans.iter().map(|plan| plan["engine"].as_str().unwrap()).collect();
    assert_eq!(engines, ENGINES.iter().map(|listing| listing.name).collect::<Vec<_>>());
    assert_eq!(plans[0]["everything_bytes"], 1 << 30);
    assert_eq!(plans[0]["warnings"], json!([]));
    assert!(plans.iter().any(|plan| plan["warnings"][0].is_string()));
    assert!(plans.iter().any(|plan| plan["error"].is_string()));

    let (scratch, engine) = (Scratch::new(), ENGINES[0].name);
    let plan = |flags: &[&str]| {
        let plan = unasked(&["plan", "table", "-", "--engine", engine]).args(flags);
        plan.stdin(words(500)).run().exits(0)
    };
    assert!(plan(&[]).says(&["downloading everything is cheaper"]).stdout.contains("download all"));
    let planned = &plan(&["--json"]).json_lines()[0];
    let server = Server::start(&[&scratch.build("table", "words", words(500), &[])], &[]);
    let relay = crate::relay::Relay::to(&server, |_| ());
    relay.client("get", &["w1"]).run().exits(0);
    let (_, up, down) = relay.take_traffic().pop().unwrap();
    for (field, sent) in [("upload_bytes", up), ("download_bytes", down)] {
        let ratio = sent as f64 / planned[field].as_f64().unwrap();
        assert!((0.8..1.25).contains(&ratio), "{field}: {sent}, and planned {planned}");
    }
}

#[test]
fn a_list_too_large_for_the_machine_is_refused_at_its_first_line() {
    let scratch = Scratch::new();
    let built = scratch.try_build("passwords", "passwords", "one\n", &["--expect", "1e11"]);
    built.fails_with(&["Expecting about 100,000 million", "the build needs about"]);
}

#[test]
fn a_wrong_flag_or_setting_exits_with_2() {
    unasked(&["build", "table", "-", "-o", "x", "--engine", "paked"]).run().fails_with(&["packed"]);
    unasked(&["plan"]).run().fails_with(&["--records"]);
    let plan = unasked(&["plan", "--records", "9"]).env("UNASKED_KERNEL", "mmx");
    plan.run().fails_with(&["UNASKED_KERNEL", "portable"]);
}
