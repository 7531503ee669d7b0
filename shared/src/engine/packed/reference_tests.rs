//! Holds the engine to the reference, value by value, and both to `docs/packed-vectors.json`.
//!
//! `UNASKED_WRITE_VECTORS=1 cargo test --lib packed::reference_tests` writes that file anew from
//! the reference. The format is frozen, so that is only for adding a case or a value.

use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use super::query::QueryPart;
use super::reference::{self, Block, D, Dataset, Q, Randomness, Received};
use super::server::received::Query;
use super::server::scan::Ciphertext;
use super::server::select::Selector;
use super::{Client, Geometry, Packed};
use crate::engine::conformance::{Served, random_bytes, work};
use crate::engine::{Blocks, Job, Prepared, Setup, Shard};
use crate::kernel::fft::Fft;
use crate::math::{Rng, bits};
use crate::table::{Fetch, Params, Shape};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/packed-vectors.json");
const RNG_SEED: u64 = 1;
const TABLE_SEED: u64 = 2;

/// One lookup in one table.
struct Case {
    dataset: Dataset,
    span: u32,
    table: Vec<u8>,
    /// The rows to sum in each table.
    wanted: Vec<Vec<usize>>,
}

/// The key of the stream that `Rng::from_test_seed` gives.
fn stream_key(seed: u64) -> [u8; 32] {
    blake3::hash(&seed.to_le_bytes()).into()
}

impl Case {
    fn new(shape: Shape, [lane_rows, lanes, k, wide]: [usize; 4], wanted: &[&[usize]]) -> Self {
        let dataset = Dataset {
            tables: shape.tables as usize,
            rows: shape.rows as usize,
            row_bytes: shape.row_bytes as usize,
            lane_rows,
            lanes,
            k: k as u32,
            wide: wide == 1,
            seed: [7; 32],
        };
        let table = random_bytes(shape.bytes(), TABLE_SEED);
        Self {
            dataset,
            span: shape.span,
            table,
            wanted: wanted.iter().map(|x| x.to_vec()).collect(),
        }
    }

    fn setup(&self) -> Setup {
        let Dataset { tables, rows, row_bytes, lane_rows, lanes, k, wide, seed } = self.dataset;
        let plain = Shape::plain(rows as u64, row_bytes as u32);
        let params = Params(vec![lane_rows as u64, lanes as u64, k.into(), wide.into()]);
        Setup { shape: Shape { tables: tables as u32, span: self.span, ..plain }, params, seed }
    }

    fn serve(&self) -> Served {
        let served = Served::with("packed", self.setup(), self.table.clone());
        assert_eq!(served.setup, self.setup(), "the case's k is large enough for its table");
        served
    }

    /// The sums that the lookup asks for, straight from the table.
    fn expected_rows(&self) -> Vec<Vec<u8>> {
        let Dataset { rows, row_bytes, .. } = self.dataset;
        let sum = |table: usize, at: usize| {
            let bytes = self.wanted[table].iter().map(|row| (table * rows + row) * row_bytes + at);
            bytes.fold(0u8, |sum, at| sum.wrapping_add(self.table[at]))
        };
        (0..self.wanted.len())
            .map(|table| (0..row_bytes).map(|at| sum(table, at)).collect())
            .collect()
    }
}

/// Three sheets with a short last lane, a selection vector of two polynomials, and a sum of rows.
fn several_sheets() -> Case {
    let shape = Shape { span: 1025, ..Shape::plain(9225, 5) };
    Case::new(shape, [2050, 2, 24, 0], &[&[7175, 8000, 8199]])
}

/// A batch in a wide block. Its last table crosses from one selection polynomial to the next, and
/// its second fetch is a dummy.
fn wide_batch() -> Case {
    let shape = Shape { tables: 3, ..Shape::plain(1400, 3) };
    Case::new(shape, [700, 2, 25, 1], &[&[5], &[], &[1399]])
}

