//! Looks up what an argument means in `corpus/meanings.toml`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::schema::Place;
use crate::catalog::{Role, Tool};
use crate::text::{head, singular, words};

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct Meaning {
    role: Option<RoleName>,
    names: Vec<String>,
    mentions: Vec<String>,
    context: Vec<String>,
    formats: Vec<String>,
    pub valid: Vec<Value>,
    pub near: Vec<Value>,
    pub costly: Vec<Value>,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum RoleName {
    Path,
    Url,
    Host,
    Command,
    Code,
}

#[derive(Deserialize)]
struct File {
    meaning: Vec<Meaning>,
}

static MEANINGS: LazyLock<Vec<Meaning>> = LazyLock::new(|| {
    toml::from_str::<File>(include_str!("../../corpus/meanings.toml")).expect("the corpus is tested").meaning
});

/// An argument's surroundings as singular words, with a space at each end so that phrases match whole words.
struct Clues<'a> {
    name: String,
    description: String,
    tool: String,
    title: String,
    format: &'a str,
    role: Role,
}

fn spaced(text: &str) -> String {
    words(head(text, 600)).iter().fold(" ".to_owned(), |line, word| line + &singular(word) + " ")
}

fn has_any(text: &str, phrases: &[String]) -> bool {
    phrases.iter().any(|phrase| {
        text.match_indices(phrase.as_str())
            .any(|(at, _)| text[..at].ends_with(' ') && text[at + phrase.len()..].starts_with(' '))
    })
}

/// The meanings that fit the argument, the best first.
pub fn of(tool: &Tool, place: &Place) -> Vec<&'static Meaning> {
    let clues = Clues {
        name: spaced(&place.name),
        description: spaced(&place.description),
        tool: spaced(&tool.about),
        title: spaced(&tool.title),
        format: place.format.as_deref().unwrap_or_default(),
        role: tool.role(&place.pointer),
    };
    let mut fitting: Vec<_> = MEANINGS.iter().filter_map(|meaning| Some((meaning.fit(&clues)?, meaning))).collect();
    fitting.sort_by_key(|(fit, _)| std::cmp::Reverse(*fit));
    fitting.into_iter().map(|(_, meaning)| meaning).collect()
}

impl Meaning {
    fn fit(&self, clues: &Clues) -> Option<usize> {
        let role = self.role.map(|name| match name {
            RoleName::Path => Role::Path,
            RoleName::Url => Role::Url,
            RoleName::Host => Role::Host,
            RoleName::Command => Role::Command,
            RoleName::Code => Role::Code,
        });
        // A path is a path, whatever else its name suggests.
        if role.map_or(clues.role == Role::Path, |role| role != clues.role) {
            return None;
        }
        let context = [(&clues.name, 6), (&clues.description, 5), (&clues.title, 4), (&clues.tool, 2)];
        let in_context = match context.into_iter().find(|(text, _)| has_any(text, &self.context)) {
            Some((_, weight)) => weight,
            None if self.context.is_empty() => 0,
            None => return None,
        };
        let ending = self
            .names
            .iter()
            .filter(|name| clues.name.trim_end().ends_with(&format!(" {name}")))
            .map(|name| 4 + name.split(' ').count())
            .max();
        let by_name = ending.unwrap_or(usize::from(has_any(&clues.name, &self.names)));
        let by_format = if self.formats.iter().any(|format| format == clues.format) { 12 } else { 0 };
        let direct = by_name + by_format + if has_any(&clues.description, &self.mentions) { 4 } else { 0 };
        let needs_no_name = role.is_some() && self.names.is_empty() && self.mentions.is_empty();
        (direct > 0 || needs_no_name).then_some(direct + in_context + usize::from(role.is_some()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phrase_is_in_the_form_that_is_matched() {
        for meaning in MEANINGS.iter() {
            assert!(!meaning.valid.is_empty());
            for phrase in meaning.names.iter().chain(&meaning.mentions).chain(&meaning.context) {
                assert_eq!(spaced(phrase).trim(), phrase, "phrases are lower-case singular words");
            }
        }
    }
}
