//! Distinguishes ordinary input, which agents send every day, from extreme input that only a fuzzer sends.

use serde_json::Value;

use crate::catalog::Tool;
use crate::catalog::generate::is_costly;
use crate::util::json;
use crate::util::text::head;

const LONGEST_TEXT: usize = 1000;
const LONGEST_LIST: usize = 100;
const DEEPEST: usize = 10;
const LARGEST: f64 = 1e6;
const SMALLEST: f64 = 1e-6;

/// Whether the arguments break the schema, or hold a value that is huge, unprintable or made to be costly.
pub fn is_extreme(tool: &Tool, arguments: Option<&Value>) -> bool {
    let is_odd = |(pointer, value): &(String, &Value)| {
        pointer.matches('/').count() > DEEPEST
            || is_costly(value)
            || match value {
                Value::String(text) => {
                    text.len() > LONGEST_TEXT || text.contains(is_unprintable) || text == "__proto__"
                }
                Value::Number(number) => {
                    number.as_f64().is_some_and(|size| size != 0.0 && !(SMALLEST..=LARGEST).contains(&size.abs()))
                }
                Value::Array(items) => items.len() > LONGEST_LIST,
                _ => false,
            }
    };
    tool.violation(arguments).is_some() || arguments.is_some_and(|given| json::nodes(given).iter().any(is_odd))
}

/// Extreme arguments with their text cut and cleaned and their numbers brought into range, if that makes them ordinary.
pub fn made_ordinary(tool: &Tool, arguments: &Value) -> Option<Value> {
    let mut ordinary = is_extreme(tool, Some(arguments)).then(|| arguments.clone())?;
    json::edit_leaves(&mut ordinary, |_, value| match value {
        Value::String(text) => {
            *text = head(text, LONGEST_TEXT).replace(is_unprintable, "").replace("__proto__", "proto")
        }
        Value::Number(number) => match number.as_f64().unwrap_or_default() {
            size if size.abs() > LARGEST => *value = (1000 * size.signum() as i64).into(),
            size if size.abs() < SMALLEST => *value = 0.into(),
            _ => {}
        },
        _ => {}
    });
    (!is_extreme(tool, Some(&ordinary))).then_some(ordinary)
}

fn is_unprintable(letter: char) -> bool {
    (letter.is_control() && !letter.is_ascii_whitespace()) || matches!(letter, '\u{202a}'..='\u{202e}')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_people_type_is_ordinary_and_the_rest_can_be_made_so() {
        let tool = Tool::new(json!({"name": "find", "inputSchema": {"type": "object"}}));
        for value in [json!("Baker's"), json!("c++"), json!(""), json!(0), json!(-1), json!([]), json!("日本 😀")] {
            assert!(!is_extreme(&tool, Some(&json!({"a": value}))), "{value}");
        }
        for (extreme, ordinary) in [(json!("it's\0"), json!("it's")), (json!(-1e300), json!(-1000))] {
            assert_eq!(made_ordinary(&tool, &json!({"a": extreme})), Some(json!({"a": ordinary})));
        }
    }
}
