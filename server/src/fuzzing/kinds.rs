//! The files, keys and rows of sets, ranges and search.

use std::sync::LazyLock;

use unasked_core::engine::MemorySink;
use unasked_core::layout::{self, Blocks, MemoryRecords, Records, Visit};
use unasked_core::protocol::{
    self, Client, ClientOptions, Content, Domain, KeyReader, KeyRule, PlanOptions, Question,
    Region, ValueForm, ranges, search, set,
};

use super::files::import;
use crate::import::{self, Keys};

const RULES: [KeyRule; 5] = [
    KeyRule::Text { fold_case: true, fold_accents: true },
    KeyRule::Email,
    KeyRule::Phone,
    KeyRule::Host,
    KeyRule::Url,
];

/// Blocklists, ranges, MMDB files and the records of a search.
pub fn lists(data: &[u8]) {
    import(data, |inputs, flags, summary| {
        let (table, dialect) = (flags.table.options(), flags.dialect.dialect());
        let choice = usize::from(data[0] / 12);
        let keys = Keys { rule: RULES[choice % RULES.len()], ..Keys::default() };
        let options = import::set::Options { keys, table: table.clone(), whole_lines: false };
        let _ = import::set::read(inputs, &options, &dialect, summary, |key| {
            assert!(!key.is_empty());
            Ok(())
        });
        let options = import::ranges::Options {
            table: table.clone(),
            numbers_are_addresses: choice % 2 == 1,
        };
        if let Ok(found) = import::ranges::read(inputs, &options, &dialect, &mut Default::default())
        {
            assert!(found.list.iter().all(|range| range.first <= range.last));
        }
        let options = import::documents::Options {
            table,
            rank: (choice % 2 == 1).then(|| "2".into()),
            ..Default::default()
        };
        let _ = import::documents::read(
            inputs,
            &options,
            &dialect,
            &mut Default::default(),
            |record, _, _| {
                assert!(!record.document.shown.contains('\n'));
                Ok(())
            },
        );
    });
}

/// A key under every rule. A host or a phone number that has been read is its own canonical form.
pub fn keys(data: &[u8]) {
    let (text, mut reader) = (String::from_utf8_lossy(data), KeyReader::default());
    reader.region = text.get(..2).and_then(|name| Region::named(name).ok());
    let key = if reader.region.is_some() { &text[2..] } else { &text };
    if let Ok(host) = reader.canonical(KeyRule::Host, key) {
        assert_eq!(
            reader.canonical(KeyRule::Host, str::from_utf8(&host).unwrap()),
            Ok(host.clone())
        );
    }
    if let Ok(number) = reader.canonical(KeyRule::Phone, key) {
        assert!(number[0] == b'+' && number[1..].iter().all(u8::is_ascii_digit));
    }
    Question::members(&[key], &reader, 1).unwrap();
    Question::values(&[key], &reader, 1).unwrap();
    let _ = Question::searches(&[key], &reader, 1);
}

/// A small table of each ordered kind.
static TABLES: LazyLock<[(Content, Blocks); 3]> = LazyLock::new(|| {
    let record = set::record(KeyRule::Url, b"ring.example/");
    let urls = set::blocks(KeyRule::Url, &MemoryRecords::new(vec![record]).unwrap()).unwrap();
    let range = ranges::Range { first: 1 << 127, last: u128::MAX, order: 0, value: b"yes" };
    let document =
        |at| search::Document { texts: vec![format!("ring r{}", at % 40)], shown: "{}".into() };
    let documents: Vec<_> = (0..400).map(document).collect();
    let (index, records) = search::blocks(&documents, false, &KeyReader::default()).unwrap();
    let domain = Domain::Integers;
    [
        (Content::Set { rule: KeyRule::Url, protected: None }, urls),
        (
            Content::Ranges { domain, values: ValueForm::Text },
            ranges::blocks(domain, vec![range]).unwrap(),
        ),
        (Content::Search(index), records),
    ]
});

/// Blocks as a hostile publisher made them: one row's start or its bytes are replaced.
struct Altered<'a> {
    blocks: &'a Blocks,
    row: u8,
    alters_start: bool,
    bytes: &'a [u8],
}

impl Records for Altered<'_> {
    fn scan(&self, visit: &mut Visit) -> unasked_core::Result<()> {
        let mut rows = 0..;
        self.blocks.scan(&mut |&(mut start), block| match rows.next() == Some(self.row % 16) {
            false => visit(&start, block),
            true if !self.alters_start => visit(&start, self.bytes),
            true => {
                start.0.iter_mut().zip(self.bytes).for_each(|(to, from)| *to = *from);
                visit(&start, block)
            }
        })
    }
}

/// A whole lookup in an ordered table whose checks all hold. The first byte chooses the kind and
/// what to replace, the second the row, and the rest are the new bytes.
pub fn blocks(data: &[u8]) {
    let [choice, row, bytes @ ..] = data else { return };
    let (content, blocks) = &TABLES[usize::from(choice % 3)];
    let mut deflated = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut deflated, bytes).unwrap();
    let deflated = deflated.finish().unwrap();
    let bytes = if choice / 3 % 3 == 1 { &deflated } else { bytes };
    let altered = Altered { blocks, row: *row, alters_start: choice / 3 % 3 == 2, bytes };
    let Ok((spec, table)) = layout::build(&layout::candidates(&blocks.census())[0], &altered)
    else {
        return;
    };

    let mut options = PlanOptions::default();
    options.engine = Some("download".into());
    let built =
        protocol::build(content.clone(), &spec, &table, &options, &MemorySink::default()).unwrap();
    let client = Client::new(&built.descriptor.to_bytes(), &ClientOptions::default()).unwrap();
    client.set_hint(built.hint).unwrap();
    let reader = KeyReader::default();
    let words = ["ring", "r1 ring", "ring r", "r"][usize::from(row / 16 % 4)];
    let mut lookup = match content {
        Content::Search(_) => {
            client.ask(&Question::searches(&[words], &reader, 1).unwrap()).unwrap().map(drop)
        }
        _ => super::wire::ask(&client).unwrap(),
    };
    assert!(lookup.request().unwrap().is_none());
    lookup.finish().unwrap();
}
