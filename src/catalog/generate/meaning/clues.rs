//! What an argument's name, its description and its tool say for and against each meaning.

use std::sync::LazyLock;

use regex::Regex;

use super::index::{Field, Index, Phrase, terms};
use crate::catalog::{Role, Tool};
use crate::schema::Location;
use crate::util::text::pattern;

/// For each word of a phrase that ends the name.
const NAME_WORD: usize = 20;
const INSIDE_NAME: usize = 3;
const MENTION: usize = 12;
const TITLE: usize = 11;
/// Enough to be tried, but last.
const FAINT: usize = 1;
/// Further on, a tool's description tends to speak of what it returns.
const OPENING_WORDS: usize = 8;
const MAX_SIBLINGS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Name,
    Description,
    Title,
    Tool,
}

impl Source {
    fn weight(self, field: Field) -> usize {
        let (context, hint) = match self {
            Self::Name => (14, 9),
            Self::Description => (12, 4),
            Self::Title => (10, 4),
            Self::Tool => (8, 2),
        };
        if field == Field::Hints { hint } else { context }
    }
}

/// The strongest clue of each sort for one meaning.
#[derive(Clone)]
pub struct Evidence {
    pub name: usize,
    pub mention: usize,
    pub title: usize,
    pub context: usize,
    /// Breaks ties: what a text says first is what it is about.
    pub earliest: usize,
    name_vetoes: bool,
    /// The description has a phrase of `unless` before any of `mentions`.
    description_vetoes: bool,
}

impl Evidence {
    const NONE: Self = Self {
        name: 0,
        mention: 0,
        title: 0,
        context: 0,
        earliest: usize::MAX,
        name_vetoes: false,
        description_vetoes: false,
    };

    pub fn is_vetoed(&self) -> bool {
        self.name_vetoes || (self.description_vetoes && self.name < NAME_WORD)
    }
}

pub struct Clues<'a> {
    pub role: Role,
    pub format: &'a str,
    /// A path that the tool is to create.
    pub is_output: bool,
    name: Vec<String>,
    /// How many words of the name are left without a filler at its end: `font` of `font_name`.
    stem: usize,
    /// The name says nothing of the content: `input`, `text`.
    is_vague: bool,
    description: Vec<String>,
    title: Vec<String>,
    tool: Vec<String>,
    converts: bool,
    /// For a path, the other arguments' names, and whether each is a path too.
    siblings: Vec<(Vec<String>, bool)>,
}

impl<'a> Clues<'a> {
    pub fn new(tool: &Tool, location: &'a Location) -> Self {
        static FILLER: LazyLock<Regex> =
            pattern!(r"^(name|str|string|value|text|code|number|list|data|content|input|[ab]|\d+)$");
        static VAGUE: LazyLock<Regex> = pattern!(
            r"^(input|text|data|content|value|str|string|source|body|payload|document|code|definition|expression|expr|encoded)$"
        );
        let mut name = terms(&location.name);
        if let Some(last) = name.last_mut().filter(|last| is_numbered(last)) {
            last.pop();
        }
        let (description, role) = (terms(&location.description), tool.role(&location.pointer));
        let fillers = name.iter().skip(1).rev().take_while(|word| FILLER.is_match(word)).count();
        let stem = name.len() - fillers;
        Self {
            role,
            format: location.format.as_deref().unwrap_or_default(),
            is_output: role == Role::Path && is_output(tool, &name.join(" "), &description),
            is_vague: VAGUE.is_match(&name[..stem].join(" ")),
            name,
            stem,
            description,
            title: terms(&tool.title),
            tool: terms(tool.description()),
            converts: tool.purpose().converts,
            siblings: if role == Role::Path { siblings(tool, location) } else { Vec::new() },
        }
    }

