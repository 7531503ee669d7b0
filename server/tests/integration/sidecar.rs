//! `unasked proxy`, as an orchestrator and its operator see it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::relay::Relay;
use crate::server::remote::{ADMIN, passwords};
use crate::server::tls::{FIRST, pem};
use crate::support::{Scratch, Server, unasked};

const HUNTER2: &[u8] = br#"{"password":"hunter2"}"#;

fn requests(proxy: &Server, outcome: &str) -> f64 {
    proxy.metric(&format!(r#"unasked_proxy_requests_total{{route="/check",outcome="{outcome}"}}"#))
}

#[test]
fn it_is_ready_only_while_its_server_is_up_and_says_why_not() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &["--full-hashes"])], &[]);
    let is_down = Arc::new(AtomicBool::new(false));
    let switch = is_down.clone();
    let relay = Relay::to(&server, move |one| {
        if switch.load(Ordering::Relaxed) {
            one.status = 500;
        }
    });
    let proxy = relay.client("proxy", &ADMIN).listen();
    let from = |host, path| proxy.get_with(path, &[("host", host)]).status;
    let paths = ["/healthz", "/readyz", "/metrics", "/range/00000"];
    proxy.wait_for_readyz(200);
    assert_eq!(paths.map(|path| from("10.1.2.3:8081", path)), [200, 200, 200, 403]);
    assert_eq!(paths.map(|path| from("rebound.example", path)), [200, 200, 403, 403]);
    assert!(proxy.metrics().contains(r#"{route="/check",outcome="failed"} 0"#));

    is_down.store(true, Ordering::Relaxed);
    proxy.get("/readyz").is_problem(503, "server-unavailable");
    proxy.get("/healthz").ok();
    proxy.post("/check", HUNTER2).is_problem(502, "server-error");
    proxy.wait_for_log("a lookup failed");
    assert_eq!((proxy.metric("unasked_proxy_server_up"), requests(&proxy, "failed")), (0.0, 1.0));

    is_down.store(false, Ordering::Relaxed);
    proxy.wait_for_readyz(200);
    proxy.wait_for_log("ready again");
    assert!(!proxy.log().contains("hunter2") && !proxy.log().contains("/range will"));

    let mistaken = server.client("proxy", &["--dataset", "pasword"]).listen();
    mistaken.get("/readyz").is_problem(503, "server-unavailable");
    mistaken.wait_for_log("pasword");
}

#[test]
fn it_warns_at_its_start_if_range_cannot_work() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &[]);
    let proxy = server.client("proxy", &[]).env("UNASKED_PROXY_LISTEN", "127.0.0.1:0");
    let proxy = proxy.env("UNASKED_LISTEN", "only a server reads this").listen_as_set();
    proxy.wait_for_log("accept breached passwords");
    assert!(proxy.log().contains("--full-hashes") && !proxy.url.ends_with(":8081"));
}

#[test]
fn its_logs_and_metrics_do_not_show_that_a_row_was_spoilt() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &[]);
    let spoiling = Relay::to(&server, |one| {
        if one.is_query() {
            one.reply[50..1000].fill(0);
            one.reseal();
        }
    });
    let proxy = spoiling.client("proxy", &ADMIN).listen();
    let spoilt = proxy.post("/check", HUNTER2).json();
    proxy.post("/check", b"{}").is_problem(400, "invalid-input");

    let counts = ["answered", "invalid", "failed"].map(|outcome| requests(&proxy, outcome));
    assert_eq!(spoilt["safe_to_retry"], false, "{spoilt}");
    assert_eq!(counts, [1.0, 1.0, 0.0]);
    assert!(!proxy.log().contains("a lookup failed"));
}

#[test]
fn it_pads_a_list_of_passwords() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &[]);
    let relay = Relay::to(&server, |_| ());
    let proxy = relay.client("proxy", &[]).listen();
    proxy.wait_for_readyz(200);
    proxy.post("/check", HUNTER2).ok();
    let traffic = [r#"["hunter2"]"#, r#"["a","b","hunter2"]"#].map(|list| {
        relay.take();
        let body = format!(r#"{{"passwords":{list},"pad_to":4}}"#);
        assert_eq!(proxy.post("/check", body.as_bytes()).json()["breached"], true);
        relay.take_traffic()
    });
    assert_eq!(traffic[0], traffic[1]);
}

#[test]
#[expect(deprecated, reason = "ring is the only provider in this build")]
fn it_serves_https() {
    use ureq::tls::{Certificate, RootCerts, TlsConfig};

    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &[]);
    let [chain, key] = FIRST.map(pem);
    let proxy = server.client("proxy", &["--tls-cert", &chain, "--tls-key", &key]).listen();

    let root = Certificate::from_pem(&std::fs::read(chain).unwrap()).unwrap();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&[root]))
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let agent = ureq::Agent::config_builder().proxy(None).tls_config(tls.build()).build();
    let mut reply = agent.new_agent().post(format!("{}/check", proxy.url)).send(HUNTER2).unwrap();
    assert!(proxy.url.starts_with("https://"));
    assert!(reply.body_mut().read_to_string().unwrap().contains(r#""breached":true"#));
}

#[test]
#[cfg(unix)]
fn it_serves_a_unix_socket_and_clears_it_away() {
    use std::io::{Read, Write};

    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &[]);
    // A socket's path has room for only about a hundred bytes.
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("proxy.sock");
    let address = format!("unix:{}", path.display());
    let start = || unasked(&["proxy", "--url", &server.url, "--listen", &address]);

    let killed = start().listen_as_set();
    start().run().fails_with(&["cannot listen on", &address]);
    drop(killed);
    let mut proxy = start().listen_as_set();

    let mut stream = std::os::unix::net::UnixStream::connect(&path).unwrap();
    let head =
        "POST /check HTTP/1.1\r\nhost: any\r\nconnection: close\r\ncontent-length: 22\r\n\r\n";
    stream.write_all(&[head.as_bytes(), HUNTER2].concat()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.contains(r#""breached":true"#), "{reply}");

    drop(stream);
    proxy.signal("TERM");
    assert!(proxy.child.wait().unwrap().success() && !path.exists());

    std::fs::write(&path, "someone's file").unwrap();
    start().run().fails_with(&["cannot listen on"]);
    assert!(path.is_file());
}
