//! The format's own paths into JSON, its idea of equal values, and its placeholders.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::evals::formats::{go, placeholders};
use crate::util::text::{clip, excerpt};

/// What `{{name}}` stands for: the fixture, and what setup captured.
pub struct Names(BTreeMap<String, String>);

impl Names {
    pub fn new(fixture: &str) -> Self {
        Self([("fixture".to_owned(), fixture.to_owned())].into())
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.0.insert(name.to_owned(), value);
    }

    pub fn fill(&self, text: &str) -> String {
        placeholders::fill(text, |name| self.0.get(name).map(String::as_str))
    }

    pub fn fill_values(&self, value: &Value) -> Value {
        rewritten(value, &|text| self.fill(text))
    }
}

/// Rewrites the strings but not the keys, and makes 3.0 into 3, as Go writes it.
fn rewritten(value: &Value, rewrite: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => rewrite(text).into(),
        Value::Array(items) => items.iter().map(|item| rewritten(item, rewrite)).collect(),
        Value::Object(map) => map.iter().map(|(key, member)| (key.clone(), rewritten(member, rewrite))).collect(),
        _ => match value.as_f64() {
            Some(float) if value.is_f64() && float.fract() == 0.0 && float.abs() < 1e18 => (float as i64).into(),
            _ => value.clone(),
        },
    }
}

/// As Go writes what it has decoded.
pub fn go_json(value: &Value) -> String {
    go::json(&rewritten(value, &str::to_owned))
}

/// The same for what Go holds in maps, whose keys it sorts.
pub fn sorted_go_json(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    go_json(&sorted)
}

/// Equal as Go text, so `"3"` is 3; but large whole numbers are compared by all their digits.
pub fn same(expected: &Value, found: &Value) -> bool {
    let digits = |value: &Value| match rewritten(value, &str::to_owned) {
        Value::String(text) => text.parse::<i128>().ok().filter(|number| number.to_string() == text),
        other => other.as_number()?.as_i128(),
    };
    match (digits(expected), digits(found)) {
        (Some(expected), Some(found)) => expected == found,
        _ => go::text(expected) == go::text(found),
    }
}

/// The whole text as JSON, or else its first line that is.
pub fn json_in(text: &str) -> Result<Value, String> {
    let parsed = [text].into_iter().chain(text.lines()).find_map(|part| serde_json::from_str(part).ok());
    parsed.ok_or_else(|| format!("expected JSON, found {}", shown(text)))
}

/// Follows dotted names and `[n]`, with or without a leading `$`.
pub fn lookup<'a>(root: &'a Value, path: &str) -> Result<&'a Value, String> {
    let steps = path.strip_prefix("$.").or(path.strip_prefix('$').filter(|rest| rest.starts_with('['))).unwrap_or(path);
    let step = |value: &'a Value, step: &str| {
        let mut parts = step.split('[');
        let named = match parts.next()? {
            "" if step.starts_with('[') => value,
            name => value.get(name)?,
        };
        parts.try_fold(named, |list, index| list.get(index.strip_suffix(']')?.parse::<usize>().ok()?))
    };
    let found = if path == "$" { Some(root) } else { steps.split('.').try_fold(root, step) };
    found.ok_or_else(|| format!("there is nothing at {path} in {}", excerpt(&root.to_string(), 300)))
}

/// What a `capture` path takes from a reply's text.
pub fn capture(text: &str, path: &str) -> Result<String, String> {
    if ["", "$", "$."].contains(&path) {
        return Ok(text.to_owned());
    }
    Ok(match lookup(&json_in(text)?, path)? {
        Value::String(text) => text.clone(),
        other => sorted_go_json(other),
    })
}

/// A text in quotes, short enough for a message.
pub fn shown(text: &str) -> String {
    Value::from(clip(text, 300)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::placeholders::FIXTURE;
    use serde_json::json;

    #[test]
    fn captures_are_text() {
        let reply = r#"{"a": [{"id": 2000000.0, "tags": {"z": "<", "b": null}}], "name": "x"}"#;
        for (path, text) in
            [("$.a[0].id", "2000000"), ("a[0].tags", r#"{"b":null,"z":"\u003c"}"#), ("name", "x"), ("$", reply)]
        {
            assert_eq!(capture(reply, path).unwrap(), text);
        }
        assert_eq!(capture("[[1, 2]]", "$[0][1]").unwrap(), "2");
        for path in ["$.a[1]", "$.a[*]", "$.a.0", "$.name.x", "$.a[0"] {
            assert!(capture(reply, path).unwrap_err().contains("nothing at"), "{path}");
        }
    }

    #[test]
    fn placeholders_are_filled_once_and_in_values_only() {
        let mut names = Names::new("/f");
        names.set("id", FIXTURE.to_owned());
        let filled = names.fill_values(&json!({"{{id}}": ["{{{id}}} {{fixture}} {{ id }} {{other}}", 3.0]}));
        assert_eq!(filled, json!({"{{id}}": ["{{{fixture}}} /f {{ id }} {{other}}", 3]}));
    }

    #[test]
    fn values_are_equal_by_their_text() {
        assert!(same(&json!("3"), &json!(3.0)) && same(&json!(1_000_000), &json!(1e6)));
        assert!(same(&json!("1e+06"), &json!(1_000_000)) && same(&json!("[a 1]"), &json!(["a", 1])));
        assert!(!same(&json!("03"), &json!(3)) && !same(&json!(1_u64 << 60), &json!((1_u64 << 60) + 1)));
    }
}
