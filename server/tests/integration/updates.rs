//! `unasked update` and signatures, from the files to a client's results.

use std::fs;

use serde_json::{Value, json};
use unasked_core::password::HashKind;

use crate::support::{Output, Scratch, Server, numbered, unasked};

fn update(scratch: &Scratch, dataset: &str, add: &str, remove: &str, flags: &[&str]) -> Output {
    let [add, remove] =
        [("add", add), ("remove", remove)].map(|(name, text)| scratch.write(name, text));
    unasked(&["update", dataset, "--add", &add, "--remove", &remove]).args(flags).run()
}

fn info(dataset: &str) -> Value {
    unasked(&["info", dataset, "--json"]).run().exits(0).json_lines().remove(0)
}

/// One field of the result for each line.
fn ask(dataset: &str, command: &str, lines: &str, field: &str, flags: &[&str]) -> Value {
    let server = Server::start(&[dataset], &[]);
    let output = server.client(command, &["--json"]).args(flags).stdin(lines).run();
    assert!(output.status < 2, "{output:?}");
    output.json_lines().iter().map(|line| line[field].clone()).collect()
}

fn hashed(password: &str, count: usize) -> String {
    format!("{}:{count}", hex::encode_upper(HashKind::Sha1.digest(password.as_bytes()).as_bytes()))
}

fn counted_list(count: usize) -> String {
    numbered(count, |n| hashed(&format!("p{n}"), n + 1))
}

#[test]
fn hashes_are_added_changed_and_removed_in_every_form_of_dataset() {
    let forms: [&[&str]; 6] = [
        &[],
        &["--no-ledger"],
        &["--full-hashes"],
        &["--batch", "4"],
        &["--engine", "simple"],
        &["--layout", "fuse"],
    ];
    for flags in forms {
        let scratch = Scratch::new();
        let dataset = scratch.build("passwords", "passwords", counted_list(500), flags);
        let add = [hashed("new", 9), hashed("p1", 70_000), hashed("p2", 3)].join("\n");
        let done = update(&scratch, &dataset, &add, "p3\nnever there\n", &[]).exits(0);
        assert!(done.stdout.contains("1 added, 1 changed, 1 removed, 1 as they"), "{done:?}");
        done.says(&["1 record to remove could not be found"]);
        let counts = || ask(&dataset, "check", "new\np1\np2\np3\np499\n", "count", &[]);
        assert_eq!(counts(), json!([9, 70_000, 3, null, 500]), "{flags:?}");
        assert_eq!(info(&dataset)["records"], 500);
        unasked(&["verify", &dataset]).run().exits(0);
        unasked(&["rollback", &dataset]).run().exits(0);
        assert_eq!(counts(), json!([null, 2, 3, 4, 500]));
    }
}

#[test]
fn a_list_grows_far_past_its_size_and_new_passwords_rank_last() {
    let scratch = Scratch::new();
    let dataset = scratch.build("passwords", "passwords", "first\nsecond\n", &[]);
    update(&scratch, &dataset, &numbered(3000, |n| format!("p{n}")), "", &[]).exits(0);
    update(&scratch, &dataset, "last\nsecond\n", "first\n", &[]).exits(0);
    let ranks = ask(&dataset, "check", "first\nsecond\np0\np2999\nlast\n", "rank", &[]);
    assert_eq!(ranks, json!([null, 2, 3, 3002, 3003]));
}

#[test]
fn one_change_makes_one_segment_and_keeps_the_shape() {
    for flags in [&["--optimize", "bytes"][..], &["--optimize", "bytes", "--no-ledger"]] {
        let scratch = Scratch::new();
        let dataset = scratch.build("passwords", "passwords", counted_list(20_000), flags);
        let before = info(&dataset);
        let done = update(&scratch, &dataset, &hashed("new", 1), "", &[]).exits(0);
        assert!(done.stdout.contains("and 1 of its"), "{done:?}");
        assert_eq!(info(&dataset)["descriptor"], before["descriptor"]);
        assert_ne!(info(&dataset)["version"], before["version"]);
    }
}

#[test]
fn a_table_without_a_ledger_takes_a_few_percent_more_and_then_refuses() {
    let scratch = Scratch::new();
    let dataset = scratch.build("passwords", "passwords", counted_list(20_000), &["--no-ledger"]);
    let more = |from: usize, count| numbered(count, |n| hashed(&format!("q{}", from + n), n + 1));
    update(&scratch, &dataset, &more(0, 400), "", &[]).exits(0);
    let before = info(&dataset);
    update(&scratch, &dataset, &more(400, 4000), "", &[]).fails_with(&["no room", "build it anew"]);
    assert_eq!(info(&dataset), before);
    let lines = numbered(30, |n| format!("p{}", n * 600)) + "q399\nq400\n";
    let expected: Value =
        (0..30).map(|n| json!(n * 600 + 1)).chain([json!(400), json!(null)]).collect();
    assert_eq!(ask(&dataset, "check", &lines, "count", &[]), expected);
}

