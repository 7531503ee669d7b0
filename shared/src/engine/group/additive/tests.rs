use std::collections::HashSet;

use super::{Additive, DamgardJurik, ElGamal};
use crate::ErrorKind;
use crate::engine::group::ModulusSize;
use crate::engine::group::testing::{answer, check_lookup, serve, setup};
use crate::engine::{Backend, Engine, Work};
use crate::math::Rng;
use crate::table::{Fetch, Shape};

const ELGAMAL: Additive<ElGamal> = Additive(ElGamal);
const DAMGARD_JURIK: Additive<DamgardJurik> = Additive(DamgardJurik(ModulusSize::DEFAULT));

#[test]
fn elgamal_fetches_from_ragged_cubes_of_each_dimension() {
    for row in 0..7 {
        check_lookup(&ELGAMAL, &setup(Shape::plain(7, 5), &[3, 3]), &[row]);
        check_lookup(&ELGAMAL, &setup(Shape::plain(7, 3), &[1, 3, 3]), &[row]);
    }
    check_lookup(&ELGAMAL, &setup(Shape::plain(13, 1), &[2, 2, 2, 2]), &[12]);
}

#[test]
fn damgard_jurik_fetches_through_three_levels() {
    check_lookup(&DAMGARD_JURIK, &setup(Shape::plain(9, 150), &[2048, 2, 2, 2, 2]), &[7]);
}

#[test]
fn no_two_ciphertexts_of_two_queries_are_alike() {
    fn check(engine: &dyn Engine, params: &[u64], piece_bytes: usize) {
        let work = &mut Work { rng: &mut Rng::from_test_seed(1), progress: &|_| {} };
        let client = engine.querier(&setup(Shape::plain(4, 1), params), Vec::new(), work).unwrap();
        let queries =
            [(); 2].map(|()| client.prepare(work).bind(&[Fetch::row(2)], work).0).concat();
        let pieces: HashSet<_> = queries.chunks(piece_bytes).collect();
        assert_eq!(pieces.len(), queries.len() / piece_bytes);
    }
    check(&ELGAMAL, &[1, 4], 32);
    check(&DAMGARD_JURIK, &[2048, 1, 4], 256);
}

#[test]
fn invalid_group_elements_are_refused() {
    let elgamal = setup(Shape::plain(2, 2), &[1, 2]);
    let refusal = answer(&*serve(&ELGAMAL, &elgamal, &[1; 4]), &[0xff; 128]).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::InvalidQuery);

    let work = &mut Work { rng: &mut Rng::from_test_seed(2), progress: &|_| {} };
    let prepared = ELGAMAL.querier(&elgamal, Vec::new(), work).unwrap().prepare(work);
    let (_, pending) = prepared.bind(&[Fetch::row(0)], work);
    assert_eq!(pending.decode(&[0xff; 64], work).unwrap_err().kind(), ErrorKind::InvalidAnswer);

    let server = serve(&DAMGARD_JURIK, &setup(Shape::plain(2, 2), &[2048, 1, 2]), &[1; 4]);
    for fill in [0, 0xfe, 0xff] {
        let refusal = answer(&*server, &[fill; 256 + 2 * 512]).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidQuery);
    }
}

#[test]
fn hostile_setups_are_refused() {
    let plain = Shape::plain(100, 32);
    let cases: [(&dyn Engine, Shape, &[u64]); 11] = [
        (&ELGAMAL, plain, &[]),
        (&ELGAMAL, plain, &[100]),
        (&ELGAMAL, plain, &[0, 100]),
        (&ELGAMAL, plain, &[1, 99]),
        (&ELGAMAL, plain, &[1, u64::MAX]),
        (&ELGAMAL, plain, &[1, 5, 5, 2, 2]),
        (&ELGAMAL, Shape::plain(1 << 20, 1), &[1, 1 << 20]),
        (&ELGAMAL, Shape::plain(1000, 1000), &[1, 10, 10, 10]),
        (&ELGAMAL, Shape { fetches: 2, ..plain }, &[1, 100]),
        (&DAMGARD_JURIK, plain, &[512, 1, 100]),
        (&DAMGARD_JURIK, Shape::plain(2000, 1), &[3072, 1, 2000]),
    ];
    for (engine, shape, params) in cases {
        let refusal = engine.sizes(&setup(shape, params)).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidManifest);
    }
}

#[test]
fn offers_reach_the_stated_size_and_no_further() {
    for backend in [&ELGAMAL as &dyn Backend, &DAMGARD_JURIK] {
        for row_bytes in [1, 256, 16 << 10] {
            let rows = backend.max_bytes() / u64::from(row_bytes);
            assert!(!backend.offers(&Shape::plain(rows, row_bytes)).is_empty());
            assert!(backend.offers(&Shape::plain(rows + 1, row_bytes)).is_empty());
        }
    }
}
