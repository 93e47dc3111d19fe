//! Keeps one entry per rule, tool and cause.

mod merge;
mod write_up;

use std::borrow::Borrow;
use std::collections::HashMap;
use std::sync::Arc;

use super::candidate::Candidate;
use super::rule::Causes;
use super::step::Step;
use super::tools::Tools;
use crate::catalog::Tool;
use crate::report::{self, Finding, Severity};

/// The most causes kept for one rule in one tool; more would only repeat the same advice.
const CAUSES_PER_TOOL: usize = 3;
/// The most entries that keep their history of calls. Each can hold megabytes, and a run has too few launches to search
/// more.
const MOST_HISTORIES: usize = 100;

#[derive(Clone)]
pub struct Entry {
    pub candidate: Candidate,
    pub tool: Option<Arc<Tool>>,
    /// The calls that show the fault, the blamed one last.
    pub script: Vec<Step>,
    /// For an experiment, the read that shows the fault.
    pub witness: Option<Step>,
    /// The calls sent before the fault, kept until it is known which of them it needs.
    pub unisolated: Option<Vec<Arc<Step>>>,
    pub repeated: bool,
    pub times_seen: usize,
    /// It turned out to be a duplicate of another entry, or no fault.
    is_void: bool,
    first_cause: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    rule: &'static str,
    tool: Option<String>,
    severity: Severity,
    cause: String,
}

#[derive(Default, Clone)]
pub struct FindingStore {
    entries: Vec<Entry>,
    known: HashMap<Key, usize>,
    /// The first words of background output, which is not the fault of the call that it happens to land in.
    drifting_noise: HashMap<String, usize>,
    /// In a fork, how many entries it began with.
    inherited: usize,
}

impl Key {
    fn of(candidate: &Candidate, tool: Option<&Tool>) -> Self {
        let has_cause = candidate.rule.causes == Causes::Several || candidate.occasion.under_load;
        let cause = if has_cause { candidate.cause.clone() } else { String::new() };
        Self { rule: candidate.rule.id, tool: tool.map(|tool| tool.name.clone()), severity: candidate.severity, cause }
    }
}

impl Entry {
    fn new(candidate: Candidate, tool: Option<Arc<Tool>>, script: Vec<Step>) -> Self {
        let first_cause = candidate.cause.clone();
        Self {
            candidate: candidate.without_history(),
            tool,
            script,
            witness: None,
            unisolated: None,
            repeated: false,
            times_seen: 1,
            is_void: false,
            first_cause,
        }
    }

    pub fn blame(&mut self, script: &[impl Borrow<Step>]) {
        self.script = script.iter().map(|step| step.borrow().clone()).collect();
        self.tool = self.script.last().map(|step| step.tool.clone());
    }

    /// The id of its finding, if that is filed under this tool.
    pub fn id(&self, tool: Option<&str>) -> String {
        let key = self.key();
        report::finding_id(key.rule, tool, &key.cause)
    }

    fn is_of(&self, tool: &Tool) -> bool {
        self.tool.as_ref().is_some_and(|own| own.name == tool.name)
    }

    fn key(&self) -> Key {
        Key::of(&self.candidate, self.tool.as_deref())
    }

    fn arguments(&self) -> Option<&serde_json::Value> {
        self.script.last()?.arguments.as_ref()
    }

    fn is_alike(&self, other: &Key) -> bool {
        let own = self.key();
        !self.is_void
            && (own.rule, own.tool.as_ref(), own.severity) == (other.rule, other.tool.as_ref(), other.severity)
    }
}

impl FindingStore {
    fn entry_for(&self, candidate: &Candidate, key: &Key) -> Option<usize> {
        let drifting = if candidate.rule.proof.is_output() { self.drifting_noise.get(&candidate.cause) } else { None };
        drifting.or(self.known.get(key)).copied()
    }

    /// A copy for a parallel instance, so that it recognises known faults.
    pub fn fork(&self) -> Self {
        let mut fork = Self { inherited: self.entries.len(), ..self.clone() };
        fork.entries.iter_mut().for_each(|entry| entry.times_seen = 0);
        fork
    }

    pub fn absorb(&mut self, mut fork: Self) {
        let added = fork.entries.split_off(fork.inherited);
        self.entries.iter_mut().zip(fork.entries).for_each(|(own, other)| own.times_seen += other.times_seen);
        for entry in added.into_iter().filter(|entry| !entry.is_void) {
            self.entries.push(entry);
            self.deduplicate(self.entries.len() - 1);
        }
    }

    /// Whether the tool has a warning or an error.
    pub fn faults(&self, tool: &Tool) -> bool {
        let mut faults =
            self.entries.iter().filter(|entry| !entry.is_void && entry.candidate.severity > Severity::Note);
        faults.any(|entry| entry.is_of(tool))
    }

    /// Whether the candidate would get an entry of its own.
    pub fn is_new(&self, candidate: &Candidate) -> bool {
        let key = Key::of(candidate, candidate.occasion.step.as_ref().map(|step| &*step.tool));
        let most = if candidate.severity == Severity::Note { candidate.rule.notes_per_tool } else { usize::MAX };
        self.entry_for(candidate, &key).is_none()
            && self.entries.iter().filter(|entry| entry.is_alike(&key)).count() < most.min(CAUSES_PER_TOOL)
    }

