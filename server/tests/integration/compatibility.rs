//! Datasets and messages that a release stored. They must open, answer and decode for good.
//!
//! `UNASKED_RECORD_FIXTURES=1` records those that are missing. It never replaces one.

use std::fs;
use std::path::{Path, PathBuf};

use unasked_core::engine::registry::ENGINES;
use unasked_core::password::Measure;
use unasked_core::protocol::{
    Client, ClientOptions, Content, Freshness, KeyReader, KeyRule, Lookup, Question, Reveal, Route,
};

use crate::support::{Scratch, Server, numbered, unasked};

const TABLE: &str = "key,value\nring,yes\nfield,no\n";
const CHEAP_HASH: &str = "--slow-hash-memory=8KiB";

/// A name, a kind, the input and the flags of its build.
type Fixture = (&'static str, &'static str, &'static str, Vec<&'static str>);

fn fixtures() -> Vec<Fixture> {
    let engines = ENGINES.iter().map(|engine| {
        (
            engine.name,
            "table",
            TABLE,
            vec!["--engine", engine.name, "--layout=buckets", "--optimize=bytes"],
        )
    });
    let others = [
        ("fuse", "table", TABLE, vec!["--layout=fuse"]),
        ("cuckoo", "table", TABLE, vec!["--layout=cuckoo"]),
        ("batch", "table", TABLE, vec!["--batch=2"]),
        ("protected", "table", TABLE, vec!["--protect", "--engine=frodo"]),
        ("signed", "table", TABLE, vec!["--sign-key=signed.key", "--engine=frodo"]),
        ("array", "array", "no yes", vec!["--record-bytes=3"]),
        ("passwords", "passwords", "field\nring\n", vec!["--no-ledger"]),
        ("full-hashes", "passwords", "field\nring\n", vec!["--full-hashes", "--engine=frodo"]),
        ("credentials", "credentials", "ann:ring\n", vec![CHEAP_HASH, "--engine=frodo"]),
    ];
    let expiring =
        |more: &[&'static str]| [&["--sign-key=signed.key", "--valid-for=1d"], more].concat();
    let format_2 = [
        ("expiring", "passwords", "field\nring\n", expiring(&["--no-ledger"])),
        ("verifiable", "table", TABLE, expiring(&["--protect", "--engine=frodo"])),
    ];
    let kinds = [
        ("set", "set", "ring\n", vec!["--fold-accents"]),
        ("sealed-set", "set", "ring\n", vec!["--keys=email", "--protect", "--engine=download"]),
        ("hosts", "set", "example\n", vec!["--keys=host", "--engine=download"]),
        ("urls", "set", "ring.example\n", vec!["--keys=url", "--engine=frodo"]),
        ("ruled-table", "table", TABLE, vec!["--keys=host", "--engine=download"]),
        ("ranges", "ranges", "1,9,yes\n", vec!["--engine=frodo"]),
        ("search", "search", TABLE, vec!["--show=value", "--engine=frodo"]),
    ];
    let small =
        vec!["--format=count-first", "--counts=rounded", "--false-positives=1e-6", "--no-ledger"];
    let rounded = [("rounded", "passwords", "1352 ring\n", small)];
    let settings = [
        (
            "merged",
            "array",
            "no yes",
            vec!["--record-bytes=3", "--engine=vectorized", "--set=dimensions=3"],
        ),
        (
            "several",
            "table",
            TABLE,
            vec!["--engine=sealpir", "--set=query-ciphertexts=2", "--optimize=bytes"],
        ),
    ];
    engines.chain(others).chain(format_2).chain(kinds).chain(rounded).chain(settings).collect()
}

fn stored(name: &str) -> PathBuf {
    let folder = match name {
        "expiring" | "verifiable" => "format-2",
        "download" | "set" | "sealed-set" | "hosts" | "urls" | "ruled-table" | "ranges"
        | "search" => "kinds-1",
        "rounded" => "cost-1",
        "merged" | "several" => "settings-1",
        _ => "format-1",
    };
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{folder}/{name}"))
}

/// A lookup that gives `true` if it finds what the fixture holds, under a fixed secret.
fn lookup(dataset: &Path) -> Lookup<bool> {
    let manifest = fs::read(dataset.join("manifest.json")).unwrap();
    let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap();
    let mut options = ClientOptions::default();
    options.allow_engines = ENGINES.iter().map(|engine| engine.name.into()).collect();
    let descriptor = hex::decode(manifest["descriptor"].as_str().unwrap()).unwrap();
    let decode =
        |field: &str| hex::decode(manifest["details"][field].as_str().unwrap_or("")).unwrap();
    options.publisher = decode("publisher_key").try_into().ok();
    let (statement, back_then) = (decode("statement"), Freshness { now: 0, highest_sequence: 0 });
    let client =
        Client::with_statement(&descriptor, &statement, "data", back_then, &options).unwrap();
    client.seed_next_lookup(1);
    let is_yes = |value: Option<Vec<u8>>| value.is_some_and(|value| value == b"yes");
    let reader = KeyReader::default();
    let value_of =
        |key| client.ask(&Question::values(&[key], &reader, 1).unwrap()).unwrap().map(is_yes);
    match client.descriptor().content() {
        Content::Set { rule, .. } => {
            let key = if matches!(rule, KeyRule::Host | KeyRule::Url) {
                "a.ring.example/b"
            } else {
                "ring"
            };
            client.ask(&Question::members(&[key], &reader, 1).unwrap()).unwrap()
        }
        Content::RuledTable { .. } => value_of("RING."),
        Content::Ranges { .. } => value_of("5"),
        Content::Search(_) => {
            let search = client.ask(&Question::searches(&["rin"], &reader, 1).unwrap()).unwrap();
            search.map(|found| found.results == [r#"{"value":"yes"}"#])
        }
        Content::Passwords(scheme) if scheme.measure == Measure::RoundedCount => {
            let check =
                Question::passwords(&["ring"], 1).unwrap().revealing(Reveal::new(6, None).unwrap());
            let check = client.ask(&check.unwrap()).unwrap();
            check.map(|breach| breach.is_some_and(|breach| breach.count == Some(1000)))
        }
        Content::Passwords(_) => {
            let check = client.check_passwords(&["ring"], 1).unwrap();
            check.map(|breach| breach.is_some_and(|breach| breach.rank == Some(2)))
        }
        Content::Credentials(_) => client.check_credentials(&[("ann", "ring")], 1).unwrap(),
        Content::Array => client.at(&[1], 1).unwrap().map(is_yes),
        _ => client.get(&["ring"], 1).unwrap().map(is_yes),
    }
}

/// Git keeps no file private, and a key that is not is refused.
fn copy_privately(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_privately(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), &target).unwrap();
            #[cfg(unix)]
            fs::set_permissions(target, std::os::unix::fs::PermissionsExt::from_mode(0o600))
                .unwrap();
        }
    }
}

