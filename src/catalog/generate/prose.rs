//! Reads values out of descriptions and rejections.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::harvest::parse_loosely;
use crate::util::json;
use crate::util::text::{head, pattern};

const SCANNED_LENGTH: usize = 3000;
const MOST_VALUES: usize = 12;

/// The examples and choices that the text offers, as strings unless they are JSON lists or objects.
pub fn offered(text: &str) -> Vec<Value> {
    static INTRODUCED: LazyLock<Regex> = pattern!(
        r"(?ix) (?: \b (?: one \s of | e\.g\. | eg\b | for \s example | examples? | such \s as | like | either | choose \s from | expected \s one | should \s be | must \s be | can \s be | use | try | did \s you \s mean | defaults? \s to | default
              | (?: valid | available | allowed | supported | possible | accepted | known ) (?: \s [\w-]+ ){0,3}? (?: \s are | \s is | : )
              | options | choices | values ) [\s:,]* | : \s | \( ) ([^\n]{1,400})"
    );
    static QUOTED: LazyLock<Regex> =
        pattern!(r#"\B'([^'\n]{1,120})'\B|"([^"\n]{1,120})"|`([^`\n]{1,120})`|“([^”\n]{1,120})”"#);
    static SEPARATOR: LazyLock<Regex> = pattern!(r"\s*(?:,\s*or\b|,\s*and\b|,|\||\bor\b)\s*");
    static BULLET: LazyLock<Regex> = pattern!(r"(?m)^\s*[-*•]\s+\W?([\w.-]+)\W?\s*(?:[:(–-]|$)");
    static WITH_REASON: LazyLock<Regex> = pattern!(r"(?i)^(e\.g|eg|for example|example|such as|default|did you mean)");
    let text = head(text, SCANNED_LENGTH);
    let mut found: Vec<Value> =
        text.match_indices(['[', '{']).take(3).filter_map(|(at, _)| parse_loosely(&text[at..])).take(1).collect();
    let quoted = QUOTED.captures_iter(text).filter_map(|caught| caught.iter().skip(1).flatten().next());
    found.extend(quoted.map(|quote| Value::from(quote.as_str())));
    let mut from = 0;
    while let Some((caught, rest)) =
        INTRODUCED.captures_at(text, from).and_then(|caught| Some((caught.get(0)?, caught.get(1)?)))
    {
        let sentence = rest.as_str().split(". ").next().unwrap_or_default().split(')').next().unwrap_or_default();
        let items: Vec<_> = SEPARATOR
            .split(sentence)
            .map(|item| item.trim_matches(|c: char| c.is_whitespace() || "[].'\"`?".contains(c)))
            .collect();
        let is_example = WITH_REASON.is_match(caught.as_str());
        let is_value = |item: &&&str| {
            !item.is_empty()
                && **item != "etc"
                && **item != "e.g"
                && item.split(' ').count() <= if is_example { 5 } else { 1 }
        };
        if is_example || items.iter().filter(is_value).count() > 1 {
            found.extend(items.iter().filter(is_value).map(|item| Value::from(*item)));
        }
        from = rest.start();
    }
    found.extend(BULLET.captures_iter(text).map(|caught| Value::from(&caught[1])));
    let mut distinct = super::distinct(found);
    distinct.truncate(MOST_VALUES);
    distinct
}

/// What a rejection says would do: its choices, the strings in its lists, and its bounds.
pub fn suggested(text: &str, message: &str) -> Vec<Value> {
    static NUMBER: LazyLock<Regex> = pattern!(r"(?:^|[^\w.-])(-?\d{1,6}(?:\.\d+)?)\b");
    let body = text.find(['[', '{']).and_then(|at| parse_loosely(head(&text[at..], 20_000))).unwrap_or_default();
    let nodes = json::nodes(&body);
    let is_choice = |(pointer, value): &&(String, &Value)| {
        value.is_string()
            && pointer.ends_with(char::is_numeric)
            && !pointer.contains("/path/")
            && !pointer.contains("/loc/")
    };
    let listed = nodes.iter().filter(is_choice).map(|(_, value)| (*value).clone()).take(MOST_VALUES);
    let numbers = NUMBER
        .captures_iter(head(message, 400))
        .filter_map(|caught| caught[1].parse::<serde_json::Number>().ok())
        .take(4);
    // A bound may be exclusive.
    let bounds = numbers.flat_map(|number| {
        [number.as_i64().map(|whole| (whole + 1).into()), Some(Value::Number(number))].into_iter().rev().flatten()
    });
    super::distinct(listed.chain(offered(message)).chain(bounds))
}

/// What a tool's own description says of one argument, as in a docstring's `Args:` or a sample call.
pub fn documented(description: &str, name: &str) -> Vec<Value> {
    let (description, mut found) = (head(description, 8000), Vec::new());
    for (at, _) in description.match_indices(name).take(8) {
        let (before, after) = (&description[..at], &description[at + name.len()..]);
        if name.is_empty() || before.ends_with(|c: char| c.is_alphanumeric() || c == '_') {
            continue;
        }
        let starts_line = before
            .rsplit('\n')
            .next()
            .is_some_and(|lead| lead.chars().all(|c| c.is_whitespace() || "-*`•".contains(c)));
        if let Some(assigned) = after.strip_prefix('=').or(after.strip_prefix("\":")) {
            found.extend(literal(assigned.trim_start()));
        } else if starts_line && after.trim_start_matches(['`', '*', ' ']).starts_with([':', '(', '-']) {
            let indent = at - before.rfind('\n').map_or(0, |newline| newline + 1);
            let lines = after
                .lines()
                .enumerate()
                .take_while(|(index, line)| *index == 0 || line.len() - line.trim_start().len() > indent);
            found.extend(offered(&lines.map(|(_, line)| line).collect::<Vec<_>>().join("\n")));
        }
    }
    found
}

fn literal(text: &str) -> Option<Value> {
    match text.chars().next()? {
        quote @ ('\'' | '"') => Some(text[1..].split(quote).next()?.into()),
        '[' | '{' => parse_loosely(text),
        _ => text.split([',', ')', '}', ' ', '\n']).next()?.parse::<serde_json::Number>().ok().map(Value::Number),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn descriptions_offer_examples_and_choices() {
        assert_eq!(offered("A stock code (e.g., AB-12)."), [json!("AB-12")]);
        assert_eq!(offered("Use 'fast' or 'safe'; it's up to you"), [json!("fast"), json!("safe")]);
        assert_eq!(offered("The mode: read, write or append"), [json!("read"), json!("write"), json!("append")]);
        assert_eq!(offered("Points such as [[0, 1]]")[0], json!([[0, 1]]));
        assert!(offered("The name of the thing to look up").is_empty());
    }

    #[test]
    fn rejections_suggest_repairs() {
        let suggests = |text: &str, value: Value| assert!(suggested(text, text).contains(&value), "{text}");
        suggests("Unknown shape. Available shape types: oval, star", json!("oval"));
        suggests("Input should be 'red' or 'blue' [type=literal_error]", json!("red"));
        suggests(r#"bad: [{"code": "invalid_value", "values": ["on", "off"], "path": ["mode"]}]"#, json!("off"));
        suggests("size must be greater than 10", json!(11));
    }

    #[test]
    fn docstrings_document_arguments() {
        let docstring = "Draws.\n\nArgs:\n    kind: 'bar' or 'pie'\n    title: such as \
            \"Sales\"\n\ndraw(kind='line', size=3)";
        assert_eq!(documented(docstring, "kind"), [json!("bar"), json!("pie"), json!("line")]);
        assert_eq!(documented(docstring, "size"), [json!(3)]);
    }
}
