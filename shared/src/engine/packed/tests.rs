//! What the conformance suite cannot see: geometries, noise, secrets and the planner's choices.

use super::geometry::ANSWER_MASK_BYTES;
use super::params::{ANSWER_BODY_BITS, ANSWER_MASK_BITS, DEGREE, Q};
use super::query::QueryPart;
use super::ring::{reduce, switch_up};
use super::server::noise;
use super::*;
use crate::ErrorKind;
use crate::engine::conformance::{Served, random_bytes, work};
use crate::engine::{Backend, Blocks, Goal, Job, MemorySink, Prepared, SegmentSink, Shard};
use crate::kernel::fft::Fft;
use crate::math::{Rng, bits};
use crate::table::{Fetch, Params, Shape};

fn setup(shape: Shape, params: [u64; 4]) -> Setup {
    Setup { shape, params: Params(params.to_vec()), seed: [7; 32] }
}

fn served(shape: Shape, params: [u64; 4]) -> Served {
    Served::with("packed", setup(shape, params), random_bytes(shape.bytes(), 1))
}

fn times_secret(poly: &[u64], secret: &[i8]) -> Vec<i64> {
    let (fft, mut product) = (Fft::new(DEGREE), vec![0; DEGREE]);
    fft.product(&fft.wide(poly), &fft.ternary(secret), &mut product);
    product
}

#[test]
fn masks_match_their_vectors_and_all_differ() {
    assert_eq!(QueryPart::PackingKey.mask(&[0; 32])[..2], [150452039526973, 242606643265093]);
    assert_eq!(QueryPart::Selection(1).mask(&[0; 32])[..2], [279571750943009, 133493035112075]);
    let batch = (Shape { tables: 48, ..Shape::plain(1000, 8) }, [1000, 1, 24, 1]);
    for (shape, params) in [batch, (Shape::plain(20_000, 8), [5000, 1, 24, 1])] {
        let parts = Geometry::new(shape, params).unwrap().query_parts();
        let masks = parts.iter().flat_map(|part| [0, 1].map(|seed| part.mask(&[seed; 32])[0]));
        assert_eq!(masks.collect::<std::collections::HashSet<_>>().len(), 2 * parts.len());
    }
}

#[test]
fn every_kind_of_geometry_gives_back_its_rows() {
    let cases = [
        // Three sheets of two blocks, the last with a short lane and no second block.
        (Shape::plain(95, 300), [10, 4, 20, 0]),
        // Wide blocks under selection, with a row that crosses them.
        (Shape::plain(30, 2100), [16, 1, 20, 1]),
        // A sum of rows, with a selection vector of two polynomials.
        (Shape { span: 1025, ..Shape::plain(4100, 5) }, [2050, 2, 20, 0]),
        // A batch whose tables cross masks and blocks, and whose padding does too.
        (Shape { tables: 7, ..Shape::plain(1400, 55) }, [500, 3, 20, 0]),
    ];
    for (shape, params) in cases {
        served(shape, params).check_edges();
    }
}

/// The stored fixtures are too small to have several sheets or wide blocks.
#[test]
fn format_1_is_kept_under_selection_and_wide_blocks() {
    let table = served(Shape::plain(30, 2100), [8, 1, 20, 1]);
    let rng = &mut Rng::from_test_seed(1);
    let client = Packed.querier(&table.setup, Vec::new(), &mut work(rng)).unwrap();
    let (query, _) = client.prepare(&mut work(rng)).bind(&[Fetch::row(17)], &mut work(rng));
    let stored: Vec<_> = table.segments.iter().map(|segment| &segment[..]).collect();
    let digests = [stored.concat(), table.answer(&query).unwrap(), query];
    let digests = digests.map(|bytes| blake3::hash(&bytes).to_hex()[..16].to_owned());
    assert_eq!(digests, ["b73984717ed3b847", "f1f72f51caad28d8", "118117bf46689ab4"]);
}

#[test]
fn the_unused_bits_of_a_stored_residue_are_ignored() {
    let mut table = served(Shape::plain(30, 2100), [8, 1, 20, 1]);
    let sink = MemorySink::default();
    for (index, segment) in table.segments.iter().enumerate() {
        let mut bytes = segment.to_vec();
        bytes.iter_mut().rev().step_by(8).take(2 * DEGREE).for_each(|top| *top = 0xff);
        sink.put(index, &bytes).unwrap();
    }
    table.answerer = Packed.open(&table.setup, sink.into_segments()).unwrap();
    table.check(&[17]);
}

