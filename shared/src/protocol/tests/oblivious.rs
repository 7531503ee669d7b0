//! The work from a key's hash to each request is the same for every key, under descriptors that a
//! hostile server has chosen. Valgrind counts the instructions, in a process for each set of keys.

use std::process::Command;

use super::*;
use crate::batch::Batching;
use crate::math::Rng;
use crate::table::Params;

/// The SDK's tests follow the same descriptors through WebAssembly.
const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../e2e/node/hostile-descriptors.json");

/// Distinct keys, others, repeats, and fewer keys than the padding. All have the length of the
/// padding's own text, so that each process allocates alike.
const KEY_SETS: [&[&str]; 5] = [
    &["correcthorse", "Tr0ub4dor&33", "hunter2hunte", "123456789012", "zzzzzzzzzzzz"],
    &["AAAAAAAAAAAA", "letmein12345", "000000000000", "qwertyuiopas", "passw0rd1234"],
    &["correcthorse"; 5],
    &["hunter2hunte"],
    &[],
];
const PAD_TO: u32 = 5;

fn spec(name: &str, params: &[u64]) -> LayoutSpec {
    LayoutSpec { name: name.into(), params: Params(params.into()) }
}

/// A descriptor that a client accepts, if the engine can serve it. A hint is all zeros.
fn accepted(content: Content, layout: LayoutSpec, engine: &str, batch: u32) -> Option<Descriptor> {
    let opened = layout::open(&layout).ok()?;
    let wanted = batch.max(1) * opened.fetches_per_key();
    // As few buckets as a client allows, so that schedules are hard and often fail.
    let (keys, buckets) = (batch.max(1), if batch > 0 { wanted.next_multiple_of(3) } else { 0 });
    let batching =
        Batching { keys, buckets, fetches: 1, per_table: batch > 0 && engine != "packed" };
    let shape = batching.shape(opened.shape(), opened.fetches_per_key()).ok()?;
    let one_table =
        if batching.per_table { crate::table::Shape { tables: 1, ..shape } } else { shape };
    let offers = registry::backend(engine).unwrap().offers(&one_table);
    let offer = offers.into_iter().min_by_key(|offer| offer.cost.sizes.query)?;
    let hint = offer.cost.sizes.hint * u64::from(shape.tables / one_table.tables);
    Some(Descriptor {
        content,
        layout,
        engine: engine.into(),
        params: offer.params,
        seed: descriptor::public_seed(engine, &shape),
        batching,
        rounds_per_request: 2,
        hint_digest: (hint > 0).then(|| wire::digest(&[&vec![0; hint as usize]])),
        publisher: None,
        epochs: None,
    })
}

/// Every layout, with tables so small that keys and their fetches collide.
fn hostile_descriptors() -> Vec<Descriptor> {
    let scheme = Scheme { hash: HashKind::Sha1, measure: Measure::Count, full_hashes: false };
    let mut rng = Rng::from_test_seed(12);
    // Repeats among the 768 fetches of this layout once showed a password's hash in the timing.
    let long_rows = spec("cuckoo", &[3, 256, 256, 3, rng.word()]);
    let mut all = vec![accepted(Content::Passwords(scheme), long_rows, "packed", 1).unwrap()];
    for (engine, batch) in [("packed", 0), ("packed", 5), ("simple", 0), ("frodo", 2)] {
        let [a, b, c] = [(); 3].map(|()| rng.word());
        let rows = 2 + rng.below(9);
        let layouts = [
            spec("cuckoo", &[rows, 64, 2, 3, a]),
            spec("buckets", &[1, rows + 2, 64, 2, rows, b, c]),
            spec("buckets", &[0, rows, 32, 1]),
            spec("fuse", &[3, 2, 12, 4, 0, 8, a]),
        ];
        for (at, layout) in layouts.into_iter().enumerate() {
            let content = if at % 2 == 0 { Content::Passwords(scheme) } else { TABLE };
            all.extend(accepted(content, layout, engine, batch));
        }
        all.extend(accepted(Content::Array, spec("array", &[rows, 64, 2, 60]), engine, batch));
    }
    let protected = Some(OprfKey::from_seed(&OPRF_SEED).protection(None));
    let layout = spec("cuckoo", &[3, 64, 2, 2, rng.word()]);
    all.extend(accepted(Content::Files { protected }, layout, "packed", 5));
    all
}

