//! The ChalametPIR crates as a contender.

use std::collections::HashMap;

use chalametpir_client::{ChalametPIRError, Client};
use chalametpir_common::matrix::Matrix;
use chalametpir_common::params::{LWE_DIMENSION, SERVER_SETUP_MAX_ATTEMPT_COUNT};
use chalametpir_server::Server;
use peers_harness::{Contender, Race, Result, Table};

/// Public, and the same in every run.
const MATRIX_SEED: [u8; 32] = [1; 32];

/// The crate's own setup takes minutes on this many bytes, and grows in proportion.
const MAX_BYTES_FOR_OWN_SETUP: usize = 4 << 20;

type Pairs<'a> = HashMap<&'a [u8], &'a [u8]>;
type Respond = Box<dyn Fn(&[u8]) -> Result<Vec<u8>>>;

pub struct Chalamet {
    client: Client,
    respond: Respond,
    setup_ms: Option<f64>,
    once_bytes: usize,
}

impl Chalamet {
    pub fn new(table: &Table) -> Result<Self> {
        let keys: Vec<_> = (0..table.records).map(Table::key).collect();
        let pairs = keys.iter().map(|key| &key[..]).zip(table.bytes.chunks(table.record_bytes));
        let pairs: Pairs = pairs.collect();
        let ((respond, hint, filter), setup_ms) = if table.bytes.len() <= MAX_BYTES_FOR_OWN_SETUP {
            Race::time(|| own_setup(pairs)).map(|(parts, ms)| (parts, Some(ms)))?
        } else {
            (assisted_setup(pairs)?, None)
        };
        let client = Client::setup(&MATRIX_SEED, &hint, &filter)?;
        Ok(Self { client, respond, setup_ms, once_bytes: hint.len() + filter.len() })
    }
}

/// The server, its hint and its filter's parameters.
fn own_setup(pairs: Pairs) -> Result<(Respond, Vec<u8>, Vec<u8>)> {
    let (server, hint, filter) = Server::setup::<3>(&MATRIX_SEED, pairs)?;
    Ok((Box::new(move |query| Ok(server.respond(query)?)), hint, filter))
}

/// The same with the hint from [`multiply`], so that answers can be timed on large tables. They
/// come from the one function that `Server::respond` calls, on the matrix that it would hold.
fn assisted_setup(pairs: Pairs) -> Result<(Respond, Vec<u8>, Vec<u8>)> {
    let entry_bits = ((1 << 29) / pairs.len().isqrt()).ilog2() as usize / 2;
    let (table, filter) =
        Matrix::from_kv_database::<3>(pairs, entry_bits, SERVER_SETUP_MAX_ATTEMPT_COUNT)?;
    let public = Matrix::generate_from_seed(LWE_DIMENSION, table.num_rows(), &MATRIX_SEED)?;
    let hint = multiply(&public, &table)?.to_bytes();
    let stored = table.transpose().row_wise_compress(entry_bits)?;
    let height = table.num_rows();
    let respond = move |query: &[u8]| {
        let query = Matrix::from_bytes(query)?;
        Ok(query.row_vector_x_compressed_transposed_matrix(&stored, height, entry_bits)?.to_bytes())
    };
    Ok((Box::new(respond), hint, filter.to_bytes()))
}

/// Takes the right factor in bands that stay in cache.
fn multiply(left: &Matrix, right: &Matrix) -> Result<Matrix> {
    const BAND_ROWS: usize = 64;
    let (depth, width) = (right.num_rows() as usize, right.num_cols() as usize);
    let mut product = vec![0u32; left.num_rows() as usize * width];
    for first in (0..depth).step_by(BAND_ROWS) {
        let copy = |row| (0..width).map(|column| right[(row, column)]).collect();
        let band: Vec<Vec<u32>> = (first..depth.min(first + BAND_ROWS)).map(copy).collect();
        for (row, sums) in product.chunks_mut(width).enumerate() {
            for (entries, column) in band.iter().zip(first..) {
                let factor = left[(row, column)];
                for (sum, entry) in sums.iter_mut().zip(entries) {
                    *sum = sum.wrapping_add(entry.wrapping_mul(factor));
                }
            }
        }
    }
    Ok(Matrix::from_values(left.num_rows(), right.num_cols(), product)?)
}

impl Contender for Chalamet {
    fn setup_ms(&self) -> Option<f64> {
        self.setup_ms
    }

    fn once_bytes(&self) -> usize {
        self.once_bytes
    }

    fn query(&mut self, index: usize) -> Result<Vec<u8>> {
        match self.client.query(&Table::key(index)) {
            // The crate gives up on a few random queries in a thousand.
            Err(ChalametPIRError::ArithmeticOverflowAddingQueryIndicator) => self.query(index),
            query => Ok(query?),
        }
    }

    fn answer(&self, query: &[u8]) -> Result<Vec<u8>> {
        (self.respond)(query)
    }

    fn decode(&mut self, index: usize, answer: &[u8]) -> Result<Vec<u8>> {
        Ok(self.client.process_response(&Table::key(index), answer)?)
    }
}
