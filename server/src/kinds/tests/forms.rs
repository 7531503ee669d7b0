//! Files that are easy to misread. Each is read rightly, or refused with advice that works.

use super::*;

const FLOWERS: [&str; 4] = ["tulip", "daisy", "two words", "aster"];

/// A line for each flower, from a template in which `{w}` is the flower, `{n}` its falling count,
/// `{i}` its rank and `{h}` its hash.
fn lines(template: &str) -> String {
    let line = |(rank, flower): (u64, &str)| {
        let hash = hex::encode(HashKind::Sha1.digest(flower.as_bytes()).as_bytes());
        let line = template.replace("{w}", flower).replace("{h}", &hash);
        line.replace("{n}", &(99 - 7 * rank).to_string()).replace("{i}", &rank.to_string()) + "\n"
    };
    (1..).zip(FLOWERS).map(line).collect()
}

fn flowers(number: fn(u64) -> u64) -> Vec<String> {
    (1..).zip(FLOWERS).map(|(rank, flower)| ranked(flower, number(rank))).collect()
}

const COUNT: fn(u64) -> u64 = |rank| 99 - 7 * rank;
const RANK: fn(u64) -> u64 = |rank| rank;
const NEITHER: fn(u64) -> u64 = |_| 1;

/// The first use of a flag in a refusal, with its value, as a person would copy it.
#[track_caller]
fn advised(imported: Imported, flag: &str) -> String {
    let message = format!("{:#}", imported.unwrap_err());
    let (_, after) = message.split_once(&format!("{flag} ")).expect(&message);
    let value = after.split(' ').next().unwrap().trim_matches(['.', ',', '"']);
    format!("{flag} {value}")
}

