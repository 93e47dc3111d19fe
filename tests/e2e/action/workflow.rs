//! The repository's workflow files, and as much of GitHub's expression language as they use.

use saphyr_parser::{Event, Parser};
use serde_json::Value;

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// Every scalar is a string, as it is for an action's inputs.
pub fn read(name: &str) -> Value {
    let text = std::fs::read_to_string(format!("{CHECKOUT}/{name}")).unwrap();
    let mut open = vec![Vec::new()];
    for event in Parser::new_from_str(&text) {
        let done = match event.unwrap().0 {
            Event::Scalar(text, ..) => Value::from(text.as_ref()),
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Vec::new());
                continue;
            }
            Event::SequenceEnd => Value::Array(open.pop().unwrap()),
            Event::MappingEnd => {
                open.pop().unwrap().chunks(2).map(|pair| (pair[0].as_str().unwrap(), pair[1].clone())).collect()
            }
            _ => continue,
        };
        open.last_mut().unwrap().push(done);
    }
    open.remove(0).remove(0)
}

pub fn entries(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    map.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

/// A value that is either plain text or one whole `${{ expression }}`.
pub fn fill(value: &Value, contexts: &Value) -> String {
    let text = value.as_str().unwrap_or_default();
    match text.strip_prefix("${{").and_then(|text| text.strip_suffix("}}")) {
        Some(expression) => evaluate(expression, contexts),
        None if text.contains("${{") => panic!("an expression inside other text: {text}"),
        None => text.to_owned(),
    }
}

fn evaluate(expression: &str, contexts: &Value) -> String {
    let of = |part: &str| evaluate(part, contexts);
    let expression = expression.trim();
    if let Some((left, right)) = expression.split_once("&&") {
        let left = of(left);
        return if ["", "false"].contains(&left.as_str()) { left } else { of(right) };
    }
    for (operator, is_equal) in [("==", true), ("!=", false)] {
        if let Some((left, right)) = expression.split_once(operator) {
            return (of(left).eq_ignore_ascii_case(&of(right)) == is_equal).to_string();
        }
    }
    if expression == "!cancelled()" {
        return true.to_string();
    }
    if let Some(literal) = expression.strip_prefix('\'') {
        return literal.strip_suffix('\'').unwrap().to_owned();
    }
    let is_path = expression.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter));
    assert!(is_path, "an expression that this runner does not know: {expression}");
    let found = expression.split('.').fold(contexts, |value, key| &value[key]);
    assert!(!found.is_null() || !expression.starts_with("inputs."), "{expression} is not declared");
    found.as_str().unwrap_or_default().to_owned()
}
