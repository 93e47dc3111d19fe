//! The signs of `corpus/exceptions.toml`, and the engines whose complaints a tool may pass on.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use serde::Deserialize;

use crate::catalog::Tool;
use crate::schema::Kind;
use crate::util::text::{head, nouns, words};

static CORPUS: LazyLock<Corpus> =
    LazyLock::new(|| toml::from_str(include_str!("../../../../corpus/exceptions.toml")).expect("the corpus is tested"));
static ANY_SIGN: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(CORPUS.sign.iter().map(|sign| &sign.pattern.source)).expect("the corpus is tested"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Corpus {
    wrapper: Pattern,
    engines: HashMap<Engine, Clues>,
    sign: Vec<Sign>,
}

/// Compiled on first use: most audits meet few of the signs.
#[derive(Deserialize)]
#[serde(transparent)]
struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: std::sync::OnceLock<Regex>,
}

#[derive(Deserialize, Clone, Copy, PartialEq, Eq, Hash)]
#[serde(rename_all = "lowercase")]
enum Engine {
    Code,
    Sql,
    Regex,
    Arithmetic,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Clues {
    title: Option<Pattern>,
    arguments: Option<Pattern>,
    words: Pattern,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sign {
    pub name: String,
    pattern: Pattern,
    unless: Option<Pattern>,
    engine: Option<Engine>,
    /// Authors also raise and catch it on purpose.
    #[serde(default)]
    pub raisable: bool,
    /// It counts only with the line of source that a trace shows.
    #[serde(default)]
    pub needs_source: bool,
    #[serde(default)]
    pub unsure: bool,
    #[cfg_attr(not(test), expect(dead_code))]
    examples: Vec<String>,
}

pub struct Match {
    pub sign: &'static Sign,
    /// The same for every tool and input.
    pub cause: String,
    /// With a word that the call sent, and that is therefore not in `cause`.
    pub cause_if_constant: Option<String>,
}

impl Pattern {
    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| Regex::new(&self.source).expect("the corpus is tested"))
    }

    fn fits(&self, text: &str) -> bool {
        self.regex().is_match(text)
    }
}

/// The exception's own message, without what an SDK put before it. Empty where the SDK hides it.
pub fn unwrapped(text: &str) -> &str {
    &text[CORPUS.wrapper.regex().find(text).map_or(0, |wrapper| wrapper.end())..]
}

/// The first sign in a line. `sent` is the text of the call's arguments.
pub fn find(line: &str, sent: &[&str]) -> Option<Match> {
    let sign = &CORPUS.sign[ANY_SIGN.matches(line).into_iter().next()?];
    let found = sign.pattern.regex().captures(line)?;
    let part = |name: &str| found.name(name).map(|part| part.as_str());
    let is_sent = |word: &str| {
        let is_break = |letter: char| !letter.is_alphanumeric() && letter != '_';
        sent.iter().any(|text| *text == word || text.split(is_break).any(|own| own == word))
    };
    let is_echo = sent.iter().any(|text| text.len() > 8 && text.contains(&found[0]));
    let is_sentence = part("key")
        .or(part("quoted_key"))
        .is_some_and(|key| key.contains(' ') && !sent.iter().any(|text| text.trim().eq_ignore_ascii_case(key.trim())));
    let is_ruled_out = sign.unless.as_ref().is_some_and(|unless| unless.fits(line));
    if is_echo || is_sentence || is_ruled_out || part("name").is_some_and(is_sent) {
        return None;
    }
    let identifier = part("name").or(part("member")).filter(|word| word.starts_with(char::is_alphabetic));
    let named = identifier.map(|identifier| format!("{} {identifier}", sign.name));
    let cause = match &named {
        Some(named) if !identifier.is_some_and(is_sent) => named.clone(),
        _ => sign.name.clone(),
    };
    Some(Match { sign, cause, cause_if_constant: named })
}

impl Sign {
    /// Whether the tool is there to run what the caller wrote, so that the error is the caller's.
    pub fn is_callers_fault(&self, tool: &Tool) -> bool {
        let takes_sql = Engine::Sql.is_offered_by(tool);
        // A query can hold a regex or a division, but cannot cause a TypeError.
        let runs_code = Engine::Code.is_offered_by(tool) && !takes_sql;
        runs_code || self.engine.is_some_and(|engine| takes_sql || engine.is_offered_by(tool))
    }

    pub fn is_an_engines(&self) -> bool {
        self.engine.is_some()
    }
}

impl Engine {
    fn is_offered_by(self, tool: &Tool) -> bool {
        let Some(clues) = CORPUS.engines.get(&self) else { return false };
        let fits = |pattern: &Option<Pattern>, text: &str| pattern.as_ref().is_some_and(|pattern| pattern.fits(text));
        let mut locations = tool.input().map(|schema| schema.locations()).unwrap_or_default().iter();
        fits(&clues.title, &tool.title)
            || clues.words.fits(&tool.about)
            || locations.any(|location| {
                let choices = location.choices.iter().filter_map(|choice| choice.as_str());
                let told = [&location.name, head(&location.description, 300)].into_iter().chain(choices);
                let is_free_text = location.accepts(Kind::String) && location.choices.is_empty();
                (is_free_text && fits(&clues.arguments, &nouns(&location.name).join(" ")))
                    || (self == Self::Arithmetic && location.choices.iter().any(|choice| choice == "/"))
                    || told.into_iter().any(|text| clues.words.fits(&words(text).join(" ")))
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sign_is_the_first_to_fit_its_examples() {
        for sign in &CORPUS.sign {
            assert!(!sign.examples.is_empty(), "{}", sign.name);
            for example in &sign.examples {
                assert_eq!(find(example, &[]).map(|found| &found.sign.name), Some(&sign.name), "{example}");
            }
        }
    }
}
