//! Sets, ranges, search and the `download` engine, from a file to a command's output.

use serde_json::{Value, json};

use crate::relay::Relay;
use crate::support::{Output, Scratch, Server, agent, numbered, unasked, wait_until};

const CODES: &str =
    "code,title,uses\nS72,Fracture of femur,5\nS52,Fracture of forearm,90\nC84,Sézary disease,1\n";
const NETWORKS: &str = "network,owner\n192.0.2.0/24,wide\n192.0.2.64/26,narrow\n";

fn update(dataset: &str, flag: &str, contents: &str, more: &[&str]) -> Output {
    unasked(&["update", dataset, flag, "-"]).args(more).stdin(contents).run()
}

/// One field of each line that a command prints, from a new server.
fn ask(dataset: &str, command: &str, arguments: &[&str], field: &str) -> Value {
    let output = Server::start(&[dataset], &[]).client(command, &["--json"]).args(arguments).run();
    assert!(output.status < 2, "{output:?}");
    output.json_lines().iter().map(|line| line[field].clone()).collect()
}

#[test]
fn a_set_of_urls_takes_updates() {
    let scratch = Scratch::new();
    let set = scratch.build("set", "urls", "bad.example\nfiles.example/x/\n", &["--keys=url"]);
    update(&set, "--add", "https://New.example/a?b\n", &[]).exits(0);
    update(&set, "--remove", "http://bad.example/\n", &[]).exits(0);
    let urls = ["bad.example/a", "www.files.example/x/y", "new.example/a?b", "new.example/a"];
    assert_eq!(ask(&set, "has", &urls, "found"), json!([false, true, true, false]));
    let info = &unasked(&["info", &set, "--json"]).run().json_lines()[0];
    assert_eq!(
        [&info["kind"], &info["keys"], &info["records"]],
        [&json!("set"), &json!("url"), &json!(2)]
    );

    let server = Server::start(&[&set], &[]);
    assert_eq!(
        server.client("has", &[urls[1]]).run().exits(0).stdout,
        "www.files.example/x/y: found\n"
    );
    server.client("has", &[urls[0]]).run().exits(1);
    server.client("has", &["no URL"]).run().fails_with(&["not a URL"]);
}

#[test]
fn removing_a_range_uncovers_the_one_beneath_and_an_added_one_is_the_later() {
    let scratch = Scratch::new();
    let ranges = scratch.build("ranges", "owners", NETWORKS, &[]);
    let owners = || ask(&ranges, "get", &["192.0.2.64", "192.0.2.127"], "value");
    update(&ranges, "--add", "192.0.2.70-192.0.2.133,as narrow\n", &[]).exits(0);
    assert_eq!(owners(), json!(["narrow", "as narrow"]));
    update(&ranges, "--remove", "192.0.2.64/26\n", &[]).exits(0);
    assert_eq!(owners(), json!(["wide", "as narrow"]));
    update(&ranges, "--add", "1,5,number\n", &[]).fails_with(&["integers", "IP addresses"]);
}

#[test]
fn a_search_follows_its_rank_shows_its_columns_and_takes_updates() {
    let scratch = Scratch::new();
    let flags = ["--text=title", "--show=code", "--rank=uses", "--key=code", "--engine=download"];
    let codes = scratch.build("search", "codes", CODES, &flags);
    let search = |words: &[&str]| ask(&codes, "search", words, "results")[0].clone();
    assert_eq!(search(&["fract"]), json!([{"code": "S52"}, {"code": "S72"}]));
    assert_eq!(search(&["SEZARY", "dis"]), json!([{"code": "C84"}]));
    assert_eq!(search(&["s72"]), json!([]));
    update(&codes, "--add", "code,title,uses\nS72,Fracture of thigh,99\n", &[]).exits(0);
    update(&codes, "--remove", "C84\n", &[]).exits(0);
    assert_eq!(search(&["fracture", "of"]), json!([{"code": "S72"}, {"code": "S52"}]));
    assert_eq!([search(&["femur"]), search(&["disease"])], [json!([]), json!([])]);

    scratch
        .try_build("search", "other", CODES, &["--engine=sealpir"])
        .fails_with(&["cannot serve a search"]);
    scratch.try_build("search", "other", CODES, &["--protect"]).fails_with(&["--protect"]);
}

