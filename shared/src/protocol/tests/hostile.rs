//! Manifests, answers and queries that are damaged or meant to harm.

use super::*;
use crate::batch::Batching;
use crate::math::Rng;

fn altered(server: &Server, alter: impl FnOnce(&mut Descriptor)) -> Result<Client> {
    let mut descriptor = server.service.descriptor().clone();
    alter(&mut descriptor);
    if let Ok(checked) = descriptor::Checked::new(descriptor.clone(), default()) {
        descriptor.seed = descriptor::public_seed(&descriptor.engine, &checked.setup.shape);
    }
    Client::new(&descriptor.to_bytes(), &allow_all())
}

#[test]
fn only_the_default_engines_need_no_permission() {
    for listing in registry::ENGINES {
        let descriptor =
            Descriptor { engine: listing.name.into(), ..BUCKETS.service.descriptor().clone() };
        let refused = kind(Client::new(&descriptor.to_bytes(), &default()));
        let is_safe = ["packed", "simple", "frodo", "download"].contains(&listing.name);
        assert_eq!(refused == Some(ErrorKind::EngineNotAllowed), !is_safe, "{}", listing.name);
        assert!(descriptor.allowed_engine(&[listing.name.into()]).is_ok());
    }
    let other = ClientOptions { allow_engines: vec!["mulpir".into()], ..default() };
    assert_eq!(kind(Client::new(&KEYED.descriptor, &other)), Some(ErrorKind::EngineNotAllowed));
}

#[test]
fn frodo_is_refused_above_its_row_limit() {
    let frodo = |records| {
        let candidates = layout::candidates(&layout::Census::array(records, 64));
        let rows = |spec: &LayoutSpec| layout::open(spec).unwrap().shape().rows;
        candidates.into_iter().max_by_key(rows).unwrap()
    };
    let allowed = plan(&[frodo(1 << 24)], &options("frodo", "array")).unwrap();
    let with_rows = |records| {
        altered(&HINTED, |descriptor| {
            descriptor.content = Content::Array;
            descriptor.engine = "frodo".into();
            descriptor.params = allowed.params.clone();
            descriptor.rounds_per_request = 1;
            descriptor.layout = frodo(records);
        })
    };
    assert_eq!(kind(with_rows(1 << 24)), None);
    assert_eq!(kind(with_rows((1 << 24) + 1)), Some(ErrorKind::InvalidManifest));
}

#[test]
fn absurd_descriptors_are_refused() {
    let batch = |keys, buckets, fetches, per_table| {
        altered(&BATCHED, |d| d.batching = Batching { keys, buckets, fetches, per_table })
    };
    let greedy = SlowHash { memory_kib: 4 << 20, passes: 1 };
    let greedy = Protection { key_id: [0; 16], slow_hash: Some(greedy), public_key: None };
    let invalid = [
        batch(0, 12, 1, false),
        batch(u32::MAX, 12, 1, false),
        batch(4, 13, 1, false),
        batch(4, 3, 1, false),
        batch(4, 3 << 20, 1, true),
        batch(4, 12, 2, false),
        batch(4, 0, 0, false),
        batch(4, 0, 1, true),
        altered(&FUSE, |d| d.batching.buckets = 12),
        altered(&BUCKETS, |d| d.rounds_per_request = 0),
        altered(&BUCKETS, |d| d.rounds_per_request = 33),
        altered(&BUCKETS, |d| d.hint_digest = Some([0; 16])),
        altered(&HINTED, |d| d.hint_digest = None),
        altered(&BUCKETS, |d| d.params.0.push(1)),
        altered(&BUCKETS, |d| d.params.0.fill(u64::MAX)),
        altered(&BUCKETS, |d| d.layout.params.0[1..].fill(u64::MAX)),
        altered(&BUCKETS, |d| d.engine = "<script>".into()),
        altered(&CREDENTIALS, |d| d.content = Content::Credentials(greedy)),
        altered(&BUCKETS, |d| d.content = Content::Array),
        altered(&CREDENTIALS, |d| d.publisher = Some([1; 32])),
        Client::new(&[&BUCKETS.descriptor[..], &[0]].concat(), &allow_all()),
    ];
    for (at, client) in invalid.into_iter().enumerate() {
        assert_eq!(kind(client), Some(ErrorKind::InvalidManifest), "case {at}");
    }
    let newer = [&[3], &BUCKETS.descriptor[1..]].concat();
    assert_eq!(kind(Client::new(&newer, &allow_all())), Some(ErrorKind::Unsupported));
    assert_eq!(kind(altered(&BUCKETS, |d| d.engine = "next".into())), Some(ErrorKind::Unsupported));
}

#[test]
fn a_server_cannot_mark_a_client_with_a_seed_or_a_spelling_of_its_own() {
    let mut descriptor = BUCKETS.service.descriptor().clone();
    descriptor.seed[31] ^= 1;
    // The kind's number, 1, in two bytes.
    let respelt = [&[1, 0x81, 0][..], &BUCKETS.descriptor[2..]].concat();
    for marked in [descriptor.to_bytes(), respelt] {
        assert_eq!(kind(Client::new(&marked, &default())), Some(ErrorKind::InvalidManifest));
    }
}

