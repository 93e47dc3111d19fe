//! Small helpers for text that comes from servers and users.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use sha2::{Digest, Sha256};

/// A rough rule, good enough to say that a text is large.
pub const CHARACTERS_PER_TOKEN: usize = 4;

/// A lazily compiled regular expression from a literal.
macro_rules! pattern {
    ($source:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a literal pattern compiles"))
    };
}
pub(crate) use pattern;

/// The first `limit` characters.
pub fn head(text: &str, limit: usize) -> &str {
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

/// The lower-case words of an identifier or a sentence: `getHTTPStatus_v2` gives `get http status v2`.
pub fn words(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for part in text.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()) {
        let letters: Vec<char> = part.chars().collect();
        let mut word = String::new();
        for (index, letter) in letters.iter().enumerate() {
            let starts_word = index > 0
                && letter.is_uppercase()
                && (!letters[index - 1].is_uppercase() || starts_lower_run(&letters[index + 1..]));
            if starts_word {
                found.push(std::mem::take(&mut word));
            }
            word.extend(letter.to_lowercase());
        }
        found.push(word);
    }
    found
}

/// A lone `s` is a plural (`IDs`), not the rest of a new word.
fn starts_lower_run(rest: &[char]) -> bool {
    rest != ['s'] && rest.first().is_some_and(|next| next.is_lowercase())
}

/// A rough singular, good enough to match `paths` with `path`.
pub fn singular(word: &str) -> String {
    if let Some(stem) = word.strip_suffix("ies").filter(|stem| stem.len() > 1 && *stem != "ser") {
        format!("{stem}y")
    } else if ["ches", "shes", "xes", "sses"].iter().any(|ending| word.ends_with(ending)) {
        word[..word.len() - 2].to_owned()
    } else if word.len() > 2 && !["ss", "us", "is", "ries"].iter().any(|ending| word.ends_with(ending)) {
        word.strip_suffix('s').unwrap_or(word).to_owned()
    } else {
        word.to_owned()
    }
}

/// The singular words of an identifier or a sentence.
pub fn nouns(text: &str) -> Vec<String> {
    words(text).iter().map(|word| singular(word)).collect()
}

/// What stays the same in a message when the input changes: its first words, without `echoed`
/// text, quotations, paths and numbers.
pub fn signature(message: &str, echoed: &[&str]) -> String {
    static VARIABLE: LazyLock<Regex> = pattern!(r#""[^"]*"|\B'[^']*'|`[^`]*`|\S*[/\\0-9]\S*|[\[{].*[\]}]"#);
    static WORD: LazyLock<Regex> = pattern!(r"[A-Za-z_]{2,}");
    let mut line = head(message.trim_start(), 600).to_owned();
    for text in echoed.iter().filter(|text| text.len() > 2).map(|text| head(text, 200)) {
        if line.contains(text) {
            line = line.replace(text, " ");
        }
    }
    let line = line.lines().next().unwrap_or_default();
    let stable = VARIABLE.replace_all(line, " ");
    let kept: Vec<_> =
        WORD.find_iter(&stable).map(|word| word.as_str()).filter(|word| word.len() < 40).take(10).collect();
    kept.join(" ").to_lowercase()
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

/// Fills in `${NAME}` and `${NAME:-default}`. The error is a name that has no value.
pub fn expand_variables(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    static VARIABLE: LazyLock<Regex> = pattern!(r"\$\{([\w:.-]+?)(?::-([^}]*))?\}");
    let mut unset = None;
    let filled = VARIABLE.replace_all(text, |found: &regex::Captures| {
        let value = lookup(&found[1]).or(found.get(2).map(|default| default.as_str().to_owned()));
        value.unwrap_or_else(|| unset.insert(found[1].to_owned()).clone())
    });
    unset.map_or(Ok(filled.into_owned()), Err)
}

/// `2s`, `500ms`, `1m 30s` or bare seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
    let parsed = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    parsed
        .filter(|time| !time.is_zero() && *time <= LONGEST)
        .ok_or("give a time above zero and up to a day, such as 2s or 500ms".to_owned())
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
    fn identifiers_split_into_words() {
        assert_eq!(words("getHTTPStatus_v2"), ["get", "http", "status", "v2"]);
        assert_eq!(words("userIDs"), ["user", "ids"]);
        assert_eq!(words("API-get-self"), ["api", "get", "self"]);
    }

    #[test]
    fn plurals_become_singular() {
        let singulars = ["paths", "entities", "branches", "status", "series", "ids"].map(singular);
        assert_eq!(singulars, ["path", "entity", "branch", "status", "series", "id"]);
    }

    #[test]
    fn clipping_respects_characters() {
        assert_eq!(clip("añb😀c", 4), "añb😀…");
        assert_eq!(clip("ab", 2), "ab");
    }

    #[test]
    fn a_signature_ignores_the_input() {
        let first = signature("KeyError: no user 'ann' in /a/b at 12", &[]);
        assert_eq!(first, signature("KeyError: no user 'bo b' in /c at 7", &[]));
        assert_eq!(signature("bad city Paris", &["Paris"]), signature("bad city Rome", &["Rome"]));
        assert_ne!(first, signature("division by zero", &[]));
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
