//! The lints of `corpus/lints.toml`, and how what they find is worded.

use std::sync::LazyLock;

use serde::Deserialize;

use super::replies;
use super::trigger::Trigger;
use crate::engine::{Candidate, Observation, Proof, Rule};
use crate::report::{Area, Severity};
use crate::util::text::{clip, count};

const POINTERS_PER_FINDING: usize = 50;

#[derive(Deserialize)]
struct Corpus {
    lint: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: String,
    severity: Severity,
    summary: String,
    harm: String,
    fix: String,
    message: String,
    #[serde(default)]
    sources: Vec<String>,
    trigger: Option<Trigger>,
}

pub struct Lint {
    pub rule: Rule,
    /// `None` for a lint that code looks for.
    pub trigger: Option<&'static Trigger>,
    message: &'static str,
}

static CORPUS: LazyLock<Corpus> =
    LazyLock::new(|| toml::from_str(include_str!("../../../corpus/lints.toml")).expect("the bundled lints parse"));

pub static LINTS: LazyLock<Vec<Lint>> = LazyLock::new(|| CORPUS.lint.iter().map(Lint::new).collect());

/// One schema location that trips a lint.
#[derive(Clone, Default)]
pub struct Hit {
    /// Into the tool's definition; `None` if the fault is not there.
    pub pointer: Option<String>,
    /// What takes the place of `{}` in the lint's message.
    pub detail: String,
    pub is_note: bool,
}

impl Hit {
    pub fn at(pointer: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { pointer: Some(pointer.into()), detail: detail.into(), is_note: false }
    }
}

pub fn raise(id: &str, hit: Hit) -> Option<Candidate> {
    LINTS.iter().find(|lint| lint.rule.id == id)?.candidate(vec![hit])
}

impl Lint {
    fn new(entry: &'static Entry) -> Self {
        let (proof, observe): (_, fn(&Observation) -> _) = match entry.id.as_str() {
            "error-structured" => (Proof::Call, replies::error_structured),
            "text-shadowed" => (Proof::Call, replies::text_shadowed),
            _ => (Proof::Review, |_| None),
        };
        let rule = Rule {
            id: &entry.id,
            section: Area::Compatibility,
            severity: entry.severity,
            summary: &entry.summary,
            harm: &entry.harm,
            fix: &entry.fix,
            sources: entry.sources.iter().map(String::as_str).collect::<Vec<_>>().leak(),
            proof,
            observe,
            ..crate::checks::rules::USUAL
        };
        Self { rule, trigger: entry.trigger.as_ref(), message: &entry.message }
    }

    /// The most serious hit leads; `None` if there is none.
    pub fn candidate(&'static self, mut hits: Vec<Hit>) -> Option<Candidate> {
        hits.sort_by_key(|hit| hit.is_note);
        let (first, others) = hits.split_first()?;
        let mut message = match first.detail.as_str() {
            "" => self.message.to_owned(),
            detail => self.message.replacen("{}", detail, 1),
        };
        if let Some(pointer) = &first.pointer {
            message = format!("`{}` {message}", clip(pointer, 200));
        }
        if !others.is_empty() {
            message += &format!(" ({})", count(others.len(), "more place"));
        }
        let mut candidate = self.rule.candidate("", message).note_if(first.is_note);
        candidate.evidence.pointers =
            hits.into_iter().filter_map(|hit| hit.pointer).take(POINTERS_PER_FINDING).collect();
        Some(candidate)
    }
}
