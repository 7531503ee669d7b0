use super::*;

/// A browser runs the same file, in `e2e/sdk/key-rules.spec.ts`.
const VECTORS: &str = include_str!("../../../../docs/key-vectors.json");

fn unescaped(text: &str) -> Vec<u8> {
    let mut parts = text.split('%');
    let start = parts.next().unwrap().as_bytes().to_vec();
    parts.fold(start, |bytes, part| {
        [bytes, hex::decode(&part[..2]).unwrap(), part[2..].into()].concat()
    })
}

#[test]
fn each_spelling_in_the_vectors_has_its_canonical_form() {
    let texts = |list: &serde_json::Value| {
        Vec::<String>::clone(&serde_json::from_value(list.clone()).unwrap())
    };
    for case in serde_json::from_str::<Vec<serde_json::Value>>(VECTORS).unwrap() {
        let has = |flag: &str| texts(&case["flags"]).contains(&flag.into());
        let text =
            KeyRule::Text { fold_case: has("--fold-case"), fold_accents: has("--fold-accents") };
        let rule =
            KeyRule::ALL[4..].iter().find(|rule| case["keys"] == rule.name()).unwrap_or(&text);
        let region = case["region"].as_str().map(|name| Region::named(name).unwrap());
        let reader = KeyReader { region, ..KeyReader::default() };
        for spellings in case["same"].as_array().unwrap().iter().map(texts) {
            for spelling in &spellings {
                let canonical = reader.canonical(*rule, spelling);
                assert_eq!(canonical, Ok(unescaped(&spellings[0])), "{spelling:?}");
            }
        }
        for spelling in texts(&case["invalid"]) {
            assert!(reader.canonical(*rule, &spelling).is_err(), "{spelling:?}");
        }
    }
}

#[test]
fn a_url_is_checked_under_the_hosts_and_folders_that_safe_browsing_names() {
    let texts = |parts: &mut dyn Iterator<Item = &[u8]>| {
        parts.map(|part| str::from_utf8(part).unwrap()).collect::<Vec<_>>().join(" ")
    };
    let deep = Url::split(b"a.b.c.d.e.f.g/1/2/3/4/5.html?x=/y/");
    assert_eq!(texts(&mut deep.hosts()), "a.b.c.d.e.f.g f.g e.f.g d.e.f.g c.d.e.f.g");
    assert_eq!(texts(&mut deep.folders()), "/ /1/ /1/2/ /1/2/3/");
    assert_eq!(texts(&mut Url::split(b"a.b.c/").hosts()), "a.b.c b.c");
    assert_eq!(texts(&mut Url::split(b"1.2.3.4/1/").hosts()), "1.2.3.4");
}

#[test]
fn escapes_inside_escapes_take_one_pass() {
    let nested = format!("a.example/%{}41", "25".repeat(500_000));
    assert_eq!(KeyReader::default().canonical(KeyRule::Url, &nested).unwrap(), b"a.example/A");
}
