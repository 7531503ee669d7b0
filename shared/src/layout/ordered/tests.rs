use super::build::Blocks;
use super::*;
use crate::layout::{self, Demand, index_key};

/// Rows that start at every `step`th position, and hold their own number.
fn table(rows: u64, step: u64) -> (Box<dyn Layout>, Vec<u8>, Vec<u8>) {
    let block = |row: u64| (index_key(row * step), row.to_le_bytes().to_vec());
    let blocks =
        Blocks::pack(256, Demand::ONE_KEY, |_| Some((0..rows).map(block).collect())).unwrap();
    let (spec, table) = layout::build(&layout::candidates(&blocks.census())[0], &blocks).unwrap();
    let layout = layout::open(&spec).unwrap();
    let directory = layout.as_ordered().unwrap().directory_of(&table, 256);
    (layout, table, directory)
}

fn read(layout: &dyn Layout, table: &[u8], position: u64) -> Result<u8> {
    let key = index_key(position);
    let row = table.chunks(256).nth(layout.locate(&key)[0].rows[0] as usize).unwrap();
    Ok(layout.read(&key, &[row.into()])?.unwrap()[0])
}

#[test]
fn a_key_leads_to_the_last_row_that_starts_at_or_before_it() {
    let (layout, table, directory) = table(200, 1000);
    layout.as_ordered().unwrap().set_directory(&directory).unwrap();
    for (position, row) in
        [(0, 0), (999, 0), (1000, 1), (198_999, 198), (199_000, 199), (u64::MAX, 199)]
    {
        assert_eq!(read(&*layout, &table, position), Ok(row));
    }
}

#[test]
fn a_forged_directory_cannot_forge_a_miss() {
    let ((layout, rows, _), (_, _, other)) = (table(200, 1000), table(200, 1001));
    let ordered = layout.as_ordered().unwrap();
    assert_eq!(ordered.set_directory(&other).unwrap_err().kind(), ErrorKind::InvalidManifest);
    // Even if a client took it, the row that it leads to would say that the key is not its own.
    ordered.directory.get_or_init(|| Directory::decode(&other).unwrap());
    assert_eq!(read(&*layout, &rows, 500), Ok(0));
    assert_eq!(read(&*layout, &rows, 1000).unwrap_err().kind(), ErrorKind::InvalidAnswer);
}

#[test]
fn a_directory_must_rise_and_stay_within_its_keys() {
    assert_eq!(Directory::decode(&[1, 5, 1 << 3 | 1, 1]).unwrap().rows(), 3);
    for malformed in
        [&[1, 5, 1, 5][..], &[1, 5, 1, 4], &[2, 5], &[31 << 3 | 2, 1, 1], &[0], &[1, 0]]
    {
        assert!(Directory::decode(malformed).is_none(), "{malformed:?}");
    }
}

#[test]
fn rows_widen_until_the_directory_is_small() {
    let pack = |block_bytes: usize| {
        let rows = (40 << 20) / block_bytes as u64;
        Some((0..rows).map(|row| (index_key(u64::MAX / rows * row), Vec::new())).collect())
    };
    let blocks = Blocks::pack(256, Demand::ONE_KEY, pack).unwrap();
    let layout = layout::open(&layout::candidates(&blocks.census())[0]).unwrap();
    assert!((32 << 10..=64 << 10).contains(&layout.as_ordered().unwrap().directory_bytes()));
}
