//! Each keyword family yields valid and varied values.

use std::collections::HashSet;

use serde_json::json;

use super::super::{SchemaError, formats::Format, hosts};
use super::*;

/// Checks both examples and 40 samples of each schema, and that the samples differ.
fn generates(schemas: Value) {
    let mut failures = Vec::new();
    for raw in schemas.as_array().unwrap() {
        let (schema, referee) = (compile(raw), referee(raw));
        let mut sampler = schema.sampler(1);
        let mut values: Vec<_> = (0..40).map(|_| sampler.valid()).collect();
        values.extend([Fill::Required, Fill::All].map(|fill| schema.example(fill, &mut no_offers)));
        let is_good = |value: &Value| referee.is_valid(value) && hosts::is_harmless_value(value, None);
        if let Some(bad) = values.iter().find(|value| !value.as_ref().is_some_and(is_good)) {
            failures.push(format!("{raw} gave {bad:?}"));
        } else if values.iter().collect::<HashSet<_>>().len() < 2 {
            failures.push(format!("{raw} always gave {:?}", values[0]));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn numbers() {
    generates(json!([
        {"type": "integer", "exclusiveMinimum": 1.5, "exclusiveMaximum": 4},
        {"type": "integer", "minimum": i64::MAX - 2, "maximum": i64::MAX},
        {"type": "integer", "minimum": u64::MAX - 2, "maximum": u64::MAX},
        {"type": "integer", "maximum": -1000},
        {"type": "integer", "multipleOf": 1.5},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.001},
        {"type": "number", "minimum": -1.7e308, "maximum": 1.7e308},
        {"type": "number", "multipleOf": 0.01, "minimum": 0.07, "maximum": 0.3},
        {"type": "number", "not": {"type": "integer"}},
        {"type": "integer", "allOf": [{"multipleOf": 6}, {"multipleOf": 35}], "minimum": 1},
    ]));
}

#[test]
fn patterns() {
    generates(json!([
        {"type": "string", "pattern": "^[A-Z]{2}-\\d{3,5}$"},
        {"type": "string", "pattern": "^(ab|cde)+$", "minLength": 11, "maxLength": 12},
        {"type": "string", "pattern": "^x", "minLength": 30},
        {"type": "string", "pattern": "\\.json$", "minLength": 12},
        {"type": "string", "pattern": "^(?=.*[a-z])(?=.*[A-Z])(?=.*\\d)(?=.*[!@#]).{8,}$", "maxLength": 10},
        {"type": "string", "pattern": "^(?=.{20,24}$)(?!-)[a-z-]+(?<!-)$"},
        {"type": "string", "pattern": "^(\\w{3})-\\1$"},
        {"type": "string", "pattern": "^[\\u4e00-\\u9fa5]{2,4}$"},
        {"type": "string", "pattern": "^https?://[a-z.]+/\\w+$"},
        {"type": "string", "pattern": "^\\d{1,3}(\\.\\d{1,3}){3}$"},
        {"type": "string", "pattern": "^v?\\d+\\.\\d+\\.\\d+(-[\\w.]+)?$"},
        {"type": "string", "allOf": [{"pattern": "^id_"}, {"pattern": "\\d\\d$"}]},
        {"type": "string", "format": "email", "pattern": "^(?!\\.)[\\w.+]+@([a-z0-9]+\\.)+[a-z]{2,}$"},
    ]));
}

#[test]
fn formats() {
    let names = "date time date-time duration email hostname ipv4 ipv6 uri url uri-reference uri-template uuid \
        regex json-pointer relative-json-pointer byte";
    generates(names.split(' ').map(|name| json!({"type": "string", "format": name})).collect());
    for name in names.split(' ').filter(|name| !["url", "byte"].contains(name)) {
        let (format, referee) = (Format::named(name).unwrap(), referee(&json!({"format": name})));
        assert!(format.valid.iter().all(|text| referee.is_valid(&json!(text))), "{name}");
        assert!(format.near_misses.iter().all(|text| !referee.is_valid(&json!(text))), "{name}");
    }
}

#[test]
fn arrays() {
    generates(json!([
        {"type": "array", "items": {"enum": [1, 2, 3, 4, 5]}, "uniqueItems": true, "minItems": 5},
        {"type": "array", "items": {"type": "integer"}, "uniqueItems": true, "minItems": 60},
        {"type": "array", "prefixItems": [{"type": "boolean"}, {"type": "string"}], "items": false},
        {"type": "array", "items": {"type": "integer"}, "contains": {"minimum": 900}, "minContains": 2, "maxContains": 2, "minItems": 4},
        {"type": "array", "prefixItems": [{"type": "string"}], "contains": {"const": 3}},
    ]));
}

#[test]
fn objects() {
    generates(json!([
        {"type": "object", "minProperties": 3, "propertyNames": {"pattern": "^k\\d$"}},
        {"type": "object", "minProperties": 2, "patternProperties": {"^x-": {"type": "integer"}}, "additionalProperties": false},
        {"type": "object", "properties": {"a": {}, "b": {}, "c": {}}, "minProperties": 1, "maxProperties": 1},
        {"type": "object", "properties": {"a": {}, "b": {}}, "dependentRequired": {"a": ["b", "c"]}},
        {"type": "object", "required": ["a"], "dependentSchemas": {"a": {"required": ["b"], "properties": {"b": {"const": 9}}}}},
        {"type": "object", "allOf": [{"properties": {"a": {"type": "integer"}}}], "unevaluatedProperties": false, "minProperties": 1},
    ]));
}

#[test]
fn combinators() {
    let rules: Vec<_> = (0..20)
        .map(|n| json!({"if": {"properties": {"kind": {"const": n}}}, "then": {"required": [format!("k{n}")]}}))
        .collect();
    generates(json!([
        {"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 0}]},
        {"type": "object", "properties": {"a": {}, "b": {}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        {"type": "string", "not": {"maxLength": 40}},
        {"not": {"anyOf": [{"type": "string"}, {"type": "number"}, {"enum": [false, null]}]}},
        {"type": "object", "required": ["kind"], "properties": {"kind": {"enum": (0..20).collect::<Vec<_>>()}}, "allOf": rules},
    ]));
}

#[test]
fn references() {
    generates(json!([
        {"$defs": {"n": {"$anchor": "n", "type": "integer", "minimum": 500}}, "$ref": "#n"},
        {"$id": "https://a.invalid/root", "$defs": {"x": {"$id": "x", "enum": [7, 8]}}, "type": "array", "minItems": 1, "items": {"$ref": "x"}},
        {"type": "object", "required": ["next"], "properties": {"next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}},
        {"type": "object", "required": ["a b/%"], "properties": {"a b/%": {"oneOf": [{"const": 1}, {"enum": [1, 2, 3]}]}}},
        serde_json::from_str::<Value>(FILTER_TREE).unwrap(),
        serde_json::from_str::<Value>(SHIPPING).unwrap(),
    ]));
}

#[test]
fn an_undeclared_draft_falls_back() {
    for mut raw in [json!({}), json!({"$schema": "https://meta.invalid/own"})] {
        raw["items"] = json!([{"$ref": "#/definitions/five"}]);
        raw["definitions"] = json!({"five": {"const": 5}});
        assert_eq!(example(&compile(&raw), Fill::All), json!([5]));
    }
    let flagged = compile(&json!({"type": "integer", "minimum": 3, "exclusiveMinimum": true}));
    assert_eq!(example(&flagged, Fill::All), json!(4));
}

#[test]
fn unusable_schemas_say_why() {
    for target in ["https://other.invalid/a.json", "other.json"] {
        let error = Schema::compile(&json!({"properties": {"a": {"$ref": target}}})).unwrap_err();
        assert!(matches!(&error, SchemaError::ExternalRef(uri) if uri == target), "{error}");
    }
    for raw in [json!({"type": "text"}), json!({"$ref": "#/$defs/gone"}), json!({"pattern": "("}), json!(3)] {
        assert!(matches!(Schema::compile(&raw), Err(SchemaError::Invalid(_))), "{raw}");
    }
}

#[test]
fn an_unsatisfiable_schema_has_no_value() {
    for raw in [
        json!(false),
        json!({"type": "integer", "minimum": 2, "maximum": 1}),
        json!({"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#"}}}),
    ] {
        let schema = compile(&raw);
        assert_eq!((schema.example(Fill::All, &mut no_offers), schema.sampler(0).valid()), (None, None), "{raw}");
    }
}

#[test]
fn a_default_that_names_a_real_host_is_passed_over() {
    let schema = compile(&json!({"properties": {
        "url": {"type": "string", "format": "uri", "default": "https://example.com/"},
        "host": {"type": "string", "examples": ["example.org", "10.1.2.3:80"]},
        "file": {"type": "string", "default": "notes.txt"},
    }}));
    assert_eq!(
        example(&schema, Fill::All),
        json!({"url": "https://sample.invalid/", "host": "sample", "file": "notes.txt"})
    );
}

#[test]
fn a_seed_decides_everything() {
    let run = |seed| {
        let schema = corpus(SHIPPING);
        let mut sampler = schema.sampler(seed);
        let drawn: Vec<_> = (0..20)
            .map(|_| {
                json!([sampler.valid(), sampler.value_at("/card").unwrap(), sampler.unstructured(), sampler.below(9)])
            })
            .collect();
        let base = example(&schema, Fill::Required);
        format!("{drawn:?}{:?}{:?}", schema.walk(&base, &mut no_offers), schema.pairs(&base, 20, &mut no_offers))
    };
    assert_eq!(run(5), run(5));
    assert_ne!(run(5), run(6));
}
