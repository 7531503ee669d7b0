use std::time::Instant;

use super::server::StoredCube;
use super::*;
use crate::ErrorKind;
use crate::engine::bfv::service::Evaluator;
use crate::engine::bfv::testing::{Exchange, assert_noise, open, planned};
use crate::engine::conformance::{Served, random_bytes, work};
use crate::engine::{Backend, Job};
use crate::math::Rng;
use crate::table::{Fetch, Params};

const VARIANTS: [(&str, Variant); 3] =
    [("sealpir", Variant::Seal), ("mulpir", Variant::Mul), ("xpir", Variant::X)];

/// A cube of 10-bit digits that is exactly full, with one row in each entry.
fn full_cube(variant: Variant, sides: [u64; 3], folded: u64) -> Setup {
    let row_bytes = variant.ring().degree() as u32;
    let shape = Shape::plain(sides.iter().product::<u64>() << folded, row_bytes);
    let params = Params(vec![10, sides[0], sides[1], sides[2], folded, 2, 21, 13]);
    Setup { shape, params, seed: [3; 32] }
}

/// Dropping a query's low bits leaves an error whose mean is not zero. Over a long side, that
/// would add up against a short last piece, were its mean not zero either.
#[test]
fn a_long_second_side_with_a_short_last_piece_comes_back() {
    let (shape, params) = (Shape::plain(200, 8192), Params(vec![16, 1, 200, 1, 0, 3, 27, 20]));
    let setup = Setup { shape, params, seed: [3; 32] };
    Served::with("xpir", setup, random_bytes(shape.bytes(), 1)).check(&[0, 199]);
}

#[test]
fn expansion_gives_the_unit_vectors_of_every_row() {
    let mut rng = Rng::from_test_seed(1);
    for (variant, sides) in
        [(Variant::Seal, [5, 3, 2]), (Variant::Seal, [8, 1, 1]), (Variant::Mul, [3, 2, 1])]
    {
        let cube = Cube::parse(variant, &full_cube(variant, sides, 0)).unwrap();
        for row in 0..cube.entries.count() {
            let Exchange { secret, keys, query } = Exchange::new(&cube, &[row], &mut rng);
            let [first, second, _] = sides;
            let ones =
                [row % first, first + row / first % second, first + second + row / first / second];
            let mut noise = Vec::new();
            for (selector, at) in cube.expand(query, &keys).iter().zip(0..) {
                let (plaintext, errors) = open(variant.ring(), &secret, selector, cube.t());
                assert_eq!(plaintext[0], u64::from(ones.contains(&at)), "row {row}, selector {at}");
                assert!(plaintext[1..].iter().all(|&x| x == 0));
                noise.extend(errors);
            }
            assert_eq!(noise.len(), cube.selectors() * variant.ring().degree());
            assert_noise(cube.selector_noise(cube.levels()), &noise, 2.0);
        }
    }
}

#[test]
fn every_row_of_a_folded_cube_comes_back() {
    for (sides, folded) in [([3, 1, 1], 3), ([1, 1, 1], 2), ([3, 2, 2], 1)] {
        let setup = full_cube(Variant::Seal, sides, folded);
        let (rows, bytes) = (setup.shape.rows, random_bytes(setup.shape.bytes(), 1));
        Served::with("sealpir", setup, bytes).check(&(0..rows).collect::<Vec<_>>());
    }
}

#[test]
fn every_row_comes_back_through_a_query_of_several_ciphertexts() {
    // Shares that are equal, that leave the last ciphertext short or empty, and that hold one selector.
    for (sides, folded, ciphertexts) in
        [([6, 1, 1], 1, 2), ([5, 3, 1], 0, 3), ([5, 1, 1], 2, 4), ([2, 2, 2], 0, 6)]
    {
        for (name, variant) in &VARIANTS[..2] {
            let mut setup = full_cube(*variant, sides, folded);
            setup.params.0.push(ciphertexts);
            let format = Cube::parse(*variant, &setup).unwrap().format();
            assert_eq!(format.query_count() as u64, ciphertexts);
            let (rows, bytes) = (setup.shape.rows, random_bytes(setup.shape.bytes(), 1));
            Served::with(name, setup, bytes).check(&(0..rows).collect::<Vec<_>>());
        }
    }
}