/// Every value of one lookup. Lists run through the query's parts, the blocks in the order of their
/// segments, or the answer's ciphertexts.
#[derive(Default)]
struct Transcript {
    secret: Vec<i64>,
    errors: Vec<Vec<i64>>,
    masks: Vec<Vec<i64>>,
    bodies: Vec<Vec<i64>>,
    query: Vec<u8>,
    segments: Vec<Vec<u8>>,
    scans: Vec<Vec<i64>>,
    /// A mask, and as many coefficients of the body as the block has columns.
    packed: Vec<[Vec<i64>; 2]>,
    selected: Vec<[Vec<i64>; 2]>,
    answer: Vec<u8>,
    rows: Vec<Vec<u8>>,
}

fn by_the_reference(case: &Case) -> Transcript {
    let dataset = &case.dataset;
    let query =
        reference::query(dataset, &case.wanted, &mut Randomness::new(&stream_key(RNG_SEED)));
    let received = Received::new(dataset, &query.bytes);
    let mut transcript = Transcript::default();
    let mut packed = Vec::new();
    for sheet in reference::arrange(dataset, &case.table) {
        let (mut first_column, mut ciphertexts) = (0, Vec::new());
        for columns in sheet {
            let (width, block) = (columns.len(), Block::preprocess(dataset, columns));
            let ciphertext = block.pack(dataset, &received);
            transcript.segments.push(block.segment(dataset, first_column));
            transcript.scans.push((0..width).map(|c| block.scan(dataset, &received, c)).collect());
            transcript.packed.push([ciphertext.a.clone(), ciphertext.b[..width].to_vec()]);
            ciphertexts.push(ciphertext);
            first_column += width;
        }
        packed.push(ciphertexts);
    }
    let (selected, answer) = reference::answer(dataset, &received, &packed);
    let trim = |(ct, [_, body]): (reference::Ciphertext, &[Vec<i64>; 2])| {
        [ct.a, ct.b[..body.len()].to_vec()]
    };
    Transcript {
        masks: dataset.parts().iter().map(|part| dataset.mask(part.letter, part.index)).collect(),
        selected: selected.into_iter().zip(&transcript.packed).map(trim).collect(),
        rows: reference::decode(dataset, &case.wanted, &query.secret, &answer),
        secret: query.secret,
        errors: query.errors,
        bodies: query.bodies,
        query: query.bytes,
        answer,
        ..transcript
    }
}

fn signed(residues: &[u64]) -> Vec<i64> {
    residues.iter().map(|&x| x as i64).collect()
}

/// The engine's packed ciphertexts, as a shard that holds every block sends them.
fn packed_by_the_engine(served: &Served, query: &[u8]) -> Vec<[Vec<u64>; 2]> {
    let geometry = Geometry::of(&served.setup).unwrap();
    let whole = Shard { index: 0, count: 1 };
    let shard = Packed.open_shard(&served.setup, whole, served.segments.clone()).unwrap();
    let part = shard.answer(&[Job { query, keys: None }]).remove(0).unwrap();
    let mut values = bits::unpack(&part, 48);
    let widths = (0..geometry.sheets).flat_map(|sheet| geometry.block_widths(sheet));
    widths.map(|width| [D, width].map(|count| values.by_ref().take(count).collect())).collect()
}

