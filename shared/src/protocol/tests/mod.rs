//! Clients and services that talk through a function call.

mod batches;
mod expiring;
mod hostile;
mod kinds;
mod lookups;
mod oblivious;
mod planning;
mod privacy;
mod protected;
mod revealing;
mod signed;
mod vectors;
#[cfg(target_os = "linux")]
mod wiping;

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use super::*;
use crate::engine::{Job, Keys, MemorySink, registry};
use crate::layout::{self, KeyHash, LayoutSpec, MemoryRecords};
use crate::password::oprf::OprfKey;
use crate::password::{HashKind, Measure, Scheme};
use crate::{ErrorKind, Result};

const OPRF_SEED: [u8; 32] = [7; 32];
const VERSION: Id = [9; 16];
const WORDS: usize = 300;
const TABLE: Content = Content::Table { fold_case: true, values: ValueForm::Text, protected: None };

static BUCKETS: LazyLock<Server> = LazyLock::new(|| words(&options("packed", "buckets")));
static FUSE: LazyLock<Server> = LazyLock::new(|| words(&options("packed", "fuse")));
static CUCKOO: LazyLock<Server> = LazyLock::new(|| words(&options("packed", "cuckoo")));
static BATCHED: LazyLock<Server> =
    LazyLock::new(|| words(&PlanOptions { batch: Some(4), ..options("packed", "buckets") }));
static HINTED: LazyLock<Server> = LazyLock::new(|| words(&options("simple", "fuse")));
static KEYED: LazyLock<Server> = LazyLock::new(|| words(&options("sealpir", "buckets")));

static PASSWORDS: LazyLock<Server> = LazyLock::new(|| {
    let scheme = Scheme { hash: HashKind::Sha1, measure: Measure::Count, full_hashes: false };
    let list = [("123456", 37_000_000), ("hunter2", 1352), ("gr\u{fc}\u{df}e", 1)];
    let records = list.map(|(password, count)| scheme.record(&scheme.digest(password), count));
    let census = scheme.census(&list.map(|(_, count)| count));
    let (spec, table) = lay_out(&layout::candidates(&census), records.into(), &default());
    Server::new(Content::Passwords(scheme), &spec, &table, &default())
});

static CREDENTIALS: LazyLock<Server> = LazyLock::new(|| {
    let key = OprfKey::from_seed(&OPRF_SEED);
    let protection = key.protection(Some(SlowHash { memory_kib: 8, passes: 1 }));
    let pairs = [("alice@example.org", "hunter2"), ("Bob", "a:b "), ("\u{c5}sa", "x")];
    let records = pairs
        .map(|(name, password)| (key.credential(&protection, name, password).unwrap(), Vec::new()));
    let candidates = layout::candidates(&layout::Census::fingerprints(3));
    let (spec, table) = lay_out(&candidates, records.into(), &default());
    Server::new(Content::Credentials(protection), &spec, &table, &default())
});

fn default<T: Default>() -> T {
    T::default()
}

fn options(engine: &str, layout: &str) -> PlanOptions {
    PlanOptions { engine: Some(engine.into()), layout: Some(layout.into()), ..default() }
}

fn word(at: usize) -> String {
    format!("word{at}")
}

fn meaning(at: usize) -> Vec<u8> {
    format!("the meaning of word {at:04}").into()
}

type Records = Vec<(KeyHash, Vec<u8>)>;

fn lay_out(among: &[LayoutSpec], records: Records, options: &PlanOptions) -> (LayoutSpec, Vec<u8>) {
    let chosen = &among[plan(among, options).unwrap().candidate];
    layout::build(chosen, &MemoryRecords::new(records).unwrap()).unwrap()
}

fn lay_out_table(records: Records, options: &PlanOptions) -> (LayoutSpec, Vec<u8>) {
    let census = MemoryRecords::new(records.clone()).unwrap().census();
    lay_out(&layout::candidates(&census), records, options)
}

