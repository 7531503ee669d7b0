//! The little that is needed of JavaScript, declared here to keep `js-sys` out of the build.

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = Error)]
    type JsFailure;
    #[wasm_bindgen(constructor, js_class = "Error")]
    fn new(message: &str) -> JsFailure;
    #[wasm_bindgen(method, setter)]
    fn set_code(this: &JsFailure, code: &str);
}

/// Reaches JavaScript as an `Error` with a `code`.
pub struct Failure(unasked_core::Error);

impl From<unasked_core::Error> for Failure {
    fn from(error: unasked_core::Error) -> Self {
        Self(error)
    }
}

impl From<Failure> for JsValue {
    fn from(Failure(error): Failure) -> Self {
        let failure = JsFailure::new(error.message());
        failure.set_code(error.kind().code());
        failure.into()
    }
}
