//! The native client against servers that fail, change and watch.

use std::net::TcpListener;

use unasked::client::{Batch, Client, Format};

use crate::relay::{Exchange, Relay};
use crate::support::{Scratch, Server, numbered, unasked, wait_until};

const LIST: &str = "123456\nhunter2\nletmein\n";

#[test]
fn a_bad_answer_is_an_error_and_never_a_result() {
    let scratch = Scratch::new();
    let list = scratch.build("passwords", "list", LIST, &[]);
    let table = scratch.build("table", "table", "k,v\na,1\nb,2\n", &["--layout", "fuse"]);
    let server = Server::start(&[&list, &table], &[]);
    type Fault = fn(&mut Exchange);
    let faults: [(&str, Fault); 7] = [
        ("500", |query| query.status = 500),
        ("302", |query| query.status = 302),
        ("wrong length", |query| query.reply.clear()),
        ("wrong length", |query| query.reply.truncate(100)),
        ("wrong length", |query| query.reply.push(0)),
        ("damaged", |query| query.reply[50] ^= 1),
        ("cannot reach", |query| query.withheld = query.reply.split_off(100).len()),
    ];
    for (message, fault) in faults {
        let relay = Relay::to(&server, move |one| {
            if one.is_query() {
                fault(one);
            }
        });
        for command in ["check", "get"] {
            let output = relay.client(command, &["--json"]).stdin("absent\n").run();
            assert_eq!(output.fails_with(&[message]).stdout, "");
        }
    }

    let mut first = None;
    let replaying = Relay::to(&server, move |one| {
        if one.is_query() {
            one.reply = first.get_or_insert(one.reply.clone()).clone();
        }
    });
    replaying.client("check", &[]).stdin("safe").run().exits(0);
    replaying.client("check", &[]).stdin("hunter2").run().fails_with(&["another query"]);

    let stranger = Relay::to(&server, |one| one.reply = b"<html>".into());
    stranger.client("check", &[]).stdin("x").run().fails_with(&["gave no manifest"]);
}

#[test]
fn a_server_that_hangs_up_or_keeps_silent_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let check = || unasked(&["check", "--url", &url, "--timeout", "200ms"]).stdin("x").run();
    check().fails_with(&["did not answer in time"]);
    std::thread::spawn(move || listener.incoming().for_each(drop));
    check().fails_with(&[&url]);
    unasked(&["check", "--url", "example"]).stdin("x").run().fails_with(&["the URL must be"]);
}

#[test]
fn a_server_that_has_stopped_is_an_error() {
    let scratch = Scratch::new();
    let mut server = Server::start(&[&scratch.build("passwords", "list", LIST, &[])], &[]);
    server.child.kill().unwrap();
    server.child.wait().unwrap();
    server.client("check", &[]).stdin("x").run().fails_with(&["cannot reach"]);
}

#[test]
fn a_resend_is_the_same_bytes_and_a_new_query_shares_none() {
    let scratch = Scratch::new();
    let server = Server::start(&[&scratch.build("passwords", "list", LIST, &[])], &[]);
    let mut busy = true;
    let relay = Relay::to(&server, move |one| {
        if one.is_query() && std::mem::take(&mut busy) {
            one.status = 503;
        }
    });
    for _ in 0..2 {
        relay.client("check", &[]).stdin("hunter2").run().exits(1);
    }
    let queries: Vec<_> = relay.take().into_iter().filter(Exchange::is_query).collect();
    let [refused, resent, next] = &queries[..] else { panic!("{} queries", queries.len()) };
    assert_eq!(refused.body, resent.body);
    let blocks = resent.body[64..].chunks_exact(16).zip(next.body[64..].chunks_exact(16));
    assert_eq!(blocks.filter(|(a, b)| a == b).count(), 0);
}

#[test]
fn traffic_shows_only_the_padded_number_of_passwords() {
    let scratch = Scratch::new();
    let list = numbered(2000, |n| format!("leaked-{n}"));
    let plain = scratch.build("passwords", "plain", &list, &[]);
    let batched = scratch.build("passwords", "batched", &list, &["--batch", "4"]);
    let server = Server::start(&[&plain, &batched], &[]);
    let relay = Relay::to(&server, |_| ());
    for dataset in ["plain", "batched"] {
        let traffic = |passwords: &[&str], status| {
            let vault = format!("password\n{}", passwords.join("\n"));
            let flags = ["-", "--dataset", dataset, "--pad-to", "6"];
            relay.client("audit", &flags).stdin(vault).run().exits(status);
            relay.take_traffic()
        };
        let all_hits = traffic(&["leaked-1", "leaked-2", "leaked-3", "leaked-4", "leaked-5"], 1);
        assert!(all_hits.len() > 1);
        assert_eq!(traffic(&["a", "b", "c", "d", "e"], 0), all_hits);
        assert_eq!(traffic(&["leaked-1"; 6], 1), all_hits);
        assert_eq!(traffic(&["a"], 0), all_hits);
        assert_ne!(traffic(&["a"; 13], 0), all_hits);
    }
}

#[test]
fn the_library_follows_a_rebuild_of_another_shape() {
    let scratch = Scratch::new();
    let table = scratch.build("table", "words", "k,v\na,old\n", &["--engine", "simple"]);
    let server = Server::start(&[&table], &["--reload-interval", "20ms"]);
    let client = Client::new(&server.url).unwrap();
    let words = client.dataset("words").unwrap();
    words.preload().unwrap();
    assert_eq!(words.get("a").unwrap().unwrap().bytes, b"old");
    assert_eq!(words.check_password("a").unwrap_err().code(), "invalid-input");
    assert_eq!(client.dataset("wards").err().unwrap().code(), "dataset-not-found");

    scratch.build("table", "words", "k,v,w\na,new,1\nb,,\n", &[]);
    wait_until("the new version is served", || client.info().unwrap()[0].records == 2);
    let values = words.get_many(&["a", "c"], Batch::default()).unwrap();
    let new = values[0].clone().unwrap().unwrap();
    assert_eq!((new.format, &new.bytes[..]), (Format::Json, &br#"{"v":"new","w":"1"}"#[..]));
    assert_eq!(values[1].clone().unwrap(), None);
}

#[test]
fn the_manuals_recipe_works() {
    assert!(include_str!("../../../docs/rust.md").contains(include_str!("recipe.rs")));
    let scratch = Scratch::new();
    let passwords = scratch.build("passwords", "passwords", LIST, &[]);
    let words = scratch.build("table", "words", "word,meaning\nlattice,a grid\n", &[]);
    let server = Server::start(&[&passwords, &words], &[]);
    assert_eq!(crate::recipe::look_up(&server.url).unwrap(), (true, Some("a grid".into())));
}
