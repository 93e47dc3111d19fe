use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::protocol::client::{Event, Exchange, Outcome, Payload, Revision};
use Severity::{Note, Warning};

const DRAFT_07: &str = "http://json-schema.org/draft-07/schema#";

/// A sound tool with these fields replaced.
fn tool(fields: Value) -> Value {
    let mut tool =
        json!({"name": "find", "description": "Finds a book", "inputSchema": {"type": "object", "properties": {}}});
    tool.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    tool
}

fn taking(properties: Value) -> Value {
    tool(json!({"inputSchema": {"type": "object", "properties": properties}}))
}

fn argument(schema: Value) -> Value {
    taking(json!({"a": schema}))
}

fn reviewed(definitions: &[Value]) -> Vec<Finding> {
    review("shop", &crate::catalog::tools(definitions))
}

fn numbered(number: usize) -> Vec<Value> {
    (0..number).map(|n| tool(json!({"name": format!("t{n}"), "description": format!("Does job {n}")}))).collect()
}

/// The lint, its severity, the first pointer, a list that trips it and a twin that does not.
type Case = (&'static str, Severity, &'static str, Vec<Value>, Vec<Value>);

#[rustfmt::skip]
fn cases() -> Vec<Case> {
    let one = |id, severity, pointer, faulty, twin| (id, severity, pointer, vec![faulty], vec![twin]);
    let root = |schema| tool(json!({"inputSchema": schema}));
    let output = |schema| tool(json!({"outputSchema": schema}));
    let named = |name: &str| tool(json!({"name": name}));
    let described = |name: &str, text: &str| tool(json!({"name": name, "description": text}));
    let matching = |pattern| argument(json!({"type": "string", "pattern": pattern}));
    let text = json!({"type": "string"});
    let long = "Looks a book up in the catalogue by its title and returns the author, price and stock";
    vec![
        one("root-combinator", Warning, "/inputSchema/oneOf",
            root(json!({"type": "object", "properties": {"a": text}, "oneOf": [{"required": ["a"]}]})), argument(json!({"oneOf": [text]}))),
        one("property-key", Warning, "/inputSchema/properties/a~1b[]",
            taking(json!({"a/b[]": text})), taking(json!({"a.b-c": {"type": "object", "properties": {"x[]": text}}}))),
        one("tuple-items", Warning, "/inputSchema/properties/a/items",
            argument(json!({"type": "array", "items": [text]})), argument(json!({"type": "array", "items": text}))),
        one("array-without-items", Warning, "/inputSchema/properties/a/anyOf/0",
            argument(json!({"anyOf": [{"type": ["array", "null"]}]})), argument(json!({"type": "array", "items": true}))),
        one("root-without-properties", Note, "/inputSchema", root(json!({"type": "object"})), taking(json!({}))),
        one("pattern-dialect", Warning, "/inputSchema/properties/a/pattern", matching("^[a](?!x)"), matching(r"^\(?=[(?=](?<n>a)(?:b)")),
        one("pattern-dialect", Warning, "/inputSchema/properties/a/pattern", matching(r"[\p{L}]"), matching(r"\\p{2}")),
        one("schema-ref", Note, "/inputSchema/properties/a/$ref", argument(json!({"$ref": "#"})), output(json!({"type": "object", "$ref": "#"}))),
        one("untyped-property", Note, "/inputSchema/properties/a",
            argument(json!({"enum": ["x"]})), argument(json!({"anyOf": [text, {"type": "null"}]}))),
        one("enum-non-string", Note, "/inputSchema/properties/a/enum",
            argument(json!({"type": "integer", "enum": [1]})), argument(json!({"type": ["string", "null"], "enum": ["1", null]}))),
        one("enum-empty-string", Note, "/inputSchema/properties/a/enum",
            argument(json!({"type": "string", "enum": ["", "x"]})), argument(json!({"type": "string", "enum": ["x"]}))),
        one("name-length", Warning, "/name", named(&"a".repeat(56)), named(&"a".repeat(55))),
        one("name-charset", Warning, "/name", named("books.find"), named("books_find-2")),
        one("boolean-schema", Warning, "/outputSchema/properties/a",
            output(json!({"type": "object", "properties": {"a": true}})), output(json!({"type": "object", "additionalProperties": true}))),
        one("output-root-type", Warning, "/outputSchema", output(json!({"type": "array"})), output(json!({"type": "object"}))),
        one("output-dialect", Note, "/outputSchema/$schema",
            output(json!({"$schema": DRAFT_07, "type": "object"})), root(json!({"$schema": DRAFT_07, "type": "object", "properties": {}}))),
        one("no-description", Note, "/description", described("find", " "), described("find", "x")),
        one("required-undeclared", Note, "/inputSchema/required/1",
            root(json!({"type": "object", "properties": {"a": text}, "required": ["a", "b"]})),
            root(json!({"type": "object", "properties": {"a": text}, "if": {"properties": {"b": {"const": 1}}, "required": ["a"]}}))),
        one("invalid-default", Note, "/inputSchema/properties/a/default",
            argument(json!({"type": "integer", "minimum": 1, "default": 0})), argument(json!({"type": "integer", "default": null}))),
        one("invalid-default", Note, "/inputSchema/properties/a/examples/1",
            argument(json!({"type": "string", "examples": ["x", 1]})), argument(json!({"type": "string", "format": "uri", "examples": [""]}))),
        ("similar-tools", Note, "/name",
            vec![described("get_book", "One"), described("getBook", "Two")], vec![described("get_book", "One"), described("get_books", "Two")]),
        ("similar-tools", Note, "/description", vec![named("find"), named("seek")], vec![named("find"), described("seek", "Moves")]),
        ("similar-tools", Note, "/description",
            vec![described("find_book", long), described("find_book2", &format!("{long} too"))],
            vec![described("find_book", long), described("quote", &format!("{long} too"))]),
        ("tool-count", Note, "", numbered(41), numbered(40)),
        ("tool-count", Warning, "", numbered(129), numbered(40)),
        one("tool-list-cost", Note, "", described("find", &"word ".repeat(4100)), described("find", &"word ".repeat(3900))),
    ]
}

