//! Publishing and following, through a folder. `e2e/cluster` does the same over S3.

use std::fs;

use super::store::{segment_files, spoil};
use crate::support::{Scratch, Server, unasked, wait_until};

struct Store {
    scratch: Scratch,
    folder: String,
    url: String,
}

impl Store {
    fn new() -> Self {
        let scratch = Scratch::new();
        let folder = scratch.path("bucket/passwords");
        Self { url: format!("file://{folder}"), folder, scratch }
    }

    fn publish(&self, list: &str) -> String {
        let dataset = self.scratch.build("passwords", "source", list, &[]);
        unasked(&["publish", &dataset, &self.url]).run().exits(0).stdout
    }

    fn replica(&self) -> Server {
        let flags = ["--cache-folder", &self.scratch.path("cache"), "--reload-interval", "10ms"];
        Server::start(&[&self.url], &flags)
    }
}

#[test]
fn a_replica_follows_what_is_published_and_old_segments_go() {
    let store = Store::new();
    assert!(store.publish("one\n").contains("uploaded 1 file"));
    assert!(store.publish("one\n").contains("uploaded 0 files"));
    let replica = store.replica();
    assert!(replica.is_breached("one"));
    for password in ["two", "three", "four"] {
        store.publish(password);
        wait_until("the replica follows", || replica.is_breached(password));
    }
    assert_eq!(segment_files(&store.folder).len(), 2);
    assert!(
        !fs::read_to_string(format!("{}/manifest.json", store.folder)).unwrap().contains("ledger")
    );
}

#[test]
fn a_damaged_or_missing_store_leaves_the_last_version_in_service() {
    let store = Store::new();
    let cache = ["--cache-folder", &store.scratch.path("cache")];
    unasked(&["serve", &store.url]).args(cache).run().fails_with(&["nothing is published"]);
    unasked(&["serve", "s3://bucket"]).run().fails_with(&["s3://BUCKET/NAME"]);
    store.publish("one\n");
    drop(store.replica());

    store.publish("two\n");
    segment_files(&store.folder).iter().for_each(|file| spoil(file));
    let replica = store.replica();
    assert!(replica.is_breached("one"));
    wait_until("it is named", || replica.log().contains("is damaged"));
    drop(replica);

    fs::remove_dir_all(&store.folder).unwrap();
    let replica = store.replica();
    assert!(replica.is_breached("one"));
    store.publish("three\n");
    wait_until("the replica follows", || replica.is_breached("three"));
}