#[test]
fn several_ciphertexts_reach_further_in_one_dimension_than_one_can() {
    let shape = Shape::plain(1 << 20, 288);
    let offers = |ciphertexts| {
        let settings = [("dimensions".into(), 1), ("query-ciphertexts".into(), ciphertexts)];
        Variant::Seal.tuned_offers(&shape, &settings).unwrap()
    };
    assert!(offers(0).is_empty() && offers(1).is_empty() && offers(u64::MAX).is_empty());
    assert!(!offers(32).is_empty());
    for offer in offers(32) {
        let setup = Setup { shape, params: offer.params, seed: [3; 32] };
        assert_eq!(Cube::parse(Variant::Seal, &setup).unwrap().format().answers, 1);
    }
    for (variant, ciphertexts) in [(Variant::Seal, 0), (Variant::Seal, 8), (Variant::X, 2)] {
        let mut setup = full_cube(variant, [4, 3, 1], 0);
        setup.params.0.push(ciphertexts);
        assert_eq!(variant.sizes(&setup).unwrap_err().kind(), ErrorKind::InvalidManifest);
    }
}

#[test]
fn rows_of_several_parts_come_back_in_every_number_of_dimensions() {
    let shape = Shape::plain(13, 30_000);
    for (name, variant) in VARIANTS {
        for dimensions in 1..=3 {
            let setup = planned(name, shape, &[("dimensions", dimensions)]);
            let cube = Cube::parse(variant, &setup).unwrap();
            assert!(
                cube.later_sides().count() + 1 == dimensions as usize && cube.entries.parts > 1
            );
            Served::with(name, setup, random_bytes(shape.bytes(), 2)).check(&[5, 12]);
        }
    }
}

/// The planner leaves no slack, so these run at the limit of their noise.
#[test]
fn the_noise_estimate_holds_on_constant_and_single_column_tables() {
    let mut rng = Rng::from_test_seed(2);
    let shape = Shape::plain(4096, 256);
    let single_column: Vec<u8> =
        (0..shape.bytes()).map(|at| u8::from(at % 256 == 0) << 7).collect();
    let tables = [vec![0x80; single_column.len()], single_column];
    for (name, variant) in VARIANTS {
        for (dimensions, table) in (1..=3).zip(tables.iter().cycle()) {
            let setup = planned(name, shape, &[("dimensions", dimensions)]);
            let cube = Cube::parse(variant, &setup).unwrap();
            let served = Served::with(name, setup, table.clone());
            served.check(&[4095]);

            let stored =
                StoredCube { cube, matrix: cube.matrix_size().open(served.segments).unwrap() };
            let Exchange { secret, keys, query } = Exchange::new(&cube, &[4095], &mut rng);
            let errors = |result| open(variant.ring(), &secret, &result, cube.t()).1;
            let noise: Vec<_> =
                stored.evaluate(query, &keys).into_iter().flat_map(errors).collect();
            let estimate = cube.noises().last().unwrap();
            assert_noise(estimate, &noise, 2.5);
            let largest = noise.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
            assert!(largest < 6.0 * estimate.variance().sqrt(), "{name}: the tail is heavy");
        }
    }
}

#[test]
fn default_plans_keep_to_their_byte_budgets() {
    let sizes = |name, variant: Variant, shape| variant.sizes(&planned(name, shape, &[])).unwrap();
    let [seal, mul, x] =
        VARIANTS.map(|(name, variant)| sizes(name, variant, Shape::plain(1 << 20, 288)));
    assert!(seal.query + seal.answer <= 150_000 && seal.keys <= 1_500_000, "{seal:?}");
    assert!(mul.query + mul.answer <= 240_000, "{mul:?}");
    assert!(x.query >= 274 * seal.query && x.keys == 0, "{x:?}");
    assert!(sizes("mulpir", Variant::Mul, Shape::plain(20_000, 40 << 10)).answer <= 240_000);
}

#[test]
fn the_widest_rows_and_long_tables_have_offers() {
    for shape in [Shape::plain(100, Shape::MAX_ROW_BYTES), Shape::plain(1 << 30, 32)] {
        for (name, variant) in VARIANTS {
            assert!(variant.sizes(&planned(name, shape, &[])).is_ok());
        }
    }
    let unknown = Variant::Seal.tuned_offers(&Shape::plain(9, 9), &[("depth".into(), 2)]);
    assert!(unknown.unwrap_err().message().contains("it has dimensions"));
}

