//! Sets, ranges and search, each against a plain search of the same records.

use std::collections::{BTreeMap, HashSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::layout::Blocks;
use crate::math::Rng;

pub(super) type Packed = (Content, Blocks);

pub(super) fn reader() -> KeyReader {
    KeyReader::default()
}

pub(super) fn cover(rule: KeyRule, entries: &[String]) -> Packed {
    let record = |entry: &String| set::record(rule, &reader().canonical(rule, entry).unwrap());
    let records = MemoryRecords::new(entries.iter().map(record).collect()).unwrap();
    (Content::Set { rule, protected: None }, set::blocks(rule, &records).unwrap())
}

/// Each range's value is its place in the list.
pub(super) fn numbered_ranges(domain: Domain, ends: &[[String; 2]]) -> Packed {
    let values: Vec<_> = (0..ends.len()).map(|at| at.to_string()).collect();
    let ranges = ends.iter().zip(&values).zip(0..).map(|((ends, value), order)| {
        let [first, last] = ends.each_ref().map(|end| domain.point(end).unwrap());
        ranges::Range { first, last, order, value: value.as_bytes() }
    });
    (
        Content::Ranges { domain, values: ValueForm::Text },
        ranges::blocks(domain, ranges.collect()).unwrap(),
    )
}

/// Texts whose words are as lopsided as a language's: `w1` is in most, and `w900` in few.
pub(super) fn texts(count: usize) -> Vec<String> {
    let mut rng = Rng::from_test_seed(3);
    let mut word = || format!("w{}", 1000f64.powf(rng.below(1000) as f64 / 1000.0) as u32);
    (0..count).map(|at| (0..3 + at % 7).map(|_| word()).collect::<Vec<_>>().join(" ")).collect()
}

/// Each record shows its place in the list.
pub(super) fn index(texts: &[String], is_ranked: bool) -> Packed {
    let document = |(text, at): (&String, u32)| search::Document {
        texts: vec![text.clone()],
        shown: at.to_string(),
    };
    let documents: Vec<_> = texts.iter().zip(0..).map(document).collect();
    let (index, blocks) = search::blocks(&documents, is_ranked, &reader()).unwrap();
    (Content::Search(index), blocks)
}

pub(super) fn lay_out_blocks(blocks: &Blocks) -> (LayoutSpec, Vec<u8>) {
    layout::build(&layout::candidates(&blocks.census())[0], blocks).unwrap()
}

fn serve((content, blocks): Packed, engine: &str) -> Server {
    let (spec, table) = lay_out_blocks(&blocks);
    let options = PlanOptions { demand: content.demand(), ..options(engine, "ordered") };
    Server::new(content, &spec, &table, &options)
}

fn ask<T: 'static>(server: &Server, question: Result<Question<T>>) -> Vec<T> {
    server.results(server.client().ask(&question.unwrap()))
}

