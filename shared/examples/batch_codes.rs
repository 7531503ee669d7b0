//! The batch codes that the SealPIR paper compares (its figures 5 and 15), beside ours.
//!
//! A batch code stores a table as codewords in buckets, so that a batch of rows can be read with at
//! most one codeword from each bucket. A server's work follows the codewords, and a client's bytes
//! follow the buckets. Each code here encodes a random table, schedules random batches, and decodes
//! every batch that it could schedule.
//!
//! ```text
//! cargo run --release --example batch_codes -- [ROWS] [TRIALS]
//! ```

#![allow(unused_crate_dependencies, reason = "the library uses them")]

use std::error::Error;
use std::time::{Duration, Instant};

use unasked_core::batch::{self, BucketRows};
use unasked_core::math::Rng;
use unasked_core::table::{FlatRows, Rows, Shape};

type Record = u128;
type Buckets = Vec<Vec<Record>>;

/// One codeword to fetch. A wanted row is the XOR of the codewords that name it.
struct Read {
    /// The row's number within the batch.
    wanted: usize,
    bucket: usize,
    position: usize,
}

trait BatchCode {
    fn encode(&self, table: &[Record]) -> Buckets;

    /// Gives `None` if it finds no way to read these rows of a table that has `length`.
    fn schedule(&self, length: usize, rows: &[usize], rng: &mut Rng) -> Option<Vec<Read>>;
}

/// A whole copy of the table for each row of the batch.
struct Replication(usize);

impl BatchCode for Replication {
    fn encode(&self, table: &[Record]) -> Buckets {
        vec![table.to_vec(); self.0]
    }

    fn schedule(&self, _: usize, rows: &[usize], _: &mut Rng) -> Option<Vec<Read>> {
        let read = |(wanted, &position)| Read { wanted, bucket: wanted, position };
        (rows.len() <= self.0).then(|| rows.iter().enumerate().map(read).collect())
    }
}

/// The code of Ishai, Kushilevitz, Ostrovsky and Sahai, for `2^levels` rows. Each level stores a
/// table as its two halves and their XOR.
struct Subcube {
    levels: u32,
}

impl BatchCode for Subcube {
    fn encode(&self, table: &[Record]) -> Buckets {
        let split = |bucket: Vec<Record>| {
            let (left, right) = bucket.split_at(bucket.len().div_ceil(2));
            let mut right = right.to_vec();
            right.resize(left.len(), 0);
            let both = left.iter().zip(&right).map(|(x, y)| x ^ y).collect();
            [left.to_vec(), right, both]
        };
        (0..self.levels)
            .fold(vec![table.to_vec()], |buckets, _| buckets.into_iter().flat_map(split).collect())
    }

    /// A level takes a bucket's reads in pairs. If both want the same half, the second reads the
    /// other half and the XOR instead, so each of the three parts gets at most half of them.
    fn schedule(&self, mut length: usize, rows: &[usize], _: &mut Rng) -> Option<Vec<Read>> {
        let read = |(wanted, &position)| Read { wanted, bucket: 0, position };
        let mut reads: Vec<_> = rows.iter().enumerate().map(read).collect();
        for _ in 0..self.levels {
            length = length.div_ceil(2);
            let mut next = Vec::new();
            for pair in reads.chunk_by(|x, y| x.bucket == y.bucket).flat_map(|run| run.chunks(2)) {
                let mut taken = None;
                for &Read { wanted, bucket, position } in pair {
                    let (half, position) = (position / length, position % length);
                    let parts = if taken == Some(half) { &[1 - half, 2][..] } else { &[half] };
                    let read = |part| Read { wanted, bucket: 3 * bucket + part, position };
                    next.extend(parts.iter().map(read));
                    taken = Some(half);
                }
            }
            next.sort_by_key(|read| read.bucket);
            reads = next;
        }
        (rows.len() <= 1 << self.levels).then_some(reads)
    }
}

/// Reverse hashing: the server stores each row in all of its bins, and the client chooses among them.
/// A client would have to download this map, or compute it.
struct Bins {
    /// Each row's distinct bins, with its position in each.
    places: Vec<Vec<(usize, usize)>>,
    lengths: Vec<usize>,
}

impl Bins {
    fn new(rows: usize, bins: usize, ways: usize, rng: &mut Rng) -> Self {
        let mut lengths = vec![0; bins];
        let mut place = |bin: usize| {
            lengths[bin] += 1;
            (bin, lengths[bin] - 1)
        };
        let places =
            (0..rows).map(|_| distinct(ways, bins, rng).into_iter().map(&mut place).collect());
        Self { places: places.collect(), lengths }
    }

    fn fill(&self, table: &[Record]) -> Buckets {
        let mut bins = vec![Vec::new(); self.lengths.len()];
        for (&record, places) in table.iter().zip(&self.places) {
            places.iter().for_each(|&(bin, _)| bins[bin].push(record));
        }
        bins
    }
}

