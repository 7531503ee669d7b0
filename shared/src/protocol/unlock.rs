//! A lookup's exchange with the OPRF, which comes before its queries on a protected dataset.

use zeroize::Zeroizing;

use super::descriptor::Checked;
use super::wire::{self, ELEMENT_BYTES, Kind, NO_KEYS};
use super::{Content, FRAME_BYTES, MAX_OPRF_ELEMENTS, Request, Route};
use crate::Result;
use crate::engine::Work;
use crate::layout::KeyHash;
use crate::password::oprf::{self, Blind, Token};

pub(super) struct Unlock {
    inputs: Vec<Zeroizing<Vec<u8>>>,
    padded: usize,
    /// Those of the request under way.
    blinds: Vec<Blind>,
    tokens: Vec<Token>,
}

impl Unlock {
    pub fn new(inputs: Vec<Zeroizing<Vec<u8>>>, padded: usize) -> Self {
        Self { inputs, padded, blinds: Vec::new(), tokens: Vec::new() }
    }

    pub fn is_done(&self) -> bool {
        self.tokens.len() == self.padded
    }

    pub fn request(&mut self, dataset: &Checked, work: &mut Work) -> Result<Request> {
        let protection = dataset.descriptor.content.protection().expect("the client checked it");
        let count = (self.padded - self.tokens.len()).min(MAX_OPRF_ELEMENTS);
        let payload = count * ELEMENT_BYTES;
        let mut body = wire::request(Kind::Blinded, count, &dataset.id, &NO_KEYS, payload);
        self.blinds.clear();
        for at in 0..count {
            // Padding takes the slow hash too, or the delay would count the real keys.
            let input = self.inputs.get(self.tokens.len() + at).map_or(&[][..], |input| input);
            let (blind, element) = Blind::new(oprf::harden(protection, input)?, work.rng)?;
            self.blinds.push(blind);
            body.extend_from_slice(&element);
            (work.progress)((at + 1) as f32 / count as f32);
        }
        Ok(Request { route: Route::Oprf, body, reply_bytes: FRAME_BYTES + payload })
    }

    /// The layout's keys for the real inputs of the request.
    pub fn receive(&mut self, request: &Request, reply: &[u8]) -> Result<Vec<KeyHash>> {
        let elements = wire::verify(request, Kind::Evaluated, reply)?.1.as_chunks().0;
        let tokens =
            self.blinds.iter().zip(elements).map(|(blind, element)| blind.finalize(element));
        let before = self.tokens.len();
        self.tokens.append(&mut tokens.collect::<Result<_>>()?);
        Ok(self.tokens.iter().take(self.inputs.len()).skip(before).map(Token::key).collect())
    }

    /// Unseals the values that were found. A credential has none to unseal.
    pub fn open(
        &self,
        dataset: &Checked,
        values: Vec<Result<Option<Vec<u8>>>>,
    ) -> Vec<Result<Option<Vec<u8>>>> {
        if matches!(dataset.descriptor.content, Content::Credentials(_)) {
            return values;
        }
        let pairs = values.into_iter().zip(&self.tokens);
        pairs.map(|(value, token)| value?.map(|sealed| token.unseal(&sealed)).transpose()).collect()
    }
}