/// Hosts and paths from so few parts that entries often cover one another, and many keys.
fn url(rng: &mut Rng) -> (Vec<String>, String, String) {
    let labels =
        (0..2 + rng.below(6)).map(|at| format!("h{}", rng.below(if at == 1 { 4 } else { 2 })));
    let labels: Vec<_> = labels.collect::<Vec<_>>().into_iter().rev().collect();
    let folders: String = (0..rng.below(6)).map(|_| format!("{}/", rng.below(4))).collect();
    let file = if rng.below(8) == 0 { String::new() } else { format!("f{}", rng.below(9)) };
    let query = if rng.below(3) == 0 { format!("?{}", rng.below(3)) } else { String::new() };
    (labels, format!("/{folders}{file}"), query)
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..default() })]

    #[test]
    fn a_url_is_found_exactly_when_one_of_its_expressions_is_listed(seed: u64, count in 1..3000usize) {
        let rng = &mut Rng::from_test_seed(seed);
        let text = |(labels, path, query): &(Vec<String>, String, String)| format!("{}{path}{query}", labels.join("."));
        let entries: Vec<_> = (0..count).map(|_| text(&url(rng))).collect();
        let (listed, asked): (HashSet<_>, Vec<_>) = (entries.iter().collect(), (0..300).map(|_| url(rng)).collect());
        let is_listed = |(labels, path, query): &(Vec<String>, String, String)| {
            let starts = (0..labels.len()).filter(|&at| at == 0 || (2..=5).contains(&(labels.len() - at)));
            let folders = path.match_indices('/').take(4).map(|(at, _)| path[..=at].to_string());
            let paths: Vec<_> = folders.chain([path.clone(), format!("{path}{query}")]).collect();
            starts.into_iter().any(|at| paths.iter().any(|path| listed.contains(&(labels[at..].join(".") + path))))
        };
        let server = serve(cover(KeyRule::Url, &entries), "download");
        let keys: Vec<_> = asked.iter().map(text).chain(entries.iter().take(300).cloned()).collect();
        let expected: Vec<_> = asked.iter().map(is_listed).chain(vec![true; count.min(300)]).collect();
        prop_assert_eq!(ask(&server, Question::members(&keys, &reader(), 1)), expected);
    }

    #[test]
    fn the_narrowest_range_wins_and_of_equal_ones_the_later(
        ranges in prop::collection::vec((-3000..3000i64, 0..12u32, 0..3i64), 1..600)
    ) {
        let ends: Vec<_> = ranges.iter().map(|&(first, bits, more)| [first, first + (1 << bits) / 16 + more]).collect();
        let texts: Vec<_> = ends.iter().map(|ends| ends.map(|end| end.to_string())).collect();
        let server = serve(numbered_ranges(Domain::Integers, &texts), "download");
        let points: Vec<_> = ends.iter().flat_map(|&[first, last]| [first - 1, first, last, last + 1]).collect();
        let winner = |point: &i64| {
            let holding = ends.iter().enumerate().filter(|(_, [first, last])| (first..=last).contains(&point));
            holding.max_by_key(|(at, [first, last])| (first - last, *at)).map(|(at, _)| at.to_string().into_bytes())
        };
        let keys: Vec<_> = points.iter().map(i64::to_string).collect();
        prop_assert_eq!(ask(&server, Question::values(&keys, &reader(), 1)), points.iter().map(winner).collect::<Vec<_>>());
    }
}

#[test]
fn a_host_covers_its_subdomains_across_every_row_that_they_fill() {
    let many = (0..5000).map(|at| format!("user{at}.pages.example"));
    let deep = "1.2.3.4.5.6.7.8.9.10.11.12.13.deep.example";
    for lists_parent in [false, true] {
        let few = [deep, "192.0.2.1"].into_iter().chain(lists_parent.then_some("pages.example"));
        let server = serve(
            cover(KeyRule::Host, &many.clone().chain(few.map(String::from)).collect::<Vec<_>>()),
            "download",
        );
        let has = |keys: &[String]| ask(&server, Question::members(keys, &reader(), 1));
        let others: Vec<_> =
            (0..500).map(|at| format!("https://www.other{at}.pages.example/x")).collect();
        assert_eq!(has(&others), [lists_parent; 500]);
        assert!(
            has(&many.clone().map(|host| format!("a.b.{host}")).collect::<Vec<_>>())
                .iter()
                .all(|&it| it)
        );
        let edges = [
            "example",
            "xpages.example",
            &deep[2..],
            "9.192.0.2.1x",
            "0xc0000201",
            &format!("0.{deep}"),
        ];
        assert_eq!(has(&edges.map(String::from)), [false, false, false, false, true, true]);
    }
}

#[test]
fn ipv4_and_ipv6_share_a_table_but_no_range() {
    let all = ["::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"];
    let ends = [all, ["192.0.2.0", "192.0.2.255"], ["255.255.255.255", "255.255.255.255"]];
    let server =
        serve(numbered_ranges(Domain::Addresses, &ends.map(|it| it.map(String::from))), "packed");
    let keys = [
        all[0],
        all[1],
        "::ffff:192.0.2.7",
        "192.0.3.0",
        "0.0.0.0",
        "255.255.255.255",
        "[::1:0:0:0]",
    ];
    let expected = [Some("0"), Some("0"), Some("1"), None, None, Some("2"), Some("0")];
    assert_eq!(
        ask(&server, Question::values(&keys, &reader(), 1)),
        expected.map(|it| it.map(Vec::from))
    );
}

