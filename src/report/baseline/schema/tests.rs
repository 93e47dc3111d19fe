use serde_json::{Value, json};

use super::*;

fn holding(schema: &Value) -> Value {
    json!({"type": "object", "properties": {"a": schema}})
}

fn of_input(old: Value, new: Value) -> Vec<String> {
    let [old, new] = [old, new].map(|input| Schemas { input, output: Value::Null });
    breaks(&old, &new)
}

fn of_output(old: Value, new: Value) -> Vec<String> {
    let [old, new] = [old, new].map(|output| Schemas { input: json!({}), output });
    breaks(&old, &new)
}

#[test]
fn a_narrowed_argument_breaks_and_the_reverse_does_not() {
    let optional = |schema: Value| json!({"anyOf": [schema, {"type": "null"}]});
    let variant = |tag: &str| json!({"properties": {"kind": {"const": tag}}});
    let rows = json!([
        [{"type": ["string", "null"]}, {"type": "string"}, "`a` no longer accepts null"],
        [{"type": "number"}, {"type": "integer"}, "`a` no longer accepts fractions"],
        [{"enum": ["x", "y"]}, {"oneOf": [{"const": "x"}]}, "`a` no longer accepts \"y\""],
        [{"type": "string"}, {"type": "string", "enum": ["x"]}, "`a` now accepts only [\"x\"]"],
        [{"type": "integer", "maximum": 9}, {"type": "integer", "maximum": 0}, "`a` has a maximum of 0, which was 9"],
        [{"type": "number", "minimum": 0}, {"type": "number", "exclusiveMinimum": 0}, "`a` has a minimum of 0 (exclusive), which was 0"],
        [optional(json!({"type": "string"})), optional(json!({"type": "string", "maxLength": 5})), "`a` has a new maxLength of 5"],
        [{"items": {"type": "object"}}, {"items": {"type": "object", "required": ["b"]}}, "`a[].b` is now required"],
        [{"properties": {"b": {}}}, {"properties": {}, "additionalProperties": false}, "`a.b` was removed"],
        [{"oneOf": [variant("x"), variant("y"), variant("z")]}, {"oneOf": [variant("y"), variant("x")]}, "`a.kind` no longer accepts \"z\""],
    ]);
    for row in json::items(&rows) {
        let (wide, narrow) = (holding(&row[0]), holding(&row[1]));
        assert_eq!(of_input(wide.clone(), narrow.clone()), [format!("the argument {}", json::text(&row[2]))]);
        assert_eq!(of_input(narrow, wide), [""; 0], "{row}");
    }
}

#[test]
fn another_spelling_or_an_unclear_change_does_not_break() {
    let rows = json!([
        [{"type": ["string", "null"]}, {"anyOf": [{"type": "string"}, {"type": "null"}]}],
        [{"type": "integer", "exclusiveMinimum": 0}, {"type": "integer", "minimum": 1}],
        [{"type": "integer"}, {"type": "integer", "minimum": -9_007_199_254_740_991_i64, "maximum": 9_007_199_254_740_991_i64}],
        [{"type": "integer", "format": "uint8"}, {"type": "integer", "minimum": 0, "maximum": 255}],
        [{"type": "string"}, {"type": "string", "minLength": 0, "pattern": "^x", "description": "New"}],
        [{"enum": [1, 2]}, {"type": "integer", "minimum": 1.0, "maximum": 2.0}],
        [{"enum": ["sk-1"]}, {"enum": [MASK]}],
        [{"properties": {"b": {}}}, {"properties": {"c": {}}}],
        [{"type": "string"}, {"$ref": "https://example.invalid/other"}],
        [{"type": "string"}, {"$ref": "#/properties/a"}],
        [{"type": "number", "not": {"maximum": 0}}, {"type": "number", "exclusiveMinimum": 0}],
        [{"allOf": [{"required": ["b"]}, {"required": ["c"]}]}, {"required": ["c", "b"]}],
    ]);
    for row in json::items(&rows) {
        assert_eq!(of_input(holding(&row[0]), holding(&row[1])), [""; 0], "{row}");
        assert_eq!(of_input(holding(&row[1]), holding(&row[0])), [""; 0], "{row}");
    }
}

#[test]
fn references_are_followed_and_recursion_ends() {
    let tree = |name: &str, kind: &str| {
        let node = json!({"$ref": format!("#/$defs/{name}")});
        json!({"properties": {"root": node}, "$defs": {name: {"properties": {"id": {"type": kind}, "next": node}}}})
    };
    assert_eq!(of_input(tree("Node", "string"), tree("Renamed", "string")), [""; 0]);
    assert_eq!(
        of_input(tree("Node", "string"), tree("Node", "integer"))[0],
        "the argument `root.id` no longer accepts strings"
    );
}

#[test]
fn an_output_breaks_when_a_property_goes_or_changes_type() {
    let list = |properties: Value| holding(&json!({"type": "array", "items": {"properties": properties}}));
    let old = list(json!({"b": {"type": "string"}, "c": {"type": "integer"}}));
    assert_eq!(
        of_output(old.clone(), list(json!({"b": {"type": "boolean"}}))),
        ["the output property `a[].c` was removed", "the output property `a[].b` changed from string to boolean"]
    );
    let loosened = list(json!({"b": {"type": ["string", "null"]}, "c": {"type": "number"}, "d": {}}));
    assert_eq!(of_output(old.clone(), loosened), [""; 0]);
    assert_eq!(of_output(Value::Null, old.clone()), [""; 0]);
    assert_eq!(of_output(old, Value::Null), ["the tool no longer declares its output"]);
}