fn published() -> Vec<String> {
    serde_json::from_slice(&std::fs::read(FILE).unwrap()).unwrap()
}

/// `UNASKED_WRITE_VECTORS=1` writes the file anew. A change of the planner alone leaves it good.
#[test]
fn the_hostile_descriptors_are_accepted() {
    let fresh: Vec<_> = hostile_descriptors().iter().map(|it| hex::encode(it.to_bytes())).collect();
    if std::env::var_os("UNASKED_WRITE_VECTORS").is_some() {
        std::fs::write(FILE, format!("{:#}\n", serde_json::json!(fresh))).unwrap();
    }
    assert!(published().len() >= 20);
    for descriptor in published().into_iter().chain(fresh) {
        Client::new(&hex::decode(descriptor).unwrap(), &default()).unwrap();
    }
}

/// Valgrind counts what runs inside this function, by its name.
#[inline(never)]
fn counted_work(work: &mut dyn FnMut()) {
    std::hint::black_box(work)();
    std::hint::black_box(());
}

/// Sends every request of a lookup. Its answers are zeros, and so decrypt to noise.
fn drive<T: 'static>(client: &Client, question: &Question<T>) {
    let oprf = OprfKey::from_seed(&OPRF_SEED);
    client.seed_next_lookup(1);
    let mut lookup = None;
    counted_work(&mut || lookup = client.ask(question).ok());
    let (mut lookup, mut reply) = (lookup.unwrap(), None);
    loop {
        counted_work(&mut || {
            reply.take().into_iter().for_each(|reply| lookup.receive(reply).unwrap());
            lookup.request().unwrap();
        });
        let Some(Request { route, body, reply_bytes }) = lookup.request().unwrap() else { return };
        let framed = |kind, payload: &[u8]| wire::reply(body, kind, &VERSION, payload);
        reply = Some(match route {
            Route::Query => framed(wire::Kind::Answer, &vec![0; reply_bytes - FRAME_BYTES]),
            Route::Oprf => {
                framed(wire::Kind::Evaluated, &oprf.evaluate(&body[FRAME_BYTES..]).unwrap())
            }
            Route::Hint | Route::Keys => vec![0; *reply_bytes],
        });
    }
}

fn look_up(descriptor: &[u8], keys: &[&str]) {
    let client = Client::new(descriptor, &default()).unwrap();
    let positions: [u64; 5] =
        std::array::from_fn(|at| keys.get(at).map_or(0, |key| u64::from(key.as_bytes()[0] % 16)));
    match client.descriptor().content() {
        Content::Passwords(_) => drive(&client, &Question::passwords(keys, PAD_TO).unwrap()),
        Content::Array => {
            drive(&client, &Question::positions(&positions[..keys.len()], PAD_TO).unwrap())
        }
        _ => drive(&client, &Question::keys(keys, Unicode::BUILT_IN, PAD_TO).unwrap()),
    }
}

/// A descriptor and a hint, in hexadecimal, for each ordered kind on each engine. On `packed` the
/// rows will be noise. On `download` they are real, and a search's stages follow in a single step.
fn ordered_tables() -> Vec<[String; 2]> {
    let entries: Vec<_> = (0..300).map(|at| format!("a.example/{at}/")).collect();
    let ends: Vec<_> = (0..250).map(|at| [0, 9].map(|low| format!("10.0.{at}.{low}"))).collect();
    let mut tables = Vec::new();
    for (content, blocks) in [
        kinds::cover(KeyRule::Url, &entries),
        kinds::numbered_ranges(Domain::Addresses, &ends),
        kinds::index(&kinds::texts(700), false),
    ] {
        let (spec, table) = kinds::lay_out_blocks(&blocks);
        let opened = layout::open(&spec).unwrap();
        let directory =
            opened.as_ordered().unwrap().directory_of(&table, opened.shape().row_bytes as usize);
        for (engine, batch) in [("packed", 10), ("download", 0)] {
            let hint = [if engine == "download" { &table[..] } else { &[] }, &directory].concat();
            let descriptor = accepted(content.clone(), spec.clone(), engine, batch).unwrap();
            let descriptor = Descriptor { hint_digest: Some(wire::digest(&[&hint])), ..descriptor };
            tables.push([descriptor.to_bytes(), hint].map(hex::encode));
        }
    }
    tables
}

