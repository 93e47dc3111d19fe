//! Tells input that an agent sends every day from input that it takes a fuzzer to find.

use serde_json::Value;

use crate::catalog::Tool;
use crate::generate::is_costly;
use crate::json;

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
                    text.len() > LONGEST_TEXT || text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace())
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
