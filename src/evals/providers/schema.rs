//! Bends an input schema into one that providers take. Calls are still judged by the server's own.

use serde_json::{Map, Value, json};

use crate::util::json::{items, text};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const ONE_SCHEMA: [&str; 8] =
    ["items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"];
const SCHEMA_LISTS: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
const SCHEMA_MAPS: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];
const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
/// References may loop, or multiply at each level.
const DEEPEST: usize = 8;
const MOST_NODES: usize = 2000;

/// An object schema with `properties`. A plain one keeps only types, descriptions and lists of strings.
pub fn bend(root: &Value, is_plain: bool) -> Value {
    let mut reader = Reader { root, nodes_left: MOST_NODES };
    let mut top = reader.merged(root, 0);
    for refused in ["enum", "const", "not", "$schema"] {
        top.shift_remove(refused);
    }
    top.insert("type".into(), "object".into());
    let mut schema = Value::Object(top);
    if is_plain {
        schema = reader.plain(&schema, 0);
    }
    mend(&mut schema);
    if !schema["properties"].is_object() {
        schema["properties"] = json!({});
    }
    schema
}

struct Reader<'a> {
    root: &'a Value,
    nodes_left: usize,
}

impl Reader<'_> {
    /// The schema with its reference and its branches folded in. It allows at least what they allowed.
    fn merged(&mut self, schema: &Value, depth: usize) -> Map<String, Value> {
        if depth > DEEPEST || self.nodes_left == 0 {
            return Map::new();
        }
        self.nodes_left -= 1;
        let mut merged = schema.as_object().cloned().unwrap_or_default();
        let reference = merged.shift_remove("$ref").unwrap_or_default();
        if let Some(target) = text(&reference).strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)) {
            absorb(&mut merged, self.merged(target, depth + 1));
        }
        for combinator in COMBINATORS {
            let listed = merged.shift_remove(combinator).unwrap_or_default();
            let branches = items(&listed).iter().filter(|branch| branch["type"] != "null");
            let branches: Vec<_> = branches.map(|branch| self.merged(branch, depth + 1)).collect();
            if combinator == "allOf" {
                branches.into_iter().for_each(|branch| absorb(&mut merged, branch));
            } else if let Some(either) = branches.into_iter().reduce(either) {
                absorb(&mut merged, either);
            }
        }
        merged
    }

    fn plain(&mut self, schema: &Value, depth: usize) -> Value {
        let full = Value::Object(self.merged(schema, depth));
        let choices = choices(&full);
        let declared =
            TYPES.into_iter().find(|kind| full["type"] == *kind || items(&full["type"]).contains(&json!(kind)));
        let kind = declared.unwrap_or(match choices.first() {
            Some(Value::Number(_)) => "number",
            Some(Value::Bool(_)) => "boolean",
            _ if full["properties"].is_object() => "object",
            _ if !full["items"].is_null() => "array",
            _ => "string",
        });
        let mut plain = json!({"type": kind});
        let mut description = text(&full["description"]).to_owned();
        if !choices.is_empty() && choices.iter().all(|choice| !text(choice).is_empty()) {
            plain["enum"] = choices.into();
        } else if !choices.is_empty() {
            description = format!("{description} One of {}.", Value::from(choices));
        }
        if !description.is_empty() {
            plain["description"] = description.trim().into();
        }
        if kind == "array" {
            plain["items"] = self.plain(&full["items"], depth + 1);
        }
        if let Some(properties) = full["properties"].as_object()
            && kind == "object"
        {
            plain["properties"] =
                properties.iter().map(|(key, property)| (key.clone(), self.plain(property, depth + 1))).collect();
            plain["required"] =
                items(&full["required"]).iter().filter(|key| properties.contains_key(text(key))).cloned().collect();
        }
        plain
    }
}

fn choices(schema: &Value) -> Vec<Value> {
    items(&schema["enum"]).iter().chain(schema.get("const")).filter(|choice| !choice.is_null()).cloned().collect()
}

/// Adds what `schema` does not say itself.
fn absorb(schema: &mut Map<String, Value>, other: Map<String, Value>) {
    for (keyword, value) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(ours)), Value::Object(theirs)) => {
                theirs.into_iter().for_each(|(key, property)| _ = ours.entry(key).or_insert(property));
            }
            ("required", Some(Value::Array(ours)), Value::Array(mut theirs)) => {
                theirs.retain(|key| !ours.contains(key));
                ours.extend(theirs);
            }
            // One branch's ban on other properties would shut out those of the rest.
            ("additionalProperties", _, Value::Bool(false)) | (_, Some(_), _) => {}
            (_, None, value) => _ = schema.insert(keyword, value),
        }
    }
}

