//! Finds the schemas in a tool's definition, so that a property's name or a default is never read as a keyword.

use serde::Deserialize;
use serde_json::Value;

use crate::util::json::{self, pointer};

const MOST_SUBSCHEMAS: usize = 20_000;
const LONGEST_POINTER: usize = 2000;

/// Keywords that hold a schema or a list of them for a part of the value.
const FOR_PARTS: [&str; 8] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
];
const MAPS: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];
const ALTERNATIVES: [&str; 2] = ["anyOf", "oneOf"];
const CONSTRAINTS: [&str; 5] = ["allOf", "not", "if", "then", "else"];
const CONSTRAINT_MAPS: [&str; 2] = ["dependentSchemas", "dependencies"];

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Side {
    #[serde(rename = "inputSchema")]
    Input,
    #[serde(rename = "outputSchema")]
    Output,
}

#[derive(Clone)]
pub struct Subschema<'a> {
    /// From the root of the definition.
    pub pointer: String,
    pub schema: &'a Value,
    pub depth: usize,
    /// Its name, if it is the schema of a property.
    pub property: Option<&'a str>,
    /// It adds to what another schema says of the same value, so it need not be complete.
    pub refines: bool,
}

pub struct Outline<'a> {
    pub definition: &'a Value,
    input: Vec<Subschema<'a>>,
    output: Vec<Subschema<'a>>,
}

impl<'a> Outline<'a> {
    pub fn of(definition: &'a Value) -> Self {
        Self { definition, input: walk(definition, "inputSchema"), output: walk(definition, "outputSchema") }
    }

    /// The root first, then the shallowest.
    pub fn subschemas(&self, side: Side) -> &[Subschema<'a>] {
        match side {
            Side::Input => &self.input,
            Side::Output => &self.output,
        }
    }
}

fn walk<'a>(definition: &'a Value, key: &str) -> Vec<Subschema<'a>> {
    let Some(schema) = definition.get(key).filter(|schema| schema.is_object()) else { return Vec::new() };
    let mut found = vec![Subschema { pointer: format!("/{key}"), schema, depth: 0, property: None, refines: false }];
    let mut next = 0;
    while let Some(parent) = found.get(next).cloned() {
        let room = MOST_SUBSCHEMAS.saturating_sub(found.len());
        if parent.pointer.len() <= LONGEST_POINTER
            && let Some(members) = parent.schema.as_object()
        {
            found.extend(members.iter().flat_map(|(keyword, held)| parent.under(keyword, held)).take(room));
        }
        next += 1;
    }
    found
}

impl<'a> Subschema<'a> {
    fn under(&self, keyword: &str, held: &'a Value) -> Vec<Self> {
        let refines = match keyword {
            _ if CONSTRAINTS.contains(&keyword) || CONSTRAINT_MAPS.contains(&keyword) => true,
            _ if ALTERNATIVES.contains(&keyword) => self.refines || self.has(&["properties", "allOf", "$ref"]),
            _ if FOR_PARTS.contains(&keyword) || MAPS.contains(&keyword) => self.refines,
            _ => return Vec::new(),
        };
        let base = pointer::child(&self.pointer, keyword);
        let child = |pointer, schema, property| Self { pointer, schema, depth: self.depth + 1, property, refines };
        let mut children: Vec<_> = if MAPS.contains(&keyword) || CONSTRAINT_MAPS.contains(&keyword) {
            let members = held.as_object().into_iter().flatten().take(MOST_SUBSCHEMAS);
            let named = |name: &'a str| (keyword == "properties").then_some(name);
            members.map(|(name, schema)| child(pointer::child(&base, name), schema, named(name))).collect()
        } else if held.is_array() {
            let items = json::items(held).iter().take(MOST_SUBSCHEMAS).enumerate();
            items.map(|(index, schema)| child(format!("{base}/{index}"), schema, None)).collect()
        } else {
            vec![child(base, held, None)]
        };
        children.retain(|child| child.schema.is_object() || child.schema.is_boolean());
        children
    }

    /// Whether it has any of the keywords.
    pub fn has(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.schema.get(keyword).is_some())
    }
}
