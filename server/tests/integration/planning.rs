//! Lopsided data, bounds on memory, and what `plan` and `build` say of them.

use std::fs;

use serde_json::Value;

use crate::support::{Scratch, Server, numbered, unasked};

const MIB: u64 = 1 << 20;

/// A table with a value of each length, under the keys `k0`, `k1` and so on.
fn table(lengths: &[usize]) -> String {
    let rows = numbered(lengths.len(), |at| format!("k{at},{}", value(at, lengths[at])));
    format!("key,value\n{rows}")
}

fn value(at: usize, length: usize) -> String {
    format!("{at}x").repeat(length)[..length].into()
}

fn plan(input: &str, flags: &[&str]) -> Value {
    let plan = unasked(&["plan", "table", "-", "--json", "--engine", "packed"]).args(flags);
    plan.stdin(input).run().exits(0).json_lines().remove(0)
}

/// The bytes of the segments in service, which are what a server holds in memory.
fn memory(dataset: &str) -> u64 {
    let manifest = fs::read(format!("{dataset}/manifest.json")).unwrap();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap();
    manifest["segments"].as_array().unwrap().iter().map(|it| it["bytes"].as_u64().unwrap()).sum()
}

/// Looks up the first and the last key.
fn assert_reads_back(dataset: &str, lengths: &[usize]) {
    let ends = [0, lengths.len() - 1];
    let get = Server::start(&[dataset], &[]);
    let got = get.client("get", &["--json"]).args(ends.map(|at| format!("k{at}"))).run().exits(0);
    let values: Vec<_> = got.json_lines().iter().map(|line| line["value"].clone()).collect();
    assert!(values == ends.map(|at| value(at, lengths[at])));
}

#[test]
fn every_mix_of_lengths_builds_as_planned_within_64_mib() {
    let mixes = [
        vec![60 << 10; 2],
        (1..=2000).map(|rank| 20_000 / rank).collect(),
        [vec![12; 50_000], vec![10_000; 300]].concat(),
        [vec![30; 3000], vec![100_000]].concat(),
    ];
    for lengths in mixes {
        let (scratch, input) = (Scratch::new(), table(&lengths));
        let dataset = scratch.build("table", "mix", &input, &[]);
        assert_eq!(plan(&input, &[])["memory_bytes"], memory(&dataset));
        assert!(memory(&dataset) <= 64 * MIB);
        assert_reads_back(&dataset, &lengths);
    }
}

#[test]
fn an_update_that_adds_long_values_takes_another_layout() {
    let (scratch, lengths) = (Scratch::new(), [vec![12; 20_000], vec![10_000; 300]].concat());
    let dataset = scratch.build("table", "mix", table(&lengths[..20_000]), &[]);
    unasked(&["update", &dataset, "--add", "-"]).stdin(table(&lengths)).run().exits(0);
    assert!(memory(&dataset) <= 64 * MIB);
    assert_reads_back(&dataset, &lengths);
}

#[test]
fn a_signed_build_costs_what_its_plan_says() {
    let (scratch, input) = (Scratch::new(), table(&[20; 3000]));
    let flags = ["--sign-key", &scratch.path("key")];
    let planned = plan(&input, &flags);
    assert!(!fs::exists(flags[1]).unwrap());
    assert_eq!(planned["memory_bytes"], memory(&scratch.build("table", "signed", &input, &flags)));
    assert_ne!(planned["memory_bytes"], plan(&input, &[])["memory_bytes"]);
}

#[test]
fn a_batch_says_its_memory_and_splits_into_rounds_to_meet_a_bound() {
    let (scratch, lengths) = (Scratch::new(), [20; 4000]);
    let input = table(&lengths);
    let free = scratch.try_build("table", "free", &input, &["--batch", "30"]).exits(0);
    free.says(&["Serving batches of 30 takes", "without --batch", "--max-memory sets a bound"]);
    assert!(memory(&scratch.path("free")) > 12 * MIB);

    let flags = ["--batch", "30", "--max-memory", "8MiB"];
    let planned = plan(&input, &flags);
    let rounds = format!("a batch takes {} rounds of", planned["rounds"]);
    scratch.try_build("table", "bounded", &input, &flags).exits(0).says(&[&rounds]);
    let dataset = scratch.path("bounded");
    assert!(planned["memory_bytes"] == memory(&dataset) && memory(&dataset) <= 8 * MIB);

    let server = Server::start(&[&dataset], &[]);
    let got = server.client("get", &[]).stdin(numbered(30, |at| format!("k{at}"))).run().exits(0);
    assert_eq!(got.stdout, numbered(30, |at| value(at, 20)));
}

#[test]
fn updates_keep_to_the_bound_until_it_is_raised() {
    let scratch = Scratch::new();
    let refused = scratch.try_build("table", "words", table(&[900]), &["--max-memory", "2MiB"]);
    refused.fails_with(&["at least 8 MiB", "--max-memory"]);
    let dataset = scratch.build("table", "words", table(&[20; 500]), &["--max-memory", "2MiB"]);
    let update = |lengths: &[usize], flags: &[&str]| {
        unasked(&["update", &dataset, "--add", "-"]).args(flags).stdin(table(lengths)).run()
    };
    update(&[20; 20_000], &[]).exits(0);
    assert!(memory(&dataset) <= 2 * MIB);
    update(&[900], &[]).fails_with(&["--max-memory"]);
    update(&[900], &["--max-memory", "10MiB"]).exits(0);
    update(&[900, 900], &[]).exits(0);
    assert_reads_back(&dataset, &[900, 900]);
}

#[test]
fn a_build_warns_and_names_a_flag_only_if_it_helps() {
    let scratch = Scratch::new();
    let build = |lengths: &[usize], flags: &[&str]| {
        scratch.try_build("table", "words", table(lengths), flags).exits(0)
    };
    let cheaper = "warning: downloading everything is cheaper";
    build(&[10; 5], &[]).says(&[cheaper, "With --engine download", "from its first lookup"]);
    build(&[20; 2000], &["--engine", "frodo"]).says(&[cheaper, "With --engine packed"]);
    assert!(!build(&[20; 2000], &[]).stderr.contains("warning"));

    let plan = |flags: &[&str]| unasked(&["plan", "--engine", "packed"]).args(flags).run().exits(0);
    plan(&["--records", "2e6", "--batch", "2048"]).says(&["a lookup moves", "With --batch"]);
    plan(&["--records", "100", "--record-bytes", "4MiB"]).says(&["the longest value, of 4.00 MiB"]);
}

#[test]
fn force_overrules_the_check_of_disk_and_memory() {
    let scratch = Scratch::new();
    let build = |flags: &[&str]| scratch.try_build("passwords", "passwords", "one\n", flags);
    build(&["--expect", "1e11"]).fails_with(&["the build needs about", "--force"]);
    build(&["--expect", "1e11", "--force"]).exits(0);
}

#[test]
fn settings_reach_the_engine_in_a_plan_and_a_build() {
    let upload = |generators: &str| {
        let plan = unasked(&["plan", "--records", "500", "--engine", "gentry-ramzan", "--json"]);
        let plan = plan.args(["--set", generators]).run().exits(0);
        plan.json_lines()[0]["upload_bytes"].as_u64().unwrap()
    };
    assert!(upload("generators=1") < upload("generators=20"));
    let built = Scratch::new().try_build("table", "words", table(&[5]), &["--set", "colour=1"]);
    built.fails_with(&["no setting \"colour\""]);
}
