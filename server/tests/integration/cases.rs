//! Every case of `cases.json`, `misleading.json` and `kinds.json` in `tests/inputs`.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Scratch, Server, sample, unasked};

fn cases(list: &str) -> Vec<Value> {
    let files = [
        include_str!("../inputs/cases.json"),
        include_str!("../inputs/misleading.json"),
        include_str!("../inputs/kinds.json"),
    ];
    let files = files.map(|text| serde_json::from_str::<Value>(text).unwrap());
    files.iter().flat_map(|file| file[list].as_array().unwrap().clone()).collect()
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
        let command =
            ["check", "has", "get"].into_iter().find(|it| case.get(it).is_some()).unwrap();
        let questions = case[command].as_object().unwrap();
        let stdin: String = questions.keys().map(|key| format!("{key}\n")).collect();
        let line = |(key, value): (&String, &Value)| match command {
            "check" => value.clone(),
            "has" => json!({ "key": key, "found": value }),
            _ => json!({ "key": key, "found": !value.is_null(), "value": value }),
        };
        let expected: Vec<_> = questions.iter().map(line).collect();
        let flagged =
            expected.iter().any(|line| line["breached"] == true || line["found"] == false);
        let username = case["username"].as_str().map(|name| format!("--username={name}"));
        let client = server.client(command, &["--dataset", name, "--json"]).args(username);
        let output = client.stdin(stdin).run();
        assert_eq!(output.exits(flagged.into()).json_lines(), expected, "{}", case["input"]);
    }
}

#[test]
fn each_vault_gives_its_results() {
    let (scratch, cases) = (Scratch::new(), cases("vaults"));
    let list_of = |case: &Value| {
        case["against"].as_str().unwrap_or("passwords/plain-mixed-line-ends.txt").to_owned()
    };
    let name_of = |list: &str| list.replace(['/', '.'], "-");
    let build = |list: &String| {
        scratch.build("passwords", &name_of(list), std::fs::read(sample(list)).unwrap(), &[])
    };
    let lists: BTreeSet<_> = cases.iter().map(list_of).collect();
    let folders: Vec<_> = lists.iter().map(build).collect();
    let server = Server::start(&folders.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
    for case in &cases {
        let (export, dataset) = (sample(case["export"].as_str().unwrap()), name_of(&list_of(case)));
        let output = server.client("audit", &["--json", "--dataset", &dataset, &export]).run();
        if case.get("error").is_some() {
            output.fails_with(&texts(&case["error"]));
            continue;
        }
        if case["never_clean"] == true {
            let is_refused = output.status == 2 && output.stderr.contains(&export);
            assert!(output.status == 1 || is_refused, "{export}: {output:?}");
            continue;
        }
        let lines = output.exits((case["breached"] != json!([])).into()).json_lines();
        let users = |breached: bool| -> Value {
            let matching = lines.iter().filter(|line| line["breached"] == breached);
            matching.map(|line| line["username"].clone()).collect()
        };
        let skipped = lines.iter().filter(|line| line["skipped"].is_string()).count();
        for (field, found) in
            [("breached", users(true)), ("safe", users(false)), ("skipped", skipped.into())]
        {
            assert_eq!(case.get(field).unwrap_or(&found), &found, "{field} in {export}");
        }
    }
}

#[test]
fn each_warning_is_given() {
    let scratch = Scratch::new();
    let cases = cases("builds").into_iter().filter(|case| case.get("warning").is_some());
    for (number, case) in cases.enumerate() {
        let (input, out) =
            (sample(case["input"].as_str().unwrap()), scratch.path(&format!("case-{number}")));
        let build = unasked(&["build"]).args(texts(&case["build"])).args([&input, "--out", &out]);
        build.run().exits(0).says(&texts(&case["warning"]));
    }
}
