//! Tells the faults that `corpus/sdks.toml` lays to an SDK from those of the server's author.

use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::report::{Evidence, Finding, Sdk, Severity};

static CORPUS: LazyLock<Corpus> =
    LazyLock::new(|| toml::from_str(include_str!("../../corpus/sdks.toml")).expect("the bundled SDK faults parse"));

#[derive(Deserialize)]
struct Corpus {
    signal: Vec<Signal>,
    fault: Vec<Fault>,
}

/// Something by which an SDK is known, for faults whose own evidence anybody might have written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Signal {
    name: String,
    unknown_method: Option<Pattern>,
    numeric_cursor: Option<Pattern>,
    #[serde(default)]
    definition: Vec<Pattern>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fault {
    sdk: String,
    rules: Vec<String>,
    message: Option<Pattern>,
    reply: Option<Pattern>,
    #[serde(default)]
    signals: Vec<String>,
    fixed_in: Option<String>,
}

/// A regex that is compiled on first use, since a run needs few of them.
#[derive(Deserialize)]
#[serde(transparent)]
struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

/// Things that an SDK writes by itself, as JSON; empty where the server gave none.
#[derive(Default)]
pub struct Traits {
    /// The error for a method that does not exist.
    pub unknown_method: String,
    /// The error for a list whose `cursor` is a number.
    pub numeric_cursor: String,
    /// The definition of a tool.
    pub definition: String,
}

impl Pattern {
    fn is_in(&self, text: &str) -> bool {
        self.compiled.get_or_init(|| Regex::new(&self.source).expect("a bundled pattern compiles")).is_match(text)
    }
}

impl Traits {
    pub fn signal(&self) -> Option<&'static str> {
        let fits = |pattern: &Option<Pattern>, error| pattern.as_ref().is_none_or(|pattern| pattern.is_in(error));
        let found = CORPUS.signal.iter().find(|signal| {
            fits(&signal.unknown_method, &self.unknown_method)
                && fits(&signal.numeric_cursor, &self.numeric_cursor)
                && signal.definition.iter().all(|pattern| pattern.is_in(&self.definition))
        });
        found.map(|signal| signal.name.as_str())
    }
}

/// The signal of the SDK that generated a tool's definition.
pub fn signal_in(definition: &Value) -> Option<&'static str> {
    Traits { definition: definition.to_string(), ..Traits::default() }.signal()
}

/// The known faults that fit, signals aside.
fn lookalikes<'a>(rule: &'a str, message: &'a str, evidence: &'a Evidence) -> impl Iterator<Item = &'a Fault> {
    let fits = |pattern: &Option<Pattern>, text| pattern.as_ref().is_none_or(|pattern| pattern.is_in(text));
    CORPUS.fault.iter().filter(move |fault| {
        fault.rules.iter().any(|id| id == rule)
            && fits(&fault.message, message)
            && fits(&fault.reply, evidence.reply.as_deref().unwrap_or_default())
    })
}

/// Whether it takes a signal to tell whose fault this is.
pub fn needs_signal(rule: &str, message: &str, evidence: &Evidence) -> bool {
    lookalikes(rule, message, evidence).any(|fault| !fault.signals.is_empty())
}

/// The SDK on which a plain server has this fault too.
pub fn behind(rule: &str, message: &str, evidence: &Evidence) -> Option<Sdk> {
    let is_signalled = |fault: &&Fault| {
        fault.signals.is_empty() || evidence.signal.as_ref().is_some_and(|signal| fault.signals.contains(signal))
    };
    let fault = lookalikes(rule, message, evidence).find(is_signalled)?;
    Some(Sdk { name: fault.sdk.clone(), fixed_in: fault.fixed_in.clone() })
}

