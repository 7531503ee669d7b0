//! Too many clients, slow clients, and stopping.

use std::io::Read;
use std::thread;
use std::time::Duration;

use super::remote::{ADMIN, Connection, QUERY, passwords};
use crate::support::{Scratch, Server, wait_until};

#[test]
fn queries_that_wait_together_share_a_pass_and_each_gets_its_own_answer() {
    let scratch = Scratch::new();
    let server = Server::start(&[&passwords(&scratch, &[])], &ADMIN);
    wait_until("a pass is shared", || {
        thread::scope(|scope| {
            for (password, breached) in [("hunter2", true), ("hunter3", false)].repeat(4) {
                let server = &server;
                scope.spawn(move || assert_eq!(server.is_breached(password), breached));
            }
        });
        server.metric("unasked_pass_size_sum") > server.metric("unasked_pass_size_count")
    });
}

#[test]
fn overload_is_refused_and_every_answer_is_right() {
    let scratch = Scratch::new();
    let flags = [ADMIN, ["--queue", "2"], ["--threads", "1"]].concat();
    let server = Server::start(&[&passwords(&scratch, &[])], &flags);
    let query = server.first_message();
    let answer = server.post(QUERY, &query).ok().body;

    wait_until("a query is refused", || {
        let replies = server.burst(QUERY, &query, 24);
        let (answered, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|r| r.status == 200);
        assert!(answered.len() >= 2 && answered.iter().all(|reply| reply.body == answer));
        for reply in &refused {
            reply.is_problem(503, "overloaded");
            assert_eq!(reply.header("retry-after"), "1");
        }
        !refused.is_empty()
    });
    assert_eq!(server.metric("unasked_body_bytes"), 0.0);
}

#[test]
fn no_work_is_done_for_a_client_that_has_gone() {
    let scratch = Scratch::new();
    let flags = [ADMIN, ["--pass-size", "1"], ["--threads", "1"]].concat();
    let server = Server::start(&[&passwords(&scratch, &[])], &flags);
    let query = server.first_message();
    wait_until("a query is withdrawn", || {
        let send = |_| server.connect().announce(query.len()).write(&query);
        let waiting: Vec<_> = (0..24).map(send).collect();
        server.get("/healthz").ok();
        drop(waiting);
        server.metric("unasked_abandoned_requests_total") > 0.0
    });
}

#[test]
fn bodies_share_a_bounded_memory() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    let query = Server::start(&[&dataset], &[]).first_message();
    let memory = (query.len() * 3 / 2).to_string();
    let server = Server::start(&[&dataset], &[ADMIN, ["--body-memory", &memory]].concat());

    let (start, end) = query.split_at(query.len() - 1);
    let slow = server.connect().announce(query.len()).write(start);
    wait_until("it is read", || server.metric("unasked_body_bytes") == start.len() as f64);
    server.post(QUERY, &query).is_problem(503, "overloaded");
    slow.write(end).reply().ok();
    server.post(QUERY, &query).ok();
}

#[test]
fn stalled_clients_are_cut_off() {
    let scratch = Scratch::new();
    let flags = ["--header-timeout", "1s", "--body-timeout", "1s"];
    let server = Server::start(&[&passwords(&scratch, &[])], &flags);
    let mut silent = server.connect();
    let mut half_a_head = server.connect().write("GET /healthz HT");
    let half_a_body = server.connect().announce(1000).write([1; 10]);

    half_a_body.reply().is_problem(408, "timeout");
    assert_eq!((silent.rest(), half_a_head.rest()), (vec![], vec![]));
}

/// Makes a request, and leaves the connection open.
fn probe(connection: Connection) -> Connection {
    let mut connection = connection.write("GET /healthz HTTP/1.1\r\nhost: test\r\n\r\n");
    let (mut reply, mut byte) = (Vec::new(), [0]);
    while !reply.ends_with(b"\r\n\r\nok\n") {
        connection.0.read_exact(&mut byte).expect("the connection is open");
        reply.extend(byte);
    }
    connection
}

#[test]
fn an_idle_connection_outlasts_the_header_timeout_unless_the_server_is_crowded() {
    let scratch = Scratch::new();
    let dataset = passwords(&scratch, &[]);
    let serve = |idle, most| {
        let flags = ["--header-timeout", "1s", "--idle-timeout", idle, "--max-connections", most];
        Server::start(&[&dataset], &flags)
    };
    let [patient, brief, crowded] = [serve("1h", "100"), serve("2s", "100"), serve("1h", "1")];
    wait_until("the only place is free", || crowded.get("/v1/datasets").status == 200);
    let [kept, mut timed_out, mut in_the_way] =
        [&patient, &brief, &crowded].map(|server| probe(server.connect()));
    assert_eq!((timed_out.rest(), in_the_way.rest()), (vec![], vec![]));

    thread::sleep(Duration::from_secs(1));
    let mut half_a_head = probe(kept).write("GET /healthz HT");
    assert_eq!((half_a_head.rest(), patient.connect().rest()), (vec![], vec![]));
}

#[test]
fn past_the_connection_limit_only_probes_are_answered() {
    let scratch = Scratch::new();
    let flags = [ADMIN, ["--max-connections", "8"]].concat();
    let server = Server::start(&[&passwords(&scratch, &[])], &flags);
    let mut held = Vec::new();
    wait_until("the limit is reached", || {
        held.push(server.connect());
        server.get("/v1/datasets").status == 503
    });
    // Connections that were closing have freed their places since.
    wait_until("it stays reached", || {
        held.push(server.connect());
        held.len() > 16
    });
    server.get("/v1/datasets").is_problem(503, "overloaded");
    server.get("/healthz").ok();
    drop(held);
    wait_until("there is room again", || server.get("/v1/datasets").status == 200);
}

#[test]
#[cfg(unix)]
fn a_shutdown_finishes_the_queries_under_way() {
    let scratch = Scratch::new();
    let flags = [ADMIN, ["--shutdown-delay", "2s"]].concat();
    let mut server = Server::start(&[&passwords(&scratch, &[])], &flags);
    let query = server.first_message();
    let under_way = server.connect().announce(query.len()).write(&query[..100]);
    wait_until("it is read", || server.metric("unasked_body_bytes") == 100.0);

    server.signal("TERM");
    wait_until("it is not ready", || server.get("/readyz").status == 503);
    server.get("/v1/datasets").ok();
    let address = server.url.trim_start_matches("http://").to_owned();
    wait_until("it stops listening", || std::net::TcpStream::connect(&address).is_err());

    under_way.write(&query[100..]).reply().ok();
    assert!(server.child.wait().unwrap().success());
}