fn by_the_engine(case: &Case) -> Transcript {
    let (served, dataset) = (case.serve(), &case.dataset);
    let geometry = Geometry::of(&served.setup).unwrap();
    let client = Client::new(geometry, &dataset.seed);
    let fetch = |rows: &Vec<usize>| match rows[..] {
        [] => Fetch::row(Fetch::NO_ROW),
        _ => Fetch { rows: rows.iter().map(|&row| row as u64).collect() },
    };
    let fetches: Vec<_> = case.wanted.iter().map(fetch).collect();

    // The engine keeps no errors, but an encryption of zero is `e - W*s`.
    let mut zeros = client.encrypt_zeros(&mut Rng::from_test_seed(RNG_SEED));
    let mask = |part: QueryPart| part.mask(&dataset.seed);
    let masks: Vec<_> = geometry.query_parts().into_iter().map(mask).collect();
    let fft = Fft::new(D);
    let error = |(mask, body): (&Vec<u64>, &[i64])| {
        let mut product = vec![0; D];
        fft.product(&fft.wide(mask), &fft.ternary(&*zeros.secret), &mut product);
        body.iter().zip(product).map(|(body, product)| body + product).collect()
    };
    let errors = masks.iter().zip(zeros.bodies.chunks(D)).map(error).collect();
    zeros.add_messages(&fetches);
    let reduced = |body: &[i64]| body.iter().map(|x| x.rem_euclid(Q)).collect();

    let rng = &mut Rng::from_test_seed(RNG_SEED);
    let (query, pending) = Box::new(client.encrypt_zeros(rng)).bind(&fetches, &mut work(rng));
    let answer = served.answer(&query).unwrap();

    // Under keys of zeros, a packed body is only the scan, switched up to q.
    let mut keyless = query.clone();
    keyless[geometry.selection_len() * dataset.k as usize / 8..].fill(0);
    let scan = |[_, body]: [Vec<u64>; 2]| {
        body.iter().map(|&x| reference::switch_down(x as i64, dataset.k)).collect()
    };

    let packed = packed_by_the_engine(&served, &query);
    let blocks: Vec<_> = packed.iter().map(|[mask, body]| Ciphertext { mask, body }).collect();
    let selector = Selector::new(geometry, &dataset.seed);
    let rgsw_bodies = selector.rgsw_bodies(Query::new(&geometry, &query).unwrap());
    let places = geometry.block_widths(0).len();
    let select = |(place, width): (usize, usize)| match &rgsw_bodies {
        None => packed[place].each_ref().map(|component| signed(component)),
        Some(rgsw_bodies) => {
            let sheets: Vec<_> = blocks[place..].iter().step_by(places).collect();
            let [mask, body] = selector.select(&sheets, geometry.padded_sheets(), rgsw_bodies);
            [signed(&mask), signed(&body[..width])]
        }
    };

    Transcript {
        secret: zeros.secret.iter().map(|&x| x.into()).collect(),
        errors,
        masks: masks.iter().map(|mask| signed(mask)).collect(),
        bodies: zeros.bodies.chunks(D).map(reduced).collect(),
        segments: served.segments.iter().map(|segment| segment.to_vec()).collect(),
        scans: packed_by_the_engine(&served, &keyless).into_iter().map(scan).collect(),
        packed: packed.iter().map(|ct| ct.each_ref().map(|component| signed(component))).collect(),
        selected: geometry.block_widths(0).enumerate().map(select).collect(),
        rows: pending.decode(&answer, &mut work(rng)).unwrap(),
        query,
        answer,
    }
}

/// Runs a case both ways and compares every value, in the order in which they are computed.
fn compare(case: &Case) -> Transcript {
    let (expected, found) = (by_the_reference(case), by_the_engine(case));
    macro_rules! same {
        ($($value:ident),*) => {
            $(assert!(expected.$value == found.$value, "{} differ", stringify!($value));)*
        };
    }
    same!(secret, masks, errors, bodies, query, segments, scans, packed, selected, answer, rows);
    assert_eq!(expected.rows, case.expected_rows());
    expected
}

/// A case as the published file has it.
fn published_form(case: &Case, transcript: &Transcript) -> Value {
    let sha1 = |bytes: &[u8]| hex::encode(Sha1::digest(bytes));
    let numbers = |values: &[i64]| {
        let bytes: Vec<_> = values.iter().flat_map(|x| x.to_le_bytes()).collect();
        let first: Vec<_> = values.iter().take(4).map(i64::to_string).collect();
        json!({ "count": values.len(), "first": first.join(" "), "sha1": sha1(&bytes) })
    };
    let bytes = |bytes: &[u8]| {
        let start = hex::encode(&bytes[..16]);
        json!({ "bytes": bytes.len(), "start": start, "sha1": sha1(bytes) })
    };
    let ciphertext = |[a, b]: &[Vec<i64>; 2]| json!({ "mask": numbers(a), "body": numbers(b) });
    let part = |(at, part): (usize, &reference::Part)| {
        json!({
            "name": format!("{}{}", part.letter, part.index),
            "mask": numbers(&transcript.masks[at]),
            "error": numbers(&transcript.errors[at]),
            "body": numbers(&transcript.bodies[at]),
        })
    };
    let block = |at: usize| {
        json!({
            "segment": bytes(&transcript.segments[at]),
            "scan": numbers(&transcript.scans[at]),
            "packed": ciphertext(&transcript.packed[at]),
        })
    };
    let Dataset { tables, rows, row_bytes, lane_rows, lanes, k, wide, seed } = case.dataset;
    json!({
        "shape": { "tables": tables, "rows": rows, "rowBytes": row_bytes, "span": case.span },
        "params": { "laneRows": lane_rows, "lanes": lanes, "k": k, "wide": u8::from(wide) },
        "seed": hex::encode(seed),
        "tableKey": hex::encode(stream_key(TABLE_SEED)),
        "rngKey": hex::encode(stream_key(RNG_SEED)),
        "wanted": case.wanted,
        "secret": numbers(&transcript.secret),
        "parts": case.dataset.parts().iter().enumerate().map(part).collect::<Value>(),
        "query": bytes(&transcript.query),
        "blocks": (0..transcript.segments.len()).map(block).collect::<Value>(),
        "selected": transcript.selected.iter().map(ciphertext).collect::<Value>(),
        "answer": bytes(&transcript.answer),
        "rows": transcript.rows.iter().map(hex::encode).collect::<Value>(),
    })
}

