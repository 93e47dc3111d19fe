//! What the words of a reply suggest, taken alone.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::catalog::generate::parse_loosely;
use crate::util::json;
use crate::util::text::{head, pattern};

/// A failure report is short; a longer reply is judged by its start.
pub const OPENING: usize = 2000;

pub static ERROR_WORD: LazyLock<Regex> =
    pattern!(r"(?i)error|exception|fail|fatal|invalid|not found|cannot|unable|denied|unknown|traceback");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    /// `success: false`.
    Denies,
    /// Only a web API's error body or status line, for a status of 400 or above.
    Refuses,
    /// "Error: …", `{"error": …}`.
    Announces,
    /// "Invalid …", "… must be …".
    Complains,
    /// "… not found", which is also a fair answer to a question.
    Misses,
    /// A record that has an error in it.
    Mentions,
}

/// A reply such as "Order saved. Each note must be text." rejects only part of a call that took effect.
pub fn opens_with_work_done(message: &str) -> bool {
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

/// The sentence in a reply that says what went wrong, out of any JSON around it.
pub fn message_in(text: &str) -> Cow<'_, str> {
    as_object(text)
        .and_then(|object| object_wording(&object))
        .map_or(Cow::Borrowed(text), |(_, message)| Cow::Owned(message))
}

