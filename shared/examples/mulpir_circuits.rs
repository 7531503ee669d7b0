//! The three ways to select a record in appendix B of the MulPIR paper, on our BFV.
//!
//! Each fetches records from a table of 256, through real messages, and counts what the server did.
//! Every selector is sent as a ciphertext of its own, as in the appendix. The engine `mulpir` uses
//! successive multiplication, and also compresses its selectors into one ciphertext.
//!
//! ```text
//! cargo run --release --example mulpir_circuits
//! ```

#![allow(unused_crate_dependencies, reason = "the library uses them")]

use std::cell::Cell;
use std::time::Instant;

use unasked_core::engine::bfv_scheme::{
    Ciphertext, Coefficients, KeyKind, KeySwitchingKey, MULTIPLICATIVE, Multiplier, Ntt, Poly,
    Precision, Ring, SecretKey, Seed, write_rounded,
};
use unasked_core::math::Rng;

const RING: &Ring = &MULTIPLICATIVE;
const INDEX_BITS: u32 = 8;
const RECORDS: usize = 1 << INDEX_BITS;
/// The plaintext modulus. It is this small so that the noise of three products in a row fits.
const T: u64 = 16;
const PRECISION: Precision = Precision { a_bits: 15, b_bits: 7 };

#[derive(Clone, Copy, Debug)]
enum Circuit {
    /// B.1. The client sends the bits of the index, and the server compares them with every index.
    Equality,
    /// B.2. The client sends a selection vector for each dimension, and the server applies each in turn.
    Successive { dimensions: u32 },
    /// B.3. From the same query, the server first rebuilds the one long selection vector.
    Reconstruction { dimensions: u32 },
}

impl Circuit {
    /// What the client encrypts.
    fn query(self, index: usize) -> Vec<bool> {
        match self {
            Self::Equality => (0..INDEX_BITS).map(|bit| index >> bit & 1 == 1).collect(),
            Self::Successive { dimensions } | Self::Reconstruction { dimensions } => {
                let side = side(dimensions);
                let coordinates = (0..dimensions).map(|at| index / side.pow(at) % side);
                coordinates.flat_map(|wanted| (0..side).map(move |at| at == wanted)).collect()
            }
        }
    }

    /// The depth and the number of products of ciphertexts, worked out on paper.
    fn expected(self) -> (u32, usize) {
        match self {
            Self::Equality => (INDEX_BITS.ilog2(), RECORDS * (INDEX_BITS as usize - 1)),
            Self::Successive { dimensions } => {
                (dimensions - 1, (1..dimensions).map(|at| RECORDS / side(dimensions).pow(at)).sum())
            }
            Self::Reconstruction { dimensions } => {
                let level = |level| (dimensions >> level) as usize * side(dimensions >> level);
                (dimensions.ilog2(), (1..=dimensions.ilog2()).map(level).sum())
            }
        }
    }
}

fn side(dimensions: u32) -> usize {
    1 << (INDEX_BITS / dimensions)
}

/// A ciphertext, and the most products of ciphertexts on any path to it.
#[derive(Clone)]
struct Wire {
    value: Ciphertext,
    depth: u32,
}

struct Server {
    records: Vec<Poly<Ntt>>,
    square_key: KeySwitchingKey,
    products: Cell<usize>,
}

impl Server {
    fn answer(&self, circuit: Circuit, query: &[Wire]) -> Wire {
        match circuit {
            Circuit::Equality => {
                let negated: Vec<_> = query.iter().map(not).collect();
                let equals = |index: usize| {
                    let agrees = |bit: usize| if index >> bit & 1 == 1 { query } else { &negated };
                    let bits = (0..query.len()).map(|bit| vec![agrees(bit)[bit].clone()]);
                    self.tensor(bits.collect()).remove(0)
                };
                scan(&(0..RECORDS).map(equals).collect::<Vec<_>>(), &self.records)
            }
            Circuit::Successive { dimensions } => {
                let side = side(dimensions);
                let (first, later) = query.split_at(side);
                let mut results: Vec<_> =
                    self.records.chunks(side).map(|run| scan(first, run)).collect();
                for selectors in later.chunks(side) {
                    results = results.chunks(side).map(|run| self.dot(selectors, run)).collect();
                }
                results.remove(0)
            }
            Circuit::Reconstruction { dimensions } => {
                let vectors = query.chunks(side(dimensions)).map(<[Wire]>::to_vec);
                scan(&self.tensor(vectors.collect()), &self.records)
            }
        }
    }

    /// The tensor product of some vectors, by a binary tree. The first one's index moves fastest.
    fn tensor(&self, mut vectors: Vec<Vec<Wire>>) -> Vec<Wire> {
        if vectors.len() == 1 {
            return vectors.remove(0);
        }
        let high = self.tensor(vectors.split_off(vectors.len() / 2));
        let low = self.tensor(vectors);
        high.chunks(1).flat_map(|x| low.chunks(1).map(|y| self.dot(x, y))).collect()
    }

    /// The inner product of two vectors of ciphertexts.
    fn dot(&self, left: &[Wire], right: &[Wire]) -> Wire {
        self.products.set(self.products.get() + left.len());
        let multipliers: Vec<_> = left.iter().map(|x| Multiplier::new(RING, &x.value)).collect();
        let others: Vec<_> = right.iter().map(|y| y.value.clone()).collect();
        let value = Multiplier::inner_product(&multipliers, &others, T, &self.square_key);
        Wire { value, depth: 1 + deepest(left).max(deepest(right)) }
    }
}