#[test]
fn a_search_gives_only_matches_and_is_exact_where_it_says_that_it_is_complete() {
    let texts = texts(20_000);
    let server = serve(index(&texts, true), "download");
    let queries = [
        "w1",
        "w",
        "w99",
        "w1 w2",
        "w1 w2 w3 w4",
        "w500 w1",
        "w1 w50",
        "w5 w",
        "w77 w30",
        "w1000 w1",
        "x",
    ];
    let found = ask(&server, Question::searches(&queries, &reader(), 1));
    for (query, Matches { results, complete }) in queries.iter().zip(&found) {
        let (earlier, last) = query.rsplit_once(' ').unwrap_or(("", query));
        let is_match = |text: &String| {
            earlier.split_whitespace().all(|word| text.split(' ').any(|own| own == word))
                && text.split(' ').any(|own| own.starts_with(last))
        };
        let matches = texts.iter().zip(0..).filter(|it| is_match(it.0));
        let matches: Vec<_> = matches.map(|(_, at): (_, u32)| at.to_string()).collect();
        assert!(results.iter().all(|result| matches.contains(result)), "{query}");
        assert!(!complete || results[..] == matches[..matches.len().min(10)], "{query}");
        assert_eq!(results.is_empty(), matches.is_empty(), "{query}");
    }
    let complete: BTreeMap<_, _> =
        queries.into_iter().zip(found.iter().map(|it| it.complete)).collect();
    assert_eq!(
        ["w1", "w", "w1000 w1", "x", "w1 w2"].map(|it| complete[it]),
        [true, true, true, true, false]
    );
}

#[test]
fn a_whole_word_a_short_record_and_an_earlier_one_come_first() {
    let texts = [
        "catalog",
        "the old grey cat sat",
        "a cat",
        "Çat nap",
        "dog",
        "猫と犬",
        "a b",
        "c d",
        "e f",
        "g h",
        "i j",
        "k l",
    ]
    .map(String::from);
    let server = serve(index(&texts, false), "download");
    let found = ask(&server, Question::searches(&["CAT", "cat's", "犬", "nap, cat"], &reader(), 1));
    let found: Vec<_> = found.iter().map(|it| it.results.join(" ")).collect();
    assert_eq!(found, ["2 3 1 0", "1", "5", "3"]);
}

#[test]
fn a_search_with_no_word_or_too_many_is_refused_before_any_request() {
    for (words, is_taken) in
        [("a b c d e f g h", true), ("a b c d e f g h i", false), (" -- ", false)]
    {
        let refusal = Question::searches(&[words], &reader(), 1).err();
        assert_eq!(
            refusal.map(|it| it.is_safe_to_retry()),
            (!is_taken).then_some(false),
            "{words}"
        );
    }
}

#[test]
fn every_question_to_a_dataset_has_the_same_traffic() {
    fn check<T: 'static>(
        packed: Packed,
        keys: &[&str],
        question: fn(&[&str]) -> Result<Question<T>>,
    ) {
        let server = serve(packed, "packed");
        let outlines = keys
            .iter()
            .map(|key| outline(&server.trips(server.client().ask(&question(&[key]).unwrap()))));
        let outlines: Vec<_> = outlines.collect();
        assert!(
            !outlines[0].is_empty() && outlines.iter().all(|other| *other == outlines[0]),
            "{keys:?}"
        );
    }
    let urls =
        ["a.example", "https://1.2.3.4.5.a.example/1/2/3/4/5?6", "192.0.2.1", "no URL at all"];
    let entries: Vec<_> = (0..500).map(|at| format!("a.example/{at}/")).collect();
    check(cover(KeyRule::Url, &entries), &urls, |keys| Question::members(keys, &reader(), 1));
    let ranges = numbered_ranges(Domain::Addresses, &[["192.0.2.0".into(), "192.0.2.9".into()]]);
    check(ranges, &["192.0.2.1", "2001:db8::1", "no address"], |keys| {
        Question::values(keys, &reader(), 1)
    });
    check(index(&texts(300), false), &["w1", "absent", "w1 w2 w3 w4 w"], |keys| {
        Question::searches(keys, &reader(), 1)
    });
}

