//! YAML whose values are written as JSON, so that no reader takes `no`, `1_000` or a date for anything but text.

use serde_json::Value;

use crate::report::outputs::inert_in_markup as escaped;
use crate::util::json;

/// YAML limits a key that has no `?` before it to 1,024 characters.
const LONGEST_PLAIN_KEY: usize = 1000;

/// The keys of the document and of its blocks are ours, and need no quotes.
pub fn document(comments: &[String], document: &Value) -> String {
    let mut text: String = comments.iter().map(|comment| format!("# {}\n", escaped(comment))).collect();
    for (key, value) in document.as_object().into_iter().flatten() {
        text += &match value {
            Value::Object(_) => format!("{key}:\n  {}\n", members(value, "\n  ")),
            Value::Array(_) => {
                let steps = json::items(value).iter().map(|step| format!("  - {}\n", members(step, "\n    ")));
                format!("{key}:\n{}", steps.collect::<String>())
            }
            _ => format!("{key}: {}\n", flow(value)),
        };
    }
    text
}

fn members(block: &Value, separator: &str) -> String {
    let members = block.as_object().into_iter().flatten().map(|(key, value)| format!("{key}: {}", flow(value)));
    members.collect::<Vec<_>>().join(separator)
}

fn flow(value: &Value) -> String {
    let member = |(key, value): (&String, &Value)| {
        let key = flow(&key.as_str().into());
        format!("{}{key}: {}", if key.len() > LONGEST_PLAIN_KEY { "? " } else { "" }, flow(value))
    };
    match value {
        Value::Object(map) => format!("{{{}}}", map.iter().map(member).collect::<Vec<_>>().join(", ")),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        scalar => escaped(&scalar.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn server_text_cannot_add_a_key() {
        let hostile = "no\nskip: true\u{85}\u{ffff}";
        let text = document(&[hostile.to_owned()], &json!({"assert": {"args": {"a": hostile}}}));
        let spelt = r"no\nskip: true\u0085\uffff";
        assert_eq!(text, format!("# {spelt}\nassert:\n  args: {{\"a\": \"{spelt}\"}}\n"));
    }
}
