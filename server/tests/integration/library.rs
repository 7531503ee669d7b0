//! Datasets that a program builds from an iterator, and routes that it mounts.

use std::fs;
use std::time::Duration;

use axum::extract::Request;
use axum::middleware::map_request;
use serde_json::Value;
use unasked::build::{self, KeyRule, Options};
use unasked::client::{self, Client};
use unasked::mount::{self, ClientName};

use crate::support::{Scratch, Server, unasked};

fn version(dataset: &str) -> Value {
    let manifest = fs::read(format!("{dataset}/manifest.json")).unwrap();
    serde_json::from_slice::<Value>(&manifest).unwrap()["version"].take()
}

fn with_keys(rule: KeyRule) -> Options {
    let mut options = Options::default();
    options.keys = Some(rule);
    options
}

#[test]
fn an_iterator_gives_the_same_dataset_as_a_file() {
    let (given, read) = (Scratch::new(), Scratch::new());
    let folded = with_keys(KeyRule::Text { fold_case: true, fold_accents: false });
    let words = [(" Cafe\u{301}", "a place"), ("b", "a letter"), ("B", "a letter")];
    assert_eq!(build::table(given.path("words"), words, &folded).unwrap().records, 2);
    read.build("table", "words", "key,value\ncaf\u{e9},a place\nb,a letter\n", &["--fold-case"]);

    let hosts = vec!["Bad.Example.".to_owned(), "worse.example".into()];
    build::set(given.path("hosts"), &hosts, &with_keys(KeyRule::Host)).unwrap();
    read.build("set", "hosts", "bad.example\nworse.example\n", &["--keys", "host"]);

    let counted = [("hunter2", 7u64), ("gr\u{fc}\u{df}e", 2)];
    build::passwords(given.path("passwords"), counted, &Options::default()).unwrap();
    let list = "7 hunter2\n2 gr\u{fc}\u{df}e\n";
    read.build("passwords", "passwords", list, &["--format", "count-first"]);

    for name in ["words", "hosts", "passwords"] {
        assert_eq!(version(&given.path(name)), version(&read.path(name)), "{name}");
    }
    let added = given.write("added.csv", "key,value\nNew,a word\n");
    unasked(&["update", &given.path("words"), "--add", &added]).run().exits(0);
    let server = Server::start(&[&given.path("words")], &[]);
    assert_eq!(server.client("get", &["new"]).run().exits(0).stdout.trim(), "a word");
}

#[test]
fn a_bad_record_or_a_source_that_breaks_off_changes_nothing() {
    let scratch = Scratch::new();
    let (folder, options) = (scratch.path("words"), Options::default());
    build::table(&folder, [("a", "1"), ("b", "2")], &options).unwrap();
    let before = version(&folder);

    let broken = [Ok(("a", "1")), Err("the connection was lost")];
    for (outcome, message) in [
        (build::table(&folder, broken, &options), "record 2: the connection was lost"),
        (build::table(&folder, [("a", "1"), (" ", "2")], &options), "record 2: its key is blank"),
        (build::table(&folder, [("a", "1"), ("a", "2")], &options), "two different values"),
        (build::set(&folder, [""; 0], &options), "there are no records"),
        (build::set(&folder, ["nobody"], &with_keys(KeyRule::Phone)), "record 1: "),
        (build::passwords(&folder, [("a", 0u64)], &options), "record 1: a count must be"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert_eq!(version(&folder), before);
}

#[test]
fn mounted_routes_serve_a_protected_and_signed_set_within_each_user_s_limit() {
    let scratch = Scratch::new();
    let mut options = with_keys(KeyRule::Email);
    (options.protect, options.sign_key) = (true, Some(scratch.path("signing-key").into()));
    options.valid_for = Some(Duration::from_secs(3600));
    let built = build::set(scratch.path("data/members"), ["Ada@example.org"], &options).unwrap();
    assert!(built.publisher_key.is_some());

    let mut options = mount::Options::default();
    options.oprf_rate_limit = Some("soon".into());
    let error = mount::router([scratch.path("data")], options.clone()).unwrap_err();
    assert!(error.to_string().contains("600/minute"), "{error}");
    options.oprf_rate_limit = Some("1/day".into());
    let name_by_token = async |mut request: Request| {
        let token = request.headers()["authorization"].to_str().unwrap().into();
        request.extensions_mut().insert(ClientName(token));
        request
    };
    let routes = mount::router([scratch.path("data")], options).unwrap();
    let app = axum::Router::new().nest("/{tenant}", routes.layer(map_request(name_by_token)));

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/ours", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, app).into_future());
    let has = |user: &str| {
        let mut options = client::Options::default();
        (options.token, options.publisher_key) = (Some(user.into()), built.publisher_key);
        let members = Client::with_options(&url, options).unwrap().dataset("members").unwrap();
        members.has("ada@example.org").map_err(|error| error.code())
    };
    assert_eq!(["ada", "bob", "ada"].map(has), [Ok(true), Ok(true), Err("rate-limited")]);
}
