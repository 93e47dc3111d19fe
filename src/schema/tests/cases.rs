//! Examples, locations, the walk and pairs.

use std::collections::{BTreeSet, HashSet};

use serde_json::json;

use super::super::Kind;
use super::*;

#[test]
fn examples_are_plain() {
    fn shareable(_: &(impl Send + Sync)) {}
    let schema = corpus(SEARCH);
    shareable(&schema);
    assert_eq!(example(&schema, Fill::Required), json!({"query": "sample"}));
    let owner = json!({"id": "3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b", "active": false});
    let all = json!({"query": "sample", "limit": 10, "order": "newest", "exact": false, "since": "2024-01-15", "tags": ["sample"], "owner": owner});
    assert_eq!(example(&schema, Fill::All), all);
    assert!(example(&corpus(FILTER_TREE), Fill::All).to_string().len() < 200);
}

#[test]
fn the_first_valid_offer_is_taken() {
    let offers = &mut |location: &Location| {
        if location.is_item { vec![json!("X"), json!("rust")] } else { vec![json!(99), json!(7)] }
    };
    let value = corpus(SEARCH).example(Fill::All, offers).unwrap();
    assert_eq!((&value["limit"], &value["tags"], &value["query"]), (&json!(7), &json!(["rust"]), &json!("sample")));
}

#[test]
fn offers_that_clash_give_way() {
    let schema = compile(
        &json!({"required": ["a"], "properties": {"a": {"type": "string"}}, "not": {"const": {"a": "x"}}, "type": "object"}),
    );
    assert_ne!(schema.example(Fill::Required, &mut |_| vec![json!("x")]).unwrap()["a"], "x");
}

#[test]
fn locations_describe_every_depth() {
    let schema = corpus(SEARCH);
    let pointers: Vec<_> = schema.locations().iter().map(|location| location.pointer.as_str()).collect();
    assert_eq!(
        pointers,
        ["/query", "/limit", "/order", "/exact", "/since", "/tags", "/owner", "/tags/0", "/owner/id", "/owner/active"]
    );
    let since = schema.location_at("/since").unwrap();
    assert_eq!(
        (&since.types[..], since.format.as_deref(), &since.description[..]),
        (&[Kind::String, Kind::Null][..], Some("date"), "Earliest day")
    );
    let tag = schema.location_at("/tags/7").unwrap();
    assert!(tag.is_item && tag.has_pattern && tag.name == "tags" && tag.description == "Labels to match");
    let id = schema.location_at("/owner/id").unwrap();
    assert!(id.required && id.parent.as_deref() == Some("owner"));
    assert!(schema.location_at("/nothing").is_none() && schema.location_at("").is_none());

    let tree = corpus(FILTER_TREE);
    assert_eq!(tree.location_at("/filter/op").unwrap().choices.len(), 4);
    assert!(tree.location_at("/filter/left/value").unwrap().accepts(Kind::Integer));
    assert!(tree.location_at("/filter/left/left/left").is_none());
}

#[test]
fn with_builds_missing_parents() {
    let (schema, base) = (corpus(SEARCH), json!({"query": "ab"}));
    let with = |pointer| schema.with(&base, pointer, json!(true), &mut no_offers);
    assert!(
        with("/owner/active")
            .is_some_and(|value| value["owner"]["active"] == true && schema.violation(&value).is_none())
    );
    assert_eq!(with("/tags/1").unwrap()["tags"], json!(["sample", true]));
    assert_eq!(with("/query/inner"), None);
}

/// Each broken constraint that the walk reaches, as `keyword pointer`.
fn broken_by_walk(schema: &Schema) -> BTreeSet<String> {
    let cases = schema.walk(&example(schema, Fill::Required), &mut no_offers);
    assert!(cases.iter().all(|case| case.arguments.is_object()));
    assert_eq!(cases.iter().map(|case| &case.arguments).collect::<HashSet<_>>().len(), cases.len());
    cases
        .iter()
        .filter_map(|case| schema.violation(&case.arguments))
        .map(|found| format!("{} {}", found.keyword, found.pointer))
        .collect()
}

#[test]
fn the_walk_breaks_every_constraint() {
    let expected = [
        (
            SEARCH,
            "required ,additionalProperties ,minLength /query,maxLength /query,type /query,minimum \
            /limit,maximum /limit,enum /order,format /since,uniqueItems /tags,maxItems /tags,pattern \
            /tags/0,required /owner,format /owner/id,type /owner/active",
        ),
        (
            SHIPPING,
            "pattern /postcode,minimum /store,pattern /card,exclusiveMinimum /position/1,additionalItems \
            /position,minItems /position,maxProperties /weights,propertyNames /weights,multipleOf /weights/AAA",
        ),
        (FILTER_TREE, "minLength /filter/field,minLength /filter/left/field"),
    ];
    for (text, constraints) in expected {
        let broken = broken_by_walk(&corpus(text));
        for constraint in constraints.split(',') {
            assert!(broken.contains(constraint), "{constraint} is not in {broken:?}");
        }
    }
}

#[test]
fn the_walk_changes_one_thing_and_starts_broad() {
    let schema = corpus(SEARCH);
    let cases = schema.walk(&json!({"query": "ab"}), &mut no_offers);
    let labelled = |label| &cases.iter().find(|case| case.label == label).unwrap().arguments;
    assert_eq!(labelled("`limit` just above its maximum"), &json!({"query": "ab", "limit": 51}));
    assert_eq!(labelled("`limit` at its maximum"), &json!({"query": "ab", "limit": 50}));
    assert_eq!(labelled("`order` set to \"best\""), &json!({"query": "ab", "order": "best"}));
    let subjects: BTreeSet<_> = cases.iter().take(10).map(|case| case.label.split(' ').next()).collect();
    assert_eq!(subjects.len(), 10);
}

#[test]
fn the_walk_takes_both_sides_of_conditions_and_dependencies() {
    let schema = corpus(SHIPPING);
    let cases = schema.walk(&example(&schema, Fill::Required), &mut no_offers);
    let has = |valid: bool, present: &str, absent: &str| {
        cases.iter().map(|case| &case.arguments).any(|value| {
            schema.violation(value).is_none() == valid && value.get(present).is_some() && value.get(absent).is_none()
        })
    };
    assert!(has(true, "postcode", "store") && has(true, "store", "postcode"));
    assert!(has(true, "card", "store") && has(false, "card", "holder"));
}

#[test]
fn pairs_cover_every_two_settings() {
    let (schema, base) = (corpus(SEARCH), json!({"query": "ab"}));
    let cases = schema.pairs(&base, 100, &mut no_offers);
    assert!(cases.len() <= 18, "{}", cases.len());
    assert!(cases.iter().all(|case| schema.violation(&case.arguments).is_none()));
    let levels = [("order", 4), ("exact", 3), ("limit", 2), ("since", 2), ("tags", 2), ("owner", 2)];
    for (index, (a, a_levels)) in levels.iter().enumerate() {
        for (b, b_levels) in &levels[..index] {
            let met: HashSet<_> = cases
                .iter()
                .map(|case| &case.arguments)
                .chain([&base])
                .map(|value| (value.get(a), value.get(b)))
                .collect();
            assert_eq!(met.len(), a_levels * b_levels, "{a} and {b}");
        }
    }
    assert_eq!(schema.pairs(&base, 3, &mut no_offers).len(), 3);
}
