//! Runs the real binary: commands, scratch folders, and servers on free loopback ports.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(120);

/// The path of a file in `tests/inputs/`.
pub fn sample(name: &str) -> String {
    format!("{}/tests/inputs/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// A command that has not run yet.
pub struct Run {
    pub command: Command,
    stdin: Vec<u8>,
}

/// The binary with these arguments, and none of the caller's settings or proxies.
pub fn unasked(arguments: &[&str]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_unasked"));
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if upper.ends_with("_PROXY") || upper.starts_with("UNASKED_") && upper != "UNASKED_KERNEL" {
            command.env_remove(name);
        }
    }
    // A sync that forgets --from must fail here, and never reach the public service.
    command.env("UNASKED_SYNC_FROM", "no-address-in-tests");
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Run { command, stdin: Vec::new() }
}

impl Run {
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn stdin(self, bytes: impl AsRef<[u8]>) -> Self {
        Self { stdin: bytes.as_ref().into(), ..self }
    }

    /// Runs it to its end.
    pub fn run(mut self) -> Output {
        let mut child = self.command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // A command that fails early does not read its input.
        thread::spawn(move || stdin.write_all(&self.stdin));
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(!stderr.contains("panicked"), "{stderr}");
        Output {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            bytes: output.stdout,
            stderr,
        }
    }

    /// Starts a command that listens on a port of its choice, and waits for its address.
    pub fn listen(self) -> Server {
        self.args(["--listen", "127.0.0.1:0"]).listen_as_set()
    }

    /// The same for a command that has been told where to listen.
    pub fn listen_as_set(mut self) -> Server {
        let mut child = self.command.spawn().unwrap();
        let log = Arc::<Mutex<String>>::default();
        let (found, addresses) = mpsc::channel();
        let streams: [Box<dyn Read + Send>; 2] =
            [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
        for stream in streams {
            let (log, found) = (log.clone(), found.clone());
            thread::spawn(move || {
                for line in BufReader::new(stream).lines().map_while(Result::ok) {
                    log.lock().unwrap().extend([&line, "\n"]);
                    address_in(&line).map(|address| found.send(address));
                }
            });
        }
        drop(found);
        let mut server = Server { url: String::new(), child, log };
        server.url =
            addresses.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("{}", server.log()));
        server
    }
}

fn address_in(line: &str) -> Option<String> {
    line.strip_prefix("Listening on ").map(Into::into)
}

/// What a command did.
#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    /// Standard output, exactly.
    pub bytes: Vec<u8>,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds each of these.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.stderr.contains(part), "no {part:?} in: {}", self.stderr);
        }
        self
    }

    /// Asserts exit status 2, and a message that holds each of these.
    #[track_caller]
    pub fn fails_with(self, parts: &[&str]) -> Self {
        self.exits(2).says(parts)
    }

    /// Standard output, as a JSON value a line.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }
}

/// A folder that is removed when the test ends.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    /// Writes a file, with any folders that it needs, and gives its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self.path(name)
    }

    /// Runs `unasked build KIND - --out NAME FLAGS` on the contents.
    pub fn try_build(
        &self,
        kind: &str,
        name: &str,
        contents: impl AsRef<[u8]>,
        flags: &[&str],
    ) -> Output {
        unasked(&["build", kind, "-", "--out", &self.path(name)]).args(flags).stdin(contents).run()
    }

    /// Builds a dataset, or a new version of it, and gives its path.
    #[track_caller]
    pub fn build(
        &self,
        kind: &str,
        name: &str,
        contents: impl AsRef<[u8]>,
        flags: &[&str],
    ) -> String {
        self.try_build(kind, name, contents, flags).exits(0);
        self.path(name)
    }
}

/// A listening process, which is killed when this is dropped.
pub struct Server {
    /// With no slash at the end.
    pub url: String,
    pub child: Child,
    log: Arc<Mutex<String>>,
}

impl Server {
    /// Runs `unasked serve`, and waits until it is ready.
    pub fn start(datasets: &[&str], flags: &[&str]) -> Self {
        let server = unasked(&["serve"]).args(datasets).args(flags).listen();
        let ready = format!("{}/readyz", server.url);
        wait_until("the server is ready", || {
            agent().get(&ready).call().is_ok_and(|reply| reply.status() == 200)
        });
        server
    }

    /// Runs `unasked COMMAND --url URL ARGUMENTS` against it.
    pub fn client(&self, command: &str, arguments: &[&str]) -> Run {
        unasked(&[command, "--url", &self.url]).args(arguments)
    }

    /// Sends it a signal, such as `TERM`.
    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        signal(self.child.id(), name);
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(&format!("it logs {text:?}"), || self.log().contains(text));
    }

    /// All that it has printed so far.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(unix)]
pub fn signal(process: u32, name: &str) {
    let command = format!("kill -{name} {process}");
    assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
}

/// A plain HTTP client, for which no status is an error.
pub fn agent() -> ureq::Agent {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    config.timeout_global(Some(PATIENCE)).build().into()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A line for each number below `count`.
pub fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}