/// One schema for two branches: the properties and choices of both, and what both require.
fn either(first: Map<String, Value>, second: Map<String, Value>) -> Map<String, Value> {
    let (mut first, second) = (Value::Object(first), Value::Object(second));
    let required = items(&first["required"]).iter().filter(|key| items(&second["required"]).contains(key));
    first["required"] = required.cloned().collect();
    for (key, theirs) in second["properties"].as_object().into_iter().flatten() {
        if !first["properties"].is_object() {
            first["properties"] = json!({});
        }
        first["properties"][key] = match first["properties"].get(key) {
            Some(ours) if ours != theirs => json!({"anyOf": [ours, theirs]}),
            _ => theirs.clone(),
        };
    }
    let (ours, theirs) = (choices(&first), choices(&second));
    let Value::Object(mut first) = first else { return Map::new() };
    first.retain(|keyword, _| keyword != "enum" && keyword != "const");
    if !ours.is_empty() && !theirs.is_empty() {
        first.insert("enum".into(), [ours, theirs].concat().into());
    }
    first
}

/// Rewrites, at any depth, what is known to be refused.
fn mend(schema: &mut Value) {
    if *schema == true {
        *schema = json!({});
    }
    let Value::Object(node) = schema else { return };
    if let Some(Value::Array(tuple)) = node.get("items") {
        let any = if tuple.is_empty() { json!({}) } else { json!({"anyOf": tuple}) };
        node.insert("items".into(), any);
    }
    if node.get("type").is_some_and(|kind| kind == "array" || items(kind).contains(&json!("array"))) {
        node.entry("items").or_insert(json!({}));
    }
    node.retain(|keyword, value| match keyword.as_str() {
        "pattern" => !["(?=", "(?!", "(?<", "\\p{", "\\P{"].iter().any(|syntax| text(value).contains(syntax)),
        "required" => !items(value).is_empty(),
        "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        _ => true,
    });
    for (keyword, value) in node {
        match (keyword.as_str(), value) {
            (keyword, Value::Array(list)) if SCHEMA_LISTS.contains(&keyword) => list.iter_mut().for_each(mend),
            (keyword, Value::Object(map)) if SCHEMA_MAPS.contains(&keyword) => map.values_mut().for_each(mend),
            (keyword, value) if ONE_SCHEMA.contains(&keyword) => mend(value),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_acceptable_schema_is_left_alone() {
        let schema = json!({"type": "object", "additionalProperties": false, "required": ["pattern"], "properties": {
            "pattern": {"type": "string", "pattern": "^a+$"}, "items": {"$ref": "#/$defs/n", "default": {"items": []}},
        }, "$defs": {"n": {"anyOf": [{"type": "object"}, {"type": "null"}]}}});
        assert_eq!(bend(&schema, false), schema);
    }

    #[test]
    fn anything_becomes_an_object_with_properties() {
        for schema in [json!(null), json!(true), json!({"type": "string", "properties": 3}), json!({"$ref": "#"})] {
            for is_plain in [false, true] {
                assert_eq!(bend(&schema, is_plain), json!({"type": "object", "properties": {}}));
            }
        }
    }

    #[test]
    fn branches_at_the_root_are_merged() {
        let schema = json!({"oneOf": [
            {"properties": {"by": {"const": "id"}, "id": {"type": "integer"}}, "required": ["by", "id"]},
            {"properties": {"by": {"const": "all"}}, "required": ["by"], "additionalProperties": false},
        ]});
        let properties = json!({"by": {"anyOf": [{"const": "id"}, {"const": "all"}]}, "id": {"type": "integer"}});
        assert_eq!(bend(&schema, false), json!({"type": "object", "properties": properties, "required": ["by"]}));
        assert_eq!(bend(&schema, true)["properties"]["by"], json!({"type": "string", "enum": ["id", "all"]}));
    }

    #[test]
    fn known_refusals_are_mended() {
        let schema = json!({"properties": {"a": {"type": "array"}, "b": {"items": [{"pattern": "(?!x)"}]}, "c": true}});
        let mended = json!({"a": {"type": "array", "items": {}}, "b": {"items": {"anyOf": [{}]}}, "c": {}});
        assert_eq!(bend(&schema, false)["properties"], mended);
    }

    #[test]
    fn a_plain_schema_has_no_references_and_ends() {
        let wide: Value = (0..20).map(|key| (key.to_string(), json!({"$ref": "#"}))).collect();
        let plain = bend(&json!({"type": "object", "properties": wide}), true).to_string();
        assert!(!plain.contains("$ref") && plain.len() < 1 << 20);
        let numbers = bend(&json!({"properties": {"n": {"enum": [1, 2]}}}), true);
        assert_eq!(numbers["properties"]["n"], json!({"type": "number", "description": "One of [1,2]."}));
    }
}