#[test]
fn a_list_that_is_plainly_of_one_form_is_read() {
    let strings = serde_json::to_string(&FLOWERS).unwrap();
    let objects = lines(r#"{"Password":"{w}","count":{n}}"#);
    for (text, number) in [
        (lines("     {n} {w}"), COUNT),
        (lines("  {n} {w}\r"), COUNT),
        (format!("password,count\n{}", lines("{w},{n}")), COUNT),
        (format!("Top list\nRank; Frequency; PASSWORD\n{}", lines("{i}; {n}; {w}")), COUNT),
        (format!("\"rank\"\t\"password\"\n{}", lines("{i}\t\"{w}\"")), RANK),
        (format!("email,password\n{}", lines("u{i}@a.example,{w}")), NEITHER),
        (format!("sha1,password\n{}", lines("{h},{w}")), NEITHER),
        (lines("\"{w}\""), RANK),
        (format!("#!comment: one\n#!comment:\n{}", lines("{w}")), RANK),
        (lines("{w}").replace("daisy", "$HEX[6461697379]"), RANK),
        (lines("{h}:{w}"), NEITHER),
        (lines("$2b$10$abcdefghijklmnopqrstuvwxyz{i}:{w}"), NEITHER),
        (format!(r#"{{"total":4,"passwords":{strings}}}"#), RANK),
        (strings, RANK),
        (format!("[{}]", objects.trim().replace('\n', ",")), COUNT),
        (objects, COUNT),
        (format!("{{{}}}", lines("\"{w}\":{n}").trim().replace('\n', ",")), COUNT),
    ] {
        assert_eq!(list(&text, "").expect(&text).0, flowers(number), "{text}");
    }
    assert_eq!(list("\"password\"\n\"tulip\"\n", "").unwrap().0[0], ranked("password", 1));
    let md5 = "e10adc3949ba59abbe56e057f20f883e:123456\n";
    assert_eq!(list(md5, "").unwrap().0, [ranked("123456", 1)]);
    assert_eq!(list(lines("     {n} {w}"), "--min-count 80").unwrap().0, flowers(COUNT)[..2]);
}

#[test]
fn the_advice_for_an_ambiguous_list_reads_it() {
    for (template, flag, number) in [
        ("{w}\t{n}", "--format", COUNT),
        ("{w},{n}", "--format", COUNT),
        ("{w}: {n}", "--format", COUNT),
        ("{w} {n}", "--format", COUNT),
        ("{w} ({n})", "--format", COUNT),
        ("{n};{w}", "--format", COUNT),
        ("{n} {w}", "--format", COUNT),
        ("{i}. {w}", "--columns", RANK),
        ("{i}\t{w}", "--columns", RANK),
        ("{i},{w},{n}", "--columns", COUNT),
        ("{w};", "--columns", RANK),
        ("u{i}@a.example:{w}", "--columns", NEITHER),
        ("u{i}@a.example | {w}", "--columns", NEITHER),
        ("user{i}:{w}", "--columns", NEITHER),
        ("https://a.example/in:u{i}@a.example:{w}", "--columns", NEITHER),
        ("{n}:{h}", "--columns", COUNT),
        ("     {n} {h}", "--columns", COUNT),
        ("user{i}:{h}", "--columns", NEITHER),
        ("{h}{h}:{w}", "--format", NEITHER),
    ] {
        let text = lines(template);
        let flags = advised(list(&text, ""), flag);
        assert_eq!(list(&text, &flags).expect(template).0, flowers(number), "{template} {flags}");
    }
}

#[test]
fn where_a_list_leaves_doubt_each_reading_is_stored() {
    for (text, flags) in [
        (lines("{w} "), ""),
        (lines("\t{w}"), ""),
        (lines("{h}:salt:{w}"), "--format potfile"),
        (lines("{h}:salt:{w}  "), "--format potfile"),
        (lines("\"{w}\",{n}"), "--format count-last"),
        (lines(" \"{w}\" ,{n}"), "--format count-last"),
    ] {
        let (records, summary) = list(&text, flags).unwrap();
        assert!(records.iter().any(|record| record.starts_with(TULIP)), "{text}");
        assert_eq!(summary.guessed.total(), 4);
    }
    let salted = list(lines("{h}:salt:red:{w}"), "--format potfile").unwrap().0;
    assert!(salted.contains(&ranked("red:tulip", 1)) && salted.contains(&ranked("tulip", 1)));
}

#[test]
fn odd_passwords_do_not_make_a_list_anything_but_plain() {
    for text in [
        "[admin]\n{pass}\n\"quoted\"\n",
        "<html>\ntulip\n",
        "summer 3\nsummer 2\nsummer 1\n",
        "password,123\ntulip\npass;word\ndaisy\n",
        "ann@a.example\nbob@a.example\n",
        "$HEX[zz]\n# not a comment\n12 monkeys\n",
        "password\n123456\n1\n",
    ] {
        let expected: Vec<_> =
            (1..).zip(text.lines()).map(|(rank, line)| ranked(line, rank)).collect();
        assert_eq!(list(text, "").expect(text).0, expected, "{text}");
    }
}

#[test]
fn what_is_not_a_list_is_refused_without_advice_to_read_it_as_one() {
    let mut noise = vec![0; 2000];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    let pwdump = format!("ann:1104:{0}:{0}:::\n", &TULIP[..32]);
    for (bytes, cause) in [
        (noise, "not text"),
        ("<HTML><body>tulip</body></HTML>".into(), "HTML"),
        ("404: Not Found".into(), "error message"),
        (r#"{"statusCode":429,"message":"Slow down"}"#.into(), "not a list"),
        ("[\"tulip\",\n\"daisy\"".into(), "cut short"),
        ("['tulip', 'daisy']".into(), "invalid JSON"),
        (format!("[\"{TULIP}\"]").into(), "are hashes"),
        (format!("email,password\n{}", lines("u{i}@a.example,{h}")).into(), "are hashes"),
        (pwdump.into(), "check --hashes"),
        (format!("Pwned list\n{}", lines("{h}:{n}")).into(), "start it with #"),
        (lines("{h}{h}").into(), "No other kind of hash"),
        (format!("{TULIP}:3\n{}", &DAISY[..20]).into(), "cut short"),
        ("a,b,c,d,e,f,g,h".into(), "a line of its own"),
    ] {
        let message = format!("{:#}", list(bytes, "").unwrap_err());
        assert!(message.contains(cause) && !message.contains("--format plain"), "{message}");
    }
}

#[test]
fn ranges_may_be_in_bzip2_and_have_other_files_beside_them() {
    let bzip2 = |text: &str| {
        let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let (empty, tulip) = (bzip2(""), bzip2(&format!("{}:12\r\n", &TULIP[5..])));
    let (checksum, index) = (format!("{DAISY}\n"), format!("A1B39 {DAISY}\n"));
    let mut files = vec![
        ("00000.bz2", &empty[..]),
        ("00000.etag", b"W/\"0x8DB\""),
        ("A1B39.bz2", &tulip),
        ("A1B39.sha1", checksum.as_bytes()),
        ("index.txt", index.as_bytes()),
        ("state.db", b"SQLite format 3\0"),
    ];
    let (records, summary) = lists(&files, "").unwrap();
    assert_eq!((records, summary.ignored.total()), (vec![format!("{TULIP}:12")], 4));
    files[2].1 = &tulip[..tulip.len() - 8];
    refused(lists(&files, ""), &["A1B39.bz2", "cut short"]);
}

#[test]
fn damaged_text_is_an_error_that_names_the_line() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let start = utf16(&format!("\u{feff}{}", "tulip\r\n".repeat(20_000)));
    for damage in [&b"x"[..], b"\0\xd8x\0", b"\0\xdc"] {
        refused(list([&start, damage].concat(), ""), &["line 20001 is not valid UTF-16"]);
    }
    // The replacement character itself is not damage.
    assert_eq!(list(utf16("\u{feff}\u{fffd}"), "").unwrap().0, [ranked("\u{fffd}", 1)]);
    assert_eq!(list(b"\x89\xd4", "--encoding shift_jis").unwrap().0, [ranked("花", 1)]);
    refused(list(b"a\rb\r\x89", "--encoding shift_jis"), &["line 3 is not valid Shift_JIS"]);
}

fn flower_pairs() -> Vec<String> {
    lines("u{i}@a.example={w}").lines().map(Into::into).collect()
}

#[test]
fn pairs_are_the_same_however_they_are_spaced_or_quoted() {
    for text in [
        lines("u{i}@a.example : {w}"),
        lines("u{i}@a.example, {w}"),
        lines("\"u{i}@a.example\";\"{w}\""),
        lines("u{i}@a.example:{w}").replace("daisy", "$HEX[6461697379]"),
        format!("email | password | name\n{}", lines("u{i}@a.example | {w} | A")),
    ] {
        assert_eq!(pairs(&text, "").expect(&text).0, flower_pairs(), "{text}");
    }
}

#[test]
fn the_advice_for_lines_that_are_not_pairs_reads_them() {
    for template in [
        "a.example/in:u{i}@a.example:{w}",
        "https://a.example:8443/in:u{i}@a.example:{w}",
        "a.example;u{i}@a.example;{w}",
        "u{i}@a.example:{w}:https://a.example/in",
        "{i}\tu{i}@a.example\t{w}",
        "{i},u{i}@a.example,{w}",
        "u{i}@a.example;{w};",
        "{w}:u{i}@a.example",
    ] {
        let text = lines(template);
        let flags = advised(pairs(&text, ""), "--columns");
        assert_eq!(pairs(&text, &flags).expect(template).0, flower_pairs(), "{template} {flags}");
    }
    let with_colons = "https://a.example:ann:a:b\nb.example:443:bob:c\n";
    assert_eq!(
        pairs(with_colons, "--columns url,username,password").unwrap().0,
        ["ann=a:b", "bob=c"]
    );

    let objects = lines(r#"{"Email":"u{i}@a.example","pass":"{w}"}"#);
    for text in [format!("[{}]", objects.trim().replace('\n', ",")), objects] {
        let flags =
            ["--username-column", "--password-column"].map(|it| advised(pairs(&text, ""), it));
        assert_eq!(pairs(&text, &flags.join(" ")).unwrap().0, flower_pairs());
    }
}

#[test]
fn hashes_are_not_credentials() {
    for template in ["u{i}:{h}", "u{i}:{h}:salt", "u{i},$2y$10$abcdefghijklmnopqrstuvwxyz{i}"] {
        refused(pairs(&lines(template), ""), &["are hashes"]);
    }
    refused(pairs(&lines("a.example/:u{i}:{h}"), "--columns url,user,password"), &["are hashes"]);
    refused(pairs("ann|a\nbob|b\ncy|c\ndee|d:e\n", ""), &["--delimiter"]);
}

#[test]
fn a_number_names_a_position_and_never_finds_a_header() {
    let text = "code,name,rank\nAD,Andorra,3\nAE,Emirates,2\nAF,Afghanistan,1\n";
    assert_eq!(table(text, "--key 2 --value 1").unwrap().0.len(), 3);
    assert_eq!(table(text, "--key name --value 3").unwrap().0[0], "Andorra=3");
    assert_eq!(table("Sales,net\ntown,2020\nLyon,7\n", "--value 2020").unwrap().0, ["Lyon=7"]);
}

#[test]
fn a_first_row_of_data_is_not_lost() {
    for text in [
        "1,bolt\n2,nut\n",
        "bolt;40\nnut;17\n",
        "ann@a.example\tAnn\nbob@a.example\tBob\n",
        "A00.1,cholera\nB01.2,varicella\nC02.3,tongue\n",
        "10.0.0.0/8,private\n8.8.8.0/24,public\n",
    ] {
        refused(table(text, ""), &["line 1", "--no-header", "--columns", "--header"]);
        let rows = text.lines().count();
        assert_eq!(table(text, "--no-header").unwrap().0.len(), rows);
        assert_eq!(table(text, "--columns a,b --key A").unwrap().0.len(), rows);
        assert_eq!(table(text, "--header").unwrap().0.len(), rows - 1);
    }
    let (_, summary) = table("AD,Andorra\nAE,Emirates\nAF,Afghanistan\nAL,Albania\n", "").unwrap();
    assert!(summary.warnings[0].contains("--no-header"));
    for header in ["town,2019,2020", "size,10,20", ",0,1"] {
        assert_eq!(table(&format!("{header}\na,7,3\nb,8,4\n"), "").expect(header).0.len(), 2);
    }
    refused(table("a,1,2\n", "--columns k,v"), &["--columns gives 2 names"]);
}

#[test]
fn a_header_may_be_a_comment() {
    let banner = "# A feed, made up\n#\n".repeat(20);
    for (text, flags) in [
        (format!("{banner}# id,x,y\n1,a,b\n# Entries: 1\n"), "--key id"),
        (format!("{banner}# id,x,y\n1,a,b\n2,a,b\n# Entries: 2\n"), ""),
        (format!("{banner}#id\tx\ty\n1\ta\tb\n"), "--key id"),
        ("# key; x; y\n1; a; b\n".into(), ""),
        ("# made,by,hand\nid,x,y\n1,a,b\n".into(), ""),
        (format!("{banner}1,a,b\n2,a,b\n"), "--columns id,x,y"),
    ] {
        let records = table(&text, flags).expect(&text).0;
        assert_eq!(records[0], r#"1={"x":"a","y":"b"}"#, "{text}");
        assert!(records.iter().all(|record| !record.starts_with('#')), "{text}");
    }
    assert_eq!(table("#tag,n\n#go,7\nplain,3\n", "").unwrap().0, ["#go=7", "plain=3"]);
}

#[test]
fn the_advice_for_two_headers_and_stray_quotes_reads_them() {
    for first in ["Item,,Figures", "Item,Item,Figures"] {
        let text = format!("{first}\ncode,name,stock\nA,bolt,40\nB,nut,17\n");
        let flags = advised(table(&text, ""), "--key");
        assert_eq!(table(&text, &flags).unwrap().0[0], r#"A={"name":"bolt","stock":"40"}"#);
    }
    for text in ["k\tv\na\t\"open\nb\t12\"\n", "k,v,w\r\na,\"x,1\r\nb,y,2\r\nc,z\",3\r\n"] {
        refused(table(text, ""), &["line 2", "--no-quotes", "--quotes"]);
        assert_eq!(table(text, "--no-quotes").unwrap().0.len(), text.lines().count() - 1);
        assert_eq!(table(text, "--quotes").unwrap().0.len(), 1);
    }
    assert_eq!(table("k,v\na,\"Dear Ann\nwell, yes\nno, then\"\n", "").unwrap().0.len(), 1);
}

#[test]
fn a_record_of_many_lines_has_a_limit() {
    let cell = format!("\"{}\n\",", "x".repeat(1 << 20));
    refused(table(&format!("k,v\na,1\nb,{}", cell.repeat(33)), ""), &["line 3", "at most 32 MiB"]);
}

#[test]
fn wide_tables_are_read() {
    let names: Vec<_> = (0..12_000).map(|number| format!("c{number}")).collect();
    let sparse: Vec<_> =
        names.iter().map(|name| format!(r#"{{"k":"{name}","{name}":1}}"#)).collect();
    let records = table(&format!("[{}]", sparse.join(",")), "").unwrap().0;
    assert_eq!((records.len(), &*records[7]), (12_000, r#"c7={"c7":1}"#));
    let wide = format!("{}\n{}\n", names.join(","), vec!["x"; 12_000].join(","));
    assert!(table(&wide, "").unwrap().0[0].ends_with(r#""c11999":"x"}"#));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn streamed_json_agrees_with_the_library(values in prop::collection::vec(r#"[a\\"\[\]{},: é\n]{0,6}"#, 1..5), pretty: bool) {
        let rows = values.iter().enumerate().map(|(k, v)| serde_json::json!({ "k": k, "v": [v, { v: -1.5 }] }));
        let rows: serde_json::Value = rows.collect();
        let text = if pretty { format!("{rows:#}") } else { rows.to_string() };
        let expected = rows.as_array().unwrap().iter().map(|row| format!("{}={}", row["k"], row["v"]));
        prop_assert_eq!(table(&text, "").unwrap().0, expected.collect::<Vec<_>>());
        prop_assert!(tables(&[("in.json", &text.as_bytes()[..text.len() - 1])], "").is_err());
    }

    #[test]
    fn no_text_makes_a_reader_panic(
        text in "((https|//|a@b.cd|password|count|user|12|# |é)|[ :,;\t\"\n\n#/]){0,30}",
        flags in prop::sample::select(&["", "--columns url,user,password", "--columns user,password,url,count"][..]),
    ) {
        for (records, _) in [table(&text, flags), pairs(&text, flags), list(&text, flags)].iter().flatten() {
            prop_assert!(!records.is_empty());
        }
    }
}
