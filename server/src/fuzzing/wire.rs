//! Messages from a hostile server or client. Checksums stop only accidents, so these targets
//! compute them anew over whatever they have changed.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use unasked_core::engine::registry::ENGINES;
use unasked_core::engine::{Job, Keys, MemorySink, Segment, SegmentSink};
use unasked_core::layout::{self, KeyHash};
use unasked_core::protocol::{
    Client, ClientOptions, Content, Descriptor, KeyReader, Lookup, Question, Route, Service,
    Statement,
};

use crate::dataset::Dataset;

/// A stored dataset, with the messages of one lookup.
struct Recorded {
    folder: PathBuf,
    descriptor: Vec<u8>,
    segments: Vec<Segment>,
    oprf_seed: Option<[u8; 32]>,
    client: Client,
    keys: Option<Keys>,
}

static RECORDED: LazyLock<Vec<Recorded>> =
    LazyLock::new(|| super::fixtures().into_iter().map(Recorded::load).collect());

impl Recorded {
    fn load(folder: PathBuf) -> Self {
        let dataset = Dataset::open(&folder.join("data")).unwrap();
        let descriptor = dataset.manifest().contents.descriptor.clone();
        let oprf_seed = fs::read_to_string(folder.join("data.oprf-key")).ok();
        let oprf_seed =
            oprf_seed.map(|text| *crate::dataset::key_file::parse_keys(&text).unwrap()[0].bytes());
        let (client, segments) = (client(&descriptor).unwrap(), dataset.segments());
        let mut recorded = Self { folder, descriptor, segments, oprf_seed, client, keys: None };
        let upload = recorded.message(Route::Keys, "request");
        let service = recorded.service(recorded.segments.clone()).unwrap();
        recorded.keys = service.load_keys(&upload).ok().map(|(_, keys)| keys);
        recorded
    }

    /// The one that the first byte chooses, and the other bytes.
    fn choose(data: &[u8]) -> Option<(&'static Self, &[u8])> {
        // A stored finding must keep choosing the same fixture when more are added.
        const FORMAT_1_FIXTURES: usize = 19;
        let (at, rest) = data.split_first().map(|(&at, rest)| (usize::from(at), rest))?;
        Some((RECORDED.get(at).unwrap_or(&RECORDED[at % FORMAT_1_FIXTURES]), rest))
    }

    fn message(&self, route: Route, side: &str) -> Vec<u8> {
        fs::read(self.folder.join(route.name()).with_extension(side)).unwrap_or_default()
    }

    fn service(&self, segments: Vec<Segment>) -> Option<Service> {
        Service::open(&self.descriptor, segments, [0; 16], self.oprf_seed.as_ref()).ok()
    }
}

fn client(descriptor: &[u8]) -> Option<Client> {
    let mut options = ClientOptions::default();
    options.allow_engines = ENGINES.iter().map(|engine| engine.name.into()).collect();
    Client::new(descriptor, &options).ok()
}

/// One lookup on the other engines takes as long as thousands on the default ones. The tests still
/// replay their seeds, and `UNASKED_FUZZ_ALL_ENGINES` lets the fuzzer try them.
fn is_cheap_engine(descriptor: &Descriptor) -> bool {
    static ALL: LazyLock<bool> =
        LazyLock::new(|| cfg!(test) || std::env::var_os("UNASKED_FUZZ_ALL_ENGINES").is_some());
    *ALL || descriptor.allowed_engine(&[]).is_ok()
}

pub(super) fn ask(client: &Client) -> Option<Lookup<()>> {
    let reader = &KeyReader::default();
    match client.descriptor().content() {
        Content::Set { .. } => client
            .ask(&Question::members(&["ring.example"], reader, 1).ok()?)
            .map(|it| it.map(drop)),
        Content::RuledTable { .. } | Content::Ranges { .. } => {
            client.ask(&Question::values(&["5"], reader, 1).ok()?).map(|it| it.map(drop))
        }
        Content::Search(_) => {
            client.ask(&Question::searches(&["ring"], reader, 1).ok()?).map(|it| it.map(drop))
        }
        Content::Passwords(_) => client.check_passwords(&["ring"], 1).map(|it| it.map(drop)),
        Content::Credentials(_) => {
            client.check_credentials(&[("ann", "ring")], 1).map(|it| it.map(drop))
        }
        Content::Array => client.at(&[1], 1).map(|it| it.map(drop)),
        _ => client.get(&["ring"], 1).map(|it| it.map(drop)),
    }
    .ok()
}

/// Messages are far longer than a fuzzer's input. So that input is an offset and a length, in two
/// bytes each, and then the bytes to repeat there. The largest length means all the rest.
fn overwrite(message: &mut [u8], data: &[u8]) {
    let Some((&[a, b, c, d], bytes)) = data.split_first_chunk() else { return };
    let [offset, length] = [[a, b], [c, d]].map(|pair| usize::from(u16::from_le_bytes(pair)));
    let length = if length == usize::from(u16::MAX) { usize::MAX } else { length };
    let stretch = message.iter_mut().skip(offset).take(length);
    stretch.zip(bytes.iter().cycle()).for_each(|(to, &from)| *to = from);
}