/// Each wanted row takes the least loaded of its bins, and a second code lets a bin serve several.
struct LeastLoaded<Inner> {
    bins: Bins,
    inner: Inner,
}

impl<Inner: BatchCode> BatchCode for LeastLoaded<Inner> {
    fn encode(&self, table: &[Record]) -> Buckets {
        self.bins.fill(table).iter().flat_map(|bin| self.inner.encode(bin)).collect()
    }

    fn schedule(&self, _: usize, rows: &[usize], rng: &mut Rng) -> Option<Vec<Read>> {
        let mut loads = vec![Vec::new(); self.bins.lengths.len()];
        for (wanted, &row) in rows.iter().enumerate() {
            let places = self.bins.places[row].iter();
            let &(bin, position) = places.min_by_key(|&&(bin, _)| loads[bin].len())?;
            loads[bin].push((wanted, position));
        }
        let (mut reads, buckets_each) = (Vec::new(), self.inner.encode(&[]).len());
        for (bin, load) in loads.into_iter().enumerate() {
            let (owners, positions): (Vec<_>, Vec<_>) = load.into_iter().unzip();
            for read in self.inner.schedule(self.bins.lengths[bin], &positions, rng)? {
                let bucket = bin * buckets_each + read.bucket;
                reads.push(Read { wanted: owners[read.wanted], bucket, ..read });
            }
        }
        Some(reads)
    }
}

/// The paper's own code: a row that finds its bins full evicts one of their rows at random.
struct Cuckoo(Bins);

impl BatchCode for Cuckoo {
    fn encode(&self, table: &[Record]) -> Buckets {
        self.0.fill(table)
    }

    fn schedule(&self, _: usize, rows: &[usize], rng: &mut Rng) -> Option<Vec<Read>> {
        const MAX_EVICTIONS: usize = 500;
        let mut reads: Vec<Option<Read>> = self.0.lengths.iter().map(|_| None).collect();
        for first in 0..rows.len() {
            let mut wanted = first;
            (0..=MAX_EVICTIONS).find(|_| {
                let places = &self.0.places[rows[wanted]];
                let empty = places.iter().find(|&&(bin, _)| reads[bin].is_none());
                let &(bucket, position) =
                    empty.unwrap_or_else(|| &places[rng.below(places.len() as u64) as usize]);
                let evicted = reads[bucket].replace(Read { wanted, bucket, position });
                evicted.map(|evicted| wanted = evicted.wanted).is_none()
            })?;
        }
        Some(reads.into_iter().flatten().collect())
    }
}

/// The code and the scheduler of `--batch`. It needs no map, and its time does not depend on the rows.
struct Striped {
    code: batch::Code,
    buckets: u32,
}

impl Striped {
    fn new(buckets: u32) -> Self {
        Self { code: batch::Code::new(buckets, &[7; 32]), buckets }
    }
}

impl BatchCode for Striped {
    fn encode(&self, table: &[Record]) -> Buckets {
        let shape = Shape::plain(table.len() as u64, size_of::<Record>() as u32);
        let rows =
            BucketRows::new(&self.code, FlatRows { shape, bytes: bytemuck::cast_slice(table) });
        let stripes = shape.rows.div_ceil(u64::from(self.buckets / 3));
        let record = |bucket, stripe| bytemuck::pod_read_unaligned(rows.row(bucket, stripe));
        let bucket = |bucket| (0..stripes).map(|stripe| record(bucket, stripe)).collect();
        (0..self.buckets).map(bucket).collect()
    }

    fn schedule(&self, _: usize, rows: &[usize], _: &mut Rng) -> Option<Vec<Read>> {
        let places = self.code.places(&rows.iter().map(|&row| row as u64).collect::<Vec<_>>());
        let read = |(wanted, place): (usize, Option<(u32, u64)>)| {
            place.map(|(bucket, at)| Read {
                wanted,
                bucket: bucket as usize,
                position: at as usize,
            })
        };
        places.into_iter().enumerate().map(read).collect()
    }
}

/// So many different numbers below `bound`.
fn distinct(count: usize, bound: usize, rng: &mut Rng) -> Vec<usize> {
    let mut numbers = Vec::with_capacity(count);
    while numbers.len() < count {
        let number = rng.below(bound as u64) as usize;
        if !numbers.contains(&number) {
            numbers.push(number);
        }
    }
    numbers
}

/// A code, with the copies of the table and the buckets that its formula gives.
struct Entrant {
    name: String,
    code: Box<dyn BatchCode>,
    copies: f64,
    buckets: usize,
    fails: Fails,
}

enum Fails {
    Never,
    Rarely,
    Mostly,
}

