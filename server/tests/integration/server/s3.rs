//! Publishing and following over S3, against a small store that misbehaves on request.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use super::remote::{ADMIN, QUICK_RELOAD};
use crate::support::{Output, Run, Scratch, Server, unasked, wait_until};

const URL: &str = "s3://bucket/passwords";
const MANIFEST: &str = "passwords/manifest.json";
const SEGMENTS: &str = "passwords/segments/";

#[derive(Default)]
struct Contents {
    files: BTreeMap<String, Bytes>,
    /// Requests whose method and key start so are never finished.
    stall: Option<&'static str>,
    stall_only_once: bool,
    forbid_deletes: bool,
    /// What downloads of the manifest give in its place, as from a cache that lags.
    stale_manifest: Option<Bytes>,
    stale_downloads: usize,
    /// Whether a stalled upload waits in `held_upload`, and does not take effect at once.
    hold_uploads: bool,
    held_upload: Option<(HeaderMap, Bytes)>,
    /// The reply to every conditional upload, as from a store that has none.
    refuse_conditions: Option<StatusCode>,
}

/// Like Google's S3 API, it cannot delete many files in one request.
struct Store {
    contents: Arc<Mutex<Contents>>,
    endpoint: String,
    scratch: Scratch,
    _runtime: tokio::runtime::Runtime,
}

impl Store {
    fn start() -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let contents = Arc::<Mutex<Contents>>::default();
        let router = axum::Router::new().fallback(respond).layer(DefaultBodyLimit::disable());
        runtime.spawn(axum::serve(listener, router.with_state(contents.clone())).into_future());
        Self { contents, endpoint, scratch: Scratch::new(), _runtime: runtime }
    }

    /// With this store's address and fixed credentials, so that the S3 library looks for neither.
    fn command(&self, arguments: &[&str]) -> Run {
        let mut run = unasked(arguments);
        let inherited = std::env::vars_os().map(|(name, _)| name);
        for name in inherited.filter(|name| name.as_encoded_bytes().starts_with(b"AWS_")) {
            run.command.env_remove(name);
        }
        run.env("AWS_ENDPOINT", &self.endpoint)
            .env("AWS_ALLOW_HTTP", "true")
            .env("AWS_REGION", "us-east-1")
            .env("AWS_ACCESS_KEY_ID", "test")
            .env("AWS_SECRET_ACCESS_KEY", "test-secret")
    }

    fn publish(&self, password: &str) -> Output {
        self.publication(password).run().exits(0)
    }

    fn publication(&self, password: &str) -> Run {
        let dataset = self.scratch.build("passwords", "source", password, &[]);
        self.command(&["publish", &dataset, URL])
    }

    fn stall_next_manifest(&self, hold_uploads: bool) {
        let mut contents = self.contents();
        contents.stall = Some("PUT passwords/manifest");
        (contents.stall_only_once, contents.hold_uploads) = (true, hold_uploads);
    }

    fn replica(&self) -> Server {
        let flags = ["--cache-folder", &self.scratch.path("cache"), "--store-timeout", "1s"];
        self.command(&["serve", URL]).args(flags).args(ADMIN).args(QUICK_RELOAD).listen()
    }

    fn contents(&self) -> std::sync::MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }

    fn segments(&self) -> usize {
        self.contents().files.keys().filter(|key| key.starts_with(SEGMENTS)).count()
    }
}

async fn respond(
    State(contents): State<Arc<Mutex<Contents>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let key = uri.path().trim_start_matches("/bucket").trim_start_matches('/');
    let (stalls, response) = {
        let mut contents = contents.lock().unwrap();
        let stalls =
            contents.stall.is_some_and(|start| format!("{method} {key}").starts_with(start));
        if stalls && contents.stall_only_once {
            contents.stall = None;
        }
        if stalls && contents.hold_uploads {
            contents.held_upload = Some((headers, body));
            (stalls, Response::default())
        } else {
            (stalls, contents.apply(&method, key, &headers, body))
        }
    };
    match (stalls, method) {
        (false, _) => response,
        // A download stalls after its first byte, and anything else before its reply.
        (true, Method::GET) => response.map(|_| {
            Body::from_stream(stream::iter([std::io::Result::Ok("x")]).chain(stream::pending()))
        }),
        (true, _) => std::future::pending().await,
    }
}

impl Contents {
    fn apply(&mut self, method: &Method, key: &str, headers: &HeaderMap, body: Bytes) -> Response {
        let tag = |bytes: &Bytes| ("etag", format!("\"{}\"", blake3::hash(bytes)));
        let stale = self.stale_manifest.clone().filter(|_| method == "GET" && key == MANIFEST);
        self.stale_downloads += usize::from(stale.is_some());
        match (method.as_str(), stale.or_else(|| self.files.get(key).cloned())) {
            ("GET", _) if key.is_empty() => self.list_segments().into_response(),
            ("GET" | "HEAD", Some(bytes)) => {
                let time = ("last-modified", "Thu, 01 Jan 2026 00:00:00 GMT".into());
                let length = ("content-length", bytes.len().to_string());
                ([tag(&bytes), time, length], bytes).into_response()
            }
            ("GET" | "HEAD", None) => StatusCode::NOT_FOUND.into_response(),
            ("PUT", stored) => {
                let stored_tag = stored.map(|bytes| tag(&bytes).1);
                let is_met = match (headers.get("if-match"), headers.get("if-none-match")) {
                    (Some(wanted), _) => Some(stored_tag.is_some_and(|tag| *wanted == tag)),
                    (None, any) => any.map(|_| stored_tag.is_none()),
                };
                match (is_met, self.refuse_conditions) {
                    (Some(_), Some(status)) => return status.into_response(),
                    (Some(false), _) => return StatusCode::PRECONDITION_FAILED.into_response(),
                    _ => {}
                }
                self.files.insert(key.into(), body.clone());
                [tag(&body)].into_response()
            }
            ("DELETE", _) if self.forbid_deletes => StatusCode::FORBIDDEN.into_response(),
            ("DELETE", _) => {
                self.files.remove(key);
                StatusCode::NO_CONTENT.into_response()
            }
            _ => StatusCode::BAD_REQUEST.into_response(),
        }
    }

