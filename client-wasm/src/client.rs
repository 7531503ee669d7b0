//! [`protocol::Client`] and [`protocol::Lookup`], for JavaScript.

use unasked_core::ErrorKind;
use unasked_core::password::Breach;
use unasked_core::protocol::{self, ClientOptions, Descriptor, Unicode};
use wasm_bindgen::prelude::*;

use crate::js::Failure;

#[wasm_bindgen]
extern "C" {
    type Text;
    #[wasm_bindgen(js_name = String)]
    fn text(of: &str) -> Text;
    #[wasm_bindgen(method)]
    fn normalize(this: &Text) -> String;
    #[wasm_bindgen(method, js_name = toLowerCase)]
    fn lower(this: &Text) -> String;
    #[wasm_bindgen(method, js_name = toUpperCase)]
    fn upper(this: &Text) -> String;

    type Verdict;
    #[wasm_bindgen(js_name = Object)]
    fn verdict() -> Verdict;
    #[wasm_bindgen(method, setter)]
    fn set_breached(this: &Verdict, breached: bool);
    #[wasm_bindgen(method, setter)]
    fn set_count(this: &Verdict, count: JsValue);
    #[wasm_bindgen(method, setter)]
    fn set_rank(this: &Verdict, rank: JsValue);

    /// Told the fraction of a slow step that is done.
    #[wasm_bindgen(typescript_type = "(fraction: number) => void")]
    pub type Progress;
    #[wasm_bindgen(method, catch)]
    fn call(this: &Progress, receiver: JsValue, fraction: f32) -> Result<(), JsValue>;
}

const PLATFORM: Unicode = Unicode {
    nfc: |run| text(run).normalize(),
    lower: |run| text(run).lower(),
    upper: |run| text(run).upper(),
};

/// The name of the file that can read a dataset, and check its signatures if the caller `pins` a key.
#[wasm_bindgen(js_name = moduleFor)]
pub fn module_for(
    descriptor: &[u8],
    allow_engines: Vec<String>,
    pins: bool,
) -> Result<String, Failure> {
    let descriptor = Descriptor::from_bytes(descriptor)?;
    let family = descriptor.allowed_engine(&allow_engines)?.family;
    // The files of the other families hold the OPRF already.
    let in_default_file = family == unasked_core::engine::registry::ENGINES[0].family;
    let is_protected = descriptor.content().protection().is_some();
    Ok(if in_default_file && (is_protected || pins) { "oprf" } else { family }.into())
}

/// A client of one shape of one dataset.
#[wasm_bindgen]
pub struct Client(protocol::Client);

#[wasm_bindgen]
impl Client {
    /// Checks the descriptor from a manifest. `publisher` is a key to pin, or is empty.
    #[wasm_bindgen(constructor)]
    pub fn new(
        descriptor: &[u8],
        allow_engines: Vec<String>,
        publisher: &[u8],
    ) -> Result<Client, Failure> {
        let mut options = ClientOptions::new(PLATFORM);
        options.allow_engines = allow_engines;
        if !publisher.is_empty() {
            let wrong = |_| ErrorKind::InvalidInput.because("a publisher's key has 32 bytes");
            options.publisher = Some(publisher.try_into().map_err(wrong)?);
        }
        Ok(Self(protocol::Client::new(descriptor, &options)?))
    }

    /// The engine's name.
    #[wasm_bindgen(getter)]
    pub fn engine(&self) -> String {
        self.0.descriptor().engine().into()
    }

    /// Keys in a batch, or 1.
    #[wasm_bindgen(getter, js_name = batchKeys)]
    pub fn batch_keys(&self) -> u32 {
        self.0.descriptor().batch_keys()
    }

    /// Names the hint, if there is one.
    #[wasm_bindgen(getter, js_name = hintDigest)]
    pub fn hint_digest(&self) -> Option<Vec<u8>> {
        self.0.descriptor().hint_digest().map(Vec::from)
    }

    /// Supplies a cached hint.
    #[wasm_bindgen(js_name = setHint)]
    pub fn set_hint(&self, hint: Vec<u8>) -> Result<(), Failure> {
        Ok(self.0.set_hint(hint)?)
    }

    /// Settles the hint and keys, and prepares a query.
    pub fn preload(&self) -> Result<Lookup, Failure> {
        Ok(Lookup::new(self.0.preload()?.map(|()| JsValue::UNDEFINED)))
    }