fn entrants(rows: usize, keys: usize, rng: &mut Rng) -> Vec<Entrant> {
    fn entrant(name: &str, code: impl BatchCode + 'static, copies: f64, buckets: usize) -> Entrant {
        Entrant { name: name.into(), code: Box::new(code), copies, buckets, fails: Fails::Rarely }
    }
    let certain = |entrant| Entrant { fails: Fails::Never, ..entrant };
    let mut bins = |bins, ways| Bins::new(rows, bins, ways, rng);
    // Bins are copied as often as the usual bounds on the fullest one ask: 3 ln k / ln ln k with
    // one choice, and log2 ln k + 1 with two.
    let (levels, ln) = (keys.ilog2(), (keys as f64).ln());
    let [one, two] = [3.0 * ln / ln.ln(), ln.log2() + 1.0].map(|load| load.ceil() as usize);
    let [sharding, copied_sharding, two_choice] = [(1, 1), (1, one), (2, two)]
        .map(|(ways, copies)| LeastLoaded { bins: bins(keys, ways), inner: Replication(copies) });
    let hybrid = LeastLoaded { bins: bins(keys, 2), inner: Subcube { levels: 2 } };
    let (theirs, ours) = (keys * 3 / 2, batch::buckets_for(keys as u32, keys as u32));
    vec![
        certain(entrant("Replication", Replication(keys), keys as f64, keys)),
        certain(entrant(
            "Subcube",
            Subcube { levels },
            1.5f64.powi(levels as i32),
            3usize.pow(levels),
        )),
        Entrant { fails: Fails::Mostly, ..entrant("Sharding", sharding, 1.0, keys) },
        entrant("Sharding, with copies", copied_sharding, one as f64, one * keys),
        entrant("Two-choice, with copies", two_choice, 2.0 * two as f64, two * keys),
        entrant("Pung's hybrid", hybrid, 4.5, 9 * keys),
        entrant("Cuckoo", Cuckoo(bins(theirs, 3)), 3.0, theirs),
        entrant("Ours", Striped::new(ours), 3.0, ours as usize),
    ]
}

fn measure(entrant: &Entrant, table: &[Record], keys: usize, trials: u32, rng: &mut Rng) {
    let (Entrant { name, code, .. }, start) = (entrant, Instant::now());
    let buckets = code.encode(table);
    let (encoding, codewords) = (start.elapsed(), buckets.iter().map(Vec::len).sum::<usize>());
    // Padding adds less than one codeword to a bucket.
    let padding = codewords as f64 - entrant.copies * table.len() as f64;
    assert_eq!(buckets.len(), entrant.buckets, "{name}");
    assert!((0.0..buckets.len() as f64).contains(&padding), "{name} has {codewords} codewords");

    let (mut failures, mut scheduling) = (0, Duration::ZERO);
    for _ in 0..trials {
        let (rows, start) = (distinct(keys, table.len(), rng), Instant::now());
        let reads = code.schedule(table.len(), &rows, rng);
        scheduling += start.elapsed();
        failures += u32::from(reads.is_none());
        let Some(reads) = reads else { continue };
        let (mut decoded, mut used) = (vec![0; keys], vec![false; buckets.len()]);
        for Read { wanted, bucket, position } in reads {
            assert!(!std::mem::replace(&mut used[bucket], true), "{name} reads a bucket twice");
            decoded[wanted] ^= buckets[bucket][position];
        }
        assert!(rows.iter().map(|&row| table[row]).eq(decoded), "{name} decodes a wrong row");
    }
    let as_expected = match entrant.fails {
        Fails::Never => failures == 0,
        Fails::Rarely => failures <= 2 + trials / 100,
        Fails::Mostly => failures > trials / 2,
    };
    assert!(as_expected, "{name} failed {failures} times");
    println!(
        "| {name} | {keys} | {:.1} n | {} | {failures} | {encoding:.1?} | {:.1?} |",
        codewords as f64 / table.len() as f64,
        buckets.len(),
        scheduling / trials,
    );
}

fn main() -> Result<(), Box<dyn Error>> {
    const USAGE: &str = "usage: batch_codes [ROWS] [TRIALS], with 1,024 to 1,048,576 rows";
    let number = |position, default: u32| match std::env::args().nth(position) {
        Some(text) => text.parse().or(Err(USAGE)),
        None => Ok(default),
    };
    let (rows, trials) = (number(1, 1 << 16)?, number(2, 2000)?);
    if !(1 << 10..=1 << 20).contains(&rows) || trials == 0 {
        return Err(USAGE.into());
    }
    let rng = &mut Rng::from_test_seed(1);
    let table: Vec<_> =
        (0..rows).map(|_| Record::from(rng.word()) << 64 | Record::from(rng.word())).collect();
    println!("A table of n = {rows} rows, and {trials} random batches for each code.\n");
    println!("| Code | Keys | Codewords | Buckets | Failed | Encoding | A schedule |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for keys in [16, 64, 256] {
        for entrant in entrants(table.len(), keys, rng) {
            measure(&entrant, &table, keys, trials, rng);
        }
    }
    Ok(())
}
