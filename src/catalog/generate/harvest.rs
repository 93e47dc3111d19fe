//! Picks ids, names and paths out of a result, be it JSON or prose.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::util::json;
use crate::util::text::{head, nouns, pattern};

const SCANNED_LENGTH: usize = 64 << 10;
const MOST_VALUES: usize = 120;
const ITEMS_PER_LIST: usize = 5;
const LONGEST_VALUE: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub struct Harvested {
    /// Where it was: a path such as `$.items[0].id`, or `id#0` for the first id in prose.
    pub locator: String,
    /// The words of its key.
    pub key: Vec<String>,
    /// The words of the key above that.
    pub owner: Vec<String>,
    pub value: Value,
}

pub fn harvest(text: &str, result: &Value) -> Vec<Harvested> {
    let mut found = Vec::new();
    let parsed = parse_loosely(head(text, SCANNED_LENGTH));
    match (&parsed, result.get("structuredContent")) {
        (Some(value), _) | (None, Some(value)) => collect(value, "$", ("", ""), &mut found),
        (None, None) => {}
    }
    if parsed.is_none() {
        from_prose(head(text, SCANNED_LENGTH), &mut found);
    }
    for block in json::items(&result["content"]) {
        push_prose(
            "uri",
            "resource",
            block["uri"].as_str().or(block["resource"]["uri"].as_str()).unwrap_or_default(),
            &mut found,
        );
    }
    found.truncate(MOST_VALUES);
    found
}

/// A JSON object or list, or one as Python prints it.
pub fn parse_loosely(text: &str) -> Option<Value> {
    let text = Some(text.trim()).filter(|text| text.starts_with(['{', '[']))?;
    let first = |text: &str| serde_json::Deserializer::from_str(text).into_iter().next()?.ok();
    first(text).or_else(|| first(&python_to_json(text)))
}

