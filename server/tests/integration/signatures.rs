//! What a host can do to a client that pins the publisher's key, with real builds and updates.

use std::fs;

use serde_json::{Value, json};
use unasked::client::{Client, Options};

use crate::relay::Relay;
use crate::support::{Output, Scratch, Server, numbered, unasked, wait_until};

fn info(dataset: &str) -> Value {
    unasked(&["info", dataset, "--json"]).run().exits(0).json_lines().remove(0)
}

/// A publisher with a key, and a client that pins it and keeps its state between runs.
struct Pinned {
    scratch: Scratch,
    key_file: String,
}

impl Pinned {
    fn new() -> Self {
        let scratch = Scratch::new();
        Self { key_file: scratch.path("publisher.key"), scratch }
    }

    fn build(&self, kind: &str, name: &str, contents: &str, flags: &[&str]) -> String {
        self.scratch.build(kind, name, contents, &[&["--sign-key", &self.key_file], flags].concat())
    }

    fn run(&self, command: &str, dataset: &str, flags: &[&str], stdin: &str) -> Output {
        unasked(&[command, dataset, "--sign-key", &self.key_file]).args(flags).stdin(stdin).run()
    }

    fn ask(&self, url: &str, dataset: &str, arguments: &[&str], stdin: &str) -> Output {
        let key = info(dataset)["publisher_key"].as_str().unwrap().to_owned();
        let pin =
            ["--url", url, "--publisher-key", &key, "--state-folder", &self.scratch.path("state")];
        unasked(arguments).args(pin).stdin(stdin).run()
    }

    fn check(&self, dataset: &str, password: &str) -> Output {
        self.ask(&Server::start(&[dataset], &[]).url, dataset, &["check"], password)
    }

    /// Copies a dataset as a host would keep it, to serve later under any name.
    fn keep(&self, dataset: &str, to: &str) -> String {
        for entry in fs::read_dir(format!("{dataset}/segments")).unwrap().map(Result::unwrap) {
            let name = format!("{to}/segments/{}", entry.file_name().display());
            self.scratch.write(&name, fs::read(entry.path()).unwrap());
        }
        let manifest = fs::read(format!("{dataset}/manifest.json")).unwrap();
        self.scratch.write(&format!("{to}/manifest.json"), manifest);
        self.scratch.path(to)
    }
}

const WEEK: [&str; 2] = ["--valid-for", "7d"];

/// A host answers from the old table under the new descriptor. If that gave any result, the host
/// could equally answer one of a key's fetches from each version, and hide a key that had moved.
#[test]
fn rows_from_before_an_update_are_errors_on_a_layout_with_several_fetches() {
    for expiry in [&[][..], &WEEK] {
        let pinned = Pinned::new();
        let table = format!("k,v\n{}", numbered(300, |n| format!("key{n},{n}")));
        let dataset =
            pinned.build("table", "words", &table, &[&["--layout=cuckoo"], expiry].concat());
        let old = std::sync::Arc::new(Server::start(&[&pinned.keep(&dataset, "old/words")], &[]));
        let before = info(&dataset)["descriptor"].as_str().unwrap().to_owned();
        pinned.run("update", &dataset, &["--add", "-"], "k,v\na,1\nb,2\nc,3\n").exits(0);
        assert_ne!(info(&dataset)["descriptor"], before);
        let new = Server::start(&[&dataset], &[]);
        pinned.ask(&new.url, &dataset, &["get", "key7", "a"], "").exits(0);

        let shape_id = blake3::hash(&hex::decode(before).unwrap());
        // The relay's thread never ends, so a server that it owned would outlive the tests.
        let borrowed = std::sync::Arc::downgrade(&old);
        let host = Relay::to(&new, move |one| {
            if one.is_query() {
                let query = [&one.body[..4], &shape_id.as_bytes()[..16], &one.body[20..]].concat();
                let reply = borrowed.upgrade().unwrap().post("/v1/datasets/words/query", &query);
                assert_eq!(reply.status, 200, "the two tables must have one shape");
                one.reply = reply.body;
                one.reseal();
            }
        });
        let keys = numbered(20, |n| format!("key{n}"));
        let output = pinned.ask(&host.url, &dataset, &["get", "--json"], &keys);
        let lines = output.fails_with(&["20 lookups failed", "signature"]).json_lines();
        assert!(lines.iter().all(|line| line["safe_to_retry"] == false));
    }
}

