//! From a schema to its values, checked by a validator that shares no set-up with ours.

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::Value;

use super::arbitrary_schema;
use crate::schema::{Fill, Location, Schema};

/// Of each kind; a run is better spent on another schema.
const VALUES: usize = 4;
const WALKED: usize = 40;

/// The bytes are a schema if they start with `{`, and else the choices from which one is built.
pub fn schema(data: &[u8]) -> bool {
    let raw = if data.starts_with(b"{") { serde_json::from_slice(data).ok() } else { arbitrary_schema::schema(data) };
    let Some(raw) = raw else { return false };
    let Ok(schema) = Schema::compile(&raw) else { return false };
    let referee = referee(&raw).expect("a schema that we compile is one");
    let no_offers = &mut |_: &Location| Vec::new();

    let mut sampler = schema.sampler(data.len() as u64);
    let mut valid: Vec<_> =
        [Fill::Required, Fill::All].into_iter().filter_map(|fill| schema.example(fill, no_offers)).collect();
    valid.extend((0..VALUES).filter_map(|_| sampler.valid()));
    let mut unlabelled = vec![sampler.unstructured()];
    unlabelled
        .extend(schema.locations().iter().take(VALUES).filter_map(|location| sampler.value_at(&location.pointer)));
    if let Some(base) = valid.first().cloned() {
        valid.extend(schema.pairs(&base, VALUES, no_offers).into_iter().map(|case| case.arguments));
        unlabelled.extend(schema.walk(&base, no_offers).into_iter().take(WALKED).map(|case| case.arguments));
    }
    for value in &valid {
        assert!(referee.is_valid(value), "{value} is labelled valid under {raw}");
    }
    for value in unlabelled.iter().filter(|value| schema.violation(value).is_some()) {
        assert!(!referee.is_valid(value), "{value} is labelled invalid under {raw}");
    }
    !valid.is_empty()
}

/// Under the draft that the schema names, or else the newest that takes it.
fn referee(raw: &Value) -> Option<Validator> {
    let mut raw = raw.clone();
    let drafts = match raw["$schema"].as_str().map(Draft::from_schema_uri) {
        None | Some(Draft::Unknown) => {
            raw.as_object_mut().and_then(|keywords| keywords.shift_remove("$schema"));
            vec![Draft::Draft202012, Draft::Draft7, Draft::Draft4]
        }
        Some(draft) => vec![draft],
    };
    drafts.into_iter().find_map(|draft| {
        let patterns = PatternOptions::fancy_regex().backtrack_limit(20_000);
        let options = jsonschema::options().offline().with_draft(draft).with_pattern_options(patterns);
        options.should_validate_formats(true).build(&raw).ok()
    })
}