#[test]
fn the_engine_and_the_published_vectors_match_the_reference() {
    let run = |case: Case| published_form(&case, &compare(&case));
    let (sheets, batch) = rayon::join(|| run(several_sheets()), || run(wide_batch()));
    let computed = json!({ "severalSheets": sheets, "wideBatch": batch });
    if std::env::var_os("UNASKED_WRITE_VECTORS").is_some() {
        std::fs::write(FILE, format!("{computed:#}\n")).unwrap();
    }
    let published: Value = serde_json::from_slice(&std::fs::read(FILE).unwrap()).unwrap();
    assert_eq!(published, computed);
}

/// The reference needs milliseconds for each column, so this fills and checks only those at the
/// edges of a full wide block's two halves. The slow test below does every column.
#[test]
fn the_far_columns_of_a_wide_block_match_the_reference() {
    const COLUMNS: [usize; 6] = [0, 1, 1023, 1024, 1025, 2047];
    let mut case = Case::new(Shape::plain(8, 2048), [8, 1, 20, 1], &[&[7]]);
    let unused = case.table.iter_mut().enumerate().filter(|(at, _)| !COLUMNS.contains(&(at % D)));
    unused.for_each(|(_, byte)| *byte = 0);

    let (dataset, found) = (&case.dataset, by_the_engine(&case));
    let columns = reference::arrange(dataset, &case.table).remove(0).remove(0);
    let (block, query) =
        (Block::preprocess(dataset, columns), Received::new(dataset, &found.query));
    let [mask, body] = &found.packed[0];
    assert!(*mask == block.mask);
    assert_eq!(COLUMNS.map(|c| body[c]), COLUMNS.map(|c| block.body(dataset, &query, c)));
    assert!(found.rows == reference::decode(dataset, &case.wanted, &found.secret, &found.answer));
    assert!(found.rows == case.expected_rows());
}

#[test]
#[ignore = "slow"]
fn full_blocks_match_the_reference() {
    // Two sheets. The first has a second block, and a lane that crosses into it.
    let narrow = Case::new(Shape::plain(24, 520), [8, 2, 20, 0], &[&[15]]);
    // Wide blocks under selection, with columns in both halves.
    let wide = Case::new(Shape::plain(24, 520), [8, 2, 20, 1], &[&[16]]);
    rayon::join(|| compare(&narrow), || compare(&wide));
}

#[test]
fn the_references_product_is_the_schoolbook_one() {
    let mut rng = Rng::from_test_seed(3);
    let [x, y]: [Vec<i64>; 2] =
        [(); 2].map(|()| (0..D).map(|_| rng.below(Q as u64) as i64).collect());
    let mut expected = vec![0; D];
    for (i, j) in (0..D).flat_map(|i| (0..D).map(move |j| (i, j))) {
        let product = i128::from(x[i]) * i128::from(y[j]);
        expected[(i + j) % D] += if i + j < D { product } else { -product };
    }
    let expected = expected.into_iter().map(|x: i128| x.rem_euclid(Q.into()) as i64);
    assert!(reference::multiply(&x, &y).into_iter().eq(expected));
}