#[test]
fn each_lint_trips_alone_and_spares_its_twin() {
    for (id, severity, pointer, faulty, twin) in cases() {
        let found = reviewed(&faulty);
        let [finding] = found.as_slice() else { panic!("{id}: {found:#?}") };
        assert_eq!((finding.rule.as_str(), finding.severity), (id, severity));
        assert_eq!(finding.evidence.pointers.first().map_or("", String::as_str), pointer, "{id}");
        assert!(finding.message.contains(pointer) && !finding.message.contains(" {} "), "{}", finding.message);
        assert_eq!(finding.section, crate::report::Area::Compatibility);
        assert!(reviewed(&twin).is_empty(), "{id}: {:#?}", reviewed(&twin));
    }
}

#[test]
fn every_lint_has_a_case() {
    let tested: Vec<_> = cases().iter().map(|case| case.0).chain(["error-structured", "text-shadowed"]).collect();
    assert_eq!(rules().iter().map(|rule| rule.id).find(|id| !tested.contains(id)), None);
}

#[test]
fn names_and_values_are_not_keywords() {
    let (text, data) =
        (json!({"type": "string"}), json!({"$ref": "#", "type": "array", "pattern": "(?=a)", "enum": [1, ""]}));
    let odd =
        json!({"type": "object", "default": data, "examples": [data], "const": data, "enum": [data], "x-ui": data});
    let names = json!({"items": text, "pattern": text, "$ref": text, "enum": text, "default": text, "required": text});
    let found = reviewed(&[taking(json!({"anyOf": odd, "properties": {"type": "object", "properties": names}}))]);
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn what_official_sdks_write_is_only_noted() {
    let pair = json!([{"type": "number"}, {"type": "string"}]);
    let pydantic =
        taking(json!({"a": {"title": "A"}, "b": {"type": "array", "prefixItems": pair}, "c": {"enum": ["a", 1]}}));
    let zod = json!({"$schema": DRAFT_07, "type": "object", "properties": {
        "a": {"type": "array"}, "b": {"type": "array", "items": pair}, "c": {"type": "string", "format": "email", "pattern": "^(?!\\.)"},
    }});
    let schemars = schemars::schema_for!(crate::report::RecordedCall);
    for definition in [pydantic, tool(json!({"inputSchema": zod})), tool(json!({"inputSchema": schemars}))] {
        let found = reviewed(&[definition]);
        assert!(!found.is_empty() && found.iter().all(|finding| finding.severity == Note), "{found:#?}");
    }
}

#[test]
fn a_default_is_judged_through_references() {
    let schema = |default| {
        json!({"$id": "urn:x", "type": "object", "$defs": {"size": {"enum": ["s"]}}, "properties": {"a": {
            "type": "object", "properties": {"é %/": {"$ref": "#/$defs/size", "default": default}},
        }}})
    };
    let trips = |default| {
        reviewed(&[tool(json!({"inputSchema": schema(default)}))]).iter().any(|found| found.rule == "invalid-default")
    };
    assert!(trips("m") && !trips("s"));
}

#[test]
fn warnings_stay_with_their_tools_and_notes_are_shared() {
    let mut tools = numbered(2);
    for tool in &mut tools {
        tool["inputSchema"]["properties"] = json!({"a": {"type": "array"}, "b": {"type": "array"}, "c": {}});
    }
    let found = reviewed(&tools);
    let subjects: Vec<_> =
        found.iter().map(|found| (found.tool.as_deref(), found.tools.len(), found.evidence.pointers.len())).collect();
    assert_eq!(subjects, [(Some("t0"), 1, 2), (Some("t1"), 1, 2), (None, 2, 1)]);
}

#[test]
fn ten_thousand_like_tools_make_one_note() {
    let tools: Vec<_> = (0..10_000).map(|n| tool(json!({"name": format!("t{n}")}))).collect();
    let found = reviewed(&tools);
    let similar: Vec<_> =
        found.iter().filter(|found| found.rule == "similar-tools").map(|found| found.tools.len()).collect();
    assert_eq!(similar, [9999]);
}

#[test]
fn a_misshapen_schema_is_left_to_conformance() {
    let schemas = [
        json!(null),
        json!([]),
        json!({"properties": 1, "required": [1], "items": 2, "enum": 3, "pattern": 4, "examples": [5]}),
    ];
    for schema in schemas {
        assert!(reviewed(&[tool(json!({"inputSchema": schema}))]).is_empty(), "{schema}");
    }
}

fn raised(text: &str, structured: Value, is_error: bool) -> Vec<&'static str> {
    let tool = Tool::new(tool(json!({"outputSchema": {"type": "object", "required": ["id"]}})));
    let result =
        json!({"content": [{"type": "text", "text": text}], "structuredContent": structured, "isError": is_error});
    let exchange = Exchange {
        sent: Payload::Json(json!({"id": 1, "method": "tools/call", "params": {"name": "find"}})),
        revision: Revision::Nov2025,
        outcome: Outcome::Reply(json!({"jsonrpc": "2.0", "id": 1, "result": result})),
        http: None,
        footprint: 0,
        elapsed: Duration::ZERO,
    };
    let mut raised = Vec::new();
    crate::checks::registry::observer().observe(&Event::Exchange(Arc::new(exchange)), Some((&tool, None)), &mut raised);
    raised.iter().map(|candidate| candidate.rule.id).collect()
}

