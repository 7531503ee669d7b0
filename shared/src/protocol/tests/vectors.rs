//! The published test vectors. The SDK's tests replay the same file in WebAssembly.
//!
//! After a change of format, `UNASKED_WRITE_VECTORS=1 cargo test -p unasked-core vectors` writes
//! the file anew. Replaying needs no server, so a change of plans alone leaves it good.

use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use super::*;
use crate::batch::Code;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/protocol-vectors.json");
const SEED: u64 = 1;

fn bytes(hex: &Value) -> Vec<u8> {
    hex::decode(hex.as_str().unwrap()).unwrap()
}

fn keys() -> Value {
    let samples = [
        " 007\t",
        "\u{feff}Lattice\u{a0}",
        "Cafe\u{301}",
        "Stra\u{1e9e}e",
        "\u{39f}\u{394}\u{39f}\u{3a3}",
        "\u{130}s\u{131}k",
        "\u{fb01}\u{17f}h",
        "\u{1112}\u{1161}\u{11ab}",
        "\u{212b}\u{a7cb}\u{10d50}",
    ];
    let case = |text| {
        json!({
            "text": text,
            "key": normalize(text, false),
            "foldedKey": normalize(text, true),
            "username": normalize_username(text),
            "keyHash": hex::encode(text_key(text, false).0),
        })
    };
    samples.map(case).into()
}

fn batch_code() -> Value {
    let (buckets, seed) = (384, [1; 32]);
    let rows = [0, 1, 127, 128, 1_000_000].map(|row| {
        let (position, buckets) = Code::new(buckets, &seed).locate(row);
        json!({ "row": row, "position": position, "buckets": buckets })
    });
    json!({ "buckets": buckets, "seed": hex::encode(seed), "rows": rows })
}

/// Starts a lookup whose results take the form that the SDK gives them.
fn ask(descriptor: &[u8], call: &Value, keys: &Value) -> Result<Lookup<Value>> {
    let client = Client::new(descriptor, &default())?;
    client.seed_next_lookup(SEED);
    let texts = || serde_json::from_value::<Vec<String>>(keys.clone()).unwrap();
    Ok(match call.as_str().unwrap() {
        "get" => client.get(&texts(), 1)?.map(|value| json!(value.map(hex::encode))),
        "checkPasswords" => client.check_passwords(&texts(), 1)?.map(|breach| {
            let (count, rank) = breach.as_ref().map_or((None, None), |b| (b.count, b.rank));
            json!({ "breached": breach.is_some(), "count": count, "rank": rank })
        }),
        _ => {
            let pairs: Vec<(String, String)> = serde_json::from_value(keys.clone()).unwrap();
            client.check_credentials(&pairs, 1)?.map(Value::from)
        }
    })
}

fn summary(route: Route, body: &[u8]) -> Value {
    json!({
        "route": route.name(),
        "bytes": body.len(),
        "start": hex::encode(&body[..body.len().min(FRAME_BYTES + 32)]),
        "sha1": hex::encode(Sha1::digest(body)),
    })
}

fn record(server: &Server, call: &str, keys: Value) -> Value {
    let (results, trips) = server.run(ask(&server.descriptor, &call.into(), &keys));
    let trip =
        |t: &Trip| json!({ "request": summary(t.route, &t.body), "reply": hex::encode(&t.reply) });
    json!({
        "descriptor": hex::encode(&server.descriptor),
        "rngKey": rng_key(),
        "call": call,
        "keys": keys,
        "trips": trips.iter().map(trip).collect::<Value>(),
        "results": results.into_iter().map(Result::unwrap).collect::<Value>(),
    })
}

/// The query for one key that holds every character, on a table that folds case. A platform whose
/// Unicode tables led to another key would ask for other rows.
fn every_character(descriptor: &Value) -> Value {
    let key: String = ('\0'..'\u{30000}').collect();
    let mut lookup = ask(&bytes(descriptor), &"get".into(), &json!([key])).unwrap();
    let request = summary(Route::Query, &first_body(&mut lookup));
    json!({ "descriptor": descriptor, "rngKey": rng_key(), "request": request })
}

fn rng_key() -> String {
    blake3::hash(&SEED.to_le_bytes()).to_string()
}

#[test]
fn the_published_vectors_hold() {
    if std::env::var_os("UNASKED_WRITE_VECTORS").is_some() {
        let lookups = [
            record(&PASSWORDS, "checkPasswords", json!(["hunter2"])),
            record(&FUSE, "get", json!([" STRA\u{1e9e}E"])),
            record(&BATCHED, "get", json!(["word1", "absent", "word299"])),
            record(&CREDENTIALS, "checkCredentials", json!([["Alice@Example.org ", "hunter2"]])),
        ];
        let all = json!({
            "keys": keys(),
            "everyCharacter": every_character(&hex::encode(&FUSE.descriptor).into()),
            "batchCode": batch_code(),
            "lookups": lookups,
        });
        std::fs::write(FILE, format!("{all:#}\n")).unwrap();
    }
    let published: Value = serde_json::from_slice(&std::fs::read(FILE).unwrap()).unwrap();
    assert_eq!(published["keys"], keys());
    let every = &published["everyCharacter"];
    assert_eq!(*every, every_character(&every["descriptor"]));
    assert_eq!(published["batchCode"], batch_code());
    for case in published["lookups"].as_array().unwrap() {
        let mut lookup = ask(&bytes(&case["descriptor"]), &case["call"], &case["keys"]).unwrap();
        for trip in case["trips"].as_array().unwrap() {
            let request = lookup.request().unwrap().unwrap();
            assert_eq!(summary(request.route, &request.body), trip["request"]);
            lookup.receive(bytes(&trip["reply"])).unwrap();
        }
        let results = lookup.finish().unwrap().into_iter().map(Result::unwrap);
        assert_eq!(results.collect::<Value>(), case["results"]);
    }
}
