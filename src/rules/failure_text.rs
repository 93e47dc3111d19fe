//! Tells a reply that reports its own failure from one that only talks about errors.
//!
//! The wording gives a first guess. What was asked, what the tool is for, and how it answered
//! other input then raise or lower it.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::{Call, Verdict};
use crate::catalog::{Role, Verb};
use crate::json;
use crate::schema::ViolationKind;
use crate::text::{head, pattern};

/// A failure report is short; a longer reply is judged by its start.
const OPENING: usize = 2000;
const REMEMBERED_TEXTS: usize = 256;

static ERROR_WORD: LazyLock<Regex> =
    pattern!(r"(?i)error|exception|fail|fatal|invalid|not found|cannot|unable|denied|unknown|traceback");

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Certainty {
    Sure,
    Unsure,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Wording {
    /// "Error: …", `{"error": …}`.
    Announces,
    /// "Invalid …", "… must be …".
    Complains,
    /// "… not found", which is also a fair answer to a question.
    Misses,
    /// A record that has an error in it.
    Mentions,
}

/// What earlier calls showed.
#[derive(Default, Clone)]
pub struct Memory {
    /// Error-like text that we sent, and may get back from another tool.
    sent: VecDeque<String>,
    tools: BTreeMap<String, Habits>,
}

#[derive(Default, Clone, Copy)]
struct Habits {
    succeeds: bool,
    /// It has set `isError` on valid input, so its own code knows the flag.
    flags_failures: bool,
}

impl Memory {
    pub fn learn(&mut self, call: &Call) {
        for text in json::strings(call.arguments).into_iter().map(|text| head(text, OPENING)) {
            if text.contains(' ') && ERROR_WORD.is_match(text) {
                self.sent.truncate(REMEMBERED_TEXTS);
                self.sent.push_front(text.to_lowercase());
            }
        }
        let habits = match self.tools.get_mut(&call.tool.name) {
            Some(habits) => habits,
            None => self.tools.entry(call.tool.name.clone()).or_default(),
        };
        habits.succeeds |= call.verdict == Verdict::Success;
        habits.flags_failures |= call.verdict == Verdict::ToolError && call.violation.is_none();
    }
}

/// How sure it is that a reply without `isError` reports a failure; `None` for a success.
pub fn assess(call: &Call, structured: &Value, memory: &Memory) -> Option<Certainty> {
    static REPORTS: LazyLock<Regex> = pattern!(
        r"\b(logs?|tail|echo|lint\w*|diagnos\w+|errors?|exceptions?|stack ?traces?|traceback|console|incidents?|alerts?|health)\b"
    );
    static JUDGES: LazyLock<Regex> = pattern!(
        r"\b(validat\w+|check\w*|verify|test|tests|compile|build|analy[sz]e|explain|status|exists|is|has|job|ping)\b"
    );
    static DESCRIBED_REPORTER: LazyLock<Regex> = pattern!(
        r"\b(logs?|lint\w*|diagnostics?|echo(es)?|last error|stack traces?|(syntax|compiler?|validation) errors|error (message|code)s? (for|of|from)|verbatim)\b"
    );
    static NO_SUCH_INPUT: LazyLock<Regex> =
        pattern!(r"(?i)no such|not found|not exist|ENOENT|not a (file|directory)|unknown");
    static LOG_LINE: LazyLock<Regex> = pattern!(r"(?m)^\W*\d{4}-\d\d-\d\d[T ]\d\d:|\bline \d+|:\d+:\d+");

    let (wording, message) = wording(&call.text, structured)?;
    let sent = json::strings(call.arguments);
    if is_our_own(&message, &sent, memory) {
        return None;
    }
    let (tool, habits) = (call.tool, memory.tools.get(&call.tool.name).copied().unwrap_or_default());
    let breaks_schema = call.violation.as_ref().is_some_and(|violation| violation.kind == ViolationKind::Hard);
    let names_input = sent.iter().any(|text| text.len() > 3 && message.contains(head(text, 100)));
    let names_argument = || {
        call.violation.as_ref().is_some_and(|violation| names_place(&message, &violation.pointer, &violation.message))
    };
    let lacks_input = names_input && NO_SUCH_INPUT.is_match(&message) && !tool.title.contains("search");

    // `send_alert` and `delete_log` act; they do not report.
    let acts = tool.verb > Verb::Unknown && !tool.title.starts_with("run") || tool.verb == Verb::Create;
    let reports = REPORTS.is_match(&tool.title);
    if !acts && (reports || JUDGES.is_match(&tool.title) || DESCRIBED_REPORTER.is_match(&tool.about)) {
        return match wording {
            Wording::Announces | Wording::Complains if breaks_schema && names_argument() => Some(Certainty::Sure),
            Wording::Announces if lacks_input && !LOG_LINE.is_match(&call.text) => {
                Some(if reports { Certainty::Unsure } else { Certainty::Sure })
            }
            Wording::Announces if !reports && !LOG_LINE.is_match(&call.text) => Some(Certainty::Unsure),
            _ => None,
        };
    }
    let returns_stored_text =
        tool.verb == Verb::Read && call.violation.is_none() && !names_input && !call.text.starts_with('{');
    let takes_file =
        || json::nodes(call.arguments).iter().any(|(pointer, _)| matches!(tool.role(pointer), Role::Path | Role::Url));
    // A tool that takes a list may report each item's fate in a reply that succeeds as a whole.
    let is_about_one_item = json::nodes(call.arguments).iter().any(|(_, list)| {
        json::items(list).iter().any(|item| item.as_str().is_some_and(|item| message.starts_with(&format!("{item}: "))))
    });
    let sure = match wording {
        _ if is_about_one_item => false,
        Wording::Announces if returns_stored_text && call.text.ends_with('\n') && takes_file() => return None,
        Wording::Announces => !(returns_stored_text && habits.flags_failures && habits.succeeds),
        Wording::Complains if opens_with_work_done(&message) => false,
        Wording::Complains => {
            breaks_schema || (habits.succeeds && (names_input || !tool.reads_only()) && !habits.flags_failures)
        }
        Wording::Misses if tool.title.contains("search") || tool.title.contains("find") => return None,
        Wording::Misses => {
            habits.succeeds && names_input && (takes_file() || matches!(tool.verb, Verb::Change | Verb::Create))
        }
        Wording::Mentions if breaks_schema || names_input => false,
        Wording::Mentions => return None,
    };
    Some(if sure { Certainty::Sure } else { Certainty::Unsure })
}

/// "Order saved. Each note must be text." turns down a part of a call that took effect.
fn opens_with_work_done(message: &str) -> bool {
    static DONE: LazyLock<Regex> = pattern!(r"\S \w+ed( (with|in|to|as|successfully)\b|$)");
    static UNDONE: LazyLock<Regex> =
        pattern!(r"(?i)\b(no|not|nothing|never)\b|n't|reject|refus|abort|block|cancel|exceed|exp(ect|ir)|reach|skip");
    message.split_once(". ").is_some_and(|(opening, _)| {
        DONE.is_match(opening)
            && !UNDONE.is_match(opening)
            && !ERROR_WORD.is_match(opening)
            && prose_wording(opening).is_none()
    })
}

fn names_place(message: &str, pointer: &str, complaint: &str) -> bool {
    let missing = complaint.split('"').nth(1).filter(|_| complaint.contains("required"));
    missing.or(pointer.rsplit('/').next()).is_some_and(|name| name.len() > 1 && message.contains(name))
}

/// Whether we supplied the error-like words ourselves, or asked for an error by name.
fn is_our_own(message: &str, sent: &[&str], memory: &Memory) -> bool {
    static ASKS_FOR_ERROR: LazyLock<Regex> =
        pattern!(r"(?i)^(errors?|exception|fail(ed|ure)?|fatal|critical|5\d\d|4\d\d)$");
    if sent.iter().any(|text| ASKS_FOR_ERROR.is_match(text)) {
        return true;
    }
    let message = message.to_lowercase();
    let sent_now = sent.iter().filter(|text| ERROR_WORD.is_match(text)).map(|text| head(text, OPENING).to_lowercase());
    let ours: Vec<_> =
        sent_now.chain(memory.sent.iter().cloned()).filter(|text| message.contains(text.as_str())).collect();
    !ours.is_empty()
        && prose_wording(&ours.iter().fold(message, |rest, text| rest.replace(text.as_str(), "x"))).is_none()
}

/// The sentence in a reply that says what went wrong, out of any JSON around it.
pub fn message_in(text: &str) -> Cow<'_, str> {
    as_object(text)
        .and_then(|object| object_wording(&object))
        .map_or(Cow::Borrowed(text), |(_, message)| Cow::Owned(message))
}

