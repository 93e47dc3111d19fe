//! Looks up what an argument means in `corpus/meanings`. The README there describes the fields and the ranking.

mod clues;
mod index;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::Value;

use crate::catalog::{Role, Tool};
use crate::schema::Location;
use clues::{Clues, Evidence};
use index::Index;

/// Above any sum of other clues: a URL is a URL, whatever else its name suggests.
const FIRM_ROLE: usize = 1000;
const FORMAT: usize = 100;

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct Meaning {
    role: Option<RoleName>,
    formats: Vec<String>,
    names: Vec<String>,
    mentions: Vec<String>,
    titles: Vec<String>,
    subjects: Vec<String>,
    context: Vec<String>,
    hints: Vec<String>,
    unless: Vec<String>,
    new: Vec<Value>,
    pub valid: Vec<Value>,
    pub near: Vec<Value>,
    pub costly: Vec<Value>,
    /// The same meaning with `new` ahead of `valid`.
    #[serde(skip)]
    as_output: Option<Box<Meaning>>,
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
#[serde(deny_unknown_fields)]
struct File {
    meaning: Vec<Meaning>,
}

static MEANINGS: LazyLock<Vec<Meaning>> = LazyLock::new(|| {
    static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/corpus/meanings");
    let mut files: Vec<_> = FOLDER.files().filter(|file| file.path().extension() == Some("toml".as_ref())).collect();
    files.sort_by_key(|file| file.path());
    let read = |file: &include_dir::File| match toml::from_slice::<File>(file.contents()) {
        Ok(parsed) => parsed.meaning,
        Err(error) => panic!("corpus/meanings/{}: {error}", file.path().display()),
    };
    files.into_iter().flat_map(read).map(Meaning::with_output_form).collect()
});

static INDEX: LazyLock<Index> = LazyLock::new(|| Index::new(&MEANINGS));

/// The meanings that fit the argument, the best first.
pub fn of(tool: &Tool, location: &Location) -> Vec<&'static Meaning> {
    let clues = Clues::new(tool, location);
    let fit = |(meaning, evidence): (&'static Meaning, Evidence)| {
        Some(((Reverse(meaning.fit(&clues, &evidence)?), evidence.earliest), meaning))
    };
    let mut fitting: Vec<_> = MEANINGS.iter().zip(clues.weigh(&INDEX, MEANINGS.len())).filter_map(fit).collect();
    fitting.sort_by_key(|(rank, _)| *rank);
    let form = |meaning: &'static Meaning| {
        if clues.is_output { meaning.as_output.as_deref().unwrap_or(meaning) } else { meaning }
    };
    fitting.into_iter().map(|(_, meaning)| form(meaning)).collect()
}

/// Whether the value is code or SQL of ours that is written to run for very long.
pub fn is_long_program(value: &Value) -> bool {
    MEANINGS.iter().any(|meaning| matches!(meaning.role, Some(RoleName::Code)) && meaning.costly.contains(value))
}

/// Whether the value is one of ours that is written to take very long.
pub fn is_costly(value: &Value) -> bool {
    MEANINGS.iter().any(|meaning| meaning.costly.contains(value))
}

impl Meaning {
    fn with_output_form(mut self) -> Self {
        self.as_output = (!self.new.is_empty()).then(|| {
            let valid = [&self.new[..], &self.valid].concat();
            Box::new(Self { valid, near: self.near.clone(), costly: self.costly.clone(), ..Self::default() })
        });
        self
    }

    fn fit(&self, clues: &Clues, evidence: &Evidence) -> Option<usize> {
        let by_role = match (self.role, clues.role) {
            (Some(RoleName::Path), Role::Path)
            | (Some(RoleName::Url), Role::Url)
            | (Some(RoleName::Host), Role::Host)
            | (Some(RoleName::Command), Role::Command) => FIRM_ROLE,
            // `code` and `function` are also the names of much that is not code.
            (Some(RoleName::Code), Role::Code) => 1,
            (Some(_), _) | (None, Role::Path) => return None,
            (None, _) => 0,
        };
        let lacks_context = evidence.context == 0 && !(self.context.is_empty() && self.hints.is_empty());
        if evidence.is_vetoed() || lacks_context {
            return None;
        }
        let by_format = if self.formats.iter().any(|format| format == clues.format) { FORMAT } else { 0 };
        let direct = by_format + evidence.name + evidence.mention + evidence.title;
        let role_suffices = by_role > 0
            && [&self.formats, &self.names, &self.mentions, &self.titles, &self.subjects].iter().all(|l| l.is_empty());
        (direct > 0 || role_suffices).then_some(by_role + direct + evidence.context)
    }
}
