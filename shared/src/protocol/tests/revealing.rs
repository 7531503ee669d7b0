//! Lookups that reveal some bits of their keys' hashes.

use super::*;
use crate::engine::{Segment, Shard};
use crate::table::Params;

/// The words on eleven sheets, of which the last is narrower, and their segments.
static SHEETS: LazyLock<(Server, Vec<Segment>)> = LazyLock::new(|| {
    let candidate = LayoutSpec { name: "buckets".into(), params: Params(vec![1, 63, 640, 1, 63]) };
    let (spec, table) =
        layout::build(&candidate, &MemoryRecords::new(word_records()).unwrap()).unwrap();
    assert_eq!(spec, candidate);
    let mut plan = plan(&[candidate], &default()).unwrap();
    plan.params = Params(vec![3, 2, 20, 0]);
    let sink = MemorySink::default();
    let Published { descriptor, hint, plan } =
        preprocess(plan, TABLE, &spec, &table, &default(), &sink).unwrap();
    let (descriptor, segments) = (descriptor.to_bytes(), sink.into_segments());
    let service = Service::open(&descriptor, segments.clone(), VERSION, None).unwrap();
    (Server { descriptor, hint, plan, service, keys: default() }, segments)
});

fn question(keys: &[impl AsRef<str>], bits: u8, pad_to: u32) -> Question<Option<Vec<u8>>> {
    let reveal = Reveal::new(bits, Some("fold-case")).unwrap();
    Question::keys(keys, Unicode::BUILT_IN, pad_to).unwrap().revealing(reveal).unwrap()
}

fn prefix(key: &str, bits: u8) -> u16 {
    u16::from_be_bytes(text_key(key, true).0.as_chunks().0[0]) >> (16 - bits)
}

fn shown(trips: &[Trip]) -> Vec<u16> {
    trips.iter().map(|trip| u16::from_le_bytes([trip.body[21], trip.body[22]])).collect()
}

#[test]
fn every_key_is_found_with_any_number_of_bits() {
    let (server, keys) = (&SHEETS.0, Vec::from_iter((0..24).map(word).chain(["absent".into()])));
    let expected = Vec::from_iter((0..24).map(|at| Some(meaning(at))).chain([None]));
    for bits in [1, 3, 16] {
        assert_eq!(
            server.results(server.client().ask(&question(&keys, bits, 1))),
            expected,
            "{bits}"
        );
    }
    // This one has a single sheet.
    assert_eq!(BUCKETS.results(BUCKETS.client().ask(&question(&keys[..2], 6, 1))), expected[..2]);
}

#[test]
fn a_request_shows_those_bits_and_no_more() {
    let server = &SHEETS.0;
    let trips = |key: &str, bits| server.trips(server.client().ask(&question(&[key], bits, 1)));
    let alike =
        (0..).map(|at| format!("absent{at}")).find(|it| prefix(it, 5) == prefix("word1", 5));
    let revealing = trips("WORD1", 5);
    assert_eq!(outline(&revealing), outline(&trips(&alike.unwrap(), 5)));
    assert_eq!(revealing[0].body[20..36], (u128::from(prefix("word1", 5)) << 8 | 5).to_le_bytes());
    assert_eq!(server.service.admit(&revealing[0].body).unwrap().revealed_bits, 5);

    let plain = server.trips(server.client().get(&["word1"], 1));
    assert_eq!(outline(&trips("word1", 0)), outline(&plain));
    assert_eq!(revealing[0].body.len(), plain[0].body.len());
}

#[test]
fn an_audit_hides_its_order_and_keeps_its_padding_when_it_starts_over() {
    let (server, keys) = (&SHEETS.0, Vec::from_iter((0..14).map(word)));
    let sorted = |mut prefixes: Vec<u16>| {
        prefixes.sort_unstable();
        prefixes
    };
    let show = |question: &Question<_>| shown(&server.trips(server.client().ask(question)));
    let (real, audit) =
        (Vec::from_iter(keys.iter().map(|key| prefix(key, 16))), question(&keys, 16, 20));
    let (first, restarted) = (show(&audit), show(&audit));
    assert!(first.len() == 20 && first[..14] != real && first != restarted);
    assert!(real.iter().all(|prefix| first.contains(prefix)));
    assert_eq!(sorted(first.clone()), sorted(restarted));
    assert_ne!(sorted(first), sorted(show(&question(&keys, 16, 20))));
}