    /// Gives `{ breached, count, rank }` for each password.
    #[wasm_bindgen(js_name = checkPasswords)]
    pub fn check_passwords(&self, passwords: Vec<String>, pad_to: u32) -> Result<Lookup, Failure> {
        Ok(Lookup::new(self.0.check_passwords(&passwords, pad_to)?.map(from_breach)))
    }

    /// Gives a boolean for each pair.
    #[wasm_bindgen(js_name = checkCredentials)]
    pub fn check_credentials(
        &self,
        usernames: Vec<String>,
        passwords: Vec<String>,
        pad_to: u32,
    ) -> Result<Lookup, Failure> {
        let pairs: Vec<_> = usernames.iter().zip(&passwords).collect();
        Ok(Lookup::new(self.0.check_credentials(&pairs, pad_to)?.map(JsValue::from_bool)))
    }

    /// Gives a `Uint8Array` or `undefined` for each key.
    pub fn get(&self, keys: Vec<String>, pad_to: u32) -> Result<Lookup, Failure> {
        Ok(Lookup::new(self.0.get(&keys, pad_to)?.map(from_value)))
    }

    /// Gives a `Uint8Array` or `undefined` for each position, which is a whole number.
    pub fn at(&self, positions: &[f64], pad_to: u32) -> Result<Lookup, Failure> {
        let positions: Vec<_> = positions.iter().map(|&position| position as u64).collect();
        Ok(Lookup::new(self.0.at(&positions, pad_to)?.map(from_value)))
    }
}

fn from_breach(breach: Option<Breach>) -> JsValue {
    let number = |number: Option<u64>| number.map_or(JsValue::NULL, |n| (n as f64).into());
    let verdict = verdict();
    verdict.set_breached(breach.is_some());
    verdict.set_count(number(breach.as_ref().and_then(|breach| breach.count)));
    verdict.set_rank(number(breach.as_ref().and_then(|breach| breach.rank)));
    verdict.into()
}

fn from_value(value: Option<Vec<u8>>) -> JsValue {
    value.map_or(JsValue::UNDEFINED, JsValue::from)
}

/// One question, from its first request to its results.
#[wasm_bindgen]
pub struct Lookup {
    inner: protocol::Lookup<JsValue>,
    /// The length of a good reply to the request under way.
    #[wasm_bindgen(readonly, js_name = replyBytes)]
    pub reply_bytes: usize,
}

#[wasm_bindgen]
impl Lookup {
    fn new(inner: protocol::Lookup<JsValue>) -> Self {
        Self { inner, reply_bytes: 0 }
    }

    /// Has slow steps report their progress. What the function throws is ignored.
    #[wasm_bindgen(js_name = onProgress)]
    pub fn on_progress(&mut self, report: Progress) {
        self.inner.on_progress(move |fraction| drop(report.call(JsValue::UNDEFINED, fraction)));
    }

    /// Works out the next request and gives its route, or `undefined` when none is left.
    #[wasm_bindgen(js_name = next)]
    pub fn next_route(&mut self) -> Result<Option<String>, Failure> {
        let request = self.inner.request()?;
        self.reply_bytes = request.map_or(0, |request| request.reply_bytes);
        Ok(request.map(|request| request.route.name().into()))
    }

    /// The body of the request under way.
    pub fn body(&mut self) -> Result<Vec<u8>, Failure> {
        Ok(self.inner.request()?.map(|request| request.body.clone()).unwrap_or_default())
    }

    /// Takes the reply.
    pub fn receive(&mut self, reply: Vec<u8>) -> Result<(), Failure> {
        Ok(self.inner.receive(reply)?)
    }

    /// Takes the code of the server's problem document. Unless it throws, the lookup goes on.
    pub fn refused(&mut self, code: &str) -> Result<(), Failure> {
        Ok(self.inner.refused(code)?)
    }

    /// How many keys have their answers.
    #[wasm_bindgen(getter)]
    pub fn answered(&self) -> usize {
        self.inner.answered()
    }

    /// Consumes the lookup, and gives a result or an `Error` for each key.
    pub fn finish(self) -> Result<Vec<JsValue>, Failure> {
        let results = self.inner.finish()?.into_iter();
        Ok(results.map(|result| result.unwrap_or_else(|e| Failure::from(e).into())).collect())
    }
}
