//! Reads a rejection and proposes the next calls.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Values, interleave, prose};
use crate::catalog::Tool;
use crate::schema::{Kind, Location, Schema};
use crate::util::json;
use crate::util::text::{head, nouns, pattern};

const LONGEST_LIST: u64 = 16;
const BLAMED_ARGUMENTS: usize = 4;
const VALUES_PER_ARGUMENT: usize = 6;

/// A call that differs from a rejected one in one argument.
pub struct Proposal {
    pub arguments: Value,
    pub changed: String,
}

pub struct Rejection<'a> {
    pub tool: &'a Tool,
    pub schema: &'a Schema,
    pub arguments: &'a Value,
    /// The whole reply.
    pub text: &'a str,
    /// The sentence in it that says what is wrong.
    pub message: &'a str,
}

impl Rejection<'_> {
    /// The arguments that the message points at, the likeliest first.
    pub fn blamed(&self) -> Vec<&Location> {
        let message = head(self.message, 1500).replace(&self.tool.name, "");
        let said = nouns(&message);
        let weight = |location: &Location| {
            let (name, value) = (nouns(&location.name), self.arguments.pointer(&location.pointer));
            let is_echoed = value.and_then(Value::as_str).is_some_and(|text| text.len() > 2 && message.contains(text));
            let is_named = !name.is_empty() && said.windows(name.len()).any(|words| words == name);
            let is_hinted = name.iter().any(|word| {
                word.len() > 3
                    && !["name", "type"].contains(&word.as_str())
                    && said.iter().take(12).any(|said| said == word)
            });
            let weight = 2 * usize::from(is_echoed) + 3 * usize::from(is_named) + usize::from(is_hinted);
            if weight > 0 { 2 * weight + usize::from(value.is_some()) } else { 0 }
        };
        let mut blamed: Vec<_> = self
            .schema
            .locations()
            .iter()
            .map(|location| (weight(location), location))
            .filter(|(weight, _)| *weight > 0)
            .collect();
        blamed.sort_by_key(|(weight, _)| std::cmp::Reverse(*weight));
        blamed.into_iter().take(BLAMED_ARGUMENTS).map(|(_, location)| location).collect()
    }

    /// Changes to what the message points at, with the values that it suggests first.
    pub fn repairs(&self, values: &mut Values) -> Vec<Proposal> {
        let sent = json::strings(self.arguments);
        let mut suggested = prose::suggested(self.text, self.message);
        suggested.retain(|value| {
            !sent.contains(&json::text(value)) && self.schema.locations().iter().all(|location| *value != location.name)
        });
        let mut blamed = self.blamed();
        if blamed.is_empty() && suggested.iter().any(Value::is_string) {
            blamed = self
                .present()
                .filter(|location| location.choices.is_empty() && location.accepts(Kind::String))
                .take(2)
                .collect();
        }
        let mut lists = vec![self.missing_keys(&suggested)];
        for location in blamed {
            let taught = values.learn(self.tool, location, &suggested);
            // A number in a complaint about a list is often the length that it should have.
            let lengths =
                suggested.iter().filter_map(Value::as_u64).filter(|length| (2..=LONGEST_LIST).contains(length));
            let first = self.arguments.pointer(&location.pointer).and_then(|list| list.get(0));
            let resized = first
                .into_iter()
                .flat_map(|item| lengths.clone().map(|length| longer(item, length as usize)))
                .collect();
            let candidates = super::distinct(interleave(vec![resized, taught, values.plausible(self.tool, location)]));
            lists.push(self.vary(location, candidates, VALUES_PER_ARGUMENT * 2, values));
        }
        interleave(lists)
    }

    /// Every other single change, for a message that points nowhere or misleads.
    pub fn alternatives(&self, values: &Values) -> Vec<Proposal> {
        let present = self.present().map(|location| (location, VALUES_PER_ARGUMENT));
        let absent = self
            .schema
            .locations()
            .iter()
            .filter(|location| !location.required && self.arguments.pointer(&location.pointer).is_none());
        interleave(
            present
                .chain(absent.map(|location| (location, 1)))
                .map(|(location, most)| self.vary(location, values.plausible(self.tool, location), most, values))
                .collect(),
        )
    }

    fn present(&self) -> impl Iterator<Item = &Location> {
        self.schema.locations().iter().filter(|location| self.arguments.pointer(&location.pointer).is_some())
    }

    fn vary(&self, location: &Location, mut candidates: Vec<Value>, most: usize, values: &Values) -> Vec<Proposal> {
        let (choose, current) = (
            &mut |location: &Location| values.plausible(self.tool, location),
            self.arguments.pointer(&location.pointer),
        );
        match current {
            // Many lists must have at least two items, or three for a colour or a vector.
            Some(Value::Array(items)) if items.len() == 1 => {
                candidates.extend([2, 3].map(|length| longer(&items[0], length)))
            }
            None => candidates.extend(
                self.schema
                    .example(crate::schema::Fill::All, choose)
                    .and_then(|full| full.pointer(&location.pointer).cloned()),
            ),
            _ => {}
        }
        let changed = candidates
            .into_iter()
            .filter(|value| current != Some(value))
            .filter_map(|value| self.schema.with(self.arguments, &location.pointer, value, choose));
        let is_optional = !location.required && !location.is_item;
        let dropped = if is_optional { json::without(self.arguments, &location.pointer) } else { None };
        let valid = changed.take(most).chain(dropped).filter(|arguments| self.schema.violation(arguments).is_none());
        valid.map(|arguments| Proposal { arguments, changed: location.pointer.clone() }).collect()
    }

    /// Keys that the message asks for in an object whose schema does not list them.
    fn missing_keys(&self, suggested: &[Value]) -> Vec<Proposal> {
        static ASKS: LazyLock<Regex> = pattern!(r"(?i)missing|required|must (have|contain|include)|KeyError|needs?\b");
        let keys: Vec<_> =
            suggested.iter().filter_map(Value::as_str).filter(|key| !key.contains(' ')).take(4).collect();
        let is_free_form = |pointer: &str| {
            self.schema.locations().iter().all(|location| !location.pointer.starts_with(&format!("{pointer}/")))
        };
        let nodes = json::nodes(self.arguments);
        let objects = nodes
            .iter()
            .filter(|(pointer, _)| !keys.is_empty() && ASKS.is_match(self.message) && is_free_form(pointer));
        let filled = objects.filter_map(|(pointer, value)| {
            let mut object = value.as_object()?.clone();
            for key in &keys {
                object
                    .entry(*key)
                    .or_insert_with(|| if key.ends_with('s') { serde_json::json!([1]) } else { "sample".into() });
            }
            Some(Proposal {
                arguments: json::replaced(self.arguments, pointer, object.into())?,
                changed: pointer.clone(),
            })
        });
        filled.collect()
    }
}

fn longer(item: &Value, length: usize) -> Value {
    (0..length as i64)
        .map(|index| item.as_i64().map_or_else(|| item.clone(), |number| number.saturating_add(index).into()))
        .collect()
}
