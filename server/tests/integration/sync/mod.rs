//! `unasked sync`, against a mock of the range API. All but one test cover only the first ranges.

mod full;
mod mock;

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use unasked_core::password::HashKind;

use self::mock::{Fault, Mock, filler};
use crate::support::{Output, Run, Scratch, Server, unasked, wait_until};

/// Three files of the local copy, the last of them not full.
const RANGES: u32 = 600;

struct Site {
    scratch: Scratch,
    mock: Mock,
    dataset: String,
    ranges: u32,
}

impl Site {
    fn new(ranges: u32, filler: usize) -> Self {
        let scratch = Scratch::new();
        Self { dataset: scratch.path("pwned"), scratch, mock: Mock::start(filler), ranges }
    }

    fn command(&self, flags: &[&str]) -> Run {
        let ranges = ["--incomplete-test-ranges", &self.ranges.to_string()];
        unasked(&["sync", &self.dataset, "--from", &self.mock.url]).args(ranges).args(flags)
    }

    fn sync(&self, flags: &[&str]) -> Output {
        self.command(flags).run()
    }

    /// Runs a sync that must succeed, and whose report must hold `verb`.
    #[track_caller]
    fn sync_as(&self, verb: &str, flags: &[&str]) -> Output {
        let output = self.sync(flags).exits(0);
        assert!(output.stdout.contains(verb), "{output:?}");
        output
    }

    /// Starts a sync, and kills it once it has asked for this range.
    fn kill_at(&self, prefix: u32, flags: &[&str]) {
        self.mock.fail(prefix, [Fault::Hang]);
        let mut child = self.command(flags).command.spawn().unwrap();
        wait_until("the sync hangs", || std::mem::take(&mut self.mock.state().is_hanging));
        child.kill().unwrap();
        child.wait().unwrap();
    }

    fn info(&self) -> Value {
        unasked(&["info", &self.dataset, "--json"]).run().exits(0).json_lines().remove(0)
    }

    fn check(&self, lines: &[&str], flags: &[&str]) -> Vec<Value> {
        let server = Server::start(&[&self.dataset], &[]);
        let output = server.client("check", &["--json"]).args(flags).stdin(lines.join("\n")).run();
        assert!(output.status < 2, "{output:?}");
        output.json_lines()
    }

    fn counts(&self, hashes: &[&str]) -> Value {
        self.check(hashes, &["--hashes"]).iter().map(|line| line["count"].clone()).collect()
    }
}

fn sha1(prefix: u32, at: usize) -> String {
    filler(prefix, at, 40)
}

/// A password whose hash lies in the ranges that the tests cover, and that hash.
fn covered(stem: &str, hash: HashKind) -> (String, String) {
    let mut passwords = (0..).map(|number| format!("{stem}-{number}-x"));
    let password = passwords.find(|it| hash.digest(it.as_bytes()).prefix() < RANGES).unwrap();
    let digits = hex::encode_upper(hash.digest(password.as_bytes()).as_bytes());
    (password, digits)
}

#[test]
fn a_small_table_stays_small_and_changes_only_where_it_shows() {
    for (counts, report, count) in
        [("rounded", "1 added, 1 changed", json!(50)), ("none", "1 added", json!(null))]
    {
        let site = Site::new(RANGES, 3);
        let [added, changed, nudged] = [sha1(5, 9), sha1(300, 0), sha1(599, 1)];
        site.mock.set(&nudged, 1352);
        site.sync_as(
            "1,800 records",
            &["--no-ledger", "--false-positives=1e-6", "--counts", counts],
        );
        site.mock.set(&nudged, 1353);
        site.sync_as("is up to date", &[]);
        [(&added, 51), (&changed, 80)].iter().for_each(|(it, n)| site.mock.set(it, *n));
        site.sync_as(report, &[]);
        assert_eq!(site.check(&[&added], &["--hashes"])[0]["breached"], true);
        assert_eq!(site.counts(&[&added, &changed]), json!([count, count]));
        assert_eq!(
            json!([site.info()["counts"], site.info()["false_positives"]]),
            json!([counts, 1e-6])
        );
    }
}