fn send(server: &Server, route: Route, body: &[u8]) -> Vec<u8> {
    let path = format!("/v1/datasets/data/{}", route.name());
    let reply = if route == Route::Hint { server.get(&path) } else { server.post(&path, body) };
    assert!(reply.status < 300, "{}", reply.text());
    reply.body
}

/// Where a route's messages are stored, less the extension. A search has a second query.
fn next_file(folder: &Path, route: Route, seen: &mut Vec<Route>) -> PathBuf {
    let again = if seen.contains(&route) { "-2" } else { "" };
    seen.push(route);
    folder.join(format!("{}{again}", route.name()))
}

fn record((name, kind, input, flags): &Fixture) {
    let folder = stored(name);
    fs::create_dir_all(&folder).unwrap();
    // Enough rows that the query is expanded, under evaluation keys.
    let more = if ["sealpir", "mulpir", "several"].contains(name) { 1500 } else { 0 };
    let input = input.to_string() + &numbered(more, |row| format!("{row},{row}"));
    let mut build = unasked(&["build", kind, "-", "--out", "data"]).args(flags).stdin(input);
    build.command.current_dir(&folder);
    build.run().exits(0);
    let server = Server::start(&[folder.join("data").to_str().unwrap()], &[]);
    let (mut lookup, seen) = (lookup(&folder.join("data")), &mut Vec::new());
    while let Some(request) = lookup.request().unwrap() {
        let (file, reply) =
            (next_file(&folder, request.route, seen), send(&server, request.route, &request.body));
        fs::write(file.with_extension("request"), &request.body).unwrap();
        fs::write(file.with_extension("reply"), &reply).unwrap();
        lookup.receive(reply).unwrap();
    }
}

#[test]
fn stored_datasets_answer_recorded_messages_and_take_updates() {
    for fixture @ (name, kind, ..) in &fixtures() {
        if std::env::var_os("UNASKED_RECORD_FIXTURES").is_some() && !stored(name).exists() {
            record(fixture);
        }
        let scratch = Scratch::new();
        let (folder, dataset) = (PathBuf::from(scratch.path("")), scratch.path("data"));
        copy_privately(&stored(name), &folder);
        unasked(&["verify", &dataset]).run().exits(0);

        let (server, mut lookup) = (Server::start(&[&dataset], &[]), lookup(dataset.as_ref()));
        let seen = &mut Vec::new();
        while let Some(request) = lookup.request().unwrap() {
            let file = next_file(&folder, request.route, seen);
            let [sent, reply] =
                ["request", "reply"].map(|end| fs::read(file.with_extension(end)).unwrap());
            assert!(request.body == sent, "{name}: the client sends something else");
            // An OPRF's proof is random, and so is the checksum that follows it.
            let has_proof = *name == "verifiable" && request.route == Route::Oprf;
            let (now, fixed) = (
                send(&server, request.route, &sent),
                ..reply.len() - if has_proof { 80 } else { 0 },
            );
            assert!(
                now.len() == reply.len() && now[fixed] == reply[fixed],
                "{name}: the reply differs"
            );
            lookup.receive(reply).unwrap();
        }
        assert_eq!(lookup.finish().unwrap(), [Ok(true)], "{name}");

        let added = match *kind {
            "table" | "search" => "key,value\ngroup,new\n",
            "ranges" => "10,19,new",
            "credentials" => "bob:new",
            _ => "new",
        };
        let mut update = unasked(&["update", &dataset, "--add", "-"]).stdin(added);
        if folder.join("signed.key").exists() {
            update = update.args(["--sign-key", &scratch.path("signed.key")]);
        }
        assert!(update.run().exits(0).stdout.contains("1 added"), "{name}");
    }
}
