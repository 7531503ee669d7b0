//! `unasked-bindgen INPUT.wasm FOLDER NAME`: wasm-bindgen, with the SDK's settings.
//!
//! Its own command line also holds a test runner and a web server, which take most of the time to
//! compile, and has to be installed at exactly the library's version.

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, folder, name] = &arguments[..] else {
        return Err("usage: unasked-bindgen INPUT.wasm FOLDER NAME".into());
    };
    Bindgen::new()
        .input_path(input)
        .out_name(name)
        .no_modules(true)?
        .typescript(true)
        .ts_typed_array_buffers(true)
        .omit_default_module_path(true)
        .remove_producers_section(true)
        .generate(folder)?;
    Ok(())
}