#[test]
fn a_server_gets_no_other_bits_by_changing_its_descriptor() {
    let refusal = |server: &Server, of| {
        let reveal = Reveal::new(6, of).unwrap();
        let ask = |client: &Client| match client.descriptor().content() {
            Content::Passwords(_) => {
                client.ask(&Question::passwords(&["a"], 1)?.revealing(reveal)?).map(drop)
            }
            Content::Credentials(_) => client
                .ask(
                    &Question::credentials(&[("a", "b")], Unicode::BUILT_IN, 1)?
                        .revealing(reveal)?,
                )
                .map(drop),
            _ => client.ask(&Question::values(&["a"], &default(), 1)?.revealing(reveal)?).map(drop),
        };
        ask(&server.client()).err().map(|error| error.to_string()).unwrap_or_default()
    };
    let like = |server: &Server, content| {
        let descriptor = Descriptor { content, ..server.service.descriptor().clone() }.to_bytes();
        let service = Service::open_gateway(&descriptor, VERSION).unwrap();
        Server { descriptor, service, hint: default(), plan: server.plan.clone(), keys: default() }
    };
    let passwords = |hash, full_hashes| {
        like(&PASSWORDS, Content::Passwords(Scheme { hash, measure: Measure::Count, full_hashes }))
    };
    let ruled = |rule| {
        like(&BUCKETS, Content::RuledTable { rule, values: ValueForm::Text, protected: None })
    };
    let folded = Some("fold-case");
    let cases: [(&Server, _, _); _] = [
        (&passwords(HashKind::Ntlm, false), None, "keys are ntlm"),
        (&PASSWORDS, Some("ntlm"), "keys are sha1"),
        (&passwords(HashKind::Sha1, true), None, "full hashes"),
        (&BUCKETS, None, "keys are fold-case"),
        (&BUCKETS, Some("text"), "keys are fold-case"),
        (&ruled(KeyRule::Email), folded, "keys are email"),
        (&ruled(KeyRule::Text { fold_case: true, fold_accents: false }), folded, "usual form"),
        (&CREDENTIALS, None, "protected"),
        (&BATCHED, folded, "batched"),
        (&CUCKOO, folded, "not buckets"),
        (&FUSE, folded, "not buckets"),
        (&KEYED, folded, "not packed"),
    ];
    for (server, of, why) in cases {
        assert!(refusal(server, of).contains(why), "{why}: {}", refusal(server, of));
    }
    assert_eq!(refusal(&PASSWORDS, None) + &refusal(&ruled(KeyRule::Email), Some("email")), "");
    assert!(Reveal::new(17, None).is_err() && Reveal::new(1, Some("url")).is_err());
}

#[test]
fn one_pass_answers_any_mix_and_a_malformed_prefix_fails_alone() {
    let server = &SHEETS.0;
    let body =
        |key, bits| first_body(&mut server.client().ask(&question(&[word(key)], bits, 1)).unwrap());
    let mut bodies = vec![body(1, 4), body(2, 0), body(1, 4), body(3, 4), body(3, 1)];
    let alone = Vec::from_iter(bodies.iter().map(|body| server.handle(Route::Query, body)));
    for (at, byte) in [(20, 0), (20, 17), (21, 16), (35, 1)] {
        bodies.push(bodies[0].clone());
        bodies.last_mut().unwrap()[at] = byte;
    }
    let jobs = Vec::from_iter(bodies.iter().map(|query| Job { query, keys: None }));
    let mut together = server.service.answer(&jobs);
    assert!(together.drain(5..).all(|answer| kind(answer) == Some(ErrorKind::InvalidQuery)));
    assert!(together == alone && alone.iter().all(Result::is_ok));

    let mut forged = first_body(&mut CUCKOO.client().get(&["a"], 1).unwrap());
    (forged[1], forged[20]) = (7, 1);
    assert_eq!(kind(CUCKOO.service.admit(&forged)), Some(ErrorKind::InvalidQuery));
}

#[test]
fn only_the_shards_that_hold_the_sheets_are_needed() {
    let (server, segments) = &*SHEETS;
    let gateway = Service::open_gateway(&server.descriptor, VERSION).unwrap();
    let query = &first_body(&mut server.client().ask(&question(&["word7"], 8, 1)).unwrap());
    let part = |shard: Shard| {
        if gateway.part_bytes(query, shard).unwrap() == FRAME_BYTES {
            return Vec::new();
        }
        let held = (0..segments.len()).filter(|&at| shard.holds(at)).map(|at| segments[at].clone());
        let service = Service::open_shard(&server.descriptor, held.collect(), VERSION, shard);
        service.unwrap().answer(&[Job { query, keys: None }]).remove(0).unwrap()
    };
    let mut parts = Vec::from_iter((0..7).map(|index| part(Shard { index, count: 7 })));
    assert!(parts.iter().filter(|part| part.is_empty()).count() >= 3);
    assert!(gateway.merge(query, &parts) == server.handle(Route::Query, query));
    parts.iter_mut().find(|part| !part.is_empty()).unwrap().clear();
    assert_eq!(kind(gateway.merge(query, &parts)), Some(ErrorKind::InvalidAnswer));
}