/// Plays a server that sends these replies, under good checksums.
fn converse(mut lookup: Lookup<()>, reply_to: impl Fn(Route, usize) -> Vec<u8>) -> Option<()> {
    while let Some(request) = lookup.request().ok()? {
        let mut reply = reply_to(request.route, request.reply_bytes);
        if let (Route::Query | Route::Oprf, Some((body, checksum))) =
            (request.route, reply.split_last_chunk_mut::<16>())
        {
            body[..4].copy_from_slice(&request.body[..4]);
            body[1] += 1;
            let covered = [&blake3::hash(&request.body).as_bytes()[..16], body].concat();
            checksum.copy_from_slice(&blake3::hash(&covered).as_bytes()[..16]);
        }
        lookup.receive(reply).ok()?;
    }
    lookup.finish().ok().map(drop)
}

/// A descriptor, and a whole lookup where it describes a cheap one.
pub fn descriptor(data: &[u8]) {
    let _ = Statement::from_bytes(data);
    let Some(client) = client(data) else { return };
    let (descriptor, sizes) = (client.descriptor(), client.descriptor().sizes().unwrap());
    let slow_hash = descriptor.content().protection().and_then(|how| how.slow_hash);
    let is_cheap = sizes.query + sizes.answer + sizes.keys < 1 << 18
        && is_cheap_engine(descriptor)
        && slow_hash.is_none_or(|cost| cost.memory_kib < 64)
        && descriptor.allowed_engine(&[descriptor.engine().into()]).unwrap().family != "group";
    if let Some(lookup) = ask(&client).filter(|_| is_cheap && sizes.hint == 0) {
        converse(lookup, |_, length| data.iter().copied().cycle().take(length).collect());
    }
}

/// A descriptor, whose layout then reads rows of the same bytes from their end.
pub fn rows(data: &[u8]) {
    let parsed =
        (0..=data.len().min(400)).find_map(|end| Descriptor::from_bytes(&data[..end]).ok());
    let Some(descriptor) = parsed else { return };
    let Ok(layout) = layout::open(descriptor.layout()) else { return };
    let (key, width) = (KeyHash([data[data.len() - 1]; 32]), layout.shape().row_bytes as usize);
    if width * layout.fetches_per_key() as usize > 1 << 16 {
        return;
    }
    let rows = layout.locate(&key).into_iter().map(|fetch| {
        assert!(fetch.rows.iter().all(|&row| row < layout.shape().rows));
        let mut row: Vec<u8> = data.iter().rev().copied().cycle().take(width).collect();
        if let Some((check, body)) = row.split_first_chunk_mut::<4>() {
            let mut key = *b"unasked/1 row check\0\0\0\0\0\0\0\0\0\0\0\0\0";
            key[24..].copy_from_slice(&fetch.rows[0].to_le_bytes());
            check.copy_from_slice(&blake3::keyed_hash(&key, body).as_bytes()[..4]);
        }
        row
    });
    let _ = layout.read(&key, &rows.collect::<Vec<_>>());
    if let Content::Passwords(scheme) = descriptor.content() {
        let _ = scheme.breach(&scheme.digest("ring"), Some(data));
    }
}

/// What a client decodes.
pub fn answer(data: &[u8]) {
    let Some((recorded, data)) = Recorded::choose(data) else { return };
    if !is_cheap_engine(recorded.client.descriptor()) {
        return;
    }
    let reply_to = |route, _| {
        let mut reply = recorded.message(route, "reply");
        overwrite(&mut reply, if route == Route::Hint { &[] } else { data });
        reply
    };
    converse(ask(&recorded.client).unwrap(), reply_to);
}

/// What a server parses: each kind of request, and its own segments.
pub fn request(data: &[u8]) {
    let Some((recorded, data)) = Recorded::choose(data) else { return };
    let changed = |mut message: Vec<u8>| {
        overwrite(&mut message, data);
        message
    };
    let (service, keys) =
        (recorded.service(recorded.segments.clone()).unwrap(), recorded.keys.as_ref());
    let query = recorded.message(Route::Query, "request");
    let _ = service.evaluate(&changed(recorded.message(Route::Oprf, "request")));
    let uploaded = service.load_keys(&changed(recorded.message(Route::Keys, "request"))).ok();
    service.answer(&[
        Job { query: data, keys },
        Job {
            query: &changed(query.clone()),
            keys: uploaded.as_ref().map(|(_, keys)| keys).or(keys),
        },
    ]);

    let segments = MemorySink::default();
    for (index, segment) in recorded.segments.iter().enumerate() {
        segments.put(index, &changed(segment.to_vec())).unwrap();
    }
    if let Some(service) = recorded.service(segments.into_segments()) {
        service.answer(&[Job { query: &query, keys }]);
    }
}
