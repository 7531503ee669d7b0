//! Each sort of question by its name in the SDK: how its keys arrive, and how its results leave.

use unasked_core::password::Breach;
#[cfg(feature = "kinds")]
use unasked_core::protocol::Reveal;
use unasked_core::protocol::{Client, Lookup, Question, Unicode};
use unasked_core::{ErrorKind, Result};
use wasm_bindgen::prelude::*;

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
    #[wasm_bindgen(method, setter)]
    fn set_banned(this: &Verdict, banned: bool);
    #[wasm_bindgen(method, setter)]
    fn set_rounded(this: &Verdict, rounded: bool);
}

/// The browser's own Unicode tables.
pub const PLATFORM: Unicode = Unicode {
    nfc: |run| text(run).normalize(),
    lower: |run| text(run).lower(),
    upper: |run| text(run).upper(),
};

/// A question whose results are JavaScript values.
pub trait AnyQuestion {
    fn export(&self) -> Vec<u8>;
    fn import(&mut self, hashed: &[u8]);
    fn ask(&self, client: &Client) -> Result<Lookup<JsValue>>;
    #[cfg(feature = "kinds")]
    fn revealing(self: Box<Self>, reveal: Option<Reveal>) -> Result<Box<dyn AnyQuestion>>;
}

pub struct Converting<T>(pub Question<T>, pub fn(T) -> JsValue);

impl<T: 'static> AnyQuestion for Converting<T> {
    fn export(&self) -> Vec<u8> {
        self.0.export()
    }

    fn import(&mut self, hashed: &[u8]) {
        self.0.import(hashed);
    }

    fn ask(&self, client: &Client) -> Result<Lookup<JsValue>> {
        Ok(client.ask(&self.0)?.map(self.1))
    }

    #[cfg(feature = "kinds")]
    fn revealing(self: Box<Self>, reveal: Option<Reveal>) -> Result<Box<dyn AnyQuestion>> {
        Ok(Box::new(Self(self.0.revealing(reveal)?, self.1)))
    }
}

/// A credential is two texts, and a position is its decimal digits. Where the file has the code,
/// a sort may go on with the bits to reveal and what they are of, as in `passwords 6 sha1`.
pub fn question(sort: &str, texts: &[String], pad_to: u32) -> Result<Box<dyn AnyQuestion>> {
    #[cfg(feature = "kinds")]
    if let [sort, bits, of] = sort.splitn(3, ' ').collect::<Vec<_>>()[..] {
        let reveal = Reveal::new(bits.parse().unwrap_or(u8::MAX), Some(of))?;
        return question(sort, texts, pad_to)?.revealing(reveal);
    }
    Ok(match sort {
        "passwords" => Box::new(Converting(Question::passwords(texts, pad_to)?, from_breach)),
        "hashes" => Box::new(Converting(Question::hashes(texts, pad_to)?, from_breach)),
        "credentials" => {
            let pairs: Vec<_> = texts.as_chunks().0.iter().map(|[a, b]| (a, b)).collect();
            Box::new(Converting(Question::credentials(&pairs, PLATFORM, pad_to)?, JsValue::from))
        }
        "keys" => Box::new(Converting(Question::keys(texts, PLATFORM, pad_to)?, from_value)),
        "indices" => {
            let positions = texts.iter().map(|digits| digits.parse().ok());
            let positions: Vec<_> = (positions.collect::<Option<_>>())
                .ok_or_else(|| ErrorKind::InvalidInput.because("an index is a whole number"))?;
            Box::new(Converting(Question::positions(&positions, pad_to)?, from_value))
        }
        #[cfg(feature = "kinds")]
        "values" | "members" | "searches" => crate::kinds::question(sort, texts, pad_to)?,
        _ => return Err(ErrorKind::Unsupported.because("this file is from another release")),
    })
}

fn from_breach(breach: Option<Breach>) -> JsValue {
    let number = |number: Option<u64>| number.map_or(JsValue::NULL, |n| (n as f64).into());
    let verdict = verdict();
    verdict.set_breached(breach.is_some());
    verdict.set_count(number(breach.as_ref().and_then(|breach| breach.count)));
    verdict.set_rank(number(breach.as_ref().and_then(|breach| breach.rank)));
    if breach.is_some_and(|breach| breach.banned) {
        verdict.set_banned(true);
    }
    if breach.is_some_and(|breach| breach.rounded) {
        verdict.set_rounded(true);
    }
    verdict.into()
}

pub fn from_value(value: Option<Vec<u8>>) -> JsValue {
    value.map_or(JsValue::UNDEFINED, JsValue::from)
}
