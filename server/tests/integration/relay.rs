//! Stands between a client and a test's server, to record what passes and to spoil it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::support::{Run, Server, agent, unasked};

/// One request and its reply.
#[derive(Clone)]
pub struct Exchange {
    /// The request line and the headers.
    pub head: String,
    pub body: Vec<u8>,
    pub status: u16,
    pub reply: Vec<u8>,
    /// Bytes that the reply promises and never sends.
    pub withheld: usize,
    pub retry_after: Option<u64>,
}

impl Exchange {
    pub fn is_query(&self) -> bool {
        self.head.contains("/query ")
    }

    /// Gives an altered answer the checksum that binds it to this query, as a cheating server can.
    pub fn reseal(&mut self) {
        let digest = |bytes: &[u8]| blake3::hash(bytes).as_bytes()[..16].to_vec();
        let body = &self.reply[..self.reply.len() - 16];
        self.reply = [body, &digest(&[&digest(&self.body), body].concat())].concat();
    }
}

pub struct Relay {
    pub url: String,
    seen: Arc<Mutex<Vec<Exchange>>>,
}

impl Relay {
    pub fn to(server: &Server, mut spoil: impl FnMut(&mut Exchange) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (upstream, seen) = (server.url.clone(), Arc::<Mutex<Vec<_>>>::default());
        let relay = Self { url, seen: seen.clone() };
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut exchange = forward(&stream, &upstream);
                spoil(&mut exchange);
                seen.lock().unwrap().push(exchange.clone());
                let Exchange { status, reply, withheld, retry_after, .. } = exchange;
                let wait = retry_after.map_or(String::new(), |it| format!("retry-after: {it}\r\n"));
                let length = reply.len() + withheld;
                let head = format!(
                    "HTTP/1.1 {status} X\r\nconnection: close\r\n{wait}content-length: {length}\r\n\r\n"
                );
                // The client may have read enough.
                let _ = stream.write_all(&[head.as_bytes(), &reply].concat());
            }
        });
        relay
    }

    pub fn client(&self, command: &str, arguments: &[&str]) -> Run {
        unasked(&[command, "--url", &self.url]).args(arguments)
    }

    /// The exchanges since the last call.
    pub fn take(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    /// All that an observer learns from them, the bodies' random bytes apart.
    pub fn take_traffic(&self) -> Vec<(String, usize, usize)> {
        self.take().into_iter().map(|one| (one.head, one.body.len(), one.reply.len())).collect()
    }
}

fn forward(stream: &TcpStream, upstream: &str) -> Exchange {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let url = format!("{upstream}{}", head.split(' ').nth(1).unwrap());
    let response = match head.starts_with("GET") {
        true => agent().get(&url).call(),
        false => agent().post(&url).send(&body),
    };
    let mut response = response.unwrap();
    let reply = response.body_mut().with_config().read_to_vec().unwrap();
    Exchange {
        head,
        body,
        status: response.status().as_u16(),
        reply,
        withheld: 0,
        retry_after: None,
    }
}
