//! How Go spells values, durations and patterns. Two of the formats were first read by Go programs.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use crate::util::text::{clip, pattern};

/// What `%v` prints for decoded JSON, in which every number is a float.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".to_owned(),
        Value::Bool(truth) => truth.to_string(),
        Value::Number(number) => float(number.as_f64().unwrap_or_default()),
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(text).collect::<Vec<_>>().join(" ")),
        Value::Object(map) => {
            let mut members: Vec<_> = map.iter().collect();
            members.sort_by_key(|(key, _)| *key);
            let members: Vec<_> = members.into_iter().map(|(key, value)| format!("{key}:{}", text(value))).collect();
            format!("map[{}]", members.join(" "))
        }
    }
}

/// Compact JSON as Go writes it, which escapes the characters of HTML.
pub fn json(value: &Value) -> String {
    value.to_string().replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026")
}

fn float(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}

/// Such as `300ms`, `1.5s` or `1m30s`. Only `0` needs no unit, and none may be negative.
pub fn duration(text: &str) -> Option<Duration> {
    static PART: LazyLock<Regex> = pattern!(r"^([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h)");
    let mut rest = text.strip_prefix('+').unwrap_or(text);
    if rest == "0" {
        return Some(Duration::ZERO);
    }
    let mut nanoseconds = 0.0;
    loop {
        let (part, [amount, unit]) = PART.captures(rest)?.extract();
        let unit = match unit {
            "ns" => 1.0,
            "ms" => 1e6,
            "s" => 1e9,
            "m" => 60e9,
            "h" => 3600e9,
            _ => 1e3,
        };
        nanoseconds += amount.parse::<f64>().ok()? * unit;
        rest = rest.strip_prefix(part)?;
        if rest.is_empty() {
            return (nanoseconds < i64::MAX as f64).then(|| Duration::from_nanos(nanoseconds.round() as u64));
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{pattern}` is not a valid pattern: {cause}")]
pub struct BadPattern {
    pattern: String,
    cause: String,
}

impl BadPattern {
    fn new(pattern: &str, error: &dyn std::error::Error) -> Self {
        // The lines before the last show the translation, which the user never wrote.
        let cause = error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
        Self { pattern: clip(pattern, 200), cause }
    }
}

/// Compiles RE2 syntax.
pub fn regex(pattern: &str) -> Result<Regex, BadPattern> {
    regex::RegexBuilder::new(&translate(pattern)).octal(true).build().map_err(|error| BadPattern::new(pattern, &error))
}

/// Checks the syntax alone, since ten characters can compile to megabytes.
pub fn check_regex(pattern: &str) -> Result<(), BadPattern> {
    let parsed = regex_syntax::ParserBuilder::new().octal(true).build().parse(&translate(pattern));
    parsed.map(drop).map_err(|error| BadPattern::new(pattern, &error))
}

/// Rewrites what the `regex` crate would read otherwise than RE2.
fn translate(pattern: &str) -> String {
    static OUTSIDE: LazyLock<Regex> =
        pattern!(r"(?s)^(?:\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\.|\{[0-9]+(?:,[0-9]*)?\}|\[\^?|.)");
    static IN_CLASS: LazyLock<Regex> = pattern!(r"(?s)^(?:\[:\^?[a-z]+:\]|\\[pPx]\{[^}]*\}|\\.|.)");
    let (mut translated, mut rest, mut class) = (String::new(), pattern, None::<Member>);
    while let Some(token) = if class.is_some() { &IN_CLASS } else { &OUTSIDE }.find(rest).map(|found| found.as_str()) {
        rest = rest.strip_prefix(token).unwrap_or_default();
        let (spelling, next) = match (class, token) {
            (None, "[" | "[^") => (token.to_owned(), Some(Member::First)),
            (None, "{" | "}") => (regex::escape(token), None),
            (None, _) => (escape(token), None),
            (Some(member), "]") if member != Member::First => (token.to_owned(), None),
            (Some(Member::Character), "-") if !rest.starts_with(']') => (token.to_owned(), Some(Member::Dash)),
            (Some(member), _) => {
                // A bare `[`, `&`, `~` or `-` would nest or combine classes.
                let spelling = if token.len() == 1 { regex::escape(token) } else { escape(token) };
                let is_set = spelling.starts_with('[') || spelling.to_lowercase().starts_with(r"\p");
                (spelling, Some(if is_set || member == Member::Dash { Member::Set } else { Member::Character }))
            }
        };
        translated += &spelling;
        class = next;
    }
    translated
}

/// What came last inside a class, which decides what `]` and `-` mean.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Member {
    First,
    Character,
    Dash,
    Set,
}

fn escape(token: &str) -> String {
    if let Some(quoted) = token.strip_prefix(r"\Q") {
        return regex::escape(quoted.strip_suffix(r"\E").unwrap_or(quoted));
    }
    match token {
        r"\d" => "[0-9]",
        r"\D" => "[^0-9]",
        r"\w" => "[0-9A-Za-z_]",
        r"\W" => "[^0-9A-Za-z_]",
        r"\s" => r"[\t\n\f\r ]",
        r"\S" => r"[^\t\n\f\r ]",
        r"\b" => r"(?-u:\b)",
        r"\B" => r"(?-u:\B)",
        r"\<" => "<",
        r"\>" => ">",
        _ => return token.replace(r"\p{^", r"\P{"),
    }
    .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn values_are_spelt_as_go_prints_them() {
        let value = json!({"b": [3.0, 999_999, 1_000_000, 0.0001, 0.000_012_5, -1.5e300], "a": null, "c": "x y"});
        assert_eq!(text(&value), "map[a:<nil> b:[3 999999 1e+06 0.0001 1.25e-05 -1.5e+300] c:x y]");
    }

    #[test]
    fn a_duration_needs_a_unit() {
        for (text, millis) in [("300ms", 300), ("1.5s", 1500), ("1m30s", 90_000), (".5h", 1_800_000), ("0", 0)] {
            assert_eq!(duration(text), Some(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "30", "1m30", "-1s", "1 s", "1d", "9999999999h"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }

    #[test]
    fn patterns_mean_what_they_do_in_re2() {
        for (pattern, matching, other) in [
            (r"^\d\w\s$", "1a ", "١é\u{a0}"),
            (r"\bcaf\b", "café", "cafe"),
            (r#"{"a":\d{2}}"#, r#"{"a":12}"#, r#"{"a":1}"#),
            (r"^a{,2}$", "a{,2}", "aa"),
            (r"^[\w-.]+$", "a-b.c", "a,b"),
            (r"^[][a&&b]+$", "[a&]", "c"),
            (r"^[^\d[:upper:]a-c-]$", "d", "-"),
            (r"\Qa.b\E\<\p{^Greek}", "a.b<x", "a.b<α"),
            (r"(?i)^\x{41}\040", "a ", "b "),
        ] {
            let regex = regex(pattern).unwrap();
            assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
        }
        assert!(check_regex(r"\pL{999}").is_ok() && regex(r"\pL{999}").is_err());
        assert_eq!(check_regex(r"(\d").unwrap_err().to_string(), r"`(\d` is not a valid pattern: unclosed group");
    }
}
