//! Datasets that expire: statements, epochs, and the verifiable OPRF.

use super::*;
use crate::engine::Segment;
use crate::table::Params;

const NOW: u64 = 1_800_000_000;
const FRESH: Freshness = Freshness { now: NOW, highest_sequence: 0 };

fn publisher() -> Publisher {
    Publisher::from_seed(&[1; 32])
}

struct Version {
    content: Content,
    spec: LayoutSpec,
    table: Vec<u8>,
    options: PlanOptions,
    sequence: u64,
}

impl Version {
    fn new(
        (name, sequence): (&str, u64),
        content: Content,
        (spec, mut table): (LayoutSpec, Vec<u8>),
    ) -> Self {
        let mut options = PlanOptions { publisher: Some(publisher().key()), ..default() };
        let plan = &plan(std::slice::from_ref(&spec), &options).unwrap();
        let next =
            NextVersion { name, sequence, content: &content, layout: &spec, plan, table: &table };
        options.epochs = Some(next.epochs(None).unwrap());
        table.resize(Publisher::signed_bytes(&spec).unwrap() as usize, 0);
        publisher().sign_with_epochs(&content, &spec, options.epochs.as_ref(), &mut table).unwrap();
        Self { content, spec, table, options, sequence }
    }

    fn words(name: &str, sequence: u64) -> Self {
        let laid_out = lay_out_table(word_records(), &options("packed", "cuckoo"));
        Self::new((name, sequence), TABLE, laid_out)
    }

    /// A host that publishes this version's descriptor, and answers from any table.
    fn served_from(&self, table: &[u8]) -> Server {
        Server::new(self.content.clone(), &self.spec, table, &self.options)
    }

    fn statement(&self, server: &Server) -> Vec<u8> {
        let statement = Statement { sequence: self.sequence, expires: NOW + 60 };
        publisher().statement(&server.descriptor, statement)
    }

    fn client(&self, server: &Server) -> Client {
        pinned(&server.descriptor, &self.statement(server), "words", FRESH).unwrap()
    }
}

fn pinned(descriptor: &[u8], statement: &[u8], name: &str, freshness: Freshness) -> Result<Client> {
    let options = ClientOptions { publisher: Some(publisher().key()), ..default() };
    Client::with_statement(descriptor, statement, name, freshness, &options)
}

#[test]
fn only_a_fresh_statement_about_this_very_dataset_is_accepted() {
    let version = Version::words("words", 5);
    let server = version.served_from(&version.table);
    let (descriptor, statement) = (&server.descriptor[..], &version.statement(&server)[..]);
    let client = version.client(&server);
    assert_eq!(server.results(client.get(&["word7", "absent"], 1)), [Some(meaning(7)), None]);
    assert_eq!(server.results(server.client().get(&["word8"], 1)), [Some(meaning(8))]);
    assert_eq!((client.sequence(), server.client().sequence()), (5, 0));

    let seen = |highest_sequence| Freshness { highest_sequence, ..FRESH };
    assert_eq!(kind(pinned(descriptor, statement, "words", seen(5))), None);
    for stale in [seen(6), Freshness { now: NOW + 60, ..FRESH }] {
        assert_eq!(kind(pinned(descriptor, statement, "words", stale)), Some(ErrorKind::Outdated));
        assert_eq!(kind(client.check_freshness(stale)), Some(ErrorKind::Outdated));
    }

    // A host could otherwise mark each client by a number that no row's signature covers.
    let mut marked = server.service.descriptor().clone();
    marked.rounds_per_request -= 1;
    let by_another = Statement { sequence: 5, expires: NOW + 60 };
    let by_another = Publisher::from_seed(&[2; 32]).statement(descriptor, by_another);
    let mut refused = vec![
        pinned(descriptor, statement, "sibling", FRESH),
        pinned(&marked.to_bytes(), statement, "words", FRESH),
        pinned(descriptor, &by_another, "words", FRESH),
        pinned(descriptor, &[], "words", FRESH),
        Client::new(descriptor, &ClientOptions { publisher: Some(publisher().key()), ..default() }),
    ];
    refused.extend((0..statement.len()).map(|at| {
        let mut damaged = statement.to_vec();
        damaged[at] ^= 2;
        pinned(descriptor, &damaged, "words", FRESH)
    }));
    for (at, client) in refused.into_iter().enumerate() {
        assert_eq!(kind(client), Some(ErrorKind::InvalidManifest), "case {at}");
    }
}

#[test]
fn a_client_that_has_seen_a_statement_does_not_fall_back_to_format_1() {
    let version = Version::words("words", 5);
    let server = version.served_from(&version.table);
    let descriptor = Descriptor { epochs: None, ..server.service.descriptor().clone() };
    let open = |highest_sequence| {
        kind(pinned(&descriptor.to_bytes(), &[], "words", Freshness { highest_sequence, ..FRESH }))
    };
    assert_eq!([open(0), open(5)], [None, Some(ErrorKind::Outdated)]);
}

#[test]
fn rows_of_another_version_name_or_format_are_errors() {
    let version = Version::words("words", 5);
    let (spec, mut format_1) = lay_out_table(word_records(), &options("packed", "cuckoo"));
    format_1.resize(version.table.len(), 0);
    publisher().sign(&TABLE, &spec, &mut format_1).unwrap();
    for table in [Version::words("words", 4).table, Version::words("sibling", 5).table, format_1] {
        let server = version.served_from(&table);
        for result in server.run(version.client(&server).get(&["word7", "absent"], 1)).0 {
            assert!(result.unwrap_err().message().contains("signature"));
        }
    }
}

