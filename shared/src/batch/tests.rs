use super::bound::log2_failure;
use super::schedule::Schedule;
use super::*;
use crate::math::Rng;
use crate::table::{FlatRows, Rows};

fn is_scheduled(buckets: u32, items: &[[u16; 3]]) -> bool {
    let mut schedule = Schedule::new(buckets);
    items.iter().for_each(|&choices| schedule.add(choices));
    let owners: Vec<_> = schedule.into_owners().collect();
    assert!(owners.iter().all(|&(bucket, item)| items[item].contains(&(bucket as u16))));
    owners.len() == items.len()
}

/// The share of random batches, of distinct rows of one real table, that have no schedule.
fn simulate(keys: u32, buckets: u32, trials: u32) -> f64 {
    let code = Code::new(buckets, &[3; 32]);
    let table: Vec<_> = (0..1 << 14).map(|row| code.locate(row).1).collect();
    let mut rows: Vec<usize> = (0..table.len()).collect();
    let mut rng = Rng::from_test_seed(keys.into());
    let mut fails = || {
        let mut draw = |at: usize| {
            let other = at + rng.below((table.len() - at) as u64) as usize;
            rows.swap(at, other);
            table[rows[at]]
        };
        !is_scheduled(buckets, &(0..keys as usize).map(&mut draw).collect::<Vec<_>>())
    };
    (0..trials).filter(|_| fails()).count() as f64 / f64::from(trials)
}

#[test]
fn each_row_lies_where_the_client_looks_with_no_slack() {
    for (rows, buckets) in [(1, 3), (2, 12), (100, 12), (101, 30), (1000, 384)] {
        let bytes: Vec<u8> = (1..=rows as u16).flat_map(u16::to_le_bytes).collect();
        let table = FlatRows { shape: Shape::plain(rows, 2), bytes: &bytes };
        let code = Code::new(buckets, &[5; 32]);
        let spread = BucketRows::new(&code, table);
        for row in 0..rows {
            let (position, [a, b, c]) = code.locate(row);
            assert!(a != b && b != c && a != c);
            assert!(
                [a, b, c].iter().all(|&at| spread.row(at.into(), position) == table.row(0, row))
            );
        }
        assert!(code::stripes(rows, buckets) * u64::from(buckets) < 3 * rows + u64::from(buckets));
    }
}

#[test]
fn a_schedule_is_found_exactly_when_one_exists() {
    let mut rng = Rng::from_test_seed(6);
    let mut impossible = 0;
    for _ in 0..2000 {
        let items: Vec<[u16; 3]> = (0..7).map(|_| [(); 3].map(|()| rng.below(7) as u16)).collect();
        // Hall's condition: every set of items has as many buckets between them.
        let exists = (0u32..1 << 7).all(|set| {
            let chosen = items.iter().enumerate().filter(|(at, _)| set >> at & 1 == 1);
            let buckets = chosen.flat_map(|(_, item)| item).fold(0u32, |all, at| all | 1 << at);
            buckets.count_ones() >= set.count_ones()
        });
        assert_eq!(is_scheduled(7, &items), exists);
        impossible += usize::from(!exists);
    }
    assert!((100..1900).contains(&impossible));
}

#[test]
fn bucket_counts_meet_their_targets() {
    let counts = [2, 4, 16, 64, 255, 256, 512, 1024, 4096].map(|keys| {
        let buckets = buckets_for(keys, keys);
        assert!(log2_failure(keys, buckets) <= if keys < 256 { -20.0 } else { -40.0 });
        buckets
    });
    assert_eq!(counts, [3, 12, 33, 99, 360, 381, 729, 1428, 5625]);
}

/// The real rates are too small to see, so this compares with too few buckets.
#[test]
fn the_bound_lies_above_the_simulated_rate() {
    for (keys, buckets) in [(4, 6), (6, 6), (8, 9), (16, 18)] {
        let (rate, bound) = (simulate(keys, buckets, 40_000), log2_failure(keys, buckets).exp2());
        assert!(rate > 0.0 && rate < bound * 1.3, "{keys} in {buckets}: {rate} against {bound}");
    }
    assert_eq!(simulate(16, buckets_for(16, 16), 20_000), 0.0);
    assert_eq!(simulate(256, buckets_for(256, 256), 1000), 0.0);
}

#[test]
#[ignore = "slow"]
fn simulation_table() {
    let crowded = [(4, 6), (8, 12), (16, 21), (16, 24), (64, 75), (256, 288)];
    for (keys, buckets) in
        crowded.into_iter().chain([4, 16, 64, 256].map(|k| (k, buckets_for(k, k))))
    {
        let trials = (1 << 23) / keys.max(8);
        let (rate, bound) = (simulate(keys, buckets, trials), log2_failure(keys, buckets));
        let failures = rate * f64::from(trials);
        println!(
            "{keys} keys, {buckets} buckets: {failures} of {trials} failed; bound 2^{bound:.1}"
        );
        let allowed = bound.exp2() * f64::from(trials);
        assert!(failures <= allowed + 4.0 * allowed.sqrt());
    }
}

#[test]
fn a_row_wanted_twice_is_fetched_once() {
    let wanted = [Fetch::row(9), Fetch::default(), Fetch::row(9), Fetch::row(2)];
    for (buckets, fetches, places) in [(12, 1, 12), (0, 1, 5), (0, 2, 6)] {
        let batching = Batching { keys: 5, buckets, fetches, per_table: false };
        let Arrangement { fetches, sources } = batching.arrange(1, &[0; 32], &wanted);
        assert_eq!(fetches.len(), places);
        assert_eq!(fetches.iter().filter(|fetch| !fetch.rows.is_empty()).count(), 2);
        assert!(sources.iter().all(Option::is_some));
        assert!(sources[0] == sources[2] && sources[0] != sources[3]);
    }
}
