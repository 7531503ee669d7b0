//! What a client does about each kind of failure. The SDK passes the same file, in
//! `e2e/node/scenarios.test.ts`.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use unasked::client::{Batch, Client, Options};

use crate::relay::{Exchange, Relay};
use crate::support::{Scratch, Server, numbered};

fn route(exchange: &Exchange) -> &'static str {
    let is_to = |route: &&str| exchange.head.lines().next().unwrap().contains(&format!("/{route}"));
    ["query", "hint?", "keys"].into_iter().find(is_to).unwrap_or("manifest").trim_end_matches('?')
}

fn spoil(fault: &Value, exchange: &mut Exchange) {
    match fault.as_str() {
        _ if fault.is_null() => {}
        Some("cut") => exchange.withheld = exchange.reply.split_off(10).len(),
        Some("damaged") => exchange.reply[30] ^= 0xff,
        Some(code) => {
            exchange.status = 409;
            exchange.reply = json!({ "code": code, "detail": "" }).to_string().into();
        }
        None => {
            (exchange.status, exchange.reply) = (fault["status"].as_u64().unwrap() as u16, vec![]);
            exchange.retry_after = fault["retryAfter"].as_u64();
        }
    }
}

fn run(scenario: &Value, server: &Server) {
    let mut faults = scenario["faults"].clone();
    let relay = Relay::to(server, move |exchange| {
        if let Some(left) = faults[route(exchange)].as_array_mut().filter(|left| !left.is_empty()) {
            spoil(&left.remove(0), exchange);
        }
    });
    let mut options = Options::default();
    options.allow_engines = vec!["sealpir".into()];
    let client = Client::with_options(&relay.url, options).unwrap();
    let dataset = client.dataset(scenario["dataset"].as_str().unwrap_or("plain")).unwrap();
    for call in scenario["calls"].as_array().unwrap() {
        let (keys, mut batch) = (call["keys"].as_u64().unwrap_or(1) as usize, Batch::default());
        batch.pad_to = call["padTo"].as_u64().unwrap_or(1) as u32;
        let outcome = dataset.get_many(&vec!["a"; keys], batch);
        let outcome = outcome
            .map(|values| values.into_iter().map(|value| value.unwrap().unwrap().bytes).collect())
            .map_err(|error| (error.code(), error.is_safe_to_retry()));
        let expected =
            call["error"].as_str().map_or(Ok(vec![b"1".to_vec(); keys]), |it| Err((it, true)));
        assert_eq!(outcome, expected, "{}", scenario["name"]);
        let requests: Vec<_> = relay.take().iter().map(route).collect();
        assert_eq!(requests.join(" "), call["requests"], "{}", scenario["name"]);
    }
}

#[test]
fn the_native_client_passes_every_scenario() {
    let scratch = Scratch::new();
    // Enough rows that `sealpir` needs evaluation keys.
    let table = format!("k,v\na,1\n{}", numbered(1500, |row| format!("{row},{row}")));
    let engines = [("plain", "packed"), ("hinted", "frodo"), ("keyed", "sealpir")];
    let datasets = engines.map(|(name, engine)| {
        scratch.build(
            "table",
            name,
            &table,
            &["--engine", engine, "--layout=buckets", "--optimize=bytes"],
        )
    });
    let server = Server::start(&datasets.each_ref().map(String::as_str), &[]);
    let scenarios: Vec<Value> =
        serde_json::from_str(include_str!("../../../e2e/scenarios.json")).unwrap();
    // Most of their time is spent waiting.
    std::thread::scope(|scope| {
        for scenario in &scenarios {
            scope.spawn(|| run(scenario, &server));
        }
    });
}

/// Replicas look for a new version once a second, so they may refuse each other's manifests that long.
#[test]
fn a_lookup_outlasts_replicas_that_disagree() {
    let scratch = Scratch::new();
    let server = Server::start(&[&scratch.build("passwords", "list", "hunter2\n", &[])], &[]);
    let mut first_query = None;
    let relay = Relay::to(&server, move |exchange| {
        if exchange.is_query()
            && first_query.get_or_insert_with(Instant::now).elapsed() < Duration::from_secs(1)
        {
            spoil(&json!("stale-shape"), exchange);
        }
    });
    let list = Client::new(&relay.url).unwrap().dataset("list").unwrap();
    assert!(list.check_password("hunter2").unwrap().is_some());
}

/// This server lets every third try through, so that each lookup would succeed in the end.
#[test]
fn a_server_cannot_keep_restarting_a_client_unnoticed() {
    let scratch = Scratch::new();
    let server = Server::start(&[&scratch.build("passwords", "list", "hunter2\n", &[])], &[]);
    let mut tries = 0;
    let relay = Relay::to(&server, move |exchange| {
        tries += usize::from(exchange.is_query());
        if exchange.is_query() && tries % 3 != 0 {
            spoil(&json!("stale-shape"), exchange);
        }
    });
    let list = Client::new(&relay.url).unwrap().dataset("list").unwrap();
    let codes: Vec<_> =
        (0..30).map(|_| list.check_password("hunter2").err().map(|it| it.code())).collect();
    assert_eq!(codes[..5], [None; 5]);
    assert!(codes.contains(&Some("server-error")));
    assert!(relay.take().iter().filter(|exchange| exchange.is_query()).count() < 60);
}
