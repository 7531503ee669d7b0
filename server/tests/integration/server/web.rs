//! `--web`.

use super::remote::passwords;
use crate::support::{Scratch, Server};

fn serve(scratch: &Scratch, flags: &[&str]) -> Server {
    let site = scratch.path("site");
    Server::start(&[&passwords(scratch, &[])], &[&["--web", &site], flags].concat())
}

#[test]
fn files_have_their_types_and_compressed_twins_are_preferred() {
    let scratch = Scratch::new();
    for name in
        ["index.html", "app.mjs", "a.wasm", "a.wasm.gz", "a.wasm.br", "assets/a-B1x_9Qzk.css"]
    {
        scratch.write(&format!("site/{name}"), name);
    }
    let server = serve(&scratch, &[]);
    for (path, media_type, caching) in [
        ("/", "text/html; charset=utf-8", "no-cache"),
        ("/app.mjs", "javascript", "no-cache"),
        ("/a.wasm", "application/wasm", "no-cache"),
        ("/assets/a-B1x_9Qzk.css", "text/css", "max-age=31536000, immutable"),
    ] {
        let reply = server.get(path).ok();
        assert!(reply.header("content-type").contains(media_type), "{reply:?}");
        assert_eq!(reply.header("cache-control"), caching);
        assert_eq!(reply.header("x-content-type-options"), "nosniff");
    }
    for (accepted, encoding, file) in
        [("gzip", "gzip", "a.wasm.gz"), ("gzip, br", "br", "a.wasm.br"), ("zstd", "", "a.wasm")]
    {
        let reply = server.get_with("/a.wasm", &[("accept-encoding", accepted)]).ok();
        assert_eq!((reply.header("content-encoding"), &*reply.text()), (encoding, file));
        assert_eq!(reply.header("content-type"), "application/wasm");
        assert!(reply.headers.get_all("vary").iter().any(|name| name == "accept-encoding"));
    }
    server.get("/missing.js").is_problem(404, "not-found");
    server.get("/v1/datasets").ok();
}

#[test]
fn the_policy_is_strict_unless_it_is_replaced() {
    let scratch = Scratch::new();
    scratch.write("site/index.html", "");
    let policy =
        |flags| serve(&scratch, flags).get("/").header("content-security-policy").to_owned();
    assert!(policy(&[]).starts_with("default-src 'self'; script-src 'self' 'wasm-unsafe-eval';"));
    assert_eq!(policy(&["--web-policy", "default-src 'none'"]), "default-src 'none'");
    assert_eq!(policy(&["--web-policy", "off"]), "");
}

#[test]
fn nothing_hidden_secret_or_outside_is_sent() {
    let scratch = Scratch::new();
    let tokens = scratch.write("site/tokens.txt", "secret");
    for name in ["outside.txt", "site/.env", "site/.git/config"] {
        scratch.write(name, "secret");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(scratch.path("outside.txt"), scratch.path("site/link")).unwrap();
    let server = serve(&scratch, &["--token-file", &tokens]);
    for path in [
        "/../outside.txt",
        "/%2e%2e/outside.txt",
        "/.env",
        "/.git/config",
        "/link",
        "/tokens.txt",
        "/%00",
    ] {
        let reply = server.connect().head(&format!("GET {path}"), "accept: */*").reply();
        reply.is_problem(404, "not-found");
    }
}