    /// Opens an entry for a candidate that is new, and only counts one that is known.
    pub fn admit(&mut self, candidate: &Candidate) -> Option<usize> {
        let step = &candidate.occasion.step;
        let tool = step.as_ref().map(|step| step.tool.clone());
        let key = Key::of(candidate, tool.as_deref());
        if let Some(index) = self.entry_for(candidate, &key) {
            self.entries[index].times_seen += 1;
            // Load makes the same calls again and again, so meeting a fault twice is repeating it.
            self.entries[index].repeated |= candidate.occasion.under_load;
            return None;
        }
        if !self.is_new(candidate) {
            return None;
        }
        self.entries.push(Entry::new(candidate.clone(), tool, step.iter().cloned().collect()));
        self.known.insert(key, self.entries.len() - 1);
        Some(self.entries.len() - 1)
    }

    /// Records what needs no repeating, such as a fault in a definition.
    pub fn record(&mut self, candidate: Candidate, tool: Option<Arc<Tool>>, script: Vec<Step>) -> &mut Entry {
        self.entries.push(Entry { repeated: true, ..Entry::new(candidate, tool, script) });
        self.deduplicate(self.entries.len() - 1);
        self.entry(self.entries.len() - 1)
    }

    /// Drops a hang that was raised after a shortened timeout and did not repeat.
    pub fn withdraw_silence(&mut self, tool: &Tool) {
        let is_it = |entry: &Entry| entry.candidate.rule.proof.is_silence() && !entry.repeated && entry.is_of(tool);
        if let Some(index) = self.entries.iter().rposition(is_it) {
            self.entries[index].is_void = true;
            self.known.retain(|_, known| *known != index);
        }
    }

    /// Whether an exit has been confirmed, and never for this tool.
    pub fn blames_exits_on_others(&self, tool: &Tool) -> bool {
        self.exits().next().is_some() && !self.exits().any(|entry| entry.is_of(tool))
    }

    /// The shrunk arguments with which the tool ends the server.
    pub fn crashes<'a>(&'a self, tool: &'a Tool) -> impl Iterator<Item = &'a serde_json::Value> {
        self.exits().filter(|entry| entry.is_of(tool)).filter_map(Entry::arguments)
    }

    fn exits(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.candidate.rule.proof.is_exit() && entry.repeated)
    }

    pub fn unisolated(&self) -> Vec<usize> {
        (0..self.entries.len())
            .filter(|index| !self.entries[*index].is_void && self.entries[*index].unisolated.is_some())
            .collect()
    }

    pub fn entry(&mut self, index: usize) -> &mut Entry {
        &mut self.entries[index]
    }

    /// Re-keys an entry by its confirmed cause, and merges entries that shrank to the same call.
    pub fn deduplicate(&mut self, index: usize) {
        if self.entries[..index].iter().filter(|entry| entry.unisolated.is_some()).count() >= MOST_HISTORIES {
            self.entries[index].unisolated.iter_mut().for_each(|earlier| *earlier = Vec::new());
        }
        let key = self.entries[index].key();
        let stayed = self.known.get(&key) == Some(&index);
        let entry = &self.entries[index];
        let is_duplicate = |other: &Entry| {
            other.is_alike(&key)
                && (other.key() == key || (!other.script.is_empty() && other.arguments() == entry.arguments()))
        };
        let duplicate = self.entries[..index].iter().position(is_duplicate);
        if entry.candidate.rule.proof.is_output() && !(stayed && entry.repeated && entry.tool.is_some()) {
            self.drifting_noise.insert(entry.first_cause.clone(), duplicate.unwrap_or(index));
        }
        match duplicate {
            Some(duplicate) if self.entries[index].repeated && !self.entries[duplicate].repeated => {
                self.entries[duplicate].is_void = true
            }
            Some(_) => self.entries[index].is_void = true,
            None => {}
        }
        self.known.entry(key).or_insert(index);
    }

    pub fn findings(&self, tools: &Tools) -> Vec<Finding> {
        write_up::findings(self.entries.iter().filter(|entry| !entry.is_void && !self.is_outranked(entry)), tools)
    }

    /// Whether this uncertain entry is made redundant by a certain one of the same kind.
    fn is_outranked(&self, entry: &Entry) -> bool {
        let outranks = |other: &Entry| {
            !other.is_void
                && other.candidate.severity > entry.candidate.severity
                && Key { severity: entry.candidate.severity, ..other.key() } == entry.key()
        };
        self.entries.iter().any(outranks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_so_many_entries_keep_the_calls_before_them() {
        let mut store = FindingStore::default();
        for number in 0..2 * MOST_HISTORIES {
            let step = Step::new(&Arc::new(Tool::new(serde_json::json!({"name": number.to_string()}))), None);
            let earlier = vec![Arc::new(step.clone())];
            let mut candidate = crate::checks::rules::CRASH.candidate("", "");
            candidate.occasion.step = Some(step);
            let index = store.admit(&candidate).unwrap();
            store.entry(index).unisolated = Some(earlier);
            store.deduplicate(index);
        }
        assert_eq!(store.unisolated().len(), 2 * MOST_HISTORIES);
        assert_eq!(store.entries.iter().flat_map(|entry| &entry.unisolated).flatten().count(), MOST_HISTORIES);
    }
}
