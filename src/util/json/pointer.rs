//! JSON pointers.

use std::borrow::Cow;

use serde_json::Value;

use super::Members;

pub fn child(parent: &str, segment: &str) -> String {
    let mut pointer = String::with_capacity(parent.len() + 1 + segment.len());
    pointer.push_str(parent);
    push(&mut pointer, segment);
    pointer
}

pub fn push(pointer: &mut String, segment: &str) {
    pointer.push('/');
    if segment.bytes().any(|byte| matches!(byte, b'~' | b'/')) {
        pointer.push_str(&segment.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(segment);
    }
}

fn unescape(segment: &str) -> Cow<'_, str> {
    if segment.contains('~') { segment.replace("~1", "/").replace("~0", "~").into() } else { segment.into() }
}

/// As `Value::pointer`, which makes two copies of each segment.
pub fn get<'a>(document: &'a Value, pointer: &str) -> Option<&'a Value> {
    let mut segments = pointer.split('/');
    segments.next().filter(|before| before.is_empty())?;
    segments.try_fold(document, |value, segment| match value {
        Value::Array(items) => items.get(segment.parse::<usize>().ok().filter(|at| at.to_string() == segment)?),
        _ => value.member(&unescape(segment)),
    })
}

pub fn segments(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|segment| unescape(segment).into_owned())
}

/// The parent's pointer and the last segment; `None` for the root.
pub fn split(pointer: &str) -> Option<(&str, String)> {
    pointer.rsplit_once('/').map(|(parent, last)| (parent, unescape(last).into_owned()))
}

/// Replaces, adds or appends. `None` when there is no parent to hold the value.
pub fn set(document: &mut Value, pointer: &str, value: Value) -> Option<()> {
    if pointer.is_empty() {
        *document = value;
        return Some(());
    }
    let (parent, last) = split(pointer)?;
    match document.pointer_mut(parent)? {
        Value::Object(map) => drop(map.insert(last, value)),
        Value::Array(items) if last.parse() == Ok(items.len()) => items.push(value),
        Value::Array(items) => *items.get_mut(last.parse::<usize>().ok()?)? = value,
        _ => return None,
    }
    Some(())
}

/// Removes a property, keeping the order of the others.
pub fn remove(document: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, last) = split(pointer)?;
    document.pointer_mut(parent)?.as_object_mut()?.shift_remove(&last)
}
