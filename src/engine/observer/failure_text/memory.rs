//! What earlier calls showed, by which a later reply is judged.

use std::collections::{BTreeMap, VecDeque};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::wording::{ERROR_WORD, OPENING, lone_message};
use crate::catalog::{Tool, Verb};
use crate::engine::observer::{Call, Verdict};
use crate::util::json;
use crate::util::text::{head, pattern};

const REMEMBERED_TEXTS: usize = 256;
/// How many replies of each read-only tool are remembered as samples of the server's stored data.
const REMEMBERED_READS: usize = 4;
const READ_LENGTH: usize = 16 << 10;
const LONGEST_BARE_REPLY: usize = 200;

#[derive(Default, Clone)]
pub struct Memory {
    /// Error-like text that we sent, and may get back from another tool.
    pub(super) sent: VecDeque<String>,
    /// Successful reads that hold error-like text, each with its tool.
    reads: VecDeque<(String, String)>,
    /// Lookups' replies for ids that do not exist, each with its tool.
    misses: Vec<(String, String)>,
    tools: BTreeMap<String, Behaviour>,
}

#[derive(Default, Clone, Copy)]
pub(super) struct Behaviour {
    pub successes: usize,
    /// The tool has set `isError` on valid input, which shows that its handler uses the flag.
    pub flags_failures: bool,
}

impl Memory {
    pub fn learn(&mut self, call: &Call) {
        for text in json::strings(call.arguments).into_iter().map(|text| head(text, OPENING)) {
            if text.contains(' ') && ERROR_WORD.is_match(text) {
                self.sent.truncate(REMEMBERED_TEXTS);
                self.sent.push_front(text.to_lowercase());
            }
        }
        let (tool, succeeded) = (call.tool, call.verdict == Verdict::Success);
        let behaviour = match self.tools.get_mut(&tool.name) {
            Some(behaviour) => behaviour,
            None => self.tools.entry(tool.name.clone()).or_default(),
        };
        behaviour.successes += usize::from(succeeded);
        behaviour.flags_failures |= call.verdict == Verdict::ToolError && call.violation.is_none();
        if succeeded && behaviour.successes <= REMEMBERED_READS && tool.reads_only() && !tool.purpose().shows_errors {
            let text = head(&call.text, READ_LENGTH);
            if ERROR_WORD.is_match(text) {
                self.reads.truncate(REMEMBERED_TEXTS);
                self.reads.push_front((tool.name.clone(), text.to_owned()));
            }
        }
    }

    /// `words` are the [`bare_words`] that the tool gave for invented input.
    pub fn learn_miss(&mut self, tool: &Tool, words: String) {
        self.misses.push((tool.name.clone(), words));
    }

    /// Whether the reply is a known "not found" phrase, with or without the id that was asked for.
    pub(super) fn is_missed(&self, call: &Call) -> bool {
        if self.misses.is_empty() {
            return false;
        }
        let message = lone_message(&call.text).unwrap_or_else(|| call.text.clone());
        let id = call.tool.identifier().and_then(|location| call.arguments.pointer(&location.pointer));
        let id = id.map(json::as_text).unwrap_or_default();
        let without_id = |(at, _): (usize, &str)| [&message[..at], &message[at + id.len()..]].concat();
        let echoes = message.match_indices(id.as_str());
        self.is_miss(call.tool, &message)
            || echoes.take(LONGEST_BARE_REPLY).map(without_id).any(|words| self.is_miss(call.tool, &words))
    }

    /// A phrase learnt from another lookup counts too, except for a search or a delete, which may rightly find nothing.
    pub fn is_miss(&self, tool: &Tool, words: &str) -> bool {
        let counts = |source: &str| source == tool.name || !(tool.verb == Verb::Delete || tool.purpose().lists);
        self.misses.iter().any(|(source, miss)| miss.trim() == words.trim() && counts(source))
    }

    /// Whether another tool has shown the line as part of the server's data.
    pub(super) fn was_listed(&self, line: &str, tool: &Tool) -> bool {
        let escaped = Value::from(line).to_string();
        let holds = |text: &str| text.contains(line) || text.contains(&escaped[1..escaped.len() - 1]);
        self.reads.iter().any(|(source, text)| *source != tool.name && text.trim() != line && holds(text))
    }

    pub(super) fn behaviour(&self, tool: &Tool) -> Behaviour {
        self.tools.get(&tool.name).copied().unwrap_or_default()
    }
}

/// A reply that is one short phrase with no data in it, without the id that it repeats.
/// `None` for any other, and for the usual ways to say "done" or "there are none".
pub fn bare_words(text: &str, id: Option<&Value>) -> Option<String> {
    static DATA: LazyLock<Regex> = pattern!(r#"\d|^[\[{<#]|\n.*\n"#);
    static STATUS: LazyLock<Regex> = pattern!(r"\b[45]\d\d\b");
    static FINE: LazyLock<Regex> =
        pattern!(r"(?i)^\W*no( \w+){0,2} (\w+[^s\W]s|data|history|activity)\b|\b(ok|empty|none|nothing|success\w*)\b");
    let text = Some(text.trim()).filter(|text| text.len() < 4 * LONGEST_BARE_REPLY)?;
    let mut words = lone_message(text).unwrap_or_else(|| text.to_owned());
    if let Some(id) = id.map(json::as_text).filter(|id| !id.is_empty()) {
        let stands_alone = |(at, _): &(usize, &str)| {
            let is_part = |letter: char| letter.is_ascii_alphanumeric();
            !words[..*at].ends_with(is_part) && !words[at + id.len()..].starts_with(is_part)
        };
        if let Some((at, _)) = words.match_indices(id.as_str()).find(stands_alone) {
            words.replace_range(at..at + id.len(), "");
        }
    }
    let is_phrase = words.split_whitespace().count() > 1 || (!words.is_ascii() && words.chars().count() > 3);
    let is_bare = words.len() <= LONGEST_BARE_REPLY && !DATA.is_match(&STATUS.replace_all(&words, ""));
    (is_phrase && is_bare && !FINE.is_match(&words)).then_some(words)
}
