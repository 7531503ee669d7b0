//! Each kind of question, and each way in which a lookup is set up or recovers.

use std::sync::Arc;

use super::*;

#[test]
fn every_layout_finds_present_keys_and_no_others() {
    for server in [&BUCKETS, &FUSE, &CUCKOO, &BATCHED] {
        let keys = [&*word(0), "absent", " WORD299\n", "STRASSE", ""];
        let street = b"a street, spelt with eszett".into();
        let expected = [Some(meaning(0)), None, Some(meaning(299)), Some(street), None];
        assert_eq!(server.results(server.client().get(&keys, 1)), expected);
    }
}

#[test]
fn passwords_are_taken_as_typed() {
    let asked = ["hunter2", "hunter2 ", "gr\u{fc}\u{df}e", "gru\u{308}\u{df}e", "123456"];
    let breaches = PASSWORDS.results(PASSWORDS.client().check_passwords(&asked, 1));
    let counts: Vec<_> = breaches.into_iter().map(|breach| breach.map(|b| b.count)).collect();
    assert_eq!(counts, [Some(Some(1352)), None, Some(Some(1)), None, Some(Some(37_000_000))]);
}

#[test]
fn a_range_holds_every_hash_with_its_prefix() {
    let scheme = Scheme { hash: HashKind::Sha1, measure: Measure::Count, full_hashes: true };
    let digests = ["hunter2", "123456"].map(|password| scheme.digest(password));
    let records = digests.iter().map(|digest| scheme.record(digest, 17)).collect();
    let candidates = layout::candidates(&scheme.census(&[17, 17]));
    let (spec, table) = lay_out(&candidates, records, &default());
    let server = Server::new(Content::Passwords(scheme), &spec, &table, &default());

    let range = server.results(server.client().range(0xf3bbb)).remove(0);
    let found: Vec<_> = range.iter().map(|(digest, count)| (digest.as_bytes(), *count)).collect();
    assert_eq!(found, [(digests[0].as_bytes(), 17)]);
    assert!(server.results(server.client().range(0xf3bbc))[0].is_empty());
    assert_eq!(kind(PASSWORDS.client().range(0xf3bbb)), Some(ErrorKind::InvalidInput));
}

#[test]
fn a_question_of_the_wrong_kind_is_refused() {
    let (table, passwords) = (BUCKETS.client(), PASSWORDS.client());
    let error = table.check_passwords(&["x"], 1).err().unwrap();
    assert_eq!(error.message(), "the dataset's kind is table, and this needs passwords");
    let others = [
        kind(table.at(&[0], 1)),
        kind(table.check_credentials(&[("a", "b")], 1)),
        kind(passwords.get(&["x"], 1)),
        kind(table.get(&["x"], 0)),
        kind(table.get(&["x"], u32::MAX)),
    ];
    assert_eq!(others, [Some(ErrorKind::InvalidInput); 5]);
}

#[test]
fn many_plain_queries_share_a_request() {
    let keys: Vec<_> = (0..40).map(word).collect();
    let client = BUCKETS.client();
    let (values, trips) = BUCKETS.run(client.get(&keys, 1));
    assert!(values.into_iter().enumerate().all(|(at, value)| value == Ok(Some(meaning(at)))));
    let counts: Vec<_> =
        trips.iter().map(|t| BUCKETS.service.admit(&t.body).unwrap().queries).collect();
    assert_eq!(counts, [32, 8]);
    assert_eq!(BUCKETS.service.limit(Route::Query), Some(trips[0].body.len()));
}

#[test]
fn a_request_stays_under_a_mebibyte_where_the_dataset_allows_more() {
    let usual = BUCKETS.service.descriptor().clone();
    // With 32 bits for each of 20,000 entries, a query has over 80 kB.
    let layout = LayoutSpec {
        params: crate::table::Params(vec![1, 20_000, 64, 1, 20_000]),
        ..usual.layout.clone()
    };
    let shape = layout::open(&layout).unwrap().shape();
    let descriptor = Descriptor {
        layout,
        params: crate::table::Params(vec![20_000, 1, 32, 0]),
        seed: descriptor::public_seed("packed", &shape),
        ..usual
    };
    let query = descriptor.sizes().unwrap().query as usize - FRAME_BYTES;
    assert!(query * descriptor.rounds_per_request as usize > 1 << 20);
    let client = Client::new(&descriptor.to_bytes(), &default()).unwrap();
    let body = first_body(&mut client.get(&["word1"], 32).unwrap());
    assert!(((1 << 20) - query..1 << 20).contains(&body.len()));
}