    /// Carries out the upload that its sender has given up on.
    fn finish_held_upload(&mut self) {
        let (headers, body) = self.held_upload.take().unwrap();
        self.apply(&Method::PUT, MANIFEST, &headers, body);
    }

    fn list_segments(&self) -> String {
        let entry = |(key, bytes): (&String, &Bytes)| {
            let time = "<LastModified>2020-01-01T00:00:00Z</LastModified>";
            format!("<Contents><Key>{key}</Key><Size>{}</Size>{time}</Contents>", bytes.len())
        };
        let segments = self.files.iter().filter(|(key, _)| key.starts_with(SEGMENTS));
        format!("<ListBucketResult>{}</ListBucketResult>", segments.map(entry).collect::<String>())
    }
}

#[test]
fn old_segments_go_one_by_one_and_a_failure_to_remove_them_is_only_a_warning() {
    let store = Store::start();
    store.command(&["serve", "s3://bucket"]).run().fails_with(&["s3://BUCKET/NAME"]);
    for password in ["one", "two", "three"] {
        assert!(!store.publish(password).stderr.contains("warning"));
    }
    assert_eq!(store.segments(), 2);

    store.contents().forbid_deletes = true;
    store.publish("four").says(&["warning: old segments stay"]);
    assert!(store.segments() == 3 && store.replica().is_breached("four"));
    store.contents().forbid_deletes = false;
    store.publish("four");
    assert_eq!(store.segments(), 2);
}

#[test]
fn a_replica_reports_a_stalled_store_and_then_catches_up() {
    let store = Store::start();
    store.publish("one");
    let replica = store.replica();
    let behind = || replica.metric("unasked_dataset_behind");
    for (stall, password) in
        [("HEAD passwords/manifest", "two"), ("GET passwords/segments", "three")]
    {
        store.contents().stall = Some(stall);
        store.publish(password);
        wait_until("it is behind", || behind() == 1.0);
        wait_until("it says why", || replica.log().contains("--store-timeout"));
        assert!(!replica.is_breached(password));
        replica.get("/readyz").ok();

        store.contents().stall = None;
        wait_until("it catches up", || behind() == 0.0 && replica.is_breached(password));
    }
}

#[test]
fn a_stale_download_of_the_manifest_does_not_leave_a_replica_behind() {
    let store = Store::start();
    store.publish("one");
    let replica = store.replica();
    let old = store.contents().files[MANIFEST].clone();
    store.contents().stale_manifest = Some(old);
    store.publish("two");
    // The publisher makes one of them.
    wait_until("the replica has read it", || store.contents().stale_downloads > 1);
    store.contents().stale_manifest = None;
    wait_until("it catches up", || replica.is_breached("two"));
}

#[test]
fn one_stalled_request_is_made_again_and_a_stalled_store_fails_a_publication() {
    let store = Store::start();
    let dataset = store.scratch.build("passwords", "source", "one", &[]);
    let publish = || store.command(&["publish", &dataset, URL, "--store-timeout", "1s"]).run();
    store.contents().stall = Some("PUT passwords/manifest");
    publish().fails_with(&["manifest.json", "stalled"]);

    store.contents().stall_only_once = true;
    publish().exits(0);
    store.contents().stall = Some("GET passwords/segments");
    let replica = store.replica();
    assert!(replica.is_breached("one"));
    wait_until("it is logged", || replica.log().contains("trying again"));
}

#[test]
fn an_upload_that_was_given_up_cannot_undo_a_later_publication() {
    let store = Store::start();
    // The first of these creates the manifest, and the second replaces it.
    for (earlier, later) in [("one", "two"), ("three", "four")] {
        store.stall_next_manifest(true);
        store.publication(earlier).args(["--store-timeout", "1s"]).run().exits(0);
        store.publish(later);
        store.contents().finish_held_upload();
        assert!(store.replica().is_breached(later));
    }
}

#[test]
fn an_upload_whose_reply_was_lost_counts_as_done() {
    let store = Store::start();
    for password in ["one", "two"] {
        store.stall_next_manifest(false);
        store.publication(password).args(["--store-timeout", "1s"]).run().exits(0);
        assert!(store.replica().is_breached(password));
    }
}

#[test]
fn a_publication_that_is_overtaken_fails_and_leaves_the_other_in_place() {
    let store = Store::start();
    store.publish("one");
    store.publish("other");
    let other = store.contents().files[MANIFEST].clone();
    store.publish("two");
    store.stall_next_manifest(true);
    let slow = store.publication("slow").args(["--store-timeout", "3s"]);
    std::thread::scope(|scope| {
        scope.spawn(|| slow.run().fails_with(&["changed meanwhile", "publish again"]));
        wait_until("it has stalled", || store.contents().held_upload.is_some());
        store.contents().files.insert(MANIFEST.into(), other);
    });
    assert!(store.replica().is_breached("other"));
}

#[test]
fn a_store_without_conditional_uploads_takes_publications() {
    let store = Store::start();
    for status in
        [StatusCode::NOT_IMPLEMENTED, StatusCode::BAD_REQUEST, StatusCode::PRECONDITION_FAILED]
    {
        store.contents().refuse_conditions = Some(status);
        store.publish(status.as_str());
        assert!(store.replica().is_breached(status.as_str()));
    }
}
