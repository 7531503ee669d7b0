//! What a host can and cannot do to a client that has pinned the publisher's key.

use super::*;

struct Signed {
    spec: LayoutSpec,
    table: Vec<u8>,
    options: PlanOptions,
}

fn signed(seed: u8, layout: &str, records: Records) -> Signed {
    let publisher = Publisher::from_seed(&[seed; 32]);
    let options = PlanOptions { publisher: Some(publisher.key()), ..options("packed", layout) };
    let (spec, mut table) = lay_out_table(records, &options);
    table.resize(Publisher::signed_bytes(&spec).unwrap() as usize, 0);
    publisher.sign(&TABLE, &spec, &mut table).unwrap();
    Signed { spec, table, options }
}

fn pinned(server: &Server) -> Result<Client> {
    let publisher = Some(Publisher::from_seed(&[1; 32]).key());
    Client::new(&server.descriptor, &ClientOptions { publisher, ..default() })
}

/// A hit and a miss.
fn ask(server: &Server) -> Vec<Result<Option<Vec<u8>>>> {
    server.run(pinned(server).unwrap().get(&["word7", "absent"], 1)).0
}

#[test]
fn signed_rows_are_read_with_and_without_the_key() {
    for layout in ["buckets", "cuckoo"] {
        let Signed { spec, table, options } = signed(1, layout, word_records());
        for batch in [None, Some(4)] {
            let server =
                Server::new(TABLE, &spec, &table, &PlanOptions { batch, ..options.clone() });
            assert_eq!(ask(&server), [Ok(Some(meaning(7))), Ok(None)]);
            assert_eq!(server.results(server.client().get(&["word8"], 1)), [Some(meaning(8))]);
        }
    }
}

#[test]
fn a_host_can_forge_neither_a_hit_nor_a_miss() {
    let honest = signed(1, "buckets", word_records());
    let width = honest.table.len() / layout::open(&honest.spec).unwrap().shape().rows as usize;

    let mut swapped = word_records();
    swapped[7].0 = text_key("absent", true);
    let own_rows = signed(2, "buckets", swapped);
    let mut moved = honest.table.clone();
    moved.rotate_left(width);
    // Without folding, the client would look for "Word7" in another row, and find it absent.
    let other_rule = Content::Table { fold_case: false, values: ValueForm::Text, protected: None };
    for (content, spec, table) in [
        (TABLE, &own_rows.spec, &own_rows.table),
        (TABLE, &honest.spec, &moved),
        (other_rule, &honest.spec, &honest.table),
    ] {
        let server = Server::new(content, spec, table, &honest.options);
        for result in ask(&server) {
            assert!(result.unwrap_err().message().contains("signature"));
        }
    }

    let own_key = Server::new(TABLE, &own_rows.spec, &own_rows.table, &own_rows.options);
    for server in [&own_key, &*BUCKETS] {
        assert_eq!(kind(pinned(server)), Some(ErrorKind::InvalidManifest));
    }
}
