//! Small helpers for text that comes from servers and users.

mod notations;
mod words;

use sha2::{Digest, Sha256};

pub use notations::{duration, expand_variables};
pub use words::{nouns, signature, singular, words};

/// A rough rule, good enough to say that a text is large.
pub const CHARACTERS_PER_TOKEN: usize = 4;

/// A lazily compiled regular expression from a literal.
macro_rules! pattern {
    ($source:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a literal pattern compiles"))
    };
}

/// Whether the text holds one of the pattern's alternatives as whole words.
macro_rules! has {
    ($text:expr, $words:literal) => {{
        static WORDS: std::sync::LazyLock<regex::Regex> =
            $crate::util::text::pattern!(concat!(r"\b(?-u:", $words, r")\b"));
        WORDS.is_match($text)
    }};
}
pub(crate) use {has, pattern};

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The first `limit` characters.
pub fn head(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end])
}

/// At most `limit` characters, with an ellipsis where the rest was cut.
pub fn clip(text: &str, limit: usize) -> String {
    let kept = head(text, limit);
    if kept.len() == text.len() { kept.to_owned() } else { format!("{kept}…") }
}

/// The text on one line, clipped.
pub fn excerpt(text: &str, limit: usize) -> String {
    let line = head(text, limit * 8).split_whitespace().collect::<Vec<_>>().join(" ");
    clip(&line, limit)
}

/// Whether a terminal would act on the character, or reorder text around it, rather than show it.
fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// The text with unprintable characters spelt as JSON escapes, so JSON stays the same JSON.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => shown.push_str("\\n"),
            c if is_unprintable(c) => shown.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => shown.push(c),
        }
    }
    shown
}

/// A hash of the parts that is the same on every machine and in every release.
pub fn stable_hash(parts: &[&str]) -> u64 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_bytes());
        hasher.update([0]);
    }
    hasher.finalize().iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}

/// `1 call`, `2,000 calls`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number as u64), if number == 1 { "" } else { "s" })
}

/// The first `most` names, as in `a, b and 3 more`.
pub fn listed(names: &[impl AsRef<str>], most: usize) -> String {
    let shown = names.iter().take(most).map(AsRef::as_ref).collect::<Vec<&str>>().join(", ");
    if names.len() > most { format!("{shown} and {} more", names.len() - most) } else { shown }
}

/// The known name that is most like the given one.
pub fn nearest<T: AsRef<str>>(given: &str, known: impl IntoIterator<Item = T>) -> Option<T> {
    let given = head(given, 200).to_lowercase();
    known.into_iter().min_by_key(|name| strsim::damerau_levenshtein(&head(name.as_ref(), 200).to_lowercase(), &given))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_respects_characters() {
        assert_eq!(clip("añb😀c", 4), "añb😀…");
        assert_eq!(clip("ab", 2), "ab");
    }

    #[test]
    fn a_list_counts_what_it_leaves_out() {
        assert_eq!([2, 3].map(|most| listed(&["a", "b", "c"], most)), ["a, b and 1 more", "a, b, c"]);
    }

    #[test]
    fn terminal_escapes_are_spelt_out() {
        assert_eq!(printable("a\x1b[2J\u{202e}\n"), "a\\u001b[2J\\u202e\\n");
    }
}
