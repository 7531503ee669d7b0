//! Each route, used well and badly.

use serde_json::json;

use super::remote::{ADMIN, QUERY, passwords, send};
use crate::support::{Scratch, Server, unasked, wait_until};

#[test]
fn manifests_are_listed_and_revalidated() {
    let scratch = Scratch::new();
    let words = scratch.build("table", "my wörds", "word,meaning\na,b\n", &[]);
    let server = Server::start(&[&passwords(&scratch, &[]), &words], &[]);

    let each = [server.manifest("passwords"), server.manifest("my%20w%C3%B6rds")];
    assert_eq!((&each[0]["kind"], &each[0]["records"]), (&json!("passwords"), &json!(3)));
    assert_eq!(each[1]["name"], "my wörds");
    assert_eq!(server.get("/v1/datasets").json(), json!({ "datasets": each }));

    for path in ["/v1/datasets", "/v1/datasets/passwords", "/openapi.json"] {
        let etag = server.get(path).ok().header("etag").to_owned();
        let again = server.get_with(path, &[("if-none-match", &format!("\"old\", W/{etag}"))]);
        assert_eq!((again.status, again.header("etag"), again.body.len()), (304, &*etag, 0));
        assert_eq!(server.get_with(path, &[("if-none-match", "\"old\"")]).status, 200);
    }
}

#[test]
fn wrong_addresses_get_problem_documents() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &[]);
    for path in ["/", "/v2/datasets", "/metrics", "/v1/datasets/passwords/hint"] {
        server.get(path).is_problem(404, "not-found");
    }
    for name in ["nothing", "%FF", "..%2Fpasswords"] {
        server.get(&format!("/v1/datasets/{name}")).is_problem(404, "dataset-not-found");
    }
    server.get(QUERY).is_problem(405, "method-not-allowed");
    server.post("/healthz", &[]).is_problem(405, "method-not-allowed");
}

#[test]
fn malformed_queries_are_refused_and_the_server_goes_on() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &[]);
    let query = server.first_message();
    let with = |at: usize, byte: u8| [&query[..at], &[byte], &query[at + 1..]].concat();

    let (short, long) = (query[..query.len() - 1].to_vec(), [&query[..], &[0]].concat());
    let no_queries = with(2, 0)[..36].to_vec();
    for bad in [vec![], b"{}".into(), short, long, no_queries, with(0, 99), with(1, 99), with(2, 2)]
    {
        server.post(QUERY, &bad).is_problem(400, "invalid-query");
    }
    server.post(QUERY, &with(4, !query[4])).is_problem(409, "stale-shape");
    for route in ["keys", "oprf"] {
        server.post(&QUERY.replace("query", route), &query).is_problem(400, "invalid-query");
    }
    // Any bytes of the right length are a query.
    for filler in [0, 0xff] {
        server.post(QUERY, &[&query[..36], &vec![filler; query.len() - 36]].concat()).ok();
    }
    assert!(server.is_breached("hunter2") && !server.is_breached("hunter3"));
}

#[test]
fn oversized_queries_are_refused_before_they_arrive() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &[]);
    let query = server.first_message();
    let mut frame = query[..36].to_vec();

    server.connect().announce(1 << 40).reply().is_problem(413, "too-large");
    server.connect().announce(100 << 20).write(&frame).reply().is_problem(413, "too-large");

    let endless = server.connect().head(&format!("POST {QUERY}"), "transfer-encoding: chunked");
    let chunk = [format!("{:x}\r\n", query.len()).as_bytes(), &query, b"\r\n"].concat();
    endless.write(chunk.repeat(200)).reply().is_problem(413, "too-large");

    // A client with an old manifest must learn that, whatever the length of its query.
    frame[4] ^= 1;
    server.connect().announce(100 << 20).write(&frame).reply().is_problem(409, "stale-shape");
}

#[test]
fn a_hint_is_cached_only_under_its_version() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &["--engine", "simple"])], &[]);
    let path = "/v1/datasets/passwords/hint";
    let version = server.manifest("passwords")["version"].as_str().unwrap().to_owned();

    let (plain, pinned) = (server.get(path).ok(), server.get(&format!("{path}?version={version}")));
    assert_eq!(plain.header("cache-control"), "no-cache");
    assert!(pinned.header("cache-control").contains("immutable") && pinned.body == plain.body);
    assert_eq!(server.get_with(path, &[("if-none-match", plain.header("etag"))]).status, 304);
    server.get(&format!("{path}?version=00")).is_problem(409, "stale-shape");
    assert!(server.is_breached("hunter2"));
}