#[test]
fn a_later_run_downloads_only_what_changed_into_every_form_of_dataset() {
    let forms: [(&[&str], &str); 4] = [
        (&[], "1 added, 1 changed, 1 removed"),
        (&["--no-ledger"], "1 added, 1 changed, 1 removed"),
        (&["--full-hashes"], "1 added, 1 changed, 1 removed"),
        (&["--no-ledger", "--engine", "simple"], "with the simple engine"),
    ];
    for (flags, report) in forms {
        let site = Site::new(RANGES, 3);
        let (password, hash) = covered("tulip", HashKind::Sha1);
        site.mock.set(&hash, 1352);
        site.sync_as("1,801 records", flags).says(&["of disk", "pwned.sync", "this is a test"]);
        assert_eq!(site.mock.take_sent(), Vec::from_iter(0..RANGES));
        assert_eq!(
            site.check(&[&password], &[]),
            [json!({ "breached": true, "count": 1352, "rank": null })]
        );

        let version = site.info()["version"].clone();
        site.sync_as("is up to date", &[]).says(&["Downloaded 0 ranges"]);
        assert_eq!((site.mock.take_sent(), &site.info()["version"]), (vec![], &version));

        let [added, changed, gone, same] = [sha1(5, 9), sha1(300, 0), sha1(599, 1), sha1(599, 2)];
        [(&added, 7), (&changed, 80), (&gone, 0)].iter().for_each(|(it, n)| site.mock.set(it, *n));
        site.sync_as(report, &[]).says(&["stays at 1,801"]);
        assert_eq!(site.mock.take_sent(), [5, 300, 599]);
        assert_eq!(site.counts(&[&added, &changed, &gone, &same]), json!([7, 80, null, 3]));
        site.sync_as("is up to date", &[]);
    }
}

#[test]
fn ntlm_ranges_come_with_gzip_and_padding_and_the_source_is_remembered() {
    let site = Site::new(RANGES, 2);
    site.mock.state().is_elaborate = true;
    let (password, hash) = covered("tulip", HashKind::Ntlm);
    site.mock.set(&hash, 9);
    site.sync_as("1,201 records", &["--hash", "ntlm", "--concurrency", "2"]);
    let head = site.mock.state().last_head.clone();
    assert!(
        head.contains("user-agent: unasked-sync/") && head.contains("encoding: gzip"),
        "{head}"
    );
    assert!(site.mock.state().most_in_flight <= 2);
    assert_eq!(site.check(&[&password], &[])[0]["count"], 9);
    assert_eq!(site.counts(&[&filler(3, usize::MAX, 32), &filler(3, 1, 32)]), json!([null, 2]));

    site.mock.take_sent();
    site.sync_as("is up to date", &[]);
    assert!(site.mock.take_sent().is_empty());
    site.sync(&["--hash", "sha1"]).fails_with(&["pwned.sync", "ntlm"]);
    let state = fs::read_to_string(site.scratch.path("pwned.sync/state.json")).unwrap();
    assert!(state.contains(&site.mock.url));
}

#[test]
fn a_missing_empty_cut_or_malformed_range_never_goes_live() {
    let site = Site::new(20, 100);
    let lines = site.mock.state().lines(7, 40);
    let faults = [
        (Fault::Status(404, ""), "404"),
        (Fault::Status(204, ""), "204"),
        (Fault::Status(502, ""), "502"),
        (Fault::Status(429, ""), "429"),
        (Fault::Body(String::new()), "no hash"),
        (Fault::Body(format!("{}:0", &lines[0][..35])), "no hash"),
        (Fault::Body("<html>Sign in</html>".into()), "line 1"),
        (Fault::Body(site.mock.state().lines(7, 32).join("\r\n")), "line 1"),
        (Fault::Body(format!("{}\r\n{}", lines[0], &lines[1][..20])), "line 2"),
        (Fault::Body(lines[..30].join("\r\n")), "cut short"),
        (Fault::Dropped, "it was cut short"),
        (Fault::DroppedChunks, "it was cut short"),
        (Fault::CutGzip, "it was cut short"),
        (Fault::WrongMd5, "Content-MD5"),
    ];
    // A range that was never sent cannot be unchanged.
    for (fault, why) in faults.iter().cloned().chain([(Fault::Status(304, ""), "304")]) {
        site.mock.fail(7, [fault]);
        site.sync(&["--retries", "0"]).fails_with(&["range 00007", why]);
        assert!(!Path::new(&site.dataset).exists(), "{why}");
    }
    site.sync_as("2,000 records", &[]);
    assert_eq!(site.mock.take_sent(), Vec::from_iter(0..20));

    let before = site.info();
    site.mock.set(&sha1(3, 200), 5);
    for (fault, why) in faults {
        site.mock.fail(7, [fault]);
        site.sync(&["--retries", "0", "--max-shrink", "100"]).fails_with(&["range 00007", why]);
    }
    site.mock.fail(7, [Fault::Body(String::new())]);
    site.sync(&["--retries", "0", "--force"]).fails_with(&["no hash"]);
    assert_eq!(site.info(), before);
    site.sync_as("1 added, 0 changed, 0 removed", &[]);
    assert_eq!(site.mock.take_sent(), [3]);
}