fn as_object(text: &str) -> Option<Map<String, Value>> {
    static PYTHON_ERROR: LazyLock<Regex> = pattern!(r#"^\{(?:'success': False, )?'error': ['"](.*)['"]\}$"#);
    let text = Some(text.trim()).filter(|text| text.starts_with('{') && text.len() < 100_000)?;
    let from_python = || match parse_loosely(text) {
        Some(Value::Object(object)) if text.starts_with("{'") => Some(object),
        _ => Some(Map::from_iter([("error".to_owned(), PYTHON_ERROR.captures(text)?[1].into())])),
    };
    serde_json::from_str(text).ok().or_else(from_python)
}

/// The message of an object that holds nothing else of substance.
pub fn lone_message(text: &str) -> Option<String> {
    only_message(&as_object(text)?).map(str::to_owned)
}

fn only_message(object: &Map<String, Value>) -> Option<&str> {
    static ASIDE: LazyLock<Regex> = pattern!(r"(?i)^(doc\w*|help\w*|(status_?)?code|status|(request|trace)_?id)$");
    let mut fields = object.iter().filter(|(key, _)| !ASIDE.is_match(key));
    let (key, message) = fields.next()?;
    let is_message = ["message", "detail", "msg"].contains(&key.to_lowercase().as_str());
    if is_message && fields.next().is_none() { message.as_str() } else { None }
}

/// With the sentence that says what went wrong.
pub fn of(text: &str, structured: &Value) -> Option<(Wording, String)> {
    let in_text = match as_object(text) {
        Some(object) => object_wording(&object),
        None => prose_wording(text).map(|wording| (wording, head(text, OPENING).to_owned())),
    };
    match structured.as_object().and_then(object_wording) {
        Some(denial @ (Wording::Denies, _)) => Some(denial),
        in_structure => in_text.or(in_structure),
    }
}

/// Whether the reply is keyed by the items that were sent, and holds a failure for each.
pub fn fails_for_each_item(text: &str, arguments: &Value) -> bool {
    let Some(items) = ERROR_WORD.is_match(head(text, OPENING)).then(|| as_object(text)).flatten() else { return false };
    let sent = json::strings(arguments);
    let has_failed = |item: &Value| {
        matches!(item.as_object().and_then(object_wording), Some((Wording::Announces | Wording::Denies, _)))
    };
    !items.is_empty() && items.iter().all(|(key, item)| sent.contains(&key.as_str()) && has_failed(item))
}

fn object_wording(object: &Map<String, Value>) -> Option<(Wording, String)> {
    let field = |names: &[&str]| {
        object.iter().find(|(key, _)| names.iter().any(|name| key.eq_ignore_ascii_case(name))).map(|(_, value)| value)
    };
    // SDKs wrap a plain return value in `result`.
    if let Some(inner) = object.get("result")
        && object.len() == 1
    {
        return of(json::text(inner), inner);
    }
    let succeeded = field(&["success", "ok", "succeeded"]).and_then(Value::as_bool);
    let error =
        field(&["error", "err", "error_message", "errorMessage", "exception"]).filter(|error| is_substantial(error));
    let message = field(&["message", "detail", "reason", "msg"]).filter(|message| message.is_string());
    let status = field(&["status", "statusCode", "status_code", "code"]).unwrap_or(&Value::Null);
    let bad_status = ["error", "failed", "failure", "fail"].contains(&json::text(status).to_lowercase().as_str())
        || (message.is_some() && field(&["result"]).is_some_and(|result| json::text(result) == "error"))
        || (message.is_some() && status.as_u64().is_some_and(|code| (400..600).contains(&code)));
    let denies_success = succeeded == Some(false) || field(&["isError", "is_error"]) == Some(&Value::Bool(true));
    let errors = field(&["errors"]).filter(|errors| is_substantial(errors));
    if succeeded == Some(true) {
        return None;
    }
    if !(error.is_some() || bad_status || denies_success || errors.is_some()) {
        let message = only_message(object)?;
        return Some((prose_wording(message)?, message.to_owned()));
    }
    let describes_something_else = field(&["valid", "is_valid", "isValid"]).is_some()
        || (field(&["id", "job_id", "jobId"]).is_some() && bad_status);
    let explained = error.is_some() || message.is_some();
    let announces = !describes_something_else
        && ((denies_success && explained) || ((error.is_some() || (bad_status && explained)) && object.len() <= 5));
    let said = error.filter(|error| !error.is_boolean()).or(message).or(errors).unwrap_or(status);
    let said = said.as_str().or(said["message"].as_str()).map_or_else(|| said.to_string(), str::to_owned);
    Some(match field(&["success", "succeeded"]) {
        Some(Value::Bool(false)) if said == "null" => (Wording::Denies, "success: false".to_owned()),
        Some(Value::Bool(false)) => (Wording::Denies, said),
        _ => (if announces { Wording::Announces } else { Wording::Mentions }, said),
    })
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

pub fn prose_wording(text: &str) -> Option<Wording> {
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
    static MISSES: LazyLock<Regex> = pattern!(
        r"(?i)\b(not found|does not exist|doesn't exist|no such|(could not|couldn't|cannot|can't) (find|be found)|nicht gefunden|introuvable|non trouvée?|no encontrad[oa]|não encontrad[oa]|non trovat[oa]|niet gevonden|не найден[ао]?)\b|見つかりません|未找到|找不到|不存在"
    );
    static REFUSES: LazyLock<Regex> = pattern!(
        r"(?i)^(HTTP )?([45]\d\d:? )?(bad (credentials|request|gateway)|unauthori[sz]ed|forbidden|not authenticated|requires authentication|authentication (failed|required)|invalid (api key|credentials)|service unavailable|gateway time-?out|too many requests|method not allowed)[.!]?$|^(HTTP )?(404:? )?(?-i:Not Found)$"
    );
    static APOLOGY: LazyLock<Regex> = pattern!(
        r"(?i)^\W*(oops|whoops|uh.oh|(we're |we are |I'm )?sorry|unfortunately)\W+(but )?((we|I)( were| was| are| am)? )?"
    );
    let text = head(text, OPENING).trim();
    let first_line = head(text.lines().next()?, 400);
    let first_line = &first_line[APOLOGY.find(first_line).map_or(0, |apology| apology.end())..];
    let is_one_sentence = text.len() < 400 && text.lines().count() <= 2 && !text.starts_with(['[', '{', '"', '<']);
    if REFUSES.is_match(text) {
        Some(Wording::Refuses)
    } else if ANNOUNCES.is_match(first_line) {
        (!ALL_CLEAR.is_match(first_line)).then_some(Wording::Announces)
    } else if is_one_sentence && MISSES.is_match(first_line) {
        Some(Wording::Misses)
    } else {
        (is_one_sentence && COMPLAINS.is_match(first_line)).then_some(Wording::Complains)
    }
}
