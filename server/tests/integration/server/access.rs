//! CORS, tokens, TLS and rate limits.

use std::sync::Arc;

use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::remote::{QUERY, accounts, first_message, passwords, send};
use crate::support::{Scratch, Server, unasked};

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
    let narrow = Server::start(&[&dataset], &["--allow-origin", "https://a.example/"]);
    for (origin, allowed) in [("https://a.example", "https://a.example"), ("https://b.example", "")]
    {
        let reply = narrow.get_with("/v1/datasets", &[("origin", origin)]);
        assert_eq!(reply.header(ALLOW_ORIGIN), allowed);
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
#[expect(deprecated, reason = "ring is the only provider in this build")]
fn https_is_served_with_the_given_certificate() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    let pem = include_bytes!("tls/certificate.pem");
    let chain = scratch.write("chain.pem", pem);
    let key = scratch.write("key.pem", include_bytes!("tls/test-only-key.pem"));
    let serve = |chain, key| unasked(&["serve", &dataset, "--tls-cert", chain, "--tls-key", key]);

    serve(&key, &chain).run().fails_with(&["key.pem holds no PEM certificate"]);
    let server = serve(&chain, &key).listen();
    assert!(server.url.starts_with("https://"));
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&[Certificate::from_pem(pem).unwrap()]))
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let agent =
        ureq::Agent::config_builder().proxy(None).tls_config(tls.build()).build().new_agent();
    let mut reply = agent.get(format!("{}/v1/datasets", server.url)).call().unwrap();
    assert!(reply.body_mut().read_to_string().unwrap().contains("passwords"));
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