/// The inner product of selectors with plain records.
fn scan(selectors: &[Wire], records: &[Poly<Ntt>]) -> Wire {
    let mut value = Ciphertext::zero(RING);
    value.add_plain_products(&selectors.iter().map(|x| &x.value).zip(records).collect::<Vec<_>>());
    Wire { value, depth: deepest(selectors) }
}

fn deepest(wires: &[Wire]) -> u32 {
    wires.iter().map(|wire| wire.depth).max().unwrap_or(0)
}

/// `1 - bit`, which needs no product.
fn not(bit: &Wire) -> Wire {
    let mut one = Ciphertext { a: Poly::zero(&RING.q), b: scaled(true).into_ntt() };
    let mut difference = bit.value.clone();
    one.butterfly(&mut difference);
    Wire { value: difference, ..*bit }
}

/// A bit as a ciphertext's body holds it: times `Q / T`.
fn scaled(bit: bool) -> Poly<Coefficients> {
    let mut poly = Poly::zero(&RING.q);
    for (prime, limb) in poly.limbs_mut() {
        limb[0] = prime.reduce(RING.q.product() / u128::from(T) * u128::from(bit));
    }
    poly
}

/// A query's bytes: a seed for the masks, and then each body.
fn encrypt(secret: &SecretKey, bits: &[bool], rng: &mut Rng) -> Vec<u8> {
    let seed = Seed::fresh(rng);
    let mut bytes = seed.0.to_vec();
    for (at, &bit) in bits.iter().enumerate() {
        let mut body = secret.encrypt_zero(&seed, at, rng);
        body.add(&scaled(bit));
        write_rounded(RING, body, 0, &mut bytes);
    }
    bytes
}

fn split_seed(message: &[u8]) -> (Seed, &[u8]) {
    let (seed, rest) = message.split_first_chunk().expect("the message starts with a seed");
    (Seed(*seed), rest)
}

fn parse(query: &[u8]) -> Vec<Wire> {
    let (seed, bodies) = split_seed(query);
    let read = |(at, body)| Wire { value: Ciphertext::read(RING, &seed, at, body, 0), depth: 0 };
    bodies.chunks(RING.q.poly_bytes()).enumerate().map(read).collect()
}

fn main() -> unasked_core::Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().expect("no pool is running yet");
    let rng = &mut Rng::from_system()?;
    let table: Vec<Vec<u64>> =
        (0..RECORDS).map(|_| (0..RING.degree()).map(|_| rng.below(T)).collect()).collect();
    let plaintext = |record: &Vec<u64>| {
        let centred = record.iter().map(|&digit| ((digit + T / 2) % T) as i64 - T as i64 / 2);
        Poly::from_signed(&RING.q, &centred.collect::<Vec<_>>()).into_ntt()
    };
    let secret = SecretKey::generate(RING, rng);
    let upload = secret.evaluation_keys(&[KeyKind::Square], rng);
    let (seed, key) = split_seed(&upload);
    let server = Server {
        records: table.iter().map(plaintext).collect(),
        square_key: KeySwitchingKey::read(RING, KeyKind::Square, &seed, 0, key)
            .expect("a valid key"),
        products: Cell::new(0),
    };

    let record_bytes = RING.degree() * T.ilog2() as usize / 8;
    println!("{RECORDS} records of {record_bytes} bytes, and a key of {} bytes.\n", upload.len());
    println!("| Circuit | Dimensions | Depth | Products | Query | Answer | Server |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let successive = [2, 4].map(|dimensions| Circuit::Successive { dimensions });
    let rebuilt = [2, 4, 8].map(|dimensions| Circuit::Reconstruction { dimensions });
    for circuit in successive.into_iter().chain(rebuilt).chain([Circuit::Equality]) {
        let mut row = String::new();
        for index in [0, RECORDS - 1, rng.below(RECORDS as u64) as usize] {
            let (query, start) = (encrypt(&secret, &circuit.query(index), rng), Instant::now());
            let Wire { value, depth } = server.answer(circuit, &parse(&query));
            let (answer, time) = (value.switch_modulus(PRECISION), start.elapsed());
            let (record, products) =
                (secret.decrypt(&answer, PRECISION, T), server.products.take());
            assert!(record == table[index], "{circuit:?} gave something else than record {index}");
            assert_eq!((depth, products), circuit.expected(), "{circuit:?}");
            let [up, down] = [query.len(), answer.0.len() * PRECISION.bits() as usize / 8]
                .map(|bytes| bytes as f64 / 1e3);
            row = format!("{depth} | {products} | {up:.0} kB | {down:.1} kB | {time:.1?}");
        }
        let (name, dimensions) = match circuit {
            Circuit::Equality => ("Equality circuit", INDEX_BITS),
            Circuit::Successive { dimensions } => ("Successive multiplication", dimensions),
            Circuit::Reconstruction { dimensions } => {
                ("Selection vector reconstruction", dimensions)
            }
        };
        println!("| {name} | {dimensions} | {row} |");
    }
    Ok(())
}
