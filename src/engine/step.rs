//! A call that can be made again, even though the ids that it uses change from one instance to the next.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::catalog::Tool;
use crate::catalog::generate::{Harvested, is_identifier};
use crate::catalog::safety::Sanitiser;
use crate::report::{Capture, RecordedCall};
use crate::util::json::{self, as_text};
use crate::util::text::nouns;

/// Text this long is recognised under any key; shorter text and numbers only under an id's.
const DISTINCTIVE_LENGTH: usize = 6;
const GENERATED_LENGTH: usize = 8;
/// A number is varied by less than this, so that it stays in range.
const NUMBER_STEPS: usize = 5;
const MOST_RENAMES: usize = 256;

#[derive(Clone)]
pub struct Step {
    pub tool: Arc<Tool>,
    /// `None` leaves the `arguments` key out.
    pub arguments: Option<Value>,
    /// The values in its first successful reply, shared by all copies of the step.
    pub yields: Arc<OnceLock<Vec<Harvested>>>,
}

impl Step {
    pub fn new(tool: &Arc<Tool>, arguments: Option<Value>) -> Self {
        Self { tool: tool.clone(), arguments, yields: Arc::default() }
    }

    /// With its arguments made harmless.
    pub fn sanitised(sanitiser: &Sanitiser, tool: &Arc<Tool>, arguments: Option<Value>) -> Self {
        let (were_given, none) = (arguments.is_some(), Value::Object(Default::default()));
        let safe = sanitiser.apply(tool, arguments.unwrap_or_else(|| none.clone()));
        Self::new(tool, (were_given || safe != none).then_some(safe))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.tool.name == other.tool.name && self.arguments == other.arguments
    }

    /// The ids that the server generated in its reply. An echo of our own input does not count.
    fn issued(&self) -> impl Iterator<Item = &Harvested> {
        let sent = self.arguments.as_ref().map(json::strings).unwrap_or_default();
        let yields = self.yields.get().into_iter().flatten();
        yields.filter(move |item| may_differ(item) && !sent.contains(&json::text(&item.value)))
    }

    /// Whether both calls are about the same thing: one passes the other's id, or both pass the same name.
    pub fn is_related(&self, other: &Self) -> bool {
        let names = |step: &'_ Self| {
            let nodes = step.arguments.iter().flat_map(json::nodes);
            nodes
                .filter(|(pointer, value)| {
                    !json::text(value).is_empty() || (value.is_number() && pointer.to_lowercase().ends_with("id"))
                })
                .map(|(_, value)| value.clone())
                .collect::<Vec<_>>()
        };
        let theirs = names(other);
        self.depends_on(other) || names(self).iter().any(|name| theirs.contains(name))
    }

    /// Whether this call passes on an id that `earlier` gave out.
    pub fn depends_on(&self, earlier: &Self) -> bool {
        let nodes = self.arguments.as_ref().map(json::nodes).unwrap_or_default();
        earlier.issued().any(|item| nodes.iter().any(|(pointer, value)| refers_to(pointer, value, &item.value)))
    }
}

/// The value made unique by a serial number, and the mark by which it can be found again.
pub fn vary(value: &Value, serial: usize) -> Option<(Value, Option<String>)> {
    let mark = format!("v{serial}x");
    match value {
        Value::String(text) => {
            let stem = text.rfind('.').filter(|dot| !text[*dot..].contains('/')).unwrap_or(text.len());
            Some((format!("{}{mark}{}", &text[..stem], &text[stem..]).into(), Some(mark)))
        }
        Value::Number(number) => Some((number.as_i64()?.checked_add((serial % NUMBER_STEPS) as i64)?.into(), None)),
        _ => None,
    }
}

/// Whether another instance may give another value here. A plain name or a path will be the same.
fn may_differ(item: &Harvested) -> bool {
    let text = json::text(&item.value);
    let is_name = item.key.last().is_some_and(|last| ["name", "key", "uri", "slug", "code"].contains(&last.as_str()));
    let looks_generated = text.len() >= GENERATED_LENGTH && text.bytes().filter(u8::is_ascii_digit).count() >= 2;
    let is_path = text.starts_with("file:") || std::path::Path::new(text).is_absolute();
    is_identifier(&item.key) && !is_path && (!is_name || looks_generated || item.value.is_number())
}

fn refers_to(pointer: &str, argument: &Value, id: &Value) -> bool {
    let is_same = match (argument, id) {
        (Value::String(_), Value::Number(_)) | (Value::Number(_), Value::String(_)) => as_text(argument) == as_text(id),
        _ => argument == id,
    };
    let key = || pointer.rsplit('/').find(|segment| segment.parse::<usize>().is_err()).unwrap_or_default();
    is_same && (json::text(id).len() >= DISTINCTIVE_LENGTH || is_identifier(&nouns(key())))
}

/// `new`, converted to the JSON type of `old`.
fn in_type_of(old: &Value, new: &Value) -> Value {
    if old.is_string() { as_text(new).into() } else { as_text(new).parse().map_or_else(|_| new.clone(), Value::Number) }
}