#[test]
fn a_lookup_reports_its_progress_and_version() {
    let mut lookup = CUCKOO.client().get(&["word1", "word2"], 3).unwrap();
    let fractions = Arc::new(Mutex::new(Vec::new()));
    let seen = fractions.clone();
    lookup.on_progress(move |fraction| seen.lock().unwrap().push(fraction));
    let body = first_body(&mut lookup);
    let fractions = fractions.lock().unwrap().clone();
    assert!(fractions.len() > 2 && fractions.is_sorted() && fractions.last() == Some(&1.0));

    assert_eq!((lookup.answered(), lookup.version()), (0, None));
    lookup.receive(CUCKOO.handle(Route::Query, &body).unwrap()).unwrap();
    assert_eq!((lookup.answered(), lookup.version()), (2, Some(VERSION)));
}

#[test]
fn steps_out_of_turn_are_errors() {
    let mut lookup = BUCKETS.client().get(&["word1"], 1).unwrap();
    assert_eq!(kind(lookup.receive(Vec::new())), Some(ErrorKind::InvalidInput));
    assert_eq!(kind(lookup.refused("unknown-keys")), Some(ErrorKind::InvalidInput));
    lookup.request().unwrap();
    assert_eq!(kind(lookup.refused("unknown-keys")), Some(ErrorKind::InvalidQuery));
    assert_eq!(kind(lookup.finish()), Some(ErrorKind::InvalidInput));
}

#[test]
fn a_hint_is_fetched_once_or_comes_from_a_cache() {
    let client = HINTED.client();
    let (values, trips) = HINTED.run(client.get(&["word7"], 1));
    assert_eq!(
        (values, routes(&trips)),
        (vec![Ok(Some(meaning(7)))], vec![Route::Hint, Route::Query])
    );
    assert_eq!(routes(&HINTED.trips(client.get(&["word8"], 1))), [Route::Query]);

    let cached = HINTED.client();
    assert!(cached.set_hint(HINTED.hint[1..].into()).is_err());
    cached.set_hint(HINTED.hint.clone()).unwrap();
    assert_eq!(routes(&HINTED.trips(cached.get(&["word8"], 1))), [Route::Query]);
}

#[test]
fn lost_keys_are_uploaded_again_and_the_same_query_follows() {
    use Route::{Keys, Query};
    let client = KEYED.client();
    assert_eq!(routes(&KEYED.trips(client.preload())), [Keys]);
    assert_eq!(routes(&KEYED.trips(client.get(&["word1"], 1))), [Query]);

    KEYED.keys.lock().unwrap().clear();
    let (values, trips) = KEYED.run(client.get(&["word2"], 1));
    assert_eq!((values, routes(&trips)), (vec![Ok(Some(meaning(2)))], vec![Query, Keys, Query]));
    assert!(trips[0].body == trips[2].body);
    assert_eq!(KEYED.service.limit(Keys), Some(trips[1].body.len()));

    let mut lookup = client.get(&["word3"], 1).unwrap();
    let forgetful = (0..20).try_for_each(|_| match lookup.request()?.unwrap().route {
        Keys => lookup.receive(Vec::new()),
        _ => lookup.refused("unknown-keys"),
    });
    assert_eq!(kind(forgetful), Some(ErrorKind::UnknownKeys));
}

#[test]
fn a_query_outlives_a_change_of_data_but_not_of_shape() {
    let options = options("packed", "buckets");
    let mut records = word_records();
    records[5].1 = meaning(6);
    let (spec, table) = lay_out(&[BUCKETS.service.descriptor().layout.clone()], records, &options);
    let changed = Server::new(TABLE, &spec, &table, &options);
    assert_eq!(changed.results(BUCKETS.client().get(&["word5"], 1)), [Some(meaning(6))]);

    let mut lookup = BUCKETS.client().get(&["word5"], 1).unwrap();
    let body = first_body(&mut lookup);
    let start = &body[..FRAME_BYTES];
    assert_eq!(kind(FUSE.service.check_frame(Route::Query, start)), Some(ErrorKind::StaleShape));
    let refusal = FUSE.handle(Route::Query, &body).unwrap_err();
    assert_eq!(kind(lookup.refused(refusal.kind().code())), Some(ErrorKind::StaleShape));
}
