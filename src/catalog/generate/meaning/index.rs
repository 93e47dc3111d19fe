//! Finds the corpus's phrases in a text, at a cost that does not grow with the corpus.

use std::collections::HashMap;

use super::Meaning;
use crate::util::text::{head, singular, words};

/// The list of a meaning in which a phrase stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Names,
    Mentions,
    Titles,
    Subjects,
    Context,
    Hints,
    Unless,
}

pub struct Phrase {
    pub words: Vec<String>,
    /// The meaning's position in the corpus.
    pub meaning: usize,
    pub field: Field,
}

/// Phrases by their first word.
pub struct Index(HashMap<String, Vec<Phrase>>);

/// The form in which phrases and texts are compared.
pub fn terms(text: &str) -> Vec<String> {
    words(head(text, 400)).iter().map(|word| singular(word)).collect()
}

impl Index {
    pub fn new(meanings: &[Meaning]) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for (position, meaning) in meanings.iter().enumerate() {
            let lists = [
                (Field::Names, &meaning.names),
                (Field::Mentions, &meaning.mentions),
                (Field::Titles, &meaning.titles),
                (Field::Subjects, &meaning.subjects),
                (Field::Context, &meaning.context),
                (Field::Hints, &meaning.hints),
                (Field::Unless, &meaning.unless),
            ];
            for (field, phrases) in lists {
                for words in phrases.iter().map(|phrase| terms(phrase)) {
                    let first = words.first().cloned().unwrap_or_default();
                    index.entry(first).or_default().push(Phrase { words, meaning: position, field });
                }
            }
        }
        Self(index)
    }

    /// Each phrase in the text, with the position of its first word.
    pub fn find<'a>(&'a self, text: &'a [String]) -> impl Iterator<Item = (usize, &'a Phrase)> {
        text.iter().enumerate().flat_map(move |(at, word)| {
            let phrases = self.0.get(word).into_iter().flatten();
            phrases.filter(move |phrase| text[at..].starts_with(&phrase.words)).map(move |phrase| (at, phrase))
        })
    }
}