#[test]
fn no_damaged_descriptor_causes_a_panic() {
    let mut rng = Rng::from_test_seed(4);
    let mut accepted = 0;
    for server in [&BUCKETS, &FUSE, &CUCKOO, &BATCHED, &HINTED, &KEYED, &PASSWORDS, &CREDENTIALS] {
        let sound = &server.descriptor;
        for length in 0..sound.len() {
            assert!(Client::new(&sound[..length], &allow_all()).is_err());
        }
        for _ in 0..1000 {
            // A number of any size takes the place of one byte.
            let at = rng.below(sound.len() as u64) as usize;
            let mut damaged = crate::codec::Writer::default();
            damaged.array(&sound[..at]).number(rng.word() >> rng.below(64)).array(&sound[at + 1..]);
            let Ok(client) = Client::new(&damaged.0, &allow_all()) else { continue };
            let sizes = client.descriptor().sizes().unwrap();
            assert!(sizes.query.max(sizes.answer) <= 256 << 20 && sizes.hint < 2 << 30);
            accepted += 1;
            if accepted % 4 == 0 && sizes.query < 1 << 20 && sizes.keys == 0 {
                let Ok(mut lookup) = client.get(&["word1"], 1) else { continue };
                assert!(lookup.request().unwrap().is_some());
            }
        }
    }
    assert!(accepted > 100);
}

#[test]
fn a_damaged_or_misplaced_answer_is_an_error() {
    for server in [&BUCKETS, &FUSE, &BATCHED, &HINTED] {
        let client = server.client();
        let others = server.trips(client.get(&["word1"], 1)).pop().unwrap().reply;
        let mut lookup = client.get(&["word1"], 1).unwrap();
        let sound = server.handle(Route::Query, &first_body(&mut lookup)).unwrap();

        let edges = (0..FRAME_BYTES).flat_map(|at| [at, sound.len() - 1 - at]);
        let flipped = edges.chain([sound.len() / 2]).map(|at| {
            let mut flipped = sound.clone();
            flipped[at] ^= 1 << (at % 8);
            flipped
        });
        let cut = [0, 3, FRAME_BYTES, sound.len() - 1].map(|length| sound[..length].to_vec());
        let rest = [others, [&sound[..], &[0]].concat(), vec![0; sound.len()]];
        for damaged in flipped.chain(cut).chain(rest) {
            let error = lookup.receive(damaged).unwrap_err();
            assert!(error.kind() == ErrorKind::InvalidAnswer && error.is_safe_to_retry());
        }
        lookup.receive(sound).unwrap();
        assert_eq!(lookup.finish().unwrap(), [Ok(Some(meaning(1)))]);
    }
}

#[test]
fn a_stale_hint_is_never_used() {
    let options = options("simple", "fuse");
    let mut records = word_records();
    records[5].1 = meaning(6);
    let (spec, table) = lay_out(&[HINTED.service.descriptor().layout.clone()], records, &options);
    let changed = Server::new(TABLE, &spec, &table, &options);
    assert_eq!(changed.hint.len(), HINTED.hint.len());

    // The data changes between the manifest and the hint.
    let client = HINTED.client();
    let mut lookup = client.get(&["word5"], 1).unwrap();
    assert_eq!(lookup.request().unwrap().unwrap().route, Route::Hint);
    assert_eq!(kind(lookup.receive(changed.hint.clone())), Some(ErrorKind::StaleShape));

    // It changes between the hint and the query.
    lookup.receive(HINTED.hint.clone()).unwrap();
    let refusal = changed.handle(Route::Query, &first_body(&mut lookup));
    assert_eq!(kind(refusal), Some(ErrorKind::StaleShape));
}

#[test]
fn a_malformed_query_fails_alone() {
    let mut lookups = ["word1", "word2"].map(|key| CUCKOO.client().get(&[key], 1).unwrap());
    let sound = lookups.each_mut().map(first_body);
    let with = |at: usize, byte| {
        let mut body = sound[0].clone();
        body[at] = byte;
        body
    };
    let malformed = [
        Vec::new(),
        sound[0][..FRAME_BYTES].into(),
        sound[0][..sound[0].len() - 1].into(),
        [&sound[0][..], &[0]].concat(),
        with(0, 2),
        with(1, 3),
        with(2, 0),
        with(3, 255),
        with(20, 1),
    ];
    let bodies = [&sound[0]].into_iter().chain(&malformed).chain([&sound[1]]);
    let jobs: Vec<_> = bodies.map(|query| Job { query, keys: None }).collect();
    let mut answers = CUCKOO.service.answer(&jobs);
    let good = [answers.remove(0), answers.pop().unwrap()];
    for (body, answer) in malformed.iter().zip(answers) {
        assert_eq!(kind(answer), Some(ErrorKind::InvalidQuery));
        assert_eq!(kind(CUCKOO.service.admit(body)), Some(ErrorKind::InvalidQuery));
    }
    for ((mut lookup, answer), at) in lookups.into_iter().zip(good).zip(1..) {
        lookup.receive(answer.unwrap()).unwrap();
        assert_eq!(lookup.finish().unwrap(), [Ok(Some(meaning(at)))]);
    }
}

#[test]
fn a_dataset_has_only_the_routes_that_it_needs() {
    let id = wire::digest(&[&BUCKETS.descriptor]);
    for (route, sort) in [(Route::Keys, wire::Kind::Keys), (Route::Oprf, wire::Kind::Blinded)] {
        assert_eq!(BUCKETS.service.limit(route), None);
        let body = wire::request(sort, 1, &id, &wire::NO_KEYS, 0);
        assert_eq!(kind(BUCKETS.handle(route, &body)), Some(ErrorKind::InvalidQuery));
    }
}