fn word_records() -> Records {
    let unicode = (text_key("Stra\u{df}e", true), b"a street, spelt with eszett".into());
    (0..WORDS).map(|at| (text_key(&word(at), true), meaning(at))).chain([unicode]).collect()
}

fn words(options: &PlanOptions) -> Server {
    let (spec, table) = lay_out_table(word_records(), options);
    Server::new(TABLE, &spec, &table, options)
}

fn allow_all() -> ClientOptions {
    let allow_engines = registry::ENGINES.iter().map(|listing| listing.name.into()).collect();
    ClientOptions { allow_engines, ..default() }
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

struct Server {
    descriptor: Vec<u8>,
    hint: Vec<u8>,
    plan: Plan,
    service: Service,
    keys: Mutex<HashMap<Id, Keys>>,
}

/// One request and its reply.
#[derive(Clone)]
struct Trip {
    route: Route,
    body: Vec<u8>,
    reply: Vec<u8>,
}

/// What the server can see of some trips without breaking the encryption.
fn outline(trips: &[Trip]) -> Vec<(Route, Vec<u8>, usize, usize)> {
    let frame = |body: &[u8]| body.iter().copied().take(FRAME_BYTES).collect();
    trips.iter().map(|t| (t.route, frame(&t.body), t.body.len(), t.reply.len())).collect()
}

fn routes(trips: &[Trip]) -> Vec<Route> {
    trips.iter().map(|trip| trip.route).collect()
}

impl Server {
    fn new(content: Content, spec: &LayoutSpec, table: &[u8], options: &PlanOptions) -> Self {
        let sink = MemorySink::default();
        let Published { descriptor, hint, plan } =
            build(content, spec, table, options, &sink).unwrap();
        let descriptor = descriptor.to_bytes();
        let service = Service::open(&descriptor, sink.into_segments(), VERSION, Some(&OPRF_SEED));
        Self { descriptor, hint, plan, service: service.unwrap(), keys: default() }
    }

    fn client(&self) -> Client {
        Client::new(&self.descriptor, &allow_all()).unwrap()
    }

    fn handle(&self, route: Route, body: &[u8]) -> Result<Vec<u8>> {
        match route {
            Route::Hint => Ok(self.hint.clone()),
            Route::Oprf => self.service.evaluate(body),
            Route::Keys => {
                let (id, keys) = self.service.load_keys(body)?;
                self.keys.lock().unwrap().insert(id, keys);
                Ok(Vec::new())
            }
            Route::Query => {
                let id = self.service.admit(body)?.keys;
                let held = id.map(|id| (id, self.keys.lock().unwrap()));
                let keys = held.as_ref().and_then(|(id, held)| held.get(id));
                self.service.answer(&[Job { query: body, keys }]).remove(0)
            }
        }
    }

    /// Drives a lookup as the command line and the SDK do.
    fn run<T: 'static>(&self, lookup: Result<Lookup<T>>) -> (Vec<Result<T>>, Vec<Trip>) {
        let (mut lookup, mut trips) = (lookup.unwrap(), Vec::new());
        while let Some(&Request { route, ref body, reply_bytes }) = lookup.request().unwrap() {
            let reply = self.handle(route, body);
            trips.push(Trip {
                route,
                body: body.clone(),
                reply: reply.clone().unwrap_or_default(),
            });
            match reply {
                Ok(reply) => {
                    assert_eq!(reply.len(), reply_bytes);
                    lookup.receive(reply).unwrap();
                }
                Err(error) => lookup.refused(error.kind().code()).unwrap(),
            }
        }
        (lookup.finish().unwrap(), trips)
    }

    fn results<T: 'static>(&self, lookup: Result<Lookup<T>>) -> Vec<T> {
        self.run(lookup).0.into_iter().map(Result::unwrap).collect()
    }

    fn trips<T: 'static>(&self, lookup: Result<Lookup<T>>) -> Vec<Trip> {
        self.run(lookup).1
    }
}

fn first_body<T: 'static>(lookup: &mut Lookup<T>) -> Vec<u8> {
    lookup.request().unwrap().unwrap().body.clone()
}
