//! Credentials and sealed tables.

use super::*;
use crate::math::Rng;

#[test]
fn a_credential_is_a_username_and_its_own_password() {
    let cases = [
        ("alice@example.org", "hunter2", true),
        ("Alice@Example.org ", "hunter2", true),
        ("alice@example.org", "Hunter2", false),
        ("bob", "hunter2", false),
        ("bob", "a:b ", true),
        ("bob", "a:b", false),
        ("boba", ":b ", false),
        ("a\u{30a}SA", "x", true),
    ];
    let pairs = cases.map(|(username, password, _)| (username, password));
    let results = CREDENTIALS.results(CREDENTIALS.client().check_credentials(&pairs, 1));
    assert_eq!(results, cases.map(|(.., breached)| breached));
}

#[test]
fn the_oprf_sees_fresh_elements_and_nothing_else() {
    let client = CREDENTIALS.client();
    let trips = |name| CREDENTIALS.trips(client.check_credentials(&[(name, "hunter2")], 1));
    let [hit, again, miss] = ["alice@example.org", "alice@example.org", "nobody"].map(trips);
    assert_eq!(routes(&hit), [Route::Oprf, Route::Query]);
    assert_eq!(outline(&hit), outline(&miss));
    assert_eq!(hit[0].body.len(), FRAME_BYTES + 32);
    assert_ne!(hit[0].body, again[0].body);
}

#[test]
fn a_batch_spends_its_padded_size() {
    let pairs = [("bob", "a:b "); 2];
    let (results, trips) = CREDENTIALS.run(CREDENTIALS.client().check_credentials(&pairs, 33));
    assert_eq!(results, [Ok(true), Ok(true)]);
    let blinded: Vec<_> = trips.iter().filter(|trip| trip.route == Route::Oprf).collect();
    let spent = blinded.iter().map(|trip| CREDENTIALS.service.oprf_elements(&trip.body).unwrap());
    assert_eq!(spent.collect::<Vec<_>>(), [32, 1]);
    let elements = blinded.iter().flat_map(|trip| trip.body[FRAME_BYTES..].chunks(32));
    assert_eq!(elements.collect::<std::collections::HashSet<_>>().len(), 33);
}

#[test]
fn invalid_elements_are_refused_at_both_ends() {
    let mut lookup = CREDENTIALS.client().check_credentials(&[("bob", "x")], 1).unwrap();
    let body = first_body(&mut lookup);
    // The identity, a number past the field's prime, and a negative one.
    for element in [[0; 32], [0xff; 32], [1; 32]] {
        let forged = [&body[..FRAME_BYTES], &element].concat();
        assert_eq!(kind(CREDENTIALS.service.evaluate(&forged)), Some(ErrorKind::InvalidQuery));
        let reply = wire::reply(&body, wire::Kind::Evaluated, &VERSION, &element);
        assert_eq!(kind(lookup.receive(reply)), Some(ErrorKind::InvalidAnswer));
    }
    // A damaged element would give another key, and so a false "not breached".
    let other = CREDENTIALS.trips(CREDENTIALS.client().check_credentials(&[("bob", "x")], 1));
    assert_eq!(kind(lookup.receive(other[0].reply.clone())), Some(ErrorKind::InvalidAnswer));
}

#[test]
fn a_service_needs_the_key_of_its_build() {
    for seed in [None, Some(&[8; 32])] {
        let error =
            Service::open(&CREDENTIALS.descriptor, Vec::new(), VERSION, seed).err().unwrap();
        assert!(error.message().contains("OPRF key"), "{error}");
    }
}

#[test]
fn a_protected_table_gives_only_the_values_of_known_keys() {
    let key = OprfKey::from_seed(&OPRF_SEED);
    let mut records: Records =
        (0..20).map(|at| key.seal(&word(at), true, &meaning(at)).unwrap()).collect();
    records.push(key.seal("empty", true, b"").unwrap());
    Rng::from_test_seed(1).fill(&mut records[3].1);
    let options = PlanOptions { batch: Some(4), ..default() };
    let (spec, table) = lay_out_table(records, &options);
    assert!(!table.windows(4).any(|bytes| bytes == b"word" || bytes == b"mean"));

    let protected = Some(key.protection(None));
    let content = Content::Table { fold_case: true, values: ValueForm::Text, protected };
    let server = Server::new(content, &spec, &table, &options);
    let (mut values, _) =
        server.run(server.client().get(&[" WORD1", "absent", "empty", "word3"], 5));
    assert_eq!(kind(values.pop().unwrap()), Some(ErrorKind::InvalidAnswer));
    assert_eq!(values, [Ok(Some(meaning(1))), Ok(None), Ok(Some(Vec::new()))]);

    // A client that skips the OPRF finds nothing.
    let bare = Server::new(TABLE, &spec, &table, &options);
    assert_eq!(bare.results(bare.client().get(&["word1"], 1)), [None]);
}