/// Asks one of five texts. Every process hashes all of them, so that each has allocated alike.
fn ask_ordered([descriptor, hint]: [Vec<u8>; 2], set: usize) {
    let urls =
        ["a.example", "a.b.c.d.e.f.example/1/2/3/4?5", "a.example/7/", "192.0.2.1", "no URL"];
    let addresses = ["0.0.0.0", "10.0.7.1", "10.0.200.200", "2001:db8::1", "no address"];
    let words = ["w1", "absent", "w1 w2 w3 w4 w5 w6 w7 w", "w40 w1", "w1 w7"];
    let (client, reader) = (Client::new(&descriptor, &default()).unwrap(), &kinds::reader());
    client.set_hint(hint).unwrap();
    match client.descriptor().content() {
        Content::Set { .. } => {
            drive(&client, &urls.map(|it| Question::members(&[it], reader, 1).unwrap())[set])
        }
        Content::Search(_) => {
            drive(&client, &words.map(|it| Question::searches(&[it], reader, 1).unwrap())[set])
        }
        _ => drive(&client, &addresses.map(|it| Question::values(&[it], reader, 1).unwrap())[set]),
    }
}

/// The instructions in each step of each lookup, with one of the key sets.
fn count(set: usize, tables: &std::path::Path) -> Vec<u64> {
    let file = std::env::temp_dir().join(format!("unasked-{}-{set}", std::process::id()));
    let run = Command::new("valgrind")
        .args(["--tool=callgrind", "--toggle-collect=*::counted_work", "--combine-dumps=yes"])
        .arg("--dump-after=unasked_core::protocol::tests::oblivious::counted_work")
        .arg(format!("--callgrind-out-file={}", file.display()))
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--test-threads=1", "valgrind_counts"])
        .env("UNASKED_KEY_SET", set.to_string())
        .env("UNASKED_TABLES", tables)
        .output()
        .expect("this test needs valgrind");
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stdout));
    let dumps = std::fs::read_to_string(&file).unwrap();
    std::fs::remove_file(file).unwrap();
    let totals = dumps.lines().filter_map(|line| line.strip_prefix("totals: "));
    totals.map(|total| total.parse().unwrap()).filter(|&total| total > 0).collect()
}

/// In tests a lookup decrypts on the way after only a few queries. So this also shows that no row
/// is read before the last request: reading takes longer for a position that an array has.
#[test]
#[ignore = "needs valgrind"]
fn valgrind_counts_the_same_work_for_any_keys_and_any_padding() {
    if let Ok(set) = std::env::var("UNASKED_KEY_SET") {
        let set: usize = set.parse().unwrap();
        let tables = std::fs::read(std::env::var_os("UNASKED_TABLES").unwrap()).unwrap();
        for table in serde_json::from_slice::<Vec<[String; 2]>>(&tables).unwrap() {
            ask_ordered(table.map(|digits| hex::decode(digits).unwrap()), set);
        }
        let keys = KEY_SETS[set];
        published().iter().for_each(|it| look_up(&hex::decode(it).unwrap(), keys));
        // A search that stops at its match, which the counts must be able to show.
        let search = || keys.iter().position(|key| std::hint::black_box(*key) == "hunter2hunte");
        return counted_work(&mut || _ = std::hint::black_box(search()));
    }
    // They are built here, since a build leaves the heap different from run to run.
    let tables = &std::env::temp_dir().join(format!("unasked-{}-tables", std::process::id()));
    std::fs::write(tables, serde_json::to_vec(&ordered_tables()).unwrap()).unwrap();
    let mut counts: Vec<_> = std::thread::scope(|scope| {
        let runs: Vec<_> =
            (0..KEY_SETS.len()).map(|set| scope.spawn(move || count(set, tables))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    std::fs::remove_file(tables).unwrap();
    let searches: Vec<_> = counts.iter_mut().map(Vec::pop).collect();
    assert_ne!(searches[0], searches[1]);
    assert!(counts[0].len() > 3 * published().len(), "{} steps were counted", counts[0].len());
    for (set, other) in counts.iter().enumerate() {
        let steps = counts[0].iter().zip(other).enumerate();
        let differing: Vec<_> = steps.filter(|(_, (first, other))| first != other).collect();
        assert!(differing.is_empty() && other.len() == counts[0].len(), "set {set}: {differing:?}");
    }
}