/// Makes the finding a note that names its SDK, if it is an SDK's.
pub fn attribute(finding: Finding) -> Finding {
    match behind(&finding.rule, &finding.message, &finding.evidence) {
        None => finding,
        sdk => Finding { sdk, severity: Severity::Note, ..finding },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn attributed(rule: &str, reply: &str, signal: Option<&str>) -> (Severity, Option<Sdk>) {
        let evidence = json!({"reply": reply, "signal": signal});
        let finding = json!({"id": "", "rule": rule, "severity": "warning", "message": "", "evidence": evidence});
        let finding = attribute(Finding::sample(finding));
        (finding.severity, finding.sdk)
    }

    fn of(name: &str, fixed_in: Option<&str>) -> (Severity, Option<Sdk>) {
        (Severity::Note, Some(Sdk { name: name.to_owned(), fixed_in: fixed_in.map(str::to_owned) }))
    }

    #[test]
    fn every_fault_has_a_sign_and_names_only_what_exists() {
        let rules = include_str!("../../docs/rules.md");
        for fault in &CORPUS.fault {
            let patterns: Vec<_> = fault.message.iter().chain(&fault.reply).collect();
            assert!(!patterns.is_empty() || !fault.signals.is_empty(), "{:?}", fault.rules);
            assert!(patterns.iter().all(|pattern| !pattern.is_in("")), "{:?}", fault.rules);
            assert!(fault.signals.iter().all(|name| CORPUS.signal.iter().any(|signal| signal.name == *name)));
            let is_documented = |id: &String| rules.lines().any(|line| line.trim_matches(['#', ' ', '`']) == id);
            assert!(fault.rules.iter().all(is_documented), "{:?}", fault.rules);
        }
        assert_eq!((Traits::default().signal(), signal_in(&json!({}))), (None, None));
    }

    #[test]
    fn an_sdks_own_words_are_enough_under_their_rule() {
        let reply = r#"{"text":"MCP error -32602: Tool mcp-audit-no-such-thing not found"}"#;
        assert_eq!(attributed("tool-unknown", reply, None), of("TypeScript SDK", Some("2.0.0")));
        assert_eq!(attributed("missing-is-error", reply, None), (Severity::Warning, None));
    }

    #[test]
    fn words_that_anybody_might_write_need_the_sdks_signal() {
        let reply = r#"{"text":"Unknown tool: mcp-audit-no-such-thing"}"#;
        assert_eq!(attributed("tool-unknown", reply, Some("python-sdk-2")), of("Python SDK", None));
        for signal in [None, Some("typescript-sdk")] {
            assert_eq!(attributed("tool-unknown", reply, signal), (Severity::Warning, None));
        }
        assert_eq!(attributed("tool-unknown", r#"{"text":"No idea"}"#, Some("python-sdk-2")).1, None);
    }

    #[test]
    fn an_internal_error_is_the_sdks_only_where_it_serves_the_prompts() {
        let blamed = |definition: Value| {
            let numeric_cursor = r#"{"code":-32602,"message":"Invalid request parameters","data":""}"#.to_owned();
            let traits = Traits { numeric_cursor, definition: definition.to_string(), ..Traits::default() };
            attributed("prompt-unknown", "error -32603: Internal server error", traits.signal())
        };
        assert_eq!(blamed(json!({"inputSchema": {"title": "addArguments"}})), of("Python SDK", Some("2.4.0")));
        assert_eq!(blamed(json!({"inputSchema": {}})), (Severity::Warning, None));
    }

    #[test]
    fn refusals_tell_the_sdks_apart() {
        let signal = |unknown_method: &str, numeric_cursor: &str| {
            let (unknown_method, numeric_cursor) = (unknown_method.to_owned(), numeric_cursor.to_owned());
            Traits { unknown_method, numeric_cursor, ..Traits::default() }.signal()
        };
        let pydantic = r#"{"code":-32602,"message":"Invalid request parameters","data":""}"#;
        let missing = r#"{"code":-32601,"message":"Method not found"}"#;
        let issues = json!([{"code": "invalid_type", "path": ["params", "cursor"]}]);
        let zod = json!({"code": -32603, "message": format!("{issues:#}")}).to_string();
        assert_eq!(signal(pydantic, pydantic), Some("python-sdk-1"));
        assert_eq!(signal(missing, pydantic), Some("python-sdk-2"));
        assert_eq!(signal(missing, &zod), Some("typescript-sdk"));
        assert_eq!(signal(missing, r#"{"code":-32602,"message":"Invalid request parameters"}"#), None);
    }
}