/// A table of 200 rows in sheets of 64, which the planner would never choose for so few.
fn in_four_sheets(
    name: &str,
    sequence: u64,
    table: &[u8],
    before: Option<&(Descriptor, Vec<Segment>)>,
) -> (Descriptor, Vec<Segment>) {
    let (content, layout) = (&Content::Passwords(PRESENCE), &fingerprints());
    let mut options = PlanOptions { publisher: Some(publisher().key()), ..default() };
    let mut plan = plan(std::slice::from_ref(layout), &options).unwrap();
    plan.params = Params(vec![64, 1, 24, 0]);
    let next = NextVersion { name, sequence, content, layout, plan: &plan, table };
    options.epochs = Some(next.epochs(before.map(|(it, segments)| (it, &segments[..]))).unwrap());
    let (mut table, sink) = (table.to_vec(), MemorySink::default());
    table.resize(Publisher::signed_bytes(layout).unwrap() as usize, 0);
    publisher().sign_with_epochs(content, layout, options.epochs.as_ref(), &mut table).unwrap();
    let built = preprocess(plan, content.clone(), layout, &table, &options, &sink).unwrap();
    (built.descriptor, sink.into_segments())
}

const PRESENCE: Scheme =
    Scheme { hash: HashKind::Sha1, measure: Measure::Presence, full_hashes: false };

fn fingerprints() -> LayoutSpec {
    LayoutSpec { name: "buckets".into(), params: Params(vec![0, 200, 64, 0]) }
}

#[test]
fn only_the_sheets_that_change_get_a_new_epoch_and_new_segments() {
    let record = |password: &str| PRESENCE.record(&PRESENCE.digest(password), 1);
    let table = |records: Records| {
        let mut table = vec![0; 200 * 64];
        layout::fill(&fingerprints(), &MemoryRecords::new(records).unwrap(), &mut table).unwrap();
        table
    };
    let old: Records = (0..100).map(|at| record(&word(at))).collect();
    let (added, first) = (record("added"), in_four_sheets("words", 5, &table(old.clone()), None));
    let sheet = layout::open(&fingerprints()).unwrap().locate(&added.0)[0].rows[0] as usize / 64;
    let expected: Vec<_> = (0..4).map(|at| if at == sheet { 9 } else { 5 }).collect();
    let epochs = |descriptor: &Descriptor| descriptor.epochs.clone().unwrap().of_sheets;

    let grown = table([old, vec![added.clone()]].concat());
    let (rebuilt, segments) = in_four_sheets("words", 9, &grown, Some(&first));
    assert_eq!(epochs(&rebuilt), expected);
    assert!((0..4).all(|at| (segments[at][..] == first.1[at][..]) == (at != sheet)));
    assert_eq!(epochs(&in_four_sheets("renamed", 9, &grown, Some(&first)).0), [9; 4]);

    let amend = |sequence, sink: &MemorySink| {
        let (table, add) = (
            Amendable { descriptor: first.0.clone(), crowding: 0, false_positives: default() },
            &|_, _: Option<&_>| Ok(Some(Vec::new())),
        );
        table.amend(&first.1, &[added.0], add, Some(&publisher()), Some(sequence), sink)
    };
    assert_eq!(kind(amend(5, &default())), Some(ErrorKind::InvalidInput));
    let sink = MemorySink::default();
    let amended = amend(9, &sink).unwrap().descriptor;
    assert_eq!(epochs(&amended), expected);
    let (mut segments, mut changed) = (first.1.clone(), sink.into_segments());
    assert_eq!(changed.len(), 1);
    segments[sheet] = changed.remove(0);

    let (descriptor, plan) = (amended.to_bytes(), BUCKETS.plan.clone());
    let service = Service::open(&descriptor, segments, VERSION, None).unwrap();
    let statement = publisher().statement(&descriptor, Statement { sequence: 9, expires: NOW + 1 });
    let client = pinned(&descriptor, &statement, "words", FRESH).unwrap();
    let server = Server { descriptor, hint: Vec::new(), plan, service, keys: default() };
    let passwords: Vec<_> = (0..30).map(word).chain(["added".into()]).collect();
    assert!(server.results(client.check_passwords(&passwords, 1)).iter().all(Option::is_some));
}

#[test]
fn a_host_cannot_hide_a_protected_record_behind_another_oprf_key() {
    let key = OprfKey::in_mode(&OPRF_SEED, true);
    let records = (0..20).map(|at| key.seal(&word(at), true, &meaning(at)).unwrap()).collect();
    let protected = Some(key.protection(None));
    let content = Content::Table { fold_case: true, values: ValueForm::Text, protected };
    let laid_out = lay_out_table(records, &options("packed", "buckets"));
    let version = Version::new(("words", 5), content, laid_out);
    let server = version.served_from(&version.table);
    let client = version.client(&server);
    assert_eq!(server.results(client.get(&["word1", "absent"], 40)), [Some(meaning(1)), None]);

    let mut lookup = client.get(&["word1"], 1).unwrap();
    let body = first_body(&mut lookup);
    let forged = OprfKey::in_mode(&[8; 32], true).evaluate(&body[FRAME_BYTES..]).unwrap();
    let reply = wire::reply(&body, wire::Kind::Evaluated, &VERSION, &forged);
    assert_eq!(kind(lookup.receive(reply)), Some(ErrorKind::InvalidAnswer));

    // Without the proofs there is nothing to sign.
    let plain = Some(OprfKey::from_seed(&OPRF_SEED).protection(None));
    let (epochs, table) = (version.options.epochs.as_ref(), &mut version.table.clone());
    let content = Content::Files { protected: plain };
    assert!(publisher().sign_with_epochs(&content, &version.spec, epochs, table).is_err());
}
