//! JSON pointers.

use serde_json::Value;

pub fn child(parent: &str, segment: &str) -> String {
    if segment.contains(['~', '/']) {
        return [parent, &segment.replace('~', "~0").replace('/', "~1")].join("/");
    }
    let mut pointer = String::with_capacity(parent.len() + 1 + segment.len());
    pointer.extend([parent, "/", segment]);
    pointer
}

fn unescape(segment: &str) -> String {
    if segment.contains('~') { segment.replace("~1", "/").replace("~0", "~") } else { segment.to_owned() }
}

pub fn segments(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(unescape)
}

/// The parent's pointer and the last segment; `None` for the root.
pub fn split(pointer: &str) -> Option<(&str, String)> {
    pointer.rsplit_once('/').map(|(parent, last)| (parent, unescape(last)))
}

/// Replaces, adds or appends. `None` when there is no parent to hold the value.
pub fn set(document: &mut Value, pointer: &str, value: Value) -> Option<()> {
    if let Some(existing) = document.pointer_mut(pointer) {
        *existing = value;
        return Some(());
    }
    let (parent, last) = split(pointer)?;
    match document.pointer_mut(parent)? {
        Value::Object(map) => drop(map.insert(last, value)),
        Value::Array(items) if last.parse() == Ok(items.len()) => items.push(value),
        _ => return None,
    }
    Some(())
}

/// Removes a property, keeping the order of the others.
pub fn remove(document: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, last) = split(pointer)?;
    document.pointer_mut(parent)?.as_object_mut()?.shift_remove(&last)
}