#[test]
fn hostile_parameters_are_refused() {
    let shape = Shape::plain(1 << 30, 256);
    assert!(Packed.sizes(&setup(shape, [1 << 18, 4, 26, 0])).is_ok());
    let refused = [
        (shape, [0, 4, 26, 0]),
        (shape, [(1 << 18) + 1, 4, 26, 0]),
        (shape, [1 << 18, 0, 26, 0]),
        (shape, [1 << 18, u64::MAX, 26, 0]),
        (shape, [1 << 18, 1, 26, 0]),
        (shape, [64, 1 << 24, 26, 0]),
        (shape, [1 << 18, 4, 19, 0]),
        (shape, [1 << 18, 4, 33, 0]),
        (shape, [1 << 18, 4, 26, 2]),
        (Shape { span: 3, ..shape }, [1 << 18, 4, 26, 0]),
        (Shape { fetches: 2, ..shape }, [1 << 18, 4, 26, 0]),
        (Shape { tables: 2, ..shape }, [1 << 18, 4, 26, 0]),
        (Shape { tables: 9, ..Shape::plain(1 << 18, 1) }, [1 << 18, 1, 26, 0]),
    ];
    for (shape, params) in refused {
        let error = Packed.sizes(&setup(shape, params)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidManifest, "{shape:?} {params:?}");
    }
}

/// The variance of the first `columns` decoded values of row 0, less that of rounding the body.
fn measured_variance(table: &Served, columns: usize, queries: u64) -> f64 {
    let client = Client::new(Geometry::of(&table.setup).unwrap(), &table.setup.seed);
    let mut sum = 0.0;
    for seed in 0..queries {
        let mut rng = Rng::from_test_seed(seed);
        let zeros = Box::new(client.encrypt_zeros(&mut rng));
        let secret = *zeros.secret;
        let answer = table.answer(&zeros.bind(&[Fetch::row(0)], &mut work(&mut rng)).0).unwrap();
        let (mask, body) = answer.split_at(ANSWER_MASK_BYTES);
        let mask: Vec<_> =
            bits::unpack(mask, ANSWER_MASK_BITS).map(|a| switch_up(a, ANSWER_MASK_BITS)).collect();
        let phases = bits::unpack(body, ANSWER_BODY_BITS).zip(times_secret(&mask, &secret));
        for ((b, product), &byte) in phases.zip(&table.bytes[..columns]) {
            let error =
                switch_up(b, ANSWER_BODY_BITS) as i64 + product - switch_up(byte.into(), 8) as i64;
            sum += (Q.centre(reduce(error)) as f64 / Q.value() as f64).powi(2);
        }
    }
    sum / (columns as u64 * queries) as f64 - 0.25f64.powi(ANSWER_BODY_BITS as i32) / 12.0
}

fn assert_noise(table: &Served, squared_norm: f64, columns: usize, queries: u64, tolerance: f64) {
    let predicted = noise::variance(&Geometry::of(&table.setup).unwrap(), squared_norm);
    let ratio = measured_variance(table, columns, queries) / predicted;
    assert!((ratio - 1.0).abs() < tolerance, "{:?}: {ratio} of the prediction", table.setup.params);
}

#[test]
fn the_moments_of_a_squared_byte_are_as_stated() {
    let moment = |power| (-128..=127).map(|x| f64::from(x).powi(power)).sum::<f64>() / 256.0;
    assert_eq!(moment(2), noise::BYTE_SQUARE_MEAN);
    assert_eq!((moment(4) - moment(2).powi(2)).sqrt().round(), noise::BYTE_SQUARE_DEVIATION);
}

#[test]
fn noise_agrees_with_the_formula_on_random_tables() {
    // Most of the noise comes from the scan in the first case, and from packing in the others.
    for (rows, row_bytes, params) in
        [(4096, 1024, [4096, 1, 23, 0]), (8, 1024, [8, 1, 30, 0]), (8, 2048, [8, 1, 30, 1])]
    {
        let table = served(Shape::plain(rows, row_bytes), params);
        assert_noise(&table, params[0] as f64 * 5461.5, row_bytes as usize, 16, 0.08);
    }
}

#[test]
fn noise_agrees_with_the_formula_under_the_widest_selection() {
    // Two segments in a random order stand for the 2048 sheets.
    let two = served(Shape::plain(16, 64), [8, 1, 30, 0]);
    let setup = setup(Shape::plain(8 * 2048, 64), [8, 1, 30, 0]);
    let order = [0].into_iter().chain(random_bytes(2047, 2));
    let segments = order.map(|which| two.segments[usize::from(which % 2)].clone()).collect();
    let answerer = Packed.open(&setup, segments).unwrap();
    assert_noise(&Served { setup, answerer, ..two }, 8.0 * 5461.5, 64, 4, 0.3);
}

