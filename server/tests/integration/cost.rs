//! What makes a password dataset cheaper to serve: a smaller table, and revealed bits.

use serde_json::{Value, json};
use unasked_core::layout::{self, KeyHash};
use unasked_core::password::HashKind::Sha1;
use unasked_core::protocol::Descriptor;

use crate::relay::Relay;
use crate::server::remote::ADMIN;
use crate::support::{Scratch, Server, numbered, unasked};

fn line(password: &str, count: usize) -> String {
    format!("{}:{count}", hex::encode_upper(Sha1.digest(password.as_bytes()).as_bytes()))
}

/// The passwords `p0`, `p1` and so on, whose counts follow Zipf's law.
fn feed(hashes: usize) -> String {
    numbered(hashes, |n| line(&format!("p{n}"), hashes / (n + 1)))
}

fn info(dataset: &str) -> Value {
    unasked(&["info", dataset, "--json"]).run().exits(0).json_lines().remove(0)
}

fn check(dataset: &str, passwords: &str, flags: &[&str]) -> Value {
    let server = Server::start(&[dataset], &[]);
    server.client("check", &["--json"]).args(flags).stdin(passwords).run().json_lines().into()
}

#[test]
fn a_small_table_finds_every_hash_and_keeps_to_its_rate() {
    let (scratch, list) = (Scratch::new(), feed(60_000));
    let table_bytes = |name, flags: &[&str]| {
        let info = info(&scratch.build("passwords", name, &list, flags));
        (info["table_bytes"].as_f64().unwrap(), json!([info["false_positives"], info["counts"]]))
    };
    let usual = table_bytes("usual", &[]);
    let small = table_bytes("small", &["--false-positives=1e-6", "--counts=none"]);
    assert_eq!([usual.1, small.1], [json!([0.5f64.powi(32), "exact"]), json!([1e-6, "none"])]);
    assert!(small.0 < 0.65 * usual.0, "{} of {}", small.0, usual.0);

    // The download engine's hint is the table itself.
    let flags = ["--false-positives=1e-3", "--counts=rounded", "--engine=download"];
    let server = Server::start(&[&scratch.build("passwords", "loose", &list, &flags)], &[]);
    let descriptor = hex::decode(server.manifest("loose")["descriptor"].as_str().unwrap()).unwrap();
    let layout = layout::open(Descriptor::from_bytes(&descriptor).unwrap().layout()).unwrap();
    let table = server.get("/v1/datasets/loose/hint").ok().body;
    let rows: Vec<_> = table.chunks(layout.shape().row_bytes as usize).collect();
    let is_found = |key: KeyHash| {
        let row = rows[layout.locate(&key)[0].rows[0] as usize];
        layout.read(&key, &[row.to_vec()]).unwrap().is_some()
    };
    let found = |stem| {
        let key = |n| Sha1.digest(format!("{stem}{n}").as_bytes()).key(false);
        (0..60_000).filter(|&n| is_found(key(n))).count()
    };
    assert_eq!(found("p"), 60_000);
    assert!((5..=80).contains(&found("absent")), "{}", found("absent"));
}

#[test]
fn rounded_counts_never_let_through_what_exact_ones_would_stop() {
    for ledger in [&[][..], &["--no-ledger"]] {
        let scratch = Scratch::new();
        let flags = ["--counts=rounded", "--false-positives=1e-5", "--top=900", "--banned"];
        let banned = scratch.write("banned.txt", "acme\n");
        let dataset =
            scratch.build("passwords", "p", feed(1352), &[&flags[..], &[&banned], ledger].concat());
        let added = [line("new", 49), line("p900", 250)].join("\n");
        unasked(&["update", &dataset, "--add", "-"]).stdin(added).run().exits(0);
        let rounded = |breached, count| json!({ "breached": breached, "count": count, "rank": null, "rounded": true });
        assert_eq!(
            check(&dataset, "p0\np900\nnew\np100\nAcme", &["--min-count=45"]),
            json!([
                rounded(true, 1000),
                rounded(true, 200),
                rounded(true, 30),
                rounded(false, 10),
                { "breached": true, "count": (1u64 << 48) - 1, "rank": null, "banned": true },
            ])
        );
        assert_eq!(info(&dataset)["false_positives"], 1e-5);
    }
}

