//! The ordered table of signals. The first that matches decides; it is tested against `corpus/replies.json`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Certainty::{self, Sure, Unsure};
use super::memory::{Behaviour, Memory};
use super::wording::{self, ERROR_WORD, OPENING, Wording, prose_wording};
use crate::catalog::{Purpose, Role, Tool, Verb};
use crate::engine::observer::Call;
use crate::schema::ViolationKind;
use crate::util::json;
use crate::util::text::{head, nouns, pattern};

/// How sure a signal is of a failure. `None` is a success.
type Meaning = Option<Certainty>;
const SUCCESS: Meaning = None;

pub struct Signal {
    pub name: &'static str,
    fits: fn(&Reply) -> bool,
    means: Meaning,
}

const fn signal(name: &'static str, means: Meaning, fits: fn(&Reply) -> bool) -> Signal {
    Signal { name, fits, means }
}

/// For a reply whose wording says nothing, or that the other signals take for a success.
pub const SAME_FOR_INVENTED: &str = "same-for-invented-input";
pub const EVERY_ITEM_FAILED: &str = "every-item-failed";

pub static SIGNALS: &[Signal] = &[
    signal("our-own-words", SUCCESS, |reply| reply.is_our_own()),
    signal("stored-record", SUCCESS, |reply| reply.is_stored()),
    signal("negative-result", Some(Unsure), |reply| reply.is(Wording::Denies) && reply.purpose.grades),
    signal("success-false", Some(Sure), |reply| reply.is(Wording::Denies)),
    signal("api-error", Some(Sure), |reply| reply.is(Wording::Refuses) && !reply.purpose.reports_on_access),
    // Logs, linters and validators talk of errors when they work.
    signal("reporter-refuses-argument", Some(Sure), |reply| {
        reply.purpose.reports && (reply.announces() || reply.is(Wording::Complains)) && reply.names_broken_argument()
    }),
    signal("log-line", SUCCESS, |reply| reply.purpose.reports && LOG_LINE.is_match(&reply.call.text)),
    signal("log-lacks-input", Some(Unsure), |reply| {
        reply.purpose.reports && reply.announces() && reply.lacks_input() && reply.purpose.shows_errors
    }),
    signal("checker-lacks-input", Some(Sure), |reply| {
        reply.purpose.reports && reply.announces() && reply.lacks_input()
    }),
    signal("checker-announces", Some(Unsure), |reply| {
        reply.purpose.reports && reply.announces() && !reply.purpose.shows_errors
    }),
    signal("report", SUCCESS, |reply| reply.purpose.reports),
    signal("one-item-failed", Some(Unsure), |reply| reply.is_about_one_item()),
    signal("file-content", SUCCESS, |reply| {
        reply.announces() && reply.may_be_stored() && reply.call.text.ends_with('\n') && reply.takes_file()
    }),
    signal("title-of-a-record", SUCCESS, |reply| reply.announces() && reply.may_be_stored() && reply.is_title()),
    signal("flags-other-failures", Some(Unsure), |reply| {
        reply.announces() && reply.may_be_stored() && reply.behaviour.flags_failures && reply.succeeds()
    }),
    signal("announces-error", Some(Sure), |reply| reply.announces()),
    signal("work-done-first", Some(Unsure), |reply| {
        reply.is(Wording::Complains) && wording::opens_with_work_done(&reply.message)
    }),
    signal("refuses-invalid-input", Some(Sure), |reply| reply.is(Wording::Complains) && reply.breaks_schema()),
    signal("refuses-some-input", Some(Sure), |reply| {
        let is_about_call = reply.names_input || !reply.tool.reads_only();
        reply.is(Wording::Complains) && reply.succeeds() && is_about_call && !reply.behaviour.flags_failures
    }),
    signal("complains", Some(Unsure), |reply| reply.is(Wording::Complains)),
    signal("empty-search", SUCCESS, |reply| reply.is(Wording::Misses) && reply.purpose.searches),
    signal("target-not-found", Some(Sure), |reply| {
        let needs_it = reply.takes_file() || matches!(reply.tool.verb, Verb::Change | Verb::Create);
        reply.is(Wording::Misses) && reply.succeeds() && reply.names_input && needs_it
    }),
    signal("not-found", Some(Unsure), |reply| reply.is(Wording::Misses)),
    signal("error-field-about-input", Some(Unsure), |reply| reply.breaks_schema() || reply.names_input),
    signal("record-with-error-field", SUCCESS, |_| true),
];

static LOG_LINE: LazyLock<Regex> = pattern!(r"(?m)^\W*\d{4}-\d\d-\d\d[T ]\d\d:|\bline \d+|:\d+:\d+");

/// A reply with error-like wording.
struct Reply<'a> {
    call: &'a Call<'a>,
    tool: &'a Tool,
    memory: &'a Memory,
    behaviour: Behaviour,
    wording: Wording,
    message: String,
    sent: Vec<&'a str>,
    names_input: bool,
    purpose: &'a Purpose,
}

