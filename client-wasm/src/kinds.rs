//! The sorts of question that need the key rules, which the smallest file leaves out.

use unasked_core::Result;
use unasked_core::protocol::{KeyReader, Matches, Question, Region};
use wasm_bindgen::prelude::*;

use crate::questions::{AnyQuestion, Converting, PLATFORM, from_value};

#[wasm_bindgen]
extern "C" {
    type Decomposable;
    #[wasm_bindgen(js_name = String)]
    fn decomposable(of: &str) -> Decomposable;
    #[wasm_bindgen(method, js_name = normalize)]
    fn normalize_to(this: &Decomposable, form: &str) -> String;

    #[wasm_bindgen(js_name = URL)]
    type Url;
    #[wasm_bindgen(constructor, js_class = "URL", catch)]
    fn new(url: &str) -> std::result::Result<Url, JsValue>;
    #[wasm_bindgen(method, getter, js_class = "URL")]
    fn hostname(this: &Url) -> String;

    type Searched;
    #[wasm_bindgen(js_name = Object)]
    fn searched() -> Searched;
    #[wasm_bindgen(method, setter)]
    fn set_lines(this: &Searched, lines: &str);
    #[wasm_bindgen(method, setter)]
    fn set_complete(this: &Searched, complete: bool);
}

/// A last label is added so that the browser never reads the host as an address, or refuses it for
/// looking like one.
fn to_ascii(host: &str) -> Option<String> {
    let url = Url::new(&["http://", host, ".a/"].concat()).ok()?;
    url.hostname().strip_suffix(".a").map(Into::into)
}

/// The sort is `values`, `members` or `searches`. The first text is the region of phone numbers,
/// and may be empty.
pub fn question(sort: &str, texts: &[String], pad_to: u32) -> Result<Box<dyn AnyQuestion>> {
    let mut reader =
        KeyReader::new(PLATFORM, |text| decomposable(text).normalize_to("NFD"), to_ascii);
    let (region, texts) = texts.split_first().map_or(("", texts), |(first, rest)| (first, rest));
    if !region.is_empty() {
        reader.region = Some(Region::named(region)?);
    }
    Ok(match sort {
        "values" => Box::new(Converting(Question::values(texts, &reader, pad_to)?, from_value)),
        "members" => {
            Box::new(Converting(Question::members(texts, &reader, pad_to)?, JsValue::from))
        }
        _ => Box::new(Converting(Question::searches(texts, &reader, pad_to)?, from_matches)),
    })
}

/// The results go as lines. A list of strings would need a conversion that the smaller files lack,
/// and wasm-bindgen numbers those, so one piece of glue could no longer serve them all.
fn from_matches(Matches { results, complete, .. }: Matches) -> JsValue {
    let searched = searched();
    searched.set_lines(&results.join("\n"));
    searched.set_complete(complete);
    searched.into()
}