#[test]
fn the_specification_matches_the_routes() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &[]);
    let reply = server.get("/openapi.json").ok();
    let specification = reply.json();

    let paths = specification["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 8);
    for (path, methods) in paths {
        for (method, operation) in methods.as_object().unwrap() {
            let url = format!("{}{}", server.url, path.replace("{name}", "passwords"));
            let reply = send(&method.to_uppercase(), &url, &[], &[]);
            let expected = if path.ends_with("/hint") { [404, 404] } else { [200, 400] };
            assert_eq!(reply.status, expected[usize::from(method == "post")], "{path}");
            assert!(operation["summary"].is_string(), "{path}");
        }
    }
    let schemas = &specification["components"]["schemas"];
    for reference in reply.text().split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(schemas[name].is_object(), "{name}");
    }
    for (schema, real) in
        [("Manifest", server.manifest("passwords")), ("Problem", server.get("/").json())]
    {
        for field in schemas[schema]["required"].as_array().unwrap() {
            assert!(real.get(field.as_str().unwrap()).is_some(), "{schema} has no {field}");
        }
    }
}

#[test]
fn logs_and_metrics_count_requests_and_hold_nothing_of_them() {
    let scratch = Scratch::new();
    let flags = [&ADMIN[..], &["--log-format", "json", "--log-level", "debug"]].concat();
    let server = Server::start(&[&passwords(&scratch, &[])], &flags);
    let answer = server.post(QUERY, &server.first_message()).ok();
    assert!(answer.header("server-timing").contains("work;dur="));
    assert_eq!((answer.header("cache-control"), answer.header("set-cookie")), ("no-store", ""));
    server.get("/private-path?private-option");
    server.post("/v1/datasets/private-name/query", b"private-body");
    server.post(QUERY, b"private-body");

    let series = r#"unasked_requests_total{route="/v1/datasets/{name}/query",dataset="#;
    assert_eq!(server.metric(&format!(r#"{series}"passwords",status="200"}}"#)), 1.0);
    assert_eq!(server.metric(&format!(r#"{series}"",status="404"}}"#)), 1.0);
    assert_eq!(server.metric(r#"unasked_dataset_records{dataset="passwords"}"#), 3.0);
    wait_until("the last request is logged", || server.log().contains("invalid-query"));
    assert!(!(server.log() + &server.metrics()).contains("private-"));
    for line in server.log().lines().filter(|line| !line.contains(" on http://")) {
        assert!(serde_json::from_str::<serde_json::Value>(line).is_ok(), "{line}");
    }
}

#[test]
fn every_metric_has_help_and_is_in_the_manual_and_counters_start_at_zero() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &ADMIN);
    let metrics = server.metrics();
    let query = r#"route="/v1/datasets/{name}/query",dataset="passwords""#;
    for series in [
        format!(r#"unasked_requests_total{{{query},status="200"}}"#),
        format!(r#"unasked_requests_total{{{query},status="503"}}"#),
        r#"unasked_pass_size_count{dataset="passwords"}"#.into(),
        "unasked_abandoned_requests_total".into(),
    ] {
        assert!(metrics.contains(&format!("\n{series} 0\n")), "no {series} in {metrics}");
    }
    let manual = include_str!("../../../../docs/operating.md");
    let types = metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
    for name in types {
        assert!(metrics.contains(&format!("# HELP {name} ")), "{name} has no help");
        assert!(manual.contains(&format!("`{name}`")), "{name} is not in the manual");
    }
}

#[test]
fn every_flag_has_a_variable_and_is_in_the_manual() {
    let help = unasked(&["serve", "--help"]).run().exits(0).stdout;
    let manual = include_str!("../../../../docs/operating.md");
    let lines = help.lines().filter_map(|line| line.trim_start().strip_prefix("--"));
    let flags: Vec<_> = lines.filter_map(|line| line.split(' ').next()).collect();
    assert!(flags.contains(&"listen"), "{help}");
    for flag in flags {
        let variable = format!("UNASKED_{}=", flag.to_uppercase().replace('-', "_"));
        assert!(help.contains(&variable), "--{flag} has no {variable}");
        assert!(manual.contains(&format!("| `--{flag}")), "--{flag} is not in the manual");
    }
}

#[test]
fn a_server_that_cannot_start_says_why() {
    let (scratch, other) = (Scratch::new(), Scratch::new());
    let dataset = passwords(&scratch, &[]);
    let serve = |arguments: &[&str]| {
        unasked(&["serve"]).args(arguments).env("UNASKED_LISTEN", "127.0.0.1:0").run()
    };
    serve(&[&scratch.path("nothing")]).fails_with(&["nothing is not a dataset", "unasked build"]);
    serve(&[&dataset, &passwords(&other, &[])]).fails_with(&["both be served as `passwords`"]);
    serve(&[&dataset, "--web", &scratch.path("site")]).fails_with(&["site is not one"]);
    serve(&[&dataset, "--token-file", &scratch.write("tokens", "\n")]).fails_with(&["no token"]);
    serve(&[&dataset, "--limit-by", "token"]).fails_with(&["needs --token-file"]);
    serve(&[&dataset, "--limit-by", "header:x-user"]).fails_with(&["needs --trusted-proxy"]);
    serve(&[&dataset, "--allow-origin", "https://*example.org"]).fails_with(&["*.example.org"]);
    serve(&[&dataset, "--key-cache", "lots"]).fails_with(&["--key-cache", "1GiB"]);

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    serve(&[&dataset, "--listen", &address]).fails_with(&["cannot listen on", &address]);
}
