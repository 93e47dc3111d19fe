//! How violations are graded.

use serde_json::json;

use super::super::ViolationKind::{self, Coercible, Format, Hard, UndeclaredKey};
use super::*;

#[test]
fn violations_are_graded() {
    let schema =
        compile(&json!({"type": "object", "additionalProperties": false, "required": ["name"], "properties": {
            "name": {"type": "string"},
            "count": {"anyOf": [{"type": "null"}, {"type": "integer", "maximum": 9}]},
            "flag": {"type": "boolean"},
            "day": {"oneOf": [{"type": "string", "format": "date"}, {"type": "string", "format": "time"}]},
            "list": {"type": "array", "items": {"type": "string"}},
            "level": {"enum": [1, 2]},
        }}));
    let table: &[(Value, Option<(ViolationKind, &str)>)] = &[
        (json!({"day": "2024-01-15"}), None),
        (json!({"name": 5}), Some((Coercible, "type"))),
        (json!({"name": null}), Some((Hard, "type"))),
        (json!({"count": "5"}), Some((Coercible, "type"))),
        (json!({"count": true}), Some((Coercible, "type"))),
        (json!({"count": "five"}), Some((Hard, "type"))),
        (json!({"count": 1.5}), Some((Hard, "type"))),
        (json!({"count": 10}), Some((Hard, "maximum"))),
        (json!({"flag": 1}), Some((Coercible, "type"))),
        (json!({"flag": null}), Some((Coercible, "type"))),
        (json!({"flag": 7}), Some((Hard, "type"))),
        (json!({"list": "a"}), Some((Coercible, "type"))),
        (json!({"list": "[\"a\"]"}), Some((Coercible, "type"))),
        (json!({"list": {}}), Some((Hard, "type"))),
        (json!({"list": [null]}), Some((Hard, "type"))),
        (json!({"level": "2"}), Some((Coercible, "enum"))),
        (json!({"day": "2024-13-15"}), Some((Format, "format"))),
        (json!({"day": "2024-13-15", "flag": "true"}), Some((Coercible, "type"))),
        (json!({"other": 1, "flag": "true"}), Some((UndeclaredKey, "additionalProperties"))),
        (json!({"other": 1, "level": 3}), Some((Hard, "enum"))),
    ];
    for (changes, expected) in table {
        let mut value = json!({"name": "a"});
        value.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let found = schema.violation(&value);
        assert_eq!(found.as_ref().map(|found| (found.kind, found.keyword.as_str())), *expected, "{value}");
    }
}

#[test]
fn a_closed_object_without_properties_has_undeclared_keys() {
    let schema = compile(&json!({"type": "object", "additionalProperties": false}));
    assert_eq!(schema.violation(&json!({"a": 1})).unwrap().kind, UndeclaredKey);
}

#[test]
fn long_values_are_elided() {
    let found = corpus(SEARCH).violation(&json!({"query": "é".repeat(5000)})).unwrap();
    assert!(found.message.len() < 200 && found.message.contains("longer than 20"), "{}", found.message);
    assert_eq!((found.pointer.as_str(), found.schema_path.as_str()), ("/query", "/properties/query/maxLength"));
}