#[test]
fn a_limited_list_keeps_its_full_count() {
    let scratch = Scratch::new();
    let rows = "town,street\n".to_string()
        + &numbered(500, |at| format!("Orléans,street {at}"))
        + "Lyon,only\n";
    let table = scratch.build("table", "streets", rows, &["--limit=2", "--fold-accents"]);
    let expected = json!([{"count": 500, "values": ["street 0", "street 1"]}, {"count": 1, "values": ["only"]}]);
    assert_eq!(ask(&table, "get", &["Orleans", "Lyon"], "value"), expected);
    update(&table, "--remove", "Orlèans\n", &[]).exits(0);
    assert_eq!(ask(&table, "get", &["Orléans"], "found"), json!([false]));
}

#[test]
fn each_kind_can_be_signed_and_pinned_and_plan_agrees_with_its_build() {
    let scratch = Scratch::new();
    let kinds: [(&str, &str, &[&str], &str, &str); 5] = [
        ("set", "bad.example\n", &["--keys=url"], "has", "bad.example/x"),
        (
            "set",
            "+442079460958\n",
            &["--keys=phone", "--protect", "--valid-for=1d"],
            "has",
            "+44 20 7946 0958",
        ),
        ("ranges", NETWORKS, &["--valid-for=1d"], "get", "192.0.2.1"),
        ("search", CODES, &[], "search", "femur"),
        (
            "table",
            CODES,
            &["--fold-accents", "--key=title", "--engine=download"],
            "get",
            "Sezary disease",
        ),
    ];
    for (at, (kind, input, flags, command, key)) in kinds.into_iter().enumerate() {
        let (name, key_file) = (format!("signed-{at}"), scratch.path(&format!("{at}.key")));
        let flags = [flags, &["--sign-key", &key_file]].concat();
        let dataset = scratch.build(kind, &name, input, &flags);
        let info = &unasked(&["info", &dataset, "--json"]).run().json_lines()[0];
        let plan = &unasked(&["plan", kind, "-", "--json"])
            .args(&flags)
            .stdin(input)
            .run()
            .exits(0)
            .json_lines()[0];
        let bytes = |of: &Value| {
            of["upload_bytes"].as_u64().unwrap() + of["download_bytes"].as_u64().unwrap()
        };
        assert!(bytes(plan).abs_diff(bytes(info)) <= bytes(info) / 20, "{plan} {info}");

        let server = Server::start(&[&dataset], &[]);
        let pinning = |key_text: &str| {
            let pin = ["--publisher-key", key_text, "--state-folder", &scratch.path("state"), key];
            server.client(command, &pin).run()
        };
        pinning(info["publisher_key"].as_str().unwrap()).exits(0);
        pinning(&"11".repeat(32)).fails_with(&["publisher"]);
    }
}

#[test]
fn a_download_is_fetched_once_and_asks_nothing() {
    let scratch = Scratch::new();
    let hosts = numbered(20_000, |at| format!("host{at}.example"));
    scratch
        .try_build("set", "asked", &hosts, &["--keys=host"])
        .exits(0)
        .says(&["--engine download", "cheaper after"]);
    let set = scratch.build("set", "hosts", &hosts, &["--keys=host", "--engine=download"]);
    let server = Server::start(&[&set], &[]);
    let relay = Relay::to(&server, |_| ());
    let lines = relay
        .client("has", &["--json"])
        .stdin(numbered(50, |at| format!("a.host{}.example", at * 500)))
        .run();
    assert_eq!(lines.exits(1).json_lines().iter().filter(|line| line["found"] == true).count(), 40);
    let seen = relay.take();
    assert!(seen.len() == 2 && seen.iter().all(|exchange| exchange.head.starts_with("GET")));
}

