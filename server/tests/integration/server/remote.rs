//! Talks to a server message by message, so that a test can spoil or hold back any of them.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;
use unasked_core::protocol::{Client, ClientOptions, Lookup};
use ureq::http::{HeaderMap, Request};

use crate::support::{Scratch, Server, agent, wait_until};

pub const ADMIN: [&str; 2] = ["--admin-listen", "127.0.0.1:0"];
pub const QUICK_RELOAD: [&str; 2] = ["--reload-interval", "20ms"];
pub const QUERY: &str = "/v1/datasets/passwords/query";

/// A dataset named `passwords`, in which `hunter2` is breached.
pub fn passwords(scratch: &Scratch, flags: &[&str]) -> String {
    scratch.build("passwords", "passwords", "123456\nhunter2\nletmein\n", flags)
}

/// A dataset named `accounts`, in which alice's password is `hunter2`.
pub fn accounts(scratch: &Scratch, flags: &[&str]) -> String {
    let flags = [&["--slow-hash-memory", "8KiB", "--slow-hash-passes", "1"], flags].concat();
    scratch.build("credentials", "accounts", "alice:hunter2\nbob:letmein\n", &flags)
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// A header's value, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("{}", self.text()))
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.text());
        self
    }

    /// Asserts a problem document.
    #[track_caller]
    pub fn is_problem(&self, status: u16, code: &str) {
        let problem = self.json();
        assert_eq!((self.status, problem["code"].as_str()), (status, Some(code)), "{problem}");
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(problem["type"], format!("urn:unasked:problem/{code}"));
        assert_eq!(problem["status"], status);
    }
}

pub fn send(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
    let request = Request::builder().method(method).uri(url);
    let request = headers.iter().fold(request, |request, &(name, text)| request.header(name, text));
    let response = match method {
        "POST" => agent().run(request.body(body).unwrap()),
        _ => agent().run(request.body(()).unwrap()),
    };
    let (head, mut body) = response.unwrap().into_parts();
    let body = body.with_config().limit(u64::MAX).read_to_vec().unwrap();
    Reply { status: head.status.as_u16(), headers: head.headers, body }
}

impl Server {
    pub fn get(&self, path: &str) -> Reply {
        self.get_with(path, &[])
    }

    pub fn get_with(&self, path: &str, headers: &[(&str, &str)]) -> Reply {
        send("GET", &format!("{}{path}", self.url), headers, &[])
    }

    pub fn post(&self, path: &str, body: &[u8]) -> Reply {
        send("POST", &format!("{}{path}", self.url), &[], body)
    }

    pub fn manifest(&self, name: &str) -> Value {
        self.get(&format!("/v1/datasets/{name}")).ok().json()
    }

    /// A client of the version that is in service now, on whatever engine.
    pub fn client_of(&self, name: &str) -> Client {
        let manifest = self.manifest(name);
        let mut options = ClientOptions::default();
        options.allow_engines.push(manifest["engine"].as_str().unwrap().into());
        let descriptor = hex::decode(manifest["descriptor"].as_str().unwrap()).unwrap();
        Client::new(&descriptor, &options).unwrap()
    }

    /// Drives a lookup to its end. Gives its results, and the route and status of each exchange.
    pub fn finish<T: 'static>(&self, name: &str, mut lookup: Lookup<T>) -> (Vec<T>, Vec<String>) {
        let mut exchanges = Vec::new();
        while let Some(request) = lookup.request().unwrap() {
            let route = request.route.name();
            let path = format!("/v1/datasets/{name}/{route}");
            let reply =
                if route == "hint" { self.get(&path) } else { self.post(&path, &request.body) };
            exchanges.push(format!("{route} {}", reply.status));
            match reply.status {
                409 => lookup.refused(reply.json()["code"].as_str().unwrap()).unwrap(),
                _ => lookup.receive(reply.ok().body).unwrap(),
            }
        }
        (lookup.finish().unwrap().into_iter().map(Result::unwrap).collect(), exchanges)
    }

    pub fn is_breached(&self, password: &str) -> bool {
        let lookup = self.client_of("passwords").check_passwords(&[password], 1).unwrap();
        self.finish("passwords", lookup).0[0].is_some()
    }

    /// The first message of a new client's check against `passwords`.
    pub fn first_message(&self) -> Vec<u8> {
        first_message(self.client_of("passwords").check_passwords(&["hunter2"], 1).unwrap())
    }

    pub fn is_leaked(&self) -> bool {
        let lookup = self.client_of("accounts").check_credentials(&[("alice", "hunter2")], 1);
        self.finish("accounts", lookup.unwrap()).0[0]
    }

    #[track_caller]
    pub fn wait_for_readyz(&self, status: u16) {
        wait_until(&format!("/readyz gives {status}"), || self.get("/readyz").status == status);
    }

    pub fn admin_url(&self) -> String {
        wait_until("the admin address is printed", || self.log().contains("Admin on "));
        self.log().lines().find_map(|line| line.strip_prefix("Admin on ")).unwrap().into()
    }

    pub fn metrics(&self) -> String {
        send("GET", &format!("{}/metrics", self.admin_url()), &[], &[]).ok().text()
    }

    /// The value of the metric whose line starts so, or 0.
    pub fn metric(&self, start: &str) -> f64 {
        let text = self.metrics();
        let line = text.lines().find(|line| line.starts_with(start));
        line.map_or(0.0, |line| line.rsplit(' ').next().unwrap().parse().unwrap())
    }

    /// Holds back the last byte of each request, so that all of them arrive at nearly one moment.
    pub fn burst(&self, path: &str, body: &[u8], clients: usize) -> Vec<Reply> {
        let (start, end) = body.split_at(body.len() - 1);
        let (line, length) = (format!("POST {path}"), format!("content-length: {}", body.len()));
        let begun: Vec<_> =
            (0..clients).map(|_| self.connect().head(&line, &length).write(start)).collect();
        let sent: Vec<_> = begun.into_iter().map(|connection| connection.write(end)).collect();
        sent.into_iter().map(Connection::reply).collect()
    }

    pub fn connect(&self) -> Connection {
        let stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Connection(stream)
    }
}

pub fn first_message<T: 'static>(mut lookup: Lookup<T>) -> Vec<u8> {
    lookup.request().unwrap().unwrap().body.clone()
}

/// A socket, for what no HTTP client would send.
pub struct Connection(pub TcpStream);

impl Connection {
    pub fn write(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.write_all(bytes.as_ref()).unwrap();
        self
    }

    /// Sends a request's head. `start` is its method and path.
    pub fn head(self, start: &str, header: &str) -> Self {
        self.write(format!(
            "{start} HTTP/1.1\r\nhost: test\r\nconnection: close\r\n{header}\r\n\r\n"
        ))
    }

    /// Sends the head of a query of this length.
    pub fn announce(self, length: usize) -> Self {
        self.head(&format!("POST {QUERY}"), &format!("content-length: {length}"))
    }

    /// All that the server sends until it closes.
    pub fn rest(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.read_to_end(&mut bytes).unwrap();
        bytes
    }

    pub fn reply(mut self) -> Reply {
        let bytes = self.rest();
        let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").expect("no reply");
        let mut lines = str::from_utf8(&bytes[..end]).unwrap().lines();
        let status = lines.next().unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        let fields = lines.map(|line| line.split_once(": ").unwrap());
        let headers = fields.map(|(name, text)| (name.parse().unwrap(), text.parse().unwrap()));
        Reply { status, headers: headers.collect(), body: bytes[end + 4..].into() }
    }
}