#[test]
fn a_key_that_breaks_the_rule_fails_alone_and_is_not_to_be_asked_again() {
    let server = serve(cover(KeyRule::Host, &["a.example".into()]), "download");
    let question = Question::members(&["two words", "a.example"], &reader(), 4).unwrap();
    let (results, trips) = server.run(server.client().ask(&question));
    let error = results[0].as_ref().unwrap_err();
    assert_eq!((error.kind(), error.is_safe_to_retry()), (ErrorKind::InvalidInput, false));
    assert_eq!((&results[1..], routes(&trips)), (&[Ok(true)][..], vec![Route::Hint]));
}

#[test]
fn a_spoilt_first_stage_is_followed_by_the_same_second_one() {
    let (content, blocks) = index(&texts(300), false);
    let (spec, mut table) = lay_out_blocks(&blocks);
    let options = PlanOptions { demand: content.demand(), ..default() };
    let sound = Server::new(content.clone(), &spec, &table, &options);
    // The lists come first, and the last row holds records.
    let lists = table.len() - layout::open(&spec).unwrap().shape().row_bytes as usize;
    for row in table[..lists].chunks_mut(layout::open(&spec).unwrap().shape().row_bytes as usize) {
        row[68..].iter_mut().zip((0..=255).cycle()).for_each(|(byte, noise)| *byte ^= noise);
    }
    let spoilt = Server::new(content, &spec, &table, &options);
    let question = Question::searches(&["w1 w2"], &reader(), 1).unwrap();
    let [(found, usual), (failed, after_damage)] =
        [&sound, &spoilt].map(|it| it.run(it.client().ask(&question)));
    assert_eq!(found[0].as_ref().unwrap().results.len(), 10);
    assert_eq!(failed[0].as_ref().unwrap_err().kind(), ErrorKind::InvalidAnswer);
    assert_eq!(routes(&usual), [Route::Hint, Route::Query, Route::Query]);
    assert_eq!(outline(&usual), outline(&after_damage));
}

#[test]
fn stages_that_two_versions_answer_make_the_client_start_over() {
    let server = serve(index(&texts(50), false), "packed");
    let mut lookup =
        server.client().ask(&Question::searches(&["w1"], &reader(), 1).unwrap()).unwrap();
    let outcomes = [VERSION, VERSION, [1; 16]].map(|version| {
        let Request { route, body, .. } = lookup.request().unwrap().unwrap();
        let mut reply = server.handle(*route, body).unwrap();
        if *route == Route::Query {
            reply = wire::reply(body, wire::Kind::Answer, &version, &reply[20..reply.len() - 16]);
        }
        kind(lookup.receive(reply))
    });
    assert_eq!(outcomes, [None, None, Some(ErrorKind::StaleShape)]);
}

#[test]
fn a_kind_and_a_layout_that_do_not_belong_together_are_refused() {
    let search = serve(index(&texts(50), false), "simple");
    let (ordered, hashed) = (search.service.descriptor(), BUCKETS.service.descriptor());
    let protected = Some(OprfKey::from_seed(&OPRF_SEED).protection(None));
    let mixtures = [
        Descriptor { content: TABLE, ..ordered.clone() },
        Descriptor { content: Content::Set { rule: KeyRule::Host, protected }, ..ordered.clone() },
        Descriptor { content: ordered.content.clone(), ..hashed.clone() },
        Descriptor {
            content: Content::Set { rule: KeyRule::Url, protected: None },
            ..hashed.clone()
        },
    ];
    for descriptor in mixtures {
        assert_eq!(
            kind(Client::new(&descriptor.to_bytes(), &allow_all())),
            Some(ErrorKind::InvalidManifest)
        );
    }
    // An engine whose decryption takes time by its answer would show that between the stages.
    let slow = serve(numbered_ranges(Domain::Integers, &[["1".into(), "2".into()]]), "sealpir");
    let descriptor =
        Descriptor { content: ordered.content.clone(), ..slow.service.descriptor().clone() };
    let refusal = Client::new(&descriptor.to_bytes(), &allow_all()).err().unwrap();
    assert!(refusal.message().contains("constant time"), "{refusal}");
}
