//! New versions, rollbacks and damage, through the commands and a running server.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

use serde_json::Value;

use super::remote::{ADMIN, QUERY, passwords};
use super::store::{segment_files, spoil};
use crate::support::{Scratch, Server, unasked, wait_until};

const QUICK_RELOAD: [&str; 2] = ["--reload-interval", "10ms"];

fn info(dataset: &str) -> Value {
    unasked(&["info", dataset, "--json"]).run().exits(0).json_lines().remove(0)
}

fn wait_for_swap(server: &Server, dataset: &str) {
    let version = info(dataset)["version"].clone();
    wait_until("the version is in service", || server.manifest("passwords")["version"] == version);
}

/// `hunter2`, and this many more.
fn list(more: usize) -> String {
    (0..more).fold("hunter2\n".into(), |list, number| list + &format!("password {number}\n"))
}

#[test]
fn info_gives_the_sizes_that_a_lookup_really_has() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    let (server, info) = (Server::start(&[&dataset], &[]), info(&dataset));
    let query = server.first_message();
    assert_eq!(info["upload_bytes"], query.len());
    assert_eq!(info["download_bytes"], server.post(QUERY, &query).ok().body.len());
    assert_eq!((&info["setup_bytes"], &info["previous_version"]), (&0.into(), &Value::Null));

    let text = unasked(&["info", &dataset]).run().exits(0).stdout;
    assert!(text.contains(info["version"].as_str().unwrap()) && text.contains("packed"), "{text}");
}

#[test]
fn a_server_follows_builds_and_rollbacks_and_finishes_on_the_old_version() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    unasked(&["rollback", &dataset]).run().fails_with(&["no earlier version"]);
    let server = Server::start(&[&dataset], &[ADMIN, QUICK_RELOAD].concat());
    let query = server.first_message();
    let answer = server.post(QUERY, &query).ok().body;
    let under_way = server.connect().announce(query.len()).write(&query[..100]);
    wait_until("it is read", || server.metric("unasked_body_bytes") == 100.0);

    // Two builds, so that the files of the first version are gone.
    for more in [5, 5000] {
        scratch.build("passwords", "passwords", list(more), &[]);
    }
    wait_for_swap(&server, &dataset);
    assert!(server.is_breached("password 4999") && !server.is_breached("letmein"));
    assert_eq!(under_way.write(&query[100..]).reply().ok().body, answer);
    server.post(QUERY, &query).is_problem(409, "stale-shape");

    unasked(&["rollback", &dataset]).run().exits(0);
    wait_for_swap(&server, &dataset);
    assert!(server.is_breached("password 4") && !server.is_breached("password 4999"));
}

#[test]
fn twenty_swaps_under_load_give_no_wrong_answer() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    scratch.build("passwords", "passwords", list(5000), &[]);
    let server = Server::start(&[&dataset], &QUICK_RELOAD);
    let (swapping, checks) = (AtomicBool::new(true), std::sync::atomic::AtomicUsize::new(0));
    thread::scope(|scope| {
        let load = || {
            while swapping.load(Ordering::Relaxed) {
                let check = server.client("check", &["--json"]).stdin("hunter2\nhunter3\n").run();
                let lines = check.exits(1).json_lines();
                assert_eq!(
                    (&lines[0]["breached"], &lines[1]["breached"]),
                    (&true.into(), &false.into())
                );
                checks.fetch_add(1, Ordering::Relaxed);
            }
        };
        let clients = [scope.spawn(load), scope.spawn(load)];
        for _ in 0..20 {
            unasked(&["rollback", &dataset]).run().exits(0);
            wait_for_swap(&server, &dataset);
            // A client gives up on a dataset that changes shape at every attempt.
            let before = checks.load(Ordering::Relaxed);
            wait_until("a check is done", || {
                checks.load(Ordering::Relaxed) > before + 1
                    || clients.iter().any(|c| c.is_finished())
            });
        }
        swapping.store(false, Ordering::Relaxed);
    });
}

#[test]
fn a_damaged_file_is_named_and_never_served_and_a_rebuild_mends_it() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    let file = segment_files(&dataset).remove(0);
    let damages: [&dyn Fn(); 3] =
        [&|| spoil(&file), &|| fs::write(&file, "cut short").unwrap(), &|| {
            fs::remove_file(&file).unwrap()
        }];
    for damage in damages {
        unasked(&["verify", &dataset]).run().exits(0);
        damage();
        unasked(&["verify", &dataset]).run().fails_with(&[&file]);
        unasked(&["serve", &dataset, "--listen", "127.0.0.1:0"]).run().fails_with(&[&file]);
        passwords(&scratch, &[]);
    }
}

#[test]
fn a_damaged_new_version_leaves_the_old_one_in_service_until_it_is_mended() {
    let (scratch, elsewhere) = (Scratch::new(), Scratch::new());
    let dataset = passwords(&scratch, &[]);
    let server = Server::start(&[&dataset], &[ADMIN, QUICK_RELOAD].concat());
    let source = elsewhere.build("passwords", "passwords", list(5), &[]);
    let copy = |file: &String| {
        let target = file.replace(&source, &dataset);
        let partial = scratch.write("partial", fs::read(file).unwrap());
        fs::rename(partial, &target).unwrap();
        target
    };
    let segments = segment_files(&source);
    let damaged = segments.iter().map(copy).collect::<Vec<_>>().remove(0);
    spoil(&damaged);
    copy(&format!("{source}/manifest.json"));

    wait_until("it is noticed", || server.metric("unasked_dataset_behind") == 1.0);
    wait_until("it is named", || server.log().contains(&damaged));
    assert!(server.is_breached("letmein"));
    copy(&segments[0]);
    wait_for_swap(&server, &source);
    wait_until("all is well", || server.metric("unasked_dataset_behind") == 0.0);
    assert!(!server.is_breached("letmein"));
}

#[test]
fn a_build_that_is_killed_leaves_a_whole_version() {
    let scratch = Scratch::new();
    let input = scratch.write("list.txt", list(5000));
    let build = |name| unasked(&["build", "passwords", &input, "--out", &scratch.path(name)]);
    let start = Instant::now();
    build("undisturbed").run().exits(0);
    let duration = start.elapsed();

    let dataset = passwords(&scratch, &[]);
    let versions = [&dataset, &scratch.path("undisturbed")].map(|of| info(of)["version"].clone());
    for eighth in 1..=8 {
        let mut child = build("passwords").command.spawn().unwrap();
        thread::sleep(duration * eighth / 8);
        child.kill().and_then(|()| child.wait()).unwrap();
        unasked(&["verify", &dataset]).run().exits(0);
        assert!(versions.contains(&info(&dataset)["version"]));
    }
    build("passwords").run().exits(0);
    assert_eq!(info(&dataset)["previous_version"], versions[0]);
}

#[test]
#[cfg(unix)]
fn a_build_that_cannot_write_leaves_the_dataset_as_it_was() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    let before = (info(&dataset), segment_files(&dataset));
    // A limit on file size fails a write as a full disk does.
    let script = r#"trap '' XFSZ; ulimit -f 4; exec "$0" build passwords "$1" --out "$2""#;
    let arguments = [env!("CARGO_BIN_EXE_unasked"), &scratch.write("list.txt", list(50)), &dataset];
    let output = std::process::Command::new("sh").args(["-c", script]).args(arguments).output();
    let output = output.unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"), "{output:?}");
    assert_eq!((info(&dataset), segment_files(&dataset)), before);
}