fn rewrite_leaves(arguments: &Value, rewrite: impl Fn(&str, &Value) -> Option<Value>) -> Value {
    let mut copy = arguments.clone();
    json::edit_leaves(&mut copy, |pointer, value| {
        if let Some(new) = rewrite(pointer, value) {
            *value = new;
        }
    });
    copy
}

/// Maps the ids that steps first returned to the ids of the same objects on the current instance.
#[derive(Default)]
pub struct Renames(Vec<(Value, Value)>);

impl Renames {
    /// Notes what a step yields this time.
    pub fn learn(&mut self, step: &Step, harvest: Vec<Harvested>) {
        let Err(harvest) = step.yields.set(harvest) else { return };
        for old in step.issued() {
            let Some(new) = harvest.iter().find(|new| new.locator == old.locator) else { continue };
            self.0.retain(|(known, _)| *known != old.value);
            if new.value != old.value && self.0.len() < MOST_RENAMES {
                self.0.push((old.value.clone(), new.value.clone()));
            }
        }
    }

    pub fn apply<'a>(&self, arguments: &'a Value) -> Cow<'a, Value> {
        if self.0.is_empty() {
            return Cow::Borrowed(arguments);
        }
        Cow::Owned(rewrite_leaves(arguments, |pointer, value| {
            self.0.iter().find(|(old, _)| refers_to(pointer, value, old)).map(|(_, new)| in_type_of(value, new))
        }))
    }
}

/// The script as it is stored: an id from its first call becomes `{{1:$.id}}`.
pub fn record(script: &[Step]) -> Vec<RecordedCall> {
    let capture = |before: &[Step], pointer: &str, value: &Value| {
        let mut issued =
            before.iter().enumerate().rev().flat_map(|(index, step)| step.issued().map(move |item| (index + 1, item)));
        issued
            .find(|(_, item)| refers_to(pointer, value, &item.value))
            .map(|(number, item)| format!("{{{{{number}:{}}}}}", item.locator).into())
    };
    let stored = |(index, step): (usize, &Step)| RecordedCall {
        tool: step.tool.name.clone(),
        arguments: step
            .arguments
            .as_ref()
            .map(|arguments| rewrite_leaves(arguments, |pointer, value| capture(&script[..index], pointer, value))),
    };
    script.iter().enumerate().map(stored).collect()
}

#[derive(Debug, thiserror::Error)]
#[error("no earlier call returned a value for {0}")]
pub struct MissingCapture(pub String);

/// Stored arguments with their captures filled in from the steps that have been made.
pub fn resolve(tool: &Tool, stored: &Value, made: &[Step]) -> Result<Value, MissingCapture> {
    let resolved = rewrite_leaves(stored, |pointer, value| {
        let Capture { call, locator } = Capture::parse(value.as_str()?)?;
        let found = &made.get(call)?.yields.get()?.iter().find(|item| item.locator == locator)?.value;
        let location = tool.input().ok().and_then(|schema| schema.location_at(pointer));
        Some(
            location
                .and_then(|location| crate::catalog::generate::cast(found, location))
                .unwrap_or_else(|| found.clone()),
        )
    });
    match json::strings(&resolved).into_iter().find(|text| Capture::parse(text).is_some()) {
        Some(unresolved) => Err(MissingCapture(unresolved.to_owned())),
        None => Ok(resolved),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::generate::harvest;
    use serde_json::json;

    fn step(tool: &str, arguments: Value, reply: &str) -> Step {
        let step = Step::new(&Arc::new(Tool::new(json!({"name": tool}))), Some(arguments));
        Renames::default().learn(&step, harvest(reply, &Value::Null));
        step
    }

    #[test]
    fn ids_follow_their_instance() {
        let (create, mut renames) = (step("create", json!({}), r#"{"id": 1}"#), Renames::default());
        renames.learn(&create, harvest(r#"{"id": 9}"#, &Value::Null));
        assert_eq!(*renames.apply(&json!({"note_ids": ["1"], "limit": 1})), json!({"note_ids": ["9"], "limit": 1}));
    }

    #[test]
    fn stable_names_and_paths_are_not_captured() {
        let is_captured = |key: &str, value: &str| {
            let made = step("list", json!({}), &json!({key: value}).to_string());
            step("read", json!({key: value}), "").depends_on(&made)
        };
        assert!(is_captured("name", "sheet-4f9a27c1") && is_captured("id", "abc"));
        assert!(!is_captured("name", "Sheet1") && !is_captured("uri", "file:///tmp/a81x7/notes.txt"));
    }

    #[test]
    fn a_stored_script_captures_ids_and_gets_them_back() {
        let script = [step("create", json!({}), r#"{"id": "a1"}"#), step("read", json!({"id": "a1"}), "")];
        let stored = record(&script)[1].arguments.clone().unwrap();
        assert_eq!(stored, json!({"id": "{{1:$.id}}"}));
        let tool = &script[1].tool;
        assert_eq!(
            resolve(tool, &stored, &[step("create", json!({}), r#"{"id": "b2"}"#)]).unwrap(),
            json!({"id": "b2"})
        );
        assert!(resolve(tool, &stored, &[]).is_err());
    }
}