#[test]
fn tables_are_read_as_their_build_read_them() {
    let table =
        "note,word,meaning\n".to_owned() + &numbered(200, |n| format!("x,Key{n},value {n:03}"));
    let layouts: [&[&str]; 4] =
        [&["--layout", "buckets"], &["--layout", "fuse"], &["--layout", "cuckoo"], &["--protect"]];
    for layout in layouts {
        let scratch = Scratch::new();
        let flags = [&["--key", "word", "--value", "meaning", "--fold-case"], layout].concat();
        let dataset = scratch.build("table", "words", &table, &flags);
        let add = "meaning;word\nnew and much longer than the rest;fresh\nother;KEY1\n";
        update(&scratch, &dataset, add, "key2\nkey3\n", &[]).exits(0);
        update(&scratch, &dataset, "", "note,word\nx,key4\n", &[]).exits(0);
        let values = ask(&dataset, "get", "fresh\nkey1\nkey2\nkey3\nkey4\nkey5\n", "value", &[]);
        let long = "new and much longer than the rest";
        assert_eq!(values, json!([long, "other", null, null, null, "value 005"]), "{layout:?}");
    }
}

#[test]
fn the_key_is_found_in_another_column() {
    let scratch = Scratch::new();
    let dataset = scratch.build("table", "words", "word,meaning\nring,a set\n", &[]);
    update(&scratch, &dataset, "meaning,word\na grid,lattice\n", "", &[]).exits(0);
    assert_eq!(ask(&dataset, "get", "lattice\n", "value", &[]), json!(["a grid"]));
}

#[test]
fn files_arrays_and_credentials_are_updated() {
    let scratch = Scratch::new();
    for (name, text) in [("in/a.txt", "a"), ("in/b/c.txt", "c"), ("more/d.txt", "d")] {
        scratch.write(name, text);
    }
    let files = scratch.path("files");
    unasked(&["build", "files", &scratch.path("in"), "--out", &files]).run().exits(0);
    let changes = ["--add", &scratch.path("more"), "--remove", "-"];
    unasked(&["update", &files]).args(changes).stdin("./b/c.txt\n").run().exits(0);
    let found = ask(&files, "get", "a.txt\nb/c.txt\nd.txt\n", "found", &[]);
    assert_eq!(found, json!([true, false, true]));

    let array = scratch.build("array", "array", "aabb", &["--record-bytes", "2"]);
    update(&scratch, &array, "ccdd", "", &[]).exits(0);
    update(&scratch, &array, "", "aa", &[]).fails_with(&["only grows"]);
    let read = Server::start(&[&array], &[]).client("get", &["--index", "3"]).run().exits(0);
    assert_eq!(read.bytes, b"dd");

    let cheap = ["--slow-hash-memory", "8KiB"];
    let accounts = scratch.build("credentials", "accounts", "ann:one\nann:two\n", &cheap);
    update(&scratch, &accounts, "Ann:three\n", "ann:one\n", &[]).exits(0);
    let breached = ask(&accounts, "check", "one\ntwo\nthree\n", "breached", &["--username", "ann"]);
    assert_eq!(breached, json!([false, true, true]));
}

#[test]
fn an_update_that_fails_changes_nothing_and_says_why() {
    let scratch = Scratch::new();
    let dataset = scratch.build("table", "words", "word,meaning\na,1\n", &[]);
    let before = info(&dataset);
    update(&scratch, &dataset, "word,x,y\nb,1,2\n", "", &[]).fails_with(&["several columns"]);
    update(&scratch, &dataset, "", "a\n", &[]).fails_with(&["every record"]);
    let ledger = fs::read_dir(format!("{dataset}/ledger")).unwrap().next().unwrap().unwrap().path();
    fs::write(&ledger, "damaged").unwrap();
    let named = [ledger.to_str().unwrap()];
    update(&scratch, &dataset, "word,meaning\nb,2\n", "", &[]).fails_with(&named);
    unasked(&["verify", &dataset]).run().fails_with(&named);
    assert_eq!(info(&dataset), before);

    let bare = scratch.build("table", "bare", "word,meaning\na,1\n", &["--no-ledger"]);
    update(&scratch, &bare, "word,meaning\nb,2\n", "", &[]).fails_with(&["no ledger"]);
    let passwords = scratch.build("passwords", "passwords", "a\n", &[]);
    update(&scratch, &passwords, &format!("{}:3", "A".repeat(32)), "", &[]).fails_with(&["NTLM"]);
}

#[test]
fn a_pinned_key_follows_signed_updates_and_refuses_all_else() {
    for flags in [&[][..], &["--no-ledger"]] {
        let scratch = Scratch::new();
        let sign = ["--sign-key", &scratch.path("publisher.key")];
        let dataset =
            scratch.build("passwords", "passwords", counted_list(500), &[&sign, flags].concat());
        let key = info(&dataset)["publisher_key"].as_str().unwrap().to_owned();
        let pin = ["--publisher-key", &key];
        update(&scratch, &dataset, &hashed("new", 7), "", &[]).fails_with(&["--sign-key", &key]);
        update(&scratch, &dataset, &hashed("new", 7), "", &sign).exits(0);
        assert_eq!(
            ask(&dataset, "check", "new\np9\nabsent\n", "count", &pin),
            json!([7, 10, null])
        );

        let mistyped = ["--sign-key", &scratch.path("other.key")];
        scratch.try_build("passwords", "passwords", "a\n", &mistyped).fails_with(&["other.key"]);
        scratch.try_build("passwords", "passwords", "a\n", &[]).exits(0).says(&["will refuse"]);
        let check = Server::start(&[&dataset], &[]).client("check", &pin).stdin("new\n").run();
        check.fails_with(&["not signed"]);
    }
}