#[test]
fn it_backs_off_and_waits_as_long_as_it_is_told() {
    let site = Site::new(4, 2);
    let limited = Fault::Status(429, "retry-after: 1\r\n");
    site.mock.fail(2, [limited, Fault::Status(503, ""), Fault::Dropped]);
    site.sync_as("8 records", &[]).says(&["busy"]);
    // A loaded machine only makes the pauses longer.
    let pauses: Vec<_> = site.mock.state().tries.windows(2).map(|two| two[1] - two[0]).collect();
    let least = [1000, 180, 370].map(Duration::from_millis);
    assert!(
        pauses.len() == 3 && pauses.iter().zip(least).all(|(it, least)| *it >= least),
        "{pauses:?}"
    );

    site.mock.fail(2, [Fault::Status(503, "retry-after: Fri, 01 Jan 2100 00:00:00 GMT\r\n")]);
    site.sync(&[]).fails_with(&["over an hour"]);
}

#[test]
fn a_killed_run_loses_neither_its_downloads_nor_its_changes() {
    let (site, flags) = (Site::new(RANGES, 3), ["--no-ledger", "--concurrency", "1"]);
    site.kill_at(520, &flags);
    assert!(!Path::new(&site.dataset).exists());
    site.mock.take_sent();
    site.sync_as("1,800 records", &flags);
    assert_eq!(site.mock.take_sent(), Vec::from_iter(512..RANGES));

    let [added, gone, twice, brief, back] =
        [sha1(1, 9), sha1(2, 0), sha1(3, 0), sha1(3, 9), sha1(3, 1)];
    for (hash, count) in [(&added, 4), (&gone, 0), (&twice, 50), (&brief, 6), (&back, 0)] {
        site.mock.set(hash, count);
    }
    site.kill_at(300, &flags);
    assert_eq!(site.mock.take_sent(), [1, 2, 3]);
    for (hash, count) in [(&twice, 60), (&brief, 0), (&back, 2)] {
        site.mock.set(hash, count);
    }
    site.sync_as("1 added, 1 changed, 1 removed, 0 as", &flags);
    assert_eq!(site.mock.take_sent(), [3]);
    assert_eq!(site.counts(&[&added, &gone, &twice, &brief, &back]), json!([4, null, 60, null, 2]));
}

#[test]
fn a_second_sync_waits_its_turn() {
    let site = Site::new(4, 1);
    site.mock.fail(2, [Fault::Hang]);
    let mut first = site.command(&[]).command.spawn().unwrap();
    wait_until("the sync hangs", || site.mock.state().is_hanging);
    let second = site.sync(&[]);
    first.kill().unwrap();
    first.wait().unwrap();
    second.fails_with(&["another sync"]);
}

#[test]
fn a_full_table_is_built_anew_from_the_copy() {
    let site = Site::new(RANGES, 30);
    site.sync_as("Built", &["--no-ledger"]);
    site.mock.state().filler = 45;
    site.mock.take_sent();
    site.sync_as("27,000 records", &["--no-ledger"]).says(&[
        "no room",
        "from the copy",
        "(+9,000)",
    ]);
    assert_eq!(site.mock.take_sent().len(), RANGES as usize);
    assert_eq!(site.counts(&[&sha1(0, 0), &sha1(599, 44)]), json!([1, 45]));
    site.mock.set(&sha1(9, 99), 1);
    site.sync_as("1 added", &[]);
}

