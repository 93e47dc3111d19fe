//! The words in names and messages.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::{head, pattern};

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
    const OWN_PLURALS: [&str; 2] = ["series", "species"];
    if OWN_PLURALS.iter().any(|noun| word.ends_with(noun)) {
        word.to_owned()
    } else if let Some(stem) = word.strip_suffix("ies").filter(|stem| stem.len() > 1) {
        format!("{stem}y")
    } else if ["ches", "shes", "xes", "sses"].iter().any(|ending| word.ends_with(ending)) {
        word[..word.len() - 2].to_owned()
    } else if word.len() > 2 && !["ss", "us", "is"].iter().any(|ending| word.ends_with(ending)) {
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
    let mut line = Cow::Borrowed(head(message.trim_start(), 600));
    for text in echoed.iter().filter(|text| text.len() > 2).map(|text| head(text, 200)) {
        if line.contains(text) {
            line = line.replace(text, " ").into();
        }
    }
    let stable = VARIABLE.replace_all(line.lines().next().unwrap_or_default(), " ");
    let words = stable.split(|letter: char| !letter.is_ascii_alphabetic() && letter != '_');
    let mut kept = words.filter(|word| (2..40).contains(&word.len())).take(10).collect::<Vec<_>>().join(" ");
    kept.make_ascii_lowercase();
    kept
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
        let singulars = ["paths", "entities", "branches", "status", "species", "timeseries", "ids"].map(singular);
        assert_eq!(singulars, ["path", "entity", "branch", "status", "species", "timeseries", "id"]);
    }

    #[test]
    fn a_signature_ignores_the_input() {
        let first = signature("KeyError: no user 'ann' in /a/b at 12", &[]);
        assert_eq!(first, signature("KeyError: no user 'bo b' in /c at 7", &[]));
        assert_eq!(signature("bad city Paris", &["Paris"]), signature("bad city Rome", &["Rome"]));
        assert_ne!(first, signature("division by zero", &[]));
    }
}
