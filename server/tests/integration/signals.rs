//! What signals do to each command.

use std::fs;
use std::net::TcpListener;

use crate::server::remote::passwords;
use crate::support::{Scratch, Server, signal, unasked};

#[test]
fn a_hang_up_reloads_the_tokens_even_if_their_file_looks_unchanged() {
    let scratch = Scratch::new();
    let file = scratch.write("tokens", "old");
    let server = Server::start(&[&passwords(&scratch, &[])], &["--token-file", &file]);
    let status = |token| server.get_with("/v1/datasets", &[("authorization", token)]).status;

    let next = scratch.write("next", "new");
    let modified = fs::metadata(&file).unwrap().modified().unwrap();
    fs::File::open(&next).unwrap().set_modified(modified).unwrap();
    fs::rename(next, file).unwrap();
    server.signal("HUP");
    server.wait_for_log("reloaded the tokens");
    assert_eq!([status("Bearer new"), status("Bearer old")], [200, 401]);
}

#[test]
fn a_gateway_that_is_still_starting_stops_in_good_order() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let mut gateway = unasked(&["gateway", &url, "--listen", "127.0.0.1:0"]);
    let mut gateway = gateway.command.spawn().unwrap();
    let _asked = silent.accept().unwrap();
    signal(gateway.id(), "TERM");
    assert!(gateway.wait().unwrap().success());
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the right to make a namespace"]
fn a_build_ends_on_sigterm_as_the_first_process_of_a_container() {
    use std::process::{Command, Stdio};

    let scratch = Scratch::new();
    let out = scratch.path("passwords");
    let mut container = Command::new("unshare")
        .args(["--map-root-user", "--pid", "--fork", "--kill-child", env!("CARGO_BIN_EXE_unasked")])
        .args(["build", "passwords", "-", "--out", &out])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let _open_input = container.stdin.take();
    crate::support::wait_until("the build has begun", || fs::exists(&out).unwrap());

    let id = container.id();
    let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap();
    signal(children.trim().parse().unwrap(), "TERM");
    assert_eq!(container.wait().unwrap().code(), Some(143));
}