#[test]
fn a_gateway_serves_the_directory() {
    let scratch = Scratch::new();
    let ranges = scratch.build(
        "ranges",
        "owners",
        numbered(3000, |at| format!("{at}0,{at}5,owner {}", at * at)),
        &[],
    );
    let shard = Server::start(&[&ranges], &["--shard", "0/1"]);
    let gateway = unasked(&["gateway", &shard.url]).listen();
    wait_until("the gateway answers", || {
        gateway.client("get", &["29995"]).run().stdout == "owner 8994001"
    });
}

#[test]
fn an_address_book_fits_the_default_oprf_limit_or_is_refused_before_it_spends_any() {
    let scratch = Scratch::new();
    let numbers = |count| numbered(count, |at| format!("+4477009{at:05}"));
    let flags = ["--keys=phone", "--protect", "--batch=1100", "--engine=download"];
    let users = scratch.build("set", "users", numbers(100), &flags);
    let found = Server::start(&[&users], &[]).client("has", &["--json"]).stdin(numbers(1100)).run();
    assert_eq!(
        found.exits(1).json_lines().iter().filter(|line| line["found"] == true).count(),
        100
    );

    let server = Server::start(&[&users], &["--oprf-rate-limit", "100/day"]);
    let has = |count| server.client("has", &[]).stdin(numbers(count)).run();
    has(101).fails_with(&["the call asks for 101", "more than 100"]);
    has(60).exits(0);
    // A second 60 is refused at its first request, so the 40 that are left stay.
    let relay = Relay::to(&server, |_| ());
    relay.client("has", &[]).stdin(numbers(60)).run().fails_with(&["429"]);
    assert_eq!(relay.take().iter().filter(|exchange| exchange.head.contains("/oprf")).count(), 1);
    has(40).exits(0);
}

#[test]
fn the_proxy_answers_each_kind_and_a_bad_key_shows_the_server_nothing() {
    let scratch = Scratch::new();
    let datasets = [
        scratch.build("set", "phones", "+442079460958\n", &["--keys=phone"]),
        scratch.build("ranges", "owners", NETWORKS, &[]),
        scratch.build("search", "codes", CODES, &["--show=code", "--engine=download"]),
    ];
    let server = Server::start(&datasets.each_ref().map(String::as_str), &[]);
    let relay = Relay::to(&server, |_| ());
    let proxy = relay.client("proxy", &[]).listen();
    let post = |path: &str, body: Value| {
        let mut response =
            agent().post(format!("{}{path}", proxy.url)).send(body.to_string()).unwrap();
        let json: Value =
            serde_json::from_slice(&response.body_mut().read_to_vec().unwrap()).unwrap();
        (response.status().as_u16(), json)
    };
    let member = json!({"key": "020 7946 0958", "found": true});
    assert_eq!(
        post("/has/phones", json!({"keys": ["020 7946 0958"], "region": "GB"})),
        (200, json!({"results": [member]}))
    );
    let matches = json!({"query": "femur", "results": [{"code": "S72"}], "complete": true});
    assert_eq!(post("/search/codes", json!({"query": "femur"})), (200, matches));
    assert_eq!(post("/has/owners", json!({"key": "192.0.2.1"})).0, 400);

    let owners = post("/lookup/owners", json!({"keys": ["192.0.2.1", "::1"]})).1;
    assert_eq!(
        [&owners["results"][0]["value"], &owners["results"][1]["found"]],
        [&json!("wide"), &json!(false)]
    );
    relay.take();
    let traffic = ["192.0.2.1", "no-address"].map(|key| {
        let status =
            agent().get(format!("{}/lookup/owners/{key}", proxy.url)).call().unwrap().status();
        let listed = post("/lookup/owners", json!({"keys": ["::1", key]}));
        (
            (status.as_u16(), listed.0, listed.1["detail"].as_str().map(|it| it[..7].to_string())),
            relay.take_traffic(),
        )
    });
    assert_eq!(
        [&traffic[0].0, &traffic[1].0],
        [&(200, 200, None), &(400, 400, Some("keys[1]".into()))]
    );
    assert_eq!(traffic[0].1, traffic[1].1);
}