#[test]
fn noise_agrees_with_the_formula_on_the_worst_tables() {
    for bits in 20..=27 {
        // A single column of 0x80, as high as this precision allows.
        let geometry = |rows| Geometry::new(Shape::plain(rows, 1), [rows, 1, 32, 0]).unwrap();
        let needs = |rows| {
            noise::selection_bits(&geometry(rows), noise::worst_squared_norm(&geometry(rows)))
                .unwrap()
        };
        let rows = (1..=1 << 18).take_while(|&rows| needs(rows) <= bits).last().unwrap();
        let column = setup(Shape::plain(rows, 1), [rows, 1, 20, 0]);
        let table = Served::with("packed", column, vec![0x80; rows as usize]);
        assert_eq!(table.setup.params.0[2], u64::from(bits), "the build sets the precision");
        // Few queries on the high ones: a bias would show as a variance many times too large.
        let (queries, tolerance) = if rows < 10_000 { (300, 0.3) } else { (12, 2.0) };
        assert_noise(&table, rows as f64 * 16384.0, 1, queries, tolerance);
    }
    let constant = setup(Shape::plain(2048, 1024), [2048, 1, 20, 0]);
    let table = Served::with("packed", constant, vec![0x80; 2048 * 1024]);
    assert_noise(&table, 2048.0 * 16384.0, 1024, 100, 0.4);
}

#[test]
fn secrets_and_errors_have_their_distributions() {
    let geometry = Geometry::new(Shape::plain(40_000, 1), [20_000, 1, 24, 1]).unwrap();
    let client = Client::new(geometry, &[3; 32]);
    let (mut secrets, mut errors) = (Vec::<i8>::new(), Vec::new());
    for _ in 0..8 {
        let zeros = client.encrypt_zeros(&mut Rng::from_system().unwrap());
        secrets.extend(*zeros.secret);
        for (part, body) in geometry.query_parts().into_iter().zip(zeros.bodies.chunks(DEGREE)) {
            let product = times_secret(&part.mask(&[3; 32]), &*zeros.secret);
            let error: Vec<_> =
                body.iter().zip(product).map(|(b, x)| Q.centre(reduce(b + x))).collect();
            assert!(!errors.contains(&error), "each part has an error of its own");
            errors.push(error);
        }
    }
    // The limits are more than seven deviations wide.
    for value in -1..=1 {
        let share = secrets.iter().filter(|&&s| s == value).count() as f64 / secrets.len() as f64;
        assert!((share - 1.0 / 3.0).abs() < 0.03, "{value}: {share}");
    }
    let errors = errors.concat();
    let moment =
        |power| errors.iter().map(|&e| (e as f64).powi(power)).sum::<f64>() / errors.len() as f64;
    assert!(
        moment(1).abs() < 0.06 && (moment(2) - 10.5).abs() < 0.25,
        "{} {}",
        moment(1),
        moment(2)
    );
    assert!(
        (moment(4) / moment(2).powi(2) - 2.95).abs() < 0.1 && errors.iter().all(|e| e.abs() <= 21)
    );
}

#[test]
fn the_difference_of_two_queries_is_uniform() {
    let geometry = Geometry::new(Shape::plain(1 << 15, 1), [1 << 14, 1, 24, 0]).unwrap();
    let (client, mut rng) = (Client::new(geometry, &[3; 32]), Rng::from_test_seed(1));
    let mut query =
        || client.prepare(&mut work(&mut rng)).bind(&[Fetch::row(5)], &mut work(&mut rng)).0;
    let (first, second) = (query(), query());
    let mut counts = [0f64; 256];
    for (a, b) in bits::unpack(&first, 24).zip(bits::unpack(&second, 24)).take(1 << 14) {
        counts[(a.wrapping_sub(b) >> 16) as usize % 256] += 1.0;
    }
    let chi_squared: f64 = counts.iter().map(|count| (count - 64.0).powi(2) / 64.0).sum();
    assert!((170.0..360.0).contains(&chi_squared), "{chi_squared}");
}