fn as_object(text: &str) -> Option<Map<String, Value>> {
    static PYTHON_ERROR: LazyLock<Regex> = pattern!(r#"^\{(?:'success': False, )?'error': ['"](.*)['"]\}$"#);
    let text = Some(text.trim()).filter(|text| text.starts_with('{') && text.len() < 100_000)?;
    let from_python = || Some(Map::from_iter([("error".to_owned(), PYTHON_ERROR.captures(text)?[1].into())]));
    serde_json::from_str(text).ok().or_else(from_python)
}

fn wording(text: &str, structured: &Value) -> Option<(Wording, String)> {
    match as_object(text) {
        Some(object) => object_wording(&object),
        None => prose_wording(text)
            .map(|wording| (wording, head(text, OPENING).to_owned()))
            .or_else(|| object_wording(structured.as_object()?)),
    }
}

fn object_wording(object: &Map<String, Value>) -> Option<(Wording, String)> {
    let field = |names: &[&str]| {
        object.iter().find(|(key, _)| names.iter().any(|name| key.eq_ignore_ascii_case(name))).map(|(_, value)| value)
    };
    // SDKs wrap a plain return value in `result`.
    if let Some(inner) = object.get("result").filter(|_| object.len() == 1) {
        return wording(json::text(inner), inner);
    }
    let succeeded = field(&["success", "ok", "succeeded"]).and_then(Value::as_bool);
    let error =
        field(&["error", "err", "error_message", "errorMessage", "exception"]).filter(|error| is_substantial(error));
    let message = field(&["message", "detail", "reason", "msg"]).filter(|message| message.is_string());
    let status = field(&["status", "statusCode", "status_code", "code"]).unwrap_or(&Value::Null);
    let bad_status = ["error", "failed", "failure", "fail"].contains(&json::text(status).to_lowercase().as_str())
        || (message.is_some() && status.as_u64().is_some_and(|code| (400..600).contains(&code)));
    let denies_success = succeeded == Some(false) || field(&["isError", "is_error"]) == Some(&Value::Bool(true));
    let errors = field(&["errors"]).filter(|errors| is_substantial(errors));
    if succeeded == Some(true) || !(error.is_some() || bad_status || denies_success || errors.is_some()) {
        return None;
    }
    let describes_something_else = field(&["valid", "is_valid", "isValid"]).is_some()
        || (field(&["id", "job_id", "jobId"]).is_some() && bad_status);
    let explained = error.is_some() || message.is_some();
    let announces = !describes_something_else
        && ((denies_success && explained) || ((error.is_some() || (bad_status && explained)) && object.len() <= 5));
    let said = error.filter(|error| !error.is_boolean()).or(message).or(errors).unwrap_or(status);
    let said = said.as_str().or(said["message"].as_str()).map_or_else(|| said.to_string(), str::to_owned);
    Some((if announces { Wording::Announces } else { Wording::Mentions }, said))
}

fn is_substantial(value: &Value) -> bool {
    match value {
        Value::Bool(flag) => *flag,
        Value::String(text) => !["", "none", "null", "ok", "no", "0"].contains(&text.trim().to_lowercase().as_str()),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
        // A number under `error` is as likely a measurement as a code.
        Value::Null | Value::Number(_) => false,
    }
}

fn prose_wording(text: &str) -> Option<Wording> {
    static ANNOUNCES: LazyLock<Regex> = pattern!(
        r#"(?ix)^ (?: [/~.]\S*:\s | \S+\.\w+:\s )? [^\w"'\[{]* (?:
            \[? (?: error | exception | fatal | failure | failed | err ) [\]*]* \s* (?: [:!\-–] | \(?-?\d+\)?: | $ )
          | \[error\]
          | (?: [\w/]+ \s ){1,3} (?: error | exception | failed ) \** (?: \s\(?-?\d+\)? )? : \s
          | (?: [\w/]+ \s ){1,3} failed (?: \s with \b | [.!]?$ )
          | [\w.]+ (?: error | exception ) (?: : | \( )
          | error \s (?: while | when | in | from | during | occurred | \w+ing ) \b
          | (?: failed | unable ) \s to \s
          | an? \s (?: \w+ \s )? (?: error | exception ) \s (?: has \s )? occurred
          | (?: (?: float | integer ) \s )? division \s (?: or \s modulo \s )? by \s zero $
          | (?: list | string | tuple ) \s index \s out \s of \s range $
          | math \s domain \s error $ | invalid \s literal \s for \s int | cannot \s read \s properties \s of
          | something \s went \s wrong | internal \s (?: server \s )? error
          | traceback \s \(most | \[errno | E (?: NOENT | ACCES | ISDIR | NOTDIR | CONNREFUSED ) \b
          | 错误[:：] | エラー[:：] | (?: erreur | fehler | erro | ошибка ) \s? :
        )"#
    );
    static ALL_CLEAR: LazyLock<Regex> = pattern!(
        r"(?i)^\W*(no|0|zero|without)\b|(error|failed|failure)s?\W*:\s*(none|null|false|no|n/a|[\d.e+-]*\d%?)\W*$|\b(standard|absolute|relative|squared?|mean|last) error"
    );
    static COMPLAINS: LazyLock<Regex> = pattern!(
        r"(?i)^\W*(invalid|unknown|unsupported|missing|cannot|can't|could not|couldn't|permission denied|access denied|unauthori[sz]ed|forbidden|please (provide|specify))\b|\b(is required|must (be|not|have|contain)|cannot be|(is )?not (allowed|supported|permitted)|out of range|is not a valid)\b|^❌"
    );
    static MISSES: LazyLock<Regex> = pattern!(r"(?i)\b(not found|does not exist|doesn't exist|no such)\b");
    let text = head(text, OPENING).trim();
    let first_line = head(text.lines().next()?, 400);
    let is_one_sentence = text.len() < 400 && text.lines().count() <= 2 && !text.starts_with(['[', '{', '"', '<']);
    if ANNOUNCES.is_match(first_line) {
        (!ALL_CLEAR.is_match(first_line)).then_some(Wording::Announces)
    } else if is_one_sentence && MISSES.is_match(first_line) {
        Some(Wording::Misses)
    } else {
        (is_one_sentence && COMPLAINS.is_match(first_line)).then_some(Wording::Complains)
    }
}