#[test]
fn a_rollback_another_build_and_damage_are_all_caught_up_with() {
    let site = Site::new(RANGES, 3);
    let [first, second, gone] = [sha1(1, 9), sha1(2, 9), sha1(260, 0)];
    site.sync_as("Built", &["--no-ledger"]);
    site.mock.set(&first, 5);
    site.sync_as("1 added", &[]);

    // The version that the second rollback restores lacks what the killed run downloaded.
    let roll_back = || unasked(&["rollback", &site.dataset]).run().exits(0);
    roll_back();
    site.mock.set(&second, 6);
    site.kill_at(300, &["--concurrency", "1"]);
    roll_back();
    site.mock.take_sent();
    site.sync_as("1,802 records", &[]);
    assert_eq!(site.counts(&[&first, &second]), json!([5, 6]));

    site.scratch.build("passwords", "pwned", "tulip\n", &["--force"]);
    // The test's few ranges stop short, and so replace a plain list only by force.
    site.sync_as("1,802 records", &["--force"]);
    assert!(site.mock.take_sent().is_empty());

    // The end of a part holds its hashes, and the start its ETags.
    for is_at_end in [true, false] {
        for part in ["pwned.sync/000", "pwned.sync/001"].map(|name| site.scratch.path(name)) {
            let mut bytes = fs::read(&part).unwrap();
            let at = if is_at_end { bytes.len() - 1 } else { 100 };
            bytes[at] ^= 1;
            fs::write(&part, bytes).unwrap();
        }
        site.mock.set(&gone, 0);
        site.sync_as("1,801 records", &[]).says(&["from the copy"]);
        assert_eq!(site.counts(&[&first, &gone]), json!([5, null]));
    }

    for segment in fs::read_dir(site.scratch.path("pwned/segments")).unwrap() {
        let path = segment.unwrap().path();
        fs::write(&path, vec![1; fs::read(&path).unwrap().len()]).unwrap();
    }
    site.sync_as("Built", &[]);
    unasked(&["verify", &site.dataset]).run().exits(0);
}

#[test]
fn a_list_that_shrinks_is_refused_until_it_is_forced() {
    let site = Site::new(100, 4);
    site.sync_as("400 records", &[]);
    site.mock.state().filler = 3;
    for _ in 0..2 {
        site.sync(&[]).fails_with(&["loses 100 records (25.0%)", "--max-shrink is 1%", "--force"]);
    }
    assert_eq!(site.info()["records"], 400);
    site.sync_as("100 removed", &["--force"]).says(&["warning: this version loses"]);
    site.sync_as("is up to date", &["--max-shrink", "40"]);
    site.mock.state().filler = 2;
    site.sync_as("100 removed", &[]);
}

#[test]
fn banned_words_and_filters_last_from_run_to_run() {
    let site = Site::new(RANGES, 3);
    let ((word, listed), rare) = (covered("acme", HashKind::Sha1), sha1(1, 0));
    let banned = site.scratch.write("banned.txt", &word);
    site.mock.set(&listed, 2);
    site.sync_as("Built", &["--banned", &banned, "--min-count", "2", "--no-ledger"]);
    let still_banned = || {
        let results = site.check(&[&word, &format!("{word}2026!")], &["--min-count", "1000"]);
        assert!(
            results.iter().all(|it| it["breached"] == true && it["banned"] == true),
            "{results:?}"
        );
    };
    still_banned();
    assert_eq!(site.counts(&[&rare, &sha1(1, 1)]), json!([null, 2]));

    for (hash, count) in [(&listed, 0), (&rare, 2), (&sha1(1, 1), 1), (&sha1(1, 9), 1)] {
        site.mock.set(hash, count);
    }
    site.sync_as("1 added, 0 changed, 1 removed", &[]);
    still_banned();
    assert_eq!(site.counts(&[&rare, &sha1(1, 1), &sha1(1, 9)]), json!([2, null, null]));

    let update = unasked(&["update", &site.dataset, "--add", "-"]).stdin("by hand").run();
    update.exits(0).says(&["`unasked sync` undoes"]);
    site.sync_as("Built", &["--min-count", "1"]).says(&["undoes what `unasked update`"]);
    still_banned();

    site.mock.set(&listed, 3);
    site.sync_as("1,802 records", &["--no-banned"]).says(&["lifts the ban on 1 word"]);
    assert_eq!(site.check(&[&word], &[]), [json!({ "breached": true, "count": 3, "rank": null })]);

    site.sync_as(" 1 record ", &["--top", "1", "--force"]);
    site.mock.set(&rare, 99);
    site.sync_as(" 1 record ", &[]);
    assert_eq!(site.counts(&[&rare]), json!([99]));
}