    /// The evidence for each of the corpus's meanings, in its order.
    pub fn weigh(&self, index: &Index, meanings: usize) -> Vec<Evidence> {
        let mut all = vec![Evidence::NONE; meanings];
        // Beside `image_path`, the image in the tool's name says little about `filename`.
        let mut claimed = Vec::new();
        for (name, is_path) in &self.siblings {
            for (_, phrase) in index.find(name).filter(|(_, p)| matches!(p.field, Field::Context | Field::Hints)) {
                all[phrase.meaning].context = FAINT;
                claimed.extend(is_path.then_some(phrase.meaning));
            }
        }
        let texts = [
            (Source::Name, &self.name),
            (Source::Description, &self.description),
            (Source::Title, &self.title),
            (Source::Tool, &self.tool),
        ];
        for (source, text) in texts {
            let is_about_tool = matches!(source, Source::Title | Source::Tool);
            let turn = if self.converts { text.iter().position(|word| word == "to" || word == "into") } else { None };
            for (at, phrase) in index.find(text) {
                // In `csv_to_json`, the input is not JSON and the output is not CSV.
                let is_other_side = turn.is_some_and(|turn| (at > turn) != self.is_output);
                let is_faint = is_about_tool && (is_other_side || claimed.contains(&phrase.meaning));
                let weight = if is_faint { FAINT } else { source.weight(phrase.field) };
                self.note(&mut all[phrase.meaning], source, at, phrase, weight);
            }
        }
        all
    }

    fn note(&self, evidence: &mut Evidence, source: Source, at: usize, phrase: &Phrase, weight: usize) {
        let length = phrase.words.len();
        let (slot, score) = match (phrase.field, source) {
            (Field::Names, Source::Name) if at + length >= self.stem && at < self.stem => {
                (&mut evidence.name, NAME_WORD * (self.name.len() - at))
            }
            (Field::Names, Source::Name) if at + length == self.name.len() => (&mut evidence.name, NAME_WORD * length),
            // `database_id` is not the name of a database.
            (Field::Names, Source::Name) if self.name.last().is_some_and(|last| last == "id") => return,
            (Field::Names, Source::Name) => (&mut evidence.name, INSIDE_NAME),
            (Field::Mentions, Source::Description) => (&mut evidence.mention, MENTION + length),
            (Field::Titles, Source::Title) => (&mut evidence.title, TITLE),
            (Field::Subjects, _) if self.is_vague && (source != Source::Tool || at < OPENING_WORDS) => {
                (&mut evidence.name, NAME_WORD * self.name.len() + weight)
            }
            (Field::Context | Field::Hints, _) => (&mut evidence.context, weight),
            (Field::Unless, Source::Name) => return evidence.name_vetoes = true,
            (Field::Unless, Source::Description) => return evidence.description_vetoes |= evidence.mention == 0,
            _ => return,
        };
        if score > *slot {
            *slot = score;
            if source != Source::Name {
                evidence.earliest = evidence.earliest.min(at);
            }
        }
    }
}

/// `date1`, but not `base64` or `ipv4`.
fn is_numbered(word: &str) -> bool {
    word.strip_suffix(['1', '2']).is_some_and(|stem| stem.ends_with(char::is_alphabetic))
}

fn is_output(tool: &Tool, name: &str, description: &[String]) -> bool {
    static READ: LazyLock<Regex> = pattern!(r"\b(input|in|source|src|from|old|template|repo|repository|cwd|root)\b");
    static WRITTEN: LazyLock<Regex> =
        pattern!(r"\b(out|output|outfile|outdir|dest|destination|dst|save|export|new)\b|^to\b");
    static SAID_WRITTEN: LazyLock<Regex> =
        pattern!(r"\b(to (save|write|create|export)|be (saved|written|created)|output|destination|the new)\b");
    let opening = description[..description.len().min(12)].join(" ");
    WRITTEN.is_match(name)
        || (name.starts_with("target") && tool.purpose().moves)
        || (!READ.is_match(name) && (SAID_WRITTEN.is_match(&opening) || tool.purpose().makes_file))
}

fn siblings(tool: &Tool, location: &Location) -> Vec<(Vec<String>, bool)> {
    let locations = tool.input().map(|schema| schema.locations()).unwrap_or_default();
    let others = locations.iter().filter(|other| other.parent == location.parent && other.name != location.name);
    others.take(MAX_SIBLINGS).map(|other| (terms(&other.name), tool.role(&other.pointer) == Role::Path)).collect()
}
