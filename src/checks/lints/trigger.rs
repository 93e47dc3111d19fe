//! The conditions that lints state as data: JSON Schemas that are applied to parts of a tool's definition.

use std::sync::OnceLock;

use jsonschema::{PatternOptions, Validator};
use serde::Deserialize;
use serde_json::Value;

use super::lint::Hit;
use super::subschemas::{Outline, Side, Subschema};
use crate::util::json::{self, pointer};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    #[serde(default = "input_only")]
    schemas: Vec<Side>,
    #[serde(default)]
    at: Position,
    #[serde(default)]
    keywords: Vec<String>,
    point_at: Option<String>,
    name: Option<Condition>,
    when: Option<Condition>,
    note_when: Option<Condition>,
    note_in: Option<String>,
}

fn input_only() -> Vec<Side> {
    vec![Side::Input]
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Position {
    /// The definition itself.
    Tool,
    Root,
    RootProperty,
    /// Where a property is declared, and not merely constrained further.
    Property,
    #[default]
    Anywhere,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Condition {
    schema: Value,
    #[serde(skip)]
    validator: OnceLock<Validator>,
}

impl Condition {
    fn holds(&self, value: &Value) -> bool {
        let compile =
            || jsonschema::options().offline().with_pattern_options(PatternOptions::regex()).build(&self.schema);
        self.validator.get_or_init(|| compile().expect("a bundled condition compiles")).is_valid(value)
    }
}

impl Trigger {
    pub fn hits(&self, outline: &Outline) -> Vec<Hit> {
        if self.at == Position::Tool {
            return self.hit("", outline.definition, false).into_iter().collect();
        }
        let mut hits = Vec::new();
        for subschemas in self.schemas.iter().map(|side| outline.subschemas(*side)) {
            let dialect = subschemas.first().map_or("", |root| json::text(&root.schema["$schema"]));
            let is_usual = self.note_in.as_ref().is_some_and(|name| dialect.contains(name));
            let covered = subschemas.iter().filter(|subschema| self.covers(subschema));
            hits.extend(covered.filter_map(|subschema| self.hit(&subschema.pointer, subschema.schema, is_usual)));
        }
        hits
    }

    fn covers(&self, subschema: &Subschema) -> bool {
        let is_there = match self.at {
            Position::Tool => false,
            Position::Root => subschema.depth == 0,
            Position::RootProperty => subschema.depth == 1 && subschema.property.is_some(),
            Position::Property => subschema.property.is_some() && !subschema.refines,
            Position::Anywhere => true,
        };
        is_there && self.name.as_ref().is_none_or(|name| name.holds(&subschema.property.into()))
    }

    fn hit(&self, at: &str, value: &Value, is_usual: bool) -> Option<Hit> {
        let keyword = self.keywords.iter().find(|keyword| value.get(keyword).is_some());
        // Most conditions hold for what is no object, so a boolean schema meets only those that ask for one.
        let is_candidate = (self.keywords.is_empty() || keyword.is_some())
            && (value.is_object() || self.when.as_ref().is_none_or(|when| when.schema["type"] == "boolean"));
        if !is_candidate || self.when.as_ref().is_some_and(|when| !when.holds(value)) {
            return None;
        }
        let pointer = keyword.or(self.point_at.as_ref()).map_or(at.to_owned(), |key| pointer::child(at, key));
        let is_note = is_usual || self.note_when.as_ref().is_some_and(|note| note.holds(value));
        Some(Hit { is_note, ..Hit::at(pointer, "") })
    }
}
