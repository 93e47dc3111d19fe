//! Walking JSON values.

mod footprint;
mod members;
pub mod pointer;

use std::hash::BuildHasher;
use std::io::Cursor;

use foldhash::quality::FixedState;
use serde_json::Value;

pub use footprint::{PER_CONTAINER, PER_VALUE, Room, Scan, footprint};
pub use members::Members;

const BEGINNING_BYTES: usize = 64 << 10;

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
    fn gather<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
        match value {
            Value::String(text) => found.push(text),
            Value::Array(items) => items.iter().for_each(|item| gather(item, found)),
            Value::Object(map) => map.values().for_each(|member| gather(member, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    gather(value, &mut found);
    found
}

/// Offers each value below the root that is no array or object for changing, with its pointer.
pub fn edit_leaves(root: &mut Value, mut edit: impl FnMut(&str, &mut Value)) {
    fn descend(value: &mut Value, pointer: &mut String, edit: &mut impl FnMut(&str, &mut Value)) {
        let mut enter = |segment: &str, child: &mut Value| {
            let length = pointer.len();
            pointer::push(pointer, segment);
            if child.is_array() || child.is_object() {
                descend(child, pointer, edit)
            } else {
                edit(pointer, child)
            }
            pointer.truncate(length);
        };
        match value {
            Value::Object(map) => map.iter_mut().for_each(|(key, child)| enter(key, child)),
            Value::Array(items) => items.iter_mut().enumerate().for_each(|(at, child)| enter(&at.to_string(), child)),
            _ => {}
        }
    }
    descend(root, &mut String::with_capacity(32), &mut edit);
}

/// A hash that is the same for equal values, whatever the order of their members.
pub fn fingerprint(value: &Value) -> u64 {
    let hasher = FixedState::default();
    match value {
        Value::Object(map) => {
            map.iter().map(|(key, member)| hasher.hash_one((key, fingerprint(member)))).fold(1, u64::wrapping_add)
        }
        Value::Array(items) => items.iter().fold(2, |hash, item| hasher.hash_one((hash, fingerprint(item)))),
        scalar => hasher.hash_one(scalar),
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

/// The value as JSON, cut short where no one would read on. A whole reply could take tens of megabytes.
pub fn beginning(value: &Value) -> String {
    let mut written = Cursor::new(vec![0; BEGINNING_BYTES].into_boxed_slice());
    // Fails only when the buffer is full.
    serde_json::to_writer(&mut written, value).ok();
    String::from_utf8_lossy(&written.get_ref()[..written.position() as usize]).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_a_long_value_is_cut_short() {
        assert_eq!(beginning(&json!({"a": ["é"]})), r#"{"a":["é"]}"#);
        assert_eq!(
            beginning(&json!("a".repeat(2 * BEGINNING_BYTES))),
            format!("\"{}", "a".repeat(BEGINNING_BYTES - 1))
        );
    }

    #[test]
    fn pointers_survive_odd_keys() {
        let value = json!({"a/b": [1, {"~": 2}]});
        let pointers: Vec<_> = nodes(&value).into_iter().map(|(pointer, _)| pointer).collect();
        assert_eq!(pointers, ["/a~1b", "/a~1b/0", "/a~1b/1", "/a~1b/1/~0"]);
        assert_eq!(without(&value, "/a~1b/1/~0"), Some(json!({"a/b": [1, {}]})));
        assert_eq!(without(&value, "/a~1b/2"), None);
        let (mut edited, mut leaves) = (value.clone(), Vec::new());
        edit_leaves(&mut edited, |pointer, _| leaves.push(pointer.to_owned()));
        assert_eq!(leaves, ["/a~1b/0", "/a~1b/1/~0"]);
        for at in ["", "/a~1b/1/~0", "/a~1b/01", "/a~1b/+1", "/a", "a~1b"] {
            assert_eq!(pointer::get(&value, at), value.pointer(at), "{at}");
        }
    }

    #[test]
    fn a_fingerprint_ignores_only_the_order_of_members() {
        assert_eq!(fingerprint(&json!({"a": 1, "b": [2]})), fingerprint(&json!({"b": [2], "a": 1})));
        let unlike =
            json!([{}, [], [[]], [1, 2], [2, 1], {"a": 1, "b": 2}, {"a": 2, "b": 1}, 0, -1, 0.5, "0", false, null]);
        let prints: std::collections::HashSet<_> = items(&unlike).iter().map(fingerprint).collect();
        assert_eq!(prints.len(), items(&unlike).len());
    }
}