#[test]
fn an_older_version_a_sibling_and_the_old_format_are_refused() {
    for flags in [&[][..], &["--no-ledger"]] {
        let pinned = Pinned::new();
        let dataset = pinned.build("passwords", "list", "123456\n", flags);
        let without_expiry = pinned.keep(&dataset, "plain/list");
        let signed = [&["--sign-key", &pinned.key_file], flags, &WEEK].concat();
        pinned.scratch.try_build("passwords", "list", "123456\n", &signed).says(&["never expire"]);
        let older = pinned.keep(&dataset, "older/list");
        pinned.check(&older, "leaked").exits(0);

        pinned.run("update", &dataset, &["--add", "-"], "leaked\n").exits(0);
        pinned.check(&dataset, "leaked").exits(1);
        pinned.check(&older, "leaked").fails_with(&["older version"]);
        pinned.check(&without_expiry, "leaked").fails_with(&["without the expiry"]);
        let sibling = pinned.build("passwords", "sibling", "123456\n", &WEEK);
        let posing = pinned.keep(&sibling, "posing/list");
        pinned.check(&posing, "leaked").fails_with(&["another name"]);
        let address = format!("file://{}", pinned.scratch.path("bucket/list"));
        unasked(&["publish", &sibling, &address]).run().exits(0).says(&["under the name"]);

        // Only the publisher can go back, and clients follow.
        let newer = pinned.keep(&dataset, "newer/list");
        unasked(&["rollback", &dataset]).run().fails_with(&["--sign-key"]);
        pinned.run("rollback", &dataset, &[], "").exits(0);
        pinned.check(&dataset, "leaked").exits(0);
        pinned.check(&newer, "leaked").fails_with(&["older version"]);
        Server::start(&[&newer], &[]).client("check", &[]).stdin("leaked").run().exits(1);
    }
}

#[test]
fn an_expired_dataset_is_an_error_until_it_is_signed_again() {
    let pinned = Pinned::new();
    let dataset = pinned.build("passwords", "list", "hunter2\n", &WEEK);
    let (server, before) =
        (Server::start(&[&dataset], &["--reload-interval", "20ms"]), info(&dataset));
    let mut options = Options::default();
    options.publisher_key = hex::FromHex::from_hex(before["publisher_key"].as_str().unwrap()).ok();
    let client = Client::with_options(&server.url, options).unwrap();

    pinned.run("sign", &dataset, &["--valid-for", "4s"], "").exits(0);
    let sequence = info(&dataset)["sequence"].to_string();
    wait_until("it is served", || server.get("/v1/datasets/list").text().contains(&sequence));
    // On a slow machine it may have expired already.
    let held = client.dataset("list");
    let outcome = || held.as_ref().map_err(Clone::clone)?.check_password("hunter2");
    wait_until("it expires", || outcome().is_err_and(|error| error.code() == "outdated"));
    pinned.check(&dataset, "hunter2").fails_with(&["expired"]);

    assert!(pinned.run("sign", &dataset, &WEEK, "").exits(0).stdout.contains("until"));
    assert_eq!(info(&dataset)["version"], before["version"]);
    pinned.check(&dataset, "hunter2").exits(1);
    if held.is_ok() {
        wait_until("the client recovers", || outcome().is_ok_and(|breach| breach.is_some()));
    }
}

#[test]
fn credentials_and_protected_tables_are_signed_only_with_an_expiry() {
    let pinned = Pinned::new();
    let refused = ["--sign-key", &pinned.key_file, "--protect"];
    pinned.scratch.try_build("table", "words", "k,v\na,1\n", &refused).fails_with(&["--valid-for"]);
    pinned.scratch.try_build("table", "words", "k,v\na,1\n", &WEEK).fails_with(&["--sign-key"]);

    let words = pinned.build("table", "words", "k,v\na,1\n", &["--protect", "--valid-for=1h"]);
    let cheap = ["--slow-hash-memory=8KiB", "--valid-for=1h"];
    let pairs = pinned.build("credentials", "pairs", "ann:one\n", &cheap);
    pinned.run("update", &words, &["--add", "-"], "k,v\nb,2\n").exits(0);
    pinned.run("update", &pairs, &["--add", "-"], "ann:two\n").exits(0);
    let server = Server::start(&[&words, &pairs], &[]);
    let field = |output: Output, name: &str| -> Value {
        output.exits(1).json_lines().iter().map(|line| line[name].clone()).collect()
    };
    let got = pinned.ask(&server.url, &words, &["get", "--json", "a", "b", "c"], "");
    assert_eq!(field(got, "value"), json!(["1", "2", null]));
    let check = ["check", "--json", "--username", "ann"];
    let checked = pinned.ask(&server.url, &pairs, &check, "one\ntwo\nthree\n");
    assert_eq!(field(checked, "breached"), json!([true, true, false]));
}

#[test]
fn only_a_dataset_that_expires_is_renewed_and_only_with_its_key() {
    let (pinned, other) = (Pinned::new(), Pinned::new());
    let lasting = pinned.build("passwords", "lasting", "a\n", &[]);
    for flags in [&[][..], &WEEK] {
        pinned.run("sign", &lasting, flags, "").fails_with(&["build it with --valid-for"]);
    }
    let expiring = other.build("passwords", "expiring", "a\n", &WEEK);
    pinned.run("sign", &expiring, &[], "").fails_with(&["needs the --sign-key"]);
    assert_eq!([&lasting, &expiring].map(|dataset| info(dataset)["format"].clone()), [1, 2]);
}