#[test]
fn parameters_that_could_give_a_wrong_row_are_refused() {
    let good = full_cube(Variant::Seal, [4, 3, 1], 1);
    let with = |at: usize, value| {
        let mut setup = good.clone();
        setup.params.0[at] = value;
        Variant::Seal.sizes(&setup).map_err(|error| error.kind())
    };
    assert!(with(1, 5).is_ok());
    // Too wide a digit, too few entries, too many selectors or levels, and too few bits sent.
    let bad =
        [(0, 20), (1, 3), (2, 0), (4, 0), (1, 4094), (4, 10), (5, 20), (5, 48), (6, 17), (7, 10)];
    for (at, value) in bad {
        assert_eq!(with(at, value), Err(ErrorKind::InvalidManifest), "{at} is {value}");
    }
}

#[test]
fn malformed_keys_are_refused_and_meaningless_ones_are_harmless() {
    let mut rng = Rng::from_test_seed(3);
    let serve = |name, variant, sides| {
        let setup = full_cube(variant, sides, 0);
        Served::with(name, setup.clone(), random_bytes(setup.shape.bytes(), 1))
    };
    let other_table = serve("sealpir", Variant::Seal, [2, 1, 1]);
    for (name, variant) in &VARIANTS[..2] {
        let table = serve(name, *variant, [2, 2, 1]);
        let good = table.querier.keys();
        let past_the_modulus = [&good[..good.len() - 6], &[0xff; 6]].concat();
        for bad in [&[], &good[..32], &good[1..], &[good, &[0]].concat(), &past_the_modulus] {
            let refusal = table.answerer.load_keys(bad).err().map(|error| error.kind());
            assert_eq!(refusal, Some(ErrorKind::InvalidQuery));
        }

        let prepared = table.querier.prepare(&mut work(&mut rng));
        let (query, _) = prepared.bind(&[Fetch::row(1)], &mut work(&mut rng));
        let answer = |keys| table.answerer.answer(&[Job { query: &query, keys }]).remove(0);
        assert_eq!(answer(other_table.keys.as_ref()).unwrap_err().kind(), ErrorKind::UnknownKeys);
        let zeros = table.answerer.load_keys(&vec![0; good.len()]).unwrap();
        assert!(zeros.memory_bytes >= 2 * good.len());
        assert_eq!(answer(Some(&zeros)).unwrap().len() as u64, table.sizes.answer);
    }
}

#[test]
fn two_queries_for_one_row_differ_by_uniform_values() {
    let mut rng = Rng::from_test_seed(4);
    let setup = full_cube(Variant::Seal, [2, 1, 1], 0);
    let querier = Variant::Seal.querier(&setup, Vec::new(), &mut work(&mut rng)).unwrap();
    let [first, second] = [(); 2].map(|()| {
        let prepared = querier.prepare(&mut work(&mut rng));
        let (query, _) = prepared.bind(&[Fetch::row(1)], &mut work(&mut rng));
        crate::math::bits::unpack(&query[32..], 46).collect::<Vec<_>>()
    });
    let mut counts = [0; 8];
    for (x, y) in first.iter().zip(second) {
        counts[(x.wrapping_sub(y) >> 43) as usize % 8] += 1;
    }
    assert!(counts.iter().all(|count| (420..=604).contains(count)), "{counts:?}");
}

/// `unasked bench` times the answer whole. This times the expansion within it.
#[test]
#[ignore = "a benchmark"]
fn expansion_times() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for rows in [1 << 16, 1 << 18, 1 << 20] {
        let setup = planned("sealpir", Shape::plain(rows, 288), &[]);
        let cube = Cube::parse(Variant::Seal, &setup).unwrap();
        let Exchange { keys, query, .. } = Exchange::new(&cube, &[0], &mut Rng::from_test_seed(5));
        let mut times = [(); 9].map(|()| {
            let start = Instant::now();
            assert_eq!(pool.install(|| cube.expand(query.clone(), &keys)).len(), cube.selectors());
            start.elapsed()
        });
        times.sort();
        println!("{rows} rows, {:?}: {:?}", setup.params, times[4]);
    }
}
