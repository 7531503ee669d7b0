//! Chinese remaindering by halves (Borodin and Moenck), in nearly linear time.

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use rayon::prelude::*;

/// What depends on the moduli alone, and so serves every block of the rows.
pub(super) struct Interpolator {
    /// The moduli, then the products of pairs of them, and so on up to the product `M` of all.
    levels: Vec<Vec<UBig>>,
    /// For each modulus `m`, the inverse of `M / m` modulo `m`.
    inverses: Vec<UBig>,
}

impl Interpolator {
    /// The moduli are coprime, and there is at least one.
    pub fn new(moduli: Vec<UBig>) -> Self {
        let mut levels = vec![moduli];
        while let Some(level) = levels.last().filter(|level| level.len() > 1) {
            levels.push(level.par_chunks(2).map(|pair| pair.iter().product()).collect());
        }
        // Going down, each node `m` gets `M / m` modulo `m` from its parent's and its sibling.
        let mut cofactors = vec![UBig::ONE];
        for level in levels.iter().rev().skip(1) {
            let cofactor = |(index, modulus): (usize, &UBig)| match level.get(index ^ 1) {
                Some(sibling) => &cofactors[index / 2] % modulus * sibling % modulus,
                None => cofactors[index / 2].clone(),
            };
            cofactors = level.par_iter().enumerate().map(cofactor).collect();
        }
        let inverses = cofactors.into_par_iter().zip(&levels[0]).map(|(x, m)| inverse(x, m));
        Self { inverses: inverses.collect(), levels }
    }

    /// The least number that has these residues.
    pub fn interpolate(&self, residues: impl Iterator<Item = UBig>) -> UBig {
        let terms = residues.zip(&self.inverses).zip(&self.levels[0]);
        let mut sums: Vec<UBig> =
            terms.map(|((residue, inverse), m)| residue * inverse % m).collect();
        for level in &self.levels {
            let merge = |pair: (&[UBig], &[UBig])| match pair {
                ([left, right], [m_left, m_right]) => left * m_right + right * m_left,
                (alone, _) => alone[0].clone(),
            };
            sums = sums.par_chunks(2).zip(level.par_chunks(2)).map(merge).collect();
        }
        &sums[0] % &self.levels[self.levels.len() - 1][0]
    }
}

pub(super) fn inverse(value: UBig, modulus: &UBig) -> UBig {
    let ring = ConstDivisor::new(modulus.clone());
    ring.reduce(value).inv().expect("the moduli are coprime").residue()
}