#[test]
fn a_signed_dataset_stays_signed_and_every_run_renews_it() {
    let site = Site::new(100, 3);
    let sign = ["--sign-key", &site.scratch.path("publisher.key")];
    site.sync_as("Built", &[&sign[..], &["--valid-for", "7d", "--no-ledger"]].concat());
    let first = site.info();
    let key = first["publisher_key"].as_str().unwrap();

    let requests = site.mock.state().requests;
    site.sync(&[]).fails_with(&["--sign-key", key]);
    assert_eq!(site.mock.state().requests, requests);

    site.sync_as("Pinning clients accept it until", &sign);
    let renewed = site.info();
    assert_eq!(renewed["version"], first["version"]);
    assert!(renewed["sequence"].as_u64() > first["sequence"].as_u64());

    let state = site.scratch.path("state");
    let pin = ["--hashes", "--publisher-key", key, "--state-folder", &state];
    for (count, verb, flags) in
        [(8, "Updated", &[][..]), (9, "Built", &["--min-count", "2", "--force"])]
    {
        site.mock.set(&sha1(1, 9), count);
        let done = site.sync_as(verb, &[&sign, flags].concat());
        assert!(done.stdout.contains("accept it until"), "{done:?}");
        assert_eq!(site.check(&[&sha1(1, 9)], &pin)[0]["count"], count);
    }
}

#[test]
fn a_mirror_without_etags_or_another_mirror_is_downloaded_whole() {
    let mut site = Site::new(20, 3);
    site.sync_as("Built", &[]);
    site.mock = Mock::start(3);
    site.sync_as("is up to date", &[]);
    assert_eq!(site.mock.take_sent().len(), 20);

    site.mock = Mock::start(3);
    site.mock.state().has_no_etags = true;
    site.sync_as("is up to date", &[]).says(&["no ETag"]);
    site.mock.set(&sha1(1, 9), 2);
    site.sync_as("1 added", &[]);
}

#[test]
fn mistakes_are_refused_before_anything_is_downloaded() {
    let site = Site::new(4, 1);
    let busy = site.scratch.write("busy/notes.txt", "mine").replace("/notes.txt", "");
    site.sync(&["--sync-folder", &busy]).fails_with(&["other files"]);
    site.sync(&["--banned", &site.scratch.path("absent.txt")]).fails_with(&["absent.txt"]);
    site.sync(&["--format", "plain"]).fails_with(&["--format"]);
    unasked(&["sync", &busy, "--from", &site.mock.url]).run().fails_with(&["not a dataset"]);
    unasked(&["sync", &site.dataset, "--from", "mirror"]).run().fails_with(&["--from"]);
    site.scratch.write("pwned.sync/state.json", r#"{"format":2}"#);
    site.sync(&[]).fails_with(&["format 2", "upgrade"]);
    fs::remove_dir_all(site.scratch.path("pwned.sync")).unwrap();
    site.scratch.build("table", "pwned", "key,value\na,1\n", &[]);
    site.sync(&[]).fails_with(&["holds no passwords"]);
    assert_eq!(site.mock.state().requests, 0);

    fs::remove_dir_all(&site.dataset).unwrap();
    site.sync(&["--expect", "1e11"]).fails_with(&["needs about", "of disk"]);
    assert_eq!(site.mock.state().requests, 1);

    // A test's few ranges cannot replace a whole list, nor be taken for a whole copy.
    site.scratch.build("passwords", "pwned", "tulip\n", &[]);
    site.sync(&[]).fails_with(&["stop short"]);
    let whole = unasked(&["sync", &site.dataset, "--from", &site.mock.url]).run();
    whole.fails_with(&["holds 4 ranges"]);
}

#[test]
fn a_stored_copy_of_format_1_still_opens() {
    let site = Site::new(2, 3);
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/sync-1");
    if std::env::var_os("UNASKED_RECORD_FIXTURES").is_some() && !stored.exists() {
        site.sync_as("Built", &["--sync-folder", stored.to_str().unwrap()]);
        return fs::remove_file(stored.join("sync.lock")).unwrap();
    }
    for name in ["state.json", "000"] {
        site.scratch.write(&format!("pwned.sync/{name}"), fs::read(stored.join(name)).unwrap());
    }
    // The mock has another port each time, and ETags are kept for one address only. So the part's
    // header gets this one, and with it a new hash.
    let part = fs::read(stored.join("000")).unwrap();
    let [_, header, body] = part.splitn(3, |&byte| byte == b'\n').collect::<Vec<_>>()[..] else {
        panic!("a part has two lines and a body");
    };
    let mut header: Value = serde_json::from_slice(header).unwrap();
    header["source"] = site.mock.url.clone().into();
    let head = format!("{}\n{header}\n", blake3::hash(format!("{header}\n").as_bytes()));
    site.scratch.write("pwned.sync/000", [head.as_bytes(), body].concat());

    site.sync_as("6 records", &[]);
    assert!(site.mock.take_sent().is_empty());
    assert_eq!(site.counts(&[&sha1(0, 0), &sha1(1, 2)]), json!([1, 3]));
}
