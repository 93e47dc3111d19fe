//! Schemas written to exhaust a generator. Each must end, on a test thread's small stack.

use serde_json::{Map, json};

use super::super::SchemaError;
use super::super::limits::{MAX_VALUE_BYTES, weight};
use super::*;

/// Runs everything on `inner` as an optional argument.
fn survives(inner: Value, definitions: Value) {
    let schema =
        compile(&json!({"type": "object", "properties": {"x": inner, "y": {"type": "boolean"}}, "$defs": definitions}));
    let base = example(&schema, Fill::All);
    let mut sampler = schema.sampler(3);
    let mut values: Vec<_> = (0..3).filter_map(|_| sampler.valid()).collect();
    values.extend(schema.pairs(&base, 5, &mut no_offers).into_iter().map(|case| case.arguments));
    assert!(values.iter().chain([&base]).all(|value| schema.violation(value).is_none()));
    values.extend(schema.walk(&base, &mut no_offers).into_iter().map(|case| case.arguments));
    assert!(values.iter().all(|value| weight(value) <= 2 * MAX_VALUE_BYTES));
    assert!(values.iter().take(60).filter_map(|value| schema.violation(value)).count() > 0);
    assert!(schema.locations().len() <= 300);
}

/// Definitions `0` to `count`, each made from a reference to the next.
fn ladder(count: usize, rung: impl Fn(Value) -> Value) -> Value {
    let rungs = (0..count).map(|n| (n.to_string(), rung(json!({"$ref": format!("#/$defs/{}", n + 1)}))));
    rungs.chain([(count.to_string(), json!({"type": "integer"}))]).collect::<Map<_, _>>().into()
}

#[test]
fn huge_bounds() {
    let billion = 1_000_000_000;
    for inner in [
        json!({"type": "string", "minLength": billion}),
        json!({"type": "string", "maxLength": u64::MAX - 1, "pattern": "^a+$"}),
        json!({"type": "array", "minItems": billion}),
        json!({"type": "array", "maxItems": billion, "contains": {}, "minContains": u64::MAX}),
        json!({"type": "object", "minProperties": billion}),
        json!({"type": "array", "minItems": 9000, "items": {"type": "string", "minLength": 900_000}}),
        json!({"type": "array", "minItems": 9000, "items": {"type": "array", "minItems": 9000}}),
        json!({"type": "array", "minItems": 3, "uniqueItems": true, "items": {"type": "boolean"}}),
        json!({"type": "number", "minimum": 1e300, "multipleOf": 1e-300}),
        json!({"type": "integer", "minimum": -1e308, "maximum": 1e308, "multipleOf": 1e37}),
    ] {
        survives(inner, json!({}));
    }
}

#[test]
fn costly_patterns() {
    for pattern in ["^(?=(a+)+b)(a*)*\\1c$", "^(a|a?)+(?!a)(?<=b)$", "^((a{0,40}){0,40})*$", "^(?=a)(?=b)", "^(()*)*$"]
    {
        survives(json!({"type": "string", "minLength": 40, "pattern": pattern}), json!({}));
    }
}

#[test]
fn patterns_that_compile_to_too_much_are_too_large_and_not_invalid() {
    assert!(Schema::compile(&json!({"pattern": r"^[\p{L} ]{1,120}$"})).is_ok());
    let several: Vec<_> = (50..60).map(|most| json!({"pattern": format!(r"\p{{L}}{{1,{most}}}")})).collect();
    for raw in [
        json!({"anyOf": several}),
        json!({"pattern": "(?!(.{200}){200})"}),
        json!({"pattern": r"\cA[^]{1,99999}"}),
        json!({"patternProperties": {"a{4000000000}": {}}}),
    ] {
        assert!(matches!(Schema::compile(&raw), Err(SchemaError::TooLarge(_))), "{raw}");
    }
}

#[test]
fn references_that_multiply_with_depth() {
    let start = || json!({"$ref": "#/$defs/0"});
    survives(
        start(),
        ladder(30, |next| json!({"type": "object", "required": ["a", "b"], "properties": {"a": next, "b": next}})),
    );
    survives(start(), ladder(30, |next| json!({"type": "object", "properties": {"a": next, "b": next, "c": next}})));
    survives(start(), ladder(3000, |next| json!({"type": "array", "minItems": 1, "items": next})));
    survives(
        start(),
        ladder(30, |next| {
            let branch = json!({"type": "object", "required": ["a"], "properties": {"a": next}});
            json!({"anyOf": [branch, branch]})
        }),
    );
}

#[test]
fn many_choices() {
    let choices: Vec<_> = (0..60).map(|n| json!({"oneOf": [{"minimum": n}, {"maximum": n}]})).collect();
    survives(json!({"type": "string", "allOf": choices}), json!({}));
}

#[test]
fn references_that_loop_or_multiply_in_place_are_refused() {
    let refused = |definitions| Schema::compile(&json!({"$ref": "#/$defs/0", "$defs": definitions})).unwrap_err();
    assert!(matches!(refused(json!({"0": {"anyOf": [{"$ref": "#"}]}})), SchemaError::Invalid(_)));
    assert!(matches!(refused(ladder(20, |next| json!({"allOf": [next, next]}))), SchemaError::TooLarge(_)));
    assert!(matches!(refused(ladder(5000, |next| next)), SchemaError::TooLarge(_)));
}

#[test]
fn deep_nesting() {
    let nested = |depth| (0..depth).fold(json!({}), |inner, _| json!({"type": "array", "items": inner}));
    survives(nested(95), json!({}));
    assert!(matches!(Schema::compile(&nested(200)), Err(SchemaError::TooLarge(_))));

    let mut definitions = ladder(20, |next| json!({"anyOf": [next]}));
    definitions["20"] = json!({"type": "array", "items": {"$ref": "#/$defs/0"}});
    let schema = compile(&json!({"$ref": "#/$defs/0", "$defs": definitions}));
    let value = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
    assert!(schema.violation(&value(8)).is_some());
    assert!(schema.violation(&value(120)).is_none(), "too deep to judge");
}
