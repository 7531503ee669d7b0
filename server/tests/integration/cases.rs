//! Every case of `tests/inputs/cases.json`.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Scratch, Server, sample, unasked};

fn cases(list: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("../inputs/cases.json")).unwrap();
    all[list].as_array().unwrap().clone()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

#[test]
fn each_input_gives_its_results() {
    let scratch = Scratch::new();
    let mut built = Vec::new();
    for (number, case) in cases("builds").into_iter().enumerate() {
        let (name, input) = (format!("case-{number}"), sample(case["input"].as_str().unwrap()));
        let out = scratch.path(&name);
        let build = unasked(&["build"]).args(texts(&case["build"])).args([&input, "--out", &out]);
        if case.get("error").is_some() {
            build.run().fails_with(&texts(&case["error"]));
            assert!(!Path::new(&out).exists(), "{input} left {out} behind");
        } else {
            build.run().exits(0);
            built.push((name, out, case));
        }
    }

    let folders: Vec<_> = built.iter().map(|(_, out, _)| out.as_str()).collect();
    let server = Server::start(&folders, &[]);
    for (name, _, case) in &built {
        let command = if case.get("check").is_some() { "check" } else { "get" };
        let questions = case[command].as_object().unwrap();
        let stdin: String = questions.keys().map(|key| format!("{key}\n")).collect();
        let line = |(key, value): (&String, &Value)| match command {
            "check" => value.clone(),
            _ => json!({ "key": key, "found": !value.is_null(), "value": value }),
        };
        let expected: Vec<_> = questions.iter().map(line).collect();
        let flagged =
            expected.iter().any(|line| line["breached"] == true || line["found"] == false);
        let output = server.client(command, &["--dataset", name, "--json"]).stdin(stdin).run();
        assert_eq!(output.exits(flagged.into()).json_lines(), expected, "{}", case["input"]);
    }
}

#[test]
fn each_vault_gives_its_results() {
    let scratch = Scratch::new();
    let list = std::fs::read(sample("passwords/plain-mixed-line-ends.txt")).unwrap();
    let server = Server::start(&[&scratch.build("passwords", "list", list, &[])], &[]);
    for case in cases("vaults") {
        let export = sample(case["export"].as_str().unwrap());
        let output = server.client("audit", &["--json", &export]).run();
        if case.get("error").is_some() {
            output.fails_with(&texts(&case["error"]));
            continue;
        }
        let lines = output.exits(1).json_lines();
        let users = |breached: bool| -> Value {
            let matching = lines.iter().filter(|line| line["breached"] == breached);
            matching.map(|line| line["username"].clone()).collect()
        };
        let skipped = lines.iter().filter(|line| line["skipped"].is_string()).count();
        assert_eq!(
            json!([users(true), users(false), skipped]),
            json!([case["breached"], case["safe"], case["skipped"]]),
            "{export}"
        );
    }
}
