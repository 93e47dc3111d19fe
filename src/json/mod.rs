//! Walking JSON values.

mod footprint;
pub mod pointer;

use serde_json::Value;

pub use footprint::{PER_CONTAINER, PER_VALUE, Room, Scan, footprint};

/// Every value below the root with its pointer, parents first.
pub fn nodes(root: &Value) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    let mut next = 0;
    let mut parent = (String::new(), root);
    loop {
        match parent.1 {
            Value::Object(map) => {
                found.extend(map.iter().map(|(key, child)| (pointer::child(&parent.0, key), child)));
            }
            Value::Array(items) => {
                found.extend(items.iter().enumerate().map(|(index, child)| (format!("{}/{index}", parent.0), child)));
            }
            _ => {}
        }
        let Some(node) = found.get(next) else { return found };
        parent = node.clone();
        next += 1;
    }
}

/// Every string value, in document order.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(map) => map.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// A copy with every string and key rewritten.
pub fn map_text(value: &Value, rewrite: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => Value::String(rewrite(text)),
        Value::Array(items) => items.iter().map(|item| map_text(item, rewrite)).collect(),
        Value::Object(map) => {
            Value::Object(map.iter().map(|(key, child)| (rewrite(key), map_text(child, rewrite))).collect())
        }
        other => other.clone(),
    }
}

/// A copy with `new` at `pointer`, which must exist.
pub fn replaced(root: &Value, pointer: &str, new: Value) -> Option<Value> {
    let mut copy = root.clone();
    *copy.pointer_mut(pointer)? = new;
    Some(copy)
}

/// A copy without the member or item at `pointer`.
pub fn without(root: &Value, pointer: &str) -> Option<Value> {
    let (parent, token) = pointer::split(pointer)?;
    let mut copy = root.clone();
    match copy.pointer_mut(parent)? {
        Value::Object(map) => map.shift_remove(&token).map(drop)?,
        Value::Array(items) => {
            let index = token.parse().ok().filter(|index| *index < items.len())?;
            items.remove(index);
        }
        _ => return None,
    }
    Some(copy)
}

/// The items of an array; none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string; empty for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The text of a string; any other value as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn pointers_survive_odd_keys() {
        let value = json!({"a/b": [1, {"~": 2}]});
        let pointers: Vec<_> = nodes(&value).into_iter().map(|(pointer, _)| pointer).collect();
        assert_eq!(pointers, ["/a~1b", "/a~1b/0", "/a~1b/1", "/a~1b/1/~0"]);
        assert_eq!(without(&value, "/a~1b/1/~0"), Some(json!({"a/b": [1, {}]})));
        assert_eq!(without(&value, "/a~1b/2"), None);
    }
}
