//! HTTPS, on a server and between a gateway and its shards.

use std::fs;

use super::remote::passwords;
use crate::support::{Scratch, Server, unasked, wait_until};

/// A certificate that signs itself, and its key.
pub const FIRST: [&str; 2] = ["certificate.pem", "test-only-key.pem"];
const RENEWED: [&str; 2] = ["renewed-certificate.pem", "renewed-test-only-key.pem"];

pub fn pem(name: &str) -> String {
    format!("{}/tests/integration/server/tls/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn is_trusted_by(server: &Server, [certificate, _]: [&str; 2]) -> bool {
    server.client("check", &["--ca-file", &pem(certificate)]).stdin("hunter2").run().status == 1
}

#[test]
fn https_is_served_with_the_certificate_that_the_files_last_held() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    let install = |name, source| scratch.write(name, fs::read(pem(source)).unwrap());
    let (chain, key) = (install("chain.pem", FIRST[0]), install("key.pem", FIRST[1]));
    let serve = |chain, key| unasked(&["serve", &dataset, "--tls-cert", chain, "--tls-key", key]);

    let swapped = serve(&key, &chain).args(["--listen", "127.0.0.1:0"]);
    swapped.run().fails_with(&["key.pem holds no PEM certificate"]);
    let server = serve(&chain, &key).listen();
    assert!(is_trusted_by(&server, FIRST) && !is_trusted_by(&server, RENEWED));

    install("chain.pem", RENEWED[0]);
    server.wait_for_log("keeping the certificate from before");
    assert!(is_trusted_by(&server, FIRST));
    install("key.pem", RENEWED[1]);
    wait_until("the certificate is renewed", || is_trusted_by(&server, RENEWED));
}

#[test]
fn a_gateway_trusts_its_ca_file() {
    let scratch = Scratch::new();
    let [chain, key] = FIRST.map(pem);
    let flags = ["--shard", "0/1", "--tls-cert", &chain, "--tls-key", &key];
    let shard = unasked(&["serve", &passwords(&scratch, &[])]).args(flags).listen();
    let gateway = |file: &str| unasked(&["gateway", &shard.url, "--ca-file", file]);

    assert!(gateway(&chain).listen().is_breached("hunter2"));
    let hasty = ["--shard-timeout", "1s", "--listen", "127.0.0.1:0"];
    gateway(&pem(RENEWED[0])).args(hasty).run().fails_with(&["certificate"]);
    gateway(&key).args(hasty).run().fails_with(&["holds no PEM certificate"]);
}