fn python_to_json(text: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> = pattern!(r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|None|True|False"#);
    static ESCAPE: LazyLock<Regex> = pattern!(r#"\\x[0-9a-f]{2}|\\U[0-9a-f]{8}|\\.|""#);
    let respell = |found: &Captures| match &found[0] {
        "\"" => r#"\""#.to_owned(),
        r"\'" => "'".to_owned(),
        escape => {
            match u32::from_str_radix(&escape[escape.ceil_char_boundary(2)..], 16).ok().and_then(char::from_u32) {
                Some(character) => {
                    character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
                }
                None => escape.to_owned(),
            }
        }
    };
    TOKEN.replace_all(text, |found: &Captures| match &found[0] {
        "None" => "null".to_owned(),
        word @ ("True" | "False") => word.to_lowercase(),
        quoted => format!("\"{}\"", ESCAPE.replace_all(&quoted[1..quoted.len() - 1], &respell)),
    })
}

fn collect(value: &Value, path: &str, (key, owner): (&str, &str), found: &mut Vec<Harvested>) {
    match value {
        _ if found.len() >= MOST_VALUES => {}
        Value::Object(map) => {
            map.iter().for_each(|(name, child)| collect(child, &format!("{path}.{name}"), (name, key), found))
        }
        Value::Array(items) => {
            items
                .iter()
                .take(ITEMS_PER_LIST)
                .enumerate()
                .for_each(|(index, item)| collect(item, &format!("{path}[{index}]"), (key, owner), found));
        }
        Value::String(text) if text.is_empty() || text.len() > LONGEST_VALUE || text.contains('\n') => {}
        Value::String(_) | Value::Number(_) => {
            let key = if key.is_empty() { "name" } else { key };
            found.push(Harvested {
                locator: path.to_owned(),
                key: nouns(key),
                owner: nouns(owner),
                value: value.clone(),
            });
        }
        Value::Null | Value::Bool(_) => {}
    }
}

fn from_prose(text: &str, found: &mut Vec<Harvested>) {
    static LABELLED_ID: LazyLock<Regex> = pattern!(
        r#"(?i)(?:\b([a-z]+)[ _(]+(?:with )?)?\b(id|key|token|handle|uuid|sha|hash|commit)\b["']?(?:\s*[:=#]| is)?\s*["'`*]*([\w][\w.:/-]*\w|\w)"#
    );
    static ID_LIKE: LazyLock<Regex> = pattern!(
        r"\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b[A-Za-z]+[-_][A-Za-z]*\d\w*\b|#(\d+)\b|\b[0-9a-f]{8,64}\b|(?i:created|added|saved) \w+ (\d+)\b"
    );
    static FIELD: LazyLock<Regex> =
        pattern!(r"(?m)^[\s*•-]*([A-Za-z][\w ]{0,24}?)\**\s*[:=]\**\s*(\S[^\n]{0,80}?)\s*$");
    static QUOTED: LazyLock<Regex> = pattern!(r#"(?:\b([A-Za-z]+):? )?["'`]([^"'`\n]{1,80})["'`]"#);
    static LISTED: LazyLock<Regex> = pattern!(r"(?m)^\s*(?:(?:[*•-]|\d+[.)]|\[\w+\])\s+\**([\w./-]+)|([\w./-]+)$)");
    let text = head(text, 8000);
    for caught in LABELLED_ID
        .captures_iter(text)
        .filter(|caught| caught[0].contains([':', '=']) || caught[3].contains(char::is_numeric))
    {
        push_prose(&caught[2].to_lowercase(), caught.get(1).map_or("", |owner| owner.as_str()), &caught[3], found);
    }
    for caught in ID_LIKE.captures_iter(text) {
        push_prose("id", "", caught.get(1).or(caught.get(2)).map_or(&caught[0], |number| number.as_str()), found);
    }
    FIELD.captures_iter(text).for_each(|caught| push_prose(&caught[1], "", &caught[2], found));
    QUOTED
        .captures_iter(text)
        .for_each(|caught| push_prose("name", caught.get(1).map_or("", |owner| owner.as_str()), &caught[2], found));
    LISTED
        .captures_iter(text)
        .filter_map(|caught| caught.get(1).or(caught.get(2)))
        .for_each(|item| push_prose("name", "", item.as_str(), found));
}

fn push_prose(key: &str, owner: &str, text: &str, found: &mut Vec<Harvested>) {
    let key = nouns(key);
    let same_key: Vec<_> =
        found.iter().filter(|earlier| earlier.key == key && !earlier.locator.starts_with('$')).collect();
    if !text.is_empty()
        && text.len() <= LONGEST_VALUE
        && same_key.len() < ITEMS_PER_LIST
        && same_key.iter().all(|earlier| earlier.value != text)
    {
        found.push(Harvested {
            locator: format!("{}#{}", key.join("_"), same_key.len()),
            key,
            owner: nouns(owner),
            value: text.into(),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<String> {
        harvest(text, &Value::Null).iter().map(|item| format!("{}={}", item.locator, item.value)).collect()
    }

    #[test]
    fn json_and_python_literals_give_paths() {
        assert_eq!(found(r#"{"orders": [{"id": 7}]}"#), ["$.orders[0].id=7"]);
        assert_eq!(found("[{'name': 'stock', 'note': None}]"), ["$[0].name=\"stock\""]);
    }

    #[test]
    fn the_strings_of_a_python_literal_stay_as_they_are() {
        let printed = r#"{'None': 'True North', 'a': ["it's False", 'say "x" or \'y\'', 'C:\\', '\x00\U000e0001\n'],
            'b': [None, True, False]} and that's all"#;
        let texts = ["it's False", "say \"x\" or 'y'", "C:\\", "\0\u{e0001}\n"];
        let expected = serde_json::json!({"None": "True North", "a": texts, "b": [null, true, false]});
        assert_eq!(parse_loosely(printed), Some(expected));
        assert_eq!(parse_loosely(r"['\é']"), None);
    }

    #[test]
    fn prose_gives_ids_and_names() {
        assert_eq!(found("Created ticket with ID: zebra.")[0], "id#0=\"zebra\"");
        assert_eq!(found("Saved as note_9f3k")[0], "id#0=\"note_9f3k\"");
        assert_eq!(found("Boards:\n- inbox\n- later")[1..], ["name#0=\"inbox\"", "name#1=\"later\""]);
    }
}