#[test]
fn a_table_without_counts_is_still_filtered_and_banned_by_them() {
    let scratch = Scratch::new();
    let banned = scratch.write("banned.txt", "acme\n");
    let flags = ["--counts=none", "--min-count=10", "--banned", &banned];
    let dataset = scratch.build("passwords", "p", feed(100), &flags);
    let (more, added) =
        (scratch.write("more.txt", "tulip\n"), [line("often", 10), line("rare", 9)].join("\n"));
    unasked(&["update", &dataset, "--add", "-", "--banned", &more]).stdin(added).run().exits(0);
    let results = check(&dataset, "p9\noften\nAcme1\ntulip\np10\nrare", &["--min-count=500"]);
    let bare = |breached| json!({ "breached": breached, "count": null, "rank": null });
    assert_eq!(results, json!([true, true, true, true, false, false].map(bare)));
}

#[test]
fn choices_that_cannot_apply_are_refused() {
    let scratch = Scratch::new();
    for (list, flags, why) in [
        ("hunter2\n".into(), &["--counts=rounded"][..], "needs a list with counts"),
        (feed(5), &["--counts=none", "--full-hashes"], "--full-hashes"),
        (feed(5), &["--false-positives=1e-6", "--layout=fuse"], "buckets"),
        (feed(5), &["--false-positives=0"], "1e-12 to 1e-3"),
        (feed(5), &["--false-positives=1%"], "1e-12 to 1e-3"),
        (feed(5), &["--false-positives=NaN"], "1e-12 to 1e-3"),
    ] {
        scratch.try_build("passwords", "p", list, flags).fails_with(&[why]);
    }
    unasked(&["plan", "--records=9", "--counts=none"]).run().fails_with(&["--kind passwords"]);
}

#[test]
fn an_operator_can_ask_for_bits_but_only_the_caller_gives_them() {
    let scratch = Scratch::new();
    let dataset = scratch.build("passwords", "pwned", feed(100), &[]);
    let members = scratch.build("set", "members", "Ada@example.org\n", &["--keys=email"]);
    let server = Server::start(&[&dataset, &members], &["--min-reveal-bits", "pwned=6"]);
    let relay = Relay::to(&server, |_| ());
    let queries = |command, flags: &[&str]| {
        let output = relay.client(command, flags).stdin("p1\nabsent\n").run();
        let sent = relay.take().into_iter().filter(|one| one.is_query());
        (output, sent.map(|one| one.body[20]).collect::<Vec<_>>())
    };
    for (flags, sent) in [(&[][..], 0), (&["--reveal-bits=5"], 5)] {
        let (output, bits) = queries("check", flags);
        output.fails_with(&["at least 6 bits"]);
        assert_eq!(bits, [sent]);
    }
    let (output, bits) = queries("check", &["--reveal-bits=6"]);
    assert_eq!(
        (output.exits(1).stdout.as_str(), bits),
        ("breached: seen 50 times\nnot breached\n", vec![6, 6])
    );

    let (output, bits) = queries("has", &["--reveal-bits=6"]);
    output.fails_with(&["keys are email", "--reveal-of"]);
    assert!(bits.is_empty());
    relay
        .client("has", &["--reveal-bits=6", "--reveal-of=email", "ada@example.org"])
        .run()
        .exits(0);
    relay.client("has", &["ada@example.org"]).run().exits(0);
}

/// The table is one block. The core's tests choose among several sheets.
#[test]
fn a_gateway_does_not_ask_a_shard_that_holds_none_of_the_sheets() {
    let scratch = Scratch::new();
    let dataset = scratch.build("table", "words", "key,value\nkey7,seven\n", &["--layout=buckets"]);
    let shards = ["0/2", "1/2"]
        .map(|shard| Server::start(&[&dataset], &[["--shard", shard], ADMIN].concat()));
    let gateway = unasked(&["gateway", &shards[0].url, &shards[1].url]).listen();
    let flags = ["--reveal-bits=12", "--reveal-of=text", "key7"];
    assert_eq!(gateway.client("get", &flags).run().exits(0).stdout.trim(), "seven");
    let was_asked = |shard: &Server| {
        let metrics = shard.metrics();
        let mut lines = metrics.lines().filter(|line| line.starts_with("unasked_requests_total"));
        lines.any(|line| line.contains("/part") && !line.ends_with(" 0"))
    };
    assert_eq!(shards.each_ref().map(was_asked), [true, false]);
}
