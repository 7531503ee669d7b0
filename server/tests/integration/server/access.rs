//! CORS, tokens and rate limits.

use super::remote::{QUERY, accounts, first_message, passwords, send};
use crate::support::{Scratch, Server, wait_until};

const ALLOW_ORIGIN: &str = "access-control-allow-origin";

#[test]
fn cors_is_open_without_credentials_and_can_be_narrowed() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    let open = Server::start(&[&dataset], &[]);
    for path in ["/v1/datasets", "/v1/datasets/nothing"] {
        let reply = open.get_with(path, &[("origin", "https://a.example")]);
        assert_eq!(reply.header(ALLOW_ORIGIN), "*");
        assert_eq!(reply.header("access-control-allow-credentials"), "");
        assert!(reply.header("access-control-expose-headers").contains("retry-after"));
    }
    let narrow =
        Server::start(&[&dataset], &["--allow-origin", "https://a.example/,https://*.b.example"]);
    for (origin, is_allowed) in
        [("https://a.example", true), ("https://www.b.example", true), ("https://b.example", false)]
    {
        let reply = narrow.get_with("/v1/datasets", &[("origin", origin)]);
        assert_eq!(reply.header(ALLOW_ORIGIN), if is_allowed { origin } else { "" });
        assert!(reply.header("vary").contains("origin"));
    }
}

#[test]
fn tokens_guard_the_datasets_but_not_probes_or_preflights() {
    let scratch = Scratch::new();
    let tokens = scratch.write("tokens", "\u{feff}# ours\r\nfirst\r\n\r\n second ");
    let server = Server::start(&[&passwords(&scratch, &[])], &["--token-file", &tokens]);
    let list = |token| server.get_with("/v1/datasets", &[("authorization", token)]);

    list("Bearer first").ok();
    list("bearer second").ok();
    for wrong in ["Bearer firs", "Bearer ", "Bearer # ours", "Basic first", "first"] {
        list(wrong).is_problem(401, "unauthorized");
    }
    for route in ["query", "keys", "oprf"] {
        server.post(&QUERY.replace("query", route), &[]).is_problem(401, "unauthorized");
    }
    server.get("/v1/datasets/passwords/hint").is_problem(401, "unauthorized");
    server.get("/healthz").ok();

    let asking = [
        ("origin", "https://a.example"),
        ("access-control-request-method", "POST"),
        ("access-control-request-headers", "authorization"),
    ];
    let preflight = send("OPTIONS", &format!("{}{QUERY}", server.url), &asking, &[]).ok();
    assert_eq!(preflight.header("access-control-allow-headers"), "authorization");
}

#[test]
fn tokens_follow_their_file_and_outlast_a_broken_one() {
    let scratch = Scratch::new();
    let file = scratch.write("tokens", "old");
    let server = Server::start(&[&passwords(&scratch, &[])], &["--token-file", &file]);
    let status = |token| server.get_with("/v1/datasets", &[("authorization", token)]).status;

    scratch.write("tokens", "newer");
    wait_until("the new token works", || status("Bearer newer") == 200);
    assert_eq!(status("Bearer old"), 401);
    std::fs::remove_file(file).unwrap();
    server.wait_for_log("keeping the tokens from before");
    assert_eq!([status("Bearer newer"), status("Bearer ")], [200, 401]);
}

#[test]
fn limits_can_follow_a_token_or_a_header_from_a_trusted_proxy() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    let query = Server::start(&[&dataset], &[]).first_message();
    let statuses = |flags: &[&str], header, values: [&str; 3]| {
        let server = Server::start(&[&dataset], &[flags, &["--rate-limit", "1/day"]].concat());
        let url = format!("{}{QUERY}", server.url);
        values.map(|value| send("POST", &url, &[(header, value)], &query).status)
    };
    let by_token = ["--token-file", &scratch.write("tokens", "a\nb"), "--limit-by", "token"];
    let tokens = ["Bearer a", "Bearer b", "bearer  a"];
    assert_eq!(statuses(&by_token, "authorization", tokens), [200, 200, 429]);
    assert_eq!(statuses(&by_token[..2], "authorization", tokens), [200, 429, 429]);
    for (proxy, expected) in [("127.0.0.1", [200, 200, 429]), ("10.0.0.0/8", [200, 429, 429])] {
        let flags = ["--limit-by", "header:X-User", "--trusted-proxy", proxy];
        assert_eq!(statuses(&flags, "x-user", ["ada", "bob", "ada"]), expected, "behind {proxy}");
    }
}

#[test]
fn the_rate_limit_believes_only_a_trusted_proxy() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    for (proxy, expected) in [("127.0.0.1", [200, 200, 429]), ("10.0.0.0/8", [200, 429, 429])] {
        let flags = ["--rate-limit", "1/day", "--trusted-proxy", proxy];
        let server = Server::start(&[&dataset], &flags);
        let (url, query) = (format!("{}{QUERY}", server.url), server.first_message());
        let statuses = ["192.0.2.1", "192.0.2.2", "198.51.100.7, 192.0.2.1"]
            .map(|hops| send("POST", &url, &[("x-forwarded-for", hops)], &query).status);
        assert_eq!(statuses, expected, "behind {proxy}");
    }
}

#[test]
fn the_oprf_limit_counts_elements_and_a_limited_client_gets_an_error() {
    let scratch = Scratch::new();
    let server = Server::start(&[&accounts(&scratch, &[])], &["--oprf-rate-limit", "6/day"]);
    let (client, path) = (server.client_of("accounts"), "/v1/datasets/accounts/oprf");
    let blinded = |count| {
        first_message(client.check_credentials(&vec![("alice", "guess"); count], 1).unwrap())
    };

    let mut identity = blinded(1);
    identity[36..].fill(0);
    server.post(path, &identity).is_problem(400, "invalid-query");
    server.post(path, &blinded(4)).ok();
    let refusal = server.post(path, &blinded(2));
    refusal.is_problem(429, "rate-limited");
    assert!((14_000..=14_400).contains(&refusal.header("retry-after").parse().unwrap()));

    let check = || server.client("check", &["--username", "alice"]).stdin("hunter2\n").run();
    check().exits(1);
    assert_eq!(check().exits(2).stdout, "");
}

#[test]
fn the_oprf_is_limited_by_default() {
    let scratch = Scratch::new();
    let server = Server::start(&[&accounts(&scratch, &[])], &[]);
    let lookup = server.client_of("accounts").check_credentials(&[("a", "b"); 32], 1).unwrap();
    let blinded = first_message(lookup);
    let mut statuses = (0..64).map(|_| server.post("/v1/datasets/accounts/oprf", &blinded).status);
    assert_eq!(statuses.find(|&status| status != 200), Some(429));
}