#[test]
#[ignore = "a timing, for a quiet machine"]
fn first_and_last_rows_take_the_same_time() {
    const ROWS: u64 = 1 << 22;
    let geometry = Geometry::new(Shape::plain(ROWS, 256), [16384, 4, 24, 0]).unwrap();
    let (client, mut rng) = (Client::new(geometry, &[3; 32]), Rng::from_test_seed(1));
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..6000 {
        let class = rng.below(2);
        let (fetch, prepared) =
            ([Fetch::row(class * (ROWS - 1))], client.prepare(&mut work(&mut rng)));
        let start = std::time::Instant::now();
        let bound = prepared.bind(&fetch, &mut work(&mut rng));
        times[class as usize].push(start.elapsed().as_secs_f64());
        drop(bound);
    }
    // Welch's test on the faster half, where interruptions are absent.
    let mut all = times.concat();
    all.sort_by(f64::total_cmp);
    let [(a, spread_a), (b, spread_b)] = times.map(|mut times| {
        times.retain(|&time| time < all[all.len() / 2]);
        let count = times.len() as f64;
        let mean = times.iter().sum::<f64>() / count;
        (mean, times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / (count * count))
    });
    let t = (a - b) / (spread_a + spread_b).sqrt();
    println!("first row {:.2} us, last row {:.2} us, t = {t:.2}", a * 1e6, b * 1e6);
    assert!(t.abs() < 4.5);
}

#[test]
fn each_goal_chooses_its_geometry() {
    const GIB: u64 = 1 << 30;
    let table = |bytes: u64, row_bytes: u32| Shape::plain(bytes / u64::from(row_bytes), row_bytes);
    // The most KiB on the wire, and the most memory for each byte of the table.
    let cases = [
        (table(6 << 20, 1024), Goal::Balanced, 38, 4.0),
        (table(GIB, 256), Goal::Balanced, 90, 1.51),
        (table(GIB, 256), Goal::Time, 260, 1.13),
        (table(8 * GIB, 256), Goal::Time, 260, 1.13),
        (table(8 * GIB, 256), Goal::Bytes, 90, 4.0),
        (table(10_500_000_000, 1024), Goal::Balanced, 150, 1.33),
        (Shape::plain(10_000, 307_000), Goal::Balanced, 1269, 2.0),
        (Shape { tables: 384, ..Shape::plain(8192, 32) }, Goal::Balanced, 1562, 19.0),
    ];
    for (shape, goal, kib, memory) in cases {
        let offers = Packed.offers(&shape);
        let best =
            offers.iter().min_by(|a, b| a.cost.score(goal).total_cmp(&b.cost.score(goal))).unwrap();
        let fits = best.cost.sizes.query + best.cost.sizes.answer <= kib << 10
            && best.cost.memory_bytes as f64 <= memory * shape.bytes() as f64;
        assert!(fits, "{shape:?} {goal:?}: {best:?}");
    }
}

#[test]
fn a_sheet_reads_back_and_rebuilds_alone() {
    let mut table = served(Shape::plain(70, 300), [10, 4, 24, 0]);
    assert_eq!(Packed.sheet_rows(&table.setup), Ok(40));
    let mut rows = Packed.read_sheet(&table.setup, &table.segments, 1).unwrap();
    assert!(rows == table.bytes[40 * 300..]);

    rows[29 * 300] ^= 1;
    table.bytes[69 * 300] ^= 1;
    let sink = MemorySink::default();
    Packed.rebuild_sheet(&table.setup, &table.segments, 1, &rows, &sink).unwrap();
    table.segments.splice(2.., sink.into_segments());
    table.answerer = Packed.open(&table.setup, table.segments.clone()).unwrap();
    table.check_edges();
}

#[test]
fn merged_parameters_keep_the_higher_precision() {
    let [low, high] = [23, 24].map(|bits| Params(vec![4096, 4, bits, 0]));
    assert_eq!(Packed.merge_params(&low, &high), Ok(high.clone()));
    assert_eq!(Packed.merge_params(&high, &low), Ok(high));
    assert!(Packed.merge_params(&low, &Params(vec![24])).is_err());
}

#[test]
fn shards_give_the_answer_of_the_whole() {
    let table = served(Shape::plain(95, 300), [10, 4, 24, 0]);
    let query = random_bytes(Packed.sizes(&table.setup).unwrap().query, 2);
    let parts = [0, 1, 2].map(|index| {
        let shard = Shard { index, count: 3 };
        let held = table.segments.iter().skip(index as usize).step_by(3).cloned().collect();
        let answerer = Packed.open_shard(&table.setup, shard, held).unwrap();
        answerer.answer(&[Job { query: &query, keys: None }]).remove(0).unwrap()
    });
    let parts = parts.each_ref().map(Vec::as_slice);
    assert!(
        Packed.merge(&table.setup, &query, crate::engine::ALL_SHEETS, &parts)
            == table.answer(&query)
    );
    assert!(Packed.merge(&table.setup, &query, crate::engine::ALL_SHEETS, &parts[..2]).is_err());
}
