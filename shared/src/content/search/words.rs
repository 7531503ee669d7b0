//! Splits a text into words. The rule names its own ranges, so that it is the same under every
//! version of Unicode.

/// A longer word counts as its start, so that it fits in a key of the layout.
pub(super) const MAX_WORD_BYTES: usize = 28;

enum Class {
    Space,
    Letter,
    /// Of a script that puts no spaces between words, so each character counts as one.
    Word,
}

fn class(c: char) -> Class {
    match u32::from(c) {
        _ if c.is_ascii_alphanumeric() => Class::Letter,
        0xaa | 0xb2 | 0xb3 | 0xb5 | 0xb9 | 0xba => Class::Letter,
        // Punctuation and symbols.
        0..=0xbf | 0xd7 | 0xf7 | 0x37e | 0x387 | 0x589 | 0x5be | 0x964 | 0x965 => Class::Space,
        0x60c | 0x61b | 0x61f | 0x66a..=0x66d | 0x6d4 | 0x1360..=0x1368 => Class::Space,
        0x2000..=0x206f | 0x20a0..=0x20cf | 0x2100..=0x214f | 0x2190..=0x2bff => Class::Space,
        0x2e00..=0x2e7f | 0x3000..=0x303f | 0x30fb | 0xfe00..=0xfe6f | 0xfeff => Class::Space,
        0xff00..=0xff0f | 0xff1a..=0xff20 | 0xff3b..=0xff40 | 0xff5b..=0xff65 => Class::Space,
        0xffe0..=0xffff | 0x1f000..=0x1faff => Class::Space,
        // Thai, Lao, Burmese and Khmer; kana; and Chinese characters.
        0xe00..=0xeff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3040..=0x30ff => Class::Word,
        0x3400..=0x9fff | 0xf900..=0xfaff | 0x20000..=0x3ffff => Class::Word,
        _ => Class::Letter,
    }
}

/// The words of a text whose case and accents have been folded.
pub(super) fn split(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|c| matches!(class(c), Class::Space));
        let first = text.chars().next()?;
        let length = match class(first) {
            Class::Word => first.len_utf8(),
            _ => text.find(|c| !matches!(class(c), Class::Letter)).unwrap_or(text.len()),
        };
        let word;
        (word, text) = text.split_at(length);
        Some(&word[..word.floor_char_boundary(MAX_WORD_BYTES)])
    })
}
