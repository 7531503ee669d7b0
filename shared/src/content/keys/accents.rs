//! Joins the spellings of a text that differ only in accents, apostrophes and white space.

use crate::text::{Secret, map_stable_runs};

use super::KeyReader;

/// `text` has been normalised already.
pub(super) fn fold(text: &str, reader: &KeyReader) -> Secret {
    let bare = match text.is_ascii() {
        true => Secret::new(text.into()),
        false => map_stable_runs(text, &|run| {
            let mut decomposed = Secret::new((reader.nfd)(run));
            decomposed.retain(|c| !('\u{300}'..='\u{36f}').contains(&c));
            Secret::new((reader.unicode.nfc)(&decomposed))
        }),
    };
    let mut out = Secret::new(String::with_capacity(bare.len()));
    for word in bare.split_whitespace() {
        if !out.is_empty() {
            out.push(' ');
        }
        for c in word.chars() {
            match plain_form(c) {
                Some(plain) => out.push_str(plain),
                None => out.push(c),
            }
        }
    }
    out
}

/// Apostrophes, and the letters whose accent Unicode does not split off.
fn plain_form(c: char) -> Option<&'static str> {
    Some(match c {
        '‘' | '’' | '‛' | 'ʼ' | '´' | '`' | '′' => "'",
        'æ' => "ae",
        'Æ' => "AE",
        'œ' => "oe",
        'Œ' => "OE",
        'đ' => "d",
        'Đ' => "D",
        'ħ' => "h",
        'Ħ' => "H",
        'ı' => "i",
        'ł' => "l",
        'Ł' => "L",
        'ø' => "o",
        'Ø' => "O",
        _ => return None,
    })
}
