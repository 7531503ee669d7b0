//! Datasets that appear and go while a server runs, and servers that wait for theirs.

use std::fs;

use super::remote::{ADMIN, QUERY, QUICK_RELOAD, passwords};
use super::store::{segment_files, spoil};
use crate::support::{Scratch, Server, unasked, wait_until};

fn table(scratch: &Scratch, name: &str) -> String {
    scratch.build("table", name, "key,value\na,secret\n", &[])
}

#[track_caller]
fn wait_for_names(server: &Server, names: &[&str]) {
    wait_until(&format!("it lists {names:?}"), || {
        let listed = server.get("/v1/datasets").ok().json();
        let listed = listed["datasets"].as_array().unwrap().iter();
        listed.map(|it| it["name"].as_str().unwrap()).eq(names.iter().copied())
    });
}

#[test]
fn a_folder_s_datasets_are_served_from_when_they_appear_until_they_go() {
    let scratch = Scratch::new();
    scratch.write("data/notes/readme.txt", "not a dataset");
    let server = Server::start(&[&scratch.path("data")], &[ADMIN, QUICK_RELOAD].concat());
    wait_for_names(&server, &[]);

    let first = table(&scratch, "data/first");
    wait_for_names(&server, &["first"]);
    assert_eq!(server.client("get", &["a"]).run().exits(0).stdout.trim(), "secret");

    let staged = table(&scratch, "data/.staged");
    let file = segment_files(&staged).remove(0);
    let intact = fs::read(&file).unwrap();
    spoil(&file);
    fs::rename(&staged, scratch.path("data/second")).unwrap();
    server.wait_for_log("cannot take up a dataset");
    assert_eq!(server.metric(r#"unasked_dataset_behind{dataset="second"}"#), 1.0);
    server.get("/readyz").ok();
    wait_for_names(&server, &["first"]);

    fs::write(file.replace(".staged", "second"), intact).unwrap();
    wait_for_names(&server, &["first", "second"]);
    fs::remove_dir_all(first).unwrap();
    wait_for_names(&server, &["second"]);
    server.get("/v1/datasets/first").is_problem(404, "dataset-not-found");
    server.get("/readyz").ok();
    wait_until("its metrics say nothing", || {
        server.metric(r#"unasked_dataset_ready{dataset="first"}"#).is_nan()
    });
}

#[test]
fn a_lost_folder_of_datasets_is_damage_and_removes_none() {
    let scratch = Scratch::new();
    table(&scratch, "data/words");
    let server = Server::start(&[&scratch.path("data")], &QUICK_RELOAD);
    fs::rename(scratch.path("data"), scratch.path("unmounted")).unwrap();
    server.wait_for_readyz(503);
    server.client("get", &["a"]).run().exits(0);
}

#[test]
fn a_page_s_folder_hides_the_datasets_that_appear_in_it() {
    let scratch = Scratch::new();
    scratch.write("site/page/index.html", "page");
    let site = scratch.path("site");
    let server = Server::start(&[&site], &["--web", &site, "--reload-interval", "1h"]);
    table(&scratch, "site/words");
    server.get("/words/manifest.json").is_problem(404, "not-found");
    server.get("/page/index.html").ok();
}

#[test]
fn a_shard_and_its_gateway_wait_for_what_is_published_and_follow_new_datasets() {
    let scratch = Scratch::new();
    let published = format!("file://{}", scratch.path("bucket/passwords"));
    scratch.write("data/readme.txt", "");
    let flags = [QUICK_RELOAD, ["--shard", "0/1"], ["--cache-folder", &scratch.path("cache")]];
    let shard = unasked(&["serve", &published, &scratch.path("data"), "--wait"]);
    let shard = shard.args(flags.concat()).listen();
    let gateway = unasked(&["gateway", &shard.url]).args(QUICK_RELOAD);
    let gateway = gateway.env("UNASKED_WAIT", "true").listen();

    shard.wait_for_log("nothing is published there");
    for server in [&shard, &gateway] {
        server.get("/healthz").ok();
        for path in ["/readyz", "/v1/datasets", "/v1/datasets/passwords"] {
            server.get(path).is_problem(503, "starting");
        }
    }
    gateway.post(QUERY, &[]).is_problem(503, "starting");

    unasked(&["publish", &passwords(&scratch, &[]), &published]).run().exits(0);
    gateway.wait_for_readyz(200);
    assert!(gateway.is_breached("hunter2"));

    let words = table(&scratch, "data/words");
    wait_for_names(&gateway, &["passwords", "words"]);
    gateway.client("get", &["a"]).run().exits(0);
    fs::remove_dir_all(words).unwrap();
    wait_for_names(&gateway, &["passwords"]);
    gateway.wait_for_readyz(200);
}