#[test]
fn an_error_must_not_break_the_output_schema() {
    assert_eq!(raised("No such book", json!({"reason": "missing"}), true), ["error-structured"]);
    assert!(raised("No such book", json!({"id": 0}), true).is_empty());
}

#[test]
fn text_must_not_say_more_than_structured_content() {
    let prose: String = ('a'..='z').map(|letter| format!("w{letter} ")).collect();
    for text in [r#"{"id": 7, "title": "Emma"}"#, "Book 7 costs 1250, on shelf B204", &prose] {
        assert_eq!(raised(text, json!({"id": 7}), false), ["text-shadowed"], "{text}");
        assert!(raised(text, json!({"id": 7, "result": text}), false).is_empty(), "{text}");
    }
    for text in [r#"{"id": 7.0, "by": "Bront\u00eb"}"#, "Found 1 book, and its number is 7."] {
        assert!(raised(text, json!({"id": 7, "by": "Brontë"}), false).is_empty(), "{text}");
    }
}

#[test]
fn a_lint_is_the_sdks_only_where_the_sdk_wrote_the_form() {
    let listed = |name: &str, title: &str, list: Value| {
        tool(json!({"name": name, "inputSchema": {"type": "object", "title": title, "properties": {"a": list}}}))
    };
    let blamed = |definitions: &[Value]| {
        let found = reviewed(definitions).into_iter().find(|finding| finding.rule == "array-without-items").unwrap();
        (found.severity, found.sdk.map(|sdk| sdk.name))
    };
    let tuple = json!({"type": "array", "prefixItems": [{"type": "number"}]});
    let generated = listed("find", "findArguments", tuple.clone());
    assert_eq!(blamed(std::slice::from_ref(&generated)), (Note, Some("Python SDK".to_owned())));
    assert_eq!(blamed(&[generated, listed("sell", "Mine", tuple)]), (Note, None));
    assert_eq!(blamed(&[listed("find", "findArguments", json!({"type": "array"}))]), (Warning, None));
}