/// The first signal that fits, and what it means. `None` for a reply that does not read like a failure.
pub fn decide(call: &Call, structured: &Value, memory: &Memory) -> Option<(&'static str, Meaning)> {
    let worded = wording::of(&call.text, structured).and_then(|(wording, message)| {
        let (tool, sent) = (call.tool, json::strings(call.arguments));
        let names_input = sent.iter().any(|text| text.len() > 3 && message.contains(head(text, 100)));
        let (behaviour, purpose) = (memory.behaviour(tool), tool.purpose());
        let reply = Reply { call, tool, memory, behaviour, wording, message, sent, names_input, purpose };
        SIGNALS.iter().find(|signal| (signal.fits)(&reply)).map(|signal| (signal.name, signal.means))
    });
    match worded {
        None if !call.tool.purpose().reports && wording::fails_for_each_item(&call.text, call.arguments) => {
            Some((EVERY_ITEM_FAILED, Some(Unsure)))
        }
        None | Some((_, SUCCESS)) if memory.is_missed(call) => Some((SAME_FOR_INVENTED, Some(Unsure))),
        _ => worded,
    }
}

impl Reply<'_> {
    fn is(&self, wording: Wording) -> bool {
        self.wording == wording
    }

    fn announces(&self) -> bool {
        matches!(self.wording, Wording::Announces | Wording::Refuses)
    }

    fn succeeds(&self) -> bool {
        self.behaviour.successes > 0
    }

    fn breaks_schema(&self) -> bool {
        self.call.violation.as_ref().is_some_and(|violation| violation.kind == ViolationKind::Hard)
    }

    fn names_broken_argument(&self) -> bool {
        self.breaks_schema()
            && self.call.violation.as_ref().is_some_and(|violation| {
                let missing =
                    if violation.message.contains("required") { violation.message.split('"').nth(1) } else { None };
                let name = missing.or(violation.pointer.rsplit('/').next());
                name.is_some_and(|name| name.len() > 1 && self.message.contains(name))
            })
    }

    fn lacks_input(&self) -> bool {
        static NO_SUCH_INPUT: LazyLock<Regex> =
            pattern!(r"(?i)no such|not found|not exist|ENOENT|not a (file|directory)|unknown");
        self.names_input && NO_SUCH_INPUT.is_match(&self.message) && !self.purpose.searches
    }

    fn takes_file(&self) -> bool {
        let nodes = json::nodes(self.call.arguments);
        nodes.iter().any(|(pointer, _)| matches!(self.tool.role(pointer), Role::Path | Role::Url))
    }

    /// A tool that takes a list may report each item's fate in a reply that succeeds as a whole.
    fn is_about_one_item(&self) -> bool {
        let opens = |item: &Value| item.as_str().is_some_and(|item| self.message.starts_with(&format!("{item}: ")));
        json::nodes(self.call.arguments).iter().any(|(_, list)| json::items(list).iter().any(opens))
    }

    fn may_be_stored(&self) -> bool {
        self.tool.verb == Verb::Read
            && self.call.violation.is_none()
            && !self.names_input
            && !self.call.text.starts_with('{')
    }

    fn first_line(&self) -> &str {
        self.message.trim().lines().next().unwrap_or_default().trim()
    }

    fn is_stored(&self) -> bool {
        // Words as common as "Not found" may stand in a record by chance.
        let line = self.first_line();
        self.tool.reads_only()
            && self.call.violation.is_none()
            && !matches!(self.wording, Wording::Denies | Wording::Refuses)
            && !self.names_input
            && line.split(' ').count() > 2
            && self.memory.was_listed(line.trim_start_matches(['#', ' ']), self.tool)
    }

    /// A real failure mentions the tool's action, a dependency or a cause. Stored text, such as a ticket's title, does
    /// not.
    fn is_title(&self) -> bool {
        static SENTENCE: LazyLock<Regex> =
            pattern!(r"(?i)^[#*\s]*(failed to|unable to|error (when|while|in|on|during)) [^:]*$");
        static PLUMBING: LazyLock<Regex> = pattern!(
            r"(?i)\b(connect\w*|database|db|api|server|service|request|response|fetch\w*|retriev\w+|get\w*|find|read\w*|pars\w+|data|file|auth\w*|quer\w+|it|that|this|your)\b"
        );
        let (line, subjects) = (self.first_line(), nouns(&self.tool.title));
        self.purpose.handles_writing
            && SENTENCE.is_match(line)
            && !PLUMBING.is_match(line)
            && !nouns(line).iter().any(|word| subjects.contains(word))
    }

    /// Whether we supplied the error-like words ourselves, or asked for an error by name.
    fn is_our_own(&self) -> bool {
        static ASKS_FOR_ERROR: LazyLock<Regex> =
            pattern!(r"(?i)^(errors?|exception|fail(ed|ure)?|fatal|critical|5\d\d|4\d\d)$");
        if self.is(Wording::Denies) {
            return false;
        }
        let is_status = |(_, value): &(String, &Value)| value.as_u64().is_some_and(|code| (400..600).contains(&code));
        if self.sent.iter().any(|text| ASKS_FOR_ERROR.is_match(text))
            || (self.is(Wording::Refuses) && json::nodes(self.call.arguments).iter().any(is_status))
        {
            return true;
        }
        let message = self.message.to_lowercase();
        let sent_now = self.sent.iter().filter(|text| ERROR_WORD.is_match(text));
        let sent = sent_now.map(|text| head(text, OPENING).to_lowercase()).chain(self.memory.sent.iter().cloned());
        let ours: Vec<_> = sent.filter(|text| message.contains(text.as_str())).collect();
        !ours.is_empty()
            && prose_wording(&ours.iter().fold(message, |rest, text| rest.replace(text.as_str(), "x"))).is_none()
    }
}
