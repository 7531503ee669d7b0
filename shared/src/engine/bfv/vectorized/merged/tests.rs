use super::*;
use crate::ErrorKind;
use crate::engine::Engine;
use crate::engine::bfv::service::Evaluator;
use crate::engine::bfv::testing::{Exchange, assert_noise, open, planned};
use crate::engine::bfv::vectorized::Vectorized;
use crate::engine::conformance::{Served, random_bytes};
use crate::math::Rng;

fn in_cycles(length: u64, tables: u32, rows: u64, row_bytes: u32) -> Setup {
    let shape = Shape { tables, ..Shape::plain(rows, row_bytes) };
    planned("vectorized", shape, &[("dimensions", 3), ("lane-slots", length)])
}

#[test]
fn every_coordinate_comes_back_from_full_and_partial_cubes() {
    for (length, rows, row_bytes) in [(2, 8, 2), (4, 64, 7), (8, 130, 3), (4, 128, 1), (16, 1, 9)] {
        // Neighbouring tables fetch neighbouring rows, so two queries cover them all.
        let setup = in_cycles(length, 2 * rows as u32 + 1, rows, row_bytes);
        let table = random_bytes(setup.shape.bytes(), 1);
        Served::with("vectorized", setup, table).check(&[0, rows - 1]);
    }
}

#[test]
fn results_of_several_groups_merge_into_as_few_ciphertexts_as_hold_them() {
    let setup = in_cycles(8, 2050, 70, 6);
    let cube = Merged::parse(&setup).unwrap();
    let format = cube.format();
    assert_eq!((cube.groups(), cube.results(), format.query_count(), format.answers), (3, 9, 9, 2));
    let table = random_bytes(setup.shape.bytes(), 2);
    Served::with("vectorized", setup, table).check(&[69]);
}

/// The planner leaves no slack, so these run at the limit of their noise.
#[test]
fn the_noise_estimate_holds_on_a_constant_table() {
    for (length, rows) in [(4, 64), (16, 600)] {
        let setup = in_cycles(length, 120, rows, 2 * length as u32);
        let (cube, table) = (Merged::parse(&setup).unwrap(), vec![0x80; setup.shape.bytes() as _]);
        let served = Served::with("vectorized", setup, table);
        served.check(&[rows - 1]);

        let wanted: Vec<_> = (0..120).map(|table| table % rows).collect();
        let Exchange { secret, keys, query } =
            Exchange::new(&cube, &wanted, &mut Rng::from_test_seed(1));
        let answer = cube.open(&served.segments).unwrap().evaluate(query, &keys);
        let noise = open(RING, &secret, &answer[0], T).1;
        assert_noise(cube.noise(), &noise, 2.0);
        let largest = noise.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
        assert!(largest < 6.0 * cube.noise().variance().sqrt(), "the tail is heavy");
    }
}

#[test]
fn only_a_setting_gives_this_form_and_it_keeps_to_its_byte_budget() {
    // The buckets of 1,024 keys among 2^22 records.
    let shape = Shape { tables: 1428, ..Shape::plain(8812, 32) };
    let sizes = Vectorized.sizes(&planned("vectorized", shape, &[("dimensions", 3)])).unwrap();
    assert!(sizes.query + sizes.answer <= 2_000_000, "{sizes:?}");
    assert_ne!(planned("vectorized", shape, &[]).params.0.len(), PARAMS);
}

#[test]
fn parameters_that_could_give_a_wrong_row_are_refused() {
    let with = |at: usize, value| {
        let mut setup = in_cycles(4, 9, 64, 16);
        setup.params.0[at] = value;
        Vectorized.sizes(&setup).map_err(|error| error.kind())
    };
    assert!(with(1, 0).is_ok());
    // Cycles out of range, too few entries, and too few bits sent.
    for (at, value) in [(0, 0), (0, 9), (0, 1 << 16), (0, 1), (1, 40), (2, 30), (2, 96), (3, 22)] {
        assert_eq!(with(at, value), Err(ErrorKind::InvalidManifest), "{at} is {value}");
    }
}
