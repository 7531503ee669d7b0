//! What both schemes do on `fhe`: lay plaintexts in a square, expand one ciphertext into two
//! selection vectors, and reduce every line of the square to one ciphertext.

use std::sync::Arc;

use fhe::bfv::{
    BfvParameters, BfvParametersBuilder, Ciphertext, Encoding, EvaluationKey, EvaluationKeyBuilder,
    Plaintext, SecretKey, dot_product_scalar,
};
use fhe_traits::{
    DeserializeParametrized, FheDecoder, FheDecrypter, FheEncoder, FheEncrypter, Serialize,
};
use peers_harness::{Contender, Race, Result, Table};

/// Queries and plaintexts lack the last of the three primes, which serves key switching.
pub const WORKING_LEVEL: usize = 1;
/// Answers keep only the first.
pub const ANSWER_LEVEL: usize = 2;

/// How a scheme selects among the lines. The constants are those of the crate's own examples.
pub trait SecondDimension: Sized {
    const DEGREE: usize;
    const PLAINTEXT_MODULUS: u64;
    const PRIME_BITS: [usize; 3];
    const PLAINTEXT_BITS: usize = Self::PLAINTEXT_MODULUS.ilog2() as usize;

    /// Also gives the length of any key that it adds to the upload.
    fn new(params: &Arc<BfvParameters>, secret: &SecretKey) -> Result<(Self, usize)>;

    fn select(&self, lines: Vec<Ciphertext>, selector: &[Ciphertext]) -> Result<Vec<u8>>;

    /// The ciphertext of the wanted plaintext.
    fn unwrap(&self, answer: &[u8], secret: &SecretKey) -> Result<Ciphertext>;
}

pub struct Square<S> {
    params: Arc<BfvParameters>,
    scheme: S,
    lines: Vec<Vec<Plaintext>>,
    side: usize,
    record_bytes: usize,
    records_per_plaintext: usize,
    secret: SecretKey,
    expansion: EvaluationKey,
    doublings: u32,
    setup_ms: f64,
    once_bytes: usize,
}

impl<S: SecondDimension> Square<S> {
    pub fn new(table: &Table) -> Result<Self> {
        let params = BfvParametersBuilder::new()
            .set_degree(S::DEGREE)
            .set_plaintext_modulus(S::PLAINTEXT_MODULUS)
            .set_moduli_sizes(&S::PRIME_BITS)
            .build_arc()?;
        let records_per_plaintext = S::DEGREE * S::PLAINTEXT_BITS / 8 / table.record_bytes;
        if records_per_plaintext == 0 {
            return Err("a record does not fit in one plaintext".into());
        }
        let plaintext_bytes = records_per_plaintext * table.record_bytes;
        let side = (table.records.div_ceil(records_per_plaintext) - 1).isqrt() + 1;
        let plaintext =
            |bytes| encode(&fhe_util::transcode_from_bytes(bytes, S::PLAINTEXT_BITS), &params);
        let (lines, setup_ms) = Race::time(|| {
            let lines = table.bytes.chunks(side * plaintext_bytes);
            lines
                .map(|line| line.chunks(plaintext_bytes).map(plaintext).collect())
                .collect::<Result<Vec<_>>>()
        })?;

        let secret = SecretKey::random(&params, &mut rand::rng());
        let doublings = (side + lines.len()).next_power_of_two().ilog2();
        let upload = EvaluationKeyBuilder::new_leveled(&secret, WORKING_LEVEL, 0)?
            .enable_expansion(doublings as usize)?
            .build(&mut rand::rng())?
            .to_bytes();
        let (scheme, more_bytes) = S::new(&params, &secret)?;
        Ok(Self {
            expansion: EvaluationKey::from_bytes(&upload, &params)?,
            once_bytes: upload.len() + more_bytes,
            record_bytes: table.record_bytes,
            params,
            scheme,
            lines,
            side,
            records_per_plaintext,
            secret,
            doublings,
            setup_ms,
        })
    }
}

fn encode(coefficients: &[u64], params: &Arc<BfvParameters>) -> Result<Plaintext> {
    Ok(Plaintext::try_encode(coefficients, Encoding::poly_at_level(WORKING_LEVEL), params)?)
}

pub fn decrypt(ciphertext: &Ciphertext, secret: &SecretKey) -> Result<Vec<u64>> {
    Ok(Vec::try_decode(&secret.try_decrypt(ciphertext)?, Encoding::poly_at_level(ANSWER_LEVEL))?)
}

impl<S: SecondDimension> Contender for Square<S> {
    fn setup_ms(&self) -> Option<f64> {
        Some(self.setup_ms)
    }

    fn once_bytes(&self) -> usize {
        self.once_bytes
    }

    fn query(&mut self, index: usize) -> Result<Vec<u8>> {
        let wanted = index / self.records_per_plaintext;
        let one = fhe_util::inverse(1 << self.doublings, S::PLAINTEXT_MODULUS);
        let mut selectors = vec![0; self.side + self.lines.len()];
        for place in [wanted % self.side, self.side + wanted / self.side] {
            selectors[place] = one.ok_or("the plaintext modulus is even")?;
        }
        let selectors = encode(&selectors, &self.params)?;
        let query: Ciphertext = self.secret.try_encrypt(&selectors, &mut rand::rng())?;
        Ok(query.to_bytes())
    }

    fn answer(&self, query: &[u8]) -> Result<Vec<u8>> {
        let query = Ciphertext::from_bytes(query, &self.params)?;
        let selectors = self.expansion.expands(&query, self.side + self.lines.len())?;
        let (within, among) = selectors.split_at(self.side);
        let reduce = |line: &Vec<_>| dot_product_scalar(within[..line.len()].iter(), line.iter());
        self.scheme.select(self.lines.iter().map(reduce).collect::<fhe::Result<_>>()?, among)
    }

    fn decode(&mut self, index: usize, answer: &[u8]) -> Result<Vec<u8>> {
        let coefficients = decrypt(&self.scheme.unwrap(answer, &self.secret)?, &self.secret)?;
        let records = fhe_util::transcode_to_bytes(&coefficients, S::PLAINTEXT_BITS);
        let start = index % self.records_per_plaintext * self.record_bytes;
        Ok(records[start..][..self.record_bytes].to_vec())
    }
}
